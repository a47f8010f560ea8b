"""Each item's tax rate, where a column, a mark or the arithmetic of the tax leaves no doubt."""

from collections import defaultdict
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from itertools import product

from rowledger.core.records import Invoice
from rowledger.tables.entries import Entry, find_base_and_tax, stated_rate
from rowledger.tables.hints import Kind, letters, names_untaxed
from rowledger.tables.invoice_total import Totals
from rowledger.tables.partitions import possible_shares
from rowledger.tables.rows import Role
from rowledger.tax.amounts import HIGHEST_RATE_PCT, USUAL_ROUNDINGS, base_of, rate_pct_of, tax_on
from rowledger.tax.rates import LOCAL_RATE_CURRENCIES, former_rates_pct, rates_in_force
from rowledger.vocabulary.marks import RATE_NOTE, RATE_SYMBOL, REDUCED_MARK, UNTAXED_MARK

_ZERO, _ONE = Decimal(0), Decimal(1)
_MOST_NAMES = 60
_LEAST_ODDS = 10
"""Against a fit by chance."""


@dataclass(slots=True)
class _Band:
    """What the invoice states of one rate."""

    base: Decimal | None = None
    tax: Decimal | None = None


@dataclass(slots=True)
class _Invoice:
    items: list[Entry]
    bands: dict[Decimal, _Band]
    totals: Totals
    unit: Decimal

    def tax_on(self, amount: Decimal, rate: Decimal) -> Decimal:
        return tax_on(amount, rate, is_included=bool(self.totals.includes_tax))

    def taxes_on(self, items: list[Entry], rate: Decimal, extra: Decimal = _ZERO) -> set[Decimal]:
        """Every figure that rounding the sum, each row or each unit can give."""
        whole = self.tax_on(sum([item.value for item in items], extra), rate) / self.unit
        taxes = {whole.to_integral_value(rounding) for rounding in USUAL_ROUNDINGS}
        if not extra:
            by_row = [(_ONE, item.value) for item in items]
            by_unit = [(q, item.value / q) if (q := item.quantity) else (_ONE, item.value) for item in items]
            for level in (by_row,) if by_row == by_unit else (by_row, by_unit):
                exact = [(count, self.tax_on(amount, rate) / self.unit) for count, amount in level]
                for rounding in USUAL_ROUNDINGS:
                    taxes.add(sum([count * tax.to_integral_value(rounding) for count, tax in exact], _ZERO))
        return {tax * self.unit for tax in taxes}


def assign_rates(entries: list[Entry], totals: Totals, source: Invoice, unit: Decimal) -> tuple[Decimal, ...]:
    """Set `rate_pct` on the items that it is settled for, and return the rates in play."""
    _rate_late_rows([entry for entry in entries if entry.is_late])
    entries = [entry for entry in entries if not entry.is_late]
    items = [entry for entry in entries if entry.role is Role.ITEM]
    invoice = _Invoice(items, _bands(entries, unit), totals, unit)
    _join_stacked_taxes(invoice, [entry for entry in entries if entry.role is Role.TAX])
    usual = rates_in_force(source)
    marks = {item: _read_mark(item, invoice) for item in items}
    is_bare = not any(marks.values()) and all(item.rate_pct is None for item in items)
    is_settled = is_bare and _settle_untaxed_name(invoice, [*filter(None, invoice.bands)] or list(usual[:1]))
    rates = set(invoice.bands) | {item.rate_pct for item in items if item.rate_pct is not None}
    if totals.tax and not any(invoice.bands) and not is_settled:
        implied = _implied_rates(invoice, rates, source, marks)
        is_whole = bool(implied) and all(rate % 1 == 0 for rate in implied)
        rates |= (
            implied if is_whole else _rate_beside_untaxed(invoice, marks, source.currency.strip().upper()) or implied
        )
    if totals.tax == 0:
        rates.add(_ZERO)
    _read_own_tax(invoice, rates or set(usual))
    _align_bases(invoice)
    open_items = [item for item in items if item.rate_pct is None]
    if open_items and rates and not _settle_by_marks(invoice, open_items, marks, sorted(rates, reverse=True)):
        rates |= _settle_by_search(invoice, open_items, sorted(rates))
    for item in items:
        if (
            item.rate_pct is None
            and marks[item] == "reduced"
            and len(choices := set(filter(None, rates)) or set(usual)) > 1
        ):
            item.rate_pct = min(choices)
        elif item.rate_pct is None and marks[item] == "reduced" and len(usual) > 1:
            item.rate_pct = min(usual)
    for entry in entries:
        if entry.role is not Role.ITEM:
            entry.rate_pct = stated_rate(entry) if entry.role is Role.TAX else None
    settled = {item.rate_pct for item in items if item.rate_pct is not None}
    if all(item.rate_pct is not None for item in items) and not totals.missing:
        rates = set(invoice.bands)
    return tuple(sorted(rates | settled))


