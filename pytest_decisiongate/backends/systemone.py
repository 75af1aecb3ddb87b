"""Any server or gateway that offers `POST /v1/systemone`, and TypeSafe's hosted Jev."""

import json
import os
import threading
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal

from pydantic import NonNegativeFloat, PositiveInt

from pytest_decisiongate.backends.address import checked_base_url
from pytest_decisiongate.backends.http import STREAK, Call
from pytest_decisiongate.backends.http_errors import Fault, Meaning, error_message
from pytest_decisiongate.backends.remote import RemoteModel, VariableName
from pytest_decisiongate.backends.wire import amount, billed, read_answer
from pytest_decisiongate.core.backend import Reply, Request
from pytest_decisiongate.core.errors import Outage, Unsupported
from pytest_decisiongate.core.question import Question
from pytest_decisiongate.core.secrets import redacted_version
from pytest_decisiongate.core.text import excerpt, to_json

_PROBE = Request("Hello.", {"greeting": Question.noul("Is this a greeting?")})
# What laya-serve calls every checkpoint.
_ANY_LAYA = "laya-rl-agent"


@dataclass(kw_only=True)
class SystemOne(RemoteModel):
    """Any server or gateway that offers /v1/systemone."""

    api_key_env: VariableName = "SYSTEMONE_API_KEY"
    price: NonNegativeFloat | None = None
    """US dollars for a million input tokens."""
    long_context: bool = False
    max_options: PositiveInt | None = None
    max_levels: PositiveInt | None = None
    dialect: Literal["systemone", "cloudflare"] = "systemone"

    def __post_init__(self) -> None:
        url = self._url(checked_base_url(self.base_url, "base_url"))
        headers = {"typesafe-danger-zone-long-context": "true"} if self.long_context else {}
        self._connect(url, headers)
        self._probe = self._call(_PROBE)
        self.identity = {
            "url": url,
            "model": self.model,
            "long_context": self.long_context,
            **self._address.identity(),
        }
        self._checkpoint: str | None = None
        self._refusals: Counter[int] = Counter()
        self._accepted: set[int] = set()
        self._looking_up = threading.Lock()

    def check(self, name: str, question: Question) -> None:
        most = {"choice": self.max_options, "score": self.max_levels}.get(question.type)
        if most and len(question.keys) > most:
            raise Unsupported(
                f"it takes at most {most} options in a {question.type}, "
                f"and {name!r} has {len(question.keys)}"
            )

    def answer(self, requests: Sequence[Request]) -> list[Reply]:
        return [self._ask(request) for request in requests]

    @property
    def _is_cloudflares_own(self) -> bool:
        return self.dialect == "cloudflare" and self.model.startswith("@cf/")

    def _url(self, base: str) -> str:
        if self.dialect == "systemone":
            return base.removesuffix("/v1/systemone").removesuffix("/v1") + "/v1/systemone"
        url = base.removesuffix("/ai/run") + "/ai/run"
        return f"{url}/{self.model}" if self._is_cloudflares_own else url

    def _body(self, request: Request) -> bytes:
        """Put together as text, since every item would encode the same questions again."""
        questions = (f"{to_json(name)}:{q.wire_json}" for name, q in request.questions.items())
        asked = f'"state":{to_json(request.state)},"questions":{{{",".join(questions)}}}'
        model = self.model
        if self._is_cloudflares_own:
            model = model.rpartition("/")[2]
        elif self.dialect == "cloudflare":
            asked = f'"input":{{{asked}}}'
        return f'{{"model":{to_json(model)},{asked}}}'.encode()

    def _call(self, request: Request) -> Call[Reply]:
        return Call(self._body(request), partial(_answer_to, request))

    def _ask(self, request: Request) -> Reply:
        asked = hash(tuple(question.wire_json for question in request.questions.values()))
        try:
            reply = self._endpoint.post(self._call(request), self._probe)
        except Fault as fault:
            if fault.meaning is Meaning.UNSURE:
                self._require_questions_to_work(asked, request, fault)
            return Reply.refusal(request, fault.reason, ask_again=fault.ask_again)
        self._accepted.add(asked)
        if reply.version == self.model and self.model.endswith("-latest"):
            return replace(reply, version=self._checkpoint_behind_alias())
        return reply

    def _require_questions_to_work(self, asked: int, request: Request, fault: Fault) -> None:
        """Questions that many items share may be past the server's limits, whatever the state."""
        with self._looking_up:
            self._refusals[asked] += 1
            if asked in self._accepted or self._refusals[asked] < STREAK:
                return
            try:
                self._endpoint.post(self._call(replace(request, state=_PROBE.state)), self._probe)
            except Fault:
                most = max(len(question.keys) for question in request.questions.values())
                raise Outage(
                    f"{self._address.url} refuses these questions whatever the state: {fault}. A "
                    f"request has {len(request.questions)} of them, with up to {most} options. Ask "
                    "fewer, or set max_options and max_levels to the server's limits, so that a "
                    "suite past them skips."
                ) from None
            self._accepted.add(asked)

    def _checkpoint_behind_alias(self) -> str:
        """Kev repeats the name that it was asked for, and names its checkpoint in /v1/models."""
        with self._looking_up:
            if self._checkpoint is None:
                url = self._address.url.removesuffix("/systemone") + "/models"
                listed = self._endpoint.attempt(Call(None, partial(_checkpoint, self.model), url))
                self._checkpoint = listed or self.model
            return self._checkpoint


