"""Documents to links, a batch at a time. Each finished batch is committed, so a later run carries on from it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import duckdb

from resources.code_keys import step_key
from resources.database import Database, key_vendors
from resources.executor import Executor
from resources.packing import LABELLED, Inserts, PackedDocument, column_amount
from resources.run import Run
from resources.steps.lists import load_lists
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


@dataclass(frozen=True, slots=True)
class _Task:
    tenant_id: str
    number: int
    is_narrow: bool
    tenant_size: int
    threshold: float
    documents: list[PackedDocument]
    known: list[PackedDocument]
    keys: dict[str, str]
    answers: dict[str, str]
    lists: list[CompanyList]
    before_answers: dict[str, str]


def method_key(run: Run) -> str:
    """A fingerprint of the code and the settings that shape a label."""
    return fingerprint(step_key(run.store, label_documents, read_rows), run.settings.labelling)


def key_documents(run: Run) -> None:
    """Make the temporary table `documents`: each booked invoice, with the key that its result must have."""
    key_vendors(run.database)
    run.database.insert_all(_look_up(run, run.database.rows("steps/documents_to_look_up", salt=method_key(run))))
    run.database.execute("steps/key_documents", salt=method_key(run))
    run.database.execute("steps/hold_documents", is_partial=run.choice.is_partial)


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


def load_documents(database: Database, tenant_id: str, document_ids: Sequence[str]) -> list[PackedDocument]:
    """From the working database or a release, in the order of their ids."""
    if not document_ids:
        return []
    return [PackedDocument(*row) for row in database.rows("queries/documents", tenant_id=tenant_id, ids=document_ids)]


def label_documents(run: Run, executor: Executor) -> int:
    """Solve what is new, changed or newly promising, and say how many documents that was."""
    _plan(run)
    # The largest first, so that the workers finish together.
    batches = run.database.rows(
        "SELECT tenant_id, number, wave, len(document_ids) AS size FROM work.batches"
        " ORDER BY size DESC, tenant_id, number"
    )
    total = sum(size for *_, size in batches)
    run.progress.start("Labelling", total)
    for wave in (0, 1):
        own = [(tenant_id, number, size) for tenant_id, number, its_wave, size in batches if its_wave == wave]
        # A batch above a worker's fair share would leave the others idle, so its documents are spread instead.
        fair = max(sum(size for *_, size in own) / executor.workers * 1.1, _MIN_DOCUMENTS_TO_SPREAD)
        spread = (_label(_task(run, tenant_id, n), executor.map_small) for tenant_id, n, size in own if size > fair)
        _save(run, spread)
        whole = (_task(run, tenant_id, number) for tenant_id, number, size in own if size <= fair)
        _save(run, executor.as_finished(_label, whole))
    with run.database.transaction():
        run.database.execute("steps/merge_facts")
    return int(total)


def _plan(run: Run) -> None:
    database = run.database
    key_documents(run)
    with database.transaction():
        database.execute("steps/track_arrivals")
        inserts = Inserts()
        for tenant_id, key in database.rows("steps/tenants_to_label"):
            same = VendorFacts.of(load_lists(database, tenant_id)).same
            entries = [
                DocumentState(document_id, same.get(vendor, vendor), *rest)
                for document_id, vendor, *rest in database.rows(
                    "SELECT document_id, vendor_key, issue_date, codings, state, tenant_size FROM entries"
                    " WHERE tenant_id = $tenant_id",
                    tenant_id=tenant_id,
                )
            ]
            is_open = {each.document_id for each in entries if each.state == "open"}
            for number, batch in enumerate(plan(entries, run.settings.labelling.batch_size)):
                retried = load_documents(database, tenant_id, sorted(is_open.intersection(batch.document_ids)))
                inserts.add(
                    "work.batches",
                    tenant_id=tenant_id,
                    key=key,
                    number=number,
                    wave=batch.wave,
                    is_narrow=batch.is_narrow,
                    tenant_size=len(entries),
                    document_ids=batch.document_ids,
                    known_ids=batch.known_ids,
                    retried=[each._asdict() for each in retried],
                )
        database.insert(inserts)
        database.execute("steps/forget_planned_results")


def _task(run: Run, tenant_id: str, number: int) -> _Task:
    database = run.database
    [(is_narrow, tenant_size, document_ids, known_ids, retried)] = database.rows(
        "SELECT is_narrow, tenant_size, document_ids, known_ids, retried FROM work.batches"
        " WHERE tenant_id = $tenant_id AND number = $number",
        tenant_id=tenant_id,
        number=number,
    )
    keyed = database.rows("steps/document_keys", tenant_id=tenant_id, ids=document_ids)
    keys, lists = {document_id: key for document_id, key, _ in keyed}, load_lists(database, tenant_id)
    answers = {document_id: answers for document_id, _, answers in keyed if answers}
    return _Task(
        tenant_id,
        number,
        is_narrow,
        tenant_size,
        run.settings.labelling.threshold,
        load_documents(database, tenant_id, document_ids),
        load_documents(database, tenant_id, known_ids) + [PackedDocument(**each) for each in retried],
        keys,
        answers,
        lists,
        _before_answers(run, tenant_id, keys) if answers or any(each.is_literal for each in lists) else {},
    )


def _before_answers(run: Run, tenant_id: str, keys: dict[str, str]) -> dict[str, str]:
    if run.previous and not run.is_full:
        # A run is also how a damaged release is replaced.
        with suppress(RowledgerError, duckdb.Error), run.store.open_release(run.previous.number) as release:
            return dict(release.rows("review/before_answers", tenant_id=tenant_id, ids=[*keys], keys=[*keys.values()]))
    return {}


def _label(task: _Task, map_: Callable[..., Any] = map) -> tuple[str, int, int, Inserts]:
    from rowledger.review.reconsidering import label_as_told

    labels = label_as_told(
        [each.unpack() for each in task.documents],
        [each.with_result() for each in task.known],
        {document_id: Guidance.model_validate_json(text) for document_id, text in task.answers.items()},
        {document_id: LABELLED.unpack(packed) for document_id, packed in task.before_answers.items()},
        task.lists,
        task.threshold,
        map_,
    )
    inserts = Inserts()
    for labelled in labels.labelled:
        add_result(inserts, labelled, task.keys[labelled.document_id], task.tenant_size)
    for fact in labels.facts:
        inserts.add("internal.facts", batch=-1 - task.number if task.is_narrow else task.number, **vars(fact))
    return task.tenant_id, task.number, len(task.documents), inserts


def _save(run: Run, outcomes: Iterable[tuple[str, int, int, Inserts]]) -> None:
    for tenant_id, number, count, inserts in outcomes:
        with run.database.transaction():
            run.database.insert(inserts)
            run.database.execute(
                "DELETE FROM work.batches WHERE tenant_id = $tenant_id AND number = $number",
                tenant_id=tenant_id,
                number=number,
            )
        run.progress.advance(count)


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
