"""Finds candidates: the groups that a bookkeeper would form, then the likeliest sums of blocks and rows."""

from collections.abc import Hashable, Sequence
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np

from rowledger.matching.candidates import Answer, Pool
from rowledger.matching.conventions import BASES
from rowledger.matching.groups import mask_of, rows_of
from rowledger.matching.prior import HABITS, Habit
from rowledger.matching.subsets import Flags, Floats, Ints, likeliest_flags, subset_sums, tilted
from rowledger.matching.weighing import Candidate
from rowledger.tax.conversion import TICKS, Conversion
from rowledger.tax.rules import Basis

_HELD = 30.0
"""The odds against taking a row from a line that it explains."""
_EXPLAINED = 0.2
_MERGING = [idx for idx, habit in enumerate(HABITS) if habit is not Habit.ONE_TO_ONE]
_ENOUGH = 3
"""Where more sums than this turn up in one search, the less likely ones are accidents."""
_MOST_GROUPS = 20_000
"""Groups tried for all of an invoice's lines under one conversion."""
_SEARCH_COST = 8
"""One search is about as much work as adding up this many sets."""
_MOST_CELLS = 4_000_000
"""Weights that are kept for the next search."""
_FEW_BLOCKS, _FEW_SUMS = 12, 16
"""The sums of so few blocks are listed once for all lines, to see whether a search has anything left to find."""


class _Hypothesis(NamedTuple):
    conversion: Conversion
    grouping: int
    habit: int


class _Sized(NamedTuple):
    """Each block's unrounded amount, how far rounding can move it and all of them, and which lines can hold it."""

    ticks: Ints
    play: Ints
    all_play: int
    can_hold: Flags
    sums: Ints | None
    """Of every subset, if the blocks are few."""


