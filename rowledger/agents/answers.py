"""The forms in which models answer. The schema sent and the instructions for its fields both come from here."""

from collections.abc import Iterator
from typing import Any, Literal, get_args

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from rowledger.agents.spans import write_spans
from rowledger.core.records import RowKey
from rowledger.tables.rows import LINKABLE, Role


class RowRef(BaseModel):
    table_idx: int = Field(description="The row's table_idx, as given.")
    row_idx: int = Field(description="The row's row_idx, as given.")


class LineAnswer(BaseModel):
    journal_idx: int = Field(description="The journal line's journal_idx, as given.")
    label: list[RowRef] = Field(description="The rows that the line was booked from; empty if no rows explain it.")

    @property
    def keys(self) -> tuple[RowKey, ...]:
        return tuple(sorted({RowKey(row.table_idx, row.row_idx) for row in self.label}))


class Answer(BaseModel):
    lines: list[LineAnswer] = Field(description="One entry for each journal line that was asked about.")


def _untitled(schema: dict[str, Any]) -> None:
    for each in (schema, *schema["properties"].values()):
        each.pop("title", None)


class _Brief(BaseModel):
    """Format 2. Its fields are explained once, in `BOOKING`, and the schema that is sent repeats none of that."""

    model_config = ConfigDict(json_schema_extra=_untitled, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _from_code(cls, given: Any) -> Any:
        """Code has rows as pairs or in the form of format 1, and may leave out a list that is empty."""
        if not isinstance(given, dict):
            return given
        given = {"shares": [], "facts": [], "misread": [], "amount": "", "rows": given.get("label")} | given
        if isinstance(given["rows"], list):
            try:
                pairs = [(x["table_idx"], x["row_idx"]) if isinstance(x, dict) else x for x in given["rows"]]
                given["rows"] = write_spans(pairs)
            except (KeyError, TypeError):
                raise ValueError("rows are text such as 0:1-4,7") from None
        return given


class Shared(_Brief):
    rows: str
    part: str


class LineBooking(_Brief):
    journal_idx: int
    rows: str
    shares: list[Shared]


class Said(_Brief):
    text: str
    kind: Literal["account", "department"]
    value: str


class Misreading(_Brief):
    row: str
    role: Literal["item", "tax", "withholding", "rounding", "summary"]
    amount: str

    @field_validator("role", mode="before")
    @classmethod
    def _bills_nothing(cls, role: Any) -> Any:
        """A model may name any role that it was shown. Those that cannot be linked all come to the same."""
        return Role.SUMMARY.value if role in list(Role) and role not in LINKABLE else role


class Booking(_Brief):
    lines: list[LineBooking]
    facts: list[Said]
    misread: list[Misreading]


class _Numbered(_Brief):
    invoice: int


class InvoiceBooking(Booking, _Numbered):
    pass


class Bookings(_Brief):
    invoices: list[InvoiceBooking]


def by_invoice(answer: Answer | Booking | Bookings, count: int) -> list[Answer | Booking]:
    """For each of a request's invoices, which are numbered from 1. One that is left out has no lines."""
    if not isinstance(answer, Bookings):
        return [answer]
    parts = ([each for each in answer.invoices if each.invoice == number] for number in range(1, count + 1))
    return [
        Booking.model_validate(
            {name: [x for each in own for x in getattr(each, name)] for name in Booking.model_fields}
        )
        for own in parts
    ]


BOOKING = """\
Answer in JSON: {"lines":[{"journal_idx":0,"rows":"0:1-4,7 1:2","shares":[{"rows":"0:9","part":"1/3"}]}],\
"facts":[{"text":"K-12","kind":"department","value":"Sales"}],"misread":[{"row":"0:5","role":"item","amount":"980"}]}
rows: table:numbers, taken whole; "" for none. part: 1/3, 30% or an amount, signed as the row is; or the word value, \
rows or units, to spread it in that proportion to each line's whole rows. facts: codes or names in rows that mean an \
account or department. misread: rows that we got wrong, as item, tax, withholding, rounding or summary (not billed)."""
_SEVERAL = """\
That is one invoice's answer. Here are several, each with its own rows and lines; one may help with another. \
Answer them all: {"invoices":[{"invoice":1,"lines":[],"facts":[],"misread":[]}]}"""


class Objection(BaseModel):
    journal_idx: int = Field(description="The line whose rows are wrong.")
    reason: str = Field(description="Which rows do not belong or are missing, and why, in one or two sentences.")


class Review(BaseModel):
    objections: list[Objection] = Field(description="One entry for each wrong line; empty if all look right.")


class Diagnosis(BaseModel):
    explanation: str = Field(description="Why the answer differs from the true one, in at most three sentences.")


def field_instructions(schema: type[BaseModel]) -> str:
    """The schema in words, for an agent and for servers that do not show the model its schema."""
    if schema is Booking:
        return BOOKING
    if schema is Bookings:
        return f"{BOOKING}\n{_SEVERAL}"
    return "\n".join(["The answer is one JSON object with these fields:", *_fields(schema, "")])


def _fields(schema: type[BaseModel], indent: str) -> Iterator[str]:
    for name, field in schema.model_fields.items():
        inner = get_args(field.annotation)
        kind = "list of objects" if inner else getattr(field.annotation, "__name__", "")
        yield f"{indent}- {name} ({kind}): {field.description}"
        if inner:
            yield from _fields(inner[0], indent + "  ")
