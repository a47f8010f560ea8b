"""Measures what a reviewer's time buys: the open links that the page's order settles, beside random lines.

python benchmarks/review_queue.py [SUITE] [--answers N ...] [--seeds N ...] [--store DIR]

The suite is labelled without its `master/`. A reviewer answers from the gold, and each trial labels a copy of that
store again with the first so many answers. `--store` keeps the first store for reuse.
"""

import argparse
import json
import shutil
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import date
from decimal import Decimal
from functools import partial
from itertools import groupby
from pathlib import Path
from random import Random
from statistics import fmean

from resources.review_files import decision_log
from resources.reviewing import open_review
from resources.run import open_run
from resources.steps.order import RELEASE, take
from resources.store import Store
from rowledger.core.records import RowKey
from rowledger.core.text import fold
from rowledger.core.vendors import vendor_id
from rowledger.history.books import LABELS
from rowledger.matching.sharing.names import WHOLE
from rowledger.matching.sharing.plans import stem
from rowledger.review.decisions import Decision, Key, Period, Reply
from rowledger.review.questions import Question
from rowledger.review.refusals import ReviewError
from rowledger.review.service import ReviewService

SUITE = Path(__file__).resolve().parents[2] / "shared/bench/companies"
MOST_PERIODS = 3
PAGE = "Page"
Gold = dict[tuple[str, int], dict[RowKey, Decimal | None]]
"""The rows of each line, with their shares."""
Spent = list[Decision | None]
"""A reviewer's answers in order. None is a line that the page refused, as its rows do not add up by themselves."""


def read_gold(suite: Path) -> Gold:
    return {
        (line["document_id"], line["journal_idx"]): {
            RowKey(row["table_idx"], row["row_idx"]): Decimal(str(row["share"])) if "share" in row else None
            for row in line["label"] + (line.get("shares") or [])
        }
        for line in map(json.loads, (suite / "gold.jsonl").read_text(encoding="utf-8").splitlines())
    }


def run(books: Path, store: Path) -> None:
    """The steps of `rowledger run` that lead to a release."""
    with open_run(Store(store), {"input": {"folder": str(books)}, "checks": {"back_test": False}}) as held:
        take(held, RELEASE, {step.name for step in RELEASE.upstream()})


def accepted(store: Path) -> set[tuple]:
    with Store(store).open_release() as database:
        columns = "document_id, journal_idx, table_idx, row_idx"
        return set(database.rows(f"SELECT {columns} FROM internal.links WHERE status = 'accepted'"))


def true_reply(service: ReviewService, question: Question, gold: Gold) -> Reply:
    """What a bookkeeper knows: whose a text usually was in each month. One month's exception is not remembered."""
    topic, by_month, is_spread = question.topic, defaultdict[date, Counter[str]](Counter), False
    own = (each for each in service.release.index().invoices if vendor_id(each.vendor) == vendor_id(topic.vendor))
    for case in service.release.cases([each[:2] for each in own if each.tenant_id == question.tenant_id]):
        rows, month = {row.key: row for row in case.stored.reading.rows}, case.stored.invoice.issue_date.replace(day=1)
        for line in case.stored.lines:
            for key, share in gold[case.key[1], line.journal_idx].items():
                texts = (rows[key].heading, *(text for _, text in rows[key].fields))
                if topic.kind == "way":
                    is_spread |= share is not None and stem(rows[key]) == fold(topic.text).strip("0123456789")
                elif (label := LABELS[topic.kind](line)) and any(fold(topic.text) in fold(text) for text in texts):
                    by_month[month][label] += 1
    if topic.kind == "way":
        return Reply(topic=topic, periods=(Period(value="value" if is_spread else WHOLE),))
    usual = {month: counts.most_common(1)[0] for month, counts in sorted(by_month.items())}
    periods = [Period(value=label, since=next(own)) for label, own in groupby(usual, lambda month: usual[month][0])]
    is_clear = sum(count for _, count in usual.values()) >= 0.9 * sum(each.total() for each in by_month.values())
    if not periods or len(periods) > MOST_PERIODS or not is_clear:
        return Reply(topic=topic)
    return Reply(topic=topic, periods=(Period(value=periods[0].value), *periods[1:]))


def follow_page(service: ReviewService, gold: Gold, count: int) -> Spent:
    """Whichever question or line the page puts first, and then the queue. A refused line is skipped from then on."""
    spent, tried = Spent(), set[tuple[Key, int]]()
    while len(spent) < count:
        found = service.questions()
        lines = [each for each in found["lines"] if ((each.tenant_id, each.document_id), each.journal_idx) not in tried]
        first = max([*found["questions"], *lines], key=lambda each: each.worth, default=None)
        # The page moves on at once, and works out what the last answer settled while this one is given.
        service.catch_up()
        if isinstance(first, Question):
            spent.append(service.reply(first.tenant_id, true_reply(service, first, gold), who="gold"))
        else:
            offered = [((first.tenant_id, first.document_id), first.journal_idx)] if first else queued(service)
            if not (line := next((each for each in offered if each not in tried), None)):
                break
            tried.add(line)
            spent.append(answer_line(service, gold, *line))
    return spent


