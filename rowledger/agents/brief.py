"""Questions as format 2 sends them: a record to a line, with nothing said twice."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from decimal import Decimal

from rowledger.agents.questions import Question, stem_of
from rowledger.agents.spans import write_spans
from rowledger.core.records import RowKey
from rowledger.matching.sharing.plans import stem
from rowledger.tables.rows import LINKABLE, Role, Row

_FIGURE = re.compile(r"\d[\d,.]*")
_MOST_UNLIKE = 6
"""Earlier rows that the invoice does not have, which show only how the vendor is booked."""


def brief(questions: Sequence[Question], is_read: bool) -> str:
    """Each line starts with our own words and a cell can neither end it nor hold a bar, so none can pass for ours."""
    records: list[str] = []
    told: dict[str, list[Mapping[str, str]]] = defaultdict(list)
    for number, question in enumerate(questions, 1):
        invoice = question.document.invoice
        records.append(_record(f"invoice {number}" if questions[1:] else "invoice", (invoice.vendor, invoice.currency)))
        if is_read and (missing := question.document.reading.missing):
            records.append(f"rows are missing or misread, worth|{missing:f}")
        earlier = [each for each in _telling(question) if each not in told[invoice.vendor]]
        told[invoice.vendor] += earlier
        records += [*_tables(question, is_read), *_lines(question), *_history(earlier)]
    return "\n".join(records)


def _record(head: object, cells: Iterable[str], above: Sequence[str] = ()) -> str:
    cells = list(cells)
    written = ["^" if len(x) > 2 and [x] == list(above[at : at + 1]) else _cell(x) for at, x in enumerate(cells)]
    return "|".join([str(head), *written]).rstrip("|")


def _cell(text: str) -> str:
    plain = " ".join("".join(char if char.isprintable() else " " for char in text).split())
    return "'^'" if plain == "^" else plain.replace("|", "¦")


def _tables(question: Question, is_read: bool) -> Iterator[str]:
    reading = question.document.reading
    read = {row.key: row for row in reading.rows} if is_read else {}
    has_rates = len({row.rate_pct for row in reading.rows if row.role is Role.ITEM}) > 1
    for table_idx, table in enumerate(question.document.invoice.tables):
        keys = [key for idx in range(len(table.rows)) if question.is_shown(key := RowKey(table_idx, idx))]
        keys = _without_spent_headings(keys, read)
        if keys:
            yield _record(f"table {table_idx}", table.header or ())
        above: Sequence[str] = ()
        for key in keys:
            cells = table.rows[key.row_idx]
            notes = _notes(question, read[key], cells, has_rates) if key in read else ()
            yield _record(" ".join([str(key.row_idx), *notes]), cells, above)
            # The last cell is mostly the amount, which is added up and so is always written out.
            above = cells[:-1]


def _without_spent_headings(keys: list[RowKey], read: dict[RowKey, Row]) -> list[RowKey]:
    """Of a block whose items are all booked, the heading and the subtotal say nothing."""
    shown, spent, block = set(keys), set(), list[Row]()
    for row in (row for row in read.values() if keys and row.table_idx == keys[0].table_idx):
        block = [row] if row.role is Role.HEADING else [*block, row]
        if row.role is Role.SUBTOTAL:
            items = {each.key for each in block if each.role in LINKABLE}
            if items and shown.isdisjoint(items):
                spent |= {each.key for each in block if each.role in (Role.HEADING, Role.SUBTOTAL)}
            block = []
    return [key for key in keys if key not in spent]


def _notes(question: Question, row: Row, cells: Sequence[str], has_rates: bool) -> Iterator[str]:
    if row.role is not Role.ITEM:
        yield row.role.value
    if row.role not in LINKABLE:
        return
    figures = [figure for cell in cells for figure in _FIGURE.findall(cell)]
    amount = row.amount or Decimal(0)
    if not figures or figures[-1].replace(",", "") != f"{amount:f}":
        yield f"={amount:f}"
    if has_rates and row.rate_pct is not None:
        yield f"{row.rate_pct:f}%"
    if booked := sum(shares.get(row.key, 0) for shares in question.taken.values()):
        yield f"({amount - booked:f} left)"


def _lines(question: Question) -> Iterator[str]:
    lines = question.lines()
    for line in lines:
        line["settled"] = write_spans(line.get("settled", ()))
        line["candidates"] = " or ".join(map(write_spans, line.get("candidates", ())))
    names = ("amount", "currency", "account", "department", "tax_code", "memo", "settled", "candidates")
    columns = [name for name in names if any(line.get(name) for line in lines)]
    yield _record("journal_idx", columns)
    above: list[str] = []
    for line in lines:
        cells = [line.get(name, "") for name in columns]
        yield _record(line["journal_idx"], cells, ["", *above[1:]])
        above = cells


def _telling(question: Question) -> Iterator[Mapping[str, str]]:
    stems = {stem(row) for row in question.document.reading.rows if question.is_shown(row.key)}
    unlike = 0
    for each in question.history:
        is_like = stem_of(each) in stems
        unlike += not is_like
        if is_like or unlike <= _MOST_UNLIKE:
            yield each


def _history(earlier: Iterable[Mapping[str, str]]) -> Iterator[str]:
    booked: dict[tuple[str, str], list[str]] = defaultdict(list)
    for each in earlier:
        booked[each.get("account", ""), each.get("department", "")].append(each.get("row", ""))
    if booked:
        yield "history|account|department|earlier rows"
    for names, rows in booked.items():
        yield _record("", (*names, *rows))
