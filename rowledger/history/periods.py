"""People move and departments are divided, so what a cue stands for holds only for a period."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain
from operator import itemgetter

from rowledger.history.coding import Sample
from rowledger.history.cues import Cue

_SURE = 0.6
_TEXT = itemgetter(0)


def in_periods(samples: Sequence[Sample], change: float, against_cue: float) -> list[Sample]:
    """The samples, oldest first, with a cue whose label has changed made into one cue for each period.

    `change` is the probability that a label changes between one invoice and the next.
    """
    seen: dict[str, list[tuple[int, int]]] = defaultdict(list)
    # A cue that goes two ways on one invoice has not moved: it decides nothing.
    mixed: set[str] = set()
    for idx, sample in enumerate(samples):
        by_label: dict[int, set[str]] = defaultdict(set)
        for row, (line, sureness) in sample.taught.items():
            if sureness >= _SURE:
                by_label[sample.labels[line]].update(map(_TEXT, sample.cues[row]))
        before: set[str] = set()
        for label, texts in by_label.items():
            mixed |= texts & before
            before |= texts
            for text in texts - mixed:
                seen[text].append((idx, label))
    least = math.log(change) / math.log(against_cue)
    ends = {
        text: found
        for text, labels in seen.items()
        if len(labels) > 2 and text not in mixed and (found := _changes(labels, least))
    }
    return [
        sample._replace(cues=[_all_dated(cues, idx, ends) for cues in sample.cues])
        if ends and not ends.keys().isdisjoint(map(_TEXT, chain.from_iterable(sample.cues)))
        else sample
        for idx, sample in enumerate(samples)
    ]


def _changes(seen: Sequence[tuple[int, int]], least: float) -> list[tuple[int, int]]:
    """The last sample before and the first after each change that saves more than `least` exceptions."""

    def kept(part: Sequence[tuple[int, int]]) -> int:
        return max(Counter(label for _, label in part).values())

    cuts = [cut for cut in range(1, len(seen)) if seen[cut][1] != seen[cut - 1][1]]
    if not cuts or len(cuts) > 2 + len(seen) / 4:
        return []
    saved, cut = max((kept(seen[:cut]) + kept(seen[cut:]) - kept(seen), cut) for cut in cuts)
    if saved <= least:
        return []
    return [*_changes(seen[:cut], least), (seen[cut - 1][0], seen[cut][0]), *_changes(seen[cut:], least)]


def _all_dated(cues: Sequence[Cue], idx: int, ends: Mapping[str, Sequence[tuple[int, int]]]) -> Sequence[Cue]:
    if ends.keys().isdisjoint(map(_TEXT, cues)):
        return cues
    return [new for cue in cues for new in _dated(cue, idx, ends.get(cue.text))]


def _dated(cue: Cue, idx: int, changes: Sequence[tuple[int, int]] | None) -> list[Cue]:
    """An invoice on either side of a change, or between, has both periods, so that its own line cannot decide which."""
    if not changes:
        return [cue]
    first, last = sum(after < idx for _, after in changes), sum(before <= idx for before, _ in changes)
    return [cue._replace(text=f"{cue.text}\n{period}") for period in range(first, last + 1)]
