"""The decisions that rules make of a model's answers to the other questions."""

import math
from array import array
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields
from typing import Any

import numpy as np

from pytest_decisiongate.core.distribution import DECIMALS, Distribution, Pick
from pytest_decisiongate.data.question_rule import Atom, ComposingRule
from pytest_decisiongate.scoring.column import Column
from pytest_decisiongate.scoring.decisions import Decisions, answer_columns, parts
from pytest_decisiongate.scoring.variants import Variants
from pytest_decisiongate.stats.resampling import Floats

_Answers = Mapping[str, Distribution]
"""One item's, by question."""


def composed_variants(direct: Variants, rules: Sequence[ComposingRule]) -> Variants:
    """Raw composes the raw answers. Scaled fits a temperature to the composed probabilities."""
    calibration = None if direct.calibration is None else compose(direct.calibration, rules)
    variants = Variants(compose(direct.shipped, rules), calibration)
    if not direct.unavailable("raw"):
        is_same = direct.raw is direct.shipped
        variants.stated_raw = variants.shipped if is_same else compose(direct.raw, rules)
    return variants


def compose(table: Decisions, rules: Sequence[ComposingRule]) -> Decisions:
    """What is said of the questions that a rule read is said of its own."""
    rows_of: dict[str, dict[str, int]] = defaultdict(dict)
    for row, (id_, question) in enumerate(table.keys):
        rows_of[id_][question] = row
    found = sorted(each for rule in rules for each in _answers(rule, table, rows_of))
    direct = table[np.array([row for row, _, _ in found], dtype=np.intp)]
    remarks: dict[str, list[Any]] = {"reason": [], "truncated": [], "dropped": []}
    reasons, truncated, dropped = remarks.values()
    for row, answer, read in found:
        asked = rows_of[table.keys[row][0]]
        seen = [asked[name] for name in read] if answer else []
        for unseen, column in ((truncated, table.truncated), (dropped, table.dropped)):
            unseen.append(parts(list(dict.fromkeys(p for n in seen for p in column.at(n) or ()))))
        if answer:
            reasons.append(None)
        else:
            why = table.reason.at(asked[read[-1]]) if read[-1] in asked else "it was not asked"
            reasons.append(f"the rule needs {read[-1]!r}: {why or 'its pick is no option'}")
    columns = {each.name: getattr(direct, each.name) for each in fields(direct)}
    del columns["brier"], columns["gold_probability"]
    columns |= answer_columns(direct.form.tolist(), direct.gold.tolist(), [a for _, a, _ in found])
    return Decisions.build(**columns | {name: Column.of(c) for name, c in remarks.items()})


def _answers(
    rule: ComposingRule, table: Decisions, rows_of: Mapping[str, Mapping[str, int]]
) -> Iterator[tuple[int, Distribution | None, list[str]]]:
    """Each row of the rule's question, with its composed answer and the questions read for it."""
    if not (ruled := np.flatnonzero(table.question.equals(rule.name)).tolist()):
        return
    needed = {atom.question for atom in rule.atoms}
    items = [
        {q: d for q, n in rows_of[table.keys[row][0]].items() if (d := table.distribution(n))}
        for row in ruled
    ]
    chances, forms = _pushed_through(rule, items), table.form.tolist()
    rounding = table[table.question.map(needed.__contains__, False)].rounding
    for number, (row, given) in enumerate(zip(ruled, items, strict=True)):
        label, read = rule.apply({name: each.predicted for name, each in given.items()})
        options = forms[row].labels
        if label is None:
            yield row, None, read
        elif any(isinstance(given.get(name), Pick) for name in needed):
            confidence = math.prod(given[name].confidence for name in read)
            yield row, Pick(options, (), label, round(confidence, DECIMALS)), read
        else:
            values = array("d", (chances[o][number] if o in chances else 0 for o in options))
            confidence = round(values[options.index(label)], DECIMALS)
            # The step keeps a rounded 0 from counting as certainty, as it does in the answers.
            step = rounding if max(values) > rounding else 0.0
            yield row, Distribution(options, values, label, confidence, step), read


def _pushed_through(rule: ComposingRule, items: Sequence[_Answers]) -> dict[str, Floats]:
    """By label, each item's chance of it if the answers to the other questions are independent."""
    shares: dict[tuple[Atom, str], Floats] = {}
    for atom in rule.atoms:
        values = rule.values(atom)
        columns = np.array([_shares(atom, values, each.get(atom.question)) for each in items]).T
        shares |= {(atom, value): each for value, each in zip(values, columns.copy(), strict=True)}
    chances = {path.label: np.zeros(len(items)) for path in rule.paths}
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
