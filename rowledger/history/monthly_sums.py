"""Reads what people, sites and items stand for from the totals of open invoices, before any line is proven.

If each person belongs to one department, a department's lines come to the sum of some persons' rows, and to that of
the same persons every month. One month allows thousands of such sums; six months allow one. Items and accounts are
alike, and there each department of a single invoice is a tally of its own.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import cached_property
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from rowledger.documents import Document
from rowledger.history.books import LABELS
from rowledger.history.partition import Tallies, partition
from rowledger.matching.groups import column_views
from rowledger.matching.model import Parameters
from rowledger.matching.prior import Prior
from rowledger.matching.sharing.column_totals import ColumnTotals, column_totals
from rowledger.matching.subsets import Floats, Ints
from rowledger.matching.verifier import Verifier
from rowledger.results import UNPRINTED, Labelled
from rowledger.tax.conversion import TICKS, Conversion

_LEAST_LOG_ODDS = 6.0
_SURE = 0.7
_MOST_INVOICES = 8
_MOST_VALUES = 60
_MOST_LABELS = 30
_OTHER = {"department": "account", "account": "department"}


class Shown(NamedTuple):
    """The probability that each item has each line's label. Zeros where nothing is known."""

    shares: Floats
    is_of_one_invoice: bool


Decoded = dict[str, Shown]
"""For accounts, departments or both."""


class Case(NamedTuple):
    """An open document, with its latest result and prior."""

    document: Document
    result: Labelled
    prior: Prior
    tuned: Parameters


class _Part(NamedTuple):
    """Items, and the lines that they are booked in."""

    rows: Ints
    lines: Ints
    ticks: Ints
    """What each of the rows brings to those lines."""
    play: Ints
    step: int = TICKS
    """Between its amounts, where most are round."""


def decode(cases: Sequence[Case]) -> list[Decoded]:
    """What the totals show for each of one vendor's invoices, oldest first."""
    invoices = [_Invoice(case) for case in cases]
    for kind in _OTHER:
        unknown = [each for each in invoices if each.prepare(kind)]
        for start in range(0, len(unknown), _MOST_INVOICES):
            _decode_in_parts(unknown[start : start + _MOST_INVOICES], kind)
    return [each.decoded for each in invoices]


def _decode_in_parts(invoices: Sequence["_Invoice"], kind: str) -> None:
    """All together, or else those before and after a reorganisation, or else each by itself."""
    if _decode(invoices, kind) or len(invoices) == 1:
        return
    names = [set(each.names[kind]) for each in invoices]

    def changes(cut: int) -> int:
        sides = names[:cut], names[cut:]
        return sum(len(set.intersection(*own) - set.union(*other)) for own, other in (sides, sides[::-1]) if own[1:])

    cut = max(range(1, len(invoices)), key=changes)
    for part in (invoices[:cut], invoices[cut:]) if changes(cut) else ([each] for each in invoices):
        _decode_in_parts(part, kind)


def informed(prior: Prior, decoded: Mapping[str, Shown], document: Document, trust: float) -> Prior:
    """The prior, weighed with what the totals show. Several months' assume that nobody moved, so do not overrule."""
    if not decoded:
        return prior
    changed = {}
    for kind, (shares, is_of_one_invoice) in decoded.items():
        firsts = np.unique([LABELS[kind](line) for line in document.lines], return_index=True)[1]
        before, unknown = getattr(prior, kind), 1 - trust * shares[:, firsts].sum(1, keepdims=True)
        if is_of_one_invoice:
            changed[kind] = trust * shares + unknown * before
            continue
        # The prior can be sure and wrong too, so it counts half.
        after = np.sqrt(before) * (trust * shares + unknown / len(firsts))
        after *= (before[:, firsts].sum(1) / after[:, firsts].sum(1))[:, None]
        # The totals were read with the prior's help, so their agreeing with it is no second proof.
        changed[kind] = trust * after + (1 - trust) * before
    return replace(prior, **changed)


