"""Measures whole `rowledger run` commands as the books grow. docs/operations.md has the results.

python benchmarks/scale.py size 600 6000 --workers 2    a first run, a night with no change, and one with 1% new
python benchmarks/scale.py idle                         a night with no change against `import dagster`
python benchmarks/scale.py workers 6000                 one worker against two: time, and whether the labels agree
python benchmarks/scale.py drift                        twelve monthly increments against --full, on each suite
python benchmarks/scale.py drift --nights 20            the same where the last 20% arrive as 1% a night

`size` and `workers` take `--turns 3`, and then give each figure's median.
"""

import csv
import json
import re
import shutil
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from copy import deepcopy
from decimal import ROUND_HALF_UP, Decimal
from functools import partial
from itertools import count, islice, zip_longest
from pathlib import Path
from statistics import median
from typing import Any

import click
from measuring import ROWLEDGER, SUITES, Measure, case_folder, measure, median_of

from resources.steps.arrivals import STILL_SECONDS
from resources.store import Store

TAX_RATES = [Decimal("0.2"), Decimal("0.0795"), Decimal("0.06")]
NIGHTS = ("first", "unchanged", "1% new")
Case = tuple[dict[str, Any], list[dict[str, str]]]

one_tenant_option = click.option("--one-tenant", is_flag=True, help="Put every invoice in the same tenant.")
turns_option = click.option("--turns", default=1, type=click.IntRange(min=1), help="Give the median of so many turns.")


def read_suite(name: str) -> list[Case]:
    lines = defaultdict(list)
    with (SUITES / name / "journals.csv").open(encoding="utf-8", newline="") as file:
        for line in csv.DictReader(file):
            lines[line["document_id"]].append(line)
    with (SUITES / name / "invoices.jsonl").open(encoding="utf-8") as file:
        return [(invoice, lines[invoice["document_id"]]) for invoice in map(json.loads, file)]


def corpus(size: int, *, one_tenant: bool = False) -> Iterator[Case]:
    """Copies of the first 600 invoices of `spend` by tenant, each under new tenants and with amounts of its own."""
    gold = defaultdict(dict)
    with (SUITES / "spend" / "gold.jsonl").open(encoding="utf-8") as file:
        for line in map(json.loads, file):
            gold[line["document_id"]][str(line["journal_idx"])] = line
    originals = sorted(read_suite("spend"), key=lambda case: case[0]["tenant_id"])[:600]
    for number, case in islice(((number, case) for number in count(1) for case in originals), size):
        invoice, lines = repriced(case, gold[case[0]["document_id"]], 1 + Decimal(number) / 100)
        own = {"document_id": f"{invoice['document_id']}-{number}"}
        tenant_id = "all" if one_tenant else f"{invoice['tenant_id']}-{number}"
        yield invoice | own | {"tenant_id": tenant_id}, [line | own for line in lines]


def japanese_corpus(size: int) -> Iterator[Case]:
    """Copies of `japanese` under new tenants. Its layouts cannot be repriced, but tenants share no work."""
    originals = sorted(read_suite("japanese"), key=lambda case: case[0]["tenant_id"])
    for number, (invoice, lines) in islice(((number, case) for number in count(1) for case in originals), size):
        own = {"document_id": f"{invoice['document_id']}-{number}"}
        yield invoice | own | {"tenant_id": f"{invoice['tenant_id']}-{number}"}, [line | own for line in lines]


def repriced(case: Case, gold: dict[str, Any], factor: Decimal) -> Case:
    """Multiply each row, then add up and book the invoice again as its original was."""
    invoice, lines = deepcopy(case)
    *items, subtotal, tax, total = (row for table in invoice["tables"] for row in table["rows"])
    rate = min(TAX_RATES, key=lambda rate: abs(amount_of(subtotal) * rate - amount_of(tax)))
    for row in items:
        set_amount(row, amount_of(row) * factor)
    set_amount(subtotal, sum(map(amount_of, items)))
    set_amount(tax, amount_of(subtotal) * rate)
    set_amount(total, amount_of(subtotal) + amount_of(tax))
    for line in lines:
        truth = gold[line["journal_idx"]]
        nets = [amount_of(invoice["tables"][key["table_idx"]]["rows"][key["row_idx"]]) for key in truth["label"]]
        taxed = [] if "net" in truth["tags"] else nets if "gross_per_row" in truth["tags"] else [sum(nets)]
        line["amount"] = str(sum(nets) + sum(in_cents(net * rate) for net in taxed))
    return invoice, lines


