"""Which rows, and which parts of rows, go into one line: code each, cut it as before, and merge by the habit."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple

from rowledger.core.money import currency_decimals
from rowledger.history.tallies import Weights, best
from rowledger.history.ways import MAIN, Cut, Way, Ways
from rowledger.matching.prior import Habit
from rowledger.matching.sharing.amounts import apportioned
from rowledger.suggesting.forecast import Guess, Items
from rowledger.suggesting.model import Model
from rowledger.suggesting.steadiness import none_moved
from rowledger.tables.rows import Row

_ALWAYS = 0.55
"""A department with this share of a vendor's lines is where its mixed lines go, whatever their rows say."""
_PLAIN = 0.6
"""The share of a vendor's vouchers that must show the same for it to outweigh the habit."""
_EACH = 0.35
"""The probability from which each row gets a line. Few rows look the same merged, so it is seldom high."""
_MERGED_FURTHER = 0.3
"""What a row's own line loses in confidence, if the books turn out to have fewer lines than rows."""


class Piece(NamedTuple):
    """An item or a part of one, which goes to one line."""

    row: Row
    amount: Decimal
    account: Guess
    department: Guess
    is_cut: bool = False
    is_spread: bool = False


@dataclass(slots=True)
class Group:
    """One line's pieces, and the probability that they all have its account and department."""

    pieces: list[Piece]
    account: str
    department: str
    confidence: float


def size_of(piece: Piece) -> float:
    return abs(float(piece.amount))


def groups_of(model: Model, currency: str, items: Items) -> list[Group]:
    """Every item is in the groups once, whole or in parts that add up to it."""
    vendor, decimals = items.vendor, currency_decimals(currency)
    ways = model.vendors[vendor].ways if vendor in model.vendors else Ways()
    guesses = zip(items.rows, model.guesses(items), strict=True)
    coded = [(Piece(row, row.amount or Decimal(0), *own), ways.way_of(row)) for row, own in guesses]
    spread = [(piece, way) for piece, way in coded if way and way.is_spread]
    spread = spread if len(spread) < len(coded) else []
    kept = [each for each in coded if each not in spread]
    groups = _merged(model, vendor, [part for piece, way in kept for part in _parts(piece, way, ways, decimals)])
    months = model.months_to(items.day)
    for group in groups:
        holders = {piece.department.reason for piece in group.pieces} - {"", group.department}
        group.confidence *= none_moved(len(holders), months)
    # A line's part of a spread row is right only if all the other lines are.
    least = min(group.confidence for group in groups)
    for piece, way, bearers in [(piece, way, _bearers(groups, way)) for piece, way in spread]:
        amounts = divided(piece.amount, [weight for _, weight in bearers], way.taker, decimals)
        for (group, _), amount in zip(bearers, amounts, strict=True):
            group.pieces += [piece._replace(amount=amount, is_spread=True)] * bool(amount)
            group.confidence = min(group.confidence, least) * (way.streak.probability if len(groups) > 1 else 1)
    return groups


def divided(amount: Decimal, weights: Sequence[Fraction], taker: str, decimals: int) -> list[Decimal]:
    """Exact shares in these proportions, in whole minor units. `taker` names the one that has what rounding leaves."""
    whole = Fraction(amount.scaleb(decimals))
    wanted = [whole * weight / sum(weights) for weight in weights]
    places = {"largest": wanted.index(max(wanted, key=abs)), "first": 0, "last": len(wanted) - 1}
    free = [places[taker]] if taker in places else list(range(len(wanted)))
    shares = apportioned(wanted, whole, Fraction(1), free)
    return [(Decimal(each.numerator) / each.denominator).scaleb(-decimals) for each in shares]


