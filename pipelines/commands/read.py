"""`rowledger read FILE`."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import click

from rowledger.core.errors import InputError

if TYPE_CHECKING:
    from rowledger.core.records import Invoice, JournalLine
    from rowledger.readers.files import Input
    from rowledger.reading import Codes

_LINES_SHOWN = 200


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object for each invoice or journal line.")
@click.option(
    "--store", type=click.Path(exists=True, file_okay=False, path_type=Path), help="Use this store's settings."
)
@click.option("--tenant", help="The tenant, where the file names none.")
def read(file: Path, as_json: bool, store: Path | None, tenant: str | None) -> None:
    """Show what is understood of one invoice file or journal export."""
    from rowledger.core.records import Invoice, RejectedInput
    from rowledger.reading import CODES_FILE, read_codes

    codes_file = file.with_name(CODES_FILE)
    codes = read_codes(str(codes_file), codes_file.read_bytes()) if codes_file.is_file() else {}
    lines: list[JournalLine] = []
    faults: list[str] = []
    count = 0
    name = os.fsencode(file.name).decode(errors="backslashreplace")
    with file.open("rb") as stream:
        for record in _records(name, stream, store, codes):
            if isinstance(record, RejectedInput):
                where = f"{file}, line {record.line_number}" if record.line_number else file
                faults.append(_shown(f"{where}: {record.reason}"))
                continue
            count += 1
            record = record.model_copy(update={"tenant_id": record.tenant_id or tenant or ""})
            if as_json:
                described = _described(record) if isinstance(record, Invoice) else record.model_dump(mode="json")
                click.echo(json.dumps(described, ensure_ascii=False).encode())
            elif isinstance(record, Invoice):
                _print_invoice(_described(record))
            elif len(lines) < _LINES_SHOWN:
                lines.append(record)
    if lines:
        _print_lines(lines, count)
    if faults and not count:
        raise InputError("\n".join(faults[:20]))
    for fault in faults:
        click.echo(f"Set aside: {fault}", err=True)
    if not count:
        click.echo(f"{file} holds no invoice, and no voucher that books a bill.", err=True)


def _records(name: str, stream: BinaryIO, store: Path | None, codes: "Codes") -> Iterator["Input"]:
    from rowledger.reading import read_file

    if store is None:
        return read_file(name, stream, codes=codes)
    from resources.paper import read_as_run_would
    from resources.store import Store

    return read_as_run_would(Store(store), name, stream, lambda line: click.echo(_shown(line), err=True), codes)


def _text(amount: Decimal | None) -> str | None:
    return None if amount is None else f"{amount:f}"


def _described(invoice: "Invoice") -> dict[str, Any]:
    from rowledger.core.money import NO_CURRENCY
    from rowledger.tables import read_tables

    reading = read_tables(invoice)
    rows = []
    for row in reading.rows:
        places = invoice.tables[row.table_idx].places
        place = places[row.row_idx] if places else None
        rows.append(
            {
                **row.key._asdict(),
                **{
                    "role": "adjustment" if row.is_adjustment else row.role.value,
                    "amount": _text(row.amount),
                    "text": row.text,
                },
                **{"rate_pct": _text(row.rate_pct), "is_proven": row.is_proven, "proof": row.proof},
                **{"page": place and place.page, "box": place and place.box},
            }
        )
    return invoice.model_dump(mode="json", exclude={"tables", "has_derived_id"}) | {
        "currency": None if invoice.currency == NO_CURRENCY else invoice.currency,
        "total": _text(invoice.total if reading.total is None else reading.total),
        "includes_tax": reading.includes_tax,
        "is_credit_note": reading.is_credit_note or invoice.is_credit_note,
        "rows": rows,
    }


def _print_invoice(invoice: dict[str, Any]) -> None:
    dates = " or ".join(invoice["possible_dates"])
    facts = {
        "Credit note" if invoice["is_credit_note"] else "Invoice": invoice["document_id"],
        "Vendor": invoice["vendor"],
        **({"Registered": number} if (number := invoice["registration_number"]) else {}),
        "Number": invoice["invoice_number"],
        "Date": invoice["issue_date"] or (dates and f"{dates} (the setting date_order says which)"),
        "Currency": invoice["currency"],
        "Total": invoice["total"] and _grouped(invoice["total"], invoice["is_total_proven"]),
    }
    for label, value in facts.items():
        click.echo(f"{label:12}{_shown(value or 'not found')}")
    rows = [
        (
            *(f"{row['table_idx']}.{row['row_idx']}", str(row["page"] or ""), row["role"], row["text"]),
            *(f"{row['rate_pct']}%" if row["rate_pct"] else "", _grouped(row["amount"], row["is_proven"])),
        )
        for row in invoice["rows"]
    ]
    _print_table(("Row", "Page", "Role", "Text", "Tax", "Amount"), rows)
    for repair in invoice["repairs"]:
        where = ".".join(map(str, repair["row"]))
        click.echo(_shown(f"Repaired in row {where}: {repair['read']} is {repair['repaired']}, by {repair['reason']}"))


def _print_lines(lines: "list[JournalLine]", count: int) -> None:
    rows = [
        (
            *(line.document_id or line.voucher_id, str(line.booked_on or ""), line.vendor),
            *(line.account_item_name, line.section_name, line.tax_code, f"{line.amount:,f}"),
        )
        for line in lines
    ]
    _print_table(("Voucher", "Date", "Vendor", "Account", "Department", "Tax", "Amount"), rows)
    click.echo(
        f"{count:,} journal line(s)"
        + f"; the first {len(lines)} are shown, and --json prints all" * (count > len(lines))
    )


def _print_table(headings: tuple[str, ...], rows: Sequence[tuple[str, ...]]) -> None:
    """Columns that are empty throughout are left out."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    used = [at for at in range(len(headings)) if any(row[at] for row in rows)]
    table = Table(box=box.SIMPLE_HEAD)
    for at in used:
        is_amount = headings[at] == "Amount"
        table.add_column(headings[at], justify="right" if is_amount else "left", overflow="fold", no_wrap=is_amount)
    for row in rows:
        table.add_row(*(Text(_shown(row[at])) for at in used))
    console = Console()
    console.width = console.width if console.is_terminal else 160
    with console.capture() as shown:
        console.print(table)
    # Unlike rich, click writes UTF-8 where the locale is plain ASCII.
    click.echo(shown.get(), nl=False)


def _grouped(amount: str | None, is_proven: bool) -> str:
    return "" if amount is None else f"{Decimal(amount):,f}" + " (unproven)" * (not is_proven)


def _shown(text: str) -> str:
    """A file's text must not steer the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)
