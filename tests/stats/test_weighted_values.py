import numpy as np
import pytest
from sklearn import metrics

from pytest_decisiongate.stats import calibration, measures, paired, ranking
from pytest_decisiongate.stats.contrast import contrast
from pytest_decisiongate.stats.paired import PairedLoss
from pytest_decisiongate.stats.resampling import codes
from pytest_decisiongate.stats.temperature import Choices
from pytest_decisiongate.stats.thresholds import Rule
from pytest_decisiongate.stats.traffic import Traffic

from support.simulated import calibrated, mentions, tempered

SIZE = 300
RNG = np.random.default_rng(0)
GOLD = RNG.integers(4, size=SIZE)
P, OTHER = (tempered(calibrated(GOLD, 4, RNG, lead=4), 0.7) for _ in range(2))
CONFIDENCE, CORRECT = P.max(axis=1).round(3), P.argmax(axis=1) == GOLD
RUNS, HITS = np.stack([CONFIDENCE, OTHER.max(axis=1)]), np.stack([CORRECT, OTHER.argmax(1) == GOLD])
BRIER = ((P - np.eye(4)[GOLD]) ** 2).sum(axis=1)
OUTSIDE, WHOLE_WEIGHTS = RNG.random(SIZE) < 0.3, RNG.integers(1, 11, SIZE)
ROWS = np.arange(SIZE)


def swept(rows, weights):
    columns = CONFIDENCE[rows], ~CORRECT[rows], OUTSIDE[rows], rows
    sweep = Traffic.at_share(*columns, 0.1, weights).sweep
    return [sweep.risk, sweep.coverage, sweep.trials]


def rise(loss):
    return paired.rises([loss], 0.01)[0]


# Each takes rows and their weights, and gives figures. The first two of a rise are its values.
FIGURES = {
    "rate": lambda r, w: measures.rate(CORRECT[r], r, w),
    "mean_loss": lambda r, w: measures.mean_loss(BRIER[r], CORRECT[r], r, worst=2, weights=w),
    "macro_f1": lambda r, w: measures.macro_f1(*mentions(GOLD[r], P[r].argmax(1)), r, weights=w),
    "aurc": lambda r, w: measures.aurc(CONFIDENCE[r], CORRECT[r], r, w),
    "bins": lambda r, w: [calibration.equal_mass_bins(CONFIDENCE[r], w)[np.unique(r, True)[1]]],
    "ece": lambda r, w: calibration.ece(CONFIDENCE[r], CORRECT[r], r, w),
    "murphy": lambda r, w: np.transpose(calibration.murphy(CONFIDENCE[r], CORRECT[r], r, w)),
    "auroc": lambda r, w: ranking.auroc(CONFIDENCE[r], CORRECT[r], r, w),
    "false_acceptance": lambda r, w: ranking.false_acceptance(CONFIDENCE[r], ~OUTSIDE[r], r, w),
    "temperature": lambda r, w: Choices(P[r].round(2), GOLD[r], 0.005, w).fit(~OUTSIDE[r]),
    "traffic": swept,
    "contrast": lambda r, w: contrast(RUNS[0, r] - RUNS[1, r], r, weights=w).difference,
    "paired mean": lambda r, w: rise(PairedLoss.mean(RUNS[:, r], r, SIZE, w)),
    "paired ece": lambda r, w: rise(PairedLoss.ece(RUNS[:, r], HITS[:, r], r, SIZE, w)),
    "paired false_acceptance": lambda r, w: rise(
        PairedLoss.false_acceptance(RUNS[:, r], OUTSIDE[r], r, SIZE, w)
    ),
}
OF_NOISE = {
    "noise_floor": lambda r, w: calibration.ece_noise_floor(CONFIDENCE[r], w),
    "loss_bound": lambda r, w: paired.accuracy_loss_bound(*HITS[:, r], r, weights=w),
    "data_needed": lambda r, w: paired.data_needed(*HITS[:, r], r, limit=0.05, weights=w),
}


