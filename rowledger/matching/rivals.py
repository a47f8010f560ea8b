"""Other answers that add up just as exactly: two lines that trade rows, or a chain of lines that shift."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import islice
from operator import attrgetter, neg

import numpy as np

from rowledger.matching.candidates import Answer, Pool
from rowledger.matching.groups import RowSets, mask_of, rows_of
from rowledger.matching.order import lines_from_order
from rowledger.matching.subsets import Flags, Floats, likeliest_flags
from rowledger.matching.weighing import Candidate
from rowledger.tax.conversion import TICKS

CUTOFF = 8.0
"""Rivals that are this many log units less likely are not looked for."""
_SMALL = 7
_MOST_LARGER = 12
"""Trades between two lines, besides those of one row for one."""
_CHAIN_LINES = 5
_CHAIN_STEPS = 40
_LINE = attrgetter("line")
_LINES_PER_SET = 150
"""Weighing the order of this many lines is about as much work as adding up one set."""


@dataclass(frozen=True, slots=True)
class Change:
    """New candidates for some lines."""

    candidates: tuple[Candidate, ...]
    gain: float
    log_odds: float
    """As `gain`, but allowing that rows left over may belong to a line that is still open."""
    by_order: float
    """How much of both is owed to the journal's order."""

    def odds(self, *, is_ordered: bool) -> float:
        """Its odds against the answer, if the journal follows the invoice or if it does not."""
        return math.exp(min(self.log_odds - (0 if is_ordered else self.by_order), 20))


