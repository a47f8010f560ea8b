"""The ratios that can stand between a document's rows and its lines: tax added, removed or kept, and exchange rates.

Each is printed, named by a tax code, or fixed by the totals of the invoice and the voucher. Only a local sales tax is
fitted, and its lines are trusted only where every row is placed.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from decimal import Decimal
from fractions import Fraction
from functools import cached_property, lru_cache
from typing import NamedTuple

from rowledger.matching.figures import Figures
from rowledger.matching.groups import column_views, numbered
from rowledger.matching.model import Parameters
from rowledger.tables.rows import Role
from rowledger.tax.conversion import Conversion, Printed, Ratio, Scaled, keeping_tax
from rowledger.tax.hidden_rates import blend, local_rates, mixes
from rowledger.tax.rates import LOCAL_RATE_CURRENCIES, rates_in_force
from rowledger.tax.rules import Basis, TaxCode

_ONE = Fraction(1)
_SAME = (1, 1)
_MOST_RATE_DIGITS = 7
_MOST_LOCAL_PAIRS = 2_000
"""Rows times lines. Among more, every rate reaches some line."""

_Factors = tuple[Basis, list[Ratio], float]


class Option(NamedTuple):
    """A conversion that a line may have gone through, and how likely its rates are."""

    conversion: Conversion
    weight: float


class Ratios:
    """The conversions of one document."""

    def __init__(self, figures: Figures, parameters: Parameters) -> None:
        self._figures, self._tuned = figures, parameters
        self._reading = figures.document.reading
        self._conversions: dict[tuple[Basis, tuple[Ratio, ...]], Conversion] = {}
        self._options: dict[TaxCode, list[Option]] = {}
        self._of_role: dict[Role, list[Conversion]] = {}

    def for_items(self, code: TaxCode) -> list[Option]:
        """The conversions that the invoice and a line's tax code allow."""
        if code not in self._options:
            weights: dict[Conversion, float] = {}
            for basis, factors, weight in self._list_factors(code):
                for conversion in self._exchanged(basis, factors):
                    weights[conversion] = min(1.0, weights.get(conversion, 0.0) + weight)
            self._options[code] = [Option(*pair) for pair in weights.items()]
        return self._options[code]

    def for_role(self, role: Role) -> list[Conversion]:
        """The conversions of tax, withholding or rounding rows."""
        if role not in self._of_role:
            self._of_role[role] = self._for_role(role)
        return self._of_role[role]

    def _for_role(self, role: Role) -> list[Conversion]:
        factors = [(Basis.AS_PRINTED, _ONE)]
        if role is Role.WITHHOLDING:
            factors.append((Basis.AS_PRINTED, -_ONE))  # Often printed without a sign.
        if role is Role.TAX:
            shares = sorted({code.deductible_pct for code in self._figures.codes if code.deductible_pct})
            factors += [(Basis.TRANSITIONAL, Fraction(share) / 100) for share in shares]
            factors += [(Basis.AS_PRINTED, factor) for factor in self._unrounded_tax()]
        return [each for basis, factor in factors for each in self._exchanged(basis, self._for_all(factor))]

    def _for_all(self, factor: Fraction) -> list[Ratio]:
        return [factor.as_integer_ratio()] * len(self._figures.rows)

    def _unrounded_tax(self) -> Iterator[Fraction]:
        """What takes the printed tax back to its exact value, which the bookkeeper may have rounded another way."""
        figures = self._figures
        printed = figures.printed_sum(Role.TAX)
        if not printed or figures.is_exchanged or None in (nets := figures.items_by_rate):
            return
        is_included = self._reading.includes_tax
        taxes = (net * _tax_in_printed(rate, bool(is_included)) for rate, net in nets.items() if rate)
        exact = sum(taxes, Fraction(0))
        if 0 < abs(exact - printed) < 1 and len(figures.tax_rows) == 1:
            yield exact / printed

    @cached_property
    def kinds(self) -> tuple[int, ...]:
        """A number for each row, which is equal for items that every conversion treats alike."""
        figures = self._figures
        count = figures.item_count - (figures.lost_row is not None)
        rows, scaled = figures.rows[:count], self._scaled
        rates, grosses = [row.rate_pct for row in rows], [row.gross for row in rows]
        items = zip(scaled.amounts, scaled.quantities, rates, grosses, *self._mixes, strict=False)
        return numbered([*items, *range(count, len(figures.rows))])

    @cached_property
    def exchange_rates(self) -> list[Fraction]:
        """Between minor units: the quotient of the totals, after the shortest rate that rounding could turn into it."""
        figures = self._figures
        if not figures.is_exchanged:
            return [_ONE]
        total = figures.to_book - abs(figures.printed_sum(Role.WITHHOLDING)) * (1 if figures.gross > 0 else -1)
        if not total or (exact := Fraction(figures.booked, total)) <= 0:
            return []
        reach = Fraction(len(figures.amounts) - len(figures.unprinted), abs(total))
        size = math.floor(math.log10(exact))
        steps = (Fraction(10) ** (size - digits) for digits in range(_MOST_RATE_DIGITS))
        short = next((rate for step in steps if abs((rate := round(exact / step) * step) - exact) < reach), exact)
        return list(dict.fromkeys((short, exact)))

    def _list_factors(self, code: TaxCode) -> Iterator[_Factors]:
        figures, includes_tax = self._figures, self._reading.includes_tax
        yield Basis.AS_PRINTED, self._for_all(_ONE), 1.0
        items = figures.printed_sum(Role.ITEM)
        if self._hidden_tax and (of_all := blend(items, self._hidden_tax, includes_tax=bool(includes_tax))):
            yield Basis.REMOVE_TAX if includes_tax else Basis.ADD_TAX, self._for_all(of_all), self._tuned.blended_rate
        if self._tax_in_items and items:
            net = items - figures.printed_sum(Role.TAX) * bool(includes_tax)
            yield Basis.KEPT_TAX, self._for_all(Fraction(net + self._tax_in_items, items)), 1.0
        for rates, weight in self._list_rates(code):
            yield from self._at_rates(code, rates, weight)

    def _at_rates(self, code: TaxCode, rates: list[Decimal], weight: float) -> Iterator[_Factors]:
        rows, includes_tax = self._figures.rows, self._reading.includes_tax
        distinct = set(rates)

        def keeping(share: Fraction | int, is_included: bool) -> list[Ratio]:
            ratios = {rate: keeping_tax(share, rate, is_included=is_included).as_integer_ratio() for rate in distinct}
            return list(map(ratios.__getitem__, rates))

        if self._has_gross_column:
            pairs = zip(rows, keeping(1, is_included=False), strict=True)
            yield Basis.GROSS_COLUMN, [ratio if row.gross is None else _SAME for row, ratio in pairs], weight
        if not any(distinct):
            return
        if not includes_tax:
            yield Basis.ADD_TAX, keeping(1, is_included=False), weight
        if includes_tax is not False:
            yield Basis.REMOVE_TAX, keeping(0, is_included=True), weight
        for basis, kept, odds in self._kept_shares(code):
            yield basis, keeping(kept, bool(includes_tax)), weight * odds

    @cached_property
    def _has_gross_column(self) -> bool:
        return any(row.gross is not None for row in self._figures.rows[: self._figures.item_count])

    def _kept_shares(self, code: TaxCode) -> Iterator[tuple[Basis, Fraction, float]]:
        """The shares of a row's tax that may have stayed in its line."""
        if code.deductible_pct:
            yield Basis.TRANSITIONAL, 1 - Fraction(code.deductible_pct) / 100, 1.0
        elif self._tax_in_items and (tax := self._figures.printed_sum(Role.TAX)):
            of_all = Fraction(self._tax_in_items, tax)
            yield Basis.KEPT_TAX, of_all, 1.0
            # Where only some lines keep tax, they keep more of it than the invoice as a whole.
            for pct in self._tuned.kept_pcts:
                if pct > 100 * of_all:
                    yield Basis.KEPT_TAX, Fraction(pct, 100), self._tuned.kept_by_line

    @cached_property
    def _tax_in_items(self) -> int:
        """The tax that must be in the items' lines, where the tax lines have taken only part or have added some."""
        figures = self._figures
        if figures.is_exchanged or not figures.tax_lines or any(code.deductible_pct for code in figures.codes):
            return 0
        apart = sum(figures.amounts[line] for line in figures.tax_lines if line not in figures.unprinted)
        added = -sum(figures.amounts[line] for line in figures.tax_lines if line in figures.unprinted)
        withheld = abs(figures.printed_sum(Role.WITHHOLDING))
        if (
            figures.gross - figures.booked + added not in (0, withheld)
            or abs(apart) + abs(added) <= figures.remainder_limit
        ):
            return 0
        kept = figures.printed_sum(Role.TAX) - apart + added
        return kept if kept * figures.gross > 0 and abs(kept) > len(figures.amounts) else 0

    def _list_rates(self, code: TaxCode) -> Iterator[tuple[list[Decimal], float]]:
        """A rate for every row: its own where that is known, and otherwise one that the invoice or the code states."""
        rows = self._figures.rows
        for rate in _stated_rates(self._figures) if code.rate_pct is None else [code.rate_pct]:
            yield [rate if row.rate_pct is None else row.rate_pct for row in rows], 1.0
        if code.rate_pct:
            yield [code.rate_pct] * len(rows), self._tuned.overruled_rate
        for rate in self.local_rates if code.rate_pct is None else ():
            yield [rate] * len(rows), self._tuned.local_rate
        for rates in self._mixes:
            yield rates + [Decimal(0)] * (len(rows) - len(rates)), 1 / len(self._mixes)

    @cached_property
    def local_rates(self) -> list[Decimal]:
        """Where the tax is one figure that no plain rate gives and the lines hold it, each place has its own rate."""
        figures, reading = self._figures, self._reading
        tax, count = figures.printed_sum(Role.TAX), figures.item_count
        is_local = figures.document.invoice.currency in LOCAL_RATE_CURRENCIES and not figures.is_exchanged
        if not is_local or tax <= 0 or reading.includes_tax or figures.booked != figures.gross or figures.tax_lines:
            return []
        if not 1 < len(figures.amounts) <= _MOST_LOCAL_PAIRS // max(count, 1) or (
            reading.rates_pct and not any(20 * each % 1 for each in reading.rates_pct)
        ):
            return []
        amounts = [int(each.amount) for each in figures.printed[:count]]
        sums = set(amounts)
        for view in column_views(figures.rows[:count]):
            blocks: dict[int, int] = defaultdict(int)
            for block, amount in zip(view, amounts, strict=True):
                blocks[block] += amount
            sums.update(blocks.values())
        return local_rates(sums, figures.amounts, tax, sum(amounts))

    @cached_property
    def _hidden_tax(self) -> int:
        """The printed tax, if the invoice is whole and leaves the rate of some item open."""
        figures = self._figures
        is_open = any(row.rate_pct is None and row.gross is None for row in figures.rows[: figures.item_count])
        return figures.printed_sum(Role.TAX) if is_open and figures.lost_row is None else 0

    @cached_property
    def _mixes(self) -> list[list[Decimal]]:
        if not self._hidden_tax:
            return []
        figures, reading = self._figures, self._reading
        amounts = [int(each.amount) for each in figures.printed[: figures.item_count]]
        known = [row.rate_pct for row in figures.rows[: figures.item_count]]
        return mixes(amounts, known, reading.rates_pct, self._hidden_tax, includes_tax=bool(reading.includes_tax))

    def _exchanged(self, basis: Basis, ratios: list[Ratio]) -> Iterator[Conversion]:
        for rate in self.exchange_rates:
            if rate == 1:
                yield self._conversion(basis, tuple(ratios))
            else:
                exchanged = {ratio: (Fraction(*ratio) * rate).as_integer_ratio() for ratio in set(ratios)}
                yield self._conversion(basis, tuple(map(exchanged.__getitem__, ratios)))

    def _conversion(self, basis: Basis, ratios: tuple[Ratio, ...]) -> Conversion:
        if (found := self._conversions.get((basis, ratios))) is None:
            rows = self._scaled_gross if basis is Basis.GROSS_COLUMN else self._scaled
            found = self._conversions[basis, ratios] = Conversion(basis, rows, ratios)
        return found

    @cached_property
    def _scaled(self) -> Scaled:
        return Scaled(self._figures.printed)

    @cached_property
    def _scaled_gross(self) -> Scaled:
        figures = self._figures
        pairs = zip(figures.rows, figures.printed, strict=True)
        return Scaled([each if row.gross is None else Printed(figures.minor(row.gross)) for row, each in pairs])


def plain_factors(figures: Figures) -> list[Fraction]:
    """What may take any sum of rows to a line at one stated rate: nothing, or adding or removing the tax."""
    rates, includes_tax = sorted(set(filter(None, _stated_rates(figures)))), figures.document.reading.includes_tax
    added = [keeping_tax(1, rate, is_included=False) for rate in rates if not includes_tax]
    return [_ONE, *added, *(keeping_tax(0, rate, is_included=True) for rate in rates if includes_tax is not False)]


def _stated_rates(figures: Figures) -> Sequence[Decimal]:
    """Those of the invoice, or else of the lines' codes, or else of the law."""
    return (
        figures.document.reading.rates_pct
        or sorted({code.rate_pct for code in figures.codes if code.rate_pct})
        or rates_in_force(figures.document.invoice)
    )


@lru_cache(maxsize=256)
def _tax_in_printed(rate_pct: Decimal, is_included: bool) -> Fraction:
    """The factor from a printed amount to its tax."""
    return Fraction(rate_pct) / (100 + Fraction(rate_pct) * is_included)
