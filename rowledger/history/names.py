"""How much a row's text looks like the name of an account or a department, before anything is learned."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence, Set
from functools import lru_cache

import numpy as np

from rowledger.core.text import squeezed, words
from rowledger.matching.model import TUNED, Parameters
from rowledger.matching.subsets import Floats
from rowledger.tables.rows import Row

_SPACED_SCRIPT = re.compile(r"[0-9a-z\u00c0-\u052f]+")
_NUMERALS = str.maketrans("一二三四五六七八九", "123456789")


def name_odds(rows: Sequence[Row], names: Sequence[str], tuned: Parameters = TUNED, *, is_account: bool) -> Floats:
    """For each row and name, the odds that the row's text is there because it has that name."""
    odds, names = [[0.0] * len(names) for _ in rows], tuple(names)
    if len(names) > 1 and any(map(_grams, names)):
        for own, row in zip(odds, rows, strict=True):
            for _, text in (("", row.heading), *row.fields):
                for name, each in _odds(text, names, tuned.name_odds):
                    own[name] = max(own[name], each)
    return np.asarray(np.reshape(odds, (len(rows), len(names))) * (tuned.account_name if is_account else 1))


class _Names:
    """The names to choose among."""

    def __init__(self, names: Sequence[str], odds: tuple[float, float, float]) -> None:
        self._as_cell, self._in_text, self._alike = odds
        self._plain = [squeezed(name) for name in names]
        self._spelled = [(each := name.translate(_NUMERALS), set(each)) for name in self._plain]
        having = Counter(gram for name in names for gram in _grams(name))
        self._grams: dict[str, list[tuple[int, float]]] = {gram: [] for gram in having}
        """The names that have each, and its share of the name."""
        for idx, name in enumerate(names):
            # What many names share, such as 部, tells little.
            weights = {gram: having[gram] ** -0.5 for gram in _grams(name)}
            total = sum(weights.values())
            for gram, weight in weights.items():
                self._grams[gram].append((idx, weight / total))

    def odds(self, text: str) -> tuple[tuple[int, float], ...]:
        """The names that a text speaks for, with the odds."""
        found: dict[int, float] = {}
        for gram in filter(self._grams.__contains__, _grams(text)):
            for name, share in self._grams[gram]:
                found[name] = found.get(name, 0.0) + share
        odds = {name: self._alike * min((share - 0.2) / 0.6, 1) ** 2 for name, share in found.items() if share > 0.2}
        for word, letters in _short_forms(text) if found else ():
            odds |= {name: self._alike for name in found if _abbreviates(word, letters, *self._spelled[name])}
        whole, plain = squeezed(text), self._plain
        if printed := [name for name, each in enumerate(plain) if each in whole and len(each) > 1]:
            odds = {name: each * 0.01 for name, each in odds.items()}
            for name in printed:
                if not any(plain[name] in plain[other] != plain[name] for other in printed):
                    odds[name] = self._as_cell if plain[name] == whole else self._in_text
        return tuple(odds.items())


_prepared = lru_cache(maxsize=1 << 6)(_Names)


@lru_cache(maxsize=1 << 13)
def _odds(text: str, names: tuple[str, ...], odds: tuple[float, float, float]) -> tuple[tuple[int, float], ...]:
    """A vendor's invoices have the same names and much the same text month after month."""
    return _prepared(names, odds).odds(text)


def _abbreviates(word: str, letters: Set[str] | None, name: str, of_name: Set[str]) -> bool:
    """Whether a word is made of the name's characters, as 情シス of 情報システム部 and 営2 of 第二営業部."""
    return letters <= of_name if letters else name.startswith(word) and (len(word) > 2 or not name.isascii())


@lru_cache(maxsize=1 << 10)
def _short_forms(text: str) -> tuple[tuple[str, Set[str] | None], ...]:
    """The words that could be abbreviations, with the characters of those in a script without spaces."""
    forms = (word.removesuffix("分").translate(_NUMERALS) for word in (squeezed(text), *words(text)))
    kept = (each for each in dict.fromkeys(forms) if len(each) > 1 and not each.isdigit())
    return tuple((each, None if _SPACED_SCRIPT.fullmatch(each) else set(each)) for each in kept)


@lru_cache(maxsize=1 << 14)
def _grams(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(_each_gram(text)))


def _each_gram(text: str) -> Iterator[str]:
    """Triples of letters for scripts with spaces, and single characters and pairs for those without."""
    for word in _SPACED_SCRIPT.findall(" ".join(words(text))):
        padded = f" {word} "
        yield from [word] if word.isdigit() else (padded[idx : idx + 3] for idx in range(len(word)))
    for run in _SPACED_SCRIPT.split(squeezed(text)):
        yield from run
        yield from (run[idx : idx + 2] for idx in range(len(run) - 1))
