"""Turns an invoice into journal lines: group its rows, apply tax, add up, convert, and add what is not printed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import ROUND_HALF_UP, Decimal
from fractions import Fraction

from rowledger.core.errors import InputError
from rowledger.core.money import currency_decimals
from rowledger.core.records import Invoice, JournalLine, RowKey
from rowledger.documents import Document
from rowledger.history.practice import Practice, own_line_question
from rowledger.history.tallies import best
from rowledger.history.unprinted import bases_of
from rowledger.matching.figures import billed_items
from rowledger.matching.solver import MOST_ROWS
from rowledger.matching.verifier import Verifier
from rowledger.suggesting.amounts import Amounts
from rowledger.suggesting.categories import doubt_of_share
from rowledger.suggesting.forecast import Items
from rowledger.suggesting.grouping import Group, divided, groups_of, size_of
from rowledger.suggesting.model import Model
from rowledger.tables import read_tables
from rowledger.tables.rows import Reading, Role, Row
from rowledger.tax.categories import Category, read_category
from rowledger.tax.rules import Basis

SURE = 0.95
"""A line with less confidence is doubtful."""
LOW_CONFIDENCE = 0.3
"""The most that a line gets if its vendor is unknown or the arithmetic is in doubt."""


@dataclass(frozen=True, slots=True)
class Suggestion:
    """One proposed journal line."""

    account_item_name: str
    section_name: str
    amount: Decimal
    label: tuple[RowKey, ...]
    confidence: float
    role: Role = Role.ITEM
    memo: str = ""
    gross_by_rate: tuple[tuple[Decimal, Decimal], ...] = ()
    """For a line of items: each tax rate in percent, and the amount with tax at that rate."""
    warning: str = ""
    categories: tuple[Category, ...] = ()
    """The tax category of each part in `gross_by_rate`."""
    shares: tuple[tuple[RowKey, Decimal], ...] = ()
    """The rows of which it takes a part, and that part, as an amount of the printed row. `label` has the whole ones."""
    currency: str = ""
    """Of `amount` and `gross_by_rate`."""
    is_unprinted: bool = False
    """The books add it with nothing printed behind it, so it is no part of the invoice's total."""

    @property
    def is_doubtful(self) -> bool:
        return self.confidence < SURE


def suggest(
    model: Model, invoice: Invoice, reading: Reading | None = None, *, exchange_rate: Decimal | None = None
) -> list[Suggestion]:
    """The lines that the model's tenant would book. Raises InputError if the invoice has no billed rows.

    `exchange_rate` is for an invoice that the books keep in another currency; without it, the latest booked is used.
    """
    reading = replace(reading or read_tables(invoice), missing=Decimal(0))
    items = billed_items(reading)
    if not 0 < len(items) <= MOST_ROWS:
        raise InputError(f"it has more than {MOST_ROWS:,} billed rows" if items else "no billed row was found on it")
    if not model.vendors:
        raise InputError("its tenant has no booked invoice to learn from")
    if exchange_rate is not None and not (exchange_rate.is_finite() and exchange_rate > 0):
        raise InputError(f"the exchange rate must be above 0, not {exchange_rate}")
    vendor = model.listed.id_of(invoice.vendor)
    deductible = model.deductible_pct(vendor, invoice.issue_date)
    tax_code = f"{deductible}%控除" if deductible else ""
    groups = groups_of(model, invoice.currency, Items(vendor, invoice.issue_date, items))
    amounts = Amounts(invoice, _restated(reading, groups), model.answers(vendor, "rule"), tax_code)
    lines, gap = _lines(model, vendor, amounts, groups)
    if reading.is_credit_note and sum(line.amount for line in lines) > 0:
        lines = [_reversed(line) for line in lines]
    lines = [_categorised(line, model, vendor, amounts, deductible) for line in lines]
    currency, booked_rate = model.exchange(vendor, invoice.currency)
    if booked_rate:
        lines = _exchanged(lines, exchange_rate or booked_rate, currency_decimals(currency))
    warning = "" if vendor in model.vendors else "this vendor has not been booked before"
    if booked_rate and not exchange_rate:
        warning = (
            f"the rate is the latest that was booked, {booked_rate.normalize():f} {currency} to 1 {invoice.currency}"
        )
    if model.is_list_against_books(vendor, invoice.issue_date):
        warning = (
            f"the vendor list has this vendor as {'un' * (deductible is not None)}registered, but the books do not"
        )
    if deductible is not None:
        warning = doubt_of_share(invoice) or warning
    if gap:
        warning = f"the rows differ from the invoice's total by {amounts.major(abs(gap)):,}"
    lines += list(_unprinted(model.vendors.get(vendor, Practice()), lines))
    for idx, is_convention in enumerate(list(_by_convention(lines, groups))):
        unchanged = model.unchanged(vendor, invoice.issue_date, is_convention=is_convention)
        lines[idx] = replace(lines[idx], currency=currency, confidence=lines[idx].confidence * unchanged)
    return list(_verified(lines, Document(invoice, (), reading), tax_code, warning))


