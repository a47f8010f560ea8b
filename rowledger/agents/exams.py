"""Questions whose answers are known and hidden, from a tenant's settled lines.

A line that adds up in only one way tests nothing. So an exam is an invoice solved again with no history: the lines
that are then open, but that the tenant's other invoices or a reviewer have settled, are as hard as the open ones.
Easier exams, whose lines could trade rows, show whether a model is steady from one invoice to the next. Where the
amounts give every line away, the invoice is repriced so that they no longer do.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from itertools import combinations, islice
from typing import NamedTuple

from rowledger.agents.options import Method
from rowledger.agents.questions import History, Question, age, pose
from rowledger.agents.transcript import Transcript
from rowledger.core.records import JournalLine, RowKey, Table
from rowledger.documents import Document
from rowledger.history.books import coding_of
from rowledger.matching.sharing.plans import stem
from rowledger.matching.solver import solve
from rowledger.matching.verdict import REVIEW
from rowledger.results import Labelled, Status
from rowledger.tables.rows import Reading, Role, Row

_MOST_ROWS = 300
_MOST_TRIED = 120
_SURE = 0.99
_NO_LINE = -1

_Known = dict[int, set[RowKey]]
_Tie = tuple[str, str, str]
"""A row's stem, with its account and department."""


class Exam(NamedTuple):
    """A question, and the rows that some of its lines are known to have."""

    question: Question
    known: _Known
    is_hard: bool = True

    @property
    def rows(self) -> list[Row]:
        """Those whose line is marked."""
        return [row for row in self.question.document.reading.rows if any(row.key in x for x in self.known.values())]

    def marks(self, transcript: Transcript) -> list[bool]:
        """A line that is left open has none."""
        given = {line: set(claim.keys) for line, claim in transcript.claims.items()}
        return [given[line] == rows for line, rows in self.known.items() if given.get(line)]

    def faultless(self) -> Transcript:
        answers = {line: tuple(rows) for line, rows in self.known.items()}
        return Transcript(document_id=self.question.document.invoice.document_id, asked=(), answers=answers)


def exams(solved: Sequence[tuple[Document, Labelled]], threshold: float, *, has_shares: bool) -> Iterator[Exam]:
    """At most one for an invoice, the hard ones first. A bill that is the same every month is one exam."""
    seen = set()
    for exam in _hard_then_easy(solved, threshold, has_shares):
        if (text := replace(exam.question, history=()).text(False)) not in seen:
            seen.add(text)
            yield exam


def _hard_then_easy(solved: Sequence[tuple[Document, Labelled]], threshold: float, has_shares: bool) -> Iterator[Exam]:
    """Easy ones alone would earn nothing, and are not set."""
    history, easy, plain, has_hard = History(solved), [], [], False
    for document, result in islice(_in_turn(solved), _MOST_TRIED):
        every = _known(result)
        # An exam would pay for the open lines too, and throw their answers away.
        if not _is_reviewed(result) and any(line.status is not Status.ACCEPTED for line in result.lines):
            plain.append((document, result))
            continue
        blind = solve(document, None, threshold, is_quick=True)
        question = pose(document, blind, Method.SOLVER_LLM, history, (), has_shares=has_shares)
        known = {line: rows for line, rows in every.items() if line in question.asked}
        is_fair = all(question.settled.get(row, line) == line for line, rows in known.items() for row in rows)
        if known and is_fair:
            has_hard = True
            yield Exam(question.without_history_of(document.reading.rows), known)
        elif open_to_error := _exchangeable(document, result, every):
            asked = tuple(line.journal_idx for line in document.lines)
            easy.append(Exam(Question(document, asked), open_to_error, is_hard=False))
        else:
            plain.append((document, result))
    used: set[_Tie] = set()
    for exam in filter(None, (_repriced(document, result, threshold, used) for document, result in plain)):
        if exam.is_hard:
            has_hard = True
            yield exam
        else:
            easy.append(exam)
    yield from easy if has_hard else ()


def _in_turn(solved: Sequence[tuple[Document, Labelled]]) -> Iterator[tuple[Document, Labelled]]:
    """Reviewed invoices first, then each vendor's in turn from the oldest, so that later runs find them cached."""
    turns, seen = {}, Counter[str]()
    for document, result in sorted(solved, key=lambda pair: age(pair[0])):
        if len(document.lines) > 1 and len(document.reading.rows) <= _MOST_ROWS and _known(result):
            seen[document.invoice.vendor] += 1
            turns[not _is_reviewed(result), seen[document.invoice.vendor], age(document)] = document, result
    return (turns[turn] for turn in sorted(turns))


