import numpy as np
import pytest

from pytest_decisiongate.scoring.gate import judge
from pytest_decisiongate.scoring.settings import Settings
from pytest_decisiongate.stats.paired import accuracy_loss_bound

from support.simulated import HARMFUL, HARMLESS, calibrated, scorecard_of, tempered

ITEMS, OPTIONS = 600, 20


def trials(draws, candidate, copies=1):
    """Each draw's verdict. With `copies`, each item is repeated so often within its cluster."""
    for seed in draws:
        rng = np.random.default_rng(seed)
        gold = rng.integers(OPTIONS, size=ITEMS // copies)
        before = calibrated(gold, OPTIONS, rng)
        clusters = np.arange(len(gold)).repeat(copies)
        old, new = (
            scorecard_of(run.repeat(copies, axis=0), gold.repeat(copies), clusters=clusters)
            for run in (before, candidate(before, gold, rng))
        )
        yield judge(old.as_baseline(), new, Settings())


@pytest.mark.parametrize("name", HARMLESS)
def test_false_alarms(simulation, name):
    verdicts = trials(simulation.draws(15), HARMLESS[name])
    simulation.at_most(0.01, [each.status != "passed" for each in verdicts], "failed")


def test_false_alarms_when_decisions_come_in_clusters(simulation):
    verdicts = trials(simulation.draws(15), HARMLESS["equally good"], copies=5)
    simulation.at_most(0.01, [each.status == "regressed" for each in verdicts], "failed")


@pytest.mark.parametrize("name", HARMFUL)
def test_detection(simulation, name):
    verdicts = trials(simulation.draws(6), HARMFUL[name])
    simulation.at_most(0.05, [each.status != "regressed" for each in verdicts], "missed")


@pytest.mark.parametrize(
    ("lead", "most_missed"), [(7.15, 0.95), (6.95, 0.8), (6.7, 0.5), (6.3, 0.08)]
)
def test_power_against_a_model_that_errs_independently(simulation, lead, most_missed):
    verdicts = trials(
        simulation.draws(5), lambda _, gold, rng: calibrated(gold, OPTIONS, rng, lead)
    )
    outcomes = [(v.changes[0].before, v.changes[0].after, v.status == "passed") for v in verdicts]
    before, after, _ = np.mean(outcomes, axis=0)
    passed = [each for _, _, each in outcomes]
    simulation.at_most(most_missed, passed, f"accuracy {before:.3f} -> {after:.3f} passed")


@pytest.mark.parametrize(("clusters", "copies"), [(15, 1), (30, 1), (100, 1), (600, 1), (40, 5)])
@pytest.mark.parametrize("gains", [0, 0.08])
def test_the_undetected_loss_is_an_upper_bound(simulation, clusters, copies, gains):
    exceeded = []
    for seed in simulation.draws(400):
        draw = np.random.default_rng(seed).random(clusters).repeat(copies)
        before, after = draw < 1 - gains, draw >= 0.1 + gains
        bound = accuracy_loss_bound(before, after, np.arange(clusters).repeat(copies))
        exceeded.append(bound < 0.1)
    simulation.at_most(0.05, exceeded, "true loss above the bound")


@pytest.mark.parametrize("candidate", ["equally good", "recalibrated", "surer out of scope"])
def test_false_acceptance(simulation, candidate):
    """600 in-scope items and 200 out of scope, on which the model is less sure."""

    def answers(gold, rng, lead=4):
        outside = calibrated(np.zeros(200, dtype=int), OPTIONS, rng, lead)
        return np.concatenate([calibrated(gold, OPTIONS, rng), outside])

    flagged, changes = [], []
    for seed in simulation.draws(8):
        rng = np.random.default_rng(seed)
        gold = rng.integers(OPTIONS, size=ITEMS)
        before, after = answers(gold, rng), answers(gold, rng)
        if candidate == "recalibrated":
            before, after = tempered(before, 2), before
        elif candidate == "surer out of scope":
            after = before.copy()
            after[ITEMS:] = tempered(after[ITEMS:], 0.7)
        old, new = (scorecard_of(run, [*gold, *[-1] * 200]) for run in (before, after))
        verdict = judge(old.as_baseline(), new, Settings())
        # Recalibrating does move the risk at a threshold, which has a test of its own.
        flagged.append(any(each.regressed for each in verdict.changes if each.measure != "risk"))
        changes += (each[2:4] for each in verdict.changes if each.measure == "false_acceptance")
    what = "false acceptance {:.2f} -> {:.2f},".format(*np.mean(changes, axis=0))
    if candidate == "surer out of scope":
        simulation.at_most(0.05, np.logical_not(flagged), f"{what} missed")
    else:
        simulation.at_most(0.02, flagged, f"{what} failed")
