"""Makes a tenant's model from its labelled books."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from rowledger.core.records import CompanyList, JournalLine
from rowledger.documents import Document
from rowledger.history.books import LABELS
from rowledger.history.cues import cues_of
from rowledger.history.practice import Practice, exchange_rate, observe
from rowledger.results import Labelled
from rowledger.suggesting.counting import Counts
from rowledger.suggesting.lessons import Lesson, Line, Taught, age, lesson_of, teaching_lines
from rowledger.suggesting.model import Model
from rowledger.suggesting.steadiness import Steadiness
from rowledger.vendor_list import VendorFacts

_SORTED = 0.7
"""That a row has its line's account, where the journal shows that the vendor's rows are sorted by account."""


Books = Sequence[tuple[Document, Labelled]]


def train(books: Books, lists: Sequence[CompanyList] = ()) -> Model:
    """Train on one tenant's labelled documents, in any order, and its lists. Only links that are sure teach."""
    return Training(sorted(books, key=lambda each: age(each[0].invoice)), lists).finish()


class Training:
    """Takes the books in order of `age`, so that the model can be tried on the way.

    It holds none of them, so they may be unpacked as they are asked for. Those of the latest month are asked for twice.
    """

    def __init__(self, books: Books, lists: Sequence[CompanyList]) -> None:
        self._books, self._model = books, Model(listed=VendorFacts.of(lists))
        self.latest_month = next((_month(each) for each, result in reversed(books) if teaching_lines(each, result)), "")
        self.lessons: list[Lesson] = []
        self._held_back: list[int] = []
        self._read_books()
        self.earlier_count = len(self.lessons) - len(self._held_back)
        """Of the lessons before the latest month."""
        self._cues = cues_of([each.items.rows for each in self.lessons], [each.vendor for each in self.lessons])
        self._counts = {kind: Counts(self.lessons, self._cues, lists, kind) for kind in LABELS}
        self._model.lists = list(lists) if any(each.listed for each in self._counts.values()) else []

    def without_latest_month(self) -> Model:
        """It knows only the cues of that month, and is good until `finish`."""
        self._forecast(self.lessons[: self.earlier_count])
        # A copy, since a model caches what it derives from its forecasts.
        return self._model.model_copy()

    def finish(self) -> Model:
        model = self._model
        for idx, lesson in zip(self._held_back, self.lessons[self.earlier_count :], strict=True):
            document, labelled = self._books[idx]
            _learn(model, lesson, document, labelled, teaching_lines(document, labelled))
        if self.lessons:
            self._forecast(self.lessons)
        model.steadiness = Steadiness.of(self.lessons, self._cues, model.forecasts)
        return model

    def _read_books(self) -> None:
        model = self._model
        for idx, (document, labelled) in enumerate(self._books):
            model.payable = next((each.offset_account for each in document.lines if each.offset_account), model.payable)
            if lines := teaching_lines(document, labelled):
                vendor = model.listed.id_of(document.invoice.vendor)
                self.lessons.append(lesson := lesson_of(document, labelled, lines, vendor))
                if self.latest_month and _month(document) == self.latest_month:
                    self._held_back.append(idx)
                else:
                    _learn(model, lesson, document, labelled, lines)

    def _forecast(self, lessons: Sequence[Lesson]) -> None:
        model, booked = self._model, [each.lines for each in lessons]
        named = {line.account for lines in booked for line in lines if line.department}
        unnamed = Counter(name for lines in booked for name in {line.account for line in lines} - named)
        model.bare = sorted(name for name, count in unnamed.items() if count > 2 and named)
        model.bare_with = _bare_with(lessons, model.bare) if named else {}
        departments: dict[str, set[str]] = defaultdict(set)
        for lesson in lessons:
            departments[lesson.vendor] |= {line.department for line in lesson.lines}
        # A line says nothing of its rows' department if it has none, or the one that its vendor always gets.
        fixed = {each for each, own in departments.items() if len(own) == 1 and model.vendors[each].invoice_count > 2}
        telling = [[line for line in lines if line.account not in model.bare] for lines in booked]
        sorting = {vendor for vendor in departments if model.answers(vendor, "accounts").get("apart", 0) > 0.8}
        of_accounts = [_of_sorted_accounts(each) if each.vendor in sorting else each.of_accounts for each in lessons]
        of_departments = [
            _of_departments(each, [] if each.vendor in fixed else lines)
            for each, lines in zip(lessons, telling, strict=True)
        ]
        model.forecasts = {
            "account": self._counts["account"].forecast(of_accounts, booked),
            "department": self._counts["department"].forecast(of_departments, telling),
        }


def _bare_with(lessons: Sequence[Lesson], bare: Sequence[str]) -> dict[str, list[str]]:
    """Each vendor's other accounts that have had no department on any of its invoices, and are on two or more."""
    counts, named = Counter[tuple[str, str]](), set()
    for lesson in lessons:
        counts.update({(lesson.vendor, line.account) for line in lesson.lines})
        named |= {(lesson.vendor, line.account) for line in lesson.lines if line.department}
    found = defaultdict(list)
    for (vendor, account), count in sorted(counts.items()):
        if count > 1 and (vendor, account) not in named and account not in bare:
            found[vendor].append(account)
    return dict(found)


def _month(document: Document) -> str:
    return f"{day:%Y-%m}" if (day := document.invoice.issue_date) else ""


def _of_departments(lesson: Lesson, telling: Sequence[Line]) -> Taught:
    kept = {line.journal_idx for line in telling}
    muted = {at for at, line in enumerate(lesson.all_lines) if line.journal_idx not in kept}
    return lesson.of_departments | {row: (at, 0.0) for row, (at, _) in lesson.of_departments.items() if at in muted}


def _of_sorted_accounts(lesson: Lesson) -> Taught:
    raised = {row: (at, _SORTED) for row, (at, sureness) in lesson.of_accounts.items() if 0 < sureness < _SORTED}
    return lesson.of_accounts | raised


def _learn(model: Model, lesson: Lesson, document: Document, labelled: Labelled, lines: Sequence[JournalLine]) -> None:
    observed, practice = observe(document, labelled, lines), model.vendors.get(lesson.vendor) or Practice()
    model.vendors[lesson.vendor] = practice
    if len(lesson.items.rows) > 1:
        observed["lines"] = {"each" if len(lines) >= len(lesson.items.rows) else "fewer": 1.0}
    model.categories.learn(lesson.vendor, lines)
    model.tenant.count(observed)
    practice.count(observed)
    practice.learn(document, labelled, lines)
    model.tenant.currencies |= practice.currencies
    if rate := exchange_rate(document):
        model.exchange_rates[f"{document.invoice.currency}/{document.line_currency(document.lines[0])}"] = rate
