"""A list that itemises the bill, but whose rows were not taken for items."""

from collections import defaultdict
from contextlib import suppress
from decimal import Decimal

from rowledger.core.errors import InputError
from rowledger.core.money import currency_decimals, parse_amount
from rowledger.documents import Document
from rowledger.tables.rows import Role

_LEAST_ROWS = 8
_REACH = Decimal("0.3")
"""Of what the items come to. The list may be net or gross, and may have lost a row."""


def unread_rows(document: Document) -> int:
    """How many rows it has, if they are more than twice the items and a column of them nearly comes to those."""
    rows, tables = document.reading.rows, document.invoice.tables
    item, other = Role.ITEM, Role.OTHER
    items = [row for row in rows if row.role is item and row.amount]
    least = max(_LEAST_ROWS, 2 * len(items))
    if len(rows) - len(items) < least:
        return 0
    aside = [row for row in rows if row.role is other or (row.role is item and not row.amount)]
    if len(aside) < least or not tables:
        return 0
    decimals = currency_decimals(document.invoice.currency)
    columns: dict[tuple[int, int], list[Decimal]] = defaultdict(list)
    for cells in (tables[row.table_idx].rows[row.row_idx] for row in aside):
        for at, cell in enumerate(cells):
            with suppress(InputError):
                columns[len(cells), at].append(parse_amount(cell, decimals=decimals))
    billed = abs(Decimal(sum(row.amount or 0 for row in items) or document.reading.total or 0))
    sums = [(len(own), abs(sum(own, Decimal(0)))) for own in columns.values() if len(own) >= least]
    return max((count for count, total in sums if abs(total - billed) < _REACH * billed), default=0)
