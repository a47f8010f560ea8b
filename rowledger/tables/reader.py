"""The steps of reading an invoice's tables, in order."""

from collections.abc import Iterable, Mapping, Sequence
from decimal import ROUND_HALF_UP, Decimal
from functools import lru_cache
from typing import NamedTuple

from rowledger.core.errors import InputError
from rowledger.core.money import currency_decimals, local_symbol
from rowledger.core.records import Invoice, JournalLine, RowKey
from rowledger.tables.blocks import name_by_arithmetic
from rowledger.tables.cells import Notation, find_notation
from rowledger.tables.columns import Columns, find_columns
from rowledger.tables.context import add_context
from rowledger.tables.covers import mark_repeats
from rowledger.tables.entries import (
    Entry,
    apply_thousands,
    find_carries,
    labelled_figures,
    read_billed,
    read_entries,
    read_entry,
)
from rowledger.tables.figures import Sight
from rowledger.tables.grid import part_fused_columns, without_a_slip
from rowledger.tables.hints import NO_HINT, is_carriage, is_charge, letters, names_credit_note
from rowledger.tables.invoice_total import settle_totals
from rowledger.tables.lists import Cover, itemised_covers, set_aside
from rowledger.tables.rates import assign_rates
from rowledger.tables.rows import Reading, Role, Row
from rowledger.tables.search import Clues, mark_sums
from rowledger.tables.sheets import find_sheets
from rowledger.tables.strays import (
    Strays,
    damaged_amounts,
    gap_fillers,
    hidden_amount,
    listed_references,
    misread_amounts,
    realigned,
    second_prints,
)
from rowledger.tables.trees import apply_tree

EARLIER_INVOICES = 2
"""How many of the vendor's invoices before this one are worth asking."""
_FOOT_ROWS = 4
_MOST_MENDS = 2
_MOST_FINER = 2
_MOST_OTHER_AMOUNTS = 5
_SUM_AND_ITEM = {Role.SUBTOTAL, Role.ITEM}
_PLAIN_SIGNS = frozenset({"JPY", "USD", "EUR", "GBP"})


class Retry(NamedTuple):
    """What a second reading takes as given."""

    strays: Strays
    billed: tuple[int, ...] = ()
    """The columns of the largest table that hold its amounts."""
    cover: Cover | None = None

    def with_strays(self, strays: Strays) -> "Retry":
        return self._replace(strays={**self.strays, **strays})


class Understanding(NamedTuple):
    entries: list[Entry]
    reading: Reading
    notation: Notation


class _Layout(NamedTuple):
    """The header of an invoice's largest table, and the columns that hold its amounts."""

    names: tuple[str, ...]
    billed: tuple[int, ...]

    def fits(self, other: "_Layout") -> bool:
        """Whether the other has these columns too. The rest of a header may name a month or a vehicle."""
        is_as_wide = len(self.names) == len(other.names) > 0
        return is_as_wide and all(self.names[i] == other.names[i] != "" for i in self.billed)


class _Alone(NamedTuple):
    """What an invoice gives without its journal lines or its vendor's other invoices."""

    reading: Reading
    retry: Retry
    layout: _Layout


def read_tables(invoice: Invoice, *, lines: Sequence[JournalLine] = (), others: Iterable[Invoice] = ()) -> Reading:
    """Give every printed row its role, amount, rate and context.

    Where the invoice's own sums leave a doubt, the journal `lines` that book it and the vendor's `others` help to
    choose. A table that makes no sense raises nothing: its rows get `Role.OTHER`.
    """
    reading, retry, layout = _read_alone(invoice)
    if invoice.tree:
        return reading
    booked = sum((line.amount for line in lines if line.currency in ("", invoice.currency)), Decimal(0))
    if _adds_up(reading):
        return _with_a_booked_deduction(invoice, reading, retry, booked)
    earlier = [_read_alone(each) for each in others]
    usual = (each.layout for each in earlier if _adds_up(each.reading) and each.layout.fits(layout))
    billed = next((each.billed for each in usual), layout.billed)
    if billed != layout.billed and not _is_of_a_document(invoice):
        again = _mended(invoice, understand(invoice, None, retry=Retry({}, billed)), Retry({}, billed), _MOST_MENDS)
        reading, retry = again if 2 * _item_count(again[0]) > _item_count(reading) else (reading, retry)
    precedents = _precedents(each.reading for each in earlier)
    if precedents or booked not in (0, reading.total, _item_sum(reading)):
        found = understand(invoice, None, booked, precedents, retry)
        return found.reading if _is_of_a_document(invoice) else _as_booked(invoice, found, retry, booked)
    return reading


