"""The one judge of whether rows add up to a journal line. Every method's links and shares pass through it."""

import weakref
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

from rowledger.core.records import RowKey
from rowledger.documents import Document
from rowledger.matching.arithmetic import Fit, Proof, Quirk, prove
from rowledger.matching.figures import Figures
from rowledger.matching.groups import numbered
from rowledger.matching.model import TUNED, Parameters
from rowledger.matching.ratios import Option, Ratios
from rowledger.tables.rows import Role
from rowledger.tax.conversion import TICKS, Conversion, Printed, Scaled
from rowledger.tax.rules import RULES, Basis, Level, Rounding, TaxRule

_LAST_RESORT = 0.001
"""A floating-point error is named only where no other rule fits."""
_KEPT_FOR_A_LINE = 8
"""Fits and proofs that are remembered, on average. The answer is among the first that a search meets."""

Shares = Mapping[RowKey, Decimal]
"""For each row of which a line takes a part, that part, as an amount of the printed row."""


class _Claim(NamedTuple):
    """Rows and shares by their positions, and the ways in which they come to the line."""

    line: int
    rows: Sequence[int]
    parts: Mapping[int, Fraction]
    fits: Sequence[Fit]


_REFUSED = _Claim(-1, (), {}, ())


class _AllItems(NamedTuple):
    """The ticks by which the lines exceed all the items under a conversion, and how far rounding can move those."""

    excess: int
    play: int
    unit_play: int
    are_charges: bool


