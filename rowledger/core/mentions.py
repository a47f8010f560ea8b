"""Which records of the company's lists a text could name. It errs towards too many: it decides what to label again."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache

from rowledger.core.cache import fingerprint
from rowledger.core.records import CompanyList
from rowledger.core.text import fold, normalise, words

_MOST_ALIKE = 50
"""What more records of a column have than this singles none of them out."""
_HOPS = 4
"""As from a phone to its user, to a cost centre's code, to its name."""
_SHORTEST_INFIX = 4
_FEW = 4


class Mentions:
    """An index of one tenant's lists. A record is known by its list's position and its own."""

    def __init__(self, lists: Sequence[CompanyList]) -> None:
        self._lists = lists
        self._named: dict[str, set[tuple[int, int]]] = defaultdict(set)
        self._keyed: dict[str, set[tuple[int, int, int]]] = defaultdict(set)
        for at, table in enumerate(lists):
            for place, column in enumerate(zip(*table.records, strict=True)):
                pieces = [_pieces(cell) for cell in column]
                counts = Counter(piece for own in pieces for piece in own)
                is_key = 4 * len(set(column)) > len(column)
                for idx, own in enumerate(pieces):
                    for piece in own:
                        if counts[piece] <= _MOST_ALIKE:
                            self._named[piece].add((at, idx))
                            if is_key:
                                self._keyed[piece].add((at, idx, place))
        self._lengths: dict[str, set[int]] = defaultdict(set)
        for piece in self._named:
            if len(piece) >= _SHORTEST_INFIX or not piece.isascii():
                self._lengths[piece[0]].add(len(piece))
        self._in_text = lru_cache(maxsize=2**16)(self._find)
        self._referred_to = lru_cache(maxsize=2**12)(self._follow)
        outline = {"source_file", "header", "key_columns", "department_column", "account_column", "trust"}
        self._outlines = [table.model_dump_json(include=outline) for table in lists]

    def key(self, texts: Iterable[str]) -> str:
        """Changes with any record that the texts could name, or that such a record refers to. Empty if none."""
        found = fresh = {record for text in set(texts) for record in self._in_text(text)}
        for _ in range(_HOPS - 1):
            fresh = {other for record in fresh for other in self._referred_to(*record)} - found
            found = found | fresh
        records = sorted((self._outlines[at], self._lists[at].records[idx]) for at, idx in found)
        return fingerprint(records) if found else ""

    def is_listed(self, text: str) -> bool:
        """Whether a cell names a record: by all of a key, or by a part that few records have."""
        return any(0 < len(self._named.get(piece, ())) <= _FEW for piece in _pieces(text))

    def _find(self, text: str) -> frozenset[tuple[int, int]]:
        folded = fold(text)
        infixes = {folded[at : at + size] for at, first in enumerate(folded) for size in self._lengths.get(first, ())}
        return frozenset(record for piece in infixes | _pieces(text) for record in self._named.get(piece, ()))

    def _follow(self, at: int, idx: int) -> set[tuple[int, int]]:
        """The records that have one of this one's cells in another column. A shared department leads nowhere."""
        return {
            (other, its_idx)
            for place, cell in enumerate(self._lists[at].records[idx])
            for piece in _pieces(cell, is_cut=False)
            for other, its_idx, its_place in self._keyed.get(piece, ())
            if (other, its_place) != (at, place)
        }


def _pieces(text: str, *, is_cut: bool = True) -> set[str]:
    """The whole and its words. Bills also print a number by its last digits, and a name by its surname."""
    whole = fold(text)
    pieces = {whole, *map(fold, words(text)), *re.findall(r"[^\W\d_]{2,}", normalise(text).casefold())}
    if is_cut:
        pieces |= {digits.lstrip("0") for digits in re.findall(r"\d{3,}", whole)}
        pieces |= set(re.findall(r"\d{4}$|^[^\x00-\xff]{2}", whole))
    # A list's running number would name half the rows, and refer to every other list.
    return {piece for piece in pieces if piece and not (piece.isdigit() and len(piece) < 3)}
