"""What questions to a model are likely to cost."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from rowledger.agents.bundles import Bundle
from rowledger.agents.memory import Memory
from rowledger.agents.options import Method, ModelOptions
from rowledger.agents.prompts import load_prompt
from rowledger.agents.single_shot import form_of, opening
from rowledger.llm.calls import Call, Model
from rowledger.llm.client import ReplyCache
from rowledger.llm.service import Endpoint
from rowledger.llm.wire import request_body

BYTES_A_TOKEN = 3
_AGENT_PROMPT_TOKENS = 2_800
_AGENT_CALLS = 4
_STEP_TOKENS = 400
_ROW_TOKENS = 14
_REASONING_TOKENS = {"none": 0, "minimal": 0, "low": 500, None: 2_000, "medium": 2_000}
_LONG_REASONING_TOKENS = 8_000


def estimate(
    bundles: Iterable[Bundle],
    method: Method,
    options: ModelOptions,
    cache_dir: Path | None = None,
    sample: str = "",
) -> list[Call]:
    """The calls that asking would take if no feedback were needed. Nothing is sent, and no key is needed."""
    prompt, endpoint = load_prompt(options.prompt), Endpoint.from_environment(options)
    cache = ReplyCache(cache_dir, endpoint)
    memory = Memory(cache, method, options, prompt, sample)
    thinking = _REASONING_TOKENS.get(options.effort, _LONG_REASONING_TOKENS)

    def call(model: Model, count: int, sent: int, received: int, is_cached: bool) -> Call:
        price, received = options.prices.get(model.name), min(received + count * thinking, model.max_output_tokens)
        tokens: dict[str, Any] = {"input_tokens": sent, "output_tokens": received}
        return Call(
            role="", model=model.name, cost=price.of(**tokens) if price else None, is_cached=is_cached, **tokens
        )

    calls = []
    for bundle in bundles:
        heard, left = memory.recall(bundle)
        calls += [each for _, transcript in heard for each in transcript.calls]
        # No answer is taken to settle another invoice, so those that were held back are asked too.
        answered = [each for each, _ in heard]
        questions = replace(left, questions=tuple(x for x in bundle.questions if x not in answered)).sent()
        if not (count := len(questions)):
            continue
        model, messages = options.for_invoices(count).named(None), opening(questions, prompt)
        sent = sum(len(each.text.encode()) for each in messages) // BYTES_A_TOKEN
        body = request_body(endpoint.api, model, messages, form_of(questions, prompt))
        for vote in range(options.votes):
            is_cached = method.proposer == "llm" and cache.get(body, f"{sample}/{vote}") is not None
            if method.proposer == "llm":
                rows = sum(len(each.rows(False)) for each in questions)
                calls.append(call(model, count, sent, _ROW_TOKENS * rows, is_cached))
            else:
                growing = (sent + _AGENT_PROMPT_TOKENS + 2 * _STEP_TOKENS * step for step in range(_AGENT_CALLS))
                calls += [call(model, count, each, _STEP_TOKENS, False) for each in growing]
            if options.validator_model and prompt.feedback:
                calls += [
                    call(options.named(options.validator_model), 1, sent // count, _ROW_TOKENS, is_cached)
                ] * count
    return calls
