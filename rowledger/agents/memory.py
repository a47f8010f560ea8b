"""Each invoice's answer, kept by itself, since a request about several is seldom made twice."""

from dataclasses import replace

from pydantic import ValidationError

from rowledger.agents.brief import brief
from rowledger.agents.bundles import Bundle
from rowledger.agents.exams import Exam
from rowledger.agents.options import Method, ModelOptions
from rowledger.agents.prompts import Prompt
from rowledger.agents.questions import Question
from rowledger.agents.transcript import Transcript
from rowledger.core.cache import fingerprint
from rowledger.llm.client import ReplyCache

Heard = list[tuple[Question | Exam, Transcript]]


class Memory:
    """Of one configuration and sample. Where each invoice has a request of its own, the cached reply is enough."""

    def __init__(self, cache: ReplyCache, method: Method, options: ModelOptions, prompt: Prompt, sample: str) -> None:
        self._cache, self._is_used = cache, options.most_invoices(method, prompt) > 1
        self._setup = fingerprint(method, options.shaping(), prompt, sample)

    def recall(self, bundle: Bundle) -> tuple[Heard, Bundle]:
        """What was answered before, and what is left to send.

        A question that comes with one that was answered is held back, since that answer may settle it.
        """
        found = [self._get(each) for each in bundle.asked]
        count = len(bundle.questions)
        exams = tuple(exam for exam, known in zip(bundle.exams, found[count:], strict=True) if not known)
        left = replace(bundle, questions=() if any(found[:count]) else bundle.questions, exams=exams)
        return [(each, known) for each, known in zip(bundle.asked, found, strict=True) if known], left

    def keep(self, asked: Question | Exam, transcript: Transcript) -> None:
        if self._is_used and not (transcript.failure and transcript.failure.is_passing):
            self._cache.keep(self._key(asked), transcript.model_dump_json())

    def _get(self, asked: Question | Exam) -> Transcript | None:
        if not (self._is_used and (data := self._cache.kept(self._key(asked)))):
            return None
        try:
            found = Transcript.model_validate_json(data)
        except ValidationError:
            return None
        question = asked.question if isinstance(asked, Exam) else asked
        answers = {line: rows for line, rows in found.answers.items() if line in question.asked}
        # A reviewer may have decided a line since, or given one of these rows to another.
        if not {*question.asked} <= {*found.asked} or not all(
            question.is_shown(x) for own in answers.values() for x in own
        ):
            return None
        calls = tuple(each.model_copy(update={"is_cached": True}) for each in found.calls)
        return found.model_copy(update={"asked": question.asked, "answers": answers, "calls": calls})

    def _key(self, asked: Question | Exam) -> list[object]:
        """By the whole invoice, and not by what the solver makes of it, which changes as the books grow."""
        document = (asked.question if isinstance(asked, Exam) else asked).document
        whole = brief([Question(document, tuple(line.journal_idx for line in document.lines))], True)
        return [self._setup, document.invoice.tenant_id, document.invoice.document_id, isinstance(asked, Exam), whole]
