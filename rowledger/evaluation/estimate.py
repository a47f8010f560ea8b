"""Jaccard, precision and recall with no gold: how many links are right, and how many there should be.

`tally` looks at one document, so its result can be kept. `estimate` then sets each beside its vendor's others.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass, field

from rowledger.core.mentions import Mentions
from rowledger.core.records import RowKey
from rowledger.documents import Document
from rowledger.evaluation.causes import IN_DOUBT, Cause, cause_of, unlisted_key
from rowledger.matching.figures import Figures
from rowledger.matching.sharing.column_totals import column_totals
from rowledger.matching.unread import unread_rows
from rowledger.matching.verdict import REVIEW
from rowledger.results import Labelled, LineResult, Link, Reason, Share, Status
from rowledger.tables.rows import Role, Row

_UNMODELLED = 0.002
"""The share of accepted links that is wrong for a reason that no confidence knows of, such as a misread role."""
_UNMODELLED_KEYS = 0.02
"""Likewise for shares by a key, since some key explains any amounts."""
_DOUBT = 1.5
"""For precision and recall, an accepted link's own doubt counts this many times, since they must not flatter."""
_OPEN_DOUBT = (0.25, 0.5, 1.0)
"""That of another link counts less, since it allows for accidents and misreadings that mostly are none. More comes
true if a rival was found or not looked for, or if another row has the same amount, and all of it if both."""
_MOST_TAX = 1.3
"""Rows may be printed with tax and booked without."""
_ENOUGH_INVOICES = 3
_LISTS_HELP = IN_DOUBT | {Cause.EQUAL_ROWS, Cause.APPORTIONED}


@dataclass(frozen=True, slots=True)
class Tally:
    """What one document says by itself. A row is *placed* if some line's answer has it, and else *free*."""

    document_id: str
    vendor: str
    row_count: int
    line_count: int = 0
    guessed: int = 0
    guessed_right: float = 0.0
    accepted: int = 0
    accepted_right: float = 0.0
    placed_rows: float = 0.0
    placed_links: float = 0.0
    free_rows: float = 0.0
    """As many of them as the money of the bare lines can have booked."""
    loose_rows: float = 0.0
    """A row that may have been shared is placed as far as its shares are sure, and is loose for the rest."""
    bare_lines: int = 0
    """The lines for items that have no answer."""
    other_links: float = 0.0
    """Those of bare lines for tax and the like."""
    open_rows: dict[Cause, float] = field(default_factory=dict)
    """The rows with a link that is not accepted, or with none."""
    key: str = ""
    """What the rows of `Cause.UNLISTED` name, such as `a phone number`."""
    cut_rows: int = 0
    """How many more links rows must have, since a column is booked apart, than any answer gives them."""
    unread_rows: int = 0
    """Those of a finer list than the items, which are the true ones."""


@dataclass(frozen=True, slots=True)
class Loss:
    """The true links that a document lacks among its accepted ones for one cause, and the rows that they are of."""

    cause: Cause
    key: str
    row_count: int
    lost: float


@dataclass(frozen=True, slots=True)
class Estimate:
    """A document's link counts, as comparing with gold would be expected to give them."""

    tally: Tally
    expected: float
    losses: tuple[Loss, ...]


