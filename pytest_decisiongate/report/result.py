"""A run's result: what a process gathers, what a worker sends, and `scorecards.json`.

docs/formats.md describes each member. This imports no statistics, as a run needs it before them.
"""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, PrivateAttr

from pytest_decisiongate.core.question import Label
from pytest_decisiongate.core.text import shown_cut
from pytest_decisiongate.report.folder import NEWEST_FORMATS, SCORECARDS

if TYPE_CHECKING:
    from pytest_decisiongate.report.inputs import CheckInputs, ScorecardInputs
    from pytest_decisiongate.report.notices import Notice
    from pytest_decisiongate.scoring.scorecard import Scorecard
    from pytest_decisiongate.studies.costs import DecisionCosts

Key = tuple[str, str, str]
"""A suite, a condition and a model."""
Outcome = Literal["passed", "failed", "skipped"]
_LAST_SUMMARIES = {"findings": 1, "comparison": 2}


class Stored(BaseModel):
    # A later release may add members within a format, and writing the file again must keep them.
    model_config = ConfigDict(extra="allow", defer_build=True)

    def as_json(self) -> dict[str, Any]:
        """A member that was never given is left out."""
        return self.model_dump(exclude_unset=True)


class Interval(Stored):
    value: float
    low: float
    high: float


class Measured(Stored):
    measures: dict[str, Interval | None]


class RawRecord(Measured):
    unavailable: str | None


class Counted(Measured):
    decisions: int
    unanswered: int
    out_of_scope: int


class LabelRecord(Stored):
    support: int
    precision: float | None
    recall: float | None
    f1: float


class Decode(Stored):
    at_least: float
    if_none: str


class QuestionRecord(Counted):
    type: str
    decode: Decode | None
    temperature: float | None
    labels: dict[str, LabelRecord]


class AcceptanceRecord(Measured):
    threshold: float | None
    coverage: float | None
    out_of_scope_share: float
    risk_bound: float | None


class PolicyRecord(Stored):
    """What a suite declares for a question, in the form that `Scorecard.policy` takes."""

    risk: float | None
    max_miss: dict[str, float]
    max_risk: dict[str, float]
    costs: dict[str, Any] | None
    acts: bool


class ThresholdRecord(AcceptanceRecord):
    question: str
    risk: float
    guarantee: float | None
    method: str
    sample_coverage: float | None
    labels_needed: int | None
    statement: str
    blind_spots: str | None = None
    balanced: bool = False
    """Whether it is for traffic with every label equally common."""
    in_scope_only: "ThresholdRecord | None" = None
    empirical: "ThresholdRecord | None" = None
    option_alone: AcceptanceRecord | None = None
    policy: PolicyRecord | None = None
    """If set, the figures and the statement are of that policy, and there is no threshold."""

    @property
    def acts(self) -> bool:
        return self.policy.acts if self.policy else self.threshold is not None

    @property
    def shown(self) -> str:
        return "policy" if self.policy and self.acts else shown_cut(self.threshold)


class Mistake(Stored):
    question: str
    gold: Label | None
    predicted: Label | None


class ConfusionRecord(Mistake):
    decisions: int


class SuspectRecord(Mistake):
    id: str
    confidence: float
    state: str


class Listed(Mistake):
    id: str
    confidence: float | None
    state: str
    top: list[tuple[str, float]]
    unanswered: str | None
    accepted: bool = False
    """By the threshold or the policy to deploy."""
    is_suspect: bool = False
    before: "Earlier | None" = None


class Earlier(Stored):
    """A decision's answer in the baseline."""

    predicted: Label | None
    """None if it was unanswered, or the baseline does not say."""
    confidence: float | None
    answered: bool


class Listing(Stored):
    count: int
    listed: list[Listed]


class Unseen(Stored):
    decisions: int
    parts: dict[str, int]


class UsageRecord(Stored):
    latency_p50: float | None
    latency_p95: float | None
    input_tokens: int | None
    output_tokens: int | None
    cost: float | None
    cost_per_thousand: float | None


