"""The input folder, on a local disk or wherever fsspec reaches."""

import hashlib
import io
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any, BinaryIO

from resources.store import Store
from rowledger.core.cache import fingerprint
from rowledger.core.errors import InputError, RowledgerError
from rowledger.core.text import composed
from rowledger.readers.tenants import CODES_FILE, by_composed_name, is_input, master_kind

Part = Callable[[], bytes]
"""Gives a task some bytes of a file, whether they travelled with it or the worker reads them."""

GOLD_FILE = "gold.jsonl"
# `created` is the inode's change time, which moves even when a copy keeps the modification time.
_STAMP_FIELDS = ("size", "mtime", "created", "ETag", "LastModified", "generation", "etag")


@dataclass(frozen=True, slots=True)
class InputFile:
    """`name` is relative to the folder; `stamp` changes when the file may have, and costs no reading."""

    name: str
    kind: str
    path: str
    byte_count: int
    stamp: str
    changed_at: float | None = None
    """Of a local file, in seconds since the epoch."""


class FileChangedError(RowledgerError):
    """A file is no longer the one that was listed, so what is read from it would be filed under the wrong hash."""


class _ListedFile(io.FileIO):
    """Gives only bytes of the version that has the stamp."""

    def __init__(self, path: str, stamp: str) -> None:
        self._stamp, self._changed = stamp, FileChangedError(f"{path} changed after it was listed")
        try:
            super().__init__(path)
        except FileNotFoundError:
            raise self._changed from None

    def readinto(self, buffer: Any) -> int | None:
        count = super().readinto(buffer)
        self._verify()
        return count

    def readall(self) -> bytes:
        data = super().readall()
        self._verify()
        return data

    def _verify(self) -> None:
        if _stamp(_details(os.fstat(self.fileno()))) != self._stamp:
            raise self._changed


class InputFolder:
    """Lists and opens a store's input files."""

    def __init__(self, location: str | None, store: Store) -> None:
        if not location:
            raise RowledgerError(f"{store.settings_file} names no input folder; `rowledger run INPUT_DIR` sets it")
        self.is_local = "://" not in location
        self.location = str((store.path / Path(location).expanduser()).resolve()) if self.is_local else location
        self._store = store
        self.stamps: dict[str, str] = {}
        """By path. A local file that no longer has its stamp refuses to be read."""
        self._system: Any
        self._system, root = (None, self.location) if self.is_local else _remote(location)
        self._root = str(root).rstrip("/") + "/"

    def files(self) -> list[InputFile]:
        """Inputs, code lists and gold, by name. A folder that cannot be listed is an error, never an empty one."""
        if self.is_local and not Path(self.location).is_dir():
            fault = "is a file, not a folder" if Path(self.location).exists() else "does not exist"
            raise InputError(f"the input folder {self.location} {fault}")
        if self.location == str(self._store.path):
            raise InputError(f"{self.location} cannot be both the input folder and the store")
        try:
            found = self._find_local() if self.is_local else self._system.find(self._root, detail=True)
        except Exception as error:  # Each file system has its own errors, such as botocore's.
            raise InputError(f"the input folder {self.location} cannot be listed: {error}") from None
        self.stamps.clear()
        # A zip made on Japanese Windows unpacks to names that are not UTF-8.
        paths = {os.fsencode(path.removeprefix(self._root)).decode(errors="backslashreplace"): path for path in found}
        wanted = {name: path for name, path in paths.items() if _kind(composed(name))}
        files = []
        for name, path in by_composed_name(wanted, self.sha256).items():
            details = found[path]
            changed_at = details["created"] / 1e9 if self.is_local else None
            files.append(InputFile(name, _kind(name) or "", path, details["size"], _stamp(details), changed_at))
        return files

    def open(self, path: str) -> BinaryIO:
        stream: BinaryIO = _open_local(path, self.stamps.get(path)) if self.is_local else self._system.open(path, "rb")
        return stream

    def parts(self, path: str, spans: Iterable[tuple[int, int]], *, for_this_machine: bool) -> Iterator[Part]:
        """For each offset and count of bytes, where -1 is all the rest."""
        if self.is_local and for_this_machine:
            yield from (partial(_read_local, path, self.stamps.get(path), *span) for span in spans)
            return
        with self.open(path) as stream:
            for offset, byte_count in spans:
                stream.seek(offset)
                yield partial(bytes, stream.read(byte_count))

    def sha256(self, path: str) -> str:
        digest = hashlib.sha256()
        with self.open(path) as stream:
            while block := stream.read(2**20):
                digest.update(block)
        return digest.hexdigest()

    def _find_local(self) -> dict[str, dict[str, Any]]:
        """Follows symlinked folders, which fsspec does not, and passes over a store kept inside."""
        found = {}
        for folder, subfolders, names in os.walk(self._root, onerror=_raise, followlinks=True):
            here = Path(folder).resolve()
            subfolders[:] = [
                name
                for name in subfolders
                if is_input(f"{name}/any")
                and (target := (here / name).resolve()) != self._store.path
                and not here.is_relative_to(target)
            ]
            for file in (Path(folder) / name for name in names):
                with suppress(FileNotFoundError):  # A copy's temporary file may be gone by now.
                    if file.is_file():
                        found[file.as_posix()] = _details(file.stat())
        return found


