"""A store's model settings and its cache of replies."""

from pathlib import Path

from resources.settings import Settings
from resources.store import Store
from rowledger.agents.options import Method, ModelOptions


def reply_cache(store: Store) -> Path:
    return store.cache_dir / "models"


def model_options(store: Store, settings: Settings) -> ModelOptions:
    """A prompt file's path counts from the store, since the schedule runs in no particular folder."""
    file = store.path / settings.models.prompt
    return settings.models.model_copy(update={"prompt": str(file)}) if file.is_file() else settings.models


def check_setup(store: Store, settings: Settings) -> None:
    """Raise, without a request, if the method lacks its key, price, prompt or sandbox."""
    if (method := settings.labelling.method) is not Method.SOLVER:
        from rowledger.agents.client import ModelClient
        from rowledger.agents.consultant import Consultant

        with ModelClient(settings.models) as client:
            Consultant(client, method, model_options(store, settings))
