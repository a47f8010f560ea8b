"""The ways a bookkeeper could sort an invoice's items into blocks that are booked whole."""

from collections.abc import Hashable, Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, chain, pairwise
from typing import NamedTuple

import numpy as np

from rowledger.core.text import mended_words, series_of, squeezed
from rowledger.matching.subsets import Floats, Ints
from rowledger.tables.rows import Row

PART = "\tpart"
"""The name of the field that says which columns a piece of a row is. No printed column has it."""
_MOST_GROUPINGS = 24
_PARTS = (slice(None), slice(1), slice(1, 2), slice(2), slice(1, None), slice(-1), slice(-1, None), slice(-2, -1))


class Grouping:
    """A partition of the items. A set of rows is an integer with one bit for each."""

    def __init__(self, block_of: tuple[int, ...], is_crossed: bool = False) -> None:
        self.is_crossed = is_crossed
        self.blocks: list[list[int]] = [[] for _ in range(max(block_of) + 1)]
        for row, block in enumerate(block_of):
            self.blocks[block].append(row)
        self.masks = [mask_of(block) for block in self.blocks]
        self.order = np.array(list(chain.from_iterable(self.blocks)))
        self.starts = np.array([0, *accumulate(map(len, self.blocks[:-1]))])


class Blocks:
    """The blocks of all the groupings, each once, since most are in several. The first are the single rows."""

    def __init__(self, groupings: Sequence[Grouping]) -> None:
        self.rows = {mask: rows for each in groupings for mask, rows in zip(each.masks, each.blocks, strict=True)}
        numbers = {mask: idx for idx, mask in enumerate(self.rows)}
        self.of_grouping = [np.array(list(map(numbers.__getitem__, each.masks))) for each in groupings]
        self.is_in = np.zeros((len(numbers), len(groupings)))
        """By block and grouping, 1 or 0."""
        for idx, own in enumerate(self.of_grouping):
            self.is_in[own, idx] = 1
        self.sizes = np.array(list(map(len, self.rows.values())))
        self._order, self._starts = np.array(list(chain(*self.rows.values()))), self.sizes.cumsum() - self.sizes
        self._by_first: list[list[tuple[int, int]]] = [[] for _ in groupings[0].masks]
        for mask, rows in self.rows.items():
            self._by_first[rows[0]].append((numbers[mask], mask))

    def within(self, rows: Sequence[int], mask: int) -> Ints:
        """The blocks that hold no other rows than these."""
        return np.array([idx for row in rows for idx, own in self._by_first[row] if own & mask == own])

    def reduced(self, by: np.ufunc, values: Floats) -> Floats:
        """A value for each block from those of its rows, along the last axis."""
        return np.asarray(by.reduceat(values.take(self._order, -1), self._starts, -1))


def mask_of(rows: Sequence[int]) -> int:
    mask = 0
    for row in rows:
        mask |= 1 << row
    return mask


def rows_of(mask: int) -> list[int]:
    rows = []
    while mask:
        lowest = mask & -mask
        rows.append(lowest.bit_length() - 1)
        mask ^= lowest
    return rows


def groupings(
    items: Sequence[Row], likely: Sequence[Sequence[Hashable]], runs: tuple[int, ...] | None
) -> list[Grouping]:
    """Single rows first; then equal values of each column, alone and crossed with the rate and each `likely` label."""
    views = column_views(items)
    if items[0].fields and items[0].fields[0][0] == PART:
        # The plan has cut the columns apart, so no block holds two of them.
        parts = [row.fields[:1] for row in items]
        views = [each for view in views if max(each := numbered(list(zip(view, parts, strict=True)))) + 1 < len(items)]
    crossings = dict.fromkeys([numbered([row.rate_pct for row in items]), *map(numbered, likely)])
    found = {tuple(range(len(items))): False} | dict.fromkeys([runs, *views] if runs else views, False)
    for view in views:
        for crossing in filter(any, crossings) if len(found) < _MOST_GROUPINGS else ():
            found.setdefault(numbered(list(zip(view, crossing, strict=True))), any(view))
    return [_grouping(*pair) for pair in list(found.items())[:_MOST_GROUPINGS]]


_grouping = lru_cache(maxsize=512)(Grouping)


def column_views(items: Sequence[Row]) -> list[tuple[int, ...]]:
    """Each way in which the items' text repeats, as a number for each item that is equal where the text is."""
    breaks = (row.row_idx > above.row_idx + 1 for above, row in pairwise(items))
    stretches = accumulate(breaks, initial=0)
    return _column_views(
        tuple(_Text(row.heading, row.table_idx, row.fields, at) for row, at in zip(items, stretches, strict=False))
    )


class _Text(NamedTuple):
    heading: str
    table_idx: int
    fields: tuple[tuple[str, str], ...]
    stretch: int
    """Goes up at each sum or note between the items, as sections need not have a heading."""


@lru_cache(maxsize=512)
def _column_views(items: Sequence[_Text]) -> list[tuple[int, ...]]:
    return [view for view in dict.fromkeys(map(numbered, _views(items))) if max(view) + 1 < len(items)]


def _views(items: Sequence[_Text]) -> Iterator[Sequence[Hashable]]:
    yield [None] * len(items)
    yield [squeezed(row.heading) for row in items]
    yield [row.table_idx for row in items]
    cells = [dict(row.fields) for row in items]
    for column in dict.fromkeys(name for row in items for name, _ in row.fields):
        texts = mended_words([row.get(column, "") for row in cells])
        # One cell often holds two things, such as a site and then a service.
        for part in _PARTS if max(map(len, texts)) > 1 else _PARTS[:1]:
            view = ["".join(text[part] or text) for text in texts]
            if len(set(view)) <= 0.8 * len(view):
                yield view
        yield [series_of(text[0]) if text else "" for text in texts]
    yield [row.stretch for row in items]


def numbered(values: Sequence[Hashable]) -> tuple[int, ...]:
    """A number for each value, from 0, which is equal where the values are."""
    numbers = {value: idx for idx, value in enumerate(dict.fromkeys(values))}
    return tuple(map(numbers.__getitem__, values))
