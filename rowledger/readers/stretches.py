"""A large JSON Lines file as stretches of whole lines, which can be read apart and give the same records."""

import hashlib
import io
import json
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from rowledger.core import limits
from rowledger.core.dates import date_order
from rowledger.core.errors import InputError
from rowledger.core.records import Invoice, RejectedInput
from rowledger.core.text import composed
from rowledger.read_options import ReadOptions
from rowledger.readers.files import kind_of
from rowledger.readers.invoices.extractors import extracted_invoices
from rowledger.readers.invoices.native import invoices_in, issue_dates
from rowledger.tax.rates import with_own_rates


class Stretch(NamedTuple):
    """All that its records depend on, besides the file's name and the options."""

    offset: int
    byte_count: int
    first_line: int
    next_line: int
    sha256: str
    date_order: str | None = None
    """As the whole file shows it."""


def divide(name: str, stream: BinaryIO, size: int) -> list[Stretch]:
    """Stretches of about `size` bytes. There are none for a file that has to be read in one go."""
    try:
        kind = kind_of(name, stream)
    except InputError:
        return []
    stream.seek(0)
    if kind != "jsonl" or not json.detect_encoding(stream.read(4)).startswith("utf-8"):
        return []
    stream.seek(0)
    stretches, days, offset, line = [], set[str](), 0, 1
    while data := stream.read(size) + stream.readline(limits.MAX_DOCUMENT_BYTES):
        if len(data) >= limits.MAX_DOCUMENT_BYTES:
            return []
        days.update(issue_dates(data.decode(errors="replace")))
        next_line = line + len(data.splitlines())
        stretches.append(Stretch(offset, len(data), line, next_line, hashlib.sha256(data).hexdigest()))
        offset, line = offset + len(data), next_line
    order = date_order(days)
    return [each._replace(date_order=order) for each in stretches]


def read_stretch(name: str, stretch: Stretch, data: bytes, options: ReadOptions) -> Iterator[Invoice | RejectedInput]:
    lines = enumerate(io.StringIO(data.decode(errors="surrogateescape"), newline=""), stretch.first_line)
    for record in invoices_in(composed(name), lines, options, extracted_invoices, lambda: stretch.date_order):
        yield with_own_rates(record, options.tax_rates) if isinstance(record, Invoice) else record
