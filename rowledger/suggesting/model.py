"""One tenant's model."""

from collections.abc import Collection, Iterator, Sequence
from datetime import date
from decimal import Decimal
from functools import cached_property
from typing import Any

from pydantic import BaseModel, Field, model_validator

from rowledger.core.records import CompanyList
from rowledger.core.text import fold
from rowledger.history.books import LABELS
from rowledger.history.cues import cues_of
from rowledger.history.lists import Directory
from rowledger.history.practice import Practice
from rowledger.history.tallies import Weights, best, shares
from rowledger.suggesting.categories import Categories
from rowledger.suggesting.forecast import Forecast, Guess, Items
from rowledger.suggesting.migration import migrated
from rowledger.suggesting.steadiness import Steadiness
from rowledger.tax.rates import deductible_pct
from rowledger.vendor_list import VendorFacts

_TENANT_WIDE = 0.2
"""How many invoices' worth the tenant's practice with all its vendors says about one of them."""
_TRADE_WIDE = 0.4
"""The same for the others of its trade."""
_UNSEEN = 0.1
"""How many invoices' worth it is that the vendor has a way which none of them has shown."""


class Model(BaseModel):
    """What a tenant's labels teach. `model_dump_json` stores it, and `model_validate_json` loads it."""

    forecasts: dict[str, Forecast] = {}
    """For accounts and for departments."""
    bare: list[str] = []
    """The accounts that are booked without a department, where others have one."""
    bare_with: dict[str, list[str]] = {}
    """For each vendor, the accounts that are so only on its invoices."""
    lists: list[CompanyList] = []
    """The company's lists, if they give any account or department."""
    tenant: Practice = Field(default_factory=Practice)
    vendors: dict[str, Practice] = {}
    steadiness: Steadiness = Field(default_factory=Steadiness)
    categories: Categories = Field(default_factory=Categories)
    listed: VendorFacts = Field(default_factory=VendorFacts)
    exchange_rates: dict[str, Decimal] = {}
    """The latest that was booked, under a name such as `USD/JPY`."""
    payable: str = ""
    """The account on the other side of the latest voucher that named one."""

    @model_validator(mode="before")
    @classmethod
    def _from_format_1(cls, stored: Any) -> Any:
        return migrated(stored) if isinstance(stored, dict) and "accounts" in stored else stored

    @cached_property
    def _directories(self) -> dict[str, Directory]:
        return {
            kind: Directory(self.lists, sorted({*each.overall, *_unbooked(self.lists, each.overall)}), kind)
            for kind, each in self.forecasts.items()
        }

    def usual(self, vendor: str, kind: str) -> Weights:
        """How likely each account or department is for a row of this vendor's, whatever it says."""
        return self.forecasts[kind].usual(vendor, self.listed.peers(vendor))

    def guesses(self, items: Items) -> Iterator[tuple[Guess, Guess]]:
        """Each item's account and department."""
        cues = cues_of([items.rows], [items.vendor])
        accounts, departments = (
            self.forecasts[kind].guesses(items, cues, self.usual(items.vendor, kind), self._directories[kind], kind)
            for kind in LABELS
        )
        for account, department in zip(accounts, departments, strict=True):
            yield account, Guess({"": 1.0}) if self.is_bare(items.vendor, best(account.weights)) else department

    def is_bare(self, vendor: str, account: str) -> bool:
        return account in self.bare or account in self.bare_with.get(vendor, ())

    def months_to(self, on: date | None) -> float:
        """From the end of the books, and at least one."""
        until = self.forecasts["account"].until
        return max((on - until).days / 30, 1) if on and until else 1

    def unchanged(self, vendor: str, on: date | None, *, is_convention: bool) -> float:
        """The probability that on that day the vendor is still booked as its invoices have shown."""
        months = self.months_to(on)
        count = self.vendors[vendor].invoice_count if vendor in self.vendors else 0
        steady = self.steadiness.of_coding(vendor, months) * (count + 1) / (count + 1 + _UNSEEN)
        return steady * self.steadiness.of_convention(months) if is_convention else steady

    def exchange(self, vendor: str, currency: str) -> tuple[str, Decimal | None]:
        """The currency in which such an invoice is booked, and the latest rate if that is another."""
        booked = self.vendors[vendor].currencies.get(currency) if vendor in self.vendors else None
        booked = booked or self.tenant.currencies.get(currency, currency)
        rate = self.exchange_rates.get(f"{currency}/{booked}")
        return booked if rate else currency, rate

    def answers(self, vendor: str, question: str) -> Weights:
        """The probability of each answer to a question of `Practice`."""
        weights = dict(self.vendors[vendor].evidence.get(question, {})) if vendor in self.vendors else {}
        peers = [self.vendors[peer] for peer in self.listed.peers(vendor) if peer in self.vendors]
        for practice, weight in [(self.tenant, _TENANT_WIDE), *((peer, _TRADE_WIDE / len(peers)) for peer in peers)]:
            for answer, share in shares(practice.evidence.get(question, {})).items():
                weights[answer] = weights.get(answer, 0.0) + weight * share
        return shares(weights)

    def usually(self, vendor: str, question: str, default: str = "") -> str:
        return best(self.answers(vendor, question)) or default

    def deductible_pct(self, vendor: str, on: date | None) -> Decimal | None:
        """The share of an unregistered vendor's tax that may be deducted on that day. None for any other vendor."""
        booked, is_registered = self._booked_share(vendor, on), self.listed.is_registered(vendor, on or date.today())
        if is_registered is None or is_registered == (booked is None):
            return booked
        return None if is_registered else deductible_pct(on or date.today())

    def is_list_against_books(self, vendor: str, on: date | None) -> bool:
        """Whether the vendor list and the vendor's latest invoice differ on its registration."""
        return vendor in self.vendors and self.deductible_pct(vendor, on) != self._booked_share(vendor, on)

    def _booked_share(self, vendor: str, on: date | None) -> Decimal | None:
        if self.categories.codes:
            return self.categories.deductible_pct(vendor, on)
        # A model of format 1 knows no categories until the next run trains it again.
        own = self.vendors[vendor].evidence.get("deductible", {}) if vendor in self.vendors else {}
        return deductible_pct(on or date.today()) if best(own) else None


def _unbooked(lists: Sequence[CompanyList], labels: Collection[str]) -> Iterator[str]:
    """The names that lists have in a column of the books' labels, and the books have not used, as a new department."""
    known = {fold(label) for label in labels} - {""}
    for cells in (column for each in lists for column in zip(*each.records, strict=True)):
        if 3 * sum(fold(cell) in known for cell in cells) >= len(cells):
            yield from (
                cell for cell in set(cells) if not any(name in fold(cell) or fold(cell) in name for name in known)
            )