class Rivals:
    """The changes to one answer that leave every line adding up or unexplained."""

    def __init__(self, pool: Pool, answer: Answer, work_limit: int, hopeless: Collection[int]) -> None:
        """Lines in `hopeless` are known to have rivals beyond counting, and are not searched with each other."""
        self._hopeless = hopeless
        self._pool, self._answer, self._work_limit = pool, answer, work_limit
        self._holder = {row: each.line for each in answer for row in rows_of(each.mask)}
        self._held = sum(each.mask for each in answer)
        self._order = pool.order_score(answer)
        self._from_order = lines_from_order(
            pool.first_rows(answer), pool.prior.order_log_odds, pool.parameters.misplaced
        )
        habits = (np.array(list(map(pool.habit_shares, answer))) + pool.conventions.habits) / 2
        weights = np.einsum("hrj,jh->rj", pool.weights.linear, habits)
        is_open = [not each.rows and pool.pinned(each.line) is None for each in answer]
        unbooked, self._has_open = pool.weights.unbooked, any(is_open)
        free = unbooked + 0.5 * weights[:, is_open].sum(1)
        self.log_weights: Floats = np.log(np.column_stack((weights, free)))
        """For each item and line; the last column is for staying out of every explained line."""
        self._free_bonus = [*np.log(free / unbooked).tolist(), *[0.0] * len(pool.verifier.rows)]
        self._changes: dict[tuple[Candidate, ...], Change] = {}
        self._waiting: list[list[Candidate]] = []
        """Changes whose new candidates are yet to be weighed, all at once."""
        self._steps = 0
        self.unsearched: set[int] = set()
        """Lines whose rivals the work limit kept from being looked for."""
        held = self.log_weights[
            np.arange(pool.item_count), [self._holder.get(row, -1) for row in range(pool.item_count)]
        ]
        self._prices = [*(held - math.log(unbooked)).tolist(), *[0.0] * len(pool.verifier.rows)]
        self._merits: dict[Candidate, float] = {}
        self._find_trades()
        self._traded = {candidate for change in self._changes for candidate in change}
        self._ranked = [sorted(each, key=self._merit, reverse=True) for each in pool.candidates]
        for chosen in answer:
            if pool.pinned(chosen.line) is None and chosen.line not in hopeless:
                self._find_chains(chosen)
                # Considering them counts towards the work limit only where the lines are so many.
                if len(answer) >= _LINES_PER_SET:
                    self._consider_waiting()
        self._consider_waiting()

    @property
    def changes(self) -> list[Change]:
        return list(self._changes.values())

    def consider(self, candidates: list[Candidate]) -> None:
        """Keep a change if it is at all likely."""
        key = tuple(sorted(candidates, key=_LINE))
        if key in self._changes:
            return
        gain, before, after, is_moved = 0.0, 0, 0, False
        for new in key:
            old = self._answer[new.line]
            gain, before, after = gain + new.gain - old.gain, before | old.mask, after | new.mask
            is_moved = is_moved or new.rows[:1] != old.rows[:1]
        bonus = self._bonus(before & ~after) - self._bonus(after & ~before) if self._has_open and before != after else 0
        by_order = 0.0
        if is_moved and len(key) >= self._from_order and gain + max(bonus, 0) > -2 * CUTOFF:
            changed = list(self._answer)
            for each in key:
                changed[each.line] = each
            by_order = self._pool.order_score(changed) - self._order
            self._pool.checked += len(changed) // _LINES_PER_SET
        if gain + max(bonus, 0) + max(by_order, 0) > -CUTOFF:
            self._changes[key] = Change(key, gain + by_order, gain + bonus + by_order, by_order)

    def _consider_waiting(self) -> None:
        self._pool.weigh()
        for candidates in self._waiting:
            self.consider(candidates)
        self._waiting.clear()

    def _bonus(self, mask: int) -> float:
        return sum(map(self._free_bonus.__getitem__, rows_of(mask & self._pool.row_mask)))

    def _find_trades(self) -> None:
        pool, free = self._pool, len(self._answer)
        held = {
            each.line: list(each.rows)
            for each in self._answer
            if each.by_grouping is not None and not pool.pinned(each.line)
        }
        if unheld := rows_of(pool.item_mask & ~self._held):
            held[free] = unheld
        if len(held) > 1:
            self._waiting += filter(None, [self._trade(*each) for each in self._list_trades(held)])
            self._consider_waiting()

    def _list_trades(self, held: dict[int, list[int]]) -> Iterator[tuple[int, int, int]]:
        """Two sides, each a line or the rows of none, and rows that could change between them."""
        pool, sides, sets = self._pool, np.array(list(held)), RowSets(list(held.values()))
        weights = self.log_weights.take(sets.rows, 0)
        costs = self.log_weights[sets.rows, sides[sets.owners], None] - weights
        spans = {side: slice(at, at + len(held[side])) for side, at in zip(held, sets.starts.tolist(), strict=True)}
        cheapest = np.minimum.reduceat(costs, sets.starts).take(sides, 1)
        at = ((2 * np.minimum(cheapest, cheapest.T) <= CUTOFF) & (sides[:, None] < sides)).nonzero()
        pairs = (each.tolist() for each in (sides[at[0]], sides[at[1]], cheapest[at], cheapest.T[at]))
        conversion_of = cache(lambda side: pool.conversion(self._answer[side]))
        ticks = cache(lambda side, conversion: [conversion.ticks[row] for row in held[side]])
        sums = cache(lambda side, conversion: _part_sums(ticks(side, conversion)))
        for one, other, there, back in zip(*pairs, strict=True):
            if one in self._hopeless and other in self._hopeless:
                continue
            conversion = conversion_of(one)
            (exact, near), (other_exact, other_near) = sums(one, conversion), sums(other, conversion)
            # An item and its return can move together with nothing coming back.
            cancels = (0 in near and 2 * there < CUTOFF) or (0 in other_near and 2 * back < CUTOFF)
            if not cancels and (there + back > CUTOFF or (exact and other_exact and exact.isdisjoint(other_near))):
                continue
            if pool.checked > self._work_limit:
                self.unsearched |= {one, other}
                continue
            rows = held[one] + held[other]
            values = ticks(one, conversion) + list(map(neg, ticks(other, conversion)))
            row_costs = costs[spans[one], other].tolist() + costs[spans[other], one].tolist()
            window = 2 * TICKS if any(map(conversion.play.__getitem__, rows)) else 0
            for moved in _trades(values, row_costs, len(held[one]), window):
                yield one, other, mask_of([rows[idx] for idx in moved])
            pool.checked += 2

    def _trade(self, one: int, other: int, moved: int) -> list[Candidate] | None:
        pool, candidates = self._pool, []
        for line in (one, other):
            if line < len(self._answer):
                candidate = pool.offer(line, self._answer[line].mask & pool.row_mask ^ moved)
                if candidate is None:
                    return None
                candidates.append(candidate)
        # Only one line may take each remainder.
        remainders = [each.mask & ~pool.row_mask for each in candidates]
        if any(remainders):
            remainders += [each.mask & ~pool.row_mask for each in self._answer if each.line not in (one, other)]
        return candidates if sum(remainders).bit_count() == sum(map(bool, remainders)) else None

    def _merit(self, candidate: Candidate) -> float:
        """The gain, less what its rows would be worth in the lines that now hold them."""
        if candidate not in self._merits:
            self._pool.weigh()
            self._merits[candidate] = candidate.gain - sum(map(self._prices.__getitem__, candidate.rows))
        return self._merits[candidate]

    def _find_chains(self, chosen: Candidate) -> None:
        if self._pool.checked > 1.5 * self._work_limit:
            self.unsearched.add(chosen.line)
            return
        self._steps = 0
        if chosen.rows:
            self._waiting.append([self._pool.unexplained[chosen.line]])
        for candidate in self._ranked[chosen.line][:10]:
            if candidate is not chosen and candidate not in self._traded:
                self._extend([candidate], candidate.mask, chosen.mask, -self._merit(chosen))

    def _extend(self, changed: list[Candidate], used: int, own: int, merit: float) -> None:
        """Find the lines that lose rows to `changed` other candidates, one line at a time.

        `used` are the rows of `changed`, and `own` those that their lines hold now. `merit` lacks that of the last.
        """
        if not (lost := used & ~own & self._held):
            self._waiting.append(changed)
            return
        self._steps += 1
        if self._steps > _CHAIN_STEPS or (merit := merit + self._merit(changed[-1])) < -1.5 * CUTOFF:
            return
        displaced = []
        while lost:
            displaced.append(line := self._holder[lost.bit_length() - 1])
            lost &= ~self._answer[line].mask
        if len(changed) + len(displaced) > _CHAIN_LINES:
            return
        chosen, pool = self._answer[min(displaced)], self._pool
        options = list(islice((each for each in self._ranked[chosen.line] if not each.mask & used), 6))
        freed = own | chosen.mask
        if len(displaced) == 1:
            rest = pool.offer(chosen.line, freed & ~used & pool.row_mask)
            if rest and not rest.mask & used and rest not in options:
                options.insert(0, rest)
            options.append(pool.unexplained[chosen.line])
        merit -= self._merit(chosen)
        for option in options:
            self._extend([*changed, option], used | option.mask, freed, merit)


