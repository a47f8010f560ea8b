"""Rows that would be counted twice or not at all: a cover that repeats the detail, and tables outside the total."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from decimal import Decimal
from functools import lru_cache
from itertools import accumulate, combinations
from typing import NamedTuple

from rapidfuzz import fuzz, process

from rowledger.tables.entries import Entry
from rowledger.tables.hints import Kind, hint_of, letters
from rowledger.tables.rows import Role

_MOST_COVERS = 12
_LONGEST_COVER = 300
_SIMILAR = 75
_ZERO = Decimal(0)
_ITEM = Role.ITEM  # Python 3.11 is slow to look up an enum's member.


@dataclass(slots=True, eq=False)
class _Part:
    """A stretch of rows that no printed sum ties to the rows before or after it."""

    entries: list[Entry] = field(default_factory=list)

    @property
    def items(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.role is _ITEM]

    @property
    def lost(self) -> Decimal:
        """What its sums have more than its rows."""
        return sum((entry.gap for entry in self.entries), _ZERO)

    @property
    def closure(self) -> int:
        """2 if it ends like an invoice, with tax or a total beyond its sum; 1 if it has a sum; else 0."""
        roles = {
            entry.role for entry in self.entries if entry.covers or (entry.role is Role.TAX and entry.hint.is_sure)
        }
        has_tax_beside = any(
            entry.tax and (entry.covers or entry.stated_sums) and entry.columns.has_one_row for entry in self.entries
        )
        return 2 if has_tax_beside or roles & {Role.TAX, Role.TOTAL} else int(Role.SUBTOTAL in roles)


@dataclass(slots=True)
class _Groups:
    """The sums that a cover could quote from the detail, by what they are called."""

    sums: dict[str, set[Decimal]]
    headings: set[str]
    amounts: set[Decimal]


class _Match(NamedTuple):
    rows: list[Entry]
    detail: list[_Part]
    worth: float
    """The rows of the detail that it accounts for, counted for less if they miss the cover."""
    is_exact: bool


def mark_repeats(entries: list[Entry], stated_total: Decimal | None) -> None:
    """Take the role of item from the rows of a cover, and from tables that the total leaves out."""
    parts = [part for part in _split(entries) if part.items]
    if len(parts) < 2 or _sum(_items(parts)) in (stated := _stated(entries, stated_total)):
        return
    items = _items(parts)
    _set_aside(parts, stated)
    _keep_what_adds_to_the_detail(entries, items)


def _keep_what_adds_to_the_detail(entries: list[Entry], rows: list[Entry]) -> None:
    """A cover may open with the detail's sum, and go on to its total by fees and discounts of its own."""
    billed = [row for row in rows if row.role is Role.ITEM]
    aside = [row for row in rows if row.role is Role.OTHER]
    sums = [entry for entry in entries if entry.role in (Role.SUBTOTAL, Role.TOTAL)] if aside and billed else []
    for opening in (entry for entry in sums if entry.sign and not entry.covers):
        own = [row for row in aside if row.columns is opening.columns and row.position > opening.position]
        # The detail may have lost a row.
        if own and 0 <= 10 * (opening.value - _sum(billed)) < opening.value:
            totals = (e for e in sums if opening.position in e.covers and own[-1].position in e.covers and not e.gap)
            if any(totals) and {row.value for row in own}.isdisjoint(row.value for row in billed if row.value < 0):
                opening.role, opening.is_cover = Role.SUMMARY, True
                for row in own:
                    row.role = Role.ITEM
                return


