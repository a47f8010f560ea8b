"""What the steps of a run share."""

import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import duckdb

from resources.choice import Choice
from resources.database import Database
from resources.executor import Executor, open_executor
from resources.inputs import Inputs
from resources.local_pool import LocalPool
from resources.mending import mend_coverage, mend_manifests
from resources.notes import Notes
from resources.settings import Labelling, Overrides, Settings, combined, load_settings, save_settings
from resources.state import open_state
from resources.store import DATASET, Release, Store
from rowledger.core.files import remove, write_file

if TYPE_CHECKING:
    from rowledger.llm.client import ModelClient


class Progress:
    """Hears how a run goes. This one says nothing; the command line's draws a bar."""

    def start(self, step: str, total: int) -> None:
        """A step begins on `total` things."""

    def advance(self, count: int) -> None:
        """The step has finished so many more."""

    def note(self, message: str) -> None:
        """Something that the user would want to know now."""

    def tell(self, message: str) -> None:
        """Something for the run's log."""


class Finished(NamedTuple):
    """A row of `work.finished_steps`."""

    key: str
    run_id: str
    choice: str
    figures: str


@dataclass
class Run:
    """A store held for writing, with its settings and its working database."""

    store: Store
    settings: Settings
    database: Database
    progress: Progress
    previous: Release | None
    """The release that was current when the run began."""
    overrides: Overrides
    id: str
    last_holder: str | None
    """The id of the run that held the store before."""
    usual_labelling: Labelling
    """As it is without the run's choice."""
    is_full: bool = False
    choice: Choice = field(default_factory=Choice)
    closing: ExitStack = field(default_factory=ExitStack)
    passed_checks: set[str] = field(default_factory=set)
    """The integrity checks that the working data has passed in this run, as it now stands."""
    drafted: dict[str, str | None] = field(default_factory=dict)
    """The digest of each table that the draft of the next release holds as it now stands."""
    keyed_with: str | None = None
    """The method that the temporary table `documents` was keyed with, while nothing that it was made from changes."""
    started_workers: LocalPool | None = None

    def choose(self, choice: Choice) -> None:
        labelling = Labelling.model_validate(self.usual_labelling.model_dump() | dict(choice.overrides()["labelling"]))
        self.choice, self.settings = choice, self.settings.model_copy(update={"labelling": labelling})

    @cached_property
    def executor(self) -> Executor:
        """This process, local workers or a Dask cluster, started when a step first has work to spread."""
        may_be_short = self.previous is not None and not self.is_full
        executor = open_executor(
            self.settings.execution, self.store.scratch_dir, may_be_short=may_be_short, started=self.started_workers
        )
        return self.closing.enter_context(executor)

    @cached_property
    def model_client(self) -> "ModelClient":
        """One for all steps, so that they share the spending cap. A run that never asks for it needs no key."""
        from resources.models import reply_cache
        from rowledger.llm.client import ModelClient

        return self.closing.enter_context(
            ModelClient(self.settings.models, reply_cache(self.store), warn=self.progress.note)
        )

    @cached_property
    def notes(self) -> Notes:
        notes = Notes(self.database)

        @self.closing.callback
        def save() -> None:
            with suppress(duckdb.Error):  # It must not hide what stopped the run.
                notes.save()

        return notes

    @cached_property
    def finished(self) -> dict[str, Finished]:
        """By step. `resources.steps.order` changes it together with the table."""
        rows = self.database.rows("SELECT step, key, run_id, choice, figures FROM work.finished_steps")
        return {name: Finished(*rest) for name, *rest in rows}

    @cached_property
    def folder(self) -> Inputs:
        return Inputs(self.settings.input.folder, self.store)

    def open_release(self, number: int | None = None) -> AbstractContextManager[Database]:
        """By default the current one, within the working database's memory. Only one can be open at a time."""
        file = self.store.release_dir(self.store.release(number).number) / DATASET
        return self.store.attached({"labels": file}, beside=self.database)

    def remember_overrides(self) -> None:
        """Make this run's options the store's settings, so that the schedule runs the same."""
        if self.overrides or not self.store.settings_file.exists():
            save_settings(self.store.settings_file, self.overrides)


@contextmanager
def open_run(
    store: Store,
    overrides: Overrides | None = None,
    *,
    full: bool = False,
    progress: Progress | None = None,
    unsaved: Overrides | None = None,
    choice: Choice | None = None,
    run_id: str | None = None,
) -> Iterator[Run]:
    """Wait for the store's lock and hold it. `full` forgets finished work first: all, or that of the choice.

    `overrides` become the store's settings, where `unsaved` and `choice` hold for this run alone.
    """
    progress, overrides, run_id = progress or Progress(), overrides or {}, run_id or str(uuid.uuid4())
    store.refuse_if_newer()
    every, choice = combined(overrides, unsaved or {}), choice or Choice()
    with store.locked(load_settings(store.settings_file, every).execution.lock_wait_minutes, progress.note):
        settings, holder = load_settings(store.settings_file, every), store.work_dir / "holder"
        mend_manifests(store, progress.note)
        previous = None if store.current_number() is None else store.release()
        # Under an executor with a process for each step, a run opens the store many times.
        last = holder.read_text(encoding="utf-8", errors="replace") if holder.is_file() else None
        afresh = full and last != run_id and not choice.is_partial
        with open_state(store, settings.execution.database_memory_mb, afresh=afresh, warn=progress.note) as database:
            mend_coverage(store, database, progress.note)
            if holder.is_dir():
                remove(holder)
            write_file(holder, run_id.encode())
            run = Run(store, settings, database, progress, previous, overrides, run_id, last, settings.labelling, full)
            run.choose(choice)
            # A store that works keeps its settings until the new ones have published, so a typo cannot stop the nights.
            if previous is None:
                run.remember_overrides()
            with run.closing:
                yield run
