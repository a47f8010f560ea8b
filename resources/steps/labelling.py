"""Documents to links, a batch at a time. Finished batches are committed, so a later run carries on from them."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, fields
from itertools import groupby, islice, starmap
from operator import itemgetter
from typing import Any, NamedTuple

import duckdb

from resources.code_keys import step_key
from resources.database import Database, key_vendors
from resources.executor import Executor
from resources.lending import Loan, lend_state
from resources.loading import Fetch, for_tasks, load_documents, with_documents
from resources.packing import LABELLED, Inserts, PackedDocument, column_amount
from resources.paging import paged
from resources.run import Run
from resources.steps.lists import lists_by_tenant, load_lists
from resources.steps.rows import read_rows
from rowledger.core.cache import fingerprint
from rowledger.core.errors import RowledgerError
from rowledger.core.mentions import Mentions
from rowledger.core.records import CompanyList
from rowledger.documents import Document, Guidance
from rowledger.planning import DocumentState, can_learn, plan
from rowledger.results import Labelled
from rowledger.vendor_list import VendorFacts

_MIN_DOCUMENTS_TO_SPREAD = 50
_MOST_BATCHES_HELD = 4


class _Planned(NamedTuple):
    tenant_id: str
    number: int
    wave: int
    is_narrow: bool
    tenant_size: int
    known_ids: list[str]
    has_retries: bool
    document_ids: list[str]
    keys: list[str]
    answers: list[str | None]

    @property
    def size(self) -> int:
        return len(self.document_ids)


@dataclass(frozen=True, slots=True)
class _Task:
    batch: _Planned
    threshold: float
    fetch: Fetch
    retried: list[PackedDocument]
    lists: list[CompanyList]
    before_answers: dict[str, str]


class _Outcome(NamedTuple):
    tenant_id: str
    number: int
    size: int
    inserts: Inserts


def method_key(run: Run) -> str:
    """A fingerprint of the code and the settings that shape a label."""
    return fingerprint(step_key(run.store, label_documents, read_rows), run.settings.labelling)


def key_documents(run: Run) -> None:
    """Make the temporary table `documents`: each booked invoice, with the key that its result must have."""
    database, salt = run.database, method_key(run)
    if run.keyed_with == salt and not run.choice.is_partial:
        return
    run.keyed_with = None
    key_vendors(database)
    database.insert_all(_look_up(run, database.rows("steps/documents_to_look_up", salt=salt)))
    database.execute("steps/key_documents", salt=salt)
    if run.choice.is_partial:
        database.execute("steps/hold_documents")
    else:
        run.keyed_with = salt


def _look_up(run: Run, todo: Iterable[tuple[str, list[str], list[str]]]) -> Iterator[Inserts]:
    """Key each document by the records that it could name, so that a change to a list relabels only those."""
    size = run.settings.labelling.batch_size

    def tasks() -> Iterator[tuple[list[CompanyList], list[PackedDocument], list[str]]]:
        for tenant_id, ids, bases in todo:
            lists = load_lists(run.database, tenant_id)
            for own in (slice(start, start + size) for start in range(0, len(ids), size)):
                yield lists, load_documents(run.database, tenant_id, ids[own]), bases[own]

    return run.executor.map(_mentions, tasks())


def _mentions(task: tuple[list[CompanyList], list[PackedDocument], list[str]]) -> Inserts:
    lists, documents, bases = task
    inserts, mentions = Inserts(), Mentions(lists)
    for document, basis in zip(map(PackedDocument.unpack, documents), bases, strict=True):
        ids = {"tenant_id": document.invoice.tenant_id, "document_id": document.invoice.document_id}
        inserts.add("work.mentions", **ids, basis=basis, key=mentions.key(_texts(document)))
    return inserts


def _texts(document: Document) -> Iterator[str]:
    yield document.invoice.vendor
    for row in document.reading.rows:
        yield from (row.text, row.heading, *(text for _, text in row.fields))


def label_documents(run: Run, executor: Executor) -> int:
    """Solve what is new, changed or newly promising, and say how many documents that was."""
    _plan(run)
    sizes = run.database.rows("steps/planned_batches")
    batches = starmap(_Planned, paged(run.database, "planned_batches", has_batches=True))
    total = sum(size for _, size in sizes)
    run.progress.start("Labelling", total)
    for wave in (0, 1):
        own = [size for each, size in sizes if each == wave]
        # A batch above a worker's fair share would leave the others idle, so its documents are spread instead.
        fair = max(sum(own) / executor.workers * 1.1, _MIN_DOCUMENTS_TO_SPREAD)
        whole = [size for size in own if size <= fair]
        spread = _tasks(run, None, islice(batches, len(own) - len(whole)))
        _save(run, (_label(task, executor.map_small) for task in spread), 1)
        # A batch reads no result of its own wave, so a copy from before the wave has all that it needs.
        with lend_state(run.database, executor, sum(whole)) as loan:
            _save(run, executor.as_finished(_label, _tasks(run, loan, islice(batches, len(whole)))), executor.workers)
    run.database.change("steps/merge_facts")
    return int(total)


def _plan(run: Run) -> None:
    database = run.database

    def store_batches() -> None:
        database.execute("steps/track_arrivals")
        database.execute("steps/tenants_to_label")
        planned = with_documents(database, _batches(run), lambda batch: (batch["tenant_id"], batch["retried"]))
        inserts = Inserts()
        for batch, retried in planned:
            inserts.add("work.batches", **batch | {"retried": [each._asdict() for each in retried.values()]})
        database.insert(inserts)
        database.execute("steps/forget_planned_results")

    key_documents(run)
    database.atomically(store_batches)


def _batches(run: Run) -> Iterator[dict[str, Any]]:
    """Rows of `work.batches`, with only the ids of the documents that are retried."""
    lists_of = lists_by_tenant(run.database)
    for (tenant_id, key), rows in groupby(paged(run.database, "entries"), itemgetter(0, 1)):
        same = VendorFacts.of(lists_of(tenant_id)).same
        entries = [DocumentState(id_, same.get(vendor) or vendor, *rest) for _, _, id_, vendor, *rest in rows]
        is_open = {each.document_id for each in entries if each.state == "open"}
        own = {"tenant_id": tenant_id, "key": key, "tenant_size": len(entries)}
        for number, batch in enumerate(plan(entries, run.settings.labelling.batch_size)):
            planned = {field.name: getattr(batch, field.name) for field in fields(batch)}
            yield own | planned | {"number": number, "retried": sorted(is_open.intersection(batch.document_ids))}


def _tasks(run: Run, loan: Loan | None, batches: Iterable[_Planned]) -> Iterator[_Task]:
    database, threshold = run.database, run.settings.labelling.threshold
    lists_of = lists_by_tenant(database)
    for batch, fetch in for_tasks(
        database, loan, batches, lambda own: (own.tenant_id, own.document_ids + own.known_ids)
    ):
        lists, retried = lists_of(batch.tenant_id), []
        if batch.has_retries:
            [(kept,)] = database.rows(
                "SELECT retried FROM work.batches WHERE tenant_id = $tenant_id AND number = $number",
                tenant_id=batch.tenant_id,
                number=batch.number,
            )
            retried = [PackedDocument(**each) for each in kept]
        is_told = any(batch.answers) or any(each.is_literal for each in lists)
        yield _Task(batch, threshold, fetch, retried, lists, _before_answers(run, batch) if is_told else {})


def _before_answers(run: Run, batch: _Planned) -> dict[str, str]:
    if run.previous and not run.is_full:
        # A run is also how a damaged release is replaced.
        with suppress(RowledgerError, duckdb.Error), run.store.open_release(run.previous.number) as release:
            own = {"tenant_id": batch.tenant_id, "ids": batch.document_ids, "keys": batch.keys}
            return dict(release.rows("review/before_answers", **own))
    return {}


def _label(task: _Task, map_: Callable[..., Any] = map) -> _Outcome:
    from rowledger.review.reconsidering import label_as_told

    batch, found = task.batch, task.fetch()
    documents = [found.pop(each) for each in sorted(batch.document_ids)]
    answers = zip(batch.document_ids, batch.answers, strict=True)
    labels = label_as_told(
        [each.unpack() for each in documents],
        [each.with_result() for each in (*found.values(), *task.retried)],
        {document_id: Guidance.model_validate_json(text) for document_id, text in answers if text},
        {document_id: LABELLED.unpack(packed) for document_id, packed in task.before_answers.items()},
        task.lists,
        task.threshold,
        map_,
    )
    inserts, keys = Inserts(), dict(zip(batch.document_ids, batch.keys, strict=True))
    for labelled in labels.labelled:
        add_result(inserts, labelled, keys[labelled.document_id], batch.tenant_size)
    for fact in labels.facts:
        inserts.add("internal.facts", batch=-1 - batch.number if batch.is_narrow else batch.number, **vars(fact))
    return _Outcome(batch.tenant_id, batch.number, batch.size, inserts)


def _save(run: Run, outcomes: Iterable[_Outcome], workers: int) -> None:
    """A commit costs as much as solving several documents, so with workers a few batches wait for each other."""
    held: list[_Outcome] = []
    most = run.settings.labelling.batch_size * (_MOST_BATCHES_HELD if workers > 1 else 1)
    try:
        for outcome in outcomes:
            held.append(outcome)
            run.progress.advance(outcome.size)
            if sum(each.size for each in held) >= most:
                full, held = held, []
                _commit(run.database, full)
    finally:
        if held:
            _commit(run.database, held)


def _commit(database: Database, outcomes: list[_Outcome]) -> None:
    inserts = Inserts()
    for each in outcomes:
        inserts.extend(each.inserts)
    with database.transaction():
        database.insert(inserts)
        done = [{"tenant_id": each.tenant_id, "number": each.number} for each in outcomes]
        database.execute("steps/finish_batches", done=done)


def add_result(inserts: Inserts, labelled: Labelled, key: str, tenant_size: int) -> None:
    """The rows that store a document's result, its lines' outcomes and its links."""
    ids = {"tenant_id": labelled.tenant_id, "document_id": labelled.document_id}
    inserts.add(
        "internal.results",
        **ids,
        key=key,
        is_final=labelled.is_final,
        is_open=can_learn(labelled),
        tenant_size=tenant_size,
        packed=LABELLED.pack(labelled),
    )
    for line in labelled.lines:
        inserts.add(
            "internal.line_results",
            **ids,
            journal_idx=line.journal_idx,
            status=line.status,
            reason=line.reason,
            tax_rule=line.tax_rule,
            arithmetic=line.arithmetic,
            row_count=len(line.links),
            share_count=len(line.shares),
            portions=[each.row._asdict() | {"share": column_amount(each.share)} for each in line.portions],
            answer=[row._asdict() for row in line.answer],
            rivals=[{"rows": [row._asdict() for row in rival.rows], "odds": rival.odds} for rival in line.rivals],
        )
        for link in line.links:
            inserts.add("internal.links", **ids, journal_idx=line.journal_idx, **vars(link))
        for share in line.shares:
            columns = vars(share) | {"share": column_amount(share.share)}
            inserts.add("internal.links", **ids, journal_idx=line.journal_idx, **columns)
        for cited in line.citations:
            inserts.add("internal.citations", **ids, journal_idx=line.journal_idx, **cited.row._asdict(), **vars(cited))
