"""The accounts that take tax, whatever they are called: those whose lines equal the printed tax time after time."""

from collections import Counter
from collections.abc import Sequence
from decimal import Decimal

from rowledger.documents import Document
from rowledger.tables.rows import Role

_LEAST_INVOICES = 3


def tax_accounts(documents: Sequence[Document]) -> set[str]:
    """Read from the amounts alone, so that no guess about rows is evidence for itself."""
    taxed, equal = Counter[str](), Counter[str]()
    for document in documents:
        taxes = [row.amount for row in document.reading.rows if row.role is Role.TAX and row.amount]
        if taxes and all(document.line_currency(line) == document.invoice.currency for line in document.lines):
            taxed.update({line.account_item_name for line in document.lines})
            names = {line.account_item_name for line in document.lines if line.amount in (*taxes, sum(taxes))}
            # A department's tenth of an expense equals a tax of 10% too, but its account takes more.
            equal.update(name for name in names if abs(_booked(document, name)) <= sum(map(abs, taxes)))
    return {name for name, count in equal.items() if count >= _LEAST_INVOICES and 3 * count > 2 * taxed[name]}


def _booked(document: Document, account: str) -> Decimal:
    return sum((line.amount for line in document.lines if line.account_item_name == account), Decimal(0))
