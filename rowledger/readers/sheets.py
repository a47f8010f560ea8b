"""Tables as numbered rows of text, and CSV files as such tables."""

import codecs
import csv
import io
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from decimal import Decimal
from functools import partial
from itertools import islice
from typing import BinaryIO, NamedTuple

from rowledger.core import limits
from rowledger.core.errors import InputError
from rowledger.readers.decoding import encoding_of, opened_text

_HEAD_ROWS = 60
_DELIMITERS = ",;\t|"
_MAX_LINES_IN_ROW = 200
CUT_OFF = "the file ends in the middle of this row; if the row is whole, end it with a line break"


class SheetRow(NamedTuple):
    """A row that is not empty. `fault` says why it could not be split into cells."""

    line_number: int
    cells: list[str]
    fault: str = ""


class Sheet:
    """Rows that can be gone through more than once, so that a large file is never held in memory."""

    def __init__(
        self,
        rows: Callable[[], Iterator[SheetRow]],
        delimiter: str = "",
        *,
        is_typed: bool = False,
        name: str = "",
        is_hidden: bool = False,
    ) -> None:
        self._rows = rows
        self.name = name
        self.is_hidden = is_hidden
        self.has_decimal_points = is_typed or delimiter == ","
        """Whether the kind of file shows that a point marks decimals. A workbook's amounts may be typed as text."""
        self.delimiter = delimiter
        self.head = list(islice(self, _HEAD_ROWS))

    def __iter__(self) -> Iterator[SheetRow]:
        for row in self._rows():
            if row.line_number > limits.MAX_SHEET_ROWS:
                raise InputError(f"more than {limits.MAX_SHEET_ROWS:,} rows; split the file")
            if len(row.cells) > limits.MAX_COLUMNS and any(row.cells[limits.MAX_COLUMNS :]):
                yield SheetRow(row.line_number, [], f"more than {limits.MAX_COLUMNS:,} columns")
            elif row.fault or "".join(row.cells).strip():
                yield row


def csv_sheet(stream: BinaryIO, encoding: str | None) -> Sheet:
    encoding = encoding or encoding_of(stream)
    with opened_text(stream, encoding) as text:
        head = list(islice(_lines(text), _HEAD_ROWS))
    delimiter = max(_DELIMITERS, key=partial(_regularity, head))

    def rows() -> Iterator[SheetRow]:
        with opened_text(stream, encoding) as text:
            yield from csv_rows(text, delimiter)

    return Sheet(rows, delimiter)


def csv_rows(text: io.TextIOWrapper, delimiter: str, first_line: int = 1) -> Iterator[SheetRow]:
    return _split(_lines(text), delimiter, first_line)


def ends_a_row(lines: list[bytes], encoding: str, delimiter: str) -> bool:
    """True only if no row goes on after these lines, which begin with a row: none of the last leaves a quote open."""
    quoted = [line for line in lines[-_MAX_LINES_IN_ROW:] if b'"' in line]
    if any(line.startswith(codecs.BOM_UTF8) for line in quoted):  # It is dropped only from a file's first line.
        return False
    try:
        return len(list(_reader((line.decode(encoding, "replace") for line in quoted), delimiter))) == len(quoted)
    except csv.Error:
        return False


def _reader(lines: Iterable[str], delimiter: str) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=True)


def _lines(text: io.TextIOWrapper) -> Iterator[str]:
    while line := text.readline(limits.MEGABYTE):
        if len(line) == limits.MEGABYTE:
            raise InputError(f"a line is longer than {limits.MEGABYTE:,} characters")
        yield line


def _regularity(lines: list[str], delimiter: str) -> int:
    """How many delimiters lie in rows of the commonest width. Unlike `csv.Sniffer`, this survives a title."""
    widths = Counter(len(row.cells) for row in _split(lines, delimiter) if row.cells)
    return max(((width - 1) * count for width, count in widths.items()), default=0)


def _split(lines: Iterable[str], delimiter: str, first_line: int = 1) -> Iterator[SheetRow]:
    """Split lines into rows. A quote that never closes costs its own line, not the rest of the file.

    A last line with no line break, that is narrower than the one before and like no other, was cut off.
    """
    source = iter(lines)
    again: deque[str] = deque()
    taken: list[str] = []

    def feed() -> Iterator[str]:
        while len(taken) < _MAX_LINES_IN_ROW and (line := again.popleft() if again else next(source, "")):
            taken.append(line)
            yield line

    line_number, widths, above = first_line, set(), 0
    while True:
        try:
            for cells in _reader(feed(), delimiter):
                is_cut = not taken[-1].endswith(("\n", "\r")) and len(cells) < above and len(cells) not in widths
                yield SheetRow(line_number, cells, CUT_OFF if is_cut and "".join(cells).strip(" \x1a") else "")
                widths.add(above := len(cells) or above)
                line_number += len(taken)
                taken.clear()
            return
        except csv.Error:
            yield _lone_row(line_number, taken[0], delimiter)
            again.extendleft(reversed(taken[1:]))
            line_number += 1
            taken.clear()


def _lone_row(line_number: int, line: str, delimiter: str) -> SheetRow:
    if line.count('"') % 2:
        return SheetRow(line_number, [], "a quotation mark is never closed")
    with suppress(csv.Error):
        return SheetRow(line_number, next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)))
    return SheetRow(line_number, [], f"a cell is longer than {csv.field_size_limit():,} characters")


def numbered(rows: Callable[[], Iterable[Iterable[str | None]]]) -> Iterator[SheetRow]:
    for line_number, row in enumerate(rows(), 1):
        yield SheetRow(line_number, [(cell or "").removesuffix(" 00:00:00") for cell in row])


def cell_text(value: object) -> str:
    """A typed value as text, without the noise of binary fractions."""
    if isinstance(value, float):
        return f"{value:.9f}".rstrip("0").removesuffix(".")
    return f"{value:f}" if isinstance(value, Decimal) else str(value).removesuffix(" 00:00:00")
