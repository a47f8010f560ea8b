"""Spoils some invoices of each case folder, labels the books, and counts the spoiled lines with a wrong accepted link.

A folder is a path, or the name of a shared suite.
"""

import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import NamedTuple

import click
from measuring import case_folder
from suites import true_rows

from rowledger.api import documents_by_tenant
from rowledger.core.money import currency_decimals
from rowledger.core.records import JournalLine, RowKey
from rowledger.documents import Document
from rowledger.labelling import label_tenant
from rowledger.reading import read_folder
from rowledger.results import LineResult, Status
from rowledger.tables import read_tables
from rowledger.tables.rows import Role

Truth = Mapping[int, frozenset[RowKey]]
_SUMS = {Role.SUBTOTAL, Role.TOTAL, Role.SUMMARY, Role.CARRY}


class Spoiled(NamedTuple):
    """A document after sabotage, the rows that each line may still be linked to, and the lines that were hit."""

    document: Document
    truth: Truth
    lines: frozenset[int]


class Outcome(NamedTuple):
    """One line of a spoiled document."""

    kind: str
    document: Document
    result: LineResult
    is_spoiled: bool
    truth: frozenset[RowKey]

    @property
    def accepted(self) -> set[RowKey]:
        return {link.key for link in self.result.all_links if link.status is Status.ACCEPTED}

    @property
    def wrong(self) -> set[RowKey]:
        return self.accepted - self.truth


def take_rows_away(
    chance: random.Random, document: Document, truth: Truth, _: Sequence[Document], *, with_sums: bool = False
) -> Spoiled:
    """The cells are emptied, so that other rows keep their place. Without the sums, nothing shows the gap."""
    gone = truth[chance.choice([idx for idx, rows in truth.items() if rows])]
    emptied = gone | {row.key for row in document.reading.rows if with_sums and row.role in _SUMS}
    tables = []
    for at, table in enumerate(document.invoice.tables):
        cells = tuple(("",) * len(row) if (at, idx) in emptied else row for idx, row in enumerate(table.rows))
        tables.append(table.model_copy(update={"rows": cells}))
    invoice = document.invoice.model_copy(update={"tables": tuple(tables)} | ({"total": None} if with_sums else {}))
    hit = frozenset(idx for idx, rows in truth.items() if rows & gone)
    # Tax that is printed twice is still printed, so the other place becomes the right link.
    rows = document.reading.rows
    taxes = {row.amount for row in rows if row.key in gone and row.role is Role.TAX}
    reading = read_tables(invoice)
    summaries = {row.key for row in rows if row.role in _SUMS}
    repeats = {row.key for row in reading.rows if row.key in summaries and row.role is Role.TAX and row.amount in taxes}
    left = {idx: own - gone | (repeats if idx in hit else set()) for idx, own in truth.items()}
    return Spoiled(Document(invoice, document.lines, reading), left, hit)


def move_amount(chance: random.Random, document: Document, truth: Truth, _: Sequence[Document]) -> Spoiled:
    """Another rounding may still lead to the line's own rows, which is no wrong link."""
    hit = chance.choice([line for line in document.lines if truth[line.journal_idx]])
    unit = chance.choice((-1, 1)) * _unit(document, hit)
    lines = tuple(
        hit.model_copy(update={"amount": hit.amount + unit}) if each is hit else each for each in document.lines
    )
    return Spoiled(replace(document, lines=lines), truth, frozenset({hit.journal_idx}))


def give_other_lines(chance: random.Random, document: Document, truth: Truth, others: Sequence[Document]) -> Spoiled:
    """Those of the same vendor, if there are any. A line that is booked alike on both invoices is not spoiled."""
    alike = [each for each in others if each.invoice.vendor == document.invoice.vendor]
    donor = chance.choice(alike or others or [document])
    lines = tuple(each.model_copy(update={"document_id": document.invoice.document_id}) for each in donor.lines)
    twins = {
        line.journal_idx: [truth[own.journal_idx] for own in document.lines if _is_alike(document, line, own)]
        for line in lines
    }
    return Spoiled(
        replace(document, lines=lines),
        {idx: frozenset().union(*rows) for idx, rows in twins.items()},
        frozenset(idx for idx, rows in twins.items() if not rows),
    )


def _booked(document: Document, gold: Mapping[tuple[str, int], frozenset[RowKey]]) -> Decimal:
    """Without the lines that have no rows, such as a correction of another month."""
    return sum((line.amount for line in document.lines if gold.get((line.document_id, line.journal_idx))), Decimal(0))


def _has_the_total_of(document: Document, other: Document, booked: Mapping[str, Decimal]) -> bool:
    """But for rounding, as last month's rent has. Such a voucher is one more way to book these rows."""
    reach = sum(_unit(other, line) for line in other.lines)
    totals = booked[document.invoice.document_id], document.reading.total
    return any(abs(booked[other.invoice.document_id] - total) <= reach for total in totals if total is not None)


