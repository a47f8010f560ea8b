"""The two resources that the assets use, made from those that a team sets. They open a run and report its end."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import dagster as dg

from pipelines.automation import nightly_schedule
from pipelines.history import REPORTED, report_problems
from resources.choice import Choice
from resources.local_pool import LocalPool
from resources.run import Progress, Run, open_run
from resources.settings import Overrides, combined, validated
from resources.setup import Setup
from resources.store import Store
from resources.webhook import Alarm
from rowledger.agents.options import Method
from rowledger.core.errors import RowledgerError

STORE = "rowledger_store"
SECTIONS = ("rowledger_input", "rowledger_models", "rowledger_executor", "rowledger_alerts")

_OPTIONS = {
    "tenants": dg.Field([str], [], description="Label only these. The others stay in the dataset as they are."),
    "from_month": dg.Field(dg.Noneable(str), None, description="Label only invoices issued from this month: 2025-04."),
    "to_month": dg.Field(dg.Noneable(str), None, description="Label only invoices issued up to and in this month."),
    "full": dg.Field(bool, False, description="Forget finished work first: all, or that of the tenants and months."),
    "method": dg.Field(
        dg.Noneable(dg.Enum("LabellingMethod", [dg.EnumValue(each.value) for each in Method])),
        None,
        description="What proposes the links, in place of `labelling.method`.",
    ),
    "threshold": dg.Field(
        dg.Noneable(float), None, description="The confidence that accepts a link, in place of `labelling.threshold`."
    ),
}


@dataclass(frozen=True, slots=True)
class Terminal:
    """What the command line brings to a run: its options, saved and not, its progress bar, alarm and workers."""

    overrides: Overrides
    unsaved: Overrides
    progress: Progress
    alarm: Alarm
    workers: LocalPool | None = None


class _LoggedProgress(Progress):
    def __init__(self, log: logging.Logger) -> None:
        self._log = log

    def start(self, step: str, total: int) -> None:
        if total:
            self._log.info(f"{step}: {total:,}")

    def note(self, message: str) -> None:
        self._log.warning(message)

    def tell(self, message: str) -> None:
        self._log.info(message)


def setup_resource(terminal: Terminal | None) -> dg.ResourceDefinition:
    @dg.resource(required_resource_keys={STORE, *SECTIONS})
    def setup(context: dg.InitResourceContext) -> Iterator[Setup]:
        """Puts the `rowledger_` resources together, and calls the webhook when the run has ended badly."""
        if context.instance is None or context.run is None or context.log is None:
            raise RowledgerError("rowledger's assets can only be used in a Dagster run")
        store = Store(Path(getattr(context.resources, STORE).path))
        overrides = combined(*(getattr(context.resources, key).overrides() for key in SECTIONS))
        progress = terminal.progress if terminal else _LoggedProgress(context.log)
        alarm = terminal.alarm if terminal else Alarm(store, progress.note, overrides["alerts"].get("webhook_url"))
        try:
            yield Setup(store, overrides, progress, alarm)
        finally:
            report_problems(context.instance, context.run.run_id, alarm)

    return setup


def run_resource(terminal: Terminal | None) -> dg.ResourceDefinition:
    @dg.resource(config_schema=_OPTIONS, required_resource_keys={"setup"})
    def run(context: dg.InitResourceContext) -> Iterator[Run]:
        """The store, locked for the run, with its working database. Its config holds for one run."""
        setup: Setup = context.resources.setup
        options = dict(context.resource_config)
        try:
            setup.store.refuse_if_newer()
            nightly_schedule("any", setup.store, setup.settings().schedule)  # A bad cron line left it at its default.
            with open_run(
                setup.store,
                terminal.overrides if terminal else None,
                full=options.pop("full"),
                progress=setup.progress,
                unsaved=terminal.unsaved if terminal else setup.overrides,
                choice=validated(Choice, options),
                run_id=context.run.run_id if context.run else None,
            ) as opened:
                opened.started_workers = terminal.workers if terminal else None
                if context.instance:
                    _take_over(opened, context.instance, setup.alarm)
                yield opened
                if context.instance:
                    failures = context.instance.all_logs(opened.id, of_type=dg.DagsterEventType.STEP_FAILURE)
                    opened.database.is_suspect = bool(failures)
        except Exception as error:
            # Dagster records a resource's failure only after the others have ended.
            setup.alarm.problems.append(str(error))
            raise

    return run


def _take_over(run: Run, instance: dg.DagsterInstance, alarm: Alarm) -> None:
    """Mark the lock's last holder as failed if it died, as it would show as running for ever."""
    last = instance.get_run_by_id(run.last_holder) if run.last_holder not in (None, run.id) else None
    if last and not last.is_finished:
        instance.add_run_tags(last.run_id, {REPORTED: "true"})
        instance.report_run_failed(last, "The run's process ended without a word.")
        alarm.problems.append(f"run {last.run_id} was killed; this run carried on from it")
