"""What a set of rows comes to under each tax rule, in integers."""

import math
from collections.abc import Iterable, Sequence
from decimal import Decimal
from fractions import Fraction
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

from rowledger.tax.rules import PLACES, RULES, Basis, Level, Rounding, TaxRule, quotients

TICKS = 64
"""Unrounded amounts are compared in this many steps to a minor unit."""
_SLIPS = {Rounding.UP: 1, Rounding.DOWN: -1}
"""1,850 × 1.08 is 1998.0000000000002 in a spreadsheet, which rounds up to 1,999."""

Ratio = tuple[int, int]
"""A fraction in lowest terms, as its numerator and denominator. These are far cheaper to compare and to look up."""


class Printed(NamedTuple):
    """A row's amount in minor units, and how many equal units make it up."""

    amount: Fraction
    quantity: Fraction = Fraction(1)


class Outcome(NamedTuple):
    """The amount that `RULES[rule_idx]` gives, and how far a spreadsheet's floating point could move it."""

    rule_idx: int
    amount: int
    slip: int


@lru_cache(maxsize=256)
def keeping_tax(share: Fraction | int, rate_pct: Decimal, *, is_included: bool) -> Fraction:
    """The factor from a printed amount to its net amount with this share of its tax: 1 for gross, 0 for net."""
    tax = Fraction(rate_pct) / 100
    return (1 + tax * share) / (1 + tax * is_included)


class Scaled:
    """Printed rows as integers, in units so small that `scale` of them make a minor one."""

    def __init__(self, printed: Sequence[Printed]) -> None:
        self.printed = printed
        ratios = [row.amount.as_integer_ratio() for row in printed]
        self.scale = scale = math.lcm(*{down for _, down in ratios})
        self.amounts = [up * scale // down for up, down in ratios]
        self.quantities = [row.quantity.as_integer_ratio() for row in printed]


class _Rule(NamedTuple):
    """One of `RULES`. Its result is at `place` in the `quotients`, if it rounds once."""

    idx: int
    place: int
    slip: int
    rounds_twice: bool


class Conversion:
    """One basis with a factor for every row: 11/10 adds 10%, 10/11 takes it off, and 1 leaves the row as it is."""

    def __init__(self, basis: Basis, rows: Scaled, ratios: Sequence[Ratio]) -> None:
        self.basis, self.printed, self.ratios = basis, rows.printed, ratios
        self._scale = scale = rows.scale
        self._amounts, self._quantities = rows.amounts, rows.quantities
        self._only_ratio = ratios[0] if ratios and ratios.count(ratios[0]) == len(ratios) else None
        self._is_unchanged = scale == 1 and self._only_ratio == (1, 1)
        pairs = list(zip(rows.amounts, ratios, strict=True))
        self.ticks = [amount * up * TICKS // (down * scale) for amount, (up, down) in pairs]
        self.play = [TICKS if amount * up % (down * scale) else 0 for amount, (up, down) in pairs]
        """For each row, the most ticks by which rounding it alone can move a sum."""
        self._by_row = _rules(basis, Level.ROW, Level.UNIT)
        self._by_rate = _rules(basis, Level.RATE, Level.SUBTOTAL) if scale > 1 else _rules(basis, Level.RATE)
        self._rounded: dict[int, list[int]] = {}

    @cached_property
    def factors(self) -> list[Fraction]:
        """The `ratios`, to calculate with."""
        distinct = {ratio: Fraction(*ratio) for ratio in set(self.ratios)}
        return [distinct[ratio] for ratio in self.ratios]

    @cached_property
    def unit_play(self) -> list[int]:
        """For each row, the most ticks by which rounding each of its units can move a sum."""
        if self.basis is not Basis.ADD_TAX:
            return self.play
        found = list(self.play)
        for row, ((up, down), (count, part)) in enumerate(zip(self.ratios, self._quantities, strict=True)):
            if up != down and count != part:
                is_whole = not found[row] and self._amounts[row] * up * part % (down * self._scale * count) == 0
                found[row] = 0 if is_whole else TICKS * (count // part + 2)
        return found

    def outcomes(self, rows: Sequence[int]) -> list[Outcome]:
        """What the rows come to under each rule of this basis."""
        if self._is_unchanged:
            total = sum(map(self._amounts.__getitem__, rows))
            return [Outcome(rule.idx, total, 0) for rule in (*self._by_rate, *self._by_row)]
        sums = self._sums(rows)
        sign = self._first_whole(sums.items())
        by_rate = [self._round_sum(total, ratio, self._by_rate) for ratio, total in sums.items()]
        found = _added(self._by_rate, by_rate or [[0] * len(self._by_rate)], sign)
        sign = self._first_whole((self.ratios[row], self._amounts[row]) for row in rows if not self.play[row])
        return found + _added(self._by_row, list(map(self._round_row, rows)), sign)

    def amount(self, rows: Sequence[int], rule: TaxRule) -> int:
        """What the rows come to under one rule of this basis."""
        if (own := _RULES[rule]) in self._by_row:
            at = self._by_row.index(own)
            return sum(self._round_row(row)[at] for row in rows)
        return sum(self._round_sum(total, ratio, (own,))[0] for ratio, total in self._sums(rows).items())

    def _sums(self, rows: Sequence[int]) -> dict[Ratio, int]:
        """The rows' total for each factor."""
        if self._only_ratio:
            return {self._only_ratio: sum(map(self._amounts.__getitem__, rows))}
        sums: dict[Ratio, int] = {}
        for row in rows:
            ratio = self.ratios[row]
            sums[ratio] = sums.get(ratio, 0) + self._amounts[row]
        return sums

    def _round_sum(self, total: int, ratio: Ratio, rules: Sequence[_Rule]) -> list[int]:
        (up, down), scale = ratio, self._scale
        once = quotients(total * up, down * scale)
        return [
            quotients(quotients(total, scale)[place] * up, down)[place] if rounds_twice else once[place]
            for _, place, _, rounds_twice in rules
        ]

    def _round_row(self, row: int) -> list[int]:
        if row not in self._rounded:
            (up, down), (count, part) = self.ratios[row], self._quantities[row]
            numerator, denominator = self._amounts[row] * up, down * self._scale
            once = quotients(numerator, denominator)
            unit = quotients(numerator * part, denominator * count) if up != down and count != part else None
            self._rounded[row] = [
                quotients(unit[place] * count, part)[place] if rounds_twice and unit else once[place]
                for _, place, _, rounds_twice in self._by_row
            ]
        return self._rounded[row]

    def _first_whole(self, amounts: Iterable[tuple[Ratio, int]]) -> int:
        """The sign of the first amount that is multiplied and comes out whole, or 0."""
        for (up, down), amount in amounts:
            if up != down and not amount * up % (down * self._scale):
                return 1 if amount > 0 else -1
        return 0


def _added(rules: Sequence[_Rule], parts: Sequence[Sequence[int]], sign: int) -> list[Outcome]:
    """Each part has an amount for each of the rules."""
    totals = parts[0] if len(parts) == 1 else map(sum, zip(*parts, strict=True))
    return [Outcome(idx, total, sign * slip) for (idx, _, slip, _), total in zip(rules, totals, strict=False)]


_RULES = {
    rule: _Rule(idx, PLACES[rule.rounding], _SLIPS.get(rule.rounding, 0), rule.level in (Level.UNIT, Level.SUBTOTAL))
    for idx, rule in enumerate(RULES)
}


@cache
def _rules(basis: Basis, *levels: Level) -> list[_Rule]:
    return [own for rule, own in _RULES.items() if rule.basis is basis and rule.level in levels]
