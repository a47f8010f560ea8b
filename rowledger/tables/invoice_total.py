"""The foot of the invoice: which rows are its tax, what its total is, and whether the items reach it."""

from dataclasses import dataclass
from decimal import Decimal
from itertools import accumulate, pairwise

from rowledger.tables.entries import LOWEST_USUAL_RATE_PCT, Entry, stated_rate
from rowledger.tables.hints import Kind, is_charge, is_discount, says_tax_included
from rowledger.tables.rows import Part, Role
from rowledger.tax.amounts import (
    HIGHEST_RATE_PCT,
    rate_pct_of,
    tax_on,
)

_ZERO = Decimal(0)


@dataclass(frozen=True, slots=True)
class Totals:
    """`tax` is None where none is printed or implied."""

    total: Decimal | None
    tax: Decimal | None
    includes_tax: bool | None
    missing: Decimal = _ZERO


def settle_totals(entries: list[Entry], stated_total: Decimal | None, unit: Decimal) -> Totals:
    """Leave the role of tax at one place, name the total, and compare the items with it."""
    figures = [entry for entry in entries if entry.amount is not None]
    _find_unnamed_adjustments(figures, unit)
    figures = _before_deductions(figures)
    # An extractor takes the amount due for the total, with whatever was still unpaid.
    stated_total = next(
        (e.stated_sums[-1] for e in figures if e.stated_sums and e.amount == stated_total), stated_total
    )
    _drop_repeated_withholding(figures)
    sums = [e for e in figures if e.role in (Role.SUBTOTAL, Role.TOTAL) and e.covers.start <= e.position]
    printed = {e.value for e in sums} | {v for e in figures for v in e.stated_sums}
    printed |= {e.gross for e in sums if e.gross is not None} | ({stated_total} if stated_total is not None else set())
    if any(entry.gross for entry in figures):
        _demote_a_duty_column(figures, printed)
        _take_in_a_levy_column(figures, printed)
    net = _sum(figures, Role.ITEM)
    rounding = _sum(figures, Role.ROUNDING)
    withheld = abs(_sum(figures, Role.WITHHOLDING))
    settled = [
        e.value for e in figures if e.role is Role.SUMMARY and e.hint.kind in (Kind.BALANCE, Kind.DEPOSIT, Kind.CARRY)
    ]
    offsets = {_ZERO, withheld, withheld - sum(settled), withheld + sum(map(abs, settled))}
    grosses = {value + offset for value in printed for offset in offsets}
    if rounding and sums and all(e.position > sums[-1].position for e in figures if e.role is Role.ROUNDING):
        grosses |= {gross + rounding for gross in grosses}
    taxes = _choose_tax_rows(figures, {gross - net - rounding for gross in grosses})
    tax = sum((entry.value for entry in taxes), _ZERO) if taxes else None
    if tax and len(taxes) == 1 and taxes[0].printed_sum is not None and taxes[0] in sums:
        # The row of the sums now stands for its tax alone.
        sums.remove(taxes[0])
        stated_total = stated_total or taxes[0].printed_sum + (0 if _is_gross(taxes[0]) else tax)
    says_included = _says_included(figures, taxes)
    if tax and net + rounding + tax in grosses and (not says_included or net + rounding not in printed):
        totals = Totals(net + rounding + tax, tax, False)
    elif tax and net + rounding in grosses and (says_included or _holds_tax(net, taxes, sums, unit)):
        totals = Totals(net + rounding, tax, True)
    elif tax and not says_included and _is_taxed(last := _last_total(figures, sums, None) or _ZERO, taxes, unit):
        totals = Totals(last + tax, tax, False, last - net - rounding)
    elif tax:
        totals = _unbalanced(figures, sums, net + rounding, tax, says_included, stated_total)
    else:
        totals = _without_tax_rows(figures, sums, net + rounding, grosses, says_included, stated_total, unit)
    _name_the_total(sums, totals)
    return totals


def _is_gross(row: Entry) -> bool:
    return bool(row.columns.includes_tax or (row.columns.tax is None and "INCLUDED" in row.hint.groups))


