"""What must hold of any dataset that is published. Each function lists the offenders."""

import json
from collections.abc import Callable, Iterable, Iterator
from decimal import Decimal
from itertools import groupby, islice
from typing import TYPE_CHECKING, Any

from resources.executor import Executor
from resources.loading import DOCUMENTS_AT_ONCE, with_documents
from resources.packing import Inserts, PackedDocument
from resources.run import Run
from resources.steps.labelling import key_documents, method_key
from rowledger.core.records import RowKey

if TYPE_CHECKING:
    from rowledger.matching.verifier import Verifier

Offenders = list[dict[str, Any]]
_Row = tuple[Any, ...]
_Claims = list[tuple[PackedDocument, str, str]]
"""Each document with its key, and its accepted lines as JSON."""

_DOCUMENTS_PER_TASK = 200


def no_row_is_linked_twice(run: Run, executor: Executor) -> Offenders:
    """A row linked to two journal lines would be counted twice, as would one that is both linked and shared."""
    return run.database.records("checks/rows_linked_twice")


def every_link_exists(run: Run, executor: Executor) -> Offenders:
    """Each link joins a row that the invoice prints to a line that was booked from it."""
    return run.database.records("checks/dangling_links")


def every_line_has_a_result(run: Run, executor: Executor) -> Offenders:
    """Each journal line has one outcome, worked out from today's inputs, settings and code."""
    key_documents(run)
    return run.database.records("checks/lines_without_result")


def no_unproven_row_is_accepted(run: Run, executor: Executor) -> Offenders:
    """Only a reviewer, who sees the page, can accept a row whose amount may be misread."""
    return run.database.records("checks/unproven_rows_accepted")


def every_accepted_line_adds_up(run: Run, executor: Executor) -> Offenders:
    """An accepted line's rows and shares come to its amount exactly, under a rule that the invoice allows."""
    database = run.database
    with database.transaction():
        [(count,)] = database.rows("checks/claims_to_verify", salt=method_key(run))

    def tasks() -> Iterator[_Claims]:
        for start in range(0, count, DOCUMENTS_AT_ONCE):
            page = database.rows("checks/claims_page", start=start, stop=start + DOCUMENTS_AT_ONCE)
            claims = [(packed, key, lines) for (*_, key, lines), packed in _with_document(run, page)]
            for at in range(0, len(claims), _DOCUMENTS_PER_TASK):
                yield claims[at : at + _DOCUMENTS_PER_TASK]

    offenders: Offenders = []

    def sound() -> Iterator[Inserts]:
        for inserts, wrong in executor.map(_verify, tasks()):
            offenders.extend(wrong)
            yield inserts

    database.insert_all(sound())
    return offenders


def _with_document(run: Run, rows: Iterable[_Row]) -> Iterator[tuple[_Row, PackedDocument]]:
    """The rows begin with a tenant and a document, and are sorted by tenant."""

    def parts() -> Iterator[list[_Row]]:
        for _, own in groupby(rows, lambda row: row[0]):
            while part := list(islice(own, DOCUMENTS_AT_ONCE)):
                yield part

    for part, found in with_documents(run.database, parts(), lambda part: (part[0][0], [row[1] for row in part])):
        yield from ((row, found[row[1]]) for row in part)


def _verify(claims: _Claims) -> tuple[Inserts, Offenders]:
    from rowledger.matching.verifier import Verifier

    inserts, offenders = Inserts(), []
    for packed, key, lines in claims:
        document = packed.unpack()
        ids = {"tenant_id": document.invoice.tenant_id, "document_id": document.invoice.document_id}
        verifier = Verifier(document)
        wrong = [ids | {"journal_idx": line["journal_idx"]} for line in json.loads(lines) if not _holds(verifier, line)]
        offenders += wrong
        if not wrong:
            inserts.add("work.verified", **ids, key=key)
    return inserts, offenders


def _holds(verifier: "Verifier", line: dict[str, Any]) -> bool:
    taken = [(RowKey(*each["row"]), each["share"] and Decimal(each["share"])) for each in line["links"] or ()]
    if line["is_unprinted"]:
        unprinted = {verifier.document.lines[idx].journal_idx for idx in verifier.unprinted}
        return not taken and line["journal_idx"] in unprinted
    shares = {key: share for key, share in taken if share is not None}
    return bool(verifier.verify(line["journal_idx"], [key for key, share in taken if share is None], shares))


def shares_add_up_to_their_row(run: Run, executor: Executor) -> Offenders:
    """A row's shares never exceed it, and come to all of it once the invoice's lines are all accepted."""
    found = _with_document(run, run.database.rows("checks/shares_to_verify"))
    tasks = iter(lambda: list(islice(found, _DOCUMENTS_PER_TASK)), [])
    return [each for offenders in executor.map(_misshared, tasks) for each in offenders]


def _misshared(task: list[tuple[_Row, PackedDocument]]) -> Offenders:
    from rowledger.matching.verifier import Verifier

    offenders: Offenders = []
    for (tenant_id, document_id, is_complete, sums), packed in task:
        shares = {RowKey(table_idx, row_idx): total for table_idx, row_idx, total in sums}
        offenders += [
            {"tenant_id": tenant_id, "document_id": document_id, **key._asdict(), "shared": shares[key]}
            for key in sorted(Verifier(packed.unpack()).misshared([shares], is_complete=is_complete))
        ]
    return offenders


INTEGRITY_CHECKS: tuple[Callable[[Run, Executor], Offenders], ...] = (
    no_row_is_linked_twice,
    every_link_exists,
    every_line_has_a_result,
    no_unproven_row_is_accepted,
    every_accepted_line_adds_up,
    shares_add_up_to_their_row,
)
