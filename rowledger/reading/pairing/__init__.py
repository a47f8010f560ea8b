"""Gives each voucher of a tenant its invoice."""

from collections.abc import Iterable

from rowledger.reading.options import ReadOptions
from rowledger.reading.pairing.outcome import Candidate, Pair, Pairing, Unpaired
from rowledger.reading.pairing.repeats import distinct_invoices, distinct_lines, grouped, position, set_aside
from rowledger.reading.text import quoted
from rowledger.records import Invoice, JournalLine

__all__ = ["Candidate", "Pair", "Pairing", "Unpaired", "pair"]


def pair(invoices: Iterable[Invoice], lines: Iterable[JournalLine], options: ReadOptions | None = None) -> Pairing:
    """Drop repeats and pair the records of one tenant. The order of the records does not matter."""
    result = Pairing()
    result.invoices = distinct_invoices(invoices, result.rejected)
    known = {invoice.document_id for invoice in result.invoices}
    for document_id, own in sorted(grouped(lines, lambda line: line.document_id).items()):
        if document_id not in known:
            result.rejected += [set_aside(line, f"no invoice has the id {quoted(document_id)}") for line in own]
        elif own := distinct_lines(own, result.rejected):
            result.lines += own
            first = own[0]
            result.pairs.append(
                Pair(
                    tenant_id=first.tenant_id,
                    document_id=document_id,
                    voucher_id=first.voucher_id,
                    basis="id",
                    line_count=len(own),
                )
            )
    result.rejected.sort(key=position)
    return result
