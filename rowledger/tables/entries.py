"""The working record of a row, and what can be read from the row alone."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from decimal import ROUND_HALF_UP, Decimal
from itertools import groupby, pairwise, permutations

from rapidfuzz.distance import Levenshtein

from rowledger.core.records import RowKey
from rowledger.tables.across import count_in, list_price, percentage_in
from rowledger.tables.cells import BLANK, Cells, Notation, read_cell, split_marker
from rowledger.tables.columns import Columns
from rowledger.tables.hints import NO_HINT, SUMS, Hint, Kind, hint_of, letters
from rowledger.tables.rows import Part, Role
from rowledger.tables.sheets import Printed
from rowledger.tax.amounts import (
    HIGHEST_RATE_PCT,
    tax_on,
)
from rowledger.vocabulary.marks import IN_THOUSANDS, RATE_LABEL

LOWEST_USUAL_RATE_PCT = 5
_ZERO = Decimal(0)
_ITEM = Role.ITEM  # Python 3.11 is slow to look up an enum's member.
_CONNECTION = re.compile(r"(?i)phone|tel|fax")
"""Before a number too short to dial, these name a charge."""
_DATE = re.compile(r"\d{4}([-/.])\d\d?\1\d\d?$")
_MONEY = re.compile(r"\d[.,']\d\d")
_MOST_TOTALS = 4
_LABEL_AND_AMOUNT = re.compile(r"(.*?[^\d\s.,])[ :]+((?:[A-Z]{3} )?[^\w\s]{0,3}\d[\d.,' ]*\D{0,4})")


@dataclass(slots=True, eq=False)
class Entry:
    """A row while it is being understood. Each step of the reading fills in more."""

    key: RowKey
    cells: Cells
    columns: Columns
    role: Role = Role.OTHER
    label: str = ""
    hint: Hint = NO_HINT
    amount: Decimal | None = None
    gross: Decimal | None = None
    quantity: Decimal | None = None
    unit_price: Decimal | None = None
    rate_pct: Decimal | None = None
    tax: Decimal | None = None
    """The tax that the row states beside other figures."""
    base: Decimal | None = None
    """The amount taxed, on a row of tax."""
    stated_sums: tuple[Decimal, ...] = ()
    """The subtotal and total, on a row that prints the totals side by side."""
    position: int = 0
    """Its place among all the invoice's rows."""
    covers: range = range(0)
    """The positions of the rows that it sums up."""
    heading: str = ""
    fields: tuple[tuple[str, str], ...] = ()
    is_billed: bool = False
    """The file itself says that it is an item, whatever it is called."""
    is_product: bool = False
    """Its quantity and price give its amount."""
    parts: tuple[Part, ...] = ()
    mended: Decimal | None = None
    """The amount that the row's other figures give, if the printed one looks like a misreading of it."""
    gap: Decimal = _ZERO
    """What a sum has more than the rows that it covers."""
    sign: int = 0
    """How the sums that cover it take it in: added, deducted, or not at all."""
    is_cover: bool = False
    """It stands for finer rows that are printed elsewhere."""
    printed_sum: Decimal | None = None
    """On a row of several totals that counts as tax, the one that sums the rows."""
    is_late: bool = False
    """It is deducted from the total, or added to it, afterwards."""
    filled: frozenset[int] = field(init=False)

    def __post_init__(self) -> None:
        self.filled = frozenset([i for i, cell in enumerate(self.cells) if cell.text])

    @property
    def is_open(self) -> bool:
        """Whether it has an amount that the search has yet to place."""
        return self.role is _ITEM

    @property
    def name(self) -> str:
        """What it is called, without its number."""
        main = self.columns.main
        text = dict(self.fields).get(self.columns.name_of(main), "") if main is not None else ""
        return split_marker(text)[1] or text or self.label

    @property
    def starts_a_group(self) -> bool:
        return any(self.cells[i].text for i in self.columns.describing[:1] if i != self.columns.main)

    @property
    def value(self) -> Decimal:
        return self.amount or _ZERO

    @property
    def is_priced(self) -> bool:
        """Whether it has a quantity and a unit price, as no sum has."""
        return self.quantity is not None and self.unit_price is not None


