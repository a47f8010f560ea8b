"""Shares, unprinted lines and other currencies in the store. The results are given, so the search plays no part."""

import csv
import json
from decimal import Decimal

import polars as pl
import pytest

import rowledger
import rowledger.labelling
from resources.loading import load_documents
from resources.settings import Training
from resources.store import Store
from resources.training_sets import write_training_sets
from rowledger import RowledgerError, api
from rowledger.labelling import TenantLabels
from rowledger.results import UNPRINTED, Citation, Fact, Labelled, LineResult, Link, Portion, Share
from rowledger.suggesting import suggest, train
from tests.app.books import cli, label, query
from tests.released.stores import review_page

INVOICES = {
    "rent": ("JPY", [["Rent", "100,000"], ["Parking", "7,300"], ["Total", "107,300"]]),
    "cloud": ("USD", [["Compute", "100.00"], ["Support", "23.00"], ["Total", "123.00"]]),
}
JOURNAL = """document_id,journal_idx,account_item_name,section_name,amount,currency
rent,0,Rent,East,67300,
rent,1,Rent,West,40000,
cloud,0,Hosting,East,15000,JPY
cloud,1,Support,East,3450,円
cloud,2,Input tax,,1845,JPY
cloud,3,Output tax,,-1845,JPY
"""
CITED = Citation(
    row=(0, 1), source_file="master/lots.csv", line_number=2, key="Parking", value="West", is_overruled=True
)


def line(idx, rows=(), shares=None, **more):
    sure, shares = {"table_idx": 0, "status": "accepted", "confidence": 0.99}, shares or {}
    return LineResult(
        journal_idx=idx,
        answer=[(0, row) for row in rows],
        links=[Link(row_idx=row, **sure) for row in rows],
        portions=[Portion(row=(0, row), share=share) for row, share in shares.items()],
        shares=[Share(row_idx=row, share=share, rule="key/largest", **sure) for row, share in shares.items()],
        **{"status": "accepted"} | more,
    )


RIGHT = {
    "rent": [line(0, [1], {0: 60_000}, citations=[CITED]), line(1, shares={0: 40_000})],
    "cloud": [line(0, [0]), line(1, [1]), line(2, tax_rule=UNPRINTED), line(3, tax_rule=UNPRINTED)],
}


def write(folder, journal=JOURNAL):
    (folder / "master").mkdir(parents=True, exist_ok=True)
    invoices = [
        {"document_id": name, "tenant_id": "t", "vendor": name, "issue_date": "2025-06-30", "currency": currency}
        | {"tables": [{"header": ["Item", "Amount"], "rows": rows}]}
        for name, (currency, rows) in INVOICES.items()
    ]
    rent, parking = ({"table_idx": 0, "row_idx": row} for row in (0, 1))
    gold = [
        {"document_id": "rent", "journal_idx": 0, "label": [parking], "shares": [rent | {"share": "60000"}]},
        {"document_id": "rent", "journal_idx": 1, "label": [], "shares": [rent, parking]},
    ]
    for name, records in (("invoices", invoices), ("gold", gold)):
        (folder / f"{name}.jsonl").write_text("".join(json.dumps(each) + "\n" for each in records))
    (folder / "journals.csv").write_text(journal)
    (folder / "master/lots.csv").write_text("lot,department\nParking,West\n")
    return folder


def giving(patch, results):
    def label_tenant(documents, **_):
        ids = [each.invoice.document_id for each in documents]
        fact = Fact(
            tenant_id="t", kind="overruled_record", subject="Parking", value="East", probability=1, invoice_count=1
        )
        return TenantLabels(tuple(Labelled(tenant_id="t", document_id=id_, lines=results[id_]) for id_ in ids), (fact,))

    for module in (rowledger.labelling, api):
        patch.setattr(module, "label_tenant", label_tenant)


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    root = tmp_path_factory.mktemp("shares")
    with pytest.MonkeyPatch.context() as patch:
        giving(patch, RIGHT)
        label(write(root / "in"), root / "store", checks={"back_test": False})
    return root / "store"


def test_labels_has_whole_rows_and_shares_the_rest(shared):
    assert query(shared, "SELECT row_text FROM labels WHERE document_id = 'rent'") == [("Parking",)]
    assert query(shared, "SELECT section_name, share, row_amount FROM shares ORDER BY ALL") == [
        ("East", 60_000, 100_000),
        ("West", 40_000, 100_000),
    ]
    counts = Store(shared).release().counts
    names = ("links", "accepted_links", "accepted_shares", "unprinted_lines", "accepted_lines", "unexplained_lines")
    assert [counts[name] for name in names] == [3, 3, 2, 2, 6, 0]


@pytest.mark.parametrize("view", ["labels", "line_results", "journal_lines"])
def test_a_line_keeps_its_own_currency(shared, view):
    found = query(shared, f"SELECT DISTINCT currency, line_currency FROM {view} ORDER BY ALL")
    assert found == [("JPY", "JPY"), ("USD", "JPY")]


def test_scores_count_a_share_as_a_link(shared):
    assert query(shared, "SELECT expected, jaccard, precision FROM scores WHERE source = 'gold'") == [(4, 0.75, 1.0)]


