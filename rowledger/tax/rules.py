"""Tax rules in exact arithmetic, and what a journal line's tax code says about them."""

import re
import unicodedata
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple

from rowledger.tax.rates import deductible_pct
from rowledger.vocabulary import tax_codes


class Rounding(StrEnum):
    """Every mode works on the magnitude, so that a credit note cancels its invoice."""

    DOWN = "down"
    HALF_UP = "half_up"
    UP = "up"
    HALF_DOWN = "half_down"
    """What rounding the tax half up does to the net amount."""


class Basis(StrEnum):
    """How the booked amount relates to the printed one."""

    AS_PRINTED = "as_printed"
    GROSS_COLUMN = "gross_column"
    ADD_TAX = "add_tax"
    REMOVE_TAX = "remove_tax"
    TRANSITIONAL = "transitional"
    """Net books keep in the expense the tax that an unregistered vendor's invoice does not let them deduct."""
    KEPT_TAX = "kept_tax"
    """The tax that the voucher's tax lines do not take stays in the expense."""


class Level(StrEnum):
    """Where rounding happens."""

    RATE = "rate"
    ROW = "row"
    UNIT = "unit"
    SUBTOTAL = "subtotal"
    """As for each rate, but fractions of a unit are rounded away before tax as well."""


class TaxRule(NamedTuple):
    """One way to get from printed amounts to a booked one."""

    basis: Basis
    level: Level
    rounding: Rounding

    @property
    def name(self) -> str:
        return f"{self.basis}/{self.level}/{self.rounding}"


_USUAL = (Rounding.DOWN, Rounding.HALF_UP, Rounding.UP)
RULES = tuple(
    TaxRule(basis, level, rounding)
    for basis, levels, roundings in (
        (Basis.AS_PRINTED, (Level.RATE, Level.ROW), _USUAL),
        (Basis.GROSS_COLUMN, (Level.RATE,), _USUAL),
        (Basis.ADD_TAX, tuple(Level), _USUAL),
        (Basis.REMOVE_TAX, (Level.RATE, Level.ROW), tuple(Rounding)),
        (Basis.TRANSITIONAL, (Level.RATE, Level.ROW), _USUAL),
        (Basis.KEPT_TAX, (Level.RATE, Level.ROW), _USUAL),
    )
    for level in levels
    for rounding in roundings
)
"""Plainest first: where several rules explain a line equally well, the first is named."""


PLACES = {rounding: place for place, rounding in enumerate(Rounding)}
"""Where `quotients` has each rounding."""


def quotients(numerator: int, denominator: int) -> tuple[int, int, int, int]:
    """The quotient under every `Rounding`, in their order; `denominator` is positive."""
    down, rest = divmod(abs(numerator), denominator)
    half_up, up, half_down = down + (2 * rest >= denominator), down + (rest > 0), down + (2 * rest > denominator)
    return (down, half_up, up, half_down) if numerator >= 0 else (-down, -half_up, -up, -half_down)


def divide(numerator: int, denominator: int, rounding: Rounding) -> int:
    """The rounded quotient; `denominator` is positive."""
    return quotients(numerator, denominator)[PLACES[rounding]]


@dataclass(frozen=True, slots=True)
class TaxCode:
    """The rate that a tax code names, and the share of the tax that may be deducted if not all of it."""

    rate_pct: Decimal | None = None
    deductible_pct: Decimal | None = None


_RATE = re.compile(r"(\d{1,2}(?:[.,]\d{1,4})?)\s*%")


@lru_cache(maxsize=1024)
def read_tax_code(text: str) -> TaxCode:
    """Read a code in any package's spelling, such as 課対仕入（控80）10%, 仕入8軽 or VSt 19 %."""
    text = unicodedata.normalize("NFKC", text).casefold()
    share = tax_codes.DEDUCTIBLE.search(text)
    deductible = Decimal(share[1] or share[2]) if share else None
    if tax_codes.NOT_DEDUCTIBLE.search(text):
        deductible = Decimal(0)
    for aside in (tax_codes.DEDUCTIBLE, tax_codes.FULLY_DEDUCTIBLE, tax_codes.UNREGISTERED, tax_codes.FOR_EXEMPT_SALES):
        text = aside.sub(" ", text)
    if tax_codes.UNTAXED.search(text):
        return TaxCode(Decimal(0))
    rate = _RATE.search(text) or tax_codes.BARE_RATE.search(text)
    return TaxCode(Decimal(rate[1].replace(",", ".")) if rate else None, deductible)


def with_deductible_share(code: str, on: date | None) -> str:
    """The code, followed by that day's share if it says only that the vendor is not registered."""
    if on is None or not _lacks_share(code) or (share := deductible_pct(on)) is None:
        return code
    return f"{code} {share}%控除" if share else f"{code} 控除なし"


@lru_cache(maxsize=1024)
def _lacks_share(code: str) -> bool:
    text, read = unicodedata.normalize("NFKC", code).casefold(), read_tax_code(code)
    is_stated = read.deductible_pct is not None or read.rate_pct == 0 or tax_codes.FULLY_DEDUCTIBLE.search(text)
    return bool(tax_codes.UNREGISTERED.search(text)) and not is_stated
