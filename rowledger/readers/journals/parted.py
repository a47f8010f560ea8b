"""A journals.csv that is read in parts, and what each part must know of the whole."""

import io
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from rowledger.read_options import ReadOptions
from rowledger.readers.decoding import opened_text
from rowledger.readers.journals import native
from rowledger.readers.journals.columns import Clues, Columns, Spelling
from rowledger.readers.sheets import Sheet, SheetRow, csv_rows


class Dialect(NamedTuple):
    """All that the reading of a row takes from the rest of its file."""

    encoding: str
    delimiter: str
    header: SheetRow
    width: int | None
    spelling: Spelling

    def spelled_as(self, clues: Iterable[Clues]) -> "Dialect":
        return self._replace(spelling=Spelling.shown_by(clues, native.LAYOUT))


def dialect_of(sheet: Sheet, encoding: str, options: ReadOptions) -> Dialect:
    """As the top of the file shows it, so with no spelling. Raises InputError for a header that cannot be used."""
    columns = Columns.under_header(sheet, native.LAYOUT, options)
    columns.spelling = Spelling(None, None)
    next(native.read_lines("", columns), None)
    assert columns.header is not None
    return Dialect(encoding, sheet.delimiter, columns.header, columns.width, columns.spelling)


def columns_of_part(dialect: Dialect, first_line: int, data: bytes, options: ReadOptions) -> Columns:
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
    return columns
