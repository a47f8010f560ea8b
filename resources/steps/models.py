"""Puts the solver's results to a model. Each finished batch is committed, and each reply is cached as it comes."""

import hashlib
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any, NamedTuple

from resources.code_keys import step_key
from resources.loading import load_documents
from resources.models import MODEL_CODE, answer_key, model_options
from resources.packing import LABELLED, Inserts
from resources.run import Run
from resources.steps.labelling import add_result, key_documents
from resources.steps.lists import load_lists
from rowledger.agents.bundles import Bundle
from rowledger.agents.consultation import Consultation
from rowledger.agents.labeller import ModelLabeller
from rowledger.agents.options import Method
from rowledger.agents.prompts import load_prompt
from rowledger.agents.track_record import TrackRecord
from rowledger.agents.transcript import Transcript
from rowledger.agents.turns import consult, rehearse
from rowledger.core.cache import fingerprint
from rowledger.documents import Guidance
from rowledger.llm.usage import Usage


class _Stored(NamedTuple):
    key: str
    tenant_size: int


class _Batch(NamedTuple):
    consultation: Consultation
    stored: dict[str, _Stored]


def open_labeller(run: Run) -> ModelLabeller | None:
    """None for the solver alone. Call it before solving, so that a missing key or sandbox costs no time."""
    method = run.settings.labelling.method
    return (
        None
        if method is Method.SOLVER
        else ModelLabeller(run.model_client, method, model_options(run.store, run.settings))
    )


def ask_model(run: Run, labeller: ModelLabeller | None) -> dict[str, Any]:
    """Ask about each document that is due, and give this run's figures."""
    with run.database.transaction():
        run.database.execute("models/forget_stale")
    if labeller is None:
        return {}
    usage, started, key, due = Usage(), time.monotonic(), _key(run), _due(run)
    run.progress.start("Asking the model", sum(len(ids) for _, ids in due))
    records: dict[str, TrackRecord] = {}
    gained = 0
    for group in _groups(run, due):
        consult(labeller, [batch.consultation for batch in group], records, advance=run.progress.advance)
        for batch in group:
            own = batch.consultation
            usage.add(call for each in (*own.exam_transcripts, *own.transcripts.values()) for call in each.calls)
            gained += sum(map(own.gained, own.ids))
            _save(run, batch, key, is_examined=own.tenant_id in records)
    run.progress.note(f"Model: {usage}. Accepted links against the solver's: {gained:+,}.")
    weights = {name: round(each.weight, 1) for name, each in sorted(records.items())}
    if weights:
        trusted = sum(each.reliability >= run.settings.labelling.threshold for each in records.values())
        run.progress.note(
            f"Its word is enough for {trusted:,} of {len(records):,} tenants; see the view model_weights."
        )
    failures = run.database.rows(
        "SELECT failure, count(*) AS invoices, min(detail) AS example FROM model_results"
        " WHERE failure IS NOT NULL GROUP BY ALL ORDER BY 2 DESC, 1"
    )
    for failure, count, example in failures:
        run.progress.note(f"{count:,} left as the solver had them, by {failure}: {example!r}")
    return {
        **usage.figures(),
        "model_links_gained": gained,
        "model_weights": weights,
        "model_seconds": round(time.monotonic() - started, 1),
        "model_failures": {failure: count for failure, count, _ in failures},
    }


def due_requests(run: Run) -> Iterator[Bundle]:
    """The most that `ask_model` would ask."""
    run.database.execute("models/forget_stale")
    options, records = model_options(run.store, run.settings), dict[str, TrackRecord]()
    most = options.most_invoices(run.settings.labelling.method, load_prompt(options.prompt))
    for group in _groups(run, _due(run)):
        yield from rehearse([batch.consultation for batch in group], records, most)


def _key(run: Run) -> str:
    return fingerprint(step_key(run.store, ask_model, *MODEL_CODE), answer_key(model_options(run.store, run.settings)))


def _due(run: Run) -> list[tuple[str, list[str]]]:
    key_documents(run)
    return run.database.rows("models/due", key=_key(run), is_alone=run.settings.labelling.method.is_alone)


def _groups(run: Run, due: list[tuple[str, list[str]]]) -> Iterator[list[_Batch]]:
    """Enough batches to fill the parallel requests, and so few that a large store is never all in memory."""
    size, group = run.settings.labelling.batch_size, []
    for tenant_id, ids in due:
        for start in range(0, len(ids), size):
            group.append(_load(run, tenant_id, ids[start : start + size]))
            if sum(len(batch.stored) for batch in group) >= 2 * size:
                yield group
                group = []
    yield group


