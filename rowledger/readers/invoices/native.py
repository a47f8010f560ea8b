"""invoices.jsonl: one invoice a line."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from decimal import Decimal
from functools import cache
from typing import Any, BinaryIO

from rowledger.core import limits
from rowledger.core.dates import date_order, date_readings, parse_date
from rowledger.core.errors import InputError
from rowledger.core.money import currency_decimals, parse_amount
from rowledger.core.records import Invoice, RejectedInput, Table
from rowledger.core.text import fold, normalise, quoted
from rowledger.read_options import ReadOptions
from rowledger.readers.assembly import within_limits
from rowledger.readers.decoding import opened_text

_ReadOther = Callable[[str, Any, ReadOptions], list[Invoice]]


def read_invoice_lines(
    name: str, stream: BinaryIO, options: ReadOptions, read_other: _ReadOther
) -> Iterator[Invoice | RejectedInput]:
    """`read_other` gives the invoices of a line in another form, and none if it does not know the form."""
    stream.seek(0)
    encoding = json.detect_encoding(stream.read(4))

    @cache
    def order_of_file() -> str | None:
        with opened_text(stream, encoding, "replace") as text:
            return date_order({day for line in text for day in issue_dates(line)})

    # Escaping lets a bad byte cost its own line only.
    with opened_text(stream, encoding, "surrogateescape") as text:
        lines = enumerate(iter(lambda: text.readline(limits.MAX_DOCUMENT_BYTES), ""), 1)
        yield from invoices_in(name, lines, options, read_other, order_of_file)


def issue_dates(text: str) -> list[str]:
    """As they are written in some lines, found without parsing those."""
    return re.findall(r'"issue_date"[ \t]*:[ \t]*"([^"\r\n]*)"', text)


def invoices_in(
    name: str,
    numbered_lines: Iterable[tuple[int, str]],
    options: ReadOptions,
    read_other: _ReadOther,
    order_of_file: Callable[[], str | None],
) -> Iterator[Invoice | RejectedInput]:
    for line_number, line in numbered_lines:
        if len(line) == limits.MAX_DOCUMENT_BYTES:
            raise InputError(f"line {line_number} is longer than {len(line) // limits.MEGABYTE} MB")
        if (line := line.strip().lstrip("\ufeff")) and not re.fullmatch(r"```\w*", line):
            try:
                fields = load_json(line)
                others = [
                    each.model_copy(update={"line_number": line_number}) for each in read_other(name, fields, options)
                ]
                yield from others or [native_invoice(fields, name, line_number, options, order_of_file)]
            except InputError as error:
                yield RejectedInput(source_file=name, line_number=line_number, reason=str(error))


def load_json(text: str | bytes) -> Any:
    """Parse JSON: fractions as decimals, no null members, and keys spelled alike in camel and snake case."""
    try:
        if isinstance(text, str):
            text.encode()
        elif text.lstrip().startswith(b"```"):
            # A language model hands its JSON back inside a code fence.
            text = text.strip().partition(b"\n")[2].removesuffix(b"```")
        return json.loads(text, parse_float=Decimal, parse_constant=lambda _: None, object_pairs_hook=_members)
    except UnicodeError:
        raise InputError("not UTF-8, as JSON must be") from None
    except RecursionError:
        raise InputError("the JSON is nested too deeply") from None
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}, " * (error.lineno > 1)
        raise InputError(f"not valid JSON: {error.msg.removesuffix(' at')} at {where}column {error.colno}") from None
    except (ValueError, ArithmeticError):
        raise InputError("not valid JSON: a number is too large") from None


def _members(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    return {fold(key): value for key, value in pairs if value is not None}


def native_invoice(
    fields: Any,
    name: str,
    line_number: int | None,
    options: ReadOptions,
    order_of_file: Callable[[], str | None] = lambda: None,
) -> Invoice:
    if not isinstance(fields, dict):
        raise InputError("an invoice must be a JSON object")

    def field(key: str) -> str:
        return _text(fields.get(fold(key)), key).strip()

    currency = normalise(field("currency")).upper() or options.currency or ""
    for key, value in (("document_id", field("document_id")), ("currency", currency)):
        if not value:
            raise InputError(f"{key} is missing")
    decimals = currency_decimals(currency)
    if not isinstance(tables := fields.get("tables"), list):
        raise InputError("tables is missing, or is not a list")
    total, issued = field("total"), field("issue_date")
    order = options.date_order or (order_of_file() if len(date_readings(issued)) > 1 else None)
    mark = None if isinstance(fields.get("total"), str) else "."
    return Invoice(
        document_id=field("document_id"),
        tenant_id=field("tenant_id"),
        vendor=field("vendor"),
        issue_date=parse_date(issued, order) if issued else None,
        currency=currency,
        tables=within_limits(tuple(map(_table, tables))),
        invoice_number=field("invoice_number") or None,
        registration_number=field("registration_number") or None,
        total=parse_amount(total, decimals=decimals, decimal_mark=mark) if total else None,
        source_file=name,
        line_number=line_number,
    )


def _table(table: Any) -> Table:
    fields = table if isinstance(table, dict) else {}
    if not isinstance(rows := fields.get("rows"), list):
        raise InputError("a table must be an object with a list of rows")
    header = fields.get("header")
    return Table(header=None if header is None else _cells(header), rows=tuple(map(_cells, rows)))


def _cells(row: Any) -> tuple[str, ...]:
    if not isinstance(row, list):
        raise InputError(f"a row must be a list of cells, not {quoted(row)}")
    return tuple(cell if isinstance(cell, str) and cell.isprintable() else _text(cell, "a cell") for cell in row)


def _text(value: Any, what: str) -> str:
    if value is None:
        return ""
    if isinstance(value, str):
        # JSON can spell half a surrogate pair, which no file or database can store.
        return value.encode(errors="replace").decode()
    if isinstance(value, Decimal) and abs(value.adjusted()) < 30:
        return f"{value:f}"
    if isinstance(value, int) and not isinstance(value, bool):
        return str(value)
    raise InputError(f"{what} must be text or a number, not {quoted(value)}")
