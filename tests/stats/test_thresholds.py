import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mapie.risk_control.methods import compute_hoeffding_bentkus_p_value
from scipy import stats
from sklearn.metrics import roc_auc_score, roc_curve

from pytest_decisiongate.stats import calibration, ranking
from pytest_decisiongate.stats.boundary import boundary, certified, looser_limit, window
from pytest_decisiongate.stats.thresholds import GRID, Rule, p_values, upper_bound
from pytest_decisiongate.stats.traffic import Traffic


def traffic(score, wrong, outside=None, share=None):
    score = np.asarray(score, dtype=float)
    outside = np.zeros(len(score), bool) if outside is None else np.asarray(outside, bool)
    return Traffic.at_share(score, np.asarray(wrong, bool), outside, np.arange(len(score)), share)


@pytest.mark.parametrize(("errors", "smallest"), list(enumerate([122, 166, 204, 239, 273, 305])))
def test_the_papers_rule_passes_at_the_papers_sample_sizes(errors, smallest):
    rule = Rule(0.05, None, 0.1, "bonferroni")
    cuts = [
        rule.choose(traffic([0.9] * n, np.arange(n) < errors)) for n in (smallest - 1, smallest)
    ]
    assert cuts == [None, 0.5]


def test_the_sample_sizes_of_a_single_test():
    sizes = np.arange(6, 200)
    smallest = [sizes[p_values(np.array(k), sizes, 0.05) <= 0.1][0] for k in range(6)]
    assert smallest == [45, 77, 105, 132, 158, 184]


def test_the_papers_grid():
    assert (len(GRID), *GRID[[0, 24, 25, 49]]) == pytest.approx(
        (50, 0.5, 0.98, 0.99, 1 - 1e-8), abs=1e-12
    )


def test_p_values_are_mapies():
    errors, trials = np.array([0, 3, 12, 26, 60]), np.array([122, 317, 400, 552, 600])
    # MAPIE rounds trials x rate up, so the rate must not carry float noise above a whole count.
    rates = np.maximum(errors - 1e-9, 0) / trials
    theirs = compute_hoeffding_bentkus_p_value(rates, trials, 0.05, binary=True)
    assert p_values(errors, trials, 0.05) == pytest.approx(theirs.ravel(), rel=1e-9)


def test_the_upper_bound_is_clopper_and_pearsons():
    expected = stats.binomtest(26, 552, alternative="less").proportion_ci().high
    assert (upper_bound(26, 552), upper_bound(3, 3)) == pytest.approx((expected, 1))


@pytest.mark.parametrize(("risk", "failure"), [(0.3, 0.1), (0.5, 0.25), (0.2, 0.3)])
def test_the_boundary_spends_most_of_its_budget_and_no_more_over_every_possible_walk(risk, failure):
    walks = np.array(list(itertools.product((0, 1), repeat=16))).cumsum(axis=1)
    chances = risk ** walks[:, -1] * (1 - risk) ** (16 - walks[:, -1])
    touching = (walks <= boundary(16, risk, failure)[1:]).any(axis=1)
    assert 0.7 * failure < chances[touching].sum() <= failure


SETTINGS = [(600, 0.05, 0.1), (500, 0.1, 0.01), (200, 0.3, 0.2), (100, 0.6, 0.7)]


@pytest.mark.parametrize("setting", [*SETTINGS, (2000, 0.05, 0.1)])
def test_no_limit_jumps_which_the_proof_needs(setting):
    assert set(np.diff(boundary(*setting))) == {0, 1}
    assert np.diff(looser_limit(*setting)).max() == 1


