"""One search of a document under one plan, and what it found in terms of the document's own rows and lines."""

import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property

import numpy as np

from rowledger.core.records import JournalLine
from rowledger.matching.candidates import Pool
from rowledger.matching.confidence import confidences
from rowledger.matching.groups import mask_of, rows_of
from rowledger.matching.optimum import Optimum
from rowledger.matching.prior import Prior
from rowledger.matching.sharing.amounts import Take
from rowledger.matching.sharing.names import key_way
from rowledger.matching.sharing.plans import Plan, StandIn, restated_prior, stem
from rowledger.matching.sharing.sieve import Sieve
from rowledger.matching.sharing.splits import Joined, Seen, Split, split
from rowledger.matching.subsets import normalized
from rowledger.matching.verifier import Verifier
from rowledger.matching.weighing import Candidate
from rowledger.tables.rows import Row
from rowledger.tax.conversion import TICKS, Conversion

_FEW_ROWS = 8
_WORTH_KEEPING = 0.45
_OUT_OF_REACH = 12.0
"""Log odds by which an answer must trail for its rivals not to matter."""


@dataclass(frozen=True, slots=True)
class Fixed:
    """What holds under every plan, by the positions of the document's own rows and lines."""

    decided: Mapping[int, Mapping[int, Fraction]] = field(default_factory=dict)
    """A reviewer's answers: the minor units of each row."""
    apart: frozenset[int] = frozenset()
    """Lines that take no whole row: the unprinted, and those that share the tax."""
    reserved: frozenset[int] = frozenset()
    """Tax rows that those lines share."""
    hints: Sequence[tuple[int, Sequence[int]]] = ()
    """Lines with rows that were found before. They compete like any other."""
    is_searched: bool = False
    """Whether the hints come from as long a search as this one."""
    splits: dict[Hashable, Split | None] = field(default_factory=dict)
    """Divisions that are worked out already, since plans share most of their joins."""


