"""Balanced rows that stand for skewed traffic: the guarantee, the gate and comparisons."""

import numpy as np
import pytest

import pytest_decisiongate as dg
from pytest_decisiongate.studies.comparison.models import Comparison

from support.banking import banking_answers
from support.simulated import calibrated

MIXES = {
    "steep": lambda rank: (1 + rank) ** -0.5,
    "mild": lambda rank: np.where(rank < 20, 3.0, 1.0),
}
GOLD = np.arange(600) % 6
SHARES = dict(enumerate([20, 10, 4, 2, 1, 1]))


@pytest.mark.full
@pytest.mark.parametrize("mix", MIXES)
@pytest.mark.parametrize("each", [8, 26], ids=["616", "2002"])
def test_the_guarantee_where_the_hardest_intents_are_commonest(simulation, mirror, each, mix):
    gold, picks, confidence = banking_answers(mirror)
    names, intent = np.unique(gold, return_inverse=True)
    wrong, by_intent = gold != picks, np.argsort(intent, kind="stable").reshape(77, -1)
    shares = MIXES[mix](np.argsort(np.argsort(-np.bincount(intent, wrong), kind="stable")))
    traffic = shares[intent] / shares[intent].sum()

    def deployed(seed, declared):
        drawn = np.random.default_rng(seed).integers(by_intent.shape[1], size=(77, each))
        rows = np.take_along_axis(by_intent, drawn, axis=1).ravel()
        answers = {"predicted": picks[rows], "confidence": confidence[rows], "labels": names}
        cut = dg.score(gold[rows], **answers, shares=declared).threshold(risk=0.05).value
        accepted = traffic * (confidence >= (cut or 2))
        return cut is not None, accepted @ wrong > 0.05 * accepted.sum(), accepted.sum()

    def told(found):
        return f"a threshold in {found[0].mean():.0%}, coverage {found[2].mean():.2f}, over risk"

    ignored, declared = (
        np.transpose([deployed(seed, given) for seed in simulation.draws(20)])
        for given in (None, dict(zip(names, shares, strict=True)))
    )
    print(f"\nwith no shares: {told(ignored)} in {ignored[1].mean():.1%}", end="")
    assert ignored[1].mean() > 0.4
    simulation.at_most(0.1, declared[1] > 0, told(declared))
    assert each == 8 or declared[2].mean() > 0.4


@pytest.mark.full
@pytest.mark.parametrize("earlier", [SHARES, None], ids=["same", "changed"])
def test_the_gate_seldom_fails_an_equal_model(simulation, earlier):
    def fails(seed):
        rng = np.random.default_rng(seed)
        old, new = (
            dg.score(GOLD, calibrated(GOLD, 6, rng, lead=6), ids=range(600), shares=shares)
            for shares in (earlier, SHARES)
        )
        return dg.compare(old, new).status == "regressed"

    simulation.at_most(0.01, list(map(fails, simulation.draws(20))), "failed")


def picking(rng, accuracy_by_label):
    right = rng.random(600) < np.asarray(accuracy_by_label)[GOLD]
    picks = np.where(right, GOLD, (GOLD + 1) % 6)
    return dg.score(GOLD, predicted=picks, ids=range(600), shares=SHARES).table


@pytest.mark.parametrize(
    "other", [[0.8] * 6, [0.77, 0.8, 0.875, 0.875, 0.875, 0.875]], ids=["alike", "traded"]
)
def test_models_that_are_equal_in_the_traffic_are_seldom_called_different(simulation, other):
    """The one that trades is 4.5 points better on the rows, and McNemar's test would say so."""

    def differ(seed):
        rng = np.random.default_rng(seed)
        found = Comparison({"a": picking(rng, [0.8] * 6), "b": picking(rng, other)})
        return found.pair("a", "b").p_value <= 0.05

    simulation.at_most(0.05, list(map(differ, simulation.draws(30))), "called different")


def test_a_model_that_is_worse_in_the_traffic_is_seldom_cleared(simulation):
    def cleared(seed):
        rng, worse = np.random.default_rng(seed), [0.805, *[0.9] * 5]
        found = Comparison({"worse": picking(rng, worse), "better": picking(rng, [0.9] * 6)})
        return found.pair("worse", "better").not_worse(0.05)

    simulation.at_most(0.05, list(map(cleared, simulation.draws(30))), "cleared")