def _set_aside(parts: list[_Part], stated: set[Decimal]) -> None:
    billed: set[_Part] = set()
    covers: set[_Part] = set()
    for part in dict.fromkeys([*parts[:_MOST_COVERS], *parts[-2:]]):
        is_detail = part in billed
        others = [other for other in parts if other is not part and other not in covers and other.items]
        while others and 0 < len(part.items) <= _LONGEST_COVER:
            found = [match for detail in _details(others) if (match := _repeats(part, detail, is_detail=is_detail))]
            if not found:
                break
            best = max(found, key=lambda match: match.worth)
            for entry in best.rows:
                entry.role, entry.is_cover = Role.SUMMARY, True
            _prefer_the_detail(part, best.detail)
            billed |= {part, *best.detail}
            covers.add(part)
            others = [other for other in others if other not in best.detail and best.is_exact]
    if _keep_what_is_stated([part for part in parts if part.items], stated):
        return
    closure = max(part.closure for part in parts)
    if any(part.closure == closure for part in billed):
        closure = 2
    lost = sum(part.lost for part in parts if part.closure >= closure)
    # Tax under the last section of a list, with no total, closes the whole list.
    unfinished = {
        part.items[0].columns
        for part in parts
        if part.items and part.closure == 2 and not any(e.role is Role.TOTAL and e.covers for e in part.entries)
    }
    for part in parts:
        if part.items and part not in billed and part.closure < closure and part.items[0].columns not in unfinished:
            if part is not parts[-1] and 0 < (amount := _sum(part.items)) <= lost:
                lost -= amount
                continue
            for entry in part.items:
                entry.role = Role.OTHER


def _prefer_the_detail(cover: _Part, detail: list[_Part]) -> None:
    """A discount that both the cover and the detail print is billed in the detail, like the rest."""
    layouts = {item.columns for item in _items(detail)}
    aside = {
        entry.value: entry
        for part in detail
        for entry in part.entries
        if entry.role is Role.SUMMARY and entry.value < 0 and not entry.hint.is_sure and entry.columns in layouts
    }
    for row in cover.items:
        if own := aside.pop(row.value, None):
            own.role, row.role, row.is_cover = Role.ITEM, Role.SUMMARY, True


def _keep_what_is_stated(parts: list[_Part], stated: set[Decimal]) -> bool:
    """Keep the parts that come to a total which is printed apart from them, if there are such."""
    forms = [part for part in parts if part.items[0].columns.has_one_row and not _has_words(part.items[0])]
    lists = [part for part in parts if part not in forms]
    choices = [parts, lists, *_details(lists), *([p for p in lists if p is not out] for out in lists[:3] + lists[-3:])]
    for chosen in filter(None, choices):
        amount = _sum(_items(chosen))
        quoting = [row for row in _items(forms) if chosen is not parts and amount in (c.number for c in row.cells)]
        if (amount in stated or quoting) and 2 * len(_items(chosen)) >= len(_items(lists)):
            for row in _items([part for part in parts if part not in chosen]):
                row.role, row.stated_sums = (Role.SUMMARY, (amount,)) if row in quoting else (Role.OTHER, ())
            return True
    for row in _items(forms) if lists else ():
        row.role = Role.OTHER
    return False


def _has_words(row: Entry) -> bool:
    """Beyond a date."""
    return bool(letters(row.label).strip("年月日"))


def _sum(entries: list[Entry]) -> Decimal:
    return sum([entry.value for entry in entries], _ZERO)


def _items(parts: list[_Part]) -> list[Entry]:
    return [item for part in parts for item in part.items]


def _stated(entries: list[Entry], stated_total: Decimal | None) -> set[Decimal]:
    """What the items would add up to, going by the totals that stand apart from them."""
    totals = {entry.value for entry in entries if entry.role in (Role.TOTAL, Role.SUBTOTAL) and not entry.covers}
    totals |= {value for entry in entries for value in entry.stated_sums} | {stated_total or _ZERO}
    tax = _sum([entry for entry in entries if entry.role is Role.TAX])
    return (totals | {total - tax for total in totals}) - {_ZERO}


