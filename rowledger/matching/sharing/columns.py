"""Plans that book the columns of a row apart, such as a fee and a duty, or one column for each department."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from rowledger.core.text import resemblance
from rowledger.matching.sharing.column_totals import ColumnTotals, column_sets, column_totals
from rowledger.matching.sharing.names import columns_way, spread_way
from rowledger.matching.sharing.plans import Load, Piece, Plan, stem
from rowledger.matching.sharing.sieve import Proposal, Sieve
from rowledger.matching.subsets import Floats
from rowledger.matching.verifier import Verifier

_NAMED = 2.0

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
    """The sets of columns that accounts' totals show, or the likeliest that reach lines which whole rows do not."""
    if len({part.column for row in verifier.rows[: verifier.item_count] for part in row.parts}) < 2:
        return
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
    totals, is_undecided = column_totals(verifier), all(piece.decided is None for piece in plain.pieces)
    charges = totals.charges or [at for at in verifier.charges if not verifier.rows[at].parts]
    bears = ~np.isin(np.arange(len(parts)), charges)
    if charges and is_undecided and sieve.printed[bears].sum():
        factors = bears * sieve.printed.sum() / sieve.printed[bears].sum()
        loaded = _likeliest(verifier, sieve, names, cells * factors, sieve.printed * factors, is_all_cut=True)
        found.append(_with_spread(verifier, plain, sieve, loaded, charges))
    best = max(found, key=_Cutting.worth)
    cuttings = [best] if best.worth() > -1 else []
    if totals.booked and (is_undecided or not totals.charges):
        shown = _with_spread(verifier, plain, sieve, _shown(verifier, sieve, totals), totals.charges)
        # Natural groups may speak for more columns than the totals do.
        is_finer = set(best.ways) > set(shown.ways)
        cuttings = [shown._replace(evidence=shown.evidence + best.evidence), *cuttings[:is_finer]]
    for each in cuttings:
        yield Proposal(_plan(plain, parts, each, totals), each.evidence)


def _shown(verifier: Verifier, sieve: Sieve, totals: ColumnTotals) -> _Cutting:
    apart = {name: _label(each.columns) for each in totals.booked for name in each.columns}
    ways = tuple(map(columns_way, dict.fromkeys(apart.values())))
    return _Cutting(totals.main, apart, ways, totals.evidence, sieve.log_prior(ways, verifier.parameters.columns))


def _with_spread(verifier: Verifier, plain: Plan, sieve: Sieve, cutting: _Cutting, charges: Sequence[int]) -> _Cutting:
    if not charges:
        return cutting
    ways = tuple(spread_way("value", stem(verifier.rows[plain.pieces[at].row])) for at in charges)
    log_prior = cutting.log_prior + sieve.log_prior(ways, verifier.parameters.spread[0])
    return cutting._replace(ways=(*cutting.ways, *ways), log_prior=log_prior, spread=charges)


def _plan(plain: Plan, parts: Sequence[Mapping[str, Fraction]], cutting: _Cutting, totals: ColumnTotals) -> Plan:
    kept = (pair for at, pair in enumerate(zip(plain.pieces, parts, strict=True)) if at not in cutting.spread)
    pieces = tuple(cut for piece, own in kept for cut in _cut(piece, own, cutting.apart, cutting.rest))
    total = sum(piece.amount for piece in pieces)
    loads = tuple(
        Load(charge.row, "value", tuple(charge.amount * piece.amount / total for piece in pieces))
        for charge in map(plain.pieces.__getitem__, cutting.spread)
    )
    filled = {label: each.lines for each in totals.booked if (label := _label(each.columns)) in cutting.apart.values()}
    return replace(plain, pieces=pieces, loads=loads, ways=cutting.ways, log_prior=cutting.log_prior, filled=filled)


def _label(columns: Iterable[str]) -> str:
    return " + ".join(sorted(columns))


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
            apart = {names[idx]: _label(names[at] for at in each) for each in choice for idx in each}
            ways = tuple(map(columns_way, dict.fromkeys(apart.values())))
            log_prior = sieve.log_prior(ways, verifier.parameters.columns / len(choices) ** 0.5)
            found.append(_Cutting(names[main], apart, ways, evidence, log_prior))
    return max(found, key=_Cutting.worth)


def _choices(sieve: Sieve, cells: Floats, printed: Floats, main: int) -> Iterator[tuple[_Choice, float]]:
    """Sets of columns to take away from the main one, and the evidence that this adds."""
    others = [idx for idx in range(len(cells)) if idx != main]
    sets = column_sets(others)
    apart = dict(zip(sets, sieve.evidence(np.array([cells[list(each)].sum(0) for each in sets]), 1.0), strict=True))
    singles = sets[: len(others)]
    for choice in filter(None, [*([each] for each in sets), singles, [each for each in singles if apart[each].any()]]):
        rest = printed - cells[[idx for each in choice for idx in each]].sum(0)
        hits = np.vstack((*(apart[each] for each in choice), sieve.evidence(rest[None], 1.0))).max(0)
        yield choice, float((hits - sieve.whole).clip(0).sum())


def _cut(piece: Piece, parts: Mapping[str, Fraction], apart: Mapping[str, str], rest: str) -> list[Piece]:
    amounts = {rest: piece.amount}
    for name in parts.keys() & apart.keys():
        amounts[apart[name]] = amounts.get(apart[name], Fraction(0)) + parts[name]
        amounts[rest] -= parts[name]
    cuts = [Piece(piece.row, amount, name, name != rest) for name, amount in sorted(amounts.items()) if amount]
    return cuts if piece.decided is None else [piece]
