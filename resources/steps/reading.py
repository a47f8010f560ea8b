"""Files to records, kept so that an unchanged file is never read twice."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby, islice
from pathlib import PurePosixPath
from urllib.parse import quote, unquote_to_bytes

from resources.executor import Executor
from resources.packing import INVOICE, LINES, MAX_AMOUNT, Inserts, code_version, fingerprint
from resources.run import Run
from rowledger.errors import InputError
from rowledger.reading import Codes, ReadOptions, read_codes, read_file
from rowledger.records import Invoice, JournalLine, RejectedInput

STREAMED_BYTES = 16 * 2**20
"""A larger file is read as a stream by the run itself, not sent whole to a worker."""
_LINES_PER_RECORD = 1000
_MAX_INDEX = 2**63


@dataclass(frozen=True, slots=True)
class SourceFile:
    name: str
    kind: str
    byte_count: int
    sha256: str | None
    path: str


@dataclass(frozen=True, slots=True)
class _Task:
    name: str
    key: str
    data: bytes
    options: ReadOptions
    codes: Codes


def list_files(run: Run) -> int:
    """Fingerprint the folder's files, and say how many had to be hashed."""
    files = run.folder.files()
    if not any(file.kind == "input" for file in files):
        raise InputError(f"the input folder {run.folder.location} holds no input files, so nothing was published")
    known = {(name, stamp): sha256 for name, stamp, sha256 in run.database.rows("steps/file_stamps")}
    inserts, hashed = Inserts(), 0
    run.progress.start("Fingerprinting files", len(files))
    for file in files:
        if not (sha256 := known.get((file.name, file.stamp))):
            hashed += 1
            try:
                sha256 = run.folder.sha256(file.path)
            except PermissionError:
                sha256 = None  # Reading sets it aside with the cause.
        inserts.add(
            "internal.source_files", source_file=file.name, kind=file.kind, byte_count=file.byte_count, sha256=sha256
        )
        inserts.add("work.stamps", source_file=file.name, path=quote(os.fsencode(file.path)), stamp=file.stamp)
        run.progress.advance(1)
    with run.database.transaction():
        run.database.execute("steps/forget_listing")
        run.database.insert(inserts)
    return hashed


def source_files(run: Run, kind: str) -> list[SourceFile]:
    """The files of one kind, as last listed."""
    rows = run.database.rows("steps/source_files", kind=kind)
    return [
        SourceFile(name, kind, size, sha256, os.fsdecode(unquote_to_bytes(path))) for name, size, sha256, path in rows
    ]


def read_files(run: Run, executor: Executor) -> int:
    """Read the files that are new or changed, forget those that are gone, and say how many were read."""
    options = run.settings.reading
    codes = {PurePosixPath(file.name).parent: _codes(run, file) for file in source_files(run, "codes")}
    salt = fingerprint(code_version(), options)
    if options.paper.cache_dir is None:
        paper = options.paper.model_copy(update={"cache_dir": run.store.cache_dir / "paper"})
        options = options.model_copy(update={"paper": paper})
    salts = {folder: fingerprint(salt, repr(own)) for folder, own in codes.items()}
    files = source_files(run, "input")
    keys = {file.name: fingerprint(file.sha256, salts.get(PurePosixPath(file.name).parent, salt)) for file in files}
    with run.database.transaction():
        done = dict(run.database.rows("steps/read_files"))
        stale = [name for name, key in done.items() if keys.get(name) != key]
        run.database.execute("steps/forget_files", source_files=stale)
    todo = [file for file in files if done.get(file.name) != keys[file.name]]

    def codes_for(file: SourceFile) -> Codes:
        return codes.get(PurePosixPath(file.name).parent, {})

    def tasks() -> Iterator[_Task]:
        for file in todo:
            if file.sha256 and file.byte_count <= STREAMED_BYTES:
                with run.folder.open(file.path) as stream:
                    yield _Task(file.name, keys[file.name], stream.read(), options, codes_for(file))

    def pieces() -> Iterator[Inserts]:
        for inserts in executor.as_finished(_read_whole, tasks()):
            yield inserts
            run.progress.advance(1)
        for file in todo:
            if not file.sha256:
                refusal = RejectedInput(source_file=file.name, reason="cannot be read: permission denied")
                yield from _stored(file.name, keys[file.name], [refusal])
            elif file.byte_count > STREAMED_BYTES:
                with run.folder.open(file.path) as stream:
                    records = read_file(file.name, stream, options, codes=codes_for(file))
                    yield from _stored(file.name, keys[file.name], records)
                run.progress.advance(1)

    run.progress.start("Reading files", len(todo))
    run.database.insert_all(pieces())
    return len(todo)


def _codes(run: Run, file: SourceFile) -> Codes:
    with run.folder.open(file.path) as stream:
        return read_codes(file.name, stream.read())


def _read_whole(task: _Task) -> Inserts:
    inserts = Inserts()
    for piece in _stored(task.name, task.key, read_file(task.name, task.data, task.options, codes=task.codes)):
        inserts.extend(piece)
    return inserts


def _stored(name: str, key: str, records: Iterable[Invoice | JournalLine | RejectedInput]) -> Iterator[Inserts]:
    """A file's records in small pieces; the last one marks the file as read."""
    for owner, stretch in groupby(map(_storable, records), _owner):
        while part := list(islice(stretch, _LINES_PER_RECORD if owner else 1)):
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
    inserts = Inserts()
    inserts.add("work.read_files", source_file=name, key=key)
    yield inserts


def _owner(record: Invoice | JournalLine | RejectedInput) -> tuple[str, str] | None:
    return (record.tenant_id, record.document_id) if isinstance(record, JournalLine) else None


def _storable(record: Invoice | JournalLine | RejectedInput) -> Invoice | JournalLine | RejectedInput:
    if isinstance(record, JournalLine) and (abs(record.amount) >= MAX_AMOUNT or abs(record.journal_idx) >= _MAX_INDEX):
        reason = "the amount or the journal_idx has more digits than the dataset can hold"
        return RejectedInput(source_file=record.source_file, line_number=record.line_number, reason=reason)
    return record
