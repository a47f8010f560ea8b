"""The settings of a store, kept in its `rowledger.toml`."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar
from zoneinfo import ZoneInfo

import tomlkit
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator
from tomlkit.exceptions import TOMLKitError

from rowledger.agents.options import Method, ModelOptions
from rowledger.core.errors import RowledgerError
from rowledger.core.files import replacing
from rowledger.read_options import ReadOptions
from rowledger.research.options import ResearchOptions
from rowledger.results import DEFAULT_THRESHOLD

_Given = TypeVar("_Given", bound=BaseModel)
Share = Annotated[float, Field(ge=0, le=1)]
Overrides = Mapping[str, Mapping[str, Any]]
"""Values by section and name that win over the file's."""


class Section(BaseModel):
    """One table of the file. A misspelt name is an error, not a silent default."""

    model_config = ConfigDict(frozen=True, extra="forbid")


class Input(Section):
    folder: str | None = None
    invoice_rows: str | None = None
    journal_lines: str | None = None
    connection_env: str | None = Field(None, pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")
    wait_seconds: float = Field(60, ge=0)


class Labelling(Section):
    method: Method = Method.SOLVER
    threshold: Share = DEFAULT_THRESHOLD
    batch_size: int = Field(500, ge=2)


class Execution(Section):
    workers: int = Field(1, ge=1)
    dask_scheduler: str | None = None
    database_memory_mb: int = Field(512, ge=128)
    lock_wait_minutes: float = Field(120, ge=0)


class Checks(Section):
    min_jaccard: Share = 0.8
    min_precision: Share = 0.98
    min_recall: Share = 0.6
    back_test: bool = True
    min_paired_share: Share = 0.9
    max_rejected_share: Share = 0.01
    max_accepted_fall: Share = 0.1
    min_lines_for_fall: int = Field(20, ge=1)
    max_idle_days: float = Field(45, ge=0)


class Releases(Section):
    keep: int = Field(10, ge=2)


class Training(Section):
    split: Literal["time", "tenant"] = "time"
    validation_share: float = Field(0.1, ge=0, lt=0.5)
    test_share: float = Field(0.1, ge=0, lt=0.5)
    retrain_share: float = Field(0.25, ge=0)


class Schedule(Section):
    cron: str = "0 2 * * *"
    timezone: str = "Asia/Tokyo"
    nightly: bool = True
    on_new_files: bool = False

    @field_validator("timezone")
    @classmethod
    def _is_zone(cls, name: str) -> str:
        try:
            return ZoneInfo(name).key
        except (KeyError, OSError, ValueError):
            raise ValueError(f"{name!r} is no time zone; write one like Asia/Tokyo") from None


class Alerts(Section):
    webhook_url: str | None = Field(None, pattern=r"^https?://")


class Settings(Section):
    """Every section. docs/commands.md says what each setting does."""

    input: Input = Input()
    reading: ReadOptions = ReadOptions()
    labelling: Labelling = Labelling()
    models: ModelOptions = ModelOptions()
    execution: Execution = Execution()
    checks: Checks = Checks()
    releases: Releases = Releases()
    training: Training = Training()
    schedule: Schedule = Schedule()
    alerts: Alerts = Alerts()
    research: ResearchOptions = ResearchOptions()

    def recorded(self) -> dict[str, Any]:
        """What a release keeps: the sections that shape its content, and none that may hold a secret."""
        return self.model_dump(
            mode="json",
            exclude={"input", "execution", "checks", "releases", "training", "schedule", "alerts", "research"},
        )


def load_settings(path: Path, overrides: Overrides | None = None) -> Settings:
    """The file's settings under the overrides; the defaults where there is no file."""
    try:
        return Settings.model_validate(_merged(path, overrides or {}, "").unwrap())
    except ValidationError as error:
        faults = "; ".join(f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
        raise RowledgerError(f"{path}: {faults}") from None


def validated(kind: type[_Given], given: Mapping[str, Any]) -> _Given:
    """A run's or an experiment's options, or an error that names the first wrong one."""
    try:
        return kind.model_validate(given)
    except ValidationError as error:
        first = error.errors()[0]
        raise RowledgerError(f"{first['loc'][0]}: {first['msg']}, not {first['input']!r}") from None


def combined(*layers: Overrides) -> Overrides:
    """The later wins."""
    sections = {name for layer in layers for name in layer}
    return {name: {key: value for layer in layers for key, value in layer.get(name, {}).items()} for name in sections}


def spending_cap(max_cost: float | None) -> Overrides:
    """None leaves the file's cap in force."""
    return {} if max_cost is None else {"models": {"max_cost": max_cost}}


def save_settings(path: Path, overrides: Overrides) -> None:
    """Write the overrides into the file, and keep the user's comments."""
    # Consent to run without a sandbox holds for one run.
    kept = {name: {k: v for k, v in each.items() if k != "allow_unsandboxed"} for name, each in overrides.items()}
    text = tomlkit.dumps(_merged(path, kept, _template()))
    with replacing(path) as draft:
        draft.touch(mode=path.stat().st_mode if path.exists() else 0o666)
        draft.write_text(text, encoding="utf-8")


def _merged(path: Path, overrides: Overrides, otherwise: str) -> tomlkit.TOMLDocument:
    try:
        document = tomlkit.parse(path.read_text(encoding="utf-8-sig") if path.exists() else otherwise)
    except (TOMLKitError, UnicodeDecodeError) as error:
        raise RowledgerError(f"{path}: {error}") from None
    for section, values in overrides.items():
        table = document.setdefault(section, tomlkit.table())
        if not isinstance(table, dict):
            raise RowledgerError(f"{path}: {section} must be a table, written [{section}]")
        table.update(values)
    return document


def _template() -> str:
    """Defaults are commented out, so that a store follows them when a later version improves one."""
    lines = ["# The settings of this store, with the defaults commented out. docs/commands.md explains them."]
    for section, values in Settings().model_dump(mode="json", exclude_none=True).items():
        lines += ["", f"[{section}]", *_commented(values)]
    return "\n".join(lines) + "\n"


def _commented(values: dict[str, Any], prefix: str = "") -> Iterator[str]:
    for name, value in values.items():
        if isinstance(value, dict):
            yield from _commented(value, f"{prefix}{name}.")
        else:
            yield f"# {prefix}{name} = {tomlkit.item(value).as_string()}"
