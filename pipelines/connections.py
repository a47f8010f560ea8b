"""Keeps the run history's SQLite files open for the length of a command.

Dagster makes a new engine for each event, and so compiles each statement and checkpoints each file every time.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import dagster as dg
import sqlalchemy

from rowledger.core.files import replacing

_SHARDS = ("conn_string_for_shard", "path_for_shard", "run_connection")
_SCHEMA_QUESTIONS = ("has_table", "has_secondary_index", "has_asset_key_col")


@contextmanager
def kept_open(instance: dg.DagsterInstance) -> Iterator[None]:
    """An instance that keeps its events in another way is left as it is."""
    storage: Any = instance.event_log_storage
    if not all(hasattr(storage, name) for name in (*_SHARDS, *_SCHEMA_QUESTIONS)):
        yield
        return
    with ExitStack() as stack:

        @cache
        def engine(shard: str) -> sqlalchemy.Engine:
            if not (file := Path(storage.path_for_shard(shard))).exists():
                _copy_schema(Path(storage.path_for_shard("index")), file)
            made = sqlalchemy.create_engine(storage.conn_string_for_shard(shard), connect_args={"timeout": 30})
            stack.callback(made.dispose)
            # With a write-ahead log, this can lose the last events in a power cut, and damages nothing.
            sqlalchemy.event.listen(made, "connect", lambda link, _: link.execute("PRAGMA synchronous = NORMAL"))
            return made

        def connect(run_id: str = "index") -> AbstractContextManager[sqlalchemy.Connection]:
            return engine(run_id).begin()

        own = {name: cache(getattr(storage, name)) for name in _SCHEMA_QUESTIONS}
        for name, method in {**own, "run_connection": connect, "index_connection": connect}.items():
            setattr(storage, name, method)
            stack.callback(delattr, storage, name)
        yield


def _copy_schema(index: Path, shard: Path) -> None:
    """A new run's file has the index's tables. Dagster would load all its migrations to stamp it."""
    with replacing(shard) as draft, closing(sqlite3.connect(index, timeout=30)) as source:
        schema = source.execute("SELECT sql FROM sqlite_master WHERE name NOT GLOB 'sqlite_*' ORDER BY type = 'index'")
        with closing(sqlite3.connect(draft)) as made:
            made.executescript(";".join(["PRAGMA synchronous = OFF", "BEGIN", *(text for (text,) in schema)]))
            made.executemany("INSERT INTO alembic_version VALUES (?)", source.execute("SELECT * FROM alembic_version"))
            made.commit()
            made.execute("PRAGMA journal_mode = WAL")
