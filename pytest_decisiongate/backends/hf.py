"""A team's own sequence-classification checkpoint."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any

from pydantic import BeforeValidator

from pytest_decisiongate.backends.local.encoder import Encoder
from pytest_decisiongate.backends.local.model import check_each
from pytest_decisiongate.backends.local.trained import wording
from pytest_decisiongate.backends.local.zero_shot import from_logits
from pytest_decisiongate.core.backend import Reply, Request
from pytest_decisiongate.core.errors import Outage, Unsupported
from pytest_decisiongate.core.question import YES_OR_NO, Question
from pytest_decisiongate.core.text import as_text, excerpt
from pytest_decisiongate.data.labels import folded

_NEVER = -1e9
"""The logit of the out-of-scope option, for which the classifier has no output."""


def _split(labels: Any) -> Any:
    return labels.split("|") if isinstance(labels, str) else labels


@dataclass(kw_only=True)
class Classifier(Encoder):
    """Your own sequence-classification checkpoint, with its labels matched by name."""

    labels: Annotated[list[str] | None, BeforeValidator(_split)] = None

    multi_label = True

    @cached_property
    def own_question(self) -> Question:
        """The one that it was trained to answer."""
        names = self.labels or [self.config.id2label[n] for n in range(self.config.num_labels)]
        if len(names) != self.config.num_labels or len(set(map(_plain, names))) < len(names):
            raise Outage(
                f"{self.model} has {self.config.num_labels} outputs, and needs a different label "
                "for each. List them in order, as in labels=billing|access."
            )
        if self.config.problem_type == "multi_label_classification":
            return Question.multi(None, dict.fromkeys(names), "empty")
        return Question.choice(None, dict.fromkeys(names))

    def check(self, name: str, question: Question) -> None:
        own = self.own_question
        if (own.type == "multi") != (question.type == "multi"):
            kind = "multi-label" if own.type == "multi" else "single-label"
            raise Unsupported(f"it is a {kind} classifier, and {name!r} is a {question.type}")
        for label, place in zip(question.labels, self._places(question), strict=True):
            if place is None and label != question.reject:
                raise Unsupported(
                    f"{name!r} has the label {excerpt(label, 40)!r}, and its own are "
                    f"{excerpt(', '.join(own.labels))}. If they are only named differently, list "
                    "the suite's in the order of its outputs, as in labels=billing|access"
                )

    def answer(self, requests: Sequence[Request]) -> list[Reply]:
        check_each(requests, self.check)
        states = [as_text(request.state) for request in requests]
        logits = self.logits(self.tokenized(states))
        return list(map(self._reply, requests, logits, self.are_cut(states)))

    def native(self, request: Request) -> dict[str, Mapping[str, float]]:
        from transformers import pipeline

        classify = pipeline(
            "text-classification", self.loaded, tokenizer=self.tokenizer, device=self.device
        )
        said = classify(
            as_text(request.state), top_k=None, truncation=True, max_length=self.most_tokens
        )
        own = {name: self.own_question.keys[n] for n, name in self.config.id2label.items()}
        scores = {own[each["label"]]: each["score"] for each in said}
        questions = request.questions.items()
        return {name: scores for name, q in questions if q.keys == self.own_question.keys}

    def _reply(self, request: Request, logits: Sequence[float], cut: bool) -> Reply:
        questions = request.questions
        return self.reply(
            {
                name: from_logits([_NEVER if n is None else logits[n] for n in self._places(q)], q)
                for name, q in questions.items()
            },
            truncated={name: ["state"] for name in questions if cut},
            dropped={name: wording(question) for name, question in questions.items()},
        )

    def _places(self, question: Question) -> list[int | None]:
        """The output that stands for each option."""
        names = list(map(_plain, self.own_question.labels))
        if question.type == "noul":
            names = [YES_OR_NO.get(name, name) for name in names]
        places = {name: place for place, name in enumerate(names)}
        return [places.get(_plain(label)) for label in question.labels]


def _plain(label: str) -> str:
    return re.sub(r"(?<=\w)[ _-]+(?=\w)", " ", folded(label))
