"""Sets of rows that the verifier has passed, each with how likely it is."""

import math
from collections.abc import Collection, Hashable, Sequence
from itertools import chain, product
from operator import attrgetter

import numpy as np

from rowledger.core.text import resemblance
from rowledger.matching.arithmetic import Fit, Quirk
from rowledger.matching.conventions import OF_BASIS, Conventions
from rowledger.matching.groups import Layout, blocks_of, rows_of
from rowledger.matching.order import order_evidence
from rowledger.matching.prior import HABITS, Prior
from rowledger.matching.runs import runs
from rowledger.matching.subsets import Floats, normalized
from rowledger.matching.survey import survey_of
from rowledger.matching.verifier import Verifier
from rowledger.matching.weighing import Candidate, Weighing
from rowledger.matching.weights import Weights
from rowledger.tables.rows import Role
from rowledger.tax.conversion import TICKS, Conversion
from rowledger.tax.rules import RULES, Basis

_LEAN, _CLEAR = 0.6, 0.9
_RULE = attrgetter("rule_idx")
_NET_BOOKS = OF_BASIS[Basis.AS_PRINTED] + OF_BASIS[Basis.REMOVE_TAX] + OF_BASIS[Basis.TRANSITIONAL]

_Fitted = tuple[Sequence[Fit], Floats] | tuple[()]
Answer = list[Candidate]
"""One candidate for each line, with no row in two."""