def _with_a_booked_deduction(invoice: Invoice, reading: Reading, retry: Retry, booked: Decimal) -> Reading:
    """What is deducted under the total is billed, if the journal has the total less just that."""
    gap = booked - (reading.total or 0)
    rows = [row for row in reading.rows if row.role is Role.SUMMARY and row.amount == gap] if booked and gap < 0 else []
    if len(rows) != 1 or _is_of_a_document(invoice):
        return reading
    again = understand(invoice, None, retry=retry.with_strays({rows[0].key: gap})).reading
    return again if _adds_up(again) and _item_sum(again) == _item_sum(reading) + gap else reading


def _as_booked(invoice: Invoice, found: Understanding, known: Retry, booked: Decimal) -> Reading:
    """Where the invoice cannot vouch for a damaged amount or against a repeat, the sum of the journal lines may."""
    reading = found.reading
    if single := _without_false_sums(found, known):
        again = understand(invoice, None, booked, retry=single).reading
        if abs(again.missing) <= abs(reading.missing):
            return again
    if booked and booked not in (reading.total, _item_sum(reading)):
        repeats = dict.fromkeys(second.key for _, second in second_prints(found.entries))
        piece = hidden_amount(found.entries, booked - (reading.total or _item_sum(reading)), found.notation)
        for trial in filter(None, (damaged_amounts(found.entries, found.notation), repeats, piece)):
            again = understand(invoice, None, booked, retry=known.with_strays(trial)).reading
            if not again.missing and booked in (again.total, _item_sum(again)):
                return again
    return reading


def _without_false_sums(found: Understanding, known: Retry) -> Retry | None:
    """No row is the sum of its own repeat, though that reading adds up too: the first print is the item."""
    twins = [second.key for first, second in second_prints(found.entries) if {first.role, second.role} == _SUM_AND_ITEM]
    return known.with_strays(dict.fromkeys(twins)) if twins else None


@lru_cache(maxsize=EARLIER_INVOICES + 2)
def _read_alone(invoice: Invoice) -> _Alone:
    """A vendor's invoices are read in turn, so those that the next one asks are still here."""
    first = understand(invoice, None)
    reading, retry = _best_reading(invoice, first)
    if not _is_of_a_document(invoice):
        reading, retry = _finer_reading(invoice, first, reading) or (reading, retry)
    columns = next((entry.columns for entry in first.entries if entry.columns.is_largest), Columns((), ()))
    own = {*columns.addends, columns.amount} if all(sign > 0 for sign in columns.addends.values()) else set()
    billed = retry.billed or tuple(sorted(i for i in own if i is not None))
    return _Alone(reading, retry, _Layout(columns.names if billed and any(columns.names) else (), billed))


def _best_reading(invoice: Invoice, first: Understanding) -> tuple[Reading, Retry]:
    if first.reading.total is not None and (retry := Retry(listed_references(first.entries))).strays:
        again = understand(invoice, None, retry=retry).reading
        if _is_better(again, first.reading, retry):
            return again, retry
    if _is_of_a_document(invoice):
        return first.reading, Retry({})
    if single := _without_false_sums(first, Retry({})):
        again, retry = _mended(invoice, understand(invoice, None, retry=single), single, _MOST_MENDS)
        if abs(again.missing) <= abs(first.reading.missing):
            return again, retry
    # A cover's row may have taken the place of a damaged list, and then nothing is missing.
    is_unchecked = not _is_printed(first)
    find = damaged_amounts if _item_count(first.reading) <= 1 or is_unchecked else misread_amounts
    if not first.reading.missing and (retry := Retry(find(first.entries, first.notation))).strays:
        second = understand(invoice, None, retry=retry)
        is_checked = is_unchecked and _adds_up(second.reading) and _is_printed(second)
        if is_checked or (second.reading.total is not None and _is_better(second.reading, first.reading, retry)):
            return second.reading, retry
    best = _mended(invoice, first, Retry({}), _MOST_MENDS)
    others = next((entry.columns.other_amounts for entry in first.entries if entry.columns.other_amounts), ())
    for billed in others[:_MOST_OTHER_AMOUNTS] if _is_far_off(best[0]) else ():
        second = understand(invoice, None, retry=(retry := Retry({}, billed)))
        if second.reading.total and not _is_far_off(second.reading) and _is_printed(second):
            mended = _mended(invoice, second, retry, _MOST_MENDS)
            if not mended[0].missing and 2 * _item_count(mended[0]) > _item_count(best[0]):
                return mended
    return best


