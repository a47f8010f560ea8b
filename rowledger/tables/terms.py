"""The amounts that a hypothesis has added so far, and the ways in which one more row can join them or stand aside."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal

from rowledger.tables.costs import NEVER, UNIT, Priced
from rowledger.tables.hints import Kind, is_charge
from rowledger.tables.levels import may_stand_over
from rowledger.tables.rows import Role
from rowledger.tax.amounts import HIGHEST_RATE_PCT

_ACRONYM = re.compile(r"\b[A-Z]{3,4}\b")
_HIGHEST_SHARE = float(HIGHEST_RATE_PCT) / 100
_NET_ROLES = frozenset({Role.ITEM, Role.SUBTOTAL, Role.TOTAL, Role.OTHER})
# Python 3.11 is slow to look up an enum's member.
_ITEM, _TAX, _SUMMARY, _LOST = Role.ITEM, Role.TAX, Role.SUMMARY, Role.OTHER
_LISTED = frozenset({_ITEM, _LOST})
_OF_THE_FOOT = frozenset({Kind.BALANCE, Kind.WITHHOLDING})


@dataclass(slots=True, eq=False)
class Term:
    """One added amount, with the running sums up to it. Hypotheses share the terms that they agree on.

    A lost row has the role `OTHER`, and a sum whose rows are printed elsewhere the role of a sum.
    """

    before: "Term | None" = None
    row: Priced | None = None
    role: Role = Role.OTHER
    value: int = 0
    depth: int = 0
    end: int = 0
    """The position of the last row that it takes in."""
    total: int = 0
    net: int = 0
    tax: int = 0
    settled: int = 0
    """Earlier balances and payments."""
    own_tax: int = 0
    """The tax in the items' own tax column."""
    cost: float = 0.0
    may_be_parent: bool = False
    opener: "Term | None" = None
    """The nearest term that by its looks stands over all from there to this one."""

    def add(self, row: Priced, role: Role, value: int, own_tax: int = 0, cost: float = 0.0) -> "Term":
        opener = self if self.may_be_parent else self.opener
        is_net, is_printed = role in _NET_ROLES, role is not _LOST
        while is_printed and opener and opener.row and not _is_under(row, opener.row):
            opener = opener.opener
        return Term(
            self,
            row,
            role,
            value,
            self.depth + 1,
            row.entry.position,
            self.total + value,
            self.net + value if is_net else self.net,
            self.tax if is_net or role is not _TAX else self.tax + value,
            self.settled if is_net or role is not _SUMMARY else self.settled + value,
            self.own_tax + own_tax,
            cost,
            is_net and is_printed and row.as_parent < NEVER and value == row.value != 0,
            opener,
        )

    def folded(self, top: "Term", gap: int) -> "Term":
        """This term as the parent of those from it up to `top`, which it replaces."""
        shift = gap - self.value
        return Term(
            *(self.before, self.row, _ITEM, top.total - self.total + gap, self.depth, top.end),
            *(top.total + shift, top.net + shift, top.tax, top.settled),
            top.own_tax - self.own_tax + (self.before.own_tax if self.before else 0),
            opener=self.opener,
        )

    def back_to(self, total: int, most: int) -> "Term | None":
        """The last earlier term with this running total."""
        term = self.before
        while term and term.total != total and self.depth - term.depth < most:
            term = term.before
        return term if term and term.total == total else None

    def awaited_by(self, most: int) -> Iterator["Term"]:
        """The earlier terms that equal the sum of those after them: near ones, and far ones that look like parents."""
        term = self.before
        while term:
            if term.may_be_parent and term.total + term.value == self.total:
                yield term
            term = term.before if self.depth - term.depth < most else term.opener

    def next_row(self, top: "Term") -> Priced:
        """The row of the term after this one, on the way to `top`."""
        while top.before and top.before is not self:
            top = top.before
        assert top.row is not None
        return top.row

    @property
    def ends_a_list(self) -> bool:
        """Whether the rows after it are of another kind: they have other columns, or it is no item."""
        return self.row is None or self.row.ends_a_list or self.role not in _LISTED


def _is_under(row: Priced, parent: Priced) -> bool:
    return row.entry.columns is parent.entry.columns and may_stand_over(parent.style, row.style)


