"""The current release as train, validation and test sets, with a dataset card."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from resources.chats import SPLITS_FILE, write_chats
from resources.database import Database, literal
from resources.executor import Executor
from resources.lending import Loan, lend_release
from resources.settings import Training
from resources.store import DATASET, Release, Store
from rowledger.core.cache import fingerprint
from rowledger.core.files import remove, replacing

SPLITS = ("train", "validation", "test")
_SOURCES = {
    "gold": "the input folder's gold labels",
    "audit": "reviewers' answers for lines drawn at random",
    "queue": "reviewers' answers in the queue, which holds the hard cases",
    "back-test": "cases made from each tenant's own books",
    "estimate": "no truth, as estimated from the confidences",
}
_HOW = {
    "time": "By issue date: every training invoice is older than every validation invoice, and those than every test "
    "invoice. Invoices without a date are left out.",
    "tenant": "By tenant: no tenant is in two sets.",
}


def training_dir(store: Store) -> Path:
    return store.path / "training"


def write_training_sets(
    store: Store, settings: Training, beside: Database | None = None, executor: Callable[[], Executor] = Executor
) -> list[dict[str, Any]]:
    """Write them unless they are up to date, and give each set's counts."""
    release, folder = store.release(), training_dir(store)
    division = settings.model_dump(exclude={"retrain_share"})
    counts_file = folder / f".{fingerprint(release.number, release.content_fingerprint, division)}"
    with suppress(OSError, ValueError):
        return list(json.loads(counts_file.read_bytes()))
    files = {"labels": store.release_dir(release.number) / DATASET}
    with store.attached(files, beside) as database, replacing(folder) as draft:
        database.connection.execute("SET threads = 1")
        database.execute("training/split", **division)
        counts = database.records("training/counts")
        draft.mkdir()
        workers = executor()
        with lend_release(database, workers) as loan, _writing_tables(database, workers, loan, draft, counts):
            write_chats(database, workers, loan, SPLITS, draft, folder, release.code_version)
        methods = database.rows(
            "SELECT method, count(*) FROM internal.links SEMI JOIN splits USING (tenant_id, document_id)"
            " WHERE status = 'accepted' GROUP BY ALL ORDER BY ALL"
        )
        (draft / "README.md").write_text(_card(release, settings, counts, methods), encoding="utf-8")
        (draft / counts_file.name).write_text(json.dumps(counts), encoding="utf-8")
        remove(folder)
    return counts


@contextmanager
def _writing_tables(
    database: Database, executor: Executor, loan: Loan | None, folder: Path, counts: list[dict[str, Any]]
) -> Iterator[None]:
    """With a loan, workers write each set's Parquet files while the block runs."""
    if not loan:
        _write_tables(database, folder, counts)
        yield
        return
    database.execute(f"COPY splits TO {literal(loan.folder / SPLITS_FILE)}")
    with executor.beside(partial(_write_borrowed, loan, folder), counts):
        yield


def _write_borrowed(loan: Loan, folder: Path, own: dict[str, Any]) -> None:
    release = loan.open()
    with release.connection:
        release.execute(f"CREATE TEMP TABLE splits AS FROM {literal(loan.folder / SPLITS_FILE)}")
        _write_tables(release, folder, [own])


def _write_tables(database: Database, folder: Path, counts: list[dict[str, Any]]) -> None:
    database.execute("training/examples")
    for own in counts:
        split = own["split"]
        for view, name, count in (("row_examples", split, "rows"), ("share_examples", f"{split}.shares", "shares")):
            examples = f"SELECT * EXCLUDE (split) FROM {view} WHERE split = '{split}' AND {own[count] > 0}"
            database.execute(f"COPY ({examples}) TO {literal(folder / f'{name}.parquet')} (FORMAT parquet)")


def _card(release: Release, settings: Training, counts: list[dict[str, Any]], methods: list[tuple[Any, ...]]) -> str:
    row = "| {split} | {tenants:,} | {invoices:,} | {rows:,} | {shares:,} | {whole_invoices:,} | {dates} |"
    measured = [
        f"- {score['precision']:.2%} against {_SOURCES.get(score['source'], score['source'])} "
        f"(invoices: {score['document_count']:,})"
        for score in release.scores
        if score["size"] == "all" and score["precision"] is not None
    ]
    lines = [
        "# Invoice rows and how they were booked",
        "",
        f"From release {release.number}, published {release.published_at} by rowledger {release.rowledger_version} "
        f"(content `{release.content_fingerprint}`). It is as private as the books that it comes from.",
        "",
        "## Counts",
        "",
        "| Set | Tenants | Invoices | Rows | Shares | Whole invoices | Issue dates |",
        "|---|--:|--:|--:|--:|--:|---|",
        *(row.format(**each) for each in counts),
        "",
        f"{_HOW[settings.split]} An invoice is never in two sets.",
        "",
        "`SET.parquet` has one record for each row that went wholly to one line, and `SET.rows.jsonl` has the same "
        "rows as chats. `SET.shares.parquet` has one for each share of a row that went to several. "
        "`SET.invoices.jsonl` has a chat for each invoice whose lines are all accepted.",
        "",
        "## Method",
        "",
        "Links were recovered from amounts and each tenant's own books, and accepted from a confidence of "
        f"{release.settings['labelling']['threshold']}, or decided by a reviewer. No ambiguous link is included, so "
        "large invoices and rows that print little are rarer here than in the books.",
        "",
        *(f"- `{method}`: {count:,} rows and shares" for method, count in methods),
        "",
        "## Measured precision of accepted links",
        "",
        *(measured or ["Not measured: there is no gold, no audit and no back-test case."]),
    ]
    return "\n".join(lines) + "\n"
