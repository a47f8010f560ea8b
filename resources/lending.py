"""Database files that local workers read themselves, which spares the run's own process fetching and sending."""

import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, TypeVar

import duckdb

from resources.database import Database
from resources.executor import Executor
from resources.memory import Allowance
from resources.store import READER_MB
from rowledger.core.files import remove

T = TypeVar("T")
R = TypeVar("R")

_SHARE_WORTH_A_COPY = 0.25
"""Of the store's invoices. A night that needs fewer is quicker to send them."""
_LARGEST_TENANT = 60_000
"""Invoices. A task's query may scan its whole tenant, so for a larger one the run's few long queries cost less."""
_KEPT_OPEN_MB = 32
"""Tasks come in the order of the file, so a worker gains nothing by keeping more of it."""


class Loan(NamedTuple):
    """A file that nothing writes to, and a folder that lasts as long as the loan."""

    file: Path
    folder: Path
    memory_mb: int

    def open(self, usual_mb: int | None = None) -> Database:
        spill = self.folder / uuid.uuid4().hex
        connection = duckdb.connect(config={"threads": 1, "temp_directory": str(spill)})
        database = Database(connection, allowance=Allowance(connection, self.memory_mb, usual_mb))
        database.attach(self.file, "labels", read_only=True)
        database.use_release()
        return database


def borrow(loan: Loan, read: Callable[[Database, T], R], wanted: T) -> R:
    """For a worker's many small tasks. The file stays open, as opening it takes longer than a query."""
    return read(_kept_open(loan), wanted)


@lru_cache(1)
def _kept_open(loan: Loan) -> Database:
    return loan.open(_KEPT_OPEN_MB)


@contextmanager
def lend_release(release: Database, executor: Executor) -> Iterator[Loan | None]:
    """None where the workers cannot reach it."""
    if not (scratch := executor.shared_folder):
        yield None
        return
    with _loan(release, scratch) as loan:
        yield loan


@contextmanager
def lend_state(database: Database, executor: Executor, document_count: int) -> Iterator[Loan | None]:
    """A copy of all that is committed, since DuckDB lets nobody read a file that is open for writing.

    None where the workers cannot reach it, where sending costs less, or where the disk has no room.
    """
    scratch = executor.shared_folder
    if not (scratch and _is_worth_a_copy(database, document_count)):
        yield None
        return
    database.checkpoint()  # So the file alone has everything, and no worker replays a log.
    with _loan(database, scratch) as loan:
        # By a worker, since a process loses its lock on a file when it closes any handle to it.
        [copy] = executor.map(_copy, [loan])
        yield loan._replace(file=copy) if copy else None


def _is_worth_a_copy(database: Database, document_count: int) -> bool:
    sizes = [size for (size,) in database.rows("SELECT count(*) FROM internal.invoices GROUP BY tenant_id")]
    return document_count > _SHARE_WORTH_A_COPY * sum(sizes) and max(sizes, default=0) <= _LARGEST_TENANT


@contextmanager
def _loan(database: Database, scratch: Path) -> Iterator[Loan]:
    [(file,)] = database.rows("SELECT path FROM duckdb_databases() WHERE database_name = current_database()")
    (folder := scratch / uuid.uuid4().hex).mkdir()
    try:
        yield Loan(Path(file), folder, database.allowance.most_mb if database.allowance else READER_MB)
    finally:
        shutil.rmtree(folder, ignore_errors=True)  # After a failure, a worker may still be at work in it.


def _copy(loan: Loan) -> Path | None:
    copy = loan.folder / loan.file.name
    try:
        shutil.copyfile(loan.file, copy)
    except OSError:
        remove(loan.folder)
        return None
    return copy
