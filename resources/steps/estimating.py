"""Each document's expected link counts and losses. Only documents whose results changed are opened again."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, replace
from functools import cache, lru_cache
from itertools import groupby
from typing import TYPE_CHECKING, Any

from pydantic import TypeAdapter

from resources.code_keys import step_key
from resources.executor import Executor
from resources.lending import Loan, lend_state
from resources.loading import Fetch, for_tasks
from resources.packing import Inserts
from resources.paging import paged
from resources.run import Run
from resources.steps.drafting import drafting_ahead
from resources.steps.lists import lists_by_tenant
from rowledger.core.mentions import Mentions
from rowledger.core.records import CompanyList
from rowledger.documents import Guidance
from rowledger.evaluation.causes import ADVICE
from rowledger.vendor_list import VendorFacts

if TYPE_CHECKING:
    from rowledger.evaluation.estimate import Tally

_COUNTS = ("row_count", "line_count", "guessed", "guessed_right", "accepted", "accepted_right")


@dataclass(frozen=True, slots=True)
class _Books:
    tenant_id: str
    key: str
    tallies: list[str]
    left_over: list[tuple[Any, ...]]
    lists: list[CompanyList]


@dataclass(frozen=True, slots=True)
class _Task:
    tenant_id: str
    fetch: Fetch
    keys: list[str]
    answers: list[str | None]
    lists: list[CompanyList]
    books: _Books | None
    """Without their tallies, if this task makes them all. It then estimates the tenant too."""


def estimate_tenants(run: Run, executor: Executor) -> int:
    """Bring the estimates up to date, and say how many documents were opened for it."""
    database = run.database
    database.change("steps/tenants_to_estimate", salt=step_key(run.store, estimate_tenants))
    [(count,)] = database.rows("steps/documents_to_tally", size=run.settings.labelling.batch_size)
    lists_of, left_over = lists_by_tenant(database), defaultdict(list)
    for tenant_id, *rest in database.rows("FROM maybe_booked"):
        left_over[tenant_id].append(tuple(rest))

    def tasks(loan: Loan | None) -> Iterator[_Task]:
        batches = paged(database, "documents_to_tally", has_batches=True)
        for (tenant_id, _, keys, answers, key), fetch in for_tasks(database, loan, batches, lambda batch: batch[:2]):
            lists = lists_of(tenant_id)
            whole = _Books(tenant_id, key, [], left_over[tenant_id], lists) if key else None
            yield _Task(tenant_id, fetch, keys, answers, lists, whole)

    def books() -> Iterator[_Books]:
        database.execute("steps/tallies_to_estimate")
        for (tenant_id, key), own in groupby(paged(database, "tallies_to_estimate"), lambda row: row[:2]):
            yield _Books(tenant_id, key, [text for *_, text in own if text], left_over[tenant_id], lists_of(tenant_id))

    with lend_state(database, executor, count) as loan, drafting_ahead(run, executor, loan):
        database.insert_all(executor.map(_tally, tasks(loan)))
    database.insert_all(executor.map(_estimate, books()))
    return int(count)


@cache
def _tally_adapter() -> "TypeAdapter[Tally]":
    from rowledger.evaluation.estimate import Tally

    return TypeAdapter(Tally)


def _tally(task: _Task) -> Inserts:
    from rowledger.evaluation.estimate import tally

    inserts, mentions, texts = Inserts(), Mentions(task.lists), []
    for packed, key, answers in zip(task.fetch().values(), task.keys, task.answers, strict=True):
        said = Guidance.model_validate_json(answers or "{}")
        found = tally(*packed.with_result(), mentions, {*said.rows, *said.shares})
        texts.append(text := _tally_adapter().dump_json(found).decode())
        inserts.add("work.tallies", tenant_id=task.tenant_id, document_id=found.document_id, key=key, tally=text)
    if task.books:
        inserts.extend(_estimate(replace(task.books, tallies=texts)))
    return inserts


def _estimate(books: _Books) -> Inserts:
    from rowledger.evaluation.estimate import unpaired

    tallies = [*map(_tally_adapter().validate_json, books.tallies), *(unpaired(*each) for each in books.left_over)]
    inserts = estimate_rows(books.tenant_id, tallies, books.lists)
    inserts.add("work.estimated", tenant_id=books.tenant_id, key=books.key)
    return inserts


def estimate_rows(tenant_id: str, tallies: Iterable["Tally"], lists: list[CompanyList]) -> Inserts:
    """A vendor goes by one of its printed names."""
    from rowledger.evaluation.backtest import size_band
    from rowledger.evaluation.estimate import estimate

    id_of = lru_cache(None)(VendorFacts.of(lists).id_of)
    by_vendor: dict[str, list[Tally]] = defaultdict(list)
    for each in sorted(tallies, key=lambda each: each.document_id):
        by_vendor[id_of(each.vendor) or each.vendor].append(each)
    inserts = Inserts()
    for own in by_vendor.values():
        for found in estimate(own):
            ids = {"tenant_id": tenant_id, "document_id": found.tally.document_id, "vendor": own[0].vendor}
            counts = {name: getattr(found.tally, name) for name in _COUNTS}
            size = size_band(found.tally.row_count)
            inserts.add("internal.estimates", **ids, **counts, size=size, expected=found.expected)
            for loss in found.losses:
                finding, remedy = ADVICE[loss.cause]
                inserts.add("internal.losses", **ids, **asdict(loss), finding=finding.format(loss.key), remedy=remedy)
    return inserts
