"""How an asset takes its step, and says what came of it."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import dagster as dg

from assets.metadata import described, summary_of
from resources.run import Run
from resources.steps import order
from rowledger.core.errors import RowledgerError


@contextmanager
def explained() -> Iterator[None]:
    """An expected failure heads the run's page with its message, where another has only a stack trace."""
    try:
        yield
    except RowledgerError as error:
        raise dg.Failure(str(error), allow_retries=False) from None


def make(context: dg.AssetExecutionContext, run: Run, step: order.Step) -> order.Figures:
    with explained():
        return order.take(run, step, {key.to_user_string() for key in selected_assets(context)})


def require(run: Run, step: order.Step) -> order.Figures:
    with explained():
        return order.require(run, step)


def selected_assets(context: dg.AssetExecutionContext) -> set[dg.AssetKey]:
    """Of the whole run."""
    return set(context.job_def.asset_layer.selected_asset_keys)


def summary(run: Run, step: order.Step, relation: str) -> dict[str, Any]:
    """It is worked out again only after the step that writes the relation has had work."""
    found: dict[str, Any] = run.notes.recall(
        f"summary of {relation}", order.version(run, step), lambda: summary_of(run.database, relation)
    )
    return found


def result(
    run: Run,
    step: order.Step,
    relation: str,
    figures: Mapping[str, Any],
    *,
    key: str | None = None,
) -> dg.MaterializeResult[None]:
    """The data version follows the contents, so that what is downstream turns stale in the UI only when they change."""
    found = summary(run, step, relation)
    return dg.MaterializeResult(
        asset_key=key, data_version=dg.DataVersion(found["version"]), metadata=described(found, figures)
    )
