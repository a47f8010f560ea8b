"""Writes out why rows add up to a line, as a bookkeeper would check it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from enum import StrEnum
from fractions import Fraction
from functools import lru_cache
from itertools import repeat
from typing import NamedTuple

from rowledger.matching.figures import Figures
from rowledger.tax.conversion import Conversion, Ratio
from rowledger.tax.rules import RULES, Basis, Level, TaxRule


class Quirk(StrEnum):
    """A named cause for a line to differ from what its tax rule gives."""

    FLOAT = "float_error"
    REMAINDER = "remainder"


class Fit(NamedTuple):
    """One way for rows to come to a line: `RULES[rule_idx]`, plus `difference` if there is a quirk."""

    conversion: Conversion
    rule_idx: int
    weight: float
    quirk: Quirk | None = None
    difference: int = 0


@dataclass(frozen=True, slots=True)
class Proof:
    """The rule that explains a line, and its arithmetic."""

    tax_rule: str
    arithmetic: str


_QUIRK_TEXT = {
    Quirk.FLOAT: "from a spreadsheet's floating point",
    Quirk.REMAINDER: "to bring the lines to the invoice total",
}


def prove(figures: Figures, rows: Sequence[int], fit: Fit, amount: int, wholes: Mapping[int, Fraction]) -> Proof:
    """Describe a fit. `amount` is in minor units and has the invoice's sign; `wholes` are the rows behind shares."""
    conversion, rule, decimals = fit.conversion, RULES[fit.rule_idx], figures.line_decimals
    by_factor: dict[Ratio, list[int]] = {}
    for row in rows:
        by_factor.setdefault(conversion.ratios[row], []).append(row)
    parts = [_part(figures, conversion, group, fit.rule_idx, wholes) for group in by_factor.values()]
    text = "; ".join(part for part, _ in parts)
    if len(parts) > 1:
        text += "; " + _sum([result for _, result in parts], decimals)
    is_plain = rule.basis in (Basis.AS_PRINTED, Basis.GROSS_COLUMN) and not any(conversion.play[row] for row in rows)
    names = [rule.basis.value if is_plain else rule.name]
    if figures.is_exchanged:
        text += f" {figures.line_currency}"
        names.append("exchange")
    if fit.quirk:
        difference = f"{'+' if fit.difference > 0 else '−'} {_money(abs(fit.difference), decimals)}"
        text += f", {difference} {_QUIRK_TEXT[fit.quirk]} = {_money(amount, decimals)}"
        names.append(fit.quirk)
    if figures.is_reversed:
        text += f", booked as a credit = {_money(-amount, decimals)}"
        names.append("reversed")
    return Proof("+".join(names), text)


def _part(
    figures: Figures, conversion: Conversion, rows: list[int], rule_idx: int, wholes: Mapping[int, Fraction]
) -> tuple[str, int]:
    """The arithmetic and the result for rows that share a factor."""
    decimals, line_decimals = figures.decimals, figures.line_decimals
    rule, ratio = RULES[rule_idx], conversion.ratios[rows[0]]
    if decimals != line_decimals:
        ratio = (Fraction(*ratio) * Fraction(10) ** (decimals - line_decimals)).as_integer_ratio()
    total = conversion.amount(rows, rule)
    printed = [_simplest(conversion.printed[row].amount) for row in rows]
    notes = [f" (of {_money(wholes[row], decimals)})" if row in wholes else "" for row in rows]
    is_exact = not any(map(conversion.unit_play.__getitem__, rows))
    if is_exact and ratio in ((1, 1), (-1, 1)):
        deducted = f", deducted = {_money(total, line_decimals)}" if ratio[0] < 0 else ""
        return _sum(printed, decimals, notes) + deducted, total
    step = _step(ratio, rule)
    if not is_exact and rule.level in (Level.ROW, Level.UNIT):
        each = ", ".join(_money(amount, decimals) + note for amount, note in zip(printed, notes, strict=True))
        results = _sum([conversion.amount([row], rule) for row in rows], line_decimals)
        return f"{each} {step} for each {rule.level} = {results}", total
    if rule.level is Level.SUBTOTAL:
        step = f"rounded {rule.rounding.replace('_', ' ')}, {step}"
    added = _sum(printed, decimals, notes)
    return f"{added}{',' if len(rows) > 1 else ''} {step} = {_money(total, line_decimals)}", total


@lru_cache(maxsize=256)
def _step(ratio: Ratio, rule: TaxRule) -> str:
    factor, rounded = Fraction(*ratio), f"rounded {rule.rounding.replace('_', ' ')}"
    if factor == 1:
        return rounded
    for sign, number in (("×", factor), ("÷", 1 / factor)):
        if 10**8 % number.denominator == 0 and (sign == "÷" or rule.basis is not Basis.REMOVE_TAX):
            return f"{sign} {_digits(number, 2)} {rounded}"
    return f"× {factor} {rounded}"


def _simplest(amount: Fraction) -> Fraction | int:
    up, down = amount.as_integer_ratio()
    return up if down == 1 else amount


def _sum(amounts: Sequence[Fraction | int], decimals: int, notes: Sequence[str] = ()) -> str:
    terms = [_money(amount, decimals) + note for amount, note in zip(amounts, notes or repeat(""), strict=False)]
    if len(terms) == 1:
        return terms[0]
    return f"{' + '.join(terms).replace(' + −', ' − ')} = {_money(sum(amounts), decimals)}"


def _money(minor_units: Fraction | int, decimals: int) -> str:
    if minor_units.denominator != 1:
        return _digits(Fraction(minor_units, 10**decimals), decimals).replace("-", "−")
    sign, size = "−" if minor_units < 0 else "", abs(minor_units.numerator)
    if not decimals:
        return f"{sign}{size:,}"
    whole, rest = divmod(size, 10**decimals)
    return f"{sign}{whole:,}.{rest:0{decimals}}"


def _digits(number: Fraction, at_least: int) -> str:
    exact = Decimal(number.numerator) / number.denominator
    return f"{exact:,.{max(at_least, -int(exact.as_tuple().exponent))}f}"
