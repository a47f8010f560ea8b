"""journals.csv: one journal line a row."""

import re
from collections.abc import Iterator

from rowledger.core.errors import InputError
from rowledger.core.money import is_currency
from rowledger.core.records import JournalLine, RejectedInput
from rowledger.core.text import normalise, quoted
from rowledger.read_options import ReadOptions
from rowledger.readers.journals.columns import Cells, Columns, Layout, MissingColumnError
from rowledger.vocabulary.invoices import CURRENCIES_OF_SIGN

_INDEX = re.compile(r"([0-9]{1,9})(?:[.,]0+)?")
_TEXTS = ("document_id", "section_name", "tax_code", "memo", "tenant_id", "voucher_id", "vendor", "reference")

LAYOUT = Layout(
    "journals.csv",
    required={key: key for key in ("journal_idx", "account_item_name", "amount")},
    optional={key: key for key in (*_TEXTS, "booked_on", "currency")},
    signature=("document_id", "journal_idx", "account_item_name"),
)


def mapped_layout(options: ReadOptions) -> Layout:
    """Lines that are numbered already, under the headings of the setting `columns`."""
    required = {str(key): heading for key, heading in options.columns.items()}
    unmapped = {key: "" for key in LAYOUT.optional if key not in required}
    return Layout("the setting `columns` describes", required, unmapped, tuple(required))


def read_lines(name: str, columns: Columns) -> Iterator[JournalLine | RejectedInput]:
    if not columns.positions.keys() & {"document_id", "voucher_id", "vendor"}:
        raise MissingColumnError("read as journals.csv, it lacks the column document_id")
    for line_number, cells, fault in columns:
        try:
            if fault:
                raise InputError(fault)
            yield _line(name, line_number, cells, columns)
        except InputError as error:
            yield RejectedInput(source_file=name, line_number=line_number, reason=str(error))


def _line(name: str, line_number: int, cells: Cells, columns: Columns) -> JournalLine:
    amount = columns.amount(cells["amount"])
    index = _INDEX.fullmatch(normalise(cells["journal_idx"]))
    if index is None:
        raise InputError(f"journal_idx {quoted(cells['journal_idx'])} is not a whole number from 0")
    if amount is None:
        raise InputError("the amount is empty")
    if not cells["account_item_name"]:
        raise InputError("account_item_name is empty")
    if not (cells["document_id"] or cells["voucher_id"] or cells["vendor"]):
        raise InputError("document_id is empty, and there is no voucher_id or vendor to find the invoice by")
    return JournalLine(
        **{key: cells[key] for key in _TEXTS},
        journal_idx=int(index[1]),
        account_item_name=cells["account_item_name"],
        amount=amount,
        booked_on=columns.date(cells["booked_on"]),
        currency=cells["currency"] and _currency(cells["currency"]),
        source_file=name,
        line_number=line_number,
    )


def _currency(text: str) -> str:
    """A code, or a sign that only one currency has. Anything else leaves the line in its invoice's."""
    code = normalise(text).upper()
    codes = (code,) if is_currency(code) else CURRENCIES_OF_SIGN.get(code, ())
    return codes[0] if len(codes) == 1 else ""
