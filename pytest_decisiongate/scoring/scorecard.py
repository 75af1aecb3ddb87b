"""The measures of one model on one set of decisions."""

import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from pytest_decisiongate.core.distribution import Scaling
from pytest_decisiongate.core.errors import DecisionGateError, suggest
from pytest_decisiongate.core.policy import Policy, label_name
from pytest_decisiongate.core.text import excerpt
from pytest_decisiongate.data.labels import folded, tidy
from pytest_decisiongate.data.stress.hierarchy import GROUP, WITHIN
from pytest_decisiongate.data.terms import by_label, read_terms
from pytest_decisiongate.scoring import labels, policies, threshold
from pytest_decisiongate.scoring.baseline import Baseline
from pytest_decisiongate.scoring.composed import composed_variants
from pytest_decisiongate.scoring.decisions import Amount
from pytest_decisiongate.scoring.evidence import require_answers
from pytest_decisiongate.scoring.figures import NoVerdict, Undefined
from pytest_decisiongate.scoring.measures import Measures
from pytest_decisiongate.scoring.subject import Part, Subject
from pytest_decisiongate.scoring.suspects import Suspect
from pytest_decisiongate.scoring.threshold import Acceptance, CurvePoint, Threshold
from pytest_decisiongate.scoring.variants import Variant, Variants
from pytest_decisiongate.stats.thresholds import Method

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Drawing


