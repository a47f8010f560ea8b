"""The likeliest subsets that come near a sum, by meeting in the middle."""

from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

_HALF = 44
"""A combination of one half's choices is an int64: a bit for each choice, and above those their cost."""
_MOST_CUTOFF = 60
"""Under this, the cost of `_AT_ONCE` choices still fits."""
_AT_ONCE = 8
_FEW = 10
"""The subsets of so few choices are listed faster than they are halved."""
_RANKS = np.arange(1, (1 << _AT_ONCE) + 1)
_POWERS = 1 << np.arange(_HALF)
_ALTERNATE = np.arange(2 * _HALF) // 2 + np.arange(2 * _HALF) % 2 * 64
"""Where each choice is among the bits of a left and a right combination."""
_PLACE_BITS = 24
_PLACES = (1 << _PLACE_BITS) - 1
_COST_STEPS = 1024
_MOST_PAIRS = 10_000


def likeliest_flags(
    values: Ints, log_odds: Floats, target: int, window: int, *, most: int, cutoff: float, width: int
) -> Flags:
    """Subsets whose values come within `window` of `target`, one to a row, likeliest first. Each value has its odds.

    The search starts from the likeliest subset and flips choices, each costing its |log odds|. Each half of the
    choices keeps its `width` cheapest combinations, so that up to `width`² subsets under `cutoff` are tried.
    """
    is_in = log_odds > 0
    costs, limit = (np.abs(log_odds) * _COST_STEPS).astype(np.int64), int(min(cutoff, _MOST_CUTOFF) * _COST_STEPS)
    order = _cheapest(costs, limit, 2 * _HALF)
    changes, needed = np.where(is_in, -values, values), target - int(values.dot(is_in))
    changes, costs = changes[order], costs[order]
    if len(order) <= _FEW:
        bits = _bits(len(order))
        bits = bits.compress(np.abs(bits.dot(changes) - needed) <= window, 0)
        flips: NDArray[np.integer[Any]] = bits.take(_cheapest(bits.dot(costs), limit, most), 0)
    else:
        left, right = _combinations(costs[0::2], limit, width), _combinations(costs[1::2], limit, width)
        left_idx, right_idx = _join(_sums(left, changes[0::2]), _sums(right, changes[1::2]), needed, window)
        best = _cheapest((left[left_idx] >> _HALF) + (right[right_idx] >> _HALF), limit, most)
        if not len(best):
            return np.empty((0, len(values)), dtype=bool)
        flips = _unpacked(np.array([left[left_idx[best]], right[right_idx[best]]]).T).take(_ALTERNATE[: len(order)], 1)
    flipped = np.zeros((len(values), len(flips)), dtype=bool)
    flipped[order] = flips.T
    return flipped.T ^ is_in


def likeliest_subsets(
    values: Ints, log_odds: Floats, target: int, window: int, *, most: int, cutoff: float, width: int
) -> Iterator[list[int]]:
    """The same as lists of positions."""
    for flags in likeliest_flags(values, log_odds, target, window, most=most, cutoff=cutoff, width=width):
        yield flags.nonzero()[0].tolist()


def normalized(weights: Floats) -> Floats:
    """Scaled to add up to 1 along the last axis."""
    return np.asarray(weights / np.add.reduce(weights, -1, keepdims=True))


def tilted(values: Ints, log_odds: Floats, target: int) -> Floats:
    """Shift the odds in proportion to the values until the expected sum is the target.

    Subsets with the same sum keep their order, and the search starts much nearer to them.
    """
    sizes = values / max(abs(target), 1)
    halves, squares, leanings = sizes / 2, sizes * sizes / 4, log_odds / 2
    goal, most = (target > 0) - (target < 0) - float(halves.sum()), float(squares.sum())
    # A step may move no plausible choice by more than two log units.
    limit = 1 / max(float(squares.max(initial=0, where=squares <= 0.5625)) ** 0.5, 0.025)
    for _ in range(12):
        # Each value's probability is (1 + sign) / 2.
        signs = np.tanh(leanings)
        miss, variance = goal - float(signs.dot(halves)), max(most - float((signs * signs).dot(squares)), 0)
        if miss * miss <= variance / 4 or abs(miss) < 1e-3:
            break
        leanings += min(max(miss / (variance + 1e-9), -limit), limit) * halves
    return 2 * leanings


