"""A policy: the threshold and temperature of each question, applied in production.

This module and its imports use the standard library only.
"""

import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any, Literal, Self, SupportsFloat

from pytest_decisiongate.core.distribution import Distribution, Scaling
from pytest_decisiongate.core.errors import PolicyMismatch, suggest
from pytest_decisiongate.core.files import damaged, read_document, write_json
from pytest_decisiongate.core.given_answer import AnswerReader
from pytest_decisiongate.core.question import NOUL_KEYS, Label, Question, QuestionType
from pytest_decisiongate.core.secrets import hidden_version
from pytest_decisiongate.core.text import digest, excerpt
from pytest_decisiongate.core.validation import (
    InvalidProbabilities,
    is_probability,
    read_distribution,
)

FORMAT = 1
_REFIT = "Fit it again with `decisiongate policy`."


@dataclass(frozen=True)
class Ruling:
    """What to do with one decision. It is true only if it is accepted."""

    label: Label | None
    """The likeliest label, or a multi's labels. None if there are no valid probabilities."""
    confidence: float
    """The figure that is held against the threshold."""
    accepted: bool
    """Whether to act on the label. If not, escalate."""
    calibrated: float
    """The top probability after the temperature: the best estimate that the label is right."""

    def __bool__(self) -> bool:
        return self.accepted


@dataclass(frozen=True)
class Evidence:
    """What a threshold was certified on."""

    decisions: int
    accepted: int
    errors: int
    independent_decisions: int
    out_of_scope_share: float
    sample_coverage: float
    coverage: float


@dataclass(frozen=True)
class QuestionPolicy:
    type: QuestionType
    labels: list[str]
    digest: str
    ordered: bool
    """Whether every item had these options in this order."""
    reject: str | None
    """The label that means out of scope, and is never accepted."""
    if_none: Literal["empty", "top"] | None
    threshold: float | None
    scaled: bool
    """Whether the threshold applies after the temperature."""
    temperature: float
    zero: float
    out_of_scope_share: float | None
    """As it was declared. None stands for the suite's own share."""
    evidence: Evidence

    def __post_init__(self) -> None:
        sound = (
            (self.threshold is None or is_probability(self.threshold))
            and self.temperature > 0
            and all(
                map(
                    is_probability,
                    (self.zero, self.out_of_scope_share or 0, self.evidence.sample_coverage),
                )
            )
            and isinstance(self.labels, list)
        )
        if not sound:
            raise ValueError("a threshold, temperature or share is out of range")

    def rule_on(self, distribution: Distribution) -> Ruling:
        label = distribution.predicted
        calibrated = distribution.scaled(Scaling(self.temperature, self.zero)).confidence
        confidence = calibrated if self.scaled else distribution.confidence
        sure = self.threshold is not None and confidence >= self.threshold
        return Ruling(label, confidence, sure and label != self.reject, calibrated)


@dataclass(frozen=True)
class Promise:
    """What a policy was fitted for, and what it guarantees."""

    suite: str
    condition: str
    model: str
    versions: list[str]
    risk: float | None
    max_false_acceptance: float | None
    guarantee: float
    method: str


