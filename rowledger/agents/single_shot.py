"""One request for the whole answer, in a conversation that feedback can carry on."""

from collections.abc import Sequence
from typing import Any

from rowledger.agents.answers import Answer, Booking, Bookings, by_invoice, field_instructions
from rowledger.agents.brief import brief
from rowledger.agents.prompts import Prompt
from rowledger.agents.questions import Question
from rowledger.agents.transcript import Step
from rowledger.llm.calls import CallError, Message, Model
from rowledger.llm.client import Session


def form_of(questions: Sequence[Question], prompt: Prompt) -> type[Answer | Booking | Bookings]:
    return Bookings if questions[1:] else Booking if prompt.is_brief else Answer


def shown(questions: Sequence[Question], prompt: Prompt) -> str:
    """Only format 2 takes more than one."""
    return brief(questions, prompt.helpers) if prompt.is_brief else questions[0].text(prompt.helpers)


def opening(questions: Sequence[Question], prompt: Prompt) -> list[Message]:
    instructions = f"{prompt.instructions.strip()}\n\n{field_instructions(form_of(questions, prompt))}"
    return [Message("system", instructions), Message("user", shown(questions, prompt))]


class SingleShot:
    """Appends what the model says of each question to that question's list in `steps`."""

    def __init__(
        self, questions: Sequence[Question], prompt: Prompt, session: Session, steps: Sequence[list[Step]]
    ) -> None:
        self._messages, self._session, self._steps = opening(questions, prompt), session, steps
        self._form: type[Any] = form_of(questions, prompt)
        self._said = ""

    def propose(self, model: Model, role: str, feedback: str | None) -> list[Answer | Booking]:
        if feedback:
            self._messages += [Message("assistant", self._said), Message("user", feedback)]
        try:
            answer = self._session.ask(model, self._messages, self._form, role=role)
        except CallError:
            if self._session.last_text:
                self._steps[0].append(Step(kind="answer", text=self._session.last_text))
            raise
        self._said, answers = self._session.last_text, by_invoice(answer, len(self._steps))
        for own, each in zip(self._steps, answers, strict=True):
            if each is answer or each.lines:
                own.append(Step(kind="answer", text=self._said if each is answer else each.model_dump_json()))
        return answers

    def close(self) -> None:
        """Nothing is held open."""