def _combinations(costs: Ints, limit: int, width: int) -> Ints:
    """The cheapest combinations of flips, in ascending order; `costs` ascend."""
    singles, beyond = costs << _HALF | _POWERS[: len(costs)], limit + 1 << _HALF
    found = _all_combinations(singles[:_AT_ONCE], beyond)
    for start in range(_AT_ONCE, len(costs), _AT_ONCE):
        if len(found) >= width:
            beyond = int(found[width - 1]) + 1
        if singles[start] >= beyond:
            break
        more = _all_combinations(singles[start : start + _AT_ONCE], beyond)
        # The pair of the i-th and the j-th has i · j - 1 pairs that cost no more.
        counts = np.minimum(found.searchsorted(beyond - more), width // _RANKS[: len(more)])
        found = more.repeat(counts) + found[_counting(counts)]
        found.sort()
        found = found[:width]
    return found


def _all_combinations(singles: Ints, beyond: int) -> Ints:
    found: Ints = _bits(len(singles)).dot(singles)
    found.sort()
    return found[: found.searchsorted(beyond)]


def _sums(combinations: Ints, changes: Ints) -> Ints:
    """What each combination changes. The dearer choices are in none."""
    used = (int(np.bitwise_or.reduce(combinations)) & (1 << _HALF) - 1).bit_length()
    return np.asarray(np.einsum("cb,b->c", _unpacked(combinations[:, None], used), changes[:used]))


def _unpacked(words: Ints, count: int | None = None) -> NDArray[np.uint8]:
    """The bits of each row of words, from the lowest."""
    return np.unpackbits(np.ascontiguousarray(words, "<i8").view(np.uint8), 1, count, "little")


def _join(left: Ints, right: Ints, needed: int, window: int) -> tuple[Ints, Ints]:
    """Pairs whose sums come within the window; the cheapest, if there are too many."""
    by_sum, least = right.argsort(), needed - window - left
    ascending = right[by_sum]
    starts = ascending.searchsorted(least)
    hits = (np.abs(ascending.take(starts, mode="clip") - least - window) <= window).nonzero()[0]
    if not len(hits):
        return hits, hits
    starts = starts[hits]
    counts = ascending.searchsorted(least[hits] + 2 * window, "right") - starts
    at, offsets = pairs(counts[: counts.cumsum().searchsorted(_MOST_PAIRS) + 1])
    # The sort is not stable, so equal sums are put in order again.
    found = hits[at] << _PLACE_BITS | by_sum[starts[at] + offsets]
    found.sort()
    return found >> _PLACE_BITS, found & _PLACES


def pairs(counts: Ints) -> tuple[Ints, Ints]:
    """Every (i, j) with j < counts[i]."""
    return np.arange(len(counts)).repeat(counts), _counting(counts)


def _counting(counts: Ints) -> Ints:
    """From 0 up to each count in turn."""
    starts = (counts.cumsum() - counts).repeat(counts)
    return np.asarray(np.arange(len(starts)) - starts)


def _cheapest(costs: Ints, limit: int, most: int) -> Ints:
    """Positions in a stable order, several times as fast as NumPy's: each rides in the low bits of its cost."""
    if not len(costs):
        return costs
    keys = costs << _PLACE_BITS | np.arange(len(costs))
    keys.sort()
    return keys[: min(most, keys.searchsorted(limit + 1 << _PLACE_BITS))] & _PLACES


@cache
def _bits(count: int) -> Ints:
    return np.arange(1 << count)[:, None] >> np.arange(count) & 1
