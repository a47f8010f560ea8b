"""Records that arrive more than once count once; records that contradict each other are set aside."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

from rowledger.core.records import Invoice, JournalLine, RejectedInput
from rowledger.core.text import quoted
from rowledger.pairing.compact_lines import Line

T = TypeVar("T")
K = TypeVar("K", bound=Hashable)


def grouped(records: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups: dict[K, list[T]] = defaultdict(list)
    for record in records:
        groups[key(record)].append(record)
    return dict(groups)


def position(record: Invoice | Line | RejectedInput) -> tuple[str, int]:
    return record.source_file, record.line_number or 0


def set_aside(record: Invoice | JournalLine | Line, reason: str) -> RejectedInput:
    return RejectedInput(source_file=record.source_file, line_number=record.line_number, reason=reason)


def distinct_invoices(invoices: Iterable[Invoice], rejected: list[RejectedInput]) -> list[Invoice]:
    """One invoice for each id. Different invoices under one id are all set aside, as nothing says which is meant."""
    kept = []
    for document_id, copies in sorted(grouped(invoices, lambda invoice: invoice.document_id).items()):
        copies.sort(key=position)
        if len(copies) == 1 or len(set(map(_invoice_content, copies))) == 1:
            kept.append(copies[0])
            rejected += _repeats(copies, f"duplicate id {quoted(document_id)}")
        else:
            reason = f"duplicate id: {len(copies)} invoices have the id {quoted(document_id)}, and they differ"
            rejected += [set_aside(copy, reason) for copy in copies]
    return kept


def distinct_lines(lines: Iterable[Line], rejected: list[RejectedInput]) -> list[Line]:
    """One line for each `journal_idx`, in that order, from the lines of one document or voucher."""
    kept = []
    for index, copies in sorted(grouped(lines, lambda line: line.journal_idx).items()):
        if len(copies) == 1:
            kept += copies
            continue
        copies.sort(key=position)
        owner = quoted(copies[0].document_id or copies[0].voucher_id)
        if len({(line.account_item_name, line.section_name, line.amount) for line in copies}) == 1:
            kept.append(copies[0])
            rejected += _repeats(copies, f"duplicate journal_idx {index} of {owner}")
        else:
            reason = f"duplicate journal_idx: {len(copies)} lines of {owner} have the index {index}, and they differ"
            rejected += [set_aside(copy, reason) for copy in copies]
    return kept


def _repeats(copies: list[Invoice] | list[Line], what: str) -> list[RejectedInput]:
    """Overlap between files is expected; a repeat within the file that is kept is worth a word."""
    first = copies[0]
    reason = f"{what}: the same as line {first.line_number}, and counted once"
    return [set_aside(copy, reason) for copy in copies[1:] if copy.source_file == first.source_file]


def _invoice_content(invoice: Invoice) -> Hashable:
    tables = tuple((table.header, table.rows) for table in invoice.tables)
    return invoice.vendor, invoice.issue_date, invoice.currency, tables
