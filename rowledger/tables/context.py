"""What a row says beyond its own cells: its heading, its wrapped text, and the cells merged down onto it."""

import re
from collections import Counter
from collections.abc import Mapping
from itertools import groupby, pairwise

from rowledger.tables.columns import Columns
from rowledger.tables.entries import Entry
from rowledger.tables.hints import column_kind, is_charge, name_in_sum
from rowledger.tables.levels import DECORATION
from rowledger.tables.rows import Role
from rowledger.vocabulary.marks import NOTE

_OPENERS = tuple("■□◆◇●○◎▼▽▶►【《〈<[〔#=")
_DEEPEST = 6


def add_context(entries: list[Entry], titles: Mapping[int, str]) -> None:
    """Set `fields` and `heading` on every row, and the role of headings."""
    sheets: dict[Columns, list[Entry]] = {}
    for entry in entries:
        sheets.setdefault(entry.columns, []).append(entry)
    loose: set[Entry] = set()
    notes: dict[Entry, Entry] = {}
    extras: dict[Entry, Entry] = {}
    for columns, sheet in sheets.items():
        texts = {entry: [entry.cells[i].text for i in columns.describing] for entry in sheet}
        items = [entry for entry in sheet if entry.role is Role.ITEM]
        if items:
            notes |= (own := _trailing_notes(sheet))
            skipped = set(own.values())
            quoted = {entry.label for entry in entries[: sheet[0].position] if entry.amount}
            _sort_text_rows([entry for entry in sheet if entry not in skipped], texts, quoted)
            loose |= (trailing := _trailing_charges(items))
            _fill_from_above(items, texts, trailing)
            extras |= _extras(items)
        names = [columns.name_of(i) for i in columns.describing]
        for entry, row in texts.items():
            entry.fields = tuple([pair for pair in zip(names, row, strict=True) if pair[1]])
    _add_headings(entries, loose)
    for item, note in notes.items():
        item.heading = " / ".join(filter(None, (item.heading, _path([note]))))
    _add_titles(entries, loose, titles)
    _add_names_of_sums(entries)
    for extra, owner in extras.items():
        extra.fields = tuple((dict(owner.fields) | dict(extra.fields)).items())
        # Where its name stands in the place of its owner's, that would be lost.
        main = extra.columns.main or 0
        if not extra.heading and not extra.columns.kinds[main]:
            extra.heading = dict(owner.fields).get(extra.columns.name_of(main), "")


def _lead(entry: Entry) -> str:
    """What notes of one kind start with: the word before a colon or a number."""
    found = re.match(r"\W*([^\W\d]+)[^:\d]{0,20}[:\d]", _text(entry))
    return found[1].casefold() if found else ""


def _trailing_notes(sheet: list[Entry]) -> dict[Entry, Entry]:
    """Each item's note, where the sheet names a group under its rows: no such note comes first, and one comes last."""
    if all(entry.amount is not None for entry in sheet):
        return {}
    rows = [e for e in sheet if e.role is Role.ITEM or (e.role is Role.OTHER and e.amount is None and _lead(e))]
    leads = Counter(_lead(entry) for entry in rows if entry.role is Role.OTHER and not entry.hint.is_sure)
    if not leads:
        return {}
    lead, count = leads.most_common(1)[0]
    rows = [entry for entry in rows if entry.role is Role.ITEM or _lead(entry) == lead]
    last = max(at for at, entry in enumerate(rows) if entry.role is Role.OTHER)
    is_last = all(not entry.is_priced and is_charge(entry.label) for entry in rows[last + 1 :])
    if (
        rows[0].role is Role.OTHER
        or not is_last
        or last < 2 * count - (count > 1)
        or (count == 1 and ":" not in _text(rows[last]))
    ):
        return {}
    notes, note = {}, rows[last]
    for entry in reversed(rows[:last]):
        if entry.role is Role.OTHER:
            note = entry
        else:
            notes[entry] = note
    return notes


