"""Rows that pass for items only because the finer rows behind them were lost."""

from collections import Counter
from collections.abc import Sequence

from rowledger.core.records import RowKey
from rowledger.core.text import words
from rowledger.documents import Document
from rowledger.matching.sharing.plans import stem
from rowledger.tables.hints import hint_of
from rowledger.tables.rows import Role, Row


def stand_ins(documents: Sequence[Document], vendors: Sequence[str]) -> list[frozenset[RowKey]]:
    """For each document, the items whose label the vendor's other invoices mostly give to a sum, a tax or a note."""
    sums, items = Counter[tuple[str, int, str]](), Counter[tuple[str, int, str]]()
    billed = []
    for document, vendor in zip(documents, vendors, strict=True):
        rows = [(row, _names(row, vendor)) for row in document.reading.rows if row.amount]
        billed.append({row.key: names for row, names in rows if row.role is Role.ITEM})
        items.update({name for names in billed[-1].values() for name in names})
        own = {names[0] for names in billed[-1].values()}
        sums.update({name for row, names in rows if row.role is not Role.ITEM for name in names} - own)
    return [
        frozenset(key for key, names in own.items() if any(sums[name] >= max(items[name], 2) for name in names))
        for own in billed
    ]


def _names(row: Row, vendor: str) -> list[tuple[str, int, str]]:
    """Its whole label, and each word for a sum in it, since the rest may name a person or a matter."""
    is_sum = row.role in (Role.ITEM, Role.SUBTOTAL, Role.TOTAL) and hint_of(row.text).has_a_word_for_sum
    telling = [f"\t{word}" for word in words(row.text) if hint_of(word).has_a_word_for_sum] if is_sum else []
    return [(vendor, row.table_idx, name) for name in (stem(row), *telling)]
