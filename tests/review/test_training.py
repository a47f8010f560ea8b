"""Training sets, models and `suggest`, in a store."""

import csv
import json
import shutil
from decimal import Decimal

import duckdb
import pytest

from assets.training import model_beats_last_invoice
from resources.erasing import erase_tenant
from resources.ledger_files import MARK
from resources.run import open_run
from resources.settings import Training
from resources.store import Store
from resources.suggesters import Suggesters, TrainedModel
from resources.training_sets import SPLITS, write_training_sets
from rowledger import suggesting
from rowledger.core.errors import RowledgerError
from rowledger.reading import read_file
from rowledger.suggesting.trial import Trial
from tests.app.books import cli, query
from tests.review.stores import bill, pdf_of, run, write


def monthly(tenant, month):
    paper, stamps = 1117 + 131 * month, 2309 + 17 * month
    lines = [("Supplies", "North", paper), ("Postage", "South", stamps)]
    lines = lines if month % 2 else lines[::-1]  # A steady order would break the tie below.
    return bill(f"m{month}", [("Paper", paper), ("Stamps", stamps)], lines, tenant=tenant, day=f"2025-{month:02}-28")


BILLS = [bill("tie"), *(monthly(tenant, month) for tenant in "abc" for month in range(1, 6))]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    root = tmp_path_factory.mktemp("training")
    assert run(write(root / "in", BILLS), root / "store") == 3
    return root / "store"


@pytest.fixture
def store(trained, tmp_path):
    return shutil.copytree(trained, tmp_path / "store", symlinks=True)


def sets(store, columns):
    return [duckdb.sql(f"SELECT {columns} FROM '{store}/training/{split}.parquet'").fetchall() for split in SPLITS]


def chats(store, kind):
    lines = [line for split in SPLITS for line in (store / f"training/{split}.{kind}.jsonl").read_text().splitlines()]
    found = [json.loads(line)["messages"] for line in lines]
    assert {tuple(message["role"] for message in chat) for chat in found} == {("system", "user", "assistant")}
    return [(json.loads(user["content"]), json.loads(answer["content"])) for _, user, answer in found]


def test_the_sets_hold_the_accepted_links_once_and_follow_each_other_in_time(trained):
    train, validation, test = sets(trained, "issue_date")
    assert max(train) < min(validation) <= max(validation) < min(test)
    keys = "tenant_id, document_id, journal_idx, row_idx"
    links = sorted(link for own in sets(trained, keys) for link in own)
    assert links == query(trained, f"SELECT {keys} FROM accepted_labels ORDER BY ALL")
    assert [link for link in links if link[1] == "tie"] == [("a", "tie", 2, 2)]


def test_a_split_by_tenant_keeps_each_tenant_in_one_set(store):
    write_training_sets(Store(store), Training(split="tenant"))
    assert sorted(sets(store, "DISTINCT tenant_id")) == [[("a",)], [("b",)], [("c",)]]


def test_whole_invoices_are_examples_only_where_every_line_is_settled(trained):
    assert len(chats(trained, "rows")) == 31
    whole = chats(trained, "invoices")
    assert len(whole) == 15
    assert [row["text"] for row in whole[0][0]["rows"]] == ["Paper", "Stamps"]
    assert whole[0][1]["lines"][1] == {
        "line_currency": "JPY",
        "shares": [],
        "account_item_name": "Postage",
        "section_name": "South",
        "amount": "2326",
        "label": [{"table_idx": 0, "row_idx": 1}],
    }


def test_the_card_gives_counts_method_precision_and_release(books):
    folder, store, service = books
    shown = service.show(("a", "1"))
    service.answer(("a", "1"), {2: [(0, 2)]}, who="sato", source="audit", basis=shown["basis"], seen="")
    run(folder, store)
    card = (store / "training/README.md").read_text()
    for fact in (
        "From release 2",
        "| train | 2 | 2 | 2 | 0 | 1 |",
        "`review`: 1 rows",
        "100.00% against reviewers' answers",
    ):
        assert fact in card


def test_only_a_tenant_that_changed_is_trained_again(store, tmp_path):
    assert run(write(tmp_path / "in", [*BILLS[:11], monthly("b", 6), monthly("b", 7)]), store) == 1
    assert list(Suggesters(Store(store)).index()) == ["a", "b"]
    assert [type(json.loads(file.read_bytes())) for file in (store / "suggest").iterdir()] == [dict] * 3


def from_zenith(tenant, month):
    return bill(f"z{month}", [("Van hire", 7001)], [("Travel", "West", 7001)], tenant=tenant, vendor="Zenith")


def test_a_model_is_trained_again_after_a_quarter_has_changed_or_an_invoice_is_deleted(store, tmp_path):
    def trained(*more, **settings):
        return run(write(tmp_path / "in", [*BILLS, *more]), store, training=settings)

    new = [monthly("b", month) for month in (6, 7, 8)]
    assert [trained(*new[:1]), trained(*new[:2]), trained(*new)] == [0, 1, 0]
    assert trained(*new[1:]) == 1
    assert trained(*new, retrain_share=0) == 1


