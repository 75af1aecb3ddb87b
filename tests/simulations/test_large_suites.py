"""Past 2,000 clusters, batches are resampled and swapped. That must change no conclusion."""

import numpy as np
import pytest

from pytest_decisiongate.scoring.gate import judge
from pytest_decisiongate.scoring.settings import Settings
from pytest_decisiongate.stats import calibration, measures, ranking, resampling

from support.simulated import calibrated, scorecard_of, turned_wrong

ITEMS = 5000


@pytest.mark.parametrize("measure", [calibration.ece, measures.aurc, ranking.auroc])
def test_an_interval_is_as_wide_as_without_batches_or_levels(measure, monkeypatch):
    rng = np.random.default_rng(0)
    confidence = rng.beta(5, 1, 2400).repeat(2)
    correct, clusters = (rng.random(2400) < confidence[::2] ** 2).repeat(2), np.arange(4800) // 2
    quick = measure(confidence, correct, clusters)
    monkeypatch.setattr(resampling, "MOST_UNITS", 10**6)
    monkeypatch.setattr(resampling, "_STEPS", 10**6)
    exact = measure(confidence, correct, clusters)
    assert quick.value == pytest.approx(exact.value)
    assert quick != exact
    assert quick.high - quick.low == pytest.approx(exact.high - exact.low, rel=0.1)


def verdicts(draws, candidate):
    for seed in draws:
        rng = np.random.default_rng(seed)
        gold = rng.integers(5, size=ITEMS)
        before = calibrated(gold, 5, rng)
        old, new = (scorecard_of(run, gold) for run in (before, candidate(before, gold, rng)))
        yield judge(old.as_baseline(), new, Settings())


@pytest.mark.full
def test_false_alarms(simulation):
    judged = verdicts(simulation.draws(5), lambda _, gold, rng: calibrated(gold, 5, rng))
    simulation.at_most(0.02, [each.status != "passed" for each in judged], "failed")


@pytest.mark.full
def test_detection_of_a_loss_just_past_the_margin(simulation):
    judged = verdicts(simulation.draws(3), lambda p, gold, rng: turned_wrong(p, gold, 30, rng))
    simulation.at_most(0.01, [each.status != "regressed" for each in judged], "missed")
