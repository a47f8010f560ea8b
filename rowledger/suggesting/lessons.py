"""What one labelled invoice has to teach, worked out once. Thousands are held, so it keeps little of the invoice."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from decimal import Decimal
from operator import attrgetter
from typing import NamedTuple

from rowledger.core.records import Invoice, JournalLine
from rowledger.documents import Document
from rowledger.history.practice import item_lines
from rowledger.history.taught import taught_by
from rowledger.matching.figures import billed_items
from rowledger.matching.solver import is_searchable
from rowledger.results import CodedRow, Labelled, Observed, Status
from rowledger.suggesting.forecast import Items
from rowledger.tables.rows import Row

Taught = dict[int, tuple[int, float]]
"""As a `Sample` has it."""

_IMPLIED = 0.9
"""That a row in doubt is in one of the lines in doubt."""


class Line(NamedTuple):
    journal_idx: int
    account: str
    department: str
    size: float
    """How large its amount is, as a weight."""

    @property
    def coding(self) -> tuple[str, str]:
        return self.account, self.department


class Lesson(NamedTuple):
    currency: str
    items: Items
    all_lines: Sequence[Line]
    lines: Sequence[Line]
    """The lines of items."""
    accepted: Sequence[Line | None]
    """For each item, its line if the link is accepted."""
    of_accounts: Taught
    of_departments: Taught
    full_lines: frozenset[int]

    @property
    def vendor(self) -> str:
        return self.items.vendor


def age(invoice: Invoice) -> tuple[date, str]:
    """Sorts the oldest first, after those without a date."""
    return invoice.issue_date or date.min, invoice.document_id


def teaching_lines(document: Document, labelled: Labelled) -> list[JournalLine]:
    """The lines of items. An invoice that has none teaches nothing."""
    return item_lines(document, labelled) if is_searchable(document) else []


def lesson_of(document: Document, labelled: Labelled, lines: Sequence[JournalLine], vendor: str) -> Lesson:
    """With its `teaching_lines`."""
    rows = billed_items(replace(document.reading, missing=Decimal(0)))
    all_lines = list(map(_line, document.lines))
    accepted = {
        (link.table_idx, link.row_idx): line
        for line, result in zip(all_lines, labelled.lines, strict=True)
        for link in result.links
        if link.status is Status.ACCEPTED
    }
    of_accounts, full = taught_by(_with_implied(labelled, lines, rows), rows, document.lines, attrgetter("account"))
    return Lesson(
        document.invoice.currency,
        Items(vendor, document.invoice.issue_date, rows),
        all_lines,
        all_lines if len(lines) == len(all_lines) else list(map(_line, lines)),
        [accepted.get(row.key) for row in rows],
        of_accounts,
        taught_by(labelled.observed, rows, document.lines, attrgetter("department"))[0],
        full,
    )


def _line(line: JournalLine) -> Line:
    return Line(line.journal_idx, line.account_item_name, line.section_name, float(abs(line.amount)))


def _with_implied(labelled: Labelled, item_lines: Sequence[JournalLine], rows: Sequence[Row]) -> Observed:
    """With what the journal adds: the rows in doubt have an account too, if all the lines in doubt have the same."""
    observed = labelled.observed
    closed = [each for each in labelled.lines if each.status is Status.ACCEPTED]
    done = {each.journal_idx for each in closed}
    lines = [line for line in item_lines if line.journal_idx not in done]
    if len({line.account_item_name for line in lines}) != 1:
        return observed
    placed = {each.row for each in observed.rows} | {link.key for each in closed for link in each.all_links}
    left = [row.key for row in rows if row.key not in placed]
    more = (CodedRow(row=key, journal_idx=lines[0].journal_idx, account=_IMPLIED, department=0) for key in left)
    return observed.model_copy(update={"rows": (*observed.rows, *more)})
