"""Each form of answer, through both doors of the one reader: `score` and `recorded:`."""

import gzip
import json
from contextlib import chdir
from types import SimpleNamespace

import pytest

from pytest_decisiongate.backends.logs.sample import Settings
from pytest_decisiongate.cli.shared import stored_model
from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.data.guesses import LabelFlags
from pytest_decisiongate.run.scorecards import provenance_of, scorecard_of
from pytest_decisiongate.run.scored_file.gold import Roles
from pytest_decisiongate.run.scored_file.table import score_table
from pytest_decisiongate.scoring.figures import Undefined
from pytest_decisiongate.scoring.scorecard import Scorecard
from pytest_decisiongate.scoring.subject import Subject
from pytest_decisiongate.scoring.variants import Variants

TWO = ["pay", "post"] * 6
THREE = ["pay", "post", "pin"] * 4


def other(label):
    return "post" if label == "pay" else "pay"


def by_score(project, log, flags, settings):
    labels = LabelFlags(columns=["label"], options=flags.get("options", "").split())
    roles = Roles(labels=labels, out_of_scope=flags.get("out-of-scope"))
    scored = score_table(project.root / log, project.root / "gold.csv", Settings(**settings), roles)
    return Scorecard(Subject("gold", "base", "log"), Variants(scored.table)), scored.provenance


def by_recorded(project, log, flags, settings):
    init = ["init", "gold.csv", "--id=id", "--state=text", "--label=label"]
    if not (project.root / "fixtures").exists():
        result = project.decisiongate(*init, *(f"--{k}={v}" for k, v in flags.items()))
        assert result.status == 0, result
    spec = ",".join([f"recorded:{log}", *(f"{k}={v}" for k, v in settings.items())])
    with chdir(project.root), stored_model(spec, None) as (run, model):
        card = scorecard_of(run, "gold", "base", model)
        return card, provenance_of(run, card, whole=False)


@pytest.fixture(params=[by_score, by_recorded])
def read(request, project):
    """`line` makes a row's answer from its gold label: an object, or cells below `header`."""

    def read(line, gold=TWO, header=None, flags=None, packed=False, **settings):
        rows = "".join(f'{n},note {n},"{label}"\n' for n, label in enumerate(gold))
        project.write("gold.csv", f"id,text,label\n{rows}")
        said = [line(each) for each in gold] if callable(line) else line
        if header:
            lines = [f"id,{header}", *(f"{n},{each}" for n, each in enumerate(said))]
        else:
            lines = [json.dumps({"id": n} | each) for n, each in enumerate(said)]
        name, text = "log.csv" if header else "log.jsonl", "\n".join(lines).encode()
        name += ".gz" * packed
        (project.root / name).write_bytes(gzip.compress(text) if packed else text)
        card, provenance = request.param(project, name, flags or {}, settings)
        return SimpleNamespace(card=card, notes=" ".join(provenance["reading"]), **provenance)

    return read


def sides(label, high=0.8):
    return (high, round(1 - high, 6)) if label == "pay" else (round(1 - high, 6), high)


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
    assert "by position, as 'post', 'pay'" in found.notes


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


def by_place(label):
    return sorted(THREE[:3]).index(label)


def three_chances(label):
    return [0.8 if place == by_place(label) else 0.1 for place in range(3)]


def joined(values, between=","):
    return between.join(map(str, values))


@pytest.mark.parametrize(
    ("column", "cell"),
    [
        ("predicted_at", "2026-01-01"),
        ("prediction_id", "7"),
        ("pred_correct", "1"),
        ("prediction_version", "1"),
        ("correct_prediction", "1"),
    ],
)
def test_a_column_about_the_prediction_is_not_the_pick(read, column, cell):
    lines = [f"{cell},{0.8 - 0.6 * n:.1f},{0.2 + 0.6 * n:.1f}" for n in (0, 1) * 6]
    assert read(lines, ["0", "1"] * 6, f"{column},p_0,p_1").card.accuracy == 1


def test_a_column_of_numbers_that_may_be_the_pick_is_named(read):
    assert "predicted=pred_xgb" in read(["1,0.6,0.4"] * 12, ["0", "1"] * 6, "pred_xgb,0,1").notes


def test_a_pick_with_a_name_of_its_own_is_known_by_its_cells(read):
    assert (
        read(lambda g: f"{g},2026-01-01", header="predicted_node,predicted_at").card.accuracy == 1
    )


def test_a_class_that_gold_lacks_is_found_among_other_shares(read):
    result = read(
        lambda g: f"0.9,{joined(sides(g, 0.5)).replace('0.5', '0.35')},0.3,1",
        header="latency,pay,post,pin,correct",
    )
    assert (result.card.unanswered, "also knows 'pin'" in result.notes) == (0, True)


def test_in_a_multi_a_class_that_gold_lacks_counts_against_the_model(read):
    gold, lines = ["['a']", "['a', 'b']"] * 6, ["0.9,0.1,0.9", "0.9,0.8,0.9"] * 6
    result = read(lines, gold, "p_a,p_b,p_c")
    assert (result.card.accuracy, "also knows 'c'" in result.notes) == (0, True)
    assert "left out the columns 'c'" in read(lines, gold, "a,b,c").notes