def _rate_late_rows(late: list[Entry]) -> None:
    """An advance that is deducted from the total bears no tax, unless a row of its own deducts that too."""
    for entry, below in zip(late, [*late[1:], None], strict=False):
        if entry.role is Role.ITEM:
            entry.rate_pct = _ZERO
            if below and below.role is Role.TAX and entry.value:
                entry.rate_pct = below.rate_pct = stated_rate(below) or round(rate_pct_of(below.value, entry.value), 1)


def _bands(entries: list[Entry], unit: Decimal) -> dict[Decimal, _Band]:
    """The base and tax of each rate, from wherever they are printed."""
    bands: dict[Decimal, _Band] = defaultdict(_Band)
    charged: dict[Decimal, Decimal] = defaultdict(Decimal)
    for entry in entries:
        if entry.role not in (Role.TAX, Role.SUMMARY, Role.OTHER) or entry.amount is None:
            continue
        rate = stated_rate(entry)
        if rate is None:
            continue
        if entry.role is Role.TAX:
            charged[rate] += entry.value
        if entry.role is Role.TAX or (entry.hint.kind in (Kind.TAX, Kind.BASE) and entry.role is Role.SUMMARY):
            is_base = entry.tax is None and entry.role is not Role.TAX
            base, tax = (entry.amount, None) if is_base else (entry.base, entry.amount)
        elif entry.role is Role.OTHER and (pair := find_base_and_tax(entry, unit)):
            base, tax = pair
        else:
            continue
        if base or tax or not rate:
            band = bands[rate]
            band.base, band.tax = band.base if base is None else base, band.tax if tax is None else tax
    for rate, tax in charged.items():
        bands[rate].tax = tax
    return dict(bands)


def _join_stacked_taxes(invoice: _Invoice, taxes: list[Entry]) -> None:
    """Taxes that are charged on the same rows, such as GST and PST or CGST and SGST, are one rate to those rows."""
    rated = [(rate, entry.value) for entry in taxes if (rate := stated_rate(entry))]
    if len(rated) < max(len(taxes), 2):
        return
    net = sum((item.value for item in invoice.items), invoice.totals.missing)
    net -= sum(tax for _, tax in rated) if invoice.totals.includes_tax else 0
    slack = invoice.unit * (len(invoice.items) + 1) * sum(base_of(_ONE, rate) for rate, _ in rated)
    # Two rates may have equal bases by chance, but then the bases come to no more than the items.
    are_halves = len(rated) == 2 and rated[0] == rated[1] and all(entry.hint.kind is Kind.TAX for entry in taxes)
    are_halves = are_halves and taxes[1].position == taxes[0].position + 1 and taxes[0].label != taxes[1].label
    if not are_halves and sum(base_of(abs(tax), rate) for rate, tax in rated) <= abs(net) + slack:
        return
    stacks: list[list[tuple[Decimal, Decimal]]] = []
    for rate, tax in rated:
        if stacks and abs(base_of(tax, rate) - base_of(stacks[-1][0][1], stacks[-1][0][0])) <= slack:
            stacks[-1].append((rate, tax))
        else:
            stacks.append([(rate, tax)])
    whole = {rate: sum((each for each, _ in stack), _ZERO) for stack in stacks for rate, _ in stack}
    if len(stacks) < len(rated):
        invoice.bands = {whole[stack[0][0]]: _Band(tax=sum((tax for _, tax in stack), _ZERO)) for stack in stacks}
        for item in invoice.items:
            if item.rate_pct and item.rate_pct not in invoice.bands:
                item.rate_pct = whole.get(item.rate_pct, item.rate_pct)


