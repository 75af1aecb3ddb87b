"""Which model a comparison says to pay for, where the right choice is known."""

from dataclasses import replace

import numpy as np
import pytest

from pytest_decisiongate import score
from pytest_decisiongate.report.findings import by_name
from pytest_decisiongate.scoring.column import Column
from pytest_decisiongate.scoring.decisions import Usage
from pytest_decisiongate.scoring.settings import Settings
from pytest_decisiongate.studies.comparison.models import Comparison
from pytest_decisiongate.studies.comparison.summary import summary

ITEMS = 600


def model(right, confidence, cost):
    gold = np.arange(len(right)) % 2
    said = np.where(right, gold, 1 - gold)
    table = score(gold, predicted=said, confidence=confidence, ids=range(len(gold))).table
    requests = [Usage(1, True, None, None, cost, None) for _ in gold]
    return replace(table, usage=Column.of_objects(requests))


def answers(rng, difficulty, errors=0.2):
    """Calibrated, and wrong on about half of `errors`, mostly where the items are hard."""
    confidence = 1 - np.minimum(errors * (difficulty + rng.random(len(difficulty))) ** 3 / 3, 0.5)
    return rng.random(len(difficulty)) < confidence, confidence


def choice(**models):
    findings = by_name(summary(Comparison(models), Settings()).findings)
    return findings.get("choice") or findings["cascade"]


def test_a_cheaper_model_whose_confidence_says_nothing_is_not_chosen(simulation):
    chosen, explained = [], []
    for rng in map(np.random.default_rng, simulation.draws(10)):
        right, confidence = answers(rng, rng.random(ITEMS))
        cheap = model(right, rng.permutation(confidence), 1)
        said = choice(cheap=cheap, dear=model(right, confidence, 10))
        chosen.append(said.startswith("choose cheap:"))
        explained.append(said.startswith("choose dear") and "cheap may act on" in said)
    simulation.at_most(0.01, chosen, f"dear chosen {sum(explained)} times, cheap")
    assert np.mean(explained) > 0.5


@pytest.mark.parametrize("items", [200, 600, 2000])
def test_a_dearer_equal_is_seldom_chosen(simulation, items):
    chosen = []
    for rng in map(np.random.default_rng, simulation.draws(15)):
        difficulty = rng.random(items)
        cheap, dear = (model(*answers(rng, difficulty), cost) for cost in (1, 100))
        chosen.append(choice(cheap=cheap, dear=dear).startswith("choose dear"))
    simulation.at_most(0.03, chosen, "dear chosen")


def test_no_choice_is_beaten_on_both_accuracy_and_cost_by_a_cascade(simulation):
    of_cascades = []
    for rng in map(np.random.default_rng, simulation.draws(15)):
        cheap, dear = (
            model(*answers(rng, rng.random(ITEMS), errors), cost)
            for errors, cost in ((0.35, 1), (0.15, 100))
        )
        said, found = choice(cheap=cheap, dear=dear), Comparison({"cheap": cheap, "dear": dear})
        if said.startswith("choose dear"):
            for goal in ("cheapest", "accurate"):
                cascade = found.cascade("cheap", "dear", goal=goal)
                is_better = cascade.accuracy > dear.correct.mean() and cascade.cost_fraction < 1
                assert not is_better or "A cheaper one is as accurate, but" in said
        of_cascades.append(said.startswith("choose cheap then dear"))
    print(f"the cascade chosen {sum(of_cascades)} times in {len(of_cascades)}")
    assert any(of_cascades)


def test_the_most_accurate_model_is_not_chosen_if_only_another_can_be_acted_on():
    rng = np.random.default_rng(0)
    flat = model(rng.random(3000) < 0.92, np.ones(3000), 1)
    ranked = model(*answers(rng, rng.random(3000), 0.3), 1)
    said = choice(flat=flat, ranked=ranked)
    assert said.startswith("no choice is safe yet")
    assert "flat may act on 0% of traffic with every label equally common and ranked on" in said


def test_a_model_that_is_blind_to_a_label_is_not_chosen():
    gold, tables = np.array(["angry"] * 40 + ["calm"] * 2960), {}
    for name, caught, cost in (("cheap", 2, 1), ("dear", 32, 10)):
        picks = np.where(np.arange(3000) < caught, "angry", "calm")
        table = score(gold, predicted=picks, confidence=[0.99] * 3000, ids=range(3000)).table
        requests = [Usage(1, True, None, None, cost, None) for _ in gold]
        tables[name] = replace(table, usage=Column.of_objects(requests))
    said = choice(**tables)
    assert said.startswith("choose dear")
    assert "cheap misses most rows labelled 'angry'" in said
