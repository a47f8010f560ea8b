"""Second readings to try, where rows were left out of the items or let in by mistake. The total decides."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from itertools import accumulate, combinations, groupby, pairwise

from rowledger.core.records import RowKey
from rowledger.tables.across import is_product
from rowledger.tables.cells import Cell, Cells, Notation, figures_in, misread_number, read_cell
from rowledger.tables.entries import Entry, read_billed
from rowledger.tables.hints import Kind
from rowledger.tables.rows import Role
from rowledger.tables.sheets import Printed

Strays = Mapping[RowKey, Decimal | None]
"""Rows that are items of these amounts. None is for a row that is no item."""

_LONGEST_SECTION = 40
_MOST_SUMS = 6
_LONGEST_CELL = 120


def listed_references(entries: Sequence[Entry]) -> Strays:
    """The rows among the amounts of a headed list that are labelled like a number, as a fee for 18番号 is."""
    lists = {entry.columns for entry in entries if entry.amount and any(entry.columns.names)}
    return {
        entry.key: number
        for entry in entries
        if entry.hint.kind is Kind.REFERENCE and entry.amount is None and entry.columns in lists
        if entry.columns.amount is not None and (number := entry.cells[entry.columns.amount].number)
    }


def second_prints(entries: Sequence[Entry]) -> list[tuple[Entry, Entry]]:
    """Each row that the next repeats cell for cell, if need be over a page break, and that repeat."""
    rows = [entry for entry in entries if entry.amount and entry.role is not Role.CARRY]
    return [
        (first, second)
        for first, second in pairwise(rows)
        if first.cells == second.cells and first.columns is second.columns and not first.hint.is_sure
        if second.position == first.position + 1 or second.key.table_idx != first.key.table_idx
    ]


def misread_amounts(entries: Sequence[Entry], notation: Notation) -> Strays:
    """The rows whose amount has letters for digits, or has lost its decimal mark."""
    return {
        entry.key: number
        for entry in entries
        if entry.amount is None and entry.role is not Role.HEADER and not entry.hint.is_sure
        if entry.columns.amount is not None and (text := entry.cells[entry.columns.amount].text)
        if (number := misread_number(text, notation))
    }


def damaged_amounts(entries: Sequence[Entry], notation: Notation) -> Strays:
    """The rows, other than sums, whose amount is misread or out of its cell."""
    rows = [e for e in entries if not e.hint.has_a_word_for_sum or (e.quantity is not None and not e.hint.is_sure)]
    found = {entry.key: amount for entry in rows if (amount := _damaged_amount(entry, notation))}
    if found or any(entry.role is Role.ITEM for entry in entries):
        return found
    # With the only amounts inside the text, no column shows where they belong.
    rows = [e for e in rows if e.amount is None and e.label and e.role is not Role.HEADER and not e.hint.is_sure]
    ends = {entry.key: read_cell(entry.cells[max(entry.filled)].text.split()[-1], notation) for entry in rows}
    return {key: end.number for key, end in ends.items() if end.number and not end.text.isdigit()}


def gap_fillers(entries: Sequence[Entry], missing: Decimal, notation: Notation) -> Iterator[Strays]:
    """For an invoice whose items miss its total, the likeliest first."""
    damaged = damaged_amounts(entries, notation)
    doubtful = {e.key: e.value for e in entries if e.role in (Role.SUBTOTAL, Role.SUMMARY) and not e.hint.is_sure}
    # A bare number after a name may be a code, and 設計 a sum, so only a gap of just that size vouches for them.
    for entry in entries:
        if entry.amount is None and entry.columns.amount is not None and entry.label and not entry.hint.is_sure:
            last = read_cell(entry.label.split()[-1], notation).number if len(entry.filled) == 1 else None
            doubtful[entry.key] = _damaged_amount(entry, notation) or last or Decimal(0)
    fitting: dict[RowKey, Decimal] = {}
    for gap, covers in [*((e.gap, e.covers) for e in entries if e.gap), (missing, range(len(entries)))]:
        keys = [e.key for e in entries[covers.start : covers.stop] if damaged.get(e.key, doubtful.get(e.key)) == gap]
        fitting |= dict.fromkeys(keys if len(keys) == 1 else (), gap)
    yield fitting
    yield hidden_amount(entries, missing, notation)
    yield _surplus_prints(entries, missing)
    # One lost amount can spoil the whole reading, and then no gap shows it.
    yield damaged if damaged != fitting else {}
    yield _surplus_item(entries, missing)
    yield _surplus_table(entries, missing)
    yield _outsized_figure(entries, missing)
    yield _table_left_out(entries, missing)
    yield _converted(entries, missing, notation.unit)
    yield _progress(entries)
    yield _sums_by_kind(entries)


def hidden_amount(entries: Sequence[Entry], missing: Decimal, notation: Notation) -> Strays:
    """The one row in which the amount that would close the gap has run together with other text."""
    found = {}
    for entry in entries:
        if entry.role in (Role.ITEM, Role.OTHER, Role.HEADING) and not entry.hint.is_sure and not entry.is_product:
            needed = missing + (entry.value if entry.role is Role.ITEM else 0)
            texts = (cell.text for cell in entry.cells if " " in cell.text and len(cell.text) < _LONGEST_CELL)
            if needed and any(needed in _amounts_in(text, notation) for text in texts):
                found[entry.key] = needed
    return found if len(found) == 1 else {}


def _amounts_in(text: str, notation: Notation) -> Iterator[Decimal | None]:
    words = text.split()
    if any(map(str.isdigit, words[-1])) or len(words[-1]) < 4:
        yield sum(figures_in(text, notation), Decimal(0))
        yield read_cell(words[0], notation).number
        yield from (read_cell(" ".join(words[-size:]), notation).number for size in range(1, min(len(words), 4)))


def realigned(entry: Entry, amount: Decimal, entries: Sequence[Entry], notation: Notation) -> Entry:
    """The row with cells that ran together parted again, so that its names and parts are in their columns."""
    cells, column = entry.cells, entry.columns.amount or 0
    if cells[column].number == amount:
        return entry
    if sum(figures := figures_in(cells[column].text, notation)) == amount and not entry.columns.addends:
        stacked = (*cells[:column], replace(cells[column], stacked=figures), *cells[column + 1 :])
        entry.parts = read_billed(Printed(entry.key, stacked), entry.columns, notation).parts
        return entry
    peers = [each for each in entries if each.columns is entry.columns and each.role is Role.ITEM and each.amount]
    if not peers:
        return entry
    model = max(peers, key=lambda each: (len(each.filled), -abs(each.position - entry.position))).cells
    billed = (column, *entry.columns.addends)
    tries = []
    if len(entry.filled) == 1 and len(pieces := cells[min(entry.filled)].text.split()) == len(cells):
        tries.append(tuple(read_cell(text, notation) for text in pieces))
    for at, cell in enumerate(cells[: max(billed) + 1]):
        for gap in re.finditer(" ", cell.text[:_LONGEST_CELL]):
            left, right = (read_cell(text, notation) for text in (cell.text[: gap.start()], cell.text[gap.end() :]))
            tries += [(*cells[:at], left, right, *cells[at + 1 : -1])] if not cells[-1].text else []
            tries += (
                [(*cells[:at], left, right, *cells[at + 2 :])] if at < max(billed) and not cells[at + 1].text else []
            )
            tries += [(*cells[: at - 1], left, right, *cells[at + 1 :])] if at and not cells[at - 1].text else []

    def likeness(tried: Cells) -> int:
        return sum(_form(one) == _form(other) for one, other in zip(tried, model, strict=True))

    if not (fitting := [each for each in tries if sum(each[i].number or 0 for i in billed) == amount]):
        return entry
    mended = read_billed(Printed(entry.key, max(fitting, key=likeness)), entry.columns, notation)
    mended.position, mended.mended = entry.position, None
    return mended


def _form(cell: Cell) -> tuple[bool, bool]:
    return cell.number is None, any(map(str.isdigit, cell.text))


def _damaged_amount(entry: Entry, notation: Notation) -> Decimal | None:
    """One that is misread, that ran into its neighbours, or that slipped to either side."""
    column = entry.columns.amount
    if column is None or entry.amount is not None or entry.role not in (Role.OTHER, Role.HEADING) or not entry.label:
        return None
    addends = (column, *entry.columns.addends) if entry.columns.addends else ()
    if figures := [figure for i in addends for figure in figures_in(entry.cells[i].text, notation)]:
        return sum(figures, Decimal(0))
    text = entry.cells[column].text
    if number := misread_number(text, notation):
        return number
    if " " in text and not entry.cells[column - 1].text:
        return read_cell(text.split()[-1], notation).number
    if pair := figures_in(text, notation):
        is_priced = entry.quantity is not None and is_product(entry.quantity, pair[0], pair[-1], notation.unit)
        return pair[-1] if is_priced else sum(pair, Decimal(0))
    # Where two cells ran together, all those after them stand one column to the left.
    if text and (entry.cells[-1].text or (any(map(str.isdigit, text)) and "%" not in text)):
        return None
    if len(entry.filled) == 1 and min(entry.filled) < column:
        return _fused_amount(entry, notation)
    return _slipped_amount(entry, column, notation)


def _slipped_amount(entry: Entry, column: int, notation: Notation) -> Decimal | None:
    text = entry.cells[column].text
    # An extractor that drops empty cells moves the amount further.
    if not text and max(entry.filled) < column - 1 and len(entry.filled) > 2:
        last = entry.cells[max(entry.filled)].text.split()[-1]
        return None if last.isdigit() else read_cell(last, notation).number
    beside = [cell for cell in entry.cells[max(column - 1, 0) : column + 2 * (not text)] if cell.text]
    for cell in reversed(beside):
        last = cell.text.split()[-1]
        # A heading may end in a code.
        is_alone = len(entry.filled) == 1
        if last.isdigit() and (is_alone or (notation.decimals and notation.has_separators and " " in cell.text)):
            return None
        if number := read_cell(last, notation).number or cell.number:
            return number
    return None


def _fused_amount(entry: Entry, notation: Notation) -> Decimal | None:
    """Of a row that is all in one cell: its last figure, or the one before those of its tax."""
    columns = entry.columns
    words = entry.cells[min(entry.filled)].text.split()
    figures = [cell for word in words[-len(entry.cells) :] if (cell := read_cell(word, notation)).number is not None]
    later = sum(i is not None and i > (columns.amount or 0) for i in (columns.tax, *columns.more_taxes, columns.gross))
    if len(figures) <= later:
        return None
    found = figures[-1 - later]
    # A heading may end in a code.
    if len(figures) == 1 and notation.decimals > 1 and re.search(r"[.,]\d$", found.text):
        return None  # A version or a clause.
    is_code = found.text.isdigit() and (
        len(figures) == 1 or (notation.has_separators and (notation.decimals or len(found.text) > 3))
    )
    return None if is_code or not found.number or found.number % notation.unit else found.number


def _surplus_prints(entries: Sequence[Entry], missing: Decimal) -> Strays:
    """The repeat by which the items exceed the total, or else every repeat."""
    repeats = [second for _, second in second_prints(entries)]
    return dict.fromkeys(each.key for each in [each for each in repeats if each.value == -missing][:1] or repeats)


def _surplus_item(entries: Sequence[Entry], missing: Decimal) -> Strays:
    """The one item by which the items exceed the total.

    An equal discount may be lost, so it must be a payment, follow one, or stand first and in no list of items.
    A discount under the total may be one that is only offered.
    """
    items = [entry for entry in entries if entry.role is Role.ITEM]
    is_offer = items and items[-1].value == -missing < 0 and not items[-1].is_priced
    if is_offer and any(e.role is Role.TOTAL and items[0].position in e.covers for e in entries[: items[-1].position]):
        return {items[-1].key: None}
    equal = [entry for entry in items if entry.amount == -missing > 0]
    if len(equal) != 1 or (entry := equal[0]).is_priced:
        return {}
    is_paid = any(each.hint.kind is Kind.BALANCE for each in entries[max(entry.position - 1, 0) : entry.position + 1])
    is_apart = entry is items[0] and not any(entry.columns.kinds[i] == "item" for i in entry.filled)
    return {entry.key: None} if is_paid or is_apart else {}


def _outsized_figure(entries: Sequence[Entry], missing: Decimal) -> Strays:
    """A figure in a table of its own that dwarfs the whole bill, as a company's number does."""
    items = [entry for entry in entries if entry.role is Role.ITEM]
    total = sum(item.value for item in items) + missing
    alone = (item for item in items if item.columns.has_one_row and not item.is_priced)
    return {item.key: None for item in alone if item.value > 10 * total > 0}


