"""Dagster's record of a store's runs, and what it says went wrong."""

import os
import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from zipfile import BadZipFile, ZipFile

import dagster as dg
from sqlalchemy.exc import DBAPIError

from resources.paths import plain, user_cache
from resources.store import Store
from resources.webhook import Alarm
from rowledger.core.cache import fingerprint
from rowledger.core.files import remove, replacing

REPORTED = "rowledger/reported"
"""The tag of a run whose problems the webhook has been given."""

_INSTANCE_CONFIG = """\
telemetry:
  enabled: false
nux:
  enabled: false
compute_logs:
  module: dagster._core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager
retention:
  sensor:
    purge_after_days:
      skipped: 2
"""
_FAILURES = {dg.DagsterEventType.STEP_FAILURE, dg.DagsterEventType.RESOURCE_INIT_FAILURE}


@dataclass(frozen=True, slots=True)
class Problems:
    """One line for each step that failed, and for each check."""

    errors: list[str]
    failed_checks: list[str]


def dagster_home(store: Store, warn: Callable[[str], object] = lambda message: None) -> Path:
    """The store's own DAGSTER_HOME. It is set up aside, as Dagster cannot open one that was left half made."""
    os.environ["DAGSTER_DISABLE_TELEMETRY"] = "1"
    home = plain(store.dagster_home)
    if not _is_usable(home):
        with store.locked(wait_minutes=5, name="dagster"):
            if not _is_usable(home):
                if any(home.glob("*")):
                    warn(f"The run history in {store.dagster_home} is damaged, and starts again.")
                    remove(home / "history")
                    remove(home / "schedules")
                    dg.DagsterInstance.from_config(str(home)).dispose()
                    return home
                with replacing(home.resolve()) as draft:
                    _make_home(draft)
    return home


def _make_home(folder: Path) -> None:
    """Dagster takes half a second over an empty history, so the user's cache keeps one for the next store."""
    name = f"{fingerprint(dg.__version__, _INSTANCE_CONFIG)}.zip"
    with suppress(OSError, RuntimeError, BadZipFile), ZipFile(user_cache("histories") / name) as empty:
        empty.extractall(folder)
        return
    remove(folder)
    folder.mkdir()
    (folder / "dagster.yaml").write_text(_INSTANCE_CONFIG, encoding="utf-8")
    dg.DagsterInstance.from_config(str(plain(folder))).dispose()
    with (
        suppress(OSError, RuntimeError),
        replacing(user_cache("histories") / name, is_shared=True) as draft,
        ZipFile(draft, "w") as empty,
    ):
        for each in sorted(folder.rglob("*")):
            empty.write(each, each.relative_to(folder))


def _is_usable(home: Path) -> bool:
    for file in (*home.glob("history/runs.db"), *home.glob("history/runs/index.db"), *home.glob("schedules/*.db")):
        try:
            with closing(sqlite3.connect(file, timeout=30)) as connection:
                connection.execute("SELECT count(*) FROM sqlite_master").fetchall()
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorname in ("SQLITE_CORRUPT", "SQLITE_NOTADB"):
                return False
    return any(home.glob("*"))


def problems_of(instance: dg.DagsterInstance, run_id: str) -> Problems:
    problems = Problems([], [])
    for entry in instance.all_logs(run_id, of_type={*_FAILURES, dg.DagsterEventType.ASSET_CHECK_EVALUATION}):
        event = entry.get_dagster_event()
        if event.event_type not in _FAILURES:
            if not (check := event.asset_check_evaluation_data).passed:
                problems.failed_checks.append(f"{check.check_name}: {check.description}")
        elif (text := _message(event)) and text not in problems.errors:
            problems.errors.append(text)
    return problems


def report_problems(instance: dg.DagsterInstance, run_id: str, alarm: Alarm, otherwise: str | None = None) -> None:
    """Ring for the run's problems, unless another process has. `otherwise` is said if its history holds none."""
    found: list[str] = []
    # On a full disk the history may fail too, and the call matters most then.
    with suppress(DBAPIError, sqlite3.Error):
        if (run := instance.get_run_by_id(run_id)) and REPORTED in run.tags:
            return
        problems = problems_of(instance, run_id)
        found = [*problems.errors, *([otherwise] if otherwise and not problems.errors else ()), *problems.failed_checks]
        if found or alarm.problems:
            instance.add_run_tags(run_id, {REPORTED: "true"})
    alarm.ring(run_id, found)


def _message(event: dg.DagsterEvent) -> str | None:
    if not (error := getattr(event.event_specific_data, "error", None)):
        return None
    if error.cls_name == "DagsterAssetCheckFailedError":
        return "nothing was published, as an integrity check failed"
    while error.cause and error.cls_name.startswith("Dagster"):
        error = error.cause
    # The product's own errors are written for the user; another's class name is part of what it says.
    name, _, message = str(error.message).strip().partition(": ")
    if error.cls_name == "Failure" or name.startswith(("rowledger.", "resources.")):
        return message
    if error.cls_name in ("DagsterExecutionInterruptedError", "KeyboardInterrupt"):
        return "the run was interrupted"
    return f"{event.step_key or 'the run'} failed: {error.cls_name}: {message}"
