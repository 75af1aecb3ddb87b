"""The decision APIs that Pydantic AI speaks, such as OpenAI's `POST /v1/decisions`."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar, Literal

from pydantic import NonNegativeFloat

from pytest_decisiongate.backends.address import Address, checked_base_url
from pytest_decisiongate.backends.http import Call, Endpoint
from pytest_decisiongate.backends.http_errors import Fault
from pytest_decisiongate.backends.local.model import install_command
from pytest_decisiongate.backends.remote import RemoteModel, VariableName
from pytest_decisiongate.core.backend import Reply, Request
from pytest_decisiongate.core.errors import DecisionGateError, Outage
from pytest_decisiongate.core.question import Question
from pytest_decisiongate.core.tokens import tokens_of

# The library's name for each, and the usual variable for its key.
_PROVIDERS = {
    "openai": ("OpenAI", "OPENAI_API_KEY"),
    "google": ("Google", "GOOGLE_API_KEY"),
    "cloudflare": ("Cloudflare", "CLOUDFLARE_API_TOKEN"),
    "openrouter": ("OpenRouter", "OPENROUTER_API_KEY"),
}
_PROBE = Request(
    {"says": "Hello."},
    {
        "greeting": Question.noul("Is this a greeting?", "It is not.", "It is."),
        "language": Question.choice("Which language?", {"en": "English", "other": None}),
        "length": Question.score("How long?", {"short": None, "long": None}),
    },
)


@dataclass(kw_only=True)
class Decisions(RemoteModel):
    """The decision API of OpenAI, Google, Cloudflare or OpenRouter."""

    provider: Literal["openai", "google", "cloudflare", "openrouter"] = "openai"
    base_url: str = ""
    api_key_env: VariableName = ""
    price: NonNegativeFloat | None = None
    """US dollars for a million input tokens."""

    extra: ClassVar[str] = "decisions"
    libraries: ClassVar[tuple[str, ...]] = ("pydantic-ai-slim", "openai", "google-genai")

    def __post_init__(self) -> None:
        name, usual_variable = _PROVIDERS[self.provider]
        self.api_key_env = self.api_key_env or usual_variable
        base_url = checked_base_url(self.base_url, "base_url") if self.base_url else None
        try:
            from pytest_decisiongate.backends.dialect import Dialect

            self._dialect = Dialect(name, self.model, base_url)
        except ImportError:
            raise DecisionGateError(
                f"this model needs Pydantic AI. Run: {install_command(self.extra)}"
            ) from None
        url, probe = self._dialect.written(_PROBE)
        self._probe = Call(probe, partial(self._read, _PROBE))
        self._connect(checked_base_url(url, "the provider's address"), {})
        # The probe holds the model's name, and shows how the library words each type of question.
        self.identity = {
            "url": self._address.url,
            "probe": probe.decode(),
        } | self._address.identity()

    def check(self, name: str, question: Question) -> None:
        self._dialect.check(name, question)

    def answer(self, requests: Sequence[Request]) -> list[Reply]:
        may_need_no_key = self.base_url or self.headers or self.query
        if not (may_need_no_key or os.environ.get(self.api_key_env, "").strip()):
            raise Outage(f"{self.api_key_env} is not set. Set it to your {self.provider} API key.")
        return list(map(self._ask, requests))

    def estimate(self, request: Request) -> Reply:
        return self._priced(Reply(input_tokens=tokens_of(request)))

    def _connect(self, url: str, own_headers: dict[str, str]) -> None:
        if self.provider != "google":
            return super()._connect(url, own_headers)
        # Google would take a bearer token for an OAuth one.
        name, key, given = "x-goog-api-key", f"${{{self.api_key_env}}}", self.headers
        headers = f"{name}={key}|{given}" if isinstance(given, str) else {name: key, **given}
        self._address = Address(url, "", headers, self.query, own_headers)
        patience = self.timeout, self.retries, self.max_wait
        self._endpoint = Endpoint(self._address, self.concurrency, *patience)
        return None

    def _ask(self, request: Request) -> Reply:
        _, body = self._dialect.written(request)
        try:
            return self._endpoint.post(Call(body, partial(self._read, request)), self._probe)
        except Fault as fault:
            return Reply.refusal(request, fault.reason, ask_again=fault.ask_again)

    def _read(self, request: Request, text: str, seconds: float) -> Reply:
        return replace(self._priced(self._dialect.read(request, text)), seconds=seconds)

    def _priced(self, reply: Reply) -> Reply:
        if reply.cost is not None or self.price is not None:
            return reply
        return replace(reply, cost=self._dialect.list_price(reply))
