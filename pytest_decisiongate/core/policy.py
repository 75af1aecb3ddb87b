"""A policy: what is promised of each question and the rule that keeps it, for production.

This module and its imports use the standard library only.
"""

import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Any, Self, SupportsFloat

from pytest_decisiongate.core.acting import NO_ANSWER, ActingRule, Guard, Shortlist
from pytest_decisiongate.core.costs import Costs
from pytest_decisiongate.core.distribution import Distribution
from pytest_decisiongate.core.errors import PolicyMismatch, suggest
from pytest_decisiongate.core.files import damaged, read_document, write_json
from pytest_decisiongate.core.given_answer import AnswerReader
from pytest_decisiongate.core.question import NOUL_KEYS, Question
from pytest_decisiongate.core.replacing import require_policy_of
from pytest_decisiongate.core.secrets import hidden_version
from pytest_decisiongate.core.text import digest, excerpt
from pytest_decisiongate.core.validation import (
    InvalidProbabilities,
    is_probability,
    read_distribution,
)

FORMAT = 4
"""The newest. A policy is written in the lowest format that can hold it."""
_FIRST_FORMATS = {
    **dict.fromkeys(("by_position", "values"), 2),
    **dict.fromkeys(("max_miss", "max_risk", "without_risk", "never_empty"), 4),
    **dict.fromkeys(("cuts", "costs", "guards", "label_thresholds"), 4),
}
"""The members of a question that a reader of an earlier format would wrongly ignore."""
_REFIT = "Fit it again, with `decisiongate policy` or Scorecard.policy()."


@dataclass(frozen=True)
class Ruling:
    """What to do with one decision. It is true only if it is accepted."""

    label: Any
    """The likeliest label, a multi's labels, or with costs the label that is cheapest to act on.
    None if there are no valid probabilities."""
    confidence: float
    """The figure that is held against the threshold."""
    accepted: bool
    """Whether to act on the label. If not, escalate."""
    calibrated: float
    """Its probability after the temperature: the best estimate that the label is right."""
    reason: str | None = None
    """Why it was escalated, in a few fixed words that can be counted. None if it was accepted."""
    shortlist: tuple[Any, ...] = ()
    """If it was escalated, the labels to show the person, the likeliest first."""

    _given: tuple[str, Any, str | None] = field(default=("", None, None), repr=False, compare=False)

    def __bool__(self) -> bool:
        return self.accepted

    def log_line(self, id: object, text: object = None, **more: object) -> str:
        """This decision as one line of JSON, for `decisiongate monitor`. It has no line end.

        The `text` is what a person needs in order to label it. Anything `more` is logged as it is.
        """
        question, probabilities, version = self._given
        line = {"id": id, "text": text, "model": version}
        line = {name: each for name, each in line.items() if each is not None}
        line |= {"answers": {question: probabilities}, "accepted": self.accepted}
        return json.dumps(more | line, default=str)


@dataclass(frozen=True)
class Evidence:
    """What the rule does to the labelled rows. Replaying them gives these counts."""

    decisions: int
    accepted: int
    errors: int
    independent_decisions: int
    """What the rows that certified it are worth."""
    out_of_scope_share: float
    sample_coverage: float
    coverage: float
    answers: str | None = None
    """A digest by which `policy.check` knows these labels and answers again."""
    set_aside: int = 0
    """The rows that fitted a temperature or cuts, and so had no part in certifying."""
    balanced: bool = False
    """Whether every label was about equally common, as in few kinds of real traffic."""
    costs: dict[str, list[float]] = field(default_factory=dict)
    """The held-out cost of a decision with its 95% interval, for the policy and its rivals."""
    worth: int = 0
    """What all the rows are worth as a sample of the traffic."""
    confidence: list[list[float]] = field(default_factory=list)
    """Pairs of a confidence and the share of the traffic that is under it."""
    mix: dict[str, float] = field(default_factory=dict)
    """The commonest answers, with their shares of the traffic."""
    samples: list[str] = field(default_factory=list)
    """Those of `decisiongate sample` that it was fitted on, and that so cannot test it."""


