"""The totals and the tax, whose own arithmetic names the rows that no known word does."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from itertools import combinations, groupby, pairwise

from rowledger.tables.columns import Columns
from rowledger.tables.entries import LOWEST_USUAL_RATE_PCT, Entry, stated_rate
from rowledger.tables.hints import SUMS, TOTAL_HINT, Hint, Kind, hint_of, is_charge, letters
from rowledger.tables.rows import Role
from rowledger.tax.amounts import HIGHEST_RATE_PCT, rate_pct_of, tax_on

_LONGEST_BLOCK = 8
_IBAN = re.compile(r"[A-Z]{2}\d\d(?: ?[A-Z\d]){11,30}")
_SUBTOTAL = Hint(Kind.SUBTOTAL, is_sure=True, groups=frozenset({"SUBTOTAL"}))
_BALANCE = Hint(Kind.BALANCE, is_sure=True, groups=frozenset({"BALANCE"}))
_UNTAXED = Hint(Kind.BASE, is_sure=True, groups=frozenset({"UNTAXED"}))


def name_by_arithmetic(entries: Sequence[Entry], unit: Decimal) -> None:
    """Give such rows the hint that a known word would have given."""
    _join_wrapped_labels(entries)
    figures = [entry for entry in entries if entry.is_open]
    _name_amounts_due(figures)
    _name_a_tax_under_its_total(figures)
    _name_a_tax(figures, entries, unit)
    figures = _without_sums_of_parts(figures)
    _name_the_total_of_one_item(figures)
    tables = (list(own) for _, own in groupby(figures, key=lambda entry: entry.key.table_idx))
    for block in tables:
        is_small = len(block) <= _LONGEST_BLOCK and len(block) < len(figures)
        if is_small and not all(row.hint.is_sure for row in block) and not any(row.is_billed for row in block):
            _name_untaxed_bases(block)
            if _says_how_to_pay(block, figures):
                for row in block:
                    row.role = Role.OTHER
            elif len(block) > 1 and all(row.hint.is_sure or len(row.filled) <= 2 for row in block):
                _name_totals(block, figures, unit)
    figures = [row for row in figures if row.is_open]
    _name_a_subtotal(figures)
    _name_totals_after_a_subtotal(figures)


def _join_wrapped_labels(entries: Sequence[Entry]) -> None:
    """A label of the totals may be cut in two, with its end on a row of its own."""
    for row, rest in pairwise(entries):
        is_cut = rest.amount is None and rest.role is Role.OTHER and rest.filled < row.filled and len(row.filled) == 2
        is_unknown = is_cut and row.is_open and not row.hint.groups and not row.is_billed and letters(row.label)
        if is_unknown and rest.label and (hint := hint_of(row.label + rest.label)).is_sure:
            row.label, row.hint = row.label + rest.label, hint


def _name_amounts_due(figures: list[Entry]) -> None:
    """A form's one figure under "Amount due" is the total, where the items are listed elsewhere."""
    for row in figures:
        columns = row.columns
        if columns.has_one_row and columns.amount is not None and not row.hint.is_sure and not row.is_billed:
            hint = hint_of(columns.names[columns.amount])
            is_dated = all(columns.kinds[i] in ("date", "code", "account") for i in columns.describing)
            is_due = hint.is_sure and "PAYABLE" in hint.groups and is_dated and letters(row.label) and not row.is_priced
            if is_due and any(each.columns is not columns and not each.hint.is_sure for each in figures):
                row.hint = hint


def _name_a_tax_under_its_total(figures: list[Entry]) -> None:
    """A row such as "Total includes GST" is a total only if it is too large to be the tax of the one above."""
    for above, row in pairwise(figures):
        is_named = row.hint.kind is Kind.TOTAL is above.hint.kind and row.hint.groups >= {"TAX", "INCLUDED"}
        if is_named and 0 < row.value <= tax_on(above.value, HIGHEST_RATE_PCT, is_included=True):
            row.hint = Hint(Kind.TAX, is_sure=True, groups=frozenset({"TAX", "INCLUDED"}))


def _name_a_tax(figures: list[Entry], entries: Sequence[Entry], unit: Decimal) -> None:
    """With no other tax, a last row that speaks of tax is that if it is a whole percentage of the rest of a total."""
    row = next((row for row in reversed(figures) if not row.hint.is_sure and not row.hint.names_a_sum), None)
    if row is None or row.hint.kind is not Kind.TAX or row.quantity is not None or row.is_billed or row is figures[0]:
        return
    if any(each.tax or (each.hint.is_sure and each.hint.kind is Kind.TAX) for each in entries):
        return
    totals = [each.value for each in figures if each.hint.names_a_sum] + [v for e in entries for v in e.stated_sums]
    rest = max(totals, default=Decimal(0)) - row.value
    if rest > row.value > 100 * unit:
        rate = round(rate_pct_of(row.value, rest), 0)
        if LOWEST_USUAL_RATE_PCT <= rate <= HIGHEST_RATE_PCT and abs(tax_on(rest, rate) - row.value) < unit:
            row.hint = replace(row.hint, is_sure=True)


