"""Propose, validate, finalize, and vote: from questions to verified answers, many invoices at once."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, as_completed, wait
from contextlib import closing
from datetime import date
from threading import Semaphore
from typing import Protocol, TypeVar

from rowledger.agents.answers import Answer, Booking, Review, field_instructions
from rowledger.agents.ballots import Ballot, Poll
from rowledger.agents.memory import Memory
from rowledger.agents.options import Method, ModelOptions
from rowledger.agents.prompts import load_prompt
from rowledger.agents.questions import Question, age, compact
from rowledger.agents.sandbox import choose_command
from rowledger.agents.single_shot import SingleShot, shown
from rowledger.agents.transcript import Step, Transcript
from rowledger.agents.validator import feedback
from rowledger.llm.calls import CallError, Failure, Message, Model
from rowledger.llm.client import ModelClient, Session

K = TypeVar("K")

MOST_CHARACTERS = 400_000


class Proposer(Protocol):
    def propose(self, model: Model, role: str, feedback: str | None) -> list[Answer | Booking]: ...

    def close(self) -> None: ...


def place(question: Question) -> tuple[str, tuple[date, str]]:
    """In a request: by vendor and date, so that it does not show which are exams."""
    return question.document.invoice.vendor, age(question.document)


class ModelLabeller:
    """Asks one configuration. Making one fails at once on a bad prompt, a cap with no price or a missing sandbox."""

    def __init__(self, client: ModelClient, method: Method, options: ModelOptions) -> None:
        self.method, self.options = method, options
        self.prompt = load_prompt(options.prompt)
        self.most_invoices = options.most_invoices(method, self.prompt)
        self._client, self._slots = client, Semaphore(options.parallel)
        self._command = choose_command(options) if method.proposer == "agent" else None
        for name in filter(None, (options.model, options.validator_model, options.finalizer_model)):
            client.require_price(name)

    def memory(self, sample: str = "") -> Memory:
        return Memory(self._client.cache, self.method, self.options, self.prompt, sample)

    def ask_all(
        self, requests: Iterable[tuple[K, Sequence[Question]]], sample: str = ""
    ) -> Iterator[tuple[K, list[Transcript]]]:
        """Transcripts as they finish, with their request's key. Only a few requests are taken ahead."""
        options = self.options
        # The spare threads have a request ready for each slot that comes free, while others verify their replies.
        width = min(options.parallel, options.sandbox.parallel) if self._command else 2 * options.parallel - 1
        pending: dict[Future[list[Transcript]], K] = {}
        pool = ThreadPoolExecutor(width, "rowledger-invoice")
        try:
            for key, questions in requests:
                pending[pool.submit(self.ask, questions, sample)] = key
                if len(pending) >= 2 * width:
                    for future in wait(pending, return_when=FIRST_COMPLETED).done:
                        yield pending.pop(future), future.result()
            for future in as_completed(pending):
                yield pending.pop(future), future.result()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def ask(self, questions: Sequence[Question], sample: str = "") -> list[Transcript]:
        """In one conversation. Raises only AccessError; any other fault is in the transcripts.

        Another `sample` gets fresh replies.
        """
        invoice, options = questions[0].document.invoice, self.options.for_invoices(len(questions))
        session = self._client.session(options.invoice_seconds, slots=self._slots)
        polls = [Poll(each) for each in questions]
        in_order = sorted(polls, key=lambda poll: place(poll.question))
        with self._client.span(self.method, "agent", tenant_id=invoice.tenant_id, document_id=invoice.document_id):
            for vote in range(options.votes if questions[0].asked else 0):
                session.sample = f"{sample}/{vote}"
                ballots = [Ballot(poll.question) for poll in in_order]
                error = None
                try:
                    self._converse(ballots, options, session)
                except CallError as caught:
                    error = caught
                for poll, ballot in zip(in_order, ballots, strict=True):
                    poll.add(ballot, error)
        return [poll.transcript(() if at else session.calls, session.seconds) for at, poll in enumerate(polls)]

    def _converse(self, ballots: Sequence[Ballot], options: ModelOptions, session: Session) -> None:
        if len(shown([each.question for each in ballots], self.prompt)) > MOST_CHARACTERS:
            raise CallError(Failure.TOO_LARGE, f"the invoice takes more than {MOST_CHARACTERS:,} characters")
        said: str | None = None
        with closing(self._proposer(ballots, options, session)) as proposer:
            for _ in range(1 + options.feedback_rounds * self.prompt.feedback):
                role, name = ("finalizer", options.finalizer_model) if said else ("proposer", None)
                answers, faults = proposer.propose(options.named(name), role, said), list[dict[str, str]]()
                for number, (ballot, answer) in enumerate(zip(ballots, answers, strict=True), 1):
                    own = ballot.validator.take(answer)
                    if options.validator_model and self.prompt.feedback:
                        own |= self._review(ballot, session)
                    ballot.is_done = not own or self._is_bound_to_fail(ballot.question)
                    head = f"Invoice {number}, line" if ballots[1:] else "Line"
                    faults.append({f"{head} {line}": fault for line, fault in sorted(own.items())})
                if all(each.is_done for each in ballots):
                    return
                for ballot, named in zip(ballots, faults, strict=True):
                    ballot.steps += [Step(kind="feedback", text=feedback(named))] if named else []
                said = feedback({name: fault for named in faults for name, fault in named.items()})

    def _is_bound_to_fail(self, question: Question) -> bool:
        """Some line of an invoice with a lost row cannot add up. A model that was told so needs no second request."""
        is_told = self.prompt.is_brief and self.prompt.helpers and not self.method.is_alone
        return is_told and bool(question.document.reading.missing)

    def _review(self, ballot: Ballot, session: Session) -> dict[int, str]:
        """The second model's objections to lines that it has not seen. Only those that it passes stay sound."""
        validator, approved = ballot.validator, ballot.approved
        fresh = {line: each for line, each in validator.sound.items() if each.keys and approved.get(line) != each}
        if not fresh:
            return {}
        proposal = compact([{"journal_idx": line, "rows": each.keys} for line, each in sorted(fresh.items())])
        messages = [
            Message("system", f"{self.prompt.validator.strip()}\n\n{field_instructions(Review)}"),
            Message(
                "user", f"{shown([ballot.question], self.prompt)}\n\nProposed, as [table_idx,row_idx]:\n{proposal}"
            ),
        ]
        try:
            review = session.ask(self.options.named(self.options.validator_model), messages, Review, role="validator")
        except CallError:
            validator.withdraw(fresh)
            raise
        ballot.steps.append(Step(kind="review", text=session.last_text))
        faults = {each.journal_idx: each.reason.rstrip(".") for each in review.objections if each.journal_idx in fresh}
        validator.withdraw(faults)
        approved |= validator.sound
        return faults

    def _proposer(self, ballots: Sequence[Ballot], options: ModelOptions, session: Session) -> Proposer:
        questions, steps = [each.question for each in ballots], [each.steps for each in ballots]
        if self._command is None:
            return SingleShot(questions, self.prompt, session, steps)
        from rowledger.agents.code_agent import Agent

        return Agent(questions, self.prompt, session, steps, options, self._command)
