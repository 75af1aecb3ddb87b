"""A baseline as a team keeps it: on branches, under stress, and through updates."""

import json
import subprocess

import pytest

MODELS = """
import os

def model(state, questions):
    number, keys = int(state.split()[1]), list(questions["team"]["criteria"])
    right = f"label{number % 4:02d}"
    wrong = number in eval(os.environ.get("WRONG", "()"))
    pick = min(set(keys) - {right}) if wrong else right
    return {"team": {key: 0.97 if key == pick else 0.01 for key in keys}}
"""
GATE = ("evals", "-m", "gate", "--model=python:models:model,name=ours")


@pytest.fixture(autouse=True)
def _model(project):
    project.write("models.py", MODELS)


def git(project, *words):
    identity = ["-c", "user.name=a", "-c", "user.email=a@example.com"]
    return subprocess.run(
        ["git", *identity, *words], cwd=project.root, capture_output=True, check=False
    )


@pytest.mark.full
def test_after_two_branches_add_rows_freeze_is_all_there_is_to_run(project):
    def record(message):
        assert project.decisiongate("freeze").status == 0
        assert project.pytest(*GATE, "--snapshot-update", WRONG="[41]").status == 0
        git(project, "add", "demo.csv", "fixtures", "snapshots")
        git(project, "commit", "-m", message)

    project.add_suite(40, 4)
    header, *rows = (project.root / "demo.csv").read_text().splitlines(keepends=True)
    git(project, "init", "-b", "main")
    record("first")
    git(project, "switch", "-c", "other")
    project.write("demo.csv", "".join([header, "i041,state 41,label01\n", *rows]))
    record("theirs")
    git(project, "switch", "main")
    project.write("demo.csv", "".join([header, *rows, "i042,state 42,label02\n"]))
    record("ours")
    assert (
        b"CONFLICT (content): Merge conflict in snapshots" in git(project, "merge", "other").stdout
    )

    assert "decisiongate freeze" in project.pytest(*GATE).text
    assert "joined both branches' decisions" in project.decisiongate("freeze").text
    result = project.pytest(*GATE, WRONG="[41]")
    assert (result.status, "unchanged from the baseline" in result.text) == (0, True)


def test_a_lost_label_is_named_first_in_the_failure_and_in_each_report(project, workers):
    project.add_suite(200, 4)
    project.pytest(*GATE, "--snapshot-update", WRONG="range(0, 100, 2)")
    result = project.pytest(*GATE, "--dg-report=report", *workers, WRONG="range(1, 200, 4)")
    told = "recall of 'label01' fell from 1.00 to 0.00 on 50 decisions"
    assert (result.status, f"ours on demo: {told}" in result.text) == (1, True)
    (change,) = json.loads((project.root / "report/scorecards.json").read_text())["changes"]
    assert change["headline"] == told
    assert [each["label"] for each in change["other_regressions"]] == ["label01"]
    assert "fell from 1.00 to 0.00" in (project.root / "report/summary.md").read_text()
    (page,) = (project.root / "report").glob("*.html")
    assert ">Recall of &#39;label01&#39;</th>" in page.read_text()


@pytest.mark.full
def test_updates_that_each_pass_end_in_a_failure_that_can_be_accepted(project):
    project.add_suite(400, 4)
    for wrong in (0, 6):
        assert (
            "accepting"
            not in project.pytest(*GATE, "--snapshot-update", WRONG=f"range({wrong})").text
        )
    result = project.pytest(*GATE, WRONG="range(12)")
    assert (result.status, "regressed over several updates" in result.text) == (1, True)
    accepted = project.pytest(*GATE, "--snapshot-update", WRONG="range(12)")
    assert "accepting accuracy since the anchor 1.000 -> 0.970" in accepted.text
    assert project.pytest(*GATE, WRONG="range(13)").status == 0


def test_stress_conditions_share_one_rate_whichever_are_selected(project):
    """Eight answers that turn wrong have a chance of 1 in 256."""
    project.add_suite(400, 4, extra='stress = ["retest", "reorder", "naming"]')
    selected = (*GATE, "-m", "gate and (demo or retest)")
    project.pytest(*selected, "--snapshot-update")
    result = project.pytest(*selected, WRONG="range(8)")
    assert result.outcomes == {"passed": 1, "failed": 1}
    assert "ours on demo: accuracy" in result.text


@pytest.mark.parametrize(("size", "is_warned"), [(100, True), (400, False)])
def test_recording_a_small_baseline_says_how_many_items_would_do(project, size, is_warned):
    project.add_suite(size, 4)
    result = project.pytest(*GATE, "--snapshot-update", WRONG="range(0, 400, 5)")
    assert ("About 290 would do" in result.text) == is_warned
