"""The tables of the next release, copied into a file of their own. A local worker copies the large ones ahead."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

import duckdb

from resources.database import Database
from resources.executor import Executor
from resources.lending import Loan
from resources.run import Run
from resources.store import COVERAGE, DATASET, Store
from rowledger.core.files import remove

_SETTLED = {
    "invoices", "journal_lines", "voucher_pairs", "readings", "invoice_rows", "results", "line_results", "links"
}  # fmt: skip
"""Large tables that no step after labelling writes to."""


class Table(NamedTuple):
    name: str
    columns: str
    values: str


def published_tables(database: Database) -> list[Table]:
    return [Table(*row) for row in database.rows("steps/published_tables")]


def draft_dir(store: Store) -> Path:
    """Not in the release's folder, since DuckDB cannot write to every path that a store may have."""
    return store.scratch_dir / "draft"


def digests_of(database: Database, tables: Sequence[Table]) -> dict[str, str | None]:
    sums = (f"(SELECT sum(hash(t))::VARCHAR FROM internal.{name} t) AS {name}" for name, *_ in tables)
    return database.records(f"SELECT {', '.join(sums)}")[0]


def begin_draft(database: Database, folder: Path) -> None:
    remove(folder)
    folder.mkdir()
    database.write_coverage(folder / COVERAGE)


@contextmanager
def extended_draft(database: Database, folder: Path, tables: Sequence[Table]) -> Iterator[Database]:
    """The draft, with these of the database's tables added to it."""
    [(source,)] = database.rows("SELECT current_database()")
    draft = database.sibling()
    with draft.connection:
        draft.attach(folder / DATASET, "draft")
        creates = (f"CREATE TABLE internal.{table.name} ({table.columns})" for table in tables)
        opening = "SET enable_progress_bar = false; USE draft; BEGIN; CREATE SCHEMA IF NOT EXISTS internal"
        draft.connection.execute(";".join([opening, *creates, "COMMIT"]))
        for name, _, values in tables:
            draft.execute(f"INSERT INTO internal.{name} SELECT {values} FROM {source}.internal.{name}")
        yield draft
        draft.execute("CHECKPOINT draft")
    database.execute("DETACH draft")


@contextmanager
def drafting_ahead(run: Run, executor: Executor, loan: Loan | None) -> Iterator[None]:
    """With a loan of the labelled working data, one worker begins the draft while the others do the block's tasks."""
    if not loan:
        yield
        return
    folder, tables = draft_dir(run.store), [each for each in published_tables(run.database) if each.name in _SETTLED]
    run.drafted = {}
    run.closing.callback(remove, folder)
    with executor.beside(partial(_draft_borrowed, loan, folder), [tables]) as results:
        yield
    [run.drafted] = results


def _draft_borrowed(loan: Loan, folder: Path, tables: list[Table]) -> dict[str, str | None]:
    """A failure, such as a full disk, is for publishing to report if it meets the same."""
    try:
        database = loan.open()
        with database.connection:
            begin_draft(database, folder)
            with extended_draft(database, folder, tables):
                return digests_of(database, tables)
    except (duckdb.Error, OSError):
        remove(folder)
        return {}
