"""GLiNER2 as a classifier, through the gliner2 package."""

import json
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

from pydantic import PositiveInt

from pytest_decisiongate.backends.local.computing import batches
from pytest_decisiongate.backends.local.control_tokens import ControlTokens, spellings_in
from pytest_decisiongate.backends.local.model import LocalModel
from pytest_decisiongate.backends.local.row_model import NOT_A_NUMBER, Unanswerable, refusal_for
from pytest_decisiongate.core.backend import Reply, Request
from pytest_decisiongate.core.errors import Unsupported
from pytest_decisiongate.core.question import Question
from pytest_decisiongate.core.text import as_text

_FILES = ("*.json", "*.model", "*.txt", "model.safetensors", "pytorch_model.bin")
_MARKERS = (
    *("[P]", "[L]", "[C]", "[E]", "[R]", "[SEP_STRUCT]", "[SEP_TEXT]"),
    *("[DESCRIPTION]", "[EXAMPLE]", "[OUTPUT]"),
)
# Attention takes memory by the square of the length: this is 32 rows of 512 tokens.
_PAIRS_IN_A_PASS = 32 * 512**2
# Far more than a token holds. The library's word splitter can take quadratic time on the rest.
_CHARACTERS_IN_A_TOKEN = 32


@dataclass(frozen=True)
class _Sequence:
    """A request as the model reads it: all of its questions, then the text."""

    schema: Any
    text: str
    tokens: int
    cut: bool


