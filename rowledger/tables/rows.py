"""What reading an invoice's tables yields."""

from dataclasses import dataclass
from decimal import Decimal
from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple

from rowledger.core.records import RowKey


class Role(StrEnum):
    """What a row is for. Only items, tax, withholding and rounding can be linked."""

    ITEM = "item"
    """A billed row at the finest level printed, discounts and charges included."""
    TAX = "tax"
    """Tax, at the one place that a tax line links to; where it is printed again it is a summary."""
    WITHHOLDING = "withholding"
    ROUNDING = "rounding"
    SUBTOTAL = "subtotal"
    CARRY = "carry"
    SUMMARY = "summary"
    """Repeats what finer rows say: a cover, a tax breakdown, an account balance."""
    TOTAL = "total"
    HEADER = "header"
    HEADING = "heading"
    OTHER = "other"


LINKABLE = frozenset({Role.ITEM, Role.TAX, Role.WITHHOLDING, Role.ROUNDING})


# Every step asks for keys, and a named tuple is slow to make.
_key = lru_cache(maxsize=1 << 12)(RowKey)


class Part(NamedTuple):
    """One of several amounts that make up a row, under the name of its column."""

    column: str
    amount: Decimal


@dataclass(frozen=True, slots=True)
class Row:
    """One printed row, understood. Amounts are in major units and signed as printed."""

    table_idx: int
    row_idx: int
    role: Role
    text: str
    amount: Decimal | None = None
    """The amount that the invoice's subtotal adds up; the net one where both net and gross are printed."""
    gross: Decimal | None = None
    """The amount with tax, where the row prints that, or its own tax, beside the net amount."""
    quantity: Decimal | None = None
    unit_price: Decimal | None = None
    rate_pct: Decimal | None = None
    """The tax rate, 0 if untaxed, where a mark or the invoice's arithmetic settles it."""
    heading: str = ""
    """The heading or parent rows that it stands under."""
    fields: tuple[tuple[str, str], ...] = ()
    """Column name and text of each describing cell, with ditto marks and merged cells filled in from above."""
    is_proven: bool = True
    is_adjustment: bool = False
    """An item that is a discount or charge on the invoice as a whole. It is linked like any other."""
    proof: str = ""
    """The equations that prove its amount, where it was read from a document."""
    parts: tuple[Part, ...] = ()
    """Amounts, none zero, that add up to `amount`: fee and duty, or list price and a negative discount.

    There is just one where the table has several amount columns and the row fills one.
    """

    @property
    def key(self) -> RowKey:
        return _key(self.table_idx, self.row_idx)


@dataclass(frozen=True, slots=True)
class Reading:
    """Every row of an invoice in printed order, and what its totals say."""

    rows: tuple[Row, ...]
    total: Decimal | None = None
    """This invoice's total with tax: before withholding, without any earlier balance."""
    includes_tax: bool | None = None
    """Whether item amounts include tax; None if the invoice does not show it."""
    rates_pct: tuple[Decimal, ...] = ()
    """The rates that the invoice states or its tax implies, 0 among them if some rows are untaxed."""
    missing: Decimal = Decimal(0)
    """What the printed subtotal has more than the items: the amount of rows that the extractor lost."""
    is_credit_note: bool = False
    missing_from: RowKey | None = None
    """The last item of the section that lacks them, if its own sum shows which that is."""