def _parts(piece: Piece, way: Way | None, ways: Ways, decimals: int) -> Iterator[Piece]:
    def cut(to: Cut, amount: Decimal, sureness: float) -> Piece:
        department = piece.department if to.department is None else Guess({to.department: 1.0})
        return Piece(piece.row, amount, Guess({to.account: sureness}, "\ncut"), department, True)

    if way and not way.is_spread and (way.by == "key" or _has_whole_units(piece.row, way)):
        amounts = divided(piece.amount, [each.fraction for each in way.cuts], way.taker, decimals)
        yield from (cut(to, own, way.streak.probability) for to, own in zip(way.cuts, amounts, strict=True) if own)
        return
    apart: dict[Cut, Decimal] = {}
    for column, amount in piece.row.parts:
        if column != MAIN and column in ways.columns:
            apart[ways.columns[column]] = apart.get(ways.columns[column], Decimal(0)) + amount
    if not apart:
        yield piece
        return
    parts = [(ways.columns[MAIN], piece.amount - sum(apart.values())), *apart.items()]
    yield from (cut(to, amount, ways.columns_streak.probability) for to, amount in parts if amount)


def _has_whole_units(row: Row, way: Way) -> bool:
    return all((cut.fraction * Fraction(row.quantity or 1)).denominator == 1 for cut in way.cuts)


def _bearers(groups: Sequence[Group], way: Way) -> list[tuple[Group, Fraction]]:
    """The lines over which a row is spread, each with its weight."""

    def weight(piece: Piece) -> Fraction:
        return Fraction({"value": piece.amount, "quantity": abs(piece.row.quantity or Decimal(0))}.get(way.by, 1))

    weights = [(group, sum(map(weight, group.pieces), Fraction())) for group in groups]
    sign = -1 if sum(each for _, each in weights) < 0 else 1
    able = [(group, each) for group, each in weights if each * sign > 0]
    return [pair for pair in able if pair[0].account not in way.spared] or able or [(groups[0], Fraction(1))]


def _merged(model: Model, vendor: str, pieces: Sequence[Piece]) -> list[Group]:
    habits = model.answers(vendor, "habit") or {Habit.BY_BOTH: 1.0}
    is_cut = any(piece.is_cut for piece in pieces)
    by_account = is_cut or _is_sorted(model.answers(vendor, "accounts"), habits, Habit.BY_ACCOUNT)
    by_department = is_cut or _is_sorted(model.answers(vendor, "departments"), habits, Habit.BY_DEPARTMENT)
    is_each, by_rate = habits.get(Habit.ONE_TO_ONE, 0.0) > _EACH, model.usually(vendor, "rates") == "apart"
    merged: dict[object, list[Piece]] = {}
    for idx, piece in enumerate(pieces):
        account = by_account and best(piece.account.weights)
        department = by_department and best(piece.department.weights)
        merged.setdefault(idx if is_each else (account, department, by_rate and piece.row.rate_pct), []).append(piece)
    sure_alone = 1 - _MERGED_FURTHER * model.answers(vendor, "lines").get("fewer", 0.0) * (is_each and len(pieces) > 1)
    usual, groups = model.usual(vendor, "department"), []
    for own in merged.values():
        sizes = [size_of(piece) for piece in own]
        account, sure_account = _named([piece.account for piece in own], sizes)
        department, sure_department = _named([piece.department for piece in own], sizes)
        if not by_department and not model.is_bare(vendor, account) and usual[best(usual)] >= _ALWAYS:
            department, sure_department = best(usual), usual[best(usual)]
        groups.append(Group(own, account, department, sure_account * sure_department * sure_alone))
    return groups


def _is_sorted(shown: Weights, habits: Weights, habit: Habit) -> bool:
    """Where the journal alone shows it, that decides: labelling may not know which rows went where."""
    if max(shown.values(), default=0) > _PLAIN and best(shown) != "unclear":
        return best(shown) == "apart"
    return sum(habits.get(each, 0.0) for each in (habit, Habit.BY_BOTH, Habit.ONE_TO_ONE)) > 0.5


def _named(guesses: Sequence[Guess], sizes: Sequence[float]) -> tuple[str, float]:
    """A merged line is named after where most of its money goes. It is as sure as all its reasons together."""
    pooled, total = Weights(), sum(sizes)
    for guess, size in zip(guesses, sizes, strict=True):
        for name, weight in guess.weights.items():
            pooled[name] = pooled.get(name, 0.0) + weight * size / total
    name, reasons = best(pooled), dict[str, float]()
    if any(best(guess.weights) != name for guess in guesses):
        return name, pooled[name]
    for weights, reason in guesses:
        reasons[reason] = min(reasons.get(reason, 1.0), weights[name])
    return name, math.prod(reasons.values())