def amount_of(row: list[str]) -> Decimal:
    return Decimal(re.sub(r"[^\d.]", "", row[-1])) * (-1 if row[-1].startswith(("-", "(")) else 1)


def set_amount(row: list[str], amount: Decimal) -> None:
    row[-1] = re.sub(r"[\d,.]+", f"{abs(in_cents(amount)):,}", row[-1])


def in_cents(amount: Decimal) -> Decimal:
    return amount.quantize(Decimal("0.01"), ROUND_HALF_UP)


def newest(cases: Iterable[Case], count: int) -> set[str]:
    """The ids of the newest invoices, taken from each tenant in turn."""
    by_tenant = defaultdict(list)
    for invoice, _ in cases:
        by_tenant[invoice["tenant_id"]].append((invoice["issue_date"] or "", invoice["document_id"]))
    turns = zip_longest(*(sorted(own, reverse=True) for own in by_tenant.values()))
    return set(islice((each[1] for turn in turns for each in turn if each), count))


def write(folder: Path, cases: Iterable[Case], mode: str = "w") -> Path:
    """Returns once the files have stood still, as a run would otherwise wait for that."""
    folder.mkdir(exist_ok=True)
    with (
        (folder / "invoices.jsonl").open(mode, encoding="utf-8") as invoices,
        (folder / "journals.csv").open(mode, encoding="utf-8", newline="") as journals,
    ):
        writer = csv.writer(journals)
        for number, (invoice, lines) in enumerate(cases):
            invoices.write(json.dumps(invoice, ensure_ascii=False) + "\n")
            header = [list(lines[0])] * (number == 0 and mode == "w")
            writer.writerows(header + [list(line.values()) for line in lines])
    time.sleep(STILL_SECONDS)
    return folder


def run(folder: Path, store: Path, *options: str) -> Measure:
    return measure(*ROWLEDGER, "run", folder, "--store", store, *options)


def warm_up(root: Path) -> None:
    """The first run after an installation compiles the code and works out its keys, which no later one does."""
    run(write(root / "warm", corpus(5)), root / "warm-store")


def cost(of: Measure) -> str:
    return f"{of.cpu:8.1f} CPU s {of.wall:8.1f} s {of.megabytes:6.0f} MB  {re.findall('Solved.*', of.output)[0]}"


def links(store: Path) -> set[tuple[Any, ...]]:
    with Store(store).open_release() as database:
        return set(
            database.connection.execute("SELECT document_id, journal_idx, table_idx, row_idx FROM labels").fetchall()
        )


def megabytes_in(folder: Path) -> float:
    return sum(file.lstat().st_size for file in folder.rglob("*") if file.is_file()) / 2**20


@click.group(help=__doc__)
@click.pass_context
def main(context: click.Context) -> None:
    context.obj = Path(context.with_resource(tempfile.TemporaryDirectory(prefix="rowledger-scale-")))


