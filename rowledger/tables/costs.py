"""What each reading of a figure costs: minus the log of its probability, so that costs add up.

A figure that nothing explains costs its digits. One that an equation gives costs next to nothing, so an equation is
worth the more, the less likely it is to hold by chance. Words and layout only price the roles beforehand.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from itertools import groupby

from rowledger.tables.entries import Entry, stated_rate
from rowledger.tables.hints import SUMS, Kind, is_charge, is_discount, letters, may_name_a_product, says_it_is_included
from rowledger.tables.levels import Style, style_of

NEVER = float("inf")
UNIT = 10_000
"""The currency's smallest coin, in the whole numbers that the search adds."""
LOST_ROW = 6.0
_FOOT_ROWS = 8
_OWN_DETAILS = 4


@dataclass(slots=True, eq=False)
class Priced:
    """A row with an amount, and what is known of it before any other row has a role."""

    entry: Entry
    value: int
    digits: float
    """The cost of its value as a new number."""
    style: Style
    rate: float | None
    details: int
    """How many of the columns for its number, its quantity and its description it fills."""
    is_break: bool = False
    """A heading or a new table comes before it."""
    is_in_foot: bool = False
    """It is among the last rows of its table, with no product after it."""
    ends_a_list: bool = False
    """No more items with its columns follow."""
    is_peer: bool = False
    """It fills the columns that the items do."""
    is_charge: bool = False
    is_discount: bool = False
    is_included: bool = False
    """It says that it is part of the row above."""
    may_be_negative: bool = False
    is_major: bool = False
    """It is over half of the invoice's largest figure."""
    as_item: float = 0.0
    as_sum: float = NEVER
    as_parent: float = NEVER
    above: "Priced | None" = None
    below: "Priced | None" = None


def whole(amount: Decimal | None, unit: Decimal) -> int:
    return int(amount / unit * UNIT) if amount else 0


@lru_cache(maxsize=1 << 12)
def digits_cost(value: int) -> float:
    return 1.5 + 2.3 * len(str(abs(value)).rstrip("0"))


@lru_cache(maxsize=1 << 12)
def miss_costs(value: int, found: int, is_recognised: bool) -> tuple[float, float]:
    """Of a slip, and of lost rows. Many hypotheses ask the same."""
    return slip_cost(value, found, is_recognised=is_recognised), _gap_cost(value, found, is_recognised=is_recognised)


def slip_cost(value: int, found: int, *, is_recognised: bool) -> float:
    """The cost of a printed value where the arithmetic finds another, if rounding or a misread digit explains it."""
    gap = abs(value - found)
    if gap < UNIT:
        return float(gap > 0)
    if gap <= 2 * UNIT or (gap < 100 * UNIT and value % (100 * UNIT) == 0 and gap * 200 < abs(value)):
        return 5.0
    wrong = len(str(gap).replace("0", ""))
    if value == -found or (wrong == 1 and 2 * gap < abs(value)):
        return 5.0 if is_recognised else 8.5
    if is_recognised and (50 * gap < abs(value) or sum(map(str.__ne__, f"{value:020}", f"{found:020}")) <= 2):
        return 7.5
    return NEVER


def _gap_cost(value: int, found: int, *, is_recognised: bool) -> float:
    """The cost of rows that were lost under a sum. Few are large, and fewer are negative."""
    share = (value - found) / value if value else -3
    own = digits_cost(value)
    digits = (min(digits_cost(value - found), own) + own) / 2
    return (LOST_ROW - 2.5 * is_recognised) + digits + (4 * share if share > 0 else 2 - 4 * share)


def price_rows(entries: Sequence[Entry], unit: Decimal, *, is_recognised: bool) -> list[Priced]:
    rows: list[Priced] = []
    is_break = True
    for entry in entries:
        if not entry.is_open:
            is_break = is_break or bool(entry.label)
            continue
        value, rate = whole(entry.amount, unit), stated_rate(entry)
        columns = entry.columns
        details = len(entry.filled & {columns.ordinal, columns.quantity, *columns.describing})
        row = Priced(entry, value, digits_cost(value), style_of(entry), None if rate is None else float(rate), details)
        row.is_break = is_break or entry.key.table_idx != rows[-1].entry.key.table_idx
        if rows:
            row.above, rows[-1].below = rows[-1], row
        rows.append(row)
        is_break = False
    largest = max((abs(row.value) for row in rows), default=0)
    for row in rows:
        row.is_major = 2 * abs(row.value) > largest
    _mark_peers(rows)
    _discount_repeats(rows)
    for _, table in groupby(rows, key=lambda row: row.entry.key.table_idx):
        for row in reversed(list(table)[-_FOOT_ROWS:]):
            if (row.entry.is_product or row.is_peer) and not row.entry.hint.is_sure:
                break
            row.is_in_foot = True
    last_item: Entry | None = None
    for row in rows:
        _price(row, last_item)
        if not row.entry.hint.is_sure and (row.as_sum > 3 or last_item is None):
            last_item = row.entry
    _find_feet(rows)
    _find_quoted_sums(rows)
    for row in reversed(rows):
        below = row.below
        is_last = below is None or below.entry.columns is not row.entry.columns
        row.ends_a_list = is_last or bool(below and below.ends_a_list and below.as_sum <= 4 and below.is_in_foot)
    if is_recognised:
        _trust_the_layout(rows)
    return rows


