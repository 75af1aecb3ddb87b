"""Intervals, the gate and the guarantee, when one stratum's rows weigh ten times the other's."""

from functools import cache

import numpy as np
import pytest

from pytest_decisiongate.stats import calibration, measures, paired, ranking
from pytest_decisiongate.stats.contrast import contrast
from pytest_decisiongate.stats.paired import PairedLoss
from pytest_decisiongate.stats.thresholds import Rule
from pytest_decisiongate.stats.traffic import Traffic

from support.simulated import calibrated, mentions, tempered

STRATUM, OPTIONS, LABELS = 30_000, 10, 600
RISK, FAILURE = 0.05, 0.1
# The share of the sample that is heavy, and the model's lead on the heavy and on the light rows.
DESIGNS = {
    "heavy rows hard": (0.5, 6, 9),
    "heavy rows easy": (0.5, 9, 6),
    "few heavy rows, hard": (0.1, 6, 9),
    "few heavy rows, easy": (0.1, 9, 6),
}


def weights_of(heavy):
    return np.where(heavy, 10.0, 1.0)


def answers(design, gold, heavy, rng):
    hard_or_easy = (calibrated(gold, OPTIONS, rng, lead) for lead in DESIGNS[design][1:])
    return tempered(np.where(heavy[:, None], *hard_or_easy), 0.6)


@cache
def population(design):
    """The heavy stratum, then the light one. Gives each measure's truth and its estimator."""
    rng, everything = np.random.default_rng(0), np.arange(2 * STRATUM)
    gold, heavy = rng.integers(OPTIONS, size=2 * STRATUM), everything < STRATUM
    p, other = answers(design, gold, heavy, rng), answers(design, gold, ~heavy, rng)
    picks, sure = p.argmax(axis=1), p.max(axis=1)
    right, of_gold = picks == gold, p[everything, gold]
    brier, log_loss = (p**2).sum(axis=1) - 2 * of_gold + 1, measures.log_losses(of_gold)
    gains = right - (other.argmax(axis=1) == gold).astype(float)
    inside = rng.random(2 * STRATUM) < 0.5 + 0.4 * (sure > np.quantile(sure, 0.3))

    def murphy(part):
        return lambda r, g, w: calibration.murphy(sure[r], right[r], g, w)[part]

    def mean(losses, worst):
        return lambda r, g, w: measures.mean_loss(losses[r], right[r], g, worst=worst, weights=w)

    estimators = {
        "accuracy": lambda r, g, w: measures.rate(right[r], g, w),
        "macro_f1": lambda r, g, w: measures.macro_f1(*mentions(gold[r], picks[r]), g, weights=w),
        "ece": lambda r, g, w: calibration.ece(sure[r], right[r], g, w),
        "brier": mean(brier, 2),
        "log_loss": mean(log_loss, 13.8),
        "aurc": lambda r, g, w: measures.aurc(sure[r], right[r], g, w),
        "auroc": lambda r, g, w: ranking.auroc(sure[r], right[r], g, w),
        "false_acceptance": lambda r, g, w: ranking.false_acceptance(sure[r], inside[r], g, w),
        "reliability": murphy(0),
        "resolution": murphy(1),
        "uncertainty": murphy(2),
        "contrast": lambda r, g, w: contrast(gains[r], g, weights=w).difference,
    }
    share = DESIGNS[design][0]
    traffic = weights_of(heavy) * np.where(heavy, share, 1 - share)
    return {
        name: (estimate(everything, everything % 10, traffic).value, estimate)
        for name, estimate in estimators.items()
    }


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize(
    "measure",
    [
        *("accuracy", "macro_f1", "ece", "brier", "log_loss", "aurc", "auroc"),
        *("false_acceptance", "reliability", "resolution", "uncertainty", "contrast"),
    ],
)
def test_coverage(simulation, measure, design):
    truth, estimate = population(design)[measure]
    heavy, missed = np.arange(LABELS) < DESIGNS[design][0] * LABELS, []
    for seed in simulation.draws(5):
        rows = np.random.default_rng(seed).integers(STRATUM, size=LABELS) + STRATUM * ~heavy
        _, low, high = estimate(rows, np.arange(LABELS), weights_of(heavy))
        missed.append(not low <= truth <= high)
    simulation.at_most(0.06, missed, "missed")