def _unit(document: Document, line: JournalLine) -> Decimal:
    return Decimal(1).scaleb(-currency_decimals(document.line_currency(line)))


def _is_alike(document: Document, one: JournalLine, other: JournalLine) -> bool:
    """As each month's rent is, but for rounding."""
    is_coded_alike = (one.account_item_name, one.section_name) == (other.account_item_name, other.section_name)
    return is_coded_alike and abs(one.amount - other.amount) <= _unit(document, other)


KINDS: dict[str, Callable[[random.Random, Document, Truth, Sequence[Document]], Spoiled]] = {
    "rows taken away": take_rows_away,
    "rows and sums taken away": partial(take_rows_away, with_sums=True),
    "amount moved by one unit": move_amount,
    "another invoice's lines": give_other_lines,
}


def sabotage(folder: Path, seed: int = 0, share: float = 0.4, every: int = 1) -> Iterator[Outcome]:
    """The invoices that stay whole teach, as they would in real books."""
    books, gold = read_folder(folder), true_rows(folder)
    for tenant, documents in sorted(documents_by_tenant(books).items())[::every]:
        spoiled, labelled = {}, []
        booked = {each.invoice.document_id: _booked(each, gold) for each in documents}
        for document in documents:
            key = document.invoice.document_id
            chance = random.Random(f"{seed} {key}")
            truth = {line.journal_idx: gold.get((key, line.journal_idx), frozenset()) for line in document.lines}
            if chance.random() < share and any(truth.values()):
                kind = chance.choice(list(KINDS))
                others = [each for each in documents if not _has_the_total_of(document, each, booked)]
                spoiled[key] = kind, KINDS[kind](chance, document, truth, others)
            labelled.append(spoiled[key][1].document if key in spoiled else document)
        for result in label_tenant(labelled, lists=books.lists_of(tenant)).labelled if spoiled else ():
            if result.document_id in spoiled:
                kind, case = spoiled[result.document_id]
                for line in result.lines:
                    yield Outcome(
                        kind, case.document, line, line.journal_idx in case.lines, case.truth[line.journal_idx]
                    )


def example(outcome: Outcome) -> str:
    document, result = outcome.document, outcome.result
    line = next(each for each in document.lines if each.journal_idx == result.journal_idx)
    wrong = [f"{row.text} {row.amount}" for row in document.reading.rows if row.key in outcome.wrong]
    confidence = max(link.confidence for link in result.all_links if link.key in outcome.wrong)
    return (
        f"{outcome.kind}{'' if outcome.is_spoiled else ', a line beside'}: {line.document_id} line {line.journal_idx}"
        f" ({line.account_item_name} {line.section_name} {line.amount}) takes {'; '.join(wrong[:3])}"
        f" ({len(wrong)} wrong of {len(outcome.accepted)}) at {confidence},"
        f" by {result.tax_rule}: {result.arithmetic[-70:]}"
    )


@click.command(help=__doc__)
@click.argument("folders", nargs=-1, required=True, type=case_folder)
@click.option("--seed", default=0, show_default=True)
@click.option("--share", default=0.4, show_default=True, type=click.FloatRange(0, 1), help="Of the invoices to spoil.")
@click.option("--every", default=1, type=click.IntRange(min=1), help="Take only every so-manieth tenant.")
@click.option("--examples", is_flag=True, help="Print each line with a wrong accepted link.")
def main(folders: tuple[Path, ...], seed: int, share: float, every: int, examples: bool) -> None:
    click.echo("| Books | Sabotage | Spoiled lines | With an accepted link | With a wrong one | Lines beside | Wrong |")
    click.echo("|---|---|--:|--:|--:|--:|--:|")
    everything: list[Outcome] = []
    for folder in folders:
        outcomes = list(sabotage(folder, seed, share, every))
        for kind in KINDS:
            _print_row(folder.name, kind, [each for each in outcomes if each.kind == kind])
        everything += outcomes
    _print_row("all", "all", everything)
    for each in everything if examples else ():
        if each.wrong:
            click.echo(example(each))


def _print_row(books: str, kind: str, outcomes: Sequence[Outcome]) -> None:
    hit, beside = ([each for each in outcomes if each.is_spoiled is wanted] for wanted in (True, False))
    counts = [len(hit), sum(bool(each.accepted) for each in hit), sum(bool(each.wrong) for each in hit)]
    counts += [len(beside), sum(bool(each.wrong) for each in beside)]
    click.echo(f"| {books} | {kind} | {' | '.join(f'{count:,}' for count in counts)} |")


if __name__ == "__main__":
    main()
