"""Records to each tenant's invoices and the journal lines booked from them."""

import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from resources.code_keys import step_key
from resources.database import Database
from resources.decisions import load_pairs
from resources.executor import Executor
from resources.packing import INVOICE, LINES, Inserts, column_amount, content_fingerprint
from resources.paging import Row, paged
from resources.run import Run
from resources.steps.lists import load_lists, read_company_lists
from resources.steps.tenants import place_records
from rowledger.core.cache import fingerprint
from rowledger.core.records import Invoice, JournalLine
from rowledger.reading import Pairing, ReadOptions, pair
from rowledger.review.decisions import Decision
from rowledger.review.pairs import decided_pairs
from rowledger.vendor_list import VendorFacts

_RECORDS_AT_ONCE = 4_096


@dataclass(frozen=True, slots=True)
class _Task:
    tenant_id: str
    options: ReadOptions
    decisions: list[Decision]
    aliases: dict[str, str]
    records: Callable[[], Iterable[Row]]
    """Kind, contents, and the key of the document if that can be paired alone."""
    key: str | None
    """Set on a tenant's last share, to mark the tenant as paired."""


def pair_tenants(run: Run, executor: Executor) -> int:
    """Give each tenant its records and lists, pair those whose records changed, and say how many they were."""
    database, options = run.database, run.settings.reading
    place_records(run)
    read_company_lists(run)
    decided = load_pairs(run)
    salt, only = fingerprint(step_key(run.store, pair_tenants), options), list(run.choice.tenants)
    owners = ["", *(each for (each,) in database.rows("SELECT DISTINCT tenant_id FROM work.company_lists"))]
    aliases = {owner: VendorFacts.of(load_lists(database, owner)).same for owner in owners}
    database.change(
        "steps/forget_pairings",
        salt=salt,
        only=only,
        published=_published(run) if only else [],
        reviewed=list(decided),
        owners=list(aliases),
        aliases=[fingerprint(sorted(each.items())) for each in aliases.values()],
    )

    def tasks(spool: Path) -> Iterator[_Task]:
        for tenant_id, listing, key in paged(database, "shares_to_pair", has_batches=True):
            records: Callable[[], Iterable[Row]] = partial(_records, spool, listing)
            if not executor.shared_folder:
                records = partial(list, list(records()))
            own = decided.get(tenant_id, []), aliases.get(tenant_id, aliases[""])
            yield _Task(tenant_id, options, *own, records, key)
            run.progress.advance(bool(key))

    # After a failure, a worker may still be at work in it.
    with tempfile.TemporaryDirectory(dir=run.store.scratch_dir, ignore_cleanup_errors=True) as folder:
        spool = Path(folder) / "records"
        # In one transaction, since a checkpoint may give the records other row ids.
        database.atomically(partial(_set_aside, database, spool, run.settings.labelling.batch_size))
        count = database.count("tenants_to_pair")
        run.progress.start("Pairing vouchers", count)
        database.insert_all(executor.map(_pair, tasks(spool)))
    database.execute("DROP TABLE shares_to_pair")
    return count


def _published(run: Run) -> list[str]:
    if run.previous is None:
        return []
    with run.store.open_release(run.previous.number) as release:
        return [tenant_id for (tenant_id,) in release.rows("review/tenants")]


def _set_aside(database: Database, spool: Path, batch_size: int) -> None:
    """List the shares to pair, and copy their records to a file, from which local workers read them themselves.

    DuckDB would sort them all in memory, or go through them all for each part that is fetched.
    """
    parts = database.rows("steps/records_to_pair", batch_size=batch_size, part_size=_RECORDS_AT_ONCE)
    with spool.open("wb") as stream:
        for first, last, count in parts:
            found = database.rows("steps/packed_records", first=first, last=last)
            stream.write("".join([packed for _, (packed,) in zip(range(count), found, strict=True)]).encode())
    database.execute("DROP TABLE records_as_stored")


def _records(spool: Path, listing: str) -> Iterator[Row]:
    with spool.open("rb") as stream:
        for entry in filter(None, listing.split(",")):
            start, byte_count, kind, key = entry.split(" ")
            stream.seek(int(start))
            yield kind, stream.read(int(byte_count)).decode(), key


def _pair(task: _Task) -> Inserts:
    own = {"tenant_id": task.tenant_id}
    invoices: list[Invoice] = []
    lines: list[JournalLine] = []
    keys = {}
    for kind, packed, key in task.records():
        if kind == "invoice":
            invoices.append(INVOICE.unpack(packed).model_copy(update=own))
            keys[invoices[-1].document_id] = key
        else:
            lines += (line.model_copy(update=own) for line in LINES.unpack(packed))
    pairing = pair(invoices, lines, task.options, decided=decided_pairs(invoices, task.decisions), aliases=task.aliases)
    inserts = _stored(task.tenant_id, pairing)
    for document_id in _settled([*invoices, *lines], pairing):
        if key := keys[document_id]:
            inserts.add("work.settled_documents", **own, document_id=document_id, key=key)
    if task.key:
        inserts.add("work.paired_tenants", tenant_id=task.tenant_id, key=task.key)
    return inserts


def _settled(records: Sequence[Invoice | JournalLine], pairing: Pairing) -> list[str]:
    """The booked documents of which nothing is left over. What is left over is stored by tenant, and made anew."""
    places = {(each.source_file, each.line_number) for each in pairing.rejected}
    places |= {(each.source_file, each.line_number) for each in pairing.unpaired}
    troubled = {each.document_id for each in records if (each.source_file, each.line_number) in places}
    return sorted({line.document_id for line in pairing.lines} - troubled)


def _stored(tenant_id: str, pairing: Pairing) -> Inserts:
    inserts = Inserts()
    booked: dict[str, list[JournalLine]] = defaultdict(list)
    for line in pairing.lines:
        booked[line.document_id].append(line)
        inserts.add("internal.journal_lines", **vars(line) | {"amount": column_amount(line.amount)})
    for invoice in pairing.invoices:
        lines = tuple(booked[invoice.document_id])
        invoice_fingerprint = content_fingerprint([invoice])
        inserts.add(
            "internal.invoices",
            tenant_id=tenant_id,
            document_id=invoice.document_id,
            vendor=invoice.vendor,
            issue_date=invoice.issue_date,
            currency=invoice.currency,
            invoice_number=invoice.invoice_number,
            source_file=invoice.source_file,
            line_number=invoice.line_number,
            line_count=len(lines),
            codings=sorted({f"{line.account_item_name}/{line.section_name}" for line in lines}),
            invoice_fingerprint=invoice_fingerprint,
            fingerprint=fingerprint(invoice_fingerprint, content_fingerprint(lines)),
            packed_invoice=INVOICE.pack(invoice),
            packed_lines=LINES.pack(lines),
        )
    for found in pairing.pairs:
        inserts.add("internal.voucher_pairs", **vars(found) | {"amount": column_amount(found.amount)})
    for posting in pairing.history:
        inserts.add("internal.coding_history", **vars(posting) | {"amount": column_amount(posting.amount)})
    for left in pairing.unpaired:
        candidates = [vars(near) | {"total": column_amount(near.total)} for near in left.candidates]
        inserts.add("internal.unpaired", **vars(left) | {"total": column_amount(left.total), "candidates": candidates})
    for rejected in pairing.rejected:
        inserts.add("internal.rejected_inputs", step="pairing", tenant_id=tenant_id, **vars(rejected))
    return inserts
