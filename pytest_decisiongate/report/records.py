"""Scorecards, summaries and verdicts as `scorecards.json` holds them."""

import heapq
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np

from pytest_decisiongate.core.item import LazyItem
from pytest_decisiongate.core.text import as_text, excerpt
from pytest_decisiongate.report.explanations import headline, notes_on
from pytest_decisiongate.report.findings import by_name, sentence
from pytest_decisiongate.report.lines import Record
from pytest_decisiongate.scoring import labels
from pytest_decisiongate.scoring.column import Column
from pytest_decisiongate.scoring.curves import reliability_bins, risk_curve
from pytest_decisiongate.scoring.decisions import Decisions
from pytest_decisiongate.scoring.figures import Measure, Undefined
from pytest_decisiongate.scoring.gate import Verdict
from pytest_decisiongate.scoring.measures import MEASURES
from pytest_decisiongate.scoring.scorecard import Scorecard
from pytest_decisiongate.scoring.settings import Settings
from pytest_decisiongate.scoring.threshold import Acceptance, Threshold
from pytest_decisiongate.studies.stress import SUMMARIES
from pytest_decisiongate.studies.summary import Cell, Summary

_OF_SEGMENTS = ("accuracy", "ece", "brier", "unanswered_share")
_ACROSS_CONDITIONS = ("flips", "hierarchical_accuracy")
_USAGE = (
    "latency_p50",
    "latency_p95",
    "input_tokens",
    "output_tokens",
    "cost",
    "cost_per_thousand",
)
_ACCEPTANCE = (
    "coverage",
    "realised_risk",
    "in_scope_coverage",
    "in_scope_risk",
    "false_acceptance",
)
_COMMONEST = 20
_LISTED, _LISTED_UNDER_STRESS = 200, 25
_MOST_POINTS, _FEWEST_POINTS, _POINTS_A_SCORECARD = 100, 20, 600
_STATE_WIDTH, _REASON_WIDTH, _TOP = 240, 160, 3


def scorecard_record(card: Scorecard, settings: Settings, *, whole: bool = True) -> Record:
    """Unless `whole`, it leaves out the costlier members that the terminal does not show."""
    card = card.with_subject(max_unanswered=1) if card.subject.max_unanswered < 1 else card
    names = [n for n, each in MEASURES.items() if whole or each.short or n == "majority_accuracy"]
    of_variants = [n for n, each in MEASURES.items() if each.by_temperature] if whole else ["ece"]
    of_questions = [n for n in names if n not in _ACROSS_CONDITIONS] if whole else _OF_SEGMENTS
    table, questions = card.table, {name: card.question(name) for name in card.table.questions}
    record = {
        **_subject(card),
        "kind": card.subject.kind,
        **_counts_and_measures(card, names),
        "exposed": card.exposed,
        "computed_gold": card.subject.computed_gold,
        "scaled": {"measures": _measures(card.scaled, of_variants)},
        "raw": {"measures": _measures(card.raw, of_variants), "unavailable": card.raw.unavailable},
        "thresholds": [_thresholds(part, settings, whole) for part in questions.values()],
        "questions": {name: _question(part, of_questions) for name, part in questions.items()},
        "segments": {
            column: {
                value: _counts_and_measures(card.segment(column, value), _OF_SEGMENTS)
                for value, _ in values.counts().most_common(_COMMONEST)
            }
            for column, values in table.labelled.segments.items()
            if values.present.any()
        },
        "confusions": [each._asdict() for each in labels.confusions(table)[:_COMMONEST]],
        "suspects": [
            each._asdict() | {"id": str(each.id), "state": excerpt(_state(each.state), 200)}
            for each in ([] if card.subject.computed_gold else labels.suspects(table)[:_COMMONEST])
        ],
        "warnings": list(map(sentence, card.variants.warnings())),
        "items": len(set(table.id.tolist())),
        "sampled_from": card.subject.sampled_from,
        "versions": card.versions,
        "adjusted_sums": int(table.adjusted.sum()),
        "unanswered_reasons": dict(table.unanswered_reasons()[:10]),
        "truncated": _unseen(table.truncated),
        "dropped": _unseen(table.dropped),
        "usage": {name: _number(getattr(card, name)) for name in _USAGE},
    }
    if whole:
        # A kind of stress that has a summary is drawn from that, and needs no figures of its own.
        summarised = card.subject.kind in SUMMARIES
        record["figures"] = None if summarised else _figures(card, record["thresholds"])
        most = _LISTED_UNDER_STRESS if summarised else _LISTED
        record["misses"] = _listing(table[table.missed], most)
    return record


def summary_record(summary: Summary, suite: str, model: str | None) -> Record:
    return {
        "suite": suite,
        "model": model,
        "kind": summary.kind,
        "tables": [
            vars(table) | {"rows": [list(map(_plain, row)) for row in table.rows]}
            for table in summary.tables
        ],
        "findings": by_name(summary.findings),
        "notes": list(map(sentence, summary.notes)),
    }