def _finer_reading(invoice: Invoice, found: Understanding, coarse: Reading) -> tuple[Reading, Retry] | None:
    """A cover always adds up. The list that it sums up is billed all the same, even if that has lost a row."""
    for gap, billed, cover in itemised_covers(found.entries, found.notation)[:_MOST_FINER]:
        known = Retry({}, billed, cover)
        second = understand(invoice, None, retry=known)
        again, retry = _mended(invoice, second, known, _MOST_MENDS)
        if coarse.total is None:
            is_better = _adds_up(again) and _is_printed(second)
        else:
            is_finer = _amount_count(again) > _amount_count(coarse) or abs(again.missing) < abs(coarse.missing)
            is_better = is_finer and again.total == coarse.total and abs(again.missing) <= gap + abs(coarse.missing)
        if is_better:
            return again, retry
    return None


def _mended(invoice: Invoice, first: Understanding, known: Retry, mends: int) -> tuple[Reading, Retry]:
    """The first other reading that comes nearer to the total. One fault may hide the next."""
    entries, reading, notation = first
    for trial in filter(None, gap_fillers(entries, reading.missing, notation) if reading.missing and mends else ()):
        retry = known.with_strays(trial)
        second = understand(invoice, None, retry=retry)
        is_nearer = abs(second.reading.missing) < abs(reading.missing)
        again, retry = _mended(invoice, second, retry, (mends - 1) * is_nearer)
        if _is_better(again, reading, retry):
            return again, retry
    return reading, known


def _is_better(again: Reading, reading: Reading, retry: Retry) -> bool:
    is_billed = all(row.role is Role.ITEM for row in again.rows if retry.strays.get(row.key))
    is_nearer = not again.missing or 0 < again.missing < abs(reading.missing)
    # A misread row can spoil the total too. Another will do if it is printed, and the items reach it.
    printed = {row.amount for row in again.rows if row.role is Role.TOTAL and reading.missing and not again.missing}
    withheld = sum(abs(row.amount) for row in again.rows if row.role is Role.WITHHOLDING and row.amount)
    is_printed = again.total is not None and not printed.isdisjoint((again.total, again.total - withheld))
    return is_billed and is_nearer and (is_printed or again.total == reading.total)


def _adds_up(reading: Reading) -> bool:
    return reading.total is not None and not reading.missing


def _item_sum(reading: Reading) -> Decimal:
    return sum((row.amount for row in reading.rows if row.role is Role.ITEM and row.amount), Decimal(0))


def _item_count(reading: Reading) -> int:
    return sum(row.role is Role.ITEM for row in reading.rows)


def _amount_count(reading: Reading) -> int:
    return sum(row.role is Role.ITEM and bool(row.amount) for row in reading.rows)


def _is_far_off(reading: Reading) -> bool:
    """Whether the items miss the total by more than a few lost rows would."""
    return reading.total is not None and 5 * abs(reading.missing) > abs(reading.total) > 0


def _is_printed(found: Understanding) -> bool:
    """Whether the total is one that the invoice prints, and not just what the items come to."""
    total = found.reading.total
    return total is not None and any(cell.number == total for entry in reversed(found.entries) for cell in entry.cells)


def _is_of_a_document(invoice: Invoice) -> bool:
    """A document's figures change only by a repair, which is recorded."""
    return bool(invoice.tree) or any(table.proofs or table.unproven_rows for table in invoice.tables)