def _read_mark(item: Entry, invoice: _Invoice) -> str:
    """Set the rate where the row says it in words; otherwise return its mark, whose meaning is still open."""
    if item.rate_pct is not None:
        return ""
    columns = item.columns
    if columns.addends:
        filled = [i for i in (columns.amount, *columns.addends) if i is not None and item.cells[i].number]
        if filled and all(names_untaxed(columns.names[i]) for i in filled):
            item.rate_pct = _ZERO
            return ""
    code = item.cells[columns.rate].text if columns.rate is not None else ""
    against_amount = item.cells[columns.amount].mark if columns.amount is not None else ""
    texts = [text for text in (code, against_amount) if text] + [text for _, text in item.fields if _has_mark(text)]
    if not texts:
        return ""
    for text in texts:
        if UNTAXED_MARK.search(text.replace(" ", "")) or (text == code and names_untaxed(text)):
            item.rate_pct = _ZERO
            return ""
        if (note := RATE_NOTE.search(text)) and Decimal(note[1]) in invoice.bands and item.value > 0:
            item.rate_pct = Decimal(note[1])
            return ""
    if any(REDUCED_MARK.search(text) for text in texts):
        return "reduced"
    symbol = next((found[0] for text in texts if (found := RATE_SYMBOL.search(text))), "")
    return symbol or letters(code) or letters(against_amount)


@lru_cache(maxsize=1 << 12)
def _has_mark(text: str) -> bool:
    is_untaxed = UNTAXED_MARK.search(text.replace(" ", ""))
    return bool(is_untaxed or RATE_NOTE.search(text) or REDUCED_MARK.search(text) or RATE_SYMBOL.search(text))


def _implied_rates(invoice: _Invoice, known: set[Decimal], source: Invoice, marks: dict[Entry, str]) -> set[Decimal]:
    """The rate of a tax row that prints none: the shortest decimal that reproduces the tax."""
    totals, tax = invoice.totals, invoice.totals.tax or _ZERO
    items = [item for item in invoice.items if item.rate_pct != 0]
    base = sum((item.value for item in items), totals.missing) - (tax if totals.includes_tax else 0)
    has_marks = any(marks.values())
    if usual := rates_in_force(source):
        for rate in (*usual, *former_rates_pct(source)):
            if not has_marks and tax in invoice.taxes_on(items, rate, totals.missing):
                return {rate}
        if has_marks and (rate_pct := _rate_of_the_marked(invoice, items, marks, usual)):
            return {usual[0], rate_pct}
        if all(item.rate_pct for item in items):
            return set()
        return set(usual) if has_marks else {*usual, _ZERO}
    if any(known) or not base or not 0 < tax / base < 1:
        return set()
    for places in range(4 if source.currency.strip().upper() in LOCAL_RATE_CURRENCIES else 2):
        rate = round(rate_pct_of(tax, base), places)
        exact = invoice.tax_on(base + (tax if totals.includes_tax else 0), rate)
        if abs(exact - tax) <= invoice.unit / 2 or (not places and tax in invoice.taxes_on(items, rate)):
            return {rate}
        if abs(exact - tax) < invoice.unit and abs(base) > 10**places * 2000 * invoice.unit:
            return {rate}
    return set()


def _rate_of_the_marked(
    invoice: _Invoice, items: list[Entry], marks: dict[Entry, str], usual: tuple[Decimal, ...]
) -> Decimal | None:
    """The one whole rate at which the marked rows give the printed tax, with the others at the standard rate."""
    marked, plain = ([item for item in items if bool(marks[item]) is side] for side in (True, False))
    rests = {(invoice.totals.tax or _ZERO) - tax for tax in invoice.taxes_on(plain, usual[0])}
    rates = dict.fromkeys((*usual, _ZERO, *map(Decimal, range(1, int(usual[0])))))
    fitting = [rate for rate in rates if not rests.isdisjoint(invoice.taxes_on(marked, rate))]
    return fitting[0] if len(fitting) == 1 and fitting[0] not in usual and not invoice.totals.missing else None