@dataclass(frozen=True, kw_only=True)
class QuestionPolicy(ActingRule):
    digest: str
    ordered: bool
    """Whether every item had these options in this order."""
    out_of_scope_share: float | None
    """As it was declared. None stands for the suite's own share."""
    evidence: Evidence
    by_position: bool = False
    """Whether it was fitted on an array, so that a bare row has `labels` as its order."""
    values: list[Any] | None = None
    """Each label in the type that it was given, if not all are text."""
    never_empty: bool = False
    max_miss: dict[str, float] = field(default_factory=dict)
    """For some labels, the share of their rows that may be accepted as something else."""
    max_risk: dict[str, float] = field(default_factory=dict)
    """For some labels, the share of the accepted answers with that label that may be wrong."""
    without_risk: bool = False
    """Whether the policy's `risk` is for its other questions only, as this one has costs."""
    shortlist: Shortlist | None = None
    """With none, every label is shown."""

    def __post_init__(self) -> None:
        super().__post_init__()
        promised = [*self.max_miss.items(), *self.max_risk.items()]
        sound = (
            all(map(is_probability, (self.out_of_scope_share or 0, self.evidence.sample_coverage)))
            and (self.values is None or len(self.values) == len(self.labels))
            and all(label in self.labels and is_probability(most) for label, most in promised)
            and all(self.max_miss.values())
            and (not self.shortlist or self.shortlist.fits(self.labels))
        )
        if not sound:
            raise ValueError("a threshold, temperature or share is out of range")

    @classmethod
    def from_json(cls, members: Mapping[str, Any]) -> "QuestionPolicy":
        given = {n: each for n, each in members.items() if each or n not in _FIRST_FORMATS}
        for name, kind in (("evidence", Evidence), ("costs", Costs), ("shortlist", Shortlist)):
            if given.get(name) is not None:
                given[name] = _from_members(kind, given[name])
        guards = {n: _from_members(Guard, each) for n, each in given.get("guards", {}).items()}
        part: QuestionPolicy = _from_members(cls, given | {"guards": guards})
        return part

    def rule_on(self, distribution: Distribution | None, given: tuple[str, Any, Any]) -> Ruling:
        """`given` is the question, its probabilities and the version, for the ruling's log line."""
        typed = self._typed
        if distribution is None:
            every = tuple(map(typed.get, self.actions))
            return Ruling(None, 0.0, False, 0.0, NO_ANSWER, every, given)
        judged, calibrated, reason = self.judge(distribution)
        shortlist: tuple[Any, ...] = ()
        if reason:
            if self.shortlist:
                listed = self.shortlist.of(distribution)
            else:
                listed = sorted(self.labels, key=distribution.by_label.__getitem__, reverse=True)
            shortlist = tuple([typed[each] for each in listed if each != self.reject])
        label = judged.predicted
        label = tuple(map(typed.__getitem__, label)) if isinstance(label, tuple) else typed[label]
        return Ruling(
            label, judged.confidence, not reason, calibrated.confidence, reason, shortlist, given
        )

    @cached_property
    def _typed(self) -> dict[str, Any]:
        return dict(zip(self.labels, self.values or self.labels, strict=True))


