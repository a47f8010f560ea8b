"""Each tenant's back-test, kept until enough of its books have changed to move the figure."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from operator import itemgetter

from resources.code_keys import step_key
from resources.executor import Executor
from resources.lending import Loan, lend_state
from resources.loading import Fetch, for_tasks
from resources.packing import Inserts
from resources.paging import paged
from resources.run import Run
from resources.steps.labelling import key_documents, method_key
from resources.steps.lists import lists_by_tenant
from rowledger.core.cache import fingerprint
from rowledger.core.records import CompanyList

_CHANGED_SHARE = 0.25
"""Of the documents that a tenant had at its last back-test. The work then follows the input, not the history."""
_TENANTS_PER_COMMIT = 20


@dataclass(frozen=True, slots=True)
class _Task:
    tenant_id: str
    tenant_size: int
    key: str
    threshold: float
    fetch: Fetch
    lists: list[CompanyList]


def back_test_tenants(run: Run, executor: Executor) -> int:
    """Back-test the tenants that are due, and say how many they were."""
    database, settings = run.database, run.settings.labelling
    key = fingerprint(method_key(run), step_key(run.store, back_test_tenants))
    # The cases are put to the solver, whose figure says nothing of labels that a model made alone.
    is_on = run.settings.checks.back_test and not settings.method.is_alone
    key_documents(run)
    todo = database.change(
        "steps/tenants_to_back_test",
        is_on=is_on,
        key=key,
        share=_CHANGED_SHARE,
        labelling=settings.model_dump_json(),
    )

    def tasks(loan: Loan | None) -> Iterator[_Task]:
        sizes, lists_of = dict(todo), lists_by_tenant(database)
        database.execute("steps/newest_documents", tenant_ids=list(sizes), count=settings.batch_size)
        newest = paged(database, "newest_documents", has_batches=True)
        for (tenant_id, _), fetch in for_tasks(database, loan, newest, itemgetter(0, 1)):
            yield _Task(tenant_id, sizes[tenant_id], key, settings.threshold, fetch, lists_of(tenant_id))

    def tested(loan: Loan | None) -> Iterator[Inserts]:
        for inserts in executor.as_finished(_test, tasks(loan)):
            yield inserts
            run.progress.advance(1)

    run.progress.start("Back-testing", len(todo))
    if not todo:
        return 0
    with lend_state(database, executor, sum(min(size, settings.batch_size) for _, size in todo)) as loan:
        database.insert_all(tested(loan), _TENANTS_PER_COMMIT)
    return len(todo)


def _test(task: _Task) -> Inserts:
    from rowledger.evaluation.backtest import back_test

    documents, labelled = zip(*(document.with_result() for document in task.fetch().values()), strict=True)
    inserts = Inserts()
    for case in back_test(documents, labelled, threshold=task.threshold, lists=task.lists):
        inserts.add("internal.evaluations", source="back-test", tenant_id=task.tenant_id, **asdict(case))
    inserts.add("work.back_tested", tenant_id=task.tenant_id, key=task.key, tenant_size=task.tenant_size)
    return inserts
