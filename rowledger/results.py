"""What labelling yields for a document."""

from decimal import Decimal
from enum import StrEnum

from pydantic import AliasChoices, Field

from rowledger.core.records import Record, RowKey

DEFAULT_THRESHOLD = 0.95
UNPRINTED = "unprinted"


class Status(StrEnum):
    """A line is accepted when all its links are. A link is never unexplained."""

    ACCEPTED = "accepted"
    AMBIGUOUS = "ambiguous"
    UNEXPLAINED = "unexplained"


class Reason(StrEnum):
    """Why a line is not accepted."""

    TIE = "tie"
    """Another set of rows explains it about as well."""
    WEAK_EVIDENCE = "weak_evidence"
    """The sum matches, but it could be an accident."""
    WORK_LIMIT = "work_limit"
    """The search ran out of work, so the answer may not be the only one."""
    UNPROVEN_AMOUNT = "unproven_amount"
    """A row was read from an image and no arithmetic confirms its amount."""
    APPORTIONED = "apportioned"
    """It seems to take shares of rows (按分), but too little confirms how they were shared."""
    LOST_ROW = "lost_row"
    """It adds up only with an amount that the subtotal holds and no row prints."""
    NO_MATCH = "no_match"
    """No free rows add up to it under any tax rule."""
    NO_ROWS = "no_rows"
    """No billed row was found on the invoice."""
    TOO_LARGE = "too_large"
    """The invoice is past a limit on rows, lines or amounts."""


class Link(Record):
    """One row that a line was booked from."""

    table_idx: int
    row_idx: int
    status: Status
    confidence: float
    method: str = "solver"

    @property
    def key(self) -> RowKey:
        return RowKey(self.table_idx, self.row_idx)


class Share(Link):
    """A row of which a line took a part."""

    share: Decimal
    """That part, as an amount of the printed row."""
    rule: str = ""
    """How the row was shared, and which line took what rounding left, as in `value/largest`."""


class Portion(Record):
    """An amount of a printed row."""

    row: RowKey
    share: Decimal


class Citation(Record):
    """A record of a company list that a linked row names, and the account or department that it gives."""

    row: RowKey
    source_file: str
    line_number: int | None = None
    key: str
    value: str
    is_overruled: bool = False
    """The books have the row elsewhere."""


class Rival(Record):
    """Another set of rows that adds up to the line; `odds` is how likely it is against the answer's 1."""

    rows: tuple[RowKey, ...]
    odds: float


class LineResult(Record):
    """The outcome for one journal line."""

    journal_idx: int
    status: Status
    reason: Reason | None = None
    answer: tuple[RowKey, ...] = ()
    """The likeliest set of rows, which the verifier has added up."""
    links: tuple[Link, ...] = ()
    """The rows of `answer` that are more likely right than wrong: all of them, if the line is accepted."""
    portions: tuple[Portion, ...] = ()
    """The parts of rows that the verifier added to `answer`."""
    shares: tuple[Share, ...] = ()
    """To `portions` what `links` are to `answer`."""
    tax_rule: str | None = None
    """`UNPRINTED` for an accepted line that has nothing printed behind it."""
    arithmetic: str = ""
    """For example `4,870 + 1,995 = 6,865, × 1.10 rounded down = 7,551`."""
    rivals: tuple[Rival, ...] = ()
    citations: tuple[Citation, ...] = ()

    @property
    def all_links(self) -> tuple[Link, ...]:
        return (*self.links, *self.shares)

    @property
    def portion_of(self) -> dict[RowKey, Decimal]:
        return {each.row: each.share for each in self.portions}


class CodedRow(Record):
    """A row whose line is all but certain, and how likely the line's account and department are to be its own."""

    row: RowKey
    journal_idx: int
    account: float
    department: float


class Observed(Record):
    """What a labelled document shows about its tenant's books."""

    rows: tuple[CodedRow, ...] = ()
    habits: dict[str, float] = Field(default_factory=dict)
    tax_rules: dict[str, float] = Field(default_factory=dict)
    ways: dict[str, float] = Field(default_factory=dict)
    """The probability of each way of sharing rows, by the name that `matching.sharing.names` gives it."""
    destinations: dict[str, float] = Field(default_factory=dict)
    """Where the columns that are booked apart went, named in the same way."""
    full_lines: tuple[int, ...] = ()
    """The lines whose rows are all in `rows`, so that no other row can be theirs."""
    line_counts: tuple[int, int] = (0, 0)
    """How many lines have no answer, and how many there are."""
    order_evidence: float = 0.0
    """Log odds, from this document alone, that lines are booked in the order of their rows."""


class Labelled(Record):
    """A document's lines in `journal_idx` order, each with its outcome."""

    tenant_id: str
    document_id: str
    lines: tuple[LineResult, ...]
    observed: Observed = Field(Observed(), validation_alias=AliasChoices("observed", "lesson"))
    """Stores of format 1 hold it under its other name."""
    is_final: bool = True
    """False if the work was cut short, by a deadline or in a first look, so that solving again could give more."""


class Fact(Record):
    """One thing learned from a tenant's books, such as that 山田 stands for 営業部."""

    tenant_id: str
    kind: str
    """`account` or `department` of a word on a row; `habit` or `tax_rule` of a vendor."""
    subject: str
    value: str
    probability: float
    invoice_count: int
