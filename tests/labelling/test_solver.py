import random
from itertools import combinations, product
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rowledger.matching import optimum
from rowledger.matching.packing import Choice, best_packing
from rowledger.matching.solver import MOST_ROWS
from rowledger.matching.subsets import likeliest_subsets
from rowledger.matching.verifier import verify
from tests.labelling.books import document, labelled, line, month, rows


def every_answer(amounts, booked):
    """By brute force, each way to share out all the rows so that every line adds up."""
    for places in product(range(len(booked)), repeat=len(amounts)):
        answer = [[row for row, place in enumerate(places) if place == idx] for idx in range(len(booked))]
        if [sum(amounts[row] for row in own) for own in answer] == booked:
            yield answer


@settings(max_examples=150)
@given(st.lists(st.tuples(st.integers(1, 40), st.integers(0, 2)), min_size=2, max_size=7))
def test_small_invoices_agree_with_brute_force(planted):
    amounts = [1_009 * size + 70_001 for size, _ in planted]
    places = sorted({place for _, place in planted})
    booked = [sum(each for each, (_, own) in zip(amounts, planted, strict=True) if own == place) for place in places]
    results = labelled(document([*amounts, ("合計", sum(amounts))], booked, currency="USD"))
    answers = list(every_answer(amounts, booked))
    assert [[key.row_idx for key in each.answer] for each in results] in answers
    if len(answers) == 1:
        assert [rows(each, "accepted") for each in results] == answers[0]
    # The journal's order may break a tie, but three lines are too few to make that certain.
    for idx, result in enumerate(results):
        assert all(set(rows(result, "accepted")) <= set(answer[idx]) for answer in answers)


@settings(max_examples=40)
@given(st.lists(st.integers(-3_000, 20_000), min_size=1, max_size=14), st.randoms(use_true_random=False))
def test_any_answer_verifies_and_uses_no_row_twice(amounts, rng):
    booked = [sum(rng.sample(amounts, rng.randint(1, len(amounts)))) * rng.choice((10, 11)) // 10 for _ in range(4)]
    made = document(amounts, booked)
    results = labelled(made)
    used = [key for each in results for key in each.answer]
    assert len(used) == len(set(used))
    assert all(verify(made, each.journal_idx, each.answer) for each in results if each.answer)
    assert all({link.key for link in each.links} <= set(each.answer) for each in results)


@pytest.mark.parametrize("short_search", [0, 10**6])
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(1, 63), st.integers(1, 50)), min_size=1, max_size=9))
def test_the_model_and_branching_each_find_the_best_packing(short_search, drawn):
    choices = [Choice(*each) for each in drawn]

    def gain(chosen):
        is_free = all(a.line != b.line and not a.mask & b.mask for a, b in combinations(chosen, 2))
        return sum(each.gain for each in chosen) if is_free else -1

    best = max(gain(chosen) for size in range(5) for chosen in combinations(choices, size))
    with patch("rowledger.matching.packing._SHORT_SEARCH", short_search):
        assert gain([choices[idx] for idx in best_packing(choices, deadline=float("inf")).taken]) == best


@given(st.lists(st.tuples(st.integers(-20, 50), st.floats(-3, 3)), min_size=1, max_size=9), st.integers(-20, 120))
def test_the_subset_search_misses_nothing(drawn, target):
    values, odds = (np.array(each) for each in zip(*drawn, strict=True))
    found = likeliest_subsets(values, odds, target, 1, most=600, cutoff=99, width=256)
    subsets = (each for size in range(len(values) + 1) for each in combinations(range(len(values)), size))
    assert sorted(map(tuple, found)) == sorted(each for each in subsets if abs(values[list(each)].sum() - target) <= 1)


def test_an_unexplained_line_costs_only_itself():
    results = labelled(document([1200, 3400, 5610], [4600, 777, 5610]))
    assert [(each.status, rows(each)) for each in results] == [
        ("accepted", [0, 1]), ("unexplained", []), ("accepted", [2]),
    ]  # fmt: skip


def test_rows_may_stay_unbooked():
    assert rows(labelled(document([1203, 3417, 5611], [6814]))[0], "accepted") == [0, 2]


def test_a_tie_is_ambiguous_and_keeps_its_rival():
    first, _ = labelled(document([("保守", 5000), ("保守", 5000)], [line(5000, "営業部"), line(5000, "総務部")]))
    assert (first.status, first.reason) == ("ambiguous", "tie")
    assert {first.answer, first.rivals[0].rows} == {((0, 0),), ((0, 1),)}


def test_a_tied_row_does_not_cost_the_rest_of_its_line():
    rng = random.Random(1)
    printed = [("営業部", "通話料", rng.randrange(10_000, 90_000)) for _ in range(30)]
    printed += [("", "手数料", 330), ("", "手数料", 330)]
    made = document(
        [("", "手数料", 330), ("", "手数料", 330), *printed[:30]],
        [line(sum(row[2] for row in printed) - 330, "営業部"), line(330, "総務部")],
        header=("部門", "内容", "金額"),
    )
    large, _ = labelled(made)
    assert large.status == "ambiguous"
    assert rows(large, "accepted") == list(range(2, 32))


