"""Keeps an answer from reopening links that it has nothing against.

An answer has its vendor's invoices solved again from nothing, since what they taught may have been wrong. The search is
limited and the learning stops early, so links would come and go with every answer.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from rowledger import labelling
from rowledger.core.records import CompanyList
from rowledger.documents import Document, Guidance
from rowledger.labelling import Map, TenantLabels
from rowledger.results import Labelled, Status


def label_as_told(
    documents: Sequence[Document],
    known: Sequence[tuple[Document, Labelled]],
    told: Mapping[str, Guidance],
    earlier: Mapping[str, Labelled],
    lists: Sequence[CompanyList],
    threshold: float,
    map_: Map = map,
) -> TenantLabels:
    """Label a batch under what reviewers have `told`. `earlier` has the results from before they did."""
    label = partial(
        labelling.label_tenant,
        threshold=threshold,
        decided={key: each.rows for key, each in told.items()},
        decided_shares={key: each.share_of for key, each in told.items()},
        ways={key: each.ways for key, each in told.items()},
        lists=lists,
        map_=map_,
    )
    first = label(documents, known=known)
    results = reconsidered(documents, first.labelled, earlier, lambda own, rest: label(own, known=[*known, *rest]))
    return TenantLabels(tuple(results), first.facts)


def reconsidered(
    documents: Sequence[Document],
    results: Sequence[Labelled],
    earlier: Mapping[str, Labelled],
    label: Callable[[Sequence[Document], Sequence[tuple[Document, Labelled]]], TenantLabels],
) -> list[Labelled]:
    """Solve once more, taught by all the new results, each document that has lost an accepted link.

    Its last turn may have come before the others had taught again what it rested on.
    """
    by_id, found = {each.invoice.document_id: each for each in documents}, {each.document_id: each for each in results}
    if weakened := [by_id[key] for key, old in earlier.items() if _accepted(old) - _accepted(found[key])]:
        taught = [(by_id[key], result) for key, result in found.items()]
        found |= {each.document_id: each for each in label(weakened, taught).labelled}
    return list(found.values())


def _accepted(result: Labelled) -> set[tuple[object, ...]]:
    links = ((line.journal_idx, link) for line in result.lines for link in line.all_links)
    return {(idx, link.key) for idx, link in links if link.status is Status.ACCEPTED}
