"""Doubts that no rival stands for: the invoice may be misread, or the answer may fit only because much was tried."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import cached_property
from statistics import median

from rowledger.core.records import RowKey
from rowledger.matching.attempt import Attempt
from rowledger.matching.survey import survey_of
from rowledger.matching.unread import unread_rows
from rowledger.tables.hints import Kind, column_kind, hint_of
from rowledger.tables.rows import Role, Row

_FEW_ROWS = 8
_BESIDE_A_SUM = 3
_NEARLY_HALF = 0.44
"""What stays unbooked where a total with tax was taken for one more item."""
_NEAREST_RATES = 5
_ROUNDINGS = 3
"""The units by which a percentage can be off that was rounded in both currencies."""
_QUOTED_DIGITS = 5
_NO_DIGIT = re.compile(r"\D")


class Trust:
    """Factors on the confidence of an attempt's links."""

    def __init__(self, best: Attempt) -> None:
        self._best, self._verifier, self._tuned = best, best.verifier, best.verifier.parameters
        self.in_way = self._in_way()
        self._is_coarse = unread_rows(self._verifier.document) > 0
        self._in_all = self._in_rate() * self._in_voucher() * self.in_way
        self.most = self._in_prices()
        """A limit, not a factor: links that are in doubt already allow for those other ways."""

    def in_links(self, line: int) -> Iterator[float]:
        """One factor for each row that the line takes."""
        verifier, tuned, takes = self._verifier, self._tuned, self._best.takes[line]
        has_the_sum, is_in_a_new_key = self._sum in takes, self._is_in_a_new_key(line)
        for row, take in takes.items():
            trust, key = self._in_all, verifier.rows[row].key
            if has_the_sum or key in self._best.prior.stand_ins:
                trust *= tuned.stand_in
            if row == verifier.item_count - 1 and self._may_be_the_tax(line, row):
                trust *= tuned.stand_in
            if verifier.lost_row is not None and self._may_be_lost(line, row, verifier.lost_row):
                trust *= tuned.like_lost_row
            if take.by and self._has_a_row_aside:
                trust *= tuned.stand_in
            if key in self._repeated:
                trust *= tuned.second_print
            if is_in_a_new_key:
                trust *= tuned.new_way
            if self._is_against_its_account(line, row) or (row < verifier.item_count and self._is_coarse):
                trust *= tuned.misread_role
            yield trust

    @cached_property
    def _sum(self) -> int | None:
        """The item that may be a total. Where the rows are lost, that is left alone or beside a payment."""
        verifier, count = self._verifier, self._verifier.item_count
        if count > _BESIDE_A_SUM:
            return None
        row = max(range(count), key=lambda at: abs(verifier.printed[at].amount))
        own, tables = verifier.rows[row], verifier.document.invoice.tables
        hint = hint_of(own.text)
        if count > 1:
            return row if own.quantity is None and (hint.has_a_word_for_sum or "PAYABLE" in hint.groups) else None
        names = (tables[own.table_idx].header or ()) if len(tables) > 1 else ()
        is_form = any("PAYABLE" in hint_of(name).groups for name in names) and "item" not in map(column_kind, names)
        return row if is_form or hint.has_a_word_for_sum or hint.is_sure else None

    def _may_be_the_tax(self, line: int, row: int) -> bool:
        """A tax on one column passes for the last item. A line that is booked gross has no link to its tax."""
        verifier = self._verifier
        if verifier.printed_sum(Role.TAX):
            return False
        is_merged = any(take.by == "columns" for take in self._best.takes[line].values())
        return is_merged and hint_of(verifier.rows[row].text).kind is Kind.TAX

    def _may_be_lost(self, line: int, row: int, lost_row: int) -> bool:
        """Whether what was lost could stand in the row's place, or be the whole of a line whose sum shows little."""
        verifier, takes = self._verifier, self._best.takes[line]
        if row >= lost_row:
            return False
        lost, amount = verifier.printed[lost_row].amount, verifier.printed[row].amount
        is_within = 0.5 < self._taken[line] / lost <= 1
        return lost / amount in (1, 2) or (is_within and (len(takes) > 1 or self._prices[amount] > 1))

    @cached_property
    def _taken(self) -> list[Fraction]:
        return [sum((take.amount for take in takes.values()), Fraction(0)) for takes in self._best.takes]

    @cached_property
    def _prices(self) -> Counter[Fraction]:
        return Counter(each.amount for each in self._verifier.printed[: self._verifier.item_count])

    def _is_in_a_new_key(self, line: int) -> bool:
        """Among many rows some key fits by chance, and this vendor's other invoices have shown none."""
        best = self._best
        found = best.splits.get(best.line_of[line])
        is_cut = found is not None and len(found.fractions) > _FEW_ROWS and bool(found.by)
        return is_cut and best.prior.ways.get("key", 0.0) < 0.2 < 0.5 < max(best.prior.ways.values(), default=0.0)

    @cached_property
    def _repeated(self) -> set[RowKey]:
        """The items that another row repeats cell for cell, without being billed. Either print could be named."""
        item, rows = Role.ITEM, self._verifier.document.reading.rows
        others = {self._cells(row) for row in rows if row.role is not item} - {None}
        return {row.key for row in rows if row.role is item and self._cells(row) in others} if others else set()

    def _cells(self, row: Row) -> tuple[str, ...] | None:
        """The back-test's invoices have none."""
        try:
            return self._verifier.document.invoice.tables[row.table_idx].rows[row.row_idx]
        except IndexError:
            return None

    @cached_property
    def _has_a_row_aside(self) -> bool:
        """Whether a line that is made of shares equals a figure in a row that was taken for a note."""
        document = self._verifier.document
        notes = (row for row in document.reading.rows if row.role is Role.OTHER)
        figures = {_NO_DIGIT.sub("", cell) for row in notes for cell in self._cells(row) or ()}
        return any(
            str(abs(amount)) in figures and abs(amount) > 100 and takes and all(take.by for take in takes.values())
            for amount, takes in zip(self._verifier.amounts, self._best.takes, strict=True)
        )

    def _is_against_its_account(self, line: int, row: int) -> bool:
        """Whether tax is debited with an item or withholding, or an account for items has a doubtful tax."""
        verifier, best, lines = self._verifier, self._best, self._verifier.document.lines
        account = lines[line].account_item_name
        if row < verifier.item_count:
            return account in best.prior.tax_accounts and line not in verifier.tax_lines
        if verifier.rows[row].role is Role.TAX and verifier.is_tax_too_large:
            return line not in verifier.tax_lines
        if verifier.rows[row].role is Role.WITHHOLDING:
            return line in verifier.tax_lines and verifier.amounts[line] * verifier.gross > 0
        if verifier.rows[row].role is not Role.TAX or line in verifier.tax_lines or account in best.prior.tax_accounts:
            return False
        alike = (takes for each, takes in zip(lines, best.takes, strict=True) if each.account_item_name == account)
        is_named = hint_of(verifier.rows[row].text).kind is Kind.TAX
        return not is_named and any(at < verifier.item_count for takes in alike for at in takes)

    def _in_rate(self) -> float:
        """A rate fitted to one line explains any rows. More lines, or a like rate elsewhere, must bear it out."""
        verifier, best = self._verifier, self._best
        if not verifier.is_exchanged or not verifier.ratios.exchange_rates:
            return 1.0
        rate, others = float(verifier.ratios.exchange_rates[0]), best.prior.exchange_rates[:_NEAREST_RATES]
        amounts = (best.pool.verifier.amounts[each.line] for each in best.optimum.answer if each.rows)
        *smaller, largest = sorted(amounts, key=abs) or [0]
        if not all(_is_an_advance(amount, largest) for amount in smaller):
            return 1.0
        is_usual = others and abs(rate / median(others) - 1) < _reach(others, *self._tuned.rate_drift)
        # Books that convert at quoted rates have none with more digits than a bank quotes.
        is_usual = is_usual and (_is_quoted(rate) or not all(map(_is_quoted, others)))
        return 1.0 if is_usual else self._tuned.lone_rate

    def _in_voucher(self) -> float:
        """Lines that miss the total and are often open may be another bill's, which has some of the same prices."""
        verifier, best = self._verifier, self._best
        lines = best.pool.free_lines()
        gap = 0 if verifier.is_balanced else min(survey_of(verifier).gaps.values(), default=0)
        opened = sum(len(best.plan.joined[line]) for line in best.open_lines)
        is_open = 3 * opened >= max(len(lines), 1)
        # A whole section may be left out for good, and then few other rows are unbooked.
        is_slight = best.pool.weights.unbooked >= self._tuned.unbooked_in_gap[0] * _NEARLY_HALF
        is_unusual = self._has_a_key or (best.prior.is_standing_bill and not best.pool.weights.has_left_out)
        # One slip of the keys leaves a small gap and one open line. Another month's bill can come as near.
        is_astray = (is_open or is_slight or is_unusual) if gap > 0.01 else gap > 0 and is_open and opened > 1
        return self._tuned.astray if is_astray or best.prior.fits_another else 1.0

    def _in_prices(self) -> float:
        """Sums of a few prices cannot show that a third of the rows have moved."""
        best, count = self._best, self._verifier.item_count
        if not self._verifier.has_few_prices:
            return 1.0
        expected = best.prior.department
        moved = {
            row
            for line, takes in enumerate(best.takes)
            for row, take in takes.items()
            if row < count and not take.by and 10 * expected[row, line] < expected[row].max()
        }
        return self._tuned.astray if 3 * len(moved) > count else 1.0

    @property
    def _has_a_key(self) -> bool:
        return any(found and found.by for found in self._best.splits.values())

    def _in_way(self) -> float:
        """Hundreds of spreads are tried, so one of them meets a line or two by chance, and a key can take the rest."""
        best = self._best
        if self._verifier.is_exchanged and self._has_a_key and best.prior.ways.get("key", 0.0) < 0.5:
            return self._tuned.new_way  # A fitted rate and a fitted key together explain any lines.
        lines = best.pool.free_lines()
        is_known = min((best.prior.ways.get(way, 0.0) for way in best.plan.ways), default=1.0) >= 0.5
        # The same amounts meet by the same chance every month.
        is_new = best.plan.loads and (not is_known or best.prior.is_standing_bill)
        untested = {*best.open_lines, *(line for line in lines if len(best.plan.joined[line]) > 1)}
        return self._tuned.new_way if is_new and 2 * len(untested) >= len(lines) > 0 else 1.0


def _is_an_advance(amount: int, whole: int) -> bool:
    """A whole percentage that is deducted. It is the same on every bill, and so fits under any rate."""
    return amount * whole < 0 and abs(amount - whole * round(100 * amount / whole) / 100) <= _ROUNDINGS


def _reach(rates: Sequence[float], least: float, most: float) -> float:
    """A currency that has kept still is not expected to jump."""
    moved = max(rates) / min(rates) - 1 if len(rates) > 2 else most
    return min(max(2 * moved, least), most)


def _is_quoted(rate: float) -> bool:
    return math.isclose(rate, float(f"{rate:.{_QUOTED_DIGITS}g}"), rel_tol=1e-12)
