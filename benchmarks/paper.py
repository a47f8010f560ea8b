"""Measures reading paper.

python benchmarks/paper.py matrix [--seeds 101 102 103] [--qualities fax ...]   four layouts at four qualities
python benchmarks/paper.py samples                                              the sample PDFs, beside pdfplumber
python benchmarks/paper.py reprint                                              labels from tables and from PDFs
"""

import argparse
import io
import json
import time
from collections import Counter, defaultdict
from pathlib import Path

from rowledger.documents import Document
from rowledger.evaluation.paper.matrix import HELD_OUT_SEEDS, cells_of, run_trials
from rowledger.evaluation.paper.reprint import original_rows, print_invoice
from rowledger.evaluation.paper.wear import Quality
from rowledger.labelling import label_tenant
from rowledger.reading import read_folder
from rowledger.reading.paper import PaperOptions
from rowledger.reading.paper.files import count_pages
from rowledger.reading.paper.offline import read_offline
from rowledger.records import Invoice, JournalLine, RowKey
from rowledger.tables import read_tables

SHARED = Path(__file__).resolve().parents[2] / "shared"
Link = tuple[str, int, RowKey | None]


def matrix(seeds: list[int], qualities: list[Quality]) -> None:
    trials = []
    for trial in run_trials(seeds=seeds, qualities=qualities):
        print(
            trial.layout,
            trial.quality,
            trial.seed,
            f"{trial.pages} pages",
            f"{trial.attempt.seconds:.1f} s",
            trial.score,
        )
        trials.append(trial)
    print(
        "\n| Quality | Layout | Perfect | Parents | Wrong, proven | Unflagged misses | s | s a page |\n"
        + "|---" * 8
        + "|"
    )
    cells = cells_of(trials)
    for cell in cells:
        print(
            f"| {cell.quality} | {cell.layout} | {cell.perfect_documents} of {cell.documents} "
            f"| {cell.parent_accuracy:.2f} | {cell.wrong_proven} | {cell.unflagged_misses} "
            f"| {cell.seconds:.1f} | {cell.seconds_per_page:.1f} |"
        )
    misread = Counter(f"{trial.quality} {fact}" for trial in trials for fact in trial.score.misread_facts)
    print("\nDocuments with a fact that is not exact:", dict(misread))
    print(f"is_amount_perfect in {sum(cell.is_amount_perfect for cell in cells)} of {len(cells)} cells")


def samples() -> None:
    import pdfplumber

    paths = sorted((SHARED / "inputs/pdf").glob("*.pdf"))
    read_offline(paths[0].read_bytes(), PaperOptions())  # Imports are paid for once a run.
    print("CPU seconds a page: rowledger, and pdfplumber's extract_tables alone")
    for path in paths:
        data = path.read_bytes()
        start = time.process_time()
        read_offline(data, PaperOptions())
        middle = time.process_time()
        with pdfplumber.open(io.BytesIO(data)) as pdf:
            for page in pdf.pages:
                page.extract_tables()
        seconds = middle - start, time.process_time() - middle
        print(f"{path.name:32}", *(f"{each / count_pages(data):6.2f}" for each in seconds))


def labelled_links(invoices: list[Invoice], lines: dict[str, list[JournalLine]]) -> set[Link]:
    links: set[Link] = set()
    for tenant in sorted({invoice.tenant_id for invoice in invoices}):
        own = [Document(i, tuple(lines[i.document_id]), read_tables(i)) for i in invoices if i.tenant_id == tenant]
        for result in label_tenant(own).labelled:
            links |= {(result.document_id, line.journal_idx, link.key) for line in result.lines for link in line.links}
    return links


def reprint() -> None:
    """The first 100 invoices by tenant and date, so that they keep the history that labelling learns from."""
    suite = SHARED / "bench/japanese"
    books = read_folder(suite)
    invoices = sorted(books.invoices, key=lambda each: (each.tenant_id, str(each.issue_date), each.document_id))[:100]
    lines: dict[str, list[JournalLine]] = defaultdict(list)
    for line in books.lines:
        lines[line.document_id].append(line)
    read_back, origins = [], {}
    for invoice in invoices:
        data, places = print_invoice(invoice)
        read = read_offline(data, PaperOptions())[0]
        read_back.append(read.model_copy(update={"document_id": invoice.document_id, "tenant_id": invoice.tenant_id}))
        origins[invoice.document_id] = original_rows(read, places)
    gold = {
        (truth["document_id"], truth["journal_idx"], RowKey(**row))
        for truth in map(json.loads, (suite / "gold.jsonl").read_text("utf-8").splitlines())
        if truth["document_id"] in origins
        for row in truth["label"]
    }
    from_pdfs = {(name, idx, origins[name].get(key)) for name, idx, key in labelled_links(read_back, lines)}
    for source, links in (("tables", labelled_links(invoices, lines)), ("PDFs", from_pdfs)):
        print(f"Jaccard from {source}: {len(links & gold) / len(links | gold):.4f} on {len(gold):,} true links")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=("matrix", "samples", "reprint"))
    parser.add_argument("--seeds", type=int, nargs="+", default=list(HELD_OUT_SEEDS))
    parser.add_argument("--qualities", type=Quality, nargs="+", default=list(Quality))
    arguments = parser.parse_args()
    if arguments.what == "matrix":
        matrix(arguments.seeds, arguments.qualities)
    else:
        {"samples": samples, "reprint": reprint}[arguments.what]()