def read_entries(rows: list[Printed], columns: Columns, notation: Notation) -> Iterator[Entry]:
    """Read a sheet's rows. Under a subtotal that is labelled to the right, the left of the form may hold notes."""
    foot = 0
    for row in rows:
        label = row.cells[foot]
        has_notes = foot and any(cell.text for cell in row.cells[:foot])
        if has_notes and label.number is None and label.rate_pct is None and hint_of(label.text).is_sure:
            entry = read_entry(row, columns, notation)
            if not entry.hint.is_sure and not entry.is_priced:
                entry = read_entry(Printed(row.key, (BLANK,) * foot + row.cells[foot:]), columns, notation)
        else:
            entry = read_entry(row, columns, notation)
        if entry.hint.is_sure and entry.hint.kind is Kind.SUBTOTAL:
            foot = next((i for i, cell in enumerate(row.cells) if cell.text == entry.label and i != columns.main), 0)
        elif foot and entry.role is Role.ITEM and not entry.hint.is_sure and not label.text:
            foot = 0
        yield entry


def read_billed(row: Printed, columns: Columns, notation: Notation) -> Entry:
    """Read a row that is known to be billed."""
    entry = _read_figures(row, columns, notation)
    entry.hint, entry.is_billed = NO_HINT, True
    entry.role = Role.OTHER if entry.amount is None else _ITEM
    return entry


def _read_figures(row: Printed, columns: Columns, notation: Notation) -> Entry:
    cells = row.cells
    entry = Entry(row.key, cells, columns)
    _read_label(entry)
    if columns.amount is not None:
        entry.amount = cells[columns.amount].number
        # Fused totals are no amount, and their labels say so.
        if cells[columns.amount].stacked and not entry.hint.is_sure and not entry.hint.has_a_word_for_sum:
            entry.amount = sum(cells[columns.amount].stacked, _ZERO)
        for i, sign in columns.addends.items():
            if (number := cells[i].number) is not None:
                entry.amount = entry.value + (number if sign > 0 else -abs(number))
    entry.quantity = count_in(cells, columns.quantity)
    if columns.counts and (counts := [count for i in columns.counts if (count := cells[i].number)]):
        entry.quantity = sum(counts, _ZERO)
    entry.unit_price = count_in(cells, columns.price)
    entry.tax = count_in(cells, columns.tax)
    for i in columns.more_taxes:
        if (tax := cells[i].number) is not None:
            entry.tax = tax + (entry.tax or 0)
    entry.gross = count_in(cells, columns.gross)
    if entry.gross is None and entry.amount is not None and entry.tax is not None and not columns.includes_tax:
        entry.gross = entry.amount + entry.tax
    if columns.rate is not None:
        cell = cells[columns.rate]
        entry.rate_pct = cell.rate_pct if cell.number is None or not 0 <= cell.number < 100 else cell.number
        # A spreadsheet shows 10% and stores 0.1.
        if cell.number and 0 < 100 * cell.number <= HIGHEST_RATE_PCT and "%" not in columns.names[columns.rate]:
            entry.rate_pct = cell.number.scaleb(2) + 0
    if entry.amount:
        _read_across(entry, entry.amount, notation.unit)
    return entry


def _read_across(entry: Entry, amount: Decimal, unit: Decimal) -> None:
    """Try the row's own equations, which give its parts, or else what its amount should have been."""
    cells, columns = entry.cells, entry.columns
    signs = {columns.amount: 1, **columns.addends} if columns.addends and columns.amount is not None else columns.parts
    parts = []
    for i in sorted(signs):
        if number := cells[i].number:
            part = number if signs[i] > 0 else -number.copy_sign(1 if columns.addends else amount)
            parts.append(Part(columns.name_of(i), part))
    if columns.counts and (price := entry.unit_price):
        parts += [Part(columns.name_of(i), count * price) for i in columns.counts if (count := cells[i].number)]
    expected = sum((part.amount for part in parts), _ZERO) if parts else None
    if entry.quantity is not None and entry.unit_price is not None:
        off_pct = percentage_in(cells, columns.discount)
        full = list_price(entry.quantity, entry.unit_price, amount, off_pct, unit)
        entry.is_product = full is not None
        if full is None and (columns.has_rest or not parts):
            expected = (entry.quantity * entry.unit_price * (100 - off_pct) / 100).quantize(unit, ROUND_HALF_UP)
        elif full is not None and off_pct and columns.price is not None and columns.discount is not None:
            full = full.quantize(unit, ROUND_HALF_UP)
            parts = [Part(columns.name_of(columns.price), full), Part(columns.name_of(columns.discount), amount - full)]
    elif expected is None and columns.gross is not None and entry.gross is not None and entry.tax is not None:
        expected = entry.gross - entry.tax
    rest = amount - sum(part.amount for part in parts) if parts and columns.has_rest else None
    if rest and columns.amount is not None:
        parts.insert(0, Part(columns.name_of(columns.amount), rest))
    elif (
        expected is not None
        and abs(expected - amount) >= unit
        and Levenshtein.distance(f"{expected:f}", f"{amount:f}") == 1
    ):
        entry.mended = expected
    if columns.amount is not None and (stacked := cells[columns.amount].stacked):
        parts = [Part(f"{columns.name_of(columns.amount)} {at}", each) for at, each in enumerate(stacked, 1)]
    entry.parts = tuple(part for part in parts if part.amount) if parts else ()


