"""Measures labelling on a tenant's own books, with no gold: merge proven lines, hide the originals, label again."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle, islice, starmap
from zlib import crc32

from rowledger.core.records import CompanyList
from rowledger.documents import Document
from rowledger.evaluation.merged_lines import MERGES, Merged, Source, merge, source_of
from rowledger.labelling import label_tenant
from rowledger.matching.figures import billed_items
from rowledger.results import DEFAULT_THRESHOLD, Labelled, Status
from rowledger.tax.rules import RULES, Basis, TaxRule

SIZES = {"1-5": 5, "6-15": 15, "16-50": 50, "51-150": 150}
_HIDDEN_SHARE = 0.1
_LEAST_ROWS, _MOST_ROWS = 40, 600
"""A tenant's cases hold a tenth of its rows, within these bounds: the rest must still teach, and work stays small."""
_ROUNDS = 2


@dataclass(frozen=True, slots=True)
class BackTestCase:
    """Link counts for one made document. `size` is the band that `row_count` falls in."""

    document_id: str
    row_count: int
    size: str
    line_count: int
    expected: int
    guessed: int
    guessed_right: int
    accepted: int
    accepted_right: int


def back_test(
    documents: Sequence[Document],
    labelled: Sequence[Labelled],
    *,
    threshold: float = DEFAULT_THRESHOLD,
    lists: Sequence[CompanyList] = (),
) -> tuple[BackTestCase, ...]:
    """Make cases from one tenant's labelled documents and label them. Empty if too little was booked one to one."""
    results = {each.document_id: each for each in labelled}
    history = [(each, results[_id(each)]) for each in documents]
    is_ordered = math.fsum(max(-2.0, min(2.0, result.observed.order_evidence)) for _, result in history) > 0
    cases: dict[str, Merged] = {}
    hidden = set()
    # A small tenant has only one case, so tenants must not all start with the same way of merging.
    merges = islice(cycle(MERGES), len(documents) % len(MERGES), None)
    for sources, name in zip(_pools(history), merges, strict=False):
        key = f"back-test/{len(cases):03}/{name}"
        if case := merge(key, sources, MERGES[name], _usual_rule(labelled, sources[0].basis), is_ordered=is_ordered):
            cases[key] = case
            hidden |= {_id(source.document) for source in sources}
    if not cases:
        return ()
    known = [pair for pair in history if _id(pair[0]) not in hidden]
    made = [case.document for case in cases.values()]
    again = label_tenant(made, threshold=threshold, known=known, lists=lists, rounds=_ROUNDS, with_facts=False).labelled
    return tuple(_count(cases[result.document_id], result) for result in again)


def size_band(row_count: int) -> str:
    return next((name for name, most in SIZES.items() if row_count <= most), "151+")


def _id(document: Document) -> str:
    return document.invoice.document_id


def _checksum(document: Document) -> tuple[int, str]:
    return crc32(repr(document.reading.rows).encode()), _id(document)


def _pools(history: Sequence[tuple[Document, Labelled]]) -> Iterator[list[Source]]:
    """Sources for each case. Cases take their sizes from the tenant's own invoices, in proportion to their rows."""
    sizes = sorted(len(billed_items(document.reading)) for document, _ in history)
    of_rows = [size for size in sizes for _ in range(size)]
    budget = min(max(int(_HIDDEN_SHARE * len(of_rows)), _LEAST_ROWS), _MOST_ROWS)
    pools: dict[tuple[object, ...], list[Source]] = defaultdict(list)
    # A checksum orders them, so that the sample is spread over time and the same in every run.
    for source in sorted(filter(None, starmap(source_of, history)), key=lambda each: _checksum(each.document)):
        document = source.document
        pools[document.invoice.currency, document.reading.includes_tax, source.basis].append(source)
    for eighth in cycle((5, 1, 3, 7)):
        pool = max(pools.values(), key=lambda each: sum(len(source.pairs) for source in each), default=[])
        if not pool or budget < 2:
            return
        wanted = min(max(of_rows[len(of_rows) * eighth // 8], 3), budget)
        vendor = pool[0].document.invoice.vendor
        pool.sort(key=lambda source: source.document.invoice.vendor != vendor)
        pooled: list[Source] = []
        while pool and sum(len(source.pairs) for source in pooled) < wanted:
            pooled.append(pool.pop(0))
        # The next case starts from another vendor.
        pool.sort(key=lambda source: source.document.invoice.vendor == vendor)
        count = sum(len(source.pairs) for source in pooled)
        budget -= count
        if count > 1:
            yield pooled


def _usual_rule(labelled: Sequence[Labelled], basis: Basis) -> TaxRule:
    """How the tenant rounds under this basis."""
    shares: Counter[str] = Counter()
    for result in labelled:
        shares.update(result.observed.tax_rules)
    return max((rule for rule in RULES if rule.basis is basis), key=lambda rule: round(shares[rule.name], 6))


def _count(case: Merged, result: Labelled) -> BackTestCase:
    links = [(line.journal_idx, link) for line in result.lines for link in line.all_links]
    guessed = {(line, link.key) for line, link in links}
    accepted = {(line, link.key) for line, link in links if link.status is Status.ACCEPTED}
    count = len(case.links)
    return BackTestCase(
        document_id=result.document_id,
        row_count=count,
        size=size_band(count),
        line_count=len(result.lines),
        expected=count,
        guessed=len(guessed),
        guessed_right=len(guessed & case.links),
        accepted=len(accepted),
        accepted_right=len(accepted & case.links),
    )
