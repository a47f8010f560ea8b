import csv
import gc
import weakref
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from datetime import date
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from resources.ledger_files import Proposal, write_ledger_file
from rowledger.core.errors import InputError, RowledgerError
from rowledger.core.records import Invoice, JournalLine, Table
from rowledger.documents import Document
from rowledger.labelling import label_tenant
from rowledger.suggesting import Model, suggest, train
from rowledger.suggesting.proposal import LOW_CONFIDENCE
from rowledger.suggesting.training import Training
from rowledger.suggesting.trial import train_and_try
from rowledger.tables import read_tables

ROWS = ("用紙 山田", "切手 山田", "用紙 佐藤", "切手 佐藤")
NEW = (1001, 2013, 4027, 8059)
GOODS, POST, SALES, ADMIN = "消耗品費", "通信費", "営業部", "総務部"
BY_BOTH = [(GOODS, SALES, [0]), (POST, SALES, [1]), (GOODS, ADMIN, [2]), (POST, ADMIN, [3])]
BY_ACCOUNT = [(GOODS, ADMIN, [0, 2]), (POST, ADMIN, [1, 3])]
BY_DEPARTMENT = [(GOODS, SALES, [0, 1]), (GOODS, ADMIN, [2, 3])]
TOTAL = [(GOODS, ADMIN, [0, 1, 2, 3])]


def invoice(amounts, month=9, vendor="青葉商店", texts=ROWS, **fields):
    net = sum(amounts)
    tax = int(Decimal(net) / 10)
    printed = [*zip(texts, amounts, strict=True), ("小計", net), ("消費税(10%)", tax), ("合計", net + tax)]
    table = Table(header=("品名", "金額"), rows=tuple((text, f"{amount:,}") for text, amount in printed))
    facts = {"tenant_id": "t", "vendor": vendor, "issue_date": date(2025, month, 1), "currency": "JPY"}
    return Invoice(document_id=f"{vendor}{month}", tables=(table,), **facts, **fields)


