"""What one tenant's labelled documents teach, as a prior for each of them."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set
from functools import cache
from operator import attrgetter

import numpy as np

from rowledger.core.records import CompanyList, JournalLine
from rowledger.documents import Document
from rowledger.history.coding import Coding
from rowledger.history.cues import cues_of
from rowledger.history.echoes import recurring, without_echoes
from rowledger.history.journals import Journals
from rowledger.history.keys import Proportions
from rowledger.history.likeness import Likeness, likenesses
from rowledger.history.listed import Listed
from rowledger.history.lists import Directory
from rowledger.history.names import name_odds
from rowledger.history.periods import in_periods
from rowledger.history.rates import RateCoding
from rowledger.history.samples import Placed, Sample
from rowledger.history.tallies import best
from rowledger.history.taught import taught_by
from rowledger.history.tax_accounts import tax_accounts
from rowledger.matching.figures import Figures, billed_items
from rowledger.matching.model import Parameters
from rowledger.matching.prior import Prior
from rowledger.matching.sharing.names import WHOLE
from rowledger.matching.subsets import Floats
from rowledger.results import Citation, Fact, Labelled, Observed
from rowledger.vendor_list import VendorFacts

LABELS = {"account": attrgetter("account_item_name"), "department": attrgetter("section_name")}
NOTHING_OBSERVED = Observed()


def coding_of(line: JournalLine) -> tuple[str, str]:
    return line.account_item_name, line.section_name


class Books:
    """One tenant's documents. After `learn`, a row's prior draws on every line but its own."""

    def __init__(self, documents: Sequence[Document], tuned: Parameters, lists: Sequence[CompanyList] = ()) -> None:
        """The documents come oldest first, and each must have items and lines."""
        self._documents, self._tuned = documents, tuned
        self.listed_vendors = VendorFacts.of(lists)
        self._vendors = [self.listed_vendors.id_of(document.invoice.vendor) for document in documents]
        self._items = [billed_items(document.reading) for document in documents]
        self._cues = cues_of(self._items, self._vendors, is_discounted=True)
        self._names = {
            kind: sorted({label(line) for document in documents for line in document.lines})
            for kind, label in LABELS.items()
        }
        self._figures = cache(lambda idx: Figures(documents[idx]))
        self._proportions = Proportions(documents, self._vendors, self._figures)
        self._likenesses: dict[int, Likeness] = {}
        self._of_vendor: dict[str, list[int]] = {}
        for idx, vendor in enumerate(self._vendors):
            self._of_vendor.setdefault(vendor, []).append(idx)
        self._tax_accounts = tax_accounts(documents)
        self._recurring = recurring(self._items, self._vendors)
        days = [document.invoice.issue_date for document in documents]
        self._listed = {
            kind: Listed(directory, self._items, days, tuned)
            for kind, names in self._names.items()
            if (directory := Directory(lists, names, kind))
        }
        self._rates = RateCoding(documents, self._vendors, self._items, self._cues, tuned)
        self._name_odds: dict[tuple[str, int], Floats] = {}
        self._journals: dict[str, Journals] = {}
        self._samples: dict[tuple[str, int], Sample] = {}
        self._observed: Sequence[Observed] = [NOTHING_OBSERVED] * len(documents)
        self._told: Set[int] = frozenset()
        self.learn(self._observed)

    def learn(self, observed: Sequence[Observed], told: Set[int] = frozenset()) -> None:
        """Take what each document shows, in place of what it showed before. A reviewer or a model has `told` some."""
        changed = {idx for idx, each in enumerate(observed) if each is not self._observed[idx]} | (told ^ self._told)
        self._samples = {key: each for key, each in self._samples.items() if key[1] not in changed}
        self._observed, self._told = observed, told
        self._codings: dict[str, Coding] = {}
        self._predicted: dict[tuple[str, int], Floats] = {}
        self._habits = _Tally(self._vendors, [each.habits for each in observed])
        self._rules = _Tally(self._vendors, [each.tax_rules for each in observed])
        self._ways = _Tally(self._vendors, [each.ways for each in observed])
        self._destinations = _Tally(self._vendors, [each.destinations for each in observed])
        counts = [
            {"ways": bool(each.ways), "open": each.line_counts[0], "lines": each.line_counts[1]} for each in observed
        ]
        self._counts = _Tally(self._vendors, counts)
        # One invoice may be out of the ordinary, so none counts for more than a few log units.
        self._order = [max(-2.0, min(2.0, each.order_evidence)) for each in observed]
        self._order_total = sum(self._order)

    def prior(self, idx: int) -> Prior:
        """The prior for one of the documents."""
        for kind in LABELS:
            if (kind, idx) not in self._predicted:
                self._predicted[kind, idx] = self._predict(kind, idx)
        account, department = (self._predicted[kind, idx] for kind in LABELS)
        rules = self._rules.of_vendor(idx)
        for name, share in self._rules.shares(idx).items():
            rules[name] = rules.get(name, 0.0) + self._tuned.other_vendors * share
        most = self._tuned.order_history
        order = max(-most, min(most / 2, self._order_total - self._order[idx] - 0.5))
        ways = self._ways.of_vendor(idx)
        counts = self._counts.of_vendor(idx)
        count, worth = counts["ways"], self._tuned.unexplained_history
        # A vendor whose lines have all been explained may still bring something new.
        unexplained = max(
            (counts["open"] + worth * self._tuned.unexplained) / (counts["lines"] + worth), self._tuned.unexplained
        )
        ways = {name: value / (count + 0.5) for name, value in ways.items() if value > 0.001}
        keys, rates = self._proportions.keys(idx), self._proportions.exchange_rates(idx)
        return Prior(
            account,
            department,
            self._habits_for(idx),
            rules,
            order,
            ways,
            unexplained,
            keys,
            rates,
            self._rates.predict(idx, self._observed),
            tax_accounts=self._tax_accounts,
            destinations={name: value / (count + 0.5) for name, value in self._destinations.of_vendor(idx).items()},
            **self._likeness(idx)._asdict(),
        )

    def _likeness(self, idx: int) -> Likeness:
        """On demand, since a night needs those of few vendors."""
        if idx not in self._likenesses:
            own = self._of_vendor[self._vendors[idx]]
            self._likenesses |= zip(own, likenesses(list(map(self._figures, own))), strict=True)
        return self._likenesses[idx]

    def _habits_for(self, idx: int) -> dict[str, float]:
        """The vendor's own, and a little of those of its trade."""
        habits = self._habits.of_vendor(idx)
        for name, share in self._habits.among(self.listed_vendors.peers(self._vendors[idx])).items():
            habits[name] = habits.get(name, 0.0) + self._tuned.other_vendors * share
        return habits

    def cited(self, idx: int, result: Labelled) -> Labelled:
        """The result, with the record of a company list behind each row that is linked whole."""
        if not self._listed:
            return result
        row_of = {row.key: at for at, row in enumerate(self._items[idx])}
        lines = []
        for line, outcome in zip(self._documents[idx].lines, result.lines, strict=True):
            keys = [link.key for link in outcome.links if link.key in row_of]
            citations = [each for key in keys for each in self._citations(idx, row_of[key], line)]
            lines.append(outcome.model_copy(update={"citations": tuple(citations)}))
        return result.model_copy(update={"lines": tuple(lines)})

    def _citations(self, idx: int, row: int, line: JournalLine) -> Iterator[Citation]:
        for kind, listed in self._listed.items():
            self._coding(kind)
            if key := listed.trusted(idx, row, self._vendors[idx]):
                entries = key.on(self._documents[idx].invoice.issue_date)
                entry = next((each for each in entries if each.label == LABELS[kind](line)), entries[-1])
                yield Citation(
                    row=self._items[idx][row].key,
                    source_file=entry.source_file,
                    line_number=entry.line_number,
                    key=key.text,
                    value=entry.label,
                    is_overruled=entry.label != LABELS[kind](line),
                )

    def _overruled(self) -> Iterator[tuple[str, str, str, float, int]]:
        """The records that the books contradict: what they have instead, how often, and on how many invoices."""
        booked: dict[str, list[tuple[int, str]]] = {}
        for idx, observed in enumerate(self._observed if self._listed else ()):
            row_of = {row.key: at for at, row in enumerate(self._items[idx])}
            line_of = {line.journal_idx: line for line in self._documents[idx].lines}
            for coded in (each for each in observed.rows if each.row in row_of and each.journal_idx in line_of):
                line = line_of[coded.journal_idx]
                for each in self._citations(idx, row_of[coded.row], line):
                    kind = "department" if each.value in self._names["department"] else "account"
                    where = ":".join(str(part) for part in (each.source_file, each.line_number) if part)
                    value = LABELS[kind](line) if each.is_overruled and getattr(coded, kind) > 0.5 else ""
                    booked.setdefault(f"{where} {each.key} → {each.value}", []).append((idx, value))
        for subject, seen in booked.items():
            counts = Counter(value for _, value in dict.fromkeys(seen))
            for value, count in counts.items():
                if value and (count > 1 or counts.total() == 1):
                    yield "overruled_record", subject, value, count / counts.total(), count

    def facts(self) -> Iterator[Fact]:
        """What was learned, for people to read."""
        tenant_id = self._documents[0].invoice.tenant_id
        printed = dict(zip(self._vendors, (document.invoice.vendor for document in self._documents), strict=True))
        found = [
            (kind, text, names[label], probability, count)
            for kind, names in self._names.items()
            for text, label, probability, count in self._coding(kind).facts()
            if names[label] and "\t" not in text
        ]
        for kind, tally in (("habit", self._habits), ("tax_rule", self._rules)):
            found += [(kind, printed[vendor], *usual) for vendor, usual in tally.usual().items()]
        for vendor, name, share, count in self._ways.common():
            if name not in (WHOLE, "key"):
                found.append(("way", printed[vendor], name.replace("\t", " "), share, count))
        found += self._overruled()
        for kind, subject, value, probability, count in sorted(found):
            yield Fact(
                tenant_id=tenant_id,
                kind=kind,
                subject=subject,
                value=value,
                probability=round(probability, 3),
                invoice_count=count,
            )

    def _coding(self, kind: str) -> Coding:
        if kind not in self._codings:
            numbers = {name: idx for idx, name in enumerate(self._names[kind])}
            samples = [self._sample(idx, kind, numbers) for idx in range(len(self._documents))]
            if kind in self._listed:
                self._listed[kind].learn(samples, self._names[kind])
            if kind not in self._journals:
                self._journals[kind] = Journals(samples, len(numbers))
            placed = Placed.of(samples)
            cues = in_periods(self._cues, placed, self._tuned.change, self._tuned.against_cue)
            self._codings[kind] = Coding(self._journals[kind], cues, placed, self._tuned)
        return self._codings[kind]

    def _sample(self, idx: int, kind: str, numbers: Mapping[str, int]) -> Sample:
        if (kind, idx) not in self._samples:
            lines, items = self._documents[idx].lines, self._items[idx]
            taught, full = taught_by(self._observed[idx], items, lines, attrgetter(kind))
            labels = [numbers[name] for name in map(LABELS[kind], lines)]
            sample = Sample(self._vendors[idx], len(items), labels, taught, full)
            may_echo = taught and self._recurring[idx] and idx not in self._told
            self._samples[kind, idx] = without_echoes(sample, self._recurring[idx]) if may_echo else sample
        return self._samples[kind, idx]

    def _predict(self, kind: str, idx: int) -> Floats:
        if len(self._names[kind]) == 1:
            return np.ones((len(self._items[idx]), len(self._documents[idx].lines)))
        own = sorted({LABELS[kind](line) for line in self._documents[idx].lines})
        if (kind, idx) not in self._name_odds:
            self._name_odds[kind, idx] = name_odds(self._items[idx], own, self._tuned, is_account=kind == "account")
        coding = self._coding(kind)
        listed = self._listed[kind].odds(idx, self._vendors[idx], own) if kind in self._listed else None
        return coding.predict(idx, self._name_odds[kind, idx], listed)


