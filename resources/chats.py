"""The chats of the training sets. Workers write those of new invoices, and the others come from the last sets."""

import json
import shutil
import uuid
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from itertools import accumulate, chain
from math import ceil
from operator import call
from pathlib import Path
from typing import BinaryIO

import duckdb

from resources.database import Database, literal, sql
from resources.executor import Executor
from resources.lending import Loan
from resources.paging import Row, paged
from rowledger.core.cache import fingerprint
from rowledger.core.files import remove, stamp

Chats = tuple[bytes, ...]
"""An invoice's lines in each kind of file."""
_Task = Callable[[], Iterable[Chats]]
_Indexes = dict[str, "array[int]"]
"""By set: for each invoice, its key and its bytes in each file."""

SPLITS_FILE = "splits.parquet"
"""The temporary table `splits`, in the folder of a loan."""
_KINDS = ("rows", "invoices")
_TABLES = ("part_invoices", "part_rows", "part_lines", "part_links")
_LINKS_AT_ONCE = 16_000
_LINKS_IN_QUERY = 5_000
"""DuckDB holds many copies of the text that it builds."""
_BUFFER_BYTES = 2**18


def write_chats(
    release: Database,
    executor: Executor,
    loan: Loan | None,
    splits: Sequence[str],
    folder: Path,
    earlier: Path,
    salt: str,
) -> None:
    """Of the invoices in the temporary table `splits`. `earlier` is the folder of the last sets, if there are any."""
    salt = fingerprint(salt, duckdb.__version__, *map(sql, ("training/chats", "training/parts")))
    with ExitStack() as stack:
        kept = _Kept(stack, earlier, splits)
        if loan and not kept:
            indexes = _write_in_stretches(release, executor, loan, splits, folder, salt)
        else:
            release.execute("training/chat_keys", salt=salt)
            parts = (_part(release, each, executor, loan, folder) for each in _missing(release, kept))
            new = chain.from_iterable(executor.map(call, parts))
            indexes = _write(release, splits, folder, lambda key: kept.read(key) if key in kept else next(new))
    for split, index in indexes.items():
        _index_file(folder, split).write_bytes(index)


def _write(release: Database, splits: Sequence[str], folder: Path, chats_for: Callable[[int], Chats]) -> _Indexes:
    """The files of the invoices in `chat_keys`."""
    indexes = {split: array("Q") for split in splits}
    with ExitStack() as stack:
        streams = {
            split: [stack.enter_context(file.open("wb", _BUFFER_BYTES)) for file in _files(folder, split)]
            for split in splits
        }
        for split, key in paged(release, "chat_keys", "split, key"):
            sizes = (each.write(own) for each, own in zip(streams[split], chats_for(key), strict=True))
            indexes[split].extend((key, *sizes))
    return indexes


def _write_in_stretches(
    release: Database, executor: Executor, loan: Loan, splits: Sequence[str], folder: Path, salt: str
) -> _Indexes:
    """Workers write each stretch of invoices aside, and copy it into place once the sizes before it are known."""
    indexes = {split: array("Q") for split in splits}
    ends = {file: 0 for split in splits for file in _files(folder, split)}
    for file in ends:
        file.touch()

    def places() -> Iterator[tuple[Path, dict[Path, int]]]:
        stretches = release.rows("training/stretches", size=_LINKS_AT_ONCE)
        for aside, own in executor.map(partial(_write_stretch, loan, splits, salt), stretches):
            starts = dict(ends)
            for split, index in own.items():
                indexes[split] += index
            for file in ends:
                ends[file] += (aside / file.name).stat().st_size
            yield aside, starts

    list(executor.map(_copy_into_place, places()))
    return indexes


def _write_stretch(loan: Loan, splits: Sequence[str], salt: str, stretch: Row) -> tuple[Path, _Indexes]:
    first, last = stretch
    (aside := loan.folder / str(first)).mkdir()
    release = loan.open(loan.memory_mb)
    with release.connection:
        release.execute("training/choose_stretch", file=str(loan.folder / SPLITS_FILE), first=first, last=last)
        release.execute("training/chat_keys", salt=salt)
        _choose(release, list(range(release.count("chat_keys"))))
        release.execute("training/parts")
        chats = iter(_chats_of(release))
        return aside, _write(release, splits, aside, lambda key: next(chats))


def _copy_into_place(place: tuple[Path, dict[Path, int]]) -> None:
    aside, starts = place
    for file, start in starts.items():
        with (aside / file.name).open("rb") as source, file.open("r+b") as target:
            target.seek(start)
            shutil.copyfileobj(source, target, _BUFFER_BYTES)
    remove(aside)


def _files(folder: Path, split: str) -> list[Path]:
    return [folder / f"{split}.{kind}.jsonl" for kind in _KINDS]


def _index_file(folder: Path, split: str) -> Path:
    """Named by the stamps of the set's files, so an edited file has none."""
    return folder / f".{split}.{fingerprint([stamp(file) for file in _files(folder, split)])}"


