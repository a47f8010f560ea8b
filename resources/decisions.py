"""A run's use of the log of decisions and of the archive."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, groupby

from resources.packing import COMPANY_LIST, Inserts, PackedDocument
from resources.review_files import decision_log, lists_file
from resources.run import Run
from resources.steps.rows import add_reading
from rowledger.core.cache import fingerprint
from rowledger.core.files import write_file
from rowledger.core.text import composed
from rowledger.documents import Document, Guidance
from rowledger.review.audit import judged
from rowledger.review.decisions import Decision, Key, by_document, not_undone

_COUNTS = ("lines_decided", "invoices_changed_since", "questions_answered")


def _logged(run: Run) -> list[Decision]:
    """An id that came from a file's or folder's name may be logged in NFD, where such names are now read in NFC."""
    log = decision_log(run.store).read()
    if odd := {each for entry in log for each in entry.key if each != composed(each)}:
        stated = run.database.rows("SELECT named_tenant FROM work.records UNION SELECT document_id FROM work.records")
        names = {each: composed(each) for each in odd.difference(name for (name,) in stated)}
        for idx, entry in enumerate(log):
            ids = {field: getattr(entry, field) for field in ("tenant_id", "document_id")}
            log[idx] = entry.model_copy(update={field: names.get(id_, id_) for field, id_ in ids.items()})
    return log


def load_pairs(run: Run) -> dict[str, list[Decision]]:
    """Reviewers' pairs by tenant. A tenant whose pairs have changed is marked to be paired again."""
    pairs: dict[str, list[Decision]] = defaultdict(list)
    for decision in not_undone(_logged(run)):
        if decision.voucher and decision.document_id:
            pairs[decision.tenant_id].append(decision)
    keys = [" ".join(decision.id for decision in own) for own in pairs.values()]
    with run.database.transaction():
        run.database.execute("review/track_pairs", tenant_ids=list(pairs), keys=keys)
    return pairs


def load_answers(run: Run) -> dict[str, int]:
    """Correct rows, and hand labelling the answers and replies that stand. Later decisions wait for the next run."""
    _complete_old_answers(run)
    log, inserts = _logged(run), Inserts()
    reread = {key for key, own in by_document(log).items() if any(each.correction for each in own)}
    reread |= _corrected_before(run)
    counts = _add_answers(run, log, reread, inserts) if log or reread else (0, 0, 0)
    with run.database.transaction():
        run.database.execute(
            "review/forget_decided", tenant_ids=[key[0] for key in reread], ids=[key[1] for key in reread]
        )
        run.database.insert(inserts)
    lists = run.database.rows("SELECT packed FROM work.company_lists WHERE position IS NOT NULL ORDER BY position")
    write_file(lists_file(run.store), "\n".join(packed for (packed,) in lists).encode())
    return dict(zip(_COUNTS, counts, strict=True))


def _add_answers(run: Run, log: list[Decision], reread: set[Key], inserts: Inserts) -> tuple[int, int, int]:
    """Gives the `_COUNTS`. Its imports bring the solver, which a run without decisions may leave to its workers."""
    from rowledger.review.standing import corrected
    from rowledger.review.teaching import guidance, lists_of, replies_by_tenant, ways_of
    from rowledger.tables import read_tables

    decisions, replies = by_document(log), replies_by_tenant(log)
    told = {}
    for key, document, reading_key in _documents(run, decisions.keys() | reread):
        if key in reread:
            reading = read_tables(document.invoice, lines=document.lines)
            document = corrected(replace(document, reading=reading), decisions.get(key, ()))
            add_reading(inserts, document.invoice, document.reading, reading_key)
        told[key] = guidance(document, decisions.get(key, ()))
    counts = (
        sum(len(each.rows) for each in told.values()),
        sum(each == Guidance() for each in told.values()),
        sum(map(len, replies.values())),
    )
    for tenant_id, own in replies.items():
        for each in lists_of(tenant_id, own):
            packed = COMPANY_LIST.pack(each)
            inserts.add("work.company_lists", tenant_id=tenant_id, fingerprint=fingerprint(each), packed=packed)
        query = "SELECT vendor, list(document_id) FROM internal.invoices WHERE tenant_id = $tenant_id GROUP BY vendor"
        for vendor, ids in run.database.rows(query, tenant_id=tenant_id):
            for key in ((tenant_id, each) for each in ids) if (ways := ways_of(vendor, own)) else ():
                told[key] = told.get(key, Guidance()).model_copy(update={"ways": ways})
    for (tenant_id, document_id), said in told.items():
        if said != Guidance():
            answers = said.model_dump_json(exclude_defaults=True)
            inserts.add("work.decided", tenant_id=tenant_id, document_id=document_id, answers=answers)
    return counts


def _corrected_before(run: Run) -> set[Key]:
    rows = run.database.rows("SELECT tenant_id, document_id, answers FROM work.decided")
    return {(tenant_id, id_) for tenant_id, id_, text in rows if Guidance.model_validate_json(text).reading}


def _documents(run: Run, keys: Iterable[Key]) -> Iterator[tuple[Key, Document, str]]:
    """Each with the key of its reading."""
    for tenant_id, own in groupby(sorted(keys), lambda key: key[0]):
        ids = [document_id for _, document_id in own]
        for *packed, reading_key in run.database.rows("review/decided_invoices", tenant_id=tenant_id, ids=ids):
            document = PackedDocument(*packed).unpack()
            yield (tenant_id, document.invoice.document_id), document, reading_key


def _complete_old_answers(run: Run) -> None:
    """Version 0.1.0 noted only a hash of the whole invoice. While that still matches, note each answer's own part."""
    log = decision_log(run.store)
    old = by_document(entry for entry in log.read() if not entry.print_basis)
    if not old:
        return
    from resources.reviewing import StoreRelease
    from rowledger.review.standing import Sighting

    published = StoreRelease(run.store).cases(sorted(old)) if run.previous else ()
    completed = {}
    for key, document, _ in chain(((case.key, case.stored, "") for case in published), _documents(run, old)):
        sighting = Sighting(document)
        for each in (each for each in old[key] if each.basis == sighting.basis):
            answers = tuple(map(sighting.described, each.answers))
            completed[each.id] = each.model_copy(update={"answers": answers, "print_basis": sighting.print_basis})
    if completed:
        log.complete(list(completed.values()))


def score_reviews(run: Run) -> None:
    """Compare decisions with the links that they were made on; today's links would only echo the decisions."""
    log, inserts = decision_log(run.store).read(), Inserts()
    for source in ("audit", "queue"):
        for (tenant_id, document_id), lines in groupby(sorted(judged(log, source).items()), lambda each: each[0][:2]):
            answers = [answer for _, answer in lines]
            inserts.add(
                "internal.evaluations",
                source=source,
                tenant_id=tenant_id,
                document_id=document_id,
                line_count=len(answers),
                expected=sum(len(each.rows) for each in answers),
                guessed=sum(len(each.guessed or ()) for each in answers),
                guessed_right=sum(len(set(each.rows).intersection(each.guessed or ())) for each in answers),
                accepted=sum(len(each.accepted) for each in answers),
                accepted_right=sum(len(set(each.rows).intersection(each.accepted)) for each in answers),
            )
    run.database.insert(inserts)
