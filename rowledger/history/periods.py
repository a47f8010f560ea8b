"""People move and departments are divided, so what a cue stands for holds only for a period."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from rowledger.history.arrays import distinct, is_first, spans
from rowledger.history.cues import Cues
from rowledger.history.samples import Placed

_SURE = 0.6

_Changes = list[tuple[int, int]]
"""The last sample before and the first after each change."""


def in_periods(cues: Cues, placed: Placed, change: float, against_cue: float) -> Cues:
    """With a cue whose label has changed made into one cue for each period. The latest keeps its number.

    The samples come oldest first. `change` is the probability that a label changes between one invoice and the next.
    """
    changed = dict(_changed(cues, placed, math.log(change) / math.log(against_cue)))
    if not changed:
        return cues
    size, counts = int(placed.samples[-1]) + 1, np.zeros(len(cues.texts), dtype=np.int64)
    counts[list(changed)] = list(map(len, changed.values()))
    befores, afters = np.array([(cue * size + a, cue * size + b) for cue, own in changed.items() for a, b in own]).T
    # An invoice on either side of a change, or between, has both periods, so that its own line cannot decide which.
    keys = cues.cues * size + placed.samples[cues.rows]
    firsts = afters.searchsorted(keys)
    uses, endings = spans(firsts, befores.searchsorted(keys, "right") - firsts + 1)
    # Each earlier period is numbered by the change that ends it.
    dated = cues.only(uses)
    return dated._replace(
        texts=[*cues.texts, *(cues.texts[cue] for cue, own in changed.items() for _ in own)],
        cues=np.where(endings < counts.cumsum()[dated.cues], len(cues.texts) + endings, dated.cues),
    )


def _changed(cues: Cues, placed: Placed, least: float) -> Iterator[tuple[int, _Changes]]:
    """In the order of the cues."""
    is_sure = (placed.sureness >= _SURE)[cues.rows]
    if not is_sure.any():
        return
    rows, size, width = cues.rows[is_sure], placed.samples[-1] + 1, placed.labels.max() + 1
    keys = (cues.cues[is_sure] * size + placed.samples[rows]) * width + placed.labels[rows]
    sightings, labels = np.divmod(distinct(keys), width)
    owners, samples = np.divmod(sightings, size)
    counts, cuts = np.bincount(owners), np.bincount(owners, is_first(labels) & ~is_first(owners))
    is_likely = (counts > 2) & (cuts > 0) & (cuts <= 2 + counts / 4)
    # A cue that goes two ways on one invoice has not moved: it decides nothing.
    is_likely[owners[~is_first(sightings)]] = False
    ends = counts.cumsum()
    for cue in np.flatnonzero(is_likely).tolist():
        own = slice(ends[cue] - counts[cue], ends[cue])
        if found := _changes(samples[own].tolist(), labels[own].tolist(), least):
            yield cue, found


def _changes(samples: Sequence[int], labels: Sequence[int], least: float) -> _Changes:
    """Those that save more than `least` exceptions."""
    cuts = [cut for cut in range(1, len(labels)) if labels[cut] != labels[cut - 1]]
    if not cuts or len(cuts) > 2 + len(labels) / 4 or len(labels) - (whole := _kept(labels)) <= least:
        return []
    saved, cut = max((_kept(labels[:cut]) + _kept(labels[cut:]) - whole, cut) for cut in cuts)
    if saved <= least:
        return []
    before, after = _changes(samples[:cut], labels[:cut], least), _changes(samples[cut:], labels[cut:], least)
    return [*before, (samples[cut - 1], samples[cut]), *after]


def _kept(labels: Sequence[int]) -> int:
    return max(map(labels.count, set(labels)))
