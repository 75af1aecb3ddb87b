"""Scorecards and decisions as plain data: what crosses between processes, and what reports hold."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from pytest_decisiongate.analysis.decisions import unanswered_reasons
from pytest_decisiongate.analysis.estimates import ESTIMATES, MURPHY
from pytest_decisiongate.analysis.failures import label_counts
from pytest_decisiongate.analysis.measure import Measure, Undefined
from pytest_decisiongate.analysis.regression import Verdict
from pytest_decisiongate.analysis.scorecard import Scorecard
from pytest_decisiongate.analysis.summary import Cell, Summary
from pytest_decisiongate.analysis.threshold import Acceptance, Threshold, checked_rule
from pytest_decisiongate.analysis.usage import USAGE
from pytest_decisiongate.core.text import as_text, excerpt
from pytest_decisiongate.report.lines import Record
from pytest_decisiongate.run.settings import Settings

_MOVED_BY_TEMPERATURE = ("ece", "ece_floor", "brier", "log_loss", "aurc")
_OF_SEGMENTS = ("accuracy", "ece", "brier", "unanswered_share")
_LISTED = 20
_ACCEPTANCE = ("realised_risk", "in_scope_coverage", "in_scope_risk", "false_acceptance")


def scorecard_record(scorecard: Scorecard, settings: Settings, *, whole: bool = True) -> Record:
    """Unless `whole`, it leaves out the costlier members that the terminal does not show."""
    measures = [name for name in ESTIMATES if whole or name not in MURPHY]
    of_arms = _MOVED_BY_TEMPERATURE if whole else ("ece",)
    of_questions = measures if whole else _OF_SEGMENTS
    decisions = scorecard._decisions
    questions = {name: scorecard._question(name) for name in decisions.questions}
    raw = scorecard.raw
    return {
        **_subject(scorecard),
        "kind": scorecard._subject.kind,
        **_counts_and_measures(scorecard, (*measures, "flips", "hierarchical_accuracy")),
        "exposed": scorecard.exposed,
        "computed_gold": scorecard._subject.computed_gold,
        "scaled": {"measures": _measures(scorecard.scaled, of_arms)},
        "raw": {"measures": _measures(raw, of_arms), "unavailable": raw._unavailable},
        "thresholds": [_thresholds(part, settings, whole) for part in questions.values()],
        "questions": {name: _question(part, of_questions) for name, part in questions.items()},
        "segments": _segments(scorecard),
        "confusions": [each._asdict() for each in scorecard.confusions()[:_LISTED]],
        "suspects": [
            each._asdict() | {"state": excerpt(as_text(each.state), 200)}
            for each in scorecard.suspects()[:_LISTED]
        ],
        "warnings": list(scorecard._arms.warnings()),
        "items": len({each.item.id for each in decisions}),
        "sampled_from": scorecard._subject.sampled_from,
        "versions": scorecard.versions,
        "adjusted_sums": sum(each.distribution.adjusted for each in decisions if each.distribution),
        "unanswered_reasons": dict(unanswered_reasons(decisions)[:10]),
        "truncated": _unseen([each.truncated for each in decisions]),
        "dropped": _unseen([each.dropped for each in decisions]),
        "usage": {
            name: _number(getattr(scorecard, name)) for name in (*USAGE, "cost_per_thousand")
        },
    }


def summary_record(summary: Summary, suite: str, model: str | None) -> Record:
    tables = [
        vars(table) | {"rows": [list(map(_plain, row)) for row in table.rows]}
        for table in summary.tables
    ]
    return {"suite": suite, "model": model, **vars(summary), "tables": tables}


def change_record(scorecard: Scorecard, verdict: Verdict, headline: str) -> Record:
    """How a scorecard differs from its baseline."""
    turned = [p for p in verdict.pairing.pairs if p.before.correct != p.after.correct]
    return {
        **_subject(scorecard),
        "part": list(scorecard._subject.qualifiers),
        "status": verdict.status.value,
        "headline": headline,
        "notes": list(verdict.pairing.notes),
        "measures": [change._asdict() for change in verdict.changes],
        "lost": [[p.after.id, p.after.question] for p in turned if p.before.correct],
        "gained": [[p.after.id, p.after.question] for p in turned if p.after.correct],
    }


def _subject(scorecard: Scorecard) -> Record:
    return {"suite": scorecard.suite, "condition": scorecard.condition, "model": scorecard.model}


def _unseen(parts: Sequence[Sequence[str]]) -> Record:
    counts = Counter(part for each in parts for part in each)
    return {"decisions": sum(map(bool, parts)), "parts": dict(counts.most_common(_LISTED))}


def _counts_and_measures(scorecard: Scorecard, names: Iterable[str]) -> Record:
    return {
        "decisions": scorecard.decisions,
        "unanswered": scorecard.unanswered,
        "out_of_scope": scorecard.out_of_scope,
        "measures": _measures(scorecard, names),
    }


def _question(part: Scorecard, measures: Iterable[str]) -> Record:
    first = next(iter(part._decisions))
    labels = {
        label: {
            "support": gold,
            "precision": hits / predicted if predicted else None,
            "recall": hits / gold if gold else None,
            "f1": 2 * hits / (gold + predicted),
        }
        for label, (gold, predicted, hits) in label_counts(part._scored).items()
    }
    if_none = first.item.questions[first.question].if_none
    return _counts_and_measures(part, measures) | {
        "type": first.type,
        "decode": {"at_least": 0.5, "if_none": if_none} if if_none else None,
        "temperature": _number(part.temperature),
        "labels": labels,
    }


def _segments(scorecard: Scorecard) -> Record:
    """The largest segments of each column."""
    sizes: dict[str, Counter[str]] = {}
    for each in scorecard._scored:
        for column, value in each.item.segments.items():
            sizes.setdefault(column, Counter())[value] += 1
    return {
        column: {
            value: _counts_and_measures(scorecard._segment(column, value), _OF_SEGMENTS)
            for value, _ in counts.most_common(_LISTED)
        }
        for column, counts in sizes.items()
    }


def _thresholds(part: Scorecard, settings: Settings, whole: bool) -> Record:
    """One question's guaranteed threshold, with the figures that it is best read beside."""
    guaranteed, empirical = (
        checked_rule(settings.risk, settings.guarantee, method, None)
        for method in ("boundary", "empirical")
    )
    inside = part._threshold(guaranteed, 0) if part.out_of_scope else None
    record = _threshold(part._threshold(guaranteed, None), whole)
    record["in_scope_only"] = None if inside is None else _threshold(inside, whole)
    if whole:
        offered = any(each.can_reject for each in part._decisions)
        record["empirical"] = _threshold(part._threshold(empirical, 0), whole)
        record["option_alone"] = _acceptance(part.at(0), whole) if offered else None
    return record


