"""Learns which account, or which department, each cue stands for in one tenant's books.

A cue either decides the label of its rows, or has nothing to do with it. Each line that the cue is booked in is
one observation, and the rows of an invoice whose line is in doubt are one more, of the invoice's set of labels.
A row's label is then that of one of its cues, each weighted by the odds that it is a deciding one. The counts
add up, so a row's own line can be taken out again: no guess is ever evidence for itself.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from rowledger.learning.cues import Cue
from rowledger.matching.subsets import Floats, Ints

_NOISE = 0.04
"""How often a row is booked against its deciding cue."""
_DECIDING = 0.25
_MOST_ODDS = 3000.0
_ELSEWHERE = 0.3
"""Discount on a label that the invoice's own lines lack."""
_SURPRISE = 0.01
_CELLS_AT_ONCE = 1 << 20


class Sample(NamedTuple):
    """One document's items and lines, with labels as numbers."""

    vendor: str
    cues: Sequence[Sequence[Cue]]
    labels: Sequence[int]
    """Of each line."""
    taught: Mapping[int, tuple[int, float]]
    """For the items whose line is sure: the line, and the probability that its label is the item's own."""


class _Entries(NamedTuple):
    """Each use of a cue by a row of one document, and the observation that it is part of."""

    rows: Ints
    cues: Ints
    slots: Ints
    observations: Ints
    doubtful: Ints
    """The observation of the same cue among the rows in doubt, or -1."""
    labels: Ints
    evidence: Floats
    """For each observation and each of `labels`, its log likelihood ratio, less that of any other label."""
    observed_cues: Ints
    floors: Floats
    """For each observation, the log likelihood ratio of any other label."""