def label_name(label: object) -> str:
    """The text that a label of any type goes by."""
    label = getattr(label, "item", lambda: label)()
    if isinstance(label, bool):
        return str(label).lower()
    return str(int(label) if isinstance(label, float) and label.is_integer() else label)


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
    """Accepts or escalates decisions. `Scorecard.policy` and `decisiongate policy` make one.

    Printing it says what it acts on, what it promises and what it costs.

    Examples
    --------
    >>> from pytest_decisiongate import score
    >>> policy = score([1] * 90 + [0] * 10, [0.95] * 90 + [0.6] * 10).policy(risk=0.05)
    >>> policy.decide("label", {0: 0.3, 1: 0.7}).accepted
    False
    """

    def __init__(self, promise: Promise, questions: Mapping[str, QuestionPolicy]) -> None:
        self.promise = promise
        self.questions = questions

    def __str__(self) -> str:
        from pytest_decisiongate.report.policy_text import policy_text

        return policy_text(self)

    def _repr_pretty_(self, printer: Any, _: bool) -> None:
        printer.text(str(self))

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str],
        *,
        questions: Mapping[str, Mapping[str, Any]] | None = None,
        version: str | None = None,
    ) -> Self:
        """Read the policy file at `path`.

        Pass the `questions` that you send, in wire form, and the model `version` that you pin, to
        have `PolicyMismatch` raised if the policy was fitted for others.
        """
        document = read_document(Path(path), newest_format=FORMAT, remedy=_REFIT)
        try:
            parts = {n: QuestionPolicy.from_json(q) for n, q in document["questions"].items()}
            policy = cls(_from_members(Promise, document), parts)
        except KeyError as error:
            raise damaged(Path(path), f"{error} is missing", _REFIT) from None
        except (AttributeError, TypeError, ValueError) as error:
            raise damaged(Path(path), str(error), _REFIT) from None
        policy.check_version(version)
        for name, wire in (questions or {}).items():
            policy.check_wording(name, wire)
        return policy

    def decide(
        self,
        question: str,
        probabilities: Mapping[Any, Any] | Iterable[Any] | SupportsFloat | None,
        *,
        labels: Iterable[Any] | None = None,
        version: str | None = None,
    ) -> Ruling:
        """Rule on one answer to the `question` of this name.

        `probabilities` has one for each option, or for a yes/no question the chance of yes.

        A mapping or a pandas Series names its options. A list or an array needs `labels` in the
        same order, such as `model.classes_`, unless the policy was fitted on an array.

        Missing or invalid probabilities are escalated. Another question, other options or another
        `version` (the reply's `model`) raise `PolicyMismatch`. What is not one answer's
        probabilities raises `TypeError`, and `labels` that do not fit them `ValueError`.
        """
        self.check_version(version)
        part = self._question(question)
        reader = AnswerReader(question, part.type, part.labels, by_position=part.by_position)
        values = reader.by_option(probabilities, labels)
        # `labels` come from the program, so an option that they lack is no fault of one reply.
        if not values or (labels is None and _is_incomplete(values, part)):
            return part.rule_on(None, (question, None, version))
        may_be_wire = labels is None and isinstance(probabilities, Mapping)
        keys, names = map(tuple, _options(question, part, list(values), may_be_wire=may_be_wire))
        decoding: dict[str, Any] = {"if_none": part.if_none, "never_empty": part.never_empty}
        asked = Question(part.type, None, keys, names, (), **decoding)
        try:
            distribution = read_distribution(values, asked)
        except InvalidProbabilities:
            return part.rule_on(None, (question, None, version))
        by_label = dict(zip(names, map(values.get, keys), strict=True))
        return part.rule_on(distribution, (question, by_label, version))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write it as JSON to `path`, over no file but a policy of the same model and suite."""
        promise, file = self.promise, Path(path)
        require_policy_of(
            file, promise.suite, promise.condition, promise.model, newest_format=FORMAT
        )
        questions = {name: asdict(part) for name, part in self.questions.items()}
        used = {name for part in questions.values() for name, value in part.items() if value}
        number = max((first for name, first in _FIRST_FORMATS.items() if name in used), default=1)
        for name, part in questions.items():
            questions[name] = {k: v for k, v in part.items() if _FIRST_FORMATS.get(k, 1) <= number}
        write_json(file, {"format": number, **asdict(promise), "questions": questions})

    def risk_of(self, question: str) -> float | None:
        """The risk that is promised for a `question`, if any is."""
        return None if self._question(question).without_risk else self.promise.risk

    def _question(self, name: str) -> QuestionPolicy:
        if name not in self.questions:
            known = suggest(name, self.questions)
            raise PolicyMismatch(f"the policy was not fitted for a question {name!r}. {known}")
        return self.questions[name]

    def is_for_version(self, version: str) -> bool:
        """Whether it was fitted for this `version` of the model."""
        return not {version, hidden_version(str(version))}.isdisjoint(self.promise.versions)

    def check_version(self, version: str | None) -> None:
        """Raise `PolicyMismatch` if it was fitted for another `version` of the model."""
        if version is not None and not self.is_for_version(version):
            fitted = " and ".join(self.promise.versions) or "a model that names no version"
            raise PolicyMismatch(
                f"the policy was fitted for {fitted}, not for {excerpt(str(version))}. {_REFIT}"
            )

    def check_wording(self, name: str, wire: Mapping[str, Any]) -> None:
        """Raise `PolicyMismatch` if `wire` is not the question `name` as it was fitted."""
        part = self._question(name)
        if question_digest(wire, ordered=part.ordered) != part.digest:
            raise PolicyMismatch(
                f"question {name!r} has other instructions, options or another order of options "
                f"than the policy was fitted for. {_REFIT}"
            )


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
    if len(values) >= len(part.labels):
        return False
    known = {*part.labels, *(map(str, range(len(part.labels))) if part.type == "score" else ())}
    whole = all(map(is_probability, values.values())) and abs(sum(values.values()) - 1) <= 0.005
    return values.keys() <= known and not whole


def _options(
    question: str, part: QuestionPolicy, given: list[str], *, may_be_wire: bool
) -> tuple[list[str], list[str]]:
    """The given keys in the order that breaks ties, and the label of each."""
    levels = [str(n) for n in range(len(part.labels))] if part.type == "score" else []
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
    names = (f.name for f in fields(kind) if f.name in members or f.default is f.default_factory)
    return kind(**{name: members[name] for name in names})
