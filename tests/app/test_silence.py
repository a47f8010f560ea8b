"""Nothing fails in silence, and what can be made again is."""

import shutil
import threading
import time
import unicodedata
from pathlib import Path

import dagster as dg
import pytest

import rowledger
from assets import training
from pipelines.history import dagster_home, problems_of
from resources import state
from resources.review_files import decision_log
from resources.run import Progress, open_run
from resources.settings import save_settings
from resources.steps import arrivals, labelling, order
from resources.store import Store
from rowledger.core.errors import InputError
from rowledger.review.decisions import Answer, Decision, basis_of
from tests.app.books import books, cli, published, query, take, write
from tests.app.runs import failed, materialize


class Notes(Progress, list):
    note = list.append

    def __bool__(self):
        return True


@pytest.fixture
def labelled(folder, store, webhook):
    take(store, input={"folder": str(folder)}, alerts={"webhook_url": webhook[0]})
    return store


def fail(*arguments, **options):
    raise MemoryError("no room")


def append(store, text):
    with Store(store).settings_file.open("a") as file:
        file.write(text)


FAILURES = {
    "rowledger.toml": lambda store, patch: append(store, "[is not valid"),
    "webhok": lambda store, patch: append(store, "webhok = 1"),
    "schedule.cron": lambda store, patch: save_settings(store / "rowledger.toml", {"schedule": {"cron": "daily"}}),
    "does not exist": lambda store, patch: shutil.rmtree(store.parent / "in"),
    "needs a key": lambda store, patch: save_settings(store / "rowledger.toml", {"labelling": {"method": "llm"}}),
    "Dask scheduler": lambda store, patch: save_settings(
        store / "rowledger.toml", {"execution": {"dask_scheduler": "nonsense://127.0.0.1:1"}}
    ),
    "newer rowledger": lambda store, patch: (
        (store / "releases/2").mkdir() or (store / "releases/2/manifest.json").write_text('{"format_version": 2}')
    ),
    "solve failed: MemoryError": lambda store, patch: patch.setattr(labelling, "_plan", fail),
    "suggest_models failed": lambda store, patch: patch.setattr(training, "train_suggesters", fail),
}


def test_each_kind_of_failure_is_one_message_and_one_call_and_keeps_the_release(labelled, folder, webhook):
    before, calls, settings = published(labelled), webhook[1], Store(labelled).settings_file.read_text()
    with dg.DagsterInstance.ephemeral() as instance:
        for said, spoil in FAILURES.items():
            with pytest.MonkeyPatch.context() as patch:
                for name in ("OPENAI_API_KEY", "AZURE_OPENAI_ENDPOINT"):
                    patch.delenv(name, raising=False)
                spoil(labelled, patch)
                assets = ["source_files", "invoices", "row_links", "suggest_models"]
                result, _ = materialize(labelled, assets, instance=instance)
            [message], [call] = problems_of(instance, result.run_id).errors, calls
            assert (result.success, call["problems"]) == (False, [message])
            assert said in message
            assert Store(labelled).is_intact(1)
            calls.clear()
            Store(labelled).settings_file.write_text(settings)
            shutil.rmtree(labelled / "releases/2", ignore_errors=True)
            write(folder, books())
    assert published(labelled) == before


