"""The PuLP model that picks one candidate for each line of an invoice, with no row in two lines."""

import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import pulp

from rowledger.matching.groups import rows_of

_MOST_NODES = 200
_FEW = 60
_SHORT_SEARCH = 4_000
"""Choices to look at before the model is built, which costs as much."""


class Choice(NamedTuple):
    """Something that a line could take: `mask` has a bit for each row."""

    line: int
    mask: int
    gain: float


class Packing(NamedTuple):
    """Positions of choices. They are only the greedy ones if the solver gave up."""

    taken: list[int]
    is_greedy: bool


class _Highs(pulp.HiGHS):  # type: ignore[misc]
    """Hands a packing to HiGHS whole. PuLP's call for each variable and constraint takes longer than solving it."""

    def buildSolverModel(self, lp: pulp.LpProblem) -> None:
        variables, constraints, highs = list(lp.objective), lp.constraints(), lp.solverModel
        for numbered in (variables, constraints):
            for idx, each in enumerate(numbered):
                each.index = idx
        count, rows = len(variables), len(constraints)
        highs.addCols(count, -np.array(list(lp.objective.values())), np.zeros(count), np.ones(count), 0, [], [], [])
        if self.mip:
            highs.changeColsIntegrality(count, np.arange(count), np.ones(count, dtype=np.uint8))
        starts = [0, *accumulate(map(len, constraints))][:-1]
        members = [each.index for constraint in constraints for each in constraint.expr]
        most = [each.getUb() for each in constraints]
        highs.addRows(rows, np.full(rows, -np.inf), most, len(members), starts, members, np.ones(len(members)))


def best_packing(choices: Sequence[Choice], deadline: float) -> Packing:
    """The choices with the greatest total gain, where x[c] = 1 when choice c is taken.

    maximise    Σ_c gain[c] · x[c]
    subject to  Σ_{c for line j} x[c] ≤ 1     for each line j
                Σ_{c with row r} x[c] ≤ 1     for each row r

    A line may take nothing, so one that cannot be explained costs only itself. Amounts stay out of the model:
    each choice was added up in integers, and the solver's tolerances cannot spoil a sum.
    """
    order = sorted(range(len(choices)), key=lambda idx: -round(choices[idx].gain, 4))
    if (taken := _branched(choices, order)) is not None:
        return Packing(taken, False)
    # The relaxation is nearly always whole, and far cheaper than a search.
    shares = _solve(choices, deadline, is_whole=False)
    if shares and len(choices) <= _FEW and any(1e-6 < each < 1 - 1e-6 for each in shares):
        shares = _solve(choices, deadline, is_whole=True)
    if shares is None:
        return Packing(_disjoint(choices, order), True)
    # A large model that stays fractional is full of accidental sums, and its exact optimum is worth nothing.
    return Packing(_disjoint(choices, sorted(order, key=lambda idx: -round(shares[idx], 4))), False)


def _branched(choices: Sequence[Choice], order: Sequence[int]) -> list[int] | None:
    """The optimum, if a few steps find it: give each line its favourite, and where two clash, take one or drop it."""
    # Among many choices a clash is seldom settled so soon, and one step sees whether there is any.
    best, found, work = -1.0, [], _SHORT_SEARCH if len(order) <= 2 * _FEW else 1
    stack: list[tuple[list[int], Sequence[int]]] = [([], order)]
    while stack:
        if work <= 0:
            return None
        taken, left = stack.pop()
        work -= len(left) + 10
        favourites = list({choices[idx].line: idx for idx in reversed(left)}.values())
        bound, used, contested = sum(choices[idx].gain for idx in taken), 0, 0
        for idx in favourites:
            _, mask, gain = choices[idx]
            bound, used, contested = bound + gain, used | mask, contested | used & mask
        if bound < best + 1e-4:
            continue
        if not contested:
            best, found = bound, taken + favourites
            continue
        first = next(idx for idx in left if choices[idx].mask & contested and idx in favourites)
        line, mask, _ = choices[first]
        stack.append((taken, [idx for idx in left if idx != first]))
        free = [idx for idx in left if not choices[idx].mask & mask and choices[idx].line != line]
        stack.append(([*taken, first], free))
    return found


def _solve(choices: Sequence[Choice], deadline: float, *, is_whole: bool) -> list[float] | None:
    """The optimal x, or None if the solver gave up."""
    model = pulp.LpProblem("rows_to_lines", pulp.LpMaximize)
    x = [model.add_variable(f"x_{idx:06}", cat=pulp.LpBinary) for idx in range(len(choices))]
    model += pulp.LpAffineExpression([(x[idx], round(choice.gain, 4)) for idx, choice in enumerate(choices)])
    sharing: dict[int, list[int]] = defaultdict(list)
    for idx, choice in enumerate(choices):
        for shared in (-1 - choice.line, *rows_of(choice.mask)):
            sharing[shared].append(idx)
    terms = [(each, 1) for each in x]
    # The rows of one block give the same constraint.
    for number, sharers in enumerate(dict.fromkeys(tuple(each) for each in sharing.values() if len(each) > 1)):
        model += pulp.LpAffineExpression([terms[idx] for idx in sharers]) <= 1, f"at_most_one_{number}"
    seconds = max(deadline - time.monotonic(), 0.1)
    limits = {"gapAbs": 0.3, "mip_max_nodes": _MOST_NODES} if is_whole else {"presolve": "off"}
    # HiGHS keeps one pool of threads for the process, and refuses any other number than its first user's. 0 takes that.
    for threads in (1, 0):
        # PuLP has no name for the status of a search that met its limit of nodes.
        with suppress(KeyError, IndexError):
            model.solve(_Highs(mip=is_whole, msg=False, threads=threads, timeLimit=seconds, **limits))
            if model.sol_status == pulp.LpSolutionOptimal:
                return [each.varValue or 0.0 for each in x]
    return None


def _disjoint(choices: Sequence[Choice], order: Sequence[int]) -> list[int]:
    taken, lines, used = [], set(), 0
    for idx in order:
        if choices[idx].line not in lines and not choices[idx].mask & used:
            taken.append(idx)
            lines.add(choices[idx].line)
            used |= choices[idx].mask
    return taken