def test_values_are_scikit_learns():
    weights = np.random.default_rng(1).uniform(0.001, 0.01, SIZE)
    weighted = {"sample_weight": weights}
    expected = {
        "rate": metrics.accuracy_score(GOLD, P.argmax(axis=1), **weighted),
        "macro_f1": metrics.f1_score(GOLD, P.argmax(axis=1), average="macro", **weighted),
        "mean_loss": metrics.brier_score_loss(GOLD, P, **weighted),
        "auroc": metrics.roc_auc_score(CORRECT, CONFIDENCE, **weighted),
    }
    assert {name: FIGURES[name](ROWS, weights)[0] for name in expected} == pytest.approx(expected)
    losses = measures.log_losses(P[ROWS, GOLD])
    log_loss = measures.mean_loss(losses, CORRECT, ROWS, worst=14, weights=weights)
    assert log_loss.value == pytest.approx(metrics.log_loss(GOLD, P, **weighted))


@pytest.mark.parametrize("name", FIGURES)
def test_whole_weights_give_the_value_of_repeated_rows(name):
    repeated = FIGURES[name](ROWS.repeat(WHOLE_WEIGHTS), None)
    assert FIGURES[name](ROWS, WHOLE_WEIGHTS / 7)[0] == pytest.approx(repeated[0])


@pytest.mark.parametrize("name", FIGURES | OF_NOISE)
def test_the_scale_of_the_weights_changes_nothing(name):
    figures = (FIGURES | OF_NOISE)[name]
    np.testing.assert_array_equal(figures(ROWS, np.full(SIZE, 0.37)), figures(ROWS, None))
    small, large = (figures(ROWS, WHOLE_WEIGHTS * scale) for scale in (1e-9, 1e9))
    np.testing.assert_allclose(small, large, rtol=1e-6)


@pytest.mark.parametrize("weights", [[1, 0], [1, -1], [1, np.nan], [1, np.inf], [1]])
def test_weights_that_stand_for_no_traffic_are_refused(weights):
    with pytest.raises(ValueError, match="2 finite numbers above 0"):
        measures.rate(CORRECT[:2], ROWS[:2], np.array(weights))


def test_a_rate_of_none_allows_for_what_the_heavy_rows_could_hide():
    """Thirty rows carry half the traffic, so they alone bound the events in that half."""
    none, weights = np.zeros(SIZE, dtype=bool), np.where(ROWS < 30, 9.0, 1)
    in_heavy_rows = measures.rate(none[:30], ROWS[:30]).high
    assert in_heavy_rows / 2 <= measures.rate(none, ROWS, weights).high < in_heavy_rows / 1.9


def test_the_noise_floor_is_the_mean_ece_of_calibrated_draws():
    weights = np.where(ROWS < 60, 10.0, 1)
    hits = np.random.default_rng(1).random((4000, SIZE)) < CONFIDENCE
    in_bin = np.eye(calibration.BINS)[calibration.equal_mass_bins(CONFIDENCE, weights)]
    drawn = np.abs((weights * (hits - CONFIDENCE)) @ in_bin).sum(axis=1) / weights.sum()
    expected = drawn.mean(), *np.quantile(drawn, [0.025, 0.975])
    assert calibration.ece_noise_floor(CONFIDENCE, weights) == pytest.approx(expected, rel=0.15)


@pytest.mark.parametrize("share", [None, 0, 0.1])
def test_a_limit_on_false_acceptance_is_by_weight_at_any_share(share):
    traffic = Traffic.at_share(CONFIDENCE, ~CORRECT, OUTSIDE, ROWS, share, WHOLE_WEIGHTS)
    cut = Rule(None, 0.3, 0.1, "empirical").choose(traffic)
    scores, weights = CONFIDENCE[OUTSIDE], WHOLE_WEIGHTS[OUTSIDE]
    assert np.average(scores >= cut, weights=weights) <= 0.3
    assert np.average(scores >= CONFIDENCE[cut > CONFIDENCE].max(), weights=weights) > 0.3
    assert traffic.weights.max() == 1


def test_ranked_probability_scores_of_many_answers_are_those_of_each():
    each = [measures.ranked_probability_score(*pair) for pair in zip(P, OTHER, strict=True)]
    assert measures.ranked_probability_score(P, OTHER) == pytest.approx(each)


@pytest.mark.parametrize("names", [[], [2, 0, 1, 0], [5, 0, 5, 3], [-1, 2, 0], [10**12, 1]])
def test_codes_are_ranks_with_or_without_a_sort(names):
    expected = [sorted(set(names)).index(name) for name in names]
    assert codes(np.array(names, dtype=np.intp)).tolist() == expected