def _without_sums_of_parts(figures: list[Entry]) -> list[Entry]:
    """Sums that share out the list's columns between them, as fares and tolls, are no sums of its rows."""
    sums = [row for row in figures[-_LONGEST_BLOCK:] if len(row.filled) <= 2 and not row.hint.is_sure]
    sums = [row for row in sums if not row.is_billed and (row.hint.has_a_word_for_sum or not row.parts)]
    if len(sums) < 2 or not any(row.hint.has_a_word_for_sum for row in sums):
        return figures
    by_column: dict[str, Decimal] = defaultdict(Decimal)
    for part in (part for row in figures if row not in sums and not row.hint.has_a_word_for_sum for part in row.parts):
        by_column[part.column] += part.amount
    for one, other in combinations(sums, 2):
        if not (one.hint.has_a_word_for_sum or other.hint.has_a_word_for_sum):
            continue
        if one.value + other.value == sum(by_column.values()) and not {one.value, other.value}.isdisjoint(
            by_column.values()
        ):
            one.role = other.role = Role.SUMMARY
    return [row for row in figures if row.is_open]


def _name_the_total_of_one_item(figures: list[Entry]) -> None:
    """Of two equal rows, the one that fills the list's columns is the item, and the bare one under it its total."""
    if len(figures) == 2:
        item, row = figures
        if item.value == row.value and len(row.filled) <= 2 < len(item.filled) - 1 and item.columns is row.columns:
            row.hint = row.hint if row.hint.is_sure or row.is_billed or item.hint.is_sure else TOTAL_HINT


def _name_untaxed_bases(block: list[Entry]) -> None:
    """In a breakdown by rate, a row with a base and a tax of zero is one more rate."""
    columns = block[0].columns
    if model := next((r for r in block if r.hint.is_sure and r.base and r.tax and r.columns is columns), None):
        numbers = [cell.number for cell in model.cells]
        base_at, tax_at = numbers.index(model.base), numbers.index(model.tax)
    elif columns.amount is not None and "tax" in columns.kinds and "item" not in columns.kinds:
        base_at, tax_at = columns.amount, columns.kinds.index("tax")
        if len(block) > 1 or len(columns.kinds) > 3 or columns.main != 0 or "TAX" not in block[0].hint.groups:
            return
    else:
        return
    filled = (model or block[0]).filled
    unknown = [row for row in block if not row.hint.is_sure]
    if all(row.columns is columns and row.filled == filled and row.cells[tax_at].number == 0 for row in unknown):
        for row in unknown:
            row.hint, row.base, row.tax = _UNTAXED, row.cells[base_at].number, Decimal(0)
            row.amount, row.gross, row.quantity, row.unit_price = row.tax, None, None, None


def _says_how_to_pay(block: list[Entry], figures: list[Entry]) -> bool:
    """Whether the rows, which name one bank account and no item, come to a total that is printed above them."""
    if "item" in block[0].columns.kinds or not (accounts := _accounts(block[0])):
        return False
    above = figures[: figures.index(block[0])]
    totals = {row.value for row in above if row.hint.is_sure and row.hint.kind is Kind.TOTAL}
    is_listed = any(map(_IBAN.fullmatch, accounts)) or not all(row.hint.is_sure for row in above)
    return is_listed and all(_accounts(row) == accounts for row in block) and sum(r.value for r in block) in totals


def _accounts(row: Entry) -> list[str]:
    named = zip(row.cells, row.columns.kinds, strict=False)
    return [cell.text for cell, kind in named if kind == "account" or _IBAN.fullmatch(cell.text)]


