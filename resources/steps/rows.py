"""Invoices to rows with a role and an amount."""

from collections.abc import Callable, Iterable, Iterator

from resources.code_keys import step_key
from resources.database import Database
from resources.executor import Executor
from resources.lending import lend_state
from resources.loading import in_tasks, load_invoices
from resources.packing import INVOICE, LINES, READING, Inserts, column_amount
from resources.paging import Row, paged
from resources.run import Run
from rowledger.core.records import Invoice
from rowledger.tables.rows import Reading

_Task = Callable[[], Iterable[tuple[str, ...]]]


def read_rows(run: Run, executor: Executor) -> int:
    """Read the tables of the invoices that are new or changed, and say how many they were."""
    salt = step_key(run.store, read_rows)
    [(count,)] = run.database.change("steps/invoices_to_read", salt=salt)

    def read(tasks: Iterable[_Task]) -> Iterator[Inserts]:
        for size, inserts in executor.map(_read, tasks):
            yield inserts
            run.progress.advance(size)

    run.progress.start("Reading tables", count)
    with lend_state(run.database, executor, count) as loan:
        todo = paged(run.database, "invoices_to_read")
        run.database.insert_all(read(in_tasks(run.database, loan, todo, _with_earlier)))
    return int(count)


def _with_earlier(database: Database, page: list[Row]) -> Iterator[tuple[str, ...]]:
    """For each: its reading's key, the invoice, its lines, and the vendor's invoices before it."""
    found = load_invoices(database, list({(tenant_id, each) for tenant_id, _, *ids in page for each in ids if each}))
    for tenant_id, key, document_id, *earlier in page:
        yield key, *found[tenant_id, document_id], *(found[tenant_id, each][0] for each in earlier if each)


def _read(task: _Task) -> tuple[int, Inserts]:
    from rowledger.tables import read_tables

    inserts, invoices = Inserts(), list(task())
    for key, packed, lines, *earlier in invoices:
        invoice = INVOICE.unpack(packed)
        others = map(INVOICE.unpack, earlier)
        add_reading(inserts, invoice, read_tables(invoice, lines=LINES.unpack(lines), others=others), key)
    return len(invoices), inserts


def add_reading(inserts: Inserts, invoice: Invoice, reading: Reading, key: str) -> None:
    """The rows that store an invoice's reading."""
    ids = {"tenant_id": invoice.tenant_id, "document_id": invoice.document_id}
    total = column_amount(invoice.total if reading.total is None else reading.total)
    inserts.add("internal.readings", **ids, key=key, total=total, packed=READING.pack(reading))
    for row in reading.rows:
        table = invoice.tables[row.table_idx]
        place = table.places[row.row_idx] if table.places else None
        inserts.add(
            "internal.invoice_rows",
            **ids,
            table_idx=row.table_idx,
            row_idx=row.row_idx,
            role=row.role.value,
            text=row.text,
            amount=column_amount(row.amount),
            quantity=column_amount(row.quantity),
            unit_price=column_amount(row.unit_price),
            rate_pct=column_amount(row.rate_pct),
            heading=row.heading,
            cells=table.rows[row.row_idx],
            page=place and place.page,
            is_proven=row.is_proven,
            repairs=[f"{fix.read} → {fix.repaired} by {fix.reason}" for fix in invoice.repairs if fix.row == row.key],
        )
