"""A threshold on traffic in which some texts come in again and again."""

import numpy as np

from support.repeats import GOLD, PROBABILITIES, chances, scorecard_with_repeats


def test_repeats_cost_no_coverage_and_keep_the_guarantee(simulation, tmp_path):
    confidence, wrong = PROBABILITIES.max(axis=1), PROBABILITIES.argmax(axis=1) != GOLD
    coverage = {}
    for repeats in (0, 0.27):
        traffic, covered, broken = chances(repeats), [], []
        for rng in map(np.random.default_rng, simulation.draws(10)):
            threshold = scorecard_with_repeats(tmp_path, rng, repeats).threshold()
            accepted = confidence >= (threshold.value or 2)
            covered.append(traffic[accepted].sum())
            broken.append(traffic[accepted & wrong].sum() > 0.05 * covered[-1])
        coverage[repeats] = np.mean(covered)
        simulation.at_most(
            0.1, broken, f"repeats {repeats}: coverage {coverage[repeats]:.3f}, over"
        )
    assert coverage[0.27] > coverage[0] - 0.03
