"""Child processes for test_faults.py."""

import os
import signal
import subprocess
import sys
from pathlib import Path

from resources import database
from resources.steps import arrivals
from resources.store import Store
from rowledger.core import files
from tests.app.books import books, cli, label, published, take, write


def kill_at_every_step(folder, store, old, new):
    """Kill a run at the first write that no run was killed at yet, until one gets through. Prints the kills."""
    log = store.parent / "kills.txt"
    log.write_text("")
    while True:
        child = os.fork()
        if not child:
            _arm(log)
            take(store)
            os._exit(0)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        if status != -signal.SIGKILL:
            sys.exit(status)
        # In a child too, as DuckDB's threads do not survive a fork.
        if not (reader := os.fork()):
            os._exit(published(store) not in (published(old), published(new)))
        assert os.waitpid(reader, 0)[1] == 0, log.read_text()


def _arm(log):
    seen = log.read_text().splitlines()

    def die_after(owner, name, describe):
        original = getattr(owner, name)

        def wrapper(*arguments, **options):
            result = original(*arguments, **options)
            if (point := describe(*arguments, **options)) and point not in seen:
                log.write_text("\n".join([*seen, point]))
                os.kill(os.getpid(), signal.SIGKILL)
            return result

        setattr(owner, name, wrapper)

    def write_point(_, name, /, **parameters):
        name = name.partition(".")[0] if " FROM state." in name else name  # One table of a draft stands for all.
        is_write = any(word in database.sql(name) for word in ("DELETE", "INSERT", "CREATE TABLE internal"))
        batches = (f"{each['tenant_id']} {each['number']}" for each in parameters.get("done", ()))
        return is_write and " ".join([name, *batches])

    die_after(database.Database, "execute", write_point)
    die_after(database.Database, "insert", lambda _, inserts: " ".join(sorted(inserts.tables)))
    die_after(files, "_flush", lambda path: f"flush {path.name}")
    die_after(Path, "replace", lambda path, target: f"rename to {target.name}")
    die_after(Path, "symlink_to", lambda path, target: "symlink")


def fill_the_disk(folder, disk, fresh):
    """Run on a small disk with ever more room, until a run publishes. Needs a mount namespace of its own."""
    from tests.app.runs import materialize  # The kill test forks, and is quicker without Dagster.

    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=96m", "tmpfs", disk], check=True)
    store = disk / "store"
    assert cli("run", folder, "--store", store).exit_code == 0
    old = published(store)
    label(write(folder, books(count=4)), fresh)
    for room in (0, 2**19, 2**21, 2**22, 2**26):
        (disk / "filler").unlink(missing_ok=True)
        free = os.statvfs(disk)
        (disk / "filler").write_bytes(bytes(max(0, free.f_bavail * free.f_frsize - room)))
        if room == 2**19:
            assert not materialize(store, ["source_files", "labels"])[0].success
        result = cli("run", "--store", store)
        print(room, result.exit_code, repr(result.output))
        assert [row[:5] for row in published(store)] in ([r[:5] for r in each] for each in (old, published(fresh)))
        assert all(release.counts for release in Store(store).releases())
    assert (result.exit_code, len(published(store))) == (0, 32)


if __name__ == "__main__":
    arrivals.STILL_SECONDS = 0
    globals()[sys.argv[1]](*map(Path, sys.argv[2:]))