class _Invoice:
    """One document, cut into the parts that add up by themselves."""

    def __init__(self, case: Case) -> None:
        self.document, self._prior, self._tuned = case.document, case.prior, case.tuned
        self.verifier = verifier = Verifier(case.document, case.tuned)
        self.items = verifier.rows[: verifier.item_count]
        self.amounts = np.array(verifier.amounts) * TICKS
        is_own = [
            each.tax_rule == UNPRINTED
            or any(verifier.position[key] >= len(self.items) for key in (*each.answer, *each.portion_of))
            for each in case.result.lines
        ]
        self._lines = np.flatnonzero(np.logical_not(is_own))
        self.names = {kind: np.array([label(line) for line in case.document.lines]) for kind, label in LABELS.items()}
        self._groups = {kind: _grouped(self._lines, names.tolist()) for kind, names in self.names.items()}
        self.decoded: Decoded = {}

    @cached_property
    def _column_totals(self) -> ColumnTotals:
        return column_totals(self.verifier)

    def prior(self, kind: str) -> Floats:
        return np.asarray(getattr(self._prior, kind))

    def show(self, kind: str, shown: Shown) -> None:
        self.decoded[kind] = shown
        self._prior = informed(self._prior, {kind: shown}, self.document, self._tuned.monthly_sums)

    def prepare(self, kind: str) -> bool:
        """Choose the conversion and the parts. False if there is nothing to find out about this kind of label."""
        count = len(self._groups[kind])
        if not 2 <= count <= _MOST_LABELS or not self.verifier.ratios.exchange_rates:
            return False
        if self._column_totals.booked:
            self.parts = list(self._by_column(self._column_totals, kind))
            return bool(self.parts)
        options = {each.conversion: None for line in self._lines.tolist() for each in self.verifier.options(line)}
        proven = {each: list(self._proven(_OTHER[kind], each)) for each in options}
        total = self.amounts[self._lines].sum()
        conversion = min(
            options, key=lambda each: (-len(proven[each]), abs(sum(each.ticks[: len(self.items)]) - total))
        )
        self.parts = proven[conversion]
        rows = _without(np.arange(len(self.items)), (part.rows for part in self.parts))
        lines = _without(self._lines, (part.lines for part in self.parts))
        ticks, play = np.array(conversion.ticks)[rows], np.array(conversion.play)[rows]
        step = _step(np.array([int(each.amount) for each in conversion.printed[: len(self.items)]]))
        self.parts += [_Part(rows, lines, ticks, play)] if len(lines) and len(rows) else []
        self.parts = [part._replace(step=step) for part in self.parts]
        return len(list(self._proven(kind, conversion))) < 0.7 * count

    def slack(self) -> int:
        return TICKS * (1 + min(len(self._lines), 12) * any(part.play.any() for part in self.parts))

    def _by_column(self, totals: ColumnTotals, kind: str) -> Iterator[_Part]:
        """A column that is booked apart is a tally of its own, and what it leaves of the rows is another."""
        minor = self.verifier.minor
        rest = np.array([float(each.amount) for each in self.verifier.printed[: len(self.items)]])
        rest[list(totals.charges)] = 0
        columns = []
        for booked in totals.booked:
            parts = ((part.amount for part in row.parts if part.column in booked.columns) for row in self.items)
            columns.append(
                (np.array([float(minor(sum(each, Decimal(0)))) for each in parts]) * (rest != 0), booked.lines)
            )
        others = _without(self._lines, (lines for _, lines in columns))
        for amounts, lines in [(rest - sum(each for each, _ in columns), others), *columns]:
            rows, lines = np.flatnonzero(amounts), np.array(lines, dtype=int)
            if len(set(self.names[kind][lines])) > 1 and amounts.sum():
                factor = self.amounts[lines].sum() / amounts.sum()
                ticks, play = (
                    (amounts[rows] * factor).round().astype(int),
                    np.full(len(rows), TICKS * (factor != TICKS)),
                )
                yield _Part(rows, lines, ticks, play, _step(amounts[rows]))

    def _proven(self, kind: str, conversion: Conversion) -> Iterator[_Part]:
        """The labels whose total the prior already explains."""
        ticks, play = (np.array(each[: len(self.items)]) for each in (conversion.ticks, conversion.play))
        groups = self._groups[kind]
        are_held = self.prior(kind)[:, [lines[0] for lines in groups]].T > 0.6
        misses = np.abs(are_held @ ticks - [self.amounts[lines].sum() for lines in groups])
        for at in np.flatnonzero(misses <= are_held @ play + TICKS * len(self._lines)):
            rows = np.flatnonzero(are_held[at])
            yield _Part(rows, groups[at], ticks[rows], play[rows])


