"""Decides what to ask a model about a tenant's books: what settles most, with exams mixed in, until nothing is open."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import islice, tee
from math import ceil

from rowledger.agents.bundles import Bundle, of_vendor, with_exams
from rowledger.agents.exams import Exam, exams
from rowledger.agents.lessons import lessons
from rowledger.agents.merging import accepted_count, carry, overruling, replace_answers, weigh
from rowledger.agents.options import Method
from rowledger.agents.prompts import Prompt
from rowledger.agents.questions import History, Question, age, pose
from rowledger.agents.track_record import TrackRecord
from rowledger.agents.transcript import Insight, Transcript
from rowledger.core.records import CompanyList
from rowledger.core.vendors import vendor_id
from rowledger.documents import Document
from rowledger.labelling import label_tenant
from rowledger.matching.solver import Answers
from rowledger.results import Labelled, Status
from rowledger.tables.rows import Role

_EXAMS_AT_ONCE = 8
"""For each vendor that is asked before the model has a weight, or in all if each exam takes a request."""
_INVOICES_A_TURN = 4
"""A vendor gets a turn for every so many open invoices, and one at least."""
_CHECKED_LINES = 3
_OVERHEAD_ROWS = 40
"""What the instructions and the reasoning of any request cost, in rows."""
_MOST_TURNS = 4
"""Of asking about one invoice of each vendor. All that is still open is then asked at once."""
_ROUNDS = 3
"""In which the invoices that an answer has settled teach the others."""
_MOST_IN_VAIN = 2
"""Answers that settle no line of a vendor's other invoices, after which those are all asked about."""


