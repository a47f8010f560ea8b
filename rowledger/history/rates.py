"""Learns which rows a tenant books at which tax rate, for the vendors whose invoices have lines at several."""

from collections.abc import Sequence

import numpy as np

from rowledger.documents import Document
from rowledger.history.arrays import lengths
from rowledger.history.coding import Coding
from rowledger.history.cues import Cues
from rowledger.history.journals import Journals
from rowledger.history.samples import Placed, Sample
from rowledger.history.taught import taught_by
from rowledger.matching.model import Parameters
from rowledger.matching.subsets import Floats
from rowledger.results import Observed
from rowledger.tables.rows import Row
from rowledger.tax.rules import read_tax_code

_SURE = 0.95
"""A line has one tax code under any habit, so every row that teaches has its line's."""


class RateCoding:
    """An invoice need not show a row's rate: deposits that cancel leave no trace in its tax."""

    def __init__(
        self,
        documents: Sequence[Document],
        vendors: Sequence[str],
        items: Sequence[Sequence[Row]],
        cues: Cues,
        tuned: Parameters,
    ) -> None:
        self._documents, self._vendors, self._items, self._tuned = documents, vendors, items, tuned
        rates = [[read_tax_code(line.tax_code).rate_pct for line in document.lines] for document in documents]
        numbers = {rate: idx for idx, rate in enumerate(dict.fromkeys(rate for each in rates for rate in each))}
        self._labels, self._count = [[numbers[rate] for rate in each] for each in rates], len(numbers)
        # Where the rows print just the lines' rates, there is nothing to learn.
        self._is_open = [
            len(own := set(each) - {None}) > 1 and {row.rate_pct for row in rows} != own
            for each, rows in zip(rates, items, strict=True)
        ]
        wanted = {vendor for vendor, is_open in zip(vendors, self._is_open, strict=True) if is_open}
        self._place = {idx: at for at, idx in enumerate(idx for idx, each in enumerate(vendors) if each in wanted)}
        is_wanted = np.repeat([each in wanted for each in vendors], lengths(items)).astype(bool)
        cues = cues.only(is_wanted[cues.rows])
        self._cues = cues._replace(rows=is_wanted.cumsum()[cues.rows] - 1)
        self._counted: tuple[Sequence[Observed], Coding] | None = None

    def predict(self, idx: int, observed: Sequence[Observed]) -> Floats | None:
        """The probability that each item has each line's rate, or None if the invoice shows that itself."""
        if not self._is_open[idx]:
            return None
        if self._counted is None or self._counted[0] is not observed:
            samples = [self._sample(at, observed[at]) for at in self._place]
            self._counted = (
                observed,
                Coding(Journals(samples, self._count), self._cues, Placed.of(samples), self._tuned),
            )
        unnamed = np.zeros((len(self._items[idx]), len(set(self._labels[idx]))))
        return self._counted[1].predict(self._place[idx], unnamed, None)

    def _sample(self, idx: int, observed: Observed) -> Sample:
        taught, full = taught_by(observed, self._items[idx], self._documents[idx].lines, lambda _: _SURE)
        return Sample(self._vendors[idx], len(self._items[idx]), self._labels[idx], taught, full)
