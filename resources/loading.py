"""Packed documents from the working database or a release, for many tenants at once."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, TypeVar

from pydantic_core import to_json

from resources.database import Database
from resources.lending import Loan, borrow
from resources.packing import PackedDocument
from resources.paging import Row, in_parts

T = TypeVar("T")
_Request = tuple[str, Sequence[str]]
Fetch = Callable[[], dict[str, PackedDocument]]
"""Gives a task its documents by id, whether they travelled with it or lie in a file that was lent."""

DOCUMENTS_AT_ONCE = 4_000
_REQUESTS_AT_ONCE = 200
_DOCUMENTS_PER_TASK = 200


def load_documents(database: Database, tenant_id: str, document_ids: Sequence[str]) -> list[PackedDocument]:
    """In the order of their ids."""
    return list(_load_one(database, (tenant_id, document_ids)).values())


def with_documents(
    database: Database, items: Iterable[T], wanted: Callable[[T], _Request]
) -> Iterator[tuple[T, dict[str, PackedDocument]]]:
    """Each item with the documents whose tenant and ids `wanted` gives for it, in the order of their ids."""
    held: list[T] = []
    count = 0
    for item in items:
        held.append(item)
        count += len(wanted(item)[1])
        if count >= DOCUMENTS_AT_ONCE or len(held) == _REQUESTS_AT_ONCE:
            yield from zip(held, _load(database, list(map(wanted, held))), strict=True)
            held, count = [], 0
    yield from zip(held, _load(database, list(map(wanted, held))), strict=True)


def for_tasks(
    database: Database, loan: Loan | None, items: Iterable[T], wanted: Callable[[T], _Request]
) -> Iterator[tuple[T, Fetch]]:
    """As `with_documents`, but with a loan it is the worker that fetches them."""
    if loan:
        return ((item, partial(borrow, loan, _load_one, wanted(item))) for item in items)
    return ((item, partial(dict, found)) for item, found in with_documents(database, items, wanted))


def in_tasks(
    database: Database, loan: Loan | None, rows: Iterable[Row], load: Callable[[Database, list[Row]], Iterable[T]]
) -> Iterator[Callable[[], Iterable[T]]]:
    """For a step that takes documents one by one, and has a row for each. `load` fetches what a page of rows needs."""
    if loan:
        return (partial(borrow, loan, load, part) for part in in_parts(rows, _DOCUMENTS_PER_TASK))
    pages = (load(database, page) for page in in_parts(rows, DOCUMENTS_AT_ONCE))
    return (partial(list, part) for page in pages for part in in_parts(page, _DOCUMENTS_PER_TASK))


def with_unlabelled(database: Database, rows: Sequence[Row]) -> list[tuple[Row, PackedDocument]]:
    """Each row, which begins with a tenant and a document, with that document but not its result."""
    found = _parts(database, rows, with_results=False)
    return [(row, PackedDocument(*own)) for row, own in zip(rows, found, strict=True)]


def load_invoices(database: Database, keys: Sequence[tuple[str, str]]) -> dict[tuple[str, str], list[str]]:
    """The packed invoice and its packed lines, by tenant and document."""
    found = _parts(database, keys, with_readings=False, with_results=False)
    return {key: own[:2] for key, own in zip(keys, found, strict=True)}


def _load_one(database: Database, request: _Request) -> dict[str, PackedDocument]:
    return _load(database, [request])[0]


def _load(database: Database, requests: Sequence[_Request]) -> list[dict[str, PackedDocument]]:
    keys = [(tenant_id, each, at) for at, (tenant_id, ids) in enumerate(requests) for each in sorted(ids)]
    found: list[dict[str, PackedDocument]] = [{} for _ in requests]
    for (_, document_id, at), own in zip(keys, _parts(database, keys), strict=True):
        if own[0] and own[2]:
            found[at][document_id] = PackedDocument(*own)
    return found


def _parts(
    database: Database, keys: Sequence[Row], *, with_readings: bool = True, with_results: bool = True
) -> list[list[Any]]:
    """For each tenant and document, the fields of a PackedDocument, with None for those that it lacks."""
    if not keys:
        return []
    tenants, ids = [key[0] for key in keys], [key[1] for key in keys]
    found: list[list[Any]] = [[None] * len(PackedDocument._fields) for _ in keys]
    for position, field, packed, lines in database.rows(
        "queries/documents",
        wanted=to_json({"tenants": tenants, "ids": ids}).decode(),
        tenant_ids=sorted(set(tenants)),
        with_readings=with_readings,
        with_results=with_results,
    ):
        found[position][field] = packed
        if lines:
            found[position][1] = lines
    return found