def _load(run: Run, tenant_id: str, ids: list[str]) -> _Batch:
    settings, solved, stored, told = run.settings.labelling, [], {}, {}
    rows = run.database.rows("models/batch", tenant_id=tenant_id, ids=ids, most=settings.batch_size)
    documents = load_documents(run.database, tenant_id, [row[0] for row in rows])
    for (document_id, key, answers, tenant_size, solvers), packed in zip(rows, documents, strict=True):
        solved.append(packed._replace(labelled=solvers or packed.labelled).with_result())
        stored[document_id] = _Stored(key, tenant_size)
        if answers:
            told[document_id] = Guidance.model_validate_json(answers)
    consultation = Consultation(
        tenant_id,
        solved,
        ids,
        settings.method,
        load_prompt(model_options(run.store, run.settings).prompt),
        settings.threshold,
        decided={document_id: each.rows for document_id, each in told.items()},
        lists=load_lists(run.database, tenant_id),
        ways={document_id: each.ways for document_id, each in told.items()},
    )
    return _Batch(consultation, stored)


def _save(run: Run, batch: _Batch, key: str, *, is_examined: bool) -> None:
    own, inserts, model = batch.consultation, Inserts(), run.settings.models.model
    for document_id, result in own.results.items():
        transcript, stored, solvers = (
            own.transcripts.get(document_id),
            batch.stored[document_id],
            own.solvers(document_id),
        )
        ids = {"tenant_id": own.tenant_id, "document_id": document_id}
        add_result(inserts, result, *stored)
        inserts.add(
            "work.consulted",
            **ids,
            key=key,
            digest=hashlib.md5((stored.key + LABELLED.pack(result)).encode(), usedforsecurity=False).hexdigest(),
            is_final=not (
                own.record.is_cut_short or (transcript and transcript.failure and transcript.failure.is_passing)
            ),
            solver_packed=LABELLED.pack(solvers),
        )
        if transcript:
            changed = sum(
                (set(old.answer), old.portion_of) != (set(new.answer), new.portion_of)
                for old, new in zip(solvers.lines, result.lines, strict=True)
            )
            _add_transcript(inserts, ids, transcript, run, changed)
            _add_calls(inserts, own.tenant_id, transcript)
    for transcript in own.exam_transcripts:
        _add_calls(inserts, own.tenant_id, transcript, role="exam")
    record = own.record
    for document_id, insight in own.insights():
        about = {"tenant_id": own.tenant_id, "document_id": document_id, "model": model}
        inserts.add("internal.model_facts", **about, **insight._asdict(), probability=round(record.reliability, 3))
    with run.database.transaction():
        run.database.execute("models/forget_batch", tenant_id=own.tenant_id, ids=list(own.results))
        if is_examined:
            run.database.execute("DELETE FROM internal.model_weights WHERE tenant_id = $own", own=own.tenant_id)
            inserts.add(
                "internal.model_weights",
                tenant_id=own.tenant_id,
                method=own.method,
                model=model,
                prompt=run.settings.models.prompt,
                invoice_count=record.invoices,
                lines_right=record.right,
                lines_wrong=record.wrong,
                hard_right=record.hard_right,
                hard_wrong=record.hard_wrong,
                reliability=round(record.reliability, 4),
                weight=round(record.weight, 2),
            )
        run.database.insert(inserts)


def _add_transcript(inserts: Inserts, ids: dict[str, str], transcript: Transcript, run: Run, changed: int) -> None:
    inserts.add(
        "internal.model_results",
        **ids,
        method=run.settings.labelling.method,
        model=run.settings.models.model,
        lines_asked=len(transcript.asked),
        lines_answered=len(transcript.answers),
        lines_changed=changed,
        failure=transcript.failure,
        detail=transcript.detail or None,
        seconds=round(transcript.seconds, 3),
    )
    for idx, step in enumerate(transcript.steps):
        inserts.add("internal.model_steps", **ids, step_idx=idx, **vars(step))


def _add_calls(inserts: Inserts, tenant_id: str, transcript: Transcript, **over: str) -> None:
    ids = {"tenant_id": tenant_id, "document_id": transcript.document_id}
    now = datetime.now(UTC).replace(tzinfo=None)
    for call in transcript.calls:
        if not call.is_cached:
            inserts.add("internal.model_calls", **ids, asked_at=now, **vars(call) | over)
