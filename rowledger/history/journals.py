"""What the lines alone say of one kind of label, whichever rows they have."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from rowledger.history.arrays import lengths, numbered_keys, spans, starts_of
from rowledger.history.samples import Sample
from rowledger.matching.groups import numbered
from rowledger.matching.subsets import Flags, Floats, Ints

_LASTING = 3
"""How many invoices in a row must have a label, and how many lack it, for that to be no chance."""


class Journals:
    """A *column* is one label of one sample. Rows, lines and columns are counted through all the samples."""

    def __init__(self, samples: Sequence[Sample], label_count: int) -> None:
        """The samples come oldest first. What they teach is not read."""
        self.label_count, numbers = label_count, np.arange(len(samples))
        names, sizes, labels, _, _ = zip(*samples, strict=True)
        line_counts, vendors = lengths(labels), np.array(numbered(names))
        self.row_starts, self.line_starts = starts_of(sizes), starts_of(line_counts)
        line_labels = np.fromiter(chain.from_iterable(labels), np.int64)
        keys, self._line_columns = numbered_keys(numbers.repeat(line_counts) * label_count + line_labels)
        self.samples, self.labels = np.divmod(keys, label_count)
        """Of each column."""
        self._widths = np.bincount(self.samples)
        self._starts = starts_of(self._widths)
        self._first, self._last = np.full(label_count, len(samples)), np.full(label_count, -1)
        """The first and the last sample with each label."""
        np.minimum.at(self._first, self.labels, self.samples)
        np.maximum.at(self._last, self.labels, self.samples)

        keys, pairs = numbered_keys(vendors[self.samples] * label_count + self.labels)
        owners, named = np.divmod(keys, label_count)
        having, invoices = np.bincount(pairs), np.bincount(vendors)[owners]
        self._present = ((having + (np.bincount(self.labels) / len(samples))[named]) / (invoices + 1))[pairs]
        """For each column, the share of its vendor's invoices that have it, with one's worth of the tenant's others."""

        rows = np.bincount(self._line_columns) * np.array(sizes)[self.samples] / line_counts[self.samples]
        own = np.bincount(pairs, rows)
        overall = np.bincount(named, own, label_count) + 1
        usual = 0.8 * own / np.bincount(owners, own)[owners] + 0.2 * overall[named] / overall.sum()
        self.usual: Floats = usual[pairs[self._line_columns]]
        """For each line, how often its label is on its vendor's lines, with some weight for the tenant's others."""

        bills, offsets = np.sort(vendors * len(samples) + numbers), owners * len(samples)
        while_used = bills.searchsorted(offsets + self._last[named], "right")
        while_used -= bills.searchsorted(offsets + self._first[named])
        is_lasting = (having >= _LASTING) & (having <= invoices - _LASTING) & (having == while_used)
        self._is_reorganised = (np.bincount(owners, is_lasting) > 0)[vendors]
        """For each sample, whether its vendor has a label that was opened or closed: one on all its invoices while in
        use, and not always in use."""

    def columns_of(self, idx: int) -> slice:
        return slice(self._starts[idx], self._starts[idx + 1])

    def columns_of_lines(self, idx: int) -> Ints:
        """Counted within the sample."""
        return np.asarray(self._line_columns[self.line_starts[idx] : self.line_starts[idx + 1]] - self._starts[idx])

    def columns(self, samples: Ints, among: Flags | None = None) -> tuple[Ints, Ints]:
        """Each column of each of these samples, after the sample's position among them."""
        if among is None:
            return spans(self._starts[samples], self._widths[samples])
        kept = np.flatnonzero(among)
        starts = kept.searchsorted(self._starts)
        owners, at = spans(starts[samples], np.diff(starts)[samples])
        return owners, kept[at]

    def are_elsewhere(self, idx: int) -> Flags:
        """The labels that a sample lacks. A department that is not yet opened, or is closed, can be no row's."""
        found = (self._first <= idx) & (idx <= self._last)
        found[self.labels[self.columns_of(idx)]] = False
        return found

    def of_doubt(self, is_full: Flags, noise: float) -> tuple[Floats, Floats]:
        """For a row in doubt: the likelihood ratio of each column's label, and for each sample that of any other."""
        # Without this, a cue whose rows are sure only in one easy line would seem to stand for that line's label.
        is_open = np.bincount(self._line_columns, ~is_full) > 0
        opened = np.bincount(self.samples, is_open)
        # An opened label's absence would count against it for good, even where a sure line has had it since.
        is_possible = (is_open | (opened == 0)[self.samples]) & ~self._is_reorganised[self.samples]
        # A row in doubt most likely has one of its invoice's labels; one whose line is not sorted by them, less so.
        # That says nothing of a label which all the vendor's invoices have.
        rests = np.where(self._is_reorganised, 1.0, np.where(opened == self._widths, 0.2, noise))
        return 0.8 / self._present * is_possible, rests
