"""The Dagster code location. `ROWLEDGER_STORE` names its store."""

import os
from pathlib import Path

import dagster as dg

from pipelines.options import DEFAULT_STORE, STORE_VARIABLE
from pipelines.wiring import build_definitions
from resources.store import Store


@dg.definitions
def defs() -> dg.Definitions:
    return build_definitions(Store(Path(os.environ.get(STORE_VARIABLE, DEFAULT_STORE))))