def _add_titles(entries: list[Entry], loose: set[Entry], titles: Mapping[int, str]) -> None:
    """A table of text alone is the title of the table after it. So is a first column's name, where tables differ."""
    tables = [list(rows) for _, rows in groupby(entries, key=lambda entry: entry.key.table_idx)]
    lists = {
        e.columns: e.columns.names[e.columns.main or 0]
        for e in entries
        if e.role is Role.ITEM and not e.columns.has_one_row
    }
    has_names = len(set(lists.values())) > 1
    title, titled = "", None
    for table in tables:
        items = [entry for entry in table if entry.role is Role.ITEM and entry not in loose]
        if len(table) <= 2 and all(e.amount is None and e.role is not Role.HEADER for e in table):
            is_title = len(table) == 1 and len(table[0].filled) <= 3 and not NOTE.match(_text(table[0]))
            title, titled = _path(table) if is_title else "", None
        elif items and (titled is None or (titled.columns is items[0].columns and titled.role is not Role.SUBTOTAL)):
            titled = next(entry for entry in reversed(table) if entry.amount is not None)
            titled = items[-1] if titled.hint.is_of_a_page else titled
        else:
            title = ""
        for item in items if title or titles or has_names else ():
            name = lists.get(item.columns, "")
            is_named = has_names and not column_kind(name) and len(item.columns.describing) == 1
            own = title or titles.get(item.key.table_idx) or (name if is_named else "")
            item.heading = item.heading if own in item.heading else " / ".join(filter(None, (own, item.heading)))


def _add_names_of_sums(entries: list[Entry]) -> None:
    """Where the sections' sums are called differently, as "Total Sales" and "Total Legal", those are their names."""
    sums = [e for e in entries if e.covers and e.role is Role.SUBTOTAL and e.covers.stop == e.position]
    if len(sums) < 2:
        return
    first = next((entry.position for entry in entries if entry.role is Role.ITEM), 0)
    last = max((entry.position for entry in entries if entry.role is Role.ITEM and entry.is_priced), default=first)
    sums = [e for e in sums if not e.hint.is_of_a_page and (name := name_in_sum(_text(e))) and len(name) > 1]
    sums = [e for e in sums if len(sums) > 1 and not (first in e.covers and last in e.covers and e is sums[-1])]
    if len({_text(entry) for entry in sums}) > 1:
        for entry in sums:
            for item in entries[entry.covers.start : entry.position]:
                if item.role is Role.ITEM and not item.heading:
                    item.heading = name_in_sum(_text(entry))


def _sort_text_rows(sheet: list[Entry], texts: dict[Entry, list[str]], quoted: set[str]) -> None:
    """A row with text and no amount is a heading, a note, or part of the item above or below it.

    `quoted` are the labels of the rows before this sheet, such as a cover's, which name its sections.
    """
    if all(entry.amount is not None for entry in sheet):
        return
    rows = [e for e in sheet if (e.label and e.role not in (Role.HEADER, Role.CARRY) and "PAGE" not in e.hint.groups)
            or e.role is Role.ITEM]  # fmt: skip
    wordy = [i for i, e in enumerate(rows) if e.amount is None and e.role is Role.OTHER and not NOTE.match(e.label)]
    if not wordy:
        return
    # The length at which this sheet's text breaks, and the look of a heading that nothing else can be.
    lengths = Counter(len(_main_text(rows[i - 1])) for i in wordy if i and rows[i - 1].role is Role.ITEM)
    widest = max(len(_main_text(e)) for e in rows if e.role is Role.ITEM)
    has_subtotals = any(a.role is Role.SUBTOTAL and a.covers.stop == a.position and b.amount is None
                        and not NOTE.match(b.label) for a, b in pairwise(rows))  # fmt: skip
    openers = {e.covers.start for e in sheet if e.role is Role.SUBTOTAL and not e.hint.is_of_a_page and e.covers}
    model: Entry | None = None
    owner: Entry | None = None
    for i in wordy:
        entry = rows[i]
        above, below = rows[i - 1] if i else None, rows[i + 1] if i + 1 < len(rows) else None
        owner = above if above and above.role is Role.ITEM else owner if above and above.role is Role.OTHER else None
        if below and below.role is Role.ITEM and _is_first_half(entry, below):
            texts[below] = [_joined(a, b) for a, b in zip(texts[entry], texts[below], strict=True)]
            owner = None
        elif (
            entry.label.startswith(_OPENERS)
            or entry.label in quoted
            or owner is None
            or (below and below.position in openers)
        ):
            if below and (below.role in (Role.ITEM, Role.SUBTOTAL) or below.amount is None):
                entry.role = Role.HEADING
                model = model or entry
        elif _is_heading(entry, owner, below, None if has_subtotals else model, lengths, widest) or (
            model and below and _is_like(entry, model)
        ):
            entry.role = Role.HEADING
        else:
            texts[owner] = [_joined(a, b) for a, b in zip(texts[owner], texts[entry], strict=True)]


def _is_like(entry: Entry, heading: Entry) -> bool:
    """Whether it starts as the heading does: with the same word, or with a long number of the same form."""
    if lead := _lead(entry):
        return lead == _lead(heading)
    own, other = (re.sub(r"\d", "9", re.split(r"[^\W\d]", _text(each))[0]).strip() for each in (entry, heading))
    return own == other and own.count("9") > 3 and entry.filled == heading.filled


