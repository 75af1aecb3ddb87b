"""Each form of answer, and how it is scored."""

import pytest

from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.scoring.figures import Undefined

from support.logs import THREE, TWO, sides


def other(label):
    return "post" if label == "pay" else "pay"


def ranked(label):
    return [{"name": label, "confidence": 0.8}, {"name": other(label), "confidence": 0.2}]


@pytest.mark.parametrize(
    ("header", "settings"),
    [
        ("pay,post", {}),
        ("Pay,POST", {}),
        ("p_pay,p_post", {}),
        ("P(pay),P(post)", {}),
        ("pay_score,post_score", {}),
        ("new_pay,new_post", {"probabilities": "new_"}),
    ],
)
def test_a_column_for_each_class(read, header, settings):
    card = read(lambda g: "{},{}".format(*sides(g)), header=header, **settings).card
    assert (card.accuracy, card.brier) == (1, pytest.approx(0.08))


def test_numbered_columns_beside_a_pick(read):
    said = {"1": "1,0.8,0.2", "2": "2,0.2,0.8"}
    found = read(said.get, ["1", "2"] * 6, "predict,p1,p2")
    assert (found.card.accuracy, found.card.brier) == (1, pytest.approx(0.08))


def test_two_models_columns_are_not_chosen_between(read):
    with pytest.raises(DecisionGateError, match="probabilities=a_ or probabilities=b_"):
        read(lambda g: "{0},{1},{1},{0}".format(*sides(g)), header="a_pay,a_post,b_pay,b_post")


@pytest.mark.parametrize(
    ("line", "settings"),
    [
        (lambda g: {"answers": {"label": {g: 0.8, other(g): 0.2}}}, {}),
        (lambda g: {"probabilities": {g: 0.8, other(g): 0.2}}, {}),
        (lambda g: {"intent_ranking": ranked(g)}, {}),
        (lambda g: {"scores": [[g, 0.8], [other(g), 0.2]]}, {}),
        (lambda g: {"prediction": {"labels": [g, other(g)], "scores": [0.8, 0.2]}}, {}),
        (lambda g: {"prediction": [[{"label": g, "score": 0.8}, ranked(g)[1]]]}, {}),
        (lambda g: {"out": {"all": ranked(g)}}, {"probabilities": "out.all"}),
        (lambda g: {"chance": sides(g)[1]}, {"probabilities": "chance", "positive": "post"}),
        (
            lambda g: {"response": {"body": {"answers": {"label": {g: 0.8, other(g): 0.2}}}}},
            {"answers": "response.body.answers"},
        ),
    ],
)
@pytest.mark.parametrize("packed", [False, True])
def test_objects_lists_and_paths(read, line, settings, packed):
    card = read(line, packed=packed, **settings).card
    assert (card.accuracy, card.brier) == (1, pytest.approx(0.08))


def test_a_nested_pick(read):
    paths = {"predicted": "guess.name", "confidence": "guess.confidence"}
    card = read(lambda g: {"guess": ranked(g)[0]}, **paths).card
    assert (card.accuracy, card.ece) == (1, pytest.approx(0.2))


def test_probabilities_with_no_labels_need_their_order(read):
    with pytest.raises(DecisionGateError, match="does not say which label"):
        read(lambda g: {"probs": sides(g)[::-1]})


def test_probabilities_with_no_labels_go_by_the_options(read):
    found = read(lambda g: {"probs": sides(g)[::-1]}, flags={"options": "post,pay"})
    assert found.card.accuracy == 1
    assert "in the order 'post', 'pay'" in found.notes


def test_picks_alone_have_an_accuracy_and_no_calibration(read):
    card = read([*TWO[:9], *map(other, TWO[9:])], header="predicted").card
    assert (card.accuracy, card.unanswered) == (0.75, 0)
    assert isinstance(card.ece, Undefined)
    assert not card.threshold()


@pytest.mark.parametrize(("second", "brier"), [(0.3, 0.18), (0.2, 0.09 + 0.04 + 2 * 0.05**2)])
def test_what_a_ranking_leaves_out_shares_the_rest(read, second, brier):
    gold = ["pay", "post", "pin", "plan"] * 3
    found = read(lambda g: {"answers": {"label": {g: 0.7, other(g): second}}}, gold)
    assert (found.card.accuracy, found.card.brier) == (1, pytest.approx(brier))
    assert "12 answers list only the likeliest" in found.notes


def test_a_ranking_cannot_hide_a_likelier_option(read):
    lines = [{"probabilities": {g: 0.8, other(g): 0.15}} for g in THREE]
    lines[0] = {"probabilities": {"pay": 0.2, "post": 0.1}}
    card = read(lines, THREE).card
    assert card.unanswered == 1
    assert "leaves out 1 option" in card.table.unanswered_reasons()[0][0]


def test_a_logged_choice_is_the_prediction(read):
    def line(gold):
        chances = {gold: 0.5, other(gold): 0.5} if gold == "post" else {gold: 0.49, "post": 0.51}
        return {"answers": {"label": {"type": "choice", "choice": gold, "probabilities": chances}}}

    found = read(line)
    assert found.card.accuracy == 1
    assert set(found.card.table.confidence) == {0.49, 0.5}
    assert "the logged pick in 6 answers where another is likelier" in found.notes


