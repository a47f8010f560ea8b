"""How joined lines divide the rows that they come to together: which go whole, and which are shared by what key."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, combinations
from typing import NamedTuple

import numpy as np

from rowledger.matching.model import Parameters
from rowledger.matching.sharing.keys import Known, key_logs
from rowledger.matching.subsets import Flags, Floats, Ints

_MOST_CASES = 200
_MOST_SETS = 40
_FEW_ROWS = 6
_MOST_COUNTS = 50_000
_NEGLIGIBLE = 7.0
_UNSEEN = 40.0
"""Log odds by which a way must trail to add nothing to a sum of floats."""
_SLIP = 2
"""The units by which a mistyped line may miss its rows."""


class Seen(NamedTuple):
    """A key that the books use elsewhere, and the amount that it cut there."""

    total: float
    fractions: Floats
    reshaped: float
    """How unevenly the rows have changed since. If all rose alike, any division would keep its shape."""


@dataclass(frozen=True, slots=True)
class Joined:
    """Amounts are in the lines' minor units. They only rank the ways to divide; exact shares are worked out later."""

    amounts: Floats
    """Of each line."""
    values: Floats
    """Of each row."""
    goes: Floats
    """For each row and line, the probability that it goes there, if it goes whole."""
    shared: Floats
    """For each row, the odds that it is shared."""
    units: Ints
    blocks: Sequence[tuple[int, ...]]
    """Rows that belong together."""
    known: Sequence[Seen]
    rounding: float
    """How far rounding can move a line of whole rows."""
    step: float
    """What all the rows are multiples of."""


class Split(NamedTuple):
    """The likeliest division as fractions by row and line, and how likely each of its links is."""

    fractions: Floats
    sureness: Floats
    by: str
    log_likelihood: float
    """Of the lines' amounts under the listed divisions, given their sum."""


class _Way(NamedTuple):
    log: float
    fractions: Floats
    by: str


class _Cases(NamedTuple):
    """In each, a set of rows to share, and a choice for the others that leaves each line a part."""

    log_priors: Floats
    is_shared: Flags
    choices: Ints
    parts: Floats


class _Cut(NamedTuple):
    log: float
    rows: tuple[int, ...]
    key: Sequence[float]


def split(joined: Joined, tuned: Parameters) -> Split | None:
    """Weigh the divisions that can be listed against each other, and against all those that cannot."""
    divider = _Divider(joined, tuned)
    ways = [*divider.by_one_key(), *divider.with_collector(), *divider.by_units()]
    if not ways:
        return None
    logs = np.array([way.log for way in ways])
    listed = float(np.logaddexp.reduce(logs))
    total = np.logaddexp(listed, divider.unlisted())
    best, stacked = ways[int(logs.round(6).argmax())], np.array([way.fractions for way in ways])
    agrees = (stacked > 0) & ((stacked == 1) == (best.fractions == 1))
    return Split(best.fractions, np.tensordot(np.exp(logs - total), agrees, 1), best.by, listed)