def _rate_beside_untaxed(invoice: _Invoice, marks: dict[Entry, str], currency: str) -> set[Decimal]:
    """A round rate that gives the tax if only the unmarked rows bear it, or only those with one mark."""
    if not any(marks.values()):
        return set()
    tax, found = invoice.totals.tax or _ZERO, set()
    for mark in set(marks.values()):
        items = [item for item in invoice.items if marks[item] == mark and item.rate_pct is None]
        base = sum((item.value for item in items), _ZERO) - (tax if invoice.totals.includes_tax else 0)
        steps = 8 if currency in LOCAL_RATE_CURRENCIES else 1
        rate = (rate_pct_of(tax, base) * steps).to_integral_value() / steps if base else _ZERO
        if 0 < rate <= HIGHEST_RATE_PCT and tax in invoice.taxes_on(items, rate):
            found.add(rate)
    # Eighths of a percent fit a small tax by chance.
    found = {rate for rate in found if 4 * rate % 1 == 0} or found
    return found if len(found) == 1 else set()


def _settle_untaxed_name(invoice: _Invoice, known: list[Decimal]) -> bool:
    """Find the rows of one kind, such as a duty or a fee, without which the others give the tax at one whole rate."""
    tax, lost, unit = invoice.totals.tax, invoice.totals.missing, invoice.unit
    if not tax or len(known) > 1 or len(invoice.items) < 3:
        return False
    whole = sum((item.value for item in invoice.items), lost) - (tax if invoice.totals.includes_tax else 0)

    def fit(own: list[Entry]) -> tuple[Decimal, int, Decimal] | None:
        """The rate, how many figures rounding can give with it, and over what range they could have fallen."""
        apart = sum([item.value for item in own], _ZERO)
        if (whole - apart) * whole <= 0:
            return None
        # A rate such as 7.95% on all the rows is as plain as a whole one on most.
        steps = 1 if own else 20
        rate = known[0] if known else round(rate_pct_of(tax, whole - apart) * steps, 0) / steps
        if not 0 < rate <= HIGHEST_RATE_PCT or abs(tax_on(whole - apart, rate) - tax) > unit * len(invoice.items):
            return None
        taxes = invoice.taxes_on([item for item in invoice.items if item not in own], rate, lost)
        spread = abs(tax_on(apart, rate) if known else (whole - apart) / 100)
        return (rate, len(taxes), spread) if tax in taxes else None

    kinds = [] if fit([]) else _kinds(invoice.items)
    found = [(own, *fitted) for own in kinds if (fitted := fit(own))]
    if len(found) != 1:
        return False
    [(own, rate, count, spread)] = found
    # Each name, and each rate if none is known, is one more try at the tax.
    if _LEAST_ODDS * len(kinds) * count * unit >= spread:
        return False
    for item in invoice.items:
        item.rate_pct = _ZERO if item in own else rate
    return True


def _kinds(items: list[Entry]) -> list[list[Entry]]:
    """The rows of each name, and those with each value of a single digit after the amount, which may be a tax code."""
    names: dict[str, list[Entry]] = defaultdict(list)
    digits: dict[tuple[int, str], list[Entry]] = defaultdict(list)
    for item in items:
        names[letters(" ".join(text for _, text in item.fields) if item.columns.main is None else item.name)].append(
            item
        )
        if (last := max(item.filled, default=0)) > (item.columns.amount or last) and len(item.cells[last].text) == 1:
            digits[last, item.cells[last].text].append(item)
    kinds = list(names.values()) if 1 < len(names) <= _MOST_NAMES else []
    return kinds + [own for own in digits.values() if len(digits) > 1 and own not in kinds]


