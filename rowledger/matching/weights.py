"""How likely each item is to go to each line under each habit, before amounts are added up."""

import math
from collections.abc import Hashable, Iterator, Mapping, Sequence

import numpy as np

from rowledger.matching.groups import RowSets, column_views
from rowledger.matching.prior import HABITS, Habit, Prior
from rowledger.matching.subsets import Flags, Floats, Ints
from rowledger.matching.verifier import Verifier
from rowledger.tables.rows import Role
from rowledger.tax.conversion import TICKS, Conversion
from rowledger.tax.rules import Basis

_MOST_SECTIONS = 16


def booking_gaps(verifier: Verifier) -> dict[Basis, float]:
    """For each basis, how far the lines are from all the items, as a share of those; 0 if only by rounding."""
    gaps: dict[Basis, float] = {}
    least: dict[Conversion, int] = {}
    for conversion, gap in _gaps(verifier):
        least[conversion] = min(least.get(conversion, abs(gap)), abs(gap))
    for conversion, gap in least.items():
        items = conversion.ticks[: verifier.item_count]
        share = 0 if gap <= len(items) + 1 else gap * TICKS / (sum(map(abs, items)) + 1)
        gaps[conversion.basis] = min(gaps.get(conversion.basis, share), share)
    return gaps


def _gaps(verifier: Verifier) -> Iterator[tuple[Conversion, int]]:
    """By how much the items exceed the lines, under each conversion and with or without lines for tax and the like."""
    apart = {0}
    for role in (Role.TAX, Role.WITHHOLDING, Role.ROUNDING):
        if printed := verifier.printed_sum(role):
            amount = round(printed * max(verifier.ratios.exchange_rates, default=1))
            apart |= {each + (-abs(amount) if role is Role.WITHHOLDING else amount) for each in apart}
    for line in {code: line for line, code in enumerate(verifier.codes)}.values():
        for conversion, _ in verifier.options(line):
            gap = sum(conversion.ticks[: verifier.item_count]) // TICKS - verifier.booked
            yield from ((conversion, gap + each) for each in sorted(apart))


def _left_out(verifier: Verifier) -> list[int]:
    """The rows of a section that is just what the lines lack, such as a department that pays for itself."""
    count, found = verifier.item_count, set()
    for view in column_views(verifier.rows[:count]):
        if max(view) < _MOST_SECTIONS:
            is_in = np.arange(max(view) + 1)[:, None] == view
            for conversion, gap in _gaps(verifier):
                misses = np.abs(is_in @ conversion.ticks[:count] - gap * TICKS)
                is_near = misses <= TICKS * (len(verifier.amounts) + 1) + sum(conversion.play[:count])
                found |= {tuple(rows.nonzero()[0].tolist()) for rows in is_in[is_near] if 2 < rows.sum() < count}
    return list(found.pop()) if len(found) == 1 else []


class Weights:
    """`log[h, r, j]` is the log probability that item r goes to line j if the habit is `HABITS[h]`.

    A row goes to the lines that agree with it in what the habit sorts by, and is shared among them by their size.
    """

    def __init__(
        self,
        verifier: Verifier,
        prior: Prior,
        takes_items: Sequence[bool],
        gaps: Mapping[Basis, float],
        cited: Flags | None,
    ) -> None:
        """`gaps` are the `booking_gaps`, and `cited` says which lines' memos cite which items."""
        lines = verifier.document.lines
        tuned = verifier.parameters
        gap = min(*gaps.values(), 0.5)
        left_out = _left_out(verifier) if gap else []
        self.has_left_out = bool(left_out)
        self.unbooked = tuned.unbooked + tuned.unbooked_in_gap[bool(left_out)] * gap
        """The probability that a row is in no line."""
        accounts = [line.account_item_name for line in lines]
        departments = [line.section_name for line in lines]
        self._expected = np.array([prior.account, prior.department])
        department = _of_divided(prior.department, accounts, departments)
        items = verifier.rows[: verifier.item_count]
        row_rates = np.array([np.nan if row.rate_pct is None else float(row.rate_pct) for row in items])
        line_rates = np.array([np.nan if code.rate_pct is None else float(code.rate_pct) for code in verifier.codes])
        is_other = np.abs(row_rates[:, None] - line_rates) > 0
        # A code whose rate no row has says nothing about which rows are its own.
        suits = np.where(is_other & ~is_other.all(0), tuned.other_rate, 1.0)
        if prior.rate is not None:
            suits *= np.where(np.isnan(line_rates), 1.0, prior.rate / prior.rate.max(1, keepdims=True))
        suits *= np.where(takes_items, 1.0, tuned.items_for_tax)
        # Freight, packing and allowances that state no rate mostly bear the standard one.
        is_standard = np.isnan(row_rates) & (
            ~np.isnan(row_rates).all() | np.array([row.is_adjustment for row in items])
        )
        suits *= np.where(is_standard[:, None] & (line_rates < np.fmax.reduce(line_rates)), tuned.reduced_rate, 1.0)
        sizes = np.abs(np.array(verifier.amounts, dtype=float)) ** tuned.size_power + 1
        sized = suits * sizes

        def share(keys: Sequence[Hashable]) -> Floats:
            numbers = {key: idx for idx, key in enumerate(keys)}
            ids = np.array([numbers[key] for key in keys])
            return np.asarray(sized / np.maximum(sized.dot(ids[:, None] == ids), sizes))

        both = share(list(zip(accounts, departments, strict=True)))
        by_habit = {
            Habit.ONE_TO_ONE: prior.account * department * suits * (both / suits) ** 0.5,
            Habit.BY_BOTH: prior.account * department * both,
            Habit.BY_DEPARTMENT: prior.department * share(departments),
            Habit.BY_ACCOUNT: prior.account * share(accounts),
            Habit.REGARDLESS: share([None] * len(lines)),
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
        usual_account, usual_department = self._expected.sum(1) / len(items)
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
        is_several, expected = np.minimum(sets.sizes - 1, 1), self._expected
        of_any = np.maximum.reduceat(expected[:, sets.rows, lines[sets.owners]], sets.starts, 1)
        account, department = (
            self._of_largest * expected[:, largest, lines] + self._of_any * of_any + self._anyway[:, lines, is_several]
        )
        return np.array([1 - is_several, np.ones(len(lines)), account, department, account * department]).T


def _of_divided(shares: Floats, accounts: Sequence[str], departments: Sequence[str]) -> Floats:
    """An account that is kept without departments takes its rows whoever's they are."""
    divided = {account for account, department in zip(accounts, departments, strict=True) if department}
    is_undivided = np.array([account not in divided for account in accounts])
    if not divided or departments.count("") != is_undivided.sum() or not is_undivided.any():
        return shares
    named = 1 - shares[:, [departments.index("")]]
    return np.where(is_undivided, 1.0, shares / named.clip(1e-3))


def _density(amount: int) -> float:
    """How likely a line of unknown origin is to have just this amount. Round amounts are common."""
    step = next(step for step in (1000, 100, 10, 1) if amount % step == 0)
    return step / (10 * max(abs(amount), 10 * step))
