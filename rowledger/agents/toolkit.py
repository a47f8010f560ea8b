"""What the agent's code finds defined in the sandbox: the tables as data, and our tax and subset-sum functions."""

from collections.abc import Iterable, Sequence
from decimal import Decimal
from fractions import Fraction
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np
import polars as pl
import pulp
from pydantic import TypeAdapter

from rowledger.core.records import RowKey
from rowledger.documents import Document
from rowledger.matching.subsets import likeliest_subsets
from rowledger.matching.verifier import Verifier
from rowledger.tax.conversion import TICKS
from rowledger.tax.rules import Rounding, divide


class Helpers:
    """The functions that `code_agent.HELPERS` describes to the model."""

    def __init__(self, document: Document, free: Iterable[RowKey]) -> None:
        self._verifier = Verifier(document)
        self._free = list(free)

    def verify(self, journal_idx: int, keys: Iterable[Sequence[int]]) -> str | None:
        proof = self._verifier.verify(journal_idx, [RowKey(*key) for key in keys])
        return proof.arithmetic if proof else None

    def find_subsets(
        self, journal_idx: int, keys: Iterable[Sequence[int]] | None = None, most: int = 10
    ) -> list[list[tuple[int, ...]]]:
        verifier = self._verifier
        line = [each.journal_idx for each in verifier.document.lines].index(journal_idx)
        pool = sorted({RowKey(*key) for key in (self._free if keys is None else keys)} & verifier.position.keys())
        items = [key for key in pool if verifier.position[key] < verifier.item_count]
        sets = {(key,) for key in pool} | {tuple(items)}
        target = verifier.amounts[line] * TICKS
        for conversion, _ in verifier.options(line) if items else ():
            values = np.array([conversion.ticks[verifier.position[key]] for key in items], dtype=np.int64)
            # Starting from none of the rows finds small sets first, and starting from all of them large ones.
            odds = np.full(len(items), 1.0 if 2 * abs(target) > abs(values.sum()) else -1.0)
            for window in (TICKS, TICKS * (len(items) + 1)):
                found = likeliest_subsets(values, odds, target, window, most=200, cutoff=len(items), width=2**15)
                sets |= {tuple(items[idx] for idx in choice) for choice in found}
        passing = [rows for rows in sorted(sets, key=lambda rows: (len(rows), rows)) if self.verify(journal_idx, rows)]
        return [[tuple(key) for key in rows] for rows in passing[:most]]


def add_tax(minor: int, rate_pct: object, rounding: str = "down") -> int:
    return _scale(minor * (1 + Fraction(str(rate_pct)) / 100), rounding)


def remove_tax(minor: int, rate_pct: object, rounding: str = "up") -> int:
    return _scale(minor / (1 + Fraction(str(rate_pct)) / 100), rounding)


def spread(minor: int, weights: Iterable[object]) -> list[int]:
    sizes = [Fraction(str(each)) for each in weights]
    return [_scale(minor * each / sum(sizes), "half_up") for each in sizes]


def _check(question: str, answer: object) -> dict[int, str]:
    # These load the whole solver, which a process that never checks should not wait for.
    from rowledger.agents.answers import Booking
    from rowledger.agents.questions import Question
    from rowledger.agents.validator import Validator

    return Validator(TypeAdapter(Question).validate_json(question)).take(Booking.model_validate(answer))


def _scale(amount: Fraction, rounding: str) -> int:
    return divide(amount.numerator, amount.denominator, Rounding(rounding))


def namespace(data: dict[str, Any]) -> dict[str, Any]:
    """The names that `code_agent.DATA` describes, and the helpers if the document was sent."""
    # Models ask for CBC from habit. It would be a second process, and it misjudges sums of this size.
    pulp.PULP_CBC_CMD = lambda *_, **__: pulp.HiGHS(msg=False, mip_feasibility_tolerance=1e-9)
    pulp.pulp.LpSolverDefault = pulp.PULP_CBC_CMD()
    pl.Config.set_tbl_rows(100).set_fmt_str_lengths(80).set_tbl_formatting("NOTHING")
    names = {"pl": pl, "pulp": pulp, "Decimal": Decimal}
    if "invoices" not in data:
        return names | _of_invoice(data)
    invoices = {number: _of_invoice(each) for number, each in enumerate(data["invoices"], 1)}
    common = {name: each for name, each in invoices[1].items() if name in ("add_tax", "remove_tax", "spread")}
    return names | common | {"invoices": {number: SimpleNamespace(**own) for number, own in invoices.items()}}


def _of_invoice(data: dict[str, Any]) -> dict[str, Any]:
    names: dict[str, Any] = {name: _frame(data[name], data["decimals"]) for name in ("rows", "lines")}
    if data["document"]:
        free = (RowKey(row["table_idx"], row["row_idx"]) for row in data["rows"])
        helpers = Helpers(TypeAdapter(Document).validate_json(data["document"]), free)
        names |= {each.__name__: each for each in (helpers.verify, helpers.find_subsets, add_tax, remove_tax)}
    if data.get("question"):
        names |= {"spread": spread, "check": partial(_check, data["question"])}
    return names


def _frame(records: list[dict[str, Any]], decimals: int) -> pl.DataFrame:
    for record in records:
        if "amount" in record:
            minor = round(Decimal(record["amount"]).scaleb(decimals))
            record["minor"] = minor if abs(minor) < 2**63 else None
    return pl.DataFrame(records, infer_schema_length=None)
