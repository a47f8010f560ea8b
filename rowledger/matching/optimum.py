"""The search for a document's likeliest answer, within a limit on work."""

import time
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Collection

from rowledger.matching.candidates import Answer, Pool
from rowledger.matching.chance import Chance, Doubt
from rowledger.matching.order import in_order
from rowledger.matching.packing import Choice, best_packing
from rowledger.matching.rivals import Rivals
from rowledger.matching.search import Search
from rowledger.matching.weighing import Candidate

WORK_LIMIT = 6_000
"""Sets added up for one invoice in one search, about a second. Counting keeps results the same under any load."""
_QUICK = 0.05
"""The share of it for a quick search."""
_AT_A_GLANCE = 16
"""More free rows than this are not worth a search before the other invoices have taught anything."""
DEADLINE_SECONDS = 120.0
"""A backstop that the work limit should always come before."""
_PASSES = 5
_MOST_CHOICES = 30
_OUT_OF_ORDER = 4.0
_HOPELESS = 300.0
_CREDIBLE = 40.0
"""Accidental sums cover rows cheaply, so a credible candidate needs this much in hand to keep its rows."""


class Optimum:
    """Alternates between finding candidates and choosing among them, then takes any rival that is better."""

    def __init__(self, pool: Pool, searched: Collection[Candidate] = ()) -> None:
        """The `searched` candidates were the outcome of a search under another plan, which need not be repeated."""
        self.pool, self._found_before = pool, searched
        self._work_limit = WORK_LIMIT
        self.answer: Answer = [pool.pinned(line) or pool.unexplained[line] for line in pool.lines]
        self.search = Search(pool)
        self._deadline = time.monotonic() + DEADLINE_SECONDS
        self.doubts: dict[int, Doubt] = {}
        self._chance: Chance | None = None
        self._credible: set[Candidate] = set()
        self._searched: set[int] = set()
        self._unsearched: set[int] = set()
        self._is_greedy = False

    @property
    def is_late(self) -> bool:
        return time.monotonic() > self._deadline

    def find(self, *, is_quick: bool, is_glance: bool = False) -> None:
        """Search for the likeliest `answer`. A glance stops at the natural groups, unless they leave few rows."""
        self._work_limit = int(WORK_LIMIT * (_QUICK if is_quick else 1))
        lines = [line for line in self.pool.lines if self.pool.pinned(line) is None]
        # Small lines have the fewest accidental sums, so they are the best use of limited work.
        lines.sort(key=lambda line: abs(self.pool.verifier.amounts[line]))
        self.search.try_groups(lines, is_thorough=False)
        self._work_limit += self.pool.checked
        self._choose()
        if is_glance and (self.pool.item_mask & ~sum(each.mask for each in self.answer)).bit_count() > _AT_A_GLANCE:
            self._unsearched = {line for line in lines if not self.answer[line].rows}
            return
        is_thorough = False
        for _ in range(_PASSES):
            before, count = self.answer, self._candidate_count()
            self._look(lines, is_thorough)
            if self._candidate_count() > count:
                self._choose()
            if self._chance and self._doubted(1):
                self._credible = self._chance.credible(self.answer, self.doubts)
                if any(self.answer[each.line] not in self._credible for each in self._credible):
                    self._choose()
            if self.answer == before:
                if is_thorough or not any(map(self._is_open, lines)):
                    break
                is_thorough = True

    def refine(self, *, is_quick: bool) -> Rivals:
        """Take any rival that is better, and give the rivals of the `answer` that stands."""
        rivals = self._rivals()
        for _ in range(_PASSES):
            if (is_quick and rivals.unsearched) or not self._improve(rivals):
                break
            self._learn()
            rivals = self._rivals()
        return rivals

    def adopt(self, proposed: dict[int, int]) -> Rivals:
        """Replace the answer by another method's rows for each line, and give its rivals, the old answer among them."""
        pool, own, used = self.pool, self.answer, 0
        self.answer = [pool.pinned(line) or pool.unexplained[line] for line in pool.lines]
        for line, mask in proposed.items():
            if pool.pinned(line) is None and (candidate := pool.add(line, mask)) and not candidate.mask & used:
                self.answer[line] = candidate
                used |= candidate.mask
        self.doubts = self._find_doubts()
        rivals = self._rivals()
        if differing := [each for each in own if each is not self.answer[each.line]]:
            for group in _entangled(differing, self.answer):
                rivals.consider(group)
        return rivals

    def _rivals(self) -> Rivals:
        rivals = Rivals(self.pool, self.answer, 0 if self.is_late else 2 * self._work_limit, self._doubted(_HOPELESS))
        rivals.unsearched |= set(self.pool.lines) if self._is_greedy else self._unsearched
        return rivals

    def _is_open(self, line: int) -> bool:
        return not self.answer[line].rows or line in self._doubted(1)

    def _candidate_count(self) -> int:
        return sum(map(len, self.pool.candidates))

    def _look(self, lines: list[int], is_thorough: bool) -> None:
        """Search for the open lines, and once for each line that the prior alone does not settle."""
        pool, search = self.pool, self.search
        open_lines = [line for line in lines if self._is_open(line)]
        if is_thorough:
            search.try_groups(open_lines, is_thorough=True)
        # A sum that may well be an accident has no claim on its rows.
        answer = [pool.unexplained[each.line] if each.line in open_lines else each for each in self.answer]
        has_spare_rows = pool.item_mask & ~sum(each.mask for each in answer)
        for line in lines:
            chosen = answer[line]
            if chosen.rows:
                is_settled = chosen.by_grouping is None or (len(chosen.rows) == 1 and not has_spare_rows)
                if is_settled or line in self._searched or chosen in self._found_before or search.is_clear(chosen):
                    continue
            if pool.checked >= self._work_limit or self.is_late:
                self._unsearched.add(line)
                continue
            self._searched.add(line)
            search.try_sums(line, answer, is_thorough=is_thorough and not chosen.rows)
            if is_thorough and not self.answer[line].rows:
                self._make_room(line)

    def _make_room(self, line: int) -> None:
        """Where an open line's best candidates need rows of one or two other lines, search those again without them."""
        robbing = []
        for candidate in self.pool.candidates[line]:
            robbed = [each for each in self.answer if each.mask & candidate.mask]
            if 0 < len(robbed) <= 2:
                robbing.append((candidate.gain - sum(each.gain for each in robbed) * 0.3, candidate, robbed))
        for _, candidate, robbed in sorted(robbing, key=lambda each: -each[0])[:3]:
            trial = [self.pool.unexplained[each.line] if each in robbed else each for each in self.answer]
            trial[line] = candidate
            for each in robbed:
                self.search.try_sums(each.line, trial, is_thorough=False, taken=candidate.mask)

    def _choose(self) -> None:
        pool, placing = self.pool, self._placing()
        candidates: list[Candidate] = []
        for line in pool.lines:
            ranked = sorted(pool.candidates[line], key=lambda each: (each is not self.answer[line], -each.gain))
            singles = [each for each in ranked[_MOST_CHOICES:] if len(each.rows) == 1 or each in self._credible]
            candidates += [each for each in ranked[:_MOST_CHOICES] + singles if each.gain > 0]
        gains = [each.gain + placing(each) + _CREDIBLE * (each in self._credible) for each in candidates]
        choices = [Choice(each.line, each.mask, max(gain, 0.01)) for each, gain in zip(candidates, gains, strict=True)]
        self.answer = [pool.pinned(line) or pool.unexplained[line] for line in pool.lines]
        taken, self._is_greedy = best_packing(choices, self._deadline)
        for idx in taken:
            self.answer[candidates[idx].line] = candidates[idx]
        self._learn()

    def _learn(self) -> None:
        """Update the conventions from the lines whose sums are unlikely to be accidents."""
        self.pool.learn(self.answer, self._doubted(1))
        before, self.doubts = self._doubted(1), self._find_doubts()
        if self._doubted(1) != before:
            self.pool.learn(self.answer, self._doubted(1))

    def _find_doubts(self) -> dict[int, Doubt]:
        if all(len(each.rows) < 2 for each in self.answer):
            return {}
        self._chance = self._chance or Chance(self.pool)
        return self._chance.doubts(self.answer)

    def _doubted(self, odds: float) -> set[int]:
        return {line for line, doubt in self.doubts.items() if doubt.odds > odds}

    def _placing(self) -> Callable[[Candidate], float]:
        """A cost for each candidate that stands in for the journal's order, which the model cannot express."""
        pool = self.pool
        placed = [each for each in self.answer if pool.first_rows([each])]
        is_ordered = pool.order_score(self.answer) > 1 or pool.prior.order_log_odds > 1
        anchors = [placed[idx] for idx in in_order(pool.first_rows(placed))] if is_ordered else []
        anchors = [
            each for each in anchors if not any(self._is_twin(each, other) for other in pool.candidates[each.line])
        ]
        lines, firsts = [each.line for each in anchors], [each.rows[0] for each in anchors]

        def placing(candidate: Candidate) -> float:
            if candidate.by_grouping is None:
                return 0.0
            first = candidate.rows[0]
            # The square makes equal rows and equal lines pair off in order.
            cost = (first / pool.item_count - candidate.line / len(pool.lines)) ** 2 * (2 if is_ordered else 0.05)
            before, after = bisect_left(lines, candidate.line) - 1, bisect_right(lines, candidate.line)
            is_early = before >= 0 and first < firsts[before]
            is_late = after < len(lines) and first > firsts[after]
            return -cost - _OUT_OF_ORDER * (is_early or is_late)

        return placing

    @staticmethod
    def _is_twin(chosen: Candidate, other: Candidate) -> bool:
        return other.rows[0] != chosen.rows[0] and len(other.rows) == len(chosen.rows) and other.gain > chosen.gain - 2

    def _improve(self, rivals: Rivals) -> bool:
        """Take the better rivals that do not touch each other."""
        answer, touched, used = list(self.answer), set[int](), 0
        for change in sorted(rivals.changes, key=lambda each: -round(each.gain, 6)):
            lines, mask = {each.line for each in change.candidates}, sum(each.mask for each in change.candidates)
            is_kept = any(
                self.answer[each.line] in self._credible and each not in self._credible for each in change.candidates
            )
            if change.gain > 0.05 and not lines & touched and not mask & used and not is_kept:
                touched |= lines
                used |= mask
                for each in change.candidates:
                    answer[each.line] = each
        self.answer = answer
        return bool(touched)


def _entangled(candidates: list[Candidate], answer: Answer) -> list[list[Candidate]]:
    """Split a change into the parts that share no row, before or after, and so could be made one by one."""
    parts: list[tuple[int, list[Candidate]]] = []
    for candidate in candidates:
        mask = candidate.mask | answer[candidate.line].mask
        touching = [part for part in parts if part[0] & mask]
        parts = [part for part in parts if not part[0] & mask]
        parts.append(
            (mask | sum(each for each, _ in touching), [candidate, *(c for _, part in touching for c in part)])
        )
    return [part for _, part in parts]