def _find_quoted_sums(rows: list[Priced]) -> None:
    """The bare last row of a list, whose amount an earlier table has too, is the sum that this one quotes."""
    quoted: dict[int, int] = {}
    for row in rows:
        table_idx, above = row.entry.key.table_idx, row.above
        is_last = row.below is None or row.below.is_break
        if quoted.setdefault(row.value, table_idx) != table_idx and is_last and not row.is_break and row.as_sum <= 2.5:
            row.as_item = max(row.as_item, 9.0 * bool(above and above.entry.is_priced and not row.is_charge))
            row.digits = digits_cost(row.value)


def _trust_the_layout(rows: list[Priced]) -> None:
    """In a picture sums often fail and minus signs vanish, so the layout counts for more."""
    for row in rows:
        row.may_be_negative = row.is_in_foot and row.entry.quantity is None and row.entry.hint.kind is Kind.NONE
        below = row.below
        if below and row.as_parent < NEVER and not row.entry.hint.is_sure and row.value >= below.value > 0:
            is_level = row.style.indent >= below.style.indent and not 0 < row.style.depth < below.style.depth
            row.as_item += 0 if is_level or below.entry.columns is not row.entry.columns else 5


def _find_feet(rows: list[Priced]) -> None:
    """A large row, a few small ones and their sum are subtotal, tax and total, even if the items miss the first."""
    largest = 0
    for row in rows:
        below, added = row.below, 0
        while row.is_in_foot and row.as_sum < NEVER and row.value > largest > 0 and below and below.is_in_foot:
            if added and row.value + added == below.value and below.as_sum < NEVER:
                row.as_sum, below.as_sum = min(row.as_sum, 0.5), min(below.as_sum, 0.5)
                row.as_item = max(row.as_item, 9.0)
            added += below.value
            below = below.below if 3 * abs(added) < row.value else None
        largest = max(largest, row.value if row.as_sum > 3 else 0)


def _mark_peers(rows: list[Priced]) -> None:
    """A row of the totals has a label and figures. One that fills more columns, as most rows do, is in the list."""
    plain = [row for row in rows if not row.entry.hint.is_sure and row.entry.base is None]
    sizes = Counter(row.entry.columns for row in plain)
    detailed = [row for row in plain if row.details > 1]
    counts = Counter(row.entry.columns for row in detailed)
    for row in detailed:
        columns = row.entry.columns
        is_list = any(columns.names) or sizes[columns] > _FOOT_ROWS
        # "Total Lyon" may repeat its section's name, but it has no date, number and person of its own.
        may_sum = row.entry.hint.names_a_sum and row.details < _OWN_DETAILS
        row.is_peer = is_list and 2 * counts[columns] >= sizes[columns] and not may_sum


def _discount_repeats(rows: list[Priced]) -> None:
    """Lists repeat their prices, and one table quotes another: such a value is no news, whatever the row is."""
    first: dict[int, Priced] = {}
    sizes = Counter(row.entry.columns for row in rows)
    for row in rows:
        entry, above = row.entry, row.above
        earlier = first.setdefault(row.value, row).entry
        if entry.hint.is_sure or (entry.hint.names_a_sum and not row.is_peer):
            continue
        is_alike = earlier is not entry and (row.is_peer or letters(earlier.label) == letters(entry.label))
        is_multiple = row.is_peer and above is not None and above.value > 0 and row.value % above.value == 0
        if is_alike or is_multiple or (sizes[earlier.columns] > sizes[entry.columns] > 1 and any(entry.columns.names)):
            row.digits = min(row.digits, 3.0)


