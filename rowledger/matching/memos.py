"""Which rows a journal line's memo names."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from rowledger.core.text import squeezed, words
from rowledger.matching.groups import mask_of, rows_of
from rowledger.matching.model import Parameters
from rowledger.matching.subsets import Flags
from rowledger.tables.rows import Row
from rowledger.vocabulary.booking import AND_OTHERS

_REFERENCE = re.compile(r"(?=.*\d.*\d)[!-~]{4,}")


class Memo:
    """The rows behind each word of a memo that tells rows apart."""

    def __init__(self, text: str, vendor: str, texts: Sequence[str], cells: dict[str, int]) -> None:
        """`texts` are the rows, squeezed, and `cells` gives the rows that print each cell."""
        own = [word for word in words(text) if len(word) > 1 and word not in vendor]
        rows = {word: mask_of([row for row, each in enumerate(texts) if word in each]) for word in own}
        self.references = {mask for word, mask in rows.items() if mask and _REFERENCE.fullmatch(word)}
        """The rows behind each job, matter or order number."""
        masks = set(rows.values())
        spaced = " ".join(own)
        masks |= {mask for cell, mask in cells.items() if cell in spaced}
        # A word on most rows, such as the month, is about the whole invoice.
        self.named = sorted(mask for mask in masks if 0 < mask.bit_count() <= max(1, 0.6 * len(texts)))
        self._has_others = any(AND_OTHERS.fullmatch(word) for word in words(text))

    def likelihood(self, mask: int, largest: int, tuned: Parameters) -> float:
        """How well the memo suits these rows, at most 1."""
        odds = tuned.memo_names_other if self._has_others and mask.bit_count() == 1 else 1.0
        for named in self.named:
            odds *= 1 if named >> largest & 1 else tuned.memo_names_smaller if named & mask else tuned.memo_names_other
        return max(odds, tuned.memo_names_other**2)


def read_memos(memos: Sequence[str], vendor: str, items: Sequence[Row]) -> list[Memo]:
    """One `Memo` for each line. A memo that every line shares says nothing about any."""
    if len(distinct := set(memos)) < 2:
        return [Memo("", "", (), {})] * len(memos)
    texts, cells = [], dict[str, int]()
    for idx, row in enumerate(items):
        own = [squeezed(text) for _, text in row.fields]
        texts.append(squeezed(row.heading) + "".join(own))
        for cell in own:
            if len(cell) > 2:
                cells[cell] = cells.get(cell, 0) | 1 << idx
    read = {memo: Memo(memo, squeezed(vendor), texts, cells) for memo in distinct}
    return [read[memo] for memo in memos]


def referenced(memos: Sequence[Memo], item_count: int) -> Flags | None:
    """By item and line, whether the memo cites a number that the item prints. None unless lines cite different ones."""
    counts = Counter(mask for memo in memos for mask in memo.references if mask.bit_count() < item_count)
    if len(counts) < 2:
        return None
    found = np.zeros((item_count, len(memos)), dtype=bool)
    for line, memo in enumerate(memos):
        for mask in memo.references & counts.keys():
            found[rows_of(mask), line] = True
    return found
