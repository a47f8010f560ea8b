"""`rowledger run`."""

from pathlib import Path
from typing import Any

import click

from pipelines.model_options import METHODS, UNSANDBOXED_HELP
from pipelines.options import store_option
from resources.collector import lasting
from rowledger.llm import DEFAULT_MODEL


@click.command()
@click.argument("input_dir", required=False)
@store_option
@click.option("--method", type=click.Choice(METHODS), help="What proposes the links.  [default: solver]")
@click.option("--model", help=f"The model, or Azure deployment, of a method that uses one.  [default: {DEFAULT_MODEL}]")
@click.option("--max-cost", type=click.FloatRange(min=0), help="The most that one run may spend on models.")
@click.option("--dry-run", is_flag=True, help="Estimate what the model would cost; send and change nothing.")
@click.option("--allow-unsandboxed", is_flag=True, default=None, help=UNSANDBOXED_HELP)
@click.option("--threshold", type=click.FloatRange(0, 1), help="The confidence from which a link is accepted.")
@click.option("--tenant", help="The tenant of files that name none and lie in no tenant's subfolder.")
@click.option("--workers", type=click.IntRange(min=1), help="Local processes to spread the work over.  [default: 1]")
@click.option("--dask-scheduler", metavar="ADDRESS", help="Spread the work over this Dask cluster; '' stops that.")
@click.option("--full", is_flag=True, help="Forget all finished work, and rebuild as a fresh store would.")
@click.option("--only-tenant", "tenants", metavar="NAME", multiple=True, help="Label only this tenant. Repeatable.")
@click.option("--from-month", metavar="YYYY-MM", help="Label only the invoices issued from this month on.")
@click.option("--to-month", metavar="YYYY-MM", help="Label only the invoices issued up to and in this month.")
@click.option("--once", is_flag=True, help="Use the options for this run only, and save none.")
def run(input_dir: str | None, store_dir: Path, full: bool, dry_run: bool, once: bool, **given: Any) -> None:
    """Label a folder of invoices and journals, and publish the dataset.

    INPUT_DIR is a path or an s3:// URL. It and the options that take a value are saved in the store's rowledger.toml,
    so later runs and the nightly schedule use them too. A run for some tenants or months implies --once, and leaves
    the rest of the dataset as it is.
    """
    with lasting():
        from resources.head_start import head_start
        from resources.settings import combined, validated
        from resources.store import Store

    given["tenants"] = list(given["tenants"]) or None
    given = {option: value for option, value in given.items() if value is not None}
    options: dict[str, Any] = {name: given.pop(name) for name in ("tenants", "from_month", "to_month") if name in given}
    unsaved = {}
    if once or options:
        options |= {name: given.pop(name) for name in ("method", "threshold") if name in given}
        unsaved, given = _as_settings(given), {}
    if input_dir is not None:
        given["folder"] = input_dir if not input_dir or "://" in input_dir else str(Path(input_dir).absolute())
    store, overrides = Store(store_dir), _as_settings(given)
    if dry_run:
        from resources.choice import Choice
        from resources.dry_run import estimate_run

        usage = estimate_run(store, combined(overrides, unsaved), full=full, choice=validated(Choice, options))
        click.echo(f"Estimate, if no answer needs feedback: {usage}.")
    else:
        with head_start(store, combined(overrides, unsaved), full=full) as workers:
            with lasting():
                from pipelines.launch import launch

            launch(store, overrides, options | {"full": full}, unsaved, workers)


def _as_settings(given: dict[str, Any]) -> dict[str, dict[str, Any]]:
    overrides: dict[str, dict[str, Any]] = {}
    for option, value in given.items():
        section, name = _SETTINGS[option].split(".")
        overrides.setdefault(section, {})[name] = value
    return overrides


_SETTINGS = {
    "folder": "input.folder",
    "method": "labelling.method",
    "model": "models.model",
    "max_cost": "models.max_cost",
    "allow_unsandboxed": "models.allow_unsandboxed",
    "threshold": "labelling.threshold",
    "tenant": "reading.tenant",
    "workers": "execution.workers",
    "dask_scheduler": "execution.dask_scheduler",
}
