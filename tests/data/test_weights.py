"""`weight` and `shares` in a suite file, and `--weight`."""

import pytest

from pytest_decisiongate.run.suite import Suite


def initialised(project, weights):
    rows = (f"state {n};{'ab'[n % 2]};{weight}" for n, weight in enumerate(weights))
    project.write("rows.csv", "\n".join(["text;team;w", *rows]))
    return project.decisiongate("init", "rows.csv", "--state=text", "--label=team", "--weight=w")


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["2,5", "1,250", "10%", "1e3"], [2.5, 1.25, 0.1, 1000]),
        (["1.250", "2.500"], [1.25, 2.5]),
        (["1.250", "0.5", "3"], [1.25, 0.5, 3]),
    ],
)
def test_weights_as_people_write_them(project, cells, expected):
    assert initialised(project, cells).status == 0
    items = Suite(project.root / "fixtures/rows").items("base")
    assert [item.weight for item in sorted(items, key=lambda item: item.state)] == expected


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("", "the weight is empty"),
        ("0", "the weight is 0"),
        ("-2", "the weight is -2"),
        ("many", "'many' is not a weight"),
        ("inf", "'inf' is not a weight"),
        ("1,200", "the weight '1,200' could be in thousands or have three decimals. Write 1200"),
    ],
)
def test_a_weight_that_cannot_be_used(project, cell, message):
    result = initialised(project, ["300", cell])
    assert result.status == 2
    assert f"rows.csv, row 3, column 'w': {message}" in result.text


def suite_with(project, keys, questions="[questions.team]"):
    rows = ["1,a,yes,test", "2,a,no,test", "3,a,no,test", "4,b,,test", "5,a,no,dev", "6,b,no,dev"]
    project.write("rows.csv", "\n".join(["text,team,urgent,split", *rows]))
    head = 'data = "../../rows.csv"\nstate = "text"\nid = "text"\nsplit = "split"'
    project.write("fixtures/rows/suite.toml", f"{head}\n{keys}\n{questions}")
    return project.decisiongate("freeze")


BOTH = '[questions.team]\n[questions.urgent]\ntype = "noul"\ninstructions = "Urgent?"'


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("shares = { a = 1, b = 2 }", "must say whose labels it means"),
        ("shares.teams = { a = 1 }", "Did you mean 'team'?"),
        ("shares = { team = { a = 0.1 }, urgent = { yes = 0.1 } }", "only one question"),
        ("shares.team = { c = 0.1 }", "suite.toml: `shares` has 'c', which is not a label"),
        ('weight = "text"\nshares.team = { a = 0.1 }', "Keep one"),
    ],
)
def test_freeze_finds_a_mistake_in_the_shares(project, keys, message):
    result = suite_with(project, keys, BOTH)
    assert result.status == 2
    assert message in result.text


def test_calibration_rows_get_the_same_mix_from_their_own_counts(project):
    suite_with(project, 'shares = { a = 60, b = 40 }\nstress = ["reorder"]')
    suite = Suite(project.root / "fixtures/rows")
    for condition in ("base", "reorder"):
        assert [item.weight for item in suite.items(condition)] == [20, 20, 20, 40]
    assert [item.weight for item in suite.items("calibration")] == [60, 40]


def test_a_row_with_no_label_for_that_question_has_the_mean_weight(project):
    suite_with(project, "shares.urgent = { yes = 1, no = 8 }", BOTH)
    items = Suite(project.root / "fixtures/rows").items("base")
    assert [item.weight for item in items] == [1, 4, 4, 3]


def test_score_weighs_the_rows_that_have_a_label(project):
    rows = ["a,a,0.9,8", ",a,0.9,", "b,a,0.6,1", "b,b,0.8,1"]
    project.write("log.csv", "\n".join(["label,predicted,confidence,w", *rows]))
    result = project.decisiongate("score", "log.csv", "--weight=w", "--at=0.7", "--report=report")
    assert project.scorecards()[0]["measures"]["accuracy"]["value"] == pytest.approx(0.9)
    assert "3 decisions, weighted and worth 2" in result.text
    assert "0.7 0.900 0.000" in result.text
    assert "--weight=w" in result.text
    project.write("log.csv", "label,predicted,confidence,w\na,a,0.9,8\nb,b,0.9,")
    assert "row 3, column 'w'" in project.decisiongate("score", "log.csv", "--weight=w").text
