"""What a search needs to know of a document, whatever the prior."""

from collections.abc import Iterator
from weakref import WeakKeyDictionary

import numpy as np

from rowledger.matching.groups import RowSets, column_views, item_views, mask_of, numbered, rows_of
from rowledger.matching.memos import read_memos, referenced
from rowledger.matching.subsets import Ints
from rowledger.matching.verifier import Verifier
from rowledger.tables.rows import Role
from rowledger.tax.conversion import TICKS, Conversion
from rowledger.tax.rules import Basis

_MOST_OWN_ROWS = 8
_MOST_SECTIONS = 16


class Survey:
    """It lasts as long as its verifier, and so must not hold that."""

    def __init__(self, verifier: Verifier) -> None:
        document, count = verifier.document, verifier.item_count
        items, own_sets = verifier.rows[:count], _own_sets(verifier)
        self.own_masks = [
            [mask_of(rows) for rows in own_sets if verifier.fits(line, rows)] for line in range(len(document.lines))
        ]
        """For each line, the sets of rows other than items that come to it."""
        self.line_kinds = numbered(
            list(zip(verifier.amounts, verifier.codes, verifier.slack, verifier.is_comparable, strict=True))
        )
        """Equal for lines that the same rows come to."""
        self.views, self.rates = item_views(items), numbered([row.rate_pct for row in items])
        self.memos = read_memos([line.memo for line in document.lines], document.invoice.vendor, items)
        self.cited = referenced(self.memos, count)
        self.gaps = _booking_gaps(verifier)
        self.left_out = _left_out(verifier) if all(self.gaps.values()) else []
        self._by_size = np.array(sorted(range(count), key=verifier.sizes.__getitem__, reverse=True))
        self._size_ranks = self._by_size.argsort()

    def largest(self, sets: RowSets) -> Ints:
        """The largest item of each set."""
        return np.asarray(self._by_size[np.minimum.reduceat(self._size_ranks[sets.rows], sets.starts)])


_SURVEYS: WeakKeyDictionary[Verifier, Survey] = WeakKeyDictionary()


def survey_of(verifier: Verifier) -> Survey:
    """The same in every round that uses this verifier."""
    if (survey := _SURVEYS.get(verifier)) is None:
        survey = _SURVEYS[verifier] = Survey(verifier)
    return survey


def _booking_gaps(verifier: Verifier) -> dict[Basis, float]:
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


def _own_sets(verifier: Verifier) -> list[list[int]]:
    """Tax, withholding and rounding rows: each alone, all of a role together, and any few of them."""
    by_role: dict[Role, list[int]] = {}
    for idx in range(verifier.item_count, len(verifier.rows)):
        by_role.setdefault(verifier.rows[idx].role, []).append(idx)
    sets = []
    for rows in by_role.values():
        if len(rows) > _MOST_OWN_ROWS:
            sets += [rows, *([row] for row in rows)]
        else:
            sets += [[rows[bit] for bit in rows_of(choice)] for choice in range(1, 1 << len(rows))]
    return sets
