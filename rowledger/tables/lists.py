"""A long list that itemises the bill, where a cover's coarser rows were read in its place."""

from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import combinations
from typing import NamedTuple

from rowledger.core.records import RowKey
from rowledger.tables.cells import Cell, Notation, misread_number
from rowledger.tables.entries import Entry
from rowledger.tables.hints import TOTAL_HINT
from rowledger.tables.rows import Role
from rowledger.tables.strays import damaged_amounts

_SHORTEST_LIST = 5
"""A shorter one must come to its cover exactly."""
_LONGEST_COVER = 40
_MOST_OWN_ROWS = 2
"""Of a cover's last rows, how many may be printed nowhere else, as a fee and a discount are."""
_LAST_ROWS = 6
_ZERO = Decimal(0)


class Cover(NamedTuple):
    """The rows that the largest list itemises, and the totals that they proved."""

    rows: frozenset[RowKey]
    totals: frozenset[RowKey]
    items: frozenset[RowKey]
    """The list's rows, if all of them together give just the cover. None of them is a sum then."""


class Itemised(NamedTuple):
    """Columns of the largest list, and the rows of a cover that they come to but for `gap`."""

    gap: Decimal
    billed: tuple[int, ...]
    cover: Cover


def itemised_covers(entries: Sequence[Entry], notation: Notation) -> list[Itemised]:
    """The nearest first. There are none if the list already is most of what is billed."""
    coarse = [e for e in entries if e.amount and not e.columns.is_largest and (e.role is Role.ITEM or e.is_cover)]
    if not 0 < len(coarse) <= _LONGEST_COVER:
        return []
    rows = [e for e in entries if e.columns.is_largest and not e.hint.is_sure and not e.hint.has_a_word_for_sum]
    if len(rows) < 2 or _billed_sum(rows) >= 2 * _billed_sum(coarse):
        return []
    columns = rows[0].columns
    damaged = damaged_amounts(rows, notation)
    lists: dict[tuple[int, ...], list[Decimal]] = {(): [row.amount or damaged.get(row.key) or _ZERO for row in rows]}
    for billed in columns.other_amounts:
        lists[billed] = [sum((_figure(row.cells[i], notation) for i in billed), _ZERO) for row in rows]
    tax = sum((entry.value for entry in entries if entry.role is Role.TAX), _ZERO)
    totals = frozenset(e.key for e in entries if e.role is Role.TOTAL and e.covers and not e.hint.is_sure)
    found = []
    for billed, values in lists.items():
        count, total, largest = sum(map(bool, values)), sum(values, _ZERO), max(map(abs, values))
        for cover in _covers(coarse):
            quoted = sum((row.value for row in cover), _ZERO)
            gap = _ZERO if quoted == total + tax else abs(quoted - total)
            # A list may lose any row, but it gains only a second print of one.
            is_explained = abs(quoted) > abs(total) or total - quoted in values
            is_near = is_explained and gap <= 2 * largest and 8 * gap < abs(quoted)
            if gap and not (is_near and count >= _SHORTEST_LIST and 2 * abs(quoted) > _billed_sum(coarse)):
                continue
            # Instalments come to the only item too.
            is_schedule = len(cover) == 1 and not billed and all(row.role is not Role.ITEM for row in rows)
            if count > len(cover) and _billed_sum(cover) and not is_schedule:
                items = frozenset(row.key for row, value in zip(rows, values, strict=True) if value and not gap)
                found.append(Itemised(gap, billed, Cover(frozenset(row.key for row in cover), totals, items)))
    return sorted(found, key=lambda each: each.gap)


def set_aside(cover: Cover, entries: Sequence[Entry]) -> None:
    """Keep the cover out of the search. Without its rows, nothing would show that its total is one."""
    for entry in entries:
        if entry.key in cover.rows:
            entry.role, entry.is_cover = Role.SUMMARY, True
        elif entry.key in cover.totals:
            entry.hint = TOTAL_HINT
        elif entry.key in cover.items and entry.is_open:
            entry.is_billed = True


def _figure(cell: Cell, notation: Notation) -> Decimal:
    return cell.number or (cell.text and misread_number(cell.text, notation)) or _ZERO


def _billed_sum(rows: Sequence[Entry]) -> Decimal:
    return abs(sum((row.value for row in rows if row.role is Role.ITEM), _ZERO))


def _covers(rows: list[Entry]) -> Iterator[list[Entry]]:
    for count in range(min(_MOST_OWN_ROWS + 1, len(rows))):
        for own in combinations(rows[-_LAST_ROWS:], count):
            yield [row for row in rows if row not in own]