@pytest.mark.parametrize(
    "cell", [lambda g: [int(n == by_place(g)) for n in range(3)], lambda g: [by_place(g)]]
)
def test_one_label_in_a_list_is_a_choice(read, cell):
    unsure = [{"probs": [0.4 if n == by_place(g) else 0.3 for n in range(3)]} for g in THREE]
    assert read(unsure, list(map(cell, THREE))).card.accuracy == 1


def test_one_hot_picks(read):
    lines = [{"pred": [int(n == by_place(g)) for n in range(3)]} for g in THREE]
    assert read(lines, list(map(by_place, THREE))).card.accuracy == 1


@pytest.mark.parametrize("gold", [["__label__pay", "__label__post"] * 6, ["0", "0.5", "1"] * 4])
def test_picks_are_read_as_gold_spells_them(read, gold):
    assert read(lambda g: f"{g},0.9", gold, "predicted,confidence").card.accuracy == 1


@pytest.mark.parametrize(
    "unrelated", [{"retrieval_scores": [0.3, 0.2]}, {"safety_scores": {"spam": 0.1, "toxic": 0.2}}]
)
def test_other_scores_beside_a_pick_are_left_alone(read, unrelated):
    card = read(lambda g: {"predicted": g, "confidence": 0.9} | unrelated).card
    assert (card.accuracy, card.ece) == (1, pytest.approx(0.1))


@pytest.mark.parametrize("names", [None, "pay,pin,post"])
def test_a_numbered_pick(read, names):
    gold = THREE if names else list(map(by_place, THREE))
    lines = [f"LABEL_{by_place(g)},0.9" for g in THREE]
    assert read(lines, gold, "pred,score", names and {"options": names}).card.accuracy == 1


@pytest.mark.parametrize("header", ["0,1,2", "prob_0,prob_1,prob_2"])
@pytest.mark.parametrize("names", ["pay,pin,post", "1,2,3"])
def test_numbered_columns_go_by_the_listed_options(read, names, header):
    gold = [names.split(",")[by_place(g)] for g in THREE]
    lines = [joined(three_chances(g)) for g in THREE]
    assert read(lines, gold, header, {"options": names}).card.accuracy == 1


@pytest.mark.parametrize("gold", [THREE, ["1", "2", "3"] * 4])
def test_numbered_columns_are_not_guessed_at(read, gold):
    with pytest.raises(DecisionGateError, match=r"order.*options"):
        read([joined(three_chances(g)) for g in THREE], gold, "0,1,2")


def test_class_numbers_that_start_at_one_are_not_read_as_places(read):
    with pytest.raises(DecisionGateError, match="has '3' where"):
        read(lambda g: by_place(g) + 1, THREE, "pred", {"options": "pay,pin,post"})


def test_picks_from_zero_are_not_held_against_labels_from_one(read):
    with pytest.raises(
        DecisionGateError, match="picks from 0 to 2, and the gold labels run from 1"
    ):
        read(lambda g: int(g) - 1, ["1", "2", "3"] * 4, "pred")


def test_a_vector_in_sparks_json(read):
    lines = [{"probability": {"type": 1, "values": three_chances(g)}} for g in THREE]
    assert read(lines, list(map(by_place, THREE))).card.ece == pytest.approx(0.2)


def test_spark_and_numpy_vectors(read):
    lines = [f"[9.5 -3.1 2.],[{joined(three_chances(g), ' ')}],{by_place(g)}.0" for g in THREE]
    card = read(lines, list(map(by_place, THREE)), "rawPrediction,probability,prediction").card
    assert (card.accuracy, card.ece) == (1, pytest.approx(0.2))


@pytest.mark.parametrize(
    ("header", "cells", "note"),
    [
        ("pred,conf", "85", "did not take 'conf' as the confidence"),
        ("pred,p_pay,p_post", "0.9,0.7", "'p_pay', 'p_post' as probabilities: they do not sum"),
        ("pred,xgb_probs", '"[0.9, 0.1]"', "probabilities=xgb_probs"),
    ],
)
def test_a_column_that_could_be_the_confidence_is_not_passed_over_in_silence(
    read, header, cells, note
):
    assert note in read(lambda g: f"{g},{cells}", header=header).notes


@pytest.mark.parametrize(
    ("ours", "theirs"), [("base", range(6, 12)), ("base", range(12)), ("", range(12))]
)
def test_lines_of_another_run_fill_no_gaps(project, ours, theirs):
    project.write(
        "gold.csv", "id,text,label\n" + "".join(f"{n},t{n},{g}\n" for n, g in enumerate(TWO))
    )
    lines = [f"{n},{TWO[n]},{ours}" for n in range(6)] + [f"{n},{TWO[n]},old" for n in theirs]
    project.write("log.csv", "\n".join(["id,predicted,condition", *lines]))
    card, provenance = by_recorded(project, "log.csv", {}, {})
    assert card.unanswered == 6
    assert "of another `condition` than 'base', such as 'old'" in provenance["reading"][0]
