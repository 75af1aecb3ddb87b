import json

import numpy as np
import pytest

from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.report.records import scorecard_record
from pytest_decisiongate.report.terminal import scorecard_lines
from pytest_decisiongate.scoring.figures import Undefined
from pytest_decisiongate.scoring.settings import Settings

from support.simulated import calibrated, scorecard_of, tempered

RNG = np.random.default_rng(0)
GOLD = RNG.integers(10, size=1500)
P = calibrated(GOLD, 10, RNG)
OUTSIDE = calibrated(np.zeros(150, dtype=int), 10, RNG, lead=4)
MIXED = scorecard_of(np.concatenate([P, OUTSIDE]), [*GOLD, *[-1] * 150])


def test_the_counts_are_those_of_the_cut():
    threshold = scorecard_of(P, GOLD).threshold(risk=0.05, guarantee=0.9)
    accepted = P.max(axis=1) >= threshold.value - 1e-12
    errors = (P.argmax(axis=1) != GOLD)[accepted].sum()
    assert (threshold.decisions, threshold.accepted, threshold.errors) == (
        1500,
        accepted.sum(),
        errors,
    )
    assert threshold.coverage == threshold.sample_coverage == accepted.mean()
    assert threshold.realised_risk == errors / accepted.sum()
    assert "with 90% certainty, at most 5% of accepted decisions are wrong" in str(threshold)


def test_no_bound_of_a_guaranteed_threshold_is_over_its_promise():
    threshold = MIXED.threshold()
    at = MIXED.at(threshold.value)
    assert at.realised_risk.high > at.risk_bound > 0.05
    assert threshold.risk_bound == threshold.realised_risk.high == 0.05
    assert scorecard_of(P, GOLD).threshold().in_scope_risk.high == 0.05


def test_a_threshold_that_accepts_every_answer_can_have_a_bound_under_its_promise():
    assert scorecard_of([[0.9, 0.1]] * 300, [0] * 300).threshold().risk_bound == pytest.approx(
        1 - 0.05 ** (1 / 300)
    )
    assert scorecard_of([[0.9, 0.1]] * 46, [0] * 46).threshold().risk_bound == 0.05


def test_the_empirical_cut_says_why_its_bound_is_over_the_risk():
    cut = MIXED.threshold(method="empirical")
    assert cut.risk_bound == MIXED.at(cut.value).risk_bound > 0.055
    assert f"that is no guarantee: the true risk could be {cut.risk_bound:.1%}" in str(cut)


def test_a_stricter_demand_never_accepts_more():
    demands = [
        {"method": "empirical", "out_of_scope_share": 0},
        {"out_of_scope_share": 0},
        {"out_of_scope_share": 0.03},
        {},
        {"guarantee": 0.99},
        {"guarantee": 0.99, "risk": 0.02},
    ]
    cuts = [MIXED.threshold(**each).value for each in demands]
    assert cuts == sorted(set(cuts))


def test_an_accepted_out_of_scope_item_is_an_error_unless_the_share_is_0():
    threshold = MIXED.threshold()
    let_in = (OUTSIDE.max(axis=1) >= threshold.value).sum()
    at = MIXED.at(threshold.value)
    assert (at.false_acceptance, threshold.out_of_scope_share) == (let_in / 150, 150 / 1650)
    assert at.realised_risk == threshold.errors / threshold.accepted > at.in_scope_risk
    assert MIXED.threshold(out_of_scope_share=0).value == scorecard_of(P, GOLD).threshold().value


def test_a_declared_share_weighs_the_two_kinds_of_traffic():
    at = MIXED.at(0.8, out_of_scope_share=0.4)
    coverage = 0.6 * at.in_scope_coverage + 0.4 * at.false_acceptance
    errors = 0.6 * at.in_scope_coverage * at.in_scope_risk + 0.4 * at.false_acceptance
    assert (at.coverage, at.realised_risk) == pytest.approx((coverage, errors / coverage))


def test_false_acceptance_can_be_bounded_alone_or_with_the_risk():
    alone = MIXED.threshold(None, max_false_acceptance=0.1)
    assert 0.04 < MIXED.at(alone.value).false_acceptance < 0.075
    assert MIXED.threshold(max_false_acceptance=0.1).value > alone.value


def test_unanswered_decisions_are_escalated():
    card = scorecard_of([[0.9, 0.1]] * 150 + [[np.nan] * 2] * 50, [0] * 200)
    assert (card.threshold().coverage, card.threshold().errors) == (0.75, 0)
    assert card.risk_coverage() == [(0.9, 0.75, 0)]


