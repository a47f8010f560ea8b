"""The pieces of a row's text that may stand for an account or a department."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from rowledger.core.text import series_of, squeezed, words
from rowledger.tables.rows import Row

_MOST_WORDS = 12
_DISCOUNT = 0.75
"""The power of a cell's repeats by which each use of its words counts less."""


class Cue(NamedTuple):
    """`slot` says where on this vendor's invoices the text stands, since some places tell more than others."""

    text: str
    slot: str
    weight: float = 1.0
    """How much of an observation this use is."""


def cues_of_all(items: Sequence[Sequence[Row]], vendors: Sequence[str]) -> list[list[list[Cue]]]:
    """For each document and item. One person's twelve bills show what the name stands for, but not the surname."""
    repeats = Counter(text for rows in items for text in {text for row in rows for _, text in _cells(row)})
    return [[cues_of(row, vendor, repeats) for row in rows] for rows, vendor in zip(items, vendors, strict=True)]


def cues_of(row: Row, vendor: str, repeats: Mapping[str, int] | None = None) -> list[Cue]:
    """Whole cells, their words and pairs of words, and the row as this vendor billed it before.

    `repeats` says how many documents print each cell. Its words count little more than once over them all.
    """
    found: dict[str, tuple[str, float]] = {}
    cells = _cells(row)
    for column, text in cells:
        if whole := squeezed(text):
            found.setdefault(whole, (column, 1.0))
    for column, text in cells:
        pieces, weight = words(text)[:_MOST_WORDS], repeats[text] ** -_DISCOUNT if repeats else 1.0
        for idx, word in enumerate(pieces):
            if len(word) > 1:
                place = "first" if idx == 0 else "last" if idx == len(pieces) - 1 else "word"
                found.setdefault(word, (f"{column}\t{place}", weight))
        if series := pieces and series_of(pieces[0]):
            found.setdefault(f"{series}…", (f"{column}\tseries", weight))
        for first, second in pairwise(pieces):
            found.setdefault(first + second, (f"{column}\tpair", weight))
    if row.amount is not None:
        found[f"{vendor}\t{row.amount.normalize()}"] = "\tamount", 1.0
    return [Cue(text, f"{vendor}\t{slot}", weight) for text, (slot, weight) in found.items()]


def _cells(row: Row) -> list[tuple[str, str]]:
    return [*row.fields, *(("", level) for level in row.heading.split(" / "))]
