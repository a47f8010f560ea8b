"""The proportions in which a tenant's journals divide an account among departments, and their exchange rates."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from itertools import islice

from rowledger.documents import Document
from rowledger.matching.figures import Figures
from rowledger.matching.model import TUNED
from rowledger.matching.prior import Key
from rowledger.matching.ratios import Ratios
from rowledger.matching.sharing.plans import stem

_MOST = 12


class Proportions:
    """Read from the journals alone, so that no guess about rows is ever evidence for itself."""

    def __init__(
        self, documents: Sequence[Document], vendors: Sequence[str], figures: Callable[[int], Figures]
    ) -> None:
        self._documents, self._vendors = documents, vendors
        # On demand, since a night needs those of few documents.
        self._keys = cache(lambda idx: _keys(figures(idx)))
        self._rates = cache(lambda idx: [float(each) for each in Ratios(figures(idx), TUNED).exchange_rates[:1]])
        self._divisions = list(map(_divisions, documents))
        self._users: dict[frozenset[str], list[int]] = defaultdict(list)
        self._exchanged: dict[tuple[str, str], list[int]] = defaultdict(list)
        for idx, document in enumerate(documents):
            for departments in self._divisions[idx]:
                self._users[departments].append(idx)
            if (pair := _currencies(document))[0] != pair[1]:
                self._exchanged[pair].append(idx)

    def keys(self, idx: int) -> list[Key]:
        """Keys for the same departments: the vendor's own first, and the nearest in time."""
        if not self._divisions[idx]:
            return []
        found = []
        for departments in dict.fromkeys(frozenset(key.fractions) for key in self._keys(idx)):
            users = self._users[departments]
            near = sorted(users, key=lambda at: (self._vendors[at] != self._vendors[idx], abs(at - idx)))
            keys = ([key for key in self._keys(at) if key.fractions.keys() == departments] for at in near)
            found += list({key.total: key for own in islice(filter(None, keys), _MOST) for key in own}.values())[:_MOST]
        return found

    def exchange_rates(self, idx: int) -> list[float]:
        near = sorted(self._exchanged.get(_currencies(self._documents[idx]), ()), key=lambda at: abs(at - idx))
        return list(islice((rate for at in near if at != idx for rate in self._rates(at)), _MOST))


def _divisions(document: Document) -> set[frozenset[str]]:
    """The departments of each account that has several."""
    departments = defaultdict(set)
    for line in document.lines:
        departments[line.account_item_name].add(line.section_name)
    return {frozenset(each) for each in departments.values() if len(each) > 1}


def _currencies(document: Document) -> tuple[str, str]:
    return document.invoice.currency, document.line_currency(document.lines[0])


def _keys(figures: Figures) -> list[Key]:
    amounts: dict[str, dict[str, int]] = defaultdict(lambda: defaultdict(int))
    for line, amount in zip(figures.document.lines, figures.amounts, strict=True):
        amounts[line.account_item_name][line.section_name] += amount
    rows = {stem(row): float(row.amount or 0) for row in figures.rows[: figures.item_count]}
    return [
        Key(total, {department: amount / total for department, amount in own.items()}, account, rows)
        for account, own in amounts.items()
        if len(own) > 1 and (total := sum(own.values()))
    ]
