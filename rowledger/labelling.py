"""Labels one tenant's documents: solve, learn from what is proven, and solve again until nothing improves."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from rowledger.core.errors import InputError
from rowledger.core.records import CompanyList
from rowledger.documents import Document
from rowledger.history.books import NOTHING_OBSERVED, Books
from rowledger.history.monthly_sums import Case, Decoded, decode, informed
from rowledger.history.progress import is_settled, is_wide_open, is_worth_solving
from rowledger.matching.model import TUNED, Parameters
from rowledger.matching.prior import Prior
from rowledger.matching.solver import Answers, Given, is_searchable, solve
from rowledger.matching.verifier import Shares
from rowledger.results import DEFAULT_THRESHOLD, Fact, Labelled, LineResult

MOST_ROUNDS = 5

Map = Callable[[Callable[[Any], Any], Sequence[Any]], Iterable[Any]]


@dataclass(frozen=True, slots=True)
class TenantLabels:
    """A result for each document, in the order of their ids, and what was learned on the way."""

    labelled: tuple[Labelled, ...]
    facts: tuple[Fact, ...]


class _Task(NamedTuple):
    document: Document
    prior: Prior | None
    threshold: float
    given: Given
    is_quick: bool
    parameters: Parameters


def label_tenant(
    documents: Sequence[Document],
    *,
    threshold: float = DEFAULT_THRESHOLD,
    known: Sequence[tuple[Document, Labelled]] = (),
    decided: Mapping[str, Answers] | None = None,
    decided_shares: Mapping[str, Mapping[int, Shares]] | None = None,
    lists: Sequence[CompanyList] = (),
    ways: Mapping[str, Mapping[str, float]] | None = None,
    map_: Map = map,
    rounds: int = MOST_ROUNDS,
    parameters: Parameters = TUNED,
    with_facts: bool = True,
) -> TenantLabels:
    """Label `documents`, all of one tenant. The results do not depend on their order or on `map_`.

    `known` are earlier results, which teach. Those of `documents` themselves are where their search starts.
    `decided` are reviewers' answers by document id, and `decided_shares` the shares in them.
    `ways` are the probabilities that reviewers give to ways of sharing rows, in place of what the books show.
    """
    tenant = _Tenant(documents, known, threshold, decided or {}, parameters, decided_shares, lists, ways)
    results = {key: solve(*tenant.task(key, None)) for key in tenant.documents if key not in tenant.position}
    priors: dict[str, Prior] = {}
    open_keys = [key for key in tenant.documents if key in tenant.position]
    for number in range(rounds):
        if number == 1:
            tenant.read_totals({key: results[key] for key in open_keys}, map_)
        fresh = {key: tenant.prior(key) for key in open_keys}
        due = [
            key
            for key, prior in fresh.items()
            if number == 0 or is_worth_solving(tenant.documents[key], results[key], priors[key], prior, number == 1)
        ]
        if not due:
            break
        priors |= {key: fresh[key] for key in due}
        tasks = [tenant.task(key, fresh[key], is_quick=number == 0 and rounds > 1) for key in due]
        solved = dict(zip(due, map_(_solve, tasks), strict=True))
        results |= solved
        tenant.learn(solved)
        open_keys = [
            key for key in open_keys if key not in solved or not is_settled(tenant.documents[key], solved[key])
        ]
    labelled = tuple(tenant.cited(results[key]) for key in tenant.documents)
    return TenantLabels(labelled, tenant.facts() if with_facts else ())


def assess(
    documents: Sequence[Document],
    proposals: Mapping[str, Answers],
    method: str,
    *,
    threshold: float = DEFAULT_THRESHOLD,
    known: Sequence[tuple[Document, Labelled]] = (),
    decided: Mapping[str, Answers] | None = None,
    lists: Sequence[CompanyList] = (),
) -> tuple[Labelled, ...]:
    """Give another method's answers, by document id, the solver's verification, rivals and confidence.

    `known` may hold the solver's results for these same documents. A line that is left out has no answer.
    """
    tenant = _Tenant(documents, known, threshold, decided or {}, lists=lists)
    results = []
    for key, document in tenant.documents.items():
        given = replace(tenant.given(key), proposed=proposals.get(key, {}), method=method)
        results.append(solve(document, tenant.prior(key) if key in tenant.position else None, threshold, given))
    return tuple(results)


class _Tenant:
    """The documents to label, among all that teach."""

    def __init__(
        self,
        documents: Sequence[Document],
        known: Sequence[tuple[Document, Labelled]],
        threshold: float,
        decided: Mapping[str, Answers],
        parameters: Parameters = TUNED,
        decided_shares: Mapping[str, Mapping[int, Shares]] | None = None,
        lists: Sequence[CompanyList] = (),
        ways: Mapping[str, Mapping[str, float]] | None = None,
    ) -> None:
        self._decided_shares, self._ways = decided_shares or {}, ways or {}
        self.documents = {each.invoice.document_id: each for each in sorted(documents, key=_id)}
        everything = {_id(each): each for each, _ in known} | self.documents
        if len(self.documents) < len(documents) or len({each.invoice.tenant_id for each in everything.values()}) > 1:
            raise InputError("documents labelled together must be of one tenant and have different ids")
        self.threshold, self._decided, self._tuned = threshold, decided, parameters
        teaching = sorted(filter(is_searchable, everything.values()), key=_age)
        self.position = {_id(each): idx for idx, each in enumerate(teaching)}
        self._books = Books(teaching, parameters, lists)
        self._observed = {result.document_id: result.observed for _, result in known}
        self._earlier = {result.document_id: result.lines for _, result in known}
        self._told = {key: _is_told(lines) for key, lines in self._earlier.items()}
        self._decoded: dict[str, Decoded] = {}
        self.learn({})

    def learn(self, results: Mapping[str, Labelled]) -> None:
        self._observed |= {key: result.observed for key, result in results.items()}
        self._earlier |= {key: result.lines for key, result in results.items()}
        self._told |= {key: _is_told(result.lines) for key, result in results.items()}
        told = {idx for key, idx in self.position.items() if self._told.get(key)}
        self._books.learn([self._observed.get(key, NOTHING_OBSERVED) for key in self.position], told)

    def prior(self, key: str) -> Prior:
        prior = self._books.prior(self.position[key])
        return informed(
            replace(prior, ways={**prior.ways, **self._ways.get(key, {})}),
            self._decoded.get(key, {}),
            self.documents[key],
            self._tuned.monthly_sums,
        )

    def read_totals(self, results: Mapping[str, Labelled], map_: Map) -> None:
        """Let the totals of each vendor's wide-open invoices add to their priors."""
        by_vendor: dict[str, list[Case]] = {}
        for key in self.position:
            if key in results and is_wide_open(self.documents[key], results[key]):
                case = Case(self.documents[key], results[key], self.prior(key), self._tuned)
                by_vendor.setdefault(self._books.listed_vendors.id_of(case.document.invoice.vendor), []).append(case)
        groups = list(by_vendor.values())
        for cases, found in zip(groups, map_(decode, groups), strict=True):
            self._decoded |= zip((_id(case.document) for case in cases), found, strict=True)

    def given(self, key: str) -> Given:
        lines = self._earlier.get(key, ())
        earlier = {each.journal_idx: each.answer for each in lines if each.answer and not each.portions}
        return Given(self._decided.get(key, {}), decided_shares=self._decided_shares.get(key, {}), earlier=earlier)

    def task(self, key: str, prior: Prior | None, *, is_quick: bool = False) -> _Task:
        return _Task(self.documents[key], prior, self.threshold, self.given(key), is_quick, self._tuned)

    def cited(self, result: Labelled) -> Labelled:
        idx = self.position.get(result.document_id)
        return result if idx is None else self._books.cited(idx, result)

    def facts(self) -> tuple[Fact, ...]:
        return tuple(self._books.facts()) if self.position else ()


def _is_told(lines: Sequence[LineResult]) -> bool:
    return any(link.method != "solver" for line in lines for link in line.links)


def _solve(task: _Task) -> Labelled:
    return solve(*task)


def _id(document: Document) -> str:
    return document.invoice.document_id


def _age(document: Document) -> tuple[str, str, str]:
    return str(document.invoice.issue_date or ""), document.invoice.vendor, _id(document)
