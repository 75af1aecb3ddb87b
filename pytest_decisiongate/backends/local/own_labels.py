"""A classifier that was trained elsewhere: its labels, matched to a question's by name."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

from pydantic import BeforeValidator

from pytest_decisiongate.backends.local.trained import wording
from pytest_decisiongate.core.backend import NOT_OFFERED, Reply, Request
from pytest_decisiongate.core.errors import Outage, Unsupported
from pytest_decisiongate.core.question import NOUL_KEYS, YES_OR_NO, Question
from pytest_decisiongate.core.text import excerpt
from pytest_decisiongate.data.labels import folded

Names = Annotated[
    list[str], BeforeValidator(lambda names: names.split("|") if isinstance(names, str) else names)
]
"""A setting that is a list in pyproject.toml, and `a|b` in a spec."""

_SHARE_WORTH_SAYING = 0.01


class OwnLabels:
    def __init__(
        self, model: str, own: Sequence[str], renamed: Sequence[str] | None, *, multi: bool
    ) -> None:
        """`own` has the model's name for each output, and `renamed` the user's."""
        names = renamed or own
        self._names = list(map(_plain, names))
        if len(names) != len(own) or len(set(self._names)) < len(names):
            raise Outage(
                f"{model} has {len(own)} outputs, and needs a different label for each. List them "
                "in order, as in labels=billing|access."
            )
        options = dict.fromkeys(names)
        self.question = (
            Question.multi(None, options, "empty") if multi else Question.choice(None, options)
        )
        """The one that it was trained to answer."""
        self._known_places: dict[tuple[str, ...], list[int | None]] = {}

    def check(self, name: str, question: Question) -> None:
        own = self.question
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

    def reply(self, request: Request, outputs: Sequence[float], **members: Any) -> Reply:
        """From the probability of each of its own labels."""
        probabilities, unanswered = {}, {}
        dropped = {name: wording(question) for name, question in request.questions.items()}
        for name, question in request.questions.items():
            places = self._places(question)
            offered = [0.0 if place is None else outputs[place] for place in places]
            others = [outputs[place] for place in set(range(len(outputs))).difference(places)]
            if others and question.type != "multi":
                if max(others) > max(offered):
                    pick = excerpt(self.question.labels[outputs.index(max(others))], 40)
                    unanswered[name] = f"{NOT_OFFERED}: {pick!r}. Add it to the question's options"
                if math.fsum(others) >= _SHARE_WORTH_SAYING:
                    dropped[name].append("labels that are not options, rescaled away")
                total = math.fsum(offered) or 1
                offered = [value / total for value in offered]
            probabilities[name] = dict(zip(question.keys, offered, strict=True))
        return Reply(probabilities, unanswered, dropped=dropped, **members)

    def native(self, request: Request, outputs: Sequence[float]) -> dict[str, Mapping[str, float]]:
        """The outputs as they are, for each question that is its own."""
        scores = dict(zip(self.question.keys, outputs, strict=True))
        questions = request.questions.items()
        return {name: scores for name, each in questions if each.keys == self.question.keys}

    def _places(self, question: Question) -> list[int | None]:
        """The output that stands for each option."""
        if question.labels not in self._known_places:
            names = self._names
            if set(question.labels) == set(NOUL_KEYS):
                names = [YES_OR_NO.get(name, name) for name in names]
            places = {name: place for place, name in enumerate(names)}
            self._known_places[question.labels] = [places.get(_plain(n)) for n in question.labels]
        return self._known_places[question.labels]


def _plain(label: str) -> str:
    return re.sub(r"(?<=\w)[ _-]+(?=\w)", " ", folded(label))