@dataclass(kw_only=True)
class Gliner(LocalModel):
    """A GLiNER2 checkpoint in this process, which reads a request's questions together."""

    model: str = "fastino/GLiNER2.5-Decide"
    max_tokens: PositiveInt = 4096
    """For the questions and the state together. The library has no limit of its own."""

    extra: ClassVar[str] = "gliner"
    libraries: ClassVar[tuple[str, ...]] = (*LocalModel.libraries, "gliner2")
    pins: ClassVar[Mapping[str, str]] = {
        "fastino/GLiNER2.5-Decide": "5a7adf72a23b4d311abae6ce050d7f0012bb3416"
    }
    multi_label: ClassVar[bool] = True

    @cached_property
    def served_temperature(self) -> float:
        """Only the boundary architecture stores one."""
        with self.loading():
            config = json.loads(
                (self.checkpoint.folder(["config.json"]) / "config.json").read_bytes()
            )
        head = config.get("boundary_head") if config.get("architecture") == "boundary" else None
        return float((head or {}).get("classification_temperature", 1))

    def check(self, name: str, question: Question) -> None:
        if problem := _problem(name, question):
            raise Unsupported(problem)

    def answer(self, requests: Sequence[Request]) -> list[Reply]:
        self.load()
        replies: dict[int, Reply] = {}
        ready: list[tuple[int, _Sequence]] = []
        for n, request in enumerate(requests):
            try:
                ready.append((n, self._sequence(request)))
            except Unanswerable as problem:
                reasons = dict.fromkeys(request.questions, str(problem))
                replies[n] = self.reply({}, unanswered=reasons)
        for positions in batches([sequence.tokens for _, sequence in ready], self._fits):
            batch = [ready[position] for position in positions]
            results = self.loaded.batch_extract(
                [sequence.text for _, sequence in batch],
                [sequence.schema for _, sequence in batch],
                batch_size=len(batch),
                include_confidence=True,
            )
            for (n, sequence), result in zip(batch, results, strict=True):
                replies[n] = self._reply(requests[n], sequence, result)
        return [replies[n] for n in range(len(requests))]

    def native(self, request: Request) -> dict[str, dict[str, float]]:
        """The library's own decode, which gives only the labels that it selects."""
        tasks = {
            name: _task(question) | {"multi_label": question.type == "multi"}
            for name, question in request.questions.items()
        }
        text = self._sequence(request).text
        result = self.loaded.classify_text(text, tasks, include_confidence=True)
        return {name: _by_label(result[name]) for name in request.questions}

    def _load(self) -> Any:
        from gliner2 import AutoExtractor

        # Given a repository, the library would pin config.json alone.
        folder = self.checkpoint.folder(_FILES)
        # It builds the encoder with trust_remote_code=True.
        if json.loads((folder / "encoder_config" / "config.json").read_bytes()).get("auto_map"):
            raise ValueError("its encoder names code of its own (auto_map), which is never run")
        model = AutoExtractor.from_pretrained(str(folder), use_flashdeberta=False)
        return model.to(device=self.device, dtype=self.torch_dtype).eval()

    @cached_property
    def _limit(self) -> int:
        config, tokenizer = self.loaded.encoder.config, self.loaded.processor.tokenizer
        if not getattr(config, "position_biased_input", True):  # DeBERTa's positions are relative.
            return self.max_tokens
        positions = getattr(config, "max_position_embeddings", self.max_tokens)
        return int(min(self.max_tokens, positions, tokenizer.model_max_length))

    @cached_property
    def _controls(self) -> ControlTokens:
        return ControlTokens([*_MARKERS, *spellings_in(self.loaded.processor.tokenizer)])

    @cached_property
    def _controls_in_any_case(self) -> ControlTokens:
        """For the state, which the library puts in lower case."""
        spellings = spellings_in(self.loaded.processor.tokenizer)
        return ControlTokens((each for each in spellings if each.islower()), flags=re.IGNORECASE)

    def _fits(self, rows: int, length: int) -> bool:
        return rows <= self.batch_size and rows * length**2 <= _PAIRS_IN_A_PASS

    def _sequence(self, request: Request) -> _Sequence:
        schema = self.loaded.create_schema()
        for name, question in request.questions.items():
            if problem := _problem(name, question) or _shadowing(name, request):
                raise Unanswerable(f"refused: {problem}")
            # These three change only the decode, which then keeps every label.
            activation = "sigmoid" if question.type == "multi" else "softmax"
            schema.classification(
                self._controls.in_text(name),
                **_task(self._controls.in_question(question)),
                multi_label=True,
                cls_threshold=0,
                class_act=activation,
            )
        whole = self._controls_in_any_case.in_text(as_text(request.state))
        asked = self._tokens("", schema)
        readable = whole[: self._limit * _CHARACTERS_IN_A_TOKEN]
        for text in self._beginnings(readable, self._limit - asked):
            if (tokens := self._tokens(text, schema)) <= self._limit:
                return _Sequence(schema, text, tokens, cut=text != whole)
        raise Unanswerable(
            f"too long: the questions take {asked:,} of {self._limit:,} tokens, and not even the "
            "state's first word fits; see `max_tokens`"
        )

    def _tokens(self, text: str, schema: Any) -> int:
        """Raises where a batch would quietly get a dummy record in this one's place."""
        try:
            return len(self.loaded.processor.transform_record(text, schema).input_ids)
        except Exception as error:
            raise Unanswerable(refusal_for(error)) from None

    def _beginnings(self, text: str, room: int) -> Iterator[str]:
        """The text's beginnings that may fit, in whole words and longest first."""
        processor = self.loaded.processor
        count = processor.tokenizer.tokenize
        room += len(count("."))  # The library adds it only to a text with no full stop of its own.
        ends = []
        try:
            for word, _, end in processor.word_splitter(text, lower=True):
                if (room := room - len(count(word))) < 0:
                    break
                ends.append(end)
            else:
                yield text
        except (TypeError, ValueError) as error:
            raise Unanswerable(refusal_for(error)) from None
        yield from (text[:end] for end in reversed(ends))

    def _reply(self, request: Request, sequence: _Sequence, result: Mapping[str, Any]) -> Reply:
        probabilities, unanswered = {}, {}
        for name, question in request.questions.items():
            given = _by_label(result.get(self._controls.in_text(name), []))
            if any(map(math.isnan, given.values())):
                unanswered[name] = NOT_A_NUMBER
            elif tuple(given) != self._controls.in_question(question).keys:
                unanswered[name] = "invalid: gliner2 did not return every label"
            else:
                probabilities[name] = dict(zip(question.keys, given.values(), strict=True))
        return self.reply(
            probabilities,
            unanswered=unanswered,
            truncated={name: ["state"] for name in request.questions if sequence.cut},
            input_tokens=sequence.tokens,
        )


def _task(question: Question) -> dict[str, Any]:
    # In a mapping of labels, a missing description would reach the model as the word "None".
    described = zip(question.keys, question.descriptions, strict=True)
    return {
        "labels": list(question.keys),
        "label_descriptions": {key: text for key, text in described if text},
        "prompt": question.instructions,
    }


def _by_label(selected: Any) -> dict[str, float]:
    entries = selected if isinstance(selected, list) else [selected]
    return {entry["label"]: entry["confidence"] for entry in entries}


def _problem(name: str, question: Question) -> str | None:
    if not all(text.strip() for text in (name, *question.keys)):
        return f"gliner2 takes no blank name or option, and {name!r} has one"
    return None


def _shadowing(name: str, request: Request) -> str | None:
    """The library gives an answer to the longest name that the question's prompt starts with."""
    instructions = request.questions[name].instructions
    prompt = f"{name}: {instructions} " if instructions else f"{name} "
    for other in request.questions:
        if len(other) > len(name) and prompt.startswith((f"{other}:", f"{other} ")):
            return f"gliner2 would take the question {name!r} for {other!r}; rename one"
    return None
