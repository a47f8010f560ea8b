"""The likeliest subsets that come near a sum, by meeting in the middle."""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]

_HALF = 62  # Choices in one half are the bits of an int64.
_AT_ONCE = 8
_MOST_PAIRS = 20_000


class _Half(NamedTuple):
    sums: Ints
    costs: Floats
    flips: Ints


def likeliest_subsets(
    values: Ints, log_odds: Floats, target: int, window: int, *, most: int, cutoff: float, width: int
) -> list[list[int]]:
    """Subsets whose values come within `window` of `target`, likeliest first. Each value has its own odds.

    The search starts from the likeliest subset and flips choices, each costing its |log odds|. Each half of the
    choices keeps its `width` cheapest combinations, so that up to `width`² subsets under `cutoff` are tried.
    """
    is_in = log_odds > 0
    costs = np.abs(log_odds)
    order = np.argsort(costs, kind="stable")[: np.count_nonzero(costs <= cutoff)]
    sides = order[0 : 2 * _HALF : 2], order[1 : 2 * _HALF : 2]
    changes = np.where(is_in, -values, values)
    left, right = (_combinations(changes[side], costs[side], cutoff, width) for side in sides)
    left_idx, right_idx = _join(left, right, target - int(values[is_in].sum()), window)
    pair_costs = left.costs[left_idx] + right.costs[right_idx]
    best = np.argsort(pair_costs, kind="stable")[: np.count_nonzero(pair_costs <= cutoff)]
    best = best[:most]
    chosen = np.tile(is_in, (len(best), 1))
    for side, flips in zip(sides, (left.flips[left_idx[best]], right.flips[right_idx[best]]), strict=True):
        chosen[:, side] ^= (flips[:, None] >> np.arange(len(side)) & 1).astype(bool)
    return [each.nonzero()[0].tolist() for each in chosen]


def tilted(values: Ints, log_odds: Floats, target: int) -> Floats:
    """Shift the odds in proportion to the values until the expected sum is the target.

    Subsets with the same sum keep their order, and the search starts much nearer to them.
    """
    sizes = values / max(abs(target), 1)
    goal, shift = float(np.sign(target)), 0.0
    for _ in range(12):
        shares = 1 / (1 + np.exp(-np.clip(log_odds + shift * sizes, -30, 30)))
        miss = goal - float(shares @ sizes)
        variance = float((shares * (1 - shares)) @ (sizes * sizes))
        if miss * miss <= variance / 4 or abs(miss) < 1e-3:
            break
        # A step may move no plausible choice by more than two log units.
        limit = 2 / max(float(np.abs(sizes[np.abs(sizes) <= 1.5]).max(initial=0)), 0.05)
        shift += min(max(miss / (variance + 1e-9), -limit), limit)
    return np.asarray(log_odds + shift * sizes)


def _combinations(changes: Ints, costs: Floats, cutoff: float, width: int) -> _Half:
    """The cheapest combinations of flips; `costs` ascend."""
    first = min(len(costs), _AT_ONCE)
    bits = _bits(first)
    sums, totals, flips = bits @ changes[:first], bits @ costs[:first], np.arange(len(bits))
    for idx in range(first, len(costs)):
        if costs[idx] > cutoff:
            break
        cheap = np.flatnonzero(totals <= cutoff - costs[idx])
        sums = np.concatenate((sums, sums[cheap] + changes[idx]))
        totals = np.concatenate((totals, totals[cheap] + costs[idx]))
        flips = np.concatenate((flips, flips[cheap] | 1 << idx))
        if len(totals) > 2 * width:
            kept = np.argsort(totals, kind="stable")[:width]
            sums, totals, flips = sums[kept], totals[kept], flips[kept]
            cutoff = min(cutoff, float(totals[-1]))
    return _Half(sums, totals, flips)


def _join(left: _Half, right: _Half, needed: int, window: int) -> tuple[Ints, Ints]:
    """Pairs whose sums come within the window; the cheapest, if there are too many."""
    by_sum = np.argsort(right.sums, kind="stable")
    ascending = right.sums[by_sum]
    starts = np.searchsorted(ascending, needed - window - left.sums)
    counts = np.searchsorted(ascending, needed + window - left.sums, side="right") - starts
    matched = np.flatnonzero(counts)
    if counts.sum() > _MOST_PAIRS:
        matched = matched[np.argsort(left.costs[matched], kind="stable")]
        matched = matched[: max(1, int(np.searchsorted(np.cumsum(counts[matched]), _MOST_PAIRS)))]
    counts = counts[matched]
    offsets = np.repeat(starts[matched] - (np.cumsum(counts) - counts), counts)
    return np.repeat(matched, counts), by_sum[offsets + np.arange(len(offsets))]


@cache
def _bits(count: int) -> Ints:
    return np.arange(1 << count)[:, None] >> np.arange(count) & 1