def _by_convention(lines: Sequence[Suggestion], groups: Sequence[Group]) -> Iterator[bool]:
    """For each line, whether it bears a part of a spread row, or has tax that another department's items bear."""
    spread = {piece.row.key for group in groups for piece in group.pieces if piece.is_spread}
    departments = {group.department for group in groups} - {""}
    for line in lines:
        is_pooled = line.role is Role.TAX and not line.is_unprinted and bool(departments - {line.section_name})
        yield is_pooled or not spread.isdisjoint(dict(line.shares))


def _restated(reading: Reading, groups: Sequence[Group]) -> Reading:
    """With an item for each piece, in the order of the groups."""
    rows = []
    for row, amount, *_ in (piece for group in groups for piece in group.pieces):
        gross = row.gross and row.amount and (row.gross * amount / row.amount).quantize(row.gross)
        rows.append(row if amount == row.amount else replace(row, amount=amount, gross=gross, quantity=None, parts=()))
    return replace(reading, rows=(*rows, *(row for row in reading.rows if row.role is not Role.ITEM)))


def _categorised(
    line: Suggestion, model: Model, vendor: str, amounts: Amounts, deductible: Decimal | None
) -> Suggestion:
    is_silent = not amounts.tax and all(row.rate_pct is None for row in amounts.verifier.rows)
    coding = vendor, line.account_item_name, line.section_name
    chosen = [model.categories.choose(*coding, None if is_silent else rate) for rate, _ in line.gross_by_rate]
    return replace(line, categories=tuple(each._replace(deductible_pct=deductible) for each in chosen))


