"""What a model's word is worth on one tenant's books, from its marks in exams."""

from collections.abc import Iterator

from scipy.special import betaincinv

from rowledger.agents.exams import Exam
from rowledger.agents.transcript import Transcript
from rowledger.core.records import Record

_LINES_OF_AN_INVOICE = 2
"""A model's mistakes come an invoice at a time, so in `right` and `wrong` none counts for more lines than this."""
_HARD_LINES_OF_AN_INVOICE = 6
_ENOUGH_LINES = 48
_MOST_WRONG = 4
_MOST_EXAMS = 48
_QUANTILE = 0.2


class TrackRecord(Record):
    """A model's verified answers in exams. A line that it left open counts neither way."""

    invoices: int = 0
    right: int = 0
    wrong: int = 0
    hard_right: int = 0
    hard_wrong: int = 0
    is_cut_short: bool = False
    """The service or the cap left an exam unanswered, so the next run must carry on."""

    @property
    def reliability(self) -> float:
        """The share of its answers that are right, or more, with four chances in five, on both counts."""
        return min(_at_least(self.right, self.wrong), _at_least(self.hard_right, self.hard_wrong))

    @property
    def weight(self) -> float:
        """The odds that its choice gets. 1 is no say, and 0 is for a model that is wrong more often than right."""
        return 0.0 if self.wrong > self.right else max(1.0, self.reliability / (1 - self.reliability))

    @property
    def is_complete(self) -> bool:
        is_enough = min(self.right, self.hard_right) >= _ENOUGH_LINES
        return is_enough or self.wrong >= _MOST_WRONG or self.invoices >= _MOST_EXAMS

    def needs(self, exam: Exam) -> bool:
        """An easy exam cannot raise the reliability past that on hard lines."""
        return exam.is_hard or _at_least(self.right, self.wrong) <= _at_least(self.hard_right, self.hard_wrong)

    def still_needs(self, exams: Iterator[Exam], most: int) -> tuple[list[Exam], "TrackRecord"]:
        """The exams that would complete it if none were failed, or `most` of them, and what it would then be."""
        record, found = self, list[Exam]()
        while not (record.is_complete or record.is_cut_short or len(found) == most):
            if not (exam := next(filter(record.needs, exams), None)):
                break
            found.append(exam)
            record = record.after(exam, exam.faultless())
        return found, record

    def after(self, exam: Exam, transcript: Transcript) -> "TrackRecord":
        marks = exam.marks(transcript)
        wrong = min(marks.count(False), _LINES_OF_AN_INVOICE)
        hard = sorted(marks)[: _HARD_LINES_OF_AN_INVOICE * exam.is_hard]
        return TrackRecord(
            hard_right=self.hard_right + hard.count(True),
            hard_wrong=self.hard_wrong + hard.count(False),
            invoices=self.invoices + 1,
            right=self.right + min(marks.count(True), _LINES_OF_AN_INVOICE - wrong),
            wrong=self.wrong + wrong,
            is_cut_short=self.is_cut_short or bool(transcript.failure and transcript.failure.is_passing),
        )


def _at_least(right: int, wrong: int) -> float:
    return float(betaincinv(right + 1, wrong + 1, _QUANTILE))
