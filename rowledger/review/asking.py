"""The questions of one release, and what replies and decisions settle before the next run."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from threading import Lock
from typing import NamedTuple

from rowledger.core.text import fold
from rowledger.core.vendors import vendor_id
from rowledger.results import Labelled
from rowledger.review.cases import Case
from rowledger.review.decisions import Decision, Key, Reply, by_document, not_undone
from rowledger.review.foreseeing import foresee
from rowledger.review.lines import OpenLine, open_lines
from rowledger.review.questions import Question, questions
from rowledger.review.queue import OpenInvoice
from rowledger.review.release import CurrentRelease
from rowledger.review.teaching import replies_by_tenant, standing_replies, subject

MOST_VENDORS = 20
MOST_INVOICES = 24
"""Of each vendor, the newest."""

_Vendor = tuple[str, str]


class _News(NamedTuple):
    """What reviewers have said of a tenant since the release, and its vendors that the page asks about."""

    replies: Sequence[Reply]
    decided: Mapping[Key, Sequence[Decision]]
    vendors: Sequence[_Vendor]


class Asking:
    """Looks at the vendors with most open rows, so that its work does not grow with the store."""

    def __init__(self, release: CurrentRelease, invoices: Sequence[OpenInvoice]) -> None:
        self._release, self._manifest, self._lock = release, release.manifest(), Lock()
        self._open_rows = Counter[_Vendor]()
        for each in invoices:
            if each.reasons and each.vendor_invoice_count > 1:
                self._open_rows[each.tenant_id, vendor_id(each.vendor)] += len(each.open_rows) + len(each.reasons)
        self._cases: dict[_Vendor, list[Case]] = {}
        self._texts: dict[_Vendor, str] = {}
        self._asked: dict[_Vendor, tuple[object, list[Question], list[OpenLine]]] = {}
        self._applied: dict[str, _News | None] = {}
        self._grounds: dict[str, set[str]] = {}
        """The decisions that stood when each tenant was last labelled."""
        self._keeping = Lock()
        self.foreseen: dict[Key, Labelled] = {}

    def questions(self, log: Sequence[Decision], tenant_id: str = "") -> tuple[list[Question], list[OpenLine]]:
        """And the open lines of the same vendors. Of each, the one that should settle most comes first."""
        decisions, found, lines = by_document(log), [], []
        replies = {key: reply for key, (_, reply) in standing_replies(log).items()}
        for vendor, cases in self._load(tenant_id).items():
            texts = self._texts[vendor]
            own = [reply for key, reply in replies.items() if key[0] == vendor[0] and _names(reply, vendor[1], texts)]
            state = own, self._applied.get(vendor[0]), [decisions.get(case.key) for case in cases]
            if vendor not in self._asked or self._asked[vendor][0] != state:
                current = self._under(cases, decisions)
                asked = questions(current, replies)
                self._asked[vendor] = state, asked, open_lines(current, asked)
            found += self._asked[vendor][1]
            lines += self._asked[vendor][2]
        best: dict[tuple[str, ...], Question] = {}
        for each in sorted(found, key=lambda each: -round(each.worth, 6)):
            best.setdefault(subject(each.tenant_id, each.topic), each)
        return list(best.values()), sorted(lines, key=lambda each: -round(each.worth, 6))

    def is_behind(self, log: Sequence[Decision]) -> bool:
        return any(self._due(log))

    def foresee(self, log: Sequence[Decision]) -> None:
        """Label again what new replies and decisions bear on. The next run does so for good."""
        decisions, replies = by_document(log), replies_by_tenant(log)
        for tenant_id, news in list(self._due(log)):
            seen = {}
            if news:
                shown = {case.key for vendor in news.vendors for case in self._cases[vendor]}
                own = (each[:2] for each in self._release.index().invoices if each.tenant_id == tenant_id)
                found = self._release.cases(sorted(shown.union(islice(own, self._manifest.batch_size))))
                cases = [case.under(decisions.get(case.key, ())) for case in found]
                changed = {*news.decided, *(case.key for case in cases if _is_named(case, news.replies))}
                lists, threshold = self._release.lists(tenant_id), self._manifest.threshold
                results = foresee(cases, changed, replies.get(tenant_id, []), lists, threshold)
                seen = {key: each for each in results if (key := (tenant_id, each.document_id)) in shown}
            self._keep(tenant_id, news, seen, {each.id for each in not_undone(log) if each.tenant_id == tenant_id})

    def forget_undone(self, log: Sequence[Decision]) -> None:
        """What an undone answer settled is open again at once, and not only when the slow work is done."""
        standing = {each.id for each in not_undone(log)} if self.foreseen else None
        for tenant_id, grounds in list(self._grounds.items()):
            if standing is not None and not grounds <= standing:
                self._keep(tenant_id, None, {}, set())

    def _keep(self, tenant_id: str, news: _News | None, seen: Mapping[Key, Labelled], grounds: set[str]) -> None:
        with self._keeping:
            self.foreseen = {**{key: each for key, each in self.foreseen.items() if key[0] != tenant_id}, **seen}
            self._applied[tenant_id], self._grounds[tenant_id] = news, grounds

    def settled_count(self, log: Sequence[Decision], tenant_id: str = "") -> int:
        """The lines that are open in the release, and that replies and other lines' decisions have settled since."""
        decisions = by_document(log)
        own = (cases for vendor, cases in list(self._cases.items()) if tenant_id in ("", vendor[0]))
        return sum(len(case.settled) for cases in own for case in self._under(cases, decisions) if case.foreseen)

    def _due(self, log: Sequence[Decision]) -> Iterator[tuple[str, _News | None]]:
        since, fresh = self._manifest.decided_until, defaultdict(list)
        for decision, reply in standing_replies(log).values():
            if reply.periods and decision.at >= since:
                fresh[decision.tenant_id].append(reply)
        for tenant_id in fresh:
            self._load(tenant_id)
        now, then = by_document(log), by_document([each for each in log if each.at < since])
        decided = defaultdict[str, dict[Key, list[Decision]]](dict)
        for key in (key for key in now | then if now.get(key) != then.get(key)):
            decided[key[0]][key] = now.get(key, [])
        loaded = defaultdict(list)
        for vendor in list(self._texts):
            loaded[vendor[0]].append(vendor)
        for tenant_id, vendors in loaded.items():
            is_touched = any(case.key in decided[tenant_id] for vendor in vendors for case in self._cases[vendor])
            news = _News(fresh[tenant_id], decided[tenant_id], vendors) if fresh[tenant_id] or is_touched else None
            if news != self._applied.get(tenant_id):
                yield tenant_id, news

    def _under(self, cases: Sequence[Case], decisions: Mapping[Key, Sequence[Decision]]) -> list[Case]:
        return [case.under(decisions.get(case.key, ()), self.foreseen.get(case.key)) for case in cases]

    def _load(self, tenant_id: str) -> dict[_Vendor, list[Case]]:
        """Each vendor's invoices, oldest first."""
        wanted = [vendor for vendor, _ in self._open_rows.most_common() if tenant_id in ("", vendor[0])][:MOST_VENDORS]
        with self._lock:
            keys: dict[_Vendor, list[Key]] = {vendor: [] for vendor in wanted if vendor not in self._cases}
            for each in self._release.index().invoices if keys else ():
                own = keys.get((each.tenant_id, vendor_id(each.vendor)))
                if own is not None and len(own) < MOST_INVOICES:
                    own.insert(0, (each.tenant_id, each.document_id))
            found = {case.key: case for case in self._release.cases([key for own in keys.values() for key in own])}
            for vendor, own in keys.items():
                cases = self._cases[vendor] = [found[key] for key in own if key in found and found[key].labelled]
                self._texts[vendor] = _texts(cases)
        return {vendor: self._cases[vendor] for vendor in wanted}


def _texts(cases: Sequence[Case]) -> str:
    rows = (row for case in cases for row in case.stored.reading.rows)
    return " ".join(map(fold, {text for row in rows for text in (row.heading, *(text for _, text in row.fields))}))


def _names(reply: Reply, vendor: str, texts: str) -> bool:
    if reply.topic.kind == "way":
        return vendor_id(reply.topic.vendor) == vendor
    return fold(reply.topic.text) in texts


def _is_named(case: Case, replies: Sequence[Reply]) -> bool:
    vendor, texts = vendor_id(case.stored.invoice.vendor), _texts([case]) if replies else ""
    return any(_names(reply, vendor, texts) for reply in replies)