def _main_text(entry: Entry) -> str:
    return entry.label if entry.columns.main is None else entry.cells[entry.columns.main].text


def _is_first_half(entry: Entry, below: Entry) -> bool:
    """Whether the item starts on this row, with its number or its name, and has its amount on the next."""
    ordinal = entry.columns.ordinal
    if entry.label.startswith(_OPENERS):
        return False
    if ordinal is not None and entry.cells[ordinal].text and not below.cells[ordinal].text:
        return not below.label or (len(entry.filled) > 1 and entry.cells[ordinal].text.isdigit())
    return not any(below.cells[i].text for i in below.columns.describing)


def _is_heading(
    entry: Entry, above: Entry, below: Entry | None, model: Entry | None, lengths: Counter[int], widest: int
) -> bool:
    """For plain text after an item: whether it opens a section, as the sheet's first heading does."""
    if below is None or below.role not in (Role.ITEM, Role.SUBTOTAL) or below.covers.stop == below.position:
        return False
    is_aside = min(entry.filled) not in below.filled or (model is not None and entry.filled == model.filled)
    if entry.columns.main not in entry.filled and is_aside:
        return True
    if model is None or model.label.startswith(_OPENERS) or entry.filled != model.filled:
        return False
    if max(cell.indent for cell in entry.cells) > max(cell.indent for cell in model.cells):
        return False
    if _shape(entry.label) != _shape(model.label):
        return False
    length = len(_main_text(above))
    is_cut = length >= max(12, widest - 3) and 2 * lengths[length] > 1 and len(entry.label) < length
    return not is_cut or model.label[0].isdigit() or entry.label[-1] == model.label[-1]


def _shape(text: str) -> tuple[bool, bool, bool]:
    return text[0].isdigit(), text[0].islower(), text[0] == "("


def _joined(first: str, second: str) -> str:
    """Japanese wraps anywhere, and other scripts at a space."""
    if not first or not second:
        return first or second
    is_spaced = first[-1] < "\u3000" and second[0] < "\u3000" and max(first) < "\u3000"
    return f"{first} {second}" if is_spaced else first + second


def _trailing_charges(items: list[Entry]) -> set[Entry]:
    """The fees and discounts at the end that concern the whole invoice, and so belong to no group."""
    if items[-1].quantity is not None:
        return set()
    labels = Counter(_main_text(item) for item in items)
    is_priced = 2 * sum(item.quantity is not None for item in items) > len(items)
    trailing: set[Entry] = set()
    for item in reversed(items[1:]):
        is_alone = all(not item.cells[i].text for i in item.columns.describing if i != item.columns.main)
        is_named = is_charge(item.label) and labels[_main_text(item)] == 1
        if not is_alone or item.quantity is not None or not (is_named or (is_priced and item.value < 0)):
            break
        trailing.add(item)
    return trailing


def _fill_from_above(items: list[Entry], texts: dict[Entry, list[str]], trailing: set[Entry]) -> None:
    columns = items[0].columns
    for slot, column in enumerate(columns.describing):
        if all((cell := item.cells[column]).text and not cell.is_ditto for item in items):
            continue
        is_merged = _is_merged(items, column)
        above = ""
        for item in items:
            cell = item.cells[column]
            if cell.is_ditto or (is_merged and not texts[item][slot] and item not in trailing):
                texts[item][slot] = above
            above = texts[item][slot] or above
    _fill_within_groups([item for item in items if item not in trailing], texts)


def _fill_within_groups(items: list[Entry], texts: dict[Entry, list[str]]) -> None:
    """What most slips say on their first row, and none on any other, such as a site in the remarks, is for the slip."""
    describing = items[0].columns.describing if items else ()
    sparse = [i for i in describing if not all(item.cells[i].text for item in items)]
    for key in (i for i in sparse if _is_merged(items, i)):
        groups: list[list[Entry]] = []
        for item in items:
            groups += [[]] if item.cells[key].text else []
            groups[-1].append(item)
        long = [group for group in groups if len(group) > 1]
        for column in sparse:
            slot = describing.index(column)
            named = [group for group in long if group[0].cells[column].text]
            is_once = not any(item.cells[column].text for group in long for item in group[1:])
            if is_once and len(named) > 1 and 2 * len(named) > len(long):
                for first, *rest in named:
                    for item in rest:
                        texts[item][slot] = texts[item][slot] or texts[first][slot]


