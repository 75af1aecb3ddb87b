from dataclasses import replace

import numpy as np
import pytest
from pytest_decisiongate.analysis.rows import Row

from pytest_decisiongate.studies import advice
from pytest_decisiongate.studies.comparison.models import Comparison
from pytest_decisiongate.studies.comparison.summary import summary
from pytest_decisiongate.studies.summary import Summary

from support.simulated import calibrated, scorecard_of, tempered, turned_wrong

RNG = np.random.default_rng(0)
GOLD = RNG.integers(4, size=400)
GOOD = calibrated(GOLD, 4, RNG, lead=4)


def rules(card, **options):
    return dict(advice.from_scorecard(card, **{"states_probabilities": False} | options))


def rows(probabilities, gold=GOLD):
    return list(map(Row.of, scorecard_of(probabilities, gold).table))


def test_only_a_miscalibrated_model_is_told_to_recalibrate():
    assert rules(scorecard_of(GOOD, GOLD)) == {}
    assert "takes ECE from 0.2" in rules(scorecard_of(tempered(GOOD, 3), GOLD))["recalibrate"]
    assert rules(scorecard_of(tempered(GOOD, 3)[:12], GOLD[:12])) == {}


@pytest.mark.parametrize(("count", "told"), [(4, False), (40, True)])
def test_unreadable_stated_probabilities(count, told):
    card = scorecard_of(GOOD, GOLD)
    for decision in list(card.table)[:count]:
        object.__setattr__(
            decision, "answer", replace(decision.answer, dropped={"q": ["an unreadable reply"]})
        )
    assert ("likelihoods" in rules(card, states_probabilities=True)) == told
    assert "likelihoods" not in rules(card)


def test_an_out_of_scope_option_is_advised_only_if_it_helps():
    gold = np.where(np.arange(400) < 80, -1, GOLD)
    assert "lets in" in rules(scorecard_of(GOOD, gold))[advice.OUT_OF_SCOPE]
    unused = np.column_stack([GOOD, np.zeros(400)])
    used = np.where(gold[:, None] < 0, [0, 0, 0, 0, 1], unused)
    assert dict(advice.on_the_option(rows(GOOD, gold), rows(unused, gold))) == {}
    assert (
        "to 0%"
        in dict(advice.on_the_option(rows(GOOD, gold), rows(used, gold)))[advice.OUT_OF_SCOPE]
    )


@pytest.mark.parametrize(
    ("wrong", "learner", "told"), [(40, "a", True), (3, "a", False), (40, "b", False)]
)
def test_a_trained_classifier_wins_only_beyond_noise(wrong, learner, told):
    worse = turned_wrong(GOOD, GOLD, wrong, np.random.default_rng(1))
    comparison = Comparison({"a": rows(GOOD), "b": rows(worse)})
    assert bool(dict(advice.on_training(comparison, {learner}, ()))) == told


def test_a_finding_of_a_summary_becomes_a_rule_with_its_figure():
    found = Summary("naming", [], {"swapped": "it changes 50.5 answers in 100", "noise": "..."})
    expected = {"neutral_names": "use neutral option names: it changes 50.5 answers in 100"}
    assert dict(advice.from_summary(found)) == expected


def test_no_significant_difference_is_not_read_as_equal():
    def entrant(probabilities, cost):
        return [row._replace(cost=cost) for row in rows(probabilities[:40], GOLD[:40])]

    cheap = turned_wrong(GOOD[:40], GOLD[:40], 1, np.random.default_rng(1))
    comparison = Comparison({"dear": entrant(GOOD, 10), "cheap": entrant(cheap, 1)})
    assert comparison.pair("cheap", "dear").p_value == 1
    assert not comparison.pair("cheap", "dear").not_worse(0.02)
    assert (
        summary(comparison, 0.02).findings["choice"].startswith("no choice is safe yet: dear leads")
    )
    assert summary(comparison, 0.1).findings["choice"].startswith("choose dear: nothing cheaper")
    assert summary(comparison, 0.3).findings["choice"].startswith("choose cheap: it takes 10%")


def test_leads_are_tallied_by_question_in_both_views():
    def row(question, n, correct):
        predicted = None if correct is None else "a"
        return rows(GOOD[:1], GOLD[:1])[0]._replace(
            id=str(n), question=question, cluster=str(n), predicted=predicted, correct=bool(correct)
        )

    outcomes = {"q1": [(1, 0), (1, 1)], "q2": [(1, None), (1, None), (0, 1)], "q3": [(1, 1)]}
    by_model = {
        name: [
            row(q, n, pair[side]) for q, pairs in outcomes.items() for n, pair in enumerate(pairs)
        ]
        for side, name in enumerate("ab")
    }
    tallies = [t.rows for t in summary(Comparison(by_model), 0.02).tables if "questions" in t.title]
    assert tallies == [[("a / b", 2, 0, 1)], [("a / b", 1, 1, 1)]]
