"""Learns which account, or which department, each cue stands for in one tenant's books.

A cue either decides the label of its rows, or has nothing to do with it. Each line that the cue is booked in is
one observation, and the rows of an invoice whose line is in doubt are one more, of the invoice's set of labels.
A row's label is then that of one of its cues, each weighted by the odds that it is a deciding one. The counts
add up, so a row's own line can be taken out again: no guess is ever evidence for itself.
"""

import math
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from rowledger.history.cues import Cue
from rowledger.matching.model import Parameters
from rowledger.matching.subsets import Floats, Ints, pairs

_MOST_ODDS = 3000.0
_LASTING = 3
"""How many invoices in a row must have a label, and how many lack it, for that to be no chance."""
_Uses = tuple[Ints, Ints, Ints, Floats]
"""The row, the cue, the slot and the weight of each use of a cue in one document."""


class Sample(NamedTuple):
    """One document's items and lines, with labels as numbers."""

    vendor: str
    cues: Sequence[Sequence[Cue]]
    labels: Sequence[int]
    """Of each line."""
    taught: Mapping[int, tuple[int, float]]
    """For the items whose line is sure: the line, and the probability that its label is the item's own."""
    full_lines: frozenset[int] = frozenset()
    """The lines that have all their rows."""


class _Entries(NamedTuple):
    """Each use of a cue by a row of one document, and the observation that it is part of."""

    rows: Ints
    cues: Ints
    slots: Ints
    weights: Floats
    observations: Ints
    doubtful: Ints
    """For each observation, that of the same cue among the rows in doubt, or -1."""
    labels: Ints
    evidence: Floats
    """For each observation and each of `labels`, its log likelihood ratio, less that of any other label."""
    evidence_labels: Ints
    """The label of each cell of `evidence`, flattened."""
    observed_cues: Ints
    tallies: Floats
    """What each observation adds to its cue: a count, the log likelihood ratio of any other label, and its
    likelihood if it were the only one."""


