"""The measures of one model on one condition."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

from pytest_decisiongate.analysis import failures
from pytest_decisiongate.analysis.arms import Arm, Arms
from pytest_decisiongate.analysis.composition.arms import ComposedArms
from pytest_decisiongate.analysis.decisions import Decision
from pytest_decisiongate.analysis.estimates import ESTIMATES, NotDefined
from pytest_decisiongate.analysis.measure import Figure, Measure, NoVerdict, Undefined
from pytest_decisiongate.analysis.rows import share
from pytest_decisiongate.analysis.stress import hierarchy
from pytest_decisiongate.analysis.stress.flips import Flips, flip_rate, flipped
from pytest_decisiongate.analysis.stress.sheet import Sheet
from pytest_decisiongate.analysis.threshold import (
    Acceptance,
    Threshold,
    check_out_of_scope,
    checked_rule,
)
from pytest_decisiongate.analysis.usage import USAGE, usage
from pytest_decisiongate.core.answer import Answer
from pytest_decisiongate.core.distribution import Scaling
from pytest_decisiongate.core.errors import DecisionGateError, suggest
from pytest_decisiongate.core.text import digest, excerpt, to_json
from pytest_decisiongate.stats.thresholds import Method, Rule
from pytest_decisiongate.suites.labels import folded, tidy
from pytest_decisiongate.suites.question_rule import QuestionRule
from pytest_decisiongate.suites.stress.hierarchy import WITHIN


@dataclass(frozen=True)
class Subject:
    """What a scorecard is about."""

    suite: str
    condition: str
    model: str
    sampled_from: int | None = None
    """The size of the whole condition, if the run was limited to a sample of it."""
    arm: Arm = "shipped"
    part: tuple[str, ...] = ()
    """The steps from the whole scorecard to this one, such as `question=team`."""
    kind: str = "base"
    exposed: bool = False
    """Whether the model is declared to have been trained on the suite's data."""
    sheets: Mapping[str, Sheet] = field(default_factory=dict)
    """For a stress condition, its own rows and those that it is held against, by condition."""
    rules: Callable[[], Sequence[QuestionRule]] = tuple
    """Gives the suite's rules, and is called only where they are needed, as it imports them."""
    composed: bool = False
    computed_gold: bool = False
    suite_ids: Collection[str] | None = None
    """Every id of the suite, of which a condition or a sample may have only some."""
    left_out: frozenset[str] = frozenset()

    @property
    def left_out_digest(self) -> str:
        return digest(to_json(sorted(self.left_out)), 6)

    @property
    def qualifiers(self) -> tuple[str, ...]:
        steps = self.part if self.arm == "shipped" else (self.arm, *self.part)
        return ("composed", *steps) if self.composed else steps


class CurvePoint(NamedTuple):
    threshold: float
    coverage: float
    risk: float