class BinRecord(Stored):
    decisions: int
    confidence: float
    accuracy: float
    low: float
    high: float


class PointRecord(Stored):
    threshold: float
    accepted: int
    wrong: int
    coverage: float
    risk: float
    false_acceptance: float | None


class Curves(Stored):
    reliability: dict[str, list[BinRecord]]
    risk_coverage: dict[str, list[PointRecord]]


class Reused(Stored):
    answers: int
    cost: float | None
    oldest: float


class Origin(Stored):
    model: str
    seed: int
    items: str
    training: str | None
    downloads: dict[str, str]


class About(Stored):
    suite: str
    condition: str
    model: str

    @property
    def key(self) -> Key:
        return self.suite, self.condition, self.model


class ScorecardRecord(Counted, About):
    kind: str
    exposed: bool
    computed_gold: bool
    scaled: Measured
    raw: RawRecord
    thresholds: list[ThresholdRecord]
    questions: dict[str, QuestionRecord]
    segments: dict[str, dict[str, Counted]]
    confusions: list[ConfusionRecord]
    suspects: list[SuspectRecord]
    warnings: list[str]
    items: int
    sampled_from: int | None
    versions: list[str]
    adjusted_sums: int
    unanswered_reasons: dict[str, int]
    truncated: Unseen
    dropped: Unseen
    usage: UsageRecord
    effective_decisions: int | None = None
    """If the figures are weighted, how many equal decisions theirs are worth."""
    scaled_in_scope: Measured | None = None
    """A report without it has these figures as its `scaled`."""
    figures: Curves | None = None
    misses: Listing | None = None
    other_errors: Listing | None = None
    """Those that are wrong to act on, and no miss: out of scope, or changed by a policy's costs."""
    # Each source of answers knows only some of these.
    learns: bool = False
    cross_fitted: bool = False
    training_rows_left_out: int = 0
    unverified: int = 0
    unmatched: int = 0
    unknown_picks: dict[str, int] = {}
    reading: list[str] = []
    escalated: float | None = None
    reused: Reused | None = None
    cost_basis: str | None = None
    origin: Origin | None = None


Cell = Interval | str | int | float | None


class TableRecord(Stored):
    title: str
    columns: list[str]
    rows: list[list[Cell]]
    decimals: int = 3
    heatmap: bool = False
    detail: bool = False
    name: str = ""
    subject: str = ""


class Advice(Stored):
    model: str | None
    name: str
    text: str
    quotes: list[str] = []
    """The names of the model's findings that it gives as its reason."""


class SummaryRecord(Stored):
    suite: str
    model: str | None
    kind: str
    tables: list[TableRecord] = []
    findings: dict[str, str] = {}
    notes: list[str] = []
    note_kinds: list[str] = []
    advice: list[Advice] = []

    @property
    def key(self) -> tuple[int, str, str, str]:
        return _LAST_SUMMARIES.get(self.kind, 0), self.suite, self.kind, self.model or ""


class MeasureChange(Stored):
    measure: str
    question: str | None
    before: float
    after: float
    low: float
    high: float
    p_value: float
    regressed: bool


class NamedChange(MeasureChange):
    name: str
    test: str
    label: str | None
    threshold: float | None
    decisions: int | None
    place: str | None = None


class ChangeRecord(About):
    part: list[str]
    status: Literal["passed", "regressed", "inconclusive"]
    headline: str
    notes: list[str]
    measures: list[MeasureChange]
    other_regressions: list[NamedChange] = []
    lost: list[tuple[str, str]] = []
    gained: list[tuple[str, str]] = []
    baseline: str | None = None
    left_out_digest: str = ""
    command: str | None = None
    """The one that accepts a run which did not pass."""
    now_wrong: Listing | None = None
    now_right: Listing | None = None


class Gate(Stored):
    test: str
    outcome: Outcome
    reason: str | None = None
    """Why it did not pass. It quotes no state."""


class RequiredMiss(About):
    missed: int
    required: int
    ids: list[str]
    """The first few that were missed."""