class Verifier(Figures):
    """Judges the claims on one document. The search may use the lost row; `verify` does so only when asked."""

    def __init__(self, document: Document, parameters: Parameters = TUNED) -> None:
        super().__init__(document)
        self.parameters = parameters
        # A cycle would keep the document in memory until the next garbage collection.
        self.ratios = Ratios(weakref.proxy(self), parameters)
        self.slack = [0] * len(self.amounts)
        """For each line, the units by which a sum may miss it. Only the search's stand-in has any."""
        self._all_items: dict[Conversion, _AllItems | None] = {}
        self._options: dict[int, list[Option]] = {}
        self._fits: dict[tuple[int, ...], list[Fit]] = {}
        self._proofs: dict[tuple[int, tuple[int, ...], Fit], Proof] = {}
        self._own_fits: dict[tuple[int, ...], dict[int, list[Fit]]] = {}

    def verify(
        self, journal_idx: int, rows: Sequence[RowKey], shares: Shares | None = None, *, with_lost_row: bool = False
    ) -> Proof | None:
        """How the whole rows and the shares add up to the line under the plainest rule, or None if they do not."""
        line, positions, parts, fits = self._claimed(journal_idx, rows, shares or {}, with_lost_row)
        fit = min(fits, key=lambda fit: (-fit.weight, fit.rule_idx), default=None)
        return fit and self.prove(line, positions, fit, parts)

    def adds_up(self, journal_idx: int, rows: Sequence[RowKey], shares: Shares | None = None) -> bool:
        """Whether `verify` has a proof, without writing it out."""
        return bool(self._claimed(journal_idx, rows, shares or {}, with_lost_row=False).fits)

    def _claimed(self, journal_idx: int, rows: Sequence[RowKey], shares: Shares, with_lost_row: bool) -> _Claim:
        line, keys = self._lines.get(journal_idx), [*rows, *shares]
        positions = sorted({self.position[key] for key in keys if key in self.position})
        if line is None or not keys or len(positions) != len(keys) or (with_lost_row and self.lost_row is None):
            return _REFUSED
        if with_lost_row and self.lost_row is not None:
            positions = sorted([*positions, self.lost_row])
        if not shares:
            return _Claim(line, positions, {}, self.fits(line, positions))
        parts = {self.position[key]: self.minor(share) for key, share in shares.items()}
        if not all(self._is_part(row, amount) for row, amount in parts.items()):
            return _REFUSED
        return _Claim(line, positions, parts, self._share_fits(line, positions, parts))

    @cached_property
    def _lines(self) -> dict[int, int]:
        """The first line with each `journal_idx`."""
        return {each.journal_idx: idx for idx, each in reversed(list(enumerate(self.document.lines)))}

    def misshared(self, shares: Iterable[Shares], *, is_complete: bool) -> list[RowKey]:
        """Given every line's shares, the rows that they exceed or, if all the lines are explained, fall short of.

        Only a tax row may then fall short, since the tax that stays in an expense has no link.
        """
        taken: dict[RowKey, list[Decimal]] = defaultdict(list)
        for of_line in shares:
            for key, share in of_line.items():
                taken[key].append(share)
        wrong = []
        for key, amounts in taken.items():
            row = self.rows[self.position[key]] if key in self.position else None
            if row is None or row.amount is None:
                wrong.append(key)
            elif sum(amounts) != row.amount:
                sides = [part.amount for part in row.parts] or [row.amount]
                least, most = sum(each for each in sides if each < 0), sum(each for each in sides if each > 0)
                is_within = least <= sum(amounts) <= most
                wrong += [] if is_within and (not is_complete or row.role is Role.TAX) else [key]
        return wrong

    def prove(self, line: int, rows: Sequence[int], fit: Fit, parts: Iterable[int] = ()) -> Proof:
        """Name the rule of a fit and write out its arithmetic. `parts` are those of the rows that are shares."""
        if notes := {row: self.printed[row].amount for row in parts}:
            wholes = {idx: notes[row] for idx, row in enumerate(rows) if row in notes}
            return prove(self, range(len(rows)), fit, self.amounts[line], wholes)
        if (proof := self._proofs.get(key := (line, tuple(rows), fit))) is None:
            proof = prove(self, rows, fit, self.amounts[line], {})
            if len(self._proofs) < _KEPT_FOR_A_LINE * len(self.amounts):
                self._proofs[key] = proof
        return proof

    def fits(self, line: int, rows: Sequence[int]) -> list[Fit]:
        """Every way in which the rows, in ascending order, come to exactly the line's amount. Do not change it."""
        if not self.is_comparable[line]:
            return []
        if rows[-1] >= self.item_count:
            return self._own_amount_fits(line, rows)
        if (fits := self._fits.get(key := (line, *rows))) is None:
            fits = [fit for option in self.options(line) for fit in self.item_fits(line, rows, option) if fit.weight]
            if fits and len(self._fits) < _KEPT_FOR_A_LINE * len(self.amounts):
                self._fits[key] = fits
        return fits

    def remainder_taken(self, rows: Sequence[int], fits: Iterable[Fit]) -> int | None:
        """Which remainder these items need, if they fit in no other way. Each rate leaves one, for one line."""
        for fit in fits:
            if fit.quirk is not Quirk.REMAINDER:
                return None
        largest = max(rows, key=self.sizes.__getitem__)
        return self._rate_numbers[largest]

    def options(self, line: int) -> list[Option]:
        """The conversions that the invoice and the line's tax code allow."""
        if line not in self._options:
            self._options[line] = self.ratios.for_items(self.codes[line])
        return self._options[line]

    def item_fits(self, line: int, rows: Sequence[int], option: Option) -> Iterator[Fit]:
        conversion, weight = option
        amount = self.amounts[line]
        gap = abs(sum(map(conversion.ticks.__getitem__, rows)) - amount * TICKS)
        reach = TICKS * (len(rows) + 1 + self.remainder_limit)
        if gap > reach and gap > reach + sum(map(conversion.unit_play.__getitem__, rows)):
            return
        can_absorb = self.remainder_limit and (self._has_cash_rounding or self._is_rounded(conversion))
        is_left_over = None
        for rule_idx, rounded, slip in conversion.outcomes(rows):
            difference = amount - rounded
            if not difference:
                yield Fit(conversion, rule_idx, weight)
            elif difference == slip:
                yield Fit(conversion, rule_idx, weight * _LAST_RESORT, Quirk.FLOAT, difference)
            if difference and can_absorb and abs(difference) <= self.remainder_limit:
                is_left_over = is_left_over or self._left_over(line, rows, conversion)
                if not is_left_over(RULES[rule_idx]):
                    continue
                odds = self.parameters.remainder / (len(self.amounts) * abs(difference)) ** 0.5
                yield Fit(conversion, rule_idx, weight * odds, Quirk.REMAINDER, difference)

    def _left_over(self, line: int, rows: Sequence[int], conversion: Conversion) -> Callable[[TaxRule], bool]:
        """Whether rounding the other rows by a rule could give the other lines, and so leave this remainder."""
        if conversion not in self._all_items:
            self._all_items[conversion] = self._measured(conversion)
        if (of_all := self._all_items[conversion]) is None:
            return lambda _: True
        excess = of_all.excess - TICKS * self.amounts[line] + sum(map(conversion.ticks.__getitem__, rows))
        by_row = of_all.play - sum(map(conversion.play.__getitem__, rows))
        by_unit = of_all.unit_play - sum(map(conversion.unit_play.__getitem__, rows))
        by_rate = min(by_row, TICKS * (len(self.amounts) - 1))
        reach = {Level.RATE: by_rate, Level.ROW: by_row, Level.UNIT: by_unit, Level.SUBTOTAL: 2 * by_row}
        are_debits = min(self.amounts) > 0

        def is_possible(rule: TaxRule) -> bool:
            # Rounding works on the magnitude, so it moves a credit the other way.
            is_one_sided = are_debits and (of_all.are_charges or rule.level is Level.RATE)
            is_against = is_one_sided and rule.rounding is (Rounding.DOWN if excess > 0 else Rounding.UP)
            return abs(excess) <= self.item_count + (0 if is_against else reach[rule.level])

        return is_possible

    def _measured(self, conversion: Conversion) -> _AllItems | None:
        """None unless all the items have one factor, and nearly come to the lines."""
        count = self.item_count
        ticks, is_simple = conversion.ticks[:count], conversion.ratios[:count].count(conversion.ratios[0]) == count
        excess = min((TICKS * total - sum(ticks) for total in self._item_totals), key=abs)
        if not is_simple or self._has_cash_rounding or abs(excess) > TICKS * (1 + self.remainder_limit):
            return None
        return _AllItems(excess, sum(conversion.play[:count]), sum(conversion.unit_play[:count]), min(ticks) > 0)

    @cached_property
    def _rate_numbers(self) -> tuple[int, ...]:
        return numbered([row.rate_pct for row in self.rows])

    @cached_property
    def _item_totals(self) -> set[int]:
        """What the lines of items may come to, with and without lines for tax, withholding and rounding."""
        totals = {self.booked}
        for role in (Role.TAX, Role.WITHHOLDING, Role.ROUNDING):
            amount = -abs(self.printed_sum(role)) if role is Role.WITHHOLDING else self.printed_sum(role)
            totals |= {total - amount for total in totals}
        return totals

    def _is_part(self, row: int, share: Fraction) -> bool:
        """A share lies within its row, or is what some of the row's columns come to."""
        whole, sides = self.printed[row].amount, [self.minor(part.amount) for part in self.rows[row].parts]
        return 0 < share / whole < 1 or share in sides or whole - share in sides

    def _share_fits(self, line: int, rows: Sequence[int], parts: Mapping[int, Fraction]) -> list[Fit]:
        """The fits of a conversion that has only these rows, with the shares in place of their amounts."""
        roles = {self.rows[row].role for row in rows}
        if len(roles) > 1 or not self.is_comparable[line]:
            return []
        role = roles.pop()
        options = self.options(line) if role is Role.ITEM else [Option(each, 1) for each in self.ratios.for_role(role)]
        fits = []
        for whole, weight in options:
            printed = [
                Printed(whole.printed[row].amount * parts[row] / self.printed[row].amount)
                if row in parts
                else whole.printed[row]
                for row in rows
            ]
            conversion = Conversion(whole.basis, Scaled(printed), [whole.ratios[row] for row in rows])
            self._all_items[conversion] = None
            fits += [fit for fit in self.item_fits(line, range(len(rows)), Option(conversion, weight)) if fit.weight]
            del self._all_items[conversion]
        return fits if role is Role.ITEM else [fit for fit in fits if not fit.quirk]

    @cached_property
    def _has_cash_rounding(self) -> bool:
        """Whether a rounding row is printed that no line of its own can have taken."""
        rounding = self.printed_sum(Role.ROUNDING)
        return any(row.role is Role.ROUNDING for row in self.rows[self.item_count :]) and rounding not in self.amounts

    def _is_rounded(self, conversion: Conversion) -> bool:
        return conversion.basis not in (Basis.AS_PRINTED, Basis.GROSS_COLUMN) or any(conversion.play)

    def _own_amount_fits(self, line: int, rows: Sequence[int]) -> list[Fit]:
        """Tax, withholding and rounding rows are booked by themselves, never with items or with each other."""
        if (by_amount := self._own_fits.get(key := tuple(rows))) is None:
            role, *others = {self.rows[row].role for row in rows}
            by_amount = {}
            for conversion in () if others else self.ratios.for_role(role):
                for rule_idx, rounded, _ in conversion.outcomes(rows):
                    by_amount.setdefault(rounded, []).append(Fit(conversion, rule_idx, 1.0))
            self._own_fits[key] = by_amount
        return by_amount.get(self.amounts[line]) or self._rounded_tax_fits(line, rows)

    def _rounded_tax_fits(self, line: int, rows: Sequence[int]) -> list[Fit]:
        """The one tax line may be what the items' lines, each rounded, leave of the total."""
        if self.tax_lines != [line] or list(rows) != self.tax_rows or self.is_exchanged or not self.is_balanced:
            return []
        difference = self.amounts[line] - self.printed_sum(Role.TAX)
        if not 0 < abs(difference) < min(len(self.amounts), abs(self.amounts[line]) / 20):
            return []
        [(rule_idx, *_), *_] = (conversion := self.ratios.for_role(Role.TAX)[0]).outcomes(rows)
        return [Fit(conversion, rule_idx, self.parameters.remainder, Quirk.REMAINDER, difference)]


def verify(document: Document, journal_idx: int, rows: Sequence[RowKey], shares: Shares | None = None) -> Proof | None:
    """How the rows add up to the line, or None. For many lines of one document, keep a `Verifier`."""
    return Verifier(document).verify(journal_idx, rows, shares)
