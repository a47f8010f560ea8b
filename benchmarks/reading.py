"""Measures reading: `python benchmarks/reading.py pairing` and `python benchmarks/reading.py scale`."""

import csv
import json
import random
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from datetime import date, timedelta
from pathlib import Path

from rowledger.reading import read_file, read_folder

BENCH = Path(__file__).resolve().parents[2] / "shared" / "bench"
LINES_IN_VOUCHER = 4
NATIVE_HEADER = "document_id,journal_idx,account_item_name,section_name,amount,tax_code,memo"
EXPORT_HEADER = "取引No,取引日,借方勘定科目,借方部門,借方税区分,借方金額(円),貸方勘定科目,貸方取引先,貸方金額(円),摘要"


def without_ids(suite: Path, folder: Path, seed: int, lost_share: float = 0.0) -> dict[str, str]:
    """Copy a suite with vouchers in place of document ids, and give each voucher's true invoice.

    `lost_share` of the invoices are left out, and as many other vouchers, to tempt the pairing with their neighbours.
    """
    chance = random.Random(seed)
    invoices = [json.loads(line) for line in (suite / "invoices.jsonl").read_text("utf-8").splitlines()]
    draws = {invoice["document_id"]: chance.random() for invoice in invoices}
    vouchers = {
        invoice["document_id"]: {
            "document_id": "",
            "tenant_id": invoice["tenant_id"],
            "voucher_id": f"{chance.getrandbits(48):x}",
            "vendor": invoice["vendor"],
            "booked_on": date.fromisoformat(invoice["issue_date"]) + timedelta(days=chance.randint(-10, 10)),
        }
        for invoice in invoices
        if draws[invoice["document_id"]] <= 1 - lost_share
    }
    kept = [invoice for invoice in invoices if draws[invoice["document_id"]] >= lost_share]
    (folder / "invoices.jsonl").write_text("".join(json.dumps(invoice) + "\n" for invoice in kept), "utf-8")
    with (suite / "journals.csv").open(encoding="utf-8", newline="") as source:
        lines = [
            line | vouchers[line["document_id"]] for line in csv.DictReader(source) if line["document_id"] in vouchers
        ]
    with (folder / "journals.csv").open("w", encoding="utf-8", newline="") as target:
        writer = csv.DictWriter(target, lines[0])
        writer.writeheader()
        writer.writerows(lines)
    return {str(voucher["voucher_id"]): key for key, voucher in vouchers.items() if draws[key] >= lost_share}


def pairing() -> None:
    print("suite      lost  seed  precision  recall  pairs by basis; unpaired vouchers by reason")
    for suite, lost_share, seeds in (("japanese", 0.0, 3), ("japanese", 0.1, 1), ("spend", 0.0, 1)):
        for seed in range(seeds):
            with tempfile.TemporaryDirectory() as folder:
                truth = without_ids(BENCH / suite, Path(folder), seed, lost_share)
                result = read_folder(folder)
            right = sum(truth.get(each.voucher_id) == each.document_id for each in result.pairs)
            bases = Counter(each.basis for each in result.pairs)
            reasons = Counter(each.reason for each in result.unpaired if each.kind == "voucher")
            figures = f"{right / len(result.pairs):9.4f}  {right / len(truth):6.4f}"
            print(f"{suite:9} {lost_share:5.0%}  {seed:4}  {figures}  {dict(bases)}; {dict(reasons)}")


def write_journal(path: Path, kind: str, count: int) -> None:
    """Vouchers of four lines each, in the native layout or Money Forward's."""
    with path.open("w", encoding="utf-8") as file:
        print(NATIVE_HEADER if kind == "native" else EXPORT_HEADER, file=file)
        for number in range(count):
            voucher, index = divmod(number, LINES_IN_VOUCHER)
            amount, memo = 1000 + voucher % 90_000, f"事務用品 {number}"
            if kind == "native":
                print(f"d{voucher},{index},消耗品費,営業部,{amount},課対仕入10%,{memo}", file=file)
            else:
                credit = f"未払金,株式会社取引先{voucher % 500},{LINES_IN_VOUCHER * amount}" if index == 0 else ",,"
                day = date(2025, 1, 1) + timedelta(days=voucher % 365)
                print(f"{voucher},{day:%Y/%m/%d},消耗品費,営業部,課税仕入 10%,{amount},{credit},{memo}", file=file)


def measure(reader: str, path: str) -> None:
    """Runs in a process of its own, so that the peak of memory is this reader's."""
    start = time.process_time()
    if reader == "peer":
        with Path(path).open(encoding="utf-8", newline="") as text:
            count = len(list(csv.DictReader(text)))
    elif reader == "folder":
        count = LINES_IN_VOUCHER * len(read_folder(Path(path).parent).unpaired)
    else:
        with Path(path).open("rb") as stream:
            count = sum(hasattr(record, "amount") for record in read_file(path, stream))
    print(json.dumps([count, time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024]))


def scale() -> None:
    print("layout  reader      lines  CPU s  µs a line  peak MB  time and memory against a list from csv.DictReader")
    folder = Path(tempfile.mkdtemp())
    try:
        for kind, ours in (("native", "file"), ("export", "file"), ("export", "folder")):
            for count in (250_000, 1_000_000):
                write_journal(folder / "journal.csv", kind, count)
                (read, seconds, peak), (_, peer_seconds, peer_peak) = (
                    json.loads(
                        subprocess.check_output([sys.executable, __file__, "measure", reader, folder / "journal.csv"])
                    )
                    for reader in (ours, "peer")
                )
                ratios = f"{seconds / peer_seconds:.1f}x, {peak / peer_peak:.2f}x"
                print(
                    f"{kind:7} {ours:7} {read:9,}  {seconds:5.1f}  {seconds / read * 1e6:9.1f}  {peak:7.0f}  {ratios}",
                    flush=True,
                )
    finally:
        shutil.rmtree(folder)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["pairing"]:
            pairing()
        case ["scale"]:
            scale()
        case ["measure", reader, path]:
            measure(reader, path)
        case _:
            sys.exit(__doc__)