class Attempt:
    """After `run`, `takes` has the answer, and `score` its log probability."""

    def __init__(self, verifier: Verifier, prior: Prior, plan: Plan, fixed: Fixed) -> None:
        self.verifier, self.prior, self.plan = verifier, prior, plan
        self.is_plain = not plan.ways and len(plan.pieces) == verifier.item_count
        stand_in = verifier if self.is_plain else StandIn(verifier, plan)
        self.line_of = {member: line for line, members in enumerate(plan.joined) for member in members}
        self.origins = [piece.row for piece in plan.pieces] + list(range(verifier.item_count, len(verifier.rows)))
        apart = {self.line_of[line] for line in fixed.apart}
        self.pool = pool = Pool(stand_in, prior if self.is_plain else restated_prior(verifier, prior, plan), apart)
        pool.reserve(self.mask(fixed.reserved))
        for line, rows in fixed.decided.items():
            pieces = [idx for idx, piece in enumerate(plan.pieces) if piece.decided == line]
            own = [row for row in rows if row >= verifier.item_count and row not in fixed.reserved]
            pool.pin(self.line_of[line], mask_of(pieces) | self.mask(own))
        hinted: dict[int, int] = {}
        for line, given in fixed.hints:
            hinted[self.line_of[line]] = hinted.get(self.line_of[line], 0) | self.mask(given)
        spare = pool.item_mask & ~pool.reserved & ~self.mask([row for _, rows in fixed.hints for row in rows])
        searched = set()
        for line, members in enumerate(plan.joined):
            found = pool.offer(line, hinted.get(line, 0))
            if len(members) > 1:
                pool.offer(line, hinted.get(line, 0) | spare)
            elif found and fixed.is_searched:
                searched.add(found)
        self.optimum, self._known_splits = Optimum(pool, searched), fixed.splits
        self.takes: list[dict[int, Take]] = [{} for _ in verifier.amounts]
        self.splits: dict[int, Split | None] = {}
        self.score = -math.inf

    def mask(self, rows: Sequence[int] | frozenset[int]) -> int:
        """All the pieces of these rows."""
        if self.is_plain:
            return mask_of(list(rows))
        wanted = set(rows)
        return mask_of([idx for idx, row in enumerate(self.origins) if row in wanted])

    @cached_property
    def sieve(self) -> Sieve:
        return Sieve(self.pool, self.optimum.search.members)

    def run(
        self, *, is_quick: bool, is_glance: bool = False, proposed: Mapping[int, Sequence[int]] | None = None
    ) -> "Attempt":
        """Search. Another method's `proposed` rows then replace the answer."""
        self.optimum.find(is_quick=is_quick, is_glance=is_glance)
        return self._finish(is_quick, proposed)

    def challenge(self, leader: "Attempt") -> bool:
        """Search quickly, but go on to the rivals only if every join is divided and the answer may beat `leader`."""
        self.optimum.find(is_quick=True)
        least = leader.score - _OUT_OF_REACH
        if self._undivided_score() < least:
            return False
        self._split_joins()
        if self.vain_joins or self._undivided_score() + self._log_divisions() < least:
            return False
        return not self._finish(True, None).vain_joins

    def _undivided_score(self) -> float:
        pool, optimum = self.pool, self.optimum
        score = self.plan.log_prior + pool.item_count * math.log(pool.weights.unbooked)
        score += sum(each.gain + pool.weights.unexplained[each.line] for each in optimum.answer)
        return score + math.log1p(max((doubt.odds for doubt in optimum.doubts.values()), default=0))

    def _log_divisions(self) -> float:
        return sum(each.log_likelihood for each in self.splits.values() if each)

    def _split_joins(self) -> None:
        for chosen in self.optimum.answer:
            if len(members := self.plan.joined[chosen.line]) == 1:
                continue
            if chosen.by_grouping is None or self.pool.verifier.lost_row in chosen.rows:
                self.splits[chosen.line] = None
                continue
            ticks = self.pool.conversion(chosen).ticks
            key = members, tuple((self.origins[piece], ticks[piece]) for piece in chosen.rows)
            if key not in self._known_splits:
                self._known_splits[key] = split(self._joined(chosen), self.verifier.parameters)
            self.splits[chosen.line] = self._known_splits[key]

    def _finish(self, is_quick: bool, proposed: Mapping[int, Sequence[int]] | None) -> "Attempt":
        pool, optimum = self.pool, self.optimum
        self.is_quick, self.rivals = is_quick, optimum.refine(is_quick=is_quick)
        if proposed is not None:
            self.rivals = optimum.adopt({line: self.mask(rows) for line, rows in proposed.items()})
        self.confidence, self.ordered = confidences(pool, optimum.answer, self.rivals, optimum.doubts)
        self._split_joins()
        self.score = self._undivided_score() + self._log_divisions()
        for chosen in optimum.answer:
            if len(self.plan.joined[chosen.line]) > 1:
                self._divide(chosen)
            elif chosen.rows:
                conversion = pool.conversion(chosen)
                for row in chosen.rows:
                    self._take(self.plan.joined[chosen.line][0], conversion, row, 1.0, self.confidence[row], "")
        self._gather()
        return self

    @property
    def open_lines(self) -> list[int]:
        """The stand-in's lines that have no rows, or only such as may add up by accident."""
        doubts, pool = self.optimum.doubts, self.pool
        return [
            each.line
            for each in self.optimum.answer
            if pool.takes_items[each.line]
            and pool.pinned(each.line) is None
            and (not each.rows or (each.line in doubts and doubts[each.line].odds > 0.1))
        ]

    @property
    def is_complete(self) -> bool:
        """Whether no other plan could explain more."""
        divided = (each is not None and each.sureness[each.fractions > 0].min() > 0.99 for each in self.splits.values())
        return all(divided) and (not self.open_lines or self._is_slip())

    def _is_slip(self) -> bool:
        """Whether the one open line is a unit or two off the rows that are left. Some plan would close that by luck."""
        pool, answer, (line, *others) = self.pool, self.optimum.answer, self.open_lines
        if others or answer[line].rows:
            return False
        left = rows_of(pool.item_mask & ~sum(each.mask for each in answer))
        return bool(left) and self.sieve.is_near_miss(left, line)

    @property
    def vain_joins(self) -> list[int]:
        """Joined lines that nothing divides. Many rows come to many lines together, and that explains none of them."""
        return [
            line
            for line, found in self.splits.items()
            if found is None
            or (len(found.fractions) > _FEW_ROWS and np.median(found.sureness[found.fractions > 0]) < _WORTH_KEEPING)
        ]

    def hints(self) -> Iterator[tuple[int, Sequence[int]]]:
        """The rows of the lines that are not open, for the next plan to start from."""
        opened = self.open_lines
        for chosen in self.optimum.answer:
            if chosen.rows and chosen.line not in opened:
                yield self.plan.joined[chosen.line][0], [self.origins[row] for row in chosen.rows]

    def _take(self, line: int, conversion: Conversion, piece: int, fraction: float, sureness: float, by: str) -> None:
        """Give a line some of a piece, and as much of what the piece bears."""
        verifier, plan, row = self.verifier, self.plan, self.origins[piece]
        factor = conversion.factors[piece]
        if conversion.printed is not self.pool.verifier.printed:
            factor *= conversion.printed[piece].amount / self.pool.verifier.printed[piece].amount
        amount = plan.pieces[piece].amount if piece < len(plan.pieces) else verifier.printed[row].amount
        if amount is not (whole := verifier.printed[row].amount) and amount != whole:
            by = by or ("columns" if plan.pieces[piece].columns else "decided")
        parts = [(row, amount, by)]
        if piece < len(plan.pieces):
            parts += [(load.row, load.amounts[piece], load.by) for load in plan.loads if load.amounts[piece]]
        for at, part, how in parts:
            old = self.takes[line].get(at)
            part = part if fraction == 1 else part * Fraction(fraction)
            self.takes[line][at] = (
                replace(old, amount=old.amount + part, sureness=(max if at != row else min)(old.sureness, sureness))
                if old
                else Take(part, sureness, how, factor)
            )

    def _gather(self) -> None:
        """A row whose parts all went to one line went there whole."""
        for takes in self.takes:
            for row, take in takes.items():
                if take.by and abs(take.amount - self.verifier.printed[row].amount) < Fraction(1, 100):
                    takes[row] = replace(take, amount=self.verifier.printed[row].amount, by="")

    def _divide(self, chosen: Candidate) -> None:
        """Divide a joined line's rows among its members."""
        members, found = self.plan.joined[chosen.line], self.splits[chosen.line]
        if found is None:
            return
        conversion = self.pool.conversion(chosen)
        for at, idx in zip(*np.nonzero(found.fractions), strict=True):
            piece, fraction = chosen.rows[at], float(found.fractions[at, idx])
            sureness = self.confidence[piece] * float(found.sureness[at, idx])
            self._take(members[idx], conversion, piece, fraction, sureness, found.by if fraction < 1 else "")

    def _joined(self, chosen: Candidate) -> Joined:
        verifier, prior, pool, pieces = self.verifier, self.prior, self.pool, list(chosen.rows)
        members, rows = list(self.plan.joined[chosen.line]), [self.origins[piece] for piece in pieces]
        lines, conversion = [verifier.document.lines[line] for line in members], self.pool.conversion(chosen)
        departments = [line.section_name for line in lines]
        by_department = prior.department[rows][:, members]
        names = [(line.account_item_name, line.section_name) for line in lines]
        goes = normalized(prior.account[rows][:, members] * by_department / [names.count(each) for each in names])
        distinct = normalized(by_department[:, [departments.index(name) for name in dict.fromkeys(departments)]])
        # A row that says whose it is, is seldom shared.
        named = (distinct.max(1) * distinct.shape[1] - 1) / max(distinct.shape[1] - 1, 1)
        usual = np.array([prior.ways.get(key_way(stem(verifier.rows[row])), 0.0) for row in rows])
        printed = [pool.verifier.printed[piece] for piece in pieces]
        place = {piece: idx for idx, piece in enumerate(pieces)}
        blocks = {mask & chosen.mask for grouping in pool.groupings[1:] for mask in grouping.masks}
        is_rounded = any(conversion.play[piece] or conversion.factors[piece] != 1 for piece in pieces)
        factor = float(max(conversion.factors[piece] for piece in pieces))
        return Joined(
            amounts=np.array([verifier.amounts[line] for line in members], dtype=float),
            values=np.array([conversion.ticks[piece] for piece in pieces]) / TICKS,
            goes=0.98 * goes + 0.02 / len(members),
            shared=np.maximum(verifier.parameters.shared_row * (1 - 0.97 * named), usual),
            units=np.array(
                [int(each.quantity) if each.quantity % 1 == 0 < 5000 - each.quantity else 0 for each in printed]
            ),
            blocks=[tuple(place[piece] for piece in rows_of(mask)) for mask in sorted(blocks) if mask][:24],
            known=list(self._known(lines, [verifier.rows[row] for row in rows])),
            rounding=(max(factor, 1) + min(len(pieces), len(members)) / 2) * is_rounded,
            step=max(math.gcd(*(int(each.amount) for each in printed)) * factor, 1),
        )

    def _known(self, lines: Sequence[JournalLine], rows: Sequence[Row]) -> Iterator[Seen]:
        departments = [line.section_name for line in lines]
        # Whole rows at one price divide just as a duty on the same quantities does, with no key at all.
        is_one_price = len(rows) > 2 and len({row.unit_price for row in rows}) == 1 and rows[0].unit_price is not None
        for key in self.prior.keys if len(set(departments)) == len(departments) and not is_one_price else ():
            if key.fractions.keys() <= set(departments):
                is_same = key.account == lines[0].account_item_name and len(rows) > 1
                growth = [float(row.amount or 0) / (key.rows.get(stem(row)) or 1e-9) for row in rows]
                change = 1 - min(growth) / max(growth, key=abs) if is_same and max(growth) < 1e6 else 1.0
                yield Seen(key.total, np.array([key.fractions.get(name, 0.0) for name in departments]), abs(change))


def likeliest(attempts: Sequence[Attempt]) -> Attempt:
    """The first of those with the highest score."""
    return max(attempts, key=lambda each: round(each.score, 6))
