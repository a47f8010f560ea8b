"""The tax rates that the law sets, by date."""

import tomllib
from collections.abc import Mapping, Sequence
from datetime import date
from decimal import Decimal
from functools import cache
from importlib.resources import files

from rowledger.core.records import Invoice

LOCAL_RATE_CURRENCIES = frozenset({"USD", "CAD"})
"""Where sales tax is set locally, so that any rate with up to three decimals is plausible."""


def usual_rates_pct(currency: str, on: date | None = None) -> tuple[Decimal, ...]:
    """The rates in force on that day, or else the latest, where the currency is at home. The standard one is first."""
    periods = _table().get(currency, {})
    start = max((day for day in periods if on is None or day <= on.isoformat()), default=None)
    return tuple(map(Decimal, periods[start])) if start else ()


def deductible_pct(on: date) -> Decimal | None:
    """The share of an unregistered vendor's tax that may be deducted in Japan; None before vendors registered."""
    steps = _table()["deductible"]
    start = max((day for day in steps if day <= on.isoformat()), default=None)
    return Decimal(steps[start][0]) if start else None


def undeductible_shares() -> list[Decimal]:
    """What stays in the expense in each of the transitional periods, from 0 to 1."""
    return [1 - Decimal(pct) / 100 for [pct] in _table()["deductible"].values() if Decimal(pct)]


def rates_in_force(invoice: Invoice) -> tuple[Decimal, ...]:
    """The rates to try for an invoice that prints none: those of the settings, or else of the built-in table."""
    return invoice.usual_rates_pct or usual_rates_pct(invoice.currency.strip().upper(), invoice.issue_date)


def former_rates_pct(invoice: Invoice) -> tuple[Decimal, ...]:
    """Earlier standard rates, the latest first. A lease goes on billing at the rate of the day that it was signed."""
    periods = sorted(_table().get(invoice.currency.strip().upper(), {}).items(), reverse=True)
    return tuple(Decimal(rates[0]) for day, rates in periods if day <= (invoice.issue_date or date.max).isoformat())


def with_own_rates(invoice: Invoice, own: Mapping[str, Mapping[date, Sequence[Decimal]]]) -> Invoice:
    """The invoice with the user's rates, unless a later period of the built-in table has begun by its day."""
    currency, on = invoice.currency.strip().upper(), invoice.issue_date or date.max
    start = max((day for day in own.get(currency, ()) if day <= on), default=None)
    if start is None or any(start.isoformat() < day <= on.isoformat() for day in _table().get(currency, ())):
        return invoice
    return invoice.model_copy(update={"usual_rates_pct": tuple(own[currency][start])})


@cache
def _table() -> dict[str, dict[str, list[str]]]:
    return tomllib.loads(files(__package__).joinpath("rates.toml").read_text("utf-8"))