def understand(
    invoice: Invoice,
    sight: Sight | None,
    booked: Decimal | None = None,
    precedents: Mapping[str, bool] | None = None,
    retry: Retry | None = None,
) -> Understanding:
    strays, billed, cover = retry or Retry({})
    is_native = not sight and not _is_of_a_document(invoice)
    notation = find_notation(invoice.tables, *_money_of(invoice.currency))._replace(is_native=is_native)
    entries = _read_entries(invoice, notation, billed)
    for entry in () if is_native else entries:
        entry.mended = None
    for entry in entries if strays else ():
        if amount := strays.get(entry.key):
            entries[entry.position] = entry = realigned(entry, amount, entries, notation)
        if entry.key in strays:
            entry.amount, entry.hint, entry.is_billed = strays[entry.key], NO_HINT, True
            entry.role = Role.ITEM if entry.amount else Role.OTHER
    if cover:
        set_aside(cover, entries)
    name_by_arithmetic(entries, notation.unit)
    ancestors = apply_tree(entries, invoice.tree)
    sums = frozenset(filter(None, (invoice.total, booked)))
    is_recognised = bool(sight.recognised) if sight else invoice.is_recognised
    mark_sums(entries, Clues(notation.unit, sums, precedents, is_recognised))
    for entry in entries if invoice.tree else ():
        entry.role = Role.OTHER if entry.role is Role.ITEM and entry not in ancestors else entry.role
    add_context(entries, sight.titles if sight else {})
    for leaf, names in ancestors.items():
        leaf.heading = names or leaf.heading
    if not invoice.tree:
        mark_repeats(entries, invoice.total)
    totals = settle_totals(entries, invoice.total, notation.unit)
    rates = assign_rates(entries, totals, invoice, notation.unit)
    total = _as_shown(entries, totals.total, notation.unit)
    unproven = {(t, r) for t, table in enumerate(invoice.tables) for r in table.unproven_rows}
    proofs = {(t, r): proof for t, table in enumerate(invoice.tables) for r, proof in enumerate(table.proofs)}
    adjustments = _adjustments(entries, invoice)
    reading = Reading(
        rows=tuple(
            _row(each, proofs.get(each.key, ""), is_proven=each.key not in unproven, is_adjustment=each in adjustments)
            for each in entries
        ),
        total=total,
        includes_tax=totals.includes_tax,
        rates_pct=rates,
        missing=totals.missing if abs(totals.missing) >= notation.unit else Decimal(0),
        is_credit_note=invoice.is_credit_note or _is_credit_note(entries, totals.total),
        missing_from=_short_section(entries, totals.missing),
    )
    return Understanding(entries, reading, notation)


def _short_section(entries: list[Entry], missing: Decimal) -> RowKey | None:
    items = [entry for entry in entries if entry.role is Role.ITEM] if missing else []
    for short in entries if items else ():
        own = [item for item in items if item.position in short.covers] if short.gap == missing else []
        if own and len(own) < len(items) and not short.hint.is_of_a_page:
            return own[-1].key
    return None


def _precedents(others: Iterable[Reading]) -> dict[str, bool]:
    """The labels that are sums on the vendor's invoices that add up and never items, and whether above their rows."""
    sums: dict[str, bool] = {}
    items: set[str] = set()
    for reading in others:
        if _adds_up(reading):
            for row, below in zip(reading.rows, [*reading.rows[1:], None], strict=False):
                if row.role is Role.ITEM:
                    items.add(letters(row.text))
                elif row.role in (Role.SUBTOTAL, Role.TOTAL):
                    sums[letters(row.text)] = bool(below and below.heading and below.heading.endswith(row.text))
    return {label: is_above for label, is_above in sums.items() if label and label not in items}


def _money_of(currency: str) -> tuple[int, str]:
    """Its decimals and its local sign."""
    try:
        return currency_decimals(currency), "" if currency in _PLAIN_SIGNS else local_symbol(currency.strip().upper())
    except InputError:
        return 2, ""


def _read_entries(invoice: Invoice, notation: Notation, amounts: tuple[int, ...]) -> list[Entry]:
    tables = tuple(map(without_a_slip, invoice.tables)) if notation.is_native else invoice.tables
    found = find_sheets(tables, notation)
    if notation.is_native:
        part_fused_columns(found, notation)
    printed = {abs(c.number) for sheet in found.sheets for row in sheet.rows for c in row.cells if c.number}
    feet = (row for sheet in found.sheets for row in sheet.rows[-_FOOT_ROWS:])
    printed |= {abs(amount) for row in feet for _, amount in labelled_figures(row.cells, notation)}
    printed |= {invoice.total} if invoice.total else set()
    largest = max(found.sheets, key=lambda sheet: len(sheet.rows) * sheet.width, default=None)
    layouts = {sheet: find_columns(sheet, printed, notation, amounts * (sheet is largest)) for sheet in found.sheets}
    stated = {table_idx for table_idx, table in enumerate(invoice.tables) if table.roles}
    entries = []
    for sheet, columns in layouts.items():
        columns.is_largest = sheet is largest
        columns.other_amounts *= columns.is_largest
        entries += [read_billed(row, columns, notation) for row in sheet.rows if row.key.table_idx in stated]
        entries += read_entries([row for row in sheet.rows if row.key.table_idx not in stated], columns, notation)
    entries += [read_entry(row, layouts[sheet], notation) for row, sheet in found.titles]
    no_columns = Columns((), ())
    entries += [Entry(row.key, row.cells, no_columns, Role.HEADER) for row in found.headers]
    entries.sort(key=lambda entry: entry.key)
    apply_thousands(entries)
    find_carries(entries)
    for position, entry in enumerate(entries):
        entry.position = position
    return entries