class Inputs:
    """The input folder and the store's copies of tables, as one. With tables, there need be no folder."""

    def __init__(self, location: str | None, store: Store) -> None:
        self._copies = InputFolder(str(store.tables_dir), store)
        self._has_copies = any(store.tables_dir.glob("*.parquet"))
        self._folder = InputFolder(location, store) if location or not self._has_copies else None
        self.location = self._folder.location if self._folder else "the tables"

    def files(self) -> list[InputFile]:
        # The store writes its copies whole, so nobody need wait for them.
        copies = [replace(file, changed_at=None) for file in self._copies.files()] if self._has_copies else []
        return sorted((self._folder.files() if self._folder else []) + copies, key=lambda file: file.name)

    def is_local(self, path: str) -> bool:
        return self._holder(path).is_local

    def expect(self, path: str, stamp: str) -> None:
        self._holder(path).stamps[path] = stamp

    def open(self, path: str) -> BinaryIO:
        return self._holder(path).open(path)

    def parts(self, path: str, spans: Iterable[tuple[int, int]], *, for_this_machine: bool) -> Iterator[Part]:
        return self._holder(path).parts(path, spans, for_this_machine=for_this_machine)

    def sha256(self, path: str) -> str:
        return self._holder(path).sha256(path)

    def _holder(self, path: str) -> InputFolder:
        return self._folder if self._folder and not Path(path).is_relative_to(self._copies.location) else self._copies


def _open_local(path: str, stamp: str | None) -> BinaryIO:
    return io.BufferedReader(_ListedFile(path, stamp), 2**16) if stamp else Path(path).open("rb")


def _read_local(path: str, stamp: str | None, offset: int, byte_count: int) -> bytes:
    with _open_local(path, stamp) as stream:
        stream.seek(offset)
        return stream.read(byte_count)


def _remote(url: str) -> tuple[Any, str]:
    import fsspec

    try:
        system, root = fsspec.url_to_fs(url, skip_instance_cache=True)
    except (ImportError, ValueError) as error:
        raise RowledgerError(f"{url} cannot be read ({error}); S3 needs rowledger's `s3` extra") from None
    return system, root


def _details(status: os.stat_result) -> dict[str, Any]:
    return {"size": status.st_size, "mtime": status.st_mtime_ns, "created": status.st_ctime_ns}


def _stamp(details: dict[str, Any]) -> str:
    return fingerprint([str(details.get(field)) for field in _STAMP_FIELDS])


def _kind(name: str) -> str | None:
    file = PurePosixPath(name)
    if name.endswith("/") or not is_input(str(file.parent / "any")):
        return None
    if kind := master_kind(name):
        return kind
    return {GOLD_FILE: "gold", CODES_FILE: "codes"}.get(file.name.lower(), "input" if is_input(name) else None)


def _raise(error: OSError) -> None:
    raise error
