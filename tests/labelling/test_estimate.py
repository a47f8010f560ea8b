from dataclasses import replace
from pathlib import Path

import pytest

from benchmarks.generator.writing import generate
from rowledger.core.mentions import Mentions
from rowledger.core.records import CompanyList, RowKey
from rowledger.evaluation.causes import ADVICE, Cause
from rowledger.evaluation.estimate import estimate, tally
from rowledger.results import Labelled, LineResult, Portion, Reason, Share
from rowledger.tables.rows import Role
from tests.labelling.books import document, labelled, line

PHONES = ["090-1111-2222", "080-3333-4444", "070-5555-6666", "090-7777-8888"]


def tallied(made, lines=None, lists=(), decided=frozenset()):
    result = Labelled(tenant_id="t", document_id=made.invoice.document_id, lines=lines or labelled(made))
    return tally(made, result, Mentions(lists), decided)


def unexplained(count, reason="no_match"):
    return [LineResult(journal_idx=idx, status="unexplained", reason=reason) for idx in range(count)]


def expected(*tallies):
    return [round(each.expected, 1) for each in estimate(tallies)]


def test_rows_that_no_line_can_hold_are_not_missed():
    assert expected(tallied(document([1_200, 3_400, 5_600], [4_600]))) == [2]


def test_free_rows_count_as_far_as_the_open_lines_have_money():
    rows = [1_000] * 26
    assert expected(tallied(document(rows, [26_001]), unexplained(1))) == [26]
    assert expected(tallied(document(rows, [10_000]), unexplained(1))) == [13]


def test_a_line_that_a_reviewer_found_no_rows_for_has_no_links():
    assert expected(tallied(document([1_000], [999]), unexplained(1), decided={0})) == [0]


def test_an_invoice_with_no_rows_misses_a_link_for_each_line():
    [found] = estimate([tallied(document([], [500, 700]))])
    assert (found.expected, found.losses[0].cause) == (2, Cause.NO_ROWS)


def test_open_lines_hide_as_many_links_for_each_row_as_the_vendor_has_elsewhere():
    made = document([3_000] * 10, [10_000] * 3)
    rows = [RowKey(0, idx) for idx in range(10)]
    shared = [
        LineResult(
            journal_idx=idx,
            status="accepted",
            portions=[Portion(row=row, share=1_000) for row in rows],
            shares=[Share(**row._asdict(), status="accepted", confidence=1, share=1_000) for row in rows],
        )
        for idx in range(3)
    ]
    is_open = tallied(made, unexplained(3))
    assert expected(is_open) == [10]
    assert expected(is_open, *[tallied(made, shared)] * 4)[0] == pytest.approx(30, abs=1)


@pytest.mark.parametrize(
    ("header", "keys", "named"),
    [("内容", PHONES, "a phone number"), ("利用者", ["山田", "佐藤", "鈴木", "高橋"], "a person")],
)
def test_rows_in_doubt_that_name_what_no_list_has(header, keys, named):
    rows = [("基本料", key, 2_000) for key in keys]
    made = document(rows, [line(4_000, "営業部"), line(4_000, "開発部")], header=("品名", header, "金額"))
    [loss] = next(estimate([tallied(made)])).losses
    assert (loss.cause, loss.key, loss.row_count, round(loss.lost)) == (Cause.UNLISTED, named, 4, 4)
    listed = CompanyList(source_file="list.csv", header=("key",), records=[(key,) for key in keys])
    assert Cause.UNLISTED not in tallied(made, lists=[listed]).open_rows


def test_shares_of_the_same_rows_in_lines_that_are_coded_alike_count_half():
    rows = [RowKey(0, 0), RowKey(0, 1)]
    portions = [Portion(row=row, share=500) for row in rows]
    shares = [Share(**row._asdict(), status="accepted", confidence=1, share=500, rule="key/none") for row in rows]
    lines = [LineResult(journal_idx=idx, status="accepted", portions=portions, shares=shares) for idx in (0, 1)]
    right = [tallied(document([1_000] * 2, [line(1_000, "A"), line(1_000, b)]), lines).accepted_right for b in "AB"]
    assert right == pytest.approx([2, 4], abs=0.1)


def test_every_reason_has_advice():
    assert {each.value for each in Reason} <= {each.value for each in Cause}
    assert set(ADVICE) == set(Cause)


@pytest.fixture
def generated(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    generate(tmp_path, 3, companies=2, vendors=4, months=2)
    return tmp_path


def test_the_estimate_is_near_the_truth_of_generated_books(generated):
    from estimate import labelled, measured
    from suites import true_rows

    found = measured(list(labelled(generated, "both")), true_rows(generated))
    assert found.truth["recall"] < 0.95
    for metric in ("jaccard", "recall"):
        assert found.estimate[f"{metric}_low"] <= found.truth[metric] <= found.estimate[f"{metric}_high"]
    assert found.estimate["precision"] <= found.truth["precision"] + 0.003


def test_sabotage_gets_no_wrong_link_accepted(generated):
    from sabotage import KINDS, example, sabotage

    spoiled = [each for each in sabotage(generated, seed=0, share=1) if each.is_spoiled]
    assert {each.kind for each in spoiled} == set(KINDS)
    wrong = [example(each) for each in spoiled if each.wrong]
    assert len(spoiled) > 25
    assert wrong == []


def test_open_lines_miss_the_rows_of_a_list_that_was_not_taken_for_items():
    made = document([500, *[1_000] * 20], [500, 20_000])
    rows = [row if row.row_idx == 0 else replace(row, role=Role.OTHER) for row in made.reading.rows]
    misread = replace(made, reading=replace(made.reading, rows=tuple(rows)))
    assert expected(tallied(misread, unexplained(2))) == [21]


def test_open_rows_have_two_links_where_a_column_comes_to_an_accounts_lines():
    def missed(*tolls):
        billed = [(f"配送{at}", fare, 1_320, fare + 1_320) for at, fare in enumerate((41_300, 38_700, 46_900, 52_100))]
        lines = [
            line(90_000, "甲", "運賃"),
            line(88_000, "乙", "運賃"),
            *(line(each, "甲", "通行料") for each in tolls),
        ]
        return expected(tallied(document(billed, lines, header=("内容", "運賃", "高速代", "金額")), unexplained(4)))

    assert (missed(2_640, 2_640), missed(2_640, 2_000)) == ([8], [4])
