"""How often `policy.check` passes a broken promise, and fails a kept one."""

from bisect import bisect_left

import numpy as np
import pytest
from scipy.stats import binom

from pytest_decisiongate import DecisionGateError, score
from pytest_decisiongate.scoring.policy_checks import check_policy
from pytest_decisiongate.scoring.settings import Settings
from pytest_decisiongate.stats.promises import Limit, chance_of_at_least

from support.simulated import calibrated

LIMIT = Limit(promised=0.05, tolerated=0.1, level=0.01 / 3)


def chance_to_pass(accepted, risk):
    """Exact, since the counts that pass are those under the first that does not."""

    def fails(errors):
        return LIMIT.outcome(errors / accepted, errors, accepted) in ("broken", "inconclusive")

    return binom.cdf(bisect_left(range(accepted + 1), True, key=fails) - 1, accepted, risk)


def drawn(rows, risk, rng):
    """A model that is wrong at this rate on all that a threshold of 0.8 accepts."""
    said, sure = np.arange(rows) % 2, rng.uniform(0.8, 1, rows)
    return score(said ^ (rng.random(rows) < risk), np.where(said, sure, 1 - sure))


@pytest.mark.parametrize("rate", [0.001, 0.05, 0.5, 0.99])
def test_the_binomial_tail_is_scipys(rate):
    for events, trials in [(0, 0), (0, 5), (1, 1), (3, 10), (102, 107), (2600, 50_000)]:
        expected = binom.sf(events - 1, trials, rate)
        assert chance_of_at_least(events, trials, rate) == pytest.approx(expected, rel=1e-6)


def test_twice_the_promised_risk_passes_at_most_one_time_in_twenty_at_every_size(simulation):
    sizes = [*range(1, 1 + 20 * len(simulation.draws(30))), 5000, 20_000]
    worst = max(chance_to_pass(size, 0.1) for size in sizes)
    print(f"\nat most {worst:.2%} over {len(sizes)} sizes")
    for size in (50, 100, 200, 300, 600, 2000):
        print(size, *(f"{chance_to_pass(size, risk):.1%}" for risk in (0.025, 0.05, 0.075, 0.1)))
    assert 0.045 < worst <= 0.05


@pytest.mark.parametrize("promised", [0.01, 0.05, 0.1])
def test_the_trials_that_it_asks_for_are_enough(promised):
    limit = Limit(promised, 2 * promised, 0.005)
    size = limit.trials_needed(promised)
    passes = [limit.outcome(n / size, n, size) in ("holds", "tolerated") for n in range(size // 4)]
    assert 0.89 < binom.pmf(np.flatnonzero(passes), size, promised).sum() < 0.96
    size = limit.trials_needed(1.5 * promised)
    assert "inconclusive" not in {limit.outcome(n / size, n, size) for n in range(size // 4)}


@pytest.mark.parametrize("rows", [16, 60, 200, 600])
def test_a_model_with_twice_the_risk_seldom_passes(simulation, rows):
    """The policy is from as few rows as a low guarantee allows, and the first size is the same."""
    said = np.arange(16) % 2
    policy = score(said, np.where(said, 0.8, 0.2)).policy(guarantee=0.5)
    rng = np.random.default_rng(rows)
    checks = [check_policy(policy, drawn(rows, 0.1, rng), Settings()) for _ in simulation.draws(60)]
    simulation.at_most(0.05, [each.passed for each in checks], "passed")


@pytest.mark.parametrize("method", ["boundary", "bonferroni"])
@pytest.mark.parametrize("guarantee", [0.2, 0.5, 0.9])
def test_an_unchanged_model_always_passes_on_its_own_suite(simulation, method, guarantee):
    rng, passed = np.random.default_rng(0), []
    for draw in simulation.draws(16):
        gold = np.arange(rng.choice([20, 50, 100, 200, 600])) % 4
        clusters = np.arange(len(gold)) // rng.choice([1, 1, 3])
        card = score(gold, calibrated(gold, 4, rng, lead=9), clusters=clusters)
        try:
            policy = (card.scaled if draw % 2 else card).policy(
                rng.choice([0.05, 0.3]), guarantee, method=method
            )
        except DecisionGateError:
            continue
        passed.append(check_policy(policy, card, Settings()).passed)
    print(f"\n{sum(passed)} of {len(passed)} passed", end="")
    assert len(passed) > 3
    assert all(passed)
