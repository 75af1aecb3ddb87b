"""The decisions that rules make of a model's answers to the other questions."""

import math
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from pytest_decisiongate.analysis.arms import Arm, Arms
from pytest_decisiongate.analysis.decisions import Decision, Decisions
from pytest_decisiongate.core.answer import Answer
from pytest_decisiongate.core.distribution import DECIMALS, Distribution, Pick
from pytest_decisiongate.stats.resampling import Floats
from pytest_decisiongate.suites.question_rule import Atom, QuestionRule

_Answered = dict[str, Distribution]
"""One item's answers, by question."""


class ComposedArms(Arms):
    """Raw composes the raw answers. Scaled fits a temperature to the composed probabilities."""

    def __init__(self, direct: Arms, rules: Sequence[QuestionRule]) -> None:
        self._direct, self._rules = direct, rules
        calibration = direct.calibration
        super().__init__(
            compose(direct.shipped, rules),
            None if calibration is None else compose(calibration, rules),
        )

    def unavailable(self, arm: Arm) -> str | None:
        return self._direct.unavailable(arm)

    @cached_property
    def raw(self) -> Decisions:
        return compose(self._direct.raw, self._rules)


def compose(decisions: Decisions, rules: Sequence[QuestionRule]) -> Decisions:
    answered: dict[str, _Answered] = {each.item.id: {} for each in decisions}
    for each in decisions:
        if each.distribution:
            answered[each.item.id][each.question] = each.distribution
    composed = []
    # Items with the same request share an answer, and its cost must still be counted once.
    answers: dict[int, Answer] = {}
    for rule in rules:
        for direct, distribution, read in _outcomes(rule, decisions, answered):
            if (answer := answers.get(id(direct.answer))) is None:
                answer = replace(direct.answer, unanswered={}, truncated={}, dropped={}, raw={})
            answers[id(direct.answer)] = _with_remarks(answer, direct, read, bool(distribution))
            composed.append(replace(direct, distribution=distribution))
    return Decisions(replace(each, answer=answers[id(each.answer)]) for each in composed)


def _outcomes(
    rule: QuestionRule, decisions: Decisions, answered: dict[str, _Answered]
) -> Iterator[tuple[Decision, Distribution | None, list[str]]]:
    """Each direct decision, with the composed answer and the questions that were read for it."""
    if not (ruled := decisions.where(lambda each: each.question == rule.name)):
        return
    rows = [answered[each.item.id] for each in ruled]
    chances = _pushed_through(rule, rows)
    needed = {atom.question for atom in rule.atoms}
    rounding = decisions.where(lambda each: each.question in needed).step
    for number, (direct, atoms) in enumerate(zip(ruled, rows, strict=True)):
        label, read = rule.apply({name: each.predicted for name, each in atoms.items()})
        if label is None:
            yield direct, None, read
        elif any(isinstance(atoms.get(name), Pick) for name in needed):
            confidence = math.prod(atoms[name].confidence for name in read)
            yield direct, Pick(direct.options, (), label, round(confidence, DECIMALS)), read
        else:
            values = array("d", (chances[o][number] if o in chances else 0 for o in direct.options))
            confidence = round(values[direct.options.index(label)], DECIMALS)
            # The step keeps a rounded 0 from counting as certainty, as it does in the answers.
            step = rounding if max(values) > rounding else 0.0
            yield direct, Distribution(direct.options, values, label, confidence, step), read


def _pushed_through(rule: QuestionRule, rows: Sequence[_Answered]) -> dict[str, Floats]:
    """By label, each row's chance of it if the answers to the other questions are independent."""
    shares: dict[tuple[Atom, str], Floats] = {}
    for atom in rule.atoms:
        values = rule.values(atom)
        columns = np.array([_shares(atom, values, row.get(atom.question)) for row in rows]).T
        shares |= {(atom, value): each for value, each in zip(values, columns.copy(), strict=True)}
    chances = {path.label: np.zeros(len(rows)) for path in rule.paths}
    for path in rule.paths:
        chances[path.label] += math.prod(shares[step] for step in path.read.items())
    return {label: np.minimum(each, 1) for label, each in chances.items()}


def _shares(atom: Atom, values: Sequence[str], answer: Distribution | None) -> list[float]:
    """With no probabilities, every value is as likely. Only paths not taken can need those."""
    if answer is None or isinstance(answer, Pick):
        return [1 / len(values)] * len(values)
    given = dict(zip(answer.labels, answer.values, strict=True))
    if atom.member is None:
        return [given[value] for value in values]
    return [1 - given[atom.member], given[atom.member]]


def _with_remarks(answer: Answer, direct: Decision, read: Sequence[str], composed: bool) -> Answer:
    """What is said of the questions that the rule read is said of its own."""
    given, name = direct.answer, direct.question
    if not composed:
        lacking = read[-1]
        reason = "its pick is no option" if lacking in given.questions else "it was not asked"
        why = f"the rule needs {lacking!r}: {given.unanswered.get(lacking, reason)}"
        return replace(answer, unanswered={**answer.unanswered, name: why})
    truncated, dropped = (
        list(dict.fromkeys(part for each in read for part in parts.get(each, ())))
        for parts in (given.truncated, given.dropped)
    )
    return replace(
        answer,
        truncated={**answer.truncated, name: truncated},
        dropped={**answer.dropped, name: dropped},
    )