class Pool:
    """Every candidate found for one document, scored under the current conventions."""

    def __init__(self, verifier: Verifier, prior: Prior, apart: Collection[int] = ()) -> None:
        """Lines that are `apart` take no rows."""
        self.verifier, self.parameters = verifier, verifier.parameters
        self.prior = prior
        document = verifier.document
        self.lines = range(len(document.lines))
        self.item_count = verifier.item_count
        self.item_mask = (1 << self.item_count) - 1
        self.row_mask = (1 << len(verifier.rows)) - 1
        self.checked = 0
        """How many sets have been added up: the measure of work."""
        self.unexplained = [Candidate(line) for line in self.lines]
        self._pinned = {line: self.unexplained[line] for line in apart}
        self.reserved = 0
        """Rows of lines that are already decided."""
        self._seen: list[dict[int, Candidate | None]] = [{} for _ in self.lines]
        self._candidates: list[list[Candidate]] = [[] for _ in self.lines]
        self._unweighed: list[Candidate] = []
        self._fitted: dict[Hashable, _Fitted] = {}
        self._habit_shares: dict[Candidate, Floats] = {}
        self._survey = survey = survey_of(verifier)
        self.takes_items = [
            not (line in apart or (survey.own_masks[line] and verifier.names_no_items[line])) for line in self.lines
        ]
        self.weights = Weights(verifier, survey, prior, self.takes_items)
        labels = [survey.rates, self._likeliest(prior.account), self._likeliest(prior.department)]
        self.blocks = blocks_of(survey.views, labels, self._runs())
        self.groupings = self.blocks.groupings
        self.conventions = Conventions(verifier, prior, self.groupings, survey.gaps)
        self._weighing = Weighing(verifier, survey, self.weights, self.blocks)
        for line, masks in enumerate(survey.own_masks):
            for mask in masks:
                self.offer(line, mask)

    @property
    def candidates(self) -> list[list[Candidate]]:
        """Those of each line."""
        self.weigh()
        return self._candidates

    def add(self, line: int, mask: int, *, is_decided: bool = False) -> Candidate | None:
        """The candidate for these rows, or None if they do not add up to the line."""
        candidate = self.offer(line, mask, is_decided=is_decided)
        self.weigh()
        return candidate

    def offer(self, line: int, mask: int, *, is_decided: bool = False) -> Candidate | None:
        """As `add`, but the candidate has no likelihood until `weigh`, which takes many as fast as a few."""
        seen = self._seen[line]
        if mask not in seen or is_decided:
            self.checked += 1
            is_allowed = mask and line not in self._pinned and not mask & self.reserved
            seen[mask] = candidate = self._build(line, mask, is_decided) if is_allowed else None
            if candidate:
                self._candidates[line].append(candidate)
                self._unweighed.append(candidate)
        return seen[mask]

    def weigh(self) -> None:
        """Give the offered candidates their likelihoods and gains."""
        if self._unweighed:
            some, self._unweighed = self._unweighed, []
            self._weighing.weigh([each for each in some if each.rows[0] < self.item_count])
            self._weighing.score(some, self.conventions)

    def pin(self, line: int, mask: int) -> None:
        """Settle a line on these rows, or on none. Rows that do not add up settle nothing."""
        candidate = self.add(line, mask, is_decided=True) if mask else self.unexplained[line]
        if candidate is None or mask & self.reserved:
            return
        self._pinned[line] = candidate
        self._candidates[line] = []
        self.reserve(mask)

    def reserve(self, mask: int) -> None:
        """Keep these rows from every line that is not yet settled."""
        self.reserved |= mask
        for line in self.lines:
            self._candidates[line] = [each for each in self._candidates[line] if not each.mask & mask]
            self._seen[line] = {each.mask & self.row_mask: each for each in self._candidates[line]}

    def pinned(self, line: int) -> Candidate | None:
        return self._pinned.get(line)

    def free_lines(self) -> list[int]:
        """Those that take items and are not settled beforehand."""
        return [line for line in self.lines if self.takes_items[line] and line not in self._pinned]

    @property
    def block_logs(self) -> Floats:
        return self._weighing.block_logs

    def layout(self, candidate: Candidate) -> Layout:
        """That of a candidate whose rows are items."""
        return self._weighing.layout(candidate)

    def learn(self, answer: Answer, doubted: Collection[int] = ()) -> None:
        """Let each line of the answer inform the habit, grouping and rule of the others, and score all anew."""
        conventions, candidates = self.conventions, list(chain.from_iterable(self.candidates))
        rules, layouts = np.zeros(conventions.rules.shape), np.zeros((len(answer), len(self.groupings), len(HABITS)))
        for line, chosen in enumerate(answer):
            if line not in doubted and chosen.by_rule is not None:
                rules[line] = chosen.by_rule
                layouts[line] = 0 if chosen.by_grouping is None else chosen.by_grouping
        conventions.update(layouts, rules)
        self._habit_shares.clear()
        self._weighing.score(candidates, conventions)

    def habit_shares(self, candidate: Candidate) -> Floats:
        """The probability of each habit behind a candidate."""
        shares: Floats = self.conventions.habits[candidate.line]
        if candidate.by_grouping is None:
            return shares
        if candidate not in self._habit_shares:
            shares = shares * self.conventions.groupings[candidate.line].dot(candidate.by_grouping)
            self._habit_shares[candidate] = normalized(shares)
        return self._habit_shares[candidate]

    def best_fit(self, candidate: Candidate) -> Fit:
        """The likeliest rule behind a candidate."""
        rules = (self.conventions.invoice_rules + 0.01 * self.conventions.rules[candidate.line]).tolist()
        odds = [fit.weight * rules[fit.rule_idx] for fit in candidate.fits]
        least = max(odds) * (1 - 1e-6)
        return min((fit for fit, own in zip(candidate.fits, odds, strict=True) if own >= least), key=_RULE)

    def conversion(self, candidate: Candidate) -> Conversion:
        """That of the `best_fit`. Fits come conversion by conversion, and mostly of one."""
        first = candidate.fits[0].conversion
        return first if first is candidate.fits[-1].conversion else self.best_fit(candidate).conversion

    def likeliest_conversion(self) -> Conversion:
        """The conversion that the invoice's largest line is likely to have gone through."""
        line = max(self.lines, key=lambda line: abs(self.verifier.amounts[line]))
        rules = self.conventions.invoice_rules
        return max(self.verifier.options(line), key=lambda each: each.weight * rules @ OF_BASIS[each.conversion.basis])[
            0
        ]

    def first_rows(self, answer: Sequence[Candidate]) -> list[int]:
        """The first row of each line that books items. A lost row has no place."""
        placed = self.item_count - (self.verifier.lost_row is not None)
        return [chosen.rows[0] for chosen in answer if chosen.rows and chosen.rows[0] < placed]

    def order_score(self, answer: Sequence[Candidate]) -> float:
        return float(np.logaddexp(0, self.prior.order_log_odds + self.order_evidence(answer)))

    def order_evidence(self, answer: Sequence[Candidate]) -> float:
        return order_evidence(self.first_rows(answer), self.parameters.misplaced)

    def _build(self, line: int, mask: int, is_decided: bool) -> Candidate | None:
        rows = rows_of(mask)
        if rows[0] < self.item_count <= rows[-1]:
            return None
        # Equal rows add up alike, and most rivals only exchange such rows.
        key = self._survey.line_kinds[line], *sorted(map(self.verifier.ratios.kinds.__getitem__, rows))
        if is_decided or (fitted := self._fitted.get(key)) is None:
            fitted = self._fit(line, rows, is_decided)
            if not is_decided:
                self._fitted[key] = fitted
        if not fitted:
            return None
        candidate = Candidate(line, rows, mask, *fitted)
        if rows[0] < self.item_count:
            if (remainder := self.verifier.remainder_taken(rows, candidate.fits)) is not None:
                candidate.mask |= self.row_mask + 1 << remainder
        else:
            # A tax row is booked by itself only where the items are booked net.
            is_tax = self.verifier.rows[rows[0]].role is Role.TAX
            candidate.by_rule = _NET_BOOKS + 0.01 if is_tax else np.ones(len(RULES))
            candidate.offset = 0 if self.verifier.names_no_items[line] else math.log(self.parameters.against_its_name)
            # Equal rows, such as two taxes at one rate, go by what the line's names say.
            candidate.offset += self.parameters.named_row * self._naming(line, rows)
        return candidate

    def _fit(self, line: int, rows: Sequence[int], is_decided: bool) -> _Fitted:
        """The ways in which the rows come to the line, and the best weight under each rule. Empty if none."""
        # Among several rows a floating-point error lets in more accidents than true sums.
        may_slip = is_decided or len(rows) == 1
        fits = [fit for fit in self.verifier.fits(line, rows) if may_slip or fit.quirk is not Quirk.FLOAT]
        fits = fits or self._lost_row_fits(line, rows)
        if not fits:
            return ()
        by_rule = [0.0] * len(RULES)
        for fit in fits:
            if fit.weight > by_rule[fit.rule_idx]:
                by_rule[fit.rule_idx] = fit.weight
        return fits, np.array(by_rule)

    def _naming(self, line: int, rows: Sequence[int]) -> float:
        """0 if no equal row is more like the line's account and memo than these are, and otherwise -1."""
        booked, printed = self.verifier.document.lines[line], self.verifier.rows
        name = f"{booked.account_item_name} {booked.memo}"
        return -float(
            any(
                resemblance(printed[other].text, name) > resemblance(printed[row].text, name) + 0.02
                for row, other in product(rows, range(self.item_count, len(printed)))
                if other not in rows and printed[other].amount == printed[row].amount
            )
        )

    def _lost_row_fits(self, line: int, rows: Sequence[int]) -> list[Fit]:
        """The lost row's own rounding is unknown, so a near sum will do. Such a line is never linked."""
        if self.verifier.lost_row not in rows:
            return []
        return [
            Fit(conversion, idx, self.parameters.near_with_lost_row * weight)
            for conversion, weight in self.verifier.options(line)
            if conversion.basis is not Basis.AS_PRINTED
            and abs(sum(conversion.ticks[row] for row in rows) - TICKS * self.verifier.amounts[line]) <= 2 * TICKS
            for idx, rule in enumerate(RULES)
            if rule.basis is conversion.basis
        ]

    def _runs(self) -> tuple[int, ...] | None:
        verifier, count = self.verifier, self.item_count
        lines = [line for line in self.lines if self.takes_items[line]]
        amounts = [verifier.amounts[line] for line in lines]
        for conversion, _ in verifier.options(lines[0]) if lines else ():
            if abs(sum(conversion.ticks[:count]) - TICKS * sum(amounts)) <= TICKS * len(amounts):
                return runs(np.array(conversion.ticks[:count]), np.array(conversion.play[:count]), amounts)
        return None

    @staticmethod
    def _likeliest(probabilities: Floats) -> list[int]:
        """The first line with each row's likeliest label, or -1 if no label stands out.

        A block goes whole, which would make a mere lean certain. So such a row gets a number of its own.
        """
        most, alone = probabilities.max(1), -2 - np.arange(len(probabilities))
        return list(
            np.where(most > _CLEAR, probabilities.round(9).argmax(1), np.where(most > _LEAN, alone, -1)).tolist()
        )
