import threading
from datetime import date

import pytest

from pipelines.model_options import METHODS
from rowledger.agents.answers import Answer, LineAnswer
from rowledger.agents.claims import Claim
from rowledger.agents.labeller import ModelLabeller
from rowledger.agents.merging import weigh
from rowledger.agents.options import Method, ModelOptions
from rowledger.agents.questions import History, Question, pose
from rowledger.core.errors import RowledgerError
from rowledger.core.records import RowKey
from rowledger.llm.calls import Message
from rowledger.llm.client import ModelClient
from rowledger.results import Labelled, LineResult
from tests.agents.cases import answer, document, label, rows_of, taxed, tied
from tests.agents.scripted import Say

RIGHT = answer(_0=[0, 1], _1=[2])


@pytest.mark.parametrize("api", ["chat", "responses"])
def test_a_rounding_difference_that_a_tax_rule_explains_passes_at_once(model_server, api):
    model_server.script = [RIGHT]
    result, _, _ = label(taxed(), api=api)
    assert rows_of(result) == [[0, 1], [2]]
    assert {(link.status, link.method) for line in result.lines for link in line.links} == {("accepted", "llm")}
    [request] = model_server.requests
    assert LineAnswer.model_fields["label"].description in request.text
    assert "candidates" not in request.turns[1]["content"]


@pytest.mark.parametrize(
    ("wrong", "said"),
    [
        ([0], "add up to 4,870 (5,357 with 10% tax) and the line is 7,551"),
        ([3], "row [0,3] cannot be linked: it bills nothing itself (role subtotal)"),
        ([-1], "row [0,-1] does not exist"),
    ],
)
def test_feedback_is_specific_and_goes_to_the_finalizer(model_server, wrong, said):
    model_server.script = [answer(_0=wrong, _1=[2], _9=[1]), answer(_0=[0, 1])]
    result, _, _ = label(taxed(), model="first", finalizer_model="second")
    assert rows_of(result) == [[0, 1], [2]]
    assert [request.body["model"] for request in model_server.requests] == ["first", "second"]
    assert said in model_server.requests[1].turns[-1]["content"]


@pytest.mark.parametrize(("settings", "requests"), [({}, 3), ({"feedback_rounds": 1}, 2), ({"prompt": "plain-v1"}, 1)])
def test_one_failed_line_never_discards_the_others(model_server, settings, requests):
    model_server.script = [answer(_0=[0], _1=[2])]
    result, transcript, _ = label(taxed(), **settings)
    assert (rows_of(result), transcript.refused, len(model_server.requests)) == ([[], [2]], {0: ((0, 0),)}, requests)


def test_no_rows_is_a_valid_answer(model_server):
    model_server.script = [answer(_0=[0, 1], _1=[])]
    result, _, _ = label(taxed())
    assert ([line.status for line in result.lines][1], len(model_server.requests)) == ("unexplained", 1)


def test_a_row_goes_to_one_line_only(model_server):
    model_server.script = [answer(_0=[0], _1=[1, 2], _2=[1, 2]), answer(_1=[1, 2], _2=[3, 4])]
    result, transcript, _ = label(tied())
    assert "may be in only one" in transcript.steps[1].text
    assert rows_of(result) == [[0], [1, 2], [3, 4]]


@pytest.mark.parametrize("method", ["llm", "solver+llm"])
@pytest.mark.parametrize("choice", [([1, 2], [3, 4]), ([3, 4], [1, 2])])
def test_a_models_word_and_a_matching_sum_are_not_proof(model_server, method, choice):
    model_server.script = [answer(_0=[0], _1=choice[0], _2=choice[1])]
    result, _, solvers = label(tied(), method)
    # The order of the rows tilts the solver, and a model that has shown nothing cannot outweigh even that.
    assert rows_of(result) == ([[0], *choice] if method == "llm" else rows_of(solvers))
    assert [line.status for line in result.lines] == ["accepted", "ambiguous", "ambiguous"]


def test_only_open_lines_are_sent_with_rivals_and_history_and_accepted_links_stay(model_server):
    earlier = document({"Stapler": 310}, {"Office": 310}, "c", issue_date=date.min)
    model_server.script = [answer(_0=[1], _1=[0], _2=[])]
    result, transcript, solvers = label(tied(), "solver+llm", earlier=[earlier])
    sent = model_server.requests[0].turns[1]["content"]
    assert '"candidates":[[[0,1],[0,2]],[[0,3],[0,4]]]' in sent
    assert '{"row":"Stapler","account":"Office"}' in sent
    assert "Hosting" not in sent
    assert "settled in other lines" in transcript.steps[1].text
    assert result == solvers


