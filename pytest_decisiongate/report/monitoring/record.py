"""The JSON of `decisiongate monitor`. It has no text or id of any request."""

from collections.abc import Sequence

from pytest_decisiongate.report.findings import sentence
from pytest_decisiongate.report.monitoring.text import (
    headline,
    notes_on,
    question_sentences,
)
from pytest_decisiongate.report.result import Interval, Stored
from pytest_decisiongate.scoring.figures import Figure, Measure
from pytest_decisiongate.stats import drift
from pytest_decisiongate.studies.monitoring.monitor import Monitoring, QuestionStatus
from pytest_decisiongate.studies.monitoring.periods import Period
from pytest_decisiongate.studies.monitoring.promises import PromiseStatus, Status

FORMAT = 1
_QUANTILES = (0.05, 0.1, 0.25, 0.5, 0.75)
_MOST_ANSWERS = 20


class PromiseRecord(Stored):
    figure: str
    label: str | None
    promised: float
    status: Status
    rate: Interval | None
    periods: list[str]
    """Those that `rate` is of. If it is broken, it has been since about the first."""
    events: int
    rows: int
    blank: int
    rules_out: float | None
    labels_needed: int | None
    by_period: list[Interval | None]


class PeriodRecord(Stored):
    log: str
    decisions: int
    coverage: float | None
    unanswered_share: float | None
    confidence: dict[str, float]
    """By quantile. No answer counts as 0."""
    mix: dict[str, float]
    alarms: dict[str, str]


class QuestionRecord(Stored):
    question: str
    status: Status
    drifted: bool
    risk: Interval | None
    statements: list[str]
    promises: list[PromiseRecord]
    expected_coverage: float
    expected_mix: dict[str, float]
    periods: list[PeriodRecord]


class LogRecord(Stored):
    log: str
    lines: int
    damaged: int
    versions: dict[str, int]


class MonitoringRecord(Stored):
    format: int
    headline: str
    next_step: str | None = None
    next_command: str | None = None
    model: str
    suite: str
    status: Status
    drifted: bool
    exit_code: int
    questions: list[QuestionRecord]
    logs: list[LogRecord]
    notes: list[str]


def monitoring_record(found: Monitoring) -> MonitoringRecord:
    logs = [
        LogRecord(
            log=each.name,
            lines=each.tally.lines,
            damaged=each.tally.damage.count,
            versions=dict(each.tally.versions.most_common(_MOST_ANSWERS)),
        )
        for each in found.periods
    ]
    return MonitoringRecord(
        format=FORMAT,
        headline=headline(found),
        model=found.policy.promise.model,
        suite=found.policy.promise.suite,
        status=found.status,
        drifted=found.drifted,
        exit_code=found.exit_code,
        questions=[_question(found, each) for each in found.questions],
        logs=logs,
        notes=list(notes_on(found)),
    )


def _question(found: Monitoring, status: QuestionStatus) -> QuestionRecord:
    evidence = found.policy.questions[status.question].evidence
    return QuestionRecord(
        question=status.question,
        status=status.status,
        drifted=status.drifted,
        risk=_interval(status.risk),
        statements=list(question_sentences(found, status)),
        promises=[_promise(each, found.periods) for each in status.promises],
        expected_coverage=evidence.sample_coverage,
        expected_mix=evidence.mix,
        periods=[_period(each, status.question) for each in found.periods],
    )


def _promise(promise: PromiseStatus, periods: Sequence[Period]) -> PromiseRecord:
    estimate, each_period = promise.estimate, map(promise.by_period.get, range(len(periods)))
    return PromiseRecord(
        figure=promise.figure,
        label=promise.label,
        promised=promise.promised,
        status=promise.status,
        rate=_interval(estimate.rate),
        periods=[periods[n].name for n in estimate.periods],
        events=estimate.events,
        rows=estimate.rows,
        blank=estimate.blank,
        rules_out=promise.tolerated if promise.is_ruled_out else None,
        labels_needed=promise.labels_needed,
        by_period=[_interval(each.rate) if each else None for each in each_period],
    )


def _period(period: Period, question: str) -> PeriodRecord:
    counts = period.counts[question]
    size, below = counts.decisions, counts.shares_below
    return PeriodRecord(
        log=period.name,
        decisions=size,
        coverage=counts.coverage if size else None,
        unanswered_share=counts.unanswered / size if size else None,
        confidence={f"{each:g}": drift.quantile(below, each) for each in _QUANTILES if size},
        mix={label: n / size for label, n in counts.answers.most_common(_MOST_ANSWERS)},
        alarms={each.kind: sentence(each) for each in period.alarms[question]},
    )


def _interval(figure: Figure) -> Interval | None:
    if isinstance(figure, Measure):
        return Interval(value=float(figure), low=figure.low, high=figure.high)
    return None
