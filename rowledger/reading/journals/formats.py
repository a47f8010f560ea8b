"""Which journal format a sheet is in, and its lines."""

from collections.abc import Iterator

from rowledger.reading.journals import native
from rowledger.reading.journals.codes import Codes
from rowledger.reading.journals.columns import Columns
from rowledger.reading.journals.datev import Datev
from rowledger.reading.journals.freee_deals import FreeeDeals
from rowledger.reading.journals.mapped import Mapped
from rowledger.reading.journals.quickbooks import QuickBooks
from rowledger.reading.journals.two_sided import Bugyo, FreeeJournal, MoneyForward, Yayoi
from rowledger.reading.journals.vouchers import Export, read_export
from rowledger.reading.journals.xero import Xero
from rowledger.reading.options import ReadOptions
from rowledger.reading.sheets import Sheet
from rowledger.records import JournalLine, RejectedInput

# 弥生 has no header to go by, so it comes last.
_IN_ORDER: tuple[type[Export], ...] = (
    Mapped,
    MoneyForward,
    FreeeJournal,
    FreeeDeals,
    Bugyo,
    Xero,
    QuickBooks,
    Datev,
    Yayoi,
)
_EXPORTS = {export.name: export for export in _IN_ORDER}


def recognise(sheet: Sheet, options: ReadOptions) -> str | None:
    """The format of a sheet that is a journal. The setting `format` overrules what the content suggests."""
    found = next((name for name, export in _EXPORTS.items() if export.is_recognised(sheet, options)), None)
    if found != "mapped" and native.LAYOUT.is_recognised(sheet):
        return "native"
    return found and (options.format or found)


def read_journal(
    name: str, sheet: Sheet, format_name: str, options: ReadOptions, codes: Codes
) -> Iterator[JournalLine | RejectedInput]:
    if format_name == "native":
        return native.read_lines(name, Columns.under_header(sheet, native.LAYOUT, options))
    return read_export(name, _EXPORTS[format_name](sheet, options, codes))
