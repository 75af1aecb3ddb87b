"""Label cells that could be misread: multi-hot, unlabelled, misspelt, joined or out of scope."""

import json

import pytest

from pytest_decisiongate.core.errors import DecisionGateError

CHOICE = "[questions.team]"
MULTI = f'{CHOICE}\ntype = "multi"\nblank = "none"'
HOT = [[0, 0, 1], [1, 1, 0], [0, 0, 0]]


@pytest.fixture
def read(build):
    """The contents of a suite whose row n + 2 has the label `cells[n]`."""

    def read(cells, question=CHOICE, keys=""):
        rows = "".join(f'{n:03},"{cell}"\n' for n, cell in enumerate(cells))
        keys = f'state = "text"\nid = "text"\n{keys}'
        return build(f"text,team\n{rows}", keys=keys, questions=question)[0]

    return read


def golds(contents):
    return [item.gold["team"] for item in contents.base]


def doubts(contents):
    return [note for note in contents.notes if note.startswith("the option")]


@pytest.mark.parametrize(
    "spelt",
    [
        str,
        lambda cell: str(tuple(map(bool, cell))),
        lambda cell: f"[{' '.join(f'{n}.' for n in cell)}]",
        lambda cell: ";".join(map(str, cell)),
    ],
    ids=["list", "booleans", "numpy", "bare"],
)
def test_multi_hot_cells_are_read_by_position(read, spelt):
    contents = read([*map(spelt, HOT), "other", ""], MULTI)
    assert golds(contents) == [("2",), ("0", "1"), (), None, ()]
    assert "by position, as labels 0 to 2" in contents.notes[0]


def test_options_name_the_places_in_their_order(build):
    lines = (json.dumps({"text": n, "team": cell}) for n, cell in enumerate(HOT))
    question = f'{MULTI}\noptions = ["z", "y", "x"]'
    contents, _ = build("\n".join(lines), "r.jsonl", questions=question)
    by_state = {item.state: item.gold["team"] for item in contents.base}
    assert by_state == {"0": ("x",), "1": ("y", "z"), "2": ()}


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ([[0, 1], [1, 0]], [("1",), ("0",)]),
        ([[0, 1], [0, 1], [1]], [("0", "1"), ("0", "1"), ("1",)]),
        ([[0, 1], [2, 3], [1, 1], [1, 2]], [("0", "1"), ("2", "3"), ("1",), ("1", "2")]),
    ],
)
def test_lists_of_class_numbers_are_told_from_multi_hot(read, cells, expected):
    assert golds(read(cells, MULTI)) == expected


@pytest.mark.parametrize("odd", [[0, 1], [0, -1, 1], "billing"])
def test_a_cell_that_does_not_fit_a_multi_hot_column(read, odd):
    with pytest.raises(
        DecisionGateError, match="row 5, column 'team': expected a 0 or 1 for each of 3"
    ):
        read([*HOT, odd], MULTI)


def test_too_few_options_for_the_places(read):
    with pytest.raises(DecisionGateError, match=r"row 2.* each of 2 options"):
        read(HOT, f'{MULTI}\noptions = ["a", "b"]')


@pytest.mark.parametrize(
    ("question", "cells"),
    [
        (CHOICE, "ab"),
        (MULTI, "ab"),
        (MULTI, HOT[:2]),
        (f'{CHOICE}\ntype = "score"', "12"),
        (f'{CHOICE}\ntype = "noul"\ninstructions = "?"', "01"),
    ],
)
def test_unlabelled_rows_are_skipped_and_make_no_option(read, question, cells):
    contents = read([*cells, "-1.0", "null"], question, 'unlabelled = [-1, "NULL"]')
    assert contents.base == read(cells, question).base
    assert "skipped 2 rows with no label: rows 4, 5" in contents.notes


@pytest.mark.parametrize(
    "label",
    ["billing.", "ｂｉｌｌｉｎｇ", "bílling", "bill_ing", "billing\u200b", "biling", "bililng"],
)
def test_a_near_duplicate_is_pointed_out(read, label):
    (doubt,) = doubts(read(["billing", "access", label, "billing"]))
    assert doubt.endswith("of 'team' (row 4) may be a misspelling of 'billing'. Correct it.")


@pytest.mark.parametrize("label", ["NULL", "N/A", "nan", "None", "-1"])
def test_a_label_that_may_mean_none_is_pointed_out_until_the_options_are_listed(read, label):
    (doubt,) = doubts(read(["a", "b", label]))
    assert f'(row 4) may mean that there is no label. If so, set unlabelled = ["{label}"]' in doubt
    assert not doubts(read(["a", "b", label], f'{CHOICE}\noptions = ["a", "b", "{label}"]'))


@pytest.mark.parametrize(
    "cells",
    [
        ["A", "A", "A-", "A+", "C", "C#", "C++"],
        ["class1", "class1", "class2", "1.1", "11", "none"],
        ["sale", "sale", "sales", "sales"],
        ["-1", "1"],
        ["-2", "-1", "0"],
        ["food#price", "food#taste", "billing", "billing/refund"],
    ],
)
def test_labels_that_are_meant_pass_without_remark(read, cells):
    assert doubts(read(cells)) == []


@pytest.mark.parametrize(
    ("question", "cell", "remedy"),
    [
        (MULTI, "a#new", 'set separator = "#"'),
        (MULTI, "a b", 'set separator = " "'),
        (CHOICE, "a+b", 'set type = "multi" and separator = "+"'),
    ],
)
def test_labels_joined_in_another_way_name_the_separator(read, question, cell, remedy):
    (doubt,) = doubts(read(["a", "b", cell], question))
    assert f"(row 4) looks like a list of labels. If it is, {remedy}" in doubt


def test_a_label_can_be_an_option_and_out_of_scope(read):
    question = f'{CHOICE}\noptions = ["a", "b", "c", "Other"]'
    keys = 'stress = ["cardinality", "naming", "reorder"]\noption_counts = [2]'
    contents = read([*"abc", "other"], question, keys)
    assert golds(contents) == ["a", "b", "c", None]
    assert contents.base[3].expected("team") == "Other"
    asked = [item.questions["team"] for each in contents.conditions for item in each.items]
    assert {("Other" in each.labels, each.reject) for each in asked} == {
        (True, "Other"),
        (False, None),
    }
    with pytest.raises(DecisionGateError, match="and no option for them"):
        read([*"abc", "other"], question, 'stress = "oos_option"')


def test_soft_gold_may_have_a_share_for_an_out_of_scope_option(build):
    question = f'{CHOICE}\noptions = ["a", "other"]\nsoft = {{ a = "pa", other = "po" }}'
    contents, _ = build("text,pa,po\nin,0.8,0.2\nout,0.1,0.9\n", questions=question)
    assert {item.state: item.gold["team"] for item in contents.base} == {"in": "a", "out": None}


def test_a_nested_label_cannot_be_inside_the_state(build):
    rows = json.dumps([{"data": {"text": f"a {team}", "team": team}} for team in "ab"])
    question = f'{CHOICE}\nlabel = "data.team"'
    with pytest.raises(DecisionGateError, match="inside the state 'data', so models would see it"):
        build(rows, "r.json", 'state = "data"', question)
    assert set(golds(build(rows, "r.json", 'state = "data.text"', question)[0])) == {"a", "b"}
