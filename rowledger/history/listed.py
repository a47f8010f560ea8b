"""How far the books bear out the company's lists, and where they overrule them."""

from collections.abc import Sequence
from datetime import date

import numpy as np

from rowledger.history.lists import Directory, Key
from rowledger.history.samples import Sample
from rowledger.matching.model import Parameters
from rowledger.matching.subsets import Floats
from rowledger.tables.rows import Row

_WORTH = 4.0
"""How many keys' worth the trust is that a list starts with."""


class Listed:
    """For one kind of label, the keys that each document's items print. A list is trusted vendor by vendor."""

    def __init__(
        self, directory: Directory, items: Sequence[Sequence[Row]], days: Sequence[date | None], tuned: Parameters
    ) -> None:
        self._days, self._tuned = days, tuned
        self.keys = [[directory.keys_of(row) for row in rows] for rows in items]
        self._all_labels = {each.label for rows in self.keys for keys in rows for key in keys for each in key.entries}
        self._records: dict[object, tuple[int, int]] = {}
        """For each vendor and source, how many keys were right, and of how many."""

    def learn(self, samples: Sequence[Sample], names: Sequence[str]) -> None:
        """Count each source's keys that were right and wrong, and its labels that no line had.

        Each counts once for a vendor, or one stale record beside open lines would undo a list in a few months.
        """
        outcomes = set()
        used = [(names[label], idx) for idx, sample in enumerate(samples) for label in sample.labels]
        first, last = dict(reversed(used)), dict(used)
        for idx, sample in enumerate(samples):
            own = {names[label] for label in sample.labels}
            seen = {}
            for row, keys in enumerate(self.keys[idx]):
                line, sureness = sample.taught.get(row, (-1, 0.0))
                for key in keys:
                    labels = self.labels(idx, key)
                    # A department that has closed, or has yet to open, says nothing of the list's other records.
                    if not any(first.get(label, idx) <= idx <= last.get(label, idx) for label in labels):
                        continue
                    if sureness > 0.5 and names[sample.labels[line]]:
                        seen[key.source, key.text, line] = names[sample.labels[line]] in labels
                    elif own.isdisjoint(labels) and any(own):
                        seen[key.source, min(labels), -1] = False
            if len(own - {""}) == 1 and 2 * sum(seen.values()) < len(seen) - 2:
                continue  # The bill was booked in one sum, whoever's its rows are.
            outcomes |= {(sample.vendor, source, text, is_right) for (source, text, _), is_right in seen.items()}
        self._records.clear()
        for vendor, source, _, is_right in outcomes:
            right, count = self._records.get((vendor, source), (0, 0))
            self._records[vendor, source] = right + is_right, count + 1

    def odds(self, idx: int, vendor: str, names: Sequence[str]) -> Floats:
        """For each item of a document and each of its names, the odds that a list is right to give it."""
        odds, place = np.zeros((len(self.keys[idx]), len(names))), {name: at for at, name in enumerate(names)}
        # Where departments were merged or divided, the rows of those that are gone go to those that no record has.
        unlisted = set(filter(None, names)) - self._all_labels
        for row, keys in enumerate(self.keys[idx]):
            for key in keys:
                labels, trust = self.labels(idx, key), self.trust(vendor, key)
                if unlisted and labels.isdisjoint(names):
                    labels, trust = unlisted, min(trust, self._tuned.listed[1])
                for label in labels & place.keys():
                    odds[row, place[label]] = max(odds[row, place[label]], trust / (1 - trust) / len(labels))
        return odds

    def labels(self, idx: int, key: Key) -> set[str]:
        return {entry.label for entry in key.on(self._days[idx])}

    def trust(self, vendor: str, key: Key) -> float:
        if key.trust is not None:
            return min(key.trust, 1 - 1e-5)
        right, count = self._records.get((vendor, key.source), (0, 0))
        start = self._tuned.listed[not key.source[3]]
        return min((right + _WORTH * start) / (count + _WORTH), self._tuned.most_listed)

    def trusted(self, idx: int, row: int, vendor: str) -> Key | None:
        """The key of an item that is trusted most, if more likely right than wrong."""
        key = max(self.keys[idx][row], key=lambda key: self.trust(vendor, key), default=None)
        return key if key and self.trust(vendor, key) > 0.5 else None
