"""The likeliest subsets that come near a sum, by meeting in the middle."""

from collections.abc import Iterator
from functools import cache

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
_COMBINED = 1 << _AT_ONCE
_RANKS = np.arange(1, _COMBINED + 1)
_POWERS = 1 << np.arange(2 * _HALF) // 2
_ALTERNATE = np.arange(2 * _HALF) // 2 + np.arange(2 * _HALF) % 2 * 64
"""Where each choice is among the bits of a left and a right combination."""
_NO_BIT = 63
"""It is never set, and stands for the choices that cost too much."""
_TABLE_STARTS = np.arange(8)[:, None] * 2 * _COMBINED
_PLACE_BITS = 20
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
        near = (np.abs(subset_sums(changes) - needed) <= window).nonzero()[0]
        words = near[_cheapest(_bits(len(order)).take(near, 0).dot(costs), limit, most), None]
        bits = np.arange(len(order))
    else:
        words = _met(costs, changes, needed, window, limit, width, most)
        bits = _ALTERNATE[: len(order)]
    if not len(words):
        return np.empty((0, len(values)), dtype=bool)
    places = np.full(len(values), _NO_BIT)
    places[order] = bits
    return np.asarray(np.unpackbits(_bytes(words), 1, None, "little").view(bool).take(places, 1) ^ is_in)


def subset_sums(values: Ints) -> Ints:
    """The sum of every subset, at the number that has a bit for each of its values."""
    if (count := len(values)) <= _AT_ONCE:
        return np.asarray(_bits(count).dot(values))
    return np.asarray((subset_sums(values[count // 2 :])[:, None] + subset_sums(values[: count // 2])).ravel())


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
    halves, leanings = values / (2.0 * max(abs(target), 1)), log_odds * 0.5
    squares = halves * halves
    goal, most = (target > 0) - (target < 0) - float(np.add.reduce(halves)), float(halves.dot(halves))
    # A step may move no plausible choice by more than two log units.
    plausible = squares[squares <= 0.5625]
    limit = 1 / max(float(plausible[plausible.argmax()]) ** 0.5 if len(plausible) else 0, 0.025)
    for _ in range(12):
        # Each value's probability is (1 + sign) / 2.
        signs = np.tanh(leanings)
        miss, variance = goal - float(signs.dot(halves)), max(most - float((signs * signs).dot(squares)), 0)
        if miss * miss <= variance / 4 or abs(miss) < 1e-3:
            break
        leanings += min(max(miss / (variance + 1e-9), -limit), limit) * halves
    return leanings + leanings


def _met(costs: Ints, changes: Ints, needed: int, window: int, limit: int, width: int, most: int) -> Ints:
    """The cheapest pairs of a left and a right combination whose changes come within the window; `costs` ascend."""
    beyond = limit + 1 << _HALF
    tables, sums = _tables(costs << _HALF | _POWERS[: len(costs)], changes, beyond)
    left, right = _combinations(tables[:, 0], beyond, width), _combinations(tables[:, 1], beyond, width)
    # What a combination changes is looked up byte by byte.
    both = np.concatenate((left, right))
    at = np.add(_bytes(both[:, None]).T[: len(sums)], _TABLE_STARTS[: len(sums)], order="C")
    at[:, len(left) :] += _COMBINED
    changed = np.add.reduce(sums.take(at))
    lefts, rights = _join(changed[: len(left)], changed[len(left) :], needed, window)
    if not len(lefts):
        return lefts
    keys = ((left >> _HALF)[lefts] + (right >> _HALF)[rights] << _PLACE_BITS | lefts) << _PLACE_BITS | rights
    keys.sort()
    keys = keys[: min(most, keys.searchsorted(limit + 1 << 2 * _PLACE_BITS))]
    return np.array([left[keys >> _PLACE_BITS & _PLACES], right[keys & _PLACES]]).T


def _tables(singles: Ints, changes: Ints, beyond: int) -> Ints:
    """The combinations within each byte, then what they change, by byte and half. The halves take choices in turn."""
    count = len(singles)
    dealt = np.zeros((2, count + -count % (2 * _AT_ONCE)), dtype=np.int64)
    # The choices that fill up the last byte cost too much and change nothing.
    dealt[0, :count], dealt[0, count:], dealt[1, :count] = singles, beyond, changes
    low, high = (_bits(4) @ dealt.reshape(-1, 4, 2)).reshape(-1, 2, 16, 2).transpose(1, 0, 3, 2)
    return np.asarray(np.add(high[..., None], low[..., None, :], order="C").reshape(2, -1, 2, _COMBINED))


def _combinations(tables: Ints, beyond: int, width: int) -> Ints:
    """The cheapest combinations of flips, in ascending order, given those within each byte of choices."""
    found: Ints = tables[0]
    found.sort()
    found = found[: found.searchsorted(beyond)]
    for more in tables[1:]:
        if len(found) >= width:
            beyond = found.item(width - 1) + 1
        if more.item(1) >= beyond:
            break
        more.sort()
        more = more[: more.searchsorted(beyond)]
        if len(found) * len(more) <= _AT_ONCE * width:
            found = (more[:, None] + found).ravel()
            found = found.compress(found < beyond)
        else:
            # The pair of the i-th and the j-th has i · j - 1 pairs that cost no more.
            counts = np.minimum(found.searchsorted(beyond - more), width // _RANKS[: len(more)])
            found = more.repeat(counts) + found[_counting(counts)]
        found.sort()
        found = found[:width]
    return found


def _bytes(words: Ints) -> NDArray[np.uint8]:
    """Those of each row of words, from the lowest."""
    return np.ascontiguousarray(words, "<i8").view(np.uint8)


def _join(left: Ints, right: Ints, needed: int, window: int) -> tuple[Ints, Ints]:
    """Pairs whose sums come within the window; the cheapest, if there are too many."""
    by_sum, least = right.argsort(), needed - window - left
    ascending = right[by_sum]
    starts = ascending.searchsorted(least)
    # As an unsigned number, a sum that falls short is far too high.
    hits = ((ascending.take(starts, mode="clip") - least).view(np.uint64) <= 2 * window).nonzero()[0]
    if not len(hits):
        return hits, hits
    ends = ascending.searchsorted(least[hits] + 2 * window, "right")
    counts = ends - starts[hits]
    totals = counts.cumsum()
    if totals[-1] > _MOST_PAIRS:
        counts[totals.searchsorted(_MOST_PAIRS) + 1 :] = 0
    lefts = hits.repeat(counts)
    return lefts, by_sum[(ends - totals).repeat(counts) + np.arange(len(lefts))]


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
