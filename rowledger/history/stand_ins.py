"""Rows that pass for items only because the finer rows behind them were lost."""

from collections import Counter
from collections.abc import Sequence

from rowledger.core.records import RowKey
from rowledger.core.text import words
from rowledger.documents import Document
from rowledger.matching.sharing.plans import stem
from rowledger.tables.hints import hint_of
from rowledger.tables.rows import Role, Row


def stand_ins(documents: Sequence[Document]) -> list[frozenset[RowKey]]:
    """For each of a vendor's documents, the items whose label its others mostly give to a sum, a tax or a note."""
    sums, items = Counter[tuple[int, str]](), Counter[tuple[int, str]]()
    billed = []
    for document in documents:
        rows = [(row, _names(row)) for row in document.reading.rows if row.amount]
        billed.append({row.key: names for row, names in rows if row.role is Role.ITEM})
        items.update({name for names in billed[-1].values() for name in names})
        own = {names[0] for names in billed[-1].values()}
        sums.update({name for row, names in rows if row.role is not Role.ITEM for name in names} - own)
    return [
        frozenset(key for key, names in own.items() if any(sums[name] >= max(items[name], 2) for name in names))
        for own in billed
    ]


def _names(row: Row) -> list[tuple[int, str]]:
    """Its whole label, and each word for a sum in it, since the rest may name a person or a matter."""
    is_sum = row.role in (Role.ITEM, Role.SUBTOTAL, Role.TOTAL) and hint_of(row.text).has_a_word_for_sum
    telling = [f"\t{word}" for word in words(row.text) if hint_of(word).has_a_word_for_sum] if is_sum else []
    return [(row.table_idx, name) for name in (stem(row), *telling)]