def test_a_printed_department_breaks_a_tie():
    made = document(
        [("保守", "総務部", 5000), ("保守", "営業部", 5000)],
        [line(5000, "営業部"), line(5000, "総務部")],
        header=("品名", "部門", "金額"),
    )
    assert [rows(each, "accepted") for each in labelled(made)] == [[1], [0]]


def test_a_memo_breaks_a_tie():
    made = document([("トナー", 5000), ("封筒", 5000)], [line(5000, memo="封筒"), line(5000, memo="トナー")])
    assert [rows(each, "accepted") for each in labelled(made)] == [[1], [0]]


def test_the_order_of_a_long_journal_breaks_a_tie():
    amounts = [1110, 5000, 2370, 4190, 8230, 6610, 5000, 9470, 7130]
    made = document([("備品", each) for each in amounts], amounts)
    assert [rows(each, "accepted") for each in labelled(made)] == [[idx] for idx in range(9)]


@pytest.mark.parametrize("seed", range(4))
def test_an_accidental_sum_is_never_accepted(seed):
    made, _ = month(seed, 60)
    results = labelled(made)
    _, truth = month(seed, 60)
    assert all(set(rows(each, "accepted")) <= set(own) for each, own in zip(results, truth, strict=True))
    rng = random.Random(seed)
    amounts = [rng.randrange(1_000, 9_000) for _ in range(60)]
    part = sum(rng.sample(amounts, 25))
    noise = labelled(document(amounts, [part, sum(amounts) - part]))
    assert [rows(each, "accepted") for each in noise] == [[], []]


def test_a_search_that_ran_out_of_work_accepts_nothing(monkeypatch):
    monkeypatch.setattr("rowledger.matching.exploring._MOST_JOINS", 0)
    made = document([1203, 3417, 5611, 7919, 2003], [1203 + 5611, 3417 + 7919 + 2003])
    assert all(each.status == "accepted" for each in labelled(made))
    monkeypatch.setattr(optimum, "WORK_LIMIT", 0)
    assert {(each.reason, tuple(rows(each, "accepted"))) for each in labelled(made)} == {("work_limit", ())}


def test_an_invoice_past_the_limit_is_refused():
    assert labelled(document([100] * (MOST_ROWS + 1), [700]))[0].reason == "too_large"
    assert labelled(document([100] * 2000, [400] * 501))[0].reason == "too_large"


def test_rates_that_only_the_printed_tax_shows_may_be_mixed_in_a_line():
    billed = [("宿泊料", 18260), ("入湯税", 300), ("夕食", 6820), ("小計", 25380), ("消費税", 2508), ("合計", 27888)]
    stay, dinner = labelled(document(billed, [20386, 7502]))
    assert (rows(stay, "accepted"), rows(dinner, "accepted")) == ([0, 1], [2])
    assert stay.arithmetic == "18,260 × 1.10 rounded down = 20,086; 300; 20,086 + 300 = 20,386"


def test_a_line_that_books_the_total_has_all_items_whatever_their_rates():
    rng = random.Random(2)
    amounts = [rng.randrange(100, 5000) for _ in range(20)]
    tax = sum(amounts[:7]) * 8 // 100 + sum(amounts[7:]) // 10
    (result,) = labelled(document([*amounts, ("消費税", tax), ("合計", sum(amounts) + tax)], [sum(amounts) + tax]))
    assert rows(result, "accepted") == list(range(20))


def test_the_threshold_decides_what_is_accepted():
    made = document([5000, 5000], [line(5000, "営業部"), line(5000, "総務部")])
    assert [each.status for each in labelled(made, threshold=0.4)] == ["accepted", "accepted"]


def test_equal_rows_are_not_accepted_when_their_rivals_outrun_the_work_limit(monkeypatch):
    monkeypatch.setattr("rowledger.matching.optimum.WORK_LIMIT", 0)
    monkeypatch.setattr("rowledger.matching.search._MOST_GROUPS", 600)
    results = labelled(document([5000] * 60, [5000] * 60))
    assert {each.reason for each in results} == {"tie", "work_limit"}


def test_equal_rows_are_no_evidence_that_the_journal_is_in_order():
    results = labelled(document([9816] * 11, [9816] * 11))
    assert {(each.reason, each.links) for each in results} == {("tie", ())}


def test_a_section_that_was_left_out_is_recognised():
    rng = random.Random(1)
    billed = [
        ("用紙", site, rng.randrange(10, 90) * 100) for site in ("東京", "大阪", "福岡", "仙台") for _ in range(6)
    ]
    kept = [idx for idx, (_, site, _) in enumerate(billed) if site != "大阪"]
    made = document(billed, [sum(billed[idx][2] for idx in kept)], header=("品名", "納品先", "金額"))
    assert rows(labelled(made)[0]) == kept
