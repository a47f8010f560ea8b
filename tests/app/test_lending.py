import hashlib
import operator
import shutil

import pytest

from resources import archive, lending, loading
from resources.executor import Executor
from resources.inputs import FileChangedError
from resources.run import open_run
from resources.steps import archiving, drafting, listing, order, reading
from resources.steps.integrity import every_accepted_line_adds_up
from resources.steps.training import train_suggesters
from resources.store import COVERAGE, Store
from resources.training_sets import write_training_sets
from tests.app.books import books, label, query, write

TWO_WORKERS = {"execution": {"workers": 2}}


def trained(store, executor_of):
    with open_run(Store(store), TWO_WORKERS) as run:
        executor = executor_of(run)
        write_training_sets(run.store, run.settings.training, run.database, lambda: executor)
        train_suggesters(run, executor)
        assert not list(run.store.scratch_dir.iterdir())
    files = [*store.glob("training/[!.]*"), *store.glob("suggest/*")]
    return {file.name: file.read_bytes() for file in files}


def started(run):
    run.is_full = True
    return run.executor


def test_workers_that_read_the_release_write_the_same_sets_and_models(folder, tmp_path, monkeypatch):
    store = tmp_path / "it's [a] store?*"
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    label(write(folder, books(count=6)), store)
    alone = trained(store, lambda run: Executor())
    for name in ("training", "suggest"):
        shutil.rmtree(store / name)
    monkeypatch.delattr(loading, "with_documents")
    assert trained(store, started) == alone
    assert {"train.parquet", "train.rows.jsonl", "index.json"} < alone.keys()


def test_workers_verify_what_is_stored_even_if_only_the_log_holds_it(folder, store):
    label(write(folder, books()), store)
    with open_run(Store(store), TWO_WORKERS) as run:
        executor = started(run)
        run.database.execute("DELETE FROM work.verified")
        run.database.execute(
            "UPDATE internal.invoices SET packed_lines = (SELECT packed_lines FROM internal.invoices "
            "WHERE document_id = 'a-1') WHERE document_id = 'a-0'"
        )
        with lending.lend_state(run.database, executor, 1) as loan:
            assert loan is None
        assert (run.store.work_dir / "state.duckdb.wal").stat().st_size
        assert {each["document_id"] for each in every_accepted_line_adds_up(run, executor)} == {"a-0"}
        assert not list(run.store.scratch_dir.iterdir())


@pytest.mark.parametrize("has_room", [True, False])
def test_a_copy_that_fails_is_no_loan(tmp_path, has_room):
    (file := tmp_path / "state.duckdb").write_bytes(b"books")
    if has_room:
        (tmp_path / "loan").mkdir()
    assert bool(lending._copy(lending.Loan(file, tmp_path / "loan", 1))) == has_room


def test_workers_that_read_the_input_give_the_same_books_and_archive(folder, store, tmp_path, monkeypatch):
    label(write(folder, books(count=4)), tmp_path / "alone")
    monkeypatch.setattr(reading, "STRETCH_BYTES", 100)
    for module in (archive, archiving):
        monkeypatch.setattr(module, "BLOCK_BYTES", 100)
    label(folder, store, **TWO_WORKERS, labelling={"batch_size": 2})
    for view in ("invoices", "journal_lines"):
        assert query(store, f"FROM {view} ORDER BY ALL") == query(tmp_path / "alone", f"FROM {view} ORDER BY ALL")
    with open_run(Store(store), TWO_WORKERS | {"input": {"folder": str(folder)}}) as run:
        executor = started(run)
        assert archiving.archive_sources(run)["files_added"] == 2
        for data in (file.read_bytes() for file in folder.iterdir()):
            assert archive.Archive(run.store).read(hashlib.sha256(data).hexdigest()) == data
        file = listing.source_files(run, "input")[0]
        [part] = run.folder.parts(file.path, [(0, 10)], for_this_machine=True)
        write(folder, books(count=5))
        with pytest.raises(FileChangedError):
            list(executor.map(operator.call, [part]))


def published_with(folder, store, executor_of):
    with open_run(Store(store), TWO_WORKERS | {"input": {"folder": str(folder)}}) as run:
        run.executor = executor_of(run)
        order.take(run, order.SCORES)
        was_drafted = bool(run.drafted)
        order.take(run, order.RELEASE)
        assert not list(run.store.scratch_dir.iterdir())
    coverage = (Store(store).release_dir(1) / COVERAGE).read_bytes()
    with Store(store).open_release() as release:
        tables = release.rows("SELECT table_name FROM duckdb_tables() WHERE table_name <> 'release' ORDER BY ALL")
        rows = {name: release.rows(f"FROM internal.{name} ORDER BY ALL") for (name,) in tables}
    return was_drafted, (Store(store).release().content_fingerprint, coverage, rows)


def test_a_release_that_a_worker_began_is_the_same(folder, tmp_path, monkeypatch):
    write(folder, books(count=6))
    was_drafted, alone = published_with(folder, tmp_path / "alone", lambda run: Executor())
    assert not was_drafted
    assert published_with(folder, tmp_path / "it's [a] store?*", started) == (True, alone)
    monkeypatch.setattr(drafting, "published_tables", lambda database: [drafting.Table("links", "a INTEGER", "b")])
    assert published_with(folder, tmp_path / "failed", started) == (False, alone)


def test_a_draft_is_dropped_when_labelling_has_work_again(folder, store):
    write(folder, books(count=6))
    with open_run(Store(store), TWO_WORKERS | {"input": {"folder": str(folder)}}) as run:
        order.take(run, order.SCORES)
        assert run.drafted
        write(folder, books(count=7))
        run.finished.clear()
        order.take(run, order.LABELLING)
        assert not run.drafted
    assert not list(Store(store).scratch_dir.iterdir())