def _split(entries: list[Entry]) -> list[_Part]:
    opened = [0] * (len(entries) + 1)
    for entry in entries:
        if entry.covers:
            opened[min(entry.covers.start, entry.position) + 1] += 1
            opened[max(entry.covers.stop, entry.position + 1)] -= 1
    parts = [_Part()]
    last: Entry | None = None
    columns, has_total = None, False
    for entry, spanning in zip(entries, accumulate(opened), strict=False):
        if entry.amount is None:
            continue
        if last and not spanning and (entry.role is Role.ITEM or entry.covers.start > entry.position):
            is_closed = last.role is not Role.ITEM and last.covers.start < last.position and not last.hint.is_of_a_page
            is_total = (
                last.role is Role.TOTAL or last.base is not None or (last.hint.kind is Kind.TOTAL and last.hint.is_sure)
            )
            is_total = is_total or (last.role is not Role.ITEM and has_total)
            is_new_table = entry.key.table_idx != last.key.table_idx
            is_titled = (
                is_new_table and entry.heading != last.heading and not last.heading and not last.hint.is_of_a_page
            )
            is_deduction = entry.value < 0 or entry.hint.kind is Kind.DEPOSIT
            if is_deduction and not is_new_table and not entry.is_priced and last.role is not Role.ITEM:
                pass
            elif entry.columns is not columns or is_titled or (is_closed and (is_new_table or is_total)):
                parts.append(_Part())
                has_total = False
        parts[-1].entries.append(entry)
        last = entry
        has_total = has_total or (entry.hint.kind is Kind.TOTAL and entry.hint.is_sure and bool(entry.covers))
        columns = entry.columns if entry.role is Role.ITEM or entry.covers.start > entry.position else columns
    return parts


def _details(others: list[_Part]) -> list[list[_Part]]:
    """What a cover may sum up: all the other parts, or those of one layout."""
    layouts = defaultdict(list)
    for part in others:
        layouts[part.items[0].columns].append(part)
    by_size = sorted(layouts.values(), key=lambda parts: -sum(len(part.entries) for part in parts))
    return [others, *by_size[:3]] if len(layouts) > 1 else by_size


def _repeats(cover: _Part, detail: list[_Part], *, is_detail: bool) -> _Match | None:
    """The rows of `cover` that repeat sums of `detail`, if it is a cover."""
    rows, items = cover.items, _items(detail)
    # The last page of a list closes like a cover, but has quantities and prices as the other pages do.
    is_listed = 2 * sum(row.is_product and row.quantity != 1 for row in rows) > len(rows)
    is_section = is_detail or (
        (cover.closure < 2 or is_listed) and any(rows[0].columns is part.items[0].columns for part in detail)
    )
    if is_section and not any(item.heading for item in items):
        return None
    groups = _groups(detail, items)
    if is_section and all(groups.sums[name].isdisjoint(row.value for row in rows) for name in groups.headings):
        return None
    names = {row: _similar_name(row, groups) for row in rows}
    proven = [row for row in rows if row.value in groups.sums.get(names[row], ())]
    matched = [row for row in rows if names[row] or row.value in groups.amounts]
    under_headings = [row for row in proven if names[row] in groups.headings]
    if is_section:
        # Sections of one list may well be equal; only a heading shows that one spells out the other.
        titled = [row for row in rows if names[row] in groups.headings]
        return _Match(titled, detail, len(items), False) if under_headings else None
    bare = _sum(items)
    total = bare + sum(part.lost for part in detail)
    tax = sum(entry.value for part in detail for entry in part.entries if entry.role is Role.TAX)
    totals = {bare, total, total + tax, total + sum(item.gross - item.value for item in items if item.gross)}

    def is_coarser(chosen: list[Entry]) -> bool:
        return bool(chosen) and (len(chosen), *_fineness(rows[0])) < (len(items), *_fineness(items[0]))

    named = [row for row in rows if names[row]]
    for chosen in (rows, matched, named, proven, _all_but_a_few(rows, total, proven)):
        if not totals.isdisjoint((_sum(chosen), _sum(chosen) + cover.lost)) and is_coarser(chosen):
            return _Match(chosen, detail, len(items), True)
    # The detail has lost a row, has a misread one, or is in turn the cover of something finer.
    is_closed = cover.closure > max(part.closure for part in detail) or cover.closure == 2
    if is_coarser(matched) and (under_headings or (is_closed and 2 * len(matched) > len(rows))):
        return _Match(named if _sum(named) >= total else matched, detail, 0.6 * len(items), False)
    free = [row for row in rows[-4:] if row not in matched]
    extras = [few for count in (1, 2) for few in combinations(free, count)]
    spared = ([row for row in rows if row not in extra] for extra in extras)
    chosen = min(
        (rows, *filter(None, spared)),
        key=lambda each: 3 * abs(_sum(each) - total) if abs(_sum(each)) < abs(total) else abs(_sum(each) - total),
    )
    share = float((_sum(chosen) - total) / _sum(chosen)) if _sum(chosen) else 1.0
    is_near = -0.1 < share <= (0.5 if is_closed else 0.25 if cover.closure and matched else 0.1 * cover.closure)
    if is_near and (is_closed or cover.closure) and len(items) > len(chosen) * (1 if is_closed and share > 0 else 3):
        return _Match(chosen, detail, 0.6 * len(items) * (1 - abs(share)), False)
    return None


