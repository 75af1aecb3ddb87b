from dataclasses import replace

import numpy as np
import pytest

from pytest_decisiongate.core.answer import Answer
from pytest_decisiongate.core.backend import Reply
from pytest_decisiongate.report.explanations import notes_on
from pytest_decisiongate.scoring.gate import judge
from pytest_decisiongate.scoring.settings import Settings

from support.simulated import (
    answered,
    calibrated,
    jittered,
    scorecard_from,
    scorecard_of,
    tempered,
    turned_wrong,
)

GOLD = np.arange(600) % 10
P = calibrated(GOLD, 10, np.random.default_rng(0))
IDS = [f"i{n:05d}" for n in range(600)]


def verdict(before, after, **settings):
    return judge(before.as_baseline(), after, Settings(**settings))


def regressed(result):
    return {(each.measure, each.question) for each in result.changes if each.regressed}


def test_an_improvement_passes():
    assert verdict(scorecard_of(tempered(P, 1 / 3), GOLD), scorecard_of(P, GOLD)).status == "passed"


def test_a_sure_but_tiny_change_passes_until_the_margin_is_lowered():
    sure = np.tile([0.99, 0.01], (600, 1))
    before, after = (scorecard_of(p, [0] * 600) for p in (sure, sure + np.array([-0.004, 0.004])))
    assert verdict(before, after).status == "passed"
    assert regressed(verdict(before, after, margins={"ece": 0.001})) == {("ece", None)}


def test_six_items_that_all_turn_wrong_are_inconclusive():
    right, gold = np.tile([[0.9, 0.1], [0.1, 0.9]], (3, 1)), [0, 1] * 3
    result = verdict(scorecard_of(right, gold), scorecard_of(1 - right, gold))
    assert (result.status, result.doubt) == ("inconclusive", "too_few_items")
    assert 25 <= result.items_needed <= 35


def test_as_many_items_as_an_inconclusive_gate_asks_for_settle_it():
    def of_size(size):
        return verdict(*(scorecard_of([[p, 1 - p]] * size, [0] * size) for p in (0.9, 0.92)))

    small = of_size(10)
    assert small.status == "inconclusive"
    assert of_size(small.items_needed).status == "passed"
    assert of_size(small.items_needed - 3).status == "inconclusive"


def test_unchanged_answers_pass_however_few():
    result = verdict(*(scorecard_of([[p, 1 - p]] * 3, [0] * 3) for p in (0.9, 0.90001)))
    assert (result.status, result.unchanged) == ("passed", True)


def test_many_decisions_in_few_clusters_are_little_evidence():
    after = jittered(P, np.random.default_rng(1))
    result = verdict(*(scorecard_of(p, GOLD, clusters=GOLD) for p in (P, after)))
    assert (result.status, result.doubt) == ("inconclusive", "too_few_items")


def test_a_rise_in_unanswered_decisions_fails_below_the_limit():
    after = P.copy()
    after[np.flatnonzero(P.argmax(axis=1) != GOLD)[:20]] = np.nan
    assert regressed(verdict(scorecard_of(P, GOLD), scorecard_of(after, GOLD))) == {
        ("unanswered", None)
    }


def test_calibration_that_has_become_undefined_fails():
    result = verdict(scorecard_of(P, GOLD), scorecard_of(P * np.nan, GOLD))
    assert (result.status, result.doubt) == ("inconclusive", "no_calibration")


def test_rounding_small_probabilities_to_zero_is_no_regression():
    p = np.tile([0.997, 0.003], (600, 1))
    gold = [1] * 30 + [0] * 570
    before, after = scorecard_of(p, gold), scorecard_of(p.round(2), gold)
    assert after.log_loss > before.log_loss + 0.3
    assert verdict(before, after).status == "passed"


def test_one_questions_fall_is_not_hidden_by_anothers_rise():
    def two_questions(first, second):
        (items, to_a), (_, to_b) = answered(first, GOLD), answered(second, GOLD)
        questions = dict.fromkeys("ab", items[0].questions["q"])
        items = [
            replace(item, questions=questions, gold=dict.fromkeys("ab", item.gold["q"]))
            for item in items
        ]
        replies = (
            Reply({"a": a.probabilities["q"], "b": b.probabilities["q"]})
            for a, b in zip(to_a, to_b, strict=True)
        )
        return scorecard_from(items, [Answer.read(each, questions) for each in replies])

    worse = turned_wrong(P, GOLD, 40, np.random.default_rng(0))
    found = regressed(verdict(two_questions(P, worse), two_questions(worse, P)))
    assert ("accuracy", "a") in found
    assert {question for _, question in found} == {"a"}


def test_added_removed_and_relabelled_decisions_leave_the_pairing():
    gold = GOLD.copy()
    gold[100:102] = (gold[100:102] + 1) % 10
    before = scorecard_of(P[:590], GOLD[:590], version="1")
    result = verdict(before, scorecard_of(P[20:], gold[20:], ids=IDS[20:], version="2"))
    assert (result.status, len(result.grounds.pairs.table)) == ("passed", 568)
    assert list(notes_on(result)) == [
        "since the baseline: 10 decisions added, 20 decisions removed, 2 decisions relabelled",
        "the answering version changed from 1 to 2",
    ]


@pytest.mark.parametrize(
    ("size", "expected"), [(480, ("passed", None)), (479, ("inconclusive", "too_little_shared"))]
)
def test_80_percent_of_the_baseline_must_survive(size, expected):
    result = verdict(scorecard_of(P, GOLD), scorecard_of(P[:size], GOLD[:size]))
    assert (result.status, result.doubt) == expected


@pytest.mark.parametrize("size", [460, 100, 10])
def test_growth_alone_passes(size):
    result = verdict(scorecard_of(P[:size], GOLD[:size]), scorecard_of(P, GOLD))
    assert (result.status, result.unchanged) == ("passed", False)


@pytest.mark.parametrize(("first_kept", "status"), [(0, "passed"), (100, "inconclusive")])
def test_a_sample_of_a_grown_suite_needs_the_baseline_to_survive_in_the_suite(first_kept, status):
    sample = scorecard_of(P[200:400], GOLD[200:400], ids=IDS[200:400], sampled_from=600)
    sample = sample.with_subject(suite_ids=set(IDS[first_kept:]))
    assert verdict(scorecard_of(P[:300], GOLD[:300]), sample).status == status


def test_a_sample_is_compared_with_its_own_part_of_the_baseline():
    result = verdict(scorecard_of(P, GOLD), scorecard_of(P[:50], GOLD[:50], sampled_from=600))
    assert (result.status, list(notes_on(result))) == ("passed", [])


def test_out_of_scope_items_that_go_unanswered_are_a_regression():
    gold, after = [*GOLD[:570], *[-1] * 30], P.copy()
    after[570:] = np.nan
    result = verdict(scorecard_of(P, gold), scorecard_of(after, gold))
    assert regressed(result) == {("unanswered", None)}