def _extras(items: list[Entry]) -> dict[Entry, Entry]:
    """Each row that has only a name, as waiting time or a surcharge does, and the fuller row that it stands under."""
    if len(items[0].columns.describing) < 3:
        return {}
    sizes = [len(item.filled.intersection(item.columns.describing)) for item in items]
    if 2 * sum(size > 2 for size in sizes) < len(items):
        return {}
    last = max(at for at, size in enumerate(sizes) if size > 2)
    inner = {item.label for item, size in zip(items[:last], sizes, strict=False) if size < 3}
    found, owner = {}, None
    for above, item, size in zip([items[0], *items], items, sizes, strict=False):
        if size > 2:
            owner = item
        elif item.position > above.position + 1 and item.key.table_idx == above.key.table_idx:
            owner = None
        # At the end of the list, a charge is on all of it, unless the same one has stood among the rows.
        elif owner and item.label in inner and size == 1:
            found[item] = owner
    return found


def _is_merged(items: list[Entry], column: int) -> bool:
    """Whether a blank in this column means "as above": it starts filled, and never says so in another way."""
    columns = items[0].columns
    if columns.kinds[column] == "remarks" or not items[0].cells[column].text:
        return False
    if not columns.kinds[column] and columns.main is not None and column > max(columns.main, columns.amount or 0):
        return False
    for above, item in pairwise(items):
        cell = item.cells[column]
        is_adjacent = item.position == above.position + 1 and item.key.table_idx == above.key.table_idx
        if cell.is_ditto or (is_adjacent and cell.text and cell.text == above.cells[column].text):
            # A merged cell starts anew with each group of a column to its left.
            if cell.is_ditto or not any(item.cells[i].text for i in columns.describing if i < column):
                return False
            if all(item.cells[i].text == above.cells[i].text for i in columns.describing if i < column):
                return False
    return True


def _add_headings(entries: list[Entry], loose: set[Entry]) -> None:
    """Carry each heading down to the next of its kind, or to its subtotal, and each parent over its children."""
    if not any(entry.covers.start > entry.position or entry.role is Role.HEADING for entry in entries):
        return
    headings: list[Entry] = []
    parents: list[Entry] = []
    previous: Entry | None = None
    text = ""
    for entry in entries:
        before = [*headings, *parents]
        parents = [parent for parent in parents if entry.position < parent.covers.stop]
        if entry.role is Role.HEADING:
            levels = [_level(heading) for heading in headings]
            if previous is None or previous.role is not Role.HEADING:
                is_known = _level(entry) in levels
                depth = len(levels) - 1 - levels[::-1].index(_level(entry)) if is_known else max(len(levels) - 1, 0)
                del headings[depth:]
            headings = [*headings[: _DEEPEST - 1], entry]
        elif entry.role is Role.ITEM and headings and headings[-1].columns is not entry.columns:
            headings = []
        if before != [*headings, *parents]:
            text = _path([*headings, *parents])
        if entry.role is Role.ITEM and entry not in loose:
            entry.heading = text
        elif entry.covers.start > entry.position:
            parents = [*parents[: _DEEPEST - 1], entry]
            text = _path([*headings, *parents])
        elif entry.role in (Role.SUBTOTAL, Role.TOTAL) and "PAGE" not in entry.hint.groups:
            headings = [h for h in headings if not _is_closed(h, entry, entries)]
            text = _path([*headings, *parents])
        if entry.role is not Role.HEADER and (entry.label or entry.amount is not None):
            previous = entry


def _is_closed(heading: Entry, subtotal: Entry, entries: list[Entry]) -> bool:
    """Whether the subtotal takes in the heading's first item, with no lower heading to claim it."""
    between = entries[heading.position + 1 : subtotal.covers.start][:_DEEPEST]
    return not any(e.role in (Role.ITEM, Role.HEADING) for e in between)


def _level(heading: Entry) -> tuple[str, int, int]:
    opener = re.match(r"[\W\d]*", heading.label)
    column = min(heading.filled)
    return re.sub(r"\d+", "9", opener[0].strip() if opener else ""), column, heading.cells[column].indent


def _text(entry: Entry) -> str:
    """A heading runs over the columns, whatever they hold in other rows."""
    columns = range(len(entry.cells)) if entry.amount is None else entry.columns.describing
    return " ".join(dict.fromkeys(entry.cells[i].text for i in columns if entry.cells[i].text)) or entry.label


def _path(rows: list[Entry]) -> str:
    return " / ".join(re.sub("[【】《》〔〕]", " ", _text(row)).strip(DECORATION + " ") for row in rows)