def _lines(model: Model, vendor: str, amounts: Amounts, groups: list[Group]) -> tuple[list[Suggestion], int]:
    """The lines, and by how much the rows miss the invoice's total."""
    rows, taker = amounts.verifier.rows, model.usually(vendor, "remainder")
    own = {role: [idx for idx, row in enumerate(rows) if row.role is role] for role in Role}
    is_net = model.usually(vendor, "books", "gross") == "net"
    is_net = is_net and model.deductible_pct(vendor, amounts.verifier.document.invoice.issue_date) != 0
    apart = [Role.TAX] * is_net + [Role.ROUNDING, Role.WITHHOLDING]
    extras = [line for role in apart if own[role] for line in _own_lines(model, vendor, amounts, own[role], groups)]
    places = iter(range(len(rows)))
    members = [[next(places) for _ in group.pieces] for group in groups]
    total = amounts.total
    if total is not None and any(line.role is Role.ROUNDING for line in extras):
        total -= amounts.verifier.printed_sum(Role.ROUNDING)
    parts: dict[tuple[int, Decimal], list[int]] = {}
    for number, positions in enumerate(members):
        for row in positions:
            parts.setdefault((number, amounts.rate_pct(row)), []).append(row)
    gross = dict(zip(parts, amounts.of(list(parts.values()), amounts.gross, total, taker), strict=True))
    gap = 0 if total is None else total - sum(gross.values())
    if is_net:
        is_known = total is not None and amounts.tax and amounts.net.basis is not Basis.TRANSITIONAL
        total = (total or 0) - amounts.tax if is_known else None
    booked = amounts.of(members, amounts.net if is_net else amounts.gross, total, taker)
    if amounts.net.basis is Basis.TRANSITIONAL and (taxes := [line for line in extras if line.role is Role.TAX]):
        # Only the deductible share of the tax is left for its own line.
        left = amounts.major(sum(gross.values()) - sum(booked))
        tax = replace(taxes[0], amount=left, label=tuple(rows[idx].key for idx in own[Role.TAX]), shares=())
        extras = [tax, *(line for line in extras if line not in taxes)]
    lines = [
        Suggestion(
            group.account,
            group.department,
            amounts.major(amount),
            tuple(sorted(row.key for row, part in taken.items() if part == row.amount)),
            group.confidence,
            memo=max(group.pieces, key=size_of).row.text,
            gross_by_rate=tuple((rate, amounts.major(part)) for (at, rate), part in gross.items() if at == number),
            shares=tuple(sorted((row.key, part) for row, part in taken.items() if part and part != row.amount)),
        )
        for number, (group, amount) in enumerate(zip(groups, booked, strict=True))
        for taken in [_taken(group)]
    ]
    if gap:
        rate = max((rate for _, rate in parts), key=[rate for _, rate in parts].count)
        missing = total - sum(booked) if total is not None else round(gap / (1 + rate / 100))
        rest = replace(max(lines, key=lambda line: abs(line.amount)), label=(), shares=(), confidence=0.0, memo="")
        lines.append(replace(rest, amount=amounts.major(missing), gross_by_rate=((rate, amounts.major(gap)),)))
    return lines + extras, gap


def _taken(group: Group) -> dict[Row, Decimal]:
    taken: dict[Row, Decimal] = {}
    for piece in group.pieces:
        taken[piece.row] = taken.get(piece.row, Decimal(0)) + piece.amount
    return taken


def _own_lines(
    model: Model, vendor: str, amounts: Amounts, positions: list[int], groups: Sequence[Group]
) -> Iterator[Suggestion]:
    """The lines for tax, withholding or rounding, where the tenant books them by themselves."""
    rows = [amounts.verifier.rows[idx] for idx in positions]
    role = rows[0].role
    usual = model.answers(vendor, role)
    if not best(usual) and (usual or role is not Role.WITHHOLDING):
        return
    is_each = role is Role.TAX and model.usually(vendor, "tax_lines") == "several"
    for own in [[row] for row in rows] if is_each else [rows]:
        if len(own) == 1 and (parts := list(_shared_tax(model, vendor, amounts, own[0], groups))):
            yield from parts
            continue
        answers = (is_each and model.answers(vendor, own_line_question(own[0]))) or usual
        account, _, department = best(answers).partition("\t")
        amount = sum((row.amount or Decimal(0) for row in own), Decimal(0))
        if role is Role.WITHHOLDING:
            amount = abs(amount) if (amounts.total or 0) < 0 else -abs(amount)
        label, warning = tuple(row.key for row in own), "" if account else "no account for withholding is known yet"
        confidence = max(answers.values(), default=0.0)
        yield Suggestion(account, department, amount, label, confidence, role, own[0].text, (), warning)


def _shared_tax(model: Model, vendor: str, amounts: Amounts, row: Row, groups: Sequence[Group]) -> Iterator[Suggestion]:
    """A tax row's lines, where the books divide it between accounts, or among the departments that bear it."""
    way = model.vendors[vendor].ways.way_of(row) if vendor in model.vendors and row.role is Role.TAX else None
    if way is None:
        return
    weights = {(cut.account, cut.department or ""): cut.fraction for cut in way.cuts}
    confidence = way.streak.probability
    if way.is_spread:
        weights, confidence = {}, confidence * min(group.confidence for group in groups)
        for idx, (department, piece) in enumerate((own.department, each) for own in groups for each in own.pieces):
            coding = way.cuts[0].account, department
            weights[coding] = weights.get(coding, Fraction()) + Fraction(piece.amount * amounts.rate_pct(idx))
        if len({each > 0 for each in weights.values() if each}) != 1:
            return
    parts = divided(row.amount or Decimal(0), list(weights.values()), way.taker, amounts.verifier.decimals)
    for coding, part in zip(weights, parts, strict=True):
        label, shares = ((row.key,), ()) if part == row.amount else ((), ((row.key, part),))
        if part:
            yield Suggestion(*coding, part, label, confidence, Role.TAX, row.text, shares=shares)


