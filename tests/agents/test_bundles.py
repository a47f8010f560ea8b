"""Several invoices in one request."""

import json
import shutil
from dataclasses import replace

import pytest

from rowledger.agents.brief import brief
from rowledger.agents.bundles import Bundle, of_vendor, with_exams
from rowledger.agents.exams import Exam
from rowledger.agents.labeller import ModelLabeller
from rowledger.agents.options import Method, ModelOptions
from rowledger.agents.questions import Question
from rowledger.agents.transcript import Transcript
from rowledger.core.records import RowKey
from rowledger.llm.calls import Failure
from rowledger.llm.client import ModelClient
from tests.agents.cases import code, document
from tests.agents.scripted import Say

A, B = RowKey(0, 0), RowKey(0, 1)
PAPER, INK = ({"row": row, "account": "Office"} for row in ("Paper", "Ink"))


def question(name, first="Paper", **more):
    return Question(document({first: 700, "Courier": 300}, {"Office": 700, "Post": 300}, name), (0, 1), **more)


def exam(name):
    return Exam(question(name), {0: {A}})


def lines(*rows):
    return [{"journal_idx": idx, "rows": f"0:{row}"} for idx, row in enumerate(rows)]


def asked(questions, method=Method.SOLVER_LLM, **settings):
    options = ModelOptions(**settings)
    with ModelClient(options) as client:
        return ModelLabeller(client, method, options).ask(questions)


def test_a_vendors_history_is_given_once_and_never_gives_an_exam_away():
    questions = tuple(question(name, "Ink", history=[PAPER, INK]) for name in "ab")
    assert [x for x in brief(questions, True).splitlines() if x.startswith("|")] == ["|Office||Paper|Ink"]
    sent = Bundle(questions, (exam("c"),)).sent()
    assert [x for x in brief(sent, True).splitlines() if x.startswith("|")] == ["|Office||Ink"]


@pytest.mark.parametrize("most", [2, 3, 5, 32])
def test_everything_is_sent_once_and_no_request_holds_too_much(most):
    questions, exams = [question(f"q{at}") for at in range(7)], [exam(f"e{at}") for at in range(9)]
    bundles = with_exams(of_vendor(questions, exams, most), exams, most)
    sent = [each for bundle in bundles for each in bundle.asked]
    assert len(sent) == 16 and all(each in sent for each in (*questions, *exams))
    assert max(len(bundle.sent()) for bundle in bundles) == min(most, 16)
    assert all(bundle.exams or bundle.checks for bundle in bundles)


def test_feedback_names_the_invoice_and_its_failure_costs_the_others_nothing(model_server):
    first = [{"invoice": 1, "lines": lines(0, 1)}, {"invoice": 2, "lines": lines(0, 0)}, {"invoice": 9, "lines": []}]
    model_server.script = [{"invoices": first}, Say(ending="length")]
    later, earlier = asked([question("b"), question("a")])
    assert "- Invoice 2, line 1: its rows add up to 700" in model_server.requests[1].turns[-1]["content"]
    assert (earlier.answers, earlier.failure, earlier.calls) == ({0: (A,), 1: (B,)}, None, ())
    assert (later.answers, later.failure, len(later.calls)) == ({0: (A,)}, Failure.CUT_OFF, 2)
    assert [json.loads(step.text)["lines"][1]["rows"] for step in earlier.steps] == ["0:1"]


def test_a_model_is_told_of_a_lost_row_and_not_asked_again_for_it(model_server):
    rows = {"Paper": 4870, "Toner": 1995, "Courier": 1234, "Subtotal": 8876, "Total": 8876}
    model_server.script = [{"lines": lines("0-1", 2)}]
    (transcript,) = asked([Question(document(rows, {"Supplies": 7642, "Postage": 1234}), (0, 1))])
    (request,) = model_server.requests
    assert "rows are missing or misread, worth|777" in request.text and list(transcript.refused) == [0]


def test_an_agent_has_each_invoices_frames_and_functions(model_server, require):
    require(shutil.which("bwrap"), "needs bubblewrap")
    solve = """
found = {n: [{"journal_idx": at, "rows": own.find_subsets(at)[0]} for at in own.lines["journal_idx"]]
         for n, own in invoices.items()}
print([own.check({"lines": found[n]}) for n, own in invoices.items()], spread(10, [1, 4]))
final_answer({"invoices": [{"invoice": n, "lines": own} for n, own in found.items()]})
"""
    model_server.script = [code(solve)]
    turned = Question(document({"Courier": 300, "Paper": 700}, {"Office": 700, "Post": 300}, "b"), (0, 1))
    transcripts = asked([question("a"), turned], Method.SOLVER_AGENT, planning_interval=0)
    assert [each.answers for each in transcripts] == [{0: (A,), 1: (B,)}, {0: (B,), 1: (A,)}]
    assert "[{}, {}] [2, 8]" in transcripts[1].steps[0].output and len(model_server.requests) == 1


@pytest.mark.parametrize(
    ("now", "answers"),
    [
        pytest.param({"history": [INK]}, [{0: (A,), 1: (B,)}], id="the books have grown"),
        pytest.param({"asked": (1,)}, [{1: (B,)}], id="a reviewer has decided one line"),
        pytest.param({"asked": (1,), "settled": {B: 0}}, [], id="and given it the other's row"),
        pytest.param({"document": question("a", "Ink").document}, [], id="the invoice has changed"),
    ],
)
def test_an_answer_is_kept_while_it_still_answers(model_server, tmp_path, now, answers):
    with ModelClient(options := ModelOptions(), tmp_path) as client:
        memory = ModelLabeller(client, Method.SOLVER_LLM, options).memory()
    memory.keep(question("a"), Transcript(document_id="a", asked=(0, 1), answers={0: (A,), 1: (B,)}))
    heard, left = memory.recall(Bundle((replace(question("a"), **now),), (exam("a"),)))
    assert ([each.answers for _, each in heard], len(left)) == (answers, 2 - len(answers))
