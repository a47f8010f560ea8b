"""The pieces of a row's text that may stand for an account or a department."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from itertools import chain, count
from operator import add, itemgetter
from typing import NamedTuple, TypeVar

import numpy as np

from rowledger.core.text import series_of, words
from rowledger.history.arrays import distinct, lengths, spans
from rowledger.matching.subsets import Flags, Floats, Ints
from rowledger.tables.rows import Row

_MOST_WORDS = 12
_DISCOUNT = 0.75
"""The power of a cell's repeats by which each use of its words counts less."""
_PLACES = ("", "\tfirst", "\tword", "\tlast", "\tseries", "\tpair", "\tamount")
_WHOLE, _FIRST, _WORD, _LAST, _SERIES, _PAIR, _AMOUNT = range(len(_PLACES))

_Value = TypeVar("_Value", bound=Hashable)


class Cues(NamedTuple):
    """The arrays have each use of a cue by a row, row by row. Rows are counted through all the documents."""

    texts: Sequence[str]
    slot_names: Sequence[str]
    """A slot is where on one vendor's invoices a text stands, since some places tell more than others."""
    rows: Ints
    cues: Ints
    slots: Ints
    weights: Floats
    """How much of an observation the use is."""

    def only(self, uses: Flags | Ints) -> "Cues":
        return Cues(self.texts, self.slot_names, self.rows[uses], self.cues[uses], self.slots[uses], self.weights[uses])


def cues_of(items: Sequence[Sequence[Row]], vendors: Sequence[str], *, is_discounted: bool = False) -> Cues:
    """Whole cells, their words and pairs of words, and the row as this vendor billed it before.

    If `is_discounted`, a cell's words count little more than once over all the documents that print it: one person's
    twelve bills show what the name stands for, but not the surname.
    """
    rows = list(chain.from_iterable(items))
    owners = np.arange(len(items)).repeat(lengths(items))
    levels = {heading: tuple(("", each) for each in heading.split(" / ")) for heading in {row.heading for row in rows}}
    by_row = [row.fields + levels[row.heading] for row in rows]
    cell_rows = np.arange(len(rows)).repeat(lengths(by_row))
    columns, cell_columns = _numbered(chain([""], map(itemgetter(0), chain.from_iterable(by_row))))
    printed, cell_texts = _numbered(map(itemgetter(1), chain.from_iterable(by_row)))

    split = list(map(words, printed))
    pieces, places = zip(*map(_pieces, split), strict=True) if split else ((), ())
    billed = [vendor for vendor, own in zip(vendors, items, strict=True) for _ in own]
    priced = np.flatnonzero([row.amount is not None for row in rows])
    amounts = [
        f"{vendor}\t{row.amount.normalize()!s}"
        for vendor, row in zip(billed, rows, strict=True)
        if row.amount is not None
    ]
    texts, numbers = _numbered(chain(map("".join, split), chain.from_iterable(pieces), amounts))
    of_wholes, of_pieces, of_amounts = np.split(numbers, [len(split), len(numbers) - len(amounts)])

    wholes, sizes = np.flatnonzero(lengths(split)[cell_texts]), lengths(pieces)
    cells, at = spans((sizes.cumsum() - sizes)[cell_texts], sizes[cell_texts])
    weights = np.ones(len(wholes) + len(cells) + len(priced))
    if is_discounted:
        repeats = np.bincount(distinct(cell_texts * len(items) + owners[cell_rows]) // len(items))
        weights[len(wholes) : len(wholes) + len(cells)] = (repeats**-_DISCOUNT)[cell_texts[cells]]
    used_rows = np.concatenate((cell_rows[wholes], cell_rows[cells], priced))
    cues = np.concatenate((of_wholes[cell_texts[wholes]], of_pieces[at], of_amounts))
    cell_slots, piece_places = cell_columns[1:] * len(_PLACES), np.fromiter(chain.from_iterable(places), np.int64)
    slots = np.concatenate(
        (cell_slots[wholes] + _WHOLE, cell_slots[cells] + piece_places[at], np.full(len(priced), _AMOUNT))
    )

    names, vendor_numbers = _numbered(vendors)
    slots = slots * len(names) + vendor_numbers[owners[used_rows]]
    used_slots = distinct(slots)
    shape = len(columns), len(_PLACES), len(names)
    slot_names = [
        f"{names[vendor]}\t{columns[column]}{_PLACES[place]}"
        for column, place, vendor in np.transpose(np.unravel_index(used_slots, shape)).tolist()
    ]
    # A row has each cue once, in the first place where it stands.
    firsts = np.sort(np.unique(used_rows * len(texts) + cues, return_index=True)[1])
    found = Cues(texts, slot_names, used_rows, cues, used_slots.searchsorted(slots), weights)
    return found.only(firsts[used_rows[firsts].argsort(kind="stable")])


def _pieces(split: Sequence[str]) -> tuple[list[str], list[int]]:
    """The cues among a cell's words, and the place of each."""
    split = split[:_MOST_WORDS]
    # One word, or one pair, is the whole cell.
    found = [word for word in split if len(word) > 1] if len(split) > 1 else []
    places = [_WORD] * len(found)
    if found and len(split[-1]) > 1:
        places[-1] = _LAST
    if found and len(split[0]) > 1:
        places[0] = _FIRST
    if series := split and series_of(split[0]):
        found.append(f"{series}…")
        places.append(_SERIES)
    if len(split) > 2:
        found += map(add, split, split[1:])
        places += [_PAIR] * (len(split) - 1)
    return found, places


def _numbered(values: Iterable[_Value]) -> tuple[list[_Value], Ints]:
    """The distinct values, and the position among them of each."""
    numbers: dict[_Value, int] = defaultdict(count().__next__)
    found = np.fromiter(map(numbers.__getitem__, values), np.int64)
    return list(numbers), found
