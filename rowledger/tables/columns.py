"""Which column of a sheet holds the amount, and what the others hold."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import combinations, pairwise, permutations

from rowledger.tables.across import find_factors, find_parts, is_product, percentage_in
from rowledger.tables.cells import Cell, Cells, Notation, figures_in, misread_number
from rowledger.tables.hints import (
    Kind,
    column_kind,
    column_says_tax_included,
    hint_of,
    names_expenses,
    names_untaxed,
    says_it_is_included,
)
from rowledger.tables.sheets import Sheet, has_number
from rowledger.tax.amounts import (
    HIGHEST_RATE_PCT,
    tax_on,
)
from rowledger.vocabulary.marks import TAX_MARK

_SAMPLE = 16
"""Rows on which a relation between columns is tried."""
_WIDEST = 8
"""Numeric columns, from the right, among which relations are looked for."""
_FEW_ROWS = 4
"""So few that a misread amount or two would hide a column of numbers."""
_CENTS = re.compile(r"\d{2,}[.,]\d\d$|[$£€¥]|\d,\d{3}")
_DAY = re.compile(r"0\d\.\d\d")
"""Such as 03.04. No amount has a leading zero."""
_NAME_SCORES = {"amount": 3.0, "": 0.0, "item": -1.0, "credit": -1.0, "tax": -2.0, "discount": -2.0, "price": -1.0}
_NEVER_AMOUNTS = frozenset({"account", "ordinal", "quantity", "unit", "rate", "code", "date"})
_NOT_DESCRIBING = frozenset({"ordinal", "quantity", "unit", "price", "rate", "tax", "balance", "credit", "discount"})


@dataclass(slots=True, eq=False)
class Columns:
    """The positions of a sheet's columns. A sheet with no `amount` bills nothing."""

    names: tuple[str, ...]
    kinds: tuple[str, ...]
    has_one_row: bool = False
    names_a_balance: bool = False
    """A column is called the last bill or a payment, as where the totals stand side by side."""
    is_largest: bool = False
    amount: int | None = None
    addends: dict[int, int] = field(default_factory=dict)
    """Further amount columns, each with its sign, where no column holds the row's total: debit and credit."""
    parts: dict[int, int] = field(default_factory=dict)
    """The columns, each with its sign, that add across to the amount."""
    counts: tuple[int, ...] = ()
    """Quantities at the one price, such as one for each shop, that together give the amount."""
    has_rest: bool = False
    """The amount holds the `parts`, and more that has no column."""
    discount: int | None = None
    """A percentage that is taken off quantity × price."""
    quantity: int | None = None
    price: int | None = None
    tax: int | None = None
    more_taxes: tuple[int, ...] = ()
    """Where two taxes have a column each, such as CGST and SGST or GST and PST, those after `tax`."""
    gross: int | None = None
    rate: int | None = None
    ordinal: int | None = None
    describing: tuple[int, ...] = ()
    main: int | None = None
    """The describing column that names the item."""
    other_amounts: tuple[tuple[int, ...], ...] = ()
    """What else may be billed, the likeliest first: another column, or several neighbours together."""

    def name_of(self, column: int) -> str:
        name = self.names[column]
        return name if name and self.names.count(name) == 1 else f"{name or 'column'} {column + 1}"

    @property
    def includes_tax(self) -> bool | None:
        """What the header says of the amounts."""
        if self.gross is not None or self.tax is not None:
            return self.tax is not None and self.gross is None and "INCLUDED" in hint_of(self.names[self.tax]).groups
        said = (column_says_tax_included(self.names[i]) for i in (self.amount, self.price) if i is not None)
        return next((answer for answer in said if answer is not None), None)


