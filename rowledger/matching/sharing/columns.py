"""Plans that book the columns of a row apart, such as a fee and a duty, or one column for each department."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import combinations
from typing import NamedTuple

import numpy as np

from rowledger.core.text import resemblance
from rowledger.matching.sharing.names import columns_way, spread_way
from rowledger.matching.sharing.plans import Load, Piece, Plan, stem
from rowledger.matching.sharing.sieve import Proposal, Sieve
from rowledger.matching.subsets import Floats
from rowledger.matching.verifier import Verifier

_MOST_COLUMNS = 7
"""Among more than this, columns are tried apart one at a time and all at once, but not in every set."""
_NAMED = 2.0
_WHOLE = 4.0
"""Log odds at which whole rows are taken to explain a total."""

_Choice = list[tuple[int, ...]]


class _Cutting(NamedTuple):
    """The column that keeps the rest of each row, and the name of the set that each of some others goes to."""

    rest: str
    apart: dict[str, str]
    ways: tuple[str, ...]
    evidence: float
    log_prior: float
    spread: Sequence[int] = ()
    """The pieces that are spread by value over all the others."""

    def worth(self) -> float:
        return round(self.evidence + self.log_prior, 6)


def column_plans(verifier: Verifier, plain: Plan, sieve: Sieve) -> Iterator[Proposal]:
    """The likeliest way to sort the columns into sets, if it reaches lines that whole rows do not."""
    parts = [
        {name: verifier.minor(amount) for name, amount in verifier.rows[piece.row].parts}
        if piece.amount == verifier.printed[piece.row].amount and piece.decided is None
        else {}
        for piece in plain.pieces
    ]
    names = list(dict.fromkeys(name for each in parts for name in each))
    if len(names) < 2:
        return
    cells = np.array([[float(each.get(name, 0)) for each in parts] for name in names])
    found = [_likeliest(verifier, sieve, names, cells, sieve.printed, is_all_cut=all(parts))]
    # A surcharge on the whole may be spread over the columns, and then none of them comes to a line by itself.
    charges = [at for at, piece in enumerate(plain.pieces) if not parts[at] and verifier.rows[piece.row].is_adjustment]
    bearing = np.where(np.isin(np.arange(len(parts)), charges), 0, sieve.printed)
    if charges and bearing.sum() and all(piece.decided is None for piece in plain.pieces):
        factor = sieve.printed.sum() / bearing.sum()
        loaded = _likeliest(verifier, sieve, names, cells * factor, bearing * factor, is_all_cut=True)
        ways = tuple(spread_way("value", stem(verifier.rows[plain.pieces[at].row])) for at in charges)
        log_prior = loaded.log_prior + sieve.log_prior(ways, verifier.parameters.spread[0])
        found.append(loaded._replace(ways=(*loaded.ways, *ways), log_prior=log_prior, spread=charges))
    best = max(found, key=_Cutting.worth)
    if best.worth() > -1:
        kept = (pair for at, pair in enumerate(zip(plain.pieces, parts, strict=True)) if at not in best.spread)
        pieces = tuple(cut for piece, own in kept for cut in _cut(piece, own, best.apart, best.rest))
        total = sum(piece.amount for piece in pieces)
        loads = tuple(
            Load(charge.row, "value", tuple(charge.amount * piece.amount / total for piece in pieces))
            for charge in map(plain.pieces.__getitem__, best.spread)
        )
        plan = replace(plain, pieces=pieces, loads=loads, ways=best.ways, log_prior=best.log_prior)
        yield Proposal(plan, best.evidence)


def _likeliest(
    verifier: Verifier, sieve: Sieve, names: list[str], cells: Floats, printed: Floats, *, is_all_cut: bool
) -> _Cutting:
    departments = {line.section_name for line in verifier.document.lines} - {""}
    named = sum(any(resemblance(name, each) > 0.7 for each in departments) for name in names)
    found = []
    # A row that prints one amount may be of any column, and most likely of the largest.
    for rank, main in enumerate(np.argsort(-np.abs(cells).sum(1), kind="stable")[: 1 if is_all_cut else 2].tolist()):
        choices = list(_choices(sieve, cells, printed, main))
        for choice, hits in choices:
            # Columns that are named after the departments are evidence too, where no group of rows is natural.
            evidence = hits + _NAMED * named * (named > 1 and len(choice) == len(names) - 1) - 0.1 * len(choice) - rank
            apart = {names[idx]: " + ".join(sorted(names[at] for at in each)) for each in choice for idx in each}
            ways = tuple(map(columns_way, dict.fromkeys(apart.values())))
            log_prior = sieve.log_prior(ways, verifier.parameters.columns / len(choices) ** 0.5)
            found.append(_Cutting(names[main], apart, ways, evidence, log_prior))
    return max(found, key=_Cutting.worth)


def _choices(sieve: Sieve, cells: Floats, printed: Floats, main: int) -> Iterator[tuple[_Choice, float]]:
    """Sets of columns to take away from the main one, and the evidence that this adds."""
    others = [idx for idx in range(len(cells)) if idx != main]
    sizes = range(1, len(cells) if len(cells) <= _MOST_COLUMNS else 2)
    sets = [each for size in sizes for each in combinations(others, size)]
    apart = dict(zip(sets, sieve.evidence(np.array([cells[list(each)].sum(0) for each in sets]), 1.0), strict=True))
    # Where no group of rows is natural, a column may still come to all the lines of one account.
    totals = np.array(sieve.pool.verifier.account_totals, dtype=float)
    totals = totals[sieve.evidence(printed[None], 2.0, totals)[0] < _WHOLE]
    sums = np.array([cells[list(each)].sum(0) for each in sets])
    in_total = dict(zip(sets, sieve.evidence(sums, 2.0, totals).max(1, initial=0).tolist(), strict=True))
    singles = sets[: len(others)]
    for choice in filter(None, [*([each] for each in sets), singles, [each for each in singles if apart[each].any()]]):
        rest = printed - cells[[idx for each in choice for idx in each]].sum(0)
        hits = np.vstack((*(apart[each] for each in choice), sieve.evidence(rest[None], 1.0))).max(0)
        yield choice, max(float((hits - sieve.whole).clip(0).sum()), *(in_total[each] for each in choice))


def _cut(piece: Piece, parts: Mapping[str, Fraction], apart: Mapping[str, str], rest: str) -> list[Piece]:
    amounts = {rest: piece.amount}
    for name in parts.keys() & apart.keys():
        amounts[apart[name]] = amounts.get(apart[name], Fraction(0)) + parts[name]
        amounts[rest] -= parts[name]
    cuts = [Piece(piece.row, amount, name, name != rest) for name, amount in sorted(amounts.items()) if amount]
    return cuts if piece.decided is None else [piece]
