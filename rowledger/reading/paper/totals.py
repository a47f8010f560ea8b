"""The subtotal, tax and total at the foot of the rows, and the checks that tie the rows to them."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import combinations

from rowledger.reading.paper.checks import Check, Kind
from rowledger.reading.paper.entries import Entry
from rowledger.reading.paper.figures import Figure
from rowledger.reading.paper.outline import agreement, likeliest
from rowledger.reading.paper.vocabulary import Label

_RATES = (Decimal("0.1"), Decimal("0.08"))


@dataclass(frozen=True, slots=True)
class Foot:
    """Three entries in a row, from `start`."""

    start: int
    subtotal: Figure
    tax: Figure
    total: Figure

    def checks(self, terms: Sequence[Figure]) -> list[Check]:
        checks = [Check.of_sum(terms, self.subtotal), Check.of_sum((self.subtotal, self.tax), self.total)]
        rates = [rate for rate in _RATES if agreement(self.tax, likeliest(self.subtotal) * rate // 1)]
        return checks + [Check(Kind.TAX, (self.subtotal,), self.tax, rate) for rate in rates[:1]]


def find_foot(entries: Sequence[Entry]) -> Foot | None:
    """Subtotal, tax and total, known by two of: the tax's label, its rate, their sum."""
    for start, rows in enumerate(zip(entries, entries[1:], entries[2:], strict=False)):
        subtotal, tax, total = (row.amount if not row.price else None for row in rows)
        if subtotal and tax and total:
            base = likeliest(subtotal)
            signs = (
                rows[1].label is Label.TAX,
                any(agreement(tax, base * rate // 1) for rate in _RATES),
                agreement(total, base + likeliest(tax)) > 0,
            )
            if sum(signs) >= 2:
                return Foot(start, subtotal, tax, total)
    return None


def closing_checks(terms: Sequence[Figure], others: Sequence[Figure], taxes: Sequence[Figure]) -> list[Check]:
    """Where there is no plain foot: the checks that hold between the rows' sum, the tax and any other figure."""
    if not terms:
        return []
    by_value = {figure.value: figure for figure in others}
    exact = sum(map(likeliest, terms), Decimal(0))
    step = Decimal(1).scaleb(-terms[0].decimals)
    checks = []
    additions = [chosen for count in range(4) for chosen in combinations(taxes[:8], count)]
    # The tax may have no row of its own, but stand in a column or in a table of rates.
    additions += [(figure,) for figure in others if 0 < 3 * abs(likeliest(figure)) < abs(exact)]
    for added in additions:
        amount = exact + sum(map(likeliest, added), Decimal(0))
        for value in dict.fromkeys((amount, amount.quantize(step, "ROUND_DOWN"), amount.quantize(step, "ROUND_UP"))):
            if (whole := by_value.get(value)) and whole not in added:
                checks.append(Check.of_sum((*terms, *added), whole))
    return checks