class Search:
    """Adds candidates to a pool."""

    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._done: dict[Hashable, set[_Hypothesis]] = {}
        self._tried: set[Hashable] = set()
        self._claims: _Claims | None = None
        self._offered: set[tuple[int, int]] = set()
        self._near: dict[Hashable, list[int] | None] = {}
        self._sized: dict[tuple[Conversion, int], _Sized] = {}
        self._weighed: dict[_Hypothesis, tuple[_Sized, Floats]] = {}
        self._ticks: dict[Conversion, tuple[Ints, Ints]] = {}
        self._groups = self._natural_groups()
        self.members = np.zeros((len(self._groups), pool.item_count), dtype=np.int64)
        groups = self._groups.values()
        self.members[np.arange(len(groups)).repeat(list(map(len, groups))), list(chain.from_iterable(groups))] = 1
        self._firsts = np.array([rows[0] for rows in self._groups.values()])
        self._group_sums: dict[tuple[Conversion, bool], tuple[Ints, Ints]] = {}

    def try_groups(self, lines: Sequence[int], *, is_thorough: bool) -> None:
        """Try single rows and natural groups; if thorough, also under rare rules and with a remainder."""
        pool, masks = self._pool, list(self._groups)
        most = min(400, _MOST_GROUPS // len(pool.lines))
        for line in lines:
            for conversion in self._conversions(line, 0.0 if is_thorough else 0.01):
                sums, window = self._sums(conversion, is_thorough)
                gaps = np.abs(sums - pool.verifier.amounts[line] * TICKS)
                near = (gaps <= window + TICKS * pool.verifier.slack[line]).nonzero()[0]
                if len(near) > most:
                    # Of many equal rows, a line tries the likeliest, then those near its own place: all get a turn.
                    firsts = self._firsts[near]
                    places = np.abs(firsts / pool.item_count - line / len(pool.lines))
                    near = near[np.lexsort((places, -pool.weights.log[0, firsts, line].round(6)))]
                for group in (near[gaps[near].argsort(kind="stable")[:most]] if len(near) > 1 else near).tolist():
                    self._offer(line, masks[group])

    def try_sums(self, line: int, answer: Answer, *, is_thorough: bool, taken: int = 0) -> None:
        """Look for the likeliest sums for one line, as the answer stands and without the rows in `taken`."""
        pool = self._pool
        state = (line, is_thorough, taken, *answer[:line], *answer[line + 1 :])
        done = self._done.setdefault(state, set())
        if self._claims is None or self._claims.answer != answer:
            self._claims = _Claims(pool, answer)
        hypotheses = self._hypotheses(line, 10 if is_thorough else 4)
        for conversion in self._conversions(line, 0.004 if is_thorough else 0.15):
            for grouping, habit in hypotheses:
                if (key := _Hypothesis(conversion, grouping, habit)) not in done:
                    done.add(key)
                    self._sum_blocks(line, key, self._claims, (taken | pool.reserved) & pool.item_mask, is_thorough)

    def ticks(self, conversion: Conversion) -> tuple[Ints, Ints]:
        """Each item's unrounded amount, and how far rounding can move it."""
        if conversion not in self._ticks:
            count = self._pool.item_count
            self._ticks[conversion] = np.array(conversion.ticks[:count]), np.array(conversion.play[:count])
        return self._ticks[conversion]

    def _sums(self, conversion: Conversion, is_thorough: bool) -> tuple[Ints, Ints]:
        """What each natural group comes to, and how far from that its line can be."""
        if (conversion, is_thorough) not in self._group_sums:
            pool, (ticks, play) = self._pool, self.ticks(conversion)
            window = self.members.dot(conversion.unit_play[: pool.item_count] if is_thorough else play) + TICKS
            window += TICKS * pool.verifier.remainder_limit * is_thorough
            self._group_sums[conversion, is_thorough] = self.members.dot(ticks), window
        return self._group_sums[conversion, is_thorough]

    def is_clear(self, chosen: Candidate) -> bool:
        """Whether the prior alone would pick just these rows, and by a wide margin."""
        pool = self._pool
        habits = pool.habit_shares(chosen)
        shares = habits.dot(pool.weights.linear[:, :, chosen.line]) / habits.dot(self._anywhere)
        shares[list(chosen.rows)] -= 1
        return bool(np.abs(shares).max() < 0.15)

    @cached_property
    def _anywhere(self) -> Floats:
        """By habit, the weight of each item's going to any line or to none."""
        return np.asarray(self._pool.weights.linear.sum(2) + self._pool.weights.unbooked)

    def _offer(self, line: int, mask: int) -> bool:
        self._offered.add((line, mask))
        return self._pool.offer(line, mask) is not None

    def _sum_blocks(self, line: int, hypothesis: _Hypothesis, claims: "_Claims", banned: int, wide: bool) -> None:
        pool, conversion, masks = self._pool, hypothesis.conversion, self._pool.groupings[hypothesis.grouping].masks
        sized, weights = self._blocks(hypothesis)
        own = weights[:, line]
        usable = (own * [not mask & banned for mask in masks] if banned else own).nonzero()[0]
        if not len(usable):
            return
        pool.checked += _SEARCH_COST * (4 if wide else 1)
        near = self._near_sets(line, hypothesis, sized, wide)
        if near is not None and all(mask & banned or (line, mask) in self._offered for mask in near):
            return
        log_odds = np.log((own / claims.elsewhere(hypothesis, weights, line))[usable])
        # Habits often agree, and a line that has just been settled seldom changes the odds of another.
        key = line, conversion, hypothesis.grouping, wide, usable.tobytes(), np.rint(log_odds).astype(np.int8).tobytes()
        if key in self._tried:
            return
        self._tried.add(key)
        target, values = pool.verifier.amounts[line] * TICKS, sized.ticks[usable]
        log_odds = tilted(values, log_odds, target)
        likely_play = int(sized.play[usable].dot(log_odds > -2)) if sized.all_play else 0
        window = self._window(line, conversion, sized, likely_play, wide)
        found = likeliest_flags(
            values, log_odds, target, window, most=48 if wide else 16, cutoff=22 if wide else 12,
            width=2048 if wide else 256,
        )  # fmt: skip
        wanted = max(_ENOUGH, 24 // len(pool.lines)) * (2 if wide else 1)
        for flags in found:
            wanted -= self._offer(line, sum(map(masks.__getitem__, usable[flags].tolist())))
            if not wanted:
                break

    def _window(self, line: int, conversion: Conversion, sized: _Sized, play: int, wide: bool) -> int:
        """How far from the line a sum may be, if rounding can move it by `play`."""
        pool, is_rounded = self._pool, bool(sized.all_play)
        window = min(play, 12 * TICKS + play * wide) + TICKS * (is_rounded + pool.verifier.slack[line])
        if is_rounded or conversion.basis is not Basis.AS_PRINTED:
            window += TICKS * min(pool.verifier.remainder_limit, len(pool.lines) if wide else not is_rounded)
        return window

    def _near_sets(self, line: int, hypothesis: _Hypothesis, sized: _Sized, wide: bool) -> list[int] | None:
        """All that a search could find, whatever the odds. None if the blocks or those sets are many."""
        if sized.sums is None:
            return None
        pool, (conversion, grouping, _) = self._pool, hypothesis
        if (key := (line, conversion, grouping, wide)) not in self._near:
            window, masks = self._window(line, conversion, sized, sized.all_play, wide), pool.groupings[grouping].masks
            near = (np.abs(sized.sums - pool.verifier.amounts[line] * TICKS) <= window).nonzero()[0].tolist()
            sets = (sum(map(masks.__getitem__, rows_of(subset))) for subset in near)
            self._near[key] = list(sets) if len(near) <= _FEW_SUMS else None
        return self._near[key]

    def _blocks(self, hypothesis: _Hypothesis) -> tuple[_Sized, Floats]:
        """The blocks, and the probability of each line for each."""
        pool, (conversion, grouping, habit) = self._pool, hypothesis
        if hypothesis not in self._weighed:
            if len(self._weighed) * pool.item_count * len(pool.lines) > _MOST_CELLS:
                self._weighed.clear()
                self._sized.clear()
            sized = self._sizes(conversion, grouping)
            weights = np.exp(pool.block_logs[:, habit].T[pool.blocks.of_grouping[grouping]])
            self._weighed[hypothesis] = sized, weights * sized.can_hold
        return self._weighed[hypothesis]

    def _sizes(self, conversion: Conversion, grouping: int) -> _Sized:
        if (conversion, grouping) not in self._sized:
            blocks = self._pool.groupings[grouping]
            ticks, play = (np.add.reduceat(own[blocks.order], blocks.starts) for own in self.ticks(conversion))
            all_play, discounts = sum(play.tolist()), sum(each for each in ticks.tolist() if each < 0)
            # A block cannot go to a line that is smaller than it, whatever discounts go with it.
            can_hold = ticks[:, None] <= self._reach + (all_play + TICKS - discounts)
            sums = subset_sums(ticks) if len(ticks) <= _FEW_BLOCKS else None
            self._sized[conversion, grouping] = _Sized(ticks, play, all_play, can_hold, sums)
        return self._sized[conversion, grouping]

    @cached_property
    def _reach(self) -> Floats:
        return np.asarray(np.abs(self._pool.verifier.amounts) * (1.12 * TICKS))

    def _conversions(self, line: int, least: float) -> list[Conversion]:
        bases, options = self._pool.conventions.bases(line), self._pool.verifier.options(line)
        return [conversion for conversion, weight in options if weight * bases[BASES.index(conversion.basis)] >= least]

    def _hypotheses(self, line: int, most: int) -> list[tuple[int, int]]:
        """The likeliest pairs of grouping and habit: single rows under two habits, then blocks that find a line."""
        pool = self._pool
        scores = self._coverage + np.log(pool.conventions.groupings[line][:, None] * pool.conventions.habits[line])
        scores = scores.take(_MERGING, 1).round(6)
        best, peaks, of_rows = scores.argmax(1).tolist(), scores.max(1).tolist(), scores[0].tolist()
        habits = sorted(range(len(of_rows)), key=of_rows.__getitem__, reverse=True)[: 2 + most // 5]
        chosen = [(0, _MERGING[habit]) for habit in habits]
        least = max(peaks) - 6
        for grouping in sorted(range(len(peaks)), key=peaks.__getitem__, reverse=True)[:most]:
            if grouping and peaks[grouping] > least and len(pool.groupings[grouping].blocks) > 2:
                chosen.append((grouping, _MERGING[best[grouping]]))
        return chosen

    @cached_property
    def _coverage(self) -> Floats:
        """For each grouping and habit, the log probability that every block has some line to go to."""
        pool = self._pool
        placed = np.minimum(sum(map(np.exp, pool.block_logs)), 1) + pool.weights.unbooked
        return np.asarray(np.log(placed).dot(pool.blocks.is_in).T)

    def _natural_groups(self) -> dict[int, list[int]]:
        """Every block, and under each habit the rows that like each line best."""
        pool = self._pool
        groups = dict(pool.blocks.rows)
        for liked in pool.weights.log[_MERGING].round(9).argmax(2).tolist():
            by_line: dict[int, list[int]] = {line: [] for line in sorted(set(liked))}
            for row, line in enumerate(liked):
                by_line[line].append(row)
            groups |= {mask_of(rows): rows for rows in by_line.values()}
        if (lost := pool.verifier.lost_row) is not None:
            groups |= {mask | 1 << lost: [*rows, lost] for mask, rows in groups.items() if lost not in rows}
        return groups


class _Claims:
    """How strongly the lines of one answer compete for each block."""

    def __init__(self, pool: Pool, answer: Answer) -> None:
        self._pool, self.answer = pool, list(answer)
        claims = np.empty((pool.item_count, len(answer)))
        claims[:] = [_EXPLAINED if each.rows else 1.0 for each in answer]
        held = [each for each in answer if each.by_grouping is not None]
        claims[[row for each in held for row in each.rows], [each.line for each in held for _ in each.rows]] = _HELD
        self._by_grouping = {0: claims}
        self._totals: dict[_Hypothesis, Floats] = {}

    def elsewhere(self, hypothesis: _Hypothesis, weights: Floats, line: int) -> Floats:
        """The weight of each block's going to another line than this one, or to none."""
        if (grouping := hypothesis.grouping) not in self._by_grouping:
            blocks = self._pool.groupings[grouping]
            self._by_grouping[grouping] = np.maximum.reduceat(self._by_grouping[0][blocks.order], blocks.starts)
        claims = self._by_grouping[grouping]
        if hypothesis not in self._totals:
            self._totals[hypothesis] = np.einsum("bj,bj->b", weights, claims) + self._pool.weights.unbooked
        return np.asarray(self._totals[hypothesis] - weights[:, line] * claims[:, line])
