"""Local workers that get ready while the command imports Dagster, which leaves the other cores idle."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from resources.local_pool import LocalPool
from resources.settings import Overrides, load_settings
from resources.store import Store
from rowledger.core.errors import RowledgerError

FIRST_NEEDED = (
    "resources.steps.reading",
    "resources.steps.pairing",
    "resources.steps.labelling",
    "rowledger.labelling",
    "rowledger.tables.reader",
)


@contextmanager
def head_start(store: Store, overrides: Overrides, *, full: bool) -> Iterator[LocalPool | None]:
    """None for a run that has no local workers, or may be too short to need them."""
    pool = None
    with suppress(RowledgerError, OSError):  # The run reports it, and calls the webhook.
        settings = load_settings(store.settings_file, overrides).execution
        if settings.workers > 1 and not settings.dask_scheduler and (full or not store.dataset.exists()):
            pool = LocalPool(settings.workers, store.scratch_dir)
            pool.warm_up(FIRST_NEEDED)
    try:
        yield pool
    finally:
        if pool:
            pool.shutdown(cancel_futures=True)
