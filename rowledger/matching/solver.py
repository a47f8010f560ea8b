"""Labels one document: finds the likeliest answer, weighs its rivals, and says which links to trust."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from fractions import Fraction

import numpy as np

from rowledger.core.records import RowKey
from rowledger.documents import Document
from rowledger.matching.attempt import Attempt, Fixed
from rowledger.matching.exploring import explore
from rowledger.matching.figures import billed_items
from rowledger.matching.model import TUNED, Parameters
from rowledger.matching.observing import observe
from rowledger.matching.prior import Prior
from rowledger.matching.recent import RecentVerifiers
from rowledger.matching.sharing.plans import plain_plan
from rowledger.matching.sharing.tax_rows import TaxShares, tax_shares
from rowledger.matching.verdict import Verdict
from rowledger.matching.verifier import Shares, Verifier
from rowledger.results import Labelled, LineResult, Reason, Status

MOST_ROWS = 3_000
MOST_LINES = 1_000
MOST_PAIRS = 1_000_000
"""Rows times lines, which sets the memory that an invoice needs."""
LARGEST_AMOUNT = Decimal(10) ** 13
"""With three decimals and `TICKS`, sums of this size still fit in 64 bits."""

_ZERO = Decimal(0)
_RECENT = RecentVerifiers()

_Amounts = dict[int, dict[int, Fraction]]
Answers = Mapping[int, Sequence[RowKey]]
"""Rows by `journal_idx`. No rows means that nothing explains the line."""


@dataclass(frozen=True, slots=True)
class Given:
    """Answers from outside the solver. Those that the verifier refuses are ignored."""

    decided: Answers = field(default_factory=dict)
    """A reviewer's answers, which are taken as certain."""
    proposed: Answers | None = None
    """Another method's answers, which replace the solver's and get their confidence in the same way."""
    method: str = "solver"
    decided_shares: Mapping[int, Shares] = field(default_factory=dict)
    """The shares of a reviewer's answers, by `journal_idx`. Each of these lines is in `decided` too."""
    earlier: Answers = field(default_factory=dict)
    """Those of an earlier run or round. They compete like any other, but a limited search need not find them again."""


def solve(
    document: Document,
    prior: Prior | None,
    threshold: float,
    given: Given | None = None,
    is_quick: bool = False,
    parameters: Parameters = TUNED,
) -> Labelled:
    """Label a document. Without a prior, every row is as likely to go to one account or department as another."""
    given = given or Given()
    invoice = document.invoice
    verifier = _RECENT.take(document, parameters)
    if verifier is None and (reason := _refusal(document)):
        lines = [
            LineResult(journal_idx=line.journal_idx, status=Status.UNEXPLAINED, reason=reason)
            for line in document.lines
        ]
        return Labelled(tenant_id=invoice.tenant_id, document_id=invoice.document_id, lines=tuple(lines))
    verifier = verifier or Verifier(document, parameters)
    decided = _verified(verifier, given.decided, given.decided_shares)
    tax = tax_shares(verifier, list(decided))
    fixed = _fixed(verifier, decided, tax, given)
    plain = Attempt(verifier, prior or _flat_prior(verifier), plain_plan(verifier, decided), fixed)
    if given.proposed is None:
        attempts, is_explored = explore(plain, fixed, is_quick=is_quick, will_learn=prior is not None)
    else:
        proposed = {line: list(rows) for line, rows in _verified(verifier, given.proposed, {}).items()}
        attempts, is_explored = [plain.run(is_quick=is_quick, proposed=proposed)], True
    verdict = Verdict(attempts, fixed, tax)
    labelled = Labelled(
        tenant_id=invoice.tenant_id,
        document_id=invoice.document_id,
        lines=verdict.line_results(threshold, given.method),
        observed=observe(verdict),
        is_final=is_explored and not any(each.optimum.is_late for each in attempts),
    )
    _RECENT.keep(verifier)
    return labelled


def _fixed(verifier: Verifier, decided: _Amounts, tax: TaxShares | None, given: Given) -> Fixed:
    sharing = dict(tax.by_line) if tax else {}
    for line, rows in decided.items():
        if any(row >= verifier.item_count and amount != verifier.printed[row].amount for row, amount in rows.items()):
            sharing[line] = rows
    return Fixed(
        decided=decided,
        apart=(verifier.unprinted - decided.keys()) | sharing.keys(),
        reserved=frozenset(row for rows in sharing.values() for row in rows),
        hints=[(line, list(rows)) for line, rows in _verified(verifier, given.earlier, {}).items()],
    )


def explained_share(document: Document) -> float:
    """The share of a document's lines that its rows add up to, with no history."""
    lines = solve(document, None, threshold=1.0).lines
    return sum(line.status is not Status.UNEXPLAINED for line in lines) / max(len(lines), 1)


def is_searchable(document: Document) -> bool:
    """Whether the document has rows and lines, and is within the limits."""
    return _refusal(document) is None


def _refusal(document: Document) -> Reason | None:
    items = billed_items(document.reading)
    if not items or not document.lines:
        return Reason.NO_ROWS
    printed = sum(max(abs(row.amount or _ZERO), abs(row.gross or _ZERO)) for row in items)
    largest = max(printed, sum(abs(line.amount) for line in document.lines))
    rows, lines = len(items), len(document.lines)
    is_too_large = rows > MOST_ROWS or lines > MOST_LINES or rows * lines > MOST_PAIRS or largest >= LARGEST_AMOUNT
    return Reason.TOO_LARGE if is_too_large else None


def _flat_prior(verifier: Verifier) -> Prior:
    lines = verifier.document.lines
    shape = (verifier.item_count, len(lines))
    return Prior(
        np.full(shape, 1 / len({line.account_item_name for line in lines})),
        np.full(shape, 1 / len({line.section_name for line in lines})),
    )


def _verified(verifier: Verifier, answers: Answers, shares: Mapping[int, Shares]) -> _Amounts:
    """The answers that verify and take no more of a row than the earlier ones leave, in the journal's order."""
    found: _Amounts = {}
    taken: set[int] = set()
    for line, each in enumerate(verifier.document.lines if answers else ()):
        rows, parts = answers.get(each.journal_idx), shares.get(each.journal_idx, {})
        if rows is None or ((rows or parts) and not verifier.adds_up(each.journal_idx, rows, parts)):
            continue
        own = {row: verifier.printed[row].amount for row in map(verifier.position.__getitem__, rows)}
        if not taken.isdisjoint(own):
            continue
        if parts:
            own |= {verifier.position[key]: verifier.minor(share) for key, share in parts.items()}
            claims = [
                {verifier.rows[row].key: verifier.major(amount) for row, amount in amounts.items()}
                for amounts in (*found.values(), own)
            ]
            if verifier.misshared(claims, is_complete=False):
                continue
        found[line] = own
        taken.update(own)
    return found
