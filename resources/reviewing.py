"""A store's current release and its log of decisions, as the review page needs them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from itertools import groupby
from threading import Lock
from typing import Any, TypeVar

from resources.archive import Archive
from resources.database import Database
from resources.packing import COMPANY_LIST, INVOICE, LABELLED, LINES, READING
from resources.review_files import decision_log, lists_file
from resources.store import Store
from resources.vouchers import booking_of
from rowledger.core.records import CompanyList
from rowledger.documents import Document
from rowledger.review.cases import Case
from rowledger.review.decisions import Key
from rowledger.review.queue import OpenInvoice
from rowledger.review.release import Manifest
from rowledger.review.search import Index, Listed
from rowledger.review.service import ReviewService
from rowledger.tables import read_tables

T = TypeVar("T")
_KEPT_OPEN = 50


def open_review(store: Store) -> ReviewService:
    """Raises RowledgerError if nothing is published."""
    store.release()
    return ReviewService(StoreRelease(store), decision_log(store))


class StoreRelease:
    """Opens the release for each query, so that it follows runs and rollbacks and holds no lock between them."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._kept: tuple[str, dict[object, Any]] = ("", {})

    def manifest(self) -> Manifest:
        release, file = self._store.release(), lists_file(self._store)
        published = datetime.fromisoformat(release.published_at)
        # A run writes that file as it takes in the decisions, which may be long before it publishes.
        taken_in = datetime.fromtimestamp(int(file.stat().st_mtime), UTC) if file.exists() else published
        return Manifest(
            f"{release.number} {release.content_fingerprint}",
            min(published, taken_in),
            release.settings["labelling"]["threshold"],
            release.settings["labelling"]["batch_size"],
            release.scores,
        )

    def line_counts(self) -> dict[str, int]:
        return self._once("lines", lambda database: dict(database.rows("review/line_counts")))

    def open_invoices(self, also: Sequence[Key], *, only: bool = False) -> list[OpenInvoice]:
        keys = {"tenant_ids": [key[0] for key in also], "document_ids": [key[1] for key in also]}
        found = self._records("review/named_invoices" if only else "review/open_invoices", **keys)
        return [OpenInvoice(**each) for each in found]

    def index(self) -> Index:
        return self._once("index", lambda db: Index((Listed(*row), text) for *row, text in db.rows("review/texts")))

    def cases(self, keys: Sequence[Key]) -> Iterator[Case]:
        opened = self._of_release().get("opened", {})
        if len(keys) == 1 and (found := opened.get(keys[0])):
            yield found[0]
        elif keys:
            with self._store.open_release() as database:
                yield from _load(database, keys)

    def opened(self, key: Key) -> tuple[Case, dict[str, list[dict[str, Any]]]] | None:
        # Each click on a row asks for the same invoice again.
        kept = self._of_release()
        if found := kept.get("opened", {}).get(key):
            return found  # type: ignore[no-any-return]
        with self._store.open_release() as database:
            for case in list(_load(database, [key])):
                stored = replace(case.stored, reading=read_tables(case.stored.invoice))
                found = replace(case, stored=stored), booking_of(database, *key)
                kept["opened"] = dict([*kept.get("opened", {}).items(), (key, found)][-_KEPT_OPEN:])
                return found
        return None

    def lists(self, tenant_id: str) -> list[CompanyList]:
        file = lists_file(self._store)
        lists = map(COMPANY_LIST.unpack, file.read_text(encoding="ascii").split() if file.exists() else ())
        return [each for each in lists if each.tenant_id in ("", tenant_id)]

    def draw(self, tenant_id: str, spent: Sequence[tuple[str, str, int]]) -> tuple[str, str, int] | None:
        columns = {name: [key[at] for key in spent] for at, name in enumerate(("tenant_ids", "document_ids", "lines"))}
        for each in self._records("review/draw_for_audit", tenant_id=tenant_id, **columns):
            return each["tenant_id"], each["document_id"], each["journal_idx"]
        return None

    def unpaired(self, kind: str) -> list[dict[str, Any]]:
        return self._once(kind, lambda database: database.records("review/unpaired", kind=kind))

    def source(self, sha256: str) -> bytes | None:
        return Archive(self._store).read(sha256)

    def _of_release(self) -> dict[object, Any]:
        if self._kept[0] != (version := self.manifest().version):
            self._kept = version, {}
        return self._kept[1]

    def _once(self, name: str, query: Callable[[Database], T]) -> T:
        kept = self._of_release()
        with kept.setdefault((name, "lock"), Lock()):
            if name not in kept:
                with self._store.open_release() as database:
                    kept[name] = query(database)
        found: T = kept[name]
        return found

    def _records(self, name: str, **parameters: Any) -> list[dict[str, Any]]:
        with self._store.open_release() as database:
            return database.records(name, **parameters)


def _load(database: Database, keys: Sequence[Key]) -> Iterator[Case]:
    for tenant_id, own in groupby(sorted(keys), lambda key: key[0]):
        rows = database.rows("review/cases", tenant_id=tenant_id, ids=[key[1] for key in own])
        for invoice, lines, reading, labelled, files in rows:
            document = Document(INVOICE.unpack(invoice), LINES.unpack(lines), READING.unpack(reading))
            yield Case(document, LABELLED.unpack(labelled) if labelled else None, files or {})
