"""Counts the cues and lists of a tenant's lessons, as labelling does, and makes a forecast of the counts."""

from collections import Counter
from collections.abc import Callable, Container, Sequence
from itertools import pairwise
from operator import attrgetter

import numpy as np

from rowledger.core.records import CompanyList
from rowledger.history.arrays import is_first
from rowledger.history.coding import Coding
from rowledger.history.cues import Cues
from rowledger.history.journals import Journals
from rowledger.history.listed import Listed
from rowledger.history.lists import Directory
from rowledger.history.periods import in_periods
from rowledger.history.samples import Placed, Sample
from rowledger.history.tallies import Weights, blend, shares
from rowledger.matching.model import TUNED
from rowledger.matching.subsets import Flags, Ints
from rowledger.suggesting.forecast import Forecast, source_of
from rowledger.suggesting.lessons import Lesson, Line, Taught

_LEAST = 0.01
"""Smaller factors and probabilities are not stored."""
_SURE = 0.9
_MOVED = 0.6
"""That a cue has changed for good, where only its latest invoice shows the change."""


class Counts:
    """For accounts or for departments."""

    def __init__(self, lessons: Sequence[Lesson], cues: Cues, lists: Sequence[CompanyList], kind: str) -> None:
        self._lessons, self._cues, self._label = lessons, cues, attrgetter(kind)
        self._names = sorted({self._label(line) for each in lessons for line in each.all_lines})
        numbers = {name: idx for idx, name in enumerate(self._names)}
        self._labels = [[numbers[self._label(line)] for line in each.all_lines] for each in lessons]
        rows, days = [each.items.rows for each in lessons], [each.items.day for each in lessons]
        directory = Directory(lists, self._names, kind)
        self.listed = Listed(directory, rows, days, TUNED) if directory else None

    def forecast(self, taught: Sequence[Taught], booked: Sequence[Sequence[Line]]) -> Forecast:
        """From the first lessons, with what each shows and the lines that count.

        Later lessons tell how common each label is, and nothing of any row. If there are any, only their cues are kept.
        """
        count = len(taught)
        samples = [self._sample(idx, taught[idx] if idx < count else {}) for idx in range(len(self._lessons))]
        made = Forecast(until=self._lessons[count - 1].items.day, trust=self._trust(samples[:count]))
        for sample, lines in zip(samples[:count], booked, strict=True):
            if own := _by_size(lines, self._label):
                made.by_vendor[sample.vendor] = blend(made.by_vendor.get(sample.vendor, {}), own)
                made.overall = blend(made.overall, own, 1.0)
        placed = Placed.of(samples)
        is_later = (placed.samples >= count)[self._cues.rows]
        is_muted = self._are_merged(count)[placed.samples] & (placed.sureness < _SURE)
        cues = self._cues.only(~is_later & ~is_muted[self._cues.rows])
        cues = in_periods(cues, placed, TUNED.change, TUNED.against_cue)
        coding = Coding(Journals(samples, len(self._names)), cues, placed, TUNED)
        # These are the numbers of the latest periods.
        is_wanted = np.zeros(len(cues.texts), dtype=bool)
        is_wanted[self._cues.cues[is_later] if count < len(samples) else self._cues.cues] = True
        made.slots, made.cues = coding.slot_odds(), self._kept(coding, cues, placed, is_wanted, made.overall)
        return made

    def _sample(self, idx: int, taught: Taught) -> Sample:
        lesson = self._lessons[idx]
        return Sample(lesson.vendor, len(lesson.items.rows), self._labels[idx], taught, lesson.full_lines)

    def _are_merged(self, count: int) -> Flags:
        """An invoice that was put under one label, against its vendor's habit, must not undo what the others teach."""
        merged = [len(set(map(self._label, each.lines))) == 1 < len(each.items.rows) for each in self._lessons]
        lead: Counter[str] = Counter()
        for lesson, is_merged in zip(self._lessons[:count], merged, strict=False):
            lead[lesson.vendor] += -1 if is_merged else len(lesson.items.rows) > 1
        return np.array([is_so and lead[each.vendor] > 0 for each, is_so in zip(self._lessons, merged, strict=True)])

    def _trust(self, samples: Sequence[Sample]) -> Weights:
        if not self.listed:
            return {}
        self.listed.learn(samples, self._names)
        used = {
            source_of(sample.vendor, key): (sample.vendor, key)
            for sample, rows in zip(samples, self.listed.keys, strict=False)
            for keys in rows
            for key in keys
            if key.trust is None
        }
        return {name: self.listed.trust(*each) for name, each in used.items()}

    def _kept(
        self, coding: Coding, cues: Cues, placed: Placed, is_wanted: Flags, known: Container[str]
    ) -> dict[str, tuple[float, Weights]]:
        factors = coding.factors.round(3)
        owners, labels, parts = coding.verdicts(is_wanted & (factors >= _LEAST))
        peaks, likeliest = np.zeros(len(factors)), np.full(len(factors), len(self._names))
        np.maximum.at(peaks, owners, parts)
        is_peak = parts == peaks[owners]
        np.minimum.at(likeliest, owners[is_peak], labels[is_peak])
        last = _latest(cues, placed)[owners]
        has_moved = (last >= 0) & (last != likeliest[owners])
        parts = np.where(has_moved, parts * (1 - _MOVED) + _MOVED * (labels == last), parts)
        is_kept = (parts >= _LEAST) & np.array([name in known for name in self._names])[labels]
        owners, names = owners[is_kept], np.array(self._names, dtype=object)[labels[is_kept]]
        weights = list(zip(names.tolist(), parts[is_kept].round(4).tolist(), strict=True))
        starts = np.flatnonzero(is_first(owners))
        owners, parts_of = owners[starts], (dict(weights[a:b]) for a, b in pairwise([*starts.tolist(), len(weights)]))
        texts = [cues.texts[cue] for cue in owners.tolist()]
        return dict(zip(texts, zip(factors[owners].tolist(), parts_of, strict=True), strict=True))


def _by_size(lines: Sequence[Line], label: Callable[[Line], str]) -> Weights:
    sizes: Weights = {}
    for line in lines:
        sizes[label(line)] = sizes.get(label(line), 0.0) + 1 + line.size**0.5
    return shares(sizes)


def _latest(cues: Cues, placed: Placed) -> Ints:
    """Each cue's label on the latest invoice that is sure of it, or -1 unless it has just one there."""
    cues, latest = cues.only((placed.sureness > 0.5)[cues.rows]), np.full(len(cues.texts), -1)
    np.maximum.at(latest, cues.cues, placed.samples[cues.rows])
    cues, found = cues.only(placed.samples[cues.rows] == latest[cues.cues]), np.full(len(cues.texts), -1)
    found[cues.cues] = labels = placed.labels[cues.rows]
    found[cues.cues[found[cues.cues] != labels]] = -1
    return found
