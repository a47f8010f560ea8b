"""One file to records: what kind of file it is, and which reader takes it."""

import io
from collections.abc import Iterator
from typing import BinaryIO

from rowledger.errors import InputError
from rowledger.reading.invoices.native import read_invoice_lines
from rowledger.reading.journals import native
from rowledger.reading.journals.codes import Codes
from rowledger.reading.journals.columns import Columns, MissingColumnError
from rowledger.reading.options import ReadOptions
from rowledger.reading.sheets import csv_sheet
from rowledger.records import Invoice, JournalLine, RejectedInput

Input = Invoice | JournalLine | RejectedInput


def read_file(
    name: str, source: bytes | BinaryIO, options: ReadOptions | None = None, *, codes: Codes | None = None
) -> Iterator[Input]:
    """Read a file of any supported kind, from bytes or a seekable stream."""
    stream = io.BytesIO(source) if isinstance(source, bytes) else source
    options = options or ReadOptions()
    try:
        if name.endswith(".jsonl"):
            yield from read_invoice_lines(name, stream, options)
        elif native.LAYOUT.is_recognised(sheet := csv_sheet(stream, options.encoding)):
            yield from native.read_lines(name, Columns.under_header(sheet, native.LAYOUT, options))
        else:
            raise InputError("not an invoice or a journal in any known format")
    except MissingColumnError as error:
        raise InputError(f"{name}: {error}") from None
    except InputError as error:
        yield RejectedInput(source_file=name, reason=str(error))
