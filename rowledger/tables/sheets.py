"""Finding headers, and joining the tables that continue one another over pages."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from rowledger.core.records import RowKey, Table
from rowledger.tables.cells import BLANK, Cells, Notation, read_row
from rowledger.tables.hints import column_kind, hint_of, letters

_ENDS_IN_MONEY = re.compile(r"\d[.,]\d{2,3}\D?$")
_TITLE_ROWS = 8
"""How far down a table a header in unknown words is looked for."""


class Printed(NamedTuple):
    """The cells of one row, padded to the width of its table."""

    key: RowKey
    cells: Cells


@dataclass(slots=True, eq=False)
class Sheet:
    """Rows that share their columns: a table, or several pages of one. `names` is empty without a header."""

    names: tuple[str, ...]
    width: int
    rows: list[Printed] = field(default_factory=list)


@dataclass(slots=True)
class Sheets:
    """An invoice's rows, sorted into the bodies of sheets, header rows, and the titles above headers."""

    sheets: list[Sheet] = field(default_factory=list)
    headers: list[Printed] = field(default_factory=list)
    titles: list[tuple[Printed, Sheet]] = field(default_factory=list)


def find_sheets(tables: tuple[Table, ...], notation: Notation) -> Sheets:
    """Put every row of the tables in exactly one place."""
    found = Sheets()
    for table_idx, table in enumerate(tables):
        width = max(map(len, (table.header or (), *table.rows)))
        rows = [
            Printed(RowKey(table_idx, row_idx), _padded(row, width, notation)) for row_idx, row in enumerate(table.rows)
        ]
        header = _padded(table.header or (), width, notation)
        # An extractor may take the first item of a later page for its header.
        names = _texts(header) if any(c.text for c in header) and not _looks_like_an_item(header) else ()
        titles: list[Printed] = []
        for run_names, body in _split_at_headers(names, rows, found.headers):
            if body and body[-1] is not rows[-1] and not any(has_number(row.cells) for row in body):
                titles += body
            elif body:
                sheet = _sheet_for(run_names, body, found.sheets)
                sheet.rows += body
                found.titles += [(title, sheet) for title in titles]
                titles = []
        if titles:
            found.sheets.append(Sheet((), width, titles))
    return found


def _padded(row: tuple[str, ...], width: int, notation: Notation) -> Cells:
    return read_row(row, notation) + (BLANK,) * (width - len(row))


def _texts(cells: Cells) -> tuple[str, ...]:
    return tuple(cell.text for cell in cells)


def has_number(cells: Cells) -> bool:
    return bool(cells) and (cells[-1].number is not None or any(cell.number is not None for cell in cells))


def _looks_like_an_item(header: Cells) -> bool:
    return has_number(header) and not any(column_kind(cell.text) for cell in header if cell.text)


def _split_at_headers(
    names: tuple[str, ...], rows: list[Printed], headers: list[Printed]
) -> Iterator[tuple[tuple[str, ...], list[Printed]]]:
    """Yield each run of rows with the names above it, and add the header rows to `headers`."""
    first = None if any(map(column_kind, names)) or len(set(names) - {""}) > 1 else _header_by_shape(rows)
    body: list[Printed] = []
    for row in rows:
        if has_number(row.cells) or not (row is first or _texts(row.cells) == names or _header_by_words(row.cells)):
            body.append(row)
            continue
        yield names, body
        is_second_tier = names and not body and headers and headers[-1].key == (row.key[0], row.key[1] - 1)
        below = _texts(row.cells)
        names = tuple(b or a for a, b in zip(names, below, strict=True)) if is_second_tier else below
        headers.append(row)
        body = []
    yield names, body


def _header_by_words(cells: Cells) -> bool:
    texts = {cell.text for cell in cells if cell.text}
    kinds = [kind for text in texts if (kind := column_kind(text))] if len(texts) > 1 else []
    if len(kinds) >= 2 and all(_ENDS_IN_MONEY.search(text) for text in texts):
        return False  # Totals, each with its label.
    return len(kinds) >= 2 and 2 * len(kinds) >= len(texts) and not {"amount", "account", "price"}.isdisjoint(kinds)


def _header_by_shape(rows: list[Printed]) -> Printed | None:
    """The last row above the first numbers that has words over those numbers."""
    top = next((i for i, row in enumerate(rows[:_TITLE_ROWS]) if has_number(row.cells)), 0)
    if not top or any(_header_by_words(row.cells) for row in rows[:top]):
        return None
    numeric = max(i for i, cell in enumerate(rows[top].cells) if cell.number is not None)
    for row in reversed(rows[:top]):
        texts = {cell.text for cell in row.cells if cell.text}
        name = row.cells[numeric].text
        if len(texts) > 1 and letters(name) and not any(map(str.isdigit, name)):
            return row
    return None


def _sheet_for(names: tuple[str, ...], body: list[Printed], sheets: list[Sheet]) -> Sheet:
    """The recent sheet that these rows continue, or else a new one."""
    width = len(body[0].cells)
    for sheet in reversed(sheets[-3:]):
        if sheet.width == width and (_same_names(names, sheet.names) if names else _continues(body, sheet)):
            return sheet
    sheets.append(Sheet(names, width))
    return sheets[-1]


def _same_names(these: tuple[str, ...], those: tuple[str, ...]) -> bool:
    """Equal, but for a misread name or so in a wide header."""
    if these == those:
        return True
    if those and re.findall(r"\d{4,}", these[0]) != re.findall(r"\d{4,}", those[0]):
        return False  # Each table is headed by the number of its meter or contract.
    return bool(those) and sum(letters(a) != letters(b) for a, b in zip(these, those, strict=True)) <= len(these) // 5


def _continues(body: list[Printed], sheet: Sheet) -> bool:
    """Whether rows without a header have their numbers and words where the sheet has."""
    if sum(bool(column_kind(name) == "account" or hint_of(name).is_sure) for name in sheet.names) > sheet.width / 2:
        return False
    agreed = False
    for column in range(sheet.width):
        above, below = _is_numeric(sheet.rows[:40], column), _is_numeric(body[:40], column)
        if above is not None and below is not None and above != below and column:
            return False
        agreed = agreed or bool(above and below)
    return agreed


def _is_numeric(rows: list[Printed], column: int) -> bool | None:
    """Whether a column holds numbers or words; None if it is empty or mixed."""
    cells = [cell for row in rows if (cell := row.cells[column]).text and not cell.is_ditto]
    numbers = sum(cell.number is not None for cell in cells)
    if numbers > 0.6 * len(cells):
        return True
    return False if cells and numbers <= 0.4 * len(cells) else None