def _grouped(lines: Ints, names: Sequence[str]) -> list[Ints]:
    """The lines of each name, in the order of the names."""
    groups = defaultdict(list)
    for line in lines.tolist():
        groups[names[line]].append(line)
    return [np.array(groups[name]) for name in sorted(groups)]


def _without(numbers: Ints, taken: Iterable[Iterable[int]]) -> Ints:
    return np.array(sorted(set(numbers.tolist()).difference(*taken)), dtype=np.int64)


def _step(amounts: Ints | Floats) -> int:
    return TICKS * next(step for step in (1000, 100, 50, 10, 1) if step == 1 or (amounts % step == 0).mean() > 0.7)


def _decode(invoices: Sequence[_Invoice], kind: str) -> bool:
    """Try each way in which the rows repeat, and keep the one that the totals bear out best."""
    items = [row for each in invoices for row in each.items]
    starts = np.cumsum([len(each.items) for each in invoices])[:-1]
    names = np.unique([name for each in invoices for part in each.parts for name in each.names[kind][part.lines]])
    parts = [(idx, each, part) for idx, each in enumerate(invoices) for part in each.parts]
    if not parts:
        return False
    is_named = [each.names[kind][:, None] == names for each in invoices]
    totals = np.array([each.amounts[part.lines] @ is_named[idx][part.lines] for idx, each, part in parts])
    by_size = (np.abs(totals).sum(0) + 1) / (np.abs(totals).sum() + len(names))
    learned = np.vstack(
        [each.prior(kind) @ named / named.sum(0).clip(1) for each, named in zip(invoices, is_named, strict=True)]
    )
    slack, steps = np.array([(each.slack(), part.step) for _, each, part in parts]).T
    prices = [Counter(part.ticks.tolist()).values() for *_, part in parts]
    counts = np.array(list(zip_longest(*prices, fillvalue=0))).reshape(-1, len(parts))
    best, least = None, _LEAST_LOG_ODDS
    for view in column_views(items):
        if not len(names) <= max(view) + 1 <= _MOST_VALUES:
            continue
        has_value = np.eye(max(view) + 1, dtype=np.int64)[list(view)]
        own = np.split(has_value, starts)
        values = np.array([part.ticks @ own[idx][part.rows] for idx, _, part in parts])
        play = np.array([part.play @ own[idx][part.rows] for idx, _, part in parts])
        prior = 0.5 * by_size + 0.5 * (has_value.T @ learned) / has_value.sum(0)[:, None]
        tallies = Tallies(values, play, totals, slack, steps, _worth_of_counts(counts * _news(values), by_size))
        found = partition(tallies, prior / prior.sum(1)[:, None], least)
        if found and not (len(invoices) == 1 and _contradicts(found.shares[list(view)], learned)):
            best, least = np.split(found.shares[list(view)], starts), found.log_odds
    if best is None:
        return False
    for each, shares, named in zip(invoices, best, is_named, strict=True):
        each.show(kind, Shown(shares @ named.T, len(invoices) == 1))
    return True


def _news(values: Ints) -> Floats:
    """For each tally, the share of its values that differ from those of the earlier tally that is most like it."""
    counts, differing = (values != 0).sum(1), (values[:, None] != values).sum(2)
    fewest = np.where(np.tri(len(values), k=-1, dtype=bool), differing, counts[:, None]).min(1)
    return np.asarray(fewest / np.maximum(counts, 1))


def _worth_of_counts(counts: Floats, shares: Floats) -> Floats:
    """For each tally, and label with this share of the rows: the entropy of how many it has of each price."""
    return np.asarray(0.5 * np.log1p(2 * math.pi * math.e * counts[:, :, None] * shares * (1 - shares)).sum(0))


def _contradicts(shares: Floats, learned: Floats) -> bool:
    """Whether it moves a third of all the rows from where they surely are. So many do not move at once."""
    is_sure = (learned.max(1) > _SURE) & (shares.max(1) > _SURE)
    return bool(3 * np.sum(is_sure & (shares.argmax(1) != learned.argmax(1))) > len(shares))
