"""Rows whose line says nothing new: another holder's could have taken their place, as in every other month."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from decimal import Decimal
from itertools import compress
from typing import NamedTuple

from rowledger.history.samples import Sample
from rowledger.tables.rows import Row

_IN_DOUBT = -1


class Billed(NamedTuple):
    """Whose a row is, such as a phone's or a person's, and its amount."""

    holder: str
    amount: Decimal


def recurring(items: Sequence[Sequence[Row]], vendors: Sequence[str]) -> list[dict[int, Billed]]:
    """For each document with equal items, those whose holder the vendor bills in other months too."""
    has_equals = [len({row.amount for row in rows}) < len(rows) for rows in items]
    wanted = set(compress(vendors, has_equals))
    holders = [_holders(rows) if vendor in wanted else [] for rows, vendor in zip(items, vendors, strict=True)]
    billed = Counter((vendor, name) for own, vendor in zip(holders, vendors, strict=True) for name in set(own))
    return [
        {at: Billed(name, rows[at].amount or Decimal(0)) for at, name in enumerate(own) if billed[vendor, name] > 1}
        if is_wanted
        else {}
        for rows, own, vendor, is_wanted in zip(items, holders, vendors, has_equals, strict=True)
    ]


def without_echoes(sample: Sample, billed: dict[int, Billed]) -> Sample:
    """Only what was known can have placed such rows, so twelve months would turn one guess into twelve proofs.

    A line of one row is kept, since its memo or its place in the journal can tell.
    """
    held: dict[tuple[int, str], list[int]] = defaultdict(list)
    for row, (holder, _) in billed.items():
        held[sample.taught.get(row, (_IN_DOUBT,))[0], holder].append(row)
    sums = {key: sum(billed[row].amount for row in rows) for key, rows in held.items()}
    places = {(amount, line if line == _IN_DOUBT else sample.labels[line]) for (line, _), amount in sums.items()}
    counts, sizes = Counter(amount for amount, _ in places), Counter(line for line, _ in sample.taught.values())
    echoes = {
        row: line
        for (line, holder), rows in held.items()
        if line != _IN_DOUBT and counts[sums[line, holder]] > 1 and (sizes[line] > 1 or line not in sample.full_lines)
        for row in rows
    }
    if not echoes:
        return sample
    taught = {row: each for row, each in sample.taught.items() if row not in echoes}
    return sample._replace(taught=taught, full_lines=sample.full_lines.difference(echoes.values()))


def _holders(rows: Sequence[Row]) -> list[str]:
    """The heading or the column that tells the most rows apart."""
    names = dict.fromkeys(name for row in rows for name, _ in row.fields)
    cells = [dict(row.fields) for row in rows]
    views = [[row.heading for row in rows], *([each.get(name, "") for each in cells] for name in names)]
    return max(views, key=lambda view: len(set(view)))
