"""What a rule receives, the probabilities pushed through it, and the summary's figures."""

import itertools
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_decisiongate import DecisionGateError, Reply
from pytest_decisiongate.core.distribution import Pick
from pytest_decisiongate.data import question_rule
from pytest_decisiongate.scoring.figures import Undefined
from pytest_decisiongate.studies.composition import summary

from support.composed import QUESTIONS, decisions_of, rule_of, said, scorecard_of

SMALL, LARGE = (0.8, 0.1, 0.1), (0.1, 0.8, 0.1)
CHANCES = st.floats(0.01, 0.99)


def composed(reply, *arguments, gold=None, **variants):
    card = scorecard_of(decisions_of([reply], gold and [gold]), *arguments, **variants)
    assert len(card.composed.table) == 1
    return card.composed.table


@settings(max_examples=25)
@given(CHANCES, CHANCES, CHANCES, st.lists(st.booleans(), min_size=12, max_size=12))
def test_probabilities_are_the_sum_over_every_combination(paid, small, tag, ships):
    sizes = dict(
        zip(QUESTIONS["size"].labels, (small, 0.7 * (1 - small), 0.3 * (1 - small)), strict=True)
    )
    table = dict(zip(itertools.product((False, True), sizes, (False, True)), ships, strict=True))

    def rule(answers):
        return (
            "ship" if table[answers["paid"], answers["size"], "t3" in answers["tags"]] else "hold"
        )

    tags = dict.fromkeys(QUESTIONS["tags"].labels, 0.4) | {"t3": tag}
    answer = composed(said(paid, sizes.values()) | {"tags": tags}, rule).distribution(0)
    expected = sum(
        (paid if is_paid else 1 - paid) * sizes[size] * (tag if has_tag else 1 - tag)
        for (is_paid, size, has_tag), ship in table.items()
        if ship
    )
    assert list(answer.values) == pytest.approx([expected, 1 - expected])


def test_the_answer_is_the_rule_on_the_top_labels_even_if_another_is_likelier():
    answer = composed(said(0.6, (0.5, 0.3, 0.2), ship=0.01)).distribution(0)
    assert (answer.predicted, answer.confidence) == ("ship", pytest.approx(0.3))


def test_only_an_answer_that_the_rule_needs_leaves_it_unanswered():
    needed = composed(Reply(said(0.9, ship=0.9), {"size": "too long"}))
    assert needed.distribution(0) is None
    assert needed.reason.tolist() == ["the rule needs 'size': too long"]
    unasked = composed(said(0.9, ship=0.9), gold={"paid": "true", "action": "ship"})
    assert "'size': it was not asked" in unasked.reason.at(0)
    spared = composed(said(0.3)).distribution(0)
    assert (spared.predicted, spared.confidence) == ("hold", pytest.approx(1 - 0.3 / 3))


def test_logged_picks_compose_to_a_pick():
    def picks(size):
        return {"paid": Pick((), (), "true", 0.9), "size": Pick((), (), size, 0.5)}

    card = scorecard_of(decisions_of([picks("small"), picks("tiny")])).composed
    assert (card.table.pick.tolist(), list(card.table.confidence)) == (["ship", None], [0.45, -1])
    assert isinstance(card.brier, Undefined)


def test_no_variant_or_remark_comes_from_the_direct_answer():
    cut = {"size": ["state"], "action": ["instructions"]}
    reply = Reply(said(0.9, SMALL, 0.2), raw=said(0.6, (0.5, 0.3, 0.2), 0.1), truncated=cut, cost=2)
    golds = [{"paid": "true", "size": "small", "action": "ship"}]
    shipped, stated_raw = (decisions_of([reply], golds, raw=raw) for raw in (False, True))
    card = scorecard_of(shipped, stated_raw=stated_raw)
    for raw in (card.composed.raw, card.raw.composed):
        assert raw.log_loss == pytest.approx(-math.log(0.3))
    assert card.composed.table.truncated.tolist() == [("state",)]
    assert (card.composed.cost, card.composed.table.rounding) == (2, 0.01)


def test_a_temperature_is_fitted_to_the_composed_calibration_rows():
    replies = [said(0.99, (0.98, 0.01, 0.01), ship=0.5)] * 100
    golds = [{"paid": "true", "size": "small", "action": a} for a in ["ship"] * 3 + ["hold"]] * 25
    card = scorecard_of(decisions_of(replies, golds), calibration=decisions_of(replies, golds))
    assert card.composed.variants.deployed().has_split
    assert card.composed.scaled.table.confidence == pytest.approx(0.75, abs=0.01)


