"""Putting cells back in their columns, where an extractor has shifted a row or fused two columns."""

from rowledger.core.records import Table
from rowledger.tables.cells import BLANK, Cell, Notation, read_cell
from rowledger.tables.hints import column_kind
from rowledger.tables.sheets import Printed, Sheet, Sheets

_SLIP_ROWS = 4
_SLIP_COLUMNS = 4
_FEW_ROWS = 6
_SAMPLE = 16


def without_a_slip(table: Table) -> Table:
    """An empty cell too many in one row pushes its end into a column that is otherwise empty, header and all."""
    header, rows = table.header or ("",), table.rows
    last = max(map(len, (header, *rows))) - 1
    long = [row for row in (header, *rows) if len(row) > last and row[last].strip()]
    if len(rows) < _SLIP_ROWS or not long or long[0] is header:
        return table
    if len(long) > 1 or not any(header):
        return _without_slips(table, long, last)
    usual = [i for i in range(last) if 2 * sum(i < len(row) and bool(row[i]) for row in rows) > len(rows)]
    gaps = [i for i in usual if not long[0][i]]
    if len(gaps) != 1:
        return table
    mended = tuple(row[: gaps[0]] + row[gaps[0] + 1 :] if row is long[0] else row[:last] for row in rows)
    return table.model_copy(update={"header": header[:last], "rows": mended})


def _without_slips(table: Table, long: list[tuple[str, ...]], last: int) -> Table:
    """Several rows have slipped if each, less an empty cell, has its words and figures where a sound row has."""
    names = table.header or table.rows[0]
    is_named = sum(kind == "words" for kind in _shape(names, last)) >= _SLIP_COLUMNS and names is not long[0]
    if not is_named or len(names) < last or not names[last - 1] or 2 * len(long) > len(table.rows):
        return table
    shapes = {_shape(row, last) for row in table.rows if row not in long}
    mended = {}
    for row in long:
        tries = (row[:gap] + row[gap + 1 :] for gap in range(last - 1) if not row[gap])
        if not (fitting := next((each for each in tries if _shape(each, last) in shapes), None)):
            return table
        mended[row] = fitting
    rows = tuple(mended.get(row, row[:last]) for row in table.rows)
    return table.model_copy(update={"header": table.header and table.header[:last], "rows": rows})


def _shape(row: tuple[str, ...], width: int) -> tuple[str, ...]:
    return tuple(text and ("words" if any(map(str.isalpha, text)) else "figure") for text in row[:width])


def part_fused_columns(found: Sheets, notation: Notation) -> None:
    """Make two columns of one that has two names, as "Rate Amount" has, and an amount at the end of most cells."""
    for sheet in found.sheets:
        at = next((i for i in range(len(sheet.names)) if _is_fused(sheet, i, notation)), None)
        if at is not None:
            sheet.names = (*sheet.names[:at], *_two_names(sheet.names[at]), *sheet.names[at + 1 :])
            sheet.width += 1
            sheet.rows = [_parted(row, at, notation) for row in sheet.rows]
            found.titles = [(_parted(row, at, notation) if own is sheet else row, own) for row, own in found.titles]


def _two_names(name: str) -> tuple[str, str]:
    words = name.split()
    known = (at for at in range(len(words) - 1, 0, -1) if column_kind(" ".join(words[at:])) == "amount")
    at = next(known, (len(words) + 1) // 2)
    return " ".join(words[:at]), " ".join(words[at:])


def _is_fused(sheet: Sheet, column: int, notation: Notation) -> bool:
    left, right = _two_names(sheet.names[column])
    if not right or column_kind(left) in ("amount", "ordinal"):
        return False
    # Words are not needed where no other column could be the amount.
    is_amount = column_kind(right) == "amount"
    is_needed = not any(column_kind(name) == "amount" for name in sheet.names) and not any(
        cell.number and not cell.text.isdigit() for row in sheet.rows[:_SAMPLE] for cell in row.cells[column + 1 :]
    )
    if not (is_amount or is_needed or column_kind(right.split()[-1]) == "price"):
        return False
    cells = [row.cells[column] for row in sheet.rows[:_SAMPLE] if row.cells[column].text]
    pairs = [pair for cell in cells if (pair := _two_cells(cell, notation))]
    has_money = any(not amount.text.isdigit() or (is_amount and len(amount.text) > 2) for _, amount in pairs)
    # The totals under the list have one figure each.
    is_usual = 2 * len(pairs) >= len(cells) or (is_amount and _two_cells(cells[0], notation) and len(cells) < _FEW_ROWS)
    return bool(has_money and is_usual)


def _two_cells(cell: Cell, notation: Notation) -> tuple[Cell, Cell] | None:
    words = cell.text.split() if cell.number is None and not cell.stacked else []
    # The amount may have a currency sign, or a space between its thousands.
    for at in range(max(1, len(words) - 2), len(words)):
        amount = read_cell(" ".join(words[at:]), notation)
        if amount.number is not None and not amount.mark and not amount.text[0].isalpha():
            return read_cell(" ".join(words[:at]), notation), amount
    return None


def _parted(row: Printed, at: int, notation: Notation) -> Printed:
    cell = row.cells[at]
    pair = _two_cells(cell, notation) or ((cell, BLANK) if cell.number is None else (BLANK, cell))
    return Printed(row.key, (*row.cells[:at], *pair, *row.cells[at + 1 :]))
