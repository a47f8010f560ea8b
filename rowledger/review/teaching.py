"""Decisions in the form that labelling takes."""

from collections.abc import Iterable, Sequence

from rowledger.core.cache import fingerprint
from rowledger.core.records import CompanyList
from rowledger.core.text import fold
from rowledger.core.vendors import vendor_id
from rowledger.documents import Document, Guidance
from rowledger.matching.sharing.names import SPREADS, spread_way
from rowledger.matching.sharing.plans import text_stem
from rowledger.review.decisions import Decision, Reply, Topic, not_undone
from rowledger.review.standing import judge, standing_corrections

SOURCE = "review/decisions.jsonl"
"""The name under which replies are cited."""
_TRUST = 0.99999
"""Beyond that of any cue, which may have been learned from the months after a move."""
_WAY_TRUST = 0.999


def guidance(document: Document, decisions: Sequence[Decision]) -> Guidance:
    """The answers that stand. The document's reading holds its corrections already."""
    answers = {idx: each.answer for idx, each in sorted(judge(document, decisions).items()) if not each.cause}
    return Guidance(
        rows={idx: answer.rows for idx, answer in answers.items()},
        shares={idx: answer.shares for idx, answer in answers.items() if answer.shares},
        reading=fingerprint(document.reading) if standing_corrections(document, decisions) else "",
    )


def subject(tenant_id: str, topic: Topic) -> tuple[str, ...]:
    """Equal for questions that one reply answers. A text has one owner in the whole tenant; a way is a vendor's."""
    if topic.kind == "way":
        return tenant_id, topic.kind, vendor_id(topic.vendor), text_stem(topic.text)
    return tenant_id, topic.kind, fold(topic.text)


def standing_replies(log: Iterable[Decision]) -> dict[tuple[str, ...], tuple[Decision, Reply]]:
    """The latest on each subject."""
    return {subject(each.tenant_id, each.reply.topic): (each, each.reply) for each in not_undone(log) if each.reply}


def replies_by_tenant(log: Iterable[Decision]) -> dict[str, list[Reply]]:
    found: dict[str, list[Reply]] = {}
    for decision, reply in standing_replies(log).values():
        found.setdefault(decision.tenant_id, []).append(reply)
    return found


def lists_of(tenant_id: str, replies: Sequence[Reply]) -> list[CompanyList]:
    """Who and what each text is for, as lists that are all but certain."""
    lists = []
    for kind in ("department", "account"):
        records = [
            (reply.topic.text, period.value, str(period.since or ""))
            for reply in replies
            if reply.topic.kind == kind
            for period in reply.periods
        ]
        if records:
            table = CompanyList(
                source_file=SOURCE,
                tenant_id=tenant_id,
                header=("text", kind, "since"),
                records=tuple(sorted(records)),
                key_columns=("text",),
                trust=_TRUST,
                is_literal=True,
            )
            lists.append(table.model_copy(update={f"{kind}_column": kind}))
    return lists


def ways_of(vendor: str, replies: Sequence[Reply]) -> dict[str, float]:
    """The probability of each way of spreading the rows that were asked about."""
    return {
        spread_way(by, text_stem(reply.topic.text)): _WAY_TRUST * (by == period.value)
        for reply in replies
        if reply.topic.kind == "way" and vendor_id(reply.topic.vendor) == vendor_id(vendor)
        for period in reply.periods
        for by in SPREADS
    }
