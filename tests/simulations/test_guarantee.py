"""How often a certified threshold's true risk is over 5%, on populations whose risk is known."""

from functools import cache

import numpy as np
import pytest

from pytest_decisiongate.stats.thresholds import Rule
from pytest_decisiongate.stats.traffic import Traffic

RISK, FAILURE = 0.05, 0.1
RULE = Rule(RISK, None, FAILURE, "boundary")
SIZE = 50_000


class Population:
    """Clusters of decisions, each with one confidence, a chance of being wrong and a size."""

    def __init__(self, confidence, error, sizes=1):
        order = np.argsort(-confidence)
        self.confidence, self.error, self.sizes = (
            np.broadcast_to(each, SIZE)[order] for each in (confidence, error, sizes)
        )
        self.accepted = np.cumsum(self.sizes)
        self.risk = np.cumsum(self.error * self.sizes) / self.accepted

    def draw(self, labels, rng):
        """A cluster's decisions are all right or all wrong, which is the worst case."""
        rows = rng.integers(SIZE, size=round(labels / self.sizes.mean()))
        wrong = rng.random(len(rows)) < self.error[rows]
        clusters = np.arange(len(rows)).repeat(self.sizes[rows])
        inside = np.zeros(len(clusters), dtype=bool)
        return Traffic.at_share(
            self.confidence[rows][clusters], wrong[clusters], inside, clusters, None
        )

    def truth(self, cut):
        """The true coverage and risk."""
        if cut is None:
            return 0, 0
        last = np.searchsorted(-self.confidence, -cut, side="right") - 1
        return self.accepted[last] / self.accepted[-1], self.risk[last]


@cache
def populations():
    rng = np.random.default_rng(0)
    smooth, flat = rng.beta(3, 0.35, SIZE), rng.random(SIZE)
    sizes = rng.choice([1, 2, 10], SIZE, p=[0.7, 0.2, 0.1])
    rare, rarer = flat < 0.02, flat < 0.01

    def over(*spans):
        """The risk is just over the target in these spans of coverage, and dips between them."""
        error = np.zeros(SIZE)
        for start, end in (np.multiply(span, SIZE).round().astype(int) for span in spans):
            owed = round(0.0502 * start - error.sum())
            error[start - owed : start], error[start:end] = 1, 0.0502
        return Population(np.linspace(1, 0, SIZE), error)

    return {
        "smooth": Population(smooth, 1 - smooth),
        "two-decimal ties": Population(smooth.round(2), 1 - smooth),
        "saturated": Population(np.where(smooth > 0.85, 1, smooth), 1 - smooth),
        # Just over the target at every threshold: any acceptance at all breaks the promise.
        "uninformative": Population(flat, 0.0501),
        "wrong when surest": Population(flat, np.where(flat > 0.5, 0.08, 0.0202)),
        "uninformative, with five scores": Population((5 * flat).round() / 5, 0.0501),
        # The worst cases for the sequence of tests, which starts safely and then meets a bad one.
        "over from 70%": over((0.7, 1)),
        "over to 30% and from 40%": over((0, 0.3), (0.4, 1)),
        "over in seven teeth": over(*((n / 10 - 0.07, n / 10) for n in range(4, 11))),
        "clustered": Population(smooth, 1 - smooth, 5),
        "clustered, uninformative": Population(flat, 0.0501, 5),
        "errors in the large clusters": Population(flat, np.where(sizes == 10, 0.1, 0.006), sizes),
        "2% of clusters large and wrong": Population(
            np.where(rare, rng.random(SIZE), smooth), np.where(rare, 1, 1 - smooth), 1 + 9 * rare
        ),
        "1% of clusters larger and wrong": Population(
            np.where(rarer, rng.random(SIZE), smooth),
            np.where(rarer, 1, 1 - smooth),
            1 + 19 * rarer,
        ),
        "2% of clusters large and often wrong": Population(
            smooth, np.where(rare, 0.25, 1 - smooth), 1 + 9 * rare
        ),
    }


@pytest.mark.parametrize("labels", [100, 300, 600, 2000])
@pytest.mark.parametrize(
    "name",
    [
        *("smooth", "two-decimal ties", "saturated", "uninformative", "wrong when surest"),
        *("uninformative, with five scores", "over from 70%"),
        *("over to 30% and from 40%", "over in seven teeth"),
        *("clustered", "clustered, uninformative", "errors in the large clusters"),
        *("2% of clusters large and wrong", "1% of clusters larger and wrong"),
        "2% of clusters large and often wrong",
    ],
)
def test_true_risk_is_over_the_target_in_at_most_a_tenth_of_draws(simulation, name, labels):
    population = populations()[name]
    draws = (population.draw(labels, np.random.default_rng(seed)) for seed in simulation.draws(100))
    coverage, risk = np.transpose([population.truth(RULE.choose(each)) for each in draws])
    simulation.at_most(FAILURE, risk > RISK, f"coverage {coverage.mean():.2f}, over risk")


def test_counting_a_cluster_as_independent_decisions_would_break_the_promise(simulation):
    population, accepted = populations()["clustered, uninformative"], []
    for seed in simulation.draws(100):
        drawn = population.draw(600, np.random.default_rng(seed))
        naive = Traffic.at_share(drawn.score, drawn.wrong, drawn.out_of_scope, np.arange(600), None)
        accepted.append(RULE.choose(naive) is not None)
    assert np.mean(accepted) > 3 * FAILURE


@pytest.mark.parametrize(("share", "limit"), [(0.02, None), (0.3, None), (0, 0.2)])
def test_a_declared_out_of_scope_share_and_a_bound_on_false_acceptance(simulation, share, limit):
    """Out-of-scope confidence is uniform below 0.9, and a tenth of each sample."""
    population, broken, coverages = populations()["smooth"], [], []
    for seed in simulation.draws(100):
        rng = np.random.default_rng(seed)
        inside = population.draw(1800, rng)
        score = np.append(inside.score, rng.uniform(0, 0.9, 200))
        wrong, outside = np.append(inside.wrong, [True] * 200), np.arange(2000) >= 1800
        traffic = Traffic.at_share(score, wrong, outside, np.arange(2000), share)
        cut = Rule(RISK, limit, FAILURE, "boundary").choose(traffic)
        (coverage, risk), let_in = population.truth(cut), max(1 - cut / 0.9, 0)
        errors = (1 - share) * coverage * risk + share * let_in
        broken.append(
            errors / ((1 - share) * coverage + share * let_in) > RISK or let_in > (limit or 1)
        )
        coverages.append(coverage)
    simulation.at_most(FAILURE, broken, f"in-scope coverage {np.mean(coverages):.2f}, broken")
    assert np.mean(coverages) > 0.6


def test_the_share_accepted_in_the_sample_estimates_the_true_coverage(simulation):
    population, gaps = populations()["smooth"], []
    for seed in simulation.draws(100):
        drawn = population.draw(600, np.random.default_rng(seed))
        cut = RULE.choose(drawn)
        gaps.append((drawn.score >= cut).mean() - population.truth(cut)[0])
    print(f"\nsample minus true coverage: mean {np.mean(gaps):.3f}, sd {np.std(gaps):.3f}")
    assert abs(np.mean(gaps)) < 0.006
