"""What a number of labels buys on Banking77. They are drawn from the test rows, the population."""

import math
from functools import cache

import numpy as np
import pytest

from pytest_decisiongate.stats import boundary
from pytest_decisiongate.stats.thresholds import Rule
from pytest_decisiongate.stats.traffic import Traffic

from support.banking import banking_answers

pytestmark = pytest.mark.full

RULE = Rule(0.05, None, 0.1, "boundary")
STRONG, MIDDLING, WEAK = 10_003, 2500, 1200


def answers(mirror, training_rows):
    gold, said, confidence = banking_answers(mirror, training_rows)
    return confidence, said != gold


def traffic(score, wrong, rows):
    inside = np.zeros(len(rows), dtype=bool)
    return Traffic.at_share(score[rows], wrong[rows], inside, np.arange(len(rows)), None)


@pytest.mark.parametrize(
    ("training_rows", "labels", "gain"),
    [
        *((STRONG, 150, 0), (STRONG, 600, 0.022), (STRONG, 2000, 0.008)),
        *((MIDDLING, 150, 0), (MIDDLING, 600, -0.01), (MIDDLING, 2000, 0.008)),
        *((WEAK, 150, 0), (WEAK, 600, -0.02), (WEAK, 2000, -0.02)),
    ],
)
def test_the_gain_over_the_boundary_alone(
    simulation, mirror, monkeypatch, training_rows, labels, gain
):
    """`gain` is the least that passes, which leaves room for simulation error."""
    score, wrong = answers(mirror, training_rows)
    rngs = map(np.random.default_rng, simulation.draws(200))
    draws = [traffic(score, wrong, rng.integers(len(score), size=labels)) for rng in rngs]
    accepted = [score >= (RULE.choose(each) or 2) for each in draws]
    monkeypatch.setattr(boundary, "window", lambda *_: None)
    monkeypatch.setattr(boundary, "boundary", cache(boundary.boundary.__wrapped__))
    alone = np.mean([score >= (RULE.choose(each) or 2) for each in draws])

    over = [wrong[each].sum() > 0.05 * each.sum() for each in accepted]
    simulation.at_most(0.1, over, f"coverage {np.mean(accepted):.3f}, alone {alone:.3f}, over risk")
    assert np.mean(accepted) >= alone + gain


@pytest.mark.parametrize(
    ("training_rows", "labels"),
    [(STRONG, 30), (STRONG, 100), (MIDDLING, 50), (MIDDLING, 150), (MIDDLING, 300)],
)
def test_the_labels_needed_are_enough_nine_times_in_ten(simulation, mirror, training_rows, labels):
    score, wrong = answers(mirror, training_rows)
    asked, too_few = [], []
    for rng in map(np.random.default_rng, simulation.draws(12)):
        rows = rng.integers(len(score), size=labels)
        first = traffic(score, wrong, rows)
        if RULE.choose(first) is None and (growth := RULE.growth_needed(first)):
            asked.append(math.ceil((growth - 1) * labels))
            rows = np.append(rows, rng.integers(len(score), size=asked[-1]))
            too_few.append(RULE.choose(traffic(score, wrong, rows)) is None)
    simulation.at_most(0.1, too_few, f"median asked {np.median(asked):.0f}, too few")
    assert np.median(asked) < 2500
