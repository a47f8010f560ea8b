"""Records as they are stored and sent to workers, and the fingerprints that tell when to redo work."""

import base64
import zlib
from collections import defaultdict
from collections.abc import Iterable
from decimal import Decimal
from functools import cached_property, lru_cache
from typing import Any, Generic, NamedTuple, TypeVar

from pydantic import TypeAdapter
from pydantic_core import to_json

from resources.phrases import PHRASES
from rowledger.core.cache import fingerprint
from rowledger.core.records import CompanyList, Invoice, JournalLine
from rowledger.documents import Document
from rowledger.results import Labelled
from rowledger.tables.rows import Reading

T = TypeVar("T")
Packed = str | bytes
"""Base64 in the working database and in earlier versions' releases, and else the bytes themselves."""

MAX_AMOUNT = Decimal(10) ** 31
"""What DECIMAL(38, 6) holds, with room for rounding."""
_KEPT = 1000
"""As many unpacked values as a batch and its teachers hold, so that the steps of a small run share them."""


class Packer(Generic[T]):
    """Turns values of one type into compressed JSON text and back."""

    def __init__(self, kind: type[T]) -> None:
        self._kind = kind
        self._kept = lru_cache(_KEPT)(self._unpack)

    @cached_property
    def _adapter(self) -> TypeAdapter[T]:
        return TypeAdapter(self._kind)

    def pack(self, value: T) -> str:
        packer = zlib.compressobj(6, zdict=PHRASES)
        return base64.b64encode(packer.compress(self._adapter.dump_json(value)) + packer.flush()).decode()

    def unpack(self, packed: Packed) -> T:
        return self._kept(base64.b64decode(packed) if isinstance(packed, str) else packed)

    def _unpack(self, data: bytes) -> T:
        # It also reads what earlier versions packed without the phrases.
        return self._adapter.validate_json(zlib.decompressobj(zdict=PHRASES).decompress(data))


INVOICE = Packer(Invoice)
LINES = Packer(tuple[JournalLine, ...])
READING = Packer(Reading)
LABELLED = Packer(Labelled)
COMPANY_LIST = Packer(CompanyList)


class PackedDocument(NamedTuple):
    """A document as the database holds it; `labelled` is None until it has a result."""

    invoice: Packed
    lines: Packed
    reading: Packed
    labelled: Packed | None = None

    def unpack(self) -> Document:
        return Document(INVOICE.unpack(self.invoice), LINES.unpack(self.lines), READING.unpack(self.reading))

    def with_result(self) -> tuple[Document, Labelled]:
        if self.labelled is None:
            raise LookupError("a document is not labelled yet; materialize row_links first")
        return self.unpack(), LABELLED.unpack(self.labelled)


class Inserts:
    """Rows bound for several tables, as JSON Lines: a worker encodes them, and the database loads them in bulk."""

    def __init__(self) -> None:
        self.tables: dict[str, list[bytes]] = defaultdict(list)
        self.byte_count = 0

    def add(self, table: str, **columns: Any) -> None:
        """Values under names that the table lacks are dropped."""
        row = to_json({name: value for name, value in columns.items() if value is not None}, inf_nan_mode="null")
        self.tables[table].append(row + b"\n")
        self.byte_count += len(row) + 1

    def extend(self, other: "Inserts") -> None:
        for table, rows in other.tables.items():
            self.tables[table] += rows
        self.byte_count += other.byte_count

    def __getstate__(self) -> dict[str, Any]:
        """A worker joins the rows, so that the run's own process handles one string for each table."""
        joined = {table: [b"".join(rows)] for table, rows in self.tables.items()}
        return vars(self) | {"tables": defaultdict(list, joined)}


def column_amount(amount: Decimal | None) -> str | None:
    """An amount for a DECIMAL column; None for a number that no bill holds, such as a long barcode."""
    return f"{amount:.6f}" if amount is not None and amount.is_finite() and abs(amount) < MAX_AMOUNT else None


def content_fingerprint(records: Iterable[Invoice | JournalLine]) -> str:
    """Leaves out where and when the records were found, so that a renamed or reordered file changes nothing."""
    return fingerprint(*(record.model_dump_json(exclude={"source_file", "line_number", "as_of"}) for record in records))