def find_columns(sheet: Sheet, printed: set[Decimal], notation: Notation, billed: tuple[int, ...] = ()) -> Columns:
    """Tell the columns apart. `printed` has every number on the invoice, against which column sums are tried.

    `billed` is one of an earlier try's `other_amounts`.
    """
    unit = notation.unit
    names = sheet.names or ("",) * sheet.width
    rows = [row.cells for row in sheet.rows if has_number(row.cells)]
    columns = Columns(names, tuple([_kind(name, rows, i) for i, name in enumerate(names)]))
    _name_a_rate(columns, rows, unit)
    labels = [
        {hint.kind for c in row if c.text and c.number is None and (hint := hint_of(c.text)).is_sure} for row in rows
    ]
    columns.has_one_row = len(rows) == 1
    columns.names_a_balance = Kind.BALANCE in [hint_of(name).kind for name in names]
    # A cell such as "10%" or "exempt" may as well be an item's rate.
    plain = [row for row, kinds in zip(rows, labels, strict=True) if not kinds or kinds == {Kind.BASE}]
    body = plain or rows
    views = (rows, body) if len(body) < len(rows) else (rows,)
    numeric = [i for i in range(sheet.width) if any(_is_numeric(each, i, notation) for each in views)]
    sample = body[:: max(1, len(body) // _SAMPLE)]
    columns.ordinal = next((i for i in numeric[:1] if len(numeric) > 1 and _counts_rows(body, i)), None)
    columns.ordinal = _named(columns, "ordinal") if columns.ordinal is None else columns.ordinal
    figures = [i for i in numeric if columns.kinds[i] not in _NEVER_AMOUNTS - {"quantity"}][-_WIDEST:]
    balances = [i for i in figures if columns.kinds[i] != "amount" and _is_running_total(body, i, figures)]
    product = _find_product(sample, figures, unit) if sample else None
    candidates = [i for i in figures if columns.kinds[i] != "quantity" and (i not in balances or i in (product or ()))]
    candidates = [i for i in candidates if i != columns.ordinal]
    if notation.has_separators and not product:
        candidates = [i for i in candidates if columns.kinds[i] == "amount" or not _holds_codes(rows, i, printed)]
    if billed:
        columns.amount, columns.addends = billed[-1], dict.fromkeys(billed[:-1], 1)
        _find_factors(columns, product, sample, unit)
        if sample and not columns.addends:
            _find_parts(columns, sample, candidates)
    elif candidates and "account" not in columns.kinds[:1]:
        ranked = list(candidates)
        if len(ranked) > 1:
            ranked.sort(key=lambda i: -_score(i, columns, rows, body, figures, product, printed))
        columns.amount = ranked[0]
        sample = [row for row in sample if row[ranked[0]].number is not None] or sample
        _find_tax_columns(columns, sample, candidates, unit)
        _drop_a_false_tax(columns, body, [row for row, kinds in zip(rows, labels, strict=True) if kinds == {Kind.TAX}])
        runs = (tuple(candidates[-size:]) for size in range(2, len(candidates) + 1))
        columns.other_amounts = (*((i,) for i in ranked[:3] if i != columns.amount), *runs)
        _find_factors(columns, product, sample, unit)
        _find_parts(columns, sample, candidates)
        if not columns.parts:
            _find_counts(columns, sample, numeric, unit)
            _find_addends(columns, plain, rows, candidates, printed)
        if not columns.parts and not columns.addends:
            _find_inner_parts(columns, sample, candidates)
    elif len(sheet.rows) == 1 and sheet.names and "account" not in columns.kinds:
        columns.amount = _damaged_column(sheet.rows[0].cells, columns.kinds, notation)
    _find_describing(columns, body or [row.cells for row in sheet.rows], numeric)
    return columns


def _kind(name: str, rows: list[Cells], column: int) -> str:
    """Under "Line £" or "Unit" stands money, if the cells say so, whatever else those words can head."""
    kind = column_kind(name) if name else ""
    if kind in ("ordinal", "unit") and _mostly(
        c.number is not None and bool(_CENTS.search(c.text)) for row in rows[:_SAMPLE] if (c := row[column]).text
    ):
        return "price" if kind == "unit" else ""
    return kind


def _name_a_rate(columns: Columns, rows: list[Cells], unit: Decimal) -> None:
    """Under "Rate" stands no price, if it is the percentage that takes another column to the tax."""
    rate, tax = _named(columns, "price"), _named(columns, "tax")
    if rate is None or tax is None or not {"quantity", "rate", "item"}.isdisjoint(columns.kinds):
        return
    taxed = [row for row in rows[:_SAMPLE] if row[rate].number and row[tax].number]
    for net in (i for i, kind in enumerate(columns.kinds) if taxed and kind == "amount"):
        if _share(taxed, (net, rate, tax), lambda base, pct, own: abs(tax_on(base, pct) - own) <= unit) == 1:
            columns.kinds = (*columns.kinds[:rate], "rate", *columns.kinds[rate + 1 :])


def _is_numeric(rows: list[Cells], column: int, notation: Notation) -> bool:
    others = [cell for row in rows if (cell := row[column]).number is None]
    numbers = len(rows) - len(others)
    others = [cell for cell in others if cell.text.strip("-–—/")]
    if numbers > len(others) or numbers + len(others) > _FEW_ROWS:
        return numbers > len(others)
    return _mostly([True] * numbers + [_is_misread(cell, notation) for cell in others])


def _damaged_column(row: Cells, kinds: tuple[str, ...], notation: Notation) -> int | None:
    """Where the amount belongs in a sheet's only row, if it is misread or the row is all in one cell."""
    free = [i for i, kind in enumerate(kinds) if i and kind in ("", "amount")]
    is_fused = bool(row[0].text) and not any(cell.text for cell in row[1:])
    return max((i for i in free if is_fused or _is_misread(row[i], notation)), default=None)


def _is_misread(cell: Cell, notation: Notation) -> bool:
    if cell.number is not None or cell.text.isalnum():
        return False
    is_fused = bool(_CENTS.search(cell.text) and figures_in(cell.text, notation))
    return is_fused or misread_number(cell.text, notation) is not None


def _mostly(tests: Iterable[bool]) -> bool:
    results = list(tests)
    return 2 * sum(results) > len(results)


def _share(rows: list[Cells], positions: tuple[int, ...], holds: Callable[..., bool]) -> float:
    """The share of the rows whose numbers in these columns stand in a relation."""
    count = 0
    for row in rows:
        numbers = []
        for i in positions:
            if (number := row[i].number) is None:
                break
            numbers.append(number)
        else:
            count += holds(*numbers)
    return count / len(rows)


def _named(columns: Columns, kind: str) -> int | None:
    return columns.kinds.index(kind) if kind in columns.kinds else None


def _values(rows: list[Cells], column: int) -> list[Decimal]:
    return [number for row in rows if (number := row[column].number) is not None]


def _counts_rows(rows: list[Cells], column: int) -> bool:
    values = _values(rows, column) if column == 0 else []
    return (
        len(values) > 2
        and values[0] in (1, 10)
        and all(row[column].text.isdigit() for row in rows if row[column].number is not None)
        and _mostly(b - a == values[0] for a, b in pairwise(values))
    )


def _holds_codes(rows: list[Cells], column: int, printed: set[Decimal]) -> bool:
    cells = (row[column] for row in rows if row[column].number is not None)
    is_bare = all(cell.text.isdigit() and len(cell.text) > 4 for cell in cells)
    return is_bare and not _sum_is_printed(_values(rows, column), printed)


def _is_running_total(rows: list[Cells], column: int, figures: list[int]) -> bool:
    """Whether each number is the one above it, changed by another number of its row."""
    steps = 0
    for above, row in pairwise(rows[:_SAMPLE]):
        if (before := above[column].number) is not None and (now := row[column].number) is not None:
            if not any(i != column and (step := row[i].number) and abs(step) == abs(now - before) for i in figures):
                return False
            steps += 1
    return steps > 1


def _find_product(rows: list[Cells], figures: list[int], unit: Decimal) -> tuple[int, int, int] | None:
    """The columns a, b and c for which a × b = c most often; the rightmost, as a quantity of 1 leaves it open."""
    best: tuple[int, tuple[int, int, int]] | None = None
    for c in figures:
        for a, b in combinations([i for i in figures if i != c], 2):
            results = [
                bool(z) and is_product(x, y, z, unit)
                for row in rows
                if (x := row[a].number) is not None and (y := row[b].number) is not None
                if (z := row[c].number) is not None
            ]
            count = sum(results)
            if 0 < len(results) <= 2 * count and (best is None or count >= best[0]):
                best = count, (a, b, c)
    if best is None:
        return None
    a, b, c = best[1]
    # Of the two factors, the quantity is the one that is smaller and less often written like money.
    sizes = [sum(len(row[i].text) for row in rows) for i in (a, b)]
    return (a, b, c) if sizes[0] <= sizes[1] else (b, a, c)


def _score(
    column: int,
    columns: Columns,
    rows: list[Cells],
    body: list[Cells],
    figures: list[int],
    product: tuple[int, int, int] | None,
    printed: set[Decimal],
) -> float:
    """How much speaks for this column being the amount."""
    values = _values(body, column)
    score = _NAME_SCORES.get(columns.kinds[column], -3.0) + column / len(columns.kinds)
    score += 3 * len(_values(rows, column)) / len(rows)
    if product and column in product:
        score += 2 if column == product[2] else -2
    if len(values) > 1 and (_sum_is_printed(values, printed) or _runs_to_a_sum(rows, [column], printed)):
        score += 4
    if says_it_is_included(columns.names[column]) and columns.kinds[column] == "":
        score -= 2  # "Of which levy" is part of another column.
    if any(not row[column].text.isdigit() for row in body[:_SAMPLE] if row[column].text):
        score += 1
    elif len(values) > 1 and len({len(str(value)) for value in values}) == 1 and values[0] > 999:
        score -= 1  # Bare digits of one length: a code.
    if any(_DAY.fullmatch(row[column].text) for row in body[:_SAMPLE]):
        score -= 4
    others = [i for i in figures if i != column and columns.kinds[i] != "quantity"]
    # What is left after withholding is paid, but it is not what is billed.
    others = [i for i in others if hint_of(columns.names[i]).kind is not Kind.WITHHOLDING]
    if len(others) > 1 and _mostly(_is_row_total(row, column, others) for row in body[:_SAMPLE]):
        score += 3
    return score


def _sum_is_printed(values: list[Decimal], printed: set[Decimal]) -> bool:
    """Whether the column's sum is printed, perhaps among the column's own last few numbers."""
    total = sum(values, Decimal(0))
    if abs(total) in printed and total not in values:
        return True
    for last in reversed(values[2:][-5:]):
        total -= last
        if total == last != 0:
            return True
    return False


def _runs_to_a_sum(rows: list[Cells], columns: list[int], printed: set[Decimal]) -> bool:
    """Whether these columns, added from the top past their own sums, come to one figure: under them or elsewhere."""
    total, count = Decimal(0), 0
    sums: dict[int, Decimal] = {}
    for row in rows:
        own = {i: number for i in columns if (number := row[i].number)}
        value = sum(own.values(), Decimal(0))
        if count > 1 and value == total:
            is_bare = sum(cell.number is not None for cell in row) == len(own) == 1
            if is_bare and len(sums) == len(columns) and count > 2:
                return True
        elif own and not any(hint_of(c.text).has_a_word_for_sum for c in row if c.text and c.number is None):
            total, count = total + value, count + 1
            for i, number in own.items():
                sums[i] = number + sums.get(i, 0)
    if count < 2 or len(columns) < 2:
        return False
    # A form may give the sum of each column, and go on to the tax and the total.
    has_each = all(each in printed for each in sums.values()) and len(sums) == len(columns)
    return total in printed or (has_each and any(total + tax in printed for tax in printed if 3 * tax < total))


def _is_row_total(row: Cells, column: int, others: list[int]) -> bool:
    """Whether the number is the sum of those that run up to it, or the difference of the last two."""
    total, before = Decimal(0), [i for i in others if i < column]
    last = [number for i in before[-2:] if (number := row[i].number)]
    if len(last) == 2 and last[0] - last[1] == row[column].number:
        return True
    for i in reversed(before):
        total += row[i].number or 0
        if total == row[column].number:
            return True
    return False


def _find_tax_columns(columns: Columns, rows: list[Cells], candidates: list[int], unit: Decimal) -> None:
    """Find net + tax = gross, or two of the three, around the amount; the net column then is the amount."""
    kinds = columns.kinds
    money = [i for i in candidates if kinds[i] not in ("price", "discount")]
    taxes = [i for i in money if kinds[i] == "tax"]
    for net, gross in permutations([i for i in money if i not in taxes], 2) if len(taxes) > 1 else ():
        if columns.amount in (net, gross) and _mostly(_adds_taxes(row, net, taxes, gross) for row in rows):
            columns.amount, columns.tax, columns.more_taxes, columns.gross = net, taxes[0], tuple(taxes[1:]), gross
            return
    for net, tax, gross in permutations(money, 3):
        adds_up = columns.amount in (net, gross, tax) and _share(rows, (net, tax, gross), _adds_tax) > 0.6
        may_be_gross = adds_up and column_says_tax_included(columns.names[gross]) is not False
        if adds_up and (kinds[tax] == "tax" or (may_be_gross and _has_round_rates(rows, net, tax, unit))):
            columns.amount, columns.tax, columns.gross = net, tax, gross
            return
    if (bare := _net_by_rate(columns, rows, money, unit)) is not None:
        columns.amount, columns.gross = bare, columns.amount
        return
    for net, gross in permutations(money, 2):
        said = column_says_tax_included(columns.names[net]), column_says_tax_included(columns.names[gross])
        if columns.amount not in (net, gross) or said not in ((False, True), (None, True), (False, None)):
            continue
        if any(_share(rows, (net, i, gross), lambda a, b, c: a + b == c != a) for i in money if i not in (net, gross)):
            continue
        is_taxed = _share(rows, (net, gross), lambda n, g: _adds_tax(n, g - n, g)) > 0.6
        # A column that is always equal, or a list price that comes near once it is discounted, is not the other side.
        if is_taxed and _share(rows, (net, gross), lambda n, g: abs(n) > abs(g - n) >= abs(n) / 50) > 0.4:
            columns.amount, columns.gross = net, gross
            return
    columns.tax = next((i for i in money if kinds[i] == "tax" and i != columns.amount), None)
    if columns.tax is not None and columns.amount is not None:
        # A column called "VAT" may hold the rate: then it has few values, whatever the amounts are.
        values = set(_values(rows, columns.tax))
        is_tax = _has_round_rates(rows, columns.amount, columns.tax, unit)
        if not is_tax and 0 < len(values) <= 3 and all(0 <= value <= HIGHEST_RATE_PCT for value in values):
            columns.rate, columns.tax = columns.tax, None


def _drop_a_false_tax(columns: Columns, rows: list[Cells], taxes: list[Cells]) -> None:
    """A steady percentage in an unknown name is a surcharge, if quite another tax stands under the rows' totals."""
    if columns.tax is None or columns.gross is None or columns.kinds[columns.tax] == "tax":
        return
    figures = _values([row for row in taxes if sum(cell.number is not None for cell in row) == 1], columns.gross)
    own = sum(_values(rows, columns.tax), Decimal(0))
    if any(figures) and all(6 * abs(tax - own) > abs(own) for tax in (*figures, sum(figures))):
        columns.amount, columns.tax, columns.gross = columns.gross, None, None


def _adds_tax(net: Decimal, tax: Decimal, gross: Decimal) -> bool:
    return net + tax == gross and net * tax >= 0 and abs(tax) <= tax_on(abs(net), HIGHEST_RATE_PCT)


def _net_by_rate(columns: Columns, rows: list[Cells], money: list[int], unit: Decimal) -> int | None:
    """The column that each row's rate takes to the supposed amount, which then is gross."""
    gross = columns.amount
    if gross is None or len(rows) < 2 or column_says_tax_included(columns.names[gross]) is False:
        return None
    rates = [i for i, kind in enumerate(columns.kinds) if kind in ("rate", "tax")]
    pairs = ((net, rate) for net in money for rate in rates if net != gross and net not in rates)
    return next((net for net, rate in pairs if _mostly(_adds_rate(row, net, rate, gross, unit) for row in rows)), None)


def _adds_rate(row: Cells, net: int, rate: int, gross: int, unit: Decimal) -> bool:
    base, whole, rate_pct = row[net].number, row[gross].number, percentage_in(row, rate)
    return bool(base and whole and rate_pct and abs(base + tax_on(base, rate_pct) - whole) <= unit)


def _adds_taxes(row: Cells, net: int, taxes: list[int], gross: int) -> bool:
    tax = sum((row[i].number or Decimal(0) for i in taxes), Decimal(0))
    return _adds_tax(row[net].number or Decimal(0), tax, row[gross].number or Decimal(0))


def _has_round_rates(rows: list[Cells], net: int, tax: int, unit: Decimal) -> bool:
    """Whether one column is, on most rows, the other times one of two rates with at most one decimal."""
    pairs = [(base, part) for row in rows if (base := row[net].number) and (part := row[tax].number)]
    rates = Counter(
        next((r for n in (2, 3) if abs(base * (r := _ratio(part, base, n)) - part) <= unit), Decimal(0))
        for base, part in pairs
    )
    usual = [count for rate, count in rates.most_common() if 1 <= 100 * rate <= HIGHEST_RATE_PCT]
    return sum(usual[:2]) > 0.7 * len(pairs)


def _ratio(part: Decimal, base: Decimal, places: int) -> Decimal:
    return (part / base).scaleb(places).to_integral_value().scaleb(-places)


def _find_factors(columns: Columns, product: tuple[int, int, int] | None, rows: list[Cells], unit: Decimal) -> None:
    columns.quantity, columns.price = _named(columns, "quantity"), _named(columns, "price")
    factors = product[:2] if product and product[2] in (columns.amount, columns.gross) else None
    if columns.amount is not None and not (factors and _share(rows, (*factors, columns.amount), _multiply) > 0.9):
        free = [i for i in range(len(columns.kinds)) if i not in (columns.amount, columns.tax, columns.gross)]
        counts = [i for i in free if _mostly(row[i].figure is not None for row in rows if row[i].text)]
        counts = [i for i in counts if columns.kinds[i] not in ("ordinal", "code", "date", "tax")][-_WIDEST:]
        rates = [i for i in free if any(0 < percentage_in(row, i) < 100 for row in rows)]
        rates = [i for i in rates if columns.kinds[i] == "discount" or (i < columns.amount and not columns.kinds[i])]
        found = find_factors(rows, columns.amount, counts, rates[-3:], unit)
        if found and not any("%" in columns.names[i] or "TAX" in hint_of(columns.names[i]).groups for i in found[:2]):
            factors, columns.discount = found[:2], found[2]
    if factors:
        quantity, price = factors
        is_reversed = quantity == columns.price or price == columns.quantity
        columns.quantity, columns.price = (price, quantity) if is_reversed else (quantity, price)
    if columns.price == columns.amount:
        columns.price = None


def _multiply(quantity: Decimal, price: Decimal, amount: Decimal) -> bool:
    return is_product(quantity, price, amount, Decimal(1))


def _unused(columns: Columns, among: Iterable[int]) -> list[int]:
    taken = (columns.amount, columns.quantity, columns.price, columns.discount, columns.tax, *columns.more_taxes)
    taken += (columns.gross, columns.rate, columns.ordinal, *columns.addends, *columns.parts, *columns.counts)
    return [i for i in among if i not in taken]


def _find_counts(columns: Columns, rows: list[Cells], numeric: list[int], unit: Decimal) -> None:
    """Find the columns that add across to the quantity, or whose sum the price multiplies where that is not printed."""
    named = [i for i in numeric if columns.names[i] and columns.kinds[i] in ("", "price", "quantity", "amount")]
    named = [i for i in named if i not in (columns.amount, columns.tax, columns.gross)]
    if columns.amount is None or len(named) < 3 or len(rows) < 2:
        return
    for price in dict.fromkeys((*named[:2], named[-1])):
        others = [i for i in named if i != price]
        for counts, quantity in ((others, None), (others[:-1], others[-1])):
            has_several = any(sum(bool(row[i].number) for i in counts) > 1 for row in rows)
            if has_several and _mostly(_counts_multiply(row, counts, price, columns.amount, unit) for row in rows):
                columns.counts, columns.price, columns.quantity = tuple(counts), price, quantity
                return


def _counts_multiply(row: Cells, counts: list[int], price: int, amount: int, unit: Decimal) -> bool:
    each, whole, own = row[price].number, row[amount].number, [count for i in counts if (count := row[i].number)]
    return bool(each and whole and own and is_product(sum(own, Decimal(0)), each, whole, unit))


def _find_parts(columns: Columns, rows: list[Cells], candidates: list[int]) -> None:
    if columns.amount is None:
        return
    free = _unused(columns, candidates)
    if columns.gross is None:
        free = sorted(
            {*free, *(i for i in (columns.tax, None if columns.quantity else columns.price) if i is not None)}
        )
    free = [i for i in free if columns.kinds[i] != "balance"]
    deductible = [i for i in free if columns.kinds[i] in ("", "discount", "credit", "amount")]
    columns.parts = find_parts(rows, columns.amount, free, deductible)
    if columns.tax in columns.parts:
        columns.tax = None
    if columns.price in columns.parts:
        columns.price = None


def _find_inner_parts(columns: Columns, rows: list[Cells], candidates: list[int]) -> None:
    """Find named extras that the amount holds, such as tolls or a deduction, where the rest has no column."""
    if (amount := columns.amount) is None:
        return
    for i in _unused(columns, candidates):
        pairs = [(row[i], row[amount]) for row in rows if row[i].number and row[amount].number]
        is_inside = all(abs(part.number or Decimal(0)) < abs(whole.number or Decimal(0)) for part, whole in pairs)
        is_money = any(not part.text.isdigit() for part, _ in pairs)
        is_extra = columns.kinds[i] in ("", "amount") and len(pairs) < len(rows) and columns.price is None
        if columns.names[i] and is_inside and is_money and (is_extra or columns.kinds[i] == "discount"):
            columns.parts[i], columns.has_rest = -1 if columns.kinds[i] == "discount" else 1, True


def _find_addends(
    columns: Columns, rows: list[Cells], all_rows: list[Cells], candidates: list[int], printed: set[Decimal]
) -> None:
    """Find amounts spread over columns: debit and credit, taxed and untaxed, fee and expenses, a cross-tab."""
    amount = columns.amount
    others = [i for i in _unused(columns, candidates) if columns.kinds[i] in ("", "amount", "credit")]
    rows = [row for row in rows if all(cell.rate_pct is None for cell in row)]  # Not a base and its tax.
    if amount is None or not others or not rows:
        return
    values = _values(rows, amount)
    own = sum(values, Decimal(0))
    rest = sum((value for i in others for value in _values(rows, i)), Decimal(0))
    is_exclusive = not any(row[amount].number and row[i].number for row in rows for i in others)
    is_split_by_tax = is_exclusive and any(names_untaxed(columns.names[i]) for i in (amount, *others))
    # Counts that no word names, such as stock or weight, may stand among the others.
    filled = sorted(i for i in (amount, *others) if i == amount or _values(rows, i))
    runs = (filled[start:end] for start, end in combinations(range(len(filled) + 1), 2))
    sets = [[i for i in run if i != amount] for run in runs if amount in run and len(run) > 1]
    if is_exclusive and "credit" in (columns.kinds[i] for i in (amount, *others)):
        sides = sorted((amount, *others), key=lambda i: columns.kinds[i] == "credit")
        columns.amount = sides[0]
        columns.addends = {i: -1 if columns.kinds[i] == "credit" else 1 for i in sides[1:]}
    elif is_split_by_tax or (rest and own != rest and _reach_a_total(all_rows, [amount, *others], own + rest, printed)):
        columns.addends = dict.fromkeys(others, 1)
    elif together := next((each for each in sets if _runs_to_a_sum(all_rows, [amount, *each], printed)), None):
        columns.addends = dict.fromkeys(together, 1)
    elif is_exclusive and len(others) == 1 and own and rest and abs(own - rest) in printed - set(values):
        columns.amount, credit = sorted((amount, *others))
        columns.addends = {credit: -1}
    elif len(others) == 1 and any(names_expenses(columns.names[i]) for i in (amount, *others)):
        # Only the fees are taxed, so the two columns' sum is often not printed.
        is_row_total = any(re.search(r"(?i)計|total", columns.names[i]) for i in (amount, *others))
        columns.addends = {} if is_row_total else {others[0]: 1}
    elif len(others) == 1 and _are_summed_apart(all_rows, amount, others[0]):
        columns.addends = {others[0]: 1}


def _are_summed_apart(rows: list[Cells], one: int, other: int) -> bool:
    """Whether each row fills one of the two columns, down to a row that has the sum of each: labour and parts."""
    end = next((at for at, row in enumerate(rows) if row[one].number and row[other].number), 0)
    return end > 1 and all(sum(_values(rows[:end], i)) == rows[end][i].number for i in (one, other))


def _reach_a_total(rows: list[Cells], columns: list[int], total: Decimal, printed: set[Decimal]) -> bool:
    """Whether several columns together come to a printed sum, or to one with a tax that is printed under them."""
    full = [at for at, row in enumerate(rows) if sum(bool(row[i].number) for i in columns) > 1]
    if (
        full
        and full[-1] > 1
        and all(sum(_values(rows[: full[-1]], i)) == (rows[full[-1]][i].number or 0) for i in columns)
    ):
        total = sum((rows[full[-1]][i].number or Decimal(0) for i in columns), Decimal(0))
        below = [cell.number for row in rows[full[-1] + 1 :] for cell in row if cell.number]
        return total in printed or any(total + tax in printed for tax in below or printed)
    return len(rows) > 1 and total in printed


def _are_codes(texts: list[str], is_first: bool) -> bool:
    """Bare digits that name a phone, a card or a cost centre: all of one length, or long and before all figures."""
    lengths = {len(text) for text in texts}
    is_bare = 10 * sum(text.replace(" ", "").isdigit() for text in texts) >= 9 * len(texts)
    return is_bare and min(lengths) > 2 and (is_first or (len(lengths) == 1 and min(lengths) > 3))


def _find_describing(columns: Columns, rows: list[Cells], numeric: list[int]) -> None:
    """Find the rate column, and take what is left and is no figure as describing the row."""
    rows = rows[:: max(1, len(rows) // (4 * _SAMPLE))]
    describing = []
    for i in _unused(columns, range(len(columns.kinds))):
        kind = "" if columns.kinds[i] == "unit" and columns.quantity is None else columns.kinds[i]
        cells = [row[i] for row in rows if row[i].text]
        is_rate = not kind and _mostly(
            (c.rate_pct is not None and len(c.text) < 9) or bool(TAX_MARK.fullmatch(c.text)) for c in cells
        )
        if kind in ("rate", "tax") or is_rate:
            columns.rate = i if columns.rate is None or kind else columns.rate
        elif kind in _NOT_DESCRIBING or (kind == "amount" and i in numeric):
            continue
        elif i not in numeric or kind or (cells and _are_codes([cell.text for cell in cells], i == numeric[0])):
            describing.append(i)
    columns.describing = tuple(describing)
    # The wordiest of those that are named for the item, or else of those with no known name.
    named = [i for i in describing if columns.kinds[i] == "item"] or [i for i in describing if not columns.kinds[i]]
    choices = named or describing

    def wordiness(i: int) -> int:
        return sum(map(str.isalpha, "".join({row[i].text for row in rows})))

    columns.main = max(choices, key=wordiness) if len(choices) > 1 else next(iter(choices), None)
