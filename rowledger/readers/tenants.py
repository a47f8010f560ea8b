"""Which files of a folder are inputs, and whose they are."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from pathlib import PurePosixPath
from typing import Literal, TypeVar

from rowledger.core.errors import InputError
from rowledger.core.text import composed, fold

_File = TypeVar("_File")

CODES_FILE = "codes.csv"
_COMPANIONS = {CODES_FILE, "gold.jsonl", "rowledger.toml", "thumbs.db", "desktop.ini"}
_NOTES = {"readme", "sources", "license", "licenses"}
_KINDS_OF_FILE = {"invoices", "journals", "請求書", "仕訳"}
_MASTER = {"master", "マスタ", "マスター"}
_PICTURES = {".pdf", ".png", ".jpg", ".jpeg", ".tif", ".tiff", ".webp", ".gif", ".bmp", ".heic", ".heif", ".svg"}


def master_kind(path: str) -> Literal["list", "chart"] | None:
    """What a file is, if it lies in the `master/` of the input folder or of a tenant's."""
    file = PurePosixPath(path.lower())
    if _master_depth(path) is None or not (
        is_input(path) or (file.name == CODES_FILE and is_input(f"{file.parent}/a"))
    ):
        return None
    return "chart" if file.suffix in _PICTURES else "list"


def _master_depth(path: str) -> int | None:
    folders = PurePosixPath(path).parts[:-1][:2]
    return next((idx for idx, part in enumerate(folders) if fold(part) in _MASTER), None)


def is_input(path: str) -> bool:
    """Whether a path, relative to the input folder, is to be read: by `read_file`, unless it has a `master_kind`."""
    file = PurePosixPath(path.lower())
    is_hidden = any(part.startswith((".", "~$", "__macosx")) for part in file.parts)
    return not is_hidden and file.name not in _COMPANIONS and file.stem not in _NOTES


def by_composed_name(files: Mapping[str, _File], contents: Callable[[_File], object]) -> dict[str, _File]:
    """The files in the order of their names in NFC. Two spellings of one name must be copies of one file."""
    found: dict[str, _File] = {}
    for name, file in sorted(files.items()):
        first = found.setdefault(composed(name), file)
        if first != file and contents(first) != contents(file):
            raise InputError(f"two different files are named {composed(name)}, in NFC and in NFD; remove or rename one")
    return dict(sorted(found.items()))


@lru_cache(maxsize=2**10)
def _subfolder(path: str) -> str:
    """The top subfolder that a file lies in, passing over those that only sort files by kind."""
    return next((part for part in PurePosixPath(path).parts[:-1] if part.lower() not in _KINDS_OF_FILE), "")


class Tenants:
    """Finds the tenant of records that name none, from `(source_file, tenant_id, document_id)` of every invoice."""

    def __init__(self, invoices: Iterable[tuple[str, str, str]], default: str) -> None:
        self._default = default
        self._named: dict[str, set[str]] = defaultdict(set)
        self._in_folder: dict[str, set[str]] = defaultdict(set)
        self._of_id: dict[str, list[tuple[str, str]]] = defaultdict(list)
        keys = list(invoices)
        for path, tenant, _ in keys:
            if tenant:
                self._named[_subfolder(path)].add(tenant)
        for path, named, document_id in keys:
            folder, tenant = _subfolder(path), self.of_invoice(path, named)
            self._in_folder[folder].add(tenant)
            self._of_id[document_id].append((folder, tenant))
        self._everyone = set().union(*self._in_folder.values())

    def of_invoice(self, source_file: str, tenant_id: str) -> str:
        """The tenant it names, else the only one that its neighbours name, else its subfolder."""
        if tenant_id:
            return tenant_id
        folder = _subfolder(source_file)
        named = self._named.get(folder, set())
        return next(iter(named)) if len(named) == 1 else folder or self._default

    def of_list(self, source_file: str, tenant_id: str) -> list[str]:
        """The tenant it names, else those of the subfolder that it lies in, else "", which stands for all."""
        if tenant_id:
            return [tenant_id]
        first, *others = PurePosixPath(source_file).parts
        if _master_depth(source_file) == 1 and first.lower() not in _KINDS_OF_FILE:
            return sorted(self._in_folder.get(first) or {first})
        if len(others) > 1 and (others[0] in self._in_folder or others[0] in self._everyone):
            return sorted(self._in_folder.get(others[0]) or {others[0]})
        return [""]

    def of_line(self, source_file: str, tenant_id: str, document_id: str) -> str:
        """The tenant it names, else its invoice's, else its folder's only one. Raises InputError if several fit."""
        if tenant_id:
            return tenant_id
        folder = _subfolder(source_file)
        if document_id:
            holders = self._of_id.get(document_id, [])
            fitting = {tenant for where, tenant in holders if where == folder}
            if not fitting and folder not in self._in_folder:
                fitting = {tenant for _, tenant in holders}
            if len(fitting) > 1:
                raise InputError(f"{len(fitting)} tenants have an invoice {document_id!r}; add a tenant_id column")
            if not fitting:
                raise InputError(f"no invoice has the id {document_id!r}")
            return fitting.pop()
        tenants = self._in_folder.get(folder) or ({folder} if folder else self._everyone)
        if len(tenants) == 1:
            return next(iter(tenants))
        if not tenants or self._default in tenants:
            return self._default
        raise InputError(
            f"the file names no tenant and its folder has {len(tenants)}; "
            "move it to its tenant's subfolder, or name the tenant with --tenant"
        )
