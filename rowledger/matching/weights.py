"""How likely each item is to go to each line under each habit, before amounts are added up."""

import math
from collections.abc import Hashable, Sequence

import numpy as np

from rowledger.matching.groups import RowSets, numbered
from rowledger.matching.prior import HABITS, Habit, Prior
from rowledger.matching.subsets import Floats, Ints
from rowledger.matching.survey import Survey
from rowledger.matching.verifier import Verifier


class Weights:
    """`log[h, r, j]` is the log probability that item r goes to line j if the habit is `HABITS[h]`.

    A row goes to the lines that agree with it in what the habit sorts by, and is shared among them by their size.
    """

    def __init__(self, verifier: Verifier, survey: Survey, prior: Prior, takes_items: Sequence[bool]) -> None:
        lines = verifier.document.lines
        tuned = verifier.parameters
        gap, left_out, cited = min(*survey.gaps.values(), 0.5), survey.left_out, survey.cited
        self.has_left_out = bool(left_out)
        self.unbooked = tuned.unbooked + tuned.unbooked_in_gap[bool(left_out)] * gap
        """The probability that a row is in no line."""
        accounts = [line.account_item_name for line in lines]
        departments = [line.section_name for line in lines]
        self._expected = np.array([prior.account, prior.department])
        department = _of_divided(prior.department, accounts, departments)
        suits = _suits(verifier, prior, takes_items)
        sizes = np.abs(np.array(verifier.amounts, dtype=float)) ** tuned.size_power + 1
        sized = suits * sizes

        def share(keys: Sequence[Hashable]) -> Floats:
            ids = np.array(numbered(keys))
            totals = sized.dot(ids[:, None] == np.arange(len(set(keys))))
            return np.asarray(sized / np.maximum(totals.take(ids, 1), sizes))

        both = share(list(zip(accounts, departments, strict=True)))
        named = prior.account * department
        by_habit = {
            Habit.ONE_TO_ONE: named * suits * (both / suits) ** 0.5,
            Habit.BY_BOTH: named * both,
            Habit.BY_DEPARTMENT: prior.department * share(departments),
            Habit.BY_ACCOUNT: prior.account * share(accounts),
            Habit.REGARDLESS: sized / np.maximum(sized.sum(1, keepdims=True), sizes),
        }
        self.linear = np.array([by_habit[habit] for habit in HABITS])
        if any(verifier.slack):
            # A joined line has names that other lines have too, and no row may count twice for that.
            self.linear[1:] /= np.maximum(self.linear[1:].sum(2, keepdims=True), 1)
        if cited is not None:
            # A row whose number is cited goes there, even if its names are expected elsewhere.
            of_cited = cited * sized / np.maximum((cited * sized).sum(1, keepdims=True), 1)
            odds = tuned.memo_cites * (self.linear + tuned.surprise) * of_cited
            self.linear = (self.linear + odds) / (1 + odds.sum(2, keepdims=True))
        if left_out:
            self.linear[:, left_out] *= 0.2 * self.unbooked
        self.linear += 1e-12
        self.log = np.log(self.linear)
        usual_account, usual_department = self._expected.sum(1) / verifier.item_count
        self.unexplained = [
            math.log((prior.unexplained or tuned.unexplained) * _density(amount) * usual + 1e-300)
            for amount, usual in zip(verifier.amounts, np.sqrt(usual_account * usual_department).tolist(), strict=True)
        ]
        """For each line, the log probability of its amount and names if no rows are behind it."""
        self._anyway = np.empty((2, len(lines), 2))
        """Of a line's account and department whatever its rows are, if it has one row and if it has several."""
        self._anyway[0] = tuned.account_of[2] * usual_account[:, None]
        self._anyway[1] = [tuned.any_department if name else tuned.no_department for name in departments]
        self._of_largest, self._of_any = np.array([tuned.account_of[:2], tuned.department_of]).T[:, :, None]

    def naming(self, lines: Ints, sets: RowSets, largest: Ints) -> Floats:
        """For each set and habit, the probability that its line gets the names which the habit does not sort by."""
        is_several, expected = np.minimum(sets.sizes - 1, 1), self._expected.reshape(2, -1)
        width = len(self.unexplained)
        of_any = np.maximum.reduceat(expected.take(sets.rows * width + lines[sets.owners], 1), sets.starts, 1)
        of_largest, anyway = expected.take(largest * width + lines, 1), self._anyway[:, lines, is_several]
        account, department = self._of_largest * of_largest + self._of_any * of_any + anyway
        return np.array([1 - is_several, np.ones(len(lines)), account, department, account * department]).T


def _suits(verifier: Verifier, prior: Prior, takes_items: Sequence[bool]) -> Floats:
    """By item and line, how well the line's tax code suits the item, and whether it takes items at all."""
    tuned, items = verifier.parameters, verifier.rows[: verifier.item_count]
    of_lines = np.where(takes_items, 1.0, tuned.items_for_tax)
    if all(code.rate_pct is None for code in verifier.codes):
        return of_lines[None].repeat(len(items), 0)
    row_rates = np.array([np.nan if row.rate_pct is None else float(row.rate_pct) for row in items])
    line_rates = np.array([np.nan if code.rate_pct is None else float(code.rate_pct) for code in verifier.codes])
    is_other = np.abs(row_rates[:, None] - line_rates) > 0
    # A code whose rate no row has says nothing about which rows are its own.
    suits = np.where(is_other & ~is_other.all(0), tuned.other_rate, 1.0)
    if prior.rate is not None:
        suits *= np.where(np.isnan(line_rates), 1.0, prior.rate / prior.rate.max(1, keepdims=True))
    suits *= of_lines
    # Freight, packing and allowances that state no rate mostly bear the standard one.
    if (is_standard := np.isnan(row_rates)).any():
        is_standard &= ~is_standard.all() | np.array([row.is_adjustment for row in items])
        suits *= np.where(is_standard[:, None] & (line_rates < np.fmax.reduce(line_rates)), tuned.reduced_rate, 1.0)
    return suits


def _of_divided(shares: Floats, accounts: Sequence[str], departments: Sequence[str]) -> Floats:
    """An account that is kept without departments takes its rows whoever's they are."""
    divided = {account for account, department in zip(accounts, departments, strict=True) if department}
    is_undivided = [account not in divided for account in accounts]
    if not divided or departments.count("") != sum(is_undivided) or not any(is_undivided):
        return shares
    named = 1 - shares[:, [departments.index("")]]
    return np.where(is_undivided, 1.0, shares / np.maximum(named, 1e-3))


def _density(amount: int) -> float:
    """How likely a line of unknown origin is to have just this amount. Round amounts are common."""
    step = 1 if amount % 10 else 10 if amount % 100 else 100 if amount % 1000 else 1000
    return step / (10 * max(abs(amount), 10 * step))
