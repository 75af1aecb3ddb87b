"""A team's own scikit-learn pipeline, from a joblib, pickle or skops file."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import PositiveInt

from pytest_decisiongate.backends.local.computing import limited_blas_threads
from pytest_decisiongate.backends.local.model import check_each, code_identity
from pytest_decisiongate.backends.local.own_labels import Names, OwnLabels
from pytest_decisiongate.backends.pipelines.inputs import Form, Inputs
from pytest_decisiongate.backends.pipelines.loading import load_classifier
from pytest_decisiongate.backends.pipelines.steps import is_multi_label
from pytest_decisiongate.core.backend import Reply, Request
from pytest_decisiongate.core.errors import DecisionGateError, Outage, Unsupported
from pytest_decisiongate.core.files import shown
from pytest_decisiongate.core.question import Question
from pytest_decisiongate.core.secrets import users_traceback
from pytest_decisiongate.core.text import excerpt


@dataclass(kw_only=True)
class Sklearn:
    """Your own scikit-learn pipeline, from a joblib or skops file: sklearn:FILE."""

    model: str
    labels: Names | None = None
    input: Form | None = None
    text_columns: Names = field(default_factory=list)
    trusted: Names = field(default_factory=list)
    check_version: bool = True
    batch_size: PositiveInt = 1024

    model_is_path = True
    multi_label = True
    served_temperature = 1.0
    # It is not `reusable`: a file names its custom steps, and does not hold their code.

    def __post_init__(self) -> None:
        path = Path(self.model).expanduser()
        self._name = shown(path)
        try:
            self._content = path.read_bytes()  # Once, so that the hash is of what answers.
        except OSError as error:
            raise DecisionGateError(
                f"cannot read the model {self._name}: {error.strerror}. Give the file's path from "
                "the current folder, or from the one that holds fixtures/."
            ) from None
        self._version = f"sha256:{hashlib.sha256(self._content).hexdigest()[:16]}"

    @property
    def identity(self) -> Mapping[str, Any]:
        settings = {each.name: getattr(self, each.name) for each in fields(self)}
        return settings | {"model": self._version} | code_identity(("scikit-learn", "numpy"))

    @property
    def own_question(self) -> Question:
        return self._own.question

    def check(self, name: str, question: Question) -> None:
        self._own.check(name, question)

    def load(self) -> None:
        self._inputs  # noqa: B018

    def answer(self, requests: Sequence[Request]) -> list[Reply]:
        check_each(requests, self.check)
        by_shape = defaultdict(list)
        for n, request in enumerate(requests):
            by_shape[self._inputs.shape(request.state)].append(n)
        replies: dict[int, Reply] = {}
        with limited_blas_threads():
            for places in by_shape.values():
                replies |= zip(places, self._replies([requests[n] for n in places]), strict=True)
        return [replies[n] for n in range(len(requests))]

    def estimate(self, request: Request) -> Reply:
        return Reply(cost=0.0)

    def native(self, request: Request) -> dict[str, Mapping[str, float]]:
        return self._own.native(request, self._outputs(self._inputs.of([request.state]))[0])

    @cached_property
    def _estimator(self) -> Any:
        estimator = load_classifier(self._name, self._content, self.trusted, self.check_version)
        self._content = b""
        return estimator

    @cached_property
    def _inputs(self) -> Inputs:
        return Inputs(self._estimator, self.input, self.text_columns)

    @cached_property
    def _own(self) -> OwnLabels:
        classes = self._estimator.classes_
        if not np.ndim(classes[0]):
            names = [each.decode() if isinstance(each, bytes) else str(each) for each in classes]
            return OwnLabels(self._name, names, self.labels, multi=is_multi_label(self._estimator))
        if not all(set(each.tolist()) <= {0, 1} for each in classes):
            raise Outage(
                f"{self._name} predicts {len(classes)} targets, and they are not all 0 or 1. Save "
                "a model for each, or call it from a function, with python:module:function."
            )
        return OwnLabels(self._name, list(map(str, range(len(classes)))), self.labels, multi=True)

    def _replies(self, requests: Sequence[Request]) -> list[Reply]:
        """A batch that fails is halved, so that a bad row costs only itself."""
        given = self._inputs.of([request.state for request in requests])
        try:
            rows = zip(requests, self._outputs(given), strict=True)
            return [self._own.reply(*row, version=self._version, cost=0.0) for row in rows]
        except Exception as error:
            complaint, failure = str(error), users_traceback(error)
        lacking = self._inputs.lacking(requests[0].state)
        if blamed := [name for name in lacking if _is_named(name, complaint)]:
            raise Unsupported(
                f"it was fitted on columns that the state lacks: {excerpt(', '.join(blamed), 200)}."
                " List them under `state` in suite.toml"
            )
        if half := len(requests) // 2:
            return self._replies(requests[:half]) + self._replies(requests[half:])
        unanswered = dict.fromkeys(requests[0].questions, f"raised {failure}")
        return [Reply({}, unanswered, version=self._version, cost=0.0, ask_again=True)]

    def _outputs(self, given: Any) -> list[list[float]]:
        """For each row, the probability of each label."""
        returned = self._estimator.predict_proba(given)
        if isinstance(returned, list) and np.ndim(returned[0]) == 2:  # A table for each label.
            pairs = zip(returned, self._estimator.classes_, strict=True)
            returned = np.column_stack([table @ (classes == 1) for table, classes in pairs])
        outputs = np.asarray(returned, dtype=float).reshape(len(given), len(self.own_question.keys))
        return list(outputs.tolist())


def _is_named(column: str, complaint: str) -> bool:
    """In quotes, as pandas and a ColumnTransformer name it, or as an item of a list."""
    return bool(re.search(rf"(?m)'{re.escape(column)}'|^- {re.escape(column)}$", complaint))
