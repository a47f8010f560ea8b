"""How likely each link of an answer is to be right."""

import math
from collections import defaultdict

from rowledger.matching.candidates import Answer, Pool
from rowledger.matching.chance import Doubt
from rowledger.matching.groups import rows_of
from rowledger.matching.rivals import Rivals


def rival_odds(pool: Pool, answer: Answer, rivals: Rivals) -> dict[int, float]:
    """For each linked row, the odds that some rival is right to take it from its line.

    Changes that bring the same rows into a line exclude each other: if one of 16 equal rows must give way,
    that is no great threat to any of them.
    """
    lost = 0 if pool.verifier.lost_row is None else 1 << pool.verifier.lost_row
    by_incoming: dict[tuple[int, int], list[tuple[int, float]]] = defaultdict(list)
    for change in rivals.changes:
        odds = math.exp(min(change.log_odds, 20))
        for candidate in change.candidates:
            old, new = answer[candidate.line].mask & pool.row_mask, candidate.mask & pool.row_mask
            by_incoming[candidate.line, new & ~old].append((old if new & lost else old & ~new, odds))
    against = {row: 0.0 for chosen in answer for row in chosen.rows}
    for changes in by_incoming.values():
        total = sum(odds for _, odds in changes)
        moving: dict[int, float] = defaultdict(float)
        for leaving, odds in changes:
            for row in rows_of(leaving):
                moving[row] += odds
        for row, odds in moving.items():
            against[row] += odds / (1 + max(total - odds, 0))
    return against


def confidences(pool: Pool, answer: Answer, rivals: Rivals, doubts: dict[int, Doubt]) -> dict[int, float]:
    """The probability that each linked row is in its right line."""
    against, found = rival_odds(pool, answer, rivals), {}
    for chosen in answer:
        doubt = doubts.get(chosen.line)
        for row in chosen.rows:
            unrivalled = 1 / (1 + against[row])
            if doubt:
                unrivalled = (unrivalled + doubt.odds * float(doubt.shares[row])) / (1 + doubt.odds)
            found[row] = round(unrivalled, 4)
    return found
