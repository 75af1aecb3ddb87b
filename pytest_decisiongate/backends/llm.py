"""A causal language model in this process, through transformers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

from pydantic import PositiveInt

from pytest_decisiongate.backends.generative.outcome import (
    Outcome,
    Readout,
    Unreadable,
    UnreadableRule,
    joined,
)
from pytest_decisiongate.backends.generative.passes import Passes, write
from pytest_decisiongate.backends.generative.stated import OUT_OF_TOKENS, read_stated
from pytest_decisiongate.backends.generative.tokens import KeyTrie, Prompter, Tokens
from pytest_decisiongate.backends.local.model import Dtype, LocalModel
from pytest_decisiongate.core.backend import Reply, Request
from pytest_decisiongate.core.errors import DecisionGateError, Outage, Unsupported
from pytest_decisiongate.core.question import Question

_SAMPLE = (
    "The parcel left the depot on Monday, but by Friday nobody had seen it, so she wrote to ask "
    "for her money back and got an answer within the hour."
)


@dataclass(kw_only=True)
class Llm(LocalModel):
    """A local generative model: the likelihood of each key, or probabilities that it states."""

    batch_size: PositiveInt = 1
    readout: Readout = "likelihood"
    unreadable: UnreadableRule = "unanswered"
    chat_template: bool = True
    thinking: bool = False
    max_tokens: PositiveInt | None = None

    gpu_dtype: ClassVar[Dtype] = "bfloat16"

    def __post_init__(self) -> None:
        if self.thinking and self.readout != "stated":
            raise DecisionGateError("thinking=true needs readout=stated.")
        super().__post_init__()
        self._checked: set[tuple[str, ...]] = set()

    @property
    def served_temperature(self) -> float | None:
        return 1.0 if self.readout == "likelihood" else None

    def check(self, name: str, question: Question) -> None:
        if self.readout == "likelihood" and question.keys not in self._checked:
            self._prompter.keys("", question)
            self._checked.add(question.keys)

    def answer(self, requests: Sequence[Request]) -> list[Reply]:
        ask = self._likelihoods if self.readout == "likelihood" else self._stated
        return [
            joined(
                {name: ask(request.state, each) for name, each in request.questions.items()},
                self.checkpoint.version,
            )
            for request in requests
        ]

    def native(self, request: Request) -> dict[str, dict[str, float]]:
        """The likelihood readout the slow way, with one plain pass for each key."""
        if self.readout != "likelihood":
            raise Unsupported("stated probabilities have no second route to compare with")
        import torch

        answers = {}
        for name, question in request.questions.items():
            prompt, trie = self._prompter.keys(request.state, question, whole=True)
            if self._fits(_length(prompt, trie)):
                scores = [self._plain_score(prompt, path, trie) for path in trie.paths]
                chances = torch.tensor(scores, dtype=torch.float64).softmax(0).tolist()
                answers[name] = dict(zip(question.keys, chances, strict=True))
        return answers

    @cached_property
    def _prompter(self) -> Prompter:
        return Prompter(self.pretrained_tokenizer(), self.chat_template, self.thinking)

    def _load(self) -> Passes:
        from transformers import AutoModelForCausalLM

        kind = "a causal language model"
        network = self.pretrained_network(AutoModelForCausalLM, kind, dtype=self.torch_dtype)
        if getattr(network.config, "is_encoder_decoder", False):
            raise Outage(f"{self.model} lacks weights that {kind} needs.")
        passes = Passes(network.to(self.device).eval())
        sample = self._prompter.encode(_SAMPLE)
        if not passes.is_causal(sample):
            raise Outage(f"{self.model} is no causal language model: its tokens see later ones.")
        if self.readout == "likelihood":
            passes.try_packing(sample)
        return passes

    def _likelihoods(self, state: Any, question: Question) -> Outcome:
        prompt, trie = self._prompter.keys(state, question)
        if not self._fits(_length(prompt, trie)):
            return self._too_long()
        chances = trie.probabilities(self.loaded.at_nodes(prompt, trie))
        return Outcome(dict(zip(question.keys, chances, strict=True))).counted(len(prompt), 0)

    def _plain_score(self, prompt: Tokens, path: Tokens, trie: KeyTrie) -> float:
        logprobs = self.loaded.plain(prompt + path, len(path) + 1).cpu().double().log_softmax(-1)
        score = math.fsum(float(logprobs[n, token]) for n, token in enumerate(path))
        longer = (other for other in trie.paths if other != path and other[: len(path)] == path)
        logprobs[-1, [*(other[len(path)] for other in longer), *trie.prose]] = -math.inf
        return score + float(logprobs[-1].logsumexp(0))

    def _stated(self, state: Any, question: Question) -> Outcome:
        prompt, begun = self._prompter.stated(state, question)
        if not self._fits(len(prompt) + 1):
            return self._too_long()
        allowed = self.max_tokens or (8192 if self.thinking else 768)
        room = min(allowed, (self.loaded.context or math.inf) - len(prompt))
        text, written, ended = write(
            self.loaded.network, self._prompter.tokenizer, prompt, begun, int(room), self.thinking
        )
        try:
            if not ended and room == allowed:
                raise Unreadable(OUT_OF_TOKENS)
            outcome = read_stated(text, question) if ended else self._too_long()
        except Unreadable as problem:
            outcome = Outcome.unreadable(problem, question, self.unreadable)
        return outcome.counted(len(prompt), written)

    def _fits(self, tokens: int) -> bool:
        return bool(tokens <= (self.loaded.context or tokens))

    def _too_long(self) -> Outcome:
        limit = f"the model's context of {self.loaded.context:,} tokens"
        return Outcome(unanswered=f"too long: the prompt and its answer pass {limit}")


def _length(prompt: Tokens, trie: KeyTrie) -> int:
    return len(prompt) + max(map(len, trie.paths))
