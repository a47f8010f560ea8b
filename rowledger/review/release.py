"""What the page needs of a store."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any, NamedTuple, Protocol

from rowledger.core.records import CompanyList
from rowledger.review.cases import Case
from rowledger.review.decisions import Key
from rowledger.review.queue import OpenInvoice
from rowledger.review.search import Index


class Manifest(NamedTuple):
    version: str
    """Changes when the release does."""
    decided_until: datetime
    """What was decided from then on is not in it."""
    threshold: float
    batch_size: int
    """As many of a tenant's newest invoices teach."""
    scores: list[dict[str, Any]]


class CurrentRelease(Protocol):
    """The current release of a store."""

    def manifest(self) -> Manifest: ...

    def line_counts(self) -> dict[str, int]:
        """For each tenant, in order."""

    def open_invoices(self, also: Sequence[Key], *, only: bool = False) -> list[OpenInvoice]:
        """Those with a line that is not accepted, and those named, if they are booked; or `only` the latter."""

    def index(self) -> Index: ...

    def cases(self, keys: Sequence[Key]) -> Iterator[Case]:
        """Those of the invoices that exist."""

    def opened(self, key: Key) -> tuple[Case, dict[str, list[dict[str, Any]]]] | None:
        """One invoice as the next run will read it, before corrections, with its `vouchers` and `history` if any."""

    def lists(self, tenant_id: str) -> list[CompanyList]:
        """The company's own, as the last run had them."""

    def draw(self, tenant_id: str, spent: Sequence[tuple[str, str, int]]) -> tuple[str, str, int] | None:
        """A random line with accepted links that no reviewer made. An empty `tenant_id` allows all."""

    def unpaired(self, kind: str) -> list[dict[str, Any]]:
        """The vouchers, or the invoices, that lack a partner."""

    def source(self, sha256: str) -> bytes | None:
        """A file from the archive."""
