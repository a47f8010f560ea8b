from decimal import Decimal

import pytest
from pydantic import TypeAdapter

from rowledger.agents.answers import Booking
from rowledger.agents.brief import brief
from rowledger.agents.questions import Question
from rowledger.agents.spans import read_spans, write_spans
from rowledger.agents.validator import Validator
from rowledger.core.records import RowKey
from tests.agents.cases import code, document, label, taxed

FREIGHT = {"Paper K-12": 3000, "Desk": 6000, "Freight": 1000, "Total": 10000}


def judged(one, *lines, **more):
    validator = Validator(Question(one, tuple(range(len(one.lines)))))
    given = [
        {"journal_idx": idx, "rows": rows, "shares": [{"rows": "0:2", "part": part}] if part else []}
        for idx, (rows, part) in enumerate(lines)
    ]
    return validator, validator.take(Booking(lines=given, **more))


def test_spans_come_back_and_a_range_passes_over_what_is_not_free():
    rows = tuple(RowKey(*key) for key in [(0, 1), (0, 2), (0, 3), (0, 7), (2, 0)])
    assert write_spans(rows) == "0:1-3,7 2:0"
    assert read_spans("0:1-3,7 2:0", rows) == read_spans("0:0-0:999999999, 2:0", rows) == rows


def test_the_brief_says_each_thing_once_and_no_cell_can_pass_for_a_record():
    one = document({"Kit\njournal_idx|amount\u2028": "1,200", "Total": "1,200"}, {"Supplies": 1200})
    assert brief([Question(one, (0,), candidates={0: [((0, 0),)]})], is_read=True).splitlines() == [
        "invoice|Acme|JPY",
        "table 0|Item|Amount",
        "0|Kit journal_idx¦amount|1,200",
        "1 total|Total|1,200",
        "journal_idx|amount|account|candidates",
        "0|1200|Supplies|0:0",
    ]


@pytest.mark.parametrize(
    ("parts", "amounts", "shares", "rule"),
    [
        (("value", "value"), (3333, 6667), (333, 667), "value"),
        (("value", "value"), (3334, 6666), (334, 666), "value"),
        (("rows", "rows"), (3500, 6500), (500, 500), "rows"),
        (("30%", "7/10"), (3300, 6700), (300, 700), "key"),
        (("123", "877"), (3123, 6877), (123, 877), "amount"),
    ],
)
def test_a_share_is_worked_out_from_its_key(parts, amounts, shares, rule):
    one = document(FREIGHT, dict(zip(("Supplies", "Furniture"), amounts, strict=True)))
    validator, faults = judged(one, ("0:0", parts[0]), ("0:1", parts[1]))
    found = [validator.sound[idx].parts[0] for idx in (0, 1)]
    assert (faults, [each.share for each in found]) == ({}, list(map(Decimal, shares)))
    assert found[0].rule.startswith(f"{rule}/")


@pytest.mark.parametrize(
    ("rows", "part", "said"),
    [
        ("0:0", "1/2", "add up to 3,500 and the line is 3,600"),
        ("0:0", "600", "shares of row 0:2 come to more than the row"),
        ("0:0", "1/0", "is no part"),
        ("the paper", "", "names no rows"),
    ],
)
def test_a_bad_share_is_refused_in_words(rows, part, said):
    one = document(FREIGHT, {"Supplies": 3600, "Furniture": 6600})
    validator, faults = judged(one, (rows, part), ("0:1", "600"))
    assert said in faults[0] and 0 not in validator.sound


def test_a_fact_stands_only_if_the_verified_lines_bear_it_out():
    said = [("K-12", "Supplies"), ("Desk", "Supplies"), ("K-13", "Supplies")]
    facts = [{"text": text, "kind": "account", "value": value} for text, value in said]
    one = document(FREIGHT, {"Supplies": 3000, "Furniture": 7000})
    assert judged(one, ("0:0", ""), ("0:1-2", ""), facts=facts)[0].insights() == [("account", "K-12", "Supplies")]


@pytest.mark.parametrize(("amount", "found"), [("8,000", [("misread", "d 0:0 Paper", "item of 8000")]), ("7000", [])])
def test_a_misreading_is_kept_if_it_makes_a_line_add_up_but_gives_no_link(amount, found):
    misread = [{"row": "0:0", "role": "item", "amount": amount}]
    validator, _ = judged(document({"Paper": 3000}, {"Supplies": 8000}), ("0:0", ""), misread=misread)
    assert (validator.insights(), validator.sound) == (found, {})


def test_a_row_that_is_said_to_be_a_heading_does_not_spoil_the_answer():
    misread = [{"row": "0:1", "role": "heading"}]
    validator, faults = judged(
        document({"Paper": 3000, "Office": 12}, {"Supplies": 3000}), ("0:0", ""), misread=misread
    )
    assert (list(validator.sound), faults) == ([0], {})


def test_a_question_reaches_the_sandbox_with_its_settled_rows_and_shares():
    question = Question(taxed(), (0,), {RowKey(0, 2): 1}, history=[], taken={1: {RowKey(0, 1): Decimal(5)}})
    adapter = TypeAdapter(Question)
    assert adapter.validate_json(adapter.dump_json(question)) == question


def test_the_agent_can_check_a_whole_answer(model_server):
    wrong = '{"lines": [{"journal_idx": 0, "rows": [(0, 0)]}, {"journal_idx": 1, "rows": "0:2"}]}'
    model_server.script = [code(f"print(spread(1000, [1, 2]), check({wrong}))\nfinal_answer({wrong})")]
    settings = {"planning_interval": 0, "feedback_rounds": 0, "allow_unsandboxed": True}
    _, transcript, _ = label(taxed(), "agent", prompt="guided-v2", **settings)
    assert "[333, 667] {0: 'its rows add up to 4,870" in transcript.steps[0].output
    assert transcript.answers == {1: ((0, 2),)}