def _read_own_tax(invoice: _Invoice, rates: set[Decimal]) -> None:
    """Take the rate from a row's own tax, if just one rate gives it."""
    for item in invoice.items:
        tax = item.tax if item.gross is None else item.gross - item.value
        if item.rate_pct is not None or item.base is not None or tax is None or not item.value:
            continue
        candidates = rates | {_ZERO} if any(rates) else {rate_pct_of(tax, item.value).to_integral_value()}
        fitting = [rate for rate in candidates if abs(invoice.tax_on(item.value, rate) - tax) < invoice.unit]
        if len(fitting) == 1 and 0 <= fitting[0] < 100:
            item.rate_pct = fitting[0]


def _align_bases(invoice: _Invoice) -> None:
    """A breakdown may give net bases for gross items, or the reverse: restate them as the items are."""
    for rate, band in invoice.bands.items():
        if rate and band.base and band.tax:
            included, added = tax_on(band.base, rate, is_included=True), tax_on(band.base, rate)
            is_gross = abs(included - band.tax) < abs(added - band.tax)
            net = sum((item.value for item in invoice.items), invoice.totals.missing)
            if (
                is_gross != bool(invoice.totals.includes_tax)
                and sum(b.base or 0 for b in invoice.bands.values()) != net
            ):
                band.base += -band.tax if is_gross else band.tax


def _settle_by_marks(invoice: _Invoice, items: list[Entry], marks: dict[Entry, str], rates: list[Decimal]) -> bool:
    """Give rows of one mark one rate, unmarked rows included, if just one way of doing so agrees with the tax."""
    kinds = sorted({marks[item] for item in items})
    choices = list(dict.fromkeys([*rates, _ZERO]))
    if len(choices) ** len(kinds) > 100:
        return False
    ways = [dict(zip(kinds, chosen, strict=True)) for chosen in product(choices, repeat=len(kinds))]
    discounts = [item for item in items if item.value < 0 and not marks[item]]
    # A discount on the whole invoice is shared among the rates, and so has none of its own.
    for shared in ([], discounts) if discounts and len(rates) > 1 else ([],):
        if shared and _settle_by_names(invoice, items, choices):
            return True
        rest = [item for item in items if not shared or item.value >= 0 or marks[item]]
        agreeing = [way for way in ways if _agrees(invoice, {item: way[marks[item]] for item in rest}, shared)]
        if len(agreeing) > 1 and len(kinds) == 2 and kinds[0] == "":
            # By custom it is the exceptions that are marked.
            agreeing = [way for way in agreeing if way[""] == rates[0]]
        if len(agreeing) == 1 and (not shared or any(marks.values()) or not rest):
            for item in rest:
                item.rate_pct = agreeing[0][marks[item]]
            return True
    return _settle_by_names(invoice, items, choices)


def _settle_by_names(invoice: _Invoice, items: list[Entry], rates: list[Decimal]) -> bool:
    """Give rows of one description one rate, if just one way of doing so comes to the printed bases."""
    bases = [invoice.bands.get(rate, _Band()).base for rate in rates if rate]
    if not bases or None in bases or invoice.totals.missing:
        return False
    kinds: dict[str, list[Entry]] = defaultdict(list)
    for item in items:
        kinds[letters("".join(text for _, text in item.fields))].append(item)
    known = [sum((item.value for item in invoice.items if item.rate_pct == rate), _ZERO) for rate in rates if rate]
    sums = [sum((item.value for item in each), _ZERO) for each in kinds.values()]
    targets = [(base or _ZERO) - each for base, each in zip(bases, known, strict=True)]
    shares = possible_shares(sums, [(each, each) for each in (*targets, sum(sums, _ZERO) - sum(targets))])
    if len(kinds) == len(items) or not shares or any(len(each) != 1 for each in shares):
        return False
    for each, (share,) in zip(kinds.values(), shares, strict=True):
        for item in each:
            item.rate_pct = [*filter(None, rates), _ZERO][share]
    return True