def tally(document: Document, result: Labelled, mentions: Mentions, decided: Set[int] = frozenset()) -> Tally:
    """`decided` are the lines that a reviewer answered, if only to say that no row explains them."""
    items = [row for row in document.reading.rows if row.role is Role.ITEM and row.amount]
    links = list(_chances(document, result))
    accepted = [chance * _wariness(link) for link, chance in links if link.status is Status.ACCEPTED]
    placed = Counter(key for line in result.lines for key in _rows(line))
    is_open = [line.status is not Status.ACCEPTED and line.journal_idx not in decided for line in result.lines]
    bare = [at for at, line in enumerate(result.lines) if is_open[at] and not _rows(line)]
    free = [row for row in items if row.key not in placed]
    lacking = _lacking(Figures(document), bare, free, placed) if any(is_open) else (0.0, 0, 0, 0)
    free_rows, bare_lines, other_links, cut_rows = lacking

    open_rows: dict[Cause, float] = defaultdict(float)
    doubted: set[RowKey] = set()
    for at, line in enumerate(result.lines):
        if is_open[at]:
            keys = set(_rows(line)) - {link.key for link in line.all_links if link.status is Status.ACCEPTED}
            count = sum(1 / placed[key] for key in keys) if _rows(line) else (free_rows + other_links) / len(bare)
            open_rows[cause := cause_of(line, document)] += count
            if cause in _LISTS_HELP:
                doubted |= keys if _rows(line) else {row.key for row in free}
    firmness = dict.fromkeys(placed, 1.0) | _firmness(result, placed)
    if unread := unread_rows(document):
        open_rows[Cause.NO_ROWS] += unread
    key = ""
    if len({line.section_name for at, line in enumerate(document.lines) if is_open[at]}) > 1:
        key, count = unlisted_key([row for row in items if row.key in doubted], mentions)
        for cause in sorted(_LISTS_HELP.intersection(open_rows)) if key else ():
            moved = open_rows[cause] * count / len(doubted)
            open_rows[cause] -= moved
            open_rows[Cause.UNLISTED] += moved
    return Tally(
        document_id=result.document_id,
        vendor=document.invoice.vendor,
        row_count=len(items),
        line_count=len(result.lines),
        guessed=len(links),
        guessed_right=sum(chance for _, chance in links),
        accepted=len(accepted),
        accepted_right=sum(accepted),
        placed_rows=sum(firmness.values()),
        placed_links=sum(placed[key] * each for key, each in firmness.items()),
        loose_rows=len(placed) - sum(firmness.values()),
        free_rows=free_rows,
        bare_lines=bare_lines,
        other_links=other_links,
        open_rows={cause: count for cause, count in open_rows.items() if count > 0},
        key=key,
        cut_rows=cut_rows,
        unread_rows=unread,
    )


def unpaired(document_id: str, vendor: str, row_count: int, chance: float) -> Tally:
    """An invoice with no lines, and the chance that a voucher which found no invoice is its own."""
    rows = max(row_count, 1) * chance
    return Tally(document_id, vendor, row_count, free_rows=rows, open_rows={Cause.UNPAIRED: rows})


def estimate(tallies: Sequence[Tally]) -> Iterator[Estimate]:
    """For the documents of one vendor at one tenant."""
    explained = [each for each in tallies if each.placed_rows and not each.free_rows]
    links_per_row = (1 + sum(each.placed_links for each in explained)) / (1 + sum(e.placed_rows for e in explained))
    for each in tallies:
        hidden = max(each.free_rows * links_per_row, each.bare_lines) if each.free_rows else 0.0
        if each.bare_lines:
            hidden = min(hidden, max(each.free_rows, 1) * each.bare_lines)
        unsure = each.loose_rows * links_per_row + hidden
        expected = each.placed_links + max(unsure, each.loose_rows + each.free_rows + each.cut_rows) + each.other_links
        expected = max(expected, each.unread_rows + each.accepted)
        yield Estimate(each, expected, tuple(_losses(each, expected, is_new=len(tallies) < _ENOUGH_INVOICES)))


def _rows(line: LineResult) -> list[RowKey]:
    return [*line.answer, *(each.row for each in line.portions)]


def _firmness(result: Labelled, placed: Counter[RowKey]) -> dict[RowKey, float]:
    """For each row with portions, the mean confidence of its shares."""
    firmness: dict[RowKey, float] = defaultdict(float)
    for line in result.lines:
        confidences = {share.key: share.confidence for share in line.shares}
        for each in line.portions:
            firmness[each.row] += confidences.get(each.row, 0.0) / placed[each.row]
    return firmness