@dataclass(slots=True, eq=False)
class Closed:
    """The last sum, of the terms after `start` up to `top`."""

    row: Priced
    start: Term
    top: Term

    def opens_the_foot(self, row: Priced, has_known_words: bool) -> bool:
        """Whether the row stands under the sum of a whole list, and not at the head of the next section."""
        if row.entry.hint.is_sure:
            return True
        if row.above and row.above is not self.row and (row.above.entry.is_product or row.above.is_peer):
            return False
        own, opener = self.row.entry, self.row.below
        is_new_list = opener and opener.entry.columns is not own.columns and any(opener.entry.columns.names)
        is_new_list = is_new_list or (opener and "item" in opener.entry.columns.kinds)
        is_headed = opener and opener.is_break and (opener.entry.key.row_idx or is_new_list)
        if is_headed and row.entry.hint.kind is Kind.NONE and row.rate is None:
            return False
        is_one_row = self.top.depth - self.start.depth == 1
        is_believed = self.row.as_sum <= 3.5 or not (has_known_words or (is_one_row and row.below is None))
        return own.hint.is_sure or (is_believed and self.start.ends_a_list)


@dataclass(slots=True, eq=False)
class Way:
    """One reading of a row that is no sum of its neighbours."""

    cost: float
    role: Role
    sign: int = 1
    """How it enters later sums: added, deducted, or not at all."""
    amount: Decimal | None = None
    """Its amount, if that is not the printed one."""


def ways_anywhere(row: Priced) -> tuple[list[Way], bool]:
    """The readings that do not depend on the rows above, and whether the row can have no others."""
    entry, hint, digits = row.entry, row.entry.hint, row.digits
    ways = [] if entry.mended is None else [Way(row.as_item + digits + 3, _ITEM, amount=entry.mended)]
    is_listed = hint.kind not in _OF_THE_FOOT if row.is_peer else not row.is_in_foot and hint.kind is Kind.NONE
    is_plain = is_listed and not row.is_discount and not (row.value < 0 and row.is_break)
    if row.is_included and not hint.is_sure:
        ways.append(Way(digits + 3, _SUMMARY, 0))
    if is_plain or row.as_sum == row.as_parent == NEVER or (entry.is_priced and hint.kind is not Kind.TAX):
        return [*ways, Way(row.as_item + digits, _ITEM)], True
    return ways, False


def ways_in_place(
    row: Priced, top: Term, closed: Closed | None, aside: int, has_named_tax: bool, has_known_words: bool
) -> Iterator[Way]:
    """The other readings, under the terms that a hypothesis has so far."""
    entry, hint, digits = row.entry, row.entry.hint, row.digits
    is_after_sum = closed is not None and top.depth - closed.top.depth <= 3 and (row.is_in_foot or hint.is_sure)
    closed = closed if closed and is_after_sum and closed.opens_the_foot(row, has_known_words) else None
    is_taxed = top.role is _TAX or bool(closed and top.tax != closed.start.tax)
    is_past_total = is_taxed or bool(closed and closed.row.entry.hint.kind is Kind.TOTAL and closed.top.net == top.net)
    bases = list(_bases(row, top, closed))
    is_share = row.rate is not None and any(_is_share(abs(row.value), abs(b), row.rate / 100, top) for b in bases)
    digits = min(digits, 1.5) if is_share else digits
    is_too_large = (
        closed and closed.row.as_sum <= 3.5 and (is_taxed or hint.names_a_sum) and 2 * row.value > top.total > 0
    )
    yield Way(row.as_item + digits + 4 * bool(is_too_large), _ITEM)
    may_be_deducted = row.may_be_negative or (closed and row.below and entry.base is None and hint.kind is not Kind.TAX)
    if row.value > 0 < top.net and (row.is_discount or may_be_deducted or hint.kind is Kind.DEPOSIT):
        is_named = row.is_discount or (hint.kind is Kind.DEPOSIT and is_past_total)
        yield Way(row.as_item + digits + (4.0 if not is_named else -0.3 if closed else 0.7), _ITEM, 1, -entry.value)
    if hint.kind is Kind.TAX or entry.base is not None or not (hint.is_sure or has_named_tax):
        yield from _as_tax(row, top, closed, bases, is_share, has_named_tax, has_known_words)
    if hint.kind is Kind.WITHHOLDING:
        cost = digits + (-1.0 if hint.is_sure or row.value < 0 or closed else 3.0)
        yield Way(cost, Role.WITHHOLDING, -1 if row.value * top.net > 0 else 1)
        yield Way(cost + 1, Role.WITHHOLDING, 0)
    elif hint.kind is Kind.ROUNDING and hint.is_sure:
        is_among_items = row.below is not None and row.below.entry.hint.kind is Kind.SUBTOTAL
        for sign, cost in ((1, 0.0), (0, 2.0), (-1, 3.0)):
            yield Way(digits + cost + 5 * is_among_items, Role.ROUNDING, abs(sign), -entry.value if sign < 0 else None)
    if (cost := _as_balance(row, top, is_past_total)) < NEVER:
        yield Way(cost + digits, _SUMMARY)
        yield Way(cost + digits + 0.5, _SUMMARY, -1)
        yield Way(cost + digits + (0.3 if hint.is_sure else 2.0), _SUMMARY, 0)
    if hint.is_sure and hint.kind in (Kind.SUBTOTAL, Kind.TOTAL):
        # Its rows are printed elsewhere.
        cost = digits + (0.0 if not top.net else 1.0 if top.role in (Role.SUBTOTAL, Role.TOTAL) else 11.0)
        cost += 3 * ("item" in entry.columns.kinds)
        yield Way(cost, Role.TOTAL if hint.kind is Kind.TOTAL else Role.SUBTOTAL)
    if hint.kind is not Kind.TAX or not hint.is_sure:
        yield Way(_as_remark(row, top, closed, aside, digits), _SUMMARY, 0)