@dataclass(eq=False)
class Consultation:
    """The invoices `ids` of one tenant. `solved` holds them and others that teach;

    `decided` and `ways` are what reviewers have said, as `label_tenant` takes them.
    With `has_fallback`, the solver stands in where a model that works alone fails.
    """

    tenant_id: str
    solved: Sequence[tuple[Document, Labelled]]
    ids: Sequence[str]
    method: Method
    prompt: Prompt
    threshold: float
    decided: Mapping[str, Answers] = field(default_factory=dict)
    lists: Sequence[CompanyList] = ()
    ways: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    has_fallback: bool = True

    def __post_init__(self) -> None:
        self._pairs = {result.document_id: (document, result) for document, result in self.solved}
        self.results = {key: self._pairs[key][1] for key in self.ids}
        self.transcripts: dict[str, Transcript] = {}
        self.exam_transcripts: list[Transcript] = []
        self.record = TrackRecord()
        self._taught = dict(self._pairs)
        self._in_vain, self._turns = Counter[str](), Counter[str]()
        self._passed: list[Exam] = []
        self._lessons: dict[str, list[tuple[str, Insight]]] = {}
        self._fresh: list[str] = []

    @cached_property
    def questions(self) -> dict[str, Question]:
        """What the solver left open, oldest first."""
        keys = sorted(self.ids, key=lambda key: age(self._pairs[key][0]))
        posed = (self._pose(key, self.solvers(key)) for key in keys)
        return {each.document.invoice.document_id: each for each in posed if each.asked}

    @cached_property
    def needs_weight(self) -> bool:
        """Whether any link hangs on the model's word."""
        return not self.method.is_alone and not all(map(self._is_lost, self.questions))

    def exams_due(self, most: int) -> tuple[list[Exam], TrackRecord]:
        """Takes the next exams for requests of `most` invoices, and gives the record that they would earn."""
        return self.record.still_needs(self._exams[0], _EXAMS_AT_ONCE * most)

    def solvers(self, key: str) -> Labelled:
        return self._pairs[key][1]

    def gained(self, key: str) -> int:
        """Accepted links, less the solver's."""
        return accepted_count(self.results[key]) - accepted_count(self.solvers(key))

    def insights(self) -> Iterator[tuple[str, Insight]]:
        """With the invoice that showed each. A model with no say has only what the verifier has proved."""
        for key, transcript in sorted(self.transcripts.items()):
            yield from ((key, x) for x in transcript.insights if self._weight(transcript) > 1 or x.kind == "misread")
        for own in self._lessons.values():
            yield from (pair for pair in own if pair[1] not in self.transcripts[pair[0]].insights)

    def due(
        self, most: int, exams: Sequence[Exam] = (), hoped: TrackRecord | None = None
    ) -> list[tuple[float, Bundle]]:
        """This turn's requests, each with the open rows that it may settle for each row that it sends.

        While there are `exams`, only a few vendors are asked, to carry them, and as if they had earned `hoped`.
        """
        record, busy = hoped or self.record, set(map(self._vendor, self._fresh))
        waiting = self._waiting() if record.weight and not (exams and most == 1) else {}
        found = [x for name, keys in waiting.items() if name not in busy for x in self._due(name, keys, record, most)]
        if not exams:
            return found
        hosts = [bundle for _, bundle in sorted(found, key=lambda x: -x[0])[: ceil(len(exams) / _EXAMS_AT_ONCE)]]
        return [(float("inf"), bundle) for bundle in with_exams(hosts, exams, most)]

    def hear(self, asked: Question | Exam, transcript: Transcript) -> None:
        if isinstance(asked, Exam):
            self.record = self.record.after(asked, transcript)
            self.exam_transcripts.append(transcript)
            if (marks := asked.marks(transcript)) and all(marks):
                self._passed.append(asked)
        else:
            self.transcripts[transcript.document_id] = transcript
            self._fresh.append(transcript.document_id)

    def end_turn(self) -> dict[str, Transcript]:
        """Gives the answers that have not been weighed."""
        fresh, self._fresh = {key: self.transcripts[key] for key in sorted(self._fresh)}, []
        for counts in (self._turns, self._in_vain):
            counts.update({self._vendor(key) for key in fresh})
        return fresh

    def conclude(self) -> None:
        """Weigh this turn's answers, and let the solver carry them to the invoices that are still waiting."""
        fresh, name, is_trusted = self.end_turn(), self.method.proposer, self._trusts(self.record)
        alone = {
            x: each for x, each in fresh.items() if self.method.is_alone and not (each.failure and self.has_fallback)
        }
        if alone:
            self.results |= replace_answers(
                self.solved, alone, name, threshold=self.threshold, decided=self.decided, lists=self.lists
            )
        for key in fresh.keys() - alone:
            document, claims, weight = self._pairs[key][0], fresh[key].claims, self._weight(fresh[key])
            merge = partial(weigh, document, claims=claims, weight=weight, method=name, threshold=self.threshold)
            if weight:
                self.results[key] = overruling(self.results[key], merge) if is_trusted else merge(self.results[key])
        if not (is_trusted and fresh):
            return
        waiting = self._waiting()
        teachers = [key for key in fresh if self.gained(key) > 0 and self._vendor(key) in waiting]
        for vendor in sorted({*map(self._vendor, teachers)}):
            answered = (key for key in self.questions if key in self.transcripts and self._vendor(key) == vendor)
            self._lessons[vendor] = list(lessons([(self._pairs[key][0], self.results[key]) for key in answered]))
        for result in self._solve_again(teachers):
            self._taught[result.document_id] = self._pairs[result.document_id][0], result
        for result in self._solve_again([key for each in {*map(self._vendor, teachers)} for key in waiting[each]]):
            key, before = result.document_id, self.results[result.document_id]
            merge = partial(carry, self._pairs[key][0], again=result, reliability=self.record.reliability, method=name)
            self.results[key] = overruling(before, merge)
            self._taught[key] = self._pairs[key][0], result
            if self.results[key] != before:
                self._in_vain[self._vendor(key)] = 0

    def _due(self, vendor: str, keys: list[str], record: TrackRecord, most: int) -> Iterator[tuple[float, Bundle]]:
        gains, is_trusted = {key: self._open_rows(key) for key in keys}, self._trusts(record)
        turns = _MOST_TURNS if most == 1 else min(_MOST_TURNS, self._open_invoices[vendor] // _INVOICES_A_TURN - 1)
        if is_trusted and self._turns[vendor] < turns and self._in_vain[vendor] < _MOST_IN_VAIN:
            # The oldest of the larger ones, so that a new invoice seldom changes which reply is needed.
            gains = {next(key for key in keys if 2 * gains[key] > max(gains.values())): sum(gains.values())}
        posed = [self._pose(x, self.results[x], may_overrule=True) if is_trusted else self.questions[x] for x in gains]
        for bundle in of_vendor(posed, self._spares(vendor) if record.weight > 1 and most > 1 else (), most):
            gain = sum(gains[each.document.invoice.document_id] for each in bundle.questions)
            yield gain / (sum(len(x.rows(False)) + len(x.asked) for x in bundle.questions) + _OVERHEAD_ROWS), bundle

    @cached_property
    def _open_invoices(self) -> Counter[str]:
        return Counter(map(self._vendor, self.questions))

    @cached_property
    def _exams(self) -> tuple[Iterator[Exam], ...]:
        """Once to be set, and once to take checks from."""
        return tee(exams(self.solved if self.needs_weight else (), self.threshold, has_shares=self.prompt.is_brief))

    @cached_property
    def _first_exams(self) -> list[Exam]:
        return list(islice(self._exams[1], _EXAMS_AT_ONCE))

    def _spares(self, vendor: str) -> list[Exam]:
        """Best are those that the model has passed, with lines enough to go wrong in.

        Another vendor's cost this one none of its history, and a short one few tokens.
        """

        def rank(exam: Exam) -> tuple[bool, int, bool, int]:
            is_own = self._vendor(exam.question.document.invoice.document_id) == vendor
            return exam not in self._passed, -min(len(exam.known), _CHECKED_LINES), is_own, len(exam.rows)

        return sorted(self._first_exams, key=rank)

    @cached_property
    def _history(self) -> History:
        """The solver's alone: a model's own answers are no evidence for it."""
        return History(self.solved)

    def _pose(self, key: str, result: Labelled, *, may_overrule: bool = False) -> Question:
        document, decided, has_shares = self._pairs[key][0], self.decided.get(key, ()), self.prompt.is_brief
        return pose(
            document, result, self.method, self._history, decided, has_shares=has_shares, may_overrule=may_overrule
        )

    def _trusts(self, record: TrackRecord) -> bool:
        return record.weight > 1 and record.reliability >= self.threshold

    def _weight(self, transcript: Transcript) -> float:
        return 0 if transcript.is_doubted else self.record.weight

    def _solve_again(self, keys: Sequence[str]) -> Sequence[Labelled]:
        """With every accepted line held fast, and the model's facts as a list."""
        if not keys:
            return ()
        sure = {
            key: [x for x in self.results[key].lines if x.status is Status.ACCEPTED and x.all_links] for key in keys
        }
        return label_tenant(
            [self._pairs[key][0] for key in keys],
            threshold=self.threshold,
            known=list(self._taught.values()),
            decided={
                key: {**self.decided.get(key, {}), **{x.journal_idx: x.answer for x in sure[key]}} for key in keys
            },
            decided_shares={key: {x.journal_idx: x.portion_of for x in sure[key] if x.portions} for key in keys},
            lists=[*self.lists, *self._facts()],
            ways=self.ways,
            rounds=_ROUNDS,
        ).labelled

    def _facts(self) -> Iterator[CompanyList]:
        for kind in ("account", "department"):
            if records := sorted({(each.subject, each.value) for _, each in self.insights() if each.kind == kind}):
                yield CompanyList(
                    source_file=self.method.proposer,
                    tenant_id=self.tenant_id,
                    header=("text", kind),
                    records=tuple(records),
                    key_columns=("text",),
                    trust=self.record.reliability,
                ).model_copy(update={f"{kind}_column": kind})

    def _waiting(self) -> dict[str, list[str]]:
        """By vendor, the invoices that are still open, have not been asked about, and are worth it."""
        found: dict[str, list[str]] = defaultdict(list)
        lost: dict[str, list[str]] = defaultdict(list)
        for key in self.questions:
            if self._open_lines(key) and key not in self.transcripts:
                (lost if self._is_lost(key) else found)[self._vendor(key)].append(key)
        # The row may only have been misread. That would recur, so any one invoice of the vendor can show it.
        asked = set(map(self._vendor, self.transcripts))
        return {vendor: keys[:1] for vendor, keys in lost.items() if vendor not in asked} | found

    def _open_lines(self, key: str) -> int:
        lines = (line for line in self.results[key].lines if line.journal_idx in self.questions[key].asked)
        return sum(self.method.is_alone or line.status is not Status.ACCEPTED for line in lines)

    def _is_lost(self, key: str) -> bool:
        """Whether all that is open is the line with a row that is not printed, which no answer gets accepted."""
        return not self.method.is_alone and bool(self._pairs[key][0].reading.missing) and self._open_lines(key) == 1

    def _open_rows(self, key: str) -> int:
        items = sum(row.role is Role.ITEM for row in self._pairs[key][0].reading.rows)
        return items if self.method.is_alone else max(1, items - accepted_count(self.results[key]))

    def _vendor(self, key: str) -> str:
        return vendor_id(self._pairs[key][0].invoice.vendor) or key
