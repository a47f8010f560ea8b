"""A large JSON Lines file or journals.csv as stretches of whole lines, which give the same records read apart."""

import codecs
import hashlib
import io
import json
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import BinaryIO, NamedTuple

from rowledger.core import limits
from rowledger.core.dates import date_order
from rowledger.core.errors import InputError
from rowledger.core.records import Invoice
from rowledger.core.text import composed
from rowledger.read_options import ReadOptions
from rowledger.readers.decoding import encoding_of
from rowledger.readers.files import Input, journal_format, kind_of
from rowledger.readers.invoices.extractors import extracted_invoices
from rowledger.readers.invoices.native import invoices_in, issue_dates
from rowledger.readers.journals.columns import Clues
from rowledger.readers.journals.native import read_lines
from rowledger.readers.journals.parted import Dialect, columns_of_part, dialect_of
from rowledger.readers.sheets import csv_sheet, ends_a_row
from rowledger.tax.rates import with_own_rates

_LINE_BY_LINE = {"utf-8", "utf-8-sig", "cp932", "shift_jis", "euc_jis_2004", "euc_jp", "cp1252"}
"""Encodings in which a line ends with ASCII's bytes, and can be decoded alone."""


class Stretch(NamedTuple):
    """All that its records depend on, besides the file's name and the options."""

    offset: int
    byte_count: int
    first_line: int
    next_line: int
    sha256: str
    date_order: str | None = None
    dialect: Dialect | None = None
    """As the whole file shows them: the first of invoices, and the second of a journal."""


def divide(name: str, stream: BinaryIO, size: int, options: ReadOptions) -> list[Stretch]:
    """Stretches of about `size` bytes. There are none for a file that has to be read in one go.

    Those that have a dialect must be `spelled` before they are read.
    """
    try:
        kind = kind_of(name, stream)
        return (
            _of_invoices(stream, size) if kind == "jsonl" else _of_lines(stream, size, options) if kind == "csv" else []
        )
    except InputError:
        return []


def _of_invoices(stream: BinaryIO, size: int) -> list[Stretch]:
    stream.seek(0)
    if not json.detect_encoding(stream.read(4)).startswith("utf-8"):
        return []
    stretches, days = [], set[str]()
    for stretch, data in _cut(stream, size, lambda _: True, iter(())):
        stretches.append(stretch)
        days.update(issue_dates(data.decode(errors="replace")))
    order = date_order(days)
    return [each._replace(date_order=order) for each in stretches]


def _of_lines(stream: BinaryIO, size: int, options: ReadOptions) -> list[Stretch]:
    """Other journals have vouchers that span rows. Whether a last row is cut off depends on all those above it."""
    stream.seek(-1, io.SEEK_END)
    is_ended = stream.read(1) in (b"\n", b"\r")
    stream.seek(0)
    if not is_ended or b"journal_idx" not in stream.read(4096):
        return []
    encoding = options.encoding or encoding_of(stream)
    sheet = csv_sheet(stream, encoding)
    if codecs.lookup(encoding).name not in _LINE_BY_LINE or journal_format(sheet, options) != "native":
        return []
    dialect = dialect_of(sheet, encoding, options)
    is_whole = partial(ends_a_row, encoding=encoding, delimiter=sheet.delimiter)
    starts = (row.line_number for row in sheet)
    return [each._replace(dialect=dialect) for each, _ in _cut(stream, size, is_whole, starts)]


def _cut(
    stream: BinaryIO, size: int, is_whole: Callable[[list[bytes]], bool], starts: Iterator[int]
) -> Iterator[tuple[Stretch, bytearray]]:
    """A stretch that is not plainly whole ends before one of the lines that `starts` gives in order.

    Finding those is slow, and may move the stream.
    """
    offset, line, start = 0, 1, 0
    while True:
        stream.seek(offset)
        head = stream.read(size) + stream.readline(limits.MAX_DOCUMENT_BYTES)
        data, lines = bytearray(head), head.splitlines()
        next_line = line + len(lines)
        if is_whole(lines):
            start = next_line
        while len(data) < limits.MAX_DOCUMENT_BYTES:
            if start < next_line:
                start = next((each for each in starts if each >= next_line), 0)
            stream.seek(offset + len(data))
            if start == next_line or not (more := stream.readline(limits.MAX_DOCUMENT_BYTES)):
                break
            data += more
            next_line += len(more.splitlines())
        else:
            raise InputError("a line is too long")
        if not data:
            return
        yield Stretch(offset, len(data), line, next_line, hashlib.sha256(data).hexdigest()), data
        offset, line = offset + len(data), next_line


def clues_in(stretch: Stretch, data: bytes, options: ReadOptions) -> Clues | None:
    """What a stretch of a journal shows of its spelling. None for a fault that only reading the whole file reports."""
    assert stretch.dialect
    try:
        return columns_of_part(stretch.dialect, stretch.first_line, data, options).clues()
    except InputError:
        return None


def spelled(stretches: list[Stretch], clues: Iterable[Clues]) -> list[Stretch]:
    """A journal's stretches, with the spelling that the clues of them all show."""
    assert stretches[0].dialect
    dialect = stretches[0].dialect.spelled_as(clues)
    return [each._replace(dialect=dialect) for each in stretches]


def read_stretch(name: str, stretch: Stretch, data: bytes, options: ReadOptions) -> Iterator[Input]:
    if stretch.dialect:
        yield from read_lines(composed(name), columns_of_part(stretch.dialect, stretch.first_line, data, options))
        return
    lines = enumerate(io.StringIO(data.decode(errors="surrogateescape"), newline=""), stretch.first_line)
    for record in invoices_in(composed(name), lines, options, extracted_invoices, lambda: stretch.date_order):
        yield with_own_rates(record, options.tax_rates) if isinstance(record, Invoice) else record