def test_a_command_that_fails_before_dagster_starts_calls_the_webhook_too(labelled, webhook, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    result = cli("run", "--store", labelled, "--method", "llm", "--once")
    [call] = webhook[1]
    assert (result.exit_code, result.output) == (1, f"Error: {call['problems'][0]}\n")


def test_a_run_waits_for_a_file_that_is_being_copied(labelled, folder, tmp_path, monkeypatch):
    monkeypatch.setattr(arrivals, "STILL_SECONDS", 0.3)
    whole = (write(tmp_path / "new", books(count=4)) / "journals.csv").read_bytes()
    write(folder, books(count=4))
    notes, file = Notes(), (folder / "journals.csv").open("wb", buffering=0)
    file.write(whole[:200])

    def finish():
        while notes == [] and time.monotonic() < deadline:
            time.sleep(0.05)
        with file:
            file.write(whole[200:])

    deadline = time.monotonic() + 60
    threading.Thread(target=finish).start()
    take(labelled, progress=notes)
    assert (notes, len(published(labelled))) == (["Waiting for journals.csv, which is still being written."], 32)


def test_a_copy_that_stalls_or_breaks_off_leaves_the_earlier_contents(labelled, folder, webhook, require):
    require(Path("/proc/self/fd").is_dir(), "needs Linux, to see which files are open")
    whole, notes = (folder / "journals.csv").read_bytes(), Notes()
    with (folder / "journals.csv").open("wb", buffering=0) as file, (folder / "more.csv").open("wb"):
        file.write(whole[: whole.index(b"b-0")])
        take(labelled, full=True, progress=notes, input={"wait_seconds": 0})
    assert notes == [
        "journals.csv is still being written, so its earlier contents are kept.",
        "more.csv is still being written, so it is left for the next run.",
    ]
    (folder / "more.csv").unlink()
    (folder / "journals.csv").write_bytes(whole[:-4])
    assert failed(materialize(labelled, ["source_files", "labels"])[1]) == {"files_are_whole"}
    assert "journals.csv ends in the middle of a line" in webhook[1][0]["text"]
    assert Store(labelled).release_numbers() == [1]


def test_a_file_that_changes_after_it_was_listed_is_listed_again(folder, store):
    notes = Notes()
    with open_run(Store(store), {"input": {"folder": str(folder)}}, progress=notes) as run:
        order.take(run, order.LISTING)
        write(folder, books(count=4))
        order.take(run, order.RELEASE)
    assert ["changed after it was listed" in note for note in notes] == [True]
    assert (take(store), Store(store).release_numbers()) == (0, [1])


def scramble(file):
    file.write_bytes(b"\xff\x00junk" * 900)


def scramble_the_middle(file):
    data = bytearray(file.read_bytes())
    for place in range(2**18 + 20_000, len(data), 2**18):
        data[place] ^= 0xFF
    file.write_bytes(data)


def test_what_is_damaged_is_made_again_with_a_warning(labelled):
    before = Store(labelled).release()
    for pattern, damage, count in [
        ("work/**/*", scramble, 1),
        ("work/state.duckdb", scramble_the_middle, 1),
        ("releases/1/*.[jp]*", scramble, 2),
    ]:
        for file in [each for each in labelled.glob(pattern) if each.is_file()]:
            damage(file)
        take(labelled, progress=(notes := Notes()))
        assert ["damaged" in note for note in notes] == [True] * count
        assert Store(labelled).releases() == [before]


def test_damage_that_leaves_the_files_times_alone_costs_one_run(labelled, monkeypatch):
    monkeypatch.setattr(state, "stamp", lambda file: ())
    with open_run(Store(labelled)) as run:
        [(packed,)] = run.database.rows("SELECT min(packed) FROM internal.results")
    file = labelled / "work/state.duckdb"
    file.write_bytes(file.read_bytes().replace(packed.encode(), packed.encode()[::-1]))
    assert not materialize(labelled, ["labels"])[0].success
    take(labelled, progress=(notes := Notes()))
    assert (["damaged" in note for note in notes], Store(labelled).release_numbers()) == ([True], [1])


def test_an_odd_path_and_a_damaged_history_or_model(folder, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    store = tmp_path / "My%20Books" / "tenant_id=what? [1]"
    assert "Published release 1" in cli("run", folder, "--store", store).output
    assert [each.name for each in store.parent.iterdir()] == [store.name]
    models = {file: file.read_bytes() for file in store.glob("suggest/[0-9a-f]*.json")}
    for file in (store / "dagster/history/runs.db", *models):
        scramble(file)
    output = cli("run", "--store", store).output
    assert ("history" in output, "Nothing differs" in output, "Check failed" in output) == (True, True, False)
    assert {file: file.read_bytes() for file in models} == models != {}
    assert cli("erase", "b", "--yes", "--store", store).exit_code == 0
    assert (len(published(store)), list(tmp_path.glob("cache/rowledger/work/*/*"))) == (12, [])


def test_a_new_store_takes_its_empty_history_from_the_cache_unless_that_is_damaged(tmp_path, monkeypatch):
    def files_of(name):
        home = dagster_home(Store(tmp_path / name))
        return {each.relative_to(home): each.read_bytes() for each in home.rglob("*") if each.is_file()}

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    first = files_of("first")
    with monkeypatch.context() as patch:
        patch.setattr(dg.DagsterInstance, "from_config", fail)
        assert files_of("second") == first
    [kept] = tmp_path.glob("cache/rowledger/histories/*")
    kept.write_bytes(kept.read_bytes().replace(b"CREATE", b"create"))
    third = files_of("third")
    assert third.keys() == first.keys() and not any(b"create TABLE" in data for data in third.values())


def test_names_in_nfd_give_what_they_give_in_nfc(tmp_path, store):
    documents = books("a")
    for invoice, _ in documents:
        del invoice["tenant_id"]
    apart = write(tmp_path / "in" / unicodedata.normalize("NFD", "ガス"), documents)
    (together := apart.with_name("ガス")).mkdir()
    (apart / "journals.csv").rename(together / "journals.csv")
    labels = rowledger.label_folder(apart.parent)
    assert (set(labels.links["tenant_id"]), len(labels.links)) == ({"ガス"}, 12)

    # As an earlier version logged it.
    read = rowledger.reading.read_folder(apart.parent)
    basis = basis_of(read.invoices[0], [line for line in read.lines if line.document_id == "a-0"])
    ids = {"id": "1", "who": "w", "at": "2025-01-01T00:00:00Z", "tenant_id": apart.name, "document_id": "a-0"}
    answer = Answer(journal_idx=2, rows=[(0, 3)])
    decision_log(Store(store)).append(lambda log: Decision(**ids, basis=basis, answers=[answer]))
    take(store, input={"folder": str(apart.parent)})
    assert query(store, "SELECT tenant_id, count(*), sum((method = 'review')::INT) FROM labels GROUP BY 1") == [
        ("ガス", 12, 1)
    ]
    (apart / "journals.csv").write_text("another")
    with pytest.raises(InputError, match="in NFC and in NFD"):
        take(store)
