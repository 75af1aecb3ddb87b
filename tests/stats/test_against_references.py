import numpy as np
import pytest
from scipy import stats
from sklearn.calibration import calibration_curve

from pytest_decisiongate.stats import calibration, measures, paired


def sample(size, seed=0):
    rng = np.random.default_rng(seed)
    confidence = rng.uniform(0.4, 1, size)
    return confidence, rng.random(size) < confidence**2, np.arange(size)


@pytest.mark.parametrize(
    ("hits", "method"), [(0, "exact"), (7, "wilson"), (49, "wilson"), (50, "exact")]
)
def test_the_interval_of_a_rate_is_scipys(hits, method):
    expected = stats.binomtest(hits, 50).proportion_ci(method=method)
    assert measures.rate(np.arange(50) < hits, np.arange(50)) == pytest.approx(
        (hits / 50, *expected)
    )


def test_copies_within_a_cluster_do_not_narrow_an_interval():
    _, correct, clusters = sample(200)
    alone = measures.rate(correct, clusters)
    assert measures.rate(correct.repeat(5), clusters.repeat(5)) == pytest.approx(alone, abs=0.005)


def test_the_interval_of_a_mean_loss_is_close_to_scipys_bootstrap():
    confidence, correct, clusters = sample(1000)
    losses = (confidence - correct) ** 2
    expected = stats.bootstrap((losses,), np.mean, n_resamples=2000, rng=0).confidence_interval
    estimate = measures.mean_loss(losses, correct, clusters, worst=1)
    assert estimate == pytest.approx((losses.mean(), *expected), abs=0.002)


@pytest.mark.parametrize("size", [30, 400, 3000])
def test_the_noise_floor_is_the_mean_gap_of_scipys_poisson_binomial(size):
    confidence = np.sort(sample(size)[0])
    expected = 0
    for stated in confidence.reshape(10, -1):
        hits = np.arange(len(stated) + 1)
        expected += stats.poisson_binom(stated).pmf(hits) @ np.abs(hits - stated.sum()) / size
    assert calibration.ece_noise_floor(confidence).value == pytest.approx(expected, rel=1e-4)


def test_ece_is_the_mean_gap_of_scikit_learns_quantile_bins():
    confidence, correct, clusters = sample(500)
    accuracy, mean = calibration_curve(correct, confidence, n_bins=10, strategy="quantile")
    assert calibration.ece(confidence, correct, clusters).value == pytest.approx(
        np.abs(accuracy - mean).mean()
    )


def test_800_answers_at_090_with_90_percent_right_have_no_calibration_error():
    estimate = calibration.ece(np.full(800, 0.9), np.arange(800) < 720, np.arange(800))
    assert (estimate.value, estimate.low) == (0, 0)


def test_a_small_group_of_confidences_is_not_swallowed_by_a_large_tie():
    confidence = np.array([0.6] * 10 + [1.0] * 190)
    correct = np.array([True] * 196 + [False] * 4)
    assert calibration.ece(confidence, correct, np.arange(200)).value == pytest.approx(8 / 200)


def test_the_noise_floor_of_one_bin_is_the_mean_deviation_of_a_binomial():
    expected = stats.binom(400, 0.7).expect(lambda hits: np.abs(hits / 400 - 0.7))
    assert calibration.ece_noise_floor(np.full(400, 0.7)).value == pytest.approx(expected, rel=0.07)


def test_aurc_accepts_equal_confidences_together():
    confidence, correct = np.array([0.9, 0.8, 0.8, 0.5]), np.array([True, True, False, False])
    expected = 1 / 4 * 0 + 2 / 4 * (1 / 3) + 1 / 4 * (2 / 4)
    assert measures.aurc(confidence, correct, np.arange(4)).value == pytest.approx(expected)


def test_the_swap_test_of_one_measure_is_scipys_paired_permutation_test():
    rng = np.random.default_rng(3)
    before = rng.random(12)
    after = before + rng.normal(0.1, 0.2, 12).clip(-before)
    exact = stats.permutation_test(
        (after, before),
        lambda a, b: a.mean() - b.mean(),
        permutation_type="samples",
        alternative="greater",
    )
    (rise,) = paired.rises([paired.PairedLoss.mean([before, after], np.arange(12), 12)], 0.01)
    assert 0.005 < exact.pvalue < 0.5
    assert rise.p_value == pytest.approx(exact.pvalue, abs=3 * (exact.pvalue / 5000) ** 0.5)
    assert (rise.before, rise.after) == pytest.approx((before.mean(), after.mean()))


def test_the_swap_test_on_flips_is_the_exact_sign_test():
    before, after = np.zeros((2, 300))
    after[:14], before[14:19] = 1, 1
    (rise,) = paired.rises([paired.PairedLoss.mean([before, after], np.arange(300), 300)], 0.01)
    assert rise.p_value == pytest.approx(
        stats.binomtest(14, 19, alternative="greater").pvalue, rel=0.2
    )


def test_measures_tested_together_pay_for_it_unless_they_are_the_same():
    before, after = np.random.default_rng(0).random((2, 2, 300))
    after += before.mean(axis=1, keepdims=True) - after.mean(axis=1, keepdims=True) + 0.045
    first, other = (
        paired.PairedLoss.mean([b, a], np.arange(300), 300)
        for b, a in zip(before, after, strict=True)
    )
    alone = paired.rises([first], 0.01)[0].p_value
    assert paired.rises([first, first], 0.01)[0].p_value == alone
    assert paired.rises([first, other], 0.01)[0].p_value == pytest.approx(2 * alone, rel=0.25)