def history(groups, *, is_net=False, months=range(1, 5), tax_code=""):
    """With tax, the largest line takes what rounding down leaves."""
    documents = []
    for month in months:
        amounts = [1117 + 131 * month, 2309 + 17 * month, 4709 + 59 * month, 9511 + 113 * month]
        own = invoice(amounts, month)
        sums = [sum(amounts[row] for row in rows) * (10 if is_net else 11) // 10 for *_, rows in groups]
        lines = [[account, department, amount] for (account, department, _), amount in zip(groups, sums, strict=True)]
        if is_net:
            lines.append(["仮払消費税", "", sum(amounts) // 10])
        else:
            lines[-1][2] += sum(amounts) * 11 // 10 - sum(sums)
        shared = {"document_id": own.document_id, "tax_code": tax_code}
        booked = [
            JournalLine(journal_idx=idx, account_item_name=account, section_name=department, amount=amount, **shared)
            for idx, (account, department, amount) in enumerate(lines)
        ]
        documents.append(Document(own, tuple(booked), read_tables(own)))
    return list(zip(documents, label_tenant(documents).labelled, strict=True))


def bill(rows, month=9, vendor="Acme", currency="JPY", header=("Description", "Amount")):
    """Without tax."""
    total = ("Total", *[""] * (len(header) - 2), sum(Decimal(row[-1]) for row in rows))
    table = Table(header=header, rows=tuple(tuple(map(str, row)) for row in (*rows, total)))
    facts = {"tenant_id": "t", "vendor": vendor, "issue_date": date(2025, month, 1), "currency": currency}
    return Invoice(document_id=f"{vendor}{month}", tables=(table,), **facts)


def booked(rows, lines, *facts, **more):
    own = bill(rows, *facts, **more)
    shared = {"document_id": own.document_id, "currency": "JPY"}
    journal = (
        JournalLine(journal_idx=idx, account_item_name=account, section_name=department, amount=amount, **shared)
        for idx, (account, department, amount) in enumerate(lines)
    )
    return Document(own, tuple(journal), read_tables(own))


def trained(documents, lists=()):
    results = {each.document_id: each for each in label_tenant(documents, lists=lists).labelled}
    model = train([(each, results[each.invoice.document_id]) for each in documents], lists)
    return Model.model_validate_json(model.model_dump_json())


def plain(lines):
    return [(each.account_item_name, each.section_name, each.amount, [row for _, row in each.label]) for each in lines]


@pytest.fixture(scope="module")
def model():
    return Model.model_validate_json(train(history(BY_BOTH)).model_dump_json())


@pytest.mark.parametrize(
    ("groups", "amounts"),
    [
        (BY_BOTH, [1101, 2214, 4429, 8866]),
        (BY_ACCOUNT, [5530, 11080]),
        (BY_DEPARTMENT, [3315, 13295]),
        (TOTAL, [16610]),
    ],
)
def test_rows_are_merged_by_the_vendors_habit_and_taxed_by_its_rule(groups, amounts):
    lines = suggest(train(history(groups)), invoice(NEW))
    assert plain(lines) == [(*group[:2], amount, group[2]) for group, amount in zip(groups, amounts, strict=True)]
    assert all(line.confidence > 0.5 and not line.warning for line in lines)


def test_one_invoice_booked_in_more_detail_does_not_change_the_habit():
    books = history(TOTAL, months=[1, 3]) + history(BY_DEPARTMENT, months=[2])
    assert plain(suggest(train(books), invoice(NEW))) == [(GOODS, ADMIN, 16610, [0, 1, 2, 3])]


def test_one_invoice_put_in_one_account_does_not_undo_what_the_others_teach():
    books = history(BY_ACCOUNT, months=[1, 2, 3]) + history(TOTAL, months=[4])
    assert [(line[0], line[3]) for line in plain(suggest(train(books), invoice(NEW)))] == [
        (GOODS, [0, 2]),
        (POST, [1, 3]),
    ]


def test_tax_that_is_pooled_over_departments_is_as_sure_as_the_months_that_show_it():
    def sureness(months):
        books = history(BY_BOTH, is_net=True, months=range(12 - months, 12))
        return suggest(train(books), invoice(NEW, month=12))[-1].confidence

    assert sureness(3) < 0.9 < sureness(11)


def test_books_without_tax_get_their_tax_line():
    lines = suggest(train(history(BY_ACCOUNT, is_net=True)), invoice(NEW))
    assert plain(lines) == [(GOODS, ADMIN, 5028, [0, 2]), (POST, ADMIN, 10072, [1, 3]), ("仮払消費税", "", 1510, [5])]


def test_words_are_recognised_in_new_rows(model):
    lines = suggest(model, invoice((500, 900), texts=("佐藤 切手 速達", "山田 用紙 A3")))
    assert plain(lines) == [(POST, ADMIN, 550, [0]), (GOODS, SALES, 990, [1])]


def test_a_word_from_another_vendor_does_not_outvote_all_that_this_one_sells():
    power = [booked([("Town hall", 900 + n)], [("Electricity", "", 900 + n)], n, "Power") for n in range(1, 5)]
    repairs = [booked([(f"Leak {n}", 50 * n)], [("Repairs", "", 50 * n)], n, "Plumber") for n in range(1, 5)]
    [line] = suggest(trained(power + repairs), bill([("Town hall", 70)], vendor="Plumber"))
    assert line.account_item_name == "Repairs"


@settings(max_examples=25)
@given(st.lists(st.integers(101, 10**8), min_size=4, max_size=4, unique=True))
def test_the_lines_add_up_to_the_invoice(model, amounts):
    assert sum(line.amount for line in suggest(model, invoice(amounts))) == sum(amounts) * 11 // 10


def test_a_credit_note_cancels_its_invoice(model):
    charged = [line.amount for line in suggest(model, invoice(NEW))]
    for credit in (invoice([-amount for amount in NEW]), invoice(NEW, is_credit_note=True)):
        assert [-line.amount for line in suggest(model, credit)] == charged


def test_an_unknown_vendor_gets_low_confidence_and_another_spelling_does_not(model):
    assert all(line.confidence <= LOW_CONFIDENCE for line in suggest(model, invoice(NEW, vendor="初見物産")))
    assert suggest(model, invoice(NEW, vendor="（株）青葉商店")) == suggest(model, invoice(NEW))


def test_a_lost_row_becomes_a_line_of_its_own_with_a_warning(model):
    whole = invoice(NEW)
    table = whole.tables[0].model_copy(update={"rows": whole.tables[0].rows[1:]})
    lines = suggest(model, whole.model_copy(update={"tables": (table,)}))
    assert (sum(line.amount for line in lines), lines[-1].label, lines[-1].confidence) == (16610, (), 0)
    assert all("differ from the invoice's total" in line.warning for line in lines)


def test_an_invoice_without_rows_is_refused(model):
    with pytest.raises(InputError, match="no billed row"):
        suggest(model, invoice(NEW).model_copy(update={"tables": ()}))


def written(folder, books, new):
    """The tax category in freee's file, and the category and share in Money Forward's."""
    cells = []
    for package, names in (("freee", ["税区分"]), ("moneyforward", ["借方税区分", "借方インボイス"])):
        write_ledger_file([Proposal(new, suggest(train(books), new), "")], package, folder / "out.csv")
        first = next(csv.DictReader((folder / "out.csv").read_text("utf-8-sig").splitlines()))
        cells += [first[name] for name in names]
    return cells


@pytest.mark.parametrize(
    ("booked", "day", "expected"),
    [
        ("共通課税仕入 10% 80%控除", "2026-09-30", ["共対仕入（控80）10%", "共通課税仕入 10%", "80%控除"]),
        ("共通課税仕入 10% 80%控除", "2026-12-20", ["共対仕入（控70）10%", "共通課税仕入 10%", "70%控除"]),
        ("非課税対応仕入 10% 70%控除", "2028-10-01", ["非対仕入（控50）10%", "非課税対応仕入 10%", "50%控除"]),
        ("課対仕入込10%区分80%", "2031-09-30", ["課対仕入（控30）10%", "課税仕入 10%", "30%控除"]),
        ("課対仕入（控80）10%", "2031-10-01", ["対象外", "課税仕入 10%", "控除なし"]),
        ("課税仕入 10% 控除なし", "2026-12-20", ["対象外", "課税仕入 10%", "控除なし"]),
        ("非-課仕 10%", "2026-12-20", ["非対仕入10%", "非課税対応仕入 10%", ""]),
        ("対象外", "2026-12-20", ["対象外", "対象外", ""]),
        ("", "2026-12-20", ["課対仕入10%", "課税仕入 10%", ""]),
    ],
)
def test_the_category_is_the_books_and_the_share_is_the_days(tmp_path, booked, day, expected):
    new = invoice(NEW).model_copy(update={"issue_date": date.fromisoformat(day)})
    assert written(tmp_path, history(TOTAL, months=[1], tax_code=booked), new) == expected


def test_a_blend_of_two_rates_is_not_written_as_a_category(tmp_path):
    new = invoice(NEW)
    [line] = suggest(train(history(TOTAL, months=[1])), new)
    blended = replace(line, categories=(line.categories[0]._replace(rate_pct=Decimal("9.3")),))
    with pytest.raises(RowledgerError, match="which rows bear which tax rate"):
        write_ledger_file([Proposal(new, [blended], "")], "freee", tmp_path / "out.csv")


def test_a_vendor_that_has_registered_is_deducted_in_full(tmp_path):
    books = history(TOTAL, months=[1, 2], tax_code="課対仕入（控80）10%")
    books += history(TOTAL, months=[3], tax_code="課対仕入10%")
    assert written(tmp_path, books, invoice(NEW))[0] == "課対仕入10%"


@pytest.mark.parametrize("booked", ["課対仕入（控80）10%", "非課仕入"])
def test_an_invoice_that_is_silent_on_tax_takes_its_rate_from_the_books(tmp_path, booked):
    table = Table(header=("品名", "金額"), rows=(("用紙 山田", "5,500"), ("合計", "5,500")))
    new = invoice(NEW).model_copy(update={"tables": (table,)})
    assert written(tmp_path, history(TOTAL, months=[1], tax_code=booked), new)[0] == booked


def test_an_invoice_of_early_october_may_be_for_a_purchase_at_the_older_share():
    model = train(history(TOTAL, months=[1], tax_code="課対仕入（控80）10%"))
    [line] = suggest(model, invoice(NEW).model_copy(update={"issue_date": date(2026, 10, 3)}))
    assert "day of the purchase" in line.warning


def test_the_trial_does_not_see_the_month_that_it_is_scored_on():
    recoded = [("雑費", department, rows) for _, department, rows in BY_DEPARTMENT]
    assert train_and_try(history(BY_BOTH))[1].model_right == 4
    _, trial = train_and_try(history(BY_BOTH) + history(recoded, months=[5]))
    assert dict(trial) == {"month": "2025-05", "row_count": 4, "model_right": 0, "baseline_right": 0}


def test_training_holds_none_of_its_books():
    books, held = history(BY_BOTH), []

    class Unpacked(Sequence):
        def __len__(self):
            return len(books)

        def __getitem__(self, index):
            document, labelled = deepcopy(books[index])
            held.extend(map(weakref.ref, (document.invoice, *document.lines, labelled)))
            return document, labelled

    training = Training(Unpacked(), ())
    gc.collect()
    assert held
    assert not any(each() for each in held)
    assert training.finish() == train(books)


def test_the_model_is_the_same_whether_or_not_it_was_tried_on_the_way():
    books = history(BY_BOTH) + history([("雑費", *rest) for _, *rest in BY_BOTH], months=[5])
    assert suggest(train_and_try(books)[0], invoice(NEW)) == suggest(train(books), invoice(NEW))
