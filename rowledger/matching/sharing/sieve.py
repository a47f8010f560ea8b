"""A quick test of a plan: whether rows that belong together then come to some of the lines."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rowledger.matching.candidates import Pool
from rowledger.matching.sharing.plans import Plan
from rowledger.matching.subsets import Flags, Floats, Ints
from rowledger.tax.conversion import TICKS


class Proposal(NamedTuple):
    """A plan, and the log odds that the lines which it newly reaches are no accident."""

    plan: Plan
    evidence: float


class Sieve:
    """Tests restated amounts against the lines, for the natural groups of rows alone. All of this is an estimate."""

    def __init__(self, pool: Pool, members: Ints) -> None:
        verifier = pool.verifier
        self.pool, self.members = pool, members.astype(float)
        self.lines = pool.free_lines()
        self._amounts = np.array(verifier.amounts, dtype=float)[self.lines]
        options = (option for line in self.lines for option in verifier.options(line) if option.weight >= 0.1)
        ticks = dict.fromkeys(tuple(each.ticks[: pool.item_count]) for each in dict.fromkeys(o[0] for o in options))
        self._ticks = np.array(list(ticks)).reshape(len(ticks), pool.item_count) / TICKS
        """By conversion and piece, in minor units."""
        self.printed = np.array([float(each.amount) for each in verifier.printed[: pool.item_count]])
        self._factors = self._ticks / self.printed

    @cached_property
    def whole(self) -> Floats:
        """The evidence for each line if no row is shared."""
        return np.asarray(self.evidence(self.printed[None], 1.0)[0])

    def evidence(self, amounts: Floats, slack: float, targets: Floats | None = None) -> Floats:
        """For each row of `amounts` and each line: how unlikely a group is to come so near by chance, or 0."""
        targets = self._amounts if targets is None else targets
        converted = (amounts * self._factors[:, None]).reshape(-1, len(self.printed))
        sums = converted @ self.members.T
        sums.sort()
        probes = np.concatenate((targets - slack, targets * 0.5, targets * 1.5))
        places = np.array([each.searchsorted(probes) for each in sums], dtype=int).reshape(len(sums), 3, len(targets))
        nearest = np.minimum(places[:, 0], sums.shape[1] - 1)
        gaps = np.abs(sums[np.arange(len(sums))[:, None], nearest] - targets)
        rows, lines = (gaps <= slack).nonzero()
        # The more groups are of about a line's size, the likelier one is to meet it.
        alike = places[rows, 2, lines] - places[rows, 1, lines]
        worth = np.log(np.maximum(np.abs(targets[lines]), 1) / ((1 + 2 * slack) * np.maximum(np.abs(alike), 1)))
        found = np.zeros(gaps.shape)
        found[rows, lines] = np.maximum(worth, 0.01)
        return np.asarray(found.reshape(len(self._factors), len(amounts), len(targets)).max(0, initial=0))

    def rows_of_lines(self, is_hit: Flags) -> Flags:
        """The pieces of the smallest natural group that comes to each of these lines."""
        sums = self._ticks @ self.members.T
        is_near = (np.abs(sums[:, None] - self._amounts[is_hit, None]) <= 1).any(0)
        smallest = np.where(is_near, self.members.sum(1), np.inf).argmin(1)
        return np.asarray(self.members[smallest[is_near.any(1)]].any(0))

    def is_near_miss(self, pieces: Sequence[int], line: int) -> bool:
        """Whether these pieces all but come to the line."""
        target, reach = self.pool.verifier.amounts[line], 2 + len(pieces) / 2
        return bool((np.abs(self._ticks[:, list(pieces)].sum(1) - target) <= reach).any())

    def log_prior(self, ways: Sequence[str], usual: float) -> float:
        """What the vendor's other invoices have shown counts before any general rule."""
        return math.log(max(usual, min(self.pool.prior.ways.get(way, 0.0) for way in ways)))
