"""How likely a bookkeeper is to cut an amount into just these parts.

Any amount can be cut in some way, so a key must pay for itself: 50/30/20 is one of 36 ways to cut tenths in three,
while three free numbers are one of millions. A key that the books use for another amount costs almost nothing.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from rowledger.matching.model import Parameters
from rowledger.matching.subsets import Floats, Ints

_NEVER = -1e9
_LOG_GAMMA = np.concatenate(([np.inf, 0], np.log(np.arange(1, 10_000)).cumsum()))


class Known(NamedTuple):
    """Keys that are found elsewhere, as they apply to each row of the parts."""

    fractions: Floats
    """By line, key and row."""
    change: Floats
    """By key and row: by what share the amount that the key cuts there differs from the row's."""


def key_logs(
    parts: Floats, slack: Floats, units: Ints, known: Known | None, tuned: Parameters
) -> tuple[Floats, Floats]:
    """The log probability of each row of `parts`, given its sum, and the likeliest fractions behind it.

    A zero is a line that takes no part. `slack` is how far rounding can move a part, `units` the printed quantity or 0.
    """
    most = 2999 if len(parts) < 10 else 400
    larger = sorted(each for each in {1000, 10_000, *units.tolist()} if each > most)
    steps = np.concatenate((np.arange(2, most + 1), larger))
    # Equal rows leave many cases with the same parts.
    firsts, back = _distinct(np.column_stack((parts, slack, units)))
    found, best = _of_new_keys(parts[firsts], slack[firsts], units[firsts], steps, tuned)
    found, best = found[back], best[back]
    if known is not None:
        counts = (parts != 0).sum(1)
        errors = np.abs(parts.T[:, None] - known.fractions * parts.sum(1))
        seen = _rounding(errors, counts, 2 * slack) + (counts - 1) * np.log(known.change.clip(1e-300, 1))
        peaks = seen.max(0)
        found = np.logaddexp(found, peaks + np.log(np.exp(seen - peaks).mean(0) * tuned.known_key))
    return found, best


def _distinct(rows: Floats) -> tuple[Ints, Ints]:
    """The position of one row of each kind, and for every row the number of its kind."""
    order = np.lexsort(rows.T)
    ranked, is_new = rows[order], np.ones(len(rows), dtype=bool)
    is_new[1:] = (ranked[1:] != ranked[:-1]).any(1)
    back = np.empty_like(order)
    back[order] = is_new.cumsum() - 1
    return order[is_new], back


def _of_new_keys(parts: Floats, slack: Floats, units: Ints, steps: Ints, tuned: Parameters) -> tuple[Floats, Floats]:
    """Sum over the denominators in `steps`, and over parts that follow no key."""
    totals, counts = parts.sum(1), (parts != 0).sum(1)
    fractions = parts / totals[:, None]
    cases, step = _probed(np.where(parts != 0, fractions, np.inf).min(1), slack * counts / np.abs(totals), steps)
    # These have a column for each case, as sums along a short last axis are slow.
    whole = (fractions.T.take(cases, 1) * step).round()
    adds_up = (whole.sum(0) == step).nonzero()[0]
    cases, step, whole = cases[adds_up], step[adds_up], whole.take(adds_up, 1)
    own, count = parts.T.take(cases, 1), counts[cases]
    rounding = _rounding(np.abs(own - whole / step * totals[cases]), count, slack[cases])
    fits = ((rounding > _NEVER) & ((whole > 0) == (own != 0)).all(0)).nonzero()[0]
    cases, step, count, whole = cases[fits], step[fits], count[fits], whole.take(fits, 1)
    odds = _usual(tuned, int(steps[-1]))[step] + tuned.by_units * (step == units[cases])
    odds += tuned.equal_parts * (step == count)
    logs = np.log(odds) - (_LOG_GAMMA[step] - _LOG_GAMMA[count] - _LOG_GAMMA[np.maximum(step - count + 1, 1)])
    logs += rounding[fits]
    # A fine key can take in a plain one and the crumbs that something else left.
    logs += np.log(tuned.tiny_part) * ((whole > 0) & (100 * whole < step)).sum(0)
    free = np.log(tuned.free_key) + _LOG_GAMMA[counts] - (counts - 1) * np.log(np.abs(totals))
    peaks = free.copy()
    np.maximum.at(peaks, cases, logs)
    below = logs - peaks[cases]
    best = (below == 0).nonzero()[0]
    fractions[cases[best]] = (whole[:, best] / step[best]).T
    return peaks + np.log(np.exp(free - peaks) + np.bincount(cases, np.exp(below), len(parts))), fractions


def _probed(smallest: Floats, reaches: Floats, steps: Ints) -> tuple[Ints, Ints]:
    """The pairs of case and denominator that the case's smallest fraction allows. Most fail on that one."""
    denominators = steps.astype(float)
    probe, reach = smallest[:, None] * denominators, reaches[:, None] * denominators
    is_allowed = (probe > 0.5) & (reach < 0.5)
    probe -= probe.round()
    is_allowed &= np.abs(probe, out=probe) <= reach
    cases, columns = np.divmod(is_allowed.ravel().nonzero()[0], len(steps))
    return cases, steps[columns]


def _rounding(errors: Floats, counts: Ints, slack: Floats) -> Floats:
    """The log probability of each line's `errors` from rounding, where one part may take up those of the others."""
    largest, second = errors[0], np.zeros(errors.shape[1:])
    for each in errors[1:]:
        largest, second = np.maximum(largest, each), np.maximum(second, np.minimum(largest, each))
    fits = (second <= slack) & (largest <= slack * counts)
    return np.where(fits, (1 - counts) * np.log1p(2 * second), _NEVER)


@cache
def _usual(tuned: Parameters, most: int) -> Floats:
    """The probability of each denominator: head counts fall off with size, and percentages and periods stand out."""
    odds = tuned.any_denominator * 0.6 * np.arange(max(most, 10_000) + 1).clip(1) ** -1.5
    for step, chance in tuned.denominators:
        odds[step] += chance
    return np.asarray(odds)