def _bases(row: Priced, top: Term, closed: Closed | None) -> Iterator[int]:
    """What a tax, a fee or a discount on this row may be a share of."""
    yield top.net
    if row.is_charge and top.role is _ITEM:
        yield top.net - top.value
    if closed:
        yield top.net - closed.start.net
        yield closed.row.value
    if row.above and (closed or row.above.entry.hint.kind is Kind.BASE or row.above.rate is not None):
        yield row.above.value
        if row.above.above and row.above.rate is not None:
            yield row.above.above.value


def bears_tax(row: Priced, top: Term) -> bool:
    """Whether the next row is a tax on this one."""
    below = row.below
    if not below or not below.rate or below.entry.hint.kind is not Kind.TAX:
        return False
    return _is_share(below.value, row.value, below.rate / 100, top)


def _is_share(value: int, base: int, share: float, top: Term) -> bool:
    """Tax that is rounded row by row drifts from the tax on the sum."""
    return abs(base * share - value) <= min(UNIT * top.depth, UNIT + abs(value) / 500)


def _as_tax(
    row: Priced, top: Term, closed: Closed | None, bases: list[int], is_share: bool, is_named: bool, has_words: bool
) -> Iterator[Way]:
    """Tax that is added, and tax that is included or printed again."""
    entry, hint, rate = row.entry, row.entry.hint, row.rate
    has_pair = entry.base is not None and entry.tax is not None
    is_small = any(0 <= row.value * base <= _HIGHEST_SHARE * base * base for base in bases if base)
    prior = _tax_prior(row, top, closed, (is_share, is_small), is_named, has_words)
    if prior == NEVER:
        return
    added = included = row.digits
    if has_pair or is_share or (top.own_tax and abs(row.value - top.own_tax) <= UNIT):
        added = min(added, 1.5)
    elif top.role is _TAX and row.value == top.value and top.row and top.row.entry.label != entry.label:
        added = min(added, 2.0)
    if has_pair or (top.tax and row.value in (top.tax, top.value)):
        included = min(included, 1.5 + 2 * (rate is not None and not has_pair))
    for base in filter(None, bases):
        if rate is not None:
            included = min(included, 1.5) if _is_share(row.value, base, rate / (100 + rate), top) else included
        elif is_small and abs(row.value) < abs(base):
            share, inner = round(row.value / base, 2), round(row.value / (base - row.value), 2)
            added = min(added, 3.0) if abs(base * share - row.value) < 0.99 * UNIT else added
            included = min(included, 4.0) if abs(base * inner / (1 + inner) - row.value) <= UNIT else included
    is_repeat = bool(closed and closed.top.tax != closed.start.tax and row.value * closed.top.tax > 0)
    # The rate holds as well for a tax that is printed a second time.
    included = min(included, added + 2 * (not is_repeat)) if prior <= 0 else included
    says_included = "INCLUDED" in hint.groups
    amount = entry.tax if has_pair else None
    yield Way(prior + added + 2 * (says_included or is_repeat), _TAX, 1, amount)
    yield Way(prior + included + (0.0 if says_included or is_repeat else 1.0), _TAX, 0, amount)