class _Tally:
    """Shares that documents give to some names, summed for each vendor and over all."""

    def __init__(self, vendors: Sequence[str], shares: Sequence[Mapping[str, float]]) -> None:
        self._vendors, self._shares = vendors, shares
        self._by_vendor: dict[str, dict[str, float]] = {vendor: defaultdict(float) for vendor in vendors}
        self._overall: dict[str, float] = defaultdict(float)
        for vendor, each in zip(vendors, shares, strict=True):
            for name, share in each.items():
                self._by_vendor[vendor][name] += share
                self._overall[name] += share

    def of_vendor(self, idx: int) -> dict[str, float]:
        """The sums for one document's vendor, without that document."""
        return self._without(self._by_vendor[self._vendors[idx]], idx)

    def shares(self, idx: int) -> dict[str, float]:
        """The mean over all other documents."""
        sums = self._without(self._overall, idx)
        total = max(1.0, sum(sums.values()))
        return {name: value / total for name, value in sums.items()}

    def among(self, vendors: Sequence[str]) -> dict[str, float]:
        """The mean over these vendors' documents."""
        sums: dict[str, float] = defaultdict(float)
        for vendor in vendors:
            for name, value in self._by_vendor.get(vendor, {}).items():
                sums[name] += value
        return {name: value / max(1.0, sum(sums.values())) for name, value in sums.items() if value > 0}

    def usual(self) -> dict[str, tuple[str, float, int]]:
        """Each vendor's commonest name, its share, and the number of invoices behind it."""
        return {
            vendor: (best(sums), max(sums.values()) / sum(sums.values()), round(sum(sums.values())))
            for vendor, sums in self._by_vendor.items()
            if sums
        }

    def common(self) -> Iterator[tuple[str, str, float, int]]:
        """Each vendor with each name that some of its invoices have, their share, and their number."""
        invoices = Counter(vendor for vendor, each in zip(self._vendors, self._shares, strict=True) if each)
        for vendor, sums in self._by_vendor.items():
            yield from (
                (vendor, name, value / invoices[vendor], round(value)) for name, value in sums.items() if value > 0.9
            )

    def _without(self, sums: Mapping[str, float], idx: int) -> dict[str, float]:
        return {name: max(0.0, value - self._shares[idx].get(name, 0.0)) for name, value in sums.items()}