def read_entry(row: Printed, columns: Columns, notation: Notation) -> Entry:
    """Read a row's figures and label. Any row with an amount starts out as an item."""
    entry = _read_figures(row, columns, notation)
    if entry.hint.kind is Kind.REFERENCE and _CONNECTION.fullmatch(entry.label) and abs(entry.value) < 10**6:
        entry.hint = NO_HINT
    if 0 < entry.value < 1 and RATE_LABEL.fullmatch(entry.label):
        entry.hint = Hint(Kind.REFERENCE, is_sure=True)
    if entry.hint.is_sure and entry.hint.has_a_word_for_sum and entry.is_priced and not entry.is_product:
        entry.unit_price = entry.mended = None  # It adds up each column, so its figures do not multiply.
    if entry.amount is None and entry.hint.names_a_sum and not entry.hint.is_sure:
        entry.amount = entry.gross
    is_aside = "INCLUDED" in entry.hint.groups and entry.label.startswith("(")
    if is_aside and columns.amount is not None and entry.cells[columns.amount].text.startswith("(") and entry.amount:
        entry.amount = abs(entry.amount)  # The whole row is in brackets, which are then no minus.
    if _read_side_by_side(entry) or _read_pairs(entry) or _read_labelled_figures(entry, notation):
        return entry
    if entry.hint.is_sure or entry.amount is None or not entry.label:
        _read_totals_row(entry, notation)
    elif "%" in entry.label and entry.tax is None and (pair := find_base_and_tax(entry, notation.unit)):
        entry.base, entry.tax = pair  # Counts only if the row turns out to be tax.
    if entry.hint.kind is Kind.REFERENCE and not entry.is_priced:
        entry.amount = None
    if entry.amount == 0 and not entry.label and not entry.quantity:
        entry.amount = None  # A form's unused row, whose formula gives zero.
    entry.role = Role.OTHER if entry.amount is None else _ITEM
    return entry


def find_carries(entries: list[Entry]) -> None:
    """A sum at the foot of one page and the head of the next is carried over, whatever it is called."""
    if not entries or entries[0].key.table_idx == entries[-1].key.table_idx:
        return
    billed = [entry for entry in entries if entry.is_open and not entry.is_billed]
    largest, count = _ZERO, 0
    for foot, head in pairwise(billed):
        is_break = foot.key.table_idx != head.key.table_idx and foot.columns is head.columns
        if is_break and count > 2 and foot.value == head.value > largest and _may_carry(foot) and _may_carry(head):
            foot.hint = head.hint = Hint(Kind.CARRY, is_sure=True, groups=frozenset({"CARRY"}))
        # A cover's total is larger than what the list after it carries over.
        largest, count = (max(largest, foot.value), count + 1) if foot.columns is head.columns else (_ZERO, 0)


def _may_carry(entry: Entry) -> bool:
    is_unknown = entry.hint.kind in (Kind.NONE, Kind.CARRY) or (
        entry.hint.kind is Kind.TOTAL and not entry.hint.is_sure
    )
    return is_unknown and entry.quantity is None and len(entry.filled.intersection(entry.columns.describing)) < 3


