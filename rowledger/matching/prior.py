"""What is believed about a document before its amounts are added up."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from rowledger.core.records import RowKey
from rowledger.matching.subsets import Floats


class Habit(StrEnum):
    """Which rows a bookkeeper puts in one line."""

    ONE_TO_ONE = "one_to_one"
    BY_BOTH = "by_account_and_department"
    BY_DEPARTMENT = "by_department"
    BY_ACCOUNT = "by_account"
    REGARDLESS = "regardless"


HABITS = tuple(Habit)


class Key(NamedTuple):
    """How the lines of one account divided some amount, in minor units, among departments."""

    total: float
    fractions: Mapping[str, float]
    account: str
    rows: Mapping[str, float]
    """The amounts of that invoice's items, by the stem of their text."""


@dataclass(frozen=True, slots=True)
class Prior:
    """What the tenant's other lines suggest. The arrays have a row for each item and a column for each line."""

    account: Floats
    """The probability that the row's own account is the line's."""
    department: Floats
    habits: Mapping[str, float] = field(default_factory=dict)
    """How many invoices' worth of evidence there is for each habit."""
    tax_rules: Mapping[str, float] = field(default_factory=dict)
    order_log_odds: float = 0.0
    """That lines are booked in the order of their first rows."""
    ways: Mapping[str, float] = field(default_factory=dict)
    """The probability of each way of sharing rows that this vendor's other invoices have shown."""
    unexplained: float | None = None
    """How often this vendor's lines are booked in a way that the model does not have."""
    keys: Sequence[Key] = ()
    exchange_rates: Sequence[float] = ()
    """Those of other invoices between the same two currencies."""
    rate: Floats | None = None
    """The probability that the row is booked at the line's tax rate, where the invoice does not show that."""
    stand_ins: frozenset[RowKey] = frozenset()
    """Items that on the vendor's other invoices only sum up finer rows, which may have been lost here."""
    tax_accounts: Set[str] = frozenset()
    """Accounts that take the printed tax on the tenant's other invoices."""
    destinations: Mapping[str, float] = field(default_factory=dict)
    """The probability of each account or department that this vendor's columns have gone to."""
    is_standing_bill: bool = False
    """The vendor's other invoices have most of these amounts, and are mostly booked in full."""
    fits_another: bool = False
    """The lines come to another invoice of this vendor, as a voucher does that was copied or given the wrong number."""
