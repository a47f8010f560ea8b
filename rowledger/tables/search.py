"""The search for the tree of sums.

The rows are read from the top, and a hypothesis keeps the amounts that it has added so far. A row may be added, be the
sum of the last few, turn out to be the sum of the rows after it, or stand aside. After each row the few cheapest
hypotheses are kept. A sum that misses its rows books the gap as a lost row, so the sums above it hold again.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import islice
from operator import itemgetter

from rowledger.tables import costs
from rowledger.tables.costs import NEVER, UNIT, Priced, miss_costs, whole
from rowledger.tables.entries import Entry
from rowledger.tables.hints import Kind, may_name_a_product
from rowledger.tables.levels import stands_over
from rowledger.tables.rows import Role
from rowledger.tables.terms import Closed, Term, Way, bears_tax, ways_anywhere, ways_in_place

# Python 3.11 is slow to look up an enum's member.
_ITEM, _TAX, _SUMS = Role.ITEM, Role.TAX, (Role.SUBTOTAL, Role.TOTAL)
_WIDTH = 12
_MARGIN = 16.0
"""A hypothesis that costs this much more than the best is dropped."""
_ON_TRIAL = 3.0
_MOST_CONFIRMED = 9.0
"""Less than it costs to leave a plain row out, so that no reading is bent to reach a number."""
_NEAR_STARTS = 6
_NEAR = 40
_FARTHEST = 400
"""How many terms back a sum is looked for where no section starts: for any row, and for one that looks like a sum."""
_EFFORT = 12_000
_LEAST_EFFORT, _MOST_EFFORT = 8, 400
"""How many hypotheses are made: for the invoice, and for one row. Among equal rows nearly any can sum up others."""


class _Start:
    """A place where a sum may begin: just after `term`."""

    __slots__ = ("before", "of_list", "summed_from", "term")

    def __init__(self, term: Term, before: "_Start | None", summed_from: int | None = None) -> None:
        self.term, self.before = term, before
        self.summed_from = term.depth if summed_from is None else summed_from
        """The depth at which the sum that ends here begins."""
        self.of_list: _Start | None = before if before is None or before.term.ends_a_list else before.of_list


@dataclass(slots=True, eq=False)
class _Verdict:
    before: "_Verdict | None"
    row: Priced
    role: Role
    amount: Decimal | None = None
    covers: range = range(0)
    gap: int = 0
    is_exact: bool = False
    sign: int = 0


@dataclass(slots=True, eq=False)
class _Hypothesis:
    """It is never changed, though not frozen, which would make it slower to build."""

    cost: float
    top: Term
    starts: _Start
    verdicts: _Verdict | None = None
    """Of all rows but the plain items."""
    closed: Closed | None = None
    aside: int = 0
    """The sum of the rows that stood aside since the last item."""
    owed: tuple[float, int] = (0.0, 0)
    """What it would gain by completing a parent, while the last child may yet have children; and up to which total."""


@dataclass(frozen=True, slots=True)
class Clues:
    """What is known beside the rows."""

    unit: Decimal
    sums: frozenset[Decimal] = frozenset()
    """What the invoice may come to: its stated total, or what was booked."""
    precedents: Mapping[str, bool] | None = None
    is_recognised: bool = False


def mark_sums(entries: Sequence[Entry], clues: Clues) -> None:
    """Give each row with an amount its role, and each sum the rows that it covers."""
    rows = costs.price_rows(entries, clues.unit, is_recognised=clues.is_recognised)
    verdicts = _Search(entries, rows, clues).best()
    telling = (v for v in verdicts if v.is_exact and (len(v.covers) > 1 or v.row.as_sum <= 2.5))
    proven = {v.row.entry.position: v.covers.start > v.row.entry.position for v in telling}
    if costs.lean_on_likes(rows, proven, clues.precedents or {}):
        again = _Search(entries, rows, clues).best()
        verdicts = max(again, verdicts, key=lambda found: sum(v.is_exact and v.row.entry.hint.is_sure for v in found))
    for row in rows:
        row.entry.sign = 1
        row.above = row.below = None  # Linked both ways, all the entries would wait for the garbage collector.
    for verdict in verdicts:
        entry = verdict.row.entry
        entry.role, entry.covers, entry.sign = verdict.role, verdict.covers, verdict.sign
        entry.gap = clues.unit * verdict.gap / UNIT
        entry.amount = entry.amount if verdict.amount is None else verdict.amount
    for verdict in verdicts:
        run = [entries[at] for at in verdict.covers if entries[at].amount] if verdict.is_exact else []
        if 1 < len(run) <= _FARTHEST and verdict.role is Role.SUBTOTAL:
            _restore_namesakes(run)
    for verdict in verdicts:
        if verdict.gap and len(verdict.covers) <= _FARTHEST:
            _restore_lost_row(verdict.row.entry, entries[verdict.covers.start : verdict.covers.stop])


def _restore_lost_row(short: Entry, run: Sequence[Entry]) -> None:
    """A sum that lacks just the amount of a row under it shows that this row equals its neighbours by chance."""
    sums = [entry for entry in run if entry.covers]
    alike = [e for e in sums if e.value == short.gap and not e.hint.is_sure and not e.hint.names_a_sum and not e.gap]
    if len(alike) == 1 and not any(alike[0].position in entry.covers for entry in sums):
        alike[0].role, alike[0].covers, alike[0].sign, short.gap = Role.ITEM, range(0), 1, Decimal(0)


def _restore_namesakes(run: list[Entry]) -> None:
    """A "Total" that has no rows of its own, and that a subtotal adds to other rows of the list, is a product."""
    for entry in run:
        if entry.role in (Role.SUBTOTAL, Role.TOTAL) and not entry.covers and "item" in entry.columns.kinds:
            entry.role = Role.ITEM if may_name_a_product(entry.hint) and entry.label.isalpha() else entry.role


class _Search:
    def __init__(self, entries: Sequence[Entry], rows: list[Priced], clues: Clues) -> None:
        self.entries, self.rows, self.clues = entries, rows, clues
        self.has_named_tax = any(r.entry.hint.is_sure and r.entry.hint.kind is Kind.TAX for r in rows)
        self.has_known_words = any(row.entry.hint.is_sure or row.entry.hint.names_a_sum for row in rows)
        self.last_tax = max((r.entry.position for r in rows if r.entry.hint.kind is Kind.TAX), default=-1)
        self.totals_apart = [
            entry.position
            for entry in entries
            if entry.stated_sums and rows and entry.position > rows[0].entry.position
        ][:5]
        # Of every hypothesis, so that most rows are ruled out as a sum or a last child by one look-up.
        self.totals = {0}
        self.awaited: set[int] = set()
        self.effort = 0
        """How many more hypotheses the row at hand may have."""
        self.made: list[tuple[float, _Hypothesis]] = []
        """Those that it has so far, each with its cost less what it is owed."""
        self.limit = NEVER
        """The margin above the best of them."""

    def best(self) -> list[_Verdict]:
        bottom = Term()
        beam = [_Hypothesis(0.0, bottom, _Start(bottom, None))]
        saved = _EFFORT
        for row in self.rows:
            self.effort = allowed = min(saved + _LEAST_EFFORT, _MOST_EFFORT)
            ways, is_plain = ways_anywhere(row)
            self.made, self.limit = [], NEVER
            for before in beam:
                if self.effort > 0:
                    for ready in self._with_short_parents(before, row) if before.top.opener else (before,):
                        self._step(ready, row, ways, is_plain)
            beam = _cheapest(self.made, self.limit)
            saved = max(0, saved + _LEAST_EFFORT - allowed + self.effort)
        self.effort = _MOST_EFFORT
        ends = [end for each in beam for end in self._with_short_parents(each, None)]
        printed = self._printed_apart() if len(ends) > 1 else {}
        verdict = min(ends, key=lambda end: end.cost - self._confirmation(end, printed)).verdicts
        found = []
        while verdict:
            found.append(verdict)
            verdict = verdict.before
        return found[::-1]

    def _step(self, now: _Hypothesis, row: Priced, ways: list[Way], is_plain: bool) -> None:
        if row.is_break and now.starts.term is not now.top:
            starts = _Start(now.top, now.starts)
            now = _Hypothesis(now.cost, now.top, starts, now.verdicts, now.closed, now.aside, now.owed)
        if row.as_sum < NEVER:
            self._as_sum(now, row)
        for way in ways:
            self._read(now, row, way)
        if not is_plain:
            for way in ways_in_place(row, now.top, now.closed, now.aside, self.has_named_tax, self.has_known_words):
                self._read(now, row, way)

    def _keep(self, made: _Hypothesis) -> None:
        for each in self._with_parents(made):
            gain, reach = each.owed
            prospect = each.cost - gain if each.top.total <= reach else each.cost
            self.made.append((prospect, each))
            if prospect + _MARGIN < self.limit:
                self.limit = prospect + _MARGIN

    def _rules_out(self, now: _Hypothesis, cost: float, total: int) -> bool:
        """Count a successor of `now` as made, if it is sure to be dropped. Completing a parent could redeem it."""
        if cost - now.owed[0] <= self.limit or total in self.awaited:
            return False
        self.effort -= 1
        self.totals.add(total)
        return True

    def _read(self, now: _Hypothesis, row: Priced, way: Way) -> None:
        value = row.value if way.amount is None else whole(way.amount, self.clues.unit)
        cost = now.cost + way.cost
        if self._rules_out(now, cost, now.top.total + value * way.sign):
            return
        is_plain = way.role is _ITEM and way.amount is None
        verdicts = now.verdicts if is_plain else _Verdict(now.verdicts, row, way.role, way.amount, sign=way.sign)
        if not way.sign:
            aside = now.aside + abs(value) * (way.role is not _TAX)
            self._keep(_Hypothesis(cost, now.top, now.starts, verdicts, now.closed, aside, now.owed))
            return
        own_tax = whole(row.entry.gross, self.clues.unit) - row.value if row.entry.gross and is_plain else 0
        top = now.top.add(row, way.role, value * way.sign, own_tax, way.cost)
        self.totals.add(top.total)
        if top.may_be_parent:
            self.awaited.add(top.total + top.value)
        starts, closed = now.starts, now.closed
        if way.role in _SUMS:
            closed = Closed(row, now.top, top)
            starts = starts if starts.term is now.top else _Start(now.top, starts)
        elif not top.net and way.role is Role.SUMMARY:
            starts = _Start(top, starts)
        self._keep(_Hypothesis(cost, top, starts, verdicts, closed, 0, now.owed))

    def _as_sum(self, now: _Hypothesis, row: Priced) -> None:
        top, hint = now.top, row.entry.hint
        may_miss = row.as_sum <= 3.5 or row.is_in_foot
        if not top.depth or not (may_miss or top.total - row.value in self.totals):
            return
        if hint.is_sure and top.role is _TAX:
            self._as_sum_before_tax(now, row)
        most = row.as_item + row.digits + _MARGIN - 3
        priced = [
            (cost + self._oddness(now, row, term), term, gap)
            for cost, term, gap in self._beginnings(now, row, may_miss)
            if cost + row.as_sum <= most
        ]
        priced.sort(key=_COST)
        for cost, term, gap in priced[:3]:
            if cost + row.as_sum > most:
                break
            is_exact = row.value == top.total - term.total
            # A row that looks like any other is a sum only on trial, until a later sum bears it out.
            gain = _ON_TRIAL if is_exact and top.depth - term.depth > 1 else -0.5
            cost = max(cost + row.as_sum, row.digits - gain if row.as_sum > 3.5 else 0)
            if not self._rules_out(now, now.cost + cost, top.total + gap):
                self._keep(self._close(now, now.cost + cost, row, term, gap, is_exact))
            if is_exact and hint.is_sure:
                break

    def _beginnings(self, now: _Hypothesis, row: Priced, may_miss: bool) -> list[tuple[float, Term, int]]:
        """The terms after which the row's sum may begin, each with its cost and the gap that it leaves."""
        top, value, is_of_a_page = now.top, row.value, row.entry.hint.is_of_a_page
        options: list[tuple[float, Term, int]] = []
        start: _Start | None = now.starts
        is_possible, is_recognised = top.total - value in self.totals, self.clues.is_recognised
        for count in range(_FARTHEST):
            if start is None:
                break
            term, found = start.term, top.total - start.term.total
            if term is not top and value in (found, found + top.own_tax - term.own_tax):
                options.append((0.0, term, 0))
            elif may_miss and (count < _NEAR_STARTS or term.ends_a_list):
                # Either the sum or one of its rows is misread, or rows are lost.
                slip, lost = miss_costs(value, found, is_recognised)
                slip = NEVER if term is top else slip
                lost = 2 + row.digits if is_of_a_page else lost
                cost = lost if lost < slip else slip
                options.append((cost, term, 0 if is_of_a_page else value - found))
                if is_of_a_page and row.entry.hint.kind is Kind.CARRY and not term.depth and term is not top:
                    options.append((cost - 0.1, term, value - found))  # The later carries have the gap too.
                if not is_of_a_page and (slip < NEVER or is_recognised):
                    options.append((cost + 0.2, term, 0))
            start = start.before if count < _NEAR_STARTS or (is_possible and row.as_sum <= 3.5) else start.of_list
        if is_possible and (inner := top.back_to(top.total - value, _FARTHEST if row.as_sum <= 3.5 else _NEAR)):
            options.append((1.0 if inner.next_row(top).entry.starts_a_group else 4.0, inner, 0))
        return options

    def _as_sum_before_tax(self, now: _Hypothesis, row: Priced) -> None:
        """The sum of the items may stand under the tax by rate, which only a later total takes in."""
        top = now.top
        start: _Start | None = now.starts
        while start:
            term = start.term
            if top.net != term.net and abs(row.value - top.net + term.net) < UNIT:
                covers = range(term.next_row(top).entry.position, row.entry.position)
                verdicts = _Verdict(now.verdicts, row, Role.SUBTOTAL, None, covers)
                self._keep(replace(now, cost=now.cost + 2, verdicts=verdicts))
            start = start.of_list

    def _oddness(self, now: _Hypothesis, row: Priced, start: Term) -> float:
        """What speaks against this sum beginning here, even if it adds up."""
        top, hint = now.top, row.entry.hint
        cost, has_tax = 0.0, top.tax != start.tax
        if has_tax or top.settled != start.settled:
            is_net = hint.kind in (Kind.SUBTOTAL, Kind.BASE)
            cost += (is_net and has_tax) * (6.0 if row.entry.position < self.last_tax else 2.0)
            cost += 8.0 * (has_tax and bears_tax(row, top))  # What a tax is charged on is no tax.
            cost += 3.0 * (is_net and top.settled != start.settled)
            cost += 6.0 * (top.net == start.net and has_tax and hint.kind is not Kind.TAX)
        if top.depth - start.depth == 1 and top.row and not hint.is_sure and not hint.names_a_sum:
            cost += max(0, min(row.digits - 4, row.as_sum))  # Two items of one price are common.
        if self.totals_apart and start.row and any(start.end < at < top.end for at in self.totals_apart):
            cost += 10.0
        if has_tax and top.net != start.net and top.depth - start.depth < _NEAR:
            first = top
            while first.before and first.before is not start:
                first = first.before
            cost += 6.0 * (first.role is Role.TAX)
        if hint.is_sure and hint.kind is Kind.TAX and top.net != start.net:
            cost += 5
        return cost

    def _close(self, now: _Hypothesis, cost: float, row: Priced, start: Term, gap: int, is_exact: bool) -> _Hypothesis:
        top, hint, position = now.top, row.entry.hint, row.entry.position
        first = start.next_row(top).entry.position if top is not start else position
        if top.net == start.net and top.tax != start.tax and not gap:
            return replace(now, cost=cost, verdicts=_Verdict(now.verdicts, row, Role.TAX))
        is_net = top.total - start.total == top.net - start.net and (top.own_tax == start.own_tax or is_exact or gap)
        role = Role.CARRY if hint.kind is Kind.CARRY else Role.SUBTOTAL if is_net else Role.TOTAL
        verdicts = _Verdict(now.verdicts, row, role, None, range(first, position), gap, is_exact)
        if gap:
            top = top.add(row, Role.OTHER, gap)
            self.totals.add(top.total)
        starts, is_of_a_page = now.starts, hint.is_of_a_page
        while not is_of_a_page and starts.before and starts.term.depth > start.depth:
            starts = starts.before
        if starts.term.depth < start.depth:
            starts = _Start(start, starts)
        closed = now.closed if is_of_a_page else Closed(row, start, top)
        return _Hypothesis(
            cost, top, _Start(top, starts, None if is_of_a_page else start.depth), verdicts, closed, now.aside
        )

    def _with_parents(self, now: _Hypothesis) -> list[_Hypothesis]:
        """The hypothesis, and those in which the last term completes the rows under a parent."""
        top = now.top
        self.effort -= 1
        if top.total not in self.awaited or top.role in _SUMS:
            return [now]
        folds: list[_Hypothesis] = []
        for parent in islice(top.awaited_by(_NEAR), 3):
            if self.effort <= 0:
                break
            assert parent.row is not None
            child = parent.next_row(top)
            cost = parent.row.as_parent + 0.5
            if not stands_over(parent.row.style, child.style):
                is_repeat = parent.value % child.value == 0 if child.value else True
                cost += max(
                    4.0 + 3 * (top.depth - parent.depth == 1), parent.row.digits - (not is_repeat) * 2 * _ON_TRIAL
                )
                cost += (8 if top.depth - parent.depth == 1 else 4) * parent.row.entry.is_priced
                cost += 3 * stands_over(child.style, parent.row.style) + 2 * (top.tax != parent.tax)
            if child.entry.columns is parent.row.entry.columns and not self._cuts_a_sum(now, parent):
                folds += self._with_parents(self._adopt(now, parent, cost, 0))
        if folds and top.may_be_parent:
            owed = max(0, 0.8 * (now.cost - min(fold.cost for fold in folds))), top.total + 2 * top.value
            now = _Hypothesis(now.cost, top, now.starts, now.verdicts, now.closed, now.aside, owed)
        return [now, *folds]

    @staticmethod
    def _cuts_a_sum(now: _Hypothesis, parent: Term) -> bool:
        start: _Start | None = now.starts
        while start and start.summed_from >= parent.depth:
            start = start.before
        return start is not None and start.term.depth >= parent.depth

    def _with_short_parents(self, now: _Hypothesis, row: Priced | None) -> Iterator[_Hypothesis]:
        """The hypothesis, and those in which the rows that look like a parent's end here, without adding up to it."""
        yield now
        parent = now.top.opener
        for _ in range(3) if parent and not (row and row.entry.hint.is_of_a_page) else ():
            own = parent.row if parent else None
            if not parent or not own or self.effort <= 0 or self._cuts_a_sum(now, parent):
                return
            if row and not row.entry.hint.is_sure and stands_over(own.style, row.style) and not _is_outdented(row):
                parent = parent.opener
                continue
            found = now.top.total - parent.total
            slip, lost = miss_costs(parent.value, found, self.clues.is_recognised)
            cost = min(slip, lost) + own.as_parent + 0.5
            cost += 5 * (own.entry.is_priced and now.top.depth - parent.depth == 1)
            if found != parent.value and cost - parent.cost < _MARGIN - 4:
                for gap in (parent.value - found, 0)[: 1 + (slip < NEVER)]:
                    for after in self._with_parents(self._adopt(now, parent, cost + 0.2 * (not gap), gap)):
                        yield from self._with_short_parents(after, row) if after.cost < now.cost + _MARGIN else ()
            parent = parent.opener

    def _adopt(self, now: _Hypothesis, parent: Term, cost: float, gap: int) -> _Hypothesis:
        """Fold the terms after `parent` into it."""
        top, row = now.top, parent.row
        assert row is not None
        covers = range(row.entry.position + 1, top.end + 1)
        is_exact = top.total - parent.total == parent.value
        folded = parent.folded(top, gap)
        self.totals.add(folded.total)
        starts = now.starts
        while starts.before and starts.term.depth >= parent.depth:
            starts = starts.before
        closed = now.closed if now.closed and now.closed.top.depth < parent.depth else None
        verdicts = _Verdict(now.verdicts, row, Role.SUBTOTAL, None, covers, gap, is_exact)
        return _Hypothesis(now.cost + cost - parent.cost, folded, starts, verdicts, closed)

    def _printed_apart(self) -> dict[int, Entry | None]:
        """The numbers that may state what later rows come to, each with its row; None if that is in no sum."""
        printed: dict[int, Entry | None] = {abs(whole(amount, self.clues.unit)): None for amount in self.clues.sums}
        bases = [entry.base for entry in self.entries if entry.base is not None]
        printed[abs(whole(sum(bases, Decimal(0)), self.clues.unit))] = None
        for entry in self.entries:
            is_form = entry.columns.has_one_row
            if not entry.is_priced and entry.base is None and (is_form or not entry.is_open or len(entry.filled) <= 3):
                for number in filter(None, (cell.number for cell in entry.cells)):
                    is_in_no_sum = not entry.is_open or (is_form and number != entry.amount)
                    printed.setdefault(abs(whole(number, self.clues.unit)), None if is_in_no_sum else entry)
        printed.pop(0, None)
        return printed

    def _confirmation(self, end: _Hypothesis, printed: Mapping[int, Entry | None]) -> float:
        """What it is worth that a sum, or the last run of rows, comes to a number that is printed apart from them."""
        top, sums = end.top, []
        start: _Start | None = end.starts
        while start:
            term, start = start.term, start.before
            is_table = term.row and term.row.below and term.row.below.entry.key[0] != term.row.entry.key[0]
            if top.depth - term.depth > 1 and (term.ends_a_list or is_table):
                net, first = top.net - term.net, term.next_row(top).entry
                amounts = (top.total - term.total, net, net + top.tax - term.tax, net + top.own_tax - term.own_tax)
                sums += [(amount, first, 2.0 + (amount == amounts[0])) for amount in amounts]
        verdict, stated = end.verdicts, [0.0]
        while verdict:
            if verdict.covers and verdict.covers.stop == verdict.row.entry.position:
                sums.append((verdict.row.value, self.entries[verdict.covers.start], 3.0))
                # An invoice that its own total closes needs no other number, and must not be bent to one.
                hint = verdict.row.entry.hint
                is_last = verdict.row.below is None and verdict.row.as_sum <= 3.5 and len(verdict.covers) > 2
                is_total = hint.kind is Kind.TOTAL if hint.is_sure else is_last
                if verdict.is_exact and is_total:
                    stated.append(min(costs.digits_cost(verdict.row.value), _MOST_CONFIRMED) + 3)
            verdict = verdict.before
        worths: dict[int, float] = {}
        for amount, first, extra in sums:
            if abs(amount) in printed and _stands_apart(printed[abs(amount)], first):
                worths[abs(amount)] = max(
                    worths.get(abs(amount), 0), min(costs.digits_cost(amount), _MOST_CONFIRMED) + extra
                )
        stated += [worth for amount, worth in worths.items() if printed[amount] is None]
        return max(stated) + max((w for a, w in worths.items() if printed[a] is not None), default=0)


def _is_outdented(row: Priced) -> bool:
    """Whether it leaves the level of the row above, or looks like a sum."""
    above = row.above.style if row.above else row.style
    return row.style.indent < above.indent or (above.depth > 1 and not row.style.depth) or row.as_sum <= 3.5


def _stands_apart(entry: Entry | None, first: Entry) -> bool:
    """Whether a row may state the sum of the rows from `first` on."""
    if entry is None:
        return True
    return entry.position < first.position and (entry.hint.names_a_sum or entry.key.table_idx != first.key.table_idx)


_COST = itemgetter(0)


def _cheapest(made: list[tuple[float, _Hypothesis]], limit: float) -> list[_Hypothesis]:
    """Of those that later rows cannot tell apart, only the cheapest is kept."""
    if len(made) == 1:
        return [made[0][1]]
    kept: dict[tuple[int, ...], _Hypothesis] = {}
    for prospect, each in sorted(made, key=_COST):
        if prospect > limit or len(kept) == _WIDTH:
            break
        top = each.top
        kept.setdefault(
            (top.total, top.net, top.tax, each.starts.term.total, id(top.opener and top.opener.row), each.owed[1]), each
        )
    return list(kept.values())
