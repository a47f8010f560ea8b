"""Lines that each take a run of consecutive rows, as where an invoice is sorted by something unprinted."""

import math
from collections.abc import Sequence
from statistics import median

import numpy as np

from rowledger.matching.subsets import Ints
from rowledger.tax.conversion import TICKS

_LEAST_LOG_ODDS = 10.0
"""The runs are fitted to the lines, so they count as a grouping only where chance could not well have made them."""
_MOST_STEPS = 200


def runs(ticks: Ints, play: Ints, amounts: Sequence[int]) -> tuple[int, ...] | None:
    """The number of each item's run, if the items can be cut into one run for each amount, in any order."""
    if not 2 < len(amounts) < len(ticks) / 4:
        return None
    sums, targets = np.concatenate(([0], ticks.cumsum())), np.array(amounts) * TICKS
    window = TICKS * 2 * bool(play.any())
    # Among equal or round amounts, runs meet any line with ease.
    listed = ticks.tolist()
    spread: float = median(np.abs(ticks - median(listed)).tolist()) * (2 * len(set(listed)) > len(listed))
    spacing = max(spread / max(np.gcd.reduce(ticks - ticks[0]), 2 * window, TICKS), 1)
    if (len(amounts) - 1) * math.log(spacing) - math.lgamma(len(amounts) + 1) < _LEAST_LOG_ODDS:
        return None
    stack: list[tuple[list[int], list[int]]] = [([0], list(range(len(amounts))))]
    for _ in range(_MOST_STEPS):
        if not stack:
            break
        cuts, left = stack.pop()
        if not left and cuts[-1] == len(ticks):
            return tuple(np.repeat(np.arange(len(amounts)), np.diff(cuts)).tolist())
        ends, lines = np.nonzero(np.abs(sums[cuts[-1] + 1 :, None] - sums[cuts[-1]] - targets[left]) <= window)
        for end, line in zip(ends.tolist(), lines.tolist(), strict=True):
            stack.append(([*cuts, cuts[-1] + 1 + end], left[:line] + left[line + 1 :]))
    return None
