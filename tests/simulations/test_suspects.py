"""Planted label errors, and where they come among the suspects."""

import numpy as np
import pytest
from sklearn.metrics import average_precision_score

import pytest_decisiongate as dg

from support.banking import banking_probabilities


@pytest.mark.full
@pytest.mark.parametrize("noise", ["uniform", "confusable"])
def test_they_are_ranked_as_well_as_by_cleanlab(simulation, mirror, noise):
    """Rows that are not listed tie for the last place, where cleanlab's scores rank every row."""
    from cleanlab.filter import find_label_issues
    from cleanlab.rank import get_label_quality_scores

    names, rows, classes = banking_probabilities(mirror)
    gold, size = np.searchsorted(classes, names), len(names)
    taken_for = np.array([rows[gold == n].mean(axis=0) for n in range(77)]) * (1 - np.eye(77))

    def precision(planted, listed):
        places = np.zeros(size)
        places[listed] = np.arange(len(listed), 0, -1)
        return average_precision_score(planted, places)

    found = []
    for seed in simulation.draws(4):
        rng = np.random.default_rng(seed)
        planted, others = rng.random(size) < 0.05, (gold + rng.integers(1, 77, size)) % 77
        noisy = np.where(planted, others if noise == "uniform" else taken_for.argmax(1)[gold], gold)
        ours = [each.id for each in dg.score(noisy, rows).suspects()]
        issues = find_label_issues(
            noisy, rows, return_indices_ranked_by="self_confidence", n_jobs=1
        )
        every = np.argsort(get_label_quality_scores(noisy, rows))
        found.append([precision(planted, each) for each in (ours, issues, every)])
    ours, listed, ranked = np.mean(found, axis=0)
    print(
        f"\n{noise}: ours {ours:.3f}; cleanlab's list {listed:.3f}, its ranking {ranked:.3f}",
        end="",
    )
    assert ours >= max(listed, ranked - 0.01)


def test_a_rare_label_that_the_model_is_never_sure_of_is_not_listed_wholesale():
    rng = np.random.default_rng(0)
    chance = 1 / (1 + np.exp(-rng.normal(-3.9, 1.2, 6000)))
    gold = (rng.random(6000) < chance).astype(int)
    gold[planted := chance.argmin()] = 1
    listed = dg.score(gold, chance).suspects()
    print(f"\n{len(listed)} of {gold.sum()} positives, which are {gold.mean():.1%}", end="")
    assert (listed[0].id, len(listed) < 0.1 * gold.sum()) == (planted, True)
