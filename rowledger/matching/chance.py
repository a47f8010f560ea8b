"""The chance that a sum matches by accident.

Fifty rows make more subsets than any search can list, and many of them hit any given amount. Their total
probability can still be estimated: if each block goes to a line with its own probability, the line's sum is about
normal. An answer that is not much likelier than all those unlisted ones together is no evidence of anything.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rowledger.matching.candidates import Answer, Pool
from rowledger.matching.subsets import Floats
from rowledger.matching.weighing import Candidate
from rowledger.tax.conversion import TICKS

_SAFE = math.log(0.002)
_MOST_STEPS = 7
_LISTED = 9
_ROUND_STEPS = np.array([[10.0], [100.0], [1000.0]])
_LOG_STEPS = np.log(_ROUND_STEPS)[:, :, None, None]
_MOST_CELLS = 2_000_000


@dataclass
class Doubt:
    """The odds that a line's sum is an accident."""

    odds: float
    _line: int
    _spread: "_Spread"
    _log_habits: Floats

    @cached_property
    def shares(self) -> Floats:
        """For that case, the probability that each item is in the line."""
        return self._spread.shares(self._line, self._log_habits)


class Chance:
    """Estimates for one pool. Arrays run over lines, then habits, then blocks or groupings."""

    def __init__(self, pool: Pool) -> None:
        self._pool, blocks, count = pool, pool.blocks, pool.item_count
        self._spreads: dict[tuple[int, ...], _Spread] = {}
        conversion = pool.likeliest_conversion()
        # These are estimates of a spread, never amounts, so floating point does no harm.
        self._values = blocks.reduced(np.add, np.array(conversion.ticks[:count]) / TICKS)
        amounts = (each.amount for each in conversion.printed[:count])
        printed = blocks.reduced(np.add, np.array([each.numerator / each.denominator for each in amounts]))
        moments = np.vstack((np.ones(len(printed)), self._values**2, printed % _ROUND_STEPS != 0))
        self._moments = (moments.T.copy()[:, :, None] * blocks.is_in[:, None]).reshape(len(printed), -1)
        """What each block adds to its groupings' count, variance and odd amounts."""
        self._amounts = np.array(pool.verifier.amounts, dtype=float)[:, None, None]
        discounts = np.minimum(self._values[:count], 0).sum()
        is_in_reach = self._values + discounts <= np.abs(self._amounts) * 1.12 + count
        self._weights = np.exp(pool.block_logs[:, 1:]) * is_in_reach

    def doubts(self, answer: Answer) -> dict[int, Doubt]:
        """For each line of several rows: judge all such lines together, drop the surest with their rows, and repeat."""
        pool = self._pool
        lines, doubts = self._unsettled(answer), dict[int, Doubt]()
        for _ in range(_MOST_STEPS):
            chosen = [answer[line] for line in lines if answer[line].rows]
            if not chosen:
                break
            spread = self._spread(lines, answer)
            alone = {each.line: spread.alone(each) for each in chosen}
            together = spread.together([answer[line] for line in lines])
            for line, log_odds in alone.items():
                odds = pool.parameters.accidents * math.exp(min(log_odds, together, 20))
                if line not in doubts or odds > doubts[line].odds:
                    doubts[line] = Doubt(odds, line, spread, spread.log_habits)
            surest = sorted(alone, key=lambda line: round(alone[line], 6))
            count = max(sum(value < _SAFE for value in alone.values()), len(surest) // 3, 1)
            lines = [line for line in lines if line not in surest[:count]]
        return {line: doubt for line, doubt in doubts.items() if pool.pinned(line) is None}

    def credible(self, answer: Answer, doubts: dict[int, Doubt]) -> set[Candidate]:
        """For the open and the doubted lines, the candidates that are likelier than all accidents together."""
        lines = [line for line in self._unsettled(answer) if line not in doubts or doubts[line].odds > 0.1]
        if len(lines) < 2:
            return set()
        spread = self._spread(lines, answer)
        found = (each for line in lines for each in self._pool.candidates[line] if each.by_grouping is not None)
        return {each for each in found if not each.mask & spread.taken and spread.alone(each) < -1}

    def _unsettled(self, answer: Answer) -> list[int]:
        pool = self._pool
        return [
            each.line
            for each in answer
            if pool.pinned(each.line) is None
            and (not each.rows or (len(each.rows) > 1 and each.by_grouping is not None))
        ]

    def _spread(self, lines: list[int], answer: Answer) -> "_Spread":
        own = set(lines)
        taken = sum(each.mask for each in answer if each.line not in own) & self._pool.item_mask
        if (key := (taken, *lines)) not in self._spreads:
            if len(self._spreads) * self._weights.size > _MOST_CELLS:
                self._spreads.clear()
            self._spreads[key] = _Spread(self, lines, taken)
        return self._spreads[key].weighed()


class _Spread:
    """The free blocks, shared out at random over some lines."""

    def __init__(self, chance: Chance, lines: list[int], taken: int) -> None:
        self._pool = pool = chance._pool
        self._lines, self.taken = lines, taken
        self._place = {line: idx for idx, line in enumerate(lines)}
        self._free_count, unbooked = pool.item_count - taken.bit_count(), pool.weights.unbooked
        self._free = free = pool.blocks.untouched(taken)
        is_in = pool.blocks.is_in.take(free, 0)
        weights, amounts = chance._weights.take(lines, 0).take(free, 2), chance._amounts.take(lines, 0)
        totals = weights.sum(0) + unbooked
        self._shares = shares = weights / totals
        log_rest = np.log1p(-shares)
        self._log_odds = np.log(shares + 1e-30) - log_rest
        self._log_none = _by_grouping(log_rest, is_in)
        mean = _by_grouping(shares * chance._values[free], is_in)
        moments = _by_grouping(shares - shares * shares, chance._moments.take(free, 0))
        moments = moments.reshape(len(lines), len(totals), -1, len(pool.groupings)).transpose(2, 0, 1, 3).copy()
        pairs, variance, odd = moments[0] ** 2, moments[1] + 1, moments[2:]
        misses = (amounts - mean) ** 2 / variance
        self._of_rows = misses[:, :, 0], variance[:, :, 0], amounts[:, 0]
        # Sums of round amounts fall on few values, unless odd amounts are in doubt too.
        roundness = np.maximum.reduce(_LOG_STEPS - 2.8 * odd, initial=0)
        self._log_hit = np.minimum(roundness - 0.5 * np.log(2 * np.pi * variance), -1) - 2 * np.log1p(misses / 4)
        # An accident takes at least two blocks that go another way. The sums of a few rows are all found, as rivals.
        self._log_far = np.log(pairs / (0.5 + pairs) + 1e-30) + min(self._free_count - _LISTED, 0) * math.log(2)
        # Under a grouping whose blocks the other lines have cut, what is left of them has nowhere to go.
        stranded = self._free_count - pool.blocks.sizes[free].dot(is_in)
        self._log_cover = np.log(totals).dot(is_in) + stranded * math.log(unbooked)

    def weighed(self) -> "_Spread":
        """Under the conventions as they now stand."""
        conventions, lines = self._pool.conventions, self._lines
        habits = conventions.habits[lines, 1:].sum(0) / len(lines)
        self._log_prior = np.log(habits[:, None] * conventions.grouping_prior)
        fitting = self._log_prior + 0.5 * self._log_cover
        fitting -= _log_sum(fitting)
        accidents = (fitting + self._log_hit + self._log_far).reshape(len(lines), -1)
        most = np.maximum.reduce(accidents, 1)
        self._accidents = (most + np.log(np.add.reduce(np.exp(accidents - most[:, None]), 1))).tolist()
        self._log_empty = self._log_none + fitting
        self.log_habits = fitting[:, 0]
        return self

    def alone(self, candidate: Candidate) -> float:
        """Log odds of an accident against the candidate, leaving aside whether the other lines then add up."""
        place, (blocks, groupings, members) = self._place[candidate.line], self._pool.layout(candidate)
        logs = self._log_odds[place].take(self._free.searchsorted(blocks), 1).dot(members)
        logs += self._log_empty[place].take(groupings, 1)
        rules = self._pool.conventions.rules[candidate.line].dot(candidate.by_rule)
        return float(self._accidents[place] - _log_sum(logs)) - math.log(rules + 1e-30)

    def together(self, chosen: Sequence[Candidate]) -> float:
        """Log odds of accidents in all the lines at once against the answer."""
        weights = self._pool.weights
        unexplained, hits = [weights.unexplained[each.line] for each in chosen], self._log_hit
        # A line that is open now may be so for good, and then holds no row to a sum.
        if opened := [idx for idx, each in enumerate(chosen) if not each.rows]:
            hits = hits.copy()
            hits[opened] = np.logaddexp(hits[opened], np.array(unexplained)[opened, None, None])
        is_closed = sum(len(each.rows) for each in chosen) == self._free_count
        total = hits.sum(0) - (hits.min(0) if is_closed else 0) + self._log_far.max(0)
        # The line that takes what is left needs a remainder as often by accident as in truth.
        takers = [each for each in chosen if each.mask > self._pool.row_mask]
        total += math.log(max(fit.weight for fit in takers[0].fits)) if is_closed and takers else 0
        accidents = _log_sum(self._log_prior + self._log_cover + total)
        answer = sum(each.gain for each in chosen) + sum(unexplained) + self._free_count * math.log(weights.unbooked)
        return float(accidents - answer)

    def shares(self, line: int, log_habits: Floats) -> Floats:
        """The probability that each item is in the line, by the prior alone, as far as the amounts bear that out."""
        tuned, habits = self._pool.parameters, np.exp(log_habits - _log_sum(log_habits))
        odds = tuned.misled * math.exp(habits.dot(self._log_misled))
        shares, count = np.zeros(self._pool.item_count), self._free_count
        shares[self._free[:count]] = habits.dot(self._shares[self._place[line], :, :count])
        return np.asarray(shares * (1 - tuned.misled_rows * odds / (1 + odds)))

    @cached_property
    def _log_misled(self) -> Floats:
        """For each habit, how much better a misleading prior explains the line that is farthest from its mean."""
        misses, variances, amounts = self._of_rows
        wider = 1 + (self._pool.parameters.misled_by * amounts) ** 2 / variances
        return np.asarray(np.minimum(0.5 * (misses * (1 - 1 / wider) - np.log(wider)).max(0), 8))


def _by_grouping(values: Floats, members: Floats) -> Floats:
    """Sums over blocks, as one product of matrices. `@` would make one for each line."""
    lines, habits, blocks = values.shape
    return np.asarray(values.reshape(lines * habits, blocks).dot(members).reshape(lines, habits, -1))


def _log_sum(logs: Floats) -> float:
    return float(np.logaddexp.reduce(logs, None))
