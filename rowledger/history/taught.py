"""What a labelled document showed, by the positions of its items and lines."""

from collections.abc import Callable, Sequence

from rowledger.core.records import JournalLine
from rowledger.results import CodedRow, Observed
from rowledger.tables.rows import Row


def taught_by(
    observed: Observed, items: Sequence[Row], lines: Sequence[JournalLine], sureness: Callable[[CodedRow], float]
) -> tuple[dict[int, tuple[int, float]], frozenset[int]]:
    """A `Sample`'s `taught` and `full_lines`. Rows and lines that the document no longer has are left out."""
    if not observed.rows and not observed.full_lines:
        return {}, frozenset()
    line_of = {line.journal_idx: at for at, line in enumerate(lines)}
    row_of = {row.key: at for at, row in enumerate(items)}
    taught = {
        row_of[each.row]: (line_of[each.journal_idx], sureness(each))
        for each in observed.rows
        if each.row in row_of and each.journal_idx in line_of
    }
    return taught, frozenset(line_of[each] for each in observed.full_lines if each in line_of)
