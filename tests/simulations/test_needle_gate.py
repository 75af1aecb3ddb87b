"""The gate on the default needle grid, with planted readers."""

from functools import cache

import numpy as np
import pytest

from pytest_decisiongate.report.explanations import headline
from pytest_decisiongate.scoring.gate import judge
from pytest_decisiongate.scoring.settings import Settings

from support.needle import answers_of, card_of, items_of, picking, question_of


@cache
def reader(name, confidence):
    said = zip(items_of("default"), answers_of(name), strict=True)
    return [picking(item, answer.predicted(item.cell.part), confidence) for item, answer in said]


def noisy(name, share, rng, confidence=0.9, where=lambda cell: True):
    """The reader, with each answer changed to another option at that rate."""
    items, answers = items_of("default"), list(reader(name, confidence))
    for row in np.flatnonzero(rng.random(len(items)) < share):
        if where((item := items[row]).cell):
            said = answers[row].predicted(item.cell.part)
            others = [label for label in question_of(item).labels if label != said]
            answers[row] = picking(item, others[rng.integers(len(others))], confidence)
    return card_of(answers)


def verdicts(draws, before, after):
    for rng in map(np.random.default_rng, draws):
        yield judge(before(rng).as_baseline(), after(rng), Settings())


@pytest.mark.parametrize(
    ("name", "confidence"), [("faithful", 0.9), ("faithful", 1), ("two_updates", 0.9)]
)
def test_a_repeat_with_one_answer_in_a_hundred_changed_passes(simulation, name, confidence):
    recorded = card_of(reader(name, confidence))
    found = verdicts(
        simulation.draws(3), lambda _: recorded, lambda rng: noisy(name, 0.01, rng, confidence)
    )
    simulation.at_most(0.01, [not each for each in found], "did not pass")


def test_an_equally_good_model_is_no_regression(simulation):
    def model(rng):
        return noisy("faithful", 0.15, rng)

    found = list(verdicts(simulation.draws(3), model, model))
    simulation.at_most(0.01, [each.status == "regressed" for each in found], "regressed")
    simulation.at_most(0.1, [each.status == "inconclusive" for each in found], "inconclusive")


@pytest.mark.parametrize(
    ("name", "told"),
    [("first_500", "length=3072 in event_lookup"), ("two_updates", "updates=8 in final_state")],
)
def test_a_real_loss_fails_and_is_placed(simulation, name, told):
    found = verdicts(
        simulation.draws(2),
        lambda rng: noisy("faithful", 0.01, rng),
        lambda rng: noisy(name, 0.01, rng),
    )
    missed = [not headline(each).startswith(f"accuracy fell at {told}") for each in found]
    simulation.at_most(0, missed, "missed")


def test_a_loss_in_one_cell_is_found(simulation):
    def where(cell):
        return cell[:3] == ("final_state", 3072, 8)

    found = verdicts(
        simulation.draws(2),
        lambda rng: noisy("faithful", 0.01, rng),
        lambda rng: noisy("faithful", 0.5, rng, where=where),
    )
    missed = [each.status != "regressed" or "final_state" not in headline(each) for each in found]
    simulation.at_most(0.1, missed, "missed")


def test_a_thin_loss_everywhere_does_not_pass(simulation):
    recorded = card_of(reader("faithful", 0.9))
    found = verdicts(simulation.draws(2), lambda _: recorded, lambda r: noisy("faithful", 0.04, r))
    simulation.at_most(0.01, list(map(bool, found)), "passed")
