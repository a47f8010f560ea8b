"""Measures the model methods against a scripted server: `python -m benchmarks.models speed` or `bounds`.

No model is involved. `speed` shows what rowledger adds to a service's latency. `bounds` shows the most that a model
could gain, and the harm that it could do, by letting the server answer from the gold or against it.
"""

import argparse
import asyncio
import json
import multiprocessing
import os
import re
import subprocess
import sys
import tempfile
import time
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import openai
from threadpoolctl import threadpool_limits

from rowledger.agents.answers import Booking
from rowledger.agents.claims import Statement
from rowledger.agents.labeller import ModelLabeller, place
from rowledger.agents.options import Method, ModelOptions, SandboxOptions
from rowledger.agents.prompts import load_prompt
from rowledger.agents.questions import Question
from rowledger.agents.single_shot import opening, shown
from rowledger.agents.spans import write_spans
from rowledger.agents.transcript import Transcript
from rowledger.agents.usage import BYTES_A_TOKEN
from rowledger.core.records import RowKey
from rowledger.evaluation.experiments.cases import Cases, Key, read_cases
from rowledger.evaluation.experiments.grid import Configuration
from rowledger.evaluation.experiments.trials import Solved, Trial
from rowledger.evaluation.metrics import GoldShare, score
from rowledger.llm.client import ModelClient
from rowledger.llm.usage import Usage
from rowledger.matching.solver import is_searchable
from rowledger.results import DEFAULT_THRESHOLD, Labelled, Reason, Status
from rowledger.tables.rows import Role
from tests.agents.scripted import VARIABLES, Request, Say, ScriptedServer

BENCH = Path(__file__).resolve().parents[2] / "shared" / "bench"
LATENCY = 1.0
TARGET = 60
OPTIONS = ModelOptions(model="scripted", planning_interval=0, invoice_seconds=3600, sandbox=SandboxOptions(parallel=2))
# Feedback would only get the same reply again.
SPEED_OPTIONS = OPTIONS.model_copy(update={"feedback_rounds": 0})
WRONG: dict[str, Callable[[str, str], bool]] = {
    "never": lambda invoice, request: False,
    "1 invoice in 5": lambda invoice, request: zlib.crc32(invoice.encode()) % 5 == 0,
    "1 request in 5": lambda invoice, request: zlib.crc32(request.encode()) % 5 == 0,
    "always": lambda invoice, request: True,
}
"""When the server answers wrongly, from the invoice's id and the request's text."""

Labels = dict[int, Statement]


def true_labels(cases: Cases, key: Key, solvers: Labelled | None = None) -> Labels:
    """Where the gold leaves out a share's amount, it is the solver's if that has one, or else by value."""
    found = {line.journal_idx: line.portion_of for line in (solvers.lines if solvers else ())}

    def part(journal_idx: int, share: GoldShare) -> str:
        amount = share.share or found.get(journal_idx, {}).get(RowKey(share.table_idx, share.row_idx))
        return f"{amount:f}" if amount else "value"

    return {
        line.journal_idx: Statement(
            tuple(RowKey(row.table_idx, row.row_idx) for row in line.label),
            {RowKey(x.table_idx, x.row_idx): part(line.journal_idx, x) for x in line.shares or ()},
        )
        for line in cases.gold.get(key, ())
    }


def wrong_labels(question: Question, true: Labels) -> Labels:
    """As many lines as can be are wrong and still add up. The others are right, which flatters the model.

    Two lines trade a row for an equal one, or for as much of a larger one. A line that is left takes a wrong candidate.
    """
    amounts = {row.key: row.amount for row in question.document.reading.rows if row.role is Role.ITEM and row.amount}
    free = {
        idx: sorted(
            (key for key in true[idx].rows if key in amounts and key not in question.settled), key=amounts.__getitem__
        )
        for idx in question.asked
        if idx in true
    }
    labels, waiting = dict(true), sorted((idx for idx in free if free[idx]), key=lambda idx: amounts[free[idx][-1]])
    for one, other in zip(waiting[::2], waiting[1::2], strict=False):
        small = free[one][-1]
        large = next(key for key in free[other] if amounts[key] >= amounts[small])
        (rows, parts), (its_rows, its_parts) = true[one], true[other]
        labels[one] = Statement(tuple({*rows} - {small}), {**parts, large: f"{amounts[small]:f}"})
        rest = {large: f"{amounts[large] - amounts[small]:f}"} if amounts[large] != amounts[small] else {}
        labels[other] = Statement(tuple({*its_rows, small} - {large}), {**its_parts, **rest})
    for idx in (idx for idx in free if labels[idx] == true[idx]):
        others = [rows for rows in question.candidates.get(idx, ()) if set(rows) != set(true[idx].rows)]
        labels[idx] = Statement(others[0], {}) if others else true[idx]
    return labels


