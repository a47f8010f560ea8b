"""One printed cell: its text, and the number, rate or tax mark that it holds."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from decimal import Decimal
from functools import cache, lru_cache
from typing import NamedTuple

from rowledger.core.money import amount_or_none
from rowledger.core.records import Table
from rowledger.vocabulary.marks import DITTOS, MARKED_NUMBER

_RATE = re.compile(r"(?<![\d.,])(\d{1,2}(?:[.,]\d{1,4})?) ?%")
_FRACTION = re.compile(r"(?<![\d.,/])(?:\d{1,3}(?:([.,])\d{3})+(?!\1)([.,])\d+|\d+([.,])(?:\d\d?|\d{4,}))(?![\d.,/%])")
_THOUSANDS = re.compile(r"\d[,，]\d{3}(?!\d)")
_CLOSING = re.compile(r"^([^(]*\d[^(]{2,}?) ?\)$")
"""A bracket that opened in the label's cell, as in (内消費税等 450). A short number before one numbers a list."""
_COUNT = re.compile(r"@? ?(-?[\d.,]+) ?(?:[^\d%]{0,8}|m[23])")
_MARKER = re.compile(
    r"[①-⑳]|[(（]\s?\w{1,2}\s?[)）]|\d{1,3}(?:\s?[-.－‐]\s?\d{1,2})+(?=[\s.]|$|[^\x00-\x7f月])\.?"
    r"|(?:\d{1,3}|[A-ZⅠ-Ⅻア-コ]|[IVX]+(?=\.))(?:[.．)）、](?!\d)|(?=\s|$))"
)
_MISREAD_END = re.compile(r"[.,]\d\d[A-Z]$")
_LOOKALIKES = str.maketrans("OolIZSB", "0011258")
_LOST_MARK = re.compile(r"(?<=\d) (?=\d\d$)")
_DIGIT = re.compile(r"\d")
_WRAPPED = re.compile(r"-?\d{1,3}\s*\n\d{3}[.,]\d\d\D*")
"""One number, broken at the space between its thousands."""
_TWO_NUMBERS = (re.compile(r"\d,\d{3} \d|\d \d+,\d{3}"), re.compile(r"\d,\d{3} \d+[,.]\d"))
"""Without decimals and with them: no number has both commas and spaces between its thousands."""
_STRAY_SPACE = re.compile(r"(,\d{0,2}) (?=\d{1,3}(?:,|$))")
_LONGEST_NUMBER = 48
_MOST_FUSED = 3


@dataclass(slots=True)
class Cell:
    """`text` is NFKC with single spaces; `mark` is a tax mark printed against a number.

    Equal cells are shared, so it is never changed, though not frozen, which would make it slower to build.
    """

    text: str = ""
    number: Decimal | None = None
    rate_pct: Decimal | None = None
    mark: str = ""
    indent: int = 0
    figure: Decimal | None = None
    """The number, even with a unit after it."""
    marker: str = ""
    """A circled number at its start, which `text` has as a plain one."""
    stacked: tuple[Decimal, ...] = ()
    """The number on each of its lines, where the extractor has made one row of several."""

    @property
    def is_ditto(self) -> bool:
        return self.text.lower() in DITTOS


BLANK = Cell()
Cells = tuple[Cell, ...]


class Notation(NamedTuple):
    """How one invoice writes its numbers."""

    decimals: int
    decimal_mark: str | None
    has_separators: bool = False
    """Whether amounts are written with separators, so that a long run of bare digits is a code."""
    symbol: str = ""
    """The currency's sign, if it is one that elsewhere would be a word."""
    is_native: bool = False
    """An extractor wrote the cells, and may have run two numbers together."""

    @property
    def unit(self) -> Decimal:
        """The currency's smallest coin."""
        return _unit(self.decimals)


@cache
def _unit(decimals: int) -> Decimal:
    return Decimal(1).scaleb(-decimals)


def find_notation(tables: tuple[Table, ...], decimals: int, symbol: str = "") -> Notation:
    """Let the numbers that leave no doubt, such as 12,50, say how to read those that do, such as 1.250."""
    votes: Counter[str] = Counter()
    plain = Notation(decimals, None, symbol=symbol)
    if decimals:
        for text, count in Counter([text for table in tables for row in table.rows[:50] for text in row]).items():
            if ("." in text or "," in text) and (found := _FRACTION.search(text)) and _number(text, plain) is not None:
                votes[found[2] or found[3]] += count
    feet = ("\t".join(row) for table in tables for row in table.rows[-20:])
    has_separators = bool(votes) or any(map(_THOUSANDS.search, feet))
    return Notation(decimals, votes.most_common(1)[0][0] if votes else None, has_separators, symbol)


