"""What a labelled document shows about its tenant's books."""

from collections.abc import Iterator, Sequence, Set
from itertools import product

import numpy as np

from rowledger.core.records import JournalLine
from rowledger.matching.conventions import RULE_NAMES
from rowledger.matching.prior import HABITS, Habit
from rowledger.matching.sharing.names import WHOLE, destination, key_way
from rowledger.matching.sharing.plans import stem
from rowledger.matching.subsets import Floats
from rowledger.matching.verdict import Verdict
from rowledger.matching.weighing import Candidate
from rowledger.results import CodedRow, Observed

_SORTS_BY_ACCOUNT = np.array([habit in (Habit.ONE_TO_ONE, Habit.BY_BOTH, Habit.BY_ACCOUNT) for habit in HABITS], float)
_SORTS_BY_DEPARTMENT = np.array(
    [habit in (Habit.ONE_TO_ONE, Habit.BY_BOTH, Habit.BY_DEPARTMENT) for habit in HABITS], float
)
_SURE = 0.9
"""Only links at least this likely say which line a row is in; the others teach only the invoice's set of names."""


def observe(verdict: Verdict) -> Observed:
    """A row shares its line's account only if the habit sorts by account, or the line is named after the row."""
    best = verdict.best
    pool = best.pool
    coded, habits, sure_lines, full_lines = [], np.zeros(len(HABITS)), [], []
    lines = best.verifier.document.lines
    divided = {line.account_item_name for line in lines if line.section_name}
    # Lines by department are named after their rows. If all have one account, so have the rows.
    least_by_account = _SURE * (len(divided) == 1 < len({line.section_name for line in lines} - {""}))
    for chosen in best.optimum.answer:
        if chosen.by_grouping is not None and (own := _coded_rows(verdict, chosen, divided, least_by_account)):
            habits += pool.habit_shares(chosen)
            sure_lines.append(chosen)
            coded += own
            if len(own) == len(chosen.rows) and len(best.plan.joined[chosen.line]) == 1:
                full_lines.append(own[0].journal_idx)
    printed = [takes for line, takes in enumerate(verdict.takes) if line not in best.verifier.unprinted]
    counts = (printed.count({}), len(printed))
    ways = _ways(verdict)
    if not sure_lines:
        ways.pop(WHOLE, None)
        return Observed(line_counts=counts, ways=_named(list(ways), np.array(list(ways.values()))))
    return Observed(
        rows=tuple(coded),
        habits=_named(HABITS, habits / len(sure_lines)),
        tax_rules=_named(RULE_NAMES, pool.conventions.invoice_rules),
        ways=_named(list(ways), np.array(list(ways.values()))),
        destinations=dict.fromkeys(_destinations(verdict), 1.0),
        full_lines=tuple(full_lines),
        line_counts=counts,
        order_evidence=round(pool.order_evidence(sure_lines), 3),
    )


def _ways(verdict: Verdict) -> dict[str, float]:
    """Only shares that are sure show a way, and only an invoice with no open line shows that none is needed."""
    best, trust = verdict.best, verdict.trust.in_way
    # A new way is doubted for being new. One that meets lines month after month is no longer that.
    least = _SURE * trust
    sure = [
        (row, take.by) for takes in verdict.takes for row, take in takes.items() if take.by and take.sureness >= least
    ]
    keyed = [key_way(stem(best.verifier.rows[row])) for row, by in sure if by in ("key", "units")]
    names = [way for way in best.plan.ways if (keyed if way == "key" else sure)] + keyed
    return dict.fromkeys(names or [WHOLE] * (not best.open_lines and not best.plan.ways), verdict.plan_sureness * trust)


def _destinations(verdict: Verdict) -> Iterator[str]:
    """A column shows one if all its sure pieces have one name, and the rest of their rows do not."""
    best = verdict.best
    lines, sure = best.verifier.document.lines, {}
    for chosen in best.optimum.answer if any(piece.is_minor for piece in best.plan.pieces) else ():
        [line, *others] = best.plan.joined[chosen.line]
        for piece in (best.plan.pieces[at] for at in chosen.rows if chosen.by_grouping is not None and not others):
            if (take := verdict.takes[line].get(piece.row)) and take.sureness >= _SURE:
                sure[piece] = {"account": lines[line].account_item_name, "department": lines[line].section_name}
    rests = {piece.row: names for piece, names in sure.items() if not piece.is_minor}
    for columns, kind in product(
        sorted({piece.columns for piece in sure if piece.is_minor}), ("account", "department")
    ):
        own = [piece for piece in sure if piece.columns == columns]
        name, *other_names = {sure[piece][kind] for piece in own}
        if not other_names and any(piece.row in rests and rests[piece.row][kind] != name for piece in own):
            yield destination(columns, kind, name)


def _coded_rows(verdict: Verdict, chosen: Candidate, divided: Set[str], least_by_account: float) -> list[CodedRow]:
    """`divided` are the accounts that have departments on this invoice."""
    best = verdict.best
    verifier, pieces = best.verifier, best.plan.pieces
    rows = [best.origins[piece] for piece in chosen.rows if not pieces[piece].is_minor]
    if not (sure := list(_sure_rows(verdict, rows, best.plan.joined[chosen.line]))):
        return []
    shares, largest = best.pool.habit_shares(chosen), max(rows, key=verifier.sizes.__getitem__)
    by_account = max(float(shares.dot(_SORTS_BY_ACCOUNT)), least_by_account)
    by_department = float(shares.dot(_SORTS_BY_DEPARTMENT))
    found = []
    for row, sureness, (line, *others) in sure:
        named = 0.0 if row != largest else 1.0 if len(rows) == 1 else 0.7
        account = by_account + (1 - by_account) * named
        department = by_department + (1 - by_department) * named * 0.7
        # A shared row has only the names that all its lines have.
        for other in others:
            account *= other.account_item_name == line.account_item_name
            department *= other.section_name == line.section_name
        # An account that is kept without departments says nothing of whose its rows are.
        if not line.section_name and line.account_item_name not in divided and divided:
            department = 0.0
        account, department = round(sureness * account, 3), round(sureness * department, 3)
        key = verifier.rows[row].key
        found.append(CodedRow(row=key, journal_idx=line.journal_idx, account=account, department=department))
    return found


def _sure_rows(
    verdict: Verdict, rows: Sequence[int], members: Sequence[int]
) -> Iterator[tuple[int, float, list[JournalLine]]]:
    """The rows that these lines surely hold, each with its least sureness and the lines that hold it."""
    verifier = verdict.best.verifier
    for row in dict.fromkeys(rows):
        sureness, holders = 1.0, []
        for line in members:
            if take := verdict.takes[line].get(row):
                sureness = min(sureness, take.sureness)
                holders.append(verifier.document.lines[line])
        if holders and sureness >= _SURE and row != verifier.lost_row:
            yield row, sureness, holders


def _named(names: Sequence[str], shares: Floats) -> dict[str, float]:
    return {str(name): round(share, 3) for name, share in zip(names, shares.tolist(), strict=True) if share >= 0.005}
