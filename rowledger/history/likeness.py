"""What an invoice's totals and prices show beside those of its vendor's others, before any row is linked."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from rowledger.core.records import RowKey
from rowledger.history.stand_ins import stand_ins
from rowledger.matching.figures import Figures

_LEAST_RATES = 3


class Likeness(NamedTuple):
    """The fields of a `Prior` that have these names."""

    stand_ins: frozenset[RowKey]
    is_standing_bill: bool
    fits_another: bool


def likenesses(invoices: Sequence[Figures]) -> list[Likeness]:
    """For each of one vendor's invoices."""
    prices = [[row.amount for row in each.rows[: each.item_count]] for each in invoices]
    billed = Counter(amount for own in prices for amount in set(own))
    balanced, least = sum(each.is_balanced for each in invoices), max((len(invoices) - 1) / 2, 2)
    totals = {total for each in invoices if each.document.reading.total for total in each.payable_totals()}
    exchanged = Counter(each.booked for each in invoices if each.is_exchanged)
    # Where the rate moves from one invoice to the next, even equal bills are booked at different amounts.
    is_floating = len(exchanged) >= max(_LEAST_RATES, 0.75 * exchanged.total())
    found = []
    for each, own, sums in zip(invoices, prices, stand_ins([each.document for each in invoices]), strict=True):
        is_standing = 3 * sum(billed[amount] > 1 for amount in own) > 2 * len(own)
        # A line that takes the others past the total passes for unprinted, so all the lines are tried too.
        is_astray = (
            each.document.reading.total is not None
            and not each.is_exchanged
            and not totals.isdisjoint({each.booked, sum(each.amounts)} - each.payable_totals())
        )
        is_copy = is_floating and each.is_exchanged and exchanged[each.booked] > 1
        found.append(Likeness(sums, is_standing and balanced - each.is_balanced > least, is_astray or is_copy))
    return found