@pytest.mark.parametrize(("size", "risk", "failure"), SETTINGS)
def test_the_proofs_events_use_the_budget_and_no_more_wherever_b_is(size, risk, failure):
    """Row b follows the walks that none of the three events has caught, if b is at that step."""
    strict, looser = boundary(size, risk, failure), looser_limit(size, risk, failure)
    (first, last), b = window(size, risk, failure), np.arange(size + 1)
    counts = np.arange(looser.max() + 2)  # The last stands for any more.
    free = np.where(counts == 0, 1.0, 0) * (counts > np.where(b == 0, looser[0], -1)[:, None])
    for step in range(1, size + 1):
        erring = risk * free[:, :-1]
        free[:, :-1] -= erring
        free[:, 1:] += erring
        limit = np.where(
            b == step, looser[step], np.where((step > b) | (step <= last), strict[step], -1)
        )
        free *= counts > limit[:, None]
    caught = stats.binom.pmf(b, size, np.linspace(0, 1, 1501)[:, None]) @ (1 - free.sum(axis=1))
    coverage = np.sqrt(np.log(failure) / np.log(1 - risk) / size)
    outside = stats.binom.cdf(first - 1, size, coverage) + stats.binom.sf(last, size, coverage)
    assert 0.95 * failure < caught.max() + outside <= failure


def test_the_sequence_stops_at_a_failure_and_certifies_nothing_inside_its_window():
    setting, accepted = SETTINGS[0], np.arange(601)
    strict, looser, (first, last) = boundary(*setting), looser_limit(*setting), window(*setting)
    errors = np.where(accepted < first, 5, looser)
    passes = certified(errors, accepted, *setting)
    assert passes[last + 1 :].all()
    assert list(passes[: last + 1]) == list((errors <= strict)[: last + 1])
    errors[first] += 1
    assert list(certified(errors, accepted, *setting)) == list(errors <= strict)


def test_a_cut_accepts_all_of_its_ties():
    score, wrong = [1.0] * 100 + [0.9] * 100, [0] * 170 + [1] * 30
    assert Rule(0.05, None, 0.1, "boundary").choose(traffic(score, wrong)) == 1


def test_the_empirical_rule_takes_the_widest_cut_even_if_narrower_ones_fail():
    chosen = Rule(0.05, None, 0.1, "empirical").choose(
        traffic(np.linspace(1, 0.5, 21), [1] + [0] * 19 + [1])
    )
    assert chosen == pytest.approx(0.525)


ROWS = st.lists(
    st.tuples(st.sampled_from([-1, 0.5, 0.7, 0.9, 1]), st.booleans(), st.booleans()), min_size=1
)


@given(ROWS)
def test_the_sweep_is_what_each_cut_accepts(rows):
    score, wrong, outside = map(np.array, zip(*rows, strict=True))
    sweep = traffic(score, wrong, outside).sweep
    assert list(sweep.cuts) == sorted(set(score) - {-1}, reverse=True)
    for cut, coverage, risk, trials in zip(
        sweep.cuts, sweep.coverage, sweep.risk, sweep.trials, strict=True
    ):
        accepted = score >= cut
        expected = accepted.mean(), (wrong | outside)[accepted].mean(), accepted.sum()
        assert (coverage, risk, trials) == pytest.approx(expected)


def test_auroc_and_false_acceptance_are_on_scikit_learns_curve():
    rng = np.random.default_rng(0)
    inside = rng.random(500) < 0.7
    score, clusters = (rng.normal(inside, 1) / 8 + 0.5).round(2), np.arange(500)
    outside_rate, inside_rate, _ = roc_curve(inside, score)
    assert ranking.auroc(score, inside, clusters).value == pytest.approx(
        roc_auc_score(inside, score)
    )
    expected = np.interp(0.9, inside_rate, outside_rate)
    assert ranking.false_acceptance(score, inside, clusters).value == pytest.approx(expected)


def test_murphys_parts_add_up_when_each_bin_has_one_confidence():
    confidence = np.repeat([0.6, 0.8, 0.95], 100)
    correct = np.random.default_rng(0).random(300) < confidence**2
    reliability, resolution, uncertainty = (
        each.value for each in calibration.murphy(confidence, correct, np.arange(300))
    )
    assert reliability - resolution + uncertainty == pytest.approx(
        ((confidence - correct) ** 2).mean()
    )
