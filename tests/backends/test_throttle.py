"""How much of a rate limit is used, on a simulated clock."""

import heapq
import itertools
import math
import random
import statistics

import pytest

from pytest_decisiongate.backends.throttle import Limits

from support.limits import FixedWindow, TokenBucket

ANSWER_SECONDS, REFUSAL_SECONDS, SHORT_PAUSE = 0.1, 0.002, 0.05


def simulate(wait_at, requests, hints):
    """The times at which requests got through, and the number turned away."""
    limits, replies, order = Limits(32), [], itertools.count()
    now, taken, turned_away = 0.0, [], 0
    while len(taken) < requests:
        wait = limits.wait(now) if len(replies) + 1 <= limits.in_flight else math.inf
        if not wait:
            if refused_for := wait_at(now):
                turned_away += 1
            else:
                taken.append(now)
            seconds = REFUSAL_SECONDS if refused_for else ANSWER_SECONDS
            heapq.heappush(replies, (now + seconds, next(order), now, refused_for))
        elif not replies or now + wait < replies[0][0]:
            now += wait + 1e-6
        else:
            now, _, sent_at, refused_for = heapq.heappop(replies)
            if refused_for:
                limits.limited(now, sent_at, math.ceil(refused_for) if hints else SHORT_PAUSE)
            else:
                limits.succeeded()
    return taken, turned_away


@pytest.mark.parametrize("hints", [False, True], ids=["no hints", "hints of whole seconds"])
@pytest.mark.parametrize(
    ("burst", "requests"), [(None, 400), (20, 400), (10, 400), (5, 400), (2, 2000), (1, 2000)]
)
def test_a_rate_limit_is_used_to_at_least_80_percent(burst, requests, hints):
    limit = TokenBucket(burst) if burst else FixedWindow()
    taken, turned_away = simulate(limit.wait, requests, hints)
    assert requests / limit.capacity(taken[-1]) >= 0.8
    assert 0 < turned_away < requests


@pytest.mark.parametrize("hints", [False, True])
@pytest.mark.parametrize("lasts", [0.01, 5])
def test_full_speed_returns_after_a_storm(lasts, hints):
    taken, turned_away = simulate(lambda now: 0.5 * (0.1 <= now < 0.1 + lasts), 5000, hints)
    assert turned_away
    assert sum(15 <= moment < 16 for moment in taken) >= 0.9 * 32 / ANSWER_SECONDS


def test_a_storm_that_lets_some_requests_through_is_not_taken_for_a_low_limit():
    def seconds(draw):
        return simulate(lambda now: now < 8 and draw.random() < 0.7, 800, hints=True)[0][-1]

    assert statistics.median(seconds(random.Random(seed)) for seed in range(20)) < 16


def test_nothing_is_sent_during_the_longest_pause_that_was_asked_for():
    limits = Limits(32)
    assert [limits.wait(0), limits.wait(0)] == [0, 0]
    limits.limited(1, sent_at=0, pause=60)
    limits.limited(2, sent_at=0, pause=1)
    assert (limits.wait(3), limits.wait(61), limits.in_flight) == (58, 0, 16)
