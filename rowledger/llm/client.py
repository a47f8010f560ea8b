"""The one way to a model: cached on disk, capped in cost, bounded in time, and traced."""

import json
import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path
from threading import Semaphore
from typing import Any, Self, TypeVar

from opentelemetry.trace import Span, StatusCode
from pydantic import BaseModel, ValidationError

from rowledger.core.cache import ContentCache
from rowledger.llm.budget import Budget
from rowledger.llm.calls import AccessError, Call, CallError, ClientOptions, Failure, Message, Model
from rowledger.llm.service import Endpoint, Service
from rowledger.llm.tracing import open_tracer
from rowledger.llm.wire import Json, Reply, Trail, read_reply, request_body, search_tool

T = TypeVar("T", bound=BaseModel)

_LOG = logging.getLogger("rowledger")
_MOST_IMAGE_TOKENS = 50_000
_MOST_SEARCH_TOKENS = 30_000
"""Reserved for what one search adds to the input. The service names no bound."""
_UNBILLED = (Failure.RATE_LIMIT, Failure.SERVER_ERROR, Failure.BAD_REQUEST, Failure.SPENDING_CAP)


class ReplyCache:
    """Replies by their address and full request, and by no code of ours: an upgrade pays for none again."""

    def __init__(self, folder: Path | None, endpoint: Endpoint) -> None:
        self._cache, self._endpoint = ContentCache(folder), endpoint

    def get(self, body: Json, sample: str) -> Reply | None:
        data = self._cache.get([self._endpoint, body, sample])
        return None if data is None else _parse(self._endpoint.api, data)

    def put(self, body: Json, sample: str, text: str) -> None:
        self._cache.put([self._endpoint, body, sample], text.encode())

    def kept(self, key: object) -> bytes | None:
        return self._cache.get([self._endpoint, key])

    def keep(self, key: object, text: str) -> None:
        """A part of a reply, under a key of the caller's."""
        self._cache.put([self._endpoint, key], text.encode())


class ModelClient:
    """Shared by all threads of a run; use it in a `with` block. Raises AccessError if there is no key.

    `prefix` stands before the names of the environment variables, for a second service. `warn` hears of a model
    that is to be shut down.
    """

    def __init__(
        self,
        options: ClientOptions | None = None,
        cache_dir: Path | None = None,
        prefix: str = "",
        warn: Callable[[str], None] = _LOG.warning,
    ) -> None:
        self.options = options or ClientOptions()
        self.endpoint = Endpoint.from_environment(self.options, prefix)
        self.cache = ReplyCache(cache_dir, self.endpoint)
        self.budget = Budget(self.options.max_cost)
        self._tracer, self._end_tracing = open_tracer()
        self.service = Service(self.endpoint, self.options.retries, prefix, warn)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.service.close()
        self._end_tracing()

    def session(self, seconds: float = 180, *, sample: str = "", slots: Semaphore | None = None) -> "Session":
        """The calls for one invoice. Another `sample` gets a fresh reply to a request that is in the cache.

        Each request takes one of `slots` while it is in flight.
        """
        return Session(self, seconds, sample, slots or Semaphore())

    def require_price(self, name: str) -> None:
        """A cap cannot be kept for a model whose cost is unknown."""
        if self.options.max_cost is not None and name not in self.options.prices:
            raise AccessError(f'a spending cap needs the price of {name}: set models.prices."{name}"')

    def require_search(self, name: str) -> None:
        if self.endpoint.api != "responses":
            raise AccessError('web search needs the Responses API: if the service has it, set models.api = "responses"')
        self.require_price(name)
        if self.options.max_cost is not None and self.options.prices[name].search is None:
            raise AccessError(f'a spending cap needs the price of a web search: set models.prices."{name}".search')

    @contextmanager
    def span(self, name: str, kind: str, **metadata: str) -> Iterator[Span]:
        """An exception's text is never exported, as it can quote an invoice."""
        attributes = {f"langfuse.observation.metadata.{key}": value for key, value in metadata.items()}
        attributes["langfuse.observation.type"] = kind
        with self._tracer.start_as_current_span(
            name, attributes=attributes, record_exception=False, set_status_on_exception=False
        ) as span:
            try:
                yield span
            except Exception as error:
                span.set_status(StatusCode.ERROR, getattr(error, "failure", type(error).__name__))
                raise

    def trace_content(self, span: Span, sent: str, received: str) -> None:
        if self.options.trace_content:
            span.set_attributes({"input.value": sent, "output.value": received})


