"""One file to records: what kind of file it is, and which reader takes it."""

import io
import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import BinaryIO

from rowledger.core import limits
from rowledger.core.errors import InputError
from rowledger.core.records import Invoice, JournalLine, RejectedInput
from rowledger.core.text import composed, fold, quoted
from rowledger.read_options import ReadOptions
from rowledger.readers.decoding import decode
from rowledger.readers.invoices import flat
from rowledger.readers.invoices.einvoice import read_einvoice
from rowledger.readers.invoices.extractors import extracted_invoices, read_json
from rowledger.readers.invoices.markup import read_html, read_markdown
from rowledger.readers.invoices.native import read_invoice_lines
from rowledger.readers.invoices.spreadsheet import read_sheets
from rowledger.readers.journals.codes import Codes
from rowledger.readers.journals.columns import MissingColumnError
from rowledger.readers.journals.formats import read_journal, recognise
from rowledger.readers.paper import SecondOpinion, is_paper, read_paper
from rowledger.readers.paper.files import MAX_BYTES as MAX_PAPER_BYTES
from rowledger.readers.sheets import Sheet, csv_sheet
from rowledger.readers.workbooks import workbook_sheets
from rowledger.tax.rates import with_own_rates

Input = Invoice | JournalLine | RejectedInput

_SIGNATURES = {b"PK\x03\x04": "workbook", b"\xd0\xcf\x11\xe0": "workbook", b"PAR1": "parquet"}
_SUFFIXES = {
    **{".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "json", ".xml": "xml"},
    **{".html": "html", ".htm": "html", ".xhtml": "html", ".md": "markdown", ".markdown": "markdown"},
}


def read_file(
    name: str,
    source: bytes | BinaryIO,
    options: ReadOptions | None = None,
    *,
    codes: Codes | None = None,
    vision: SecondOpinion | None = None,
) -> Iterator[Input]:
    """Read a file of any supported kind, from bytes or a seekable stream; JSON Lines and CSV are read lazily.

    `name` becomes each record's `source_file`, and `tenant_id` is empty unless the file names it. What cannot be
    read comes back as a RejectedInput. Only a journal that lacks a required column raises InputError.
    """
    name, stream = composed(name), io.BytesIO(source) if isinstance(source, bytes) else source
    try:
        options = options or ReadOptions()
        for record in _read(name, stream, options, codes or {}, vision):
            yield with_own_rates(record, options.tax_rates) if isinstance(record, Invoice) else record
    except MissingColumnError as error:
        raise InputError(f"{name}: {error}") from None
    except InputError as error:
        yield RejectedInput(source_file=name, reason=str(error))


def _read(
    name: str, stream: BinaryIO, options: ReadOptions, codes: Codes, vision: SecondOpinion | None
) -> Iterator[Input]:
    match kind := kind_of(name, stream):
        case "jsonl":
            yield from read_invoice_lines(name, stream, options, extracted_invoices)
        case "json":
            yield from read_json(name, _whole(stream), options)
        case "xml":
            yield read_einvoice(name, _whole(stream))
        case "html":
            yield from read_html(name, decode(_whole(stream, limits.MAX_MARKUP_BYTES), options.encoding), options)
        case "markdown":
            yield from read_markdown(name, decode(_whole(stream, limits.MAX_MARKUP_BYTES), options.encoding), options)
        case "paper":
            shared = {key: getattr(options.paper, key) or getattr(options, key) for key in ("currency", "date_order")}
            paper = options.paper.model_copy(update=shared)
            yield from read_paper(name, _whole(stream, MAX_PAPER_BYTES), paper, vision=vision)
        case _:
            yield from _read_sheets(name, sheets_of(kind, stream, options), options, codes)


def sheets_of(kind: str, stream: BinaryIO, options: ReadOptions) -> list[Sheet]:
    if kind == "workbook":
        return workbook_sheets(_whole(stream))
    if kind == "parquet":
        from rowledger.readers.frames import parquet_sheet  # Polars is slow to import.

        return [parquet_sheet(_whole(stream))]
    return [csv_sheet(stream, options.encoding)]


def kind_of(name: str, stream: BinaryIO) -> str:
    """By the first bytes where they leave no doubt, else by the name, else by how the text begins."""
    stream.seek(0)
    head = stream.read(4096)
    if not head:
        raise InputError("the file is empty")
    if is_paper(head):
        return "paper"
    start = head.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n").lower()
    if kind := _SIGNATURES.get(head[:4]) or _SUFFIXES.get(PurePosixPath(name).suffix.lower()):
        return "json" if kind == "jsonl" and re.match(rb"\[\s*\{", start) else kind
    if start.startswith(b"<"):
        return "html" if re.search(rb"<(?:html|table|body)\b", start) else "xml"
    if re.match(rb'(?:\[\s*)?\{\s*"', start):
        return "jsonl" if re.search(rb'\}\r?\n\{"', start) else "json"
    if re.search(rb"[\x01-\x08]", head) and head[:2] not in (b"\xff\xfe", b"\xfe\xff") and b"\0,\0" not in head:
        raise InputError("not an invoice or a journal: a binary file of no supported kind")
    return "markdown" if re.search(rb"\| ?:?---", start) else "csv"


def _whole(stream: BinaryIO, limit: int = limits.MAX_DOCUMENT_BYTES) -> bytes:
    if stream.seek(0, io.SEEK_END) > limit:
        raise InputError(f"larger than {limit // limits.MEGABYTE} MB, the limit for a file of its kind")
    stream.seek(0)
    return stream.read()


def _read_sheets(name: str, sheets: list[Sheet], options: ReadOptions, codes: Codes) -> Iterator[Input]:
    shown = [sheet for sheet in sheets if not sheet.is_hidden]
    others = []
    for sheet in shown:
        if found := journal_format(sheet, options):
            yield from _read_journal(name, sheet, found, options, codes)
        elif not (lacking := flat.lacking(sheet, options)):
            yield from flat.read_invoice_rows(name, sheet, options)
        elif len(options.invoice_columns) > 3 and lacking == 1:
            yield from flat.read_invoice_rows(name, sheet, options)  # To say what it lacks.
        else:
            others.append(sheet)
    for sheet in sheets:
        if sheet.is_hidden:
            reason = f"sheet {quoted(sheet.name)}: not read, since it is hidden; unhide it if it belongs to the books"
            yield RejectedInput(source_file=name, reason=reason)
    try:
        yield from read_sheets(name, others, options, is_alone=len(others) == len(shown))
    except InputError:
        named = options.format or ("mapped" if options.columns else None)
        if not (named and others):
            raise
        # It is no invoice, so it is taken for the journal that the settings describe, to say what it lacks.
        yield from _read_journal(name, others[0], named, options, codes)


def journal_format(sheet: Sheet, options: ReadOptions) -> str | None:
    """Journal lines may have an id, a description and an amount as an invoice's rows do, but they have an account."""
    return recognise(sheet, options) if _has_account(sheet, options) or flat.lacking(sheet, options) else None


def _has_account(sheet: Sheet, options: ReadOptions) -> bool:
    account = fold(options.columns.get("account_item_name", "account_item_name"))
    return any(fold(cell) == account for row in sheet.head[:5] for cell in row.cells)


def _read_journal(name: str, sheet: Sheet, found: str, options: ReadOptions, codes: Codes) -> Iterator[Input]:
    """A table that shares just a heading or two with a journal is somebody's note, and stops nothing."""
    try:
        yield from read_journal(name, sheet, found, options, codes)
    except MissingColumnError as error:
        if not error.is_stray or (options.format and recognise(sheet, options)):
            raise
        where = f"sheet {quoted(sheet.name)}: " * bool(sheet.name)
        yield RejectedInput(source_file=name, reason=f"{where}not an invoice or a journal: {error}")
