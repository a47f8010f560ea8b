import re
import shutil
from decimal import Decimal
from pathlib import Path

import pytest

import rowledger

ROOT = Path(__file__).resolve().parents[2]
SAMPLE = ROOT / "pipelines/sample"
INVOICE = {
    "document_id": "a",
    "tenant_id": "t",
    "currency": "JPY",
    "tables": [{"rows": [["紙", "500"], ["筆", "710"]]}],
}
LINE = {"document_id": "a", "journal_idx": 0, "account_item_name": "消耗品費", "amount": "1210"}


def test_the_readmes_example_runs():
    scope = {}
    exec(re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.DOTALL)[1], scope)
    assert scope["labels"].accepted["row_amount"].to_list() == [Decimal(4870), Decimal(1995)]


def test_a_line_with_no_invoice_is_set_aside():
    labels = rowledger.label([INVOICE], [LINE, LINE | {"document_id": "gone"}])
    assert labels.lines.select("document_id", "status", "arithmetic").rows() == [("a", "accepted", "500 + 710 = 1,210")]
    assert "gone" in labels.rejected["reason"].item()


def test_a_bad_record_is_named():
    with pytest.raises(rowledger.InputError, match="JournalLine 1: amount"):
        rowledger.label([INVOICE], [LINE, LINE | {"amount": "much"}])


def test_no_input_gives_empty_frames_with_their_columns():
    assert rowledger.label([], []).accepted.schema == rowledger.label([INVOICE], [LINE]).accepted.schema


def test_gold_is_never_read(tmp_path):
    shutil.copytree(SAMPLE, tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("gold.jsonl"))
    links = rowledger.label_folder(tmp_path).links
    assert links.height > 20 and links.equals(rowledger.label_folder(SAMPLE).links)


def test_another_tenants_books_change_nothing():
    tie = INVOICE | {"tables": [{"rows": [["山田", "500"], ["鈴木", "500"]]}]}
    lines = [LINE | {"amount": 500, "journal_idx": idx, "section_name": name} for idx, name in enumerate("東西")]
    others = [
        tie | {"tenant_id": "u", "document_id": f"b{n}", "tables": [{"rows": [["山田", f"{n}10"], ["鈴木", f"{n}70"]]}]}
        for n in range(1, 6)
    ]
    taught = [
        each | {"document_id": f"b{n}", "amount": f"{n}{end}"}
        for n in range(1, 6)
        for each, end in zip(lines, (70, 10), strict=True)
    ]
    alone = rowledger.label([tie], lines).links
    assert rowledger.label([tie, *others], lines + taught).links.filter(tenant_id="t").equals(alone)
    same = rowledger.label([tie, *(each | {"tenant_id": "t"} for each in others)], lines + taught)
    assert same.accepted.filter(document_id="a")["row_idx"].to_list() == [1, 0]