def _before_deductions(figures: list[Entry]) -> list[Entry]:
    """Leave out the advances that are deducted from the total, with their tax, and the amounts due after them."""
    items = [entry for entry in figures if entry.role is Role.ITEM]
    last = next(
        (
            item.position
            for item in reversed(items)
            if item.value > 0
            or item.is_priced
            or is_discount(item.label.lower().removeprefix("less").removeprefix("abzgl"))
        ),
        None,
    )
    if last is None or last == items[-1].position:
        return figures
    for at, entry in enumerate(figures):
        is_total = entry.role is Role.TOTAL or (entry.role is Role.SUBTOTAL and entry.hint.kind is Kind.TOTAL)
        if (
            entry.position > last
            and is_total
            and not any(e.role is Role.TAX and e.value > 0 and e.position > items[-1].position for e in figures[at:])
        ):
            for late in figures[at:]:
                late.is_late = late.role is Role.ITEM or (late.role is Role.TAX and late.value < 0)
            first = next((late.position for late in figures if late.is_late), None)
            return [e for e in figures if first is None or e.position < first or not (e.is_late or e.covers)]
    return figures


def _sum(entries: list[Entry], role: Role) -> Decimal:
    return sum([entry.value for entry in entries if entry.role is role], _ZERO)


def _find_unnamed_adjustments(figures: list[Entry], unit: Decimal) -> None:
    """Right after the tax, a few cents are rounding, and a deducted share of the subtotal is withholding."""
    for above, entry in pairwise(figures):
        if above.role is Role.TAX and entry.role is Role.ITEM and not entry.is_priced and entry.value:
            if abs(entry.value) < 1 and unit < 1:
                entry.role = Role.ROUNDING
            elif entry.value * above.value < 0 and stated_rate(entry) and not is_charge(entry.label):
                entry.role = Role.WITHHOLDING


def _demote_a_duty_column(figures: list[Entry], printed: set[Decimal]) -> None:
    """A column that looks like each row's tax is a duty or a fee if the invoice adds its tax on top of it."""
    items = [entry for entry in figures if entry.role is Role.ITEM]
    net, gross = _sum(items, Role.ITEM), sum(item.gross or item.value for item in items)
    tax = _sum(figures, Role.TAX) or next((entry.tax for entry in figures if entry.stated_sums), None)
    if tax and gross not in (net, net + tax) and gross + tax in printed and net + tax not in printed:
        for item in items:
            columns = item.columns
            if item.gross and columns.amount is not None and columns.tax is not None:
                own = (
                    Part(columns.name_of(columns.amount), item.value),
                    Part(columns.name_of(columns.tax), item.gross - item.value),
                )
                item.parts = tuple(part for part in own if part.amount)
                item.amount, item.gross, item.tax = item.gross, None, None


def _take_in_a_levy_column(figures: list[Entry], printed: set[Decimal]) -> None:
    """A levy that stands between a row's net amount and its tax, and has no row of its own, is part of the item."""
    items = [entry for entry in figures if entry.role is Role.ITEM]
    net, tax = _sum(items, Role.ITEM), _sum(figures, Role.TAX)
    if not tax or net + tax in printed:
        return
    levies: dict[Entry, tuple[Part, Part]] = {}
    for item in items:
        columns = item.columns
        if item.gross and columns.amount is not None:
            numbers = [cell.number or _ZERO for cell in item.cells]
            own_tax = sum((n for n, kind in zip(numbers, columns.kinds, strict=True) if kind == "tax"), _ZERO)
            if (levy := item.gross - own_tax - item.value) and levy in numbers:
                bare = Part(columns.name_of(columns.amount), item.value)
                levies[item] = bare, Part(columns.name_of(numbers.index(levy)), levy)
    if net + tax + sum(levy.amount for _, levy in levies.values()) in printed:
        for item, (bare, added) in levies.items():
            item.amount, item.parts = bare.amount + added.amount, (bare, added)


def _drop_repeated_withholding(figures: list[Entry]) -> None:
    rows = [entry for entry in figures if entry.role is Role.WITHHOLDING]
    if len(rows) > 1 and abs(rows[-1].value) == sum(abs(row.value) for row in rows[:-1]):
        rows[-1].role = Role.SUMMARY