class Scorecard(Measures, NoVerdict):
    """One model's measures on one set of labelled decisions.

    `score` makes one, and the `scorecard` fixture gives one. Each measure, such as `accuracy` or
    `ece`, is a float with the ends of its 95% interval in `.low` and `.high`, and is computed when
    it is first read. One that the data cannot give is `Undefined`, and fails any comparison.

    Attributes
    ----------
    suite, condition, model : str
        What was scored.
    decisions, unanswered, out_of_scope : int
        The decisions with a gold label, those of them with no valid answer, and the others.
    exposed : bool
        Whether the model is declared to have been trained on this data.

    Examples
    --------
    >>> from pytest_decisiongate import score
    >>> card = score([0, 1, 1, 1], [0.1, 0.8, 0.7, 0.4])
    >>> card.accuracy
    0.7500 (0.3006 to 0.9544)
    >>> card.confusions()
    [Confusion(question='label', gold=1, predicted=0, decisions=1)]
    """

    _instead = "scorecard.accuracy >= 0.85"

    def __init__(self, subject: Subject, variants: Variants) -> None:
        self.subject, self.variants = subject, variants
        self.suite, self.condition, self.model = subject.suite, subject.condition, subject.model
        self.exposed = subject.exposed
        self.unavailable = variants.unavailable(subject.variant)
        self.table = subject.kept(getattr(variants, subject.variant))
        has_two_stages = subject.condition == WITHIN and not subject.parts
        groups = subject.references.get(GROUP) if has_two_stages else None
        self.first_stage = None if groups is None else groups.table
        self.decisions = int(self.table.is_labelled.sum())
        self.unanswered = int((self.table.is_labelled & ~self.table.is_answered).sum())
        self.out_of_scope = int(self.table.is_out_of_scope.sum())

    def __reduce__(self) -> tuple[type["Scorecard"], tuple[Subject, Variants]]:
        return Scorecard, (self.subject, self.variants)

    def __repr__(self) -> str:
        about = " ".join((self.suite, self.condition, self.model, *self.subject.qualifiers))
        return f"<Scorecard {about}>"

    def __str__(self) -> str:
        return str(_display().text(self))

    def _repr_pretty_(self, printer: Any, _: bool) -> None:
        printer.text(str(self))

    def _repr_html_(self) -> str:
        return str(_display().html(self))

    @cached_property
    def scaled(self) -> "Scorecard":
        """The same decisions at the temperature to deploy, as chosen on other rows.

        It is fitted on all traffic, out of scope included, and is 1 unless it helps.
        """
        return self._variant("scaled")

    @cached_property
    def tuned(self) -> "Scorecard":
        """With each label of a multi selected at a cut of its own, as chosen on other rows.

        The cuts are those with the best F1. `tuned.policy()` deploys them.
        """
        return self._variant("tuned")

    @cached_property
    def scaled_in_scope(self) -> "Scorecard":
        """As in papers: at a temperature from other in-scope rows, whether it helps or not."""
        return self._variant("scaled_in_scope")

    @cached_property
    def raw(self) -> "Scorecard":
        """The same decisions at temperature 1, where the model is served at another."""
        return self._variant("raw")

    @cached_property
    def composed(self) -> "Scorecard":
        """The questions that have a rule, as it decides them from the answers to the others."""
        if self.subject.composed:
            return self
        if self.subject.kind != "base":
            raise DecisionGateError(
                f"only the base condition is composed, and this is {self.condition}. Mark the "
                f'test with pytest.mark.suite("{self.suite}", condition="base").'
            )
        if not any(rule.name in self.table.questions for rule in self.subject.rules):
            raise DecisionGateError(
                f"no question of {self!r} has a rule to compose it. In suite.toml, a question "
                'gets one by rule = "package.module:function".'
            )
        variants = composed_variants(self.variants, self.subject.rules)
        return _with_enough_answers(Scorecard(replace(self.subject, composed=True), variants))

    def question(self, name: str) -> "Scorecard":
        """A scorecard of the question with this `name`."""
        if name not in self.table.questions:
            known = suggest(name, self.table.questions)
            raise DecisionGateError(f"suite {self.suite!r} has no question {name!r}. {known}")
        if self.table.questions == [name]:
            return _with_enough_answers(self)
        return self._part(Part("question", "question", frozenset([name])))

    def segment(self, column: str, value: object) -> "Scorecard":
        """A scorecard of the rows that have `value`, in any letter case, in a segment `column`."""
        if column not in self.table.segments:
            where = "given to score()" if self.subject.array_input else "in suite.toml"
            known = suggest(column, sorted(self.table.segments))
            raise DecisionGateError(f"{column!r} is not among the `segments` {where}. {known}")
        wanted, values = folded(str(value)), self.table.segments[column].distinct()
        if wanted not in values:
            known = suggest(wanted, sorted(values))
            raise DecisionGateError(f"no item has {value!r} as its {column}. {known}")
        return self._part(Part("segment", column, frozenset([wanted])))

    def without(self, ids: Iterable[object]) -> "Scorecard":
        """The same but for the items with these `ids`, such as `decisiongate overlap` finds."""
        if isinstance(ids, str):
            raise DecisionGateError("without() takes a list of item ids, and not one string.")
        known = self.subject.suite_ids or {id_ for id_, _ in self.variants.shipped.keys}
        left_out = frozenset(n if n in known else tidy(n) for n in map(str, ids)) - {""}
        if unknown := sorted(left_out.difference(known)):
            raise DecisionGateError(
                f"without() was given {len(unknown):,} of {len(left_out):,} ids that are not in "
                f"suite {self.suite!r}, such as {excerpt(unknown[0], 40)!r}. Its ids look like "
                f"{excerpt(min(known), 40)!r}."
            )
        if all(id_ in left_out for id_, _ in self.table.labelled.keys):
            raise DecisionGateError("without those items, no decision with a gold label is left.")
        return self._part(Part("without", "id", left_out))

    def label(self, name: object, *, question: str | None = None) -> labels.LabelScore:
        """The label with this `name` against all the others. Of several, name the `question`."""
        table = self._one_question(question, "a label").table.labelled
        known = [label for form in table.form.distinct() for label in form.labels]
        spellings = {folded(each): each for each in known} | {each: each for each in known}
        wanted = label_name(name)
        if (found := spellings.get(wanted, spellings.get(folded(wanted)))) is None:
            raise DecisionGateError(f"there is no label {name!r}. {suggest(wanted, known)}")
        return labels.LabelScore(found, self.as_given(found), table)

    def confusions(self) -> list[labels.Confusion]:
        """Each kind of mistake, the commonest first."""
        return [
            each._replace(gold=self.as_given(each.gold), predicted=self.as_given(each.predicted))
            for each in labels.confusions(self.table)
        ]

    def suspects(self) -> list[Suspect]:
        """The mistakes whose gold label deserves a second look, the likeliest error first."""
        return [
            each._replace(gold=self.as_given(each.gold), predicted=self.as_given(each.predicted))
            for each in self.subject.suspects_in(self.table)
        ]

    @property
    def latency_p50(self) -> float | Undefined:
        """The median seconds of an answered request."""
        return self._latency("latency_p50", 0.5)

    @property
    def latency_p95(self) -> float | Undefined:
        """The seconds within which 95% of the answered requests came back."""
        return self._latency("latency_p95", 0.95)

    @property
    def input_tokens(self) -> int | Undefined:
        """The total. A request with several questions is shared equally among them."""
        total = self._total("input_tokens")
        return total if isinstance(total, Undefined) else round(total)

    @property
    def output_tokens(self) -> int | Undefined:
        """The total, like `input_tokens`."""
        total = self._total("output_tokens")
        return total if isinstance(total, Undefined) else round(total)

    @property
    def cost(self) -> float | Undefined:
        """The total in US dollars, like `input_tokens`."""
        return self._total("cost")

    @property
    def cost_per_thousand(self) -> float | Undefined:
        """In US dollars, for a thousand decisions."""
        if isinstance(cost := self._total("cost", whole_requests=True), Undefined):
            return Undefined("cost_per_thousand", cost.reason)
        return 1000 * cost / sum(each.questions for each in self.table.usage.distinct())

    @property
    def truncated(self) -> int:
        """The decisions that were answered from a cut state, instruction or option."""
        return int(self.table.truncated.present.sum())

    @property
    def dropped(self) -> int:
        """The decisions that were answered without some part of their question."""
        return int(self.table.dropped.present.sum())

    @property
    def versions(self) -> list[str]:
        """The versions of the model that answered."""
        return sorted(self.table.version.distinct())

    @property
    def temperature(self) -> float | Undefined:
        """The one that calibrates the shipped probabilities on all traffic, or 1 if none helps."""
        if reason := self.variants.unavailable("scaled"):
            return Undefined("temperature", reason)
        if len(self.table.questions) > 1:
            return Undefined("temperature", "each question has its own; use .question(name)")
        temperatures = self.variants.temperatures(self.subject.variant)
        return temperatures.scaling(self.table.questions[0]).temperature

    def threshold(
        self,
        risk: float | None = 0.05,
        guarantee: float = 0.9,
        *,
        question: str | None = None,
        method: Method = "boundary",
        out_of_scope_share: float | None = None,
        max_false_acceptance: float | None = None,
        max_miss: Mapping[Any, float] | None = None,
    ) -> Threshold:
        """The lowest confidence at which one question's answers can be acted on.

        Parameters
        ----------
        risk : float or None
            The share of the accepted decisions that may be wrong.
        guarantee : float
            How certain that is, for traffic like these rows.
        question : str, optional
            Needed where there are several.
        method : {"boundary", "bonferroni", "empirical"}
            The last gives no guarantee.
        out_of_scope_share : float, optional
            The share of real traffic that is out of scope. Default: that of these rows.
        max_false_acceptance : float, optional
            The share of the out-of-scope traffic that may be accepted.
        max_miss : dict, optional
            For some labels, the share of their rows that may be accepted as something else.

        Returns
        -------
        Threshold
            It is false if there is none, and printing it says why.

        Examples
        --------
        >>> from pytest_decisiongate import score
        >>> card = score([1] * 90 + [0] * 10, [0.95] * 90 + [0.6] * 10)
        >>> card.threshold(risk=0.05).value
        0.95
        """
        part = self._one_question(question, "a threshold")
        rule = threshold.checked_rule(risk, guarantee, method, max_false_acceptance)
        if risk is None and max_false_acceptance is None:
            raise DecisionGateError("a threshold needs a risk, a max_false_acceptance or both.")
        (name,), table, scaling = part.table.questions, part.table, Scaling()
        if self.subject.variant == "raw":
            scaling = self.variants.undo_served_temperature
        elif self.subject.variant == "tuned":
            table = part.subject.kept(self.variants.cuts.for_certifying(name))
        elif self.subject.variant != "shipped":
            threshold.check_out_of_scope(table, out_of_scope_share, None)
            temperatures = self.variants.temperatures(self.subject.variant, out_of_scope_share)
            scaling, certifying = temperatures.for_certifying(name)
            table = part.subject.kept(certifying)
        threshold.check_out_of_scope(table, out_of_scope_share, max_false_acceptance)
        promised = by_label("max_miss", max_miss, self.table.options)[name]
        return Threshold(name, table, rule, out_of_scope_share, scaling, promised)

    def at(self, threshold: float, *, out_of_scope_share: float | None = None) -> Acceptance:
        """What a `threshold` that was chosen elsewhere accepts, and how much of that is wrong.

        `out_of_scope_share` is that of real traffic. Default: that of these rows.
        """
        self.require_variant()
        return Acceptance.at(threshold, self.table, out_of_scope_share)

    def risk_coverage(self, *, out_of_scope_share: float | None = None) -> list[CurvePoint]:
        """The coverage and the risk at each distinct confidence, from the highest down.

        `out_of_scope_share` is that of real traffic. Default: that of these rows.
        """
        self.require_variant()
        return threshold.curve(self.table, out_of_scope_share)

    def policy(
        self,
        risk: float | Literal["auto"] | None = "auto",
        guarantee: float = 0.9,
        *,
        method: Method = "boundary",
        out_of_scope_share: float | None = None,
        max_false_acceptance: float | None = None,
        max_miss: Mapping[Any, float] | None = None,
        max_risk: Mapping[Any, float] | None = None,
        costs: Mapping[str, Any] | None = None,
    ) -> Policy:
        """What to deploy: for each question, a rule that keeps all its promises together.

        `guarantee`, `method`, `out_of_scope_share`, `max_false_acceptance` and `max_miss` are those
        of `threshold`. What is given here adds to what suite.toml declares for a question, and goes
        before it. On `card.scaled`, the thresholds apply after the temperature.

        Parameters
        ----------
        risk : float, "auto" or None
            The share of the accepted decisions that may be wrong. "auto" is 0.05 for a question
            without costs, and no promise for one with costs.
        max_risk : dict, optional
            For some labels, the share of the accepted answers with that label that may be wrong.
        costs : dict, optional
            What a `"review"` and a `"mistake"` cost. `"missed"` and `"wrong"` may price the
            mistakes that miss a label, or wrongly give it, as in `{"missed": {"fraud": 200}}`. The
            policy then does what has the least expected cost, within its promises.

        Raises
        ------
        DecisionGateError
            If a promise cannot be certified. It says how many labels would do. Also if the model
            is blind to a label that has no `max_miss`, or no better than the commonest answer.

        Examples
        --------
        >>> from pytest_decisiongate import score
        >>> card = score([1] * 90 + [0] * 10, [0.95] * 90 + [0.6] * 10)
        >>> ruling = card.policy(risk=0.05).decide("label", [0.02, 0.98])
        >>> ruling.label, ruling.accepted
        (1, True)
        """
        limits = policies.Limits(risk, guarantee, method, out_of_scope_share, max_false_acceptance)
        terms = read_terms(self.table.options, max_miss, max_risk, costs)
        return policies.policy_of(self, policies.fit_questions(self, limits, terms))

    def plot(self, *, question: str | None = None) -> "Drawing":
        """A matplotlib figure: reliability, and risk against coverage. It needs matplotlib.

        Of several questions, name the `question`.
        """
        drawing: Drawing = _display().plot(self._one_question(question, "a plot"))
        return drawing

    def to_frame(self, backend: Literal["pandas", "polars"] | None = None) -> Any:
        """A data frame with a row for each decision.

        Its `backend` is by default that of the frame or Series that was scored, or else whichever
        of the two is installed.
        """
        return _display().frame(self, backend)

    def report(self, folder: str | os.PathLike[str]) -> Path:
        """Write the report that `--dg-report` writes into `folder`, and return its page's path."""
        return Path(_display().report(self, Path(folder)))

    def as_given(self, label: Any) -> Any:
        """Internal: a `label` in the type that `score` was given."""
        return self.subject.array_input.as_given(label) if self.subject.array_input else label

    def as_baseline(self) -> Baseline:
        """Internal: what the gate stores of it."""
        self.require_variant()
        return Baseline.of(self.table, self.suite, self.condition, self.model)

    def with_subject(self, **changes: Any) -> "Scorecard":
        """Internal: the same decisions, with `changes` to its `Subject`."""
        return Scorecard(replace(self.subject, **changes), self.variants)

    def compact(self) -> "Scorecard":
        """Internal: with only what comparing it to other conditions and models needs."""
        references = {name: each.compact() for name, each in self.subject.references.items()}
        subject = replace(self.subject, references=references, rules=(), suite_ids=None)
        return Scorecard(subject, Variants(self.variants.shipped.compact()))

    def require_variant(self) -> None:
        """Internal: raises if this variant of the probabilities cannot be had."""
        if self.unavailable:
            raise DecisionGateError(f"{self.unavailable}.")

    def _variant(self, variant: Variant) -> "Scorecard":
        if variant != self.subject.variant != "shipped" and "tuned" in (
            variant,
            self.subject.variant,
        ):
            raise DecisionGateError(
                f".{self.subject.variant} and .{variant} cannot be combined, as the cuts are for "
                "the probabilities that the model returns. Use one of them."
            )
        return Scorecard(replace(self.subject, variant=variant), self.variants)

    def _part(self, part: Part) -> "Scorecard":
        return _with_enough_answers(self.with_subject(parts=(*self.subject.parts, part)))

    def _one_question(self, name: str | None, what: str) -> "Scorecard":
        self.require_variant()
        names = self.table.questions
        if name is None and len(names) > 1:
            raise DecisionGateError(
                f"{what} is for one question, so pass question=. Choose from: {names}."
            )
        return self.question(names[0] if name is None else name)

    def _latency(self, name: str, quantile: float) -> float | Undefined:
        """A refusal's time is no answer's latency."""
        seconds = [each.seconds for each in self.table.usage.distinct() if each.answered]
        if not seconds or None in seconds:
            return Undefined(name, _NOT_REPORTED)
        return float(np.quantile(np.array(seconds), quantile))

    def _total(self, amount: Amount, *, whole_requests: bool = False) -> float | Undefined:
        """One that lacks some answered requests would be too low. A refusal may be billed."""
        usage, width = self.table.usage, len(self.table.question.values)
        asked = np.unique((usage.codes * width + self.table.question.codes)[usage.present])
        parts = []
        for code, questions in zip(*np.unique(asked // width, return_counts=True), strict=True):
            request = usage.values[code]
            if (whole := getattr(request, amount)) is None and request.answered:
                return Undefined(amount, _NOT_REPORTED)
            # A rule needs the answers to the other questions, so it costs the whole request.
            part = 1 if whole_requests or self.subject.composed else questions / request.questions
            parts += [(whole or 0) * part] if whole or request.answered else []
        return math.fsum(parts) if parts else Undefined(amount, _NOT_REPORTED)


_NOT_REPORTED = "the model did not report it for every answer"


def _with_enough_answers(card: Scorecard) -> Scorecard:
    require_answers(card, card.subject.max_unanswered)
    return card


def _display() -> ModuleType:
    """The one import that points up the layers, made only when a scorecard is shown."""
    from pytest_decisiongate.report import display

    return display