def _price(row: Priced, last_item: Entry | None) -> None:
    entry, hint = row.entry, row.entry.hint
    if entry.is_billed:
        return
    row.is_included = "INCLUDED" in hint.groups and says_it_is_included(entry.label)
    if (not entry.is_priced or entry.quantity == 1) and not _is_like_the_next(row):
        row.as_parent = float(entry.is_priced)
    if entry.is_priced and row.value and not (hint.is_sure and hint.kind is Kind.TAX):
        row.is_in_foot = False
        return
    row.is_discount, row.is_charge = is_discount(entry.label), is_charge(entry.label)
    if hint.is_sure and hint.kind is not Kind.DEPOSIT:
        is_sum = hint.kind in SUMS or hint.kind is Kind.BASE
        row.as_sum = 0.0 if is_sum else 5.0
        row.as_item = 4.0 if not is_sum or _may_be_a_namesake(row) else 12.0 if may_name_a_product(hint) else 16.0
    elif row.value and last_item:
        is_other_sheet = entry.columns is not last_item.columns
        is_sparser = not any(entry.columns.names) if is_other_sheet else bool(last_item.filled - entry.filled)
        is_sparser = is_sparser and not row.is_peer
        is_named = (hint.names_a_sum or (not entry.label and bool(last_item.label))) and not row.is_peer
        is_last = row.below is None or row.below.is_break
        row.as_sum = max(0.5, 6.0 - 2.5 * is_sparser - 3.0 * is_named - is_last - row.is_in_foot + 3 * row.is_charge)
        row.as_item = 1.5 * is_named * (1 + is_sparser)
        if row.is_peer and not hint.names_a_sum and _has_own_details(row, last_item):
            row.as_sum = NEVER
        elif row.is_peer or (entry.label == last_item.label and not is_sparser and not is_named):
            row.as_sum += 0 if is_other_sheet and entry.columns.has_one_row else 3


def _is_like_the_next(row: Priced) -> bool:
    """A row with its own date, number and name is no parent of another such row."""
    entry, below = row.entry, row.below
    if below is None or not row.is_peer or below.style != row.style or below.entry.columns is not entry.columns:
        return False
    return below.details == row.details >= _OWN_DETAILS


def _has_own_details(row: Priced, last_item: Entry) -> bool:
    """A row that opens a headed list, or has its own date, number and name, sums up no rows above it."""
    entry = row.entry
    if entry.columns is not last_item.columns:
        return any(entry.columns.names) and not entry.columns.has_one_row
    return row.details >= _OWN_DETAILS and entry.filled >= last_item.filled


def _may_be_a_namesake(row: Priced) -> bool:
    """A product may be called "Net", "Base" or "Total", but it is then not the last row."""
    entry, below = row.entry, row.below
    is_listed = "item" in entry.columns.kinds and entry.columns.main in entry.filled and row.rate is None
    is_one_word = entry.label.isalpha() and entry.label.isascii() and may_name_a_product(entry.hint)
    return is_listed and is_one_word and below is not None and not below.is_break


def _looks(entry: Entry) -> Iterator[tuple[object, float]]:
    """What rows of one role tend to share, and how far that may be trusted."""
    words = letters(entry.label)
    pieces = words.split() if " " in words else [words] if words < "\u3000" else [words[:2], words[-1:]]
    form = entry.columns, entry.is_priced
    yield (None if entry.is_priced else words), 13.0 * (not entry.is_priced)
    yield (form, "first", pieces[0]), 11.0
    yield (form, "last", pieces[-1]), 11.0
    yield (form, entry.filled, style_of(entry), any(map(str.isdigit, entry.label)), entry.label[-1:] == ")"), 10.0


def lean_on_likes(rows: Sequence[Priced], sums: Mapping[int, bool], precedents: Mapping[str, bool]) -> bool:
    """Make it dear to take a row for an item if rows that look like it are sums. Says whether any item is affected.

    `sums` tells by position whether each proven sum stands above its rows, and `precedents` the same by label.
    """
    counts: Counter[tuple[object, bool | None]] = Counter()
    doubtful = [row for row in rows if min(row.as_sum, row.as_parent) < NEVER and not row.entry.hint.is_sure]
    if not precedents and not any(row.entry.position in sums for row in doubtful):
        return False
    looks = {row: list(_looks(row.entry)) for row in doubtful}
    for row in doubtful:
        counts.update((look, sums.get(row.entry.position)) for look, _ in looks[row])
    counts.update(dict.fromkeys(precedents.items(), 3))
    is_changed = False
    quoted = {row.value for row in rows if row.entry.position in sums}
    for row in doubtful:
        is_item = row.entry.position not in sums
        row.style = row.style._replace(is_like_a_parent=sums.get(row.entry.position, False))
        lean, is_above = max(
            (trust * n / (n + counts[look, None] - is_item + 0.3), is_above)
            for look, trust in looks[row]
            for is_above in (False, True)
            for n in [counts[look, is_above] - (sums.get(row.entry.position) is is_above)]
        )
        if is_item and row.value in quoted and not is_above:
            continue  # A row of the cover looks like the sum that it quotes.
        if lean > (8 if row.is_peer else 6) and (not row.is_charge or row.entry.hint.has_a_word_for_sum):
            row.as_item = max(row.as_item, lean)
            is_changed = is_changed or is_item
            if is_above:
                row.style = row.style._replace(is_like_a_parent=True)
            else:
                row.as_sum = min(row.as_sum, 0.5)
    return is_changed