def _surplus_table(entries: Sequence[Entry], missing: Decimal) -> Strays:
    """The table by which the items exceed the total, as one of meter readings does; or the row that quotes its sum."""
    items = [entry for entry in entries if entry.role is Role.ITEM]
    tables = (list(own) for _, own in groupby(items, key=lambda entry: entry.columns))
    found = (own for own in tables if len(own) > 1 and sum(entry.value for entry in own) == -missing > 0)
    table = next(found, [])
    quotes = [item for item in items if item.value == -missing and not item.is_priced and item not in table]
    if len(items) == len(table) + 1 and all(entry.is_product for entry in table):
        quotes = [
            item for item in items if item not in table and item.value > -missing and not item.is_product
        ] or quotes
    return dict.fromkeys(entry.key for entry in table and (quotes[:1] or table))


def _table_left_out(entries: Sequence[Entry], missing: Decimal) -> Strays:
    """The rows of a table that were taken to stand aside, if they are just what the items lack."""
    aside = [e for e in entries if e.amount and e.role in (Role.SUMMARY, Role.OTHER) and not e.hint.is_sure]
    tables = (list(own) for _, own in groupby(aside, key=lambda entry: entry.key.table_idx))
    found = next((own for own in tables if len(own) > 1 and sum(entry.value for entry in own) == missing), [])
    return {entry.key: entry.value for entry in found}


