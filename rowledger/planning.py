"""Which of a tenant's documents to solve, in which batches, and which earlier results teach each batch."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import chain, zip_longest
from math import ceil, floor, log
from typing import Literal

from rowledger.results import Labelled, Reason, Status

_BEYOND_LEARNING = {Reason.NO_ROWS, Reason.TOO_LARGE, Reason.UNPROVEN_AMOUNT}
RETRIES_OF_VENDOR = 12
RETRIES_OF_OTHERS = 2
"""For each new or corrected document, so that a night's work follows the night's input and not the history."""
GROWTH_FOR_RETRY = 1.25
"""An open document is also retried once its tenant has grown by this factor, which bounds its retries by a log."""
TEACHERS_OF_VENDOR = 24
TEACHERS_OF_OTHERS = 8
"""For each document that is solved on a night with few new ones. More cost far more than they teach."""
_FEW = 1 / 20
"""Of a tenant's documents. Their teachers would be most of the others from there on."""


@dataclass(frozen=True, slots=True)
class DocumentState:
    """What planning knows of a document."""

    document_id: str
    vendor_key: str
    issue_date: date | None
    codings: Sequence[str]
    """The account and department pairs of its lines."""
    state: Literal["new", "corrected", "cut_short", "open", "settled", "held"]
    tenant_size: int = 0
    """How many documents its tenant had when it was last solved."""


@dataclass(frozen=True, slots=True)
class Batch:
    """Documents that are solved together. Wave 1 learns from wave 0; batches of one wave are independent."""

    wave: int
    document_ids: list[str]
    known_ids: list[str]
    is_narrow: bool = False
    """Taught only by the documents that are nearest to its own, so it knows little of the tenant's other vendors."""


def can_learn(result: Labelled) -> bool:
    """Whether the document has an open line that more history could settle."""
    return any(line.status != Status.ACCEPTED and line.reason not in _BEYOND_LEARNING for line in result.lines)


def plan(entries: Iterable[DocumentState], batch_size: int) -> list[Batch]:
    """The same entries give the same plan in any order. No batch solves or learns from more than `batch_size`."""
    newest_first = sorted(entries, key=lambda each: (each.issue_date or date.min, each.document_id), reverse=True)
    is_narrow = _is_narrow(newest_first)
    chosen = _to_solve(newest_first, is_narrow=is_narrow)
    todo = sorted((each for each in newest_first if each.document_id in chosen), key=lambda each: each.vendor_key)
    known = [each for each in newest_first if each.document_id not in chosen]
    batches = []
    if len(todo) > batch_size > len(known):
        # With little history, a sample across all vendors goes first and teaches the rest.
        stride = ceil(len(todo) / batch_size)
        batches += _batches(0, todo[::stride], known, batch_size)
        known = todo[::stride] + known
        del todo[::stride]
    return batches + _batches(1, todo, known, batch_size, is_narrow=is_narrow)


def _is_narrow(entries: list[DocumentState]) -> bool:
    """Whether a few new documents are all the news, and do not take the tenant past a power of GROWTH_FOR_RETRY."""
    states, size = Counter(each.state for each in entries), len(entries)
    if states["corrected"] or states["cut_short"] or states["new"] >= _FEW * size:
        return False
    return floor(log(size, GROWTH_FOR_RETRY)) == floor(log(size - states["new"], GROWTH_FOR_RETRY))


def _to_solve(entries: list[DocumentState], *, is_narrow: bool) -> set[str]:
    chosen = {each.document_id for each in entries if each.state in ("new", "corrected", "cut_short")}
    changed = [each for each in entries if each.state in ("new", "corrected")]
    if not changed or len(chosen) == len(entries):
        return chosen
    allowance = Counter([each.vendor_key for each in changed] * RETRIES_OF_VENDOR)
    # What a document taught before its correction may have misled its vendor's accepted lines too.
    corrected = {each.vendor_key for each in changed if each.state == "corrected"}
    codings = {coding for each in changed for coding in each.codings}
    related = []
    for each in entries:
        is_open = each.state == "open"
        if allowance[each.vendor_key] and (is_open or (each.state == "settled" and each.vendor_key in corrected)):
            allowance[each.vendor_key] -= 1
            chosen.add(each.document_id)
        elif is_open and not is_narrow and len(entries) >= each.tenant_size * GROWTH_FOR_RETRY:
            chosen.add(each.document_id)
        elif is_open and (shared := len(codings.intersection(each.codings))):
            related.append((-shared / len(each.codings), each.tenant_size, each.document_id))
    return chosen | {document_id for *_, document_id in sorted(related)[: RETRIES_OF_OTHERS * len(changed)]}


def _batches(
    wave: int, todo: list[DocumentState], known: list[DocumentState], batch_size: int, *, is_narrow: bool = False
) -> list[Batch]:
    """Even batches that keep a vendor together, each taught by its vendors' newest documents and then by others."""
    of_vendor: dict[str, list[DocumentState]] = defaultdict(list)
    for each in known:
        of_vendor[each.vendor_key].append(each)
    count = ceil(len(todo) / batch_size)
    batches = []
    for number in range(count):
        own = todo[number * len(todo) // count : (number + 1) * len(todo) // count]
        vendors = Counter(each.vendor_key for each in own)
        if is_narrow:
            histories = [of_vendor[vendor][: TEACHERS_OF_VENDOR * times] for vendor, times in vendors.items()]
            others = _booked_alike(own, [each for each in known if each.vendor_key not in vendors])
        else:
            histories, others = [of_vendor[vendor] for vendor in vendors], known[:batch_size]
        teachers = _first(chain(_in_turn(histories), others), batch_size)
        ids = sorted(each.document_id for each in own), sorted(each.document_id for each in teachers)
        batches.append(Batch(wave, *ids, is_narrow))
    return batches


def _booked_alike(own: list[DocumentState], others: list[DocumentState]) -> list[DocumentState]:
    """The newest with each account and department of `own` in turn, and then the newest of all."""
    having: dict[str, list[DocumentState]] = {coding: [] for each in own for coding in each.codings}
    for each in others:
        for coding in having.keys() & each.codings:
            having[coding].append(each)
    return _first(chain(_in_turn(having.values()), others), TEACHERS_OF_OTHERS * len(own))


def _in_turn(queues: Iterable[list[DocumentState]]) -> Iterator[DocumentState]:
    return (each for turn in zip_longest(*queues) for each in turn if each)


def _first(documents: Iterable[DocumentState], count: int) -> list[DocumentState]:
    """Without repeats."""
    found: dict[str, DocumentState] = {}
    for each in documents:
        if len(found) == count:
            break
        found[each.document_id] = each
    return list(found.values())
