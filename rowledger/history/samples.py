"""What labelled documents show of one kind of label, in numbers."""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from rowledger.history.arrays import lengths, starts_of
from rowledger.matching.subsets import Flags, Floats, Ints


class Sample(NamedTuple):
    """One document's items and lines, with labels as numbers."""

    vendor: str
    item_count: int
    labels: Sequence[int]
    """Of each line."""
    taught: Mapping[int, tuple[int, float]]
    """For the items whose line is sure: the line, and the probability that its label is the item's own."""
    full_lines: frozenset[int] = frozenset()
    """The lines that have all their rows."""


class Placed(NamedTuple):
    """What some samples teach, for each of their rows. Rows and lines are counted through all the samples."""

    samples: Ints
    lines: Ints
    """-1 for a row in doubt."""
    labels: Ints
    """That of the row's line, if it has one."""
    sureness: Floats
    is_full: Flags
    """For each line."""

    @classmethod
    def of(cls, samples: Sequence[Sample]) -> "Placed":
        _, sizes, labels, taught, full = zip(*samples, strict=True)
        numbers, row_starts, line_starts = np.arange(len(samples)), starts_of(sizes), starts_of(lengths(labels))
        owners = numbers.repeat(lengths(taught))
        rows = np.fromiter(chain.from_iterable(taught), np.int64) + row_starts[owners]
        told = np.fromiter(chain.from_iterable(chain.from_iterable(each.values() for each in taught)), float)
        lines, sureness = np.full(row_starts[-1], -1), np.zeros(row_starts[-1])
        lines[rows], sureness[rows] = told[::2].astype(np.int64) + line_starts[owners], told[1::2]
        is_full = np.zeros(line_starts[-1], dtype=bool)
        is_full[np.fromiter(chain.from_iterable(full), np.int64) + line_starts[:-1].repeat(lengths(full))] = True
        line_labels = np.fromiter(chain.from_iterable(labels), np.int64)
        return cls(numbers.repeat(sizes), lines, line_labels[lines], sureness, is_full)
