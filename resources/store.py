"""The store: a folder of settings, releases and finished work.

rowledger.toml      the settings
labels.duckdb       a symlink to the current release's file, swapped in one step
releases/N/         labels.duckdb, manifest.json, coverage.parquet and SHA256SUMS; never changed once there
work/               state.duckdb: what was read and solved, so that it is not done again; safe to delete
cache/              what is dear to make again, such as OCR, kept by content even through a full rebuild
experiments/        each experiment's raw output and report
dagster/            Dagster's run history
"""

import hashlib
import json
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

import duckdb

from resources.database import Database
from rowledger.core.errors import RowledgerError
from rowledger.core.files import remove, replacing

FORMAT_VERSION = 1
"""Of the store's layout and the published views. Adding a view or a column does not raise it."""
DATASET = "labels.duckdb"
MANIFEST = "manifest.json"
CHECKSUM = "SHA256SUMS"
COVERAGE = "coverage.parquet"
READER_MB = 1000
"""The memory of a connection that is not a run's."""


class NewerStoreError(RowledgerError):
    """This version could misread or damage the store."""

    def __init__(self, path: Path, detail: str) -> None:
        super().__init__(f"the store {path} was written by a newer rowledger ({detail}); upgrade rowledger to use it")


class DamagedReleaseError(RowledgerError):
    """A manifest cannot be read."""


@dataclass(frozen=True, slots=True)
class Release:
    """A release's manifest. It is a file of its own, since an analyst's shell may have the database locked."""

    number: int
    format_version: int
    published_at: str
    content_fingerprint: str
    input_fingerprint: str
    rowledger_version: str
    code_version: str
    run_id: str
    settings: dict[str, Any]
    counts: dict[str, int]
    scores: list[dict[str, Any]]

    def to_json(self) -> str:
        return json.dumps(asdict(self), ensure_ascii=False)


