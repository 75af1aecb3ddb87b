"""Measures by label, of multis and of soft gold, against scikit-learn and scipy."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from pytest_decisiongate.core.answer import Answer
from pytest_decisiongate.core.backend import Reply
from pytest_decisiongate.core.distribution import Pick
from pytest_decisiongate.core.item import Item
from pytest_decisiongate.core.question import Question
from pytest_decisiongate.report.records import scorecard_record
from pytest_decisiongate.scoring.gate import judge
from pytest_decisiongate.scoring.settings import Settings

from support.simulated import answered, calibrated, scorecard_from, scorecard_of, tempered

RNG = np.random.default_rng(0)
GOLD = RNG.integers(4, size=400)
P = calibrated(GOLD, 4, RNG, lead=4.5)


def picks_of(gold, pick):
    """As if only `pick(item, distribution)` had been logged."""
    items, answers = answered(P, gold)
    pairs = zip(items, answers, strict=True)
    replies = (Reply({"q": pick(item, said.distributions["q"])}) for item, said in pairs)
    return scorecard_from(items, [Answer.read(each, items[0].questions) for each in replies])


def multi_scorecard(chances, truth):
    questions = {"q": Question.multi(None, dict.fromkeys("abc"), "empty")}
    items = [
        Item(f"{n:04d}", "", questions, {"q": tuple(itertools.compress("abc", row))}, str(n))
        for n, row in enumerate(truth)
    ]
    replies = (Reply({"q": dict(zip("abc", row, strict=True))}) for row in chances.tolist())
    answers = [Answer.read(each, questions) for each in replies]
    return scorecard_from(items, answers)


def test_each_labels_measures_and_the_confusions_are_scikit_learns():
    card, predicted = scorecard_of(P, GOLD), P.argmax(axis=1)
    reported = scorecard_record(card, Settings()).as_json()["questions"]["q"]["labels"]
    for n, expected in enumerate(
        zip(*metrics.precision_recall_fscore_support(GOLD, predicted, average=None), strict=True)
    ):
        label, names = card.label(f"Label{n}"), ("precision", "recall", "f1", "support")
        assert [getattr(label, name) for name in names] == pytest.approx(expected)
        assert [reported[f"label{n}"][name] for name in names] == pytest.approx(expected)
        assert label.brier == pytest.approx(metrics.brier_score_loss(n == GOLD, P[:, n]))
    matrix = metrics.confusion_matrix(GOLD, predicted) * (1 - np.eye(4))
    assert [each.decisions for each in card.confusions()] == sorted(
        matrix[matrix > 0], reverse=True
    )
    assert all(
        matrix[int(c.gold[-1]), int(c.predicted[-1])] == c.decisions for c in card.confusions()
    )


@pytest.mark.parametrize("temperature", [1, 3])
def test_planted_label_errors_lead_the_suspects(temperature):
    planted = np.argsort(-P[np.arange(400), GOLD])[:5]
    gold = GOLD.copy()
    gold[planted] = (gold[planted] + 1) % 4
    suspects = scorecard_of(tempered(P, temperature), gold).suspects()
    assert {int(each.id[1:]) for each in suspects[:5]} == set(planted)
    assert len(suspects) < (P.argmax(axis=1) != gold).sum() * 0.7


def test_a_model_that_knows_nothing_puts_no_label_in_doubt():
    assert scorecard_of(P, GOLD).suspects()
    assert scorecard_of(P, np.roll(GOLD, 1)).suspects() == []


def test_a_multi_is_scored_as_a_choice_among_its_subsets():
    chances = RNG.beta(0.3, 0.5, (300, 3)).clip(0.001, 0.999)
    truth = RNG.random((300, 3)) < chances
    card = multi_scorecard(chances, truth)
    assert card.accuracy == pytest.approx(metrics.accuracy_score(truth, chances >= 0.5))
    assert card.macro_f1 == pytest.approx(metrics.f1_score(truth, chances >= 0.5, average="macro"))
    assert card.label("b").recall == pytest.approx(
        metrics.recall_score(truth[:, 1], chances[:, 1] >= 0.5)
    )

    subsets = np.array(list(itertools.product((0, 1), repeat=3)))
    joint = np.where(subsets, chances[:, None], 1 - chances[:, None]).prod(axis=2)
    as_choice = scorecard_of(joint, truth @ [4, 2, 1])
    for name in ("accuracy", "ece", "brier", "log_loss", "aurc"):
        assert getattr(card, name) == pytest.approx(getattr(as_choice, name)), name


def test_a_multis_temperature_acts_on_each_label():
    chances = RNG.beta(0.5, 0.5, (1500, 3)).clip(0.001, 0.999)
    sharpened = chances**2 / (chances**2 + (1 - chances) ** 2)
    card = multi_scorecard(sharpened, RNG.random((1500, 3)) < chances)
    assert card.temperature == pytest.approx(2, rel=0.08)
    assert card.scaled.ece < card.scaled.ece_floor.high < card.ece


def test_soft_measures():
    soft = RNG.dirichlet([1, 1, 1, 1], 400)
    items, answers = answered(P, GOLD)
    shares = (dict(zip(items[0].questions["q"].labels, row, strict=True)) for row in soft)
    items = [replace(item, soft={"q": each}) for item, each in zip(items, shares, strict=True)]
    card = scorecard_from(items, answers)
    assert card.soft_accuracy == pytest.approx(soft[np.arange(400), P.argmax(axis=1)].mean())
    assert card.soft_brier == pytest.approx(((P - soft) ** 2).sum(axis=1).mean())
    assert card.soft_kl == pytest.approx(
        stats.entropy(soft, np.maximum(P, 1e-6), axis=1).mean(), rel=1e-5
    )


def test_a_gate_fails_when_only_picks_are_left_and_passes_the_other_way():
    whole = scorecard_of(P, GOLD)
    picks = picks_of(GOLD, lambda _, d: Pick(d.labels, (), d.predicted, d.confidence))
    assert (picks.accuracy, picks.ece) == (whole.accuracy, whole.ece)
    verdict = judge(whole.as_baseline(), picks, Settings())
    assert (verdict.status, verdict.doubt) == ("inconclusive", "no_calibration")
    assert judge(picks.as_baseline(), whole, Settings()).status == "passed"


def test_picks_that_stop_saying_out_of_scope_are_a_regression():
    def picks(rejects):
        def pick(item, said):
            rejecting = rejects and item.gold["q"] is None
            label = "other" if rejecting else said.predicted
            return Pick(said.labels, (), label, 0.9, rejects=rejecting)

        return picks_of([*GOLD[:350], *[-1] * 50], pick)

    assert (picks(True).false_acceptance, picks(False).false_acceptance) == pytest.approx((0, 0.9))
    assert judge(picks(True).as_baseline(), picks(False), Settings()).status == "regressed"