class Session:
    """Calls under one deadline. Each raises CallError if it gives nothing usable, and is in `calls` either way."""

    def __init__(self, client: ModelClient, seconds: float, sample: str, slots: Semaphore) -> None:
        self.client, self.sample = client, sample
        self.calls: list[Call] = []
        self.last_text = ""
        self._phased: dict[str, tuple[Message, ...]] = {}
        self._allowed, self._slots, self._started = seconds, slots, time.monotonic()

    @property
    def seconds(self) -> float:
        """The time used so far. The clock stands while a request waits for a slot."""
        return time.monotonic() - self._started

    def seconds_left(self) -> float:
        """Raises CallError if there are none."""
        if (left := self._allowed - self.seconds) <= 0:
            raise CallError(Failure.TIMEOUT, "the time for the invoice ran out")
        return left

    def ask(self, model: Model, messages: Sequence[Message], schema: type[T], *, role: str = "proposer") -> T:
        """A reply in the form of `schema`."""
        text = self.complete(model, messages, schema, role=role)
        try:
            # A server that does not enforce the schema lets the model put a code fence around its JSON.
            return schema.model_validate_json(text.strip().strip("`").removeprefix("json"))
        except ValidationError as error:
            self.calls[-1] = self.calls[-1].model_copy(update={"failure": Failure.NONSENSE})
            raise CallError(Failure.NONSENSE, f"not the form asked for: {error.errors()[0]['msg']}") from None

    def complete(
        self,
        model: Model,
        messages: Sequence[Message],
        schema: type[BaseModel] | None = None,
        *,
        role: str,
        stops: Sequence[str] = (),
    ) -> str:
        """A reply as text. Reasoning models take no `stop`, so it is cut here, before the first of `stops`."""
        messages = [turn for each in messages for turn in self._as_it_came(each)]
        reply = self._reply(request_body(self.client.endpoint.api, model, messages, schema), model, messages, role)
        text = reply.text
        for stop in stops:
            text = text.partition(stop)[0]
        self._remember(text, reply)
        return text

    def search(self, model: Model, messages: Sequence[Message], most_searches: int, *, role: str) -> tuple[str, Trail]:
        """A reply as text, for which the model may search the web."""
        self.client.require_search(model.name)
        body = request_body("responses", model, messages, None) | search_tool(most_searches)
        reply = self._reply(body, model, messages, role)
        self._remember(reply.text, reply)
        return reply.text, reply.trail

    def _remember(self, text: str, reply: Reply) -> None:
        if reply.turns and text.strip():
            self._phased[text.strip()] = reply.turns

    def _as_it_came(self, message: Message) -> Sequence[Message]:
        """An earlier reply goes back with its commentary and its phases, even if an agent has put words around it."""
        quoted = [text for text in self._phased if message.role == "assistant" and text in message.text]
        if not quoted:
            return [message]
        turns = self._phased[max(quoted, key=len)]
        final = [turn for turn in turns if turn.phase != "commentary"]
        if "".join(turn.text for turn in final) == message.text:
            return turns
        return [*(turn for turn in turns if turn not in final), message._replace(phase=final[-1].phase)]

    def _reply(self, body: Json, model: Model, messages: Sequence[Message], role: str) -> Reply:
        client, started, self.last_text = self.client, self.seconds, ""
        with client.span(f"{role} {model.name}", "generation", role=role) as span:
            span.set_attributes({"gen_ai.operation.name": "chat", "gen_ai.request.model": model.name})
            cached = client.cache.get(body, self.sample)
            try:
                reply = cached or self._in_turn(body, model, messages)
            except CallError as error:
                if error.failure is not Failure.SPENDING_CAP:
                    free: Any = dict.fromkeys(("input_tokens", "output_tokens", "cost"), 0)
                    facts = {"failure": error.failure, **(free if error.failure in _UNBILLED else {})}
                    self.calls.append(Call(role=role, model=model.name, seconds=self.seconds - started, **facts))
                raise
            call = Call(
                role=role,
                model=model.name,
                input_tokens=reply.tokens[0] if reply.tokens else None,
                output_tokens=reply.tokens[1] if reply.tokens else None,
                discounted_tokens=reply.tokens[2] if reply.tokens else 0,
                written_tokens=reply.tokens[3] if reply.tokens else 0,
                cost=self._cost(model, reply),
                seconds=self.seconds - started,
                is_cached=cached is not None,
                failure=reply.failure,
            )
            self.calls.append(call)
            self.last_text = reply.text
            _describe(span, call)
            client.trace_content(span, messages[-1].text, reply.text)
            if reply.failure is Failure.CUT_OFF:
                raise CallError(reply.failure, f"the reply was cut off; max_output_tokens is {model.max_output_tokens}")
            if reply.failure:
                raise CallError(reply.failure, reply.text[:300])
            return reply

    def _in_turn(self, body: Json, model: Model, messages: Sequence[Message]) -> Reply:
        queued = time.monotonic()
        with self._slots:
            self._started += time.monotonic() - queued
            return self._pay_for(body, model, messages)

    def _pay_for(self, body: Json, model: Model, messages: Sequence[Message]) -> Reply:
        client, most = self.client, self._most_cost(body, model, messages)
        client.budget.reserve(most, self.seconds_left())
        cost = None
        try:
            text = client.service.send(body, self.seconds_left())
            if (reply := _parse(client.endpoint.api, text)) is None:
                # A proxy's sign-in page says nothing of the model, so the next run must ask again.
                raise CallError(Failure.SERVER_ERROR, f"not a reply of the {client.endpoint.api} API: {text[:100]!r}")
            cost = self._cost(model, reply)
            if reply.failure is not Failure.SERVER_ERROR:
                client.cache.put(body, self.sample, text)
            return reply
        except CallError as error:
            cost = Decimal(0) if error.failure in _UNBILLED else None
            raise
        finally:
            client.budget.settle(most, cost)

    def _cost(self, model: Model, reply: Reply) -> Decimal | None:
        price = self.client.options.prices.get(model.name)
        if not (price and reply.tokens) or (reply.trail.searches and price.search is None):
            return None
        return price.of(*reply.tokens) + reply.trail.searches * (price.search or 0)

    def _most_cost(self, body: Json, model: Model, messages: Sequence[Message]) -> Decimal:
        options = self.client.options
        if options.max_cost is None:
            return Decimal(0)
        self.client.require_price(model.name)
        # No token is shorter than a byte.
        tokens = len(json.dumps(body.get("text") or body.get("response_format")))
        tokens += sum(len(each.text.encode()) + 8 + _MOST_IMAGE_TOKENS * len(each.images) for each in messages)
        price, searches = options.prices[model.name], int(body.get("max_tool_calls", 0))
        tokens += searches * _MOST_SEARCH_TOKENS
        return price.most(tokens, model.max_output_tokens) + searches * (price.search or 0)


def _parse(api: str, text: str | bytes) -> Reply | None:
    try:
        return read_reply(api, json.loads(text))
    except (ValueError, RecursionError):
        return None


def _describe(span: Span, call: Call) -> None:
    span.set_attribute("langfuse.observation.metadata.is_cached", call.is_cached)
    usage = {"input_tokens": call.input_tokens, "output_tokens": call.output_tokens, "cost": call.cost}
    for name, value in usage.items():
        if value is not None and not call.is_cached:
            span.set_attribute(f"gen_ai.usage.{name}", value if isinstance(value, int) else float(value))