def _converted(entries: Sequence[Entry], missing: Decimal, unit: Decimal) -> Strays:
    """Items in a foreign currency, with the rate under their sum and a total in the invoice's own."""
    billed = [entry for entry in entries if entry.role is Role.ITEM]
    if len(billed) < 2:
        return {}
    *items, rate = billed
    foreign = sum((item.value for item in items), Decimal(0))
    if rate.is_priced or abs(foreign * rate.value - foreign - rate.value - missing) >= unit:
        return {}
    sums = {entry.key: None for entry in entries[: rate.position] if entry.role is Role.SUBTOTAL}
    return {item.key: item.value * rate.value for item in items} | sums | {rate.key: None}


def _progress(entries: Sequence[Entry]) -> Strays:
    """The work to date, less what was billed before, where this bill's own rows come to just that."""
    figures = [entry for entry in entries if entry.amount]
    found: dict[RowKey, None] = {}
    for at, (done, billed) in enumerate(pairwise(figures)):
        if done.is_priced or billed.is_priced or not 0 < abs(billed.value) < done.value:
            continue
        rows = [entry.value for entry in figures[at + 2 : at + _LONGEST_SECTION]]
        due = done.value - abs(billed.value)
        # The rows come to it, and then their sum says so.
        if any(total == due == after for total, after in zip(accumulate(rows), rows[1:], strict=False)):
            found |= dict.fromkeys((done.key, billed.key))
    return found


def _sums_by_kind(entries: Sequence[Entry]) -> Strays:
    """Sums at the foot that share out all the rows between them, as repairs and duties, or charges and credits."""
    items = [entry for entry in entries if entry.role is Role.ITEM and not entry.hint.names_a_sum]
    foot = entries[items[-1].position :] if items else ()
    sums = [e for e in foot if e.amount and e.hint.names_a_sum and e.role in (Role.ITEM, Role.SUBTOTAL)][:_MOST_SUMS]
    total = sum(item.value for item in items)
    sets = (each for size in (2, 3) for each in combinations(sums, size))
    return next((dict.fromkeys(e.key for e in each) for each in sets if sum(e.value for e in each) == total), {})
