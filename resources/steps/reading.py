"""Files to records, kept so that an unchanged file is never read twice."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from itertools import chain, groupby, islice
from pathlib import PurePosixPath
from typing import NamedTuple, NoReturn

from pydantic_core import from_json, to_json

from resources.code_keys import step_key
from resources.executor import Executor
from resources.inputs import Part
from resources.packing import INVOICE, LINES, MAX_AMOUNT, Inserts
from resources.paper import read_options
from resources.run import Run
from resources.steps.listing import SourceFile, source_files
from rowledger.core.cache import fingerprint
from rowledger.core.records import Invoice, JournalLine, RejectedInput
from rowledger.readers.journals.columns import Clues
from rowledger.readers.stretches import Stretch, clues_in, divide, read_stretch, spelled
from rowledger.reading import Codes, ReadOptions, read_codes, read_file

STREAMED_BYTES = 16 * 2**20
"""A larger file that cannot be divided is read as a stream by the run itself, not sent whole to a worker."""
STRETCH_BYTES = 2**17
_LINES_PER_RECORD = 1000
_MAX_INDEX = 2**63
_MOST_FILES_SHOWN = 8
"""To the vision model at once. Each holds its page images in memory."""


@dataclass(frozen=True, slots=True)
class _Task:
    name: str
    key: str
    data: Part
    options: ReadOptions
    codes: Codes


class _Keyed(NamedTuple):
    stretch: Stretch
    key: str
    clues_key: str | None = None
    clues: str | None = None
    """Of a journal, as JSON. They are stored, so that a night need not look through an unchanged stretch."""


@dataclass(frozen=True, slots=True)
class _StretchTask:
    name: str
    keyed: _Keyed
    data: Part
    options: ReadOptions


class _Divided(NamedTuple):
    file: SourceFile
    next_line: int
    """The records of the lines before it are stored already."""
    stretches: list[_Keyed]
    """Those from there on."""


class _NeedsModelError(Exception):
    """Only the run's own process may ask the vision model, because it holds the spending cap."""


def read_files(run: Run, executor: Executor) -> int:
    """Read the files that are new or changed, forget those that are gone, and say how many were read."""
    options = read_options(run.store, run.settings)
    codes = {PurePosixPath(file.name).parent: _codes(run, file) for file in source_files(run, "codes")}
    salt = fingerprint(
        step_key(run.store, read_files), run.settings.reading.model_copy(update={"lists": {}, "charts": False})
    )
    salts = {folder: fingerprint(salt, repr(own)) for folder, own in codes.items()}
    files = source_files(run, "input")
    keys = {file.name: fingerprint(file.sha256, salts.get(PurePosixPath(file.name).parent, salt)) for file in files}
    done = dict(run.database.rows("steps/read_files"))
    todo = [file for file in files if done.get(file.name) != keys[file.name]]
    divided = _divided(run, executor, todo, salt, options)
    run.database.change(
        "steps/forget_files",
        source_files=[name for name, key in done.items() if keys.get(name) != key],
        divided=list(divided),
        next_lines=[each.next_line for each in divided.values()],
    )
    undivided = [file for file in todo if file.name not in divided]

    def codes_for(file: SourceFile) -> Codes:
        return codes.get(PurePosixPath(file.name).parent, {})

    def task(file: SourceFile) -> _Task:
        [data] = run.folder.parts(file.path, [(0, -1)], for_this_machine=bool(executor.shared_folder))
        return _Task(file.name, keys[file.name], data, options, codes_for(file))

    def pieces() -> Iterator[Inserts]:
        small = (task(file) for file in undivided if file.sha256 and file.byte_count <= STREAMED_BYTES)
        large = (
            _StretchTask(file.name, keyed, data, options)
            for file, _, own in divided.values()
            for keyed, data in zip(own, _contents(run, executor, file, [each.stretch for each in own]), strict=True)
        )
        for name, inserts in executor.as_finished(_read, chain[_Task | _StretchTask](small, large)):
            if inserts:
                yield inserts
            else:
                doubtful.add(name)
            run.progress.advance(name not in divided)
        for name in divided:
            yield _as_read(name, keys[name])
            run.progress.advance(1)
        for file in undivided:
            if not file.sha256:
                refusal = RejectedInput(source_file=file.name, reason="cannot be read: permission denied")
                yield from _stored(file.name, keys[file.name], [refusal])
            elif file.byte_count > STREAMED_BYTES:
                try:
                    with run.folder.open(file.path) as stream:
                        records = read_file(file.name, stream, options, codes=codes_for(file), vision=_defer)
                        yield from _stored(file.name, keys[file.name], records)
                except _NeedsModelError:
                    doubtful.add(file.name)
                run.progress.advance(1)

    doubtful: set[str] = set()
    run.progress.start("Reading files", len(todo))
    run.database.insert_all(pieces())
    if doubtful:
        run.progress.start("Asking the vision model", len(doubtful))
        run.database.insert_all(_read_with_model(run, (task(file) for file in todo if file.name in doubtful)))
    return len(todo)


