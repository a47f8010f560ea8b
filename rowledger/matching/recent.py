"""The verifiers of the documents that were solved last, since each round solves some of them again."""

from collections import OrderedDict
from threading import Lock

from rowledger.documents import Document
from rowledger.matching.model import Parameters
from rowledger.matching.verifier import Verifier

MOST_ROWS_AND_LINES = 10_000
"""Of all the documents that are kept. It is about 10 MB."""


class RecentVerifiers:
    """A verifier is lent to one caller at a time. It holds its document, so no other can get that one's `id`."""

    def __init__(self) -> None:
        self._kept: OrderedDict[int, Verifier] = OrderedDict()
        self._size, self._lock = 0, Lock()

    def take(self, document: Document, parameters: Parameters) -> Verifier | None:
        """The one that was kept for this very document, if it has these parameters."""
        with self._lock:
            found = self._drop(id(document))
        return found if found and found.parameters is parameters else None

    def keep(self, verifier: Verifier) -> None:
        with self._lock:
            self._drop(id(verifier.document))
            self._kept[id(verifier.document)] = verifier
            self._size += _size(verifier)
            while self._size > MOST_ROWS_AND_LINES:
                self._drop(next(iter(self._kept)))

    def _drop(self, key: int) -> Verifier | None:
        if found := self._kept.pop(key, None):
            self._size -= _size(found)
        return found


def _size(verifier: Verifier) -> int:
    return len(verifier.document.reading.rows) + len(verifier.amounts)