def test_an_invoice_with_no_open_line_costs_nothing(model_server):
    result, _, solvers = label(taxed(), "solver+llm")
    assert (result, model_server.requests) == (solvers, [])


@pytest.mark.parametrize("method", ["llm", "solver+llm"])
@pytest.mark.parametrize(
    ("say", "failure"),
    [
        (Say(delay=30), "timeout"),
        (Say("no", ending="refusal"), "refusal"),
        (Say('{"lines": [', ending="length"), "cut_off"),
        (Say(status=429), "rate_limit"),
        (Say(status=500), "server_error"),
        (Say({"lines": "many"}), "nonsense"),
    ],
)
def test_a_fault_leaves_the_invoice_as_the_solver_had_it(model_server, method, say, failure):
    model_server.script = [say]
    result, transcript, solvers = label(tied(), method, invoice_seconds=0.2 if say.delay else 60)
    assert (result, transcript.failure) == (solvers, failure)


def test_a_second_model_can_object_to_rows_that_add_up(model_server):
    objections = [{"journal_idx": 1, "reason": "Kit A is a repair"}, {"journal_idx": 2, "reason": "Kit C is not"}]
    model_server.script = [
        answer(_0=[0], _1=[1, 2], _2=[3, 4]),
        {"objections": objections},
        answer(_1=[3, 4], _2=[1, 2]),
        {"objections": []},
    ]
    result, transcript, _ = label(tied(), validator_model="critic")
    assert rows_of(result) == [[0], [3, 4], [1, 2]]
    assert [call.role for call in transcript.calls] == ["proposer", "validator", "finalizer", "validator"]
    assert model_server.requests[1].body["model"] == "critic"
    assert "Kit A is a repair" in model_server.requests[2].text


def test_votes_are_separate_requests_and_the_majority_wins(model_server, tmp_path):
    one, other = answer(_0=[0], _1=[1, 2], _2=[3, 4]), answer(_0=[0], _1=[3, 4], _2=[1, 2])
    model_server.script = [one, other, other]
    assert rows_of(label(tied(), cache_dir=tmp_path, votes=3)[0]) == [[0], [3, 4], [1, 2]]
    assert rows_of(label(tied(), cache_dir=tmp_path, votes=2)[0]) == [[0], [], []]
    assert len(model_server.requests) == 3


def test_a_users_prompt_replaces_ours(model_server, tmp_path):
    model_server.script = [RIGHT]
    file = tmp_path / "mine.toml"
    file.write_text('instructions = "行を探して {x}"', encoding="utf-8-sig")
    label(taxed(), prompt=str(file))
    assert model_server.requests[0].text.startswith("行を探して {x}")
    file.write_text('instruction = "typo"')
    with pytest.raises(RowledgerError, match=r"mine\.toml: instructions: Field required"):
        label(taxed(), prompt=str(file))


def test_requests_keep_to_parallel_and_waiting_for_a_turn_costs_an_invoice_no_time(model_server):
    model_server.script = [Say(RIGHT, delay=0.3)]
    options = ModelOptions(parallel=3, prompt="guided-v1")
    with ModelClient(options) as client:
        questions = [(number, [Question(taxed(), (0, 1))]) for number in range(8)]
        transcripts = dict(ModelLabeller(client, Method.LLM, options).ask_all(questions))
        assert [len(transcripts[number][0].answers) for number in range(8)] == [2] * 8
        assert model_server.most_in_flight <= 3

        # The only slot comes free after the invoice's time would have run out.
        model_server.script, slots = [RIGHT], threading.Semaphore(0)
        threading.Timer(2.1, slots.release).start()
        assert client.session(2, slots=slots).ask(options.named(None), [Message("user", "")], Answer).lines


def test_the_command_line_offers_every_method():
    assert tuple(Method) == METHODS


def test_a_model_that_cannot_answer_with_shares_does_not_see_a_shared_row():
    one = document({"Rent": 9000, "Kit": 6000, "Total": 15000}, {"East": 6000, "West": 3000, "Supplies": 6000})
    doubtful = {"status": "ambiguous", "reason": "tie"}
    lines = [
        LineResult(journal_idx=idx, portions=[{"row": (0, 0), "share": 3000 * (2 - idx)}], **doubtful) for idx in (0, 1)
    ]
    own = Labelled(tenant_id="t", document_id="d", lines=[*lines, LineResult(journal_idx=2, status="unexplained")])
    method = Method("solver+llm")
    question = pose(one, own, method, History([]), ())
    assert question.asked == (2,) and "Rent" not in question.text(is_read=True)
    taken = weigh(one, own, {2: Claim((RowKey(0, 1),))}, 1, "llm", 0.95)
    assert taken.lines[:2] == own.lines[:2] and taken.lines[2].answer == ((0, 1),)