@main.command()
@click.argument("sizes", type=click.IntRange(min=100), nargs=-1, required=True)
@click.option("--workers", default=1, help="With two or more, the run's own process does only what no worker can.")
@one_tenant_option
@click.option("--japanese", is_flag=True, help="Use copies of that suite, with their own amounts and tenants.")
@turns_option
@click.pass_obj
def size(root: Path, sizes: tuple[int, ...], workers: int, one_tenant: bool, japanese: bool, turns: int) -> None:
    """For each number of invoices: a first run, an unchanged one, and one after the newest 1% arrive."""
    warm_up(root)
    for invoices in sizes:
        # Made anew each time: a child's peak memory starts from that of this process.
        cases = partial(japanese_corpus, invoices) if japanese else partial(corpus, invoices, one_tenant=one_tenant)
        taken = [list(three_nights(root, cases, invoices // 100, workers)) for _ in range(turns)]
        for at, night in enumerate(NIGHTS):
            own = [turn[at][0] for turn in taken]
            share = median(turn[at][0].cpu / turn[0][0].cpu for turn in taken)
            serial = f", serial share {median(each.own_cpu / each.cpu for each in own):.1%}" * (workers > 1)
            click.echo(f"{invoices:7,} {night:9} {cost(median_of(own))}")
            click.echo(f"{'':18}{share:.1%} of the first's CPU{serial}, disk {taken[0][at][1]}")


def three_nights(
    root: Path, cases: Callable[[], Iterable[Case]], late_count: int, workers: int
) -> Iterator[tuple[Measure, str]]:
    """Each of NIGHTS in a new store, with what it adds to the disk."""
    late, store, disk = newest(cases(), late_count), root / "store", 0.0
    folder = write(root / "in", (case for case in cases() if case[0]["document_id"] not in late))
    for night in NIGHTS:
        if night == "1% new":
            write(folder, (case for case in cases() if case[0]["document_id"] in late), "a")
        own = run(folder, store, "--workers", str(workers))
        before, disk = disk, megabytes_in(store)
        parts = ", ".join(f"{name} {megabytes_in(store / name):.0f}" for name in ("releases", "work", "training"))
        yield own, f"{disk - before:+.0f} MB ({parts})"
    shutil.rmtree(store)


@main.command()
@click.argument("suite", default="companies")
@click.pass_obj
def idle(root: Path, suite: str) -> None:
    """The CPU time of a night with no change, and of importing Dagster, in turn three times."""
    folder, store = case_folder(suite), root / "store"
    run(folder, store)
    turns = [(run(folder, store).cpu, measure(sys.executable, "-c", "import dagster").cpu) for _ in range(3)]
    night, importing = map(median, zip(*turns, strict=True))
    click.echo(f"no change {night:.2f} CPU s, import dagster {importing:.2f}: {night / importing:.2f} times")


@main.command()
@click.argument("invoices", type=int)
@one_tenant_option
@click.option("--dask", is_flag=True, help="Also a local Dask cluster of two.")
@turns_option
@click.pass_obj
def workers(root: Path, invoices: int, one_tenant: bool, dask: bool, turns: int) -> None:
    """One worker against two. The times mean something only on an idle machine."""
    warm_up(root)
    folder, store = write(root / "in", corpus(invoices, one_tenant=one_tenant)), root / "store"
    measures, fingerprints = defaultdict(list), defaultdict(set)

    def take(name: str, *options: str) -> None:
        measures[name].append(run(folder, store, *options))
        fingerprints[name].add(Store(store).release().content_fingerprint)
        shutil.rmtree(store)

    for _ in range(turns):
        take("one")
        take("two", "--workers", "2")
        if dask:
            from distributed import LocalCluster

            options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
            with LocalCluster(**options) as pool:
                take("dask", "--dask-scheduler", pool.scheduler_address)
    for name, own in measures.items():
        gain = median(one.wall / each.wall for one, each in zip(measures["one"], own, strict=True))
        is_same = len(fingerprints["one"] | fingerprints[name]) == 1
        click.echo(f"{name:5}{cost(median_of(own))} {gain:.2f} × as fast; identical: {is_same}")


@main.command()
@click.argument("suites", nargs=-1)
@click.option("--nights", type=click.IntRange(1, 99), help="Feed most at once, and then 1% on each of so many nights.")
@click.pass_obj
def drift(root: Path, suites: tuple[str, ...], nights: int | None) -> None:
    """Feed a suite in twelve parts by date, then rebuild it, and compare the two."""
    for suite in suites or ("japanese", "spend"):
        cases = sorted(read_suite(suite), key=lambda case: case[0]["issue_date"] or "")
        folder, store = write(root / suite, []), root / f"{suite}-store"
        (folder / "gold.jsonl").write_bytes((SUITES / suite / "gold.jsonl").read_bytes())
        store.mkdir()
        Store(store).settings_file.write_text("[checks]\nback_test = false\n")
        first, parts = (100 - nights, 100) if nights else (1, 12)
        for part in range(first, parts + 1):
            run(write(folder, cases[: len(cases) * part // parts]), store)
        stepwise, stepwise_links = Store(store).release().scores[0], links(store)
        run(folder, store, "--full")
        full, full_links = Store(store).release().scores[0], links(store)
        figures = ", ".join(
            f"{name} {stepwise[name]:.4f} / {full[name]:.4f}" for name in ("jaccard", "precision", "recall")
        )
        agreement = len(stepwise_links & full_links) / len(stepwise_links | full_links)
        click.echo(f"{suite}, increments / full: {figures}; their links agree with each other at {agreement:.4f}")


if __name__ == "__main__":
    main()
