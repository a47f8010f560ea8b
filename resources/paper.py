"""Reading PDFs and images with a store's settings, cache and vision model."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import cache
from typing import BinaryIO

from resources.models import reply_cache
from resources.settings import Settings, load_settings
from resources.store import Store
from rowledger.readers.files import Input
from rowledger.reading import Codes, ReadOptions, read_file


def read_options(store: Store, settings: Settings) -> ReadOptions:
    """A cache folder's path counts from the store, since the schedule runs in no particular folder."""
    paper = settings.reading.paper
    cache_dir = store.path / paper.cache_dir if paper.cache_dir else store.cache_dir / "paper"
    return settings.reading.model_copy(update={"paper": paper.model_copy(update={"cache_dir": cache_dir})})


def read_as_run_would(
    store: Store, name: str, stream: BinaryIO, note: Callable[[str], None], codes: Codes | None = None
) -> Iterator[Input]:
    """One file's records. `note` hears what the vision model cost, if it was asked."""
    from rowledger.llm.client import ModelClient
    from rowledger.readers.paper.vision import Vision

    settings = load_settings(store.settings_file)
    with ExitStack() as closing:
        vision = Vision(cache(lambda: closing.enter_context(ModelClient(settings.models, reply_cache(store)))))
        yield from read_file(name, stream, read_options(store, settings), codes=codes, vision=vision)
    for line in vision.report():
        note(line)
