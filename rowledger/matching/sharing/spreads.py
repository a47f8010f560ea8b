"""Plans that spread freight, a fee or a discount over the other rows."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import combinations, filterfalse
from typing import NamedTuple

import numpy as np

from rowledger.matching.groups import numbered
from rowledger.matching.sharing.names import SPREADS, spread_way
from rowledger.matching.sharing.plans import Load, Plan, stem
from rowledger.matching.sharing.sieve import Proposal, Sieve
from rowledger.matching.subsets import Flags, Floats
from rowledger.matching.verifier import Verifier

_MOST_ODD_ROWS = 8
_MOST_PLANS = 3
_PERCENT = re.compile(r"(\d+(?:[.,]\d+)?)\s*[%％]")

_Way = tuple[str, Floats, float]
"""The `by`, `weights` and `log_prior` of a spread."""


class _Spread(NamedTuple):
    """Pieces to spread, and for each the weight of every piece in it."""

    pieces: tuple[int, ...]
    by: str
    weights: Floats
    log_prior: float
    amounts: Floats
    """Of every piece, with what it then bears."""


def spread_plans(verifier: Verifier, plain: Plan, sieve: Sieve) -> Iterator[Proposal]:
    """The few likeliest ways to spread some rows."""
    whole = sieve.whole
    spreads = list(_Spreads(verifier, plain, sieve, sieve.rows_of_lines(whole > 4)))
    if not spreads:
        return
    amounts = np.array([each.amounts for each in spreads])
    evidence = (sieve.evidence(amounts, 2.0) - np.maximum(whole, sieve.evidence(sieve.printed[None], 2.0))).sum(1)
    named = {key: _ways(verifier, plain, sieve, *key) for key in {(each.pieces, each.by) for each in spreads}}
    priors = [each.log_prior + named[each.pieces, each.by][1] for each in spreads]
    ranked = np.argsort(-(evidence + priors).round(6), kind="stable")[:_MOST_PLANS].tolist()
    usual_one = max(range(len(spreads)), key=lambda idx: round(priors[idx], 6))
    for idx in dict.fromkeys((*ranked, usual_one)):
        # Where no group is natural, only the search can tell. It is spent on the one likely plan.
        if evidence[idx] > 2 or (idx == usual_one and evidence[idx] >= 0 and priors[idx] > -3):
            ways, _ = named[spreads[idx].pieces, spreads[idx].by]
            yield Proposal(_loaded(plain, spreads[idx], ways, priors[idx]), float(evidence[idx]))


def _ways(
    verifier: Verifier, plain: Plan, sieve: Sieve, pieces: Sequence[int], by: str
) -> tuple[tuple[str, ...], float]:
    """The names for spreading these pieces, and its log probability."""
    rows, (of_charges, of_others) = [plain.pieces[at].row for at in pieces], verifier.parameters.spread
    ways = tuple(dict.fromkeys(spread_way(by, stem(verifier.rows[row])) for row in rows))
    return ways, sieve.log_prior(ways, of_charges if set(rows).issubset(verifier.charges) else of_others)


def _loaded(plain: Plan, spread: _Spread, ways: tuple[str, ...], log_prior: float) -> Plan:
    kept = [idx for idx in range(len(plain.pieces)) if idx not in spread.pieces]
    loads = tuple(
        Load(plain.pieces[at].row, spread.by, tuple(plain.pieces[at].amount * Fraction(weights[idx]) for idx in kept))
        for at, weights in zip(spread.pieces, spread.weights.tolist(), strict=True)
    )
    return replace(plain, pieces=tuple(plain.pieces[idx] for idx in kept), loads=loads, ways=ways, log_prior=log_prior)


class _Spreads:
    """Which rows may be spread, over which others, and by what."""

    def __init__(self, verifier: Verifier, plain: Plan, sieve: Sieve, are_booked: Flags) -> None:
        self._verifier, self._plain, self._sieve, self._are_booked = verifier, plain, sieve, are_booked
        self._rows = [verifier.rows[piece.row] for piece in plain.pieces]
        self._is_free = np.array([piece.decided is None for piece in plain.pieces])
        rows, printed = self._rows, sieve.printed
        self._sizes = np.array([printed, np.ones(len(rows)), [abs(float(row.quantity or 0)) for row in rows]])
        """For each of `SPREADS`, the size of every piece."""
        self._are_goods = np.array([not row.is_adjustment for row in rows]) & (printed * printed.sum() > 0)
        self._headings = np.array(numbered([row.heading for row in rows]))
        self._rates = np.array(numbered([row.rate_pct for row in rows]))
        self._percentages = [_percentage(row.text) for row in rows]
        self._amounts: list[float] = printed.tolist()
        sections: dict[object, list[int]] = {}
        for idx in np.argsort(-np.abs(printed), kind="stable").tolist():
            if plain.pieces[idx].decided is None:
                sections.setdefault(rows[idx].heading or rows[idx].table_idx, []).append(idx)
        self._sections = list(sections.values())
        """The free pieces of each, the largest first."""

    def __iter__(self) -> Iterator[_Spread]:
        for pieces in self._sets():
            ways = [*self._by_section(pieces), *self._by_size(pieces)]
            if ways:
                own, printed = list(pieces), self._sieve.printed
                amounts = printed + printed[own] @ np.array([weights for _, weights, _ in ways])
                amounts[:, own] = 0
                yield from (_Spread(pieces, *way, each) for way, each in zip(ways, amounts, strict=True))

    def _by_size(self, pieces: tuple[int, ...]) -> Iterator[_Way]:
        tuned, all_bases = self._verifier.parameters, self._bases(pieces)
        firsts: dict[bytes, int] = {}
        for number, each in enumerate(all_bases):
            firsts.setdefault(each.tobytes(), number)
        numbers = list(firsts.values())
        bases = all_bases[numbers]
        weights = bases[:, None] * self._sizes[:, None]
        totals = weights.sum(3, keepdims=True)
        is_usable = totals.all((2, 3)) & (bases.sum(2).max(1, keepdims=True) > 1)
        seen = set()
        usable = np.argwhere(is_usable).tolist()
        for (base, size), shares in zip(usable, weights[is_usable] / totals[is_usable], strict=True):
            if (key := shares.tobytes()) not in seen:
                seen.add(key)
                odds = tuned.spread_by[size] * (tuned.other_base if numbers[base] else 1)
                yield SPREADS[size], shares, math.log(odds)

    def _by_section(self, pieces: tuple[int, ...]) -> Iterator[_Way]:
        """Each section bears its part by value, but all of it in the line of its largest row."""
        if not 1 < len(self._sections) < len(self._rows) / 2 + len(pieces):
            return
        is_spread = set(pieces).__contains__
        sections = [own for each in self._sections if (own := list(filterfalse(is_spread, each)))]
        weights = np.zeros(len(self._rows))
        weights[[own[0] for own in sections]] = [sum(map(self._amounts.__getitem__, own)) for own in sections]
        if 1 < len(sections) < len(self._rows) / 2 and (total := weights.sum()):
            odds = self._verifier.parameters.other_base / 2
            yield "sections", (weights / total)[None].repeat(len(pieces), 0), math.log(odds)

    def _sets(self) -> list[tuple[int, ...]]:
        rows, lost = self._rows, self._verifier.lost_row
        free = [idx for idx, piece in enumerate(self._plain.pieces) if piece.decided is None and piece.row != lost]
        # Of two equal rows that either could be spread, it is the charge.
        charges = {row.amount for row in rows if row.is_adjustment}
        twins = {idx for idx, row in enumerate(rows) if row.amount in charges and not row.is_adjustment}
        stems = [stem(row) for row in rows]
        known = {way.rpartition("\t")[2] for way in self._sieve.pool.prior.ways if way.startswith("spread")}
        have_quantity = sum(row.quantity is not None for row in rows) > 0.7 * len(rows)
        tables, amounts = Counter(row.table_idx for row in rows), self._amounts
        kinds = [
            [idx for idx in free if stems[idx] in known],
            [idx for idx in free if rows[idx].is_adjustment],
            [idx for idx in free if amounts[idx] < 0],
            [idx for idx in free if self._percentages[idx] is not None],
            [idx for idx in free if have_quantity and rows[idx].quantity is None],
            [idx for idx in free if tables[rows[idx].table_idx] < 3 < len(rows)],
            free[-2:],
        ]
        odd = [idx for kind in kinds if len(kind) < 4 for idx in kind] + free[::-1] * (len(free) < 7) + free[:1]
        odd = list(dict.fromkeys(odd))[:_MOST_ODD_ROWS]
        namesakes = dict.fromkeys(stems[idx] for idx in odd + [idx for kind in kinds for idx in kind[:2]])
        sets = [*kinds, *([idx] for idx in odd), *([idx for idx in free if stems[idx] == each] for each in namesakes)]
        sets += map(list, combinations(odd[:3], 2))
        # A few units spread over the rows could not be told from rounding.
        least = 2 * len(self._sieve.lines)
        sets = [each for each in sets if sum(abs(amounts[idx]) for idx in each) > least * len(each)]
        sets = [each for each in sets if len(each) > 1 or each[0] not in twins]
        return [each for each in dict.fromkeys(tuple(sorted(each)) for each in sets) if len(each) <= len(free) - 2]

    def _bases(self, pieces: tuple[int, ...]) -> Flags:
        """For each choice and each of the pieces, which others bear it. All of them comes first."""
        own, others = list(pieces), self._is_free.copy()
        others[own] = False
        bases = np.ones((7, len(own), len(others)), dtype=bool)
        unbooked, goods, above, same_heading, same_rate, of_percentage = bases[1:]
        unbooked[:], goods[:] = ~self._are_booked, self._are_goods
        same_heading[:], same_rate[:] = (
            self._headings == self._headings[own, None],
            self._rates == self._rates[own, None],
        )
        start = -1
        for at, piece in enumerate(pieces):
            # Pieces that follow each other are for the same rows.
            if at and others[pieces[at - 1] : piece].any():
                start = pieces[at - 1]
            above[at, : start + 1] = above[at, piece:] = False
            of_percentage[at] = self._base_of_percentage(piece, others)
        return np.asarray(bases & others)

    def _base_of_percentage(self, piece: int, others: Flags) -> Flags:
        """The natural group, or all but one, of which the row is the percentage that it prints."""
        if (percentage := self._percentages[piece]) is not None:
            printed, members = self._sieve.printed, self._sieve.members > 0
            groups = np.vstack((members, ~members)) & others
            gaps = np.abs(np.abs(groups @ printed) * percentage / 100 - abs(printed[piece]))
            if gaps.min() <= 1:
                return np.asarray(groups[gaps.argmin()])
        return others


def _percentage(text: str) -> float | None:
    found = ("%" in text or "％" in text) and _PERCENT.search(text)
    return float(found[1].replace(",", ".")) if found else None
