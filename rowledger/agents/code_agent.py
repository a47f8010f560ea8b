"""A smolagents CodeAgent whose model is our client and whose code runs in the sandbox."""

from collections.abc import Sequence
from typing import Any

import smolagents
from pydantic import TypeAdapter, ValidationError
from smolagents.local_python_executor import CodeOutput

from rowledger.agents.answers import Answer, Booking, Bookings, by_invoice, field_instructions
from rowledger.agents.options import ModelOptions
from rowledger.agents.prompts import Prompt
from rowledger.agents.questions import Question, compact
from rowledger.agents.sandbox import Command, Sandbox
from rowledger.agents.single_shot import form_of, shown
from rowledger.agents.transcript import Step
from rowledger.core.errors import RowledgerError
from rowledger.core.money import currency_decimals
from rowledger.documents import Document
from rowledger.llm.calls import CallError, Failure, Message, Model
from rowledger.llm.client import Session

DATA = """\
Your code has `pl` (polars), `pulp`, `Decimal`, and the invoice below as the polars DataFrames `rows` and `lines`.
Where they have `amount`, a decimal string, they also have `minor`: the same as an integer of minor units."""
HELPERS = """\
It also has these functions, in which `keys` is a list of (table_idx, row_idx):
- verify(journal_idx, keys) -> str | None: the arithmetic by which the rows come to the line under some tax rule and
  rounding, or None. Your answer is checked with this.
- find_subsets(journal_idx, keys=None, most=10) -> list: sets among `keys`, or among all rows, that pass verify.
- add_tax(minor, rate_pct, rounding) and remove_tax(...) -> int, where rounding is "down", "half_up" or "up"."""
CHECK = """\
- check(answer) -> dict: the fault of each line of a whole answer, with its shares and misreadings; empty if it passes.
- spread(minor, weights) -> list[int]: an amount cut in proportion, to compare with the lines.
In an answer, `rows` may also be a list of keys."""
SEVERAL = """\
Each invoice has its own frames, `verify`, `find_subsets` and `check`, under its number: `invoices[1].rows`,
`invoices[1].check({"lines": ...})`. They are not defined by themselves."""
_DOCUMENT = TypeAdapter(Document)
_QUESTION = TypeAdapter(Question)


def task_text(questions: Sequence[Question], prompt: Prompt) -> str:
    ending = f"Finish by calling final_answer(answer) with a dict. {field_instructions(form_of(questions, prompt))}"
    helpers = f"{HELPERS}\n{CHECK}" if prompt.is_brief else HELPERS
    tools = (DATA, helpers * prompt.helpers, SEVERAL * (len(questions) > 1))
    parts = (prompt.instructions, *tools, prompt.agent, ending, shown(questions, prompt))
    return "\n\n".join(part.strip() for part in parts if part)


def _data(question: Question, prompt: Prompt) -> dict[str, Any]:
    return {
        "rows": question.rows(prompt.helpers),
        "lines": question.lines(),
        "decimals": currency_decimals(question.document.invoice.currency),
        "document": _DOCUMENT.dump_json(question.document).decode() if prompt.helpers else None,
        "question": _QUESTION.dump_json(question).decode() if prompt.helpers and prompt.is_brief else None,
    }


