"""Zero-shot entailment: the state is the premise, and each option a hypothesis."""

import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal, NamedTuple

from pydantic import Field

from pytest_decisiongate.backends.local import zero_shot
from pytest_decisiongate.backends.local.encoder import Encoder
from pytest_decisiongate.core.backend import Reply, Request
from pytest_decisiongate.core.errors import Outage
from pytest_decisiongate.core.question import Question
from pytest_decisiongate.core.text import as_text

_DEFAULT = "MoritzLaurer/deberta-v3-base-zeroshot-v2.0"
_WORDS_OF_A_SENTENCE = 5
# Pieces that are counted apart may take a token more once they are joined.
_SPARE_TOKENS = 2


class _Asked(NamedTuple):
    premise: str
    hypotheses: list[str | None]
    cut: bool


class _Scored(NamedTuple):
    entailment: float
    contradiction: float
    seconds: float


@dataclass(kw_only=True)
class Nli(Encoder):
    """Zero-shot entailment over the options' descriptions."""

    model: str = _DEFAULT
    template: Annotated[str, Field(pattern=r"\{\}")] = "This text is about {}."
    score: Literal["odds", "entailment"] = "odds"

    pins: ClassVar[Mapping[str, str]] = {_DEFAULT: "8e7e5af5983a0ddb1a5b45a38b129ab69e2258e8"}
    multi_label = True

    def __post_init__(self) -> None:
        super().__post_init__()
        # Conditions that offer other subsets and orders of the same options share their pairs.
        self._scored: dict[tuple[str, str], _Scored] = {}

    def forget(self) -> None:
        self._scored.clear()

    def answer(self, requests: Sequence[Request]) -> list[Reply]:
        asked = [
            {name: self._asked(each.state, question) for name, question in each.questions.items()}
            for each in requests
        ]
        self._score([pair for each in asked for pair in _pairs(each)])
        return list(map(self._reply, requests, asked))

    def native(self, request: Request) -> dict[str, Mapping[str, float]]:
        from transformers import pipeline

        classify = pipeline(
            "zero-shot-classification", self.loaded, tokenizer=self.tokenizer, device=self.device
        )
        answers = {}
        for name, question in request.questions.items():
            if asked := self._asked(request.state, question):
                odds = self._by_odds(question, asked)
                texts = [text for text in asked.hypotheses if text]
                said = classify(asked.premise, texts, hypothesis_template="{}", multi_label=odds)
                logits = {
                    text: math.log(chance / max(1 - chance, 1e-12) if odds else chance)
                    for text, chance in zip(said["labels"], said["scores"], strict=True)
                }
                ordered = [logits.get(text, 0) for text in asked.hypotheses]
                answers[name] = zero_shot.from_logits(ordered, question)
        return answers

    def _asked(self, state: Any, question: Question) -> _Asked | None:
        """Only the state is ever cut. None if the question leaves no room for it."""
        question = self.controls.in_question(question)
        hypotheses = [text and self._hypothesis(text) for text in zero_shot.option_texts(question)]
        instructions = zero_shot.instructions_apart(question)
        ending = f"\n{instructions}" if instructions else ""
        bare = self.tokenizer([ending, *filter(None, hypotheses)], add_special_tokens=False)
        of_ending, *of_hypotheses = map(len, bare["input_ids"])
        fixed = of_ending + max(of_hypotheses, default=0)
        room = self.most_tokens - fixed - self.tokenizer.num_special_tokens_to_add(pair=True)
        if room <= _SPARE_TOKENS:
            return None
        text = self.controls.in_text(as_text(state))
        tokens = self.tokenizer(
            text, add_special_tokens=False, return_offsets_mapping=True, verbose=False
        )
        if cut := len(spans := tokens["offset_mapping"]) > room - _SPARE_TOKENS:
            text = text[: spans[room - _SPARE_TOKENS][0]]
        return _Asked(text + ending, hypotheses, cut)

    def _hypothesis(self, text: str) -> str:
        if len(text.split()) >= _WORDS_OF_A_SENTENCE or text.endswith((".", "?", "!")):
            return text[0].upper() + text[1:]
        return self.template.replace("{}", text)

    def _score(self, pairs: Sequence[tuple[str, str]]) -> None:
        if not (new := [pair for pair in dict.fromkeys(pairs) if pair not in self._scored]):
            return
        entailment, contradiction = self._outputs
        started = time.perf_counter()
        sequences = self.tokenized([pair[0] for pair in new], [pair[1] for pair in new])
        logits = self.logits(sequences)
        seconds = (time.perf_counter() - started) / len(new)
        for pair, row in zip(new, logits, strict=True):
            self._scored[pair] = _Scored(row[entailment], row[contradiction], seconds)

    def _reply(self, request: Request, asked: Mapping[str, _Asked | None]) -> Reply:
        fitting = {name: each for name, each in asked.items() if each}
        too_long = f"too long: the question alone fills the model's {self.most_tokens} tokens"
        questions = request.questions
        return self.reply(
            {name: self._probabilities(questions[name], each) for name, each in fitting.items()},
            unanswered={name: too_long for name in asked if name not in fitting},
            truncated={name: ["state"] for name, each in fitting.items() if each.cut},
            dropped={name: zero_shot.names_dropped(questions[name]) for name in fitting},
            # A pair that was scored earlier counts with the time that it took then.
            seconds=sum(self._scored[pair].seconds for pair in _pairs(asked)),
        )

    def _probabilities(self, question: Question, asked: _Asked) -> Mapping[str, float]:
        odds, logits = self._by_odds(question, asked), []
        for hypothesis in asked.hypotheses:
            scored = self._scored[asked.premise, hypothesis] if hypothesis else _Scored(0, 0, 0)
            logits.append(scored.entailment - (scored.contradiction if odds else 0))
        return zero_shot.from_logits(logits, question)

    def _by_odds(self, question: Question, asked: _Asked) -> bool:
        """A hypothesis with no rival can only be held against its own contradiction."""
        return self.score == "odds" or question.type == "multi" or None in asked.hypotheses

    @cached_property
    def _outputs(self) -> tuple[int, int]:
        """The places of entailment and of its opposite among the logits."""
        names = {name.lower(): int(place) for place, name in self.config.id2label.items()}
        found = [
            next((place for name, place in names.items() if name.startswith(starts)), None)
            for starts in (("entail",), ("contradict", "not", "non"))
        ]
        if found[0] is None or found[1] is None:
            raise Outage(
                f"{self.model} is no entailment model: its labels are {', '.join(list(names)[:5])}."
                " For a classifier with labels of its own, use the backend hf."
            )
        return found[0], found[1]


def _pairs(asked: Mapping[str, _Asked | None]) -> list[tuple[str, str]]:
    return [
        (each.premise, text) for each in asked.values() if each for text in each.hypotheses if text
    ]
