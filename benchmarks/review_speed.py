"""Measures how long the review page waits for its server in a large store.

python benchmarks/review_speed.py STORE [--invoices 20000] [--decisions 1000]

STORE is any labelled store. Its release is copied under new tenants until it is that large, and nothing is labelled.
Each step makes the requests that the page does, one after another. No browser draws the page.
"""

import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from math import ceil
from pathlib import Path
from random import Random
from statistics import median

import click
import duckdb
import httpx
import psutil
from measuring import ROWLEDGER

import rowledger.review
from resources.database import Database
from resources.packing import INVOICE, LABELLED
from resources.reviewing import open_review
from resources.store import DATASET, Store
from rowledger.review.decisions import Decision

TRIALS = 9
PACKED = {"invoices": "packed_invoice", "results": "packed"}


def moved(table: str, packed: bytes, tenant_id: str) -> str:
    packer = INVOICE if table == "invoices" else LABELLED
    return packer.pack(packer.unpack(packed).model_copy(update={"tenant_id": tenant_id}))


def enlarge(source: Store, store: Store, size: int) -> None:
    release = source.release()
    folder = shutil.copytree(source.release_dir(release.number), store.release_dir(release.number))
    with duckdb.connect() as connection:
        database = Database(connection)
        database.attach(folder / DATASET, "labels")
        connection.execute("USE labels")
        connection.create_function("moved", moved)
        for (table,) in database.rows("review/tenant_tables"):
            column = PACKED.get(table)
            packed = f", from_base64(moved('{table}', {column}, tenant_id || copy)) AS {column}" if column else ""
            connection.execute(
                f"INSERT INTO internal.{table} SELECT t.* REPLACE (tenant_id || copy AS tenant_id{packed})"
                f" FROM internal.{table} t, range(1, {ceil(size / release.counts['invoices'])}) r(copy) ORDER BY 1"
            )
    store.make_current(release.number)


def fill_log(store: Store, count: int) -> None:
    """Confirms one line of each of so many invoices."""
    service = open_review(store)
    keys = [each[:2] for each in Random(1).sample(service.release.index().invoices, count)]
    service.log.path.parent.mkdir()
    with service.log.path.open("w", encoding="utf-8") as log:
        for number, case in enumerate(service.release.cases(keys)):
            for idx, result in list(case.results.items())[:1]:
                ids = {"id": str(number), "tenant_id": case.key[0], "document_id": case.key[1], "basis": case.basis}
                answers = (case.answer(idx, result.answer, {}),)
                print(Decision(**ids, who="abe", at=datetime.now(UTC), answers=answers).model_dump_json(), file=log)


def measure(client: httpx.Client, server: psutil.Process) -> None:
    def get(route: str, **query: str) -> dict:
        return client.get(f"api/{route}", params=query).raise_for_status().json()

    def timed(name: str, step: Callable[[int], object], trials: int = TRIALS) -> None:
        walls, cpus = [], []
        for number in range(trials):
            wall, cpu = time.monotonic(), sum(server.cpu_times()[:2])
            step(number)
            walls.append(time.monotonic() - wall)
            cpus.append(sum(server.cpu_times()[:2]) - cpu)
        click.echo(f"| {name} | {median(cpus):.2f} | {max(cpus):.2f} | {median(walls):.2f} | {max(walls):.2f} |")

    def invoice(each: dict) -> dict:
        return get("invoice", tenant_id=each["tenant_id"], document_id=each["document_id"])

    def open_page(number: int) -> None:
        for file in Path(rowledger.review.__file__).with_name("page").iterdir():
            client.get(file.name).raise_for_status()
        get("questions")
        get("questions")
        shown.append(invoice(get("queue")["invoices"][len(shown)]))

    def search(number: int) -> None:
        each = shown[-1 - number]
        words = [each["vendor"], f"{each['issue_date'][:7]} {each['lines'][0]['amount']}", each["document_id"]]
        found = get("search", query=words[number % 3])["invoices"]
        get("queue")
        invoice(found[number % len(found)])

    def save(number: int) -> None:
        each = shown[-1 - number]
        sent = {name: each[name] for name in ("tenant_id", "document_id", "basis", "seen")}
        answers = {next(line["journal_idx"] for line in each["lines"] if line["state"] == "open"): []}
        client.post("api/answer", json=sent | {"who": "abe", "source": "queue", "answers": answers}).raise_for_status()
        invoice(each)
        get("queue")

    shown: list[dict] = []
    click.echo("| Seconds | Server CPU, median | Most | Wall, median | Most |\n|---|--:|--:|--:|--:|")
    timed("Preparing a new release", lambda _: (open_page(0), get("search")), 1)
    timed("Opening the page", open_page)
    timed("Searching, and showing a hit", search)
    timed("Saving, and showing what follows", save)
    click.echo(f"The server holds {server.memory_info().rss / 2**20:.0f} MB; the load is {psutil.getloadavg()[0]:.1f}.")


@click.command(help=__doc__)
@click.argument("source", type=click.Path(exists=True, path_type=Path))
@click.option("--invoices", default=20_000)
@click.option("--decisions", default=1_000)
def main(source: Path, invoices: int, decisions: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        store = Store(Path(folder))
        enlarge(Store(source), store, invoices)
        fill_log(store, decisions)
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        command = [*ROWLEDGER, "review", "--store", folder, "--port", str(port)]
        client = httpx.Client(base_url=f"http://127.0.0.1:{port}/", timeout=600, trust_env=False)
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as server:
            try:
                while server.poll() is None:
                    with suppress(httpx.ConnectError):
                        client.get("/")
                        break
                    time.sleep(0.1)
                measure(client, psutil.Process(server.pid))
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