def _fineness(row: Entry) -> tuple[bool, int, int]:
    """Of two prints of an amount, the item says what is billed, has more cells, and comes later."""
    columns = row.columns
    is_due = columns.amount is not None and "PAYABLE" in hint_of(columns.name_of(columns.amount)).groups
    is_form = columns.has_one_row and (not letters(row.label) or (is_due and "item" not in columns.kinds))
    return not is_form, len(row.cells), row.position


def _groups(detail: list[_Part], items: list[Entry]) -> _Groups:
    sums: dict[tuple[str, str], Decimal] = defaultdict(Decimal)
    for item in items:
        value = item.value
        for heading in item.heading.split(" / "):
            sums["", _key(heading)] += value
        for name, text in item.fields:
            sums[name, _key(text)] += value
        sums["table", str(item.key.table_idx)] += value
    groups = _Groups(defaultdict(set), {text for name, text in sums if not name and text}, set(sums.values()))
    for (name, text), amount in sums.items():
        if name != "table" and text:
            groups.sums[text].add(amount)
    groups.amounts |= {entry.value for part in detail for entry in part.entries if entry.covers}
    return groups


@lru_cache(maxsize=1 << 14)
def _key(text: str) -> str:
    """A name without its outline number, spaces and punctuation."""
    return re.sub(r"^\W*\d{1,2}[.) ]|\W", "", text.casefold())


def _similar_name(row: Entry, groups: _Groups) -> str:
    """The name in the detail that the row's label stands for, allowing for a misread or an added word."""
    key = _key(row.label)
    if not key or key in groups.sums:
        return key
    alike = process.extract(key, list(groups.sums), scorer=fuzz.partial_ratio, score_cutoff=_SIMILAR, limit=20)
    same = [name for name, _, _ in alike if row.value in groups.sums[name]]
    close = [name for name, _, _ in alike if key in name or fuzz.ratio(key, name) >= _SIMILAR]
    return next(iter(same + close), "")


def _all_but_a_few(rows: list[Entry], total: Decimal, proven: list[Entry]) -> list[Entry]:
    """The rows that add up to the detail, if leaving out up to three does that in exactly one way."""
    excess = _sum(rows) - total
    free = [row for row in rows if row not in proven and row.value][-20:]
    for count in (1, 2, 3):
        ways = [few for few in combinations(free, count) if _sum(list(few)) == excess]
        if ways:
            return [row for row in rows if row not in ways[0]] if len(ways) == 1 else []
    return []