class Policy:
    """Accepts or escalates decisions. `decisiongate policy` writes its file."""

    def __init__(self, promise: Promise, questions: Mapping[str, QuestionPolicy]) -> None:
        self._promise = promise
        self._questions = questions

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str],
        *,
        questions: Mapping[str, Mapping[str, Any]] | None = None,
        version: str | None = None,
    ) -> Self:
        """Read a policy file.

        Pass the `questions` that you send, in wire form, and the model `version` that you pin, to
        have `PolicyMismatch` raised if the policy was fitted for others.
        """
        document = read_document(Path(path), newest_format=FORMAT, remedy=_REFIT)
        try:
            stored = document["questions"].items()
            parts = {
                name: _from_members(
                    QuestionPolicy, each | {"evidence": _from_members(Evidence, each["evidence"])}
                )
                for name, each in stored
            }
            policy = cls(_from_members(Promise, document), parts)
        except KeyError as error:
            raise damaged(Path(path), f"{error} is missing", _REFIT) from None
        except (AttributeError, TypeError, ValueError) as error:
            raise damaged(Path(path), str(error), _REFIT) from None
        policy._check_version(version)
        for name, wire in (questions or {}).items():
            policy._check_wording(name, wire)
        return policy

    def decide(
        self,
        question: str,
        probabilities: Mapping[Any, Any] | Iterable[Any] | SupportsFloat | None,
        *,
        labels: Iterable[Any] | None = None,
        version: str | None = None,
    ) -> Ruling:
        """Rule on one answer: a probability for each option, or for a noul the chance of yes.

        A mapping or a pandas Series names its options. A list or an array needs `labels` in the
        same order, such as `model.classes_`.

        Missing or invalid probabilities are escalated. Another question, other options or another
        `version` (the reply's `model`) raise `PolicyMismatch`. What is not one answer's
        probabilities raises `TypeError`, and `labels` that do not fit them `ValueError`.
        """
        self._check_version(version)
        part = self._question(question)
        values = AnswerReader(question, part.type, part.labels).by_option(probabilities, labels)
        # `labels` come from the program, so an option that they lack is no fault of one reply.
        if not values or (labels is None and _is_incomplete(values, part)):
            return _ESCALATE
        may_be_wire = labels is None and isinstance(probabilities, Mapping)
        keys, names = map(tuple, _options(question, part, list(values), may_be_wire=may_be_wire))
        asked = Question(part.type, None, keys, names, (), if_none=part.if_none)
        try:
            distribution = read_distribution(values, asked)
        except InvalidProbabilities:
            return _ESCALATE
        return part.rule_on(distribution)

    def _write(self, path: Path) -> None:
        questions = {name: asdict(part) for name, part in self._questions.items()}
        write_json(path, {"format": FORMAT, **asdict(self._promise), "questions": questions})

    def _question(self, name: str) -> QuestionPolicy:
        if name not in self._questions:
            known = suggest(name, self._questions)
            raise PolicyMismatch(f"the policy was not fitted for a question {name!r}. {known}")
        return self._questions[name]

    def _check_version(self, version: str | None) -> None:
        if version is None:
            return
        if {version, hidden_version(str(version))}.isdisjoint(self._promise.versions):
            fitted = " and ".join(self._promise.versions) or "a model that names no version"
            raise PolicyMismatch(
                f"the policy was fitted for {fitted}, not for {excerpt(str(version))}. {_REFIT}"
            )

    def _check_wording(self, name: str, wire: Mapping[str, Any]) -> None:
        part = self._question(name)
        if question_digest(wire, ordered=part.ordered) != part.digest:
            raise PolicyMismatch(
                f"question {name!r} has other instructions, options or another order of options "
                f"than the policy was fitted for. {_REFIT}"
            )


_ESCALATE = Ruling(label=None, confidence=0.0, accepted=False, calibrated=0.0)


def question_digest(wire: Mapping[str, Any], *, ordered: bool) -> str:
    """Identifies a question in wire form. Unordered, it ignores the options' order and keys."""
    criteria = wire.get("criteria") or {}
    options: list[Any]
    if wire.get("type") == "noul":
        options = [criteria.get(key) for key in NOUL_KEYS]
    elif not isinstance(criteria, Mapping):
        options = list(criteria)
    elif ordered:
        options = list(criteria.items())
    else:
        options = sorted(json.dumps(text or key) for key, text in criteria.items())
    return digest(json.dumps([wire.get("type"), wire.get("instructions"), options]), 32)


def _is_incomplete(values: Mapping[str, Any], part: QuestionPolicy) -> bool:
    """Fewer options that sum to 1 are another question. Any others are a broken reply."""
    known = {*part.labels, *(map(str, range(len(part.labels))) if part.type == "score" else ())}
    whole = all(map(is_probability, values.values())) and abs(sum(values.values()) - 1) <= 0.005
    return len(values) < len(part.labels) and values.keys() <= known and not whole


def _options(
    question: str, part: QuestionPolicy, given: list[str], *, may_be_wire: bool
) -> tuple[list[str], list[str]]:
    """The given keys in the order that breaks ties, and the label of each."""
    levels = [str(n) for n in range(len(part.labels))]
    difference = set(given) ^ set(part.labels)
    # Levels that are labelled 2, 1, 0 have the keys 0, 1, 2 only in a server's reply.
    if part.type == "score" and set(given) == set(levels) and (may_be_wire or difference):
        return levels, part.labels
    if difference:
        raise PolicyMismatch(
            f"the options of question {question!r} are not those that the policy was fitted for; "
            f"{excerpt(min(difference))!r} is in only one of the two. {_REFIT}"
        )
    return (part.labels, part.labels) if part.ordered else (given, given)


def _from_members(kind: Any, members: Mapping[str, Any]) -> Any:
    """Later releases may add members, which are ignored."""
    return kind(**{each.name: members[each.name] for each in fields(kind)})
