import itertools

import numpy as np
import pytest
from scipy.stats import binom, fisher_exact

from pytest_decisiongate.stats import paired, rates
from pytest_decisiongate.stats.rates import Rate, Recall


@pytest.mark.parametrize(
    ("old", "new"), [((48, 600), (20, 118)), ((0, 10), (3, 3)), ((5, 9), (0, 4)), ((7, 7), (2, 2))]
)
def test_a_rise_between_two_sets_of_rows_is_scipys_fisher_test(old, new):
    table = [[events, trials - events] for events, trials in (new, old)]
    found = rates.chance_of_rise(*(Rate(events / trials, trials) for events, trials in (old, new)))
    assert found == pytest.approx(fisher_exact(table, alternative="greater").pvalue)


def test_a_small_label_that_was_mostly_right_has_the_binomial_test_of_a_quarter():
    found = Recall(rows=10, right=9, lost=7, gained=0).chance_of_loss(7, margin=0.1, churn=0.05)
    assert found == pytest.approx(binom.sf(6, 9, 0.25))


def test_the_losses_of_a_label_that_was_often_wrong_are_set_against_its_gains():
    # It may lose 2 of its 8, so losing 60% of them goes with gaining 2.8 of the other 12.
    expected = sum(
        binom.pmf(lost, 8, 0.6) * binom.pmf(gained, 12, 2.8 / 12)
        for lost, gained in itertools.product(range(9), range(13))
        if lost - gained >= 6
    )
    assert Recall(20, 8, 7, 1).chance_of_loss(6, margin=0.1, churn=0) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("least", "count"), [([], 1), ([0.5] * 9, 1), ([1e-9] * 9, 9), ([1e-9, 0.004, 0.004, 0.5], 3)]
)
def test_tests_too_small_to_matter_do_not_count(least, count):
    assert rates.tests_that_count(least, 0.01) == count


def test_clusters_and_weights_lower_what_rows_are_worth():
    assert rates.worth(np.arange(60) // 3) == 20
    assert rates.worth(np.arange(4), np.array([3.0, 1, 1, 1])) == 3


def test_the_size_of_a_batch_changes_no_result(monkeypatch):
    rng = np.random.default_rng(0)
    runs = [rng.random((2, 50)) * (rng.random(50) < 0.5) for _ in range(7)]
    losses = [paired.PairedLoss.mean(each, np.arange(50), 50) for each in runs]
    together = paired.rises(losses, 0.01)
    monkeypatch.setattr(paired, "_CELLS_IN_BATCH", 1)
    np.testing.assert_allclose(paired.rises(losses, 0.01), together)
