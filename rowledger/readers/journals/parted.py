"""A journals.csv that is read in parts, and what each part must know of the whole."""

import io
from collections.abc import Iterator
from typing import NamedTuple

from rowledger.core.records import JournalLine, RejectedInput
from rowledger.read_options import ReadOptions
from rowledger.readers.decoding import opened_text
from rowledger.readers.journals import native
from rowledger.readers.journals.columns import Columns, Spelling
from rowledger.readers.sheets import Sheet, SheetRow, csv_rows


class Dialect(NamedTuple):
    """All that the reading of a row takes from the rest of its file."""

    encoding: str
    delimiter: str
    header: SheetRow
    width: int | None
    spelling: Spelling


def dialect_of(sheet: Sheet, encoding: str, options: ReadOptions) -> Dialect:
    """Raises InputError where reading the whole file would."""
    columns = Columns.under_header(sheet, native.LAYOUT, options)
    next(native.read_lines("", columns), None)
    assert columns.header is not None
    return Dialect(encoding, sheet.delimiter, columns.header, columns.width, columns.spelling)


def read_part(
    name: str, dialect: Dialect, first_line: int, data: bytes, options: ReadOptions
) -> Iterator[JournalLine | RejectedInput]:
    """`data` holds whole rows."""
    # A byte-order mark is dropped only at the start of the file.
    padding = first_line > 1
    stream = io.BytesIO(b"\n" * padding + data)

    def rows() -> Iterator[SheetRow]:
        with opened_text(stream, dialect.encoding) as text:
            yield from csv_rows(text, dialect.delimiter, first_line - padding)

    positions = native.LAYOUT.positions(dialect.header.cells)
    columns = Columns(Sheet(rows, dialect.delimiter), native.LAYOUT, options, positions, dialect.header)
    columns.width, columns.spelling = dialect.width, dialect.spelling
    return native.read_lines(name, columns)
