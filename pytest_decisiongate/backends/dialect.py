"""One decision API's requests and replies, as Pydantic AI writes and reads them.

The library gets neither the network nor a key. We send what it would have sent, so that retries,
limits and secrets are as for any server, and then play the reply back to it.
"""

import json
from contextvars import ContextVar
from dataclasses import asdict, dataclass, replace
from importlib import import_module
from typing import Any

import httpx2
from pydantic_ai.exceptions import (
    ContentFilterError,
    ModelHTTPError,
    UnexpectedModelBehavior,
    UserError,
)
from pydantic_ai.messages import ModelResponse
from pydantic_ai.models import decision
from pydantic_ai.usage import RequestUsage

from pytest_decisiongate.backends.http_errors import Fault, Meaning
from pytest_decisiongate.backends.wire import amount, billed, member, read_answer
from pytest_decisiongate.core.backend import Reply, Request
from pytest_decisiongate.core.errors import DecisionGateError, Unsupported
from pytest_decisiongate.core.foreign_code import awaited
from pytest_decisiongate.core.question import Question
from pytest_decisiongate.core.secrets import redacted_excerpt, redacted_version
from pytest_decisiongate.core.text import excerpt


@dataclass
class _Exchange:
    reply: str | None
    """None while we only want to see the request."""
    sent: Any = None


_EXCHANGE: ContextVar[_Exchange] = ContextVar("exchange")


class Dialect:
    def __init__(self, provider: str, model: str, base_url: str | None) -> None:
        """`provider` is spelt as in the library's class names."""
        client = httpx2.AsyncClient(transport=httpx2.MockTransport(_played), timeout=None)
        providers = import_module(f"pydantic_ai.providers.{provider.lower()}")
        models = import_module(f"pydantic_ai.models.{provider.lower()}_decisions")
        try:
            connected = getattr(providers, f"{provider}Provider")(
                api_key="unused", base_url=base_url, http_client=client
            )
            self._model = getattr(models, f"{provider}DecisionsModel")(model, provider=connected)
            self._profile = self._model.profile
        except UserError as error:
            # The rest of the library's advice is about its own arguments.
            advice = redacted_excerpt(str(error).partition(" or pass ")[0], 300).rstrip(".")
            raise DecisionGateError(f"cannot ask {model}. {advice}.") from None

    def check(self, name: str, question: Question) -> None:
        limit = {"choice": "max_choice_options", "score": "max_score_levels"}.get(question.type)
        if limit and (most := self._limit(limit)) and len(question.keys) > most:
            raise Unsupported(
                f"it takes at most {most} options in a {question.type}, "
                f"and {name!r} has {len(question.keys)}"
            )
        if self._limit("requires_instructions") and not question.instructions:
            raise Unsupported(f"it needs instructions. Give {name!r} some in suite.toml")

    def written(self, request: Request) -> tuple[str, bytes]:
        """The URL and the body."""
        if (most := self._model.max_questions) and len(request.questions) > most:
            raise Unsupported(
                f"it takes at most {most} questions in a request, and an item has "
                f"{len(request.questions)}, counting one for each label of a multi"
            )
        exchange = _Exchange(None)
        try:
            awaited(self._decide(request, exchange))
        except ModelHTTPError:
            if exchange.sent is None:
                raise
        return str(exchange.sent.url), exchange.sent.content

    def read(self, request: Request, text: str) -> Reply:
        """A 200 reply, with the cost that it states. Raises `Fault` if it is no answer."""
        try:
            response = awaited(self._decide(request, _Exchange(text)))
        except ContentFilterError:
            return _declined(request, json.loads(text))
        except (UnexpectedModelBehavior, RecursionError):
            # The library's message quotes the reply, so no two would be counted together.
            problem = "unreadable: the reply does not have a valid answer to each question"
            raise Fault(Meaning.UNSURE, problem) from None
        said = {
            name: read_answer(_as_wire(response.answers[name]), question)
            for name, question in request.questions.items()
        }
        return Reply(
            {name: each for name, each in said.items() if not isinstance(each, str)},
            {name: each for name, each in said.items() if isinstance(each, str)},
            version=_version(response.model_name),
            input_tokens=response.usage.input_tokens,
            output_tokens=response.usage.output_tokens,
            cost=amount(response.usage.cost),
        )

    def list_price(self, reply: Reply) -> float | None:
        """What its tokens cost by the library's own table, which is never fetched."""
        if reply.input_tokens is None:
            return None
        usage = RequestUsage(
            input_tokens=reply.input_tokens, output_tokens=reply.output_tokens or 0
        )
        name, provider = self._model.model_name, self._model.system
        try:
            price = ModelResponse([], usage=usage, model_name=name, provider_name=provider).cost()
        except (LookupError, ValueError):
            return None
        return float(price.total_price)

    def _limit(self, name: str) -> Any:
        return self._profile.get(f"decision_{name}", getattr(self._model, name))

    async def _decide(self, request: Request, exchange: _Exchange) -> Any:
        _EXCHANGE.set(exchange)
        questions = {name: _translated(each) for name, each in request.questions.items()}
        asked = decision.DecisionRequest(state=request.state, questions=questions)
        return await self._model.decide(asked, {})


def _played(sent: Any) -> Any:
    exchange = _EXCHANGE.get()
    exchange.sent = sent
    status = 400 if exchange.reply is None else 200  # No client tries again after a 400.
    return httpx2.Response(status, text=exchange.reply or "{}")


def _translated(question: Question) -> Any:
    wire = question.wire()
    if question.type == "noul" and "criteria" in wire:
        wire["criteria"] = decision.NoulCriteria(**wire["criteria"])
    return getattr(decision, f"{question.type.title()}Question")(**wire)


def _as_wire(answer: Any) -> dict[str, Any]:
    wire = asdict(answer)
    levels = wire.get("probabilities", {})
    return wire | {"probabilities": {str(key): value for key, value in levels.items()}}


def _declined(request: Request, document: Any) -> Reply:
    """The library gives no answer of such a reply, nor what was billed for it."""
    counts = (amount(member(document, "usage", f"{kind}_tokens")) for kind in ("input", "output"))
    tokens_in, tokens_out = (None if count is None else round(count) for count in counts)
    return replace(
        Reply.refusal(request, "refused: the model declined a question of this request"),
        version=_version(document["model"]),
        input_tokens=tokens_in,
        output_tokens=tokens_out,
        cost=billed(document),
    )


def _version(name: str) -> str:
    return excerpt(redacted_version(name), 200)