class Coding:
    """What the cues say about one kind of label."""

    def __init__(self, samples: Sequence[Sample], label_count: int) -> None:
        self._samples, self._label_count = samples, label_count
        self._cue_ids: dict[str, int] = {}
        self._slot_ids: dict[str, int] = {}
        usual = _usual_labels(samples, label_count)
        self._entries = [self._observe(sample, usual[sample.vendor]) for sample in samples]
        cues = np.concatenate([each.observed_cues for each in self._entries])
        size = len(self._cue_ids)
        self._evidence = sparse.csr_array(
            (
                np.concatenate([each.evidence.ravel() for each in self._entries]),
                (
                    np.concatenate([np.repeat(each.observed_cues, len(each.labels)) for each in self._entries]),
                    np.concatenate([np.tile(each.labels, len(each.observed_cues)) for each in self._entries]),
                ),
            ),
            shape=(size, label_count),
        )
        self._totals = np.zeros((size, 3))
        np.add.at(self._totals, cues, np.concatenate([self._tallies(each) for each in self._entries]))
        step = max(1, _CELLS_AT_ONCE // label_count)
        sums = [self._log_sum(self._evidence[at : at + step].toarray()) for at in range(0, size, step)]
        self._log_factors = _log_factors(np.concatenate(sums), self._totals)
        self._slot_odds = self._fit_slots()

    def predict(self, idx: int, name_odds: Floats) -> Floats:
        """For one sample, the probability that each item has each line's label, given all lines but the item's own.

        `name_odds` has a column for each of the sample's labels, in ascending order.
        """
        sample, entries = self._samples[idx], self._entries[idx]
        padded = np.vstack((entries.evidence, np.zeros(len(entries.labels))))
        tallies = np.vstack((self._tallies(entries), np.zeros(3)))
        evidence = self._evidence[entries.cues].toarray()
        evidence[:, entries.labels] -= padded[entries.observations] + padded[entries.doubtful]
        tallies = self._totals[entries.cues] - tallies[entries.observations] - tallies[entries.doubtful]
        totals = self._log_sum(evidence)
        odds = self._slot_odds[entries.slots] * np.exp(_log_factors(totals, tallies)) * (tallies[:, 0] > 0.5)
        odds /= 1 + odds / _MOST_ODDS
        votes = np.zeros((len(sample.cues), self._label_count))
        votes[:, entries.labels] = name_odds
        np.add.at(votes, entries.rows, np.exp(evidence - totals[:, None]) * odds[:, None])
        within = votes[:, entries.labels] + 1 / len(entries.labels)
        elsewhere = votes.sum(1) - votes[:, entries.labels].sum(1)
        shares = within / (within.sum(1) + _ELSEWHERE * elsewhere)[:, None]
        shares = (1 - _SURPRISE) * shares + _SURPRISE / len(entries.labels)
        return np.asarray(shares[:, np.searchsorted(entries.labels, sample.labels)])

    def facts(self) -> Iterator[tuple[str, int, float, int]]:
        """Cue, label, probability and number of invoices, for each cue that more likely than not decides a label."""
        slot_odds, invoices = np.zeros(len(self._cue_ids)), np.zeros(len(self._cue_ids), dtype=int)
        for entries in self._entries:
            np.maximum.at(slot_odds, entries.cues, self._slot_odds[entries.slots])
            invoices[np.unique(entries.cues)] += 1
        odds = slot_odds * np.exp(self._log_factors)
        for text, cue in self._cue_ids.items():
            if odds[cue] > 1:
                evidence = self._evidence[[cue]].toarray()
                label = int(evidence.argmax())
                probability = odds[cue] / (1 + odds[cue]) * np.exp(evidence.max() - self._log_sum(evidence)[0])
                if probability > 0.5:
                    yield text, label, float(probability), int(invoices[cue])

    def _observe(self, sample: Sample, usual: Floats) -> _Entries:
        labels = np.unique(np.array(sample.labels, dtype=np.int64))
        place = {label: idx for idx, label in enumerate(labels.tolist())}
        # A row in doubt most likely has one of its invoice's labels; one whose line is not sorted by them, less so.
        ratios = np.tile(0.8 / usual[labels].sum(), (len(sample.cues), len(labels)))
        rest = np.full(len(sample.cues), 0.2)
        observed: dict[tuple[int, int], int] = {}
        uses = []
        for row, cues in enumerate(sample.cues):
            line, own = sample.taught.get(row, (-1, 0.0))
            if line >= 0:
                label = sample.labels[line]
                ratios[row], rest[row] = 0, 1 - own
                ratios[row, place[label]] = own / usual[label]
            for text, slot in cues:
                cue = self._cue_ids.setdefault(text, len(self._cue_ids))
                observation = observed.setdefault((cue, line), len(observed))
                uses.append((row, cue, self._slot_ids.setdefault(slot, len(self._slot_ids)), observation, line))
        doubtful = [observed.get((cue, -1), -1) if line >= 0 else -1 for _, cue, _, _, line in uses]
        rows, cue_ids, slots, observations, _ = np.array(uses, dtype=np.int64).reshape(-1, 5).T
        sizes = np.bincount(observations)
        summed = np.zeros((len(observed), len(labels)))
        np.add.at(summed, observations, ratios[rows])
        floors = _NOISE + (1 - _NOISE) * np.bincount(observations, rest[rows]) / sizes
        evidence = np.log1p((1 - _NOISE) * summed / (sizes * floors)[:, None])
        observed_cues = np.array([cue for cue, _ in observed], dtype=np.int64)
        return _Entries(
            rows, cue_ids, slots, observations, np.array(doubtful, dtype=np.int64), labels, evidence, observed_cues,
            np.log(floors),
        )  # fmt: skip

    def _log_sum(self, evidence: Floats) -> Floats:
        """Log of the summed likelihood ratios over all labels, where those without a column have no evidence."""
        peak = evidence.max(1, initial=0)
        others = (self._label_count - evidence.shape[1]) * np.exp(-peak)
        return np.asarray(peak + np.log(np.exp(evidence - peak[:, None]).sum(1) + others))

    def _tallies(self, entries: _Entries) -> Floats:
        """What each observation adds to its cue: a count, its floor, and its likelihood if it were the only one."""
        floors = entries.floors
        return np.column_stack((np.ones(len(floors)), floors, floors + self._log_sum(entries.evidence)))

    def _fit_slots(self) -> Floats:
        """For each slot, the odds that a cue there is a deciding one, from how its repeated cues have behaved."""
        pairs = np.unique(np.concatenate([np.column_stack((each.slots, each.cues)) for each in self._entries]), axis=0)
        slots, cues = pairs[self._totals[pairs[:, 1], 0] > 1].T
        factors, size = np.exp(self._log_factors[cues]), len(self._slot_ids)
        shares = np.full(size, _DECIDING)
        for _ in range(8):
            odds = factors * (shares / (1 - shares))[slots]
            shares = (np.bincount(slots, odds / (1 + odds), size) + _DECIDING) / (
                np.bincount(slots, minlength=size) + 1
            )
        return np.asarray(shares / (1 - shares))


def _log_factors(log_sums: Floats, tallies: Floats) -> Floats:
    """Log Bayes factor of "deciding" against "unrelated". One observation alone says nothing either way."""
    counts, floors, alone = tallies.T
    return np.asarray(np.minimum(log_sums + floors - alone / np.maximum(counts, 1), 30))


def _usual_labels(samples: Sequence[Sample], label_count: int) -> dict[str, Floats]:
    """How often each label is on a vendor's lines, with some weight for the tenant's other vendors."""
    counts: dict[str, Floats] = {}
    for sample in samples:
        each = np.bincount(sample.labels, minlength=label_count) * len(sample.cues) / len(sample.labels)
        counts[sample.vendor] = counts.get(sample.vendor, 0) + each
    overall = np.sum(list(counts.values()), axis=0) + 1
    return {vendor: 0.8 * each / each.sum() + 0.2 * overall / overall.sum() for vendor, each in counts.items()}
