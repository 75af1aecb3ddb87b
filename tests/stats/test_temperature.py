import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from sklearn.metrics import log_loss

from pytest_decisiongate.stats.temperature import Choices, Picks

from support.simulated import calibrated, tempered


def fit_temperature(probabilities, gold, largest_zero):
    return Choices(probabilities, gold, largest_zero).fit(np.ones(len(gold), dtype=bool))


def simulated(size, temperature, options=10):
    """Answers that the temperature would calibrate."""
    rng = np.random.default_rng(0)
    gold = rng.integers(options, size=size)
    return tempered(calibrated(gold, options, rng, lead=4), 1 / temperature), gold


@pytest.mark.parametrize("temperature", [0.4, 1, 1.8, 3])
def test_a_known_temperature_is_recovered_within_2_percent(temperature):
    fit = fit_temperature(*simulated(20_000, temperature), 1e-6)
    print(f"\n{temperature}: {fit.temperature:.4f}")
    assert fit.temperature == pytest.approx(temperature, rel=0.02)


@pytest.mark.parametrize("temperature", [1, 1.5, 2])
def test_rounded_zeros_do_not_drive_the_fit(temperature):
    probabilities, gold = simulated(20_000, temperature)
    rounded = probabilities.round(2)
    assert (rounded == 0).mean() > 0.2
    fit = fit_temperature(rounded, gold, 0.005)
    print(f"\n{temperature}, rounded: {fit.temperature:.4f}")
    assert fit.temperature == pytest.approx(temperature, rel=0.03)
    assert 0 < fit.zero < 0.005
    assert fit_temperature(rounded, gold, 0.5) == pytest.approx(fit)


def test_the_fit_is_scipys_minimum_with_any_number_of_options_a_row():
    probabilities, gold = simulated(300, 2)
    probabilities[gold < 5, 5:] = np.nan

    def loss(temperature):
        powers = probabilities ** (1 / temperature)
        return -np.log(powers[np.arange(300), gold] / np.nansum(powers, axis=1)).mean()

    expected = minimize_scalar(loss, bounds=(0.1, 10), options={"xatol": 1e-8}).x
    assert fit_temperature(probabilities, gold, 1e-6).temperature == pytest.approx(
        expected, rel=1e-5
    )


@pytest.mark.parametrize("decimals", [2, 12])
def test_a_fit_on_some_rows_knows_nothing_of_the_others(decimals):
    probabilities, gold = simulated(600, 2)
    probabilities, rows = probabilities.round(decimals), np.arange(600) < 300
    gold[~rows] = 0
    alone = fit_temperature(probabilities[rows], gold[rows], 0.005)
    assert Choices(probabilities, gold, 0.005).fit(rows) == pytest.approx(alone, rel=1e-9)


def test_one_hot_answers_are_calibrated_to_their_accuracy():
    temperature, zero = fit_temperature(np.tile([1.0, 0.0], (100, 1)), np.arange(100) // 80, 0.005)
    assert 1 / (1 + zero ** (1 / temperature)) == pytest.approx(0.8)


@pytest.mark.parametrize(("gold", "bound"), [(0, 0.05), (1, 20)])
def test_all_right_and_all_wrong_end_at_a_bound(gold, bound):
    fit = fit_temperature(np.tile([0.7, 0.3], (50, 1)), np.full(50, gold), 0.005)
    assert fit.temperature == pytest.approx(bound)


def picks(probabilities, gold, weights):
    top = probabilities.argmax(axis=1)
    return Picks(probabilities[:, None], top[:, None], top == gold, 0.005, weights)


def test_the_fit_to_right_and_wrong_is_scipys_minimum_of_scikit_learns_log_loss():
    probabilities, gold = simulated(400, 2)
    gold[:100], weights = -1, np.random.default_rng(0).random(400)

    def loss(temperature):
        confidence = tempered(probabilities, temperature).max(axis=1)
        return log_loss(probabilities.argmax(axis=1) == gold, confidence, sample_weight=weights)

    fit = picks(probabilities, gold, weights).fit(np.ones(400, dtype=bool))
    assert fit.temperature == pytest.approx(minimize_scalar(loss, bounds=(1, 10)).x, rel=0.005)


def test_one_hot_answers_are_calibrated_to_their_accuracy_on_all_traffic():
    found = picks(np.tile([1.0, 0, 0], (100, 1)), -(np.arange(100) // 70), np.ones(100))
    rows = np.ones(100, dtype=bool)
    assert found.confidence(*found.fit(rows), rows) == pytest.approx(0.7, abs=0.005)
