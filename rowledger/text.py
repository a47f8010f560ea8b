"""Text as it is compared: one width, one case, and no accidents of spacing."""

import re
import unicodedata
from functools import lru_cache

_SEPARATORS = re.compile(r"[\s,;:()\[\]{}<>【】「」『』〈〉《》、。・※*■□◆◇●○|]+")


@lru_cache(maxsize=1 << 16)
def words(text: str) -> tuple[str, ...]:
    """The pieces between spaces, brackets and marks."""
    pieces = (piece.strip("-/.") for piece in _SEPARATORS.split(unicodedata.normalize("NFKC", text).casefold()))
    return tuple(piece for piece in pieces if piece)


def squeezed(text: str) -> str:
    """The words run together, since extractors add and drop spaces freely."""
    return "".join(words(text))
