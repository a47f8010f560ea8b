"""The working database, in which a run keeps what it has finished."""

import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import duckdb

from resources.code_keys import source_digest
from resources.database import Database, sql, sql_names
from resources.memory import Allowance
from resources.paths import make_work_dir
from resources.store import NewerStoreError, Store
from rowledger.core.cache import fingerprint
from rowledger.core.files import remove, replacing, stamp

_NO_DAMAGE = ("no space", "disk quota", "permission denied", "read-only file system", "lock", "out of memory")


@contextmanager
def open_state(
    store: Store, memory_mb: int = 512, *, afresh: bool = False, warn: Callable[[str], object] = lambda message: None
) -> Iterator[Database]:
    """Open it under the store's lock, with this version's schema. `afresh` forgets all work, and so does damage."""
    file, scratch = store.work_dir / "state.duckdb", store.scratch_dir
    make_work_dir(store.work_dir)
    remove(scratch)
    scratch.mkdir(parents=True)
    if afresh:
        remove(file)
    was_there, seal = file.exists(), store.work_dir / "state.seal"
    is_sealed = seal.is_file() and seal.read_bytes() == _seal(file)
    remove(seal)
    try:
        database = _opened(store, file, scratch, memory_mb, is_sealed=is_sealed)
    except (duckdb.Error, UnicodeDecodeError) as error:
        if not was_there or re.search(rf"\b({'|'.join(_NO_DAMAGE)})\b", str(error).replace(str(file), ""), re.I):
            raise
        warn(f"{file} is damaged, so this run reads and labels everything again.")
        remove(file)
        database = _opened(store, file, scratch, memory_mb)
    with database.connection:
        yield database
    if not database.is_suspect:
        with suppress(OSError):  # With no seal, or half of one, the next run only takes longer.
            seal.write_bytes(_seal(file))


def _seal(file: Path) -> bytes:
    """Says that this version closed the file in good order, and that nothing has written to it since."""
    return fingerprint(source_digest(), stamp(file), stamp(file.with_name(f"{file.name}.wal"))).encode()


def _opened(store: Store, file: Path, scratch: Path, memory_mb: int, *, is_sealed: bool = False) -> Database:
    with ExitStack() as on_failure:
        connection = on_failure.enter_context(duckdb.connect(config={"threads": 1, "temp_directory": str(scratch)}))
        database = Database(connection, scratch, Allowance(connection, memory_mb))
        # A checkpoint holds all the row groups that it merges.
        connection.execute("SET enable_progress_bar = false; SET max_vacuum_tasks = 1")
        if not file.exists():
            remove(file.with_name(f"{file.name}.wal"))
            with replacing(file) as draft:
                database.attach(draft, "state")
                connection.execute("DETACH state")
        database.attach(file, "state")
        connection.execute("USE state")
        # A block's checksum is tested only when it is read, which would otherwise be in the middle of a step.
        if not is_sealed:
            for (table,) in database.rows("SELECT schema_name || '.' || table_name FROM duckdb_tables()"):
                database.rows(f"SELECT sum(hash(t)) FROM {table} t")
        with database.transaction():
            _migrate(database, store)
            if not is_sealed:
                database.create_views()
        on_failure.pop_all()
        return database


def _migrate(database: Database, store: Store) -> None:
    applied = {name for (name,) in database.rows("steps/applied_migrations")}
    known = sql_names("migrations")
    if unknown := applied.difference(known):
        raise NewerStoreError(store.path, f"it has {min(unknown)}")
    for name in known:
        if name not in applied:
            database.connection.execute(sql(name))
            database.execute("INSERT INTO migrations VALUES ($name)", name=name)
