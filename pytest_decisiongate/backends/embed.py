"""Zero-shot similarity between the embedding of a state and that of each option."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import PositiveFloat

from pytest_decisiongate.backends.local import zero_shot
from pytest_decisiongate.backends.local.embedder import Embedder
from pytest_decisiongate.backends.local.model import check_each
from pytest_decisiongate.core.backend import Reply, Request
from pytest_decisiongate.core.errors import Unsupported
from pytest_decisiongate.core.question import Question
from pytest_decisiongate.core.text import as_text


@dataclass(kw_only=True)
class Embed(Embedder):
    """Zero-shot similarity of embeddings."""

    scale: PositiveFloat = 20.0

    multi_label = True  # So that `check` can name the multi that it refuses.

    def check(self, name: str, question: Question) -> None:
        if question.type == "multi" or None in zero_shot.option_texts(question):
            raise Unsupported(
                f"a similarity is no probability without a rival option, and {name!r} is a multi, "
                "or a noul that does not describe its no. Use embed-lr or nli"
            )

    def answer(self, requests: Sequence[Request]) -> list[Reply]:
        check_each(requests, self.check)
        states = [as_text(request.state) for request in requests]
        questions = (each for request in requests for each in request.questions.values())
        options = list(dict.fromkeys(text for each in questions for text in _texts(each)))
        self.kept_vectors(options)
        cut = {text for text, is_cut in zip(options, self.are_cut(options), strict=True) if is_cut}
        rows = zip(requests, self.vectors(states), self.are_cut(states), strict=True)
        return [self._reply(*row, cut) for row in rows]

    def native(self, request: Request) -> dict[str, Mapping[str, float]]:
        def embedded(text: str) -> Any:
            return self.loaded.encode(text, prompt=self.prompt, normalize_embeddings=True)

        state = embedded(as_text(request.state))
        return {
            name: self._probabilities([state @ embedded(text) for text in _texts(each)], each)
            for name, each in request.questions.items()
        }

    def _reply(self, request: Request, state: Any, state_cut: bool, cut: set[str]) -> Reply:
        probabilities, truncated, dropped = {}, {}, {}
        for name, question in request.questions.items():
            texts = _texts(question)
            probabilities[name] = self._probabilities(self.kept_vectors(texts) @ state, question)
            truncated[name] = ["state"] * state_cut + ["options"] * (not cut.isdisjoint(texts))
            unasked = ["instructions"] * bool(zero_shot.instructions_apart(question))
            dropped[name] = unasked + zero_shot.names_dropped(question)
        return self.reply(probabilities, truncated=truncated, dropped=dropped)

    def _probabilities(self, cosines: Sequence[float], question: Question) -> Mapping[str, float]:
        return zero_shot.from_logits([self.scale * float(each) for each in cosines], question)


def _texts(question: Question) -> list[str]:
    return [text or "" for text in zero_shot.option_texts(question)]
