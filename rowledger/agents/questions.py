"""What a model is asked about one invoice."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from decimal import Decimal
from typing import Annotated, Any

from pydantic import BeforeValidator
from pydantic_core import to_json

from rowledger.agents.options import Method
from rowledger.core.records import RowKey
from rowledger.documents import Document
from rowledger.matching.sharing.plans import stem, text_stem
from rowledger.matching.verifier import Shares, Verifier
from rowledger.results import Labelled, LineResult, Reason, Status
from rowledger.tables.rows import Row

Rows = tuple[RowKey, ...]
_Keyed = Annotated[RowKey, BeforeValidator(lambda key: key.split(",") if isinstance(key, str) else key)]
"""As a key of the JSON that goes to the sandbox, a row is text."""

_MOST_HISTORY = 40
_BEYOND_A_MODEL = {Reason.NO_ROWS, Reason.TOO_LARGE, Reason.UNPROVEN_AMOUNT}
"""No answer to such a line could be verified or accepted, so none is paid for."""


@dataclass(frozen=True, slots=True)
class Question:
    """`asked` are the lines to answer, and `settled` the rows whose line may not change."""

    document: Document
    asked: tuple[int, ...]
    settled: Mapping[_Keyed, int] = field(default_factory=dict)
    candidates: Mapping[int, Sequence[Rows]] = field(default_factory=dict)
    history: Sequence[Mapping[str, str]] = ()
    taken: Mapping[int, Mapping[_Keyed, Decimal]] = field(default_factory=dict)
    """The shares of the lines that are not asked about."""

    def is_shown(self, key: RowKey) -> bool:
        return key not in self.settled or self.settled[key] in self.asked

    def rows(self, is_read: bool) -> list[dict[str, Any]]:
        """The rows that are still free, as printed, and with our reading of them if `is_read`."""
        readings = {row.key: row for row in self.document.reading.rows} if is_read else {}
        return [
            {"table_idx": key.table_idx, "row_idx": key.row_idx, "cells": cells} | _reading(readings.get(key))
            for table_idx, table in enumerate(self.document.invoice.tables)
            for row_idx, cells in enumerate(table.rows)
            if self.is_shown(key := RowKey(table_idx, row_idx))
        ]

    def lines(self) -> list[dict[str, Any]]:
        return [
            {"journal_idx": line.journal_idx, "account": line.account_item_name, "amount": f"{line.amount:f}"}
            | _filled(
                currency=line.currency if line.currency != self.document.invoice.currency else None,
                department=line.section_name,
                tax_code=line.tax_code,
                memo=line.memo,
                settled=self.settled_in(line.journal_idx),
                candidates=self.candidates.get(line.journal_idx),
            )
            for line in self.document.lines
            if line.journal_idx in self.asked
        ]

    def settled_in(self, journal_idx: int) -> Rows:
        return tuple(sorted(key for key, line in self.settled.items() if line == journal_idx))

    def without_history_of(self, rows: Iterable[Row]) -> "Question":
        stems = set(map(stem, rows))
        return replace(self, history=[each for each in self.history if stem_of(each) not in stems])

    def text(self, is_read: bool) -> str:
        """JSON with a record on each line, so that no cell can pass for a part of the prompt."""
        invoice = self.document.invoice
        headers = [{"table_idx": idx, "header": each.header} for idx, each in enumerate(invoice.tables) if each.header]
        parts = _filled(
            invoice=[{"vendor": invoice.vendor, "currency": invoice.currency}],
            headers=headers,
            rows=self.rows(is_read),
            lines=self.lines(),
            history=self.history,
        )
        lists = (f'"{name}":[\n' + ",\n".join(map(compact, records)) + "]" for name, records in parts.items())
        return "{" + ",\n".join(lists) + "}"


def stem_of(earlier: Mapping[str, str]) -> str:
    """Of a record of a question's history."""
    return text_stem(earlier.get("row", ""))


def compact(value: object) -> str:
    return to_json(value).decode()


