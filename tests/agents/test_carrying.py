"""A vendor bills twelve phones alike, so that no sum says which department has which."""

import json
from datetime import date
from functools import partial

import pytest

from rowledger.agents.claims import Claim
from rowledger.agents.consultation import Consultation
from rowledger.agents.labeller import ModelLabeller
from rowledger.agents.lessons import lessons
from rowledger.agents.merging import accepted_count, overruling, weigh
from rowledger.agents.options import Method, ModelOptions
from rowledger.agents.questions import History, pose
from rowledger.agents.track_record import TrackRecord
from rowledger.agents.turns import consult
from rowledger.core.records import Invoice, JournalLine, RowKey, Table
from rowledger.documents import Document
from rowledger.labelling import label_tenant
from rowledger.llm.client import ModelClient
from rowledger.results import Labelled, LineResult, Link, Status
from rowledger.tables import read_tables
from tests.agents.cases import document

DEPARTMENTS = ("Legal", "Sales", "Works")
OWNERS = {f"555-01{10 + 7 * idx}": DEPARTMENTS[int(at)] for idx, at in enumerate("120021102210")}


def bill(month, owners=OWNERS):
    """The document, and the rows of each line."""
    prices = {"Plan": 2000, "Data": 1100 + 100 * month}
    rows = [(phone, item, str(price)) for phone in owners for item, price in prices.items()]
    table = Table(header=("Phone", "Item", "Amount"), rows=rows)
    ids = {"document_id": f"m{month}", "tenant_id": "t"}
    invoice = Invoice(**ids, vendor="Tel", currency="JPY", tables=[table], issue_date=date(2025, month, 1))
    names = sorted(set(owners.values()))
    true = [[RowKey(0, at) for at, row in enumerate(rows) if owners[row[0]] == name] for name in names]
    amounts = [sum(int(rows[key.row_idx][2]) for key in keys) for keys in true]
    lines = (
        JournalLine(**ids, journal_idx=idx, account_item_name="Phones", section_name=name, amount=amounts[idx])
        for idx, name in enumerate(names)
    )
    return Document(invoice, tuple(lines), read_tables(invoice)), true


def result(rows, status=Status.ACCEPTED, confidence=1.0):
    link = {"status": status, "confidence": confidence}
    lines = (
        LineResult(journal_idx=idx, status=status, answer=own, links=[Link(**key._asdict(), **link) for key in own])
        for idx, own in enumerate(rows)
    )
    return Labelled(tenant_id="t", document_id="d", lines=tuple(lines))


def taught(*bills):
    return {(each.subject, each.value) for _, each in lessons([(one, result(true)) for one, true in bills])}


def asked(documents, records):
    method, options = Method.SOLVER_LLM, ModelOptions(feedback_rounds=0)
    solved = list(zip(documents, label_tenant(documents).labelled, strict=True))
    with ModelClient(options) as client:
        labeller = ModelLabeller(client, method, options)
        own = Consultation("t", solved, [each.document_id for _, each in solved], method, labeller.prompt, 0.95)
        consult(labeller, [own], records)
    return own


def test_one_answer_with_no_stated_fact_settles_the_other_months(model_server):
    documents, (true, *_) = zip(*map(bill, range(1, 9)), strict=True)
    lines = [{"journal_idx": idx, "rows": rows} for idx, rows in enumerate(true)]
    model_server.script = lambda request: json.dumps({"lines": lines})
    own = asked(documents, {"t": TrackRecord(right=48, hard_right=48)})
    assert [accepted_count(own.results[key]) for key in own.ids] == [24] * 8 and len(model_server.requests) == 1
    assert min(map(own.gained, own.ids)) > 12
    assert [list(line.answer) for line in own.results["m3"].lines] == true
    assert {(each.subject, each.value) for _, each in own.insights()} == set(OWNERS.items())


def test_a_column_that_foretells_nothing_teaches_nothing():
    one, _ = bill(1)
    assert taught((one, [[RowKey(0, row) for row in range(first, 24, 3)] for first in range(3)])) == set()


def test_an_exception_is_no_lesson_but_a_new_department_is():
    phone = next(iter(OWNERS))
    assert taught(bill(1), bill(2), bill(3, OWNERS | {phone: "Legal"})) == set(OWNERS.items())
    renamed = {phone: name.replace("Sales", "Trade") for phone, name in OWNERS.items()}
    assert taught(bill(1), bill(2), bill(3, renamed)) == {*OWNERS.items(), *renamed.items()}


def test_a_vendors_lost_rows_are_asked_about_once_and_need_no_exam(model_server):
    rows = {"Paper": 4870, "Toner": 1995, "Courier": 1234, "Subtotal": 8876, "Total": 8876}
    model_server.script = lambda request: json.dumps({"lines": []})
    own = asked([document(rows, {"Supplies": 7642, "Postage": 1234}, name) for name in "abc"], records := {})
    assert (len(own.questions), len(model_server.requests), records) == (3, 1, {})


P, Q, R, S = (RowKey(0, idx) for idx in range(4))


@pytest.mark.parametrize(
    ("answers", "weight", "accepted"),
    [
        pytest.param([(R, S), (P,), (Q,)], 30, 4, id="it explains a line more"),
        pytest.param([(R, S), (P,), (Q,)], 1, 0, id="it has shown nothing"),
        pytest.param([(Q,), (P,), ()], 30, 0, id="it only disagrees"),
        pytest.param([(), (), (Q,)], 30, 0, id="it robs one line for another"),
    ],
)
def test_a_models_word_outweighs_likely_guesses_only_if_it_explains_more(answers, weight, accepted):
    one = document({"P": 500, "Q": 500, "R": 200, "S": 300}, {"Ink": 500, "Post": 500, "Tools": 500})
    own, claims = result([[P], [Q], []], Status.AMBIGUOUS, 0.9), dict(enumerate(map(Claim, answers)))
    assert accepted_count(weigh(one, own, claims, weight, "llm", 0.95)) == accepted


@pytest.mark.parametrize(
    ("answers", "rows"),
    [
        pytest.param([(Q, R), (P, S)], [(Q, R), (P, S)], id="by an answer that gets its line accepted"),
        pytest.param([(Q, R), ()], [(P,), ()], id="not by one that leaves it open"),
    ],
)
def test_a_link_that_is_accepted_in_an_open_line_is_overruled(answers, rows):
    one = document({"P": 500, "Q": 500, "R": 200, "S": 200}, {"Ink": 700, "Post": 700})
    guessed = result([[P, R], [Q, S]], Status.AMBIGUOUS, 0.5)
    first, second = guessed.lines
    sure = Link(**P._asdict(), status=Status.ACCEPTED, confidence=0.96)
    likely = [link.model_copy(update={"confidence": 0.9}) for link in second.links]
    lines = (first.model_copy(update={"links": (sure, first.links[1])}), second.model_copy(update={"links": likely}))
    own, claims = guessed.model_copy(update={"lines": lines}), dict(enumerate(map(Claim, answers)))
    for may_overrule, settled in ((False, {P: 0}), (True, {})):
        assert pose(one, own, Method.SOLVER_LLM, History([]), (), may_overrule=may_overrule).settled == settled
    merged = overruling(own, partial(weigh, one, claims=claims, weight=30, method="llm", threshold=0.95))
    assert [tuple(x.key for x in line.links if x.status is Status.ACCEPTED) for line in merged.lines] == rows
