import itertools
import json
import multiprocessing
import os
import shutil
import signal
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from importlib.util import find_spec

import duckdb
import pytest

from resources import chats, paging
from resources.executor import Executor, open_executor
from resources.head_start import FIRST_NEEDED, head_start
from resources.local_pool import LocalPool
from resources.settings import Execution, Training
from resources.state import open_state
from resources.steps import labelling, pairing, tenants
from resources.store import Store
from resources.training_sets import write_training_sets
from tests.app.books import books, cli, document, free_port, is_listening, label, published, wait_for, write


@pytest.fixture(scope="module")
def one_worker(tmp_path_factory):
    """Books with one tenant that is most of the work, and the fingerprint of their release."""
    root = tmp_path_factory.mktemp("scale")
    large = [document("a", n, vendor=f"Vendor {n % 5}", is_open=n % 7 == 0) for n in range(60)]
    label(write(root / "in", [*large, *books("bcde")]), root / "store")
    return root / "in", Store(root / "store").release().content_fingerprint


def test_two_workers_share_one_large_tenant_and_give_the_same_release(one_worker, store, monkeypatch):
    folder, expected = one_worker
    spread, original = [], Executor.map_small
    monkeypatch.setattr(Executor, "map_small", lambda *arguments: spread.append(1) or original(*arguments))
    label(folder, store, execution={"workers": 2})
    assert spread
    assert Store(store).release().content_fingerprint == expected


def test_dask_gives_the_same_release_though_a_worker_is_killed(one_worker, store, require, monkeypatch):
    require(find_spec("distributed"), "needs the dask extra")
    from distributed import Client, LocalCluster

    folder, expected = one_worker
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(**options, silence_logs=50) as cluster, Client(cluster, set_as_default=False) as client:
        victim, pid = next(iter(client.run(os.getpid).items()))
        plan, lost = labelling._plan, []

        def kill_once_it_has_a_task():
            lost.extend(wait_for(lambda: client.processing()[victim]))
            os.kill(pid, signal.SIGKILL)

        def plan_and_freeze_a_worker(run):
            plan(run)
            os.kill(pid, signal.SIGSTOP)
            threading.Thread(target=kill_once_it_has_a_task).start()

        monkeypatch.setattr(labelling, "_plan", plan_and_freeze_a_worker)
        label(folder, store, execution={"dask_scheduler": cluster.scheduler_address})
    assert lost
    assert Store(store).release().content_fingerprint == expected


@pytest.fixture
def s3(tmp_path, require, monkeypatch):
    """A SeaweedFS server on loopback, and the environment that points the AWS SDK at it and nowhere else."""
    weed = require(shutil.which("weed"), "needs SeaweedFS's `weed` on the PATH, as an S3 server")
    identity = {"name": "test", "credentials": [{"accessKey": "test", "secretKey": "test"}], "actions": ["Admin"]}
    (tmp_path / "s3.json").write_text(json.dumps({"identities": [identity]}))
    (tmp_path / "weed").mkdir()
    ports = {
        f"{part}.port{kind}": free_port() for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")
    }
    for name in [name for name in os.environ if name.startswith(("AWS_", "FSSPEC_"))]:
        monkeypatch.delenv(name)
    for name, value in {
        "ENDPOINT_URL": f"http://127.0.0.1:{ports['s3.port']}",
        "ACCESS_KEY_ID": "test",
        "SECRET_ACCESS_KEY": "test",
        "DEFAULT_REGION": "us-east-1",
        "EC2_METADATA_DISABLED": "true",
        "CONFIG_FILE": os.devnull,
        "SHARED_CREDENTIALS_FILE": os.devnull,
    }.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    flags = ["-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-master.raftHashicorp", "-s3"]
    flags += ["-master.electionTimeout=1s", "-master.volumeSizeLimitMB=8", "-volume.max=20", "-s3.port.iceberg=0"]
    flags += [
        f"-dir={tmp_path / 'weed'}",
        f"-s3.config={tmp_path / 's3.json'}",
        *(f"-{k}={v}" for k, v in ports.items()),
    ]
    with (tmp_path / "weed.log").open("w") as log:
        server = subprocess.Popen([weed, "server", *flags], cwd=tmp_path, stdout=log, stderr=log)
    try:
        wait_for(lambda: is_listening(ports["s3.port"]) or server.poll() is not None)
        assert server.poll() is None, (tmp_path / "weed.log").read_text()
        import s3fs

        yield s3fs.S3FileSystem(skip_instance_cache=True)
    finally:
        server.kill()
        server.wait()


