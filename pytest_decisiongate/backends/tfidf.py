"""TF-IDF and logistic regression: the bar that a paid model must clear."""

from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import PositiveFloat

from pytest_decisiongate.backends.local.computing import limited_blas_threads
from pytest_decisiongate.backends.local.model import code_identity
from pytest_decisiongate.backends.local.trained import (
    by_question,
    classified,
    logistic_regression,
    predictions,
)
from pytest_decisiongate.core.backend import Reply, Request
from pytest_decisiongate.core.errors import Outage
from pytest_decisiongate.core.item import Example
from pytest_decisiongate.core.text import as_text

# scikit-learn takes some 240 bytes for each weight. CLINC-150 has 3.3 million of them.
_MOST_WEIGHTS = 4_000_000


class Tfidf:
    """TF-IDF and logistic regression on the suite's training rows."""

    batch_size = 1024
    reusable = True
    served_temperature = 1.0

    def __init__(self, c: PositiveFloat = 20.0) -> None:
        self._c = c
        self._features: Any = None
        self._classifiers: dict[str, Any] = {}

    @property
    def identity(self) -> Mapping[str, Any]:
        return {"c": self._c} | code_identity(("scikit-learn", "scipy", "numpy"))

    def fit(self, examples: Sequence[Example]) -> "Tfidf":
        from sklearn.feature_extraction.text import TfidfVectorizer
        from sklearn.pipeline import make_union

        fitted = Tfidf(self._c)
        fitted._features = make_union(
            TfidfVectorizer(token_pattern=r"\w+|[^\w\s]", sublinear_tf=True),
            TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 4), sublinear_tf=True),
        )
        texts = [as_text(each.state) for each in examples]
        features = fitted._features.fit_transform(texts).tocsr()
        for name, rows, labels in by_question(examples):
            fitted._classifiers[name] = _classifier(features[rows], labels, self._c)
        return fitted

    def answer(self, requests: Sequence[Request]) -> list[Reply]:
        if self._features is None:
            raise Outage("tfidf was asked before it was fitted on any example.")
        features = self._features.transform([as_text(request.state) for request in requests])
        scored = zip(requests, predictions(self._classifiers, features), strict=True)
        return [classified(request, scores, cost=0.0) for request, scores in scored]


def _classifier(features: Any, labels: Sequence[str], c: float) -> Any:
    (rows, width), count = features.shape, len(set(labels))
    try:
        if count <= 2 or width * count <= _MOST_WEIGHTS:
            return logistic_regression(features, labels, c)
        from pytest_decisiongate.backends.local.wide_regression import WideRegression

        with limited_blas_threads():
            return WideRegression(features, labels, c)
    except MemoryError:
        raise Outage(
            f"there is too little memory to fit {rows:,} rows with {count:,} options. Mark fewer "
            "rows as `train` in the suite's split column, or name another model with --model."
        ) from None