def test_a_part_is_the_same_whichever_is_taken_first():
    card = scorecard_of(decisions_of([said(0.9, SMALL), said(0.9, LARGE)] * 2))
    one, other = card.composed.segment("half", 1), card.segment("half", 1).composed
    assert repr(one) == repr(other) == "<Scorecard orders base m composed half=1>"
    assert (card.composed.accuracy, one.accuracy, other.accuracy) == (0.5, 0, 0)
    with pytest.raises(DecisionGateError, match="has a rule"):
        card.question("paid").composed  # noqa: B018


def test_a_noul_is_a_bool_on_the_way_in_and_out():
    rule = rule_of(lambda answers: bool(answers["tags"] & {"t1", "t2"}), "paid")
    assert [rule.apply({"tags": tags})[0] for tags in (("t2",), ("t3",))] == ["true", "false"]
    rule = rule_of(lambda answers: "ship" if answers["paid"] is True else "hold")
    assert [rule.apply({"paid": side})[0] for side in ("true", "false")] == ["ship", "hold"]


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda a: "ship" if a["size"] else "hold", "takes the label 'small' as true or false"),
        (lambda a: "ship" if a["size"] < "large" else "hold", "compares the label 'small' by size"),
        (lambda a: "ship" if a.get("payed") else "hold", "Did you mean 'paid'"),
        (lambda a: a["action"], "'action', which is none of the other questions"),
        (lambda a: "ship" if "vip" in a["tags"] else "hold", "looks for 'vip' in tags"),
        (lambda a: "shipp" if a["paid"] else "hold", "given paid = True, returned 'shipp'.*'ship'"),
        (lambda a: a["paid"], "returned False, which is no option"),
        (lambda a: {"small": "ship", "large": "hold"}[a["size"]], "'huge', raised KeyError"),
        (lambda a: "ship", "looks at no other question"),
        (lambda a: "ship" if len(a["tags"]) else "hold", "more than 100 combinations"),
        (lambda a, n=itertools.cycle(("paid", "size")): (a[next(n)], "ship")[1], "not always"),  # noqa: B008
        ("text", "is not a plain function"),
    ],
)
def test_a_faulty_rule_is_refused_before_any_answer(function, message, monkeypatch):
    monkeypatch.setattr(question_rule, "MOST_PATHS", 100)
    with pytest.raises(DecisionGateError, match=f"the rule app:rule, for question.*{message}"):
        rule_of(function)


def summarised(cases, per_cluster=1):
    """Each case is the gold, direct and composed action, by its first letter or - for none."""
    chance = {"s": 0.9, "h": 0.1, "-": None}
    replies = [said(chance[ruled], SMALL, chance[direct]) for _, direct, ruled in cases]
    golds = [
        {"paid": str(gold == "s").lower(), "size": "small", "action": ("hold", "ship")[gold == "s"]}
        for gold, _, _ in cases
    ]
    return summary(scorecard_of(decisions_of(replies, golds, per_cluster)))


@pytest.mark.parametrize(
    ("cases", "findings"),
    [
        (["sss", "hsh"] * 20, ["compose", "constant_action"]),
        (["sss", "hsh"] * 4, []),
        (["shs", "hsh"] * 20, ["compose"]),
        (["sss", "hhs"] * 20, ["ask_directly"]),
        (["sss"] * 190 + ["hhh"] * 10, []),
        (["sss"] * 280 + ["hhh", "hss"] * 12, []),
        (["s--", "h--"] * 20, []),
    ],
)
def test_findings_need_evidence(cases, findings):
    assert [each.name for each in summarised(cases).findings] == findings


def test_pairs_are_counted_and_an_unanswered_side_fails_them():
    pairs = [("sss", "hsh"), ("shs", "hs-"), ("sss", "sss"), ("hs-", "hs-"), ("sss", "shs")]
    figures, counts = summarised([case for pair in pairs for case in pair], per_cluster=2).tables
    assert {name: cells for name, *cells in figures.rows} == {
        "accuracy": [0.4, 0.7],
        "both right": [0.2, 0.6],
        "changes when it should": [0.5, 0.5],
        "stays when it should": pytest.approx([2 / 3, 2 / 3]),
    }
    assert counts.rows == [["ship", 6, 8, 6], ["hold", 4, 2, 1], ["(unanswered)", 0, 0, 3]]
    assert len(summarised(["sss"] * 5, per_cluster=3).tables[0].rows) == 1
