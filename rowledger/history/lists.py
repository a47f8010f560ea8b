"""What the company's lists say: which department or account stands behind a name, a number or a plate.

No layout is assumed. A column gives the label if its values are labels of the journal, or are keys of another list
that gives it, as a phone's user is a key of the staff list. Any other column whose values tell records apart is a key.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, timedelta
from functools import cached_property, lru_cache
from typing import NamedTuple

from rowledger.core.dates import date_order, date_readings
from rowledger.core.records import CompanyList
from rowledger.core.text import fold, normalise
from rowledger.tables.rows import Row

_MOST_HOPS = 4
_MOST_WORDS = 5
_BILLED_BACK = timedelta(days=31)
"""A bill is for the month before it as often as for its own."""
_TOKEN = re.compile(r"[a-z\u00c0-\u024f]+|\d+|[^\W\da-z_\u00c0-\u024f]+")
_UNSPACED = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]")


class Entry(NamedTuple):
    """One record's label for a time."""

    label: str
    start: date
    end: date
    source_file: str
    line_number: int | None


class Key(NamedTuple):
    """A cell of a list, or a part of one, such as a surname or a card's last digits."""

    source: tuple[str, int, int, bool]
    """The list, its key column and its label column, and whether the key is whole. Each source earns its own trust."""
    text: str
    entries: tuple[Entry, ...]
    trust: float | None
    billed_back: timedelta = _BILLED_BACK

    def on(self, day: date | None) -> Sequence[Entry]:
        """The entries that hold for a bill of this day."""
        if len(self.entries) == 1:
            return self.entries
        held = [each for each in self.entries if day and each.start <= day and day - self.billed_back <= each.end]
        return held or self.entries


class Directory:
    """The keys of a tenant's lists, for one kind of label."""

    def __init__(self, lists: Sequence[CompanyList], labels: Sequence[str], kind: str) -> None:
        self._labels = _Labels(labels)
        self._keys: dict[str, list[Key]] = {}
        self._found: dict[str, list[Key]] = {}
        tables = [_Table(each, kind) for each in lists]
        for _ in range(_MOST_HOPS):
            keys: dict[str, list[Key]] = {}
            for form, key in (pair for table in tables for pair in table.resolve(self._labels, self._keys)):
                keys.setdefault(form, []).append(key)
            if keys == self._keys:
                break
            self._keys = keys
        self._lengths = sorted({len(form) for form in self._keys if _UNSPACED.search(form)})

    def __bool__(self) -> bool:
        return bool(self._keys)

    def keys_of(self, row: Row) -> list[Key]:
        """The keys that a row prints. Parts count only where it prints no whole key of that list."""
        found = [
            key for text in (*row.heading.split(" / "), *(text for _, text in row.fields)) for key in self._in(text)
        ]
        whole = {key.source[0] for key in found if key.source[3]}
        return list(dict.fromkeys(key for key in found if key.source[3] or key.source[0] not in whole))

    def _in(self, text: str) -> list[Key]:
        if text not in self._found:
            forms = [form for form in dict.fromkeys(_forms_in(text, self._lengths)) if form in self._keys]
            # 営業部 in 第二営業部 is not named.
            longest = [
                form for form in forms if not any(form in other != form and self._is_whole(other) for other in forms)
            ]
            self._found[text] = [key for form in longest for key in self._keys[form]]
        return self._found[text]

    def _is_whole(self, form: str) -> bool:
        return any(key.source[3] for key in self._keys[form])


class _Labels:
    """The journal's names, which a list may give in full, by their code alone, or without it."""

    def __init__(self, labels: Sequence[str]) -> None:
        self._exact = {fold(label): label for label in labels if label}
        owners = defaultdict(set)
        for label in filter(None, labels):
            words = normalise(label).split()
            for cut in range(1, len(words)):
                for part in (words[:cut], words[cut:]):
                    owners[fold("".join(part))].add(label)
        self._parts = {part: each.pop() for part, each in owners.items() if len(each) == 1 and part}

    def named_by(self, cell: str) -> str | None:
        plain = fold(cell)
        if found := self._exact.get(plain) or self._parts.get(plain):
            return found
        inside = [label for name, label in self._exact.items() if len(name) > 2 and name in plain]
        return max(inside, key=len) if inside and 2 * len(fold(max(inside, key=len))) >= len(plain) else None


