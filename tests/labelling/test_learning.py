import random
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from rowledger.core.errors import InputError
from rowledger.core.records import RowKey
from rowledger.evaluation.backtest import back_test
from rowledger.history.coding import Coding
from rowledger.history.cues import cues_of
from rowledger.history.journals import Journals
from rowledger.history.monthly_sums import Shown, informed
from rowledger.history.partition import Tallies, partition
from rowledger.history.samples import Placed, Sample
from rowledger.labelling import assess, label_tenant
from rowledger.matching.model import TUNED
from rowledger.matching.prior import Prior
from rowledger.tables.rows import Role, Row
from tests.labelling.books import PEOPLE, document, labelled, line, month, rows

HISTORY = [month(number, 6)[0] for number in range(1, 9)]


def test_history_settles_an_invoice_that_its_amounts_cannot():
    crowd = {f"{name}{other}": PEOPLE[name] for name in PEOPLE for other in "一二三四五六七八"}
    history = [month(number, 12, people=crowd, is_merged=False)[0] for number in range(1, 25)]
    long, truth = month(0, 70, people=crowd)
    assert not any(rows(each, "accepted") for each in labelled(long))
    assert [rows(each, "accepted") for each in labelled(long, *history)] == truth


def test_what_is_learned_can_be_read():
    facts = {(each.kind, each.subject): each.value for each in label_tenant(HISTORY).facts}
    assert {name: facts["department", name] for name in PEOPLE} == PEOPLE
    assert facts["tax_rule", "みなと交通"] == "add_tax/rate/down"


def test_earlier_results_teach_without_being_solved_again():
    tie = document(
        [("タクシー代", "鈴木", 3000), ("タクシー代", "山田", 3000)],
        [line(3000, "営業部", "旅費交通費"), line(3000, "開発部", "旅費交通費")],
        header=("内容", "利用者", "金額"),
        vendor="みなと交通",
    )
    known = list(zip(HISTORY, label_tenant(HISTORY).labelled, strict=True))
    (result,) = label_tenant([tie], known=known).labelled
    assert [rows(each, "accepted") for each in result.lines] == [[1], [0]]
    assert [rows(each, "accepted") for each in labelled(tie)] == [[], []]


def test_a_retry_keeps_an_answer_that_its_search_would_not_find_again():
    crowd = {f"{name}{other}": PEOPLE[name] for name in PEOPLE for other in "一二三四五六七八"}
    long, truth = month(0, 70, people=crowd)
    answers = {idx: [RowKey(0, row) for row in own] for idx, own in enumerate(truth)}
    (earlier,) = label_tenant([long], decided={"m00": answers}).labelled
    assert [list(each.answer) for each in labelled(long)] != list(answers.values())
    assert [list(each.answer) for each in labelled(long, known=[(long, earlier)])] == list(answers.values())


def test_order_and_workers_do_not_change_the_labels():
    documents = [*HISTORY, month(0, 50)[0]]
    with ThreadPoolExecutor(2) as pool:
        assert label_tenant(documents[::-1], map_=pool.map) == label_tenant(documents)


def test_the_form_of_an_id_does_not_change_the_labels():
    documents = [*HISTORY, month(0, 50)[0]]
    renamed = [
        replace(each, invoice=each.invoice.model_copy(update={"document_id": f"z{9 - idx}"}))
        for idx, each in enumerate(documents)
    ]
    assert labelled(*reversed(renamed)) == labelled(*reversed(documents))


def test_two_tenants_are_never_labelled_together():
    with pytest.raises(InputError, match="one tenant"):
        label_tenant([HISTORY[0], month(2, 6, tenant="other")[0]])


def test_a_reviewers_answer_settles_the_other_side_of_a_tie():
    made = document([5000, 5000], [line(5000, "営業部"), line(5000, "総務部")])
    first, second = labelled(made, decided={"a": {0: [RowKey(0, 1)]}})
    assert [(link.row_idx, link.method, link.status) for link in first.links + second.links] == [
        (1, "review", "accepted"), (0, "solver", "accepted"),
    ]  # fmt: skip


def test_another_methods_answer_is_verified():
    made = document([1203, 3417, 5611], [4620, 5611])
    (result,) = assess([made], {"a": {0: [RowKey(0, 0), RowKey(0, 1)], 1: [RowKey(0, 0)]}}, "llm")
    assert [(each.status, rows(each)) for each in result.lines] == [("accepted", [0, 1]), ("unexplained", [])]
    assert result.lines[0].links[0].method == "llm"


def _back_test(documents):
    cases = back_test(documents, label_tenant(documents).labelled)
    return cases, sum(each.guessed_right for each in cases) / sum(each.expected for each in cases)