def test_copies_in_a_cluster_add_no_evidence():
    once = scorecard_of(P[:300], GOLD[:300]).threshold()
    copied = scorecard_of(
        P[:300].repeat(4, axis=0), GOLD[:300].repeat(4), clusters=np.arange(1200) // 4
    )
    assert copied.threshold().value == once.value


@pytest.mark.parametrize(("size", "wrong"), [(20, 0), (50, 1), (100, 3)])
def test_the_labels_that_it_asks_for_allow_for_some_bad_luck_and_not_for_any(size, wrong):
    def threshold(more, rate):
        errors = wrong + round(more * rate)
        return scorecard_of(
            [[0.9, 0.1]] * (size + more), np.arange(size + more) < errors
        ).threshold()

    first = threshold(0, 0)
    assert (first.value, first.coverage) == (None, 0)
    assert f"about {first.labels_needed:,} more should be enough" in str(first)
    assert threshold(first.labels_needed, wrong / size + 0.008).value == 0.9
    assert threshold(first.labels_needed, 0.045).value is None


@pytest.mark.parametrize(
    ("probabilities", "gold", "statements"),
    [
        (P[:1], GOLD[:1], ["1 label is too few; about", "stays 1: fitting one takes at least 30"]),
        (P[:12], P[:12].argmax(axis=1), ["12 labels are too few; about"]),
        (P[GOLD == 3], GOLD[GOLD == 3], ["majority class 1.000"]),
        (
            P[:99],
            P[:99].argmax(axis=1),
            ["act at a confidence", "stays 1: the labelled rows have too few mistakes"],
        ),
        (
            P[:99],
            P[:99].argmin(axis=1),
            ["100.0% or more are wrong, and more labels are unlikely to help"],
        ),
        (
            [[0.9, 0.1]] * 200,
            np.arange(200) < 20,
            ["10.0% or more are wrong", "no evidence that its confidence predicts"],
        ),
        (P[:50] * np.nan, GOLD[:50], ["too few decisions were answered"]),
    ],
    ids=["one row", "few rows", "one class", "all right", "all wrong", "constant", "no answers"],
)
def test_degenerate_data_gets_a_plain_statement(probabilities, gold, statements):
    card = scorecard_of(probabilities, gold)
    record = scorecard_record(card, Settings())
    json.dumps(record.as_json(), allow_nan=False)
    text = " ".join(" ".join(scorecard_lines([record])).split())
    for statement in statements:
        assert statement in text
    assert " nan" not in text.replace("invalid: nan", "") + str(card.scaled.threshold())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"risk": 5}, "5% is 0.05"),
        ({"guarantee": 1}, "guarantee is a share between 0 and 1"),
        ({"risk": None}, "needs a risk"),
        ({"method": "bonferoni"}, "Did you mean 'bonferroni'"),
        ({"question": "team"}, "no question 'team'"),
        ({"out_of_scope_share": 0.1}, "needs out-of-scope rows"),
        ({"max_false_acceptance": 0.1}, "needs out-of-scope rows"),
    ],
)
def test_mistaken_arguments(arguments, message):
    with pytest.raises(DecisionGateError, match=message):
        scorecard_of(P[:5], GOLD[:5]).threshold(**arguments)


def test_the_raw_variant_undoes_a_served_temperature():
    card = scorecard_of(tempered(P, 2.3), GOLD, served_temperature=2.3)
    assert card.raw.log_loss == pytest.approx(scorecard_of(P, GOLD).log_loss)


@pytest.mark.parametrize(
    ("probabilities", "served", "why"), [(P.round(2), 2, "rounded"), (P, None, "not set")]
)
def test_a_variant_that_is_not_available_can_pass_no_gate(probabilities, served, why):
    raw = scorecard_of(probabilities, GOLD, served_temperature=served).raw
    assert isinstance(raw.ece, Undefined)
    for use in (raw.threshold, raw.risk_coverage, lambda: raw.at(0.5), raw.as_baseline):
        with pytest.raises(DecisionGateError, match=f"not available.*{why}"):
            use()


def test_one_mistake_in_three_does_not_show_that_more_labels_are_useless():
    assert "3 labels are too few to tell" in str(
        scorecard_of([[0.9, 0.1]] * 3, [0, 0, 1]).threshold()
    )


def test_a_declared_share_is_never_dropped_with_the_rows_that_fit_a_temperature():
    refused = 0
    for name in range(12):
        clusters = [*range(300), *[f"outside{name}"] * 10]
        card = scorecard_of(P[:310], [*GOLD[:300], *[-1] * 10], clusters=clusters)
        try:
            assert card.scaled.threshold(
                out_of_scope_share=0.3
            ).out_of_scope_share == pytest.approx(0.3)
        except DecisionGateError:
            refused += 1
    assert 0 < refused < 12
