"""What the classifiers share. They score the labels that they know, whatever keys are offered."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pytest_decisiongate.backends.local.computing import limited_blas_threads
from pytest_decisiongate.core.backend import Reply, Request
from pytest_decisiongate.core.item import Example
from pytest_decisiongate.core.question import Question
from pytest_decisiongate.core.text import as_text, digest

if TYPE_CHECKING:
    from pytest_decisiongate.backends.local.embedder import Embedder
    from pytest_decisiongate.backends.local.encoder import Encoder

Scores = Mapping[str, Mapping[str, float]]
"""For each question, the probability of each label that the classifier knows."""

FEWEST_VALIDATION_ROWS = 10
"""With fewer held-out rows, nothing is tuned on them."""
# An option with no training rows stays possible, so that any offered set sums to 1.
_UNSEEN = 1e-9
_ONE_HELD_OUT_IN = 8


@dataclass
class Fitted:
    """Classifiers on top of an encoder, which cuts long states and names the version."""

    encoder: "Embedder | Encoder"
    scores: Callable[[Sequence[str]], Sequence[Scores]]

    def answer(self, requests: Sequence[Request]) -> list[Reply]:
        states = [as_text(request.state) for request in requests]
        rows = zip(requests, self.scores(states), self.encoder.are_cut(states), strict=True)
        provenance = self.encoder.provenance
        return [classified(request, each, cut=cut, **provenance) for request, each, cut in rows]


def classified(request: Request, scores: Scores, *, cut: bool = False, **members: Any) -> Reply:
    """`cut` says that the classifier saw only a part of the state."""
    probabilities, unanswered = {}, {}
    for name, question in request.questions.items():
        if scores.get(name, {}).keys().isdisjoint(question.labels):
            unanswered[name] = "refused: no training row has a label for this question"
        else:
            probabilities[name] = _over_offered(scores[name], question)
    truncated = {name: ["state"] for name in probabilities if cut}
    dropped = {name: wording(request.questions[name]) for name in probabilities}
    return Reply(probabilities, unanswered, truncated=truncated, dropped=dropped, **members)


def wording(question: Question) -> list[str]:
    """The parts of a question that a classifier cannot be shown."""
    pairs = zip(question.descriptions, question.labels, strict=True)
    described = any(text not in (None, label) for text, label in pairs)
    return ["instructions"] * bool(question.instructions) + ["descriptions"] * described


def by_question(examples: Sequence[Example]) -> Iterator[tuple[str, list[int], list[str]]]:
    """Each question's name, the rows that have a label for it, and those labels."""
    for name in sorted({name for example in examples for name in example.gold}):
        rows = [n for n, example in enumerate(examples) if name in example.gold]
        yield name, rows, [str(examples[n].gold[name]) for n in rows]


def is_for_validation(text: str) -> bool:
    """From the text alone, so that a repeated row is never on both sides."""
    return int(digest(f"validation:{text}", 8), 16) % _ONE_HELD_OUT_IN == 0


def logistic_regression(features: Any, labels: Sequence[str], c: float) -> Any:
    # scikit-learn takes a second to import, and a run on stored answers never needs it.
    from sklearn.dummy import DummyClassifier
    from sklearn.linear_model import LogisticRegression

    learner = LogisticRegression(max_iter=1000)
    # scikit-learn 1.10 replaces C with its inverse.
    learner.set_params(**{"alpha": 1 / c} if "alpha" in learner.get_params() else {"C": c})
    if len(set(labels)) < 2:
        learner = DummyClassifier()
    # With few rows a label, scikit-learn warns that this might be a regression.
    with warnings.catch_warnings(action="ignore", category=UserWarning), limited_blas_threads():
        return learner.fit(features, labels)


def predictions(classifiers: Mapping[str, Any], features: Any) -> list[Scores]:
    """The scores of each row, from a scikit-learn classifier for each question."""
    scores: list[dict[str, dict[str, float]]] = [{} for _ in range(features.shape[0])]
    for name, classifier in classifiers.items():
        labels = classifier.classes_.tolist()
        for row, values in zip(scores, classifier.predict_proba(features).tolist(), strict=True):
            row[name] = dict(zip(labels, values, strict=True))
    return list(scores)


def _over_offered(known: Mapping[str, float], question: Question) -> dict[str, float]:
    offered = [known.get(label, _UNSEEN) for label in question.labels]
    total = sum(offered) or 1
    return {key: score / total for key, score in zip(question.keys, offered, strict=True)}
