"""The equations within a row: quantity times price, and columns that add across."""

from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import combinations, product

from rowledger.tables.cells import Cells

_ZERO = Decimal(0)
_PRICE_UNITS = (1, 100, 1000)
"""A price may be for a hundred pieces, or for a tonne beside a weight in kilos."""


def count_in(cells: Cells, column: int | None) -> Decimal | None:
    """A cell's number, even with a unit after it, as in "3 hrs"."""
    return None if column is None else cells[column].figure


def is_product(quantity: Decimal, price: Decimal, amount: Decimal, unit: Decimal) -> bool:
    """Whether quantity × price rounds to the amount, signs aside."""
    return abs(abs(quantity * price) - abs(amount)) < unit


def list_price(quantity: Decimal, price: Decimal, amount: Decimal, off_pct: Decimal, unit: Decimal) -> Decimal | None:
    """Quantity × price, if that is the amount once the discount is taken off."""
    if not off_pct and quantity * price == amount:
        return (quantity * price).copy_sign(amount)
    for per in _PRICE_UNITS:
        full = abs(quantity * price) / per
        # A price that is rounded after its discount is off by that much for each piece.
        # Without a bound, a phone number would pass for the quantity of anything.
        reach = max(unit, min(unit * abs(quantity) / 2 / per, abs(amount) / 10)) if off_pct else unit
        if abs(full * (100 - off_pct) / 100 - abs(amount)) < reach:
            return full.copy_sign(amount)
    return None


def percentage_in(cells: Cells, column: int | None) -> Decimal:
    if column is None:
        return _ZERO
    return abs(cells[column].rate_pct or cells[column].number or _ZERO)


def find_factors(
    rows: Sequence[Cells], amount: int, candidates: Sequence[int], discounts: Sequence[int], unit: Decimal
) -> tuple[int, int, int | None] | None:
    """The columns of quantity, price and perhaps a discount in percent that give the amount on most rows."""

    def holds(row: Cells, one: int, other: int, off: int | None) -> bool | None:
        quantity, price, value = row[one].figure, row[other].figure, row[amount].number
        if quantity is None or price is None or not value:
            return None
        return list_price(quantity, price, value, percentage_in(row, off), unit) is not None

    best, most = None, 0
    for (one, other), off in product(combinations(candidates, 2), (None, *discounts)):
        if off not in (one, other) and any(holds(row, one, other, off) for row in rows[:4]):
            results = [holds(row, one, other, off) for row in rows]
            if results.count(True) > max(most, results.count(False)):
                best, most = (one, other, off), results.count(True)
    return best


def find_parts(rows: Sequence[Cells], amount: int, columns: Sequence[int], deductible: Sequence[int]) -> dict[int, int]:
    """The columns, each with its sign, that add up to the amount on most of the rows that fill them."""
    if len(columns) < 2:
        return {}
    best: tuple[int, int, dict[int, int]] = (0, 0, {})
    figures = [[row[i].number or _ZERO for i in range(len(row))] for row in rows if row[amount].number]
    figures = [row for row in figures if any(row[i] for i in columns)]
    for signs in _signed_sets(columns, deductible, amount):
        held = failed = 0
        has_two = False
        for row in figures:
            values = [
                row[i] if sign > 0 else -abs(row[i]).copy_sign(row[amount]) for i, sign in signs.items() if row[i]
            ]
            if sum(values) == row[amount]:
                held, has_two = held + 1, has_two or len(values) > 1 or len(figures) > 2
            elif (failed := failed + 1) > len(figures) / 3:
                break
        if has_two and held > 2 * failed and (held, len(signs)) > best[:2]:
            best = held, len(signs), signs
    return best[2]


def _signed_sets(columns: Sequence[int], deductible: Sequence[int], amount: int) -> Iterator[dict[int, int]]:
    """Any two or three columns, or a longer run of neighbours; one before the amount may be deducted."""
    few = columns[-8:]
    sets = [chosen for count in (2, 3) for chosen in combinations(few, count)]
    sets += [tuple(columns[start:end]) for start in range(len(columns)) for end in range(start + 4, len(columns) + 1)]
    for chosen in sets:
        if chosen[0] > amount or chosen[-1] < amount:
            yield dict.fromkeys(chosen, 1)
            for off in chosen[1:]:
                if off in deductible and off < amount:
                    yield dict.fromkeys(chosen, 1) | {off: -1}
