"""How many errors a threshold may show and still be certified, whichever threshold is picked.

Call a threshold bad if its true risk exceeds `risk`. The chance that any bad one is certified is
at most `failure`. Nothing is assumed of ties, of calibration, or of risk rising as the threshold
falls.

The walk. Were each decision wrong with probability exactly `risk`, the count of errors from the
surest down would be a Bernoulli walk. That walk is the worst case for every population. Give each
decision a uniform number, low for the errors and high for the right answers, in the order of their
confidence. At a bad threshold the sample then has the right answers of some step of the walk, and
at least its errors. The step does not fall as the threshold does, and for a given threshold it is
binomial and independent of the walk. So if a limit rises by at most one error a step, the sample
is within it at a bad threshold only if the walk is within it at that step.

A threshold is certified in either of two ways.

1. Its errors are within the boundary, a limit that the walk seldom touches anywhere.
2. It accepts more than `last` decisions, and it and all stricter thresholds that accept `first` or
   more are within a looser limit. This is a fixed sequence of tests, which stops at a failure.

The proof. Fix a true coverage q, and let b be the strictest bad threshold that covers q or more.
But for two small chances, q covers `first` to `last` decisions of the sample. Then the second way
reaches no bad threshold without passing b, and a bad threshold above b accepts at most `last`. So a
bad threshold is certified only if the walk touches the boundary by step `last`, is within the
looser limit at the step of b, or touches the boundary after it. The looser limit keeps the chance
of that, with the two small ones, within `failure`, wherever b is.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from pytest_decisiongate.stats.resampling import Bools, Floats, Ints

# Alone, the boundary spends its budget as (accepted / all) ** 0.5. A higher power gains a little
# coverage for strong models and loses most of it for weak ones, whose safe thresholds are strict.
_POWER_ALONE = 0.5
# Beside the sequence it leaves some over, as what it spends by step `last` is lost to the sequence.
_POWER_BESIDE, _SHARE_BESIDE = 0.7, 0.8
_SHARE_FOR_EACH_END = 0.01
# Past either, the sequence gains little, at a cost that grows as their product.
_MOST_DECISIONS, _MOST_ERRORS = 5000, 250
_MOST_TO_ROUND_UP = 1500
_NEGLIGIBLE = 1e-18


class Window(NamedTuple):
    """The counts of accepted decisions that the sequence must pass before it certifies any."""

    first: int
    last: int


def certified(errors: Ints, accepted: Ints, size: int, risk: float, failure: float) -> Bools:
    """Which thresholds pass. They must be all that the sample has, from the strictest down."""
    accepted = np.minimum(accepted, size)
    passes = errors <= boundary(size, risk, failure)[accepted]
    if ends := window(size, risk, failure):
        within = errors <= looser_limit(size, risk, failure)[accepted]
        passes |= np.logical_and.accumulate(within | (accepted < ends.first)) & (
            accepted > ends.last
        )
    return passes


@lru_cache(maxsize=64)
def window(size: int, risk: float, failure: float) -> Window | None:
    """None at sizes where the boundary does better alone."""
    fewest = math.log(failure) / math.log1p(-risk)  # That could pass any test, with no errors.
    if not fewest < size <= min(_MOST_DECISIONS, _MOST_ERRORS / risk):
        return None
    # An earlier start trips on a stray error, and a later one is beyond a weak model.
    coverage = math.sqrt(fewest / size)
    at_most = _binomial(size, np.array([coverage]))[:, 0].cumsum()
    small = _SHARE_FOR_EACH_END * failure
    ends = Window(*np.searchsorted(at_most, [small, 1 - small]).tolist())
    return ends if ends.last <= 0.4 * size else None


@lru_cache(maxsize=64)
def boundary(size: int, risk: float, failure: float) -> Ints:
    """For 0 to `size` accepted decisions, the most errors that pass; -1 where none do."""
    budget, power = failure, _POWER_ALONE
    if window(size, risk, failure):
        budget, power = _SHARE_BESIDE * failure, _POWER_BESIDE
    allowed = np.full(size + 1, -1, dtype=np.intp)
    step = np.array([risk, 1 - risk])
    # walks[n] is the chance of `fewest + n` errors, without having touched the boundary.
    walks, fewest, spent = np.ones(1), 0, 0.0
    for accepted in range(1, size + 1):
        walks = np.correlate(walks, step, "full")  # As convolve, with less checking at each step.
        if spent + walks[0] <= budget * (accepted / size) ** power:
            spent, walks, fewest = spent + walks[0], walks[1:], fewest + 1
        if walks[-1] < _NEGLIGIBLE:
            spent, walks = spent + walks[-1], walks[:-1]
        allowed[accepted] = fewest - 1
    allowed.flags.writeable = False
    return allowed


@lru_cache(maxsize=64)
def looser_limit(size: int, risk: float, failure: float) -> Ints:
    """As `boundary`, for the sequence. It needs a size that has a `window`."""
    strict, ends = boundary(size, risk, failure), window(size, risk, failure)
    assert ends is not None
    budget, steps = (1 - 2 * _SHARE_FOR_EACH_END) * failure, np.arange(size + 1)
    chances = _chances_of_failure(strict, risk, ends.last)
    limit = np.maximum((chances[:, 1:-1] <= budget).sum(axis=1) - 1, strict)
    if size <= _MOST_TO_ROUND_UP:
        limit += _rounded_up(chances[steps, limit + 1], chances[steps, limit + 2], budget)
    limit = np.minimum.accumulate(limit - steps) + steps  # At most one more error a step.
    limit.flags.writeable = False
    return limit


def _rounded_up(chances: Floats, with_one_more: Floats, budget: float) -> Bools:
    """The steps that can take one more error, as whole errors leave part of the budget unused.

    The step of b is binomial, so only binomial averages of the chances must be within the budget.
    They are smooth, and are taken a fifth of a standard deviation apart.
    """
    size = len(chances) - 1
    angles = np.linspace(0, np.pi / 2, math.ceil(5 * np.pi * math.sqrt(size)))
    shares = _binomial(size, np.sin(angles) ** 2)
    averages, is_raised = chances @ shares, np.zeros(size + 1, dtype=bool)
    for step in np.argsort(with_one_more, kind="stable"):
        tried = averages + (with_one_more[step] - chances[step]) * shares[step]
        if tried.max() <= 0.998 * budget:  # The rest is for peaks between those averages.
            averages, is_raised[step] = tried, True
    return is_raised


def _chances_of_failure(strict: Ints, risk: float, last: int) -> Floats:
    """At [step, limit + 1], the chance of the proof's three events if b is at that step."""
    size = len(strict) - 1
    counts = max(math.ceil(size * risk), int(strict[-1])) + 3  # No limit needs more errors.
    touches_later = np.zeros((size + 1, counts))
    for step in range(size, 0, -1):
        touches = touches_later[step].copy()
        touches[: strict[step] + 1] = 1
        touches_later[step - 1] = np.correlate(touches, [1 - risk, risk], "full")[1:]

    # The chance of each count of errors, without having touched the boundary by step `last`.
    walks, touched = np.zeros_like(touches_later), np.zeros(size + 1)
    walks[0, 0] = 1
    for step in range(1, size + 1):
        walks[step] = np.correlate(walks[step - 1], [risk, 1 - risk], "full")[:-1]
        if step <= last:
            touched[step] = walks[step, : strict[step] + 1].sum()
            walks[step, : strict[step] + 1] = 0
    anyway = touched.cumsum() + (walks * touches_later).sum(axis=1)
    return np.column_stack([anyway, walks * (1 - touches_later)]).cumsum(axis=1)


def _binomial(size: int, chances: Floats) -> Floats:
    """At [count, n], the chance of that count at the nth chance. Importing scipy takes longer."""
    counts = np.arange(size + 1)
    log_ways = np.append(0, np.log(counts[:0:-1] / counts[1:]).cumsum())
    chances = chances.clip(1e-15, 1 - 1e-15)
    logs = np.outer(counts, np.log(chances / (1 - chances))) + size * np.log1p(-chances)
    return np.asarray(np.exp(np.maximum(logs + log_ways[:, None], -100)))
