"""How much memory DuckDB may take. It fills whatever it is allowed with blocks that it will not read again."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar

import duckdb

T = TypeVar("T")

_USUAL_MB = 128
_MANY_MB = 64
_LEAST_MB = 32


class Allowance:
    """Holds DuckDB to a little, and gives it up to `most_mb` only while it needs more or cannot be asked again."""

    def __init__(self, connection: duckdb.DuckDBPyConnection, most_mb: int, usual_mb: int | None = None) -> None:
        # A connection of its own, as a statement would end the other's transaction or its result.
        self._connection, self.most_mb = connection.cursor(), most_mb
        self._usual_mb, self._limit_mb, self._holds = usual_mb or _USUAL_MB, 0, 0
        self._limit(self._usual_mb)

    def retried(self, work: Callable[[], T]) -> T:
        """With twice the memory each time that it runs out. Within other work, it is that which starts again."""
        self._lower(self._usual_mb)  # Only now, as what needed more may have had rows to fetch.
        while True:
            try:
                with self._held():
                    return work()
            except duckdb.OutOfMemoryException:
                if self._holds or self._limit_mb == self.most_mb:
                    raise
                self._limit(2 * self._limit_mb)

    @contextmanager
    def lifted(self) -> Iterator[None]:
        """The limit stays up until the next query, as DuckDB hands its free memory to the system with each change."""
        if self._limit_mb > self._usual_mb:
            self.shed()
        self._limit(self.most_mb)
        with self._held():
            yield

    def shed(self) -> None:
        """Drop the blocks that it holds if they are many, so that large work does not come on top of them."""
        if not self._holds and self._held_mb() > _MANY_MB:
            self._lower(_LEAST_MB)

    def _held_mb(self) -> float:
        [(byte_count,)] = self._connection.execute("SELECT sum(memory_usage_bytes) FROM duckdb_memory()").fetchall()
        return float(byte_count / 2**20)

    @contextmanager
    def _held(self) -> Iterator[None]:
        self._holds += 1
        try:
            yield
        finally:
            self._holds -= 1

    def _lower(self, megabytes: int) -> None:
        if not self._holds:
            with suppress(duckdb.OutOfMemoryException):
                self._limit(megabytes)

    def _limit(self, megabytes: int) -> None:
        if (megabytes := min(megabytes, self.most_mb)) != self._limit_mb:
            self._connection.execute(f"SET memory_limit = '{megabytes}MB'")
            self._limit_mb = megabytes
