"""Which open lines may share rows, so that only together they come to a sum of whole ones."""

import math
from collections.abc import Collection, Hashable, Iterator, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from rowledger.matching.candidates import Answer
from rowledger.matching.sharing.plans import Plan
from rowledger.matching.sharing.sieve import Sieve

_FEW_ROWS = 12
"""Among so few free rows the search is cheap, so a join needs no natural group to speak for it."""
_MOST_LINES = 40

_Join = list[list[int]]


def joined_plans(plan: Plan, sieve: Sieve, answer: Answer, open_lines: Collection[int]) -> Iterator[Plan]:
    """Plans that join more of the stand-in's lines than `plan` does, the likeliest first."""
    pool = sieve.pool
    odds = max(pool.parameters.joined, pool.prior.ways.get("key", 0.0))
    ways = tuple(dict.fromkeys((*plan.ways, "key")))
    for join in _Joins(sieve, answer, open_lines):
        heads = {line: each[0] for each in join for line in each}
        members: dict[int, list[int]] = {}
        for line in pool.lines:
            members.setdefault(heads.get(line, line), []).extend(plan.joined[line])
        joined = tuple(tuple(sorted(each)) for each in members.values())
        yield replace(plan, joined=joined, ways=ways, log_prior=plan.log_prior + math.log(odds))


class _Joins:
    def __init__(self, sieve: Sieve, answer: Answer, open_lines: Collection[int]) -> None:
        self._sieve, self._verifier = sieve, sieve.pool.verifier
        self._lines = [line for line in sieve.lines if line not in self._verifier.tax_lines]
        self._open = [line for line in self._lines if line in open_lines]
        held = [row for each in answer if each.line not in self._open for row in each.rows]
        self._is_free = np.ones(sieve.pool.item_count, dtype=bool)
        self._is_free[[row for row in held if row < sieve.pool.item_count]] = False

    def __iter__(self) -> Iterator[_Join]:
        for each in self._all() if self._open else ():
            join = [group for group in each if 1 < len(group) <= _MOST_LINES and not set(group).isdisjoint(self._open)]
            if join and (self._is_free.sum() <= _FEW_ROWS or max(self._worth(join)) > 2):
                yield join

    def _all(self) -> Iterator[_Join]:
        lines = self._verifier.document.lines
        accounts = [(line.account_item_name, line.tax_code) for line in lines]
        # Lines that are coded alike are apart because their rows are, so the first of each goes with the first.
        codings = [(*account, line.section_name) for account, line in zip(accounts, lines, strict=True)]
        turns = [codings[:idx].count(each) for idx, each in enumerate(codings)]
        if any(turns):
            yield _grouped(self._open, list(zip(accounts, turns, strict=True)))
        # A share may equal another row, so on a short invoice an account's explained lines are joined too.
        if len(self._is_free) <= _FEW_ROWS:
            yield _grouped(self._lines, accounts)
        yield _grouped(self._open, accounts)
        yield self._runs()
        yield _grouped(self._open, [line.section_name for line in lines])
        yield [self._open]
        yield _grouped(self._lines, accounts)

    def _worth(self, join: _Join) -> list[float]:
        """How surely each group's total is that of a natural group, or of what the other lines leave of one."""
        totals = np.array([sum(self._verifier.amounts[line] for line in each) for each in join], dtype=float)
        amounts = np.vstack((self._sieve.printed, self._sieve.printed * self._is_free))
        return list(self._sieve.evidence(amounts, float(max(map(len, join))), totals).max(0).tolist())

    def _runs(self) -> _Join:
        """Neighbours and pairs, since the parts of a row are booked one after another or as expense and prepayment."""
        few = self._open[:_MOST_LINES]
        sets = [list(pair) for pair in combinations(few, 2)]
        sets += [few[start : start + size] for size in range(3, len(few) + 1) for start in range(len(few) - size + 1)]
        taken: _Join = []
        for each, worth in zip(sets, self._worth(sets) if sets else [], strict=True):
            if worth > math.log(len(sets)) and all(set(each).isdisjoint(other) for other in taken):
                taken.append(each)
        return taken


def _grouped(lines: Sequence[int], names: Sequence[Hashable]) -> _Join:
    groups: dict[Hashable, list[int]] = {}
    for line in lines:
        groups.setdefault(names[line], []).append(line)
    return list(groups.values())
