"""A team's own sequence-classification checkpoint."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from pytest_decisiongate.backends.local.control_tokens import ControlTokens
from pytest_decisiongate.backends.local.encoder import Encoder
from pytest_decisiongate.backends.local.model import check_each
from pytest_decisiongate.backends.local.own_labels import Names, OwnLabels
from pytest_decisiongate.backends.local.zero_shot import from_logits
from pytest_decisiongate.core.backend import Reply, Request
from pytest_decisiongate.core.question import Question
from pytest_decisiongate.core.text import as_text


@dataclass(kw_only=True)
class Classifier(Encoder):
    """Your own sequence-classification checkpoint, with its labels matched by name."""

    labels: Names | None = None
    control_tokens: bool = False
    """For a checkpoint that was trained on texts such as `subject [SEP] body`."""

    multi_label = True

    @property
    def own_question(self) -> Question:
        return self._own.question

    @cached_property
    def controls(self) -> ControlTokens:
        return ControlTokens(()) if self.control_tokens else super().controls

    def check(self, name: str, question: Question) -> None:
        self._own.check(name, question)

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
        scores = {each["label"]: each["score"] for each in said}
        return self._own.native(request, [scores[name] for name in self._output_names])

    @property
    def _output_names(self) -> list[str]:
        return [self.config.id2label[n] for n in range(self.config.num_labels)]

    @cached_property
    def _own(self) -> OwnLabels:
        multi = self.config.problem_type == "multi_label_classification"
        return OwnLabels(self.model, self._output_names, self.labels, multi=multi)

    def _reply(self, request: Request, logits: Sequence[float], cut: bool) -> Reply:
        outputs = list(from_logits(logits, self.own_question).values())
        truncated = {name: ["state"] for name in request.questions if cut}
        return self._own.reply(request, outputs, truncated=truncated, **self.provenance)