def _choose_tax_rows(figures: list[Entry], fitting: set[Decimal]) -> list[Entry]:
    """Of the places where tax is printed, keep the one that adds up, tells the rates apart, and is in the totals."""
    blocks = _tax_blocks(figures)
    versions = [version for block in blocks for version in _versions(block)]
    if len(blocks) > 1:
        versions.append([row for block in blocks for row in _versions(block)[0] if row.hint.kind is not Kind.BASE])
    if added := [row for block in blocks for row in block if row.sign]:
        versions.append(added)
    # A duty that is billed among the items, such as 軽油税, may be summed up again beside the tax.
    for block in blocks:
        named = [row for row in block if row.hint.is_sure]
        if 0 < len(named) < len(block) and sum(row.value for row in named) in fitting:
            versions.append(named)
    # A tax figure in a row of several totals serves only where tax has no row of its own.
    beside = [e for e in figures if e.tax and (e.stated_sums or e.role in (Role.SUBTOTAL, Role.TOTAL))]
    if beside and any(entry.gross for entry in figures if entry.role is Role.ITEM):
        beside = [
            entry for entry in beside if entry.tax in fitting or entry.gross in (None, entry.value + (entry.tax or 0))
        ]
    by_rate = [e for e in figures if e.tax and e.role is Role.SUMMARY and e.base is not None and e.tax == e.amount]
    if len(by_rate) > 1 and sum(entry.value for entry in by_rate) in fitting:
        blocks.append(by_rate)
        versions.append(by_rate)
    versions = versions or _unnamed_breakdown(figures, fitting)
    if not versions and beside:
        row = max(reversed(beside), key=lambda entry: (entry.tax in fitting, abs(entry.tax or 0)))
        columns = row.columns
        taxes = [i for i in (columns.tax, *columns.more_taxes) if i is not None and row.cells[i].number]
        row.parts = tuple(Part(columns.name_of(i), row.cells[i].number or _ZERO) for i in taxes)
        row.printed_sum, row.amount, row.gross = row.amount, row.tax, None
        versions = [[row]]

    first_item = next((entry.position for entry in figures if entry.role is Role.ITEM), 0)

    def rank(version: list[Entry]) -> tuple[bool, bool, Decimal, int, bool, int, bool]:
        tax = sum((row.value for row in version), _ZERO)
        is_one_place = any(version[0] in block and version[-1] in block for block in blocks) if version else False
        is_named = all(row.hint.kind is Kind.TAX or row.base is None for row in version)
        rates = len({stated_rate(row) for row in version})
        is_after_items = bool(version) and version[0].position > first_item
        return bool(tax) and tax in fitting, is_one_place, abs(tax), rates, is_named, -len(version), is_after_items

    chosen = max(versions, key=rank, default=[])
    for entry in figures:
        if entry.role is Role.TAX:
            entry.role, entry.tax = Role.SUMMARY, entry.value
    for entry in chosen:
        entry.role = Role.TAX
    return chosen


def _unnamed_breakdown(figures: list[Entry], fitting: set[Decimal]) -> list[list[Entry]]:
    """Rows with a rate, a base and its tax that only a letter labels, if their tax is what the total needs."""
    rows = [entry for entry in figures if entry.role is Role.SUMMARY and entry.tax and stated_rate(entry)]
    if not rows or sum(entry.tax or _ZERO for entry in rows) not in fitting:
        return []
    for entry in rows:
        entry.base, entry.amount, entry.gross = entry.amount, entry.tax, None
    return [rows]


def _tax_blocks(figures: list[Entry]) -> list[list[Entry]]:
    """Runs of tax rows with no item, total or change of table between them."""
    blocks: list[list[Entry]] = []
    is_open = False
    for entry in figures:
        if entry.role is Role.TAX and entry.value:
            if not is_open or entry.key.table_idx != blocks[-1][-1].key.table_idx:
                blocks.append([])
            blocks[-1].append(entry)
            is_open = True
        elif entry.role in (Role.ITEM, Role.TOTAL):
            is_open = False
    return blocks


