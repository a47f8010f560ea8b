"""A document's amounts as integers, and what its totals say about its lines before any row is linked."""

from collections import defaultdict
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction
from functools import cached_property, lru_cache
from itertools import combinations, product

from rowledger.core.money import NO_CURRENCY, currency_decimals
from rowledger.core.text import words
from rowledger.documents import Document
from rowledger.tables.hints import is_charge
from rowledger.tables.rows import LINKABLE, Reading, Role, Row
from rowledger.tax.conversion import Printed, keeping_tax
from rowledger.tax.rules import read_tax_code
from rowledger.vocabulary.booking import BANK_CHARGE, NOT_FOR_ITEMS, TAX_ACCOUNT

_MOST_SUSPECTS = 12
_MOST_CHARGES = 3
_BOOKED_APART = LINKABLE - {Role.ITEM}


def billed_items(reading: Reading) -> list[Row]:
    """The items that carry an amount. If the subtotal holds more, one more row stands for what is lost."""
    item = Role.ITEM
    items = [row for row in reading.rows if row.role is item and row.amount]
    return [*items, _lost_row(items, reading)] if items and reading.missing else items


def _lost_row(items: list[Row], reading: Reading) -> Row:
    """It says what the other rows of its section all say, such as whose they are."""
    section = [row for row in items if row.key == reading.missing_from]
    for row in reversed(items[: items.index(section[0])] if section else ()):
        if row.key != (section[-1].table_idx, section[-1].row_idx - 1):
            break
        section.append(row)
    heading, fields = (section[0].heading, section[0].fields) if section else ("", ())
    common = tuple(each for each in fields if len(section) > 1 and all(each in row.fields for row in section))
    return Row(-1, -1, Role.ITEM, "", reading.missing, heading=heading, fields=common)


