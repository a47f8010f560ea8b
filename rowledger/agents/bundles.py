"""What goes into one request: open invoices of one vendor, with exams among them, unannounced.

Exams in other requests say nothing of what has gone wrong in this one. So a request with too few exams gets some again
as checks, and if it fails them its answers have no say.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from rowledger.agents.exams import Exam
from rowledger.agents.questions import Question
from rowledger.agents.transcript import Transcript
from rowledger.llm.calls import Call, Failure

_CHECKS = 2
_MOST_CHARACTERS = 80_000
"""In the cells of a request about several invoices."""
_PARTS = 4
_NOT_FOR_SIZE = (None, Failure.RATE_LIMIT, Failure.SERVER_ERROR)
_DOUBTED = "the exams in the same request were answered wrongly, so this answer has no say"


@dataclass(frozen=True, slots=True)
class Bundle:
    """`spares` are the exams to take checks from, and `spent` the calls of a larger bundle that failed."""

    questions: tuple[Question, ...] = ()
    exams: tuple[Exam, ...] = ()
    spares: tuple[Exam, ...] = ()
    spent: tuple[Call, ...] = ()

    def __len__(self) -> int:
        return len(self.questions) + len(self.exams)

    @property
    def asked(self) -> list[Question | Exam]:
        return [*self.questions, *self.exams]

    @property
    def checks(self) -> list[Exam]:
        wanted = max(0, _CHECKS - len(self.exams)) if self.questions else 0
        return [each for each in self.spares if each not in self.exams][:wanted]

    def sent(self) -> list[Question]:
        """The questions, the exams and the checks, with no history that would give one's exam away in another."""
        exams = [*self.exams, *self.checks]
        marked = [row for exam in exams for row in exam.rows]
        every = [*self.questions, *(exam.question for exam in exams)]
        return [each.without_history_of(marked) for each in every]

    def heard(self, transcripts: Sequence[Transcript]) -> list[Transcript]:
        """From those of `sent`, one for each of `asked`."""
        count, own = len(self.questions), list(transcripts[: len(self)])
        marks = map(Exam.marks, [*self.exams, *self.checks], transcripts[count:])
        passed = [all(each) for each in marks if each]
        if passed and 2 * sum(passed) <= len(passed):
            own[:count] = (
                x.model_copy(update={"is_doubted": True, "detail": x.detail or _DOUBTED}) for x in own[:count]
            )
        own[0] = own[0].model_copy(update={"calls": (*self.spent, *own[0].calls)})
        return own

    def smaller(self, transcripts: Sequence[Transcript]) -> list["Bundle"]:
        """What to send in its place if it came to nothing, which may have been for its size."""
        if len(transcripts) == 1 or transcripts[0].failure in _NOT_FOR_SIZE or any(x.answers for x in transcripts):
            return []
        count = min(_PARTS, len(self))
        # The exams are dealt on from where the questions end, so that each part is smaller and none is empty.
        parts = [
            Bundle(self.questions[at::count], self.exams[(at - len(self.questions)) % count :: count], self.spares)
            for at in range(count)
        ]
        first = replace(parts[0], spares=self.spares if count > 1 else (), spent=(*self.spent, *transcripts[0].calls))
        return [first, *parts[1:]]


def of_vendor(questions: Sequence[Question], spares: Sequence[Exam], most: int) -> list[Bundle]:
    """As few as hold them. A request has `most` invoices at most, with its checks."""
    return list(_filled([Bundle(questions=(each,)) for each in questions], tuple(spares[: most - 1]), most))


def with_exams(hosts: Sequence[Bundle], exams: Sequence[Exam], most: int) -> list[Bundle]:
    """The exams are dealt out among the hosts, and those that do not fit go by themselves."""
    bundles, left = list(hosts), []
    for exam in exams:
        grown = {at: replace(each, exams=(*each.exams, exam)) for at, each in enumerate(bundles)}
        if fitting := [at for at, each in grown.items() if _fits(each, most)]:
            at = min(fitting, key=lambda at: len(bundles[at].exams))
            bundles[at] = grown[at]
        else:
            left.append(Bundle(exams=(exam,)))
    return [*bundles, *_filled(left, (), most)]


def _filled(singles: Sequence[Bundle], spares: tuple[Exam, ...], most: int) -> Iterator[Bundle]:
    last = Bundle(spares=spares)
    for each in singles:
        grown = Bundle(last.questions + each.questions, last.exams + each.exams, spares)
        if last and not _fits(grown, most):
            yield last
            grown = replace(each, spares=spares)
        last = grown
    if last:
        yield last


def _fits(bundle: Bundle, most: int) -> bool:
    every = [*bundle.questions, *(exam.question for exam in (*bundle.exams, *bundle.checks))]
    cells = (cell for each in every for row in each.rows(False) for cell in row["cells"])
    return len(every) <= most and sum(map(len, cells)) <= _MOST_CHARACTERS
