"""How likely candidates are, worked out for many at once."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rowledger.matching.arithmetic import Fit
from rowledger.matching.conventions import Conventions
from rowledger.matching.groups import MOST_SETS, Blocks, Layout, Layouts, RowSets
from rowledger.matching.prior import HABITS
from rowledger.matching.subsets import Floats, Ints
from rowledger.matching.survey import Survey
from rowledger.matching.verifier import Verifier
from rowledger.matching.weights import Weights

_MOST_SCORED = 1_000
"""Candidates that are scored together, which bounds the memory that it takes."""
_MOST_COPIED = 50_000
"""Rows times groupings times the lines that are taken together, since a row is copied for each of its blocks."""
_HABIT_NUMBERS = np.arange(len(HABITS))


@dataclass(slots=True, eq=False)
class Candidate:
    """Rows that add up to a line. With no rows, it is the answer that nothing explains the line."""

    line: int
    rows: Sequence[int] = ()
    mask: int = 0
    """The rows, and one more bit if the line absorbs a remainder, since only one line for each rate may."""
    fits: Sequence[Fit] = ()
    by_rule: Floats | None = None
    by_grouping: Floats | None = None
    """Likelihood for each grouping and habit, over exp(`offset`); None unless the rows are items."""
    offset: float = 0.0
    gain: float = 0.0
    """Log odds against leaving the line unexplained and the rows unbooked."""


class Weighing:
    """A candidate is weighed once, by the prior, and scored again whenever the conventions change."""

    def __init__(self, verifier: Verifier, survey: Survey, weights: Weights, blocks: Blocks) -> None:
        self._verifier, self._survey, self._weights, self._blocks = verifier, survey, weights, blocks
        self._row_logs = weights.log.transpose(2, 0, 1)
        self._any_layout = np.ones((len(blocks.groupings), len(HABITS)))
        self._places: dict[Candidate, tuple[Layouts, int]] = {}
        self._layouts: dict[Candidate, Layout] = {}

    @cached_property
    def block_logs(self) -> Floats:
        """Log probability that a whole block goes to a line, by line, habit and block: that of its least likely row."""
        by_row, blocks = self._weights.log.transpose(1, 2, 0), self._blocks
        logs = np.empty((*by_row.shape[1:], len(blocks.sizes)))
        step = max(_MOST_COPIED // (len(by_row) * len(blocks.groupings)), 1)
        for start in range(0, len(logs), step):
            least = blocks.least(by_row[:, start : start + step].reshape(len(by_row), -1))
            logs[start : start + step] = least.T.reshape(-1, *logs.shape[1:])
        return logs

    def layout(self, candidate: Candidate) -> Layout:
        """That of a candidate which has been weighed."""
        if candidate not in self._layouts:
            layouts, place = self._places[candidate]
            self._layouts[candidate] = layouts.of_set(place)
        return self._layouts[candidate]

    def weigh(self, candidates: Sequence[Candidate]) -> None:
        """Set the `by_grouping` and `offset` of candidates whose rows are items."""
        for start in range(0, len(candidates), MOST_SETS):
            self._weigh(candidates[start : start + MOST_SETS])

    def score(self, candidates: Sequence[Candidate], conventions: Conventions) -> None:
        """Set each one's `gain`."""
        for start in range(0, len(candidates), _MOST_SCORED):
            self._score(candidates[start : start + _MOST_SCORED], conventions)

    def _weigh(self, candidates: Sequence[Candidate]) -> None:
        verifier, survey = self._verifier, self._survey
        sets, lines = RowSets([each.rows for each in candidates]), np.array([each.line for each in candidates])
        layouts, largest = self._blocks.layouts(sets), survey.largest(sets)
        logs = _logs(lines, layouts, self.block_logs if len(sets.rows) > len(lines) else self._row_logs)
        peaks = np.maximum.reduce(logs[:, :, 1:], (1, 2))
        likelihoods = np.exp(np.minimum(logs - peaks[:, None, None], 50))
        likelihoods *= self._weights.naming(lines, sets, largest)[:, None]
        offsets = peaks - sets.sizes * math.log(self._weights.unbooked)
        tuned, lost, item_mask = verifier.parameters, verifier.lost_row, (1 << verifier.item_count) - 1
        for place, (each, offset, row) in enumerate(zip(candidates, offsets.tolist(), largest.tolist(), strict=True)):
            odds = tuned.against_its_name if verifier.names_no_items[each.line] else 1.0
            if lost is None or not each.mask >> lost & 1:
                odds *= survey.memos[each.line].likelihood(each.mask & item_mask, row, tuned)
            each.by_grouping, each.offset = likelihoods[place], offset + math.log(odds)
            self._places[each] = layouts, place

    def _score(self, candidates: Sequence[Candidate], conventions: Conventions) -> None:
        lines, unexplained = np.array([each.line for each in candidates]), self._weights.unexplained
        # Rows that are not items have no grouping, and the probabilities of all the groupings and habits come to 1.
        layouts = np.array([self._any_layout if each.by_grouping is None else each.by_grouping for each in candidates])
        by_rule = np.array([each.by_rule for each in candidates])
        by_habit = conventions.groupings.take(lines, 0)[:, None] @ layouts
        likelihoods = np.einsum("ch,ch->c", by_habit[:, 0], conventions.habits.take(lines, 0))
        likelihoods *= np.einsum("cr,cr->c", conventions.rules.take(lines, 0), by_rule)
        for each, log in zip(candidates, np.log(likelihoods + 1e-300).tolist(), strict=True):
            each.gain = each.offset + log - unexplained[each.line]


def _logs(lines: Ints, layouts: Layouts, block_logs: Floats) -> Floats:
    """By set, grouping and habit, the log probability that the set's blocks all go to its line."""
    is_whole, owners, own_groupings, blocks = layouts
    cells = ((owners * is_whole.shape[1] + own_groupings) * len(HABITS))[:, None] + _HABIT_NUMBERS
    sums = np.bincount(cells.ravel(), block_logs[lines[owners], :, blocks].ravel(), is_whole.size * len(HABITS))
    return np.where(is_whole[:, :, None], sums.reshape(*is_whole.shape, -1), -np.inf)
