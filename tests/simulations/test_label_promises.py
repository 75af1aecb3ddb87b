"""How often a label is named in vain, and whether `max_miss` is kept together with the risk."""

import numpy as np
import pytest

from pytest_decisiongate import score
from pytest_decisiongate.scoring.blind_spots import BlindSpots

from support.banking import banking_answers


def card_of(gold, said, confidence, rows):
    return score(gold[rows], predicted=said[rows], confidence=confidence[rows])


@pytest.mark.parametrize(("labels", "rows"), [(2, 200), (20, 600), (150, 600)])
def test_labels_that_all_sit_at_the_promised_risk_are_seldom_named(simulation, labels, rows):
    rng, named = np.random.default_rng(labels), []
    for _ in simulation.draws(40):
        gold = rng.integers(labels, size=rows)
        said = (gold + (rng.random(rows) < 0.05) * rng.integers(1, labels, rows)) % labels
        card = card_of(gold, said, np.ones(rows), slice(None))
        spots = BlindSpots.of(card.table, card.table.traffic(), card.table.accepted(0), 0.05)
        named.append(any(spots))
    simulation.at_most(0.05, named, "named")


@pytest.mark.parametrize("decimals", [2, 15])
@pytest.mark.parametrize("rows", [600, 2000])
def test_the_risk_and_max_miss_hold_together(simulation, rows, decimals):
    rng, size = np.random.default_rng(0), 200_000
    gold = rng.random(size) < 0.1
    chance = 1 / (1 + np.exp(-rng.normal(np.where(gold, -0.5, -3), 1.2)))
    said, confidence = chance > 0.5, np.maximum(chance, 1 - chance).round(decimals)
    broken, coverage = [], []
    for _ in simulation.draws(40):
        card = card_of(gold, said, confidence, rng.integers(size, size=rows))
        accepted = confidence >= (card.threshold(max_miss={True: 0.2}).value or 2)
        wrong = accepted & (said != gold)
        broken.append(wrong.sum() > 0.05 * accepted.sum() or wrong[gold].mean() > 0.2)
        coverage.append(accepted.mean())
    simulation.at_most(0.1, broken, f"coverage {np.mean(coverage):.2f}, broken")
    assert np.mean(coverage) > 0.5


@pytest.mark.full
@pytest.mark.parametrize("rows", [200, 600, 3000])
def test_a_good_model_on_banking77_is_seldom_refused(simulation, mirror, rows):
    """Labels are drawn from the test rows, on all of which the truth is then measured."""
    gold, said, confidence = banking_answers(mirror)
    rng, refused, named, in_vain = np.random.default_rng(0), [], [], []
    for _ in simulation.draws(30):
        threshold = card_of(gold, said, confidence, rng.integers(len(gold), size=rows)).threshold()
        spots, accepted = threshold.blind_spots, confidence >= (threshold.value or 2)
        risks = [np.mean(gold[accepted & (said == n.label)] != n.label) for n in spots.risky]
        refused.append(any(spots.unpromised(())))
        named.append(bool(risks))
        in_vain.append(any(risk <= 0.05 for risk in risks))
    simulation.at_most(0.01, refused, "refused")
    simulation.at_most(0.05, in_vain, f"a risky label named {sum(named)} times, in vain")