class Scorecard(NoVerdict):
    """Members without a leading underscore are public, and so are `ESTIMATES` and `USAGE`.

    docs/measures.md and docs/thresholds.md define them.
    """

    _instead = "scorecard.accuracy >= 0.85"

    def __init__(
        self,
        subject: Subject,
        arms: Arms,
        vet: Callable[["Scorecard"], None] = lambda _: None,
        keep: Callable[[Decision], bool] | None = None,
    ) -> None:
        """`vet` sees each part that a user asks for, and raises if that part is no evidence."""
        self._subject, self._arms, self._vet, self._keep = subject, arms, vet, keep
        self._unavailable = arms.unavailable(subject.arm)
        whole = arms.decisions(subject.arm)
        self._decisions = whole.where(keep) if keep else whole
        self._scored = self._decisions.in_scope
        self.suite, self.condition, self.model = subject.suite, subject.condition, subject.model
        self.exposed = subject.exposed
        self.decisions = len(self._scored)
        self.unanswered = len(self._scored) - len(self._scored.answered)
        self.out_of_scope = len(self._decisions.out_of_scope)

    def __repr__(self) -> str:
        about = " ".join((self.suite, self.condition, self.model, *self._subject.qualifiers))
        return f"<Scorecard {about}>"

    def __getattr__(self, name: str) -> Any:
        """Each figure is computed when it is first read."""
        if name in ESTIMATES:
            vars(self)[name] = self._estimate(name)
        elif name in USAGE:
            vars(self)[name] = usage(name, self._answers, self._shares)
        else:
            public = [each for each in dir(self) if not each.startswith("_")]
            raise AttributeError(f"a scorecard has no {name!r}. {suggest(name, public)}")
        return vars(self)[name]

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *ESTIMATES, *USAGE})

    @cached_property
    def scaled(self) -> "Scorecard":
        return self._arm("scaled")

    @cached_property
    def raw(self) -> "Scorecard":
        return self._arm("raw")

    @property
    def composed(self) -> "Scorecard":
        """The questions that have a rule, as it decides them from the answers to the others."""
        return self._vetted(self._composed)

    def question(self, name: str) -> "Scorecard":
        if name not in self._decisions.questions:
            known = suggest(name, self._decisions.questions)
            raise DecisionGateError(f"suite {self.suite!r} has no question {name!r}. {known}")
        return self._vetted(self._question(name))

    def segment(self, column: str, value: object) -> "Scorecard":
        columns = {name for each in self._decisions for name in each.item.segments}
        if column not in columns:
            raise DecisionGateError(
                f"{column!r} is not among the `segments` in the suite.toml of {self.suite!r}. "
                + suggest(column, sorted(columns))
            )
        wanted = folded(str(value))
        values = {d.item.segments[column] for d in self._decisions if column in d.item.segments}
        if wanted not in values:
            known = suggest(wanted, sorted(values))
            raise DecisionGateError(f"no item has {value!r} as its {column}. {known}")
        return self._vetted(self._segment(column, wanted))

    def without(self, ids: Iterable[object]) -> "Scorecard":
        """The same but for these items, such as those that `decisiongate overlap` found."""
        if isinstance(ids, str):
            raise DecisionGateError("without() takes a list of item ids, and not one string.")
        left_out = {tidy(str(each)) for each in ids} - {""}
        known = self._subject.suite_ids or {each.item.id for each in self._arms.shipped}
        if unknown := sorted(left_out.difference(known)):
            raise DecisionGateError(
                f"without() was given {len(unknown):,} of {len(left_out):,} ids that are not in "
                f"suite {self.suite!r}, such as {excerpt(unknown[0], 40)!r}. Its ids look like "
                f"{excerpt(min(known), 40)!r}."
            )
        if all(each.item.id in left_out for each in self._scored):
            raise DecisionGateError("without those items, no decision with a gold label is left.")
        part = self._part("items left out", lambda each: each.item.id not in left_out)
        part._subject = replace(part._subject, left_out=self._subject.left_out | left_out)
        return self._vetted(part)

    def label(self, name: str, *, question: str | None = None) -> failures.LabelScore:
        """One label against all the others."""
        decisions = self._one_question(question, "a label")._scored
        labels = {folded(label): label for each in decisions for label in each.options}
        if folded(str(name)) not in labels:
            raise DecisionGateError(
                f"there is no label {name!r}. {suggest(str(name), labels.values())}"
            )
        return failures.LabelScore(labels[folded(str(name))], decisions)

    def confusions(self) -> list[failures.Confusion]:
        """Each kind of mistake, the commonest first."""
        return failures.confusions(self._decisions)

    def suspects(self) -> list[failures.Suspect]:
        """The confident mistakes, the likeliest label error first."""
        return [] if self._subject.computed_gold else failures.suspects(self._decisions)

    @cached_property
    def flips(self) -> Figure:
        """The share of the answers that differ from those of the condition's reference."""
        sheet = self._subject.sheets.get(self.condition)
        own = {(each.item.id, each.question) for each in self._decisions}
        rows = [row for row in sheet.rows if row.key in own] if sheet else []
        if (rate := flip_rate(rows, self._flipped)) is None:
            reason = "it needs answers to a naming, reorder or retest condition and its reference"
            return Undefined("flips", reason)
        return rate

    @cached_property
    def hierarchical_accuracy(self) -> Figure:
        is_whole = self.condition == WITHIN and not self._keep
        rows = hierarchy.two_stages(self._subject.sheets) if is_whole else []
        if (rate := share(rows, lambda row: row.correct)) is None:
            return Undefined("hierarchical_accuracy", f"it is on the whole scorecard of {WITHIN}")
        return rate

    @property
    def cost_per_thousand(self) -> float | Undefined:
        """In US dollars, for a thousand decisions."""
        if isinstance(cost := usage("cost", self._answers), Undefined):
            return Undefined("cost_per_thousand", cost.reason)
        return 1000 * cost / sum(len(answer.questions) for answer in self._answers)

    @property
    def truncated(self) -> int:
        """The decisions that were answered from a cut state, instruction or option."""
        return sum(bool(each.truncated) for each in self._decisions)

    @property
    def dropped(self) -> int:
        """The decisions that were answered without some part of their question."""
        return sum(bool(each.dropped) for each in self._decisions)

    @cached_property
    def versions(self) -> list[str]:
        return sorted({answer.version for answer in self._answers if answer.version})

    @property
    def temperature(self) -> float | Undefined:
        """The one that calibrates the shipped probabilities."""
        if reason := self._arms.unavailable("scaled"):
            return Undefined("temperature", reason)
        if len(self._decisions.questions) > 1:
            return Undefined("temperature", "each question has its own; use .question(name)")
        return self._arms.scaling(self._decisions.questions[0]).temperature

    def threshold(
        self,
        risk: float | None = 0.05,
        guarantee: float = 0.9,
        *,
        question: str | None = None,
        method: Method = "boundary",
        out_of_scope_share: float | None = None,
        max_false_acceptance: float | None = None,
    ) -> Threshold:
        """The lowest confidence at which one question's answers can be acted on."""
        part = self._one_question(question, "a threshold")
        rule = checked_rule(risk, guarantee, method, max_false_acceptance)
        return part._threshold(rule, out_of_scope_share)

    def at(self, threshold: float, *, out_of_scope_share: float | None = None) -> Acceptance:
        """What a threshold that was chosen elsewhere accepts."""
        self._require_arm()
        if not 0 <= threshold <= 1:
            raise DecisionGateError(f"a threshold is a confidence from 0 to 1, not {threshold!r}.")
        check_out_of_scope(self._decisions, out_of_scope_share, None)
        return Acceptance(threshold, self._decisions.traffic(out_of_scope_share))

    def risk_coverage(self, *, out_of_scope_share: float | None = None) -> list[CurvePoint]:
        """One point for each distinct confidence, from the highest down."""
        self._require_arm()
        check_out_of_scope(self._decisions, out_of_scope_share, None)
        sweep = self._decisions.traffic(out_of_scope_share).sweep
        columns = sweep.cuts.tolist(), sweep.coverage.tolist(), sweep.risk.tolist()
        return [CurvePoint(*point) for point in zip(*columns, strict=True)]

    def _threshold(self, rule: Rule, share: float | None) -> Threshold:
        """Of a scorecard with one question."""
        self._require_arm()
        (question,) = self._decisions.questions
        scaling, decisions = Scaling(), self._decisions
        if self._subject.arm == "raw":
            scaling = self._arms.undo_served_temperature
        elif self._subject.arm == "scaled":
            scaling, decisions = self._arms.for_certifying(question)
            decisions = decisions.where(self._keep) if self._keep else decisions
        check_out_of_scope(decisions, share, rule.false_acceptance)
        return Threshold(question, decisions, rule, share, scaling)

    @cached_property
    def _flipped(self) -> Flips:
        return flipped(self.condition, self._subject.sheets) if self._subject.sheets else {}

    def _estimate(self, name: str) -> Figure:
        if self._unavailable:
            return Undefined(name, self._unavailable)
        try:
            return Measure.of(ESTIMATES[name](self._decisions))
        except NotDefined as reason:
            return Undefined(name, str(reason))

    def _require_arm(self) -> None:
        if self._unavailable:
            raise DecisionGateError(f"{self._unavailable}.")

    @cached_property
    def _answers(self) -> list[Answer]:
        """One for each request: items with the same request share an answer."""
        return list({id(each.answer): each.answer for each in self._decisions}.values())

    @cached_property
    def _shares(self) -> list[float] | None:
        """How much of each answer's request is here. A rule needs the whole of it."""
        if self._subject.composed or not self._keep:
            return None
        asked = Counter(
            n for n, _ in {(id(each.answer), each.question) for each in self._decisions}
        )
        return [asked[id(answer)] / len(answer.questions) for answer in self._answers]

    @cached_property
    def _composed(self) -> "Scorecard":
        if self._subject.composed:
            return self
        if self._subject.kind != "base":
            raise DecisionGateError(
                f"only the base condition is composed, and this is {self.condition}. Mark the "
                f'test with pytest.mark.suite("{self.suite}", condition="base").'
            )
        rules = self._subject.rules()
        if not any(rule.name in self._decisions.questions for rule in rules):
            raise DecisionGateError(
                f"no question of {self!r} has a rule to compose it. In suite.toml, a question "
                'gets one by rule = "package.module:function".'
            )
        subject = replace(self._subject, composed=True)
        return Scorecard(subject, ComposedArms(self._arms, rules), self._vet, self._keep)

    def _arm(self, arm: Arm) -> "Scorecard":
        return Scorecard(replace(self._subject, arm=arm), self._arms, self._vet, self._keep)

    def _part(self, step: str, keep: Callable[[Decision], bool]) -> "Scorecard":
        subject = replace(self._subject, part=(*self._subject.part, step))
        kept = self._keep or (lambda _: True)
        return Scorecard(subject, self._arms, self._vet, lambda each: kept(each) and keep(each))

    def _question(self, name: str) -> "Scorecard":
        if self._decisions.questions == [name]:
            return self
        return self._part(f"question={name}", lambda each: each.question == name)

    def _segment(self, column: str, value: str) -> "Scorecard":
        return self._part(f"{column}={value}", lambda each: each.item.segments.get(column) == value)

    def _one_question(self, name: str | None, what: str) -> "Scorecard":
        self._require_arm()
        names = self._decisions.questions
        if name is None and len(names) > 1:
            raise DecisionGateError(
                f"{what} is for one question, so pass question=. Choose from: {names}."
            )
        return self.question(names[0] if name is None else name)

    def _vetted(self, part: "Scorecard") -> "Scorecard":
        self._vet(part)
        return part
