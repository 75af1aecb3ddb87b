"""Any server that offers OpenAI's `POST /chat/completions`."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from pytest_decisiongate.backends.address import checked_base_url
from pytest_decisiongate.backends.generative import prompts, stated
from pytest_decisiongate.backends.generative.completion import Completion
from pytest_decisiongate.backends.generative.cuts import CutDetector
from pytest_decisiongate.backends.generative.letters import read_letters
from pytest_decisiongate.backends.generative.outcome import (
    Outcome,
    Readout,
    Unreadable,
    UnreadableRule,
    joined,
)
from pytest_decisiongate.backends.generative.prompts import LETTERS
from pytest_decisiongate.backends.http import Call
from pytest_decisiongate.backends.http_errors import ANY_REMEDY, Fault, Meaning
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
    r"logprobs": (
        "Set readout=stated, or use a server that returns logprobs. A model that reasons may give "
        'them with extra_body = { reasoning_effort = "none" }.'
    ),
    r"higher max_|output limit was reached|max_\w*tokens.*(below minimum|at least|>=)": (
        "Raise max_tokens: to 16 with readout=likelihood."
    ),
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
    detect_cuts: bool = True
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
        self._connect(url, {})
        self._cuts = CutDetector()
        probe, top_list_probe = (
            self._body(self._prompt(_PROBE_STATE, each), each)
            for each in (_PROBE, _TOP_LIST_PROBE if self.readout == "stated" else _PROBE)
        )
        # By whether a question lists its top options only, which takes another schema.
        self._probes = {
            False: Call(probe, self._completion),
            True: Call(top_list_probe, self._completion),
        }
        # The probe holds every setting that is sent, and the wording of the prompt.
        self.identity = {
            "url": url,
            "probe": probe.decode(),
            "unreadable": self.unreadable,
            **self._address.identity(),
        }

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
        outcomes, completions, ask_again = {}, [], False
        for name, question in request.questions.items():
            self.check(name, question)
            prompt = self._prompt(request.state, question)
            try:
                completion = self._complete(prompt, question)
            except Fault as refusal:
                ask_again |= refusal.ask_again
                outcomes[name] = Outcome(unanswered=refusal.reason)
                continue
            completions.append(completion)
            ask_again |= completion.filtered
            outcomes[name] = replace(
                self._read(completion, question),
                truncated=("state",) if self._was_cut(prompt, question, completion) else (),
            ).counted(completion.input_tokens, completion.output_tokens)
        versions = sorted({each.version for each in completions if each.version})
        reply = replace(joined(outcomes, " and ".join(versions) or None), ask_again=ask_again)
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
        call = Call(self._body(prompt, question), self._completion)
        probe = self._probes[prompts.lists_top_only(question)]
        try:
            completion = self._endpoint.post(call, probe, doubt=True)
        except Outage as outage:
            # A parameter can also draw a 403 or a 500, where the usual advice would mislead.
            complaint = str(outage).removeprefix(self._address.url)
            if remedy := _remedy(complaint):
                raise Outage(f"{str(outage).removesuffix(f' {ANY_REMEDY}')} {remedy}") from None
            raise
        if self.readout == "likelihood" and not (completion.declined or completion.filtered):
            self._require_logprobs(completion)
        return completion

    def _completion(self, text: str, seconds: float) -> Completion:
        read = Completion.read(text, seconds)
        said = read.first_token, read.content.strip(), read.thought, read.declined, read.filtered
        if self.readout == "likelihood" and not any(said):
            raise Fault(Meaning.UNSURE, "the reply has no text and no logprobs")
        return read

    def _was_cut(self, prompt: str, question: Question, completion: Completion) -> bool:
        def count(longer: str) -> int | None:
            answer = self._endpoint.attempt(Call(self._body(longer, question), Completion.read))
            return answer.tokens_read if answer else None

        return self.detect_cuts and self._cuts.was_cut(prompt, completion.tokens_read, count)

    def _require_logprobs(self, completion: Completion) -> None:
        first = completion.first_token
        if completion.thought or "<think>" in (first.likeliest if first else completion.content):
            raise Outage(
                f"{self.model} thinks before it answers, so its first token is no answer. Set "
                "readout=stated, or switch its thinking off through extra_body."
            )
        if first is None:
            raise Outage(
                f"{self._address.url} ignores logprobs: it answered without the likeliest tokens, "
                f"which readout=likelihood needs. {_remedy('logprobs')}"
            )

    def _read(self, completion: Completion, question: Question) -> Outcome:
        if completion.declined:
            return Outcome(unanswered="refused: the model declined this question")
        if completion.filtered:
            return Outcome(unanswered="refused: the provider's content filter withheld the reply")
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
