"""The subtotal, tax and total at the foot of the rows, and the checks that tie the rows to them."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import combinations, pairwise, product

from rowledger.reading.paper.checks import Check, Kind
from rowledger.reading.paper.entries import Entry
from rowledger.reading.paper.figures import Figure
from rowledger.reading.paper.outline import agreement
from rowledger.reading.paper.vocabulary import Label

_RATES = (Decimal("0.1"), Decimal("0.08"))


@dataclass(frozen=True, slots=True)
class Foot:
    """The entries from `start` to before `end`. The total may be lost, or printed at the head alone."""

    start: int
    end: int
    subtotal: Figure
    tax: Figure
    total: Figure | None

    def checks(self, terms: Sequence[Figure], head: Sequence[Figure]) -> tuple[list[Check], Figure | None]:
        """Its checks, the rows' sum first, and the total. `head` are the figures above the rows."""
        due = self.subtotal.likeliest + self.tax.likeliest
        amounts = {due, *self.total.readings} if self.total and self.total.value != due else {due}
        again = next((figure for figure in head if any(agreement(figure, a) for a in amounts)), None)
        total = self.total or again
        checks = [Check.of_sum(terms, self.subtotal)]
        checks += [Check.of_sum((self.subtotal, self.tax), total)] if total else []
        checks += [Check.of_sum((self.total,), again)] if self.total and again else []
        if rate := _rate(self.subtotal, self.tax):
            checks.append(Check(Kind.TAX, (self.subtotal,), self.tax, rate))
        return checks, total


def _rate(subtotal: Figure, tax: Figure) -> Decimal | None:
    fits = {rate: agreement(tax, subtotal.likeliest * rate // 1) for rate in _RATES}
    if any(fits.values()):
        return max(fits, key=lambda rate: fits[rate])
    if not 3 * abs(tax.likeliest) < abs(subtotal.likeliest) < 200 * abs(tax.likeliest):
        return None
    pairs = list(product(subtotal.readings, tax.readings))
    return next((rate for rate in _RATES if any(abs(base * rate - own) < 1 for base, own in pairs)), None)


def find_foot(entries: Sequence[Entry]) -> Foot | None:
    """Subtotal, tax and total, known by two of: the tax's label, its rate, their sum."""
    for start, (first, second) in enumerate(pairwise(entries)):
        subtotal, tax = first.amount, second.amount
        if not (subtotal and tax) or first.price or second.price or Label.TAX is first.label:
            continue
        third = next((entry for entry in entries[start + 2 : start + 3] if not entry.price), None)
        total = third.amount if third else None
        is_tax = second.label is Label.TAX or second.name.startswith("消") or "%" in second.name
        adds_up = bool(total and agreement(total, subtotal.likeliest + tax.likeliest))
        if (third and third.label is Label.TAX) or not (is_tax or adds_up):
            continue
        if (is_tax and adds_up) or _rate(subtotal, tax):
            has_total = adds_up or bool(total and not total.page.is_exact and total.key.table_idx == tax.key.table_idx)
            return Foot(start, start + 2 + has_total, subtotal, tax, total if has_total else None)
    return None


def closing_checks(terms: Sequence[Figure], others: Sequence[Figure], taxes: Sequence[Figure]) -> list[Check]:
    """Where there is no plain foot: the checks that hold between the rows' sum, the tax and any other figure."""
    if not terms:
        return []
    by_value = {figure.value: figure for figure in others}
    exact = sum((figure.likeliest for figure in terms), Decimal(0))
    step = Decimal(1).scaleb(-terms[0].decimals)
    checks = []
    additions = [chosen for count in range(4) for chosen in combinations(taxes[:8], count)]
    # The tax may have no row of its own, but stand in a column or in a table of rates.
    additions += [(figure,) for figure in others if 0 < 3 * abs(figure.likeliest) < abs(exact)]
    for added in additions:
        amount = exact + sum((figure.likeliest for figure in added), Decimal(0))
        for value in dict.fromkeys((amount, amount.quantize(step, "ROUND_DOWN"), amount.quantize(step, "ROUND_UP"))):
            if (whole := by_value.get(value)) and whole not in added:
                checks.append(Check.of_sum((*terms, *added), whole))
    return checks