def test_inputs_are_read_from_s3(s3, folder, store, tmp_path, monkeypatch):
    def upload():
        for file in folder.iterdir():
            s3.pipe(f"books/2025/{file.name}", file.read_bytes())

    s3.mkdir("books")
    write(folder, books(), gold=True)
    upload()
    assert cli("run", "s3://books/2025", "--store", store).exit_code == 0
    label(folder, tmp_path / "local")
    assert published(store) == published(tmp_path / "local")
    write(folder, [*books(), document("a", 3)], gold=True)
    upload()
    assert label("s3://books/2025", store) == 1
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    refused = cli("run", "--store", store)
    assert (refused.exit_code, "cannot be listed" in refused.output) == (1, True)


def test_a_query_that_needs_more_than_the_usual_memory_is_given_the_settings(store):
    gathering = "SELECT len(list(repeat('x', 1000) || i)) FROM range(150_000) t(i)"
    with open_state(Store(store), 1024) as database:
        assert database.rows(gathering) == [(150_000,)]
    with open_state(Store(store), 128) as database, pytest.raises(duckdb.OutOfMemoryException):
        database.rows(gathering)


def limit_of(database):
    return database.connection.execute("SELECT current_setting('memory_limit')").fetchone()[0]


def test_a_change_that_runs_out_of_memory_is_made_once_with_a_little_more_which_is_then_given_back(store):
    with open_state(Store(store), 4096) as database:
        database.execute("CREATE TABLE counted (size INTEGER)")
        usual, limits = limit_of(database), []

        def work():
            limits.append(limit_of(database))
            database.execute("INSERT INTO counted VALUES (0)")
            database.execute("INSERT INTO counted SELECT len(list(repeat('x', 1000) || i)) FROM range(150_000) t(i)")

        database.atomically(work)
        assert database.rows("FROM counted") == [(0,), (150_000,)]
        assert limits[0] == limit_of(database) == usual != limits[-1]
        with database.transaction():
            assert limit_of(database) not in limits
        database.rows("FROM counted")
        assert limit_of(database) == usual


def test_one_transaction_after_another_does_not_fill_the_memory_that_they_are_allowed(store):
    with open_state(Store(store), 4096) as database:
        database.execute("CREATE TABLE texts (text VARCHAR USING COMPRESSION uncompressed)")
        for _ in range(8):
            with database.transaction():
                [(held,)] = database.rows("SELECT sum(memory_usage_bytes) FROM duckdb_memory()")
                assert held <= 64 * 2**20
                database.execute("INSERT INTO texts SELECT repeat('x', 1000) || i FROM range(20_000) t(i)")


def test_the_release_is_the_same_when_records_and_batches_are_fetched_a_few_at_a_time(one_worker, store, monkeypatch):
    monkeypatch.setattr(paging, "_BATCHES_AT_ONCE", 2)
    monkeypatch.setattr(pairing, "_RECORDS_AT_ONCE", 7)
    label(one_worker[0], store)
    assert Store(store).release().content_fingerprint == one_worker[1]


def test_lines_in_another_folder_find_their_tenants_a_few_at_a_time(folder, store, tmp_path, monkeypatch):
    label(write(folder, books()), tmp_path / "beside")
    (folder / "ledger").mkdir()
    (folder / "journals.csv").rename(folder / "ledger/journals.csv")
    monkeypatch.setattr(tenants, "_RECORDS_AT_ONCE", 4)
    label(folder, store)
    assert published(store) == published(tmp_path / "beside")


def test_workers_start_ahead_of_a_first_or_full_run_only(one_worker, store):
    def starts(path, workers=2, *, full=False):
        with head_start(Store(path), {"execution": {"workers": workers}}, full=full) as pool:
            return bool(pool and multiprocessing.active_children())

    used = one_worker[0].with_name("store")
    assert [starts(store), starts(used, full=True)] == [True, True]
    assert [starts(used), starts(store, 1), starts(store, "a typo")] == [False] * 3


def test_a_run_uses_the_workers_that_started_ahead_of_it(one_worker, store, monkeypatch):
    pools, original = set(), LocalPool.submit
    monkeypatch.setattr(LocalPool, "submit", lambda pool, *rest: pools.add(pool) or original(pool, *rest))
    monkeypatch.setattr(LocalPool, "warm_up", lambda pool, modules: pools.add(pool) or setattr(pool, "is_warm", True))
    assert cli("run", one_worker[0], "--store", store, "--workers", "2").exit_code == 0
    assert [pool.is_warm for pool in pools] == [True]
    assert all(map(find_spec, FIRST_NEEDED))


