"""What the next run will make of one tenant's new decisions and replies.

One line can tip a whole vendor, so any short cut would promise other links. This takes the run's own plan and steps.
"""

from collections.abc import Collection, Sequence

from rowledger.core.records import CompanyList
from rowledger.documents import Guidance
from rowledger.planning import DocumentState, can_learn, plan
from rowledger.results import Labelled
from rowledger.review.cases import Case
from rowledger.review.decisions import Key, Reply
from rowledger.review.reconsidering import label_as_told
from rowledger.review.teaching import guidance, lists_of, ways_of
from rowledger.vendor_list import VendorFacts


def foresee(
    cases: Sequence[Case],
    changed: Collection[Key],
    replies: Sequence[Reply],
    lists: Sequence[CompanyList],
    threshold: float,
) -> list[Labelled]:
    """The results of the `changed` invoices and of those that are solved with them. All `cases` teach."""
    earlier = {case.key[1]: case.labelled for case in cases if case.labelled}
    by_id, vendors = {case.key[1]: case for case in cases}, VendorFacts.of(lists)
    states = {key: _state(by_id[key], result, changed, vendors, len(cases)) for key, result in earlier.items()}
    solved = [key for batch in plan(states.values(), len(cases) + 1) for key in batch.document_ids]
    # An invoice that is only tried again starts from its last result.
    known = [(by_id[key].document, earlier[key]) for key in earlier if key not in solved or states[key].state == "open"]
    documents = [by_id[key].document for key in solved]
    told = {key: _told(by_id[key], replies) for key in solved}
    before, every = {key: earlier[key] for key in solved}, [*lists, *lists_of(cases[0].key[0], replies)]
    return list(label_as_told(documents, known, told, before, every, threshold).labelled)


def _told(case: Case, replies: Sequence[Reply]) -> Guidance:
    ways = ways_of(case.document.invoice.vendor, replies)
    return guidance(case.document, case.decisions).model_copy(update={"ways": ways})


def _state(case: Case, result: Labelled, changed: Collection[Key], vendors: VendorFacts, size: int) -> DocumentState:
    invoice = case.stored.invoice
    return DocumentState(
        invoice.document_id,
        vendors.id_of(invoice.vendor),
        invoice.issue_date,
        sorted({f"{line.account_item_name}/{line.section_name}" for line in case.stored.lines}),
        "corrected" if case.key in changed else "open" if can_learn(result) else "settled",
        size,
    )
