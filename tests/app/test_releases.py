import hashlib
import json
import shutil

import pytest

from resources import state
from resources.loading import load_documents
from resources.run import open_run
from resources.store import Store
from tests.app.books import books, cli, document, label, published, query, write


def test_a_release_names_its_inputs_settings_and_scores(folder, store):
    label(write(folder, books(), gold=True), store, alerts={"webhook_url": "http://127.0.0.1/secret"})
    [listed] = map(json.loads, cli("releases", "--store", store, "--json").output.splitlines())
    assert (listed["number"], listed["is_current"], listed["scores"][0]["jaccard"]) == (1, True, 1.0)
    assert listed["settings"]["labelling"]["method"] == "solver"
    assert "secret" not in json.dumps(listed)
    assert query(store, "SELECT content_fingerprint FROM release") == [(listed["content_fingerprint"],)]
    sha256 = hashlib.sha256((folder / "journals.csv").read_bytes()).hexdigest()
    assert query(store, "SELECT sha256 FROM source_files WHERE source_file = 'journals.csv'") == [(sha256,)]


def test_a_release_holds_the_packed_records_as_bytes_and_gives_the_same_documents(folder, store):
    label(folder, store)
    assert query(store, "SELECT DISTINCT typeof(packed) FROM internal.results") == [("BLOB",)]
    with open_run(Store(store)) as run, run.open_release() as release:
        [stored], [released] = (load_documents(each, "a", ["a-0"]) for each in (run.database, release))
    assert stored.with_result() == released.with_result()


def test_diff_and_rollback(folder, store):
    label(folder, store)
    first = published(store)
    documents = [*books()[1:], document("b", 3)]
    documents[0][1][2][0] = "Software"
    label(write(folder, documents), store)
    assert "From release 1 to 2: 4 added, 4 removed, 1 changed." in cli("diff", "--store", store).output
    changes = map(json.loads, cli("diff", "--store", store, "--json").output.splitlines())
    [changed] = [each for each in changes if each["change"] == "changed"]
    assert (changed["old"]["account_item_name"], changed["new"]["account_item_name"]) == ("IT", "Software")
    assert cli("rollback", "--store", store).exit_code == 0
    assert published(store) == first
    assert "no release before 1" in cli("rollback", "--store", store).output
    assert "no release 9" in cli("rollback", 9, "--store", store).output
    assert (label(folder, store), Store(store).current_number()) == (0, 2)


def test_a_damaged_release_is_published_anew(folder, store):
    label(folder, store)
    (store / "labels.duckdb").write_bytes(b"damaged")
    assert "cannot be opened" in cli("explain", "a-0", "--store", store).output
    assert (label(folder, store), Store(store).current_number(), len(published(store))) == (0, 2, 24)


def test_old_releases_are_pruned(folder, store):
    for count in (1, 2, 3):
        label(write(folder, books("a", count)), store, releases={"keep": 2})
    assert Store(store).release_numbers() == [2, 3]


@pytest.mark.parametrize("symlinks", [True, False])
def test_a_copied_store_carries_on(folder, store, tmp_path, symlinks):
    label(folder, store)
    copy = shutil.copytree(store, tmp_path / "the user's copy", symlinks=symlinks)
    shutil.rmtree(store)
    assert len(published(copy)) == 24
    assert label(write(folder, [*books(), document("a", 3)]), copy) == 1
    assert len(published(copy)) == 28


@pytest.mark.parametrize("command", [["run"], ["export", "--out", "x.csv"], ["explain", "a-0"], ["rollback"], ["ui"]])
def test_a_newer_release_is_refused(folder, store, command):
    label(folder, store)
    manifest = store / "releases/1/manifest.json"
    manifest.write_text(json.dumps({"format_version": 2}))
    result = cli(*command, "--store", store)
    assert (result.exit_code, "newer rowledger" in result.output) == (1, True)


def test_a_migration_runs_once_and_then_shuts_out_the_older_version(folder, store, monkeypatch):
    label(folder, store)
    with monkeypatch.context() as newer:
        names, read = state.sql_names, state.sql
        newer.setattr(state, "sql_names", lambda name: [*names(name), "later"])
        newer.setattr(state, "sql", lambda name: "CREATE TABLE work.later (a INT)" if name == "later" else read(name))
        assert label(folder, store) == 0
        with open_run(Store(store)) as run:
            assert run.database.count("work.later") == 0
    result = cli("run", "--store", store)
    assert (result.exit_code, "newer rowledger" in result.output) == (1, True)
