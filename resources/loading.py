"""Packed documents from the working database or a release. A query costs as much as hundreds, so tenants share one."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from pydantic_core import to_json

from resources.database import Database
from resources.packing import PackedDocument

T = TypeVar("T")

DOCUMENTS_AT_ONCE = 2_000
_REQUESTS_AT_ONCE = 100


def load_documents(database: Database, tenant_id: str, document_ids: Sequence[str]) -> list[PackedDocument]:
    """In the order of their ids."""
    [found] = _load(database, [(tenant_id, document_ids)])
    return list(found.values())


def with_documents(
    database: Database, items: Iterable[T], wanted: Callable[[T], tuple[str, Sequence[str]]]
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


def _load(database: Database, requests: Sequence[tuple[str, Sequence[str]]]) -> list[dict[str, PackedDocument]]:
    tenant_ids = sorted({tenant_id for tenant_id, ids in requests if ids})
    wanted = to_json([{"tenant_id": tenant_id, "ids": ids} for tenant_id, ids in requests]).decode()
    rows = database.rows("queries/documents", wanted=wanted, tenant_ids=tenant_ids) if tenant_ids else []
    found = {row[:2]: PackedDocument(*row[2:]) for row in rows}
    return [
        {each: found[tenant_id, each] for each in sorted(ids) if (tenant_id, each) in found}
        for tenant_id, ids in requests
    ]