def true_facts(cases: Cases) -> dict[Key, list[dict[str, str]]]:
    """For each invoice, its cells that stand for one department on all the tenant's invoices, and recur."""
    seen: dict[tuple[str, str], dict[str, set[Key]]] = defaultdict(lambda: defaultdict(set))
    for key, lines in cases.gold.items():
        rows = {row.key: row for row in cases.documents[key].reading.rows}
        departments = {line.journal_idx: line.section_name for line in cases.documents[key].lines}
        for line in (line for line in lines if departments.get(line.journal_idx)):
            for row in filter(None, (rows.get(RowKey(each.table_idx, each.row_idx)) for each in line.label)):
                for text in (row.heading, *(text for _, text in row.fields)):
                    seen[key[0], text][departments[line.journal_idx]].add(key)
    facts = defaultdict(list)
    for (_, text), found in seen.items():
        for department, keys in found.items():
            for key in keys if text and len(found) == 1 and len(keys) > 2 else ():
                facts[key].append({"text": text, "kind": "department", "value": department})
    return facts


def as_reply(labels: Labels, facts: Sequence[dict[str, str]] = ()) -> dict[str, Any]:
    lines = [
        {
            "journal_idx": idx,
            "rows": write_spans(rows),
            "shares": [{"rows": write_spans([key]), "part": part} for key, part in parts.items()],
        }
        for idx, (rows, parts) in labels.items()
    ]
    return {"lines": lines, "facts": facts, "misread": []}


def _point_at(server: ScriptedServer) -> None:
    for name in VARIABLES:
        os.environ.pop(name, None)
    os.environ.update(OPENAI_BASE_URL=f"{server.origin}/v1", OPENAI_API_KEY="none", no_proxy="127.0.0.1")


@contextmanager
def serving(replies: list[tuple[Question, Labels]], latency: float) -> Iterator[None]:
    """In a process of its own, so that the server takes none of the client's CPU time."""
    prompt = load_prompt(OPTIONS.prompt)
    script = {shown([question], prompt): Say(as_reply(labels), delay=latency) for question, labels in replies}
    server = ScriptedServer(lambda request: script[request.turns[1]["content"]])
    process = multiprocessing.get_context("fork").Process(target=server.serve_forever)
    process.start()
    _point_at(server)
    try:
        yield
    finally:
        process.kill()
        server.server_close()


def speed(cases: Cases, keys: list[Key], rounds: int, whole_run_on: Path | None) -> None:
    """Exits with 1 if no round reaches the target."""
    questions = [
        (key, Question(document, tuple(line.journal_idx for line in document.lines)))
        for key in keys
        if is_searchable(document := cases.documents[key])
    ]

    def ask_and_verify() -> None:
        with tempfile.TemporaryDirectory() as cache, ModelClient(OPTIONS, Path(cache)) as client:
            asked = ModelLabeller(client, Method.LLM, SPEED_OPTIONS).ask_all((key, [x]) for key, x in questions)
            if any(each.failure for _, (each,) in asked):
                sys.exit("a request failed, so the time means nothing")

    def measure(name: str, work: Callable[[], object], peer: float | None = None) -> float:
        wall, cpu = _timed(work)
        rate, load = len(questions) / wall, os.getloadavg()[0]
        print(f"{name:34}{rate:10.1f}{rate / (peer or rate):14.2f}{1000 * cpu / len(questions):19.1f}{load:6.1f}")
        return rate

    print(f"{len(questions)} invoices, {LATENCY} s latency, {OPTIONS.parallel} in parallel, {os.cpu_count()} cores")
    print(f"{'':34}invoices/s  of the SDK's  CPU ms an invoice  load")
    rates = []
    with serving([(question, true_labels(cases, key)) for key, question in questions], LATENCY):
        for _ in range(rounds):
            sdk = measure("the openai SDK alone", lambda: asyncio.run(_sdk_alone([each for _, each in questions])))
            rates.append(measure("rowledger: ask, cache and verify", ask_and_verify, sdk))
        for method in ("llm", "solver") if whole_run_on else ():
            measure(f"rowledger run --method {method}", partial(_run, whole_run_on, method), sdk)
    if max(rates) < TARGET:
        sys.exit(f"no round reached {TARGET} invoices a second; the client needs a core to itself")


