"""Turns the parts that a plan expects into exact shares, which add up to their row and to their lines."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from rowledger.matching.verifier import Verifier

_MOST_DECIMALS = 6


@dataclass(slots=True)
class Take:
    """What a line takes of a row, in minor units, and the factor that brings that into the line."""

    amount: Fraction
    sureness: float
    by: str = ""
    """How the row is shared; empty if it goes whole."""
    factor: Fraction = Fraction(1)

    @property
    def is_rounded(self) -> bool:
        return self.by in ("value", "sections", "rows", "units", "key")


class Exact(NamedTuple):
    """A share in minor units, and the name of its rule."""

    amount: Fraction
    rule: str


def exact_shares(verifier: Verifier, takes: Sequence[Mapping[int, Take]]) -> list[dict[int, Exact]]:
    """For each line, its shares. What rounding did to a line is put into its share of its largest shared row."""
    if not any(take.by for each in takes for take in each.values()):
        return [{} for _ in takes]
    amounts = [{row: take.amount for row, take in each.items()} for each in takes]
    holders: dict[int, list[int]] = defaultdict(list)
    for line, each in enumerate(takes):
        for row in (row for row, take in each.items() if take.is_rounded):
            holders[row].append(line)
    order = sorted(holders, key=lambda row: (abs(verifier.printed[row].amount), row))
    pivots = {line: row for row in order for line in holders[row]}
    takers = {}
    for row in order:
        lines, whole = holders[row], verifier.printed[row].amount
        wanted = [amounts[line][row] for line in lines]
        # The lines that are still open have their parts too.
        is_whole = abs(sum(each[row] for each in amounts if row in each) - whole) < Fraction(1, 2)
        left = whole - sum(each[row] for line, each in enumerate(amounts) if row in each and line not in lines)
        for idx, line in enumerate(lines):
            if pivots[line] == row:
                lacks = verifier.amounts[line] - sum(
                    takes[line][at].factor * each for at, each in amounts[line].items()
                )
                wanted[idx] += lacks / takes[line][row].factor
        free = [idx for idx, line in enumerate(lines) if pivots[line] != row]
        step = _step(verifier, whole, max(takes[line][row].factor for line in lines))
        shares = apportioned(wanted, left if is_whole else None, step, free or list(range(len(lines))))
        takers[row] = _taker([amounts[line][row] for line in lines], shares)
        for line, share in zip(lines, shares, strict=True):
            amounts[line][row] = share
    return [
        {
            row: Exact(amounts[line][row], f"{take.by}/{takers.get(row, 'none')}")
            for row, take in each.items()
            if take.by and amounts[line][row]
        }
        for line, each in enumerate(takes)
    ]


def _step(verifier: Verifier, whole: Fraction, factor: Fraction) -> Fraction:
    """One minor unit, unless that is worth several of the line's, as a cent is in rupiah."""
    step = Fraction(1)
    for _ in range(_MOST_DECIMALS - verifier.decimals):
        if factor * step > Fraction(3, 2) or whole % step:
            step /= 10
    return step


def apportioned(wanted: list[Fraction], total: Fraction | None, step: Fraction, free: list[int]) -> list[Fraction]:
    """Multiples of `step` near `wanted`. The `free` ones make up the total: by largest remainder, then the largest."""
    shares = [round(each / step) * step for each in wanted]
    if total is None:
        return shares
    lacking = total - sum(shares)
    nudge = step if lacking > 0 else -step
    for idx in sorted(free, key=lambda idx: (shares[idx] - wanted[idx]) / nudge):
        if abs(lacking) >= step and (wanted[idx] - shares[idx]) / nudge > 0:
            shares[idx] += nudge
            lacking -= nudge
    shares[max(free, key=lambda idx: abs(wanted[idx]))] += lacking
    return shares


def _taker(expected: list[Fraction], shares: list[Fraction]) -> str:
    """Which line has what rounding left: the one that is furthest from its exact part, if by more than rounding."""
    errors = [abs(share - each) for share, each in zip(shares, expected, strict=True)]
    if max(errors) < Fraction(1, 2):
        return "none"
    furthest = {idx for idx, error in enumerate(errors) if error > max(errors) - Fraction(1, 1000)}
    places = {"largest": shares.index(max(shares, key=abs)), "last": len(shares) - 1, "first": 0}
    return next((name for name, idx in places.items() if idx in furthest), "each")
