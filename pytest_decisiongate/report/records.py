"""Scorecards, summaries and verdicts as `scorecards.json` holds them."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from typing import Any

import numpy as np

from pytest_decisiongate.core.text import excerpt
from pytest_decisiongate.report import listings
from pytest_decisiongate.report.blind_spots import blind_spots_text
from pytest_decisiongate.report.explanations import headline, name_of, notes_on, regressions
from pytest_decisiongate.report.findings import by_name, sentence, threshold_statement
from pytest_decisiongate.report.result import (
    About,
    AcceptanceRecord,
    BinRecord,
    ChangeRecord,
    ConfusionRecord,
    Counted,
    Curves,
    Decode,
    Interval,
    LabelRecord,
    MeasureChange,
    Measured,
    NamedChange,
    PointRecord,
    PolicyRecord,
    QuestionRecord,
    RawRecord,
    RequiredMiss,
    ScorecardRecord,
    SummaryRecord,
    SuspectRecord,
    TableRecord,
    ThresholdRecord,
    Unseen,
    UsageRecord,
)
from pytest_decisiongate.scoring import labels
from pytest_decisiongate.scoring.changes import Change
from pytest_decisiongate.scoring.column import Column
from pytest_decisiongate.scoring.curves import reliability_bins, risk_curve
from pytest_decisiongate.scoring.decisions import Decisions
from pytest_decisiongate.scoring.figures import Measure, Undefined
from pytest_decisiongate.scoring.gate import Verdict
from pytest_decisiongate.scoring.measures import GATED, MEASURES
from pytest_decisiongate.scoring.policies import Limits, declared_fits
from pytest_decisiongate.scoring.question_fit import QuestionFit
from pytest_decisiongate.scoring.scorecard import Scorecard
from pytest_decisiongate.scoring.settings import Settings
from pytest_decisiongate.scoring.threshold import Acceptance
from pytest_decisiongate.studies.stress import SUMMARIES
from pytest_decisiongate.studies.summary import Summary

_OF_SEGMENTS = ("accuracy", "ece", "brier", "unanswered_share")
_ECES = ("ece", "traffic_ece")
_ACROSS_CONDITIONS = ("flips", "hierarchical_accuracy")
_ACCEPTANCE = (
    "coverage",
    "realised_risk",
    "in_scope_coverage",
    "in_scope_risk",
    "false_acceptance",
)
_COMMONEST = 20
_MOST_POINTS, _FEWEST_POINTS, _POINTS_A_SCORECARD = 100, 20, 600


def scorecard_record(
    card: Scorecard,
    settings: Settings,
    provenance: Mapping[str, Any] | None = None,
    *,
    whole: bool = True,
) -> ScorecardRecord:
    """Unless `whole`, it leaves out the costlier members that the terminal does not show."""
    card = card.with_subject(max_unanswered=1) if card.subject.max_unanswered < 1 else card
    names = [n for n, each in MEASURES.items() if whole or each.short or n == "majority_accuracy"]
    of_variants = [n for n, each in MEASURES.items() if each.by_temperature] if whole else _ECES
    of_questions = [n for n in names if n not in _ACROSS_CONDITIONS] if whole else _OF_SEGMENTS
    table, questions = card.table, {name: card.question(name) for name in card.table.questions}
    fits, suspects = declared_fits(card, settings), card.subject.suspects_in(table)
    record = ScorecardRecord(
        suite=card.suite,
        condition=card.condition,
        model=card.model,
        kind=card.subject.kind,
        **dict(_counted(card, names)),
        exposed=card.exposed,
        computed_gold=card.subject.computed_gold,
        scaled=Measured(measures=_measures(card.scaled, of_variants)),
        raw=RawRecord(measures=_measures(card.raw, of_variants), unavailable=card.raw.unavailable),
        thresholds=[
            _policy(part, fits[name], settings)
            if name in fits
            else _thresholds(part, settings, whole)
            for name, part in questions.items()
        ],
        questions={name: _question(part, of_questions) for name, part in questions.items()},
        segments={
            column: {
                value: _counted(card.segment(column, value), _OF_SEGMENTS)
                for value, _ in values.counts().most_common(_COMMONEST)
            }
            for column, values in table.labelled.segments.items()
            if values.present.any()
        },
        confusions=[ConfusionRecord(**c._asdict()) for c in labels.confusions(table)[:_COMMONEST]],
        suspects=[
            SuspectRecord.model_validate(
                s._asdict() | {"id": str(s.id), "state": excerpt(listings.state_text(s.state), 200)}
            )
            for s in suspects[:_COMMONEST]
        ],
        warnings=list(map(sentence, card.variants.deployed().findings())),
        items=len(set(table.id.tolist())),
        sampled_from=card.subject.sampled_from,
        versions=card.versions,
        adjusted_sums=int(table.adjusted.sum()),
        unanswered_reasons=dict(table.unanswered_reasons()[:10]),
        truncated=_unseen(table.truncated),
        dropped=_unseen(table.dropped),
        usage=UsageRecord.model_validate(
            {n: _number(getattr(card, n)) for n in UsageRecord.model_fields}
        ),
        **provenance or {},
    )
    if (worth := table.labelled.worth) is not None:
        record.effective_decisions = worth
    if whole:
        record.scaled_in_scope = Measured(measures=_measures(card.scaled_in_scope, of_variants))
        # A kind of stress that has a summary is drawn from that, and needs no figures of its own.
        summarised = card.subject.kind in SUMMARIES
        record.figures = None if summarised else _curves(card, record.thresholds)
        most = listings.MOST_UNDER_STRESS if summarised else listings.MOST
        keys = {(str(each.id), each.question) for each in suspects}
        errors = listings.errors_of(table, record.thresholds, fits, keys, most)
        record.misses, record.other_errors = errors
    return record


def summary_record(summary: Summary, suite: str, model: str | None) -> SummaryRecord:
    return SummaryRecord(
        suite=suite,
        model=model,
        kind=summary.kind,
        tables=[
            TableRecord.model_validate(
                vars(table) | {"rows": [[_interval(c) or c for c in row] for row in table.rows]}
            )
            for table in summary.tables
        ],
        findings=by_name(summary.findings),
        notes=list(map(sentence, summary.notes)),
        note_kinds=[each.kind for each in summary.notes],
    )


def change_record(
    card: Scorecard,
    verdict: Verdict,
    baseline: str | None = None,
    command: str | None = None,
    *,
    whole: bool,
) -> ChangeRecord:
    """How a scorecard differs from its baseline. If `whole`, it lists the decisions that turned."""
    nothing = card.table[np.arange(0)]
    lost, gained = (
        verdict.grounds.pairs.turned(right=now) if verdict.grounds else nothing
        for now in (False, True)
    )
    record = ChangeRecord(
        suite=card.suite,
        condition=card.condition,
        model=card.model,
        part=list(card.subject.qualifiers),
        status=verdict.status,
        headline=headline(verdict),
        notes=list(notes_on(verdict)),
        measures=[_measure_change(each) for each in verdict.changes if _is_plain(each)],
        lost=list(lost.keys),
        gained=list(gained.keys),
        baseline=baseline,
    )
    if others := [each for each in regressions(verdict) if not _is_plain(each)]:
        record.other_regressions = list(map(_named_change, others))
    if card.subject.left_out:
        record.left_out_digest = card.subject.left_out_digest
    if command and not verdict:
        record.command = command
    if whole and verdict.grounds:
        pairs = verdict.grounds.pairs
        record.now_wrong, record.now_right = (
            listings.turned(pairs, right=n) for n in (False, True)
        )
    return record


def _is_plain(change: Change) -> bool:
    return change.test == "baseline" and change.measure in GATED and not change.place


def _named_change(change: Change) -> NamedChange:
    members = change._asdict()
    if place := members.pop("place"):
        members["place"] = str(place)
    return NamedChange(name=name_of(change), **members)


def _measure_change(change: Change) -> MeasureChange:
    return MeasureChange(**{name: getattr(change, name) for name in MeasureChange.model_fields})


def required_miss(card: Scorecard, missed: Decisions, required: int) -> RequiredMiss:
    ids = list(dict.fromkeys(id_ for id_, _ in missed.keys))
    about = {name: getattr(card, name) for name in About.model_fields}
    return RequiredMiss(**about, missed=len(ids), required=required, ids=ids[:_COMMONEST])


def pooled_change(change: ChangeRecord | None, measure: str) -> MeasureChange | None:
    """That of a measure over all questions. The gate may know the measure by another name."""
    tested = {(name, None) for name, (each, _) in GATED.items() if each.name == measure}
    found = change.measures if change else ()
    return next((each for each in found if (each.measure, each.question) in tested), None)


def _unseen(parts: Column[tuple[str, ...]]) -> Unseen:
    counts = Counter(part for each in parts[parts.present].tolist() for part in each)
    return Unseen(decisions=int(parts.present.sum()), parts=dict(counts.most_common(_COMMONEST)))


def _counted(card: Scorecard, names: Iterable[str]) -> Counted:
    counts = {name: getattr(card, name) for name in ("decisions", "unanswered", "out_of_scope")}
    return Counted(**counts, measures=_measures(card, names))


def _question(part: Scorecard, measures: Iterable[str]) -> QuestionRecord:
    form, table = part.table.form.distinct()[0], part.table.labelled
    found = labels.Mentions.of(table)
    rows = found.is_gold, ~found.is_gold, found.is_gold & found.hit
    totals = found.totals(found.is_gold), *(found.totals(each, table.weight) for each in rows)
    return QuestionRecord(
        **dict(_counted(part, measures)),
        type=form.type,
        decode=Decode(at_least=0.5, if_none=form.if_none) if form.if_none else None,
        temperature=_number(part.temperature),
        labels={
            label: LabelRecord(
                support=support,
                precision=hits / predicted if predicted else None,
                recall=hits / gold if gold else None,
                f1=2 * hits / (gold + predicted),
            )
            for label, support, gold, predicted, hits in zip(found.names, *totals, strict=True)
            if gold + predicted
        },
    )


def _thresholds(part: Scorecard, settings: Settings, whole: bool) -> ThresholdRecord:
    """One question's guaranteed threshold, with the figures that it is best read beside."""

    def threshold(**changes: Any) -> ThresholdRecord:
        found = part.threshold(settings.risk, settings.guarantee, **changes)
        record = ThresholdRecord(
            **{name: getattr(found, name) for name in ("question", "risk", "guarantee", "method")},
            **dict(_acceptance(found, whole)),
            sample_coverage=_number(found.sample_coverage),
            labels_needed=found.labels_needed,
            statement=threshold_statement(found),
        )
        if found.is_balanced:
            record.balanced = True
        if spots := blind_spots_text(found.blind_spots, balanced=found.is_balanced):
            record.blind_spots = spots
        return record

    record = threshold()
    record.in_scope_only = threshold(out_of_scope_share=0) if part.out_of_scope else None
    if whole:
        record.empirical = threshold(method="empirical", out_of_scope_share=0)
        offered = part.table.can_reject.any()
        record.option_alone = _acceptance(part.at(0), whole) if offered else None
    return record


