"""What labelling learns of accounts or of departments, kept for invoices that have no lines yet.

Labelling chooses among the labels that an invoice's lines have. Here the vendor's usual labels stand in for those, and
only the latest period of each cue counts.
"""

from collections.abc import Iterator, Sequence
from datetime import date
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel

from rowledger.history.cues import Cues
from rowledger.history.listed import Listed
from rowledger.history.lists import Directory, Key
from rowledger.history.names import name_odds
from rowledger.history.tallies import Weights, blend, shares
from rowledger.matching.model import TUNED
from rowledger.matching.subsets import Floats
from rowledger.tables.rows import Row

_MOST_ODDS = 3000.0
_LEAST_SLOT = TUNED.deciding_cue / (1 - TUNED.deciding_cue)
"""A cue is not held back by its slot, which it may share with dates and names that decide nothing."""
_FAMILIAR = 0.2
"""A vote counts for less where its label has under this share of the vendor's books: a site's name on a plumber's
invoice does not make it electricity."""
_OTHER_VENDORS = 0.4
"""How many invoices' worth all the tenant's books say about the labels of one vendor."""
_PEER = 2.0
"""One vendor of the same trade, against all the tenant's books."""
_RARE = 0.05
"""Added to a label's usual share where a name or a list speaks for it, since the vendor may be new to it."""
_LIST_IS_NEWER = 0.1
"""That a trusted list is right against the books, since it was written after a move that they lack."""
_NEWS = 1e6
"""Odds for a list's record that begins after the books end, so that they cannot know of it."""


class Items(NamedTuple):
    """An invoice's billed rows."""

    vendor: str
    day: date | None
    rows: Sequence[Row]


class Guess(NamedTuple):
    """The probability of each label for a row. Rows with one `reason` are right or wrong together."""

    weights: Weights
    reason: str = ""


class Forecast(BaseModel):
    """For one kind of label."""

    cues: dict[str, tuple[float, Weights]] = {}
    """The factor on the odds of a cue's slot, and the probability of each label if the cue decides."""
    slots: Weights = {}
    trust: Weights = {}
    """What the lists have earned, by `source_of`."""
    by_vendor: dict[str, Weights] = {}
    overall: Weights = {}
    until: date | None = None

    def usual(self, vendor: str, peers: Sequence[str] = ()) -> Weights:
        """How likely each label is for a row of this vendor's, whatever it says. `peers` are of its trade."""
        others = shares(self.overall)
        for peer in peers:
            others = blend(shares(self.by_vendor.get(peer, {})), others, _PEER)
        return shares(blend(shares(others), self.by_vendor.get(vendor, {}), _OTHER_VENDORS))

    def odds(self, cues: Cues) -> Floats:
        """For each use of a cue, that it decides its row."""
        factors = np.array([self.cues[text][0] if text in self.cues else 0.0 for text in cues.texts])
        slots = np.maximum([self.slots.get(slot, 0.0) for slot in cues.slot_names], _LEAST_SLOT)
        odds = factors[cues.cues] * slots[cues.slots]
        return np.asarray(odds / (1 + odds / _MOST_ODDS))

    def guesses(self, items: Items, cues: Cues, usual: Weights, directory: Directory, kind: str) -> Iterator[Guess]:
        names, common = list(usual), np.array(list(usual.values()))
        named = name_odds(items.rows, names, is_account=kind == "account") * (common + _RARE) ** 0.5
        cues = cues.only(np.array([text in self.cues for text in cues.texts], dtype=bool)[cues.cues])
        held = list(pairwise(cues.rows.searchsorted(np.arange(len(items.rows) + 1)).tolist()))
        votes, texts = self._votes(cues, usual), [cues.texts[cue] for cue in cues.cues.tolist()]
        totals = common + named + np.array([votes[start:stop].sum(0) for start, stop in held])
        listed = Listed(directory, [items.rows], [items.day], TUNED)
        for total, printed, (start, stop), keys in zip(totals, named.tolist(), held, listed.keys[0], strict=True):
            # A list is evidence of its own, beside whichever cue decides.
            records = [vote for key in keys for vote in self._records(key, items.vendor, listed, items.day, usual)]
            for name in {name for _, vote in records for name in vote}:
                total[names.index(name)] *= 1 + max(vote.get(name, 0.0) for _, vote in records) / (usual[name] + _RARE)
            name = names[at := total.argmax()]
            reasons = [(usual[name], ""), (printed[at], name), *((vote.get(name, 0.0), text) for text, vote in records)]
            reasons += zip(votes[start:stop, at].tolist(), texts[start:stop], strict=True)
            weights = dict(zip(names, (total / total.sum()).tolist(), strict=True))
            trusted = (key for key in keys if self._trust(key, items.vendor, listed) > 0.5)
            if (given := {each.label for key in trusted for each in key.on(items.day)}) and name not in given:
                weights = blend(weights, {}, 1 - _LIST_IS_NEWER)
            yield Guess(weights, max(reasons)[1])

    def _votes(self, cues: Cues, usual: Weights) -> Floats:
        """The odds of each use of a cue for each label."""
        parts, place = np.zeros((len(cues.texts), len(usual))), {name: at for at, name in enumerate(usual)}
        for cue in set(cues.cues.tolist()):
            for name, share in self.cues[cues.texts[cue]][1].items():
                parts[cue, place[name]] = share
        votes = self.odds(cues)[:, None] * parts[cues.cues]
        return np.asarray(votes * np.minimum(np.array(list(usual.values())) / _FAMILIAR, 1.0))

    def _trust(self, key: Key, vendor: str, listed: Listed) -> float:
        trust = self.trust.get(source_of(vendor, key)) if key.trust is None else None
        return listed.trust(vendor, key) if trust is None else trust

    def _records(
        self, key: Key, vendor: str, listed: Listed, day: date | None, usual: Weights
    ) -> Iterator[tuple[str, Weights]]:
        trust = self._trust(key, vendor, listed)
        entries = [each for each in key.on(day) if each.label in usual]
        news = [each for each in entries if self.until and day and self.until < each.start <= day]
        odds = trust / (1 - trust) * (_NEWS if news and trust > 0.5 else 1)
        if labels := {each.label for each in news or entries}:
            yield key.text, dict.fromkeys(labels, odds / len(labels))


def source_of(vendor: str, key: Key) -> str:
    return "\t".join(map(str, (vendor, *key.source)))
