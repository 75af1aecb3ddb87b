from itertools import combinations

import numpy as np
import pytest
from pytest_decisiongate.analysis.rows import Row
from pytest_decisiongate.studies.comparison.choice import candidates

from pytest_decisiongate.studies.comparison.models import Comparison

ITEMS = 300
_BLANK = Row(*[None] * len(Row._fields))._replace(question="q", gold="a", predicted="a")


def model(rng, difficulty, accuracy, copies=1, cost=1.0):
    """Right with a chance that its confidence states, and that hard items lower for all models."""
    confidence = 1 - (1 - accuracy) * (difficulty + rng.random(len(difficulty))) ** 3 / 1.5
    right = rng.random(len(difficulty)) < confidence
    return [
        _BLANK._replace(id=f"{n} {copy}", cluster=str(n), correct=hit, confidence=sure, cost=cost)
        for n, (hit, sure) in enumerate(zip(right.tolist(), confidence.tolist(), strict=True))
        for copy in range(copies)
    ]


@pytest.mark.parametrize("copies", [1, 3])
def test_equal_models_are_seldom_called_different(simulation, copies):
    def any_differ(seed):
        rng = np.random.default_rng(seed)
        difficulty = rng.random(ITEMS // copies)
        found = Comparison({name: model(rng, difficulty, 0.85, copies) for name in "abc"})
        return any(found.pair(*names).adjusted_p_value <= 0.05 for names in combinations("abc", 2))

    simulation.at_most(0.05, list(map(any_differ, simulation.draws(30))), "called different")


def test_a_model_that_is_worse_by_the_margin_is_seldom_cleared(simulation):
    def cleared(seed):
        rng = np.random.default_rng(seed)
        difficulty = rng.random(ITEMS)
        rows = {"worse": model(rng, difficulty, 0.85), "better": model(rng, difficulty, 0.9)}
        return Comparison(rows).pair("worse", "better").not_worse(0.05)

    simulation.at_most(0.05, list(map(cleared, simulation.draws(30))), "cleared")


def test_picking_the_luckiest_of_many_cheaper_models_is_allowed_for(simulation):
    def cleared(seed):
        rng = np.random.default_rng(seed)
        difficulty = rng.random(ITEMS)
        rows = {f"cheap{n}": model(rng, difficulty, 0.85) for n in range(5)}
        found = Comparison(rows | {"dear": model(rng, difficulty, 0.9, cost=10)})
        single = (each for each in candidates(found, "cost", ()) if each.cascade is None)
        return any(each.worst_loss <= 0.05 for each in single if each.name != "dear")

    simulation.at_most(0.05, list(map(cleared, simulation.draws(10))), "cleared")