def queued(service: ReviewService) -> Iterator[tuple[Key, int]]:
    for key in ((each["tenant_id"], each["document_id"]) for each in service.queue()["invoices"]):
        yield from ((key, line["journal_idx"]) for line in service.show(key)["lines"] if line["state"] == "open")


def answer_lines(seed: int, service: ReviewService, gold: Gold, count: int) -> Spent:
    lines = open_lines(service)
    return [answer_line(service, gold, *line) for line in Random(seed).sample(lines, min(count, len(lines)))]


def answer_line(service: ReviewService, gold: Gold, key: Key, idx: int) -> Decision | None:
    truth, shown = gold[key[1], idx], service.show(key)
    rows, shares = [row for row in truth if truth[row] is None], {row: truth[row] for row in truth if truth[row]}
    try:
        signed = {"who": "gold", "source": "queue", "basis": shown["basis"], "seen": shown["seen"]}
        return service.answer(key, {idx: rows}, shares={idx: shares}, **signed)
    except ReviewError:
        return None


def promised(store: Path) -> dict[tuple[str, int], set[tuple]]:
    """The links of each line that the page calls settled, before any run."""
    service, found = open_review(Store(store)), {}
    service.questions()
    service.catch_up()
    for key in dict(open_lines(service)):
        for line in (each for each in service.show(key)["lines"] if each["state"] == "settled"):
            rows = [*line["rows"], *(each["row"] for each in line["shares"])]
            found[key[1], line["journal_idx"]] = {(key[1], line["journal_idx"], *row) for row in rows}
    return found


def open_lines(service: ReviewService) -> list[tuple[Key, int]]:
    cases = service.release.cases([(each.tenant_id, each.document_id) for each in service.release.open_invoices([])])
    return sorted((case.key, idx) for case in cases for idx in case.open_lines)


@contextmanager
def copy_of(store: Path) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as scratch:
        yield shutil.copytree(store, Path(scratch, "store"), symlinks=True)


def trial(name: str, spent: Spent, books: Path, first: Path, true: set[tuple]) -> int:
    """Prints what these answers do to the first store, and gives the links that they settle."""
    decisions = [each for each in spent if each]
    with copy_of(first) as store:
        for each in decisions:
            decision_log(Store(store)).append(lambda _, each=each: each)
        said = promised(store) if name == PAGE else {}
        run(books, store)
        before, after = accepted(first), accepted(store)
    settled, wrong, lost = (after - before) & true, after - before - true, (before - after) & true
    picked = sum(len(answer.keys) for each in decisions for answer in each.answers)
    print(
        f"{name}: {len(spent)} answers, {sum(bool(each.reply) for each in decisions)} to questions, "
        f"{len(spent) - len(decisions)} refused, {picked} rows picked; "
        f"{len(settled)} links settled ({len(settled) / len(true - before):.0%}), {len(wrong)} newly wrong, "
        f"{len(lost)} right ones lost",
        flush=True,
    )
    if said:
        print(
            f"  The page called {len(said)} lines settled; the run accepts {sum(own <= after for own in said.values())}"
        )
    for what, links in (("Newly wrong", wrong), ("Lost", lost)):
        if links:
            print(f"  {what} on", dict(Counter(link[0] for link in sorted(links))), flush=True)
    return len(settled)


def main(suite: Path, counts: Sequence[int], seeds: Sequence[int], folder: Path) -> None:
    gold, books, first = read_gold(suite), folder / "books", folder / "store"
    shutil.copytree(suite, books, ignore=shutil.ignore_patterns("master"), dirs_exist_ok=True)
    run(books, first)
    true = {(*line, *row) for line, rows in gold.items() for row in rows}
    open_count, line_count = len(true - accepted(first)), len(open_lines(open_review(Store(first))))
    print(f"{open_count:,} of {len(true):,} links and {line_count} lines are open", flush=True)
    reviewers = {PAGE: follow_page} | {f"Seed {n}": partial(answer_lines, n) for n in seeds}
    settled = defaultdict[int, list[int]](list)
    for name, answer in reviewers.items():
        with copy_of(first) as store:
            spent = answer(open_review(Store(store)), gold, max(counts))
        by_size = {
            n: trial(name, spent[:n], books, first, true) for n in sorted({min(each, len(spent)) for each in counts})
        }
        for count in counts:
            settled[count].append(by_size[min(count, len(spent))])
    for count, (ours, *others) in settled.items():
        if any(others):
            print(
                f"At {count} answers, the page settles {ours / fmean(others):.2f} times as many as random lines; "
                f"settling every open link would be {open_count / fmean(others):.2f} times"
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("suite", type=Path, nargs="?", default=SUITE)
    parser.add_argument("--answers", type=int, nargs="+", default=[5, 10, 20, 50])
    parser.add_argument("--seeds", type=int, nargs="*", default=[1, 2, 3])
    parser.add_argument("--store", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        main(arguments.suite, arguments.answers, arguments.seeds, (arguments.store or Path(scratch)).resolve())
