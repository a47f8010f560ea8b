"""The record of asking a model about one invoice."""

from typing import Literal, NamedTuple

from pydantic import Field

from rowledger.agents.claims import Claim, Part
from rowledger.core.records import Record, RowKey
from rowledger.llm.calls import Call, Failure


class Step(Record):
    """One turn. `text` is what was said or run, and `output` what the code printed."""

    kind: Literal["answer", "plan", "code", "feedback", "review"]
    text: str
    output: str = ""
    vote: int = 0


class Insight(NamedTuple):
    """What an answer says beyond its lines: an `account` or `department` of a text, a `way`, or a `misread` row."""

    kind: str
    subject: str
    value: str


class Transcript(Record):
    """`answers` have passed the verifier, and `refused` have not. A failure can come after some lines have passed."""

    document_id: str
    asked: tuple[int, ...]
    answers: dict[int, tuple[RowKey, ...]] = Field(default_factory=dict)
    shares: dict[int, tuple[Part, ...]] = Field(default_factory=dict)
    """What some of the answers have besides whole rows."""
    insights: tuple[Insight, ...] = ()
    refused: dict[int, tuple[RowKey, ...]] = Field(default_factory=dict)
    is_doubted: bool = False
    """Whether it came in a request whose exams were failed."""
    failure: Failure | None = None
    detail: str = ""
    steps: tuple[Step, ...] = ()
    calls: tuple[Call, ...] = ()
    """The calls about several invoices are in the first one's transcript alone."""
    seconds: float = 0.0

    @property
    def claims(self) -> dict[int, Claim]:
        return {line: Claim(rows, self.shares.get(line, ())) for line, rows in self.answers.items()}
