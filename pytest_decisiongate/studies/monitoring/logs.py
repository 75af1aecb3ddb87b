"""A log as a policy rules on it."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pytest_decisiongate.backends.logs.stream import Batch, LogStream, Progress, StreamSettings
from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.core.files import shown
from pytest_decisiongate.core.policy import Policy, QuestionPolicy
from pytest_decisiongate.core.question import Question
from pytest_decisiongate.core.text import digest, to_json
from pytest_decisiongate.data.sheets.drawn import NO_ANSWERS
from pytest_decisiongate.scoring.applying import Applied
from pytest_decisiongate.scoring.decisions import Decisions
from pytest_decisiongate.stats.resampling import Bools


class Ruled(NamedTuple):
    """One question's decisions, with the picks and confidence that the policy gives them."""

    table: Decisions
    accepted: Bools

    @classmethod
    def by(cls, part: QuestionPolicy, shipped: Decisions) -> "Ruled":
        applied = Applied(part, shipped)
        return cls(applied.table, applied.accepted(part))


def fitted_on(policy: Policy) -> set[str]:
    """The samples that `refit` used, and that so cannot test the policy."""
    return {each for part in policy.questions.values() for each in part.evidence.samples}


def questions_of(policy: Policy) -> dict[str, Question]:
    """Without their wording, of which a policy keeps only a digest."""
    return {name: _question(part) for name, part in policy.questions.items()}


def _question(part: QuestionPolicy) -> Question:
    options = dict.fromkeys(part.labels)
    if part.type == "noul":
        return Question.noul(None)
    if part.type == "score":
        return Question.score(None, options)
    rules = {"reject": part.reject, "if_none": part.if_none, "never_empty": part.never_empty}
    return replace(Question.choice(None, options), type=part.type, **rules)  # type: ignore[arg-type]


def log_of(
    policy: Policy, path: Path, settings: StreamSettings, progress: Progress | None
) -> LogStream:
    by_position = [name for name, part in policy.questions.items() if part.by_position]
    return LogStream(
        path, questions_of(policy), settings, by_position=by_position, progress=progress
    )


def rulings(policy: Policy, log: LogStream) -> Iterator[tuple[Batch, dict[str, Ruled]]]:
    for batch in log:
        ruled = {}
        for name, table in batch.decisions.items():
            if lacking := _lacking(part := policy.questions[name], table):
                raise DecisionGateError(
                    f"{shown(log.path)} has predicted labels for {name!r} without {lacking}, "
                    "which the policy needs. Log the probabilities, as `ruling.log_line` does."
                )
            if len(table):
                ruled[name] = Ruled.by(part, table)
        yield batch, ruled


def _lacking(part: QuestionPolicy, table: Decisions) -> str | None:
    if table.has_picks and part.needs_probabilities:
        return "a probability for every label"
    return None if table.has_confidence else "a confidence"


def rows_at(decisions: Mapping[str, Decisions], line: int) -> dict[str, int]:
    """For each question that a batch's `line` has a decision on, the row of that."""
    found = {name: int(np.searchsorted(table.id, line)) for name, table in decisions.items()}
    return {n: row for n, row in found.items() if line in decisions[n].id[row : row + 1]}


def mark_of(batch: Batch, line: int) -> str:
    """Four hex digits for its id and text, and four for its answers, if any were read."""
    said = [
        (name, batch.decisions[name].pick.at(row), f"{batch.decisions[name].confidence[row]:.5g}")
        for name, row in sorted(rows_at(batch.decisions, line).items())
    ]
    item = digest(json.dumps([batch.ids[line], batch.texts[line]]), 4)
    return item + (digest(to_json(said), 4) if batch.decisions else NO_ANSWERS)