def apply_thousands(entries: list[Entry]) -> None:
    """Scale the amounts under a heading such as 千円, and those of other tables unless they are plainly in full."""
    is_noted = any(
        e.amount is None and len(e.filled) == 1 and len(e.label) < 30 and IN_THOUSANDS.search(e.label)
        for e in entries[:5]
    )
    sheets = {e.columns for e in entries if e.columns.amount is not None}
    named = {c for c in sheets if c.amount is not None and (is_noted or IN_THOUSANDS.search(c.names[c.amount]))}
    if not named:
        return
    first = next((entry.key.table_idx for entry in entries if entry.columns in named and entry.amount), None)
    size = sum(abs(entry.value) for entry in entries if entry.key.table_idx == first)
    for _, table in groupby(entries, key=lambda entry: entry.key.table_idx):
        own = list(table)
        for entry in own if max(abs(each.value) for each in own) < 200 * size else ():
            entry.amount, entry.gross, entry.tax, entry.base, entry.mended = (
                each and each * 1000 for each in (entry.amount, entry.gross, entry.tax, entry.base, entry.mended)
            )
            if entry.unit_price and entry.quantity and abs(entry.unit_price * entry.quantity) * 50 < abs(entry.value):
                entry.unit_price *= 1000
            entry.parts = tuple(Part(name, amount * 1000) for name, amount in entry.parts)


def stated_rate(entry: Entry) -> Decimal | None:
    """The rate that a row of the totals speaks of."""
    for cell in entry.cells:
        if cell.rate_pct is not None:
            return cell.rate_pct
    return _ZERO if entry.rate_pct is None and "UNTAXED" in entry.hint.groups else entry.rate_pct


def find_base_and_tax(entry: Entry, unit: Decimal) -> tuple[Decimal, Decimal] | None:
    """Two numbers of the row of which one is the other's tax at the row's rate, whether added or included."""
    rate = stated_rate(entry)
    numbers = [c.number for i, c in enumerate(entry.cells) if c.number is not None and i != entry.columns.rate]
    if rate is None:
        return None
    pairs = [
        (abs(tax_on(base, rate, is_included=is_included) - tax), is_included, base, tax)
        for is_included in (False, True)
        for base, tax in permutations(numbers[-4:], 2)
        if base
    ]
    # Tax rounded row by row drifts from the tax on the sum.
    close = [(is_included, base, tax) for gap, is_included, base, tax in sorted(pairs) if gap <= unit + abs(tax) / 25]
    best = min(close, key=lambda pair: pair[0], default=None)
    return best and best[1:]


def _read_label(entry: Entry) -> None:
    columns, cells = entry.columns, entry.cells
    texts = [c.text for i in columns.describing if (c := cells[i]).text and columns.kinds[i] in ("", "item")]
    # The totals are often labelled in the price column, with unrelated notes to their left.
    for i in (columns.quantity, columns.price):
        if i is not None and (cell := cells[i]).number is None and letters(cell.text) and hint_of(cell.text).is_sure:
            texts = [cell.text]
    if not texts:
        texts = [cell.text for cell in cells if cell.text and cell.number is None]
    # A cell that spans columns is often repeated in each.
    entry.label = texts[0] if len(texts) == 1 else " ".join(dict.fromkeys(texts))
    entry.hint = hint_of(entry.label)
    if columns.rate is not None and entry.hint.kind is Kind.BASE and entry.label == cells[columns.rate].text:
        is_breakdown = not any(columns.kinds[i] == "item" for i in columns.describing) and columns.ordinal is None
        if not is_breakdown and (not entry.hint.groups or columns.ordinal in entry.filled):
            entry.hint = NO_HINT


