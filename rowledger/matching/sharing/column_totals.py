"""Columns that come to all the lines of one account. That shows where they went before any row is placed."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from decimal import Decimal
from fractions import Fraction
from itertools import combinations
from typing import NamedTuple

from rowledger.matching.figures import Figures
from rowledger.matching.ratios import plain_factors
from rowledger.tables.rows import Role

_MOST_COLUMNS = 7
"""Among more than this, columns are tried one at a time, and not in every set."""
_LEAST_EVIDENCE = 1.5


class Booked(NamedTuple):
    """Columns, the lines that they come to, and the log odds that this is no accident."""

    columns: tuple[str, ...]
    lines: tuple[int, ...]
    evidence: float


class ColumnTotals(NamedTuple):
    """The columns that are booked apart from the `main` one, once the rows in `charges` are spread by value."""

    main: str = ""
    booked: tuple[Booked, ...] = ()
    charges: tuple[int, ...] = ()

    @property
    def evidence(self) -> float:
        return sum(each.evidence for each in self.booked)


def column_sets(columns: Sequence[int]) -> list[tuple[int, ...]]:
    """The sets worth trying apart from one more column. Single ones come first."""
    sizes = range(1, len(columns) + 1 if len(columns) < _MOST_COLUMNS else 2)
    return [each for size in sizes for each in combinations(columns, size)]


def column_totals(figures: Figures) -> ColumnTotals:
    """Empty if no row has two parts, or no column comes to an account."""
    items = figures.rows[: figures.item_count]
    if figures.is_exchanged or all(len(row.parts) < 2 for row in items) or len(accounts := _accounts(figures)) < 2:
        return ColumnTotals()
    charges = figures.possible_charges
    found = [_with_charges(figures, accounts, each, len(charges)) for each in charges]
    return max(found, key=lambda each: round(each.evidence, 6))


def _accounts(figures: Figures) -> dict[tuple[int, ...], int]:
    """The lines of each account, and of each of its tax codes, with what they come to."""
    lines: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for at, line in enumerate(figures.document.lines):
        if at not in figures.unprinted and at not in figures.tax_lines:
            lines[line.account_item_name,].append(at)
            lines[line.account_item_name, line.tax_code].append(at)
    return {tuple(own): sum(figures.amounts[at] for at in own) for own in lines.values()}


def _with_charges(
    figures: Figures, accounts: dict[tuple[int, ...], int], charges: tuple[int, ...], other_trials: int
) -> ColumnTotals:
    cells: dict[str, list[Decimal]] = defaultdict(list)
    for at, row in enumerate(figures.rows[: figures.item_count]):
        for part in row.parts if at not in charges else ():
            cells[part.column].append(part.amount)
    total = figures.printed_sum(Role.ITEM)
    bearing = total - sum(figures.printed[at].amount for at in charges)
    if not bearing or not total or len(cells) < 2:
        return ColumnTotals()
    main, *others = sorted(cells, key=lambda name: -sum(map(abs, cells[name])))
    sets = [tuple(others[at] for at in each) for each in column_sets(range(len(others)))]
    factors = [total / Fraction(bearing) * each for each in plain_factors(figures)]
    trials = math.log(len(sets) * len(accounts) * len(factors) * other_trials)
    found = []
    sums, ratios = (
        {name: sum(cells[name], Decimal(0)) for name in others},
        [each.as_integer_ratio() for each in factors],
    )
    for columns in sets:
        numerator, denominator = sum(map(sums.__getitem__, columns), Decimal(0)).as_integer_ratio()
        count = sum(len(cells[name]) for name in columns)
        for up, down in ratios:
            due = numerator * up * 10**figures.decimals / (denominator * down)
            for lines, amount in accounts.items():
                reach = (len(lines) + count / 2) * (up != down)
                if amount and abs(due - amount) <= reach + 0.5:
                    step = _step([figures.minor(cell) for name in columns for cell in cells[name]])
                    found.append(Booked(columns, lines, math.log(abs(amount) / max(2 * reach + 1, step)) - trials))
    return ColumnTotals(main, tuple(_disjoint(found)), charges)


def _step(amounts: Sequence[Fraction]) -> int:
    """Round amounts meet more often by chance."""
    return math.gcd(*map(int, amounts)) if len(set(amounts)) > 1 else 10


def _disjoint(found: Sequence[Booked]) -> Iterator[Booked]:
    columns, lines = set[str](), set[int]()
    for each in sorted(found, key=lambda each: -round(each.evidence, 6)):
        if each.evidence > _LEAST_EVIDENCE and columns.isdisjoint(each.columns) and lines.isdisjoint(each.lines):
            columns.update(each.columns)
            lines.update(each.lines)
            yield each
