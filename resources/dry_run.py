"""What a run would spend on a model, worked out on a copy of the store's finished work."""

import shutil
import tempfile
from pathlib import Path

from resources.choice import Choice
from resources.models import model_options, reply_cache
from resources.run import open_run
from resources.settings import Overrides, combined, load_settings
from resources.steps import labelling, listing, models, pairing, publishing, reading, rows, scope
from resources.store import Store
from rowledger.agents.options import Method
from rowledger.agents.usage import estimate
from rowledger.core.errors import RowledgerError
from rowledger.llm.usage import Usage


def estimate_run(store: Store, overrides: Overrides, *, full: bool = False, choice: Choice | None = None) -> Usage:
    """Reads and solves, but sends nothing, publishes nothing and saves no setting."""
    store.refuse_if_newer()
    settings = load_settings(store.settings_file, combined(overrides, choice.overrides() if choice else {}))
    if settings.labelling.method is Method.SOLVER:
        raise RowledgerError("--dry-run estimates what a model would cost, so it needs a --method that uses one")
    options = model_options(store, settings)
    if settings.reading.paper.vision_model:
        raise RowledgerError("a dry run cannot read invoices with reading.paper.vision_model set, as that costs money")
    with tempfile.TemporaryDirectory(prefix="rowledger-") as folder:
        copy = _copy(store, Store(Path(folder)), settings.execution.lock_wait_minutes)
        overrides = {**overrides, "models": {**overrides.get("models", {}), "prompt": options.prompt}}
        with open_run(copy, overrides, full=full, choice=choice) as run:
            executor = run.executor
            listing.list_files(run)
            reading.read_files(run, executor)
            pairing.pair_tenants(run, executor)
            publishing.require_documents(run)
            rows.read_rows(run, executor)
            scope.limit_to_chosen(run, may_ask=False)
            labelling.label_documents(run, executor)
            usage = Usage()
            usage.add(estimate(models.due_requests(run), settings.labelling.method, options, reply_cache(store)))
            return usage


def _copy(store: Store, copy: Store, wait_minutes: float) -> Store:
    if store.settings_file.exists():
        with store.locked(wait_minutes):
            shutil.copy(store.settings_file, copy.settings_file)
            copy.work_dir.mkdir()
            for file in store.work_dir.glob("state.duckdb*"):
                shutil.copy(file, copy.work_dir)
    if store.cache_dir.is_dir():
        copy.cache_dir.symlink_to(store.cache_dir)
    return copy