class Agent:
    """Appends each plan, and each step's code and output, to all `steps`. Feedback carries on in the same process."""

    def __init__(
        self,
        questions: Sequence[Question],
        prompt: Prompt,
        session: Session,
        steps: Sequence[list[Step]],
        options: ModelOptions,
        command: Command,
    ) -> None:
        own = [_data(each, prompt) for each in questions]
        data = {"invoices": own} if own[1:] else own[0]
        self._form = form_of(questions, prompt)
        self._task, self._steps = task_text(questions, prompt), steps
        self._sandbox = Sandbox(command, options.sandbox.memory_mb, data)
        self._model = _Model(session)
        self._agent = _CodeAgent(
            tools=[],
            model=self._model,
            executor=_Executor(self._sandbox, session, options.sandbox.step_seconds, self._form),
            additional_authorized_imports=["polars", "pulp", "numpy", "json", "decimal", "fractions"],
            planning_interval=options.planning_interval or None,
            max_steps=options.max_steps,
            step_callbacks={smolagents.ActionStep: self._record_action, smolagents.PlanningStep: self._record_plan},
            verbosity_level=smolagents.LogLevel.OFF,
        )

    def propose(self, model: Model, role: str, feedback: str | None) -> list[Answer | Booking]:
        self._model.chosen, self._model.role = model, role
        try:
            # A new plan would be made from the feedback alone, so only the first round plans.
            if feedback:
                self._agent.planning_interval = None
            answer = self._form.model_validate(self._agent.run(feedback or self._task, reset=not feedback))
            return by_invoice(answer, len(self._steps))
        except smolagents.AgentError as error:
            if isinstance(error.__cause__, RowledgerError):
                raise error.__cause__ from None
            raise CallError(Failure.NONSENSE, str(error)[:300]) from None

    def close(self) -> None:
        self._sandbox.close()

    def _record_plan(self, step: Any) -> None:
        self._record(Step(kind="plan", text=step.model_output_message.content))

    def _record_action(self, step: Any) -> None:
        if step.model_output is not None:
            output = "\n".join(str(each) for each in (step.observations, step.error) if each)
            self._record(Step(kind="code", text=step.code_action or step.model_output, output=output))

    def _record(self, step: Step) -> None:
        for own in self._steps:
            own.append(step)


class _CodeAgent(smolagents.CodeAgent):  # type: ignore[misc]
    def provide_final_answer(self, task: str) -> Any:
        """At the step limit smolagents would pay for one more reply, in free text that we cannot use."""
        raise CallError(Failure.STEP_LIMIT, f"no answer after {self.max_steps} steps")


class _Model(smolagents.Model):  # type: ignore[misc]
    chosen: Model
    role: str

    def __init__(self, session: Session) -> None:
        super().__init__(model_id="rowledger")
        self._session = session

    def generate(self, messages: list[Any], stop_sequences: list[str] | None = None, **_: Any) -> Any:
        turns = smolagents.get_clean_message_list(
            messages, role_conversions=smolagents.models.tool_role_conversions, flatten_messages_as_text=True
        )
        conversation = [Message(turn["role"].value, turn["content"]) for turn in turns]
        text = self._session.complete(self.chosen, conversation, role=self.role, stops=stop_sequences or ())
        usage = smolagents.TokenUsage(0, 0)  # The session keeps the count.
        return smolagents.ChatMessage(role=smolagents.MessageRole.ASSISTANT, content=text, token_usage=usage)


class _Executor:
    """What smolagents asks of a PythonExecutor. It shows the model the message of whatever is raised."""

    def __init__(
        self, sandbox: Sandbox, session: Session, step_seconds: float, form: type[Answer | Booking | Bookings]
    ) -> None:
        self._form = form
        self._sandbox, self._session, self._step_seconds = sandbox, session, step_seconds
        self.state = {"_print_outputs": ""}

    def send_tools(self, tools: object) -> None:
        """The worker defines its own functions."""

    def send_variables(self, variables: object) -> None:
        """The worker gets its data whenever it starts."""

    def __call__(self, code: str) -> Any:
        client, self.state["_print_outputs"] = self._session.client, ""
        with client.span("code", "tool") as span:
            result = self._sandbox.run(code, min(self._step_seconds, self._session.seconds_left()))
            client.trace_content(span, code, result.printed)
        self.state["_print_outputs"] = result.printed
        if result.error is not None:
            raise RowledgerError(result.error)
        if not result.is_final:
            return CodeOutput(str(result.value), result.printed, False)
        try:
            answer = self._form.model_validate_json(
                result.value if isinstance(result.value, str) else compact(result.value)
            )
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(map(str, first["loc"])) or "answer"
            raise RowledgerError(f"{place}: {first['msg']}. {field_instructions(self._form)}") from None
        return CodeOutput(answer.model_dump(), result.printed, True)
