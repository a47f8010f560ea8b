"""A sheet read by column name, with the spelling of amounts and dates worked out from the whole file."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import date, datetime, time
from decimal import Decimal
from functools import cached_property
from typing import NamedTuple

from rowledger.core.dates import as_japanese, date_order, parse_date
from rowledger.core.errors import InputError
from rowledger.core.money import parse_amount
from rowledger.core.text import fold, normalise, quoted
from rowledger.read_options import ReadOptions
from rowledger.readers.sheets import Sheet, SheetRow
from rowledger.vocabulary.tables import GRAND_TOTAL, SUM

Cells = dict[str, str]

_SHOWS_DECIMAL_MARK = re.compile(r"\d([.,])(?:\d{1,2}|\d{4,})\D*$|(?:^\D*0|\d{4})([.,])\d{3}\D*$")
_SHOWS_GROUPING = re.compile(r"\d([.,])\d{3}[.,]\d")
_POINT_IN_DOUBT = re.compile(r"\D*\d{1,3}\.\d{3}\D*")
_WITH_EXPONENT = re.compile(r"-?[\d.,]+[eE][+-]\d+")
_SAVED_AS_NUMBER = re.compile(r"(\d+)[.,]0+")
_SAVED_WITH_THOUSANDS = re.compile(r"\d{1,3}(?:[., \xa0]\d{3})+")
_TOTAL_WORDS = set(map(fold, SUM + GRAND_TOTAL))
_VERBATIM = {"document_id", "tenant_id", "reference", "file_number", "memo", "debit_memo", "credit_memo", "booked_on"}
_VERBATIM |= {"as_of"}
_TIME = re.compile(r"[ T]+([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d))?.*")
_NO_AMOUNT = {"", "-", "–", "—"}


@dataclass(frozen=True)
class Layout:
    """The columns of a format: for each key, its headings with `|` between them, the preferred one first."""

    title: str
    required: Mapping[str, str]
    optional: Mapping[str, str]
    signature: tuple[str, ...]
    """Keys whose headings give the format away: all but one of them, and at least two, must be there."""
    amounts: tuple[str, ...] = ("amount",)
    whole_numbers: tuple[str, ...] = ()
    """Keys of codes that are always digits, so that any separator in them is a spreadsheet's doing."""
    is_japanese: bool = False
    """Amounts are whole yen, and dates begin with the year."""

    def positions(self, cells: list[str]) -> dict[str, int]:
        headings = [fold(cell) for cell in cells]
        found: dict[str, int] = {}
        for key, name in self._names:
            if name in headings:
                found.setdefault(key, headings.index(name))
        return found

    @cached_property
    def _names(self) -> list[tuple[str, str]]:
        named = {**self.required, **self.optional}.items()
        return [(key, fold(name)) for key, names in named for name in names.split("|") if fold(name)]

    def header(self, sheet: Sheet) -> SheetRow | None:
        """The row near the top that has most of these headings."""
        return max(sheet.head, key=lambda row: len(self.positions(row.cells)), default=None)

    def is_recognised(self, sheet: Sheet) -> bool:
        header = self.header(sheet)
        found = self.positions(header.cells) if header else {}
        return sum(key in found for key in self.signature) >= max(2, len(self.signature) - 1)


class MissingColumnError(InputError):
    """A journal lacks a column that its format needs. Unlike a broken record, this stops a run."""

    is_stray = False
    """It lacks as many of the format's columns as it has, and so is hardly a journal at all."""


class Clues(NamedTuple):
    """What some rows show of their file's spelling."""

    marks: dict[str, int]
    """How many amounts show each decimal mark."""
    dates: list[str]


class Spelling(NamedTuple):
    """As far as any row of a file shows it."""

    decimal_mark: str | None
    date_order: str | None

    @classmethod
    def shown_by(cls, clues: Iterable[Clues], layout: Layout) -> "Spelling":
        marks, dates = Counter[str](), set[str]()
        for each in clues:
            marks.update(each.marks)
            dates.update(each.dates)
        is_year_first = layout.is_japanese and all(as_japanese(text) != text for text in dates if _is_short(text))
        order = "ymd" if is_year_first else date_order(dates)
        return cls(max(sorted(marks), key=marks.__getitem__, default=None), order)