def _name_totals(block: list[Entry], figures: list[Entry], unit: Decimal) -> None:
    """Two figures that the invoice's tax leads from one to the other are what is billed, and the total."""
    taxes = [row for row in figures if row.hint.is_sure and row.tax is not None and row.base is not None]
    taxes = [row for row in block if row.hint.is_sure and row.hint.kind is Kind.TAX] or taxes
    taxes = taxes or [row for row in figures if row.hint.is_sure and row.hint.kind is Kind.TAX]
    if not (tax := sum(row.value for row in taxes)):
        return
    withheld = _tax_and_withheld(figures)[1]
    rate = stated_rate(taxes[0]) if len(taxes) == 1 else None
    free = [row for row in block if row.value and (not row.hint.is_sure or row.hint.kind in SUMS)]
    for billed, total in combinations(free, 2):
        is_included = rate and abs(tax_on(total.value, rate, is_included=True) - tax) <= unit
        if (is_included and billed.value == total.value) or total.value - billed.value in (tax, tax - withheld):
            total.hint = total.hint if total.hint.is_sure else TOTAL_HINT
            if not billed.hint.is_sure and _sums_up_a_list(billed, figures, block):
                billed.hint = _SUBTOTAL
            _name_a_paid_balance(block[: block.index(billed)], billed)
            return


def _name_a_subtotal(figures: list[Entry]) -> None:
    """The last unknown row before the tax is the subtotal if it sums up the others and the total is built on it."""
    listed = (at for at, row in enumerate(figures) if not row.hint.is_sure and not _is_a_form(row))
    first = next(listed, len(figures))
    end = next((at for at in range(first, len(figures)) if figures[at].hint.is_sure), 0)
    if end - first < 2:
        return
    *items, row = figures[first:end]
    if len(row.filled) > 2 or row.is_billed or row.hint.kind is not Kind.NONE or is_charge(row.label):
        return
    is_new_list = row.columns is not items[-1].columns and any(row.columns.names)
    is_child = len(items) == 1 and items[0].cells[min(items[0].filled)].indent < row.cells[min(row.filled)].indent
    if is_new_list or is_child or items[-1].hint.names_a_sum or sum(item.value for item in items) != row.value:
        return
    tax, withheld = _tax_and_withheld(figures)
    if any(each.value in (row.value + tax, row.value + tax - withheld) for each in figures[end:]):
        row.hint = _SUBTOTAL


def _is_a_form(row: Entry) -> bool:
    """Such as a customer's number, the period and the amount due, side by side."""
    return row.columns.has_one_row and not letters(row.label)


def _tax_and_withheld(figures: list[Entry]) -> tuple[Decimal, Decimal]:
    taxes = (row.value for row in figures if row.hint.is_sure and row.hint.kind is Kind.TAX)
    withheld = (abs(row.value) for row in figures if row.hint.kind is Kind.WITHHOLDING)
    return sum(taxes, Decimal(0)), sum(withheld, Decimal(0))


def _name_totals_after_a_subtotal(figures: list[Entry]) -> None:
    """Where the other rows come to the only subtotal, a bare figure that adds its tax to that is the total."""
    subtotals = [row for row in figures if row.hint.is_sure and row.hint.kind is Kind.SUBTOTAL]
    if len(subtotals) != 1 or not (net := subtotals[0].value):
        return
    tax, withheld = _tax_and_withheld(figures)
    unknown = [r for r in figures if not (r.hint.is_sure or r.hint.kind is Kind.WITHHOLDING or _is_a_form(r))]
    # With no tax, the only item has that amount too.
    placed = unknown if tax else [row for row in unknown if row is figures[-1] and figures[-2] is subtotals[0]]
    totals = [row for row in placed if row.value in (net + tax, net + tax - withheld) and len(row.filled) <= 2]
    totals = [row for row in totals if row.hint.kind is Kind.NONE and not row.is_billed and not is_charge(row.label)]
    if totals and sum(row.value for row in unknown if row not in totals) == net:
        for row in totals:
            row.hint = TOTAL_HINT


def _sums_up_a_list(billed: Entry, figures: list[Entry], block: list[Entry]) -> bool:
    """Whether the rows outside the block come to it, or nearly, as they do if one is lost.

    Under a header it may itself be the only item, and a single row elsewhere its cover.
    """
    lists: dict[Columns, list[Decimal]] = defaultdict(list)
    for row in figures:
        if not row.hint.is_sure and (row.is_priced or not row.hint.has_a_word_for_sum) and row not in block:
            lists[row.columns] += [] if _is_a_form(row) else [row.value]
    is_headed = any(billed.columns.names) and billed.columns not in lists
    for values in (*lists.values(), [value for own in lists.values() for value in own]):
        if sum(values) == billed.value and (len(values) > 1 or not is_headed):
            return True
        if len(values) > 1 and not is_headed and sum(values) < billed.value < 2 * sum(values):
            return True
    return False


def _name_a_paid_balance(above: list[Entry], billed: Entry) -> None:
    """Two equal figures that the total leaves out are the last bill and its payment."""
    for owed, paid in pairwise(above[:2]):
        if 0 < owed.value == paid.value != billed.value and not (owed.hint.is_sure or paid.hint.kind in SUMS):
            owed.hint = paid.hint = _BALANCE