def test_no_policy_rests_on_picks_that_it_would_not_make(read):
    gold = ["pay", "post"] * 60
    lines = [f"{g},{0.3 if g == 'pay' else 0.1},{0.7 if g == 'pay' else 0.9}" for g in gold]
    card = read(lines, gold, "predicted,p_pay,p_post").card
    assert card.threshold().coverage == 1
    with pytest.raises(DecisionGateError, match="60 decisions where the log has another pick"):
        card.policy()


def test_a_class_that_gold_lacks_is_an_option(read):
    lines = [{"probabilities": {g: 0.8, other(g): 0.15, "legal": 0.05}} for g in TWO]
    lines[0] = {"probabilities": {"pay": 0.1, "post": 0.1, "legal": 0.8}}
    found = read(lines)
    assert (found.card.accuracy, found.card.unanswered) == (pytest.approx(11 / 12), 0)
    assert "also knows 'legal'" in found.notes


@pytest.mark.parametrize("spelling", ["{}", "['{}']"])
def test_a_gold_label_that_the_model_lacks_is_named(read, spelling):
    gold = [spelling.format(each) for each in [*TWO[:-1], "legal"]]
    found = read(["{},{}".format(*sides(each)) for each in TWO], gold, "pay,post")
    assert (found.card.accuracy, found.card.table.has_confidence) == (pytest.approx(11 / 12), True)
    assert found.notes.endswith("no answer has a probability for 'legal' of the gold labels")


def test_the_top_labels_of_a_multi_have_no_confidence(read):
    gold = [*([g] for g in THREE[1:]), ["pay", "pin"]]
    found = read([{"scores": dict.fromkeys(each, 0.9)} for each in gold], gold)
    assert (found.card.accuracy, found.card.table.has_confidence) == (1, False)
    assert "12 answers leave out some labels" in found.notes


def test_a_renamed_class_is_not_taken_for_a_new_one(read):
    with pytest.raises(DecisionGateError, match=r"'mail' in 'probabilities' where .* have 'post'"):
        read(lambda g: {"probabilities": dict(zip(["pay", "mail"], sides(g), strict=True))})


def test_a_label_is_both_an_option_and_out_of_scope(read):
    said = {"pay": "0.8,0.1,0.1", "post": "0.1,0.8,0.1", "other": "0.1,0.1,0.8"}
    gold = ["pay", "post", "other"] * 4
    card = read(said.get, gold, "pay,post,other", {"out-of-scope": "other"}).card
    assert (card.accuracy, card.out_of_scope, card.at(0).false_acceptance) == (1, 4, 0)


@pytest.mark.parametrize(
    ("line", "header"),
    [
        (lambda g: f"{g},1.00001", "predicted,confidence"),
        (lambda g: {"answers": {"label": {g: 1.00001, other(g): -1e-7}}}, None),
    ],
)
def test_a_hair_past_the_ends_is_rounding(read, line, header):
    card = read(line, header=header).card
    assert (card.accuracy, card.unanswered, card.table.confidence.max()) == (1, 0, 1)


@pytest.mark.parametrize("gap", ["NaN", "n/a", "NULL", "None", "#N/A", ""])
@pytest.mark.parametrize(
    ("header", "line", "holed"),
    [
        ("predicted,confidence", lambda g: f"{g},0.9", "pay,{}"),
        ("predicted,confidence", lambda g: f"{g},0.9", "{},0.9"),
        ("pay,post", lambda g: "{},{}".format(*sides(g)), "0.8,{}"),
    ],
)
def test_a_missing_value_costs_one_decision(read, gap, header, line, holed):
    card = read([holed.format(gap), *map(line, TWO[1:])], header=header).card
    assert (card.accuracy, card.unanswered) == (pytest.approx(11 / 12), 1)


def test_a_logs_own_suite_and_condition_hide_no_line(read):
    lines = [f"smoke,{'AB'[n % 2]},{g},0.9" for n, g in enumerate(TWO)]
    card = read(lines, header="suite,condition,predicted,confidence").card
    assert (card.accuracy, card.unanswered) == (1, 0)


def test_the_chance_of_one_class_is_not_taken_for_a_confidence(read):
    def line(gold):
        return f"{gold},{sides(gold, 0.9)[0]}"

    with pytest.raises(DecisionGateError, match=r"row 3.*cannot have 0\.1.*positive=pay"):
        read(line, header="predicted,confidence")
    card = read(line, header="predicted,confidence", positive="pay").card
    assert (card.accuracy, card.ece) == (1, pytest.approx(0.1))


def test_a_confidence_under_chance_is_refused_for_any_number_of_labels(read):
    with pytest.raises(DecisionGateError, match=r"likeliest of 3 labels cannot have 0\.2"):
        read(lambda g: f"{g},0.2", THREE, "predicted,confidence")


def test_a_confidence_is_not_taken_for_the_chance_of_yes(read):
    with pytest.raises(DecisionGateError, match=r"no value under 0\.5 in 'score'"):
        read(lambda g: f"{g},0.9", ["0", "1"] * 6, "guess,score")


def test_multi_hot_picks(read):
    gold = ["[1, 0, 0]", "[0, 1, 1]", "[0, 0, 0]"] * 4
    card = read([f'"{each}"' for each in ["[1, 1, 0]", *gold[1:]]], gold, "predicted").card
    assert card.accuracy == pytest.approx(11 / 12)
