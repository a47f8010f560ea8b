"""Learns which account, or which department, each cue stands for in one tenant's books.

A cue either decides the label of its rows, or has nothing to do with it. Each line that the cue is booked in is
one observation, and the rows of an invoice whose line is in doubt are one more, of the invoice's set of labels.
A row's label is then that of one of its cues, each weighted by the odds that it is a deciding one. The counts
add up, so a row's own line can be taken out again: no guess is ever evidence for itself.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rowledger.history.arrays import distinct, is_first, numbered_keys, spans, starts_of
from rowledger.history.cues import Cues
from rowledger.history.journals import Journals
from rowledger.history.samples import Placed
from rowledger.matching.model import Parameters
from rowledger.matching.subsets import Flags, Floats, Ints

_MOST_ODDS = 3000.0


class _Observations(NamedTuple):
    """In the order of their samples, and within one in that of their cues."""

    samples: Ints
    cues: Ints
    labels: Ints
    evidence: Floats
    """The log likelihood ratio of that label, less that of any other. 0 for the rows in doubt."""
    is_doubt: Flags
    doubts: Floats
    """The weight of the same cue's observation among the sample's rows in doubt, which may be this one."""
    tallies: Floats
    """What it adds to its cue, in three rows: a count, the log likelihood ratio of any other label, and its
    likelihood if it were the only one."""
    doubt_tallies: Floats
    """Those of that observation in doubt, where this is another."""


class Coding:
    """What the cues say about one kind of label. All that it is given is of the same samples."""

    def __init__(self, journals: Journals, cues: Cues, placed: Placed, tuned: Parameters) -> None:
        self._journals, self._cues, self._tuned = journals, cues, tuned
        self._observations, self._of_uses, self._doubt_evidence = _observed(journals, cues, placed, tuned.against_cue)
        self._use_starts = cues.rows.searchsorted(journals.row_starts).tolist()
        self._starts = self._observations.samples.searchsorted(np.arange(len(journals.row_starts))).tolist()
        self._count()

    def predict(self, idx: int, name_odds: Floats, listed: Floats | None) -> Floats:
        """For one sample, the probability that each item has each line's label, given all lines but the item's own.

        The odds from names, and those from the company's lists, have a column for each of the sample's labels, in
        ascending order. A list is evidence of its own, beside whichever cue decides.
        """
        votes, width = self._votes(idx), name_odds.shape[1]
        within = votes[:, :-1] + name_odds + 1 / width
        if listed is not None:
            within *= 1 + listed * (width - 1)
        shares = within / (within.sum(1) + self._tuned.label_elsewhere * votes[:, -1])[:, None]
        shares = (1 - self._tuned.surprise) * shares + self._tuned.surprise / width
        return np.asarray(shares[:, self._journals.columns_of_lines(idx)])

    def facts(self) -> Iterator[tuple[str, int, float, int]]:
        """Cue, label, probability and number of invoices, for each cue that more likely than not decides a label."""
        seen, size = self._observations, len(self._cues.texts)
        slot_odds = np.zeros(size)
        np.maximum.at(slot_odds, self._standing, self._slot_odds[self._slots])
        invoices = np.bincount(seen.cues[is_first(seen.samples * size + seen.cues)], minlength=size)
        odds = slot_odds * self.factors
        probabilities = odds / (1 + odds) * np.exp(self._peaks - self._log_sums)
        owners, labels = np.divmod(self._cells, self._journals.label_count)
        is_told = (probabilities > 0.5)[owners] & (self._evidence == self._peaks[owners])
        cues, labels = owners[is_told], labels[is_told]
        texts = map(self._cues.texts.__getitem__, cues.tolist())
        return zip(texts, labels.tolist(), probabilities[cues].tolist(), invoices[cues].tolist(), strict=True)

    def slot_odds(self) -> dict[str, float]:
        """For each slot, the odds that a cue there is a deciding one."""
        return {self._cues.slot_names[at]: self._slot_odds.item(at) for at in distinct(self._slots).tolist()}

    def verdicts(self, is_wanted: Flags) -> tuple[Ints, Ints, Floats]:
        """Each wanted cue with each label of its invoices, in order, and the label's probability if the cue decides."""
        seen, count = self._observations, self._journals.label_count
        own = np.flatnonzero(is_wanted[seen.cues] & is_first(seen.samples * len(is_wanted) + seen.cues))
        owners, columns = self._journals.columns(seen.samples[own])
        cells = distinct(seen.cues[own][owners] * count + self._journals.labels[columns])
        evidence, is_known = np.zeros(len(cells)), is_wanted[self._cells // count]
        evidence[cells.searchsorted(self._cells[is_known])] = self._evidence[is_known]
        cues, labels = np.divmod(cells, count)
        return cues, labels, np.exp(evidence - self._log_sums[cues])

    def _count(self) -> None:
        """Add up the observations of each cue."""
        seen, journals, size = self._observations, self._journals, len(self._cues.texts)
        self._slots, self._standing = np.divmod(distinct(self._cues.slots * size + self._cues.cues), max(size, 1))
        """Each slot with each cue that stands there."""
        sure, doubtful = np.flatnonzero(~seen.is_doubt), np.flatnonzero(seen.is_doubt)
        owners, columns = journals.columns(seen.samples[doubtful], self._doubt_evidence > 0)
        doubtful = doubtful[owners]
        cues = seen.cues[np.concatenate((sure, doubtful))]
        labels = np.concatenate((seen.labels[sure], journals.labels[columns]))
        values = np.concatenate((seen.evidence[sure], seen.doubts[doubtful] * self._doubt_evidence[columns]))
        self._cells, places = numbered_keys(cues * journals.label_count + labels)
        """Each cue with each label that it has evidence for."""
        owners, self._cell_labels = np.divmod(self._cells, journals.label_count)
        self._evidence = np.bincount(places, values)
        self._cell_counts, self._peaks = np.bincount(owners, minlength=size), np.zeros(size)
        self._cell_starts = starts_of(self._cell_counts)
        self._totals = np.array([np.bincount(seen.cues, each, size) for each in seen.tallies], dtype=float)
        np.maximum.at(self._peaks, owners, self._evidence)
        named = np.bincount(owners, np.exp(self._evidence - self._peaks[owners]), size)
        self._log_sums = self._peaks + np.log(named + (journals.label_count - self._cell_counts) * np.exp(-self._peaks))
        self.factors = _factors(self._log_sums, self._totals)
        """For each cue, the factor on its slot's odds."""
        self._slot_odds = self._fit_slots()

    def _votes(self, idx: int) -> Floats:
        """For each item of a sample, its cues' odds for each of the sample's labels, and last for all the others."""
        seen, journals = self._observations, self._journals
        own, uses = slice(*self._starts[idx : idx + 2]), slice(*self._use_starts[idx : idx + 2])
        columns, cues = journals.columns_of(idx), seen.cues[own]
        tallies = self._totals[:, cues] - seen.tallies[:, own] - seen.doubt_tallies[:, own]
        telling = (tallies[0] > 0.5).nonzero()[0]
        cues, numbers, at = cues[telling], np.arange(len(telling)), telling + own.start
        # With a row for each label, sums and maxima over the labels run along whole rows, which is much quicker.
        evidence = np.zeros((journals.label_count, len(telling)))
        owners, cells = spans(self._cell_starts[cues], self._cell_counts[cues])
        evidence[self._cell_labels[cells], owners] = self._evidence[cells]
        evidence[seen.labels[at], numbers] -= seen.evidence[at]
        evidence[journals.labels[columns]] -= self._doubt_evidence[columns, None] * seen.doubts[at]
        peaks = evidence.max(0, initial=0)
        likelihoods = np.exp(evidence - peaks)
        sums = likelihoods.sum(0)
        places = np.full(own.stop - own.start, -1)
        places[telling] = numbers
        places = places[self._of_uses[uses] - own.start]
        is_telling = places >= 0
        places, rows = places[is_telling], self._cues.rows[uses][is_telling] - journals.row_starts[idx]
        factors = _factors(peaks + np.log(sums), tallies[:, telling])
        odds = self._slot_odds[self._cues.slots[uses][is_telling]] * factors[places]
        odds /= (1 + odds / _MOST_ODDS) * sums[places]
        shares = np.vstack((likelihoods[journals.labels[columns]], journals.are_elsewhere(idx) @ likelihoods))
        votes = np.zeros((journals.row_starts[idx + 1] - journals.row_starts[idx], len(shares)))
        firsts = is_first(rows).nonzero()[0]
        votes[rows[firsts]] = np.add.reduceat(shares[:, places] * odds, firsts, 1).T
        return votes

    def _fit_slots(self) -> Floats:
        """For each slot, the odds that a cue there is a deciding one, from how its repeated cues have behaved."""
        is_repeated = self._totals[0, self._standing] > 1.5
        slots, cues = self._slots[is_repeated], self._standing[is_repeated]
        factors, size = self.factors[cues], len(self._cues.slot_names)
        shares = np.full(size, self._tuned.deciding_cue)
        counts = np.bincount(slots, minlength=size) + 1
        for _ in range(8):
            odds = factors * (shares / (1 - shares))[slots]
            shares = (np.bincount(slots, odds / (1 + odds), size) + self._tuned.deciding_cue) / counts
        return np.asarray(shares / (1 - shares))


def _observed(journals: Journals, cues: Cues, placed: Placed, noise: float) -> tuple[_Observations, Ints, Floats]:
    """The observations, that of each use, and for each of the journals' columns the evidence of a row in doubt."""
    column_ratios, doubt_rests = journals.of_doubt(placed.is_full, noise)
    is_sure = placed.lines >= 0
    doubt_ratios = np.bincount(journals.samples, column_ratios)
    # For each row, the likelihood ratios of its sample's labels together, and that of any other label.
    ratios = np.where(is_sure, placed.sureness / journals.usual[placed.lines], doubt_ratios[placed.samples])
    rests = np.where(is_sure, 1 - placed.sureness, doubt_rests[placed.samples])
    # A line counts from 1 here, and 0 stands for the rows in doubt.
    lines = np.where(is_sure, placed.lines - journals.line_starts[placed.samples] + 1, 0)
    span, size = lines.max(initial=0) + 1, len(cues.texts)
    keys, of_uses = numbered_keys((placed.samples * size * span + lines)[cues.rows] + cues.cues * span)
    rows, observed = np.empty(len(keys), dtype=np.int64), np.empty(len(keys), dtype=np.int64)
    rows[of_uses], observed[of_uses] = cues.rows, cues.cues

    sizes, weights = np.bincount(of_uses), np.minimum(np.bincount(of_uses, cues.weights), 1.0)
    floors = noise + (1 - noise) * np.bincount(of_uses, rests[cues.rows]) / sizes
    gains = (1 - noise) * np.bincount(of_uses, ratios[cues.rows]) / (sizes * floors)
    log_floors, is_doubt = np.log(floors), ~is_sure[rows]
    tallies = np.array([weights, weights * log_floors, weights * (log_floors + np.log(journals.label_count + gains))])
    # Of one cue's observations in a sample, that of the rows in doubt comes first.
    firsts = np.maximum.accumulate(is_first(keys - lines[rows]) * np.arange(len(keys)))
    observations = _Observations(
        placed.samples[rows],
        observed,
        placed.labels[rows],
        np.log1p(gains) * weights * ~is_doubt,
        is_doubt,
        (weights * is_doubt)[firsts],
        tallies,
        tallies.take(firsts, 1) * (is_doubt[firsts] & ~is_doubt),
    )
    doubt_floors = noise + (1 - noise) * doubt_rests
    return observations, of_uses, np.log1p((1 - noise) * column_ratios / doubt_floors[journals.samples])


def _factors(log_sums: Floats, tallies: Floats) -> Floats:
    """The Bayes factor of "deciding" against "unrelated". One observation alone says nothing either way."""
    counts, floors, alone = tallies
    return np.asarray(np.exp(np.minimum(log_sums + floors - alone / np.maximum(counts, 1), 30)))