def _chances(document: Document, result: Labelled) -> Iterator[tuple[Link, float]]:
    """Each link, and the chance that it is right."""
    codings = [(line.account_item_name, line.section_name, line.tax_code) for line in document.lines]
    lines = list(zip(codings, result.lines, strict=True))
    takers = Counter((coding, each.row) for coding, line in lines if len(line.portions) > 1 for each in line.portions)
    amounts = {row.key: row.amount for row in document.reading.rows if row.role is Role.ITEM}
    prices = Counter(amounts.values())
    for coding, line in lines:
        for link in line.all_links:
            doubt = 1 - link.confidence
            if link.status is not Status.ACCEPTED:
                has_rival = line.reason in (Reason.TIE, Reason.WORK_LIMIT)
                doubt *= _OPEN_DOUBT[has_rival + (prices[amounts.get(link.key)] > 1)]
            chance = max(1 - doubt, link.confidence / 2) * (1 - _UNMODELLED)
            if isinstance(link, Share) and link.rule.startswith("key"):
                # Where lines that are coded alike take the same rows, each may well have had a row of its own.
                chance *= (1 - _UNMODELLED_KEYS) / max(takers[coding, link.key], 1)
            yield link, 1.0 if link.method == REVIEW else chance


def _wariness(link: Link) -> float:
    return max(1 - (_DOUBT - 1) * (1 - link.confidence), 0.5)


def _lacking(
    figures: Figures, bare: Sequence[int], free: Sequence[Row], placed: Counter[RowKey]
) -> tuple[float, int, int, int]:
    """A tally's `free_rows`, `bare_lines`, `other_links` and `cut_rows`, for a document with an open line."""
    for_items = [at for at in bare if not figures.names_no_items[at]]
    free_rows = _booked_rows(figures, for_items, free) if figures.item_count else len(for_items)
    others = sum(row.role is not Role.ITEM and row.key not in placed for row in figures.rows)
    other_links = min(others, len(bare) - len(for_items)) if free or not for_items else min(others, len(bare))
    return free_rows, len(for_items), other_links, _lacking_shares(figures, placed)


def _booked_rows(figures: Figures, bare: Sequence[int], free: Sequence[Row]) -> float:
    """How many rows the bare lines' money covers: of the free ones, and then of those that were not taken for items."""
    if not bare:
        return 0.0
    if figures.is_exchanged:
        return len(free)
    booked, billed = sum(abs(float(figures.document.lines[at].amount)) for at in bare), _money(free)
    aside = [row for row in figures.document.reading.rows if row.role is Role.OTHER and row.amount]
    return _covered(free, booked) + (_covered(aside, booked - billed) if booked > _MOST_TAX * billed else 0)


def _lacking_shares(figures: Figures, placed: Counter[RowKey]) -> int:
    """The links beyond one for each row that the totals of columns show, and that no answer has."""
    totals = column_totals(figures)
    sets = {name: at for at, each in enumerate(totals.booked) for name in each.columns}
    due = {row.key: len({sets.get(part.column) for part in row.parts}) for row in figures.rows} if sets else {}
    due |= {figures.rows[at].key: figures.names_no_items.count(False) for at in totals.charges if sets}
    return sum(max(count - max(placed[key], 1), 0) for key, count in due.items())


def _covered(rows: Sequence[Row], booked: float) -> float:
    """The rest was not booked, or not on this voucher."""
    return len(rows) * min(1.0, _MOST_TAX * booked / (_money(rows) or booked or 1))


def _money(rows: Sequence[Row]) -> float:
    return abs(sum(float(row.amount or 0) for row in rows))


def _losses(own: Tally, expected: float, *, is_new: bool) -> Iterator[Loss]:
    rows: dict[Cause, float] = defaultdict(float)
    for cause, count in own.open_rows.items():
        rows[Cause.LITTLE_HISTORY if is_new and cause in IN_DOUBT else cause] += count
    for cause, count in rows.items():
        lost = (expected - own.accepted) * count / sum(rows.values())
        yield Loss(cause, own.key if cause is Cause.UNLISTED else "", max(1, round(count)), lost)