class _Kept:
    """The chats of the last sets, by key."""

    def __init__(self, stack: ExitStack, folder: Path, splits: Sequence[str]) -> None:
        self._sets: list[list[tuple[BinaryIO, array[int]]]] = []
        self._places: dict[int, int] = {}
        self._step, width = len(splits), 1 + len(_KINDS)
        for number, split in enumerate(splits):
            self._sets.append([])
            with suppress(OSError, ValueError):
                index, files = array("Q", _index_file(folder, split).read_bytes()), _files(folder, split)
                offsets = [array("Q", accumulate(index[at::width], initial=0)) for at in range(1, width)]
                if [each[-1] for each in offsets] == [file.stat().st_size for file in files]:
                    streams = [stack.enter_context(file.open("rb", _BUFFER_BYTES)) for file in files]
                    self._sets[-1] = list(zip(streams, offsets, strict=True))
                    self._places |= {key: at * self._step + number for at, key in enumerate(index[::width])}

    def __len__(self) -> int:
        return len(self._places)

    def __contains__(self, key: int) -> bool:
        return key in self._places

    def read(self, key: int) -> Chats:
        at, number = divmod(self._places[key], self._step)
        for stream, offsets in self._sets[number]:
            stream.seek(offsets[at])
        return tuple(stream.read(offsets[at + 1] - offsets[at]) for stream, offsets in self._sets[number])


def _missing(release: Database, kept: _Kept) -> Iterator[list[int]]:
    """The positions of the invoices that have no chats yet, a part at a time."""
    part, size = [], 0
    for position, key, link_count in paged(release, "chat_keys", "rowid, key, row_count + share_count"):
        if key not in kept:
            part.append(position)
            size += link_count
        if size >= _LINKS_AT_ONCE:
            yield part
            part, size = [], 0
    if part:
        yield part


def _part(release: Database, positions: list[int], executor: Executor, loan: Loan | None, folder: Path) -> _Task:
    """Call it just before the task is handed out, as one that stays in this process reads the temporary tables."""
    _choose(release, positions)
    if loan:
        file = loan.folder / f"{positions[0]}.parquet"
        release.execute(f"COPY part_invoices TO {literal(file)}")
        return partial(_from_loan, loan, file)
    release.execute("training/parts")
    if executor.is_alone:
        return partial(_chats_of, release)
    tables, file = {}, folder / "part"
    for table in _TABLES:
        release.execute(f"COPY {table} TO {literal(file)} (FORMAT parquet, COMPRESSION uncompressed)")
        tables[table] = file.read_bytes()
        file.unlink()
    return partial(_from_parquet, tables)


def _choose(release: Database, positions: list[int]) -> None:
    release.execute("training/choose_part", first=positions[0], last=positions[-1], positions=json.dumps(positions))


def _from_loan(loan: Loan, invoices: Path) -> "_Spool":
    release = loan.open(loan.memory_mb)
    with release.connection:
        release.execute(f"CREATE TEMP TABLE part_invoices AS FROM {literal(invoices)}")
        release.execute("training/parts")
        return _Spool(invoices.with_suffix(".jsonl"), _chats_of(release))


class _Spool:
    """Chats that wait in a file, as the run's own process would otherwise hold those of several parts."""

    def __init__(self, file: Path, chats: list[Chats]) -> None:
        self._file, self._sizes = file, [tuple(map(len, own)) for own in chats]
        with file.open("wb", _BUFFER_BYTES) as stream:
            stream.writelines(chain.from_iterable(chats))

    def __iter__(self) -> Iterator[Chats]:
        with self._file.open("rb", _BUFFER_BYTES) as stream:
            self._file.unlink()
            yield from (tuple(map(stream.read, sizes)) for sizes in self._sizes)


def _from_parquet(tables: dict[str, bytes]) -> list[Chats]:
    """All in memory, since a cluster's worker that is killed must leave no copy of the books on its disk."""
    from fsspec.implementations.memory import MemoryFileSystem

    system, folder = MemoryFileSystem(), f"memory://{uuid.uuid4().hex}"
    with ExitStack() as stack:
        connection = stack.enter_context(duckdb.connect(config={"threads": 1, "temp_directory": ""}))
        connection.register_filesystem(system)
        connection.execute("SET enable_progress_bar = false")
        for table, data in tables.items():
            system.pipe_file(file := f"{folder}/{table}.parquet", data)
            stack.callback(system.rm_file, file)
            connection.execute(f"CREATE TABLE {table} AS FROM {literal(file)}")
        return _chats_of(Database(connection))


def _chats_of(part: Database) -> list[Chats]:
    [(count,)] = part.rows("SELECT max(position) + 1 FROM part_invoices")
    step = ceil(count / (1 + part.count("part_links") // _LINKS_IN_QUERY))
    return [own for at in range(0, count, step) for own in part.rows("training/chats", start=at, stop=at + step)]