class Columns:
    """The rows under a header, as cells by key. A column that the file lacks reads as empty."""

    def __init__(
        self, sheet: Sheet, layout: Layout, options: ReadOptions, positions: dict[str, int], header: SheetRow | None
    ) -> None:
        self.sheet, self.layout, self.options, self.positions, self.header = sheet, layout, options, positions, header
        self._blank = dict.fromkeys([*layout.required, *layout.optional], "")
        self._start = header.line_number if header else 0
        widths = [len(row.cells) for row in sheet.head if row.line_number > self._start and row.cells]
        # Some programs end every row with a delimiter, and not the header.
        self.width = max(len(header.cells), min(widths, default=0)) if header else None

    @classmethod
    def under_header(cls, sheet: Sheet, layout: Layout, options: ReadOptions) -> "Columns":
        header = layout.header(sheet) or SheetRow(0, [])
        positions = layout.positions(header.cells)
        if missing := [names.split("|")[0] for key, names in layout.required.items() if key not in positions]:
            error = MissingColumnError(f"read as {layout.title}, it lacks the column {' and '.join(missing)}")
            error.is_stray = len(missing) >= len(positions)
            raise error
        counts = Counter(map(fold, header.cells))
        for key in layout.required:
            if counts[fold(name := header.cells[positions[key]])] > 1:
                raise MissingColumnError(f"two columns are headed {quoted(name)}; remove or rename one")
        return cls(sheet, layout, options, positions, header)

    def __iter__(self) -> Iterator[tuple[int, Cells, str]]:
        """Each row's line number, its cells, and its fault if they cannot be trusted."""
        return self._rows(self.positions)

    def _rows(self, positions: Mapping[str, int]) -> Iterator[tuple[int, Cells, str]]:
        headings = self.header.cells if self.header else None
        codes = [key for key in positions if key not in _VERBATIM and not key.endswith(("tax", *self.layout.amounts))]
        for line_number, cells, fault in self.sheet:
            if line_number <= self._start or cells == headings or _is_remark(cells):
                continue
            if not unicodedata.is_normalized("NFC", "".join(cells)):
                cells = [unicodedata.normalize("NFC", cell) for cell in cells]
            count = len(cells)
            if headings and self.width and (count > self.width or "".join(cells[len(headings) :]).strip()):
                fault = f"{count} cells under {len(headings)} headings; is a {self.sheet.delimiter!r} not quoted?"
            found = {key: cells[at].strip() for key, at in positions.items() if at < count}
            for key in codes:
                if found.get(key, "")[:1].isdigit():
                    found[key] = plain_code(found[key], is_whole=key in self.layout.whole_numbers)
            yield line_number, self._blank | found, fault

    def amount(self, text: str) -> Decimal | None:
        """A cell's amount, or None if it is empty."""
        if text in _NO_AMOUNT:
            return None
        if text.isdigit():
            return parse_amount(text)
        if _WITH_EXPONENT.fullmatch(text):
            # Only where its digits reach down to the yen or the cent were none lost.
            if re.fullmatch(r"-?\d\.\d{1,20}[eE]\+[01]?\d", text):
                value = Decimal(text)
                if int(value.as_tuple().exponent) <= (0 if self.layout.is_japanese else -2):
                    return value
            raise InputError(f"{quoted(text)} is in exponent form, which may have lost digits; save amounts in full")
        mark = self.options.decimal_mark or self.spelling.decimal_mark
        if (
            mark is None
            and not self.sheet.has_decimal_points
            and not self.layout.is_japanese
            and _POINT_IN_DOUBT.fullmatch(text)
        ):
            raise InputError(f"the point in {quoted(text)} may mark decimals or thousands; set `decimal_mark`")
        return parse_amount(text, decimals=0 if self.layout.is_japanese else 3, decimal_mark=mark)

    def date(self, text: str) -> date | None:
        """A cell's date, or None if it is empty."""
        if not text:
            return None
        if self.layout.is_japanese and (full := as_japanese(text)) != text:
            text = full if (self.options.date_order or self.spelling.date_order) == "ymd" else text
        try:
            return parse_date(text, self.options.date_order)
        except InputError:
            return parse_date(text, self.spelling.date_order)

    @cached_property
    def spelling(self) -> Spelling:
        return Spelling.shown_by([self.clues()], self.layout)

    def clues(self) -> Clues:
        marks: Counter[str] = Counter()
        dates, telling = set(), {"booked_on", "due_on", *self.layout.amounts}
        for _, cells, fault in self._rows({key: at for key, at in self.positions.items() if key in telling}):
            if fault:
                continue
            dates.add(cells.get("booked_on", ""))
            dates.add(cells.get("due_on", ""))
            for key in self.layout.amounts:
                if cells[key] and not cells[key].isdigit():
                    marks[_decimal_mark(normalise(cells[key][:80]))] += 1
        del marks[""]
        return Clues(dict(marks), sorted(dates))


def moment(text: str) -> datetime | None:
    """A date with its time of day, if it has one. None if it is unreadable, as no amount depends on it."""
    clock = _TIME.search(text)
    try:
        day = parse_date(text[: clock.start()] if clock else text, "ymd") if text else None
    except InputError:
        return None
    hour, minute, second = map(int, clock.groups("0")) if clock else (0, 0, 0)
    return datetime.combine(day, time(hour, minute, second)) if day else None


def plain_code(text: str, *, is_whole: bool = False) -> str:
    """A numeric code as it was before a spreadsheet or a data frame made 741.0 of it."""
    if text.isascii() and text.isdigit():
        return text
    if is_whole and _SAVED_WITH_THOUSANDS.fullmatch(text):
        text = re.sub(r"\D", "", text)
    elif match := _SAVED_AS_NUMBER.fullmatch(text):
        text = match[1]
    elif re.fullmatch(r"[0-9](?:\.[0-9]{1,9})?E\+0[0-5]", text):
        text = str(int(Decimal(text)))
    return normalise(text) if text.isdecimal() and not text.isascii() else text


def _is_short(text: str) -> bool:
    """Whether a date is in figures alone, and does not begin with a full year."""
    return bool(re.fullmatch(r"\d\d?[./-] ?\d\d?[./-] ?\d{2,4}", text))


def _is_remark(cells: list[str]) -> bool:
    """A comment, or a row of totals that someone added under the data."""
    first = next(filter(None, cells), "")
    if first.startswith(("#", "```")):
        return sum(map(bool, cells)) == 1
    is_total = len(first) < 16 and not first[-1:].isdigit() and fold(first) in _TOTAL_WORDS
    return is_total and sum(any(map(str.isalpha, cell)) for cell in cells) == 1


def _decimal_mark(text: str) -> str:
    if match := _SHOWS_DECIMAL_MARK.search(text):
        return match[1] or match[2]
    if match := _SHOWS_GROUPING.search(text):
        return "," if match[1] == "." else "."
    return ""
