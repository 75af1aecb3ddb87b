"""`decisiongate suspects`: a sheet goes out, and verdicts come back."""

import pytest

from support import reports
from support.reports import HOSTILE, spec
from support.traffic import read_sheet, write_sheet

MODEL = spec("poor", "m")


@pytest.fixture
def reviewed(project):
    reports.add_hostile_suite(project, size=76)
    project.pytest("evals", "-m", "gate", MODEL)
    assert project.decisiongate("suspects", "demo", MODEL).status == 0
    return read_sheet(project.root / "review.csv")


def test_the_sheet_has_the_files_own_rows_and_its_text_stays_text(project, reviewed):
    source = read_sheet(project.root / "demo.csv")
    assert [row["id"] for row in reviewed[:2]] == ["i74", "i72"]
    for row in reviewed:
        own = source[int(row["row"]) - 2]
        assert (row["id"], row["text"]) == (own["id"], f"'{own['text']}")
        assert (row["label"], row["predicted"]) == (f"'{HOSTILE}", "plain")


def test_a_label_that_is_marked_right_stays_away_until_it_is_edited(project, reviewed):
    def listed():
        assert project.decisiongate("suspects", "demo", MODEL).status == 0
        return [row["id"] for row in read_sheet(project.root / "review.csv")]

    verdicts = {"i74": "Yes", "i72": "no"}
    filled = [
        row | {"label is right": verdicts.get(row["id"], ""), "note": "é"} for row in reviewed
    ]
    write_sheet(project.root / "review.csv", filled[::-1], "cp1252", delimiter=";")
    kept = (project.root / "review.csv").read_bytes()
    assert listed() == listed() == [row["id"] for row in reviewed[1:]]
    assert (project.root / "review-1.csv").read_bytes() == kept

    assert project.decisiongate("report", "-o", "r", MODEL).status == 0
    misses = project.scorecards("r")[0]["misses"]["listed"]
    assert [each["id"] for each in misses if each.get("is_suspect")] == listed()
    assert project.decisiongate("verify", "r").status == 0

    data = project.root / "demo.csv"
    data.write_bytes(data.read_bytes().replace(b"hunter2 74", b"edited 74"))
    project.decisiongate("freeze"), project.pytest("evals", "-m", "gate", MODEL)
    assert listed()[0] == "i74"


def test_another_file_and_an_unclear_verdict_are_left_alone(project, reviewed):
    write_sheet(project.root / "review.csv", [reviewed[0] | {"label is right": "perhaps"}])
    for name, cause in (("demo.csv", "is not a sheet of"), ("review.csv", "Write yes or no")):
        before = (project.root / name).read_bytes()
        result = project.decisiongate("suspects", "demo", MODEL, "-o", name)
        assert (result.status, cause in result.text) == (2, True), result
        assert (project.root / name).read_bytes() == before
