"""A store's model settings and its cache of replies."""

from pathlib import Path

from resources.settings import Settings
from resources.store import Store
from rowledger.agents.options import Method, ModelOptions
from rowledger.agents.prompts import load_prompt
from rowledger.core.cache import fingerprint

MODEL_CODE = (
    "rowledger.agents.labeller.ModelLabeller",
    "rowledger.llm.client.ModelClient",
    "rowledger.agents.worker.main",
)
"""What shapes a model's answers, though it is passed in or runs in the sandbox."""


def reply_cache(store: Store) -> Path:
    return store.cache_dir / "models"


def located(store: Store, prompt: str) -> str:
    """A prompt file's path counts from the store, since the schedule runs in no particular folder."""
    return str(store.path / prompt) if (store.path / prompt).is_file() else prompt


def model_options(store: Store, settings: Settings) -> ModelOptions:
    return settings.models.model_copy(update={"prompt": located(store, settings.models.prompt)})


def answer_key(options: ModelOptions) -> str:
    """Changes with whatever would make the model's answers differ."""
    from rowledger.agents.answers import Answer, Booking, Bookings, Review
    from rowledger.llm.service import Endpoint

    # A schema carries its class's docstring to the model.
    schemas = [each.model_json_schema() for each in (Answer, Booking, Bookings, Review)]
    return fingerprint(options.shaping(), schemas, load_prompt(options.prompt), Endpoint.from_environment(options))


def check_setup(store: Store, settings: Settings) -> None:
    """Raise, without a request, if the method or the vision model lacks its key, price, prompt or sandbox."""
    model, method = settings.reading.paper.vision_model, settings.labelling.method
    if not model and method is Method.SOLVER:
        return
    from rowledger.llm.client import ModelClient

    if model:
        with ModelClient(settings.models) as client:
            client.require_price(model.name)
    if method is not Method.SOLVER:
        from rowledger.agents.labeller import ModelLabeller

        with ModelClient(settings.models) as client:
            ModelLabeller(client, method, model_options(store, settings))
