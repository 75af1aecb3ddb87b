"""Embeddings with a logistic regression for each question."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from pydantic import PositiveFloat

from pytest_decisiongate.backends.local import trained
from pytest_decisiongate.backends.local.embedder import Embedder
from pytest_decisiongate.core.backend import Reply, Request, announce
from pytest_decisiongate.core.errors import Outage
from pytest_decisiongate.core.item import Example
from pytest_decisiongate.core.text import as_text

_STRENGTHS = (0.3, 1, 3, 10, 30, 100, 300, 1000)
_WITHOUT_VALIDATION = 10


@dataclass(kw_only=True)
class EmbedLr(Embedder):
    """Embeddings and logistic regression on the suite's training rows."""

    c: PositiveFloat | None = None

    libraries: ClassVar[tuple[str, ...]] = (*Embedder.libraries, "scikit-learn", "scipy", "numpy")

    def fit(self, examples: Sequence[Example]) -> trained.Fitted:
        texts = [as_text(example.state) for example in examples]
        features = self.kept_vectors(texts)
        held_out = np.array([trained.is_for_validation(text) for text in texts])
        classifiers = {}
        for name, rows, labels in trained.by_question(examples):
            announce(f"fitting {len(rows):,} rows")
            c = self.c or _best_strength(features[rows], np.array(labels), held_out[rows])
            classifiers[name] = trained.logistic_regression(features[rows], labels, c)
        return trained.Fitted(self, lambda new: trained.predictions(classifiers, self.vectors(new)))

    def answer(self, requests: Sequence[Request]) -> list[Reply]:
        raise Outage("embed-lr was asked before it was fitted on any example.")


def _best_strength(features: Any, labels: Any, held_out: Any) -> float:
    """The C with the lowest log loss on held-out rows. The search ends where the loss turns."""
    scored = held_out & np.isin(labels, labels[~held_out])
    if scored.sum() < trained.FEWEST_VALIDATION_ROWS:
        return _WITHOUT_VALIDATION
    best, lowest = _STRENGTHS[0], math.inf
    for c in _STRENGTHS:
        classifier = trained.logistic_regression(features[~held_out], labels[~held_out], c)
        of_gold = classifier.classes_ == labels[scored, None]
        loss = -np.log(classifier.predict_proba(features[scored])[of_gold]).mean()
        if loss >= lowest:
            break
        best, lowest = c, loss
    return best
