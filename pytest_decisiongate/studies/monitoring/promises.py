"""What the labelled samples say of each promise, period by period."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from pytest_decisiongate.core.policy import Policy
from pytest_decisiongate.scoring.decisions import GoldStatus
from pytest_decisiongate.scoring.figures import Figure, Measure, Undefined
from pytest_decisiongate.scoring.policy_checks import Promised, Rate, promised_rates
from pytest_decisiongate.stats import sequential
from pytest_decisiongate.stats.measures import mean_cost
from pytest_decisiongate.stats.promises import tolerated
from pytest_decisiongate.stats.rates import worth
from pytest_decisiongate.stats.resampling import Bools, Floats
from pytest_decisiongate.stats.sequential import FALSE_ALARMS_A_YEAR, Sampled
from pytest_decisiongate.studies.monitoring.labels import Audit, audits_of
from pytest_decisiongate.studies.monitoring.logs import Ruled, questions_of

Status = Literal["holds", "broken", "unknown"]
_ERRORS_IN_A_WINDOW = 30
"""The latest periods are pooled until they would hold this many errors at the promised rate."""
_SUSPICIOUS = math.log(3)
_MOST_LABELS = 100_000


class Estimate(NamedTuple):
    """A rate in the traffic of some periods."""

    periods: list[int]
    rate: Figure
    events: int
    rows: int
    blank: int
    """Rows with no label that could be events."""


@dataclass(frozen=True)
class PromiseStatus:
    """One promised rate. `estimate` is of the latest periods, or of those since it was broken."""

    figure: Rate
    label: str | None
    promised: float
    status: Status
    estimate: Estimate
    by_period: Mapping[int, Estimate]
    tolerated: float
    is_ruled_out: bool
    """Whether the labels rule out the `tolerated` rate."""
    blanks_matter: bool
    """Whether blank rows are all that keeps it from holding, or from ruling that out."""
    labels_needed: int | None
    """About how many more would make an unknown status known."""
    was_broken: list[int]
    """The periods after which it stood as broken."""


def audited(
    policy: Policy, question: str, audits: Sequence[Audit], max_undetected: float
) -> tuple[Estimate, list[PromiseStatus]]:
    """The risk of what was accepted, promised or not, and each promise."""
    part, asked = policy.questions[question], questions_of(policy)[question]
    risks: dict[int, list[Sampled]] = defaultdict(list)
    samples: dict[tuple[Rate, str | None, float], dict[int, list[Sampled]]] = {}
    for audit in audits_of(question, audits):
        table, accepted = Ruled.by(part, audit.table(question, asked))
        blank = np.asarray(table.gold_status == GoldStatus.UNLABELLED)
        assert table.weight is not None
        risk = Promised("risk", 1, table.traffic(), ~table.correct, accepted, accepted)
        risks[audit.period].append(_sampled(risk, table.weight, blank, audit.lost))
        for each in promised_rates(policy, question, table, accepted) if part.can_act else ():
            by_period = samples.setdefault((each.figure, each.label, each.most), defaultdict(list))
            by_period[audit.period].append(_sampled(each, table.weight, blank, audit.lost))
    alarm = FALSE_ALARMS_A_YEAR / (len(samples) * len(policy.questions) or 1)
    levels = alarm, min(1 - policy.promise.guarantee, 0.1)
    promises = [judged(*key, of, levels, max_undetected) for key, of in samples.items()]
    own = next((each.estimate for each in promises if each.figure == "risk"), None)
    return own or _estimate(risks, _latest(risks, 0.05)), promises


def _sampled(promised: Promised, weights: Floats, blank: Bools, lost: int) -> Sampled:
    """Nothing is known of a `lost` row, so it counts as an average one that was left blank."""
    among, exposed = promised.among & ~blank, promised.exposed
    # The other two promises are about the rows of a gold label, which any row may have.
    is_of_accepted = promised.figure in ("risk", "risk of a label")
    may_count = exposed if is_of_accepted else np.ones_like(blank)
    columns = weights, among, among & promised.events, exposed, may_count, blank
    fills = 1.0, False, False, True, True, True
    longer: list[Any] = [
        np.append(n, [fill] * lost).astype(n.dtype) for n, fill in zip(columns, fills, strict=True)
    ]
    return Sampled(*longer)


def judged(
    figure: Rate,
    label: str | None,
    promised: float,
    samples: Mapping[int, list[Sampled]],
    levels: tuple[float, float],
    max_undetected: float,
) -> PromiseStatus:
    periods, (alarm, doubt) = list(samples), levels
    worst = {period: [each.at_its_worst() for each in of] for period, of in samples.items()}
    against = _winnings(sequential.for_a_breach, samples, promised)
    so_far = [sequential.breach_since_each_period(against[: n + 1]) for n in range(len(periods))]
    short = [sequential.short_of_a_breach(each, alarm) for each in so_far]
    is_broken, latest = short[-1] <= 0, _latest(samples, promised)
    estimate = _estimate(samples, periods[int(so_far[-1].argmax()) :] if is_broken else latest)

    def lacking(found: Mapping[int, list[Sampled]]) -> float:
        won = _winnings(sequential.for_the_promise, found, promised)
        return sequential.short_of_the_promise(won, doubt)

    def holds(found: Mapping[int, list[Sampled]]) -> bool:
        """Not on the strength of earlier periods, while the latest look otherwise."""
        is_calm = so_far[-1].max() < _SUSPICIOUS and _mean(found, latest) <= promised
        return bool(is_calm and lacking(found) <= 0)

    limit = tolerated(promised, max_undetected)
    is_low = _bound(samples, latest) < limit
    status: Status = "broken" if is_broken else "holds" if holds(worst) else "unknown"
    is_ruled_out = status == "holds" or (is_low and _mean(worst, latest) < limit)
    needed = None
    if status == "unknown":
        recent = [each for period in latest for each in samples[period]]
        needed = _labels_needed(recent, promised, short[-1], lacking(samples))
    return PromiseStatus(
        figure,
        label,
        promised,
        status,
        estimate,
        by_period={period: _estimate(samples, [period]) for period in periods},
        tolerated=limit,
        is_ruled_out=is_ruled_out and not is_broken,
        blanks_matter=status == "unknown" and (holds(samples) or is_low != is_ruled_out),
        labels_needed=needed,
        was_broken=[period for period, each in zip(periods, short, strict=True) if each <= 0],
    )


def _winnings(
    bet: Callable[[Sampled, float], Floats], samples: Mapping[int, list[Sampled]], promised: float
) -> list[Floats]:
    return [np.sum([bet(each, promised) for each in of], axis=0) for of in samples.values()]


def _labels_needed(
    recent: Sequence[Sampled], promised: float, short_of_breach: float, short_of_promise: float
) -> int | None:
    """If new labels are like the recent ones. None if those are too near the promise to tell."""
    labels = sum(int((~each.blank).sum()) for each in recent)
    bets = (
        (sequential.for_a_breach, short_of_breach),
        (sequential.for_the_promise, short_of_promise),
    )
    gains = (
        (np.sum([bet(s, promised) for s in recent], axis=0).max(), short) for bet, short in bets
    )
    needed = min((labels * short / gain for gain, short in gains if gain > 0 < short), default=None)
    if needed is None or needed > _MOST_LABELS:
        return None
    step = 10 ** max(int(math.log10(max(needed, 1))) - 1, 1)
    return int(math.ceil(needed / step) * step)


def _latest(samples: Mapping[int, list[Sampled]], promised: float) -> list[int]:
    periods, trials = list[int](), 0.0
    for period in reversed(list(samples)):
        periods.insert(0, period)
        weights = _rows(samples, [period])[0]
        trials += worth(np.arange(len(weights)), weights) if len(weights) else 0
        if trials * promised >= _ERRORS_IN_A_WINDOW:
            break
    return periods


def _each(samples: Mapping[int, list[Sampled]], periods: Sequence[int]) -> Iterator[Sampled]:
    return (each for period in periods for each in samples[period])


def _rows(samples: Mapping[int, list[Sampled]], periods: Sequence[int]) -> tuple[Floats, Floats]:
    """The weights and the events of the rows that the promise is about."""
    found = [np.stack([s.weights, s.events])[:, s.among] for s in _each(samples, periods)]
    weights, events = np.concatenate([np.empty((2, 0)), *found], axis=1)
    return weights, events


def _mean(samples: Mapping[int, list[Sampled]], periods: Sequence[int]) -> float:
    weights, events = _rows(samples, periods)
    return float(np.average(events, weights=weights)) if len(events) else 1.0


def _bound(samples: Mapping[int, list[Sampled]], periods: Sequence[int]) -> float:
    """One-sided at 95%, as in `policy.check`."""
    weights, events = _rows(samples, periods)
    rows = np.arange(len(events))
    return mean_cost(events, rows, worst=1, weights=weights, tail=0.05).high if len(rows) else 1.0


def _estimate(samples: Mapping[int, list[Sampled]], periods: list[int]) -> Estimate:
    weights, events = _rows(samples, periods)
    rate: Figure = Undefined("the rate", "no labelled row bears on it")
    if len(events):
        rate = Measure(*mean_cost(events, np.arange(len(events)), worst=1, weights=weights))
    blank = sum(int((each.blank & each.exposed).sum()) for each in _each(samples, periods))
    return Estimate(periods, rate, int(events.sum()), len(events), blank)