class _Table:
    """One list, whose columns are given a meaning one by one."""

    def __init__(self, source: CompanyList, kind: str) -> None:
        self._source = source
        self._columns = list(zip(*source.records, strict=True))
        self._stated = [
            idx for idx, name in enumerate(source.header) if name == getattr(source, f"{kind}_column") != ""
        ]
        self._columns += _full_names(self._columns)
        self._is_other_kind = not self._stated and bool(source.department_column or source.account_column)

    def resolve(self, labels: _Labels, known: Mapping[str, list[Key]]) -> Iterator[tuple[str, Key]]:
        """The keys of each column that gives labels, with the forms in which a row may print them."""
        columns = (
            [] if self._is_other_kind else self._stated or sorted(set(range(len(self._columns))) - set(self._dates))
        )
        named = {
            column: {cell: label for cell in set(self._columns[column]) if (label := labels.named_by(cell))}
            for column in columns
        }
        found = {}
        for column in columns:
            cells = self._columns[column]
            meanings = {cell: [Entry(label, date.min, date.max, "", None)] for cell, label in named[column].items()}
            # Only a column of labels may lead back into its own list, as a unit's parent does.
            own = "" if meanings else self._source.source_file
            meanings = {cell: _look_up(cell, known, own) for cell in set(cells) - meanings.keys()} | meanings
            if any(meanings.values()) and (
                self._stated or 3 * sum(bool(meanings[each]) for each in cells) >= len(cells)
            ):
                found[column] = meanings
        # A list that gives the label itself needs no other list's word for it.
        for column in [column for column in found if named[column]] or found:
            yield from self._keys(column, found[column])

    def _keys(self, column: int, meanings: Mapping[str, list[Entry]]) -> Iterator[tuple[str, Key]]:
        source = self._source
        back = timedelta() if source.is_literal else _BILLED_BACK
        for at, cells in enumerate(self._columns):
            is_stated = at < len(source.header) and source.header[at] in source.key_columns
            if at == column or at in self._dates or (source.key_columns and not is_stated):
                continue
            records = defaultdict(list)
            for idx, cell in enumerate(cells):
                records[cell].append(idx)
            records.pop("", None)
            entries = {cell: self._entries(own, column, meanings) for cell, own in records.items()}
            is_clear = sum(len({each.label for each in own}) == 1 for own in entries.values()) >= 0.9 * len(entries) > 2
            if not is_stated and not is_clear and 2 * len(records) < sum(map(len, records.values())):
                continue
            parts = defaultdict(list)
            for cell, own in sorted(entries.items()):
                for form in _whole_forms(cell) if own else ():
                    yield form, Key((source.source_file, at, column, True), cell, own, source.trust, back)
                for form in () if source.is_literal else _part_forms(cell):
                    parts[form].append(own)
            for form, owners in parts.items():
                if len(owners) <= max(2, len(entries) / 4) and (own := tuple(each for e in owners for each in e)):
                    yield form, Key((source.source_file, at, column, False), form, own, None)

    def _entries(self, records: Sequence[int], column: int, meanings: Mapping[str, list[Entry]]) -> tuple[Entry, ...]:
        """Dates count only where a key has several records: each then holds from its date to the next one's."""
        source = self._source
        starts = self._starts(records)
        entries = []
        for idx in records:
            start = starts[idx] if starts[idx] > min(starts.values()) else date.min
            end = min((each - timedelta(days=1) for each in starts.values() if each > starts[idx]), default=date.max)
            number = source.line_numbers[idx] if source.line_numbers else None
            for each in meanings.get(self._columns[column][idx], ()):
                if max(start, each.start) <= min(end, each.end):
                    entries.append(
                        Entry(each.label, max(start, each.start), min(end, each.end), source.source_file, number)
                    )
        return tuple(entries)

    def _starts(self, records: Sequence[int]) -> dict[int, date]:
        """From the column of dates in which these records differ most."""
        days = max(self._dates.values(), key=lambda each: len({each[idx] for idx in records} - {None}), default=None)
        return {idx: (days and days[idx]) or date.min for idx in records}

    @cached_property
    def _dates(self) -> dict[int, list[date | None]]:
        found = {}
        for at, cells in enumerate(self._columns):
            readings = [date_readings(cell) if not cell.isdigit() or len(cell) == 8 else {} for cell in cells]
            if any(readings) and sum(map(bool, readings)) >= 0.7 * sum(map(bool, cells)):
                order = date_order(cells) or ""
                found[at] = [each.get(order) or next(iter(each.values()), None) for each in readings]
        return found


