"""Runs the job from the command line, with a progress bar and a summary."""

import logging
import sqlite3
from collections.abc import Mapping
from typing import Any

import click
import dagster as dg
from sqlalchemy.exc import DBAPIError

from pipelines.connections import kept_open
from pipelines.history import Problems, dagster_home, problems_of
from pipelines.lifecycle import Terminal
from pipelines.progress import progress_bar
from pipelines.terminal import printable
from pipelines.wiring import nightly_job
from resources.choice import Choice
from resources.inputs import InputFolder
from resources.local_pool import LocalPool
from resources.models import check_setup
from resources.score_reports import METRICS, cause_in_words, interval, largest_causes, sample
from resources.settings import Overrides, combined, load_settings, validated
from resources.store import Release, Store
from resources.webhook import Alarm
from rowledger.core.errors import RowledgerError

_REJECTIONS_SHOWN = 3
_CAUSES_SHOWN = 3


def launch(
    store: Store,
    overrides: Overrides,
    options: Mapping[str, Any] | None = None,
    unsaved: Overrides | None = None,
    workers: LocalPool | None = None,
) -> Release:
    """Materialize every asset and print what came of it. Raises RowledgerError unless a release is published.

    `overrides` become the store's settings, unlike `unsaved`. `options` are the launchpad's.
    """
    before = store.release_numbers()
    with progress_bar() as progress:
        alarm = Alarm(store, progress.note)
        terminal = Terminal(overrides, unsaved or {}, progress, alarm, workers)
        try:
            result, problems = _execute(store, terminal, options or {})
        except (RowledgerError, OSError) as error:
            alarm.ring(None, [str(error)])
            raise
    [links] = result.asset_materializations_for_node("solve")[:1]
    release = store.release()
    click.echo(f"Solved {links.metadata['documents_solved'].value:,} of {release.counts['invoices']:,} invoices.")
    _summarise(store, release)
    for failure in problems.failed_checks:
        click.echo(printable(f"Check failed: {failure}"))
    _tell_estimate(store, release)
    news = "Nothing differs from release" if release.number in before else "Published release"
    click.echo(f"{news} {release.number}: {store.dataset}")
    return release


def _execute(
    store: Store, terminal: Terminal, options: Mapping[str, Any]
) -> tuple[dg.ExecuteInProcessResult, Problems]:
    store.refuse_if_newer()
    choice = validated(Choice, {name: value for name, value in options.items() if name != "full"})
    settings = load_settings(store.settings_file, combined(terminal.overrides, terminal.unsaved, choice.overrides()))
    check_setup(store, settings)
    if not store.settings_file.exists():
        InputFolder(settings.input.folder, store).files()  # A mistyped folder should not leave a store behind.
    config = {
        "resources": {"run": {"config": dict(options)}},
        "loggers": {"console": {"config": {"log_level": "CRITICAL"}}},
    }
    logging.getLogger("dagster").setLevel(logging.CRITICAL)
    try:
        with (
            dg.DagsterInstance.from_config(str(dagster_home(store, terminal.progress.note))) as instance,
            kept_open(instance),
        ):
            job = nightly_job(store, settings, terminal)
            result = job.execute_in_process(config, instance, raise_on_error=False)
            problems = problems_of(instance, result.run_id)
    except (DBAPIError, sqlite3.Error) as error:
        cause = getattr(error, "orig", error)
        raise RowledgerError(f"the run history in {store.dagster_home} cannot be written: {cause}") from None
    if not result.success:
        raise RowledgerError("\n".join([*problems.errors, *problems.failed_checks]) or "the run was interrupted")
    return result, problems


def _tell_score(title: str, score: Mapping[str, Any]) -> None:
    known = [name for name in METRICS if score[name] is not None]
    click.echo(f"{title}: {', '.join(f'{name} {score[name]:.3f}' for name in known) or 'no links to count'}.")
    if known:
        click.echo(f"  95% intervals: {', '.join(interval(score, name) for name in known)}; from {sample(score)}.")


def _tell_estimate(store: Store, release: Release) -> None:
    for score in release.scores:
        if score["size"] == "all" and score["source"] == "estimate":
            _tell_score("Estimated", score)
    with store.open_release(release.number) as database:
        causes = [each for each in largest_causes(database, "recall", _CAUSES_SHOWN) if each["lost_links"]]
    if causes:
        click.echo("The largest causes of lost links; the view losses has all:")
    for cause in causes:
        click.echo(printable(f"  {cause['lost_links']:,} at {cause_in_words(cause)}"))


def _summarise(store: Store, release: Release) -> None:
    counts = release.counts
    click.echo(
        "Journal lines: {accepted_lines:,} accepted, {ambiguous_lines:,} ambiguous, "
        "{unexplained_lines:,} unexplained.\n"
        "Links: {accepted_links:,} accepted of {links:,}.".format(**counts)
    )
    if counts.get("shares"):
        click.echo("Shares: {accepted_shares:,} accepted of {shares:,}.".format(**counts))
    for score in release.scores:
        if score["size"] == "all" and score["source"] != "estimate":
            _tell_score(f"Against {score['source']}", score)
    if counts["unpaired_vouchers"] or counts["unpaired_invoices"]:
        click.echo(
            "Unpaired: {unpaired_vouchers:,} in the view unpaired_vouchers, "
            "{unpaired_invoices:,} in unpaired_invoices.".format(**counts)
        )
    if count := counts["rejected_inputs"]:
        click.echo(f"{count:,} input{' was' if count == 1 else 's were'} set aside; the view rejected_inputs has all:")
        with store.open_release(release.number) as database:
            for source_file, line_number, reason in database.rows("queries/first_rejections", count=_REJECTIONS_SHOWN):
                click.echo(printable(f"  {source_file}{f':{line_number}' if line_number else ''}: {reason}"))
