"""Tax rows that several lines book in parts, or that one line books only in part."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import islice
from typing import NamedTuple

from rowledger.core.text import resemblance
from rowledger.matching.verifier import Verifier
from rowledger.tables.rows import Role

_MOST_WAYS = 20
_MOST_STEPS = 5_000


class TaxShares(NamedTuple):
    """The minor units of each tax row that each line takes."""

    by_line: dict[int, dict[int, Fraction]]
    sureness: float
    is_partial: bool
    """The rest of the tax must have stayed in the expenses, so this holds only if they show it."""


def tax_shares(verifier: Verifier, taken: Sequence[int]) -> TaxShares | None:
    """Divide the tax rows among the tax lines that no whole row explains. `taken` lines are decided already."""
    rows = verifier.tax_rows
    if not rows or verifier.is_exchanged:
        return None
    lines = [line for line in range(len(verifier.amounts)) if line not in verifier.unprinted and line not in taken]
    named = [line for line in lines if line in verifier.tax_lines]
    accounts = [line.account_item_name for line in verifier.document.lines]
    unnamed = ([line for line in lines if accounts[line] == name] for name in dict.fromkeys(accounts))
    for group in [named] if named else (each for each in unnamed if len(each) > 1 and not verifier.is_tax_too_large):
        total, printed = sum(verifier.amounts[line] for line in group), verifier.printed_sum(Role.TAX)
        if len(group) == 1 and verifier.fits(group[0], rows):
            return None
        is_partial = total != printed
        # A tax line of a few units is an adjustment for rounding.
        is_part = abs(total) > verifier.remainder_limit > 0 and 0 < total / (printed or 1) < 1
        if is_partial and (not named or not is_part or _is_an_item(verifier, total)):
            continue
        ways = list(islice(_ways(verifier, group, rows), _MOST_WAYS))
        if ways:
            likeness = [round(sum(_likeness(verifier, *pair) for pair in way.items()), 6) for way in ways]
            best = ways[likeness.index(max(likeness))]
            by_line = {line: {row: Fraction(verifier.amounts[line])} for line, row in best.items()}
            is_whole = all(verifier.amounts[line] == verifier.printed[row].amount for line, row in best.items())
            return None if is_whole else TaxShares(by_line, 1 / likeness.count(max(likeness)), is_partial)
    return None


def _is_an_item(verifier: Verifier, amount: int) -> bool:
    return any(each.amount == amount for each in verifier.printed[: verifier.item_count])


def _likeness(verifier: Verifier, line: int, row: int) -> float:
    booked, printed = verifier.document.lines[line], verifier.rows[row]
    has_rate = printed.rate_pct is not None and printed.rate_pct == verifier.codes[line].rate_pct
    is_whole = verifier.amounts[line] == verifier.printed[row].amount
    return resemblance(printed.text, f"{booked.account_item_name} {booked.memo}") + has_rate + is_whole


def _ways(verifier: Verifier, lines: Sequence[int], rows: Sequence[int]) -> Iterator[dict[int, int]]:
    """Each way to give every line one row, so that no row is exceeded. The likeliest come first."""
    lines = sorted(lines, key=lambda line: -abs(verifier.amounts[line]))
    liked = {line: sorted(rows, key=lambda row: _likeness(verifier, line, row)) for line in lines}
    stack: list[dict[int, int]] = [{}]
    for _ in range(_MOST_STEPS):
        if not stack:
            return
        way = stack.pop()
        if len(way) == len(lines):
            yield way
            continue
        line = lines[len(way)]
        for row in liked[line]:
            used = verifier.amounts[line] + sum(verifier.amounts[other] for other in way if way[other] == row)
            if 0 < used / verifier.printed[row].amount <= 1 and verifier.amounts[line] * used > 0:
                stack.append(way | {line: row})
