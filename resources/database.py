"""DuckDB, spoken to through the named queries in sql/."""

import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import duckdb
from pydantic_core import to_json

from resources.memory import Allowance

if TYPE_CHECKING:
    from resources.packing import Inserts

T = TypeVar("T")

STORAGE_VERSION = "v1.4.0"
"""The oldest DuckDB that can open the files."""
CHECKPOINT_BYTES = 8 * 2**20
# Small row groups keep a commit cheap, and let a query for one tenant skip the others.
_ROW_GROUP_SIZE = 16_384


def sql_folder() -> Path:
    return Path(__file__).parents[1] / "sql"


@lru_cache
def sql(name: str) -> str:
    """The text of sql/NAME.sql. A query of one line may be given in place of a name."""
    return name if " " in name else (sql_folder() / f"{name}.sql").read_text(encoding="utf-8")


def sql_names(folder: str) -> list[str]:
    return sorted(f"{folder}/{file.stem}" for file in (sql_folder() / folder).glob("*.sql"))


def literal(text: object) -> str:
    """A string for the few statements that take no parameters."""
    return "'" + str(text).replace("'", "''") + "'"


class Database:
    """One connection. Methods take the name of a file in sql/, or a one-line query, and its `$parameters`."""

    def __init__(
        self, connection: duckdb.DuckDBPyConnection, scratch: Path | None = None, allowance: Allowance | None = None
    ) -> None:
        self.connection = connection
        self._scratch, self.allowance = scratch, allowance
        self._parsed: dict[str, list[Any]] = {}
        self.is_suspect = False
        """Set where a failure may have come from damage, so that the next run looks for it."""

    def sibling(self) -> "Database":
        """Another connection, with temporary tables of its own, that shares this one's memory."""
        return Database(self.connection.cursor(), self._scratch, self.allowance)

    def attach(self, path: Path, name: str, *, read_only: bool = False) -> None:
        options = "READ_ONLY" if read_only else f"STORAGE_VERSION '{STORAGE_VERSION}', ROW_GROUP_SIZE {_ROW_GROUP_SIZE}"
        self.connection.execute(f"ATTACH {literal(path)} AS {name} ({options})")

    def execute(self, name: str, /, **parameters: Any) -> duckdb.DuckDBPyConnection:
        """Run each statement of the file; the last one's result can be fetched."""
        for statement in self._statements(name):
            self._run(statement, {key: parameters[key] for key in statement.named_parameters})
        return self.connection

    def _statements(self, name: str) -> list[Any]:
        """Parsing takes longer than running many a query."""
        if name not in self._parsed:
            self._parsed[name] = self.connection.extract_statements(sql(name))
        return self._parsed[name]

    def _run(self, statement: Any, parameters: dict[str, Any] | None = None) -> None:
        self._retried(lambda: self.connection.execute(statement, parameters))

    def _retried(self, work: Callable[[], T]) -> T:
        return self.allowance.retried(work) if self.allowance else work()

    def rows(self, name: str, /, **parameters: Any) -> list[tuple[Any, ...]]:
        return self.execute(name, **parameters).fetchall()

    def records(self, name: str, /, **parameters: Any) -> list[dict[str, Any]]:
        return list(self.stream(name, **parameters))

    def stream(self, name: str, /, **parameters: Any) -> Iterator[dict[str, Any]]:
        """Records a page at a time. No other query may run on this connection meanwhile."""
        result = self.execute(name, **parameters)
        columns = [column[0] for column in result.description]
        while page := result.fetchmany(2048):
            yield from (dict(zip(columns, row, strict=True)) for row in page)

    def count(self, relation: str) -> int:
        return int(self.rows(f"SELECT count(*) FROM {relation}")[0][0])

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """With all the memory that DuckDB may take, so it is for work that does not grow with the store."""
        with self._lifted(), self._transaction():
            yield

    def atomically(self, work: Callable[[], T]) -> T:
        """A transaction that goes through whole tables. It starts again with more memory if the usual is too little."""

        def attempt() -> T:
            with self._transaction():
                return work()

        return self._retried(attempt)

    def change(self, name: str, /, **parameters: Any) -> list[tuple[Any, ...]]:
        """As `rows`, but `atomically`."""
        return self.atomically(lambda: self.rows(name, **parameters))

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        self.connection.begin()
        try:
            yield
        except BaseException:
            self.connection.rollback()
            raise
        with self._lifted():  # It may bring a checkpoint.
            self.connection.commit()

    def checkpoint(self) -> None:
        """With all the memory, since a checkpoint that runs out of it leaves the database unusable."""
        with self._lifted():
            self.connection.execute("CHECKPOINT")

    def _lifted(self) -> AbstractContextManager[None]:
        return self.allowance.lifted() if self.allowance else nullcontext()

    def insert(self, inserts: "Inserts") -> None:
        """Load the rows. Wrap it in a transaction where several tables must change together."""
        with tempfile.TemporaryDirectory(dir=self._scratch) as folder:
            for table, rows in inserts.tables.items():
                file = Path(folder) / f"{table}.jsonl"
                with file.open("wb") as stream:
                    stream.writelines(rows)
                self._run(f"COPY {table} FROM {literal(file)} (FORMAT json)")

    def insert_all(self, pieces: Iterable["Inserts"], most: int | None = None) -> None:
        """Commit the pieces in order, a few megabytes or `most` at a time, and never half of one."""
        for merged in _merged(pieces, most):
            if self.allowance and merged.byte_count >= CHECKPOINT_BYTES:
                self.allowance.shed()
            with self.transaction():
                self.insert(merged)

    def create_views(self) -> None:
        for name in sql_names("views"):
            self.connection.execute(sql(name))

    def has_view(self, view: str, release: str = "labels") -> bool:
        """Whether an attached release has it: one of an earlier version may not."""
        try:
            self.connection.execute(f"FROM {release}.main.{view} LIMIT 0")
        except duckdb.CatalogException:
            return False
        return True

    def write_coverage(self, file: Path) -> None:
        query = sql("queries/coverage").rstrip().rstrip(";")
        self.execute(f"COPY ({query}) TO {literal(file)} (FORMAT parquet)")

    def use_release(self) -> None:
        """Query the release that is attached as `labels`, through today's views whichever version made it."""
        self.connection.execute("USE labels; SET enable_progress_bar = false")
        if not self.has_view("shares"):
            self.execute("queries/before_shares")

    @cached_property
    def _glossary(self) -> dict[str, str]:
        return dict(self.rows("queries/glossary"))

    def meaning(self, view: str, column: str) -> str | None:
        return self._glossary.get(f"{view}.{column}") or self._glossary.get(column)


def key_vendors(database: Database) -> None:
    """Make the temporary table `vendor_keys`, which tells who each printed name is. A bare code stands for itself."""
    from rowledger.core.vendors import vendor_key

    names = database.rows("SELECT DISTINCT vendor FROM internal.invoices")
    keys = [{"vendor": name, "vendor_key": vendor_key(name) or name} for (name,) in names]
    database.execute("steps/key_vendors", keys=to_json(keys).decode())


def _merged(pieces: Iterable["Inserts"], most: int | None) -> Iterator["Inserts"]:
    merged = None
    for count, piece in enumerate(pieces, 1):
        if merged is None:
            merged = piece
        else:
            merged.extend(piece)
        if merged.byte_count >= CHECKPOINT_BYTES or (most and count % most == 0):
            yield merged
            merged = None
    if merged is not None:
        yield merged