@pytest.mark.parametrize("design", DESIGNS)
def test_false_alarms(simulation, design):
    heavy, flagged = np.arange(LABELS) < DESIGNS[design][0] * LABELS, []
    rows = np.arange(LABELS), LABELS, weights_of(heavy)
    for seed in simulation.draws(3):
        rng = np.random.default_rng(seed)
        gold, outside = rng.integers(OPTIONS, size=LABELS), rng.random(LABELS) < 0.25
        runs = np.stack([answers(design, gold, heavy, rng) for _ in range(2)])
        sure, right = runs.max(axis=2), (runs.argmax(axis=2) == gold).astype(float)
        losses = [
            PairedLoss.mean(1 - right, *rows),
            PairedLoss.mean(measures.log_losses(runs[:, np.arange(LABELS), gold]), *rows),
            PairedLoss.ece(sure, right, *rows),
            PairedLoss.false_acceptance(sure, outside, *rows),
        ]
        flagged.append(any(rise.p_value <= 0.01 for rise in paired.rises(losses, 0.01)))
    simulation.at_most(0.01, flagged, "failed")


@pytest.mark.parametrize("heavy_rows", [15, 60, 300])
def test_the_undetected_loss_is_an_upper_bound_when_only_heavy_rows_lose(simulation, heavy_rows):
    heavy, exceeded = np.arange(LABELS) < heavy_rows, []
    weights, before = weights_of(heavy), np.ones(LABELS, dtype=bool)
    for seed in simulation.draws(100):
        after = np.random.default_rng(seed).random(LABELS) >= 0.1 * heavy
        bound = paired.accuracy_loss_bound(before, after, np.arange(LABELS), weights=weights)
        exceeded.append(bound < np.average(0.1 * heavy, weights=weights))
    simulation.at_most(0.05, exceeded, "true loss above the bound")


@pytest.mark.parametrize("labels", [600, 3000])
@pytest.mark.parametrize("slope", [0, 1], ids=["uninformative", "informative"])
@pytest.mark.parametrize(
    ("heavy_share", "errors_in_heavy", "copies"),
    [(0.5, 1, 1), (0.1, 1, 1), (0.02, 1, 1), (0.1, 0, 1), (0.9, 1, 1), (0.1, 1, 5)],
)
def test_the_guarantee(simulation, heavy_share, errors_in_heavy, copies, slope, labels):
    """One stratum has all the errors, and a heavy row may come as a cluster of `copies`.

    Scores are uniform. Without a slope the risk is just over the target at every threshold, and
    with one it is 0.1 * (1 - threshold).
    """
    heavy = np.arange(labels) < heavy_share * labels
    clusters = np.arange(labels).repeat(np.where(heavy, copies, 1))
    weights, erring = weights_of(heavy)[clusters], heavy == errors_in_heavy
    concentration = erring / np.average(erring[clusters], weights=weights)
    inside, coverages = np.zeros(len(clusters), dtype=bool), []
    for seed in simulation.draws(10):
        score, luck = np.random.default_rng(seed).random((2, labels))
        wrong = luck < concentration * (0.2 * (1 - score) if slope else 0.0501)
        traffic = Traffic.at_share(
            score[clusters], wrong[clusters], inside, clusters, None, weights
        )
        coverages.append(1 - (Rule(RISK, None, FAILURE, "boundary").choose(traffic) or 1))
    broken = np.array(coverages) > 0.5 * slope
    simulation.at_most(FAILURE, broken, f"coverage {np.mean(coverages):.2f}, over risk")


@pytest.mark.parametrize("share", [0, 0.1])
def test_the_guarantee_when_the_heavy_out_of_scope_rows_are_the_surest(simulation, share):
    """In-scope rows are all right. Heavy out-of-scope scores reach 1, and light ones only 0.5."""
    rows, limit, broken = np.arange(2000), None if share else 0.2, []
    outside, heavy = rows < 400, rows % 5 == 0
    for seed in simulation.draws(40):
        score = np.random.default_rng(seed).random(2000)
        score = np.where(outside, score * np.where(heavy, 1, 0.5), score**0.25)
        traffic = Traffic.at_share(score, outside, outside, rows, share, weights_of(heavy))
        cut = Rule(RISK if share else None, limit, FAILURE, "boundary").choose(traffic) or 1
        let_in = (5 * (1 - cut) + 2 * max(1 - 2 * cut, 0)) / 7
        accepted = share * let_in + (1 - share) * (1 - cut**4)
        broken.append(share * let_in > RISK * accepted or let_in > (limit or 1))
    simulation.at_most(FAILURE, broken, "broken")