class Stop(Stored):
    model: str
    reason: str


class Resampling(Stored):
    seed: int
    replicates: int
    method: int


class AdapterCheck(NamedTuple):
    check: str
    status: Literal["ok", "FAULT", "unproven"]
    text: str


@dataclass
class Unwritten:
    """What the processes of a run tell each other, and `scorecards.json` leaves out."""

    has_evals: bool = False
    problem: str | None = None
    """A mistake that kept the run from starting."""
    notices: "list[Notice]" = field(default_factory=list)
    gates_selected: set[str] = field(default_factory=set)
    decision_lines: dict[Key, list[str]] = field(default_factory=dict)
    inputs: "dict[Key, ScorecardInputs]" = field(default_factory=dict)
    """With the next three, what goes into `verification.json`."""
    required: "dict[Key, ScorecardInputs]" = field(default_factory=dict)
    rules: dict[str, list[dict[str, Any]]] = field(default_factory=dict)
    checks: "list[CheckInputs]" = field(default_factory=list)
    compared: "dict[Key, Scorecard]" = field(default_factory=dict)
    """Those that comparisons and the summaries of stress need."""
    costs: "dict[Key, DecisionCosts]" = field(default_factory=dict)
    advice: dict[tuple[str, str, str], Advice] = field(default_factory=dict)
    """By suite, model and name."""
    model_flags: dict[str, list[str]] = field(default_factory=dict)
    """By model, what names it and its stored answers to a command. A fixture's model has none."""
    spent: dict[int, float] = field(default_factory=dict)
    """By process."""
    conformance: dict[tuple[str, int], AdapterCheck] = field(default_factory=dict)
    """By model, and the check's place among them all."""


class RunResult(Stored):
    format: int = NEWEST_FORMATS[SCORECARDS]
    scorecards: list[ScorecardRecord] = []
    summaries: list[SummaryRecord] = []
    recorded: list[str] = []
    new_baselines: list[About] = []
    changes: list[ChangeRecord] = []
    gates: list[Gate] = []
    required_misses: list[RequiredMiss] = []
    stopped: list[Stop] = []
    exit_status: int | None = None
    report_text: bool = True
    written: str | None = None
    packages: dict[str, str] = {}
    resampling: Resampling | None = None
    decisions_sha256: str | None = None
    verification_sha256: str | None = None
    _unwritten: Unwritten = PrivateAttr(default_factory=Unwritten)

    def model_post_init(self, _: Any, /) -> None:
        self.model_fields_set.update(RunResult.model_fields)  # These are written even if empty.

    @property
    def unwritten(self) -> Unwritten:
        return self._unwritten

    def why_stopped(self, model: str) -> str | None:
        return next((each.reason for each in self.stopped if each.model == model), None)

    def stop(self, model: str, reason: str) -> None:
        self.stopped.append(Stop(model=model, reason=reason))

    def merge(self, other: "RunResult") -> None:
        for name in ("scorecards", "summaries", "changes", "required_misses", "stopped"):
            getattr(self, name)[:0] = getattr(other, name)
        for name, theirs in vars(other.unwritten).items():
            ours = getattr(self.unwritten, name)
            if isinstance(ours, dict | set):
                ours = theirs | ours
            elif isinstance(ours, list):
                ours = theirs + ours
            setattr(self.unwritten, name, ours or theirs)

    def put_in_order(self) -> None:
        """The same whichever worker ran what. Of two entries on one thing, the later is kept."""
        changes = {
            (c.model, c.suite, c.condition != "base", c.condition, *c.part, c.left_out_digest): c
            for c in self.changes
        }
        self.changes = _by_key(changes)
        self.scorecards = _by_key({each.key: each for each in self.scorecards})
        self.summaries = _by_key({each.key: each for each in self.summaries})
        self.required_misses = _by_key({each.key: each for each in self.required_misses})
        self.stopped = _by_key({each.model: each for each in self.stopped})


def _by_key(entries: dict[Any, Any]) -> list[Any]:
    return [entries[key] for key in sorted(entries)]