def _policy(part: Scorecard, fit: QuestionFit | str, settings: Settings) -> ThresholdRecord:
    """`fit` may be the reason that there is none."""
    (question,), table = part.table.questions, part.table
    acts = isinstance(fit, QuestionFit) and not fit.obstacle
    acceptance = (
        Acceptance(None, table, table.traffic()) if isinstance(fit, str) else fit.acceptance
    )
    terms = part.subject.terms[question]
    risk = Limits(settings.policy_risk).risk_for(terms)
    record = ThresholdRecord(
        question=question,
        risk=settings.risk,
        guarantee=settings.guarantee,
        method="boundary",
        **dict(_acceptance(acceptance, whole=False)),
        sample_coverage=_number(acceptance.coverage),
        labels_needed=None,
        statement=str(fit),
        policy=PolicyRecord(risk=risk, **asdict(terms), acts=acts),
    )
    record.threshold = None
    if table.is_balanced:
        record.balanced = True
    return record


def _acceptance(acceptance: Acceptance, whole: bool) -> AcceptanceRecord:
    return AcceptanceRecord(
        threshold=acceptance.value,
        coverage=_number(acceptance.coverage),
        out_of_scope_share=acceptance.out_of_scope_share,
        risk_bound=_number(acceptance.risk_bound) if whole else None,
        measures=_measures(acceptance, _ACCEPTANCE),
    )


def _curves(card: Scorecard, thresholds: list[ThresholdRecord]) -> Curves:
    variants = {"shipped": card} | ({} if card.scaled.unavailable else {"scaled": card.scaled})
    most = min(max(_POINTS_A_SCORECARD // len(thresholds), _FEWEST_POINTS), _MOST_POINTS)
    bins = {name: reliability_bins(each.table) for name, each in variants.items()}
    points = {
        t.question: risk_curve(card.question(t.question).table, t.threshold, most)
        for t in thresholds
    }
    return Curves(
        reliability={n: [BinRecord(**b._asdict()) for b in of] for n, of in bins.items()},
        risk_coverage={n: [PointRecord(**p._asdict()) for p in of] for n, of in points.items()},
    )


def _measures(owner: object, names: Iterable[str]) -> dict[str, Interval | None]:
    return {name: _interval(getattr(owner, name)) for name in names}


def _interval(figure: object) -> Interval | None:
    if isinstance(figure, Measure):
        return Interval(value=float(figure), low=figure.low, high=figure.high)
    return None


def _number(figure: float | Undefined) -> float | None:
    return None if isinstance(figure, Undefined) else float(figure)
