"""Text as it is compared: one width, one case, and no accidents of spacing."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain

_CODE = re.compile(r"([a-z]{1,4})[-_/]?\d{2}")
_NO_LETTER_OR_DIGIT = re.compile(r"[\W_]+")
_SEPARATORS = re.compile(r"[\s,;:()\[\]{}<>【】「」『』〈〉《》、。・※*■□◆◇●○|]+")


@lru_cache(maxsize=1 << 16)
def words(text: str) -> tuple[str, ...]:
    """The pieces between spaces, brackets and marks."""
    pieces = _SEPARATORS.split(unicodedata.normalize("NFKC", text).casefold())
    return tuple([word for piece in pieces if (word := piece.strip("-/."))])


def series_of(word: str) -> str:
    """The letters that a code starts with, which often name its class: "ln" of "ln-5241". Empty for other words."""
    found = _CODE.match(word)
    return found[1] if found else ""


def squeezed(text: str) -> str:
    """The words run together, since extractors add and drop spaces freely."""
    return "".join(words(text))


def mended_words(texts: Sequence[str]) -> list[tuple[str, ...]]:
    """The words of each text, with stray and missing spaces mended by how the other texts print the same words."""
    counts = Counter(chain.from_iterable(map(words, texts)))
    # A word is cut only into commoner ones.
    sizes = sorted({len(word) for word, count in counts.items() if count > 1} - {1})
    parted: dict[str, tuple[str, ...]] = {}
    for word, count in counts.items():
        for at in sizes:
            if at > len(word) - 2:
                break
            if counts.get(word[:at], 0) > count < counts.get(word[at:], 0):
                parted[word] = word[:at], word[at:]
                break
    mended = {}
    for text in set(texts):
        pieces: list[str] = []
        for word in words(text):
            if pieces and counts.get(pieces[-1] + word, 0) >= min(counts.get(pieces[-1], 0), counts[word]):
                pieces[-1] += word
            else:
                pieces += parted.get(word, (word,))
        mended[text] = tuple(pieces)
    return [mended[text] for text in texts]


def normalise(text: str) -> str:
    """One width, and single spaces."""
    return " ".join(unicodedata.normalize("NFKC", text).split())


@lru_cache(maxsize=2**16)
def fold(text: str) -> str:
    """Only the letters and digits, in one width and case."""
    return _NO_LETTER_OR_DIGIT.sub("", unicodedata.normalize("NFKC", text).casefold())


@lru_cache(maxsize=2**14)
def resemblance(first: str, second: str) -> float:
    """From 0 to 1: the share of the shorter text's pairs and triples of letters that the other has too."""
    grams = [
        {text[at : at + size] for size in (2, 3) for at in range(len(text) - size + 1)}
        for text in (fold(first), fold(second))
    ]
    return len(grams[0] & grams[1]) / max(min(map(len, grams)), 1)


def quoted(value: object) -> str:
    """A value from a file, short enough for a message."""
    text = str(value)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def composed(name: str) -> str:
    """A file's or folder's name in NFC. macOS writes ガ as カ and a separate mark."""
    return unicodedata.normalize("NFC", name)
