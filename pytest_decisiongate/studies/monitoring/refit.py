"""Fits a policy again on labelled samples of its logs, with the promises that it had."""

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

from pytest_decisiongate.core.answer import Answer
from pytest_decisiongate.core.backend import Reply
from pytest_decisiongate.core.item import Item
from pytest_decisiongate.core.policy import Policy
from pytest_decisiongate.data.terms import Terms
from pytest_decisiongate.scoring.decisions import Decisions
from pytest_decisiongate.scoring.figures import Finding
from pytest_decisiongate.scoring.policies import policy_of, uncertified
from pytest_decisiongate.scoring.question_fit import QuestionFit
from pytest_decisiongate.scoring.scorecard import Scorecard
from pytest_decisiongate.scoring.subject import Subject
from pytest_decisiongate.scoring.threshold import checked_rule
from pytest_decisiongate.scoring.variants import Variants
from pytest_decisiongate.studies.monitoring.labels import (
    Audit,
    LabelledLine,
    each_once,
    each_period,
)
from pytest_decisiongate.studies.monitoring.logs import fitted_on, questions_of
from pytest_decisiongate.studies.monitoring.monitor import Monitoring


def labelled_lines(audits: Sequence[Audit]) -> list[LabelledLine]:
    """Each once, with ids that differ."""
    found: dict[str, LabelledLine] = {}
    for samples in each_period(audits):
        for line in each_once(line for each in samples for line in each.evened):
            if gold := {name: label for name, label in line.gold.items() if name in line.answers}:
                id_ = line.id if line.id not in found else f"{line.id} ({len(found)})"
                weight = float(f"{line.weight:.6g}")
                found[id_] = line._replace(id=id_, gold=gold, weight=weight)
    return list(found.values())


def fits_of(found: Monitoring, suite: str) -> tuple[Scorecard, list[QuestionFit]]:
    """They can only be stricter, since few of the lines that were escalated have labels."""
    old, promise = found.policy, found.policy.promise
    card = Scorecard(Subject(suite, "base", promise.model), Variants(_table(found)))
    fits = []
    for name, part in old.questions.items():
        overall = old.risk_of(name), promise.guarantee, "boundary", promise.max_false_acceptance
        terms = Terms(part.max_miss, part.max_risk, part.costs)
        fits.append(QuestionFit(card.question(name), terms, checked_rule(*overall), None, part))  # type: ignore[arg-type]
    return card, fits


def labels_lacking(fits: Sequence[QuestionFit]) -> int | None:
    """About how many more would give a policy, if more would."""
    obstacles = (each.obstacle for each in uncertified(fits) if each.obstacle)
    facts = (cast(Finding, each.facts.get("why", each)).facts for each in obstacles)
    return max((cast(int, each["more"]) for each in facts if "more" in each), default=None)


def refitted(found: Monitoring, card: Scorecard, fits: Sequence[QuestionFit]) -> Policy:
    periods = {audit.period for audit in found.audits}
    versions = sorted({each for n in periods for each in found.periods[n].tally.versions})
    samples = sorted({*fitted_on(found.policy), *(audit.sample for audit in found.audits)})
    new = policy_of(card, fits)
    parts = {
        name: replace(part, evidence=replace(part.evidence, samples=samples))
        for name, part in new.questions.items()
    }
    return Policy(replace(new.promise, versions=versions or found.policy.promise.versions), parts)


def _table(found: Monitoring) -> Decisions:
    items, answers, questions = [], [], questions_of(found.policy)
    for line in labelled_lines(found.audits):
        asked = {name: questions[name] for name in line.gold}
        given = {name: answer for name in asked if (answer := line.answers[name])}
        items.append(Item(line.id, line.text, asked, line.gold, line.id, weight=line.weight))
        answers.append(Answer.read(Reply(given), asked))
    return Decisions.of(items, answers)
