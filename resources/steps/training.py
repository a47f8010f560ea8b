"""Each tenant's model, trained and tried again once enough of its books have changed."""

import hashlib
from collections.abc import Generator
from contextlib import closing
from pathlib import Path
from typing import Any

from resources.code_keys import step_key
from resources.executor import Executor
from resources.lending import lend_release
from resources.loading import Fetch
from resources.run import Run
from resources.steps.lists import ListsOf, lists_by_tenant
from resources.suggesters import LISTS, PackedBooks, Suggesters, TrainedModel, documents_to_learn
from rowledger.core.cache import fingerprint
from rowledger.core.files import write_file
from rowledger.core.records import CompanyList

_Task = tuple[str, Fetch, list[CompanyList], Path | None]
_Trained = tuple[str, bytes | None, str, dict[str, Any]]


def train_suggesters(run: Run, executor: Executor) -> int:
    """Train the tenants that are due, mark the others that changed as behind, and say how many were trained."""
    suggesters, release = Suggesters(run.store), run.store.release()
    salt = fingerprint(step_key(run.store, train_suggesters), release.code_version, release.settings["labelling"])
    lists = run.database.rows("SELECT tenant_id, fingerprint FROM work.company_lists ORDER BY position, fingerprint")
    basis = release.content_fingerprint, lists, run.settings.training.retrain_share
    index, lists_of = {}, lists_by_tenant(run.database)
    states = run.notes.recall("states of models", basis, lambda: _states(run, salt, lists_of))
    for tenant_id, entry in suggesters.index().items():
        key, digest, is_due = states.get(tenant_id, (None, "", True))
        if key != entry.key or (is_due and digest != entry.learned):
            continue
        if _sha256(suggesters.file(tenant_id)) != entry.sha256:
            run.progress.note(f"The model of {tenant_id!r} is damaged or gone, and is trained again.")
            continue
        news = {"published": digest}
        if digest != entry.learned and _sha256(file := suggesters.lists_file(tenant_id)) != entry.lists_sha256:
            write_file(file, LISTS.dump_json(lists_of(tenant_id)))
            news["lists_sha256"] = _sha256(file)
        index[tenant_id] = entry.model_copy(update=news)
    todo = sorted(states.keys() - index.keys())
    run.progress.start("Training models", len(todo))
    with closing(_trained(run, executor, todo, lists_of)) as trained:
        for tenant_id, model, sha256, trial in trained if todo else ():
            if model:
                write_file(suggesters.file(tenant_id), model)
            key, digest, _ = states[tenant_id]
            index[tenant_id] = TrainedModel(key=key, trial=trial, sha256=sha256, learned=digest, published=digest)
            run.progress.advance(1)
    suggesters.keep_only(dict(sorted(index.items())))
    if todo:
        with run.open_release() as opened:
            opened.execute("training/mark_trained", tenant_ids=todo)
    return len(todo)


def _states(run: Run, salt: str, lists_of: ListsOf) -> dict[str, tuple[str, str, bool]]:
    """For each tenant: its model's key, a digest of its results, and whether it is due if they are news."""
    with run.open_release() as release:
        digests = release.rows("training/digests", tenant_id=None)
        due = {each for (each,) in release.rows("training/tenants_due", share=run.settings.training.retrain_share)}
    return {each: (fingerprint(salt, lists_of(each)), own, each in due) for each, own in digests}


def _sha256(file: Path) -> str | None:
    return hashlib.sha256(file.read_bytes()).hexdigest() if file.is_file() else None


def _trained(run: Run, executor: Executor, tenant_ids: list[str], lists_of: ListsOf) -> Generator[_Trained, None, None]:
    file_of = Suggesters(run.store).file
    with run.open_release() as release, lend_release(release, executor) as loan:
        tasks = (
            (tenant_id, fetch, lists_of(tenant_id), file_of(tenant_id) if loan else None)
            for tenant_id, fetch in documents_to_learn(release, tenant_ids, loan)
        )
        yield from executor.as_finished(_train, tasks)


def _train(task: _Task) -> _Trained:
    """A worker that can reach the store writes the model's file, and any other sends its contents."""
    from rowledger.suggesting.trial import train_and_try

    tenant_id, fetch, lists, file = task
    model, trial = train_and_try(PackedBooks(fetch().values()), lists)
    data = model.model_dump_json().encode()
    if file:
        write_file(file, data)
    return tenant_id, None if file else data, hashlib.sha256(data).hexdigest(), dict(trial)