def _tax_prior(
    row: Priced, top: Term, closed: Closed | None, fits: tuple[bool, bool], is_named: bool, has_words: bool
) -> float:
    """`fits` says whether the row is its printed rate's share of a base, and whether it is small enough for any tax."""
    hint, rate, (is_share, is_small) = row.entry.hint, row.rate, fits
    has_pair = row.entry.base is not None and row.entry.tax is not None
    is_placed = row.is_in_foot and row.value and (is_small or has_pair)
    if hint.is_sure and (hint.kind is Kind.TAX or (hint.kind is Kind.BASE and has_pair)):
        prior = 0.0
    elif row.is_major and not has_pair:
        return NEVER
    elif hint.kind is Kind.TAX:
        is_last = closed is not None or (row.is_in_foot and rate is not None)
        # "Taxes and fees" is booked as a cost, unless a rate shows that it is all tax.
        prior = -1.0 if is_share or (is_last and not row.is_charge and (is_small or row.value < 0)) else 3.5
    elif hint.is_sure or is_named or row.is_charge or not is_placed or (hint.names_a_sum and not has_pair):
        return NEVER
    elif rate is not None:
        # Most taxes go by their initials.
        is_acronym = bool(_ACRONYM.search(row.entry.label)) and not row.entry.label.isupper()
        prior = -0.4 if closed or has_pair or (is_share and (is_acronym or not has_words)) else 1.5
    elif (has_words and not closed) or not ((closed and closed.row.as_sum <= 3.5) or _is_summed(row, top, closed)):
        return NEVER
    else:
        is_last = (
            row.below is not None
            and closed is not None
            and row.below.value == top.total - closed.start.total + row.value
        )
        prior = (1.0 if has_words else -0.3 if is_last else 0.5) if closed else max(5.0, row.digits - 2.5)
    if hint.kind is Kind.NONE and top.tax and not has_pair and rate is None and top.role is not _TAX:
        prior += 4
    return prior


def _is_summed(row: Priced, top: Term, closed: Closed | None) -> bool:
    """Whether one of the next rows is the sum of all up to it."""
    total, below = top.total - (closed.start.total if closed else 0) + row.value, row.below
    while below and below.is_in_foot and below.value != total:
        total, below = total + below.value, below.below
    return below is not None and below.value == total


def _as_balance(row: Priced, top: Term, is_past_total: bool) -> float:
    """The cost of an earlier balance or a payment, which the amount due takes in but the invoice's total does not."""
    hint = row.entry.hint
    if hint.kind is Kind.BALANCE or (hint.kind is Kind.CARRY and (not top.net or is_past_total)):
        if hint.is_sure or is_past_total or (row.value < 0 and not row.is_charge):
            return -1.0
        # "Court fees paid" above the subtotal is a cost that is passed on.
        is_listed = row.below is not None and row.below.entry.hint.kind in (Kind.SUBTOTAL, Kind.BASE)
        return NEVER if row.is_charge and row.value > 0 and top.role is _ITEM and is_listed else 2.0
    if hint.kind is not Kind.NONE or is_charge(row.entry.label.lower().removeprefix("less")):
        return NEVER
    if top.row and row.entry.columns is not top.row.entry.columns and any(row.entry.columns.names):
        return NEVER
    if top.role is _SUMMARY and (is_past_total or row.value == -top.value):
        return -1.0
    opens_a_list = row.is_break and "item" in row.entry.columns.kinds
    is_large = 5 * row.value > top.net > 0 and top.role is _TAX and not opens_a_list
    return -0.3 if is_large else NEVER


def _as_remark(row: Priced, top: Term, closed: Closed | None, aside: int, digits: float) -> float:
    """The cost of a figure that no sum takes in: the base of a tax, a discount on offer, a total printed again."""
    hint, below = row.entry.hint, row.below
    if aside and row.above and _are_bases(row.above, row, top):
        return 1.0 + min(digits, 2.0)
    if below and _are_bases(row, below, top):
        prior = 0.5 if hint.is_sure else 1.5
    elif hint.kind is Kind.BASE:
        prior = 0.5 if closed or (hint.is_sure and row.rate is not None) else 5.0 if row.rate is None else 2.0
    elif below and below.rate and _is_share(below.value, row.value, below.rate / 100, top) and (closed or row.rate):
        prior = 0.5
    elif hint.is_sure:
        prior = 10.0
    else:
        prior = 3.0 if closed else 5.0 if row.value < 0 and row.is_break else 11.0
    known = (top.net, top.total, top.net - closed.start.net) if closed else (top.net, top.total)
    is_rest = (
        closed
        and aside
        and row.value + aside in known
        and (hint.kind is Kind.BASE or closed.row.entry.key.table_idx == row.entry.key.table_idx)
    )
    return prior + (min(digits, 2.0) if is_rest else digits)


def _are_bases(one: Priced, other: Priced, top: Term) -> bool:
    """Whether two rows share out the items' sum by how it is taxed. A rate or their sum vouches for unknown words."""
    if one.value + other.value != top.net or other.is_break:
        return False
    bases = [row.entry.hint for row in (one, other) if row.entry.hint.kind is Kind.BASE]
    is_summed = other.below is not None and other.below.value == top.net
    has_rate = bool(one.rate) and one.entry.hint.kind is Kind.BASE and one.entry.hint.is_sure
    return bool(bases) and (is_summed or has_rate or sum(hint.is_sure for hint in bases) == 2)
