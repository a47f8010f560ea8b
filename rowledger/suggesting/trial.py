"""Tries a model on the latest month, against the rule "code it as this vendor's last invoice"."""

from collections.abc import Iterator, Sequence

from rowledger.core.records import CompanyList, Record
from rowledger.core.text import squeezed
from rowledger.suggesting.grouping import groups_of
from rowledger.suggesting.lessons import Lesson
from rowledger.suggesting.model import Model
from rowledger.suggesting.training import Books, Training

_MOST_INVOICES = 100


class Trial(Record):
    """Of the month's accepted items from vendors seen before, how many got the booked account and department."""

    month: str = ""
    row_count: int = 0
    model_right: int = 0
    baseline_right: int = 0


def train_and_try(books: Books, lists: Sequence[CompanyList] = ()) -> tuple[Model, Trial]:
    """The books come in order of `age`. The trial is of a model that has not learned the latest month."""
    training = Training(books, lists)
    lessons, latest, count = training.lessons, training.latest_month, training.earlier_count
    last = {each.vendor: each for each in lessons[:count]}
    known, marks = [each for each in lessons[count:] if each.vendor in last][-_MOST_INVOICES:], []
    if known:
        model = training.without_latest_month()
        marks = [mark for each in known for mark in _marks(model, each, last[each.vendor])]
    right = [sum(mark[side] for mark in marks) for side in (0, 1)]
    return training.finish(), Trial(month=latest, row_count=len(marks), model_right=right[0], baseline_right=right[1])


def _marks(model: Model, lesson: Lesson, last: Lesson) -> Iterator[tuple[bool, bool]]:
    """The baseline codes a row as the last invoice's row with the same text, or else as its largest line."""
    proposed = {
        piece.row.key: (group.account, group.department)
        for group in groups_of(model, lesson.currency, lesson.items)
        for piece in group.pieces
        if piece.amount == piece.row.amount
    }
    before = {squeezed(row.text): line for row, line in zip(last.items.rows, last.accepted, strict=True) if line}
    largest = max(last.lines, key=lambda line: line.size)
    for row, line in zip(lesson.items.rows, lesson.accepted, strict=True):
        if line:
            yield proposed.get(row.key) == line.coding, before.get(squeezed(row.text), largest).coding == line.coding