def change_record(card: Scorecard, verdict: Verdict, *, whole: bool) -> Record:
    """How a scorecard differs from its baseline. If `whole`, it lists the decisions that turned."""
    nothing = card.table[np.arange(0)]
    lost, gained = (
        verdict.turned(right=now) if verdict.pairs else nothing for now in (False, True)
    )
    listed = {"now_wrong": lost, "now_right": gained} if whole else {}
    return {
        **_subject(card),
        "part": list(card.subject.qualifiers),
        "status": verdict.status,
        "headline": headline(verdict),
        "notes": list(notes_on(verdict)),
        "measures": [change._asdict() for change in verdict.changes],
        "lost": list(map(list, lost.keys)),
        "gained": list(map(list, gained.keys)),
        **{name: _listing(table, _LISTED) for name, table in listed.items()},
    }


def _subject(card: Scorecard) -> Record:
    return {"suite": card.suite, "condition": card.condition, "model": card.model}


def _unseen(parts: Column[tuple[str, ...]]) -> Record:
    counts = Counter(part for each in parts[parts.present].tolist() for part in each)
    return {"decisions": int(parts.present.sum()), "parts": dict(counts.most_common(_COMMONEST))}


def _counts_and_measures(card: Scorecard, names: Iterable[str]) -> Record:
    counts = {name: getattr(card, name) for name in ("decisions", "unanswered", "out_of_scope")}
    return counts | {"measures": _measures(card, names)}


def _question(part: Scorecard, measures: Iterable[str]) -> Record:
    form, table = part.table.form.distinct()[0], part.table.labelled
    found = labels.Mentions.of(table)
    rows = found.is_gold, ~found.is_gold, found.is_gold & found.hit
    totals = found.totals(found.is_gold), *(found.totals(each, table.weight) for each in rows)
    return _counts_and_measures(part, measures) | {
        "type": form.type,
        "decode": {"at_least": 0.5, "if_none": form.if_none} if form.if_none else None,
        "temperature": _number(part.temperature),
        "labels": {
            label: {
                "support": support,
                "precision": hits / predicted if predicted else None,
                "recall": hits / gold if gold else None,
                "f1": 2 * hits / (gold + predicted),
            }
            for label, support, gold, predicted, hits in zip(found.names, *totals, strict=True)
            if gold + predicted
        },
    }


def _thresholds(part: Scorecard, settings: Settings, whole: bool) -> Record:
    """One question's guaranteed threshold, with the figures that it is best read beside."""

    def threshold(**changes: Any) -> Record:
        return _threshold(part.threshold(settings.risk, settings.guarantee, **changes), whole)

    record = threshold()
    record["in_scope_only"] = threshold(out_of_scope_share=0) if part.out_of_scope else None
    if whole:
        record["empirical"] = threshold(method="empirical", out_of_scope_share=0)
        offered = part.table.can_reject.any()
        record["option_alone"] = _acceptance(part.at(0), whole) if offered else None
    return record


def _threshold(threshold: Threshold, whole: bool) -> Record:
    return {
        **{name: getattr(threshold, name) for name in ("question", "risk", "guarantee", "method")},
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
        "measures": _measures(acceptance, _ACCEPTANCE),
    }


def _figures(card: Scorecard, thresholds: Any) -> Record:
    variants = {"shipped": card} | ({} if card.scaled.unavailable else {"scaled": card.scaled})
    points = min(max(_POINTS_A_SCORECARD // len(thresholds), _FEWEST_POINTS), _MOST_POINTS)
    curves = {
        t["question"]: risk_curve(card.question(t["question"]).table, t["threshold"], points)
        for t in thresholds
    }
    bins = {name: reliability_bins(each.table) for name, each in variants.items()}
    return {
        figure: {name: [point._asdict() for point in line] for name, line in lines.items()}
        for figure, lines in (("reliability", bins), ("risk_coverage", curves))
    }


def _listing(table: Decisions, most: int) -> Record:
    """The most confident are the ones that a threshold lets through. The unanswered come last."""
    rows = table[np.argsort(-table.confidence.clip(min=0), kind="stable")[:most]]
    listed = []
    for row, ((id_, question), form) in enumerate(zip(rows.keys, rows.form.tolist(), strict=True)):
        values, reason = rows.probabilities.at(row), rows.reason.at(row)
        options = zip(form.labels, () if values is None else values.tolist(), strict=False)
        listed.append(
            {
                "id": id_,
                "question": question,
                "state": excerpt(_state(rows.state.at(row)), _STATE_WIDTH),
                "gold": rows.gold.at(row),
                "predicted": rows.pick.at(row),
                "confidence": float(rows.confidence[row]) if rows.confidence[row] >= 0 else None,
                "top": heapq.nlargest(_TOP, options, key=lambda option: option[1]),
                "unanswered": reason and excerpt(reason.partition("\n")[0], _REASON_WIDTH),
            }
        )
    return {"count": len(table), "listed": listed}


def _state(state: Any) -> str:
    """A generated state is slow to make, and begins with filler."""
    if isinstance(state, LazyItem):
        return "generated: " + ", ".join(f"{name} {each}" for name, each in state.segments.items())
    return "" if state is None else as_text(state)


def _measures(owner: object, names: Iterable[str]) -> Record:
    figures = {name: getattr(owner, name) for name in names}
    return {n: _plain(each) if isinstance(each, Measure) else None for n, each in figures.items()}


def _plain(cell: Cell) -> Any:
    if isinstance(cell, Measure):
        return {"value": float(cell), "low": cell.low, "high": cell.high}
    return cell


def _number(figure: float | Undefined) -> float | None:
    if isinstance(figure, Undefined):
        return None
    return float(figure) if isinstance(figure, Measure) else figure