@lru_cache(maxsize=1 << 15)
def read_cell(raw: str, notation: Notation) -> Cell:
    """Understand one cell, without regard to its neighbours."""
    text = " ".join(unicodedata.normalize("NFKC", raw).split())
    if not text:
        return BLANK
    indent = len(raw) - len(raw.lstrip())
    if not _DIGIT.search(text):
        return Cell(text, indent=indent)
    marker = first if "①" <= (first := raw[indent]) <= "⑳" else ""
    if "%" in text and (rate := _RATE.search(text)):
        return Cell(text, rate_pct=Decimal(rate[1].replace(",", ".")), indent=indent, marker=marker)
    if len(text) > _LONGEST_NUMBER or (len(text) > 1 and text[0] == "0" and text.isdigit()):
        return Cell(text, indent=indent, marker=marker)
    if notation.is_native and " " in text and _TWO_NUMBERS[bool(notation.decimals)].search(text):
        return Cell(text, indent=indent, marker=marker)
    bare, mark = _unmarked(text)
    # A till's letter follows the cents. Where there are none, it is a misread digit.
    is_misread = mark and not notation.decimals and _MISREAD_END.search(text)
    if not is_misread and (number := _number(bare, notation)) is not None:
        return Cell(text, number, None, mark, indent, number, marker)
    counted = _COUNT.fullmatch(text)
    return Cell(text, indent=indent, figure=_number(counted[1], notation) if counted else None, marker=marker)


def _unmarked(text: str) -> tuple[str, str]:
    """A text that has a digit, without its tax mark; and that mark."""
    if text[0].isalnum() and text[-1].isdigit():
        return text, ""
    marked = MARKED_NUMBER.fullmatch(_CLOSING.sub(r"\1", text) if text[-1] == ")" else text)
    return (marked[2], (marked[1] or marked[3] or "").strip()) if marked else ("", "")


def read_row(row: tuple[str, ...], notation: Notation) -> Cells:
    """Where several cells have two or three lines alike, two or three rows were fused, and no line runs on."""
    cells = tuple([read_cell(text, notation) if text else BLANK for text in row])
    if "\n" not in "".join(row):
        return cells
    breaks = [text.strip().count("\n") for text in row]
    if not 0 < (most := max(breaks)) < _MOST_FUSED or breaks.count(most) < 2:
        return cells
    return tuple(
        _fused(cell, raw, notation) if own == most else cell for cell, raw, own in zip(cells, row, breaks, strict=True)
    )


def _fused(cell: Cell, raw: str, notation: Notation) -> Cell:
    numbers = [number for line in raw.strip().split("\n") if (number := read_cell(line, notation).number) is not None]
    if len(numbers) <= raw.strip().count("\n") or (cell.number is not None and _WRAPPED.fullmatch(raw.strip())):
        return cell
    return Cell(cell.text, indent=cell.indent, stacked=tuple(numbers))


def misread_number(text: str, notation: Notation) -> Decimal | None:
    """The number that the text is if a few letters were digits, or if it has lost its decimal mark."""
    if not _DIGIT.search(text):
        return None
    if not notation.decimals and (joined := _STRAY_SPACE.sub(r"\1", text)) != text:
        return read_cell(joined, notation).number
    mended = text.translate(_LOOKALIKES)
    if notation.decimals == 2:
        mended = _LOST_MARK.sub(notation.decimal_mark or ".", mended)
    is_near = 0 < sum(map(str.__ne__, text, mended)) <= len(_DIGIT.findall(text))
    return read_cell(mended, notation).number if is_near else None


def figures_in(text: str, notation: Notation) -> tuple[Decimal, ...]:
    """The amounts in a cell that holds nothing but two or three: of fused rows, or a price and its amount."""
    words = text.split()
    if not 1 < len(words) <= 2 * _MOST_FUSED:
        return ()
    # Each may have a currency sign before it, or a space between its thousands.
    half = len(words) // 2
    halves = [" ".join(words[:half]), " ".join(words[half:])]
    for pieces in (words, halves) if len(words) <= _MOST_FUSED else (halves,):
        figures = tuple(number for piece in pieces if (number := read_cell(piece, notation).number))
        if len(figures) == len(pieces):
            return figures
    return ()


def split_marker(text: str) -> tuple[str, str]:
    """A row's number, such as 1-2, (3) or ④, and the rest of its name."""
    found = _MARKER.match(text)
    return (found[0], text[found.end() :].strip()) if found else ("", text)


def _number(text: str, notation: Notation) -> Decimal | None:
    if notation.symbol and re.search(r"[.,]", text):
        text = text.replace(notation.symbol, "¤", 1)
    number = amount_or_none(text, notation.decimals, notation.decimal_mark)
    return amount_or_none(text, notation.decimals) if number is None and notation.decimal_mark else number