def test_suggest_knows_the_invoices_that_the_run_has_not_trained_on(store, tmp_path, monkeypatch):
    folder, suggesters = write(tmp_path / "in", [*BILLS, from_zenith("b", 6)]), Suggesters(Store(store))
    assert run(folder, store) == 0
    assert "Travel" not in suggesters.file("b").read_text()
    assert suggested(store, write(tmp_path, [from_zenith("b", 7)]) / "invoices.jsonl") == [("Travel", "7001")]
    assert run(folder, store) == 0
    monkeypatch.setattr(suggesting, "train", None)
    caught_up = suggesters.load("b")
    assert run(folder, store, training={"retrain_share": 0}) == 1
    assert caught_up == suggesters.load("b")
    assert {file.suffix for file in suggesters.folder.iterdir()} == {".json"}


@pytest.mark.parametrize("how", ["deleted", "erased"])
def test_what_suggest_has_learned_goes_with_its_invoice(store, tmp_path, how):
    def knows():
        return any("Travel" in file.read_text() for file in (store / "suggest").iterdir())

    run(write(tmp_path / "in", [*BILLS, from_zenith("b", 6)]), store)
    Suggesters(Store(store)).load("b")
    assert knows()
    erase_tenant(Store(store), "b") if how == "erased" else run(write(tmp_path / "in", BILLS), store)
    assert not knows()


def test_a_model_that_is_behind_catches_up_with_its_lists_and_without_the_work_folder(store, tmp_path):
    (tmp_path / "in/master").mkdir(parents=True)
    (tmp_path / "in/master/vendors.csv").write_text("vendor,legal_name\nZenith,Acme\n")
    assert run(write(tmp_path / "in", BILLS), store) == 3
    assert run(write(tmp_path / "in", [*BILLS, from_zenith("b", 6)]), store) == 0
    suggesters = Suggesters(Store(store))
    suggesters.lists_file("b").write_text("[")
    with pytest.raises(RowledgerError, match="`rowledger run` trains it again"):
        suggesters.load("b")
    run(tmp_path / "in", store)
    shutil.rmtree(store / "work")
    assert [each.invoice_count for each in suggesters.load("b").vendors.values()] == [6]


@pytest.mark.parametrize(("right", "passed"), [(35, True), (29, False)])
def test_the_check_fails_where_the_last_invoice_does_better(store, right, passed):
    trial = Trial(month="2025-05", row_count=40, model_right=right, baseline_right=30)
    Suggesters(Store(store)).keep_only({"a": TrainedModel(key="", trial=dict(trial))})
    with open_run(Store(store)) as held:
        assert model_beats_last_invoice(run=held).passed is passed


def suggested(store, file, *options):
    result = cli("suggest", file, "--store", store, "--json", *options)
    assert result.exit_code == 0, result.output
    return [(each["account_item_name"], each["amount"]) for each in map(json.loads, result.stdout.splitlines())]


def test_suggest_takes_a_pdf(store, tmp_path, font):
    (tmp_path / "new.pdf").write_bytes(pdf_of(monthly("a", 9)[0])[0])
    assert suggested(store, tmp_path / "new.pdf", "--tenant", "a") == [("Supplies", "2296"), ("Postage", "2462")]
    assert len(list((store / "cache/paper").iterdir())) == 1
    assert "give --tenant" in cli("suggest", tmp_path / "new.pdf", "--store", store).output


def test_an_unknown_tenant_is_named_beside_the_known(trained, tmp_path):
    result = cli("suggest", write(tmp_path, [monthly("z", 9)]) / "invoices.jsonl", "--store", trained)
    assert result.exit_code == 1
    assert "line 1: there is no model for the tenant 'z'; the store has models for a, b, c" in result.output


@pytest.mark.parametrize("package", ["freee", "moneyforward"])
def test_the_import_file_reads_back_as_the_same_lines_with_tax(trained, tmp_path, package):
    invoice = monthly("a", 9)[0]
    invoice["tables"][0]["rows"] = [
        ["=1 Paper", "1000"], ["Stamps ※", "2000"],
        ["10%対象", "1000"], ["8%対象", "2000"], ["消費税", "260"], ["合計", "3260"]
    ]  # fmt: skip
    file, out = write(tmp_path, [(invoice, [])]) / "invoices.jsonl", tmp_path / "out.csv"
    said = cli("suggest", file, "--store", trained, f"--{package}", out).stderr
    marked = out.read_text(encoding="utf-8-sig").count(MARK)
    assert f"Doubtful lines: {marked} of" in said
    lines = list(read_file(out.name, out.read_bytes()))
    assert [(line.account_item_name, line.section_name, line.amount, line.vendor) for line in lines] == [
        ("Supplies", "North", Decimal(1100), "Acme"),
        ("Postage", "South", Decimal(2160), "Acme"),
    ]
    assert ["10%" in lines[0].tax_code, "軽" in lines[1].tax_code] == [True, True]
    assert f"{MARK}=1 Paper" in list(csv.reader(out.read_text(encoding="utf-8-sig").splitlines()))[1]