def _read_totals_row(entry: Entry, notation: Notation) -> None:
    """Rows of the totals keep to no column: take their figures wherever they stand."""
    numbers = [cell.number for cell in entry.cells if cell.number is not None]
    if not numbers and len(entry.label) < 60 and (parts := _LABEL_AND_AMOUNT.fullmatch(entry.label)):
        amount, hint = read_cell(parts[2], notation).number, hint_of(parts[1])
        if amount is not None and hint.is_sure and not parts[2].isdigit():
            entry.amount, entry.hint = amount, hint
        return
    columns = entry.columns
    # A breakdown by rate may give each rate a short code.
    is_bare = all(columns.kinds[i] == "code" and len(entry.cells[i].text) == 1 for i in columns.describing)
    if not entry.label and entry.rate_pct is not None and is_bare:
        entry.hint = Hint(Kind.BASE, is_sure=True)
    if "PAYABLE" in entry.hint.groups and entry.hint.kind is Kind.TOTAL and numbers == [entry.tax]:
        entry.tax = None
    if not entry.hint.is_sure or not numbers:
        return
    if entry.hint.kind in (Kind.TAX, Kind.BASE) and (pair := find_base_and_tax(entry, notation.unit)):
        if entry.hint.kind is Kind.TAX and "%" not in entry.label and entry.amount is not None and len(numbers) > 2:
            at = next((i for i, cell in enumerate(entry.cells) if cell.text == entry.label), 0)
            if set(pair) <= {cell.number for cell in entry.cells[:at]}:
                # A breakdown by rate stands to the left of the totals, and this row of each has nothing in common.
                entry.cells, entry.rate_pct = (BLANK,) * at + entry.cells[at:], None
                return
        entry.base, entry.tax = pair
        entry.amount, entry.gross, entry.quantity, entry.unit_price = entry.tax, None, None, None
    elif entry.amount is None and not (entry.quantity is not None and len(numbers) == 1):
        entry.amount = numbers[-1]


def labelled_figures(cells: Cells, notation: Notation) -> list[tuple[Hint, Decimal]]:
    """The sums and taxes that share a cell with their label, as in "Net 1,200.00"."""
    found = []
    for cell in cells:
        is_mixed = cell.number is None and len(cell.text) < 60 and _MONEY.search(cell.text)
        if is_mixed and (parts := _LABEL_AND_AMOUNT.fullmatch(cell.text.rstrip(")"))):
            hint, amount = hint_of(parts[1].rpartition("(")[2]), read_cell(parts[2], notation).number
            if amount and hint.is_sure and hint.kind in (Kind.SUBTOTAL, Kind.TOTAL, Kind.BASE, Kind.TAX):
                found.append((hint, amount))
    return found


def _read_labelled_figures(entry: Entry, notation: Notation) -> bool:
    """Read a row of several totals. A label that has its own figure does not name the one in the amount column."""
    if len(entry.filled) > _MOST_TOTALS or not (figures := labelled_figures(entry.cells, notation)):
        return False
    tax = sum((amount for hint, amount in figures if hint.kind is Kind.TAX), _ZERO)
    sums = tuple(amount for hint, amount in figures if hint.kind is not Kind.TAX)
    bare = [c.text for c in entry.cells if c.number is None and not _MONEY.search(c.text) and hint_of(c.text).is_sure]
    is_sum = (
        (sums or entry.hint.has_a_word_for_sum)
        and entry.hint.kind in (Kind.TAX, Kind.BASE, Kind.TOTAL)
        and not entry.is_priced
    )
    if entry.amount is None:
        if tax and sums and all(cell.number is None for cell in entry.cells):
            last = read_cell(entry.cells[max(entry.filled)].text.split()[-1], notation).number
            sums += (last,) if last and last == sums[-1] + tax else ()
            entry.role, entry.amount, entry.tax, entry.stated_sums = Role.SUMMARY, sums[-1], tax, sums
    elif bare and sums and hint_of(bare[-1]).kind is Kind.TAX:
        entry.label, entry.hint = bare[-1], hint_of(bare[-1])
    elif (
        all(hint_of(text).kind is Kind.TOTAL for text in bare)
        and is_sum
        and 0 < tax <= tax_on(entry.amount, HIGHEST_RATE_PCT, is_included=True)
    ):
        entry.hint, entry.tax = Hint(Kind.TOTAL, is_sure=True, groups=frozenset({"SUM", "INCLUDED"})), tax
    return entry.role is Role.SUMMARY


def _read_pairs(entry: Entry) -> bool:
    """Read a row such as "Tax | 80 | Total | 880", in which each figure follows its label."""
    if len(entry.filled) not in (4, 6) or "TAX" not in hint_of(entry.label).groups:
        return False
    cells = [cell for cell in entry.cells if cell.text]
    pairs = [(hint_of(label.text), cell.number) for label, cell in zip(cells[::2], cells[1::2], strict=True)]
    known = [(hint.kind, number) for hint, number in pairs if hint.is_sure and number is not None]
    if len(known) < len(pairs) or [kind for kind, _ in known[-2:]] != [Kind.TAX, Kind.TOTAL]:
        return False
    entry.role, entry.tax, entry.amount = Role.SUMMARY, known[-2][1], known[-1][1]
    entry.stated_sums = (entry.value - known[-2][1], entry.value)
    entry.gross = entry.quantity = entry.unit_price = None
    return True


