"""Telling items from sums.

A row that equals the rows above it may be their subtotal, or an item of the same amount. Such a row is *doubtful*.
If the invoice does not add up at the first attempt, doubtful rows are read the other way until it does.
"""

from decimal import Decimal
from itertools import groupby

from rowledger.tables.columns import HIGHEST_RATE_PCT
from rowledger.tables.entries import Entry
from rowledger.tables.outline import Parent, find_parents
from rowledger.tables.rows import Role
from rowledger.tables.walk import Foot, Walk
from rowledger.tables.words import Kind, is_charge

_ATTEMPT_ROWS = 40_000
"""Rows that all further attempts together may walk."""
_MOST_ATTEMPTS = 40
_FOOT_ROWS = 6


def mark_sums(entries: list[Entry], stated_total: Decimal | None, unit: Decimal) -> None:
    """Give each row with an amount its role, and each sum the rows that it covers."""
    figures = [entry for entry in entries if entry.role is Role.ITEM]
    parents = find_parents(figures)
    foot = _find_foot(figures)

    def attempt(parents: dict[int, Parent], reversed_rows: frozenset[int] = frozenset(), trusts: bool = True) -> Walk:
        return Walk(entries, parents, reversed_rows, trusts, foot, unit).run(stated_total)

    best = attempt(parents)
    if best.faults:
        outlines = [parents, {}] if parents else [parents]
        outlines.append(find_parents(figures, by_sums_alone=True))
        rivals = (attempt(outline, trusts=trusts) for outline in outlines for trusts in (True, False))
        best = min(best, *rivals, key=lambda walk: walk.faults)
    tried: set[int] = set()
    while best.faults and len(tried) < min(_MOST_ATTEMPTS, _ATTEMPT_ROWS // (len(entries) + 1)):
        position = next((p for p in best.doubtful if p not in tried), None)
        if position is None:
            break
        tried.add(position)
        rival = attempt(best.parents, best.reversed_rows ^ {position}, best.trusts_coincidence)
        # Taking one row for an item can make the next look like a sum.
        if rival.faults and (new := set(rival.guessed) - set(best.guessed) - {position}):
            second = attempt(best.parents, rival.reversed_rows ^ {min(new)}, best.trusts_coincidence)
            rival = min(rival, second, key=lambda walk: walk.faults)
        best = min(best, rival, key=lambda walk: walk.faults)
    for position, (role, covers) in best.verdicts.items():
        entries[position].role, entries[position].covers = role, covers
        if role is Role.TAX and entries[position].base is not None:
            entries[position].amount = entries[position].tax
    for entry in best.deducted:
        entry.amount = -entry.value


def _find_foot(figures: list[Entry]) -> Foot:
    """Look at the last rows of each table, unless the invoice has a known word for tax."""
    foot = Foot(set(), set())
    if any(entry.hint.kind is Kind.TAX and entry.hint.is_sure for entry in figures):
        return foot
    for _, table in groupby(figures, key=lambda entry: entry.key.table_idx):
        rows = list(table)[-_FOOT_ROWS:]
        foot.taxes.update(row.position for row in rows if not is_charge(row.label))
        for i, row in enumerate(rows[:-2]):
            added = sum(between.value for between in rows[i + 1 : -1])
            if row.value + added == rows[-1].value and 0 < 100 * added <= row.value * HIGHEST_RATE_PCT:
                foot.subtotals.add(row.position)
    return foot
