"""How likely each link of an answer is to be right."""

import math
from collections import defaultdict

import numpy as np

from rowledger.matching.candidates import Answer, Pool
from rowledger.matching.chance import Doubt
from rowledger.matching.groups import mask_of, rows_of
from rowledger.matching.prior import HABITS, Habit
from rowledger.matching.rivals import Rivals
from rowledger.matching.weighing import Candidate

_MOST_CANCELLING = 10
_FEW_CANCELLING = 4
_SLIGHT = 0.1


def rival_odds(pool: Pool, answer: Answer, rivals: Rivals, *, is_ordered: bool) -> dict[int, float]:
    """For each linked row, the odds that some rival is right to take it from its line.

    Changes that bring the same rows into a line exclude each other: if one of 16 equal rows must give way,
    that is no great threat to any of them.
    """
    lost = 0 if pool.verifier.lost_row is None else 1 << pool.verifier.lost_row
    by_incoming: dict[tuple[int, int], list[tuple[int, float]]] = defaultdict(list)
    keys = [(row.table_idx, row.row_idx) for row in pool.verifier.rows] if rivals.changes else []
    is_cut = len(set(keys)) < len(keys)
    for change in rivals.changes:
        odds = change.odds(is_ordered=is_ordered)
        for candidate in change.candidates:
            old, new = answer[candidate.line].mask & pool.row_mask, candidate.mask & pool.row_mask
            leaving = old if new & lost else old & ~new
            if is_cut and leaving:
                # Equal parts of one row may change places, and the link stays.
                coming = {keys[row] for row in rows_of(new & ~old)}
                leaving = mask_of([row for row in rows_of(leaving) if keys[row] not in coming])
            by_incoming[candidate.line, new & ~old].append((leaving, odds))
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


def confidences(pool: Pool, answer: Answer, rivals: Rivals, doubts: dict[int, Doubt]) -> tuple[dict[int, float], float]:
    """The probability that each linked row is in its right line, and that the journal follows the invoice."""
    plain = rival_odds(pool, answer, rivals, is_ordered=False)
    # A line whose rivals were not looked for may tie too.
    searched = [each for each in answer if each.line not in rivals.unsearched]
    ordered, found = _ordered_share(pool, searched, plain), {}
    is_telling = ordered > 0.001 and any(change.by_order for change in rivals.changes)
    against = rival_odds(pool, answer, rivals, is_ordered=True) if is_telling else plain
    is_whole = not any(pool.verifier.slack) and all(each.rows or not pool.takes_items[each.line] for each in answer)
    trust = 1.0 if is_whole else pool.parameters.prior_astray
    twins = _twins(pool, answer)
    credits = mask_of([row for row, each in enumerate(pool.verifier.printed) if each.amount.numerator <= 0])
    for chosen in answer:
        doubt, cancelling = doubts.get(chosen.line), {}
        if chosen.mask & credits:
            cancelling = _cancelling(pool, chosen, rivals) | _cancelling_blocks(pool, chosen, rivals)
        for row in chosen.rows:
            unrivalled = ordered / (1 + against[row]) + (1 - ordered) / (1 + plain[row])
            if doubt:
                unrivalled = (unrivalled + doubt.odds * trust * float(doubt.shares[row])) / (1 + doubt.odds)
            if row in twins:
                unrivalled = 1 - _tempered(1 - unrivalled, pool.parameters.equal_rows)
            found[row] = round(unrivalled / (1 + cancelling.get(row, 0.0)), 4)
    return found, ordered


def _twins(pool: Pool, answer: Answer) -> set[int]:
    """The items that equal one of another line, or of none. A line of one row has its memo and its place to tell."""
    line_of = {row: chosen.line for chosen in answer for row in chosen.rows}
    lines: dict[tuple[int, int], set[int | None]] = defaultdict(set)
    amounts = [each.amount.as_integer_ratio() for each in pool.verifier.printed[: pool.item_count]]
    for row, amount in enumerate(amounts):
        lines[amount].add(line_of.get(row))
    merged = (row for chosen in answer if len(chosen.rows) > 1 for row in chosen.rows if row < pool.item_count)
    return {row for row in merged if len(lines[amounts[row]]) > 1}


def _tempered(doubt: float, power: float) -> float:
    """No sum tells equal rows apart, and the lists and cues that do are often wrong together, as after a move."""
    return _SLIGHT * (max(doubt, 0.0) / _SLIGHT) ** power if doubt < _SLIGHT else doubt


def _cancelling(pool: Pool, chosen: Candidate, rivals: Rivals) -> dict[int, float]:
    """Rows that cancel out get nothing from the sum. For those with little else, the odds that no line has them."""
    if chosen.by_grouping is None or len(chosen.rows) < 3:
        return {}
    rows, by_both = list(chosen.rows), HABITS.index(Habit.BY_BOTH)
    # Rows that suit no line may have had one of their own, which came to nothing and was not booked.
    is_homeless = pool.weights.linear[by_both, rows].sum(1) < 0.1
    unbooked = pool.parameters.cancelled + is_homeless * pool.conventions.habits[chosen.line, by_both]
    odds = dict(zip(rows, (unbooked / np.exp(rivals.log_weights[rows, chosen.line])).tolist(), strict=True))
    amounts = {row: pool.verifier.printed[row].amount for row in odds if odds[row] > 0.03}
    if len({amount > 0 for amount in amounts.values()}) < 2:
        return {}
    # For each sum of the least likely of them, the rows that can be part of it.
    sums: dict[int, int] = {}
    scale = math.lcm(*(amount.denominator for amount in amounts.values()))
    for row in sorted(amounts, key=lambda row: -round(odds[row], 6))[:_MOST_CANCELLING]:
        amount = int(amounts[row] * scale)
        for total, mask in [(0, 0), *sums.items()]:
            sums[total + amount] = sums.get(total + amount, 0) | mask | 1 << row
    return {row: odds[row] for row in rows_of(sums.get(0, 0))}


def _cancelling_blocks(pool: Pool, chosen: Candidate, rivals: Rivals) -> dict[int, float]:
    """Several rows of one shop or person that come to nothing may have had a line of their own, never booked."""
    amounts = pool.verifier.printed
    if chosen.by_grouping is None or sum(amounts[row].amount.numerator < 0 for row in chosen.rows) < 2:
        return {}
    blocks = {mask & chosen.mask for grouping in pool.groupings[1:] for mask in grouping.masks} - {chosen.mask}
    found: dict[int, float] = {}
    credits = mask_of([row for row in chosen.rows if amounts[row].amount.numerator <= 0])
    for rows in (rows_of(mask) for mask in sorted(blocks) if mask & credits):
        if len(rows) > _FEW_CANCELLING and not sum(amounts[row].amount for row in rows):
            # The likelier the line is for them anyway, the less that matters.
            belongs = float(np.exp(rivals.log_weights[rows, chosen.line]).mean())
            found |= dict.fromkeys(rows, max(1 - belongs, 0.0) / max(belongs, 1e-3))
    return found


def _ordered_share(pool: Pool, answer: Answer, against: dict[int, float]) -> float:
    """The probability that the journal follows the invoice.

    Rows that tie were put in order by the search, and prove nothing: k of them can stand in k! orders.
    """
    firsts = pool.first_rows(answer)
    ties = [1 + min(against[row], len(firsts) - 1) for row in firsts]
    log_odds = pool.prior.order_log_odds + pool.order_evidence(answer) - sum(math.lgamma(k + 1) / k for k in ties)
    return 0.5 + 0.5 * math.tanh(log_odds / 2)
