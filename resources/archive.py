"""Copies of the source files, named by their SHA-256, so that the evidence outlives the input folder."""

import gzip
import hashlib
import json
import re
from collections.abc import Iterable, Set
from typing import BinaryIO

from resources.store import Store
from rowledger.core.files import remove, replacing

BLOCK_BYTES = 2**20


def compressed(block: bytes) -> bytes:
    return gzip.compress(block, compresslevel=1)


class _ChangedError(Exception):
    """The file is no longer the one that was fingerprinted."""


class Archive:
    """`HASH.gz` is a file, and `HASH.json` lists the tenants that it has records of, which erasing must know."""

    def __init__(self, store: Store) -> None:
        self.folder = store.path / "archive"

    def hashes(self) -> set[str]:
        return {file.stem for file in self.folder.glob("[0-9a-f]*.gz")}

    def owners(self) -> dict[str, set[str]]:
        return {file.stem: set(json.loads(file.read_bytes())) for file in self.folder.glob("[0-9a-f]*.json")}

    def set_owners(self, sha256: str, tenants: Set[str]) -> None:
        self.folder.mkdir(exist_ok=True)
        with replacing(self.folder / f"{sha256}.json") as draft:
            draft.write_text(json.dumps(sorted(tenants), ensure_ascii=False), encoding="utf-8")

    def add(self, sha256: str, stream: BinaryIO, members: Iterable[bytes] = ()) -> bool:
        """Keep the stream, unless it has changed since it had that hash.

        `members` are its blocks, each `compressed` elsewhere. In a row they are one gzip file.
        """
        digest, ready = hashlib.sha256(), iter(members)
        try:
            with replacing(self.folder / f"{sha256}.gz") as draft, draft.open("wb") as copy:
                while block := stream.read(BLOCK_BYTES):
                    digest.update(block)
                    copy.write(next(ready, None) or compressed(block))
                if not copy.tell():
                    copy.write(compressed(b""))
                if digest.hexdigest() != sha256:
                    raise _ChangedError
        except _ChangedError:
            return False
        return True

    def read(self, sha256: str) -> bytes | None:
        file = self.folder / f"{sha256}.gz"
        if not (re.fullmatch("[0-9a-f]{64}", sha256) and file.exists()):
            return None
        with gzip.open(file) as copy:  # gzip.decompress copies all the rest of the file for each member.
            return copy.read()

    def discard(self, hashes: Iterable[str]) -> None:
        """Also whatever a crash left half written."""
        for draft in self.folder.glob(".*.draft"):
            remove(draft)
        for sha256 in hashes:
            remove(self.folder / f"{sha256}.gz")
            remove(self.folder / f"{sha256}.json")