class Figures:
    """Rows and lines are named by their position in `rows` and `amounts`. `billed_items` come first in `rows`."""

    def __init__(self, document: Document) -> None:
        self.document = document
        reading, lines = document.reading, document.lines
        self.decimals = currency_decimals(document.invoice.currency)
        currencies = [document.line_currency(line) for line in lines]
        self.line_currency = max(dict.fromkeys(currencies), key=currencies.count, default=document.invoice.currency)
        self.is_exchanged = document.invoice.currency not in (self.line_currency, NO_CURRENCY)
        self.line_decimals = currency_decimals(self.line_currency) if self.is_exchanged else self.decimals
        items = billed_items(reading)
        self.item_count = len(items)
        self.lost_row = len(items) - 1 if items and reading.missing else None
        self.rows = items + [row for row in reading.rows if row.role in _BOOKED_APART and row.amount]
        self.position = {row.key: idx for idx, row in enumerate(self.rows) if idx != self.lost_row}
        self.codes = [read_tax_code(line.tax_code) for line in lines]
        self.printed = [_as_printed(row.amount, row.quantity, row.unit_price, self.decimals) for row in self.rows]
        booked = [line.amount.scaleb(self.line_decimals) for line in lines]
        self.is_reversed = self._is_reversed(sum(booked, Decimal(0)))
        self.amounts = [int(-amount if self.is_reversed else amount) for amount in booked]
        """Each line in minor units of `line_currency`, with the invoice's sign."""
        self.is_comparable = [
            amount == int(amount) and currency == self.line_currency
            for amount, currency in zip(booked, currencies, strict=True)
        ]
        """No rows come to a fraction of a unit, and one rate cannot serve two currencies."""
        if not self.is_exchanged and all(code.rate_pct is None for code in self.codes):
            shown = self._rates_of_codes()
            pairs = zip(self.codes, lines, strict=True)
            self.codes = [replace(code, rate_pct=shown.get(line.tax_code)) if shown else code for code, line in pairs]

    def minor(self, amount: Decimal) -> Fraction:
        """A printed amount in minor units."""
        return _minor(amount, self.decimals)

    def major(self, amount: Fraction) -> Decimal:
        return (Decimal(amount.numerator) / amount.denominator).scaleb(-self.decimals)

    def printed_sum(self, role: Role) -> int:
        """What the rows of one role come to, in the invoice's minor units."""
        return self._sums.get(role, 0)

    @cached_property
    def _sums(self) -> dict[Role, int]:
        sums: dict[Role, Decimal] = defaultdict(Decimal, {Role.ITEM: Decimal(sum(self._items))})
        for row in self.rows[self.item_count :]:
            sums[row.role] += row.amount or 0
        return {role: int(total.scaleb(self.decimals)) for role, total in sums.items()}

    @cached_property
    def _items(self) -> list[Decimal]:
        return [row.amount for row in self.rows[: self.item_count] if row.amount]

    @cached_property
    def sizes(self) -> list[Decimal]:
        """The magnitude of each row."""
        return [abs(row.amount or Decimal(0)) for row in self.rows]

    @cached_property
    def items_by_rate(self) -> dict[Decimal | None, Fraction]:
        """What the items of each tax rate come to, in minor units."""
        sums: dict[Decimal | None, Decimal] = defaultdict(Decimal)
        for row in self.rows[: self.item_count]:
            sums[row.rate_pct] += row.amount or 0
        return {rate: self.minor(total) for rate, total in sums.items()}

    @cached_property
    def tax_rows(self) -> list[int]:
        return [idx for idx in range(self.item_count, len(self.rows)) if self.rows[idx].role is Role.TAX]

    @cached_property
    def tax_lines(self) -> list[int]:
        """The lines whose account is named for tax, in a known word or in one that the invoice's tax rows use."""
        accounts = [line.account_item_name for line in self.document.lines]
        named = {name for name in set(accounts) if TAX_ACCOUNT.search(name)}
        printed = {word for row in self.tax_rows for word in words(self.rows[row].text) if _is_acronym(word)}
        if printed and (alike := [name for name in set(accounts) - named if printed.intersection(words(name))]):
            printed -= {word for row in self.rows[: self.item_count] for word in words(row.text)}
            named.update(name for name in alike if printed.intersection(words(name)))
        return [idx for idx, name in enumerate(accounts) if name in named]

    @cached_property
    def is_tax_too_large(self) -> bool:
        """Then a total that mentions its tax was probably taken for it."""
        return 2 * abs(self.printed_sum(Role.TAX)) > self.minor(Decimal(sum(self.sizes[: self.item_count])))

    @cached_property
    def charges(self) -> tuple[int, ...]:
        """The items that are probably for the whole invoice: its adjustments, a closing charge, a lone discount."""
        items = self.rows[: self.item_count - (self.lost_row is not None)]
        found = {at for at, row in enumerate(items) if row.is_adjustment}
        deductions = [at for at, amount in enumerate(self._items[: len(items)]) if amount < 0]
        if len(deductions) == 1 and (deductions[0] == len(items) - 1 or is_charge(items[deductions[0]].text)):
            found.add(deductions[0])
        if len(items) > 2 and "%" in items[-1].text and items[-1].unit_price is None and is_charge(items[-1].text):
            found.add(len(items) - 1)
        return tuple(sorted(found))

    @cached_property
    def possible_charges(self) -> list[tuple[int, ...]]:
        """The sets to try as `charges` where a sum can bear them out, beginning with none. No row has two parts."""
        count = self.item_count - (self.lost_row is not None)
        whole = [at for at in range(count) if len(self.rows[at].parts) < 2]
        sets = [
            [at for at in whole if at in self.charges],
            [at for at in whole if not self.rows[at].parts],
            [at for at in whole if self._items[at] < 0],
            [at for at in whole if at == count - 1],
        ]
        return list(dict.fromkeys([(), *(tuple(each) for each in sets if len(each) <= _MOST_CHARGES)]))

    @cached_property
    def has_few_prices(self) -> bool:
        """Such rows meet their lines in many ways, so that sums show little."""
        return 3 * len(set(self._items)) <= self.item_count

    @cached_property
    def names_no_items(self) -> list[bool]:
        """For each line, whether its account says that it takes tax, withholding or rounding."""
        accounts = [line.account_item_name for line in self.document.lines]
        named = {name for name in set(accounts) if NOT_FOR_ITEMS.search(name)}
        return [idx in self.tax_lines or name in named for idx, name in enumerate(accounts)]

    @cached_property
    def unprinted(self) -> frozenset[int]:
        """The lines with nothing printed behind them: pairs that cancel, and what takes the lines past the total."""
        found = self._cancelling()
        rest = [line for line in range(len(self.amounts)) if line not in found]
        against = [line for line in rest if self._is_against(line)]
        found.update(line for line in against if self.is_exchanged or self.names_no_items[line])
        rest = [line for line in rest if line not in found]
        if self.is_exchanged or self.document.reading.total is None:
            return frozenset(found.union(self._beside_the_exchange(rest) if self.is_exchanged else ()))
        gaps = {sum(self.amounts[line] for line in rest) - total for total in self.payable_totals()}
        if 0 in gaps:
            return frozenset(found)
        own = {abs(each.amount) for each in self.printed[self.item_count :]}
        own |= {-each.amount for each in self.printed if each.amount < 0}
        # A section whose rows were lost has still printed its subtotal.
        own |= {
            abs(self.minor(row.amount))
            for row in self.document.reading.rows
            if row.role is Role.SUBTOTAL and row.amount
        }
        tax = self.printed_sum(Role.TAX)
        # The bookkeeper's own rounding of the printed tax.
        rounded = {line for line in self.tax_lines if abs(self.amounts[line] - tax) <= len(rest) < tax}
        rest = [line for line in rest if abs(self.amounts[line]) not in own and line not in rounded]
        suspects = [line for line in rest if self.amounts[line] * self._sign < 0 or self.names_no_items[line]]
        for size, lines in ((1, rest), (2, suspects[:_MOST_SUSPECTS]), (3, suspects[:_MOST_SUSPECTS])):
            sets = [each for each in combinations(lines, size) if sum(self.amounts[line] for line in each) in gaps]
            if sets:
                return frozenset(found.union(sets[0]) if len(sets) == 1 and size < len(rest) else found)
        return frozenset(found)

    @cached_property
    def booked(self) -> int:
        """What the lines come to that have something printed behind them."""
        return sum(amount for line, amount in enumerate(self.amounts) if line not in self.unprinted)

    @cached_property
    def is_balanced(self) -> bool:
        """Whether those lines come to the invoice's total. At a rate that is fitted to it, they always do."""
        return self.is_exchanged or (self.document.reading.total is not None and self.booked in self.payable_totals())

    @cached_property
    def remainder_limit(self) -> int:
        """The most that one line can absorb to bring the lines to the invoice's total; 0 if they do not come to it."""
        # Each amount that the vendor or the bookkeeper rounded is off by less than one unit.
        limit = max(self.item_count, len(self.amounts)) + abs(self.printed_sum(Role.ROUNDING))
        return limit if self.is_balanced else 0

    @cached_property
    def gross(self) -> int:
        """The invoice's total with tax, with the sign of its items."""
        reading = self.document.reading
        return self._added_up if reading.total is None else abs(int(self.minor(reading.total))) * self._sign

    @cached_property
    def to_book(self) -> int:
        """That total, less an advance that is deducted after it, if a line runs against the others to book one."""
        amounts = (amount for line, amount in enumerate(self.amounts) if not self.names_no_items[line])
        is_deducted = any(row.is_adjustment for row in self.rows) and any(each * self._sign < 0 for each in amounts)
        return self._added_up if is_deducted and abs(self._added_up) < abs(self.gross) else self.gross

    @cached_property
    def _added_up(self) -> int:
        tax = 0 if self.document.reading.includes_tax else self.printed_sum(Role.TAX)
        return self.printed_sum(Role.ITEM) + tax + self.printed_sum(Role.ROUNDING)

    def payable_totals(self) -> set[int]:
        """The total, less what the books may leave out: the tax, the withholding, or deductions printed after it."""
        totals = {self.gross}
        if any(row.is_adjustment for row in self.rows):
            totals.add(self._added_up)
        for role in (Role.TAX, Role.WITHHOLDING):
            totals |= {total - abs(self.printed_sum(role)) * self._sign for total in totals}
        return totals

    @cached_property
    def _sign(self) -> int:
        return -1 if self.printed_sum(Role.ITEM) < 0 else 1

    def _is_against(self, line: int) -> bool:
        """Whether a line runs against the invoice, and no printed amount does."""
        if self.amounts[line] * self._sign >= 0:
            return False
        amounts = (amount for row in self.rows for amount in (row.amount, *(part.amount for part in row.parts)))
        has_withholding = any(row.role is Role.WITHHOLDING for row in self.rows)
        if self.names_no_items[line]:
            own = (each.amount * self._sign for each in self.printed[self.item_count :])
            is_printed = any(each.amount == self.amounts[line] for each in self.printed[: self.item_count])
            return not has_withholding and not is_printed and min(own, default=0) >= self.amounts[line] * self._sign / 2
        return not has_withholding and all((amount or 0) * self._sign >= 0 for amount in amounts)

    def _beside_the_exchange(self, lines: list[int]) -> list[int]:
        """A rate fits any total, so a fee shows only by its name, or as the others are single rows without it."""
        total, items = sum(self.amounts[line] for line in lines), self.printed_sum(Role.ITEM)
        small = [line for line in lines if 0 < 4 * self.amounts[line] < total]
        if not small or items <= 0 or any(BANK_CHARGE.search(row.text) for row in self.rows):
            return []
        booked = self.document.lines
        if named := [at for at in small if BANK_CHARGE.search(f"{booked[at].account_item_name} {booked[at].memo}")]:
            return named
        rows = {each.amount / items for each in self.printed[: self.item_count]}

        def matched(without: int) -> int:
            due = {round(share * (total - without)) + slip for share in rows for slip in (-1, 0, 1)}
            return len(due.intersection(self.amounts[line] for line in lines))

        small = sorted(small, key=self.amounts.__getitem__)[:_MOST_SUSPECTS] if not matched(0) else []
        telling = [line for line in small if matched(self.amounts[line]) >= max(3, len(lines) / 3)]
        return telling if len(telling) == 1 else []

    def _rates_of_codes(self) -> dict[str, Decimal]:
        """A code such as 02 names no rate, but its lines may come to just the rows of one."""
        if len(printed := self.items_by_rate) < 2:
            return {}
        booked: dict[str, int] = defaultdict(int)
        for at, line in enumerate(self.document.lines):
            booked[line.tax_code] += 0 if self.names_no_items[at] else self.amounts[at]
        due = [
            (rate, net * factor, len(self.amounts) * (factor != 1))
            for rate, net in printed.items()
            if rate is not None
            for factor in _plain_factors(rate)
        ]
        found = [
            (code, rate)
            for (code, amount), (rate, total, reach) in product(booked.items(), due)
            if amount and amount - reach <= total <= amount + reach
        ]
        return dict(found) if len(dict(found)) == len({rate for _, rate in found}) == len(found) else {}

    def _cancelling(self) -> set[int]:
        """Equal lines on both sides, such as tax that the buyer assesses and deducts."""
        found: set[int] = set()
        for line in filter(self._is_against, range(len(self.amounts))):
            if any(abs(each.amount) == abs(self.amounts[line]) for each in self.printed[self.item_count :]):
                continue
            opposite = -self.amounts[line]
            others = [other for other, amount in enumerate(self.amounts) if amount == opposite and other not in found]
            named = [other for other in others if self.names_no_items[other]]
            # Withholding may equal an item by chance, but tax that is owed has its other side.
            may_pair = line in self.tax_lines or not self.names_no_items[line]
            if named or (len(others) == 1 and may_pair and len(self.amounts) > 2):
                found |= {line, min(named or others, key=lambda other: abs(other - line))}
        return found

    def _is_reversed(self, booked: Decimal) -> bool:
        """A credit note may be printed with one sign and booked with the other. A lone discount line is not that."""
        if booked * sum(self._items) >= 0:
            return False
        same_sign = Decimal(sum(abs(amount) for amount in self._items if amount * booked > 0))
        return self.is_exchanged or abs(booked) > 2 * same_sign.scaleb(self.decimals)


def _minor(amount: Decimal, decimals: int) -> Fraction:
    up, down = amount.as_integer_ratio()
    return Fraction(up * 10**decimals) if down == 1 else Fraction(up * 10**decimals, down)


@lru_cache(maxsize=1 << 13)
def _as_printed(amount: Decimal, quantity: Decimal | None, unit_price: Decimal | None, decimals: int) -> Printed:
    if quantity and unit_price and abs(quantity * unit_price) == abs(amount):
        return Printed(_minor(amount, decimals), _units(quantity))
    return Printed(_minor(amount, decimals))


@lru_cache(maxsize=256)
def _units(quantity: Decimal) -> Fraction:
    return abs(Fraction(quantity))


@lru_cache(maxsize=64)
def _plain_factors(rate_pct: Decimal) -> set[Fraction]:
    """Those that leave an amount as it is, add its tax, or take it off."""
    return {Fraction(1), keeping_tax(1, rate_pct, is_included=False), keeping_tax(0, rate_pct, is_included=True)}


def _is_acronym(word: str) -> bool:
    return word.isascii() and word.isalpha() and 3 <= len(word) <= 4