def _divided(
    run: Run, executor: Executor, files: list[SourceFile], salt: str, options: ReadOptions
) -> dict[str, _Divided]:
    """The files that several workers can share, and of which a night reads only the end if they have grown."""
    stored, found = set(run.database.rows("SELECT source_file, key FROM work.read_stretches")), {}
    for file in files:
        if file.sha256 and file.byte_count > STRETCH_BYTES:
            with run.folder.open(file.path) as stream:
                stretches = divide(file.name, stream, STRETCH_BYTES, options)
            if stretches and stretches[0].dialect:
                own = _with_spelling(run, executor, file, stretches, salt, options)
            else:
                own = [_Keyed(each, fingerprint(salt, each)) for each in stretches]
            kept = next((at for at, each in enumerate(own) if (file.name, each.key) not in stored), len(own))
            if own:
                found[file.name] = _Divided(file, own[kept - 1].stretch.next_line if kept else 1, own[kept:])
    return found


def _with_spelling(
    run: Run, executor: Executor, file: SourceFile, stretches: list[Stretch], salt: str, options: ReadOptions
) -> list[_Keyed]:
    """A journal's stretches, or none if one of them shows that it has to be read in one go."""
    query = "SELECT clues_key, clues FROM work.read_stretches WHERE source_file = $name"
    known, keys = dict(run.database.rows(query, name=file.name)), [fingerprint(salt, each) for each in stretches]
    new = {key: each for key, each in zip(keys, stretches, strict=True) if key not in known}
    tasks = zip(new.values(), _contents(run, executor, file, new.values()), strict=True)
    known.update(zip(new, executor.map(partial(_survey, options), tasks), strict=True))
    if not all(known[key] for key in keys):
        return []
    stretches = spelled(stretches, (Clues(*from_json(known[key])) for key in keys))
    return [_Keyed(each, fingerprint(salt, each), key, known[key]) for key, each in zip(keys, stretches, strict=True)]


def _contents(run: Run, executor: Executor, file: SourceFile, stretches: Iterable[Stretch]) -> Iterator[Part]:
    spans = [(each.offset, each.byte_count) for each in stretches]
    return run.folder.parts(file.path, spans, for_this_machine=bool(executor.shared_folder))


def _survey(options: ReadOptions, task: tuple[Stretch, Part]) -> str | None:
    stretch, data = task
    clues = clues_in(stretch, data(), options)
    return to_json(clues).decode() if clues else None


def _codes(run: Run, file: SourceFile) -> Codes:
    with run.folder.open(file.path) as stream:
        return read_codes(file.name, stream.read())


def _defer(*_: object) -> NoReturn:
    raise _NeedsModelError


