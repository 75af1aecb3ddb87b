from itertools import combinations

import numpy as np
import pytest

from pytest_decisiongate.core.answer import Answer
from pytest_decisiongate.core.backend import Reply
from pytest_decisiongate.core.distribution import Pick
from pytest_decisiongate.core.item import Item
from pytest_decisiongate.core.question import Question
from pytest_decisiongate.scoring.decisions import Decisions
from pytest_decisiongate.studies.comparison.models import Comparison

ITEMS = 300
QUESTIONS = {"q": Question.choice(None, dict.fromkeys("ab"))}


def model(rng, difficulty, accuracy, copies=1, cost=1.0):
    """Right with a chance that its confidence states, and that hard items lower for all models."""
    confidence = 1 - (1 - accuracy) * (difficulty + rng.random(len(difficulty))) ** 3 / 1.5
    right = rng.random(len(difficulty)) < confidence
    items, answers = [], []
    for n, (hit, sure) in enumerate(zip(right.tolist(), confidence.tolist(), strict=True)):
        reply = Reply({"q": Pick(("a", "b"), (), "a" if hit else "b", sure)}, cost=cost)
        for copy in range(copies):
            items.append(Item(f"{n} {copy}", "", QUESTIONS, {"q": "a"}, str(n)))
            answers.append(Answer.read(reply, QUESTIONS))
    return Decisions.of(items, answers)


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
        single = (each for each in found.candidates("cost", ()) if each.cascade is None)
        return any(each.worst_loss <= 0.05 for each in single if each.name != "dear")

    simulation.at_most(0.05, list(map(cleared, simulation.draws(10))), "cleared")
