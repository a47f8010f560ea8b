"""Assets, resources, jobs, schedule and sensors for one store."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import dagster as dg

import assets
from assets import evaluation, labelling, monitoring, publishing, reading, review, training
from assets.on_request import ON_REQUEST
from assets.upstream import Upstream, source_files_from
from pipelines.automation import failed_runs_sensor, new_files_sensor, nightly_schedule
from pipelines.lifecycle import SECTIONS, STORE, Terminal, run_resource, setup_resource
from resources.configurable import (
    AlertsResource,
    ExecutorResource,
    InputResource,
    ModelResource,
    SectionResource,
    StoreResource,
)
from resources.settings import Settings, load_settings
from resources.store import Store
from rowledger.core.errors import RowledgerError
from rowledger.read_options import TableName

JOB = "label_invoices"
_NIGHTLY = (reading, review, labelling, evaluation, monitoring, publishing, training)
_KINDS: tuple[Any, ...] = (InputResource, ModelResource, ExecutorResource, AlertsResource)


def load_definitions(
    store: StoreResource,
    *,
    input: InputResource | None = None,
    models: ModelResource | None = None,
    executor: ExecutorResource | None = None,
    alerts: AlertsResource | None = None,
    invoice_rows: Upstream | None = None,
    journal_lines: Upstream | None = None,
) -> dg.Definitions:
    """All of rowledger, to merge with your own definitions. A resource that is left out follows `rowledger.toml`.

    `invoice_rows` and `journal_lines` are assets of yours that hold those tables, as Polars or pandas frames.
    """
    tables: dict[TableName, Upstream | None] = {"invoice_rows": invoice_rows, "journal_lines": journal_lines}
    upstream = {name: each for name, each in tables.items() if each is not None}
    return _definitions(store, (input, models, executor, alerts), upstream)


def build_definitions(store: Store) -> dg.Definitions:
    """rowledger's own code location, in which Materialize also keeps to one process."""
    own = _definitions(StoreResource(path=str(store.path)), (None,) * len(SECTIONS))
    return dg.Definitions.merge(own, dg.Definitions(executor=dg.in_process_executor))


def nightly_job(store: Store, settings: Settings, terminal: Terminal) -> dg.JobDefinition:
    """The job alone, for the command line: the assets that run on request are slow to import."""
    resources = _resources(StoreResource(path=str(store.path)), (None,) * len(SECTIONS), settings, terminal)
    return dg.Definitions(
        assets=dg.load_assets_from_modules(_NIGHTLY),
        asset_checks=dg.load_asset_checks_from_modules(_NIGHTLY),
        jobs=[_job(dg.AssetSelection.all())],
        # No asset has a value to keep, and the default manager is slow to import.
        resources=resources | {"io_manager": dg.mem_io_manager},
    ).resolve_job_def(JOB)


def _definitions(
    resource: StoreResource,
    given: tuple[SectionResource | None, ...],
    upstream: Mapping[TableName, Upstream] | None = None,
) -> dg.Definitions:
    """The store's settings are read when a run starts; only those of `[schedule]` take effect here."""
    from assets.diagrams import read_charts
    from assets.experiments import compare_methods
    from assets.paper import evaluate_paper
    from assets.research import fill_vendor_list

    store = Store(Path(resource.path.get_value("") or "" if isinstance(resource.path, dg.EnvVar) else resource.path))
    try:
        settings = load_settings(store.settings_file)
        nightly_schedule(JOB, store, settings.schedule)
    except RowledgerError:
        settings = Settings()  # The run will say what is wrong, where a code location that fails to load says nothing.
    every = [each for each in dg.load_assets_from_package_module(assets) if isinstance(each, dg.AssetsDefinition)]
    if upstream:
        every = [source_files_from(upstream) if each.keys == reading.source_files.keys else each for each in every]
    keys = {key for each in every for key in each.keys}
    nightly = _job(dg.AssetSelection.assets(*sorted(keys)) - ON_REQUEST)
    jobs = [nightly, compare_methods, evaluate_paper, fill_vendor_list, read_charts]
    return dg.Definitions(
        assets=every,
        asset_checks=dg.load_asset_checks_from_package_module(assets),
        jobs=jobs,
        schedules=[nightly_schedule(JOB, store, settings.schedule)],
        sensors=[
            new_files_sensor(JOB, is_on=settings.schedule.on_new_files),
            failed_runs_sensor({each.name for each in jobs}, keys),
        ],
        resources=_resources(resource, given, settings),
    )


def _job(selection: dg.AssetSelection) -> Any:
    return dg.define_asset_job(
        JOB,
        selection,
        description="Reads what changed, labels it, checks it and publishes a release.",
        # One process holds the store's lock for the whole run, and spreads the work itself.
        executor_def=dg.in_process_executor,
    )


def _resources(
    store: StoreResource,
    given: tuple[SectionResource | None, ...],
    settings: Settings,
    terminal: Terminal | None = None,
) -> dict[str, Any]:
    sections = [own or _following(kind, settings) for kind, own in zip(_KINDS, given, strict=True)]
    return {
        STORE: store,
        **dict(zip(SECTIONS, sections, strict=True)),
        "setup": setup_resource(terminal),
        "run": run_resource(terminal),
    }


def _following(kind: type[SectionResource], settings: Settings) -> SectionResource:
    """A resource with no field set, whose page shows what the file says.

    As values they would be copied into the launchpad, and win over the file long after it has changed.
    """
    values = getattr(settings, kind.section).model_dump(mode="json", include=set(kind.model_fields))
    if values.get("webhook_url"):
        values["webhook_url"] = "(set, and secret)"
    shown = "".join(f"\n{name}: {'(none)' if value is None else value}" for name, value in values.items())
    text = f"{kind.__doc__}\n\nUnset fields follow `rowledger.toml`, which said at the last reload:\n\n```{shown}\n```"
    described: type[SectionResource] = type(kind.__name__, (kind,), {"__doc__": text, "__module__": kind.__module__})
    return described()
