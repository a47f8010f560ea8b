"""Plans that spread freight, a fee or a discount over the other rows."""

import math
import re
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from itertools import combinations
from typing import NamedTuple

import numpy as np

from rowledger.matching.sharing.names import SPREADS, spread_way
from rowledger.matching.sharing.plans import Load, Plan, stem
from rowledger.matching.sharing.sieve import Proposal, Sieve
from rowledger.matching.subsets import Flags, Floats
from rowledger.matching.verifier import Verifier

_MOST_ODD_ROWS = 8
_MOST_PLANS = 3
_PERCENT = re.compile(r"(\d+(?:[.,]\d+)?)\s*[%％]")


class _Spread(NamedTuple):
    """Pieces to spread, and for each the weight of every piece in it."""

    pieces: tuple[int, ...]
    by: str
    weights: Floats
    log_prior: float


def spread_plans(verifier: Verifier, plain: Plan, sieve: Sieve) -> Iterator[Proposal]:
    """The few likeliest ways to spread some rows."""
    whole = sieve.whole
    spreads = list(_Spreads(verifier, plain, sieve, sieve.rows_of_lines(whole > 4)))
    if not spreads:
        return
    amounts = np.array([sieve.printed + sieve.printed[list(each.pieces)] @ each.weights for each in spreads])
    for each, own in zip(spreads, amounts, strict=True):
        own[list(each.pieces)] = 0
    evidence = (sieve.evidence(amounts, 2.0) - np.maximum(whole, sieve.evidence(sieve.printed[None], 2.0))).sum(1)
    ways = [
        tuple(dict.fromkeys(spread_way(each.by, stem(verifier.rows[plain.pieces[at].row])) for at in each.pieces))
        for each in spreads
    ]
    charges, (of_charges, of_others) = set(verifier.charges), verifier.parameters.spread
    usual = {
        each.pieces: of_charges if all(plain.pieces[at].row in charges for at in each.pieces) else of_others
        for each in spreads
    }
    priors = [
        each.log_prior + sieve.log_prior(way, usual[each.pieces]) for each, way in zip(spreads, ways, strict=True)
    ]
    ranked = np.argsort(-(evidence + priors).round(6), kind="stable")[:_MOST_PLANS].tolist()
    usual_one = max(range(len(spreads)), key=lambda idx: round(priors[idx], 6))
    for idx in dict.fromkeys((*ranked, usual_one)):
        # Where no group is natural, only the search can tell. It is spent on the one likely plan.
        if evidence[idx] > 2 or (idx == usual_one and evidence[idx] >= 0 and priors[idx] > -3):
            yield Proposal(_loaded(plain, spreads[idx], ways[idx], priors[idx]), float(evidence[idx]))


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

    def __iter__(self) -> Iterator[_Spread]:
        quantities = np.array([abs(float(row.quantity or 0)) for row in self._rows])
        sizes = self._sieve.printed, np.ones(len(self._rows)), quantities
        tuned = self._verifier.parameters
        for pieces in self._sets():
            yield from self._by_section(pieces)
            seen, tried = set(), set()
            for number, bases in enumerate(self._bases(pieces)):
                if (shape := bases.tobytes()) in tried:
                    continue
                tried.add(shape)
                for by, size, odds in zip(SPREADS, sizes, tuned.spread_by, strict=True):
                    weights = bases * size
                    totals = weights.sum(1, keepdims=True)
                    if not totals.all() or (bases.sum(1) < 2).all() or (key := (weights / totals).tobytes()) in seen:
                        continue
                    seen.add(key)
                    yield _Spread(pieces, by, weights / totals, math.log(odds * (tuned.other_base if number else 1)))

    def _by_section(self, pieces: tuple[int, ...]) -> Iterator[_Spread]:
        """Each section bears its part by value, but all of it in the line of its largest row."""
        sections: dict[object, list[int]] = {}
        for idx in np.flatnonzero(self._is_free).tolist():
            if idx not in pieces:
                sections.setdefault(self._rows[idx].heading or self._rows[idx].table_idx, []).append(idx)
        printed, weights = self._sieve.printed, np.zeros(len(self._rows))
        for own in sections.values():
            weights[own[int(np.abs(printed[own]).argmax())]] = printed[own].sum()
        if 1 < len(sections) < len(self._rows) / 2 and weights.sum():
            odds = self._verifier.parameters.other_base / 2
            yield _Spread(pieces, "sections", np.tile(weights / weights.sum(), (len(pieces), 1)), math.log(odds))

    def _sets(self) -> list[tuple[int, ...]]:
        rows, lost = self._rows, self._verifier.lost_row
        free = [idx for idx, piece in enumerate(self._plain.pieces) if self._is_free[idx] and piece.row != lost]
        # Of two equal rows that either could be spread, it is the charge.
        charges = {row.amount for row in rows if row.is_adjustment}
        twins = {idx for idx, row in enumerate(rows) if row.amount in charges and not row.is_adjustment}
        stems = [stem(row) for row in rows]
        known = {way.rpartition("\t")[2] for way in self._sieve.pool.prior.ways if way.startswith("spread")}
        have_quantity = sum(row.quantity is not None for row in rows) > 0.7 * len(rows)
        tables = [row.table_idx for row in rows]
        kinds = [
            [idx for idx in free if stems[idx] in known],
            [idx for idx in free if rows[idx].is_adjustment],
            [idx for idx in free if self._sieve.printed[idx] < 0],
            [idx for idx in free if _PERCENT.search(rows[idx].text)],
            [idx for idx in free if have_quantity and rows[idx].quantity is None],
            [idx for idx in free if tables.count(tables[idx]) < 3 < len(rows)],
            free[-2:],
        ]
        odd = [idx for kind in kinds if len(kind) < 4 for idx in kind] + free[::-1] * (len(free) < 7) + free[:1]
        odd = list(dict.fromkeys(odd))[:_MOST_ODD_ROWS]
        namesakes = dict.fromkeys(stems[idx] for idx in odd + [idx for kind in kinds for idx in kind[:2]])
        sets = [*kinds, *([idx] for idx in odd), *([idx for idx in free if stems[idx] == each] for each in namesakes)]
        sets += map(list, combinations(odd[:3], 2))
        # A few units spread over the rows could not be told from rounding.
        sets = [each for each in sets if each and np.abs(self._sieve.printed[each]).mean() > 2 * len(self._sieve.lines)]
        sets = [each for each in sets if len(each) > 1 or each[0] not in twins]
        return [each for each in dict.fromkeys(tuple(sorted(each)) for each in sets) if len(each) <= len(free) - 2]

    def _bases(self, pieces: tuple[int, ...]) -> Iterator[Floats]:
        """For each of the pieces, which others bear it. All of them comes first."""
        rows, printed = self._rows, self._sieve.printed
        others = self._is_free.copy()
        others[list(pieces)] = False
        places = np.arange(len(rows))
        starts = [max((at for at in pieces if at < piece and others[at:piece].any()), default=-1) for piece in pieces]
        choices = [
            [np.ones(len(rows), dtype=bool)] * len(pieces),
            [~self._are_booked] * len(pieces),
            [np.array([not row.is_adjustment for row in rows]) & (printed * printed.sum() > 0)] * len(pieces),
            [(places > start) & (places < piece) for start, piece in zip(starts, pieces, strict=True)],
            [np.array([row.heading == rows[piece].heading for row in rows]) for piece in pieces],
            [np.array([row.rate_pct == rows[piece].rate_pct for row in rows]) for piece in pieces],
            [self._base_of_percentage(piece, others) for piece in pieces],
        ]
        for choice in choices:
            yield (np.array(choice) & others).astype(float)

    def _base_of_percentage(self, piece: int, others: Flags) -> Flags:
        """The natural group, or all but one, of which the row is the percentage that it prints."""
        if found := _PERCENT.search(self._rows[piece].text):
            printed, members = self._sieve.printed, self._sieve.members > 0
            groups = np.vstack((members, ~members)) & others
            gaps = np.abs(np.abs(groups @ printed) * float(found[1].replace(",", ".")) / 100 - abs(printed[piece]))
            if gaps.min() <= 1:
                return np.asarray(groups[gaps.argmin()])
        return others