def chats_in(store):
    return {file.name: file.read_bytes() for file in store.glob("training/*.jsonl")}


def chats_made_anew(store, settings=None, executor=None):
    shutil.rmtree(store / "training", ignore_errors=True)
    write_training_sets(Store(store), settings or Training(), executor=lambda: executor or Executor())
    return chats_in(store)


def test_chats_are_the_same_when_written_in_parts(one_worker, store, monkeypatch):
    shutil.copytree(one_worker[0].with_name("store"), store, symlinks=True)
    whole = chats_made_anew(store)
    monkeypatch.setattr(chats, "_LINKS_AT_ONCE", 200)
    monkeypatch.setattr(chats, "_LINKS_IN_QUERY", 70)
    assert chats_made_anew(store) == whole
    assert whole["train.invoices.jsonl"].count(b"\n") > 7
    # Threads stand for a cluster, which is sent the tables. The first part is built before it is.
    with ThreadPoolExecutor(2) as pool:
        assert chats_made_anew(store, executor=Executor(pool, 2, seconds_alone=1e-9)) == whole
    with open_executor(Execution(workers=2), Store(store).scratch_dir) as executor:
        assert chats_made_anew(store, executor=executor) == whole


@pytest.mark.parametrize("is_edited", [False, True])
def test_only_new_and_changed_invoices_have_their_chats_written(folder, store, monkeypatch, is_edited):
    documents = books(count=6)
    label(write(folder, documents), store)
    chats_made_anew(store)
    if is_edited:
        file = store / "training/train.rows.jsonl"
        file.write_bytes(file.read_bytes().swapcase())
    documents[0][1][0][0] = "Freight"
    label(write(folder, [*documents, document("b", 6)]), store)
    written, original, by_tenant = [], chats._part, Training(split="tenant")
    with monkeypatch.context() as patch:
        patch.setattr(chats, "_part", lambda release, own, *rest: written.extend(own) or original(release, own, *rest))
        write_training_sets(Store(store), by_tenant)
    kept = chats_in(store)
    # The vendor of the corrected invoice is solved again, which may move its confidences.
    assert len(written) > 7 if is_edited else 2 <= len(written) <= 7
    assert kept == chats_made_anew(store, by_tenant)
    assert b"Freight" in b"".join(kept.values())


def test_a_run_that_may_be_short_leaves_the_pool_idle_until_it_has_worked_for_a_while(monkeypatch):
    monkeypatch.setattr(time, "process_time", itertools.count().__next__)
    with ThreadPoolExecutor(1) as pool:
        for method in ("map", "as_finished"):
            threads = getattr(Executor(pool, 2, seconds_alone=2), method)(lambda _: threading.get_ident(), range(5))
            assert [each == threading.get_ident() for each in threads] == [True, True, False, False, False]
        assert Executor(pool, 2, seconds_alone=1).map_small(abs, range(20)) == list(range(20))


@pytest.mark.parametrize("scratch", [pytest.param(".", id="as files"), pytest.param("gone", id="with no disk")])
def test_local_workers_hand_back_large_results_and_leave_no_file(tmp_path, scratch):
    with open_executor(Execution(workers=2), tmp_path / scratch) as executor:
        assert list(executor.map(bytes, [1, 2**20])) == [bytes(1), bytes(2**20)]
    assert not list(tmp_path.iterdir())


def test_pages_give_every_row_once_and_in_order(store, monkeypatch):
    monkeypatch.setattr(paging, "_ROWS_AT_ONCE", 1000)
    with open_state(Store(store)) as database:
        for context in (nullcontext, database.transaction):
            with context():
                database.execute("CREATE OR REPLACE TEMP TABLE numbers AS FROM range(130_000) ORDER BY ALL DESC")
                assert [number for (number,) in paging.paged(database, "numbers")] == list(range(130_000))[::-1]


@pytest.mark.parametrize("method", ["map", "as_finished"])
def test_short_items_travel_together_and_none_is_lost(method):
    class Counting(ThreadPoolExecutor):
        count = 0

        def submit(self, *given):
            self.count += 1
            return super().submit(*given)

    with Counting(2) as pool:
        results = list(getattr(Executor(pool, 2), method)(abs, range(-1001, 0)))
    assert (results if method == "map" else sorted(results, reverse=True)) == list(range(1001, 0, -1))
    assert pool.count < 500