def _versions(block: list[Entry]) -> list[list[Entry]]:
    """A block that also prints its own sum is two versions of the tax."""
    total = sum((row.value for row in block), _ZERO)
    is_pair = len(block) == 2 and all(row.hint.kind is Kind.TAX for row in block)
    rates = [stated_rate(row) for row in block]
    if is_pair and None not in rates and block[0].label != block[1].label:
        return [block]  # Two taxes that happen to be equal, such as CGST and SGST.
    whole = next((row for row in (block[0], block[-1]) if len(block) > 1 and 2 * row.value == total), None)
    return [block] if whole is None else [[whole], [row for row in block if row is not whole], block][: 2 + is_pair]


def _says_included(figures: list[Entry], taxes: list[Entry]) -> bool | None:
    """What the header, or else the tax row, says about the items."""
    layouts = dict.fromkeys(entry.columns for entry in figures if entry.role is Role.ITEM)
    said = next((columns.includes_tax for columns in layouts if columns.includes_tax is not None), None)
    if said is None and any("INCLUDED" in row.hint.groups or "内税" in row.label for row in taxes):
        return True
    return said


def _holds_tax(amount: Decimal, taxes: list[Entry], sums: list[Entry], unit: Decimal) -> bool:
    """Whether the items' sum is the end of the invoice, or the tax is what that sum contains."""
    rate = stated_rate(taxes[0])
    tax = sum((row.value for row in taxes), _ZERO)
    if _is_taxed(amount, taxes, unit):
        return False
    if rate and abs(tax_on(amount, rate, is_included=True) - tax) <= unit:
        return True
    return bool(sums) and sums[-1].value == amount and sums[-1].hint.kind is not Kind.SUBTOTAL


def _is_taxed(amount: Decimal, taxes: list[Entry], unit: Decimal) -> bool:
    """Whether the tax is charged on top of just this amount, whatever the amount is called."""
    if len(taxes) > 1:
        is_added = all(abs(tax_on(row.base or _ZERO, stated_rate(row) or _ZERO) - row.value) <= unit for row in taxes)
        return is_added and amount == sum(row.base or _ZERO for row in taxes)
    tax = taxes[0].value
    if rate := stated_rate(taxes[0]):
        return abs(tax_on(amount, rate) - tax) <= unit
    # A small tax is a whole percentage of many amounts.
    return bool(amount) and abs(tax_on(amount, round(rate_pct_of(tax, amount), 0)) - tax) < unit < abs(tax) / 1000


def _last_total(figures: list[Entry], sums: list[Entry], stated_total: Decimal | None) -> Decimal | None:
    """The largest printed sum, with any withholding above it added back."""
    payments = (e.position for e in figures if e.role is Role.SUMMARY and e.hint.kind is Kind.BALANCE and e.value)
    items = {entry.position for entry in figures if entry.role is Role.ITEM}
    first_item, last_item = min(items, default=0), max(items, default=0)
    end = next((position for position in payments if position > first_item), None)
    own = [entry for entry in sums if end is None or entry.position < end]
    # The sum of one page or section says nothing about the whole.
    own = [
        e
        for e in own
        if e.role is Role.TOTAL
        or e.covers.start not in items
        or not e.covers
        or (first_item in e.covers and last_item in e.covers)
    ]
    amounts = (abs(entry.value) if entry.role is Role.WITHHOLDING else _ZERO for entry in figures)
    withheld = dict(zip(figures, accumulate(amounts), strict=True))
    values = [entry.value + withheld[entry] for entry in own]
    return max(values, key=abs, default=stated_total)


def _lost(figures: list[Entry]) -> Decimal:
    """With no total to ask, what the sums of the billed sections have more than their rows."""
    billed = {entry.position for entry in figures if entry.role is Role.ITEM}
    return sum((entry.gap for entry in figures if entry.gap and not billed.isdisjoint(entry.covers)), _ZERO)


