"""Four vendors show what a model knows, and one bills two kits at one price, which no sum tells apart."""

import re

import pytest

from rowledger.agents.labeller import ModelLabeller
from rowledger.agents.options import Method, ModelOptions
from rowledger.evaluation.experiments.cases import read_cases
from rowledger.evaluation.experiments.grid import Configuration
from rowledger.evaluation.experiments.trials import Solved
from rowledger.llm.client import ModelClient
from tests.agents.scripted import Request, Say
from tests.app.books import cli, query, write

MONTHS = 6


def bill(vendor, month, rows):
    """`rows` are text, account and amount. The journal is in the order of its accounts, which tells nothing."""
    name = f"{vendor}-{month}"
    rows = rows[:: (-1) ** (month // 2 + len(vendor))]
    table = {"header": ["Item", "Amount"], "rows": [[text, str(amount)] for text, _, amount in rows]}
    invoice = {"document_id": name, "tenant_id": "a", "vendor": vendor, "currency": "JPY", "tables": [table]}
    lines = sorted([account, amount, [idx]] for idx, (_, account, amount) in enumerate(rows))
    return invoice | {"issue_date": f"2025-{month:02}-01"}, lines


def kits(month):
    return bill("Kits", month, [("Zorvex", "Repairs", 5000 + month), ("Quillam", "Tools", 5000 + month)])


def books():
    """Prices that differ settle which account an item has, and so the months in which they are equal."""
    settled = [
        bill(vendor, month, [("Paper", "Office", 900 + month), ("Courier", "Post", 900 + month * (1 + (month < 4)))])
        for vendor in ("Ash", "Beech", "Elm", "Hazelnut")
        for month in range(1, 9)
    ]
    return settled + [kits(month) for month in range(1, MONTHS + 1)]


ACCOUNTS = {"Paper": "Office", "Courier": "Post", "Zorvex": "Repairs", "Quillam": "Tools"}


def model(is_wrong):
    """`is_wrong` gets the amount of an invoice's first line, and the whole request."""

    def booking(text, request):
        rows = {ACCOUNTS[item]: row for row, item in re.findall(r"^(\d)\|([A-Z]\w+)\|", text, re.MULTILINE)}
        lines = re.findall(r"^(\d)\|(\d+)\|(\w+)", text, re.MULTILINE)
        flip = is_wrong(int(lines[0][1]), request)
        given = [{"journal_idx": idx, "rows": f"0:{int(rows[account]) ^ flip}"} for idx, _, account in lines]
        return {"lines": given, "facts": [{"text": "Zorvex", "kind": "account", "value": "Repairs"}]}

    def reply(request):
        own = [booking(text, request) for text in invoices_in(request)]
        return {"invoices": [{"invoice": at, **each} for at, each in enumerate(own, 1)]} if own[1:] else own[0]

    return reply


def invoices_in(request):
    return re.split(r"^invoice[ \d]*\|", request.turns[1]["content"], flags=re.MULTILINE)[1:]


FAULTLESS = model(lambda amount, request: False)


@pytest.fixture
def run(tmp_path):
    store = tmp_path / "store"
    store.mkdir()
    (store / "rowledger.toml").write_text("[checks]\nback_test = false\n")

    def run(documents, *more):
        result = cli("run", write(tmp_path / "in", documents), "--store", store, "--method", "solver+llm", *more)
        assert result.exit_code == 0, result.output
        return result.output, lambda sql: query(store, sql)

    return run


@pytest.fixture(scope="module")
def solved(tmp_path_factory):
    cases = read_cases(write(tmp_path_factory.mktemp("cases"), books(), gold=True))
    return Solved(cases, cases.chosen("all"), 0.95)


KITS = "SELECT count(*) FROM accepted_labels WHERE document_id LIKE 'Kits%'"


def test_a_model_that_passes_its_exams_is_believed_and_asked_once_for_all_months(model_server, run):
    model_server.script = FAULTLESS
    output, ask = run(books())
    assert ask(KITS) == [(2 * MONTHS,)] and f"+{2 * MONTHS}" in output
    assert ask("SELECT lines_right, lines_wrong, weight > 19 FROM model_weights") == [(42, 0, True)]
    assert ask("SELECT role FROM model_calls") == [("proposer",)]
    assert ask("SELECT subject, value FROM learned_facts WHERE source <> 'books'") == [("Zorvex", "Repairs")]

    # With eight open invoices the vendor would be asked in other requests, but each answer is kept by itself.
    _, ask = run([*books(), kits(MONTHS + 1), kits(MONTHS + 2)])
    assert (ask(KITS), len(model_server.requests)) == ([(2 * MONTHS + 4,)], 1)


def test_a_dry_run_counts_the_one_request_and_then_finds_its_answers_kept(model_server, run):
    model_server.script = FAULTLESS
    assert "1 requests and 0 from the cache" in run(books(), "--dry-run")[0]
    run(books())
    assert "0 requests and 1 from the cache" in run(books(), "--dry-run", "--full")[0]


def tried(solved, **settings):
    options, method = ModelOptions(**settings), Method.SOLVER_LLM
    with ModelClient(options) as client:
        return solved.trial(Configuration(method=method), 0, ModelLabeller(client, method, options))


@pytest.mark.parametrize("request_invoices", [1, 32])
@pytest.mark.parametrize(
    "script",
    [
        pytest.param(model(lambda amount, request: True), id="always wrong"),
        pytest.param(model(lambda amount, request: amount % 5 == 0), id="wrong one time in five"),
        pytest.param(lambda x: Say(status=400) if "Paper" in x.text else FAULTLESS(x), id="untried"),
    ],
)
def test_a_model_that_has_not_earned_it_gets_nothing_accepted(model_server, solved, script, request_invoices):
    model_server.script = script
    trial = tried(solved, request_invoices=request_invoices)
    assert (trial.links_gained, len(trial.exams) >= 8) == (0, True)


def test_with_a_request_for_each_invoice_a_model_that_fails_its_first_exams_is_asked_no_more(model_server, solved):
    model_server.script = model(lambda amount, request: True)
    tried(solved, request_invoices=1)
    assert ["Zorvex" in request.text for request in model_server.requests] == [False] * 8


@pytest.mark.parametrize("is_wrong", [False, True])
def test_a_later_request_carries_checks_and_counts_for_nothing_if_it_fails_them(model_server, tmp_path, is_wrong):
    """Three vendors with more at stake carry the exams, so the turn of the kits comes after them."""
    others = [
        bill(vendor, 1, [("Paper", "Repairs", 7000), ("Courier", "Tools", 7000), ("Quillam", "Wages", 7000)])
        for vendor in ("Oak", "Pine", "Yew")
    ]
    cases = read_cases(write(tmp_path, [*books()[:-MONTHS], *others, kits(1)], gold=True))
    later = model(lambda amount, request: is_wrong and "Kits" in request.text)
    model_server.script = lambda x: later(x) if "Kits" in x.text else without_others(x)
    trial = tried(Solved(cases, cases.chosen("all"), 0.95), feedback_rounds=0)
    (last,) = (each for each in trial.outcomes if each.key[1] == "Kits-1")
    assert trial.records["a"].weight > 19 and len(invoices_in(model_server.requests[-1])) == 3
    assert (last.transcript.is_doubted, trial.links_gained) == ((True, 0) if is_wrong else (False, 2))


def without_others(request):
    """Answers only the exams."""
    own = [(at, text) for at, text in enumerate(invoices_in(request), 1) if "Wages" not in text]
    alone = (Request("", {}, {"messages": [{}, {"content": f"invoice|{text}"}]}) for _, text in own)
    return {"invoices": [{"invoice": at, **FAULTLESS(each)} for (at, _), each in zip(own, alone, strict=True)]}


@pytest.mark.parametrize("fault", [Say(status=400), Say(ending="length"), "no JSON"])
def test_a_request_that_is_too_much_for_a_model_is_split(model_server, solved, fault):
    model_server.script = lambda request: fault if len(invoices_in(request)) > 8 else FAULTLESS(request)
    trial = tried(solved)
    assert (trial.links_gained, trial.failures, len(trial.calls)) == (2 * MONTHS, [], 5)
    assert [each.body["max_completion_tokens"] for each in model_server.requests] == [64_000] * 5