def _as_shown(entries: list[Entry], total: Decimal | None, unit: Decimal) -> Decimal | None:
    """Nobody pays part of a cent: such a total is a spreadsheet's formula, which shows it and its tax rounded."""
    if total is None or total == _rounded(total, unit):
        return total
    for entry in entries:
        if entry.role in (Role.TAX, Role.WITHHOLDING, Role.TOTAL) and entry.amount:
            entry.amount = _rounded(entry.amount, unit)
    return _rounded(total, unit)


def _rounded(amount: Decimal, unit: Decimal) -> Decimal:
    return (amount / unit).to_integral_value(ROUND_HALF_UP) * unit


def _is_credit_note(entries: list[Entry], total: Decimal | None) -> bool:
    if (total if total is not None else sum(entry.value for entry in entries if entry.role is Role.ITEM)) < 0:
        return True
    titles = (Role.OTHER, Role.HEADING, Role.SUBTOTAL, Role.TOTAL)
    first_item = next((entry.position for entry in entries if entry.role is Role.ITEM), len(entries))
    labels = [entry.label for entry in entries[:first_item] if entry.role in titles]
    labels += [entry.label for entry in entries if entry.role is Role.TOTAL]
    labels += [name for entry in entries[:1] for name in entry.columns.names]
    return any(map(names_credit_note, labels))


def _adjustments(entries: list[Entry], invoice: Invoice) -> set[Entry]:
    """Those that the file names, or else the discounts and charges that follow the sum of all the other items."""
    items = [entry for entry in entries if entry.role is Role.ITEM]
    if stated := [entry for entry in items if invoice.tables[entry.key.table_idx].roles]:
        return {each for each in stated if invoice.tables[each.key.table_idx].roles[each.key.row_idx] == "adjustment"}
    # Under the sum of all the rest, a few rows without a price are charges on the whole, whatever they are called.
    whole = [
        e.position
        for e in entries
        if e.role in (Role.SUBTOTAL, Role.TOTAL) and len(items) > 1 and items[0].position in e.covers
    ]
    for position in whole:
        rest = [item for item in items if item.position > position]
        is_foot = not any(e.covers.start > position for e in entries[position:] if e.covers)
        if (
            len(rest) <= 4
            and is_foot
            and not any(item.is_priced or item.heading for item in rest)
            and position != whole[-1]
        ):
            return {*rest, *(item for item in items if item.is_late)} or _closing_carriage(items)
    lines = [item.position for item in items if item.is_priced or not (is_charge(item.label) or item.is_late)]
    if not lines:
        return set()
    sums = (e.position for e in entries[lines[-1] :] if e.role is not Role.CARRY and lines[0] in e.covers)
    foot = next(sums, len(entries))
    return {item for item in items if item.position > foot or item.is_late} or _closing_carriage(items)


def _closing_carriage(items: list[Entry]) -> set[Entry]:
    """Carriage that is charged once, after all the goods, is for all of them."""
    last = items[-1]
    is_last = len(items) > 2 and last.quantity in (None, 1) and not last.heading and is_carriage(last.label)
    return {last} if is_last and not any(is_carriage(item.label) for item in items[:-1]) else set()


def _row(entry: Entry, proof: str, *, is_proven: bool, is_adjustment: bool) -> Row:
    is_item = entry.role is Role.ITEM
    words = [text for _, text in entry.fields] if is_item else [entry.label]
    has_parts = len(entry.parts) > 1 or (is_item and 1 in entry.columns.addends.values())
    return Row(
        *entry.key,
        role=entry.role,
        text=" ".join(words) or " ".join(cell.text for cell in entry.cells if cell.text),
        amount=entry.amount,
        gross=entry.gross,
        quantity=entry.quantity,
        unit_price=entry.unit_price,
        rate_pct=entry.rate_pct,
        heading=entry.heading,
        fields=entry.fields if is_item else (),
        is_proven=is_proven,
        proof=proof,
        is_adjustment=is_adjustment,
        parts=entry.parts if has_parts and sum(part.amount for part in entry.parts) == entry.amount else (),
    )
