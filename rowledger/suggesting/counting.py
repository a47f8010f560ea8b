"""Counts the cues and lists of a tenant's lessons, as labelling does, and makes a forecast of the counts."""

from collections import Counter
from collections.abc import Callable, Container, Iterator, Sequence
from operator import attrgetter

from rowledger.core.records import CompanyList
from rowledger.history.coding import Coding, Sample
from rowledger.history.listed import Listed
from rowledger.history.lists import Directory
from rowledger.history.periods import in_periods
from rowledger.history.tallies import Weights, blend, shares
from rowledger.matching.model import TUNED
from rowledger.suggesting.forecast import Forecast, source_of
from rowledger.suggesting.lessons import Lesson, Line, Taught

_LEAST = 0.01
"""Smaller factors and probabilities are not stored."""
_SURE = 0.9
_MOVED = 0.6
"""That a cue has changed for good, where only its latest invoice shows the change."""


class Counts:
    """For accounts or for departments. A second forecast counts again only the lessons that are new or differ."""

    def __init__(self, lessons: Sequence[Lesson], lists: Sequence[CompanyList], kind: str) -> None:
        self._lessons, self._label = lessons, attrgetter(kind)
        self._names = sorted({self._label(line) for each in lessons for line in each.all_lines})
        numbers = {name: idx for idx, name in enumerate(self._names)}
        self._labels = [[numbers[self._label(line)] for line in each.all_lines] for each in lessons]
        rows, days = [each.items.rows for each in lessons], [each.items.day for each in lessons]
        directory = Directory(lists, self._names, kind)
        self.listed = Listed(directory, rows, days, TUNED) if directory else None
        self._coding: Coding | None = None

    def forecast(
        self, taught: Sequence[Taught], booked: Sequence[Sequence[Line]], wanted: Container[str] | None
    ) -> Forecast:
        """From the first lessons, with what each shows and the lines that count. It keeps the `wanted` cues, or all."""
        samples = list(self._without_merged([self._sample(idx, each) for idx, each in enumerate(taught)]))
        made = Forecast(until=self._lessons[len(samples) - 1].items.day, trust=self._trust(samples))
        for sample, lines in zip(samples, booked, strict=True):
            if own := _by_size(lines, self._label):
                made.by_vendor[sample.vendor] = blend(made.by_vendor.get(sample.vendor, {}), own)
                made.overall = blend(made.overall, own, 1.0)
        samples = in_periods(samples, TUNED.change, TUNED.against_cue)
        coding = self._counted(samples)
        made.slots, latest = coding.slot_odds(), _latest(samples)
        verdicts: dict[str, tuple[int, float, dict[int, float], int | None]] = {}
        for dated, factor, labels in coding.verdicts():
            text, _, period = dated.partition("\n")
            if (wanted is None or text in wanted) and (text not in verdicts or int(period or -1) > verdicts[text][0]):
                verdicts[text] = int(period or -1), round(factor, 3), labels, latest.get(dated)
        for text, (_, factor, labels, last) in verdicts.items():
            if factor >= _LEAST and (weights := self._kept(labels, last, made.overall)):
                made.cues[text] = factor, weights
        return made

    def _sample(self, idx: int, taught: Taught) -> Sample:
        lesson = self._lessons[idx]
        return Sample(lesson.vendor, lesson.items.cues, self._labels[idx], taught, lesson.full_lines)

    def _without_merged(self, samples: Sequence[Sample]) -> Iterator[Sample]:
        """An invoice that was put under one label, against its vendor's habit, must not undo what the others teach."""
        lessons, label = self._lessons[: len(samples)], self._label
        merged = [len(set(map(label, each.lines))) == 1 < len(each.items.rows) for each in lessons]
        lead: Counter[str] = Counter()
        for lesson, is_merged in zip(lessons, merged, strict=True):
            lead[lesson.vendor] += -1 if is_merged else len(lesson.items.rows) > 1
        for sample, is_merged in zip(samples, merged, strict=True):
            if is_merged and lead[sample.vendor] > 0:
                sure = {row for row, (_, sureness) in sample.taught.items() if sureness >= _SURE}
                sample = sample._replace(cues=[cues if row in sure else () for row, cues in enumerate(sample.cues)])
            yield sample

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

    def _counted(self, samples: Sequence[Sample]) -> Coding:
        """Later lessons are there without cues: they tell how common each label is, and nothing of any row."""
        later = zip(self._lessons[len(samples) :], self._labels[len(samples) :], strict=True)
        whole = [*samples, *(Sample(each.vendor, [()] * len(each.items.rows), labels, {}) for each, labels in later)]
        if self._coding:
            self._coding.revise(whole)
        else:
            self._coding = Coding(whole, len(self._names), TUNED)
        return self._coding

    def _kept(self, labels: dict[int, float], last: int | None, known: Container[str]) -> Weights:
        if last is not None and last != max(labels, key=labels.__getitem__):
            labels = {at: share * (1 - _MOVED) for at, share in labels.items()}
            labels[last] = labels.get(last, 0.0) + _MOVED
        names = self._names
        return {names[at]: round(each, 4) for at, each in labels.items() if each >= _LEAST and names[at] in known}


def _by_size(lines: Sequence[Line], label: Callable[[Line], str]) -> Weights:
    sizes: Weights = {}
    for line in lines:
        sizes[label(line)] = sizes.get(label(line), 0.0) + 1 + line.size**0.5
    return shares(sizes)


def _latest(samples: Sequence[Sample]) -> dict[str, int | None]:
    """Each cue's label on the latest invoice that is sure of it, if it has only one there."""
    latest: dict[str, int | None] = {}
    for sample in samples:
        seen: dict[str, int | None] = {}
        for row, (line, sureness) in sample.taught.items():
            label = sample.labels[line]
            for text, _, _ in sample.cues[row] if sureness > 0.5 else ():
                seen[text] = label if seen.get(text, label) == label else None
        latest |= seen
    return latest
