from dataclasses import replace

import numpy as np
import pytest

from pytest_decisiongate.core.answer import Answer
from pytest_decisiongate.core.backend import Reply
from pytest_decisiongate.core.item import Item
from pytest_decisiongate.core.question import Question
from pytest_decisiongate.report.findings import by_name
from pytest_decisiongate.scoring.decisions import Decisions
from pytest_decisiongate.scoring.figures import Finding
from pytest_decisiongate.scoring.settings import Settings
from pytest_decisiongate.studies import advice
from pytest_decisiongate.studies.comparison.models import Comparison
from pytest_decisiongate.studies.comparison.summary import summary
from pytest_decisiongate.studies.summary import Summary

from support.simulated import (
    answered,
    calibrated,
    scorecard_from,
    scorecard_of,
    tempered,
    turned_wrong,
)

RNG = np.random.default_rng(0)
GOLD = RNG.integers(4, size=400)
GOOD = calibrated(GOLD, 4, RNG, lead=4)


def rules(card):
    return by_name(advice.from_scorecard(card))


def rows(probabilities, gold=GOLD):
    return scorecard_of(probabilities, gold).table


def test_only_a_miscalibrated_model_is_told_to_recalibrate():
    assert rules(scorecard_of(GOOD, GOLD)) == {}
    told = rules(scorecard_of(tempered(GOOD, 3), GOLD))["recalibrate"]
    assert "takes ECE from 0.2" in told
    assert "you must refit the threshold" in told
    assert rules(scorecard_of(tempered(GOOD, 3)[:12], GOLD[:12])) == {}


def test_a_model_that_is_modest_in_scope_is_not_told_to_be_surer_of_all_traffic():
    gold = np.where(np.arange(400) % 5 == 0, -1, GOLD)
    card = scorecard_of(tempered(GOOD, 2), gold)
    assert card.ece - card.scaled_in_scope.ece > 0.05
    assert "recalibrate" not in rules(card)


@pytest.mark.parametrize(("count", "told"), [(4, False), (40, True)])
def test_unreadable_stated_probabilities(count, told):
    items, answers = answered(GOOD, GOLD)
    answers[:count] = [replace(a, dropped={"q": ["an unreadable reply"]}) for a in answers[:count]]
    card = scorecard_from(items, answers)
    assert ("likelihoods" in rules(card.with_subject(states_probabilities=True))) == told
    assert "likelihoods" not in rules(card)


def test_an_out_of_scope_option_is_advised_only_if_it_helps():
    gold = np.where(np.arange(400) < 80, -1, GOLD)
    assert "Try an out-of-scope option" in rules(scorecard_of(GOOD, gold))[advice.OUT_OF_SCOPE]
    unused = np.column_stack([GOOD, np.zeros(400)])
    used = np.where(gold[:, None] < 0, [0, 0, 0, 0, 1], unused)

    def advised(probabilities):
        table = Decisions.of(*answered(probabilities, gold, reject="label4"))
        return by_name(advice.on_the_option(rows(GOOD, gold), table))

    assert advised(unused) == {}
    assert "to 0%" in advised(used)[advice.OUT_OF_SCOPE]


@pytest.mark.parametrize(
    ("wrong", "learner", "told"), [(40, "a", True), (3, "a", False), (40, "b", False)]
)
def test_a_trained_classifier_wins_only_beyond_noise(wrong, learner, told):
    worse = turned_wrong(GOOD, GOLD, wrong, np.random.default_rng(1))
    comparison = Comparison({"a": rows(GOOD), "b": rows(worse)})
    assert bool(by_name(advice.on_training(comparison, {learner}, ()))) == told


def test_a_finding_of_a_summary_becomes_a_rule_with_its_figure():
    flips = Finding.of("flips", "swapped", condition="swapped", rate=50.5)
    found = Summary("naming", [], [flips, Finding.of("noise", rate=1)])
    because = "under swapped it changes 50.5 answers in 100"
    expected = {"neutral_names": f"use neutral option names: {because}"}
    assert by_name(advice.from_summary(found)) == expected


def test_no_significant_difference_is_not_read_as_equal():
    def priced(probabilities, cost):
        items, answers = answered(probabilities[:40], GOLD[:40])
        return Decisions.of(items, [replace(each, cost=cost) for each in answers])

    def choice(margin):
        return by_name(summary(comparison, Settings(comparison_margin=margin)).findings)["choice"]

    cheap = turned_wrong(GOOD[:40], GOLD[:40], 1, np.random.default_rng(1))
    comparison = Comparison({"dear": priced(GOOD, 10), "cheap": priced(cheap, 1)})
    assert comparison.pair("cheap", "dear").p_value == 1
    assert not comparison.pair("cheap", "dear").not_worse(0.02)
    assert choice(0.02).startswith("no choice is safe yet: dear leads")
    assert choice(0.1).startswith("no choice is safe yet: dear is good enough, but cheap takes 10%")
    assert choice(0.3).startswith("no choice is safe yet, as no model has a threshold to deploy")
    assert "you would choose cheap: it takes 10%" in choice(0.3)


def test_leads_are_tallied_by_question_in_both_views():
    def row(question, n, correct):
        asked = {question: Question.choice(None, dict.fromkeys("ab"))}
        reply = Reply({} if correct is None else {question: {"a": correct, "b": 1 - correct}})
        item = Item(f"{question} {n}", "", asked, {question: "a"}, str(n))
        return item, Answer.read(reply, asked)

    def table(side):
        rows = (row(q, n, p[side]) for q, pairs in outcomes.items() for n, p in enumerate(pairs))
        return Decisions.of(*zip(*rows, strict=True))

    outcomes = {"q1": [(1, 0), (1, 1)], "q2": [(1, None), (1, None), (0, 1)], "q3": [(1, 1)]}
    by_model = {"a": table(0), "b": table(1)}
    tallies = [
        t.rows for t in summary(Comparison(by_model), Settings()).tables if "questions" in t.title
    ]
    assert tallies == [[("a / b", 2, 0, 1)], [("a / b", 1, 1, 1)]]