def test_export_keeps_shares_apart_from_links(shared, tmp_path):
    assert (
        "3 accepted links and 2 accepted shares"
        in cli("export", "--store", shared, "--out", tmp_path / "a.jsonl").output
    )
    *_, last = map(json.loads, (tmp_path / "a.jsonl").read_text().splitlines())
    assert (last["label"], [each["share"] for each in last["shares"]]) == ([], ["40000"])
    assert "--shares" in cli("export", "--store", shared, "--out", tmp_path / "a.parquet").output
    assert pl.read_parquet(tmp_path / "a.parquet").height == 3
    cli("export", "--store", shared, "--shares", "--out", tmp_path / "a.csv")
    rows = csv.DictReader((tmp_path / "a.csv").read_text("utf-8-sig").splitlines())
    assert [row["share"] for row in rows] == ["60000", "40000"]


def test_explain_shows_shares_records_currencies_and_unprinted_lines(shared):
    rent, cloud = (cli("explain", name, "--store", shared).output for name in INVOICES)
    assert "40,000  Rent  a share of 100,000 by key/largest  (accepted" in rent
    assert "master/lots.csv, line 2: Parking → West, overruled by the books" in rent
    assert "Items in no line" not in rent
    assert "15,000 JPY" in cloud and cloud.count("unprinted:") == 2
    assert query(shared, "SELECT kind, subject FROM learned_facts") == [("overruled_record", "Parking")]


def test_the_training_sets_hold_the_shares(shared):
    write_training_sets(Store(shared), Training())
    assert pl.read_parquet(shared / "training/train.parquet").height == 3
    assert pl.read_parquet(shared / "training/train.shares.parquet")["share"].sum() == 100_000
    chat = json.loads((shared / "training/train.invoices.jsonl").read_text().splitlines()[-1])
    lines = json.loads(chat["messages"][-1]["content"])["lines"]
    assert lines[1]["shares"] == [{"table_idx": 0, "row_idx": 0, "share": "40000"}]


def test_suggest_learns_from_shared_and_unprinted_lines(shared):
    with Store(shared).open_release() as database:
        books = [each.with_result() for each in load_documents(database, "t", list(INVOICES))]
    cloud = books[0][0]
    assert {each.account_item_name for each in suggest(train(books), cloud.invoice, cloud.reading)} == {
        "Hosting",
        "Support",
        "Input tax",
        "Output tax",
    }


def test_the_review_page_shows_shares_and_audits_only_whole_rows(shared):
    page = review_page(shared)
    lines = page.get("/api/invoice?tenant_id=t&document_id=rent").json()["lines"]
    assert [each["shares"] for each in lines] == [[{"row": [0, 0], "share": f"{n}0000"}] for n in (6, 4)]
    with Store(shared).open_release() as database:
        spent = {"tenant_ids": ["t", "t"], "document_ids": ["cloud", "cloud"], "lines": [0, 1]}
        assert database.rows("review/draw_for_audit", tenant_id="", **spent) == []


def test_the_frames_agree_with_the_views(shared, monkeypatch):
    giving(monkeypatch, RIGHT)
    labels = rowledger.label_folder(shared.parent / "in")
    for view, frame in (("labels", labels.links), ("shares", labels.shares)):
        assert sorted(frame.rows()) == query(shared, f"SELECT {', '.join(frame.columns)} FROM {view} ORDER BY ALL")
    assert labels.shares["share"].to_list() == [Decimal(60_000), Decimal(40_000)]


def test_diff_follows_a_share_and_a_citation_its_record(store, tmp_path, monkeypatch):
    giving(monkeypatch, RIGHT)
    label(folder := write(tmp_path / "in"), store, checks={"back_test": False})
    (folder / "master/lots.csv").write_text("lot,department\nGarage,East\nParking,West\n")
    assert label(folder, store) == 0
    assert query(store, "SELECT line_number FROM citations") == [(3,)]
    giving(monkeypatch, RIGHT | {"rent": [line(0, [1], {0: 70_000}), line(1, shares={0: 30_000})]})
    label(write(folder, JOURNAL.replace("67300", "77300").replace("40000", "30000")), store)
    assert "40,000 to line 1 Rent/West (accepted) -> 30,000 to line 1" in cli("diff", "--store", store).output


@pytest.mark.parametrize(
    ("amounts", "lines", "check"),
    [
        ((67_300, 40_000), [line(0, [1], {0: 59_000}), line(1, shares={0: 41_000})], "every_accepted_line_adds_up"),
        ((67_300, 50_000), [line(0, [1], {0: 60_000}), line(1, shares={0: 50_000})], "shares_add_up_to_their_row"),
        ((67_300, 30_000), [line(0, [1], {0: 60_000}), line(1, shares={0: 30_000})], "shares_add_up_to_their_row"),
        ((107_300, 40_000), [line(0, [0, 1]), line(1, shares={0: 40_000})], "no_row_is_linked_twice"),
        ((100_000, 7_300), [line(0, [0]), line(1, tax_rule=UNPRINTED)], "every_accepted_line_adds_up"),
    ],
    ids=["miss their lines", "exceed their row", "fall short", "linked and shared", "not unprinted"],
)
def test_unsound_results_are_not_published(store, tmp_path, monkeypatch, amounts, lines, check):
    giving(monkeypatch, RIGHT | {"rent": lines})
    folder = write(tmp_path / "in", JOURNAL.replace("67300", str(amounts[0])).replace("40000", str(amounts[1])))
    with pytest.raises(RowledgerError, match=check):
        label(folder, store, checks={"back_test": False})