def _read(task: _Task | _StretchTask) -> tuple[str, Inserts | None]:
    """The file's name, and its records unless the vision model must see it first."""
    inserts = Inserts()
    if isinstance(task, _StretchTask):
        stretch, key, clues_key, clues = task.keyed
        own = {"source_file": task.name, "first_line": stretch.first_line}
        inserts.add("work.read_stretches", **own, key=key, clues_key=clues_key, clues=clues)
        pieces = _pieces(task.name, read_stretch(task.name, stretch, task.data(), task.options))
    else:
        records = read_file(task.name, task.data(), task.options, codes=task.codes, vision=_defer)
        pieces = _stored(task.name, task.key, records)
    try:
        for piece in pieces:
            inserts.extend(piece)
    except _NeedsModelError:
        return task.name, None
    return task.name, inserts


def _read_with_model(run: Run, tasks: Iterable[_Task]) -> Iterator[Inserts]:
    """The offline reading of these files is in the cache by now, so the threads only wait for the model."""
    from rowledger.readers.paper.vision import Vision

    client, threads = run.model_client, min(run.settings.models.parallel, _MOST_FILES_SHOWN)
    vision, pool = Vision(lambda: client), ThreadPoolExecutor(threads)

    def read(task: _Task) -> Iterator[Inserts]:
        records = list(read_file(task.name, task.data(), task.options, vision=vision))
        error = vision.failures.get(task.name)
        # With no key, the next run reads the file again.
        return _stored(task.name, "" if error and error.failure.is_passing else task.key, records)

    try:
        for pieces in Executor(pool, threads).as_finished(read, tasks):
            yield from pieces
            run.progress.advance(1)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    paid, now = Inserts(), datetime.now(UTC).replace(tzinfo=None)
    for call in vision.calls:
        if not call.is_cached:
            paid.add("internal.model_calls", asked_at=now, **vars(call))
    yield paid
    for line in vision.report():
        run.progress.note(line)


def _stored(name: str, key: str, records: Iterable[Invoice | JournalLine | RejectedInput]) -> Iterator[Inserts]:
    """A file's records in small pieces; the last one marks the file as read."""
    yield from _pieces(name, records)
    yield _as_read(name, key)


def _as_read(name: str, key: str) -> Inserts:
    inserts = Inserts()
    inserts.add("work.read_files", source_file=name, key=key)
    return inserts


def _pieces(name: str, records: Iterable[Invoice | JournalLine | RejectedInput]) -> Iterator[Inserts]:
    for owner, own in groupby(map(_storable, records), _owner):
        while part := list(islice(own, _LINES_PER_RECORD if owner else 1)):
            inserts, first = Inserts(), part[0]
            if isinstance(first, RejectedInput):
                inserts.add("internal.rejected_inputs", step="reading", **dict(first))
            else:
                lines = tuple(line for line in part if isinstance(line, JournalLine))
                is_invoice = isinstance(first, Invoice)
                packed = INVOICE.pack(first) if isinstance(first, Invoice) else LINES.pack(lines)
                inserts.add(
                    "work.records",
                    source_file=name,
                    kind="invoice" if is_invoice else "lines",
                    named_tenant=first.tenant_id,
                    document_id=first.document_id,
                    is_self_contained=not first.has_derived_id
                    if isinstance(first, Invoice)
                    else bool(first.document_id),
                    line_numbers=[record.line_number for record in part],
                    record_count=len(part),
                    key=fingerprint(packed),
                    packed=packed,
                )
            yield inserts


def _owner(record: Invoice | JournalLine | RejectedInput) -> tuple[str, str] | None:
    return (record.tenant_id, record.document_id) if isinstance(record, JournalLine) else None


def _storable(record: Invoice | JournalLine | RejectedInput) -> Invoice | JournalLine | RejectedInput:
    if isinstance(record, JournalLine) and (abs(record.amount) >= MAX_AMOUNT or abs(record.journal_idx) >= _MAX_INDEX):
        reason = "the amount or the journal_idx has more digits than the dataset can hold"
        return RejectedInput(source_file=record.source_file, line_number=record.line_number, reason=reason)
    return record