class History:
    """How each vendor's rows were booked, as far as the solver or a reviewer is sure."""

    def __init__(self, labelled: Iterable[tuple[Document, Labelled]]) -> None:
        self._by_vendor: dict[str, list[tuple[Document, Labelled]]] = defaultdict(list)
        for pair in sorted(labelled, key=lambda pair: age(pair[0]), reverse=True):
            self._by_vendor[pair[0].invoice.vendor].append(pair)

    def before(self, document: Document) -> list[dict[str, str]]:
        """Earlier invoices only, so that a new one does not change the requests, and so the cost, of the old."""
        wanted = {row.text for row in document.reading.rows}
        seen: dict[tuple[str, str, str], None] = {}
        vendor = document.invoice.vendor
        earlier = [pair for pair in self._by_vendor[vendor] if vendor and age(pair[0]) < age(document)]
        for other, result in earlier[:12]:
            texts = {row.key: row.text for row in other.reading.rows}
            for line, outcome in zip(other.lines, result.lines, strict=True):
                sure = (link for link in outcome.all_links if link.status is Status.ACCEPTED)
                seen |= dict.fromkeys((texts[link.key], line.account_item_name, line.section_name) for link in sure)
        chosen = sorted(seen, key=lambda each: each[0] not in wanted)[:_MOST_HISTORY]
        return [_filled(row=row, account=account, department=department) for row, account, department in chosen]


def pose(
    document: Document,
    solved: Labelled,
    method: Method,
    history: History,
    decided: Iterable[int],
    *,
    has_shares: bool = False,
    may_overrule: bool = False,
) -> Question:
    """`decided` are the lines that a reviewer has answered, which no method reopens.

    Unless the model can answer with shares, a line that has some stays the solver's.
    With `may_overrule`, the links that are accepted in an asked line are not given as settled.
    """
    closed = set(decided)
    if method.is_alone:
        asked = [line for line in solved.lines if line.reason not in (Reason.NO_ROWS, Reason.TOO_LARGE)]
        kept = [line for line in solved.lines if line.journal_idx in closed]
    else:
        asked = [x for x in solved.lines if x.status is not Status.ACCEPTED and x.reason not in _BEYOND_A_MODEL]
        asked = [line for line in asked if has_shares or not line.portions]
        kept = list(solved.lines)
    asked = [line for line in asked if line.journal_idx not in closed]
    kept = [line for line in kept if not (may_overrule and line in asked)]
    settled = {link.key: line.journal_idx for line in kept for link in line.links if link.status is Status.ACCEPTED}
    sharing = [x for x in kept if x.portions and (not has_shares or x.status is Status.ACCEPTED)]
    taken = {line.journal_idx: line.portion_of for line in sharing if has_shares}
    for line in sharing:
        spent = (key for key in line.portion_of if not has_shares or _is_spent(document, key, taken))
        settled |= dict.fromkeys((*line.answer, *spent), line.journal_idx)
    numbers = tuple(line.journal_idx for line in asked)
    if method.is_alone or not asked:
        return Question(document, numbers, settled, taken=taken)
    candidates = {line.journal_idx: _candidates(line, settled) for line in asked}
    if has_shares:
        verify = Verifier(document).verify
        candidates = {idx: [rows for rows in own if verify(idx, rows)] for idx, own in candidates.items()}
    return Question(document, numbers, settled, candidates, history.before(document), taken)


def _is_spent(document: Document, key: RowKey, taken: Mapping[int, Shares]) -> bool:
    amount = next(row.amount for row in document.reading.rows if row.key == key)
    return sum(shares.get(key, 0) for shares in taken.values()) == amount


def _candidates(line: LineResult, settled: Mapping[RowKey, int]) -> list[Rows]:
    """Sorted, so that their order does not tell the model which the solver prefers."""
    own = {key for key, its in settled.items() if its == line.journal_idx}
    sets = {tuple(sorted(rows)) for rows in (line.answer, *(rival.rows for rival in line.rivals)) if rows}
    return sorted(rows for rows in sets if settled.keys() & rows == own)


def _reading(row: Row | None) -> dict[str, Any]:
    if row is None:
        return {}
    numbers = {"amount": row.amount, "gross": row.gross, "rate_pct": row.rate_pct}
    written = {name: f"{value:f}" for name, value in numbers.items() if value is not None}
    return _filled(role=row.role.value, heading=row.heading, **written)


def _filled(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value}


def age(document: Document) -> tuple[date, str]:
    return document.invoice.issue_date or date.min, document.invoice.document_id