def _exchanged(lines: Sequence[Suggestion], rate: Decimal, decimals: int) -> list[Suggestion]:
    """At one rate, so that the lines come to the converted total, and so do their amounts with tax."""

    def converted(amounts: Sequence[Decimal]) -> list[Decimal]:
        if not sum(amounts):
            return [(each * rate).quantize(unit, ROUND_HALF_UP) for each in amounts]
        total = (sum(amounts) * rate).quantize(unit, ROUND_HALF_UP)
        return divided(total, list(map(Fraction, amounts)), "none", decimals)

    unit = Decimal(1).scaleb(-decimals)
    gross = iter(converted([part for line in lines for _, part in line.gross_by_rate]))
    return [
        replace(line, amount=amount, gross_by_rate=tuple((pct, next(gross)) for pct, _ in line.gross_by_rate))
        for line, amount in zip(lines, converted([line.amount for line in lines]), strict=True)
    ]


def _unprinted(practice: Practice, lines: Sequence[Suggestion]) -> Iterator[Suggestion]:
    """What the books add to this vendor's invoices, such as withholding that the invoice leaves to its payer."""
    items = [line for line in lines if line.role is Role.ITEM]
    total = sum((line.amount for line in lines), Decimal(0))
    bases = bases_of([(line.account_item_name, line.amount) for line in items], total)
    # Once an invoice prints its withholding, that is not taken off twice.
    printed = {line.account_item_name for line in lines if line.role is Role.WITHHOLDING}
    for each in practice.unprinted:
        if (amount := each.amount(bases)) and each.account not in printed:
            role = Role.TAX if each.is_tax else Role.OTHER
            line = Suggestion(
                each.account, each.department, amount, (), each.streak.probability, role, is_unprinted=True
            )
            if not each.is_tax and (category := read_category(each.tax_code)):
                line = replace(line, gross_by_rate=((category.rate_pct, amount),), categories=(category,))
                if category.rate_pct and any(other.role is Role.TAX for other in lines):
                    line = replace(line, warning="a line that is not printed bears tax, which its amount leaves out")
            yield line


def _reversed(line: Suggestion) -> Suggestion:
    return replace(line, amount=-line.amount, gross_by_rate=tuple((rate, -part) for rate, part in line.gross_by_rate))


def _verified(lines: list[Suggestion], document: Document, tax_code: str, warning: str) -> Iterator[Suggestion]:
    """Like any other method's links, these go before the verifier."""
    booked = tuple(
        JournalLine(
            document_id="",
            journal_idx=idx,
            account_item_name="",
            amount=line.amount,
            tax_code=tax_code,
            currency=line.currency,
        )
        for idx, line in enumerate(lines)
        if not line.is_unprinted
    )
    verifier = Verifier(replace(document, lines=booked))
    unproven = {row.key for row in document.reading.rows if not row.is_proven}
    for idx, line in enumerate(lines):
        own = line.warning or warning
        if not own and not unproven.isdisjoint((*line.label, *dict(line.shares))):
            own = "an amount was read from an image, and no arithmetic confirms it"
        elif not own and not line.amount:
            own = "its rows cancel each other, so the books may have no line for them"
        elif not own and not line.is_unprinted and not verifier.verify(idx, line.label, dict(line.shares)):
            own = "no tax rule gives exactly this amount"
        yield replace(line, confidence=round(line.confidence * (LOW_CONFIDENCE if own else 1), 3), warning=own)