def _checkpoint(alias: str, text: str, _seconds: float) -> str | None:
    with suppress(ValueError, RecursionError, LookupError, TypeError):
        card = {each["name"]: each for each in json.loads(text)["models"]}[alias]
        details = (
            f"{name} {card[name]}" for name in ("release_date", "temperature") if name in card
        )
        return excerpt(redacted_version(", ".join([card["run"], *details])), 200)
    return None


def _answer_to(request: Request, text: str, seconds: float) -> Reply:
    reply = read_reply(text, request, seconds)
    if reply.ask_again:
        raise Fault(Meaning.UNSURE, next(iter(reply.unanswered.values())))
    return reply


def read_reply(text: str, request: Request, seconds: float) -> Reply:
    """A 200 reply. Members that scoring does not use may be missing or wrong."""
    try:
        document = json.loads(text)
    except (ValueError, RecursionError):
        return Reply.refusal(request, "unreadable: the reply is not JSON", ask_again=True)
    # Cloudflare nests its own models' replies once, and those of others twice.
    while isinstance(document, dict) and "answers" not in document and "result" in document:
        document = document["result"]
    if not isinstance(document, dict) or not isinstance(document.get("answers"), dict):
        reason = f"unreadable: no answers in the reply: {error_message(text)}"
        return Reply.refusal(request, reason, ask_again=True)

    probabilities, unanswered = {}, {}
    for name, question in request.questions.items():
        if name not in document["answers"]:
            continue
        if isinstance(said := read_answer(document["answers"][name], question), str):
            unanswered[name] = said
        else:
            probabilities[name] = said

    usage = document["usage"] if isinstance(document.get("usage"), dict) else {}
    tokens_in, tokens_out = amount(usage.get("input_tokens")), amount(usage.get("output_tokens"))
    return Reply(
        probabilities,
        unanswered,
        version=_version(document),
        input_tokens=None if tokens_in is None else round(tokens_in),
        output_tokens=None if tokens_out is None else round(tokens_out),
        cost=billed(document),
        seconds=seconds,
        truncated={
            name: parts for name in request.questions if (parts := _cuts(name, document, usage))
        },
    )


def _version(document: dict[str, Any]) -> str | None:
    version, routing = document.get("model"), document.get("routing")
    if version in (None, _ANY_LAYA) and isinstance(routing, dict):
        version = routing.get("model") or version
    return excerpt(redacted_version(version), 200) if isinstance(version, str) else None


def _cuts(name: str, document: dict[str, Any], usage: dict[str, Any]) -> list[str]:
    """Kev reports a cut state for the whole request, and laya-serve for each question."""
    if isinstance(listed := usage.get("truncated_questions"), list) and listed:
        state = name in listed
    else:
        state = any(amount(each.get("truncated")) for each in (document, usage))
    options = isinstance(collapsed := usage.get("options"), dict) and name in collapsed
    return [part for part, cut in (("state", state), ("options", options)) if cut]


def _typesafe_model() -> str:
    return os.environ.get("TYPESAFE_DEFAULT_MODEL", "").strip() or "jev-latest"


def _typesafe_address() -> str:
    address = os.environ.get("TYPESAFE_BASE_URL", "").strip() or "https://api.typesafe.ai"
    return checked_base_url(address, "TYPESAFE_BASE_URL")


@dataclass(kw_only=True)
class Jev(SystemOne):
    """TypeSafe's hosted Jev."""

    model: str = field(default_factory=_typesafe_model)
    base_url: str = field(default_factory=_typesafe_address)
    api_key_env: VariableName = "TYPESAFE_API_KEY"
    price: NonNegativeFloat | None = 0.042
    max_options: PositiveInt | None = 255
    max_levels: PositiveInt | None = 10

    def answer(self, requests: Sequence[Request]) -> list[Reply]:
        if not (self._address.logins or os.environ.get(self.api_key_env, "").strip()):
            raise Outage(f"{self.api_key_env} is not set. Set it to your TypeSafe API key.")
        return super().answer(requests)
