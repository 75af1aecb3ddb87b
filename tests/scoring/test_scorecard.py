import copy
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics

from pytest_decisiongate.report.records import scorecard_record
from pytest_decisiongate.scoring.figures import Measure
from pytest_decisiongate.scoring.settings import Settings

from support.simulated import calibrated, scorecard_of

NAN = [np.nan] * 2


def test_measures_are_scikit_learns():
    rng = np.random.default_rng(0)
    gold = rng.choice(6, 400, p=[0.5, 0.2, 0.1, 0.1, 0.1, 0])
    p = calibrated(gold, 6, rng, lead=4)
    card, labels = scorecard_of(p, gold), list(range(6))
    assert card.accuracy == pytest.approx(metrics.accuracy_score(gold, p.argmax(axis=1)))
    assert card.macro_f1 == pytest.approx(metrics.f1_score(gold, p.argmax(axis=1), average="macro"))
    assert card.log_loss == pytest.approx(metrics.log_loss(gold, p, labels=labels))
    assert card.brier == pytest.approx(metrics.brier_score_loss(gold, p, labels=labels))
    assert card.majority_accuracy == pytest.approx((gold == 0).mean())


def test_unanswered_is_wrong_for_accuracy_and_left_out_of_calibration():
    card = scorecard_of([[0.75, 0.25]] * 4 + [NAN] * 4, [0, 0, 0, 1, 0, 0, 0, 0])
    assert (card.decisions, card.unanswered, card.unanswered_share) == (8, 4, 0.5)
    assert (card.accuracy, card.ece) == (3 / 8, 0)
    assert card.brier == pytest.approx((3 * 0.125 + 1.125) / 4)
    assert card.macro_f1 == pytest.approx((2 * 3 / (7 + 4) + 0) / 2)


def test_refusing_the_hard_items_improves_neither_accuracy_nor_f1_nor_aurc():
    sure, gold = [[0.9, 0.1], [0.1, 0.9]] * 3, [0, 1] * 3 + [0, 1]
    tried, refused = (
        scorecard_of(sure + [[0.6, 0.4]] * 2, gold),
        scorecard_of([*sure, NAN, NAN], gold),
    )
    assert refused.accuracy < tried.accuracy
    assert refused.macro_f1 < tried.macro_f1
    assert refused.aurc > tried.aurc


def test_out_of_scope_items_are_counted_beside_the_decisions():
    card = scorecard_of([[0.9, 0.1]] * 5, [0, 0, 0, -1, -1])
    assert (card.decisions, card.out_of_scope, card.accuracy) == (3, 2, 1)


def test_a_zero_on_the_gold_option_costs_the_floor():
    assert scorecard_of([[1, 0]], [1]).log_loss == pytest.approx(-np.log(1e-6))


@pytest.mark.parametrize(
    "use",
    [
        lambda ece: ece <= 0.05,
        lambda ece: not ece > 0.05,
        lambda ece: ece != 1,
        lambda ece: ece.high < 1,
        lambda ece: 1 - ece,
        lambda ece: pytest.approx(0) == float(ece),
        bool,
    ],
)
def test_an_undefined_measure_fails_with_the_reason(use):
    with pytest.raises(AssertionError, match="ece is undefined: no decision with a gold label was"):
        use(scorecard_of([NAN], [0]).ece)


def test_a_measure_is_a_float_that_keeps_its_interval():
    measure = copy.deepcopy(Measure(0.5, 0.4, 0.6))
    assert (measure, measure.low, measure.high) == (0.5, 0.4, 0.6)
    assert f"{measure} {measure:.0%} {measure!r}" == "0.5 50% 0.5000 (0.4000 to 0.6000)"


ROWS = st.lists(
    st.tuples(
        st.sampled_from([0, 0.2, 0.5, 0.8, 0.9, 1, np.nan]), st.integers(-1, 1), st.integers(0, 9)
    ),
    min_size=1,
    max_size=40,
)


def figures(rows):
    """Ids follow the rows' order, so sorting by id cannot hide a dependence on it."""
    firsts, gold, clusters = zip(*rows, strict=True)
    card = scorecard_of([[p, 1 - p] for p in firsts], gold, clusters=clusters)
    record = json.loads(json.dumps(scorecard_record(card, Settings()).as_json(), allow_nan=False))
    groups = {"": record, "scaled ": record["scaled"], "threshold ": record["thresholds"][0]}
    return {at + name: each for at in groups for name, each in groups[at]["measures"].items()}


@settings(max_examples=40)
@given(ROWS, st.randoms())
def test_no_measure_or_interval_depends_on_row_order(rows, random):
    shuffled = figures(random.sample(rows, len(rows)))
    for name, figure in figures(rows).items():
        assert shuffled[name] == (figure and pytest.approx(figure, abs=1e-6)), name


@settings(max_examples=40)
@given(ROWS)
def test_every_interval_holds_its_value_and_claims_no_certainty(rows):
    for name, figure in figures(rows).items():
        if figure and "ece_floor" not in name:
            assert 0 <= figure["low"] <= figure["value"] <= figure["high"], name
            assert figure["low"] < figure["high"], name
