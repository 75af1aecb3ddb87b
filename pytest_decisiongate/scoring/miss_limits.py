"""`max_miss`: the promise that few of a label's rows are accepted as something else."""

import math
from bisect import bisect_left
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pytest_decisiongate.scoring.applying import has_label
from pytest_decisiongate.scoring.decisions import Decisions
from pytest_decisiongate.scoring.figures import Finding
from pytest_decisiongate.stats.promises import chance_of_at_least
from pytest_decisiongate.stats.resampling import Bools, Floats
from pytest_decisiongate.stats.thresholds import Rule
from pytest_decisiongate.stats.traffic import Traffic, cautious


def rows_of(label: str, table: Decisions) -> tuple[Bools, Bools]:
    """Those that have the label as gold, and those of them whose pick lacks it."""
    gold = has_label(table.gold, label)
    return gold, gold & ~has_label(table.pick, label)


class _Floor(NamedTuple):
    """A threshold must be `above` this to keep one label's promise."""

    above: float
    reason: Finding


class MissLimits:
    """Narrows a rule to the thresholds that keep each label's promise.

    Misses only grow as the threshold falls, so one exact binomial test for each label covers every
    threshold. The labels and the rule's own limits share its chance of failure equally.
    """

    def __init__(self, max_miss: Mapping[str, float], table: Decisions, rule: Rule) -> None:
        binding = {label: most for label, most in max_miss.items() if most < 1}
        self.rule, self._floor = rule, None
        if binding:
            own = sum(each is not None for each in (rule.risk, rule.false_acceptance))
            each = rule.failure / (own + len(binding))
            failure = None if rule.method == "empirical" else each
            floors = [
                floor_for(*promise, table, table.score, failure)
                for promise in sorted(binding.items())
            ]
            self._floor = max(floors, key=lambda floor: floor.above)
            self.rule = replace(rule, failure=own * each, above=self._floor.above)

    def obstacle(self, traffic: Traffic) -> Finding | None:
        """Where there is no threshold: why, if it is for one of these promises."""
        if not self._floor:
            return None
        is_the_cause = replace(self.rule, above=-1).choose(traffic) is not None
        return self._floor.reason if is_the_cause or self._floor.above == math.inf else None


def floor_for(
    label: str, most: float, table: Decisions, scores: Floats, failure: float | None
) -> _Floor:
    """The higher of the `scores` are accepted first, and those of -1 never."""
    rows, missed = rows_of(label, table)
    traffic, scores, missed = table.traffic().among(rows), scores[rows], missed[rows]
    rows, missed = rows[rows], missed & (scores >= 0)
    trials = traffic.evidence(missed, rows)[1]

    def fails(errors: int) -> bool:
        if failure is None:
            return errors > most * trials + 1e-9
        return 1 - chance_of_at_least(errors + 1, trials, most) > failure

    allowed = bisect_left(range(trials + 1), True, key=fails) - 1
    if allowed < 0 or not trials:
        fewest = math.log(failure) / math.log1p(-most) if failure else 1
        needed = math.ceil(fewest * max(int(rows.sum()), 1) / max(trials, 1))
        counts = {"rows": int(rows.sum()), "needed": needed}
        return _Floor(math.inf, Finding.of("too_few_of_label", label=label, **counts))
    surest = np.flatnonzero(missed)[np.argsort(-scores[missed], kind="stable")]
    shares = traffic.weights[surest].cumsum() / traffic.weights[rows].sum()
    errors = cautious(shares * trials, np.full(len(shares), trials))[0]
    above = float(scores[surest[errors > allowed]].max(initial=-1))
    return _Floor(above, Finding.of("misses_too_sure", label=label, confidence=above))