def _threshold(threshold: Threshold, whole: bool) -> Record:
    return {
        "question": threshold.question,
        "risk": threshold.risk,
        "guarantee": threshold.guarantee,
        "method": threshold.method,
        **_acceptance(threshold, whole),
        "sample_coverage": _number(threshold.sample_coverage),
        "labels_needed": threshold.labels_needed,
        "statement": str(threshold),
    }


def _acceptance(acceptance: Acceptance, whole: bool) -> Record:
    return {
        "threshold": acceptance.value,
        "coverage": _number(acceptance.coverage),
        "out_of_scope_share": acceptance.out_of_scope_share,
        "risk_bound": _number(acceptance.risk_bound) if whole else None,
        "measures": _measures(acceptance, ("coverage", *_ACCEPTANCE)),
    }


def _measures(owner: object, names: Iterable[str]) -> Record:
    figures = {name: getattr(owner, name) for name in names}
    return {
        name: _plain(each) if isinstance(each, Measure) else None for name, each in figures.items()
    }


def _plain(cell: Cell) -> Any:
    if isinstance(cell, Measure):
        return {"value": float(cell), "low": cell.low, "high": cell.high}
    return cell


def _number(figure: float | Undefined) -> float | None:
    if isinstance(figure, Undefined):
        return None
    return float(figure) if isinstance(figure, Measure) else figure
