"""Long results, a page at a time. A query costs as much as hundreds of rows, so tenants share one."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, TypeVar

from resources.database import Database

T = TypeVar("T")
Row = tuple[Any, ...]

_ROWS_AT_ONCE = 8_192
_BATCHES_AT_ONCE = 32


def paged(database: Database, table: str, columns: str = "*", *, has_batches: bool = False) -> Iterator[Row]:
    """The rows of a temporary table that was written once, in their order. Other queries may run meanwhile.

    A table that `has_batches` lists hundreds of documents in a row.
    """
    size = _BATCHES_AT_ONCE if has_batches else _ROWS_AT_ONCE
    query = f"SELECT {columns} FROM {table} WHERE rowid >= $start AND rowid < $stop"
    # Within the transaction that made the table, its row ids do not start at 0.
    [(first, count)] = database.rows(f"SELECT coalesce(min(rowid), 0), count(*) FROM {table}")
    for start in range(first, first + count, size):
        yield from database.rows(query, start=start, stop=start + size)


def in_parts(items: Iterable[T], size: int) -> Iterator[list[T]]:
    rest = iter(items)
    while part := list(islice(rest, size)):
        yield part
