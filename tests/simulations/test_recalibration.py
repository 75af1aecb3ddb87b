import numpy as np
import pytest

from pytest_decisiongate import score
from pytest_decisiongate.scoring.scorecard import Scorecard
from pytest_decisiongate.scoring.variants import Variants

from support.simulated import calibrated, tempered

LABELS, OPTIONS, POPULATION = 600, 10, 20_000


def population(temperature, outside):
    """Probabilities and gold. Out-of-scope rows, whose gold is -1, get less confidence."""
    rng = np.random.default_rng(0)
    gold = rng.integers(OPTIONS, size=POPULATION)
    is_outside = rng.random(POPULATION) < outside
    temperatures = temperature * np.where(is_outside, 2.3, 1)[:, None]
    return tempered(calibrated(gold, OPTIONS, rng), temperatures), np.where(is_outside, -1, gold)


def sample(probabilities, gold, rng, size=LABELS):
    rows = rng.integers(POPULATION, size=size)
    outside = -1 if gold.min() < 0 else None
    return score(gold[rows], probabilities[rows], labels=range(OPTIONS), out_of_scope=outside)


def true_ece(probabilities, gold, temperature):
    confidence = tempered(probabilities, temperature).max(axis=1)
    gaps = (confidence - (probabilities.argmax(axis=1) == gold))[np.argsort(confidence)]
    return np.abs(gaps.reshape(10, -1).mean(axis=1)).mean()


@pytest.mark.parametrize(("temperature", "outside"), [(1, 0), (0.5, 0), (1.5, 0.25), (1, 0.25)])
def test_the_deployed_temperature_seldom_harms(simulation, temperature, outside):
    traffic = population(temperature, outside)

    def eces(seed):
        card = sample(*traffic, np.random.default_rng(seed))
        return [true_ece(*traffic, each.temperature) for each in (card.scaled_in_scope, card)]

    shipped = true_ece(*traffic, 1)
    in_scope, deployed = np.transpose(list(map(eces, simulation.draws(4))))
    print(f"\nECE {shipped:.3f}, in scope {in_scope.mean():.3f}, deployed {deployed.mean():.3f}")
    simulation.at_most(0.05, deployed > shipped + 0.02, "worse by 0.02")
    assert deployed.mean() < in_scope.mean() + 0.002


def test_checking_a_splits_temperature_on_the_certifying_rows_keeps_the_guarantee(simulation):
    """The model is calibrated and the split small, so the check goes either way."""
    probabilities, gold = traffic = population(1, 0)

    def outcome(seed):
        rng = np.random.default_rng(seed)
        card, split = sample(*traffic, rng), sample(*traffic, rng, 200)
        found = Scorecard(card.subject, Variants(card.table, split.table)).scaled.threshold(0.03)
        accepted = tempered(probabilities, found.temperature).max(axis=1) >= (found.value or 2)
        wrong = (probabilities.argmax(axis=1) != gold) & accepted
        return wrong.sum() > 0.03 * accepted.sum(), found.temperature != 1

    broken, applied = np.transpose(list(map(outcome, simulation.draws(12))))
    assert 0 < applied.sum() < len(applied)
    simulation.at_most(0.1, broken, f"applied in {applied.sum()}; risk exceeded")
