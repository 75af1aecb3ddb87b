"""Which temperature is deployed, and what is reported of it."""

from dataclasses import replace

import numpy as np
import pytest

from pytest_decisiongate import DecisionGateError, score
from pytest_decisiongate.core.answer import Answer
from pytest_decisiongate.core.backend import Reply
from pytest_decisiongate.core.item import Item
from pytest_decisiongate.core.question import Question
from pytest_decisiongate.report.findings import sentence
from pytest_decisiongate.scoring.decision_lines import lines_of, variants_of
from pytest_decisiongate.scoring.scorecard import Scorecard
from pytest_decisiongate.scoring.variants import Variants

from support.simulated import answered, calibrated, scorecard_from, scorecard_of, tempered

RNG = np.random.default_rng(0)
GOLD = RNG.integers(10, size=1500)
P = calibrated(GOLD, 10, RNG)
IS_OUTSIDE = np.arange(1500) % 4 == 0
# Too modest in scope, and fairly sure of what is out of scope.
MIXED = np.where(IS_OUTSIDE[:, None], tempered(P, 3.5), tempered(P, 1.5))
MIXED_GOLD = np.where(IS_OUTSIDE, -1, GOLD)


def notes(card):
    return " ".join(map(sentence, card.variants.deployed().findings()))


def calibrated_by(policy, probabilities):
    labels = [f"label{n}" for n in range(10)]
    answers = (dict(zip(labels, row, strict=True)) for row in probabilities.tolist())
    return np.array([policy.decide("q", each).calibrated for each in answers])


def test_the_scaled_variant_mends_calibration_and_keeps_the_picks():
    card = scorecard_of(tempered(P, 0.4), GOLD)
    assert card.temperature == pytest.approx(2.5, rel=0.07)
    assert card.scaled.ece < card.scaled.ece_floor.high < card.ece
    assert card.scaled.accuracy == card.accuracy
    assert (card.scaled_in_scope.ece, notes(card)) == (card.scaled.ece, "")


@pytest.mark.parametrize("decimals", [2, 12])
def test_a_ruling_is_calibrated_for_all_traffic(decimals):
    card = scorecard_of(MIXED.round(decimals), MIXED_GOLD)
    in_scope = card.scaled_in_scope
    assert in_scope.temperature == pytest.approx(1 / 1.5, rel=0.1)
    assert in_scope.ece < card.ece
    assert in_scope.traffic_ece > card.traffic_ece + 0.03
    assert card.scaled.traffic_ece <= card.traffic_ece
    stated = calibrated_by(card.policy(), MIXED.round(decimals))
    right = card.table.correct.mean()
    assert abs(stated.mean() - right) < 0.05 < in_scope.table.confidence.mean() - right
    with pytest.raises(DecisionGateError, match=r"Fit it on \.scaled"):
        in_scope.policy()


@pytest.mark.parametrize("share", [0, 0.5])
@pytest.mark.parametrize("variant", ["shipped", "scaled"])
def test_a_ruling_is_calibrated_for_the_declared_share(share, variant):
    card = scorecard_of(MIXED, MIXED_GOLD)
    weights = np.where(IS_OUTSIDE, share / 0.25, (1 - share) / 0.75)
    policy = (card.scaled if variant == "scaled" else card).policy(0.2, out_of_scope_share=share)
    declared, observed = (
        np.average(calibrated_by(each, MIXED) - card.table.correct, weights=weights)
        for each in (policy, card.policy(0.2))
    )
    assert abs(declared) < abs(observed) / 2


def test_weights_count_as_a_declared_share_does():
    card = scorecard_of(MIXED, MIXED_GOLD)
    weighted = Variants(replace(card.table, weight=np.where(IS_OUTSIDE, 3.0, 1.0)))
    expected = card.variants.deployed(0.5).scaling("q").temperature
    assert Scorecard(card.subject, weighted).temperature == pytest.approx(expected)
    assert expected > 1.2 * card.temperature


def test_an_out_of_scope_row_that_the_model_rejects_is_a_right_answer():
    gold = np.where(GOLD == 9, -1, GOLD)
    card = scorecard_from(*answered(tempered(P, 2), gold, reject="label9"))
    assert card.temperature == pytest.approx(0.5, rel=0.1)


def test_a_multi_with_out_of_scope_rows_is_calibrated_as_a_whole():
    asked = {"q": Question.multi(None, dict.fromkeys("ab"), "none")}
    answer = Answer.read(Reply({"q": {"a": 0.99, "b": 0.02}}), asked)
    items = [Item(f"{n}", "", asked, {"q": ("a",) if n % 4 else None}, f"{n}") for n in range(400)]
    card = scorecard_from(items, [answer] * 400)
    assert card.scaled.table.confidence == pytest.approx(0.75, abs=0.03)