async def _sdk_alone(questions: list[Question]) -> None:
    slots, prompt = asyncio.Semaphore(OPTIONS.parallel), load_prompt(OPTIONS.prompt)

    async def ask(question: Question) -> None:
        async with slots:
            messages = [{"role": each.role, "content": each.text} for each in opening([question], prompt)]
            await sdk.chat.completions.parse(model=OPTIONS.model, messages=messages, response_format=Booking)

    async with openai.AsyncOpenAI() as sdk:
        await asyncio.gather(*map(ask, questions))


def _run(folder: Path, method: str) -> None:
    with tempfile.TemporaryDirectory() as store:
        Path(store, "rowledger.toml").write_text("[checks]\nback_test = false\n[models]\nfeedback_rounds = 0\n")
        command = [sys.executable, "-m", "pipelines", "run", folder, "--store", store, "--method", method]
        if "as the solver had them" in subprocess.run(command, check=True, capture_output=True, text=True).stderr:
            sys.exit("a request failed, so the time means nothing")


def _timed(work: Callable[[], object]) -> tuple[float, float]:
    started, used = time.monotonic(), sum(os.times()[:4])
    work()
    return time.monotonic() - started, sum(os.times()[:4]) - used


class Scripted(ModelLabeller):
    """Tells the server what to say before each request, and to give up the lines that come back as feedback."""

    def __init__(
        self, client: ModelClient, method: Method, server: ScriptedServer, says: Callable[[Question, str], Any]
    ) -> None:
        super().__init__(client, method, client.options)
        self._says, self._replies = says, dict[str, list[Any]]()
        server.script = self._reply

    def ask(self, questions: Sequence[Question], sample: str = "") -> list[Transcript]:
        text = shown(in_order := sorted(questions, key=place), self.prompt)
        self._replies[text] = [self._says(each, text) for each in in_order]
        return super().ask(questions, sample)

    def _reply(self, request: Request) -> Say:
        replies = next(own for text, own in list(self._replies.items()) if text in request.turns[1]["content"])
        if faults := re.findall(r"^- (?:Invoice (\d+), l|L)ine (\d+):", request.turns[-1]["content"], re.MULTILINE):
            replies = [
                as_reply({int(line): Statement((), {}) for its, line in faults if int(its or 1) == number})
                for number in range(1, len(replies) + 1)
            ]
        numbered = [{"invoice": number, **each} for number, each in enumerate(replies, 1)]
        text = json.dumps({"invoices": numbered} if replies[1:] else replies[0], ensure_ascii=False)
        text = text if self.method.proposer == "llm" else f"<code>\nfinal_answer({text})\n</code>"
        sent = request.text + json.dumps(request.body.get("response_format", ""))
        return Say(text, usage=(len(sent.encode()) // BYTES_A_TOKEN, len(text.encode()) // BYTES_A_TOKEN))


def bounds(cases: Cases, keys: list[Key], methods: list[Method], solved: Solved, options: ModelOptions) -> None:
    own = solved.trial(Configuration(method=Method.SOLVER), 0, None)
    facts = true_facts(cases)
    solvers = {outcome.key: outcome.labelled for outcome in own.outcomes}
    print(f"{len(keys)} invoices. Requests and tokens include exams and feedback; a token is {BYTES_A_TOKEN} bytes.")
    print(
        "method       wrong           exams  asked  requests  tokens in  tokens out"
        "  jaccard  precision  recall  wrong links  open links won  weights"
    )
    _print_scores(own, own, "", cases)
    _print_out_of_reach(own, cases)
    for method in methods:
        for name, is_wrong in WRONG.items():

            def says(question: Question, request: str, is_wrong: Callable[[str, str], bool] = is_wrong) -> Any:
                invoice = question.document.invoice
                key = invoice.tenant_id, invoice.document_id
                true = true_labels(cases, key, solvers[key])
                if is_wrong(invoice.document_id, request):
                    true, said = wrong_labels(question, true), []
                else:
                    said = facts.get(key, [])
                return as_reply({idx: true.get(idx, Statement((), {})) for idx in question.asked}, said)

            with ScriptedServer() as server:
                _point_at(server)
                with ModelClient(options) as client:
                    trial = solved.trial(Configuration(method=method), 0, Scripted(client, method, server, says))
            _print_scores(trial, own, name, cases)
            if name == "never" and not method.is_alone:
                _print_monthly(trial, own, cases)


def _print_scores(trial: Trial, solvers: Trial, says: str, cases: Cases) -> None:
    if trial.failures:
        sys.exit(f"a request failed with {trial.failures[0]}")
    results = [outcome.labelled for outcome in trial.outcomes]
    gold = [line for outcome in trial.outcomes for line in cases.gold[outcome.key]]
    proposed, accepted = score(results, gold), score(results, gold, accepted_only=True)
    before = score([outcome.labelled for outcome in solvers.outcomes], gold, accepted_only=True)
    won, usage = f"{accepted.right - before.right} of {before.expected - before.right}", Usage()
    usage.add(trial.calls)
    print(
        f"{trial.configuration.method:13}{says:15}{len(trial.exams):6}{len(trial.transcripts) - len(trial.exams):7}"
        f"{usage.requests:10}{usage.input_tokens:11,}{usage.output_tokens:12,}"
        f"{proposed.jaccard or 0:9.3f}{accepted.precision or 0:11.4f}{accepted.recall or 0:8.3f}"
        f"{accepted.predicted - accepted.right:13}{won:>16}  {[round(each.weight) for each in trial.records.values()]}",
        flush=True,
    )


def _print_monthly(trial: Trial, solvers: Trial, cases: Cases) -> None:
    """For the vendors with open invoices in three months or more. Their requests carry the tenant's exams."""
    transcripts = defaultdict(list)
    for outcome, before in zip(trial.outcomes, solvers.outcomes, strict=True):
        if any(line.status is not Status.ACCEPTED for line in before.labelled.lines):
            transcripts[outcome.key[0], cases.documents[outcome.key].invoice.vendor].append(outcome.transcript)
    for (_, vendor), own in transcripts.items():
        if len(own) >= 3:
            asked, usage = list(filter(None, own)), Usage()
            usage.add(call for each in asked for call in each.calls)
            print(
                f"  {vendor}: {len(own)} open invoices, {len(asked)} asked about, {usage.requests} requests, "
                f"{usage.input_tokens:,} tokens in"
            )
    print(f"  requests with nothing but exams: {sum(len(each.calls) for each in trial.exams)}", flush=True)


def _print_out_of_reach(solvers: Trial, cases: Cases) -> None:
    """The open links that no answer can win, since a method accepts no lost row and changes no accepted link."""
    lost = barred = 0
    for outcome in solvers.outcomes:
        lines = {line.journal_idx: line for line in outcome.labelled.lines}
        sure = {(idx, x.key) for idx, line in lines.items() for x in line.all_links if x.status is Status.ACCEPTED}
        wrong = sure - {(line.journal_idx, key) for line in cases.gold[outcome.key] for key in line.keys}
        for line in cases.gold[outcome.key]:
            missed = sum((line.journal_idx, key) not in sure for key in line.keys)
            if lines[line.journal_idx].reason is Reason.LOST_ROW:
                lost += missed
            elif any(idx == line.journal_idx or key in line.keys for idx, key in wrong):
                barred += missed
    print(f"  open links in a line with a lost row: {lost}; in one that a wrong accepted link bars: {barred}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=["speed", "bounds"])
    parser.add_argument("--cases", type=Path, default=BENCH / "japanese", help="a case folder with gold labels")
    parser.add_argument("--tenants", type=int, help="only the first so many, for a quick look")
    parser.add_argument("--method", type=Method, action="append", help="of bounds; solver+llm by default")
    parser.add_argument("--no-lists", action="store_true", help="leave out master/, so that more is open")
    parser.add_argument("--request-invoices", type=int, default=OPTIONS.request_invoices, help="of bounds")
    parser.add_argument("--rounds", type=int, default=3, help="of speed")
    parser.add_argument("--whole-run", action="store_true", help="also time `rowledger run`, which solves too")
    arguments = parser.parse_args()
    if arguments.rounds < 1 or (arguments.whole_run and arguments.tenants):
        parser.error("--rounds must be 1 or more, and --whole-run takes every tenant")
    cases = read_cases(arguments.cases)
    cases = replace(cases, lists={}) if arguments.no_lists else cases
    tenants = sorted({tenant_id for tenant_id, _ in cases.gold})[: arguments.tenants]
    keys = [key for key in cases.chosen("all") if key[0] in tenants]
    with threadpool_limits(1):
        if arguments.measure == "bounds":
            options = OPTIONS.model_copy(update={"request_invoices": max(1, arguments.request_invoices)})
            bounds(
                cases, keys, arguments.method or [Method.SOLVER_LLM], Solved(cases, keys, DEFAULT_THRESHOLD), options
            )
        else:
            speed(cases, keys, arguments.rounds, arguments.cases if arguments.whole_run else None)


if __name__ == "__main__":
    main()
