"""Small answers that are kept in the working database, so that a night with no change need not work them out."""

import json
from collections.abc import Callable
from typing import Any

from pydantic_core import to_json

from resources.code_keys import source_digest
from resources.database import Database
from rowledger.core.cache import fingerprint


class Notes:
    """A note holds while its `basis`, which is any JSON value, and the installed source are the same."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._notes = {name: (key, value) for name, key, value in database.rows("FROM work.notes")}
        self._unsaved: set[str] = set()

    def get(self, name: str, basis: object) -> Any:
        key, value = self._notes.get(name, ("", ""))
        return json.loads(value) if key == fingerprint(source_digest(), basis) else None

    def put(self, name: str, basis: object, value: object) -> None:
        """It waits for the next `save`, since losing it costs less than a commit for each."""
        self._notes[name] = fingerprint(source_digest(), basis), to_json(value).decode()
        self._unsaved.add(name)

    def recall(self, name: str, basis: object, work_out: Callable[[], object]) -> Any:
        """The answer as it comes back from JSON, whether it was kept or is new."""
        if self.get(name, basis) is None:
            self.put(name, basis, work_out())
        return self.get(name, basis)

    def save(self) -> None:
        if names := sorted(self._unsaved):
            keys, texts = zip(*(self._notes[name] for name in names), strict=True)
            self._database.execute("steps/save_notes", names=names, keys=list(keys), texts=list(texts))
        self._unsaved.clear()
