from datetime import date

import pytest

from rowledger.agents.brief import brief
from rowledger.agents.exams import Exam, exams
from rowledger.agents.track_record import TrackRecord
from rowledger.agents.transcript import Transcript
from rowledger.core.records import RowKey
from rowledger.labelling import label_tenant
from rowledger.matching.verifier import Verifier
from tests.agents.cases import document, tied

A, B, C = (RowKey(0, idx) for idx in range(3))


def monthly(month, lines=("Postage", "Supplies")):
    """The amounts give both lines away."""
    rows = {"Paper": 4000, "Toner": 1900 + 10 * month, "Courier": 1230, "Tax 10%": 713 + month}
    amounts = {"Postage": 1353, "Supplies": 6490 + 11 * month}
    rows["Total"] = sum(amounts.values())
    return document(rows, {name: amounts[name] for name in lines}, f"m{month}", issue_date=date(2025, month, 1))


def exams_of(*documents):
    return list(exams(list(zip(documents, label_tenant(documents).labelled, strict=True)), 0.95, has_shares=True))


def test_an_invoice_whose_amounts_give_it_away_is_repriced_until_a_wrong_answer_adds_up():
    (exam,) = exams_of(monthly(1))
    assert (exam.known, exam.is_hard) == ({0: {C}, 1: {A, B}}, True)
    assert brief([exam.question], True).splitlines()[1:] == [
        "table 0|Item|amount",
        "0|Paper|4000",
        "1|Toner|1910",
        "2|Courier|4000",
        "journal_idx|amount|account",
        "0|4000|Postage",
        "1|5910|Supplies",
    ]
    verify = Verifier(exam.question.document).verify
    assert all([verify(0, [C]), verify(1, [A, B]), verify(0, [A]), verify(1, [B, C])])


def test_where_the_order_of_the_rows_gives_every_answer_there_is_no_exam():
    assert exams_of(monthly(1, ("Supplies", "Postage"))) == []


def test_the_same_tie_is_not_set_every_month():
    assert len(exams_of(*map(monthly, range(1, 5)))) == 1


def test_a_bill_that_is_the_same_every_month_is_one_exam():
    def billed(month, price):
        rows = {"Paper": 900, "Courier": price}
        return document(rows, {"Postage": price, "Supplies": 900}, f"m{month}", issue_date=date(2025, month, 1))

    found = exams_of(*(billed(month, 900 + 10 * month * (month < 5)) for month in range(1, 9)))
    shown = [exam.question.document.invoice.document_id for exam in found]
    assert "m5" in shown and not {"m6", "m7", "m8"} & {*shown}


def test_no_exam_asks_about_an_open_line():
    assert exams_of(tied()) == []


@pytest.mark.parametrize(("right", "wrong", "is_trusted"), [(15, 0, False), (16, 0, True), (23, 1, False)])
def test_however_many_lines_an_exam_has_its_word_takes_sixteen_invoices(right, wrong, is_trusted):
    record, exam = TrackRecord(), Exam(None, {idx: {RowKey(0, idx)} for idx in range(20)})
    for shift in [0] * right + [1] * wrong:
        answers = {idx: (RowKey(0, idx + shift),) for idx in exam.known}
        record = record.after(exam, Transcript(document_id="d", asked=(), answers=answers))
    assert (record.reliability >= 0.95) == is_trusted
