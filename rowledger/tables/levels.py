"""What tells the levels of an outline apart: indents, numbers, bullets and the column that a row starts in."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

from rowledger.tables.cells import split_marker
from rowledger.tables.entries import Entry

DECORATION = "■□◆◇●○◎▼▽▶►★☆【】《》〈〉<>[]〔〕#=*-─━:"


class Style(NamedTuple):
    column: int
    indent: int
    depth: int
    """That of its number: 1 for 3., 2 for 3-1 or (1), and so on; 0 with none."""
    is_decorated: bool
    is_priced: bool
    is_like_a_parent: bool = False


@lru_cache(maxsize=1 << 12)
def depth_of(text: str) -> int:
    marker = split_marker(text)[0]
    if not marker:
        return 0
    if re.fullmatch("[①-⑳]", marker):
        return 5
    plain = unicodedata.normalize("NFKC", marker)
    return 4 if plain.startswith("(") else min(len(re.findall(r"\w+", plain)), 3)


def style_of(entry: Entry) -> Style:
    column, indent = min(entry.filled or (0,)), 0
    first = entry.cells[column]
    for i in (column, *entry.columns.describing):
        if entry.cells[i].indent > indent and i != entry.columns.amount:
            indent = entry.cells[i].indent
    return Style(
        column,
        indent,
        0 if entry.columns.kinds[column] in ("date", "quantity") else depth_of(first.marker or first.text),
        bool(entry.label) and entry.label[0] in DECORATION,
        entry.is_priced,
    )


def may_stand_over(upper: Style, lower: Style) -> bool:
    """A lump sum before a product may be its parent even where the indent or the number is worn."""
    return (lower.is_priced and not upper.is_priced) or (upper != lower and stands_over(upper, lower))


def stands_over(upper: Style, lower: Style) -> bool:
    """Whether the first style is that of a higher level than the second."""
    if upper.is_like_a_parent != lower.is_like_a_parent and upper[1:3] == lower[1:3]:
        return upper.is_like_a_parent
    if upper.depth and lower.depth and upper.depth != lower.depth:
        return upper.depth < lower.depth
    if upper.indent != lower.indent:
        return upper.indent < lower.indent
    if upper.depth and lower.depth:
        return False
    if upper.is_priced != lower.is_priced:
        return lower.is_priced
    if upper.depth != lower.depth:
        return bool(upper.depth)
    return upper.is_decorated > lower.is_decorated or (upper.column < lower.column and not upper.is_priced)
