"""What each period's log shows with no labels, and whether that is cause for alarm."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pytest_decisiongate.backends.logs.stream import LogTally
from pytest_decisiongate.core.policy import Evidence, Policy
from pytest_decisiongate.core.question import label_text
from pytest_decisiongate.scoring.figures import Finding
from pytest_decisiongate.stats import drift
from pytest_decisiongate.stats.drift import Point
from pytest_decisiongate.stats.resampling import Floats
from pytest_decisiongate.stats.sequential import FALSE_ALARMS_A_YEAR, PERIODS_A_YEAR
from pytest_decisiongate.studies.monitoring.logs import Ruled

MARGIN = 0.04
"""The share of the traffic that must have moved. A new mix of the same labels moves less."""
_FIRST_PERIODS, _REFERENCES = 4, 2


@dataclass
class Counts:
    """One question's decisions in one period, or in several."""

    decisions: int = 0
    accepted: int = 0
    unanswered: int = 0
    below: Floats = field(default_factory=lambda: np.zeros(len(drift.EDGES)))
    answers: Counter[str] = field(default_factory=Counter)

    def add(self, ruled: Ruled) -> None:
        table = ruled.table
        self.decisions += len(table)
        self.accepted += int(ruled.accepted.sum())
        self.unanswered += int((~table.is_answered).sum())
        self.below += drift.counts_below(table.score)
        counts = np.bincount(table.pick.codes + 1)[1:].tolist()
        for label, count in zip(table.pick.values, counts, strict=False):
            self.answers.update({label_text(label): count} if count else {})

    @property
    def coverage(self) -> float:
        return self.accepted / (self.decisions or 1)

    @property
    def shares_below(self) -> Floats:
        return self.below / (self.decisions or 1)


@dataclass
class Period:
    path: Path
    tally: LogTally
    counts: dict[str, Counts]
    alarms: dict[str, list[Finding]] = field(default_factory=dict)
    """By question."""

    @property
    def name(self) -> str:
        return self.path.name


class Reference(NamedTuple):
    """Traffic to hold a period against."""

    name: str
    size: float
    coverage: float
    points: Sequence[Point]

    @classmethod
    def of_policy(cls, evidence: Evidence) -> "Reference":
        points = [Point(*each) for each in evidence.confidence]
        size = evidence.worth or evidence.independent_decisions
        return cls("the policy's labelled rows", size, evidence.sample_coverage, points)

    @classmethod
    def of_periods(cls, periods: Sequence[Counts]) -> "Reference":
        size = sum(each.decisions for each in periods)
        points = drift.points_of(np.sum([each.below for each in periods], axis=0) / size)
        name = "the first period" if len(periods) == 1 else f"the first {len(periods)} periods"
        return cls(name, size, sum(each.accepted for each in periods) / size, points)

    def falls(self, now: Counts, level: float) -> Iterator[Finding]:
        """Of coverage, and the largest of confidence. Each is beyond the `level` and the margin."""

        def has_risen(before: float, after: float) -> bool:
            chance = drift.chance_of_a_rise(before, self.size, after, now.decisions)
            return after - before > MARGIN and chance <= level

        if has_risen(1 - self.coverage, 1 - now.coverage):
            yield Finding.of("coverage_fell", now=now.coverage, then=self.coverage, of=self.name)
        below = [
            (drift.share_below(now.shares_below, each.confidence), each) for each in self.points
        ]
        if risen := [(share, each) for share, each in below if has_risen(each.share, share)]:
            share, (cut, then) = max(risen, key=lambda pair: pair[0] - pair[1].share)
            facts = {"now": share, "then": then, "cut": cut}
            yield Finding.of("confidence_fell" if cut else "answers_fell", **facts, of=self.name)


def raise_alarms(policy: Policy, periods: Sequence[Period]) -> None:
    tests = PERIODS_A_YEAR * _REFERENCES * (drift.POINTS + 1) * len(policy.questions)
    of_versions = list(_other_versions(policy, periods))
    for name, part in policy.questions.items():
        first, had_fallen = list[Counts](), False
        for period, of_version in zip(periods, of_versions, strict=True):
            counts, tally = period.counts[name], period.tally
            references = [Reference.of_periods(first)] if first else []
            references.append(Reference.of_policy(part.evidence))
            # Once it has fallen, a period that is too short to show it again is no recovery.
            level = 1 if had_fallen else FALSE_ALARMS_A_YEAR / tests
            falls = {f.kind: f for each in references[::-1] for f in each.falls(counts, level)}
            alarms = period.alarms[name] = (
                [*of_version, *falls.values()] if counts.decisions else []
            )
            if odd := tally.other_options[name]:
                facts = {"count": odd.total(), "one": max(odd, key=odd.__getitem__)}
                alarms.insert(0, Finding.of("other_options", **facts))  # type: ignore[arg-type]
            if not counts.decisions:
                alarms.append(Finding.of("no_decisions"))
                continue
            had_fallen = bool(falls)
            if not alarms and len(first) < _FIRST_PERIODS:
                first.append(counts)


def _other_versions(policy: Policy, periods: Sequence[Period]) -> Iterator[list[Finding]]:
    """For each period. A policy that names no version is taken to be for the first one logged."""
    fitted = policy.promise.versions
    logged = (each.tally.versions.most_common(1) for each in periods)
    expected = fitted or [version for commonest in logged for version, _ in commonest][:1]
    for period in periods:
        others = {
            version: count
            for version, count in period.tally.versions.most_common()
            if version not in expected and not policy.is_for_version(version)
        }
        facts = {"count": sum(others.values()), "versions": list(others)[:3], "expected": expected}
        kind = "other_version" if fitted else "new_version"
        yield [Finding.of(kind, **facts)] if others else []  # type: ignore[arg-type]
