"""Which columns and lines of a log are taken for answers, and what class numbers mean."""

import pytest

from pytest_decisiongate.core.errors import DecisionGateError

from support.logs import THREE, TWO, by_recorded, sides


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


@pytest.mark.parametrize("gold", [list(range(12)), [[n, (n + 1) % 12] for n in range(12)]])
def test_the_places_of_hot_picks_are_class_numbers(read, gold):
    sets = (each if isinstance(each, list) else [each] for each in gold)
    lines = [{"pred": [int(n in each) for n in range(12)]} for each in sets]
    assert read(lines, gold).card.accuracy == 1


def test_one_hot_picks_need_the_order_of_labels_that_are_words(read):
    with pytest.raises(DecisionGateError, match="If those are class numbers, list the labels"):
        read(lambda g: {"pred": [int(n == by_place(g)) for n in range(3)]}, THREE)


def test_labels_that_are_coordinates_stay_labels(read):
    gold = ["(0, 0)", "(0, 1)", "(1, 1)"] * 4
    assert read(lambda g: {"pred": g}, gold, flags={"type": "choice"}).card.accuracy == 1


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
        ("pred,p_pay,p_post", "0.9,0.7", "'p_pay', 'p_post' as probabilities: a row must sum"),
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
    assert "whose `condition` is not 'base', such as 'old'" in provenance["reading"][0]