def _read_side_by_side(entry: Entry) -> bool:
    """Read a row under names such as "Previous balance | Subtotal | Tax | Total"."""
    columns = entry.columns
    if columns.quantity is not None and columns.kinds[columns.quantity]:
        return False
    if not (columns.has_one_row or columns.names_a_balance):
        return False
    # The month that is billed may stand among them.
    named = zip(columns.names, columns.kinds, entry.cells, strict=True)
    cells = [(name, cell) for name, kind, cell in named if cell.text and kind != "date" and not _DATE.match(cell.text)]
    label = " ".join(cell.text for _, cell in cells if cell.text in entry.label)
    if letters(label) or "%" in label:
        return False
    figures = [(hint_of(name), cell.number) for name, cell in cells]
    known = [(hint.kind, number) for hint, number in figures if hint.is_sure and number is not None]
    has_rate = columns.rate is not None and (entry.cells[columns.rate].number or 0) <= HIGHEST_RATE_PCT
    is_form = columns.has_one_row and not label and columns.ordinal is None
    is_named = len(known) >= max(2, len(figures) - 1) and figures[-1][0].names_a_sum and not has_rate
    if is_form and not is_named and _read_sum_across(entry, figures):
        return True
    # Prices with tax in them are summed first, and the tax and the net follow.
    if is_form and len(figures) == 3 and figures[0][0].kind is Kind.TOTAL and _read_sum_across(entry, figures[::-1]):
        return True
    if len(known) < max(2, len(figures) - 1) or columns.ordinal is not None or has_rate:
        return False
    if not any(kind is Kind.BALANCE for kind, _ in known) and (label or not columns.has_one_row):
        return False  # An item with its net, tax and gross.
    taxes = [number for kind, number in known if kind is Kind.TAX]
    entry.tax = sum(taxes, _ZERO) if columns.more_taxes else next(iter(taxes), None)
    sums = [number for kind, number in known if kind in SUMS - {Kind.CARRY}]
    # What is still unpaid is in the amount due, and is no part of this invoice.
    carried = [number for kind, number in known if kind is Kind.CARRY and number]
    if carried and len(sums) > 1 and sums[-1] - carried[0] in (sums[-2], sums[-2] + (entry.tax or 0)):
        sums[-1] -= carried[0]
    if sums and known[-1][0] is Kind.TOTAL and "PAYABLE" in figures[-1][0].groups:
        sums[-1] += sum(abs(number) for kind, number in known if kind is Kind.WITHHOLDING)
    entry.stated_sums = tuple(sums)
    entry.role, entry.amount, entry.gross = Role.SUMMARY, known[-1][1], None
    entry.quantity = entry.unit_price = None
    return True


def _read_sum_across(entry: Entry, figures: list[tuple[Hint, Decimal | None]]) -> bool:
    """Whatever they are called, figures that come to the last one together with the tax are the totals."""
    numbers = [number for _, number in figures if number is not None]
    taxes = [number for hint, number in figures[:-1] if number and hint.kind is Kind.TAX]
    if not taxes or len(numbers) < max(3, len(figures)):
        return False
    # The last bill and its payment may stand first. What they leave unpaid is no part of this invoice.
    first = next(at for at, (hint, _) in enumerate(figures) if hint.kind not in (Kind.BALANCE, Kind.CARRY))
    earlier = numbers[:first] or [_ZERO]
    unpaid = (0, sum(earlier), earlier[0] - sum(map(abs, earlier[1:])), earlier[-1])
    total = sum(numbers[first:-1], _ZERO)
    if numbers[-1] - total not in unpaid or total == sum(taxes):
        return False
    entry.tax = sum(taxes, _ZERO)
    entry.role, entry.amount, entry.stated_sums = Role.SUMMARY, numbers[-1], (total - entry.tax, total)
    entry.gross = entry.quantity = entry.unit_price = None
    return True
