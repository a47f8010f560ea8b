"""The proportions in which a tenant's journals divide an account among departments, and their exchange rates."""

from collections import defaultdict
from collections.abc import Callable, Sequence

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
        self._keys = [
            _keys(figures(idx)) if len({line.section_name for line in each.lines}) > 1 else []
            for idx, each in enumerate(documents)
        ]
        self._users: dict[frozenset[str], list[int]] = defaultdict(list)
        self._rates: dict[tuple[str, str], dict[int, float]] = defaultdict(dict)
        for idx, (document, keys) in enumerate(zip(documents, self._keys, strict=True)):
            for departments in {frozenset(key.fractions) for key in keys}:
                self._users[departments].append(idx)
            if (pair := _currencies(document))[0] != pair[1]:
                for rate in Ratios(figures(idx), TUNED).exchange_rates[:1]:
                    self._rates[pair][idx] = float(rate)

    def keys(self, idx: int) -> list[Key]:
        """Keys for the same departments: the vendor's own first, and the nearest in time."""
        found = []
        for departments in dict.fromkeys(frozenset(key.fractions) for key in self._keys[idx]):
            users = self._users[departments]
            near = sorted(users, key=lambda at: (self._vendors[at] != self._vendors[idx], abs(at - idx)))[:_MOST]
            own = (key for at in near for key in self._keys[at] if key.fractions.keys() == departments)
            found += list({key.total: key for key in own}.values())[:_MOST]
        return found

    def exchange_rates(self, idx: int) -> list[float]:
        rates = self._rates.get(_currencies(self._documents[idx]), {})
        return [rates[at] for at in sorted(rates.keys() - {idx}, key=lambda at: (abs(at - idx), at))[:_MOST]]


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
