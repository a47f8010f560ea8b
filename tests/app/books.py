"""Small generated books, and quick ways to run and read a store."""

import csv
import json
import random
import socket
import subprocess
import sys
import time
from pathlib import Path

from click.testing import CliRunner

from pipelines.cli import main
from resources.choice import Choice
from resources.executor import open_executor
from resources.run import open_run
from resources.steps import (
    back_test,
    estimating,
    evaluation,
    labelling,
    listing,
    order,
    pairing,
    publishing,
    reading,
    rows,
)
from resources.store import Store

ROOT = Path(__file__).resolve().parents[2]
COMMAND = [sys.executable, "-m", "pipelines"]
ITEMS = {"Paper": "Supplies", "Toner": "Supplies", "Courier": "Postage", "Hosting": "IT"}


def document(tenant, number, *, vendor="Acme", is_open=False, is_merged=True):
    """Four rows, booked by account or one by one. An open one has a further row and line, which do not match."""
    chance = random.Random(f"{tenant}{number}")
    amounts = [chance.randrange(1_000, 90_000) for _ in ITEMS]
    document_id = f"{tenant}-{number}"
    printed = [*zip(ITEMS, amounts, strict=True), *[("Sundries", 613)] * is_open]
    printed.append(("Total", sum(amount for _, amount in printed)))
    invoice = {
        "document_id": document_id,
        "tenant_id": tenant,
        "vendor": vendor,
        "issue_date": f"2025-{number % 12 + 1:02}-{number // 12 + 1:02}",
        "currency": "JPY",
        "tables": [{"header": ["Item", "Amount"], "rows": [[item, str(amount)] for item, amount in printed]}],
    }
    groups, accounts = [[0, 1], [2], [3]] if is_merged else [[0], [1], [2], [3]], list(ITEMS.values())
    lines = [[accounts[own[0]], sum(amounts[row] for row in own), own] for own in groups]
    return invoice, lines + [["Fees", 7, []]] * is_open


def books(tenants="ab", count=3):
    return [document(tenant, number) for tenant in tenants for number in range(count)]


def write(folder, documents, *, gold=False):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "invoices.jsonl").write_text("".join(json.dumps(each) + "\n" for each, _ in documents))
    lines = [(each["document_id"], idx, *line) for each, own in documents for idx, line in enumerate(own)]
    with (folder / "journals.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["document_id", "journal_idx", "account_item_name", "section_name", "amount"])
        writer.writerows([id_, idx, account, "", amount] for id_, idx, account, amount, _ in lines)
    if gold:
        truths = [
            {"document_id": id_, "journal_idx": idx, "label": [{"table_idx": 0, "row_idx": row} for row in own]}
            for id_, idx, _, _, own in lines
        ]
        (folder / "gold.jsonl").write_text("".join(json.dumps(truth) + "\n" for truth in truths))
    return folder


def label(folder, store, *, full=False, **sections):
    """The job's steps without Dagster, which takes seconds to start. Says how many documents were solved."""
    overrides = {"input": {"folder": str(folder)}, **sections}
    with (
        open_run(Store(store), overrides, full=full) as run,
        open_executor(run.settings.execution, run.store.scratch_dir) as executor,
    ):
        listing.list_files(run)
        reading.read_files(run, executor)
        pairing.pair_tenants(run, executor)
        publishing.require_documents(run)
        rows.read_rows(run, executor)
        solved = labelling.label_documents(run, executor)
        back_test.back_test_tenants(run, executor)
        evaluation.load_gold(run)
        evaluation.compare_with_gold(run)
        estimating.estimate_tenants(run, executor)
        publishing.publish(run, executor, "test")
    return solved


def take(store, choice=None, *, full=False, progress=None, **sections):
    """All steps up to a release, as the assets take them. Says how many documents were solved."""
    choice = Choice(**choice or {})
    with open_run(Store(store), sections, full=full, choice=choice, progress=progress) as run:
        order.take(run, order.RELEASE, {step.name for step in order.RELEASE.upstream()})
        return order.require(run, order.LABELLING)["documents_solved"]


def query(store, text):
    with Store(store).open_release() as database:
        return database.connection.execute(text).fetchall()


def published(store):
    return query(store, "FROM labels ORDER BY ALL")


def cli(*arguments):
    return CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.1)
    return found


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


def python(code, *arguments, **options):
    return subprocess.Popen([sys.executable, "-c", code, *map(str, arguments)], cwd=ROOT, text=True, **options)
