"""The settings of the model methods: the `[models]` section of rowledger.toml."""

from enum import StrEnum
from typing import Any

from pydantic import Field

from rowledger.agents.prompts import Prompt
from rowledger.llm import DEFAULT_MODEL
from rowledger.llm.calls import ClientOptions, Effort, Model, Options, Verbosity

_SAME_ANSWERS = {"max_cost", "prices", "parallel", "retries", "invoice_seconds", "trace_content", "sandbox", "prompt"}
"""Settings whose change is no reason to ask again. A prompt counts by its text."""
_MOST_ROOM = 4


class Method(StrEnum):
    """What proposes the links."""

    SOLVER = "solver"
    LLM = "llm"
    AGENT = "agent"
    SOLVER_LLM = "solver+llm"
    SOLVER_AGENT = "solver+agent"

    @property
    def proposer(self) -> str:
        """What the links that a model proposes are marked with."""
        return self.rpartition("+")[2]

    @property
    def is_alone(self) -> bool:
        """Whether the model is asked about every line, and told nothing of what the solver found."""
        return not self.startswith("solver")


class SandboxOptions(Options):
    """Where the agent's code runs."""

    memory_mb: int = Field(1024, ge=256)
    step_seconds: float = Field(60, gt=0)
    parallel: int = Field(16, ge=1)
    """Agents at once. Each has a process of its own."""
    command: tuple[str, ...] = ()
    """In place of bubblewrap: a command that runs `python -m rowledger.agents.worker` in a container."""


class ModelOptions(ClientOptions):
    """docs/models.md says what each setting does."""

    model: str = Field(DEFAULT_MODEL, min_length=1)
    validator_model: str | None = Field(None, min_length=1)
    finalizer_model: str | None = Field(None, min_length=1)
    effort: Effort | None = None
    verbosity: Verbosity | None = None
    max_output_tokens: int = Field(16_000, ge=16)
    prompt: str = "guided-v2"
    feedback_rounds: int = Field(2, ge=0, le=10)
    votes: int = Field(1, ge=1, le=25)
    parallel: int = Field(100, ge=1, le=100)
    request_invoices: int = Field(32, ge=1, le=100)
    invoice_seconds: float = Field(180, gt=0, le=86_400)
    max_steps: int = Field(10, ge=1)
    planning_interval: int = Field(4, ge=0)
    sandbox: SandboxOptions = SandboxOptions()
    allow_unsandboxed: bool = Field(False, exclude=True)

    def shaping(self) -> dict[str, Any]:
        """The settings that make a model's answers differ, but for the prompt."""
        return self.model_dump(exclude=_SAME_ANSWERS)

    def most_invoices(self, method: Method, prompt: Prompt) -> int:
        """In one request."""
        return self.request_invoices if prompt.is_brief and not method.is_alone else 1

    def for_invoices(self, count: int) -> "ModelOptions":
        """With the time and the length of reply that a request about so many may take."""
        limits = ("invoice_seconds", "max_output_tokens")
        return self.model_copy(update={name: getattr(self, name) * min(count, _MOST_ROOM) for name in limits})

    def named(self, name: str | None) -> Model:
        """A role's model; the proposer's if the role has none."""
        return Model(
            name=name or self.model,
            effort=self.effort,
            verbosity=self.verbosity,
            max_output_tokens=self.max_output_tokens,
        )
