"""How much memory DuckDB may take. It fills whatever it is allowed with blocks that it will not read again."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

import duckdb

_USUAL_MB = 128


class Allowance:
    """Holds DuckDB to a little, and gives it `most_mb` only where it needs more or cannot be asked again."""

    def __init__(self, connection: duckdb.DuckDBPyConnection, most_mb: int, usual_mb: int | None = None) -> None:
        # A connection of its own, as a statement would end the other's transaction or its result.
        self._connection, self.most_mb = connection.cursor(), most_mb
        self._usual_mb, self._is_lifted = usual_mb or _USUAL_MB, False
        self._limit(self._usual_mb)

    def lift(self) -> bool:
        """Until `lower`, which a run never calls. Says whether that is more than before."""
        was_lifted, self._is_lifted = self._is_lifted, True
        self._limit(self.most_mb)
        return not was_lifted

    def lower(self) -> None:
        """Undo `lift`."""
        if self._is_lifted:
            self._is_lifted = False
            with suppress(duckdb.OutOfMemoryException):
                self._limit(self._usual_mb)

    @contextmanager
    def lifted(self) -> Iterator[None]:
        self._limit(self.most_mb)
        yield
        if not self._is_lifted:
            with suppress(duckdb.OutOfMemoryException):
                self._limit(self._usual_mb)

    def _limit(self, megabytes: int) -> None:
        self._connection.execute(f"SET memory_limit = '{min(megabytes, self.most_mb)}MB'")