def _unbalanced(
    figures: list[Entry],
    sums: list[Entry],
    net: Decimal,
    tax: Decimal,
    says_included: bool | None,
    stated_total: Decimal | None,
) -> Totals:
    """The totals of an invoice whose items and tax do not reach any printed sum."""
    # Where rows are lost, the last sum may be a section's. A total that stands apart is then nearer.
    apart = [stated_total, *(entry.stated_sums[-1] for entry in figures if len(entry.stated_sums) > 1)]
    apart = [] if _sum(figures, Role.WITHHOLDING) else apart
    totals = [each for each in (_last_total(figures, sums, stated_total), *apart) if each is not None]
    total = min(totals, key=lambda each: abs(each - net - (0 if says_included else tax)), default=None)
    printed = {entry.value for entry in sums}
    taxes = [entry for entry in figures if entry.role is Role.TAX]
    if total is None or total == net:
        lost = _ZERO if total else _lost(figures)
        return Totals(net + lost if says_included else net + lost + tax, tax, bool(says_included), lost)
    # Whatever the header says, items that exceed the total without its tax must hold some of it.
    if says_included or (total - tax < net < total and all("INCLUDED" in row.hint.groups for row in taxes)):
        return Totals(total, tax, True, total - net)
    last_tax = taxes[-1].position
    if total - tax not in printed and sums and sums[-1].position < last_tax and sums[-1].hint.kind is Kind.SUBTOTAL:
        return Totals(total + tax, tax, False, total - net)
    return Totals(total, tax, False, _ZERO if net in printed and total - tax not in printed else total - tax - net)


def _without_tax_rows(
    figures: list[Entry],
    sums: list[Entry],
    net: Decimal,
    grosses: set[Decimal],
    says_included: bool | None,
    stated_total: Decimal | None,
    unit: Decimal,
) -> Totals:
    items = [entry for entry in figures if entry.role is Role.ITEM]
    own_tax = sum((item.gross - item.value for item in items if item.gross is not None), _ZERO)
    total = _last_total(figures, sums, stated_total)
    if own_tax and (total in (None, net) or net + own_tax in grosses):
        return Totals(net + own_tax, own_tax, False)
    if total is None:
        is_named = any(e.value == net and e.hint.kind is Kind.TOTAL and e.hint.is_sure for e in sums)
        is_named = is_named or any(net in entry.stated_sums for entry in figures)
        return Totals(net if is_named else None, None, says_included, _lost(figures))
    if any(
        "TAX" in entry.hint.groups and entry.role is Role.SUMMARY and (entry.hint.kind is Kind.TAX or not entry.value)
        for entry in figures
    ):
        return Totals(net if net in grosses else total, _ZERO, False, _ZERO if net in grosses else total - net)
    if total == net and stated_total is not None and not says_included:
        total = max(total, stated_total, key=abs)
    is_net_printed = any(entry.value == net for entry in sums)
    is_apart = all(entry.columns.has_one_row and not entry.covers for entry in sums)
    is_exact = _is_unprinted_tax(net, total, sums, unit)
    could_be_tax = net and 0 < rate_pct_of(total - net, net) <= HIGHEST_RATE_PCT
    if (
        could_be_tax
        and not says_included
        and (is_net_printed or not sums or (says_included is False and is_apart) or is_exact)
    ):
        return Totals(total, total - net, False)
    if says_included is None and sums:
        says_included = says_tax_included(sums[-1].hint)
    return Totals(net, None, says_included) if net in grosses else Totals(total, None, says_included, total - net)


def _is_unprinted_tax(net: Decimal, total: Decimal, sums: list[Entry], unit: Decimal) -> bool:
    """Whether the only sum is the items and a whole percentage. Among round amounts, a lost row may be that too."""
    if len(sums) != 1 or abs(net) < 10_000 * unit or not (net % (100 * unit) or says_tax_included(sums[0].hint)):
        return False
    rate = round(rate_pct_of(total - net, net), 0)
    return rate >= LOWEST_USUAL_RATE_PCT and abs(net + tax_on(net, rate) - total) < unit


def _name_the_total(sums: list[Entry], totals: Totals) -> None:
    """A sum that equals the total is the total, unless it calls itself a subtotal."""
    same = [entry for entry in sums if entry.value == totals.total and entry.role is Role.SUBTOTAL]
    for entry in same[-1:]:
        if entry.hint.kind is not Kind.SUBTOTAL:
            entry.role = Role.TOTAL