class Coding:
    """What the cues say about one kind of label."""

    def __init__(self, samples: Sequence[Sample], label_count: int, tuned: Parameters) -> None:
        self._tuned = tuned
        self._samples, self._label_count = list(samples), label_count
        self._cue_ids: dict[str, int] = {}
        self._slot_ids: dict[str, int] = {}
        self._usual = _usual_labels(samples, label_count)
        self._present = _present_labels(samples, label_count)
        first, last = [len(samples)] * label_count, [-1] * label_count
        for idx, sample in enumerate(samples):
            for label in sample.labels:
                first[label], last[label] = min(first[label], idx), idx
        self._spans = np.array([first, last])
        """The first and the last sample with each label."""
        self._reorganised = _reorganised(samples, self._spans)
        observed = dict(self._observe({idx: self._uses(sample) for idx, sample in enumerate(samples)}))
        self._entries = [observed[idx] for idx in range(len(samples))]
        self._count()

    def revise(self, samples: Sequence[Sample]) -> None:
        """Take the same documents again, with other cues or with more taught."""
        uses = {}
        for idx, sample in enumerate(samples):
            if sample != self._samples[idx]:
                old, is_same = self._entries[idx], sample.cues == self._samples[idx].cues
                uses[idx] = (old.rows, old.cues, old.slots, old.weights) if is_same else self._uses(sample)
                self._samples[idx] = sample
        for idx, entries in self._observe(uses):
            self._entries[idx] = entries
        self._count()

    def predict(self, idx: int, name_odds: Floats, listed: Floats | None) -> Floats:
        """For one sample, the probability that each item has each line's label, given all lines but the item's own.

        The odds from names, and those from the company's lists, have a column for each of the sample's labels, in
        ascending order. A list is evidence of its own, beside whichever cue decides.
        """
        sample, entries = self._samples[idx], self._entries[idx]
        cues, (starts, labels, values) = entries.observed_cues, self._evidence
        owners, places = pairs(starts[cues + 1] - starts[cues])
        places += starts[cues][owners]
        evidence = np.zeros((len(cues), self._label_count))
        evidence[owners, labels[places]] = values[places]
        has_doubtful = (entries.doubtful >= 0)[:, None]
        evidence[:, entries.labels] -= entries.evidence + entries.evidence[entries.doubtful] * has_doubtful
        tallies = self._totals[cues] - entries.tallies - entries.tallies[entries.doubtful] * has_doubtful
        totals = self._log_sum(evidence)
        factors = np.exp(_log_factors(totals, tallies)) * (tallies[:, 0] > 0.5)
        odds = self._slot_odds[entries.slots] * factors[entries.observations]
        odds /= 1 + odds / _MOST_ODDS
        told = np.exp(evidence - totals[:, None])[entries.observations] * odds[:, None]
        votes = _summed(told, entries.rows, len(sample.cues))
        votes[:, entries.labels] += name_odds
        within = votes[:, entries.labels] + 1 / len(entries.labels)
        # A department that is not yet opened, or is closed, can be no row's.
        is_used = (self._spans[0] <= idx) & (idx <= self._spans[1])
        elsewhere = votes @ is_used - votes[:, entries.labels].sum(1)
        if listed is not None:
            within *= 1 + listed * (len(entries.labels) - 1)
        shares = within / (within.sum(1) + self._tuned.label_elsewhere * elsewhere)[:, None]
        shares = (1 - self._tuned.surprise) * shares + self._tuned.surprise / len(entries.labels)
        return np.asarray(shares[:, np.searchsorted(entries.labels, sample.labels)])

    def facts(self) -> Iterator[tuple[str, int, float, int]]:
        """Cue, label, probability and number of invoices, for each cue that more likely than not decides a label."""
        slot_odds = np.zeros(len(self._cue_ids))
        np.maximum.at(slot_odds, self._cues, self._slot_odds[self._slots])
        invoices = np.bincount(
            [cue for each in self._entries for cue in set(each.observed_cues.tolist())], minlength=len(slot_odds)
        )
        odds = slot_odds * np.exp(self._log_factors)
        probabilities = odds / (1 + odds) * np.exp(self._peaks - self._log_sums)
        texts, (starts, labels, evidence) = list(self._cue_ids), self._evidence
        for cue in np.flatnonzero(probabilities > 0.5).tolist():
            own = slice(starts[cue], starts[cue + 1])
            yield texts[cue], int(labels[own][evidence[own].argmax()]), float(probabilities[cue]), int(invoices[cue])

    def slot_odds(self) -> dict[str, float]:
        """For each slot, the odds that a cue there is a deciding one."""
        return dict(zip(self._slot_ids, self._slot_odds.tolist(), strict=True))

    def verdicts(self) -> Iterator[tuple[str, float, dict[int, float]]]:
        """Each cue, the factor on its slot's odds, and the probability of each label if the cue decides."""
        starts, labels, evidence = (each.tolist() for each in self._evidence)
        factors, sums = np.exp(self._log_factors).tolist(), self._log_sums.tolist()
        for text, cue in self._cue_ids.items():
            if own := range(starts[cue], starts[cue + 1]):
                yield text, factors[cue], {labels[at]: math.exp(evidence[at] - sums[cue]) for at in own}

    @property
    def samples(self) -> Sequence[Sample]:
        return self._samples

    def _count(self) -> None:
        """Add up the observations of each cue."""
        entries, size = self._entries, len(self._cue_ids)
        cues, slots = (np.concatenate([getattr(each, name) for each in entries]) for name in ("cues", "slots"))
        self._slots, self._cues = np.divmod(np.unique(slots * size + cues), size)
        """Each slot with each cue that stands there."""
        cues = np.concatenate([each.observed_cues for each in entries])
        widths = np.repeat([len(each.labels) for each in entries], [len(each.tallies) for each in entries])
        labels = np.concatenate([each.evidence_labels for each in entries])
        values = np.concatenate([each.evidence.ravel() for each in entries])
        cells, places = np.unique(np.repeat(cues, widths) * self._label_count + labels, return_inverse=True)
        (owners, labels), evidence = np.divmod(cells, self._label_count), np.bincount(places, values)
        # A cue that was cut into periods has no evidence left.
        counts, self._peaks = np.bincount(owners, minlength=size), np.zeros(size)
        self._evidence = np.concatenate(([0], counts.cumsum())), labels, evidence
        """Where each cue's cells start, and the label and value of each cell."""
        self._totals = _summed(np.concatenate([each.tallies for each in entries]), cues, size)
        np.maximum.at(self._peaks, owners, evidence)
        named = np.bincount(owners, np.exp(evidence - self._peaks[owners]), size)
        self._log_sums = self._peaks + np.log(named + (self._label_count - counts) * np.exp(-self._peaks))
        self._log_factors = _log_factors(self._log_sums, self._totals)
        self._slot_odds = self._fit_slots()

    def _uses(self, sample: Sample) -> _Uses:
        rows = np.arange(len(sample.cues)).repeat(list(map(len, sample.cues)))
        cue_ids, slot_ids, uses = self._cue_ids, self._slot_ids, list(chain.from_iterable(sample.cues))
        cues = [cue_ids.setdefault(text, len(cue_ids)) for text, _, _ in uses]
        slots = [slot_ids.setdefault(slot, len(slot_ids)) for _, slot, _ in uses]
        weights = np.array([weight for _, _, weight in uses])
        return rows, np.array(cues, dtype=np.int64), np.array(slots, dtype=np.int64), weights

    def _observe(self, uses: Mapping[int, _Uses]) -> Iterator[tuple[int, _Entries]]:
        """A sample is too small for an array to pay, so those with as many labels go through together."""
        by_width: dict[int, list[int]] = {}
        for idx in uses:
            by_width.setdefault(len(set(self._samples[idx].labels)), []).append(idx)
        for own in by_width.values():
            found = self._observe_alike([self._samples[idx] for idx in own], [uses[idx] for idx in own])
            yield from zip(own, found, strict=True)

    def _observe_alike(self, samples: Sequence[Sample], uses: Sequence[_Uses]) -> Iterator[_Entries]:
        labels = np.array([sorted(set(sample.labels)) for sample in samples], dtype=np.int64)
        starts = np.cumsum([0, *(len(sample.cues) for sample in samples)])
        ratios, rest, line_of = self._likelihoods(samples, labels, starts)
        owners = np.arange(len(samples)).repeat([len(each[0]) for each in uses])
        rows = np.concatenate([each[0] for each in uses]) + starts[owners]
        span, size = max(len(sample.labels) for sample in samples) + 1, len(self._cue_ids) + 1
        keys = (owners * size + np.concatenate([each[1] for each in uses])) * span + line_of[rows]
        observed, observations = np.unique(keys, return_inverse=True)
        observers, observed_cues = np.divmod(observed // span, size)
        firsts, in_doubt = observers.searchsorted(np.arange(len(samples) + 1)), observed - observed % span
        doubtful = observed.searchsorted(in_doubt)
        is_without = (observed[doubtful] != in_doubt) | (observed == in_doubt)
        doubtful = np.where(is_without, -1, doubtful - firsts[observers])
        sizes, summed = np.bincount(observations), _summed(ratios[rows], observations, len(observed))
        noise = self._tuned.against_cue
        floors = noise + (1 - noise) * np.bincount(observations, rest[rows]) / sizes
        evidence = np.log1p((1 - noise) * summed / (sizes * floors)[:, None])
        tallies = np.column_stack((np.ones(len(floors)), np.log(floors), np.log(floors) + self._log_sum(evidence)))
        weights = np.bincount(observations, np.concatenate([each[3] for each in uses])).clip(max=1)[:, None]
        evidence, tallies = evidence * weights, tallies * weights
        observations, cell_labels, used = observations - firsts[owners], labels[observers], 0
        for at, (own, (start, stop)) in enumerate(zip(uses, pairwise(firsts.tolist()), strict=True)):
            part, used = slice(start, stop), used + len(own[0])
            yield _Entries(
                *own, observations[used - len(own[0]) : used], doubtful[part], labels[at], evidence[part],
                cell_labels[part].ravel(), observed_cues[part], tallies[part],
            )  # fmt: skip

    def _likelihoods(self, samples: Sequence[Sample], labels: Ints, starts: Ints) -> tuple[Floats, Floats, Ints]:
        """For each row of the samples: the likelihood ratio of each of its `labels`, that of any other, and its line.

        A line counts from 1 here, and 0 stands for the rows in doubt.
        """
        is_possible, rests, taught = [], [], []
        for sample, own, start in zip(samples, labels.tolist(), starts.tolist(), strict=False):
            # Without this, a cue whose rows are sure only in one easy line would seem to stand for that line's label.
            opened = {label for line, label in enumerate(sample.labels) if line not in sample.full_lines}
            if sample.vendor in self._reorganised:
                # A label's absence would count against it for good, even where a sure line has it since it was opened.
                is_possible.append([False] * len(own))
                rests.append(1.0)
            else:
                is_possible.append([not opened or label in opened for label in own])
                rests.append(0.2 if len(opened) == len(own) else self._tuned.against_cue)
            usual, place = self._usual[sample.vendor], {label: idx for idx, label in enumerate(own)}
            for row, (line, sureness) in sample.taught.items():
                booked = sample.labels[line]
                taught.append((start + row, line + 1, place[booked], sureness, usual[booked]))
        # A row in doubt most likely has one of its invoice's labels; one whose line is not sorted by them, less so.
        # That says nothing of a label which all the vendor's invoices have.
        present = np.take_along_axis(np.array([self._present[sample.vendor] for sample in samples]), labels, 1)
        counts = np.diff(starts)
        ratios, rest = (0.8 / present * is_possible).repeat(counts, 0), np.repeat(rests, counts)
        line_of = np.zeros(len(rest), dtype=np.int64)
        if taught:
            sure, lines, columns, sureness_of, usual_of = map(np.array, zip(*taught, strict=True))
            ratios[sure], rest[sure], line_of[sure] = 0, 1 - sureness_of, lines
            ratios[sure, columns] = sureness_of / usual_of
        return ratios, rest, line_of

    def _log_sum(self, evidence: Floats) -> Floats:
        """Log of the summed likelihood ratios over all labels, where those without a column have no evidence."""
        peak = evidence.max(1, initial=0)
        others = (self._label_count - evidence.shape[1]) * np.exp(-peak)
        return np.asarray(peak + np.log(np.exp(evidence - peak[:, None]).sum(1) + others))

    def _fit_slots(self) -> Floats:
        """For each slot, the odds that a cue there is a deciding one, from how its repeated cues have behaved."""
        is_repeated = self._totals[self._cues, 0] > 1.5
        slots, cues = self._slots[is_repeated], self._cues[is_repeated]
        factors, size = np.exp(self._log_factors[cues]), len(self._slot_ids)
        shares = np.full(size, self._tuned.deciding_cue)
        for _ in range(8):
            odds = factors * (shares / (1 - shares))[slots]
            shares = (np.bincount(slots, odds / (1 + odds), size) + self._tuned.deciding_cue) / (
                np.bincount(slots, minlength=size) + 1
            )
        return np.asarray(shares / (1 - shares))


def _summed(values: Floats, groups: Ints, count: int) -> Floats:
    """The rows of `values`, added up by group. `np.add.at` is several times slower."""
    width = values.shape[1]
    cells = (groups[:, None] * width + np.arange(width)).ravel()
    return np.bincount(cells, values.ravel(), count * width).reshape(count, width).astype(float, copy=False)


def _log_factors(log_sums: Floats, tallies: Floats) -> Floats:
    """Log Bayes factor of "deciding" against "unrelated". One observation alone says nothing either way."""
    counts, floors, alone = tallies.T
    return np.asarray(np.minimum(log_sums + floors - alone / np.maximum(counts, 1), 30))


def _reorganised(samples: Sequence[Sample], spans: Ints) -> set[str]:
    """The vendors with a label that was opened or closed: on all their invoices while in use, and not always in use."""
    own: dict[str, list[int]] = {}
    having: Counter[tuple[str, int]] = Counter()
    for idx, sample in enumerate(samples):
        own.setdefault(sample.vendor, []).append(idx)
        having.update((sample.vendor, label) for label in set(sample.labels))
    return {
        vendor
        for (vendor, label), count in having.items()
        if _LASTING <= count <= len(own[vendor]) - _LASTING
        and count == bisect_right(own[vendor], spans[1, label]) - bisect_left(own[vendor], spans[0, label])
    }


def _present_labels(samples: Sequence[Sample], label_count: int) -> dict[str, Floats]:
    """The share of a vendor's invoices that have each label, with one invoice's worth of the tenant's others."""
    having = np.zeros((len(samples), label_count))
    own: dict[str, list[int]] = {}
    for idx, sample in enumerate(samples):
        having[idx, list(sample.labels)] = 1
        own.setdefault(sample.vendor, []).append(idx)
    overall = having.mean(0)
    return {vendor: (having[each].sum(0) + overall) / (len(each) + 1) for vendor, each in own.items()}


def _usual_labels(samples: Sequence[Sample], label_count: int) -> dict[str, Floats]:
    """How often each label is on a vendor's lines, with some weight for the tenant's other vendors."""
    counts: dict[str, Floats] = {}
    for sample in samples:
        each = np.bincount(sample.labels, minlength=label_count) * len(sample.cues) / len(sample.labels)
        counts[sample.vendor] = counts.get(sample.vendor, 0) + each
    overall = np.sum(list(counts.values()), axis=0) + 1
    return {vendor: 0.8 * each / each.sum() + 0.2 * overall / overall.sum() for vendor, each in counts.items()}
