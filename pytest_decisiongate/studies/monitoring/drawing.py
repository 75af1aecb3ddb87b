"""Chooses the lines of a log that are most worth a label. Every line has some chance."""

from collections.abc import Iterable, Mapping
from functools import partial

import numpy as np

from pytest_decisiongate.backends.logs.stream import Batch, LogStream
from pytest_decisiongate.core.policy import Policy, QuestionPolicy
from pytest_decisiongate.core.text import digest, to_json
from pytest_decisiongate.data.sheets.drawn import Draw, DrawnRow
from pytest_decisiongate.scoring.applying import aligned, has_label
from pytest_decisiongate.stats.resampling import Floats
from pytest_decisiongate.stats.sampling import Reservoir
from pytest_decisiongate.studies.monitoring.logs import Ruled, mark_of, rows_at, rulings

# Escalated lines say nothing of the risk. They are for refitting, and for the promises that are
# about all the rows of a label.
_ESCALATED, _ESCALATED_FOR_A_LABEL = 0.05, 0.25
_FLOOR = 0.2
"""As a share of the usual risk, the doubt that is added to every answer: sure ones err too."""
_FOR_A_PROMISED_LABEL, _FOR_A_POSSIBLE_MISS = 3, 5


def generator(*identity: object) -> np.random.Generator:
    """The same `identity` draws the same rows, and any other an independent sample."""
    return np.random.default_rng(int(digest(to_json(identity), 16), 16))


def uniform(log: LogStream, budget: int, rng: np.random.Generator) -> list[DrawnRow]:
    lines = Reservoir[DrawnRow](budget, rng)
    for batch in log:
        lines.offer(np.ones(len(batch.rows)), partial(_row, batch))
    return numbered(lines.drawn(budget), rng)


def for_a_policy(
    policy: Policy, log: LogStream, budget: int, rng: np.random.Generator
) -> list[DrawnRow]:
    """Accepted lines are drawn in proportion to the square root of their chance of being wrong."""
    accepted, escalated = (Reservoir[DrawnRow](budget, rng) for _ in range(2))
    for batch, ruled in rulings(policy, log):
        weights, is_asked = np.zeros(len(batch.rows)), np.zeros(len(batch.rows), dtype=bool)
        for name, each in ruled.items():
            own = _worth(policy.questions[name], each, policy.risk_of(name) or 0.05)
            weights[each.table.id] = np.maximum(weights[each.table.id], own)
            is_asked[each.table.id] = True
        accepted.offer(weights, partial(_row, batch))
        escalated.offer(1.0 * (is_asked & (weights == 0)), partial(_row, batch))
    by_label = policy.promise.max_false_acceptance or any(
        most < 1 for part in policy.questions.values() for most in part.max_miss.values()
    )
    share = escalated.seen / (accepted.seen + escalated.seen or 1)
    share = min(share, _ESCALATED_FOR_A_LABEL if by_label else _ESCALATED)
    others = min(max(round(share * budget), budget - accepted.seen, budget > 1), escalated.seen)
    return numbered([*accepted.drawn(budget - others), *escalated.drawn(others)], rng)


def numbered(drawn: Iterable[tuple[DrawnRow, float]], rng: np.random.Generator) -> list[DrawnRow]:
    """With their draws complete. They are shuffled, so that the top of a sheet is a fair sample."""
    rows = list(drawn)
    sample = digest(to_json([[row.draw.row, row.draw.mark] for row, _ in rows]), 8)
    return [
        row._replace(
            draw=row.draw._replace(sample=sample, size=len(rows), chance=float(f"{chance:.6g}"))
        )
        for row, chance in map(rows.__getitem__, rng.permutation(len(rows)))
    ]


def _row(batch: Batch, line: int) -> DrawnRow:
    draw = Draw("", 0, int(batch.rows[line]), 0, mark_of(batch, line))
    return DrawnRow(draw, batch.ids[line], batch.texts[line], tuple(rows_at(batch.decisions, line)))


def _worth(part: QuestionPolicy, ruled: Ruled, risk: float) -> Floats:
    """0 for a decision that is escalated."""
    table = ruled.table if part.scaled else ruled.table.scaled_by(part.scaling)
    doubt, boost = 1 - table.confidence, np.ones(len(table))
    for label in _binding(part.max_miss):
        chance = aligned(table, [label])[:, 0]
        doubt += _FOR_A_POSSIBLE_MISS * chance * ~has_label(table.pick, label)
    for label in _binding(part.max_miss | part.max_risk):
        boost[has_label(table.pick, label)] = _FOR_A_PROMISED_LABEL
    return np.asarray(ruled.accepted * boost * np.sqrt(doubt + _FLOOR * risk))


def _binding(promises: Mapping[str, float]) -> list[str]:
    return [label for label, most in promises.items() if 0 < most < 1]
