"""A plan, and the stand-in document on which the search tries it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import lru_cache
from itertools import filterfalse
from typing import NamedTuple

import numpy as np

from rowledger.core.dates import is_month
from rowledger.core.records import JournalLine
from rowledger.core.text import normalise, resemblance
from rowledger.matching.arithmetic import Fit, Quirk
from rowledger.matching.groups import PART
from rowledger.matching.prior import Prior
from rowledger.matching.ratios import Option
from rowledger.matching.sharing.names import destination
from rowledger.matching.subsets import Flags, Floats
from rowledger.matching.verifier import Verifier
from rowledger.tables.rows import Role, Row
from rowledger.tax.conversion import TICKS
from rowledger.tax.rules import RULES, Basis

_LETTERS = re.compile(r"[^\W\d_]+")
_RULES_OF = {basis: [idx for idx, rule in enumerate(RULES) if rule.basis is basis] for basis in Basis}


class Piece(NamedTuple):
    """An item or a part of one, in minor units. It goes whole to one line."""

    row: int
    amount: Fraction
    columns: str = ""
    is_minor: bool = False
    """Another piece of the row is what the row's text speaks of."""
    decided: int | None = None
    """The line that a reviewer gave it to."""


class Load(NamedTuple):
    """A row that is spread, and the minor units of it that each piece bears."""

    row: int
    by: str
    amounts: tuple[Fraction, ...]


@dataclass(frozen=True, slots=True)
class Plan:
    """`joined` has, for each line of the stand-in, the document's lines. A lost row stays the last piece."""

    pieces: tuple[Piece, ...]
    joined: tuple[tuple[int, ...], ...]
    loads: tuple[Load, ...] = ()
    ways: tuple[str, ...] = ()
    """Names for what it does, which are the same on the vendor's next invoice."""
    log_prior: float = 0.0
    filled: Mapping[str, tuple[int, ...]] = field(default_factory=dict)
    """For the `columns` of pieces that together come to all the lines of an account, those lines."""


def plain_plan(verifier: Verifier, decided: Mapping[int, Mapping[int, Fraction]]) -> Plan:
    """Whole rows, but for the shares that a reviewer has given. `decided` has the amounts by line and row."""
    given: dict[int, list[Piece]] = {}
    for line, rows in decided.items():
        for row, amount in rows.items():
            given.setdefault(row, []).append(Piece(row, amount, decided=line))
    pieces = []
    for row, (whole, _) in enumerate(verifier.printed[: verifier.item_count]):
        if own := given.get(row):
            left = whole - sum(piece.amount for piece in own)
            pieces += [*own, Piece(row, left)] if left else own
        else:
            pieces.append(Piece(row, whole))
    return Plan(tuple(pieces), tuple((line,) for line in range(len(verifier.amounts))))


def stem(row: Row) -> str:
    return text_stem(row.text)


@lru_cache(maxsize=1 << 12)
def text_stem(text: str) -> str:
    """A text without the figures and dates that change from month to month."""
    return "".join(filterfalse(is_month, _LETTERS.findall(normalise(text).casefold())))[:60]


class StandIn(Verifier):
    """A document restated by a plan. Shares are rounded, so its sums need only be near, and prove nothing."""

    def __init__(self, verifier: Verifier, plan: Plan) -> None:
        document = verifier.document
        is_cut = any(piece.columns for piece in plan.pieces)
        items = [_restated(verifier, plan, idx, is_cut) for idx in range(len(plan.pieces))]
        missing = items.pop().amount if verifier.lost_row is not None else None
        reading = replace(document.reading, rows=(*items, *verifier.rows[verifier.item_count :]))
        lines = [_merged([document.lines[line] for line in members]) for members in plan.joined]
        reading = replace(reading, missing=missing or reading.missing)
        super().__init__(replace(document, lines=tuple(lines), reading=reading), verifier.parameters)
        self.unprinted = frozenset(idx for idx, members in enumerate(plan.joined) if members[0] in verifier.unprinted)
        self.gross, self.is_balanced = verifier.gross, verifier.is_balanced
        self.slack = [len(members) * (len(members) > 1) + len(plan.loads) for members in plan.joined]

    def item_fits(self, line: int, rows: Sequence[int], option: Option) -> Iterator[Fit]:
        if not self.slack[line]:
            yield from super().item_fits(line, rows, option)
            return
        conversion, weight = option
        gap = abs(sum(map(conversion.ticks.__getitem__, rows)) - self.amounts[line] * TICKS) / TICKS
        is_rounded = any(map(conversion.play.__getitem__, rows)) or conversion.basis is not Basis.AS_PRINTED
        slack = min(self.slack[line], 1 + len(self.amounts)) if not is_rounded else self.slack[line]
        near = slack + (conversion.basis is not Basis.AS_PRINTED) + len(rows) / TICKS
        if gap <= near:
            odds, quirk = 1 / (1 + near) if is_rounded else self.parameters.other_rule if gap else 1.0, None
        elif is_rounded and gap <= near + slack * max(len(self.amounts), len(rows) / 2):
            odds, quirk = self.parameters.remainder / (1 + near) / gap, Quirk.REMAINDER
        else:
            return
        yield from (Fit(conversion, idx, weight * odds, quirk) for idx in _RULES_OF[conversion.basis])


