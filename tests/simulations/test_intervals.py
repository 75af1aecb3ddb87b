"""How often each 95% interval misses the value that its measure has on the whole population."""

from functools import cache

import numpy as np
import pytest
from sklearn.metrics import f1_score, roc_auc_score

from pytest_decisiongate.stats import calibration, measures, ranking

from support.simulated import calibrated, mentions, tempered

POPULATION = 100_000
LARGE = pytest.param(0.5, 5000, 2, marks=pytest.mark.full)


@cache
def population(temperature, options=10):
    rng = np.random.default_rng(0)
    gold = rng.integers(options, size=POPULATION)
    p = tempered(calibrated(gold, options, rng), temperature)
    predicted, confidence = p.argmax(axis=1), p.max(axis=1)
    correct, of_gold = predicted == gold, p[np.arange(POPULATION), gold]
    brier, log_loss = (p**2).sum(axis=1) - 2 * of_gold + 1, measures.log_losses(of_gold)
    order = np.argsort(-confidence)
    gaps = (confidence - correct)[order].reshape(10, -1).mean(axis=1)
    by_bin = correct[order].reshape(10, -1).mean(axis=1)

    def murphy(part):
        return lambda rows, g: calibration.murphy(confidence[rows], correct[rows], g)[part]

    # Any two kinds of row whose confidences overlap can stand for in and out of scope.
    inside = rng.random(POPULATION) < 0.5 + 0.4 * (order.argsort() < 0.7 * POPULATION)
    cut = np.quantile(confidence[inside], 0.1)
    return {
        "auroc": (
            roc_auc_score(correct, confidence),
            lambda rows, g: ranking.auroc(confidence[rows], correct[rows], g),
        ),
        "false_acceptance": (
            (confidence[~inside] >= cut).mean(),
            lambda rows, g: ranking.false_acceptance(confidence[rows], inside[rows], g),
        ),
        "reliability": (0 if temperature == 1 else (gaps**2).mean(), murphy(0)),
        "resolution": (by_bin.var(), murphy(1)),
        "uncertainty": (correct.var(), murphy(2)),
        "accuracy": (correct.mean(), lambda rows, g: measures.rate(correct[rows], g)),
        "macro_f1": (
            f1_score(gold, predicted, average="macro"),
            lambda rows, g: measures.macro_f1(*mentions(gold[rows], predicted[rows]), g),
        ),
        "ece": (
            0 if temperature == 1 else np.abs(gaps).mean(),
            lambda rows, g: calibration.ece(confidence[rows], correct[rows], g),
        ),
        "brier": (
            brier.mean(),
            lambda rows, g: measures.mean_loss(brier[rows], correct[rows], g, worst=2),
        ),
        "log_loss": (
            log_loss.mean(),
            lambda rows, g: measures.mean_loss(log_loss[rows], correct[rows], g, worst=13.8),
        ),
        "aurc": (
            (np.cumsum(~correct[order]) / np.arange(1, POPULATION + 1)).mean(),
            lambda rows, g: measures.aurc(confidence[rows], correct[rows], g),
        ),
    }


@pytest.mark.parametrize(
    "measure",
    [
        *("accuracy", "macro_f1", "ece", "brier", "log_loss", "aurc", "auroc"),
        *("false_acceptance", "reliability", "resolution", "uncertainty"),
    ],
)
@pytest.mark.parametrize(
    ("temperature", "clusters", "copies"),
    [(1, 600, 1), (0.5, 600, 1), (1, 100, 1), (1.5, 100, 1), (0.5, 100, 4), LARGE],
)
def test_coverage(simulation, measure, temperature, clusters, copies):
    truth, estimate = population(temperature)[measure]
    missed = []
    for seed in simulation.draws(12):
        rows = np.random.default_rng(seed).integers(POPULATION, size=clusters).repeat(copies)
        if measure == "auroc" and population(temperature)["accuracy"][1](rows, rows).value == 1:
            continue
        _, low, high = estimate(rows, np.arange(clusters).repeat(copies))
        missed.append(not low <= truth <= high)
    simulation.at_most(0.06, missed, "missed")


def test_coverage_of_macro_f1_with_four_items_a_class(simulation):
    truth, estimate = population(1, options=150)["macro_f1"]
    missed = []
    for seed in simulation.draws(12):
        _, low, high = estimate(
            np.random.default_rng(seed).integers(POPULATION, size=600), np.arange(600)
        )
        missed.append(not low <= truth <= high)
    simulation.at_most(0.06, missed, "missed")