def _is_reviewed(result: Labelled) -> bool:
    return any(link.method == REVIEW for line in result.lines for link in line.all_links)


def _known(result: Labelled) -> _Known:
    """The solver errs an invoice at a time too, so one doubt among the accepted lines leaves only the reviewed ones."""
    lines = [line for line in result.lines if line.status is Status.ACCEPTED and line.all_links]
    if any(link.confidence < _SURE for line in lines for link in line.all_links):
        lines = [line for line in lines if line.all_links[0].method == REVIEW]
    return {line.journal_idx: {link.key for link in line.all_links} for line in lines}


def _exchangeable(document: Document, result: Labelled, known: _Known) -> _Known:
    """The lines that could trade one or two whole rows with another line and still add up."""
    amounts = {row.key: row.amount or Decimal(0) for row in document.reading.rows}
    sums = {
        line.journal_idx: {sum(amounts[x] for x in keys) for size in (1, 2) for keys in combinations(line.answer, size)}
        for line in result.lines
        if line.journal_idx in known
    }
    counts = Counter(total for own in sums.values() for total in own)
    return {line: known[line] for line, own in sums.items() if any(counts[total] > 1 for total in own)}


def _repriced(document: Document, result: Labelled, threshold: float, used: set[_Tie]) -> Exam | None:
    """One row of each line gets the same price, so that only their meaning tells the lines apart.

    A row is tied once, and `used` gets it: the same question every month would be no further evidence.
    """
    known, items = _known(result), {row.key: row for row in document.reading.rows if row.role is Role.ITEM}
    tied: dict[JournalLine, Row] = {}
    for line, outcome in zip(document.lines, result.lines, strict=True):
        keys = known.get(line.journal_idx, set())
        if outcome.portions or not keys <= items.keys() or coding_of(line) in map(coding_of, tied):
            continue
        taken = set(map(stem, tied.values()))
        rows = (items[key] for key in sorted(keys) if (items[key].amount or 0) > 0 and items[key].fields)
        if row := next((x for x in rows if stem(x) not in taken and (stem(x), *coding_of(line)) not in used), None):
            tied[line] = row
    if len(tied) < 2:
        return None
    used |= {(stem(row), *coding_of(line)) for line, row in tied.items()}
    known = {line.journal_idx: known[line.journal_idx] for line in tied}
    prices = {key: items[key].amount or Decimal(0) for keys in known.values() for key in keys}
    order = [row.key for row in tied.values()]
    prices |= dict.fromkeys(order, max(prices[key] for key in order))
    twin = _priced(document, known, prices)
    left_out = {row.key: _NO_LINE for row in document.reading.rows if row.key not in prices}
    # It is hard unless the rows' order, or a name that they print, gives the answer away.
    is_hard = order != sorted(order) and all(
        line.status is not Status.ACCEPTED for line in solve(twin, None, threshold, is_quick=True).lines
    )
    return Exam(Question(twin, tuple(known), left_out), known, is_hard)


def _priced(document: Document, known: _Known, prices: dict[RowKey, Decimal]) -> Document:
    """Those lines and their rows, with no tax, quantity or total that would show the old prices."""
    rows = {
        row.key: Row(*row.key, row.role, row.text, prices[row.key], heading=row.heading, fields=row.fields)
        for row in document.reading.rows
        if row.key in prices
    }
    tables = []
    for table_idx, table in enumerate(document.invoice.tables):
        cells = {key.row_idx: _cells(row) for key, row in rows.items() if key.table_idx == table_idx}
        header = (*dict.fromkeys(name for own in cells.values() for name in own if name != "amount"), "amount")
        printed = (tuple(cells.get(idx, {}).get(name, "") for name in header) for idx in range(len(table.rows)))
        tables.append(Table(header=header, rows=tuple(printed)))
    lines = tuple(
        line.model_copy(update={"amount": sum(prices[key] for key in keys), "tax_code": "", "currency": ""})
        for line in document.lines
        if (keys := known.get(line.journal_idx))
    )
    invoice = document.invoice.model_copy(update={"tables": tuple(tables), "total": None, "tree": (), "repairs": ()})
    return Document(invoice, lines, Reading(tuple(rows.values())))


def _cells(row: Row) -> dict[str, str]:
    return ({"heading": row.heading} if row.heading else {}) | dict(row.fields) | {"amount": f"{row.amount:f}"}
