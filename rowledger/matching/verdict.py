"""Turns the attempts at a document into links and shares with a status, and open lines with a reason."""

import math
from collections.abc import Mapping, Sequence
from decimal import Decimal
from functools import cached_property, lru_cache

from rowledger.core.records import RowKey
from rowledger.matching.arithmetic import Proof, Quirk
from rowledger.matching.attempt import Attempt, Fixed, likeliest
from rowledger.matching.sharing.amounts import Exact, Take, exact_shares
from rowledger.matching.sharing.tax_rows import TaxShares
from rowledger.matching.trust import Trust
from rowledger.matching.weighing import Candidate
from rowledger.results import UNPRINTED, LineResult, Link, Portion, Reason, Rival, Share, Status
from rowledger.tables.rows import Role
from rowledger.tax.conversion import TICKS
from rowledger.tax.rules import Basis

REVIEW = "review"
_WORTH_GUESSING = 0.45
"""Just under a half, so that an even tie between two rows still gets a guess."""
_MOST_RIVALS = 5
_LEAST_ODDS = 0.001
_TIE_ODDS = 0.1
_TRIED_IN_FULL = 12
_SHORT_LINE = 3
_QUIRKS = tuple(Quirk)


class Verdict:
    """The likeliest attempt gives the answer, and each link is as likely as the attempts that agree on it."""

    def __init__(self, attempts: Sequence[Attempt], fixed: Fixed, tax: TaxShares | None) -> None:
        self.best = best = likeliest(attempts)
        self._verifier, self._fixed = best.verifier, fixed
        odds = [math.exp(each.score - best.score) for each in attempts]
        self.plan_sureness = 1 / sum(odds)
        self.trust = Trust(best)
        self.takes = [self._agreed(line, attempts, odds) for line in range(len(best.takes))]
        self._doubt_long_lines()
        if tax:
            self._share_tax(tax)
        self._doubt_second_prints()
        for line, rows in fixed.decided.items():
            wholes = self._verifier.printed
            self.takes[line] = {
                row: Take(amount, 1.0, "" if amount == wholes[row].amount else "decided")
                for row, amount in rows.items()
            }

    def line_results(self, threshold: float, method: str) -> tuple[LineResult, ...]:
        """One result for each line."""
        exact, rivals = exact_shares(self._verifier, self.takes), self._rivals()
        proofs = [self._prove(line, shares) for line, shares in enumerate(exact)]
        self._takers = sum(Quirk.REMAINDER in proof.tax_rule for proof in proofs if proof)
        for line, proof in enumerate(proofs):
            if proof is None:
                self.takes[line] = {}
        return tuple(
            self._linked(line, proof, exact[line], rivals[line], threshold, method)
            if proof
            else self._unlinked(line, rivals[line], threshold)
            for line, proof in enumerate(proofs)
        )

    def _agreed(self, line: int, attempts: Sequence[Attempt], odds: Sequence[float]) -> dict[int, Take]:
        """Copies of the best attempt's takes, with the sureness of all."""
        found, most = {}, self.trust.most
        weighed = [(weight, each.takes[line]) for weight, each in zip(odds, attempts, strict=True)]
        for (row, take), trust in zip(self.best.takes[line].items(), self.trust.in_links(line), strict=True):
            sureness = 0.0
            for weight, takes in weighed:
                if (same := takes.get(row)) and bool(same.by) == bool(take.by):
                    sureness += weight * same.sureness
            sureness = min(sureness * self.plan_sureness * trust, most)
            found[row] = Take(take.amount, round(sureness, 4), take.by, take.factor)
        return found

    def _doubt_long_lines(self) -> None:
        """Where the books leave much of an invoice in doubt, they may also mislead about its other long lines."""
        count, tuned = self._verifier.item_count, self._verifier.parameters
        factor, most = tuned.beside_equal_doubt if self._verifier.has_few_prices else tuned.beside_doubt
        surest = [0.0] * count
        for takes in self.takes:
            for row, take in takes.items():
                if row < count and take.sureness > surest[row]:
                    surest[row] = take.sureness
        trust = 1 - min(factor * (1 - sum(surest) / count), most)
        for takes in self.takes:
            for take in takes.values() if len(takes) > _SHORT_LINE and trust < 0.999 else ():
                take.sureness = round(take.sureness * trust, 4)

    def _share_tax(self, tax: TaxShares) -> None:
        taken = {row for takes in self.takes for row in takes}
        others = [takes for line, takes in enumerate(self.takes) if line not in tax.by_line and self._is_printed(line)]
        # What the totals show to be lost may be another tax row.
        is_borne_out = (all(others) or not tax.is_partial) and self._verifier.lost_row is None
        sureness = tax.sureness * (1.0 if is_borne_out else 0.8)
        for line, rows in tax.by_line.items():
            if not self.takes[line] and taken.isdisjoint(rows):
                for row, amount in rows.items():
                    is_whole = amount == self._verifier.printed[row].amount
                    self.takes[line][row] = Take(amount, round(sureness, 4), "" if is_whole else "tax")

    def _doubt_second_prints(self) -> None:
        """Where two rows print the same tax, the amount is sure, and which of them to name is only a custom."""
        verifier = self._verifier
        taken = [(row, takes[row]) for row in verifier.tax_rows for takes in self.takes if row in takes]
        rows = verifier.document.reading.rows if taken else ()
        repeated = {row.amount for row in rows if row.role is Role.SUMMARY}
        for row, take in taken:
            if verifier.rows[row].amount in repeated:
                take.sureness = min(take.sureness, verifier.parameters.second_print)
            # A share that is printed by itself should have been a whole row.
            if take.by and verifier.major(take.amount) in repeated:
                take.sureness = min(take.sureness, verifier.parameters.stand_in)

    def _is_printed(self, line: int) -> bool:
        return line not in self._verifier.unprinted

    def _split(self, line: int, exact: Mapping[int, Exact]) -> tuple[list[RowKey], dict[RowKey, Decimal]]:
        verifier = self._verifier
        rows = [row for row, take in self.takes[line].items() if not take.by and row != verifier.lost_row]
        shares = {verifier.rows[row].key: verifier.major(exact[row].amount) for row in sorted(exact)} if exact else {}
        return [verifier.rows[row].key for row in sorted(rows)], shares

    def _prove(self, line: int, exact: Mapping[int, Exact]) -> Proof | None:
        verifier, best, takes = self._verifier, self.best, self.takes[line]
        chosen = best.optimum.answer[best.line_of[line]]
        has_lost_row = verifier.lost_row in takes
        if not takes or verifier.lost_row in exact:
            return None
        if best.is_plain and chosen.rows and not has_lost_row:
            return verifier.prove(line, chosen.rows, best.pool.best_fit(chosen))
        journal_idx = verifier.document.lines[line].journal_idx
        return verifier.verify(journal_idx, *self._split(line, exact), with_lost_row=has_lost_row)

    def _linked(
        self,
        line: int,
        proof: Proof,
        exact: Mapping[int, Exact],
        rivals: tuple[Rival, ...],
        threshold: float,
        method: str,
    ) -> LineResult:
        verifier, takes, is_decided = self._verifier, self.takes[line], line in self._fixed.decided
        rows = [row for row in sorted(takes) if row != verifier.lost_row and (row in exact or not takes[row].by)]
        bar = None
        if verifier.lost_row in takes:
            bar = Reason.LOST_ROW
        elif not is_decided and not all(verifier.rows[row].is_proven for row in rows):
            bar = Reason.UNPROVEN_AMOUNT
        elif self._is_unsearched(line):
            bar = Reason.WORK_LIMIT
        elif not is_decided and self._is_loose(proof, len(rows)):
            bar = Reason.WEAK_EVIDENCE
        tuned = verifier.parameters
        most = {Reason.LOST_ROW: tuned.beside_lost_row, Reason.WEAK_EVIDENCE: tuned.loose_sum}.get(bar, 1) if bar else 1
        links, shares, is_doubted, method = [], [], False, REVIEW if is_decided else method
        for row in rows:
            sureness, printed = takes[row].sureness, verifier.rows[row]
            is_trusted, confidence = bar is None and sureness >= threshold, min(sureness, most)
            is_doubted = is_doubted or sureness < threshold
            if not is_trusted and confidence < _WORTH_GUESSING:
                continue
            link = _link(printed.table_idx, printed.row_idx, is_trusted, confidence, method)
            if row in exact:
                shares.append(Share(**vars(link), share=verifier.major(exact[row].amount), rule=exact[row].rule))
            else:
                links.append(link)
        if bar is None and is_doubted:
            is_tie = sum(rival.odds for rival in rivals) >= _TIE_ODDS
            bar = Reason.TIE if is_tie else Reason.APPORTIONED if exact else Reason.WEAK_EVIDENCE
        answer, portions = self._split(line, exact)
        return LineResult(
            journal_idx=verifier.document.lines[line].journal_idx,
            status=Status.AMBIGUOUS if bar else Status.ACCEPTED,
            reason=bar,
            answer=tuple(answer),
            links=tuple(links),
            portions=tuple(Portion(row=key, share=share) for key, share in portions.items()),
            shares=tuple(shares),
            tax_rule=proof.tax_rule,
            arithmetic=proof.arithmetic,
            rivals=rivals,
        )

    def _unlinked(self, line: int, rivals: tuple[Rival, ...], threshold: float) -> LineResult:
        verifier, best = self._verifier, self.best
        journal_idx, chosen = verifier.document.lines[line].journal_idx, best.optimum.answer[best.line_of[line]]
        if line not in self._fixed.decided and (why := self._why_unprinted(line, threshold)):
            return LineResult(journal_idx=journal_idx, status=Status.ACCEPTED, tax_rule=UNPRINTED, arithmetic=why)
        if best.pool.verifier.lost_row in chosen.rows:
            reason = Reason.LOST_ROW
        elif chosen.rows and not best.is_plain:
            reason = Reason.APPORTIONED
        else:
            reason = Reason.NO_MATCH if self._is_exhausted(line) else Reason.WORK_LIMIT
        return LineResult(journal_idx=journal_idx, status=Status.UNEXPLAINED, reason=reason, rivals=rivals)

    def _why_unprinted(self, line: int, threshold: float) -> str:
        verifier = self._verifier
        if self._is_printed(line) and line not in verifier.tax_lines:
            return ""
        booked = {row for takes in self.takes for row, take in takes.items() if take.sureness >= min(threshold, 0.45)}
        if not self._is_printed(line):
            is_cancelled = any(verifier.amounts[other] == -verifier.amounts[line] for other in verifier.unprinted)
            if is_cancelled:
                return "nothing is printed behind it: another line cancels it"
            if verifier.is_balanced or booked.issuperset(range(verifier.item_count)):
                return "nothing is printed behind it: the other lines account for the invoice"
        is_tax_hidden = line in verifier.tax_lines and not verifier.tax_rows
        if is_tax_hidden and verifier.is_balanced and booked.issuperset(range(verifier.item_count)):
            return "nothing is printed behind it: no row shows the tax, and the other lines hold all the rows"
        return ""

    def _is_loose(self, proof: Proof, row_count: int) -> bool:
        """Whether the sum needs a quirk or a fitted rate that nothing else bears out."""
        if Quirk.FLOAT in proof.tax_rule and row_count > 1:
            return True
        is_fitted = bool(self._verifier.ratios.local_rates) and proof.tax_rule.startswith(Basis.ADD_TAX)
        return (is_fitted or any(map(proof.tax_rule.__contains__, _QUIRKS))) and not self._is_closed

    @cached_property
    def _free_rows(self) -> set[int]:
        return set(range(self._verifier.item_count)).difference(*self.takes)

    @cached_property
    def _is_closed(self) -> bool:
        """Only where the other lines take all the other rows is it known what remainder they leave."""
        verifier = self._verifier
        opened = [line for line, takes in enumerate(self.takes) if not takes and self._is_printed(line)]
        rates = {row.rate_pct for row in verifier.rows[: verifier.item_count] if row.rate_pct != 0}
        # A key leaves a remainder of its own on each account.
        is_one = self._takers <= max(len(rates), 1) or any(take.by for takes in self.takes for take in takes.values())
        return is_one and not self._free_rows and all(verifier.names_no_items[line] for line in opened)

    def _is_exhausted(self, line: int) -> bool:
        """Whether no free rows can come to the line: they are few enough to try in full, or too small or too large."""
        verifier, free = self._verifier, self._free_rows
        if line in self._fixed.decided or not verifier.is_comparable[line]:
            return True
        target, reach = verifier.amounts[line] * TICKS, TICKS * (len(free) + 1 + verifier.remainder_limit)
        for conversion, _ in verifier.options(line):
            ticks = [conversion.ticks[row] for row in free]
            least = sum(each for each in ticks if each < 0) or min(ticks, default=0)
            most = sum(each for each in ticks if each > 0) or max(ticks, default=0)
            if least - reach <= target <= most + reach and (len(free) > _TRIED_IN_FULL or self._is_unsearched(line)):
                return False
        return True

    def _is_unsearched(self, line: int) -> bool:
        return self.best.line_of[line] in self.best.rivals.unsearched and line not in self._fixed.decided

    def _rivals(self) -> list[tuple[Rival, ...]]:
        """Other sets of whole rows for each line."""
        best = self.best
        odds: list[dict[Candidate, float]] = [{} for _ in best.pool.lines]
        for change in best.rivals.changes:
            value = best.ordered * change.odds(is_ordered=True) + (1 - best.ordered) * change.odds(is_ordered=False)
            for each in change.candidates:
                if value > odds[each.line].setdefault(each, value):
                    odds[each.line][each] = value
        ranked = [self._likeliest_rivals(each) if each else () for each in odds]
        return [ranked[best.line_of[line]] for line in range(len(self._verifier.amounts))]

    def _likeliest_rivals(self, odds: Mapping[Candidate, float]) -> tuple[Rival, ...]:
        rows, origins, lost_row = self._verifier.rows, self.best.origins, self.best.pool.verifier.lost_row
        rounded = [(each.rows, round(value, 4)) for each, value in odds.items() if value > _LEAST_ODDS / 2]
        found: dict[tuple[RowKey, ...], float] = {}
        for pieces, value in sorted(rounded, key=lambda pair: -pair[1]):
            if value < _LEAST_ODDS or len(found) == _MOST_RIVALS:
                break
            if pieces and lost_row not in pieces:
                found.setdefault(tuple(dict.fromkeys(rows[origins[piece]].key for piece in pieces)), value)
        return tuple(Rival(rows=keys, odds=value) for keys, value in found.items())


@lru_cache(maxsize=1 << 12)
def _link(table_idx: int, row_idx: int, is_trusted: bool, confidence: float, method: str) -> Link:
    """Most links are certain and among the first rows, so that invoices have many in common."""
    status = Status.ACCEPTED if is_trusted else Status.AMBIGUOUS
    return Link(table_idx=table_idx, row_idx=row_idx, status=status, confidence=confidence, method=method)
