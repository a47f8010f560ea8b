"""Whether solving a document again could change its labels."""

import numpy as np

from rowledger.documents import Document
from rowledger.matching.figures import billed_items
from rowledger.matching.prior import Prior
from rowledger.matching.sharing.names import WHOLE
from rowledger.matching.subsets import Flags
from rowledger.results import Labelled, Reason, Status
from rowledger.tables.rows import Role

_SETTLED = 0.995
_MOVED = 0.15
"""The least change in a row's probability of an account or department that counts."""
_MANY_OPEN = 25
_CLEARER = 0.93


def is_settled(document: Document, result: Labelled) -> bool:
    """Whether history has nothing to add: every item is linked beyond doubt, and says what it has to teach."""
    taxes = {row.key for row in document.reading.rows if row.role is Role.TAX}
    return result.is_final and all(
        line.status is not Status.UNEXPLAINED
        and line.reason is not Reason.WORK_LIMIT
        and len(line.all_links) == len(line.answer) + len(line.portions)
        and all(
            link.confidence >= _SETTLED or (link.status is Status.ACCEPTED and link.key in taxes)
            for link in line.all_links
        )
        for line in result.lines
    )


def is_wide_open(document: Document, result: Labelled) -> bool:
    """Whether more than a few ties are left."""
    return (
        len(billed_items(document.reading))
        - len({link.key for line in result.lines for link in line.all_links if link.confidence > 0.9})
        >= 10
    )


def is_worth_solving(document: Document, result: Labelled, old: Prior, new: Prior, was_quick: bool) -> bool:
    """Whether `new` says enough that `old`, the prior behind `result`, did not."""
    if was_quick and (not result.is_final or any(line.reason is Reason.WORK_LIMIT for line in result.lines)):
        return True
    sure = {link.key for line in result.lines for link in line.all_links if link.confidence >= _SETTLED}
    if any(abs(share - old.ways.get(way, 0.0)) > 0.3 for way, share in new.ways.items() if way != WHOLE):
        return True
    is_open = np.array([row.key not in sure for row in billed_items(document.reading)])
    shifts = np.maximum(np.abs(old.account - new.account), np.abs(old.department - new.department))[is_open].max(1)
    if old.rate is not None and new.rate is not None:
        shifts = np.maximum(shifts, np.abs(old.rate - new.rate)[is_open].max(1))
    if is_open.sum() >= _MANY_OPEN and not was_quick:
        # Such a search costs a second, and only a much changed prior can make it come out better.
        return _doubt(new, is_open) < _CLEARER * _doubt(old, is_open) - 2 or bool(shifts.mean() > _MOVED)
    return (
        bool(shifts.max(initial=0) > _MOVED)
        or abs(old.order_log_odds - new.order_log_odds) > 2
        or bool(new.habits) > bool(old.habits)
    )


def _doubt(prior: Prior, rows: Flags) -> float:
    return float(-np.log(prior.account[rows].max(1) * prior.department[rows].max(1)).sum())
