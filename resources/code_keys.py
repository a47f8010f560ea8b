"""The keys of the steps' code. They are slow to work out, so they are kept until a source file changes."""

import hashlib
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import rowledger
from resources.database import sql_folder
from resources.paths import user_cache
from resources.store import Store
from rowledger.core.cache import fingerprint
from rowledger.core.code_key import code_key, dotted_name
from rowledger.core.files import remove, write_file


def step_key(store: Store, *steps: Callable[..., Any] | str) -> str:
    """A fingerprint of the code and the queries that these functions reach. Call it under the store's lock."""
    name = fingerprint(*map(dotted_name, steps))
    file = store.work_dir / "code_keys" / name
    if not (key := _read(file)):
        key = _users_key(name, steps)
        remove(file.parent if file.parent.is_file() else file)
        write_file(file, _sealed(key).encode())
    return key


def _users_key(name: str, steps: tuple[Callable[..., Any] | str, ...]) -> str:
    """Shared by all of a user's stores. A service's account may have no home, or none that it can write to."""
    with suppress(OSError, RuntimeError):
        # Syntax trees differ between versions of Python.
        file = user_cache("code_keys") / fingerprint(source_digest(), sys.version_info[:2], name)
        if not (key := _read(file)):
            key = code_key(*steps, queries=sql_folder())
            write_file(file, _sealed(key).encode(), is_shared=True)
        return key
    return code_key(*steps, queries=sql_folder())


def _read(file: Path) -> str | None:
    """The key in a file, unless that is damaged or was written for another source."""
    text = file.read_text("ascii", "replace") if file.is_file() else ""
    key = text.partition(" ")[0]
    return key if text == _sealed(key) else None


def _sealed(key: str) -> str:
    return f"{key} {fingerprint(source_digest(), key)}"


@cache
def source_digest() -> str:
    """Changes with any byte or name of the installed source."""
    digest = hashlib.sha256()
    for root in (Path(rowledger.__file__).parent, Path(__file__).parent, sql_folder()):
        for folder, inner, names in os.walk(root):
            inner[:] = sorted(set(inner) - {"__pycache__"})
            own = Path(folder).relative_to(root).as_posix()
            for name in sorted(names):
                if (file := Path(folder, name)).is_file():
                    digest.update(f"{own}/{name}".encode() + file.read_bytes())
    return digest.hexdigest()
