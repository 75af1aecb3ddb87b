"""Any server that offers OpenAI's `POST /chat/completions`."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from pytest_decisiongate.backends.connection import checked_base_url
from pytest_decisiongate.backends.generative import prompts, stated
from pytest_decisiongate.backends.generative.completion import Completion
from pytest_decisiongate.backends.generative.letters import read_letters
from pytest_decisiongate.backends.generative.outcome import (
    Outcome,
    Readout,
    Unreadable,
    UnreadableRule,
    joined,
)
from pytest_decisiongate.backends.generative.prompts import LETTERS
from pytest_decisiongate.backends.http import Refused
from pytest_decisiongate.backends.remote import RemoteModel, VariableName
from pytest_decisiongate.core.backend import Reply, Request
from pytest_decisiongate.core.errors import DecisionGateError, Outage, Unsupported
from pytest_decisiongate.core.question import Question
from pytest_decisiongate.core.text import to_json
from pytest_decisiongate.core.tokens import tokens_in

_ROUTE = "/chat/completions"
_PROBE_STATE, _PROBE = "Hello.", Question.noul("Is this a greeting?")
_TOP_LIST_PROBE = Question.choice(
    "How many words are there?", dict.fromkeys(map(str, range(prompts.MOST_STATED_IN_FULL + 1)))
)
_OWN_MEMBERS = {
    *("model", "messages", "stream", "n", "temperature", "max_tokens", "max_completion_tokens"),
    *("response_format", "logprobs", "top_logprobs"),
}
# By what a server's complaint mentions. The first match counts.
_REMEDIES = {
    r"top_logprobs|max.logprobs|greater than max allowed": "Lower top_logprobs.",
    r"logprobs": "Set readout=stated, or use a server that returns logprobs.",
    r"temperature": "Set temperature=none.",
    r"response.format|schema|grammar": "Set json_schema=false.",
    r"max_(completion_)?tokens|maximum context length": (
        "Lower max_tokens, or set max_tokens_field to what the server takes: "
        "max_tokens, max_completion_tokens or none."
    ),
}


@dataclass(kw_only=True)
class Chat(RemoteModel):
    """A generative model on any OpenAI-compatible server."""

    api_key_env: VariableName = "CHAT_API_KEY"
    timeout: PositiveFloat = 300.0
    readout: Readout = "stated"
    unreadable: UnreadableRule = "unanswered"
    json_schema: bool = True
    top_logprobs: PositiveInt = 20
    temperature: NonNegativeFloat | Literal["none"] | None = None
    max_tokens: PositiveInt | None = None
    max_tokens_field: Literal["max_tokens", "max_completion_tokens", "none"] = "max_tokens"
    extra_body: dict[str, Any] = field(default_factory=dict)
    input_price: NonNegativeFloat | None = None
    """US dollars for a million tokens."""
    output_price: NonNegativeFloat | None = None

    def __post_init__(self) -> None:
        if (self.input_price is None) != (self.output_price is None):
            raise DecisionGateError("set both input_price and output_price, or neither.")
        if taken := sorted(self.extra_body.keys() & _OWN_MEMBERS):
            raise DecisionGateError(
                f"extra_body cannot hold {taken[0]!r}, which the model's other settings decide."
            )
        url = checked_base_url(self.base_url, "base_url").removesuffix(_ROUTE) + _ROUTE
        probe = self._body(self._prompt(_PROBE_STATE, _PROBE), _PROBE)
        self._connect(url, {}, probe)
        self._working_probes: set[Question] = set()
        # The probe holds every setting that is sent, and the wording of the prompt.
        self.identity = {"url": url, "probe": probe.decode(), "unreadable": self.unreadable}

    def check(self, name: str, question: Question) -> None:
        most = min(self.top_logprobs, len(LETTERS))
        if self.readout == "likelihood" and (count := len(question.keys)) > most:
            raise_it = "raise top_logprobs if the server allows it, " * (count <= len(LETTERS))
            raise Unsupported(
                f"readout=likelihood takes at most {most} options, and {name!r} has {count}: "
                f"{raise_it}set readout=stated, or run the model with the llm backend"
            )

    def answer(self, requests: Sequence[Request]) -> list[Reply]:
        return [self._reply(request) for request in requests]

    def estimate(self, request: Request) -> Reply:
        """A reasoning model's thinking comes on top."""
        questions = request.questions.values()
        prompt = round(sum(tokens_in(self._prompt(request.state, each)) for each in questions))
        listed = (5 if prompts.lists_top_only(each) else len(each.keys) for each in questions)
        written = len(questions) if self.readout == "likelihood" else 12 * sum(listed)
        reply = Reply(input_tokens=prompt, output_tokens=written)
        return replace(reply, cost=self._cost_of_tokens(reply))

    def _reply(self, request: Request) -> Reply:
        outcomes, completions = {}, []
        for name, question in request.questions.items():
            self.check(name, question)
            prompt = self._prompt(request.state, question)
            try:
                completion = self._complete(prompt, question)
            except Refused as refusal:
                self._blame_settings_or_item(question)
                outcomes[name] = Outcome(unanswered=f"refused: {refusal}")
                continue
            completions.append(completion)
            outcomes[name] = replace(
                self._read(completion, question),
                truncated=("state",) if completion.saw_only_part_of(prompt) else (),
            ).counted(completion.input_tokens, completion.output_tokens)
        versions = sorted({each.version for each in completions if each.version})
        reply = joined(outcomes, " and ".join(versions) or None)
        if not completions:
            return reply
        seconds = math.fsum(each.seconds for each in completions)
        return replace(reply, cost=self._cost(reply, completions), seconds=seconds)

    def _prompt(self, state: Any, question: Question) -> str:
        write = prompts.stated_prompt if self.readout == "stated" else prompts.letter_prompt
        return write(state, question)

    def _body(self, prompt: str, question: Question) -> bytes:
        body: dict[str, Any] = {
            "model": self.model,
            "messages": [{"role": "user", "content": prompt}],
        }
        # Some servers apply the temperature before they report logprobs, and 1 changes nothing.
        temperature, max_tokens = (0, 4096) if self.readout == "stated" else (1, 1)
        if self.temperature != "none":
            body["temperature"] = temperature if self.temperature is None else self.temperature
        if self.max_tokens_field != "none":
            body[self.max_tokens_field] = self.max_tokens or max_tokens
        if self.readout == "likelihood":
            body |= {"logprobs": True, "top_logprobs": self.top_logprobs}
        elif self.json_schema:
            schema = {"name": "probabilities", "strict": True, "schema": stated.schema(question)}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        return to_json(body | self.extra_body).encode()

    def _complete(self, prompt: str, question: Question) -> Completion:
        try:
            completion = Completion.read(*self._endpoint.post(self._body(prompt, question)))
        except Outage as outage:
            # A parameter can also draw a 403 or a 500, where the usual advice would mislead.
            complaint = str(outage).removeprefix(self._endpoint.url)
            raise Outage(f"{outage} {_remedy(complaint)}".strip()) from None
        if self.readout == "likelihood" and not completion.declined:
            self._require_logprobs(completion)
        self._working_probes.add(self._probe_like(question))
        return completion

    def _require_logprobs(self, completion: Completion) -> None:
        first = completion.first_token
        if completion.thought or "<think>" in (first.likeliest if first else completion.content):
            raise Outage(
                f"{self.model} thinks before it answers, so its first token is no answer. Set "
                "readout=stated, or switch its thinking off through extra_body."
            )
        if first is None and not completion.content.strip():
            raise Refused("the reply has no text and no logprobs")
        if first is None:
            raise Outage(
                f"{self._endpoint.url} ignores logprobs: it answered without the likeliest tokens, "
                f"which readout=likelihood needs. {_remedy('logprobs')}"
            )

    def _probe_like(self, question: Question) -> Question:
        top_list = self.readout == "stated" and prompts.lists_top_only(question)
        return _TOP_LIST_PROBE if top_list else _PROBE

    def _blame_settings_or_item(self, question: Question) -> None:
        """Raises `Outage` if the server also refuses a tiny request of the same form."""
        if (probe := self._probe_like(question)) in self._working_probes:
            return
        try:
            self._complete(self._prompt(_PROBE_STATE, probe), probe)
        except Refused as refusal:
            remedy = _remedy(str(refusal)) or "Check base_url and the model's other settings."
            raise Outage(
                f"{self._endpoint.url} refuses even a tiny request: {refusal}. {remedy}"
            ) from None

    def _read(self, completion: Completion, question: Question) -> Outcome:
        if completion.declined:
            return Outcome(unanswered="refused: the model declined this question")
        try:
            if self.readout == "likelihood" and completion.first_token:
                return read_letters(completion.first_token, question)
            if completion.finish_reason == "length":
                # Any JSON so far may be a draft within the model's thinking.
                raise Unreadable(stated.OUT_OF_TOKENS)
            return stated.read_stated(completion.content, question)
        except Unreadable as problem:
            return Outcome.unreadable(problem, question, self.unreadable)

    def _cost(self, reply: Reply, completions: Sequence[Completion]) -> float | None:
        billed = [each.cost for each in completions if each.cost is not None]
        if len(billed) == len(completions):
            return math.fsum(billed)
        return self._cost_of_tokens(reply)

    def _cost_of_tokens(self, reply: Reply) -> float | None:
        if self.input_price is None or self.output_price is None:
            return None
        if reply.input_tokens is None or reply.output_tokens is None:
            return None
        micros = reply.input_tokens * self.input_price + reply.output_tokens * self.output_price
        return micros / 1e6


def _remedy(complaint: str) -> str:
    fitting = (text for cue, text in _REMEDIES.items() if re.search(cue, complaint, re.IGNORECASE))
    return next(fitting, "")