class _Divider:
    def __init__(self, joined: Joined, tuned: Parameters) -> None:
        self._joined, self._tuned = joined, tuned
        self._count, self._lines = joined.goes.shape
        self._logs = np.log(joined.goes)
        self._choices, self._scores = self._likeliest()
        sums = np.array([(self._choices == line) @ joined.values for line in range(self._lines)])
        self._lacks = joined.amounts[:, None] - sums
        """By line and choice, what the line has more than its rows."""
        self._whole = np.eye(self._lines)

    def by_one_key(self) -> Iterator[_Way]:
        """Some rows are all cut by one key, and the rest go whole."""
        joined, tuned = self._joined, self._tuned
        reach = joined.rounding + 1e-6
        misses = np.abs(self._lacks).max(0)
        exact = np.flatnonzero(misses <= reach)
        slop = (self._lines - 1) * math.log1p(joined.rounding)
        yield from (_Way(self._scores[idx] - slop, self._held(idx), "") for idx in exact[:_MOST_CASES].tolist())
        near = np.flatnonzero((misses > reach) & (misses <= reach + _SLIP))[:_MOST_SETS].tolist()
        yield from (_Way(self._scores[idx] - slop + math.log(tuned.near_miss), self._held(idx), "") for idx in near)
        priors, is_shared, choices, parts = self._cases()
        if not len(parts):
            return
        sizes = is_shared.sum(1)
        units = np.where(sizes == 1, joined.units[is_shared.argmax(1)], 0)
        logs, keys = key_logs(parts, self._slack(sizes), units, self._known(parts), tuned)
        logs = priors + logs + (parts == 0).sum(1) * math.log(0.3 / (1 + reach))
        kept = logs > logs.max() - _UNSEEN
        logs, keys, units = logs[kept], keys[kept], units[kept]
        fractions = np.where(is_shared[kept, :, None], keys[:, None], self._held(choices[kept]))
        counts = keys * units[:, None]
        is_units = (units > 1) & (np.abs(counts - counts.round()).max(1) < 1e-4)
        yield from map(_Way, logs.tolist(), fractions, np.where(is_units, "units", "key").tolist())

    def with_collector(self) -> Iterator[_Way]:
        """One line, such as prepaid expenses, takes a part of a row from each of several others."""
        joined, tuned = self._joined, self._tuned
        lacks = -self._lacks * np.sign(joined.values.sum())
        lacks[np.abs(self._lacks) <= joined.rounding + 1e-6] = 0
        fitting = np.flatnonzero(((lacks < 0).sum(0) == 1) & ((lacks > 0).sum(0) > 1))[: _MOST_CASES // self._lines + 1]
        lacks = lacks.T
        cuts, values = [], joined.values.tolist()
        for choice in fitting.tolist():
            for line, lack in enumerate(lacks[choice].tolist()):
                own = (self._choices[choice] == line).nonzero()[0].tolist() if lack > 0 else []
                for rows in dict.fromkeys([tuple(own), *((row,) for row in own[:_FEW_ROWS])]) if own else ():
                    if (size := abs(sum(map(values.__getitem__, rows)))) > lack + 1:
                        cuts.append((choice, line, rows, (size - lack, lack)))
        if not cuts:
            return
        slack = self._slack(np.array([len(cut[2]) for cut in cuts]))
        logs, keys = key_logs(np.array([cut[3] for cut in cuts]), slack, np.zeros(len(cuts), dtype=int), None, tuned)
        found: dict[int, dict[int, list[_Cut]]] = {}
        log_shared = np.log(joined.shared).tolist()
        for (choice, line, rows, _), log, key in zip(cuts, logs.tolist(), keys.tolist(), strict=True):
            log += sum(map(log_shared.__getitem__, rows))
            found.setdefault(choice, {}).setdefault(line, []).append(_Cut(log, rows, key))
        for choice, by_line in found.items():
            if len(by_line) == (lacks[choice] > 0).sum():
                yield from self._collected(choice, int(lacks[choice].argmin()), by_line)

    def _collected(self, choice: int, collector: int, cuts: Mapping[int, Sequence[_Cut]]) -> Iterator[_Way]:
        """Each line's likeliest cut, and then its others one at a time, since equal rows can be cut alike."""
        best = {line: max(own, key=lambda cut: cut.log) for line, own in cuts.items()}
        others = [
            best | {line: cut}
            for line, own in cuts.items()
            for cut in own
            if cut is not best[line] and cut.log > best[line].log - _NEGLIGIBLE
        ]
        for way in (best, *others):
            fractions = self._held(choice)
            for line, cut in way.items():
                for row in cut.rows:
                    fractions[row, line], fractions[row, collector] = cut.key
            log = self._scores[choice] + sum(cut.log for cut in way.values())
            yield _Way(log + math.log(self._tuned.collector / self._lines), fractions, "key")

    def by_units(self) -> Iterator[_Way]:
        """Each line takes some whole units of each row, as of seats on several plans."""
        joined = self._joined
        units = joined.units.clip(1)
        if self._count < 2 or (units > 1).sum() < 2 or np.log(units + 1).sum() > math.log(_MOST_COUNTS):
            return
        counts = np.indices(units + 1).reshape(self._count, -1).T
        sums = counts @ (joined.values / units)
        fitting = [counts[np.abs(sums - amount) <= joined.rounding + 1e-6] for amount in joined.amounts]
        ways, left = np.zeros((1, 0, self._count), dtype=int), units[None]
        for options in fitting:
            if len(left) * len(options) > _MOST_COUNTS:
                return
            old, new = np.nonzero((left[:, None] >= options).all(2))
            ways, left = np.concatenate((ways[old], options[new, None]), 1), left[old] - options[new]
        choices = sum(math.log(math.comb(count + self._lines - 1, count)) for count in units.tolist())
        log = math.log(self._tuned.by_units) - choices - (self._lines - 1) * math.log1p(joined.rounding)
        done = ways[~left.any(1)]
        for way in done[:_MOST_CASES]:
            yield _Way(log + math.log(max(1, len(done) / _MOST_CASES)), (way / units).T, "units")

    def unlisted(self) -> float:
        """The log probability of the amounts under any other division, such as whole rows that no search has found."""
        joined, lines = self._joined, self._lines
        if self._count == 1:
            return -math.inf
        anyhow = math.lgamma(lines) - (lines - 1) * math.log(abs(joined.amounts.sum()) + 1)
        variance = (joined.values**2) @ (joined.goes * (1 - joined.goes)) + 1
        misses = (joined.amounts - joined.values @ joined.goes) ** 2 / variance
        near = np.sort(-0.5 * np.log(2 * np.pi * variance) - 2 * np.log1p(misses / 4))[1:].sum()
        is_listed = self._lines**self._count <= len(self._choices)
        whole = -math.inf if is_listed else min(near + (lines - 1) * math.log(joined.step), 0) - 1
        return float(np.logaddexp(math.log(self._tuned.other_division) + np.logaddexp(anyhow, near), whole))

    def _known(self, parts: Floats) -> Known:
        """A key that follows the lines' other rows, and those that the books use elsewhere.

        The same amount cut in the same way last month is no evidence that it was cut at all. Only the change is.
        """
        joined = self._joined
        others = joined.amounts - parts
        by_value = (others.T / np.where(others.sum(1) == 0, np.inf, others.sum(1)))[:, None]
        if not joined.known:
            return Known(by_value, np.ones((1, len(parts))))
        totals, keys, reshaped = (np.array(each) for each in zip(*joined.known, strict=True))
        fractions = keys.T[:, :, None] * np.ascontiguousarray(parts.T != 0)[:, None]
        shares = fractions.sum(0)
        shares[shares == 0] = 1
        most = np.minimum(np.abs(joined.amounts.sum() / totals - 1), reshaped)
        change = np.minimum(np.abs(parts.sum(1) / (shares * totals[:, None]) - 1), most[:, None])
        return Known(np.concatenate((by_value, fractions / shares), 1), np.vstack((np.ones(len(parts)), change)))

    def _slack(self, sizes: Ints) -> Floats:
        """Each row's part is rounded, and then the tax on the line."""
        return np.asarray(sizes * 1.1 + 2 * self._joined.rounding)

    def _held(self, choices: int | Ints) -> Floats:
        """By row and line: 1 where the row goes."""
        return self._whole.take(self._choices[choices], 0)

    def _cases(self) -> _Cases:
        """The likeliest, and those with a round key: among equal rows, these are the rivals that matter."""
        joined, usual, odds = self._joined, self._logs.argmax(1), self._sets()
        is_shared = np.zeros((len(odds), self._count), dtype=bool)
        is_shared[np.arange(len(odds)).repeat(list(map(len, odds))), list(chain.from_iterable(odds))] = True
        values = is_shared * joined.values
        totals, freed = values.sum(1), values @ self._held(0)
        sets, choices = np.nonzero(is_shared.astype(float) @ (self._choices != usual).T == 0)
        # These have a column for each case, as sums along a short last axis are slow.
        parts = self._lacks.take(choices, 1) + freed.T.take(sets, 1)
        beyond = np.abs(parts) - joined.rounding - 1e-6
        is_part = beyond > _SLIP
        cut = (((parts * totals[sets] > 0) | ~is_part).all(0) & (is_part.sum(0) > 1)).nonzero()[0]
        sets, choices, beyond = sets[cut], choices[cut], beyond.take(cut, 1)
        parts = np.where(beyond > _SLIP, parts.take(cut, 1), 0)
        slips = ((beyond > 0) & (beyond <= _SLIP)).sum(0) * math.log(self._tuned.near_miss)
        priors = np.log(list(odds.values())) + self._log_shared(is_shared, usual) - is_shared @ self._logs.max(1)
        logs = priors[sets] + self._scores[choices] + slips
        is_round = _is_round(parts, totals[sets], self._slack(is_shared.sum(1))[sets])
        is_kept = _ranks(sets) < _MOST_SETS
        later = np.flatnonzero(is_round & ~is_kept)
        is_kept[later[_ranks(sets[later]) < _FEW_ROWS]] = True
        ranked = np.flatnonzero(is_kept)[np.argsort(-logs[is_kept].round(6), kind="stable")]
        best, rest = ranked[:_MOST_CASES], ranked[_MOST_CASES:]
        kept = np.concatenate((best, rest[is_round[rest]][:_MOST_SETS]))
        return _Cases(logs[kept], is_shared[sets[kept]], choices[kept], parts.T[kept])

    def _log_shared(self, is_shared: Flags, lines: Ints) -> Floats:
        """For each set. Rows that name one department are shared against that name once, and not once each."""
        logs = np.log(self._joined.shared)
        plain = np.maximum(logs, math.log(self._tuned.shared_row))
        against = is_shared * (logs - plain)
        worst = sum(against[:, lines == line].min(1) for line in sorted(set(lines.tolist())))
        return np.asarray(is_shared @ plain + worst)

    def _sets(self) -> dict[tuple[int, ...], float]:
        """The sets of rows that may be shared by one key, each with its probability."""
        everything = range(self._count)
        singles = np.argsort(-self._joined.shared.round(6), kind="stable")[:_MOST_SETS].tolist()
        some = [
            *self._joined.blocks,
            *((*range(each), *range(each + 1, self._count)) for each in singles[-_FEW_ROWS:]),
        ]
        some += [tuple(sorted(singles[:size])) for size in range(2, _FEW_ROWS)]
        if self._count <= _FEW_ROWS:
            some += [each for size in range(2, self._count) for each in combinations(everything, size)]
        some = [each for each in dict.fromkeys(some) if len(each) > 1]
        of_all, of_one, of_some = self._tuned.shared_rows
        sets = {each: of_some / len(some) for each in some} | {(row,): of_one / len(singles) for row in singles}
        return sets | {tuple(everything): of_all}

    def _likeliest(self) -> tuple[Ints, Floats]:
        """The likeliest choices of a line for every row, best first, and their log probabilities."""
        width = 4096 if self._count <= 2 * _FEW_ROWS else 256
        steps, scores = [], np.zeros(1)
        for logs in self._logs:
            totals = (scores[:, None] + logs).ravel()
            steps.append(_greatest(totals, width))
            scores = totals[steps[-1]]
        at, places = np.arange(len(scores)), np.empty((self._count, len(scores)), dtype=np.int64)
        for row in reversed(range(self._count)):
            places[row] = steps[row][at]
            at = places[row] // self._lines
        return np.ascontiguousarray((places % self._lines).T), scores


def _greatest(values: Floats, most: int) -> Ints:
    """The first positions of a stable sort in descending order, without sorting the others."""
    costs = -values
    if len(costs) <= most:
        return costs.argsort(kind="stable")
    kept = (costs <= np.partition(costs, most - 1)[most - 1]).nonzero()[0]
    return np.asarray(kept[costs[kept].argsort(kind="stable")[:most]])


def _ranks(ascending: Ints) -> Ints:
    """For each value, how many equal ones come before it."""
    return np.arange(len(ascending)) - ascending.searchsorted(ascending)


def _is_round(parts: Floats, totals: Floats, slack: Floats) -> Flags:
    """For each column, whether its parts are all equal, or all steps of 5%."""
    step, even = totals / 20, totals / (parts != 0).sum(0)
    are_equal = ((np.abs(parts - even) <= slack) | (parts == 0)).all(0)
    return np.asarray(are_equal | (np.abs(parts - (parts / step).round() * step) <= slack).all(0))
