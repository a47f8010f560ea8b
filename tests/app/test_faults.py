import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import dagster as dg
import psutil
import pytest

from resources.settings import save_settings
from resources.store import Store
from rowledger import labelling
from rowledger.core.errors import RowledgerError
from tests.app.books import COMMAND, ROOT, books, cli, document, label, published, python, wait_for, write

FAULTS = [sys.executable, "-m", "tests.app.faults"]


def test_kill_9_at_every_step_leaves_a_whole_release_and_the_same_labels(folder, store, tmp_path):
    label(write(folder, [*books(), document("b", 3, is_open=True)]), store, labelling={"batch_size": 3})
    old, new = (shutil.copytree(store, tmp_path / name, symlinks=True) for name in ("old", "new"))
    write(folder, [*books("a", 6)[1:], *books("b"), document("b", 3, is_open=True), document("b", 4, is_merged=False)])
    label(folder, new)
    subprocess.run([*FAULTS, "kill_at_every_step", folder, store, old, new], cwd=ROOT, check=True)
    kills = (tmp_path / "kills.txt").read_text()
    assert all(point in kills for point in ("finish_batches a 1", "back_tested", "symlink", "rename to 2"))
    assert Store(store).release().content_fingerprint == Store(new).release().content_fingerprint


def test_finished_batches_are_not_solved_again(folder, store, monkeypatch):
    solve = labelling.label_tenant

    def fail_on_b(documents, **options):
        if documents[0].invoice.tenant_id == "b":
            raise MemoryError
        return solve(documents, **options)

    with monkeypatch.context() as patch, pytest.raises(MemoryError):
        patch.setattr(labelling, "label_tenant", fail_on_b)
        label(folder, store)
    assert label(folder, store) == 3


def test_a_killed_command_leaves_no_workers_and_no_run_that_seems_alive(folder, store):
    run = subprocess.Popen([*COMMAND, "run", folder, "--store", store, "--workers", "2"], cwd=ROOT)
    wait_for(Store(store).settings_file.exists)  # The workers start before the run does.
    workers = wait_for(lambda: [c for c in psutil.Process(run.pid).children() if "spawn_main" in str(c.cmdline())])
    run.kill()
    run.wait()
    wait_for(lambda: not any(each.is_running() and each.status() != psutil.STATUS_ZOMBIE for each in workers))
    assert cli("run", "--store", store, "--workers", "1").exit_code == 0
    with dg.DagsterInstance.from_config(str(store / "dagster")) as instance:
        assert [each.status.value for each in instance.get_runs()] == ["SUCCESS", "FAILURE"]


def test_a_full_disk_is_a_message_and_damages_nothing(folder, tmp_path, require):
    private = ["unshare", "--user", "--map-root-user", "--mount"]
    is_allowed = shutil.which("unshare") and subprocess.run([*private, "true"]).returncode == 0
    require(is_allowed, "needs Linux user namespaces, to mount a small disk")
    (disk := tmp_path / "disk").mkdir()
    command = [*private, *FAULTS, "fill_the_disk", folder, disk, tmp_path / "fresh"]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    failures = [line for line in result.stdout.splitlines() if line.split()[1] == "1"]
    assert len(failures) >= 3
    assert all("disk" in line or "space" in line for line in failures), failures


def test_a_second_run_waits_its_turn_however_it_was_started(folder, store):
    store.mkdir()
    save_settings(Store(store).settings_file, {"input": {"folder": str(folder)}})
    dagsters = [sys.executable, "-m", "dagster", "asset", "materialize", "-m", "pipelines.definitions"]
    options = {"cwd": ROOT, "env": os.environ | {"ROWLEDGER_STORE": str(store)}, "text": True, "stdout": -1}
    with Store(store).locked():
        runs = [
            subprocess.Popen(command, stderr=subprocess.STDOUT, **options)
            for command in ([*COMMAND, "run"], [*dagsters, "--select", "labels"])
        ]
        assert all(any("Waiting for another run" in line for line in run.stdout) for run in runs)
        with pytest.raises(RowledgerError, match="another run is using"):
            label(folder, store, execution={"lock_wait_minutes": 0})
    with ThreadPoolExecutor() as readers:
        outputs = list(readers.map(lambda run: run.communicate()[0], runs))
    assert [run.returncode for run in runs] == [0, 0], outputs
    assert (len(published(store)), Store(store).release_numbers()) == (24, [1])


@pytest.mark.parametrize("read_only", [True, False])
def test_a_reader_that_holds_the_file_keeps_its_release_and_blocks_nothing(folder, store, read_only):
    label(folder, store, releases={"keep": 2})
    reader = python(
        f"import duckdb, sys; c = duckdb.connect(sys.argv[1], read_only={read_only}); print(flush=True); input();"
        "print(c.sql('SELECT count(*) FROM labels').fetchall()[0][0])",
        store / "labels.duckdb",
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    )
    reader.stdout.readline()
    assert cli("explain", "a-0", "--store", store).exit_code == 0
    for count in (4, 5):
        label(write(folder, books(count=count)), store)
    assert (len(published(store)), Store(store).release_numbers()) == (40, [2, 3])
    assert reader.communicate("\n")[0].split() == ["24"]
