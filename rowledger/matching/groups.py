"""The ways a bookkeeper could sort an invoice's items into blocks that are booked whole."""

from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import accumulate, chain, compress, count, pairwise
from operator import add
from typing import NamedTuple

import numpy as np

from rowledger.core.text import mended_words, series_of, squeezed
from rowledger.matching.subsets import Flags, Floats, Ints
from rowledger.tables.rows import Row

PART = "\tpart"
"""The name of the field that says which columns a piece of a row is. No printed column has it."""
MOST_SETS = 64
"""That are laid out together, each with its bit of a word."""
_SET_BITS = 1 << np.arange(MOST_SETS)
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

    @cached_property
    def order(self) -> Ints:
        """The rows, block by block."""
        return self.block_of.argsort(kind="stable")

    @cached_property
    def starts(self) -> Ints:
        """Where each block begins in `order`."""
        return np.array([0, *accumulate(map(len, self.blocks[:-1]))])


class RowSets:
    """Sets of rows laid end to end, so that one array operation serves them all."""

    def __init__(self, sets: Sequence[Sequence[int]]) -> None:
        self.sizes = np.array(list(map(len, sets)))
        self.starts = self.sizes.cumsum() - self.sizes
        self.rows = np.fromiter(chain.from_iterable(sets), np.int64)
        self.owners = np.arange(len(sets)).repeat(self.sizes)


class Layout(NamedTuple):
    """The groupings that keep some rows in whole blocks, and those blocks. `members` is 1 at each block's grouping."""

    blocks: Ints
    groupings: Ints
    members: Floats


class Layouts(NamedTuple):
    """For each set and grouping, whether the set is whole blocks of it; then a list of those blocks, set by set."""

    is_whole: Flags
    owners: Ints
    groupings: Ints
    blocks: Ints

    def of_set(self, place: int) -> Layout:
        own, whole = self.owners == place, self.is_whole[place].nonzero()[0]
        return Layout(self.blocks[own], whole, (self.groupings[own, None] == whole).astype(float))


class Blocks:
    """The blocks of all the groupings, each once, since most are in several. The first are the single rows."""

    def __init__(self, groupings: Sequence[Grouping]) -> None:
        self.groupings = groupings
        self.rows: dict[int, list[int]] = {}
        for each in groupings:
            self.rows.update(zip(each.masks, each.blocks, strict=True))
        numbers = dict(zip(self.rows, count()))
        self.of_grouping = [np.array(list(map(numbers.__getitem__, each.masks))) for each in groupings]
        self._sets = RowSets(list(self.rows.values()))
        self.sizes = self._sets.sizes
        block_of = np.array([own[each.block_of] for own, each in zip(self.of_grouping, groupings, strict=True)])
        self._block_of, self._item_count = block_of.T.copy(), block_of.shape[1]
        self._firsts = self._sets.rows[self._sets.starts].take(block_of)
        """By grouping and row, the first row of its block."""
        self._is_first = (self._firsts == np.arange(self._item_count)).T.copy()
        self.is_in = np.zeros((len(numbers), len(groupings)))
        """By block and grouping, 1 or 0."""
        self.is_in[self._block_of, np.arange(len(groupings))] = 1

    def layouts(self, sets: RowSets) -> Layouts:
        """Of up to `MOST_SETS`. A set cuts a block if it holds just one of some row and the block's first."""
        holders = np.zeros(self._item_count, dtype=np.int64)
        np.add.at(holders, sets.rows, _SET_BITS[sets.owners])
        cutters = np.bitwise_or.reduce(holders.take(self._firsts) ^ holders, 1)
        is_whole = cutters & _SET_BITS[: len(sets.sizes), None] == 0
        is_listed = is_whole.take(sets.owners, 0) & self._is_first.take(sets.rows, 0)
        at, groupings = np.divmod(is_listed.ravel().nonzero()[0], len(cutters))
        return Layouts(is_whole, sets.owners[at], groupings, self._block_of[sets.rows[at], groupings])

    def untouched(self, mask: int) -> Ints:
        """The blocks that hold none of these rows."""
        is_taken = np.zeros(self._item_count, dtype=bool)
        is_taken[rows_of(mask)] = True
        return np.asarray((~np.logical_or.reduceat(is_taken[self._sets.rows], self._sets.starts)).nonzero()[0])

    def reduced(self, by: np.ufunc, values: Floats) -> Floats:
        """A value for each block from those of its rows, along the last axis."""
        singles, sets = self._item_count, self._sets
        larger = by.reduceat(values.take(sets.rows[singles:], -1), sets.starts[singles:] - singles, -1)
        return np.concatenate((values, larger), -1)

    def least(self, values: Floats) -> Floats:
        """By block, the least of its rows' values, along the first axis. For wide values `reduced` is slow."""
        found = np.empty((len(self.sizes), values.shape[1]))
        found[: self._item_count] = values
        for blocks, rows in self._padded:
            found[blocks] = np.minimum.reduce(values.take(rows, 0))
        return found

    @cached_property
    def _padded(self) -> list[tuple[Ints, Ints]]:
        """Blocks of about one size, above 1, and their rows in columns, each filled up with its last row."""
        sets, found, size = self._sets, [], 1
        while size < self._item_count:
            if len(blocks := ((sets.sizes > size) & (sets.sizes <= 4 * size)).nonzero()[0]):
                sizes = sets.sizes[blocks]
                places = np.minimum(np.arange(sizes.max())[:, None], sizes - 1)
                found.append((blocks, sets.rows[sets.starts[blocks] + places]))
            size *= 4
        return found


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


def item_views(items: Sequence[Row]) -> tuple[_View, ...]:
    """The `column_views` by which the items may be grouped."""
    views = column_views(items)
    if items[0].fields and items[0].fields[0][0] == PART:
        # The plan has cut the columns apart, so no block holds two of them.
        parts = [row.fields[:1] for row in items]
        views = [each for view in views if max(each := numbered(list(zip(view, parts, strict=True)))) + 1 < len(items)]
    return tuple(views)


def blocks_of(views: tuple[_View, ...], labels: Sequence[Sequence[Hashable]], runs: _View | None) -> Blocks:
    """Single rows first; then each view, alone and crossed with each way to label the rows."""
    return _blocks(views, tuple(dict.fromkeys(map(numbered, labels))), runs)


@lru_cache(maxsize=8)
def _blocks(views: tuple[_View, ...], crossings: tuple[_View, ...], runs: _View | None) -> Blocks:
    found = {tuple(range(len(crossings[0]))): False} | dict.fromkeys([runs, *views] if runs else views, False)
    # A label and a block as one number, which is hashed faster than a pair.
    spaced = [[label * len(crossing) for label in crossing] for crossing in crossings if any(crossing)]
    for view in views:
        for crossing in spaced if len(found) < _MOST_GROUPINGS else ():
            found.setdefault(numbered(list(map(add, view, crossing))), any(view))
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
