"""Rows that pass for items only because the finer rows behind them were lost."""

from collections import Counter
from collections.abc import Sequence, Set

from rowledger.core.records import RowKey
from rowledger.core.text import words
from rowledger.documents import Document
from rowledger.matching.sharing.plans import stem
from rowledger.tables.hints import hint_of
from rowledger.tables.rows import Role, Row


def stand_ins(documents: Sequence[Document]) -> list[frozenset[RowKey]]:
    """For each of a vendor's documents, the items whose label is mostly that of a sum, a tax or a note."""
    sums, items = Counter[tuple[int, str]](), Counter[tuple[int, str]]()
    rows = [[row for row in document.reading.rows if row.amount] for document in documents]
    for own in rows:
        labels = {(row.table_idx, stem(row)) for row in own if row.role is Role.ITEM}
        sums.update({name for row in own if row.role is not Role.ITEM for name in _names(row)} - labels)
    # Items are many, and only those that share a word with some sum need their labels read.
    telling = {name[1:] for (_, name), count in sums.items() if count > 1 and name.startswith("\t")}
    billed = [{row.key: _names(row, telling) for row in own if row.role is Role.ITEM} for own in rows]
    for names in billed:
        items.update({name for each in names.values() for name in each})
    return [
        frozenset(key for key, names in own.items() if any(sums[name] >= max(items[name], 2) for name in names))
        | _like_subtotals(its_rows)
        for own, its_rows in zip(billed, rows, strict=True)
    ]


def _like_subtotals(rows: Sequence[Row]) -> set[RowKey]:
    """The items that are called just what the sums of their own invoice's other sections are."""
    labels = {stem(row) for row in rows if row.role is Role.SUBTOTAL and hint_of(row.text).has_a_word_for_sum}
    return {row.key for row in rows if labels and row.role is Role.ITEM and stem(row) in labels}


def _names(row: Row, among: Set[str] | None = None) -> list[tuple[int, str]]:
    """Its whole label, and each word for a sum in it, since the rest may name a person or a matter."""
    own = [word for word in words(row.text) if among is None or word in among]
    is_sum = own and row.role in (Role.ITEM, Role.SUBTOTAL, Role.TOTAL) and hint_of(row.text).has_a_word_for_sum
    telling = [f"\t{word}" for word in own if hint_of(word).has_a_word_for_sum] if is_sum else []
    return [(row.table_idx, name) for name in (stem(row), *telling)]