def _part_sums(ticks: list[int]) -> tuple[set[int], set[int]]:
    """What the parts of a small set come to in minor units, and all amounts near those. Empty for a large set."""
    if len(ticks) > _SMALL:
        return set(), {0} if min(ticks) < 0 else set()
    sums: set[int] = set()
    for value in ticks:
        sums |= {each + value for each in sums} | {value}
    exact = {each // TICKS for each in sums}
    return exact, {each + step for each in exact for step in range(-3, 4)}


def _trades(values: list[int], costs: list[float], split: int, window: int) -> Iterator[list[int]]:
    """Sets of positions whose values cancel and that hold no smaller such set. The second side starts at `split`."""
    if len(values) == 2:
        if abs(sum(values)) <= window:
            yield [0, 1]
        return
    gains = sum(cost for cost in costs if cost < 0)
    near = [idx for idx, cost in enumerate(costs) if cost <= CUTOFF - gains]
    ones, others = [idx for idx in near if idx < split], [idx for idx in near if idx >= split]
    by_value = sorted(others, key=values.__getitem__)
    ascending, masks = [values[idx] for idx in by_value], []
    for one in ones:
        equal = by_value[bisect_left(ascending, -values[one] - window) : bisect_right(ascending, window - values[one])]
        for other in sorted(equal):
            if costs[one] + costs[other] < CUTOFF:
                masks.append(1 << one | 1 << other)
                yield [one, other]
    # Without credits a trade has a row of each side, and beyond those pairs it has a third.
    if all(values[idx] > window for idx in ones) and all(values[idx] < -window for idx in others):
        if not ones or not others or len(near) < 3:
            return
        first, second = (min(side, key=costs.__getitem__) for side in (ones, others))
        if costs[first] + costs[second] + min(costs[idx] for idx in near if idx not in (first, second)) > CUTOFF:
            return
    larger = likeliest_flags(np.array(values), -np.array(costs), 0, window, most=100, cutoff=CUTOFF - gains, width=256)
    if larger.any():
        yield from islice(_irreducible(larger, masks), _MOST_LARGER)


def _irreducible(sets: Flags, masks: list[int]) -> Iterator[list[int]]:
    """Those that hold none of the `masks` and no other, the smallest first."""
    packed = (int.from_bytes(each, "little") for each in map(bytes, np.packbits(sets, 1, "little")))
    for mask in sorted(filter(None, packed), key=int.bit_count):
        if all(map((~mask).__and__, masks)):
            masks.append(mask)
            yield rows_of(mask)