@pytest.mark.parametrize(
    ("row", "gold", "why"),
    [
        ([0.7, 0.3], [0] * 29, "takes at least 30 labelled rows"),
        ([0.7, 0.3], [0] * 100, "labelled rows have too few mistakes"),
        ([0.501, 0.499], [0] * 70 + [1] * 30, "so flat that even 0.05"),
        ([0.7, 0.3], [0] * 40 + [1] * 60, "even 20, the highest"),
        ([0.7, 0.3], [0] * 70 + [1] * 30, "no other value did better on held-out rows"),
    ],
)
def test_the_temperature_stays_1_and_says_why(row, gold, why):
    card = scorecard_of([row] * len(gold), gold)
    assert card.temperature == 1
    assert why in notes(card)


def test_answers_that_are_all_out_of_scope_or_in_one_cluster_fit_nothing():
    assert scorecard_of(P[:60], [-1] * 60).temperature == 1
    assert scorecard_of(tempered(P[:60], 3), GOLD[:60], clusters=[0] * 60).temperature == 1


@pytest.mark.parametrize(
    ("rows", "why"),
    [
        (np.flatnonzero(P.argmax(axis=1) == GOLD)[-200:], "calibration rows have too few mistakes"),
        (np.arange(700, 1500), "no other value did better"),
    ],
)
def test_a_calibration_split_that_is_unlike_the_scored_rows_does_no_harm(rows, why):
    split = scorecard_of(tempered(P[rows], 3), GOLD[rows]).table
    card = scorecard_of(P[:700], GOLD[:700], calibration=split)
    assert card.scaled_in_scope.ece > card.ece + 0.03
    assert (card.temperature, card.scaled.ece) == (1, card.ece)
    assert card.scaled.threshold().temperature == 1
    assert why in notes(card)


@pytest.mark.parametrize("outside", [0, 20])
def test_a_calibration_split_with_too_few_out_of_scope_rows_still_gives_all_traffics(outside):
    rows = ~IS_OUTSIDE | (np.arange(1500) < 4 * outside)
    split = scorecard_of(MIXED[rows], MIXED_GOLD[rows]).table
    card = scorecard_of(MIXED, MIXED_GOLD, calibration=split)
    assert card.temperature == pytest.approx(scorecard_of(MIXED, MIXED_GOLD).temperature, rel=0.1)
    again = Scorecard(card.subject, variants_of(list(lines_of(card))))
    for variant in ("scaled", "scaled_in_scope"):
        assert getattr(again, variant).ece == pytest.approx(getattr(card, variant).ece)


@pytest.mark.parametrize("has_split", [False, True])
def test_no_label_has_a_say_in_its_own_temperature_or_in_whether_to_apply_it(has_split):
    def scaled(gold):
        split = scorecard_of(tempered(P[500:], 0.5), GOLD[500:]).table if has_split else None
        return scorecard_of(tempered(P[:500], 0.5), gold, calibration=split).scaled.table

    before = scaled(GOLD[:500])
    own = before.folds("temperature") == 0
    # These become all right and weigh on the other folds, but must not on their own.
    after = scaled(np.where(own, P[:500].argmax(axis=1), GOLD[:500]))
    assert list(before.confidence[own]) == list(after.confidence[own])
    others = scaled(np.where(own, GOLD[:500], P[:500].argmax(axis=1)))
    assert list(others.confidence[own]) == pytest.approx(tempered(P[:500], 0.5).max(axis=1)[own])
    assert list(others.confidence[own]) != list(before.confidence[own])


def test_a_scaled_threshold_is_not_certified_on_the_rows_that_fitted_its_temperature():
    card = scorecard_of(tempered(P, 2), GOLD)
    scaling, certifying = card.variants.deployed().for_certifying("q")
    rows = [int(id_[1:]) for id_ in certifying.id]
    relabelled = GOLD.copy()
    relabelled[rows] = 0
    assert card.scaled.threshold().decisions == len(rows) == pytest.approx(1200, abs=50)
    again = scorecard_of(tempered(P, 2), relabelled).scaled.threshold()
    assert again.temperature == scaling.temperature != 1


def test_a_calibration_split_fits_the_temperature_and_leaves_every_item_to_certify():
    calibration = scorecard_of(tempered(P[:700], 0.5), GOLD[:700]).table
    card = scorecard_of(tempered(P[700:], 0.5), GOLD[700:], calibration=calibration)
    threshold = card.scaled.threshold()
    assert (threshold.decisions, threshold.temperature) == (800, pytest.approx(2, rel=0.1))


def test_the_ece_on_all_traffic_counts_an_out_of_scope_answer_as_wrong():
    card = score([1] * 60 + ["other"] * 40, [0.9] * 100, labels=[0, 1], out_of_scope="other")
    assert (card.ece, card.traffic_ece) == pytest.approx((0.1, 0.3))