def _agrees(invoice: _Invoice, proposed: dict[Entry, Decimal], shared: list[Entry]) -> bool:
    """Whether the printed bases, or else the printed tax, come out with these rates."""
    groups: dict[Decimal, list[Entry]] = {rate: [] for rate in invoice.bands}
    for item in invoice.items:
        if (rate := proposed.get(item, item.rate_pct)) is not None:
            groups.setdefault(rate, []).append(item)
    missing = invoice.totals.missing
    if shared:
        return _agrees_but_for(invoice, groups, sum((item.value for item in shared), missing))
    return _agrees_but_for(invoice, groups, missing) if missing else _agrees_exactly(invoice, groups)


def _agrees_exactly(invoice: _Invoice, groups: dict[Decimal, list[Entry]]) -> bool:
    taxed = [band for rate, band in invoice.bands.items() if rate]
    if taxed and all(band.base is not None for band in taxed):
        return all(
            sum((item.value for item in groups[rate]), _ZERO) == band.base
            for rate, band in invoice.bands.items()
            if band.base is not None
        )
    possible = {_ZERO}
    for rate, items in groups.items():
        taxes = invoice.taxes_on(items, rate) if rate else {_ZERO}
        band = invoice.bands.get(rate)
        if band and band.tax is not None and len(taxed) > 1 and band.tax not in taxes:
            return False
        possible = {before + tax for before in sorted(possible)[:200] for tax in taxes}
    return invoice.totals.tax in possible


def _agrees_but_for(invoice: _Invoice, groups: dict[Decimal, list[Entry]], unplaced: Decimal) -> bool:
    """Whether no rate is off by more than an amount of unknown rate explains: a shared discount, or lost rows."""
    low, high = sorted((unplaced, _ZERO))
    taxed = [rate for rate in groups if rate]
    for rate, items in groups.items():
        band, amount = invoice.bands.get(rate, _Band()), sum((item.value for item in items), _ZERO)
        tax = invoice.totals.tax if taxed == [rate] else band.tax
        if band.base is not None:
            fits = low <= band.base - amount <= high
        elif rate and tax is not None:
            slack = invoice.unit * (len(items) + 1)
            gap = tax - invoice.tax_on(amount, rate)
            fits = invoice.tax_on(low, rate) - slack <= gap <= invoice.tax_on(high, rate) + slack
        else:
            fits = not items or not rate
        if not fits:
            return False
    expected = [invoice.tax_on(sum((item.value for item in groups[rate]), _ZERO), rate) for rate in taxed]
    gap = (invoice.totals.tax or _ZERO) - sum(expected)
    return abs(gap) <= invoice.tax_on(abs(unplaced), max(groups, default=_ZERO)) + invoice.unit * len(invoice.items)


def _settle_by_search(invoice: _Invoice, items: list[Entry], rates: list[Decimal]) -> set[Decimal]:
    """Settle the rows that have one rate in every way of reaching the breakdown. Returns {0} if some are untaxed."""
    net = sum((item.value for item in invoice.items), _ZERO)
    taxed = [rate for rate in rates if rate]
    ranges: list[tuple[Decimal, Decimal]] = []
    for rate in taxed:
        band = invoice.bands.get(rate, _Band())
        tax = invoice.totals.tax if len(taxed) == 1 else band.tax
        known = sum((item.value for item in invoice.items if item.rate_pct == rate), _ZERO)
        if band.base is not None:
            ranges.append((band.base - known, band.base - known))
        elif tax is not None:
            per_unit = invoice.tax_on(_ONE, rate)
            slack = len(invoice.items) * invoice.unit
            ranges.append(((tax - slack) / per_unit - known, (tax + slack) / per_unit - known))
        else:
            return set()
    rest = sum((item.value for item in items), _ZERO)
    untaxed = rest - sum(high for _, high in ranges), rest - sum(low for low, _ in ranges)
    has_untaxed = not untaxed[0] <= 0 <= untaxed[1]
    if invoice.totals.missing or not taxed:
        return set()
    if has_untaxed or _ZERO in rates:
        taxed.append(_ZERO)
        ranges.append(untaxed)
    for item, shares in zip(items, possible_shares([item.value for item in items], ranges), strict=False):
        if len(shares) == 1:
            item.rate_pct = taxed[shares[0]]
    return {_ZERO} if has_untaxed and untaxed[0] * net > 0 else set()
