"""The ways a bookkeeper could sort an invoice's items into blocks that are booked whole."""

from collections.abc import Hashable, Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, chain, compress, count, pairwise
from typing import NamedTuple

import numpy as np

from rowledger.core.text import mended_words, series_of, squeezed
from rowledger.matching.subsets import Flags, Floats, Ints
from rowledger.tables.rows import Row

PART = "\tpart"
"""The name of the field that says which columns a piece of a row is. No printed column has it."""
_MOST_GROUPINGS = 24
_SPARSE = 10
"""Taking off one set bit costs as much as reading this many binary digits."""
_BITS = bytes.maketrans(b"01", b"\0\1")
_PARTS = (slice(None), slice(1), slice(1, 2), slice(2), slice(1, None), slice(-1), slice(-1, None), slice(-2, -1))

_View = tuple[int, ...]


class Grouping:
    """A partition of the items. A set of rows is an integer with one bit for each."""

    def __init__(self, block_of: tuple[int, ...], is_crossed: bool = False) -> None:
        self.is_crossed = is_crossed
        self.blocks: list[list[int]] = [[] for _ in range(max(block_of) + 1)]
        for row, block in enumerate(block_of):
            self.blocks[block].append(row)
        self.masks = [mask_of(block) for block in self.blocks]
        self.block_of = np.array(block_of)
        self.order = self.block_of.argsort(kind="stable")
        self.starts = np.array([0, *accumulate(map(len, self.blocks[:-1]))])
        self.before = np.empty_like(self.order)
        """For each row the one before it in its block, and for the first the last."""
        self.before[self.order[1:]] = self.order[:-1]
        self.before[self.order[self.starts]] = self.order[np.append(self.starts[1:], 0) - 1]


class RowSets:
    """Sets of rows laid end to end, so that one array operation serves them all."""

    def __init__(self, sets: Sequence[Sequence[int]]) -> None:
        self.sizes = np.array(list(map(len, sets)))
        self.starts = self.sizes.cumsum() - self.sizes
        self.rows = np.fromiter(chain.from_iterable(sets), np.int64)
        self.owners = np.arange(len(sets)).repeat(self.sizes)


class Layouts(NamedTuple):
    """For each set and grouping, whether the set is whole blocks of it; then a list of those blocks, set by set."""

    is_whole: Flags
    owners: Ints
    groupings: Ints
    blocks: Ints


class Blocks:
    """The blocks of all the groupings, each once, since most are in several. The first are the single rows."""

    def __init__(self, groupings: Sequence[Grouping]) -> None:
        self.groupings = groupings
        self.rows: dict[int, list[int]] = {}
        for each in groupings:
            self.rows.update(zip(each.masks, each.blocks, strict=True))
        numbers = dict(zip(self.rows, count()))
        self.of_grouping = [np.array(list(map(numbers.__getitem__, each.masks))) for each in groupings]
        self._block_of = np.array([own[each.block_of] for own, each in zip(self.of_grouping, groupings, strict=True)]).T
        self._before = np.array([each.before for each in groupings]).T.copy()
        self._is_first = self._before >= np.arange(len(self._before))[:, None]
        self.is_in = np.zeros((len(numbers), len(groupings)))
        """By block and grouping, 1 or 0."""
        self.is_in[self._block_of, np.arange(len(groupings))] = 1
        self._sets = RowSets(list(self.rows.values()))
        self.sizes = self._sets.sizes

    def layouts(self, sets: RowSets) -> Layouts:
        """A set holds a block whole if, going round the block, it holds the row before each of its own."""
        rows, offsets = sets.rows, sets.owners * len(self._before)
        is_held = np.zeros(len(sets.sizes) * len(self._before), dtype=bool)
        is_held[offsets + rows] = True
        is_whole = np.logical_and.reduceat(is_held.take(self._before.take(rows, 0) + offsets[:, None]), sets.starts)
        at, groupings = (is_whole.take(sets.owners, 0) & self._is_first.take(rows, 0)).nonzero()
        return Layouts(is_whole, sets.owners[at], groupings, self._block_of[rows[at], groupings])

    def untouched(self, mask: int) -> Ints:
        """The blocks that hold none of these rows."""
        is_taken = np.zeros(len(self._before), dtype=bool)
        is_taken[rows_of(mask)] = True
        return np.asarray((~np.logical_or.reduceat(is_taken[self._sets.rows], self._sets.starts)).nonzero()[0])

    def reduced(self, by: np.ufunc, values: Floats) -> Floats:
        """A value for each block from those of its rows, along the last axis."""
        singles, sets = len(self._before), self._sets
        larger = by.reduceat(values.take(sets.rows[singles:], -1), sets.starts[singles:] - singles, -1)
        return np.concatenate((values, larger), -1)


def mask_of(rows: Sequence[int]) -> int:
    mask = 0
    for row in rows:
        mask |= 1 << row
    return mask


def rows_of(mask: int) -> list[int]:
    if mask.bit_count() * _SPARSE > mask.bit_length() + 4 * _SPARSE:
        return list(compress(count(), bin(mask)[:1:-1].encode().translate(_BITS)))
    rows = []
    while mask:
        lowest = mask & -mask
        rows.append(lowest.bit_length() - 1)
        mask ^= lowest
    return rows


def blocks_of(items: Sequence[Row], likely: Sequence[Sequence[Hashable]], runs: _View | None) -> Blocks:
    """Single rows first; then equal values of each column, alone and crossed with the rate and each `likely` label."""
    views = column_views(items)
    if items[0].fields and items[0].fields[0][0] == PART:
        # The plan has cut the columns apart, so no block holds two of them.
        parts = [row.fields[:1] for row in items]
        views = [each for view in views if max(each := numbered(list(zip(view, parts, strict=True)))) + 1 < len(items)]
    crossings = dict.fromkeys([numbered([row.rate_pct for row in items]), *map(numbered, likely)])
    return _blocks(tuple(views), tuple(crossings), runs)


@lru_cache(maxsize=8)
def _blocks(views: tuple[_View, ...], crossings: tuple[_View, ...], runs: _View | None) -> Blocks:
    found = {tuple(range(len(crossings[0]))): False} | dict.fromkeys([runs, *views] if runs else views, False)
    for view in views:
        for crossing in filter(any, crossings) if len(found) < _MOST_GROUPINGS else ():
            found.setdefault(numbered(list(zip(view, crossing, strict=True))), any(view))
    return Blocks([_grouping(*pair) for pair in list(found.items())[:_MOST_GROUPINGS]])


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
    numbers = dict(zip(dict.fromkeys(values), count()))
    return tuple(map(numbers.__getitem__, values))