def _merged(lines: Sequence[JournalLine]) -> JournalLine:
    if len(lines) == 1:
        return lines[0]
    names = {
        name: getattr(lines[0], name) if len({getattr(line, name) for line in lines}) == 1 else ""
        for name in ("account_item_name", "tax_code", "memo")
    }
    # A blank would pass for an account that is kept without departments.
    names["section_name"] = " + ".join(sorted({line.section_name for line in lines}))
    return lines[0].model_copy(update=names | {"amount": sum(line.amount for line in lines)})


def restated_prior(verifier: Verifier, prior: Prior, plan: Plan) -> Prior:
    """The prior for the stand-in: a joined line has all its members' names, and a column may name its own line."""
    lines, rows = verifier.document.lines, [piece.row for piece in plan.pieces]
    tuned, heads = verifier.parameters, [members[0] for members in plan.joined]
    is_allowed = _allowed_lines(plan, len(lines)) if plan.filled else None
    as_cell, _, _ = tuned.name_odds

    def restated(shares: Floats, names: list[str], kind: str) -> Floats:
        shares = shares[rows]
        firsts = [names.index(name) for name in dict.fromkeys(names)]
        for columns in {piece.columns for piece in plan.pieces} - {""}:
            own = [idx for idx, piece in enumerate(plan.pieces) if piece.columns == columns]
            if kind == "account" and plan.pieces[own[0]].is_minor:
                shares[own] = 0.3 * shares[own] + 0.7 / len(firsts)
            named = np.array([resemblance(columns, name) > 0.7 for name in names])
            shares[own] *= 1 + named * as_cell**0.5
            shares[own] /= np.maximum(shares[own][:, firsts].sum(1, keepdims=True), 1)
            usual = np.array([prior.destinations.get(destination(columns, kind, name), 0.0) for name in names])
            shares[own] = usual + (1 - usual[firsts].sum()) * shares[own]
        if kind == "account" and is_allowed is not None:
            shares *= np.where(is_allowed @ (np.array(names)[:, None] == names), 1.0, tuned.other_rate / 10)
            shares /= shares[:, firsts].sum(1, keepdims=True)
        joined = shares[:, heads]
        for at, members in enumerate(plan.joined):
            if len(members) > 1:
                joined[:, at] = shares[:, list({names[line]: line for line in members}.values())].sum(1)
        return np.ascontiguousarray(joined)

    is_cut = any(piece.columns for piece in plan.pieces)
    rate = None if prior.rate is None or is_cut else prior.rate[rows][:, heads]
    return replace(
        prior,
        account=restated(prior.account, [line.account_item_name for line in lines], "account"),
        department=restated(prior.department, [line.section_name for line in lines], "department"),
        rate=rate if is_allowed is None else np.where(is_allowed[:, heads], 1.0, tuned.other_rate),
    )


def _allowed_lines(plan: Plan, line_count: int) -> Flags:
    """By piece and line. Lines that a column fills take all of it, and nothing else."""
    owners = {line: columns for columns, lines in plan.filled.items() for line in lines}
    of_pieces = np.array([piece.columns if piece.columns in plan.filled else "" for piece in plan.pieces])
    return np.asarray(of_pieces[:, None] == np.array([owners.get(line, "") for line in range(line_count)]))


def _restated(verifier: Verifier, plan: Plan, idx: int, is_cut: bool) -> Row:
    piece = plan.pieces[idx]
    row, whole = verifier.rows[piece.row], verifier.printed[piece.row].amount
    amount = sum((load.amounts[idx] for load in plan.loads), piece.amount) if plan.loads else piece.amount
    fields = ((PART, piece.columns), *row.fields) if is_cut else row.fields
    if amount is whole or amount == whole:
        return replace(row, fields=fields, parts=()) if is_cut or row.parts else row
    # A hundredth of a unit is near enough, and no piece may vanish.
    amount = Fraction(round(amount * 100) or 1, 100)
    gross = None if row.gross is None else verifier.major(Fraction(round(verifier.minor(row.gross) * amount / whole)))
    rate_pct = None if piece.columns and any(code.rate_pct is not None for code in verifier.codes) else row.rate_pct
    return replace(
        row, role=Role.ITEM, amount=verifier.major(amount), gross=gross, rate_pct=rate_pct, fields=fields, parts=()
    )