def _full_names(columns: Sequence[tuple[str, ...]]) -> list[tuple[str, ...]]:
    """Neighbouring columns of single words that tell the records apart only together, as first name and surname."""
    single = [all(cell.isalpha() for cell in each) and len(set(each)) < len(each) for each in columns]
    pairs = (at for at in range(len(columns) - 1) if single[at] and single[at + 1])
    joined = (tuple(map(" ".join, zip(columns[at], columns[at + 1], strict=True))) for at in pairs)
    return [each for each in joined if len(set(each)) > 0.9 * len(each)][:1]


def _look_up(cell: str, known: Mapping[str, list[Key]], but_not_in: str) -> list[Entry]:
    """The entries of the record that has this cell as its key, or else as part of its key."""
    keys = [key for form in _whole_forms(cell) for key in known.get(form, ()) if key.source[0] != but_not_in]
    return list(max(keys, key=lambda key: key.source[3]).entries) if keys else []


def _tokens(text: str) -> list[str]:
    return _TOKEN.findall(normalise(text).casefold())


def _is_telling(form: str) -> bool:
    return len(form) >= (1 if _UNSPACED.search(form) else 3)


@lru_cache(maxsize=1 << 14)
def _whole_forms(cell: str) -> tuple[str, ...]:
    """A name may be printed surname first, and a number without its leading zeros or country code."""
    tokens = _tokens(cell)
    joined = "".join(tokens)
    forms = [joined]
    if 2 <= len(tokens) <= 3 and joined.isalpha():
        forms += ["".join(tokens[cut:] + tokens[:cut]) for cut in range(1, len(tokens))]
    if joined.isdigit() and len(joined) > 8:
        forms.append(joined[-9:])
    return tuple(filter(_is_telling, dict.fromkeys(forms)))


def _part_forms(cell: str) -> set[str]:
    """A word of a longer key, a surname with an initial, or the last four digits of a number or a plate."""
    tokens = _tokens(cell)
    forms = {token for token in tokens if len(token) >= (2 if _UNSPACED.search(token) else 3 + token.isdigit())}
    if len(tokens) == 2 and "".join(tokens).isalpha():
        forms |= {one[0] + other for one, other in (tokens, tokens[::-1])} | {tokens[1] + tokens[0][0]}
    if (joined := "".join(tokens))[-4:].isdigit() and len(joined) > 5:
        forms.add(joined[-4:])
    return {form for form in forms if _is_telling(form) and form != joined}


def _forms_in(text: str, lengths: Sequence[int]) -> Iterator[str]:
    """Runs of tokens, and in a script without spaces any stretch as long as some key."""
    tokens = _tokens(text)
    for start in range(len(tokens)):
        for stop in range(start + 1, min(start + _MOST_WORDS, len(tokens)) + 1):
            yield (run := "".join(tokens[start:stop]))
            if run.isdigit() and len(run) > 9:
                yield run[-9:]
    if _UNSPACED.search(joined := "".join(tokens)):
        yield from (joined[at : at + size] for size in lengths if size > 1 for at in range(len(joined) - size + 1))
