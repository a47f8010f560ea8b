"""What must hold of any dataset that is published. Each function lists the offenders."""

import json
from collections.abc import Callable, Iterable, Iterator
from decimal import Decimal
from itertools import groupby
from operator import itemgetter
from typing import TYPE_CHECKING, Any

from resources.executor import Executor
from resources.lending import lend_state
from resources.loading import in_tasks, with_unlabelled
from resources.packing import Inserts, PackedDocument
from resources.paging import Row, paged
from resources.run import Run
from resources.steps.labelling import key_documents, method_key
from rowledger.core.records import RowKey

if TYPE_CHECKING:
    from rowledger.matching.verifier import Verifier

Offenders = list[dict[str, Any]]
_Task = Callable[[], Iterable[tuple[Row, PackedDocument]]]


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
    database.change("checks/claims_to_verify", salt=method_key(run))
    offenders: Offenders = []

    def sound(tasks: Iterable[_Task]) -> Iterator[Inserts]:
        for inserts, wrong in executor.map(_verify, tasks):
            offenders.extend(wrong)
            yield inserts

    with lend_state(database, executor, database.count("claims")) as loan:
        database.insert_all(sound(in_tasks(database, loan, paged(database, "claims"), with_unlabelled)))
    return offenders


def _verify(task: _Task) -> tuple[Inserts, Offenders]:
    from rowledger.matching.verifier import Verifier

    inserts, offenders = Inserts(), []
    for (tenant_id, document_id, key, claims), packed in task():
        ids, verifier = {"tenant_id": tenant_id, "document_id": document_id}, Verifier(packed.unpack())
        lines = groupby(sorted(json.loads(f"[{claims}]"), key=itemgetter(0)), itemgetter(0, 1))
        wrong = [
            ids | {"journal_idx": idx}
            for (idx, is_unprinted), links in lines
            if not _holds(verifier, idx, is_unprinted, links)
        ]
        offenders += wrong
        if not wrong:
            inserts.add("work.verified", **ids, key=key)
    return inserts, offenders


def _holds(verifier: "Verifier", journal_idx: int, is_unprinted: bool, links: Iterable[list[Any]]) -> bool:
    taken = [(RowKey(*row), share and Decimal(share)) for _, _, *row, share in links if row[1] is not None]
    if is_unprinted:
        return not taken and journal_idx in {verifier.document.lines[idx].journal_idx for idx in verifier.unprinted}
    shares = {key: share for key, share in taken if share is not None}
    return verifier.adds_up(journal_idx, [key for key, share in taken if share is None], shares)


def shares_add_up_to_their_row(run: Run, executor: Executor) -> Offenders:
    """A row's shares never exceed it, and come to all of it once the invoice's lines are all accepted."""
    tasks = in_tasks(run.database, None, run.database.rows("checks/shares_to_verify"), with_unlabelled)
    return [each for offenders in executor.map(_misshared, tasks) for each in offenders]


def _misshared(task: _Task) -> Offenders:
    from rowledger.matching.verifier import Verifier

    offenders: Offenders = []
    for (tenant_id, document_id, is_complete, sums), packed in task():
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