class Store:
    """Where things are in a store, which release is current, and who may write."""

    def __init__(self, path: Path) -> None:
        self.path = path.expanduser().resolve()
        self.settings_file = self.path / "rowledger.toml"
        self.dataset = self.path / DATASET
        self.releases_dir = self.path / "releases"
        self.work_dir = self.path / "work"
        self.scratch_dir = self.work_dir / "scratch"
        self.tables_dir = self.work_dir / "tables"
        self.cache_dir = self.path / "cache"
        self.charts_dir = self.path / "charts"
        self.review_dir = self.path / "review"
        self.research_dir = self.path / "research"
        self.experiments_dir = self.path / "experiments"
        self.dagster_home = self.path / "dagster"

    @contextmanager
    def locked(
        self, wait_minutes: float = 0, on_wait: Callable[[str], object] = lambda message: None, *, name: str = "store"
    ) -> Iterator[None]:
        """Be the only writer. The system frees the lock when its process dies, so it is never stale."""
        from filelock import FileLock, Timeout

        self.path.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.path / f".{name}.lock")
        try:
            try:
                lock.acquire(timeout=0)
            except Timeout:
                if not wait_minutes:
                    raise
                on_wait(f"Waiting for another run to finish with {self.path}")
                lock.acquire(timeout=wait_minutes * 60, poll_interval=0.5)
        except Timeout:
            raise RowledgerError(f"another run is using the store {self.path}; try again when it ends") from None
        try:
            yield
        finally:
            lock.release()

    def release_dir(self, number: int) -> Path:
        return self.releases_dir / str(number)

    def release_numbers(self) -> list[int]:
        """Oldest first."""
        return sorted(int(folder.name) for folder in self.releases_dir.glob("[0-9]*") if folder.name.isdecimal())

    def release(self, number: int | None = None) -> Release:
        """The manifest of a release, by default the current one."""
        if number is None:
            number = self.current_number()
        if number is None:
            raise RowledgerError(f"nothing is published in {self.path}; `rowledger run` or `rowledger demo` does that")
        file = self.release_dir(number) / MANIFEST
        if not file.is_file() and not file.with_name(DATASET).is_file():
            raise RowledgerError(f"{self.path} has no release {number}; `rowledger releases` lists those that are kept")
        try:
            manifest = json.loads(file.read_text(encoding="utf-8"))
            if (found := manifest["format_version"]) > FORMAT_VERSION:
                raise NewerStoreError(self.path, f"format {found}, where this version knows {FORMAT_VERSION}")
            return Release(**{field.name: manifest[field.name] for field in fields(Release)})
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            raise DamagedReleaseError(f"{file} is damaged; `rowledger run` makes it again") from None

    def refuse_if_newer(self) -> None:
        """Call it before reading the settings, in which a newer version's would look misspelt."""
        for number in self.release_numbers()[-1:]:
            with suppress(DamagedReleaseError):
                self.release(number)

    def seal(self, folder: Path) -> None:
        """Record the checksum of a release that is being built, in the form that `sha256sum -c` reads."""
        (folder / CHECKSUM).write_text(_checksum(folder), encoding="utf-8")

    def is_intact(self, number: int) -> bool:
        """Whether a release's database is as it was published: a client can open it for writing."""
        folder = self.release_dir(number)
        try:
            return (folder / CHECKSUM).read_text(encoding="utf-8") == _checksum(folder)
        except FileNotFoundError:
            return False

    def releases(self) -> list[Release]:
        return [self.release(number) for number in self.release_numbers()]

    def release_before(self, number: int) -> int:
        if earlier := [each for each in self.release_numbers() if each < number]:
            return earlier[-1]
        raise RowledgerError(f"{self.path} keeps no release before {number}")

    def current_number(self) -> int | None:
        if not self.dataset.exists():
            return None
        if self.dataset.is_symlink():
            return int(self.dataset.readlink().parent.name)
        # A backup tool that follows symlinks leaves a copy in its place.
        with self.attached({"labels": self.dataset}) as database:
            return int(database.records("queries/release")[0]["number"])

    def make_current(self, number: int) -> None:
        """Point `labels.duckdb` at a release. A reader that has the old one open keeps reading it."""
        with replacing(self.dataset) as link:
            link.symlink_to((self.release_dir(number) / DATASET).relative_to(self.path))
            # Some clients keep their log beside the link, and would replay it into the wrong release.
            remove(self.path / f"{DATASET}.wal")

    def prune(self, keep: int, spared: set[int]) -> None:
        """Delete all but the newest releases. Each is renamed first, so that a crash leaves no half of one."""
        trash = self.releases_dir / ".pruned"
        remove(trash)
        for number in self.release_numbers()[:-keep]:
            if number not in spared:
                remove(self.release_dir(number).replace(trash))

    @contextmanager
    def open_release(self, number: int | None = None, **others: int) -> Iterator[Database]:
        """Query a release, by default the current one, with `others` attached under their names."""
        numbers = {"labels": self.release(number).number} | {name: self.release(n).number for name, n in others.items()}
        with self.attached({name: self.release_dir(n) / DATASET for name, n in numbers.items()}) as database:
            yield database

    @contextmanager
    def attached(self, files: dict[str, Path], beside: Database | None = None) -> Iterator[Database]:
        """`beside` is a database whose memory they share, and which has no other release attached."""
        with ExitStack() as stack:
            scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="rowledger-")))
            config: dict[str, Any] = {"memory_limit": f"{READER_MB}MB", "temp_directory": str(scratch)}
            if beside:
                stack.callback(
                    beside.connection.execute, ";".join(f"DETACH DATABASE IF EXISTS {name}" for name in files)
                )
            database = beside.sibling() if beside else Database(duckdb.connect(config=config))
            stack.enter_context(database.connection)
            for name, file in files.items():
                try:
                    database.attach(file, name, read_only=True)
                except duckdb.IOException as error:
                    if "lock" not in str(error):
                        raise RowledgerError(f"{file} cannot be opened: {error}") from None
                    # A shell opened without -readonly shuts out even readers.
                    database.attach(shutil.copyfile(file, scratch / f"{name}.duckdb"), name, read_only=True)
            database.use_release()
            if (found := database.records("queries/release")[0]["format_version"]) > FORMAT_VERSION:
                raise NewerStoreError(self.path, f"format {found}, where this version knows {FORMAT_VERSION}")
            yield database


def _checksum(folder: Path) -> str:
    with (folder / DATASET).open("rb") as file:
        return f"{hashlib.file_digest(file, 'sha256').hexdigest()}  {DATASET}\n"
