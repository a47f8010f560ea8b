"""Opt-in tests against a real model, which may be a poor one. docs/experiments.md shows how to serve it."""

import os

import pytest

from tests.agents.cases import label, taxed
from tests.agents.scripted import VARIABLES

URL = os.environ.get("ROWLEDGER_TEST_MODEL_URL")
SETTINGS = {"model": os.environ.get("ROWLEDGER_TEST_MODEL", "local"), "invoice_seconds": 900}
TRUE = {(0, 0), (0, 1), (1, 2)}

pytestmark = pytest.mark.skipif(not URL, reason="opt-in: set ROWLEDGER_TEST_MODEL_URL to a local chat server")


@pytest.fixture(autouse=True)
def local_server(monkeypatch):
    for name in VARIABLES:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("OPENAI_BASE_URL", URL)
    monkeypatch.setenv("OPENAI_API_KEY", "none")


def links(result):
    return {(line.journal_idx, link.row_idx) for line in result.lines for link in line.links}


def test_a_real_reply_is_read_counted_verified_and_cached(tmp_path):
    settings = SETTINGS | {"max_output_tokens": 300, "feedback_rounds": 1}
    result, transcript, solvers = label(taxed(), "llm", tmp_path, **settings)
    assert all(call.input_tokens > 100 and call.output_tokens > 0 for call in transcript.calls)
    # A small model may repeat itself up to the limit. Any other failure means that we and the server disagree.
    assert (transcript.failure, result) == ("cut_off", solvers) or transcript.failure is None
    assert transcript.steps[0].text.lstrip().startswith("{")
    assert links(result) <= TRUE

    again, replayed, _ = label(taxed(), "llm", tmp_path, **settings)
    assert (again, replayed.steps) == (result, transcript.steps)
    assert all(call.is_cached for call in replayed.calls)


def test_a_real_cut_off_leaves_the_invoice_as_the_solver_had_it():
    result, transcript, solvers = label(taxed(), "llm", max_output_tokens=16, **SETTINGS)
    assert (transcript.failure, transcript.calls[0].output_tokens, result) == ("cut_off", 16, solvers)