def test_the_back_test_scores_merged_lines_and_can_fail():
    plain = [month(number, 8, is_merged=False)[0] for number in range(30)]
    cases, recall = _back_test(plain)
    assert recall > 0.9 and {each.size for each in cases} == {"6-15"}
    strangers = [{f"社員{number}の{idx}": f"第{idx % 3}部" for idx in range(999)} for number in range(12)]
    cases, recall = _back_test([month(idx, 50, is_merged=False, people=each)[0] for idx, each in enumerate(strangers)])
    assert recall < 0.7


def test_books_with_no_one_to_one_lines_give_no_back_test():
    documents = [month(number, 12)[0] for number in range(4)]
    assert back_test(documents, label_tenant(documents).labelled) == ()


def test_the_totals_of_several_months_settle_what_no_month_can_alone():
    staff = {f"{name}{other}": PEOPLE[name] for name in PEOPLE for other in "一二三四"}
    months = [month(number, 75, people=staff) for number in range(1, 5)]
    documents = [made for made, _ in months]
    assert not any(rows(each, "accepted") for each in labelled(documents[0]))
    assert [rows(each, "accepted") for each in labelled(*documents)] == months[0][1]


def test_the_totals_leave_a_doubt_where_the_books_have_shown_otherwise():
    made = document([1000, 2000], [line(1000, "営業部"), line(2000, "総務部")])
    known = np.array([[0.99, 0.01], [0.5, 0.5]])
    totals = np.array([[0.0, 1.0], [0.0, 1.0]])
    shown, alone = (
        informed(Prior(known, known), {"department": Shown(totals, is_alone)}, made, 0.97).department
        for is_alone in (False, True)
    )
    assert alone[0, 1] > 0.95
    assert shown[0, 0] > 0.1
    assert shown[1, 1] > 0.95


def test_totals_that_no_column_explains_settle_nothing():
    names = [f"{name}{other}" for name in PEOPLE for other in "一二三四五"]
    rng = random.Random(0)
    # Everyone is in another department each month, and no month has few enough rows to stand alone.
    months = [month(n, 120, people={name: rng.choice("ABC") for name in names}) for n in range(1, 4)]
    for result, (_, truth) in zip(label_tenant([made for made, _ in months]).labelled, months, strict=True):
        assert all(set(rows(each, "accepted")) <= set(own) for each, own in zip(result.lines, truth, strict=True))


def billed(*names):
    return [Row(0, at, Role.ITEM, name, None, fields=(("User", name),)) for at, name in enumerate(names)]


def shares_of_last(months, samples, label_count):
    cues = cues_of(months, ["mobile"] * len(months), is_discounted=True)
    coding = Coding(Journals(samples, label_count), cues, Placed.of(samples), TUNED)
    return coding.predict(len(months) - 1, np.zeros((2, 2)), None)


def test_open_bills_from_before_a_department_opened_do_not_outvote_its_sure_lines():
    """They lack the department, which says nothing of whose a number has been since."""
    old, new, other = range(3)
    samples = [Sample("mobile", 2, [old if month < 6 else new, other], {}) for month in range(12)]
    samples[8:10] = [samples[8]._replace(taught={0: (0, 0.99), 1: (1, 0.99)}, full_lines=frozenset({0, 1}))] * 2
    shares = shares_of_last([billed("090-1111", "090-2222")] * 12, samples, 3)
    assert shares[0, 0] > 0.7
    assert shares[1, 1] > 0.7


def test_one_persons_monthly_bills_say_little_of_a_namesake():
    months = [billed("Ada Stone", "Ben Marsh")] * 11 + [billed("Ada Stone", "Cy Stone")]
    past = [Sample("mobile", 2, [0, 1], {0: (0, 0.99), 1: (1, 0.99)}, frozenset({0, 1}))] * 11
    shares = shares_of_last(months, [*past, Sample("mobile", 2, [0, 1], {})], 2)
    assert shares[0, 0] > 0.98
    assert shares[1, 0] < 0.85


def test_a_month_that_repeats_another_shows_nothing_more():
    values = np.array([[41_237, 18_902, 77_415, 9_388, 52_761, 30_044]])
    totals = values @ np.eye(3, dtype=int)[[0, 1, 2, 0, 1, 2]]

    def log_odds(months):
        ones = np.ones(months, dtype=int)
        billed, booked = values.repeat(months, 0), totals.repeat(months, 0)
        tallies = Tallies(billed, 0 * billed, booked, ones, ones, np.full((months, 3), 99.0))
        return partition(tallies, np.full((6, 3), 1 / 3), 0).log_odds

    assert log_odds(6) == pytest.approx(log_odds(1), abs=0.5)
