"""The base of laya and decider, and the reasons for no answer that gliner shares with them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from pytest_decisiongate.backends.local.computing import batches
from pytest_decisiongate.backends.local.control_tokens import ControlTokens, spellings_in
from pytest_decisiongate.backends.local.model import LocalModel
from pytest_decisiongate.backends.wire import read_answer
from pytest_decisiongate.core.backend import Reply, Request
from pytest_decisiongate.core.errors import Outage, Unsupported
from pytest_decisiongate.core.question import Question
from pytest_decisiongate.core.secrets import redacted_excerpt

NOT_A_NUMBER = "invalid: the model's output is not a number, as when a narrow dtype overflows"
_ROUNDING_STEP = 1e-4


class Unanswerable(Exception):
    """The message is the reason, as a reply gives it."""


@dataclass(frozen=True)
class Prompt:
    """One question about one state, in the library's own encoding."""

    question: Question
    rows: Sequence[dict[str, Any]]
    """The sequences to run, each with its tokens under `ids`."""
    plan: Any
    """What the library needs to turn their logits into an answer."""
    truncated: Sequence[str]
    dropped: Sequence[str] = ()
    outputs: list[Any] = field(default_factory=list)
    """The model's output for each row, once it has run."""


@dataclass(kw_only=True)
class RowModel(LocalModel):
    """Gives each question rows of its own, so any requests can share a forward pass.

    The libraries round their answers, so the raw ones are taken from the same pass's logits.
    """

    @property
    def tolerance(self) -> float:
        return super().tolerance + _ROUNDING_STEP

    def check(self, name: str, question: Question) -> None:
        try:
            self._check(question)
        except Unanswerable as problem:
            raise Unsupported(f"it cannot take {name!r} ({problem})") from None

    def answer(self, requests: Sequence[Request]) -> list[Reply]:
        import torch

        self.load()
        encoded = [self._prompts(request) for request in requests]
        prompts = [prompt for by_name, _ in encoded for prompt in by_name.values()]
        rows = [row for prompt in prompts for row in prompt.rows]
        outputs: dict[int, Any] = {}
        with torch.inference_mode():
            for batch in batches([len(row["ids"]) for row in rows], self._fits):
                outputs |= zip(batch, self._forward([rows[n] for n in batch]), strict=True)
        in_order = (outputs[n] for n in range(len(rows)))
        for prompt in prompts:
            prompt.outputs.extend(next(in_order) for _ in prompt.rows)
        return [
            self._reply(request, *each) for request, each in zip(requests, encoded, strict=True)
        ]

    def native(self, request: Request) -> dict[str, dict[str, float]]:
        """The library's own answer."""
        answers = self._predict(request)["answers"]
        return {name: read_answer(answers[name], q) for name, q in request.questions.items()}

    def _prompts(self, request: Request) -> tuple[dict[str, Prompt], dict[str, str]]:
        prompts, unanswered, state = {}, {}, self._controls.in_state(request.state)
        for name, question in request.questions.items():
            try:
                self._check(plain := self._controls.in_question(question))
                prompts[name] = self._prompt(state, plain)
            except Unanswerable as problem:
                unanswered[name] = str(problem)
            except (TypeError, ValueError) as error:
                unanswered[name] = refusal_for(error)
        return prompts, unanswered

    def _reply(
        self, request: Request, prompts: dict[str, Prompt], unanswered: dict[str, str]
    ) -> Reply:
        shipped, raw = {}, {}
        for name, prompt in prompts.items():
            values = self._raw(prompt)
            if any(map(math.isnan, values)):
                unanswered[name] = NOT_A_NUMBER
            elif isinstance(said := read_answer(self._shipped(prompt), prompt.question), str):
                raise Outage(f"{self.extra} gave an answer that cannot be read ({said}).")
            else:
                keys = request.questions[name].keys
                as_offered = dict(zip(prompt.question.keys, keys, strict=True))
                shipped[name] = said and {as_offered.get(key, key): p for key, p in said.items()}
                raw[name] = dict(zip(keys, values, strict=True))
        rows = [row for prompt in prompts.values() for row in prompt.rows]
        return self.reply(
            shipped,
            unanswered=unanswered,
            raw=raw,
            truncated={name: each.truncated for name, each in prompts.items() if each.truncated},
            dropped={name: each.dropped for name, each in prompts.items() if each.dropped},
            input_tokens=self._input_tokens(rows),
        )

    @cached_property
    def _controls(self) -> ControlTokens:
        return ControlTokens(spellings_in(self._tokenizer(), markup=True))

    def _fits(self, rows: int, length: int) -> bool:
        return rows <= self.batch_size

    def _input_tokens(self, rows: Sequence[dict[str, Any]]) -> int:
        return sum(len(row["ids"]) for row in rows)

    def _tokenizer(self) -> Any:
        raise NotImplementedError

    def _check(self, question: Question) -> None:
        """Raises `Unanswerable` if no state would help. It loads no weights."""
        raise NotImplementedError

    def _prompt(self, state: Any, question: Question) -> Prompt:
        raise NotImplementedError

    def _forward(self, rows: Sequence[dict[str, Any]]) -> Sequence[Any]:
        raise NotImplementedError

    def _shipped(self, prompt: Prompt) -> Any:
        """The library's answer object, in wire form."""
        raise NotImplementedError

    def _raw(self, prompt: Prompt) -> list[float]:
        raise NotImplementedError

    def _predict(self, request: Request) -> Any:
        raise NotImplementedError


def refusal_for(error: Exception) -> str:
    return f"refused: {redacted_excerpt(f'{type(error).__name__}: {error}', 200)}"
