"""Whole runs of the needle test, on models with planted faults."""

import json

import pytest

from support.needle import add_needle

GATE = """
import pytest

@pytest.mark.suite("needle")
def test_gate(scorecard):
    assert scorecard.segment("part", "records").segment("depth", 0.1).accuracy == 1
    assert scorecard.segment("updates", 1).segment("length", 384).decisions
"""
FINDINGS = {
    "faithful": set(),
    "two_updates": {"state_tracking", "updates"},
    "trusting": {"stale_summary_followed", "stale_summary_missed"},
    "short_sighted": {"length", "depth"},
    "cutting": set(),
}


def run(project, readers, *arguments):
    models = [f"--model=python:needle_readers:{name},name={name}" for name in readers]
    result = project.pytest("evals", *models, "--dg-report=report", *arguments)
    assert result.status == 0, result
    ours = result.output.partition("= decisiongate =")[2].partition("short test summary")[0]
    prose = (line for line in ours.splitlines() if not line.startswith("  pytest "))
    assert max(map(len, prose)) <= 80
    assert not any(note in ours for note in ("check the label", "lowest F1", "commonest mistakes"))
    report = json.loads((project.root / "report/scorecards.json").read_bytes())
    return result, {each["model"]: each for each in report["summaries"] if each["kind"] == "needle"}


def rows_of(summary, title):
    """A table's rows, without intervals."""
    (table,) = (each for each in summary["tables"] if each["title"].startswith(title))
    return [[c["value"] if isinstance(c, dict) else c for c in row] for row in table["rows"]]


def check_diagnoses(project, table, expected=FINDINGS):
    add_needle(project, table)
    project.write("evals/test_needle.py", GATE)
    _, summaries = run(project, FINDINGS)
    assert {name: set(each["findings"]) for name, each in summaries.items()} == expected
    assert not (project.root.parent / "cache").exists()
    return summaries


def test_planted_faults_are_diagnosed(project):
    parts = '["records", "event_lookup", "final_state", "with_summary", "judge_summary"]'
    summaries = check_diagnoses(
        project, f"parts = {parts}\ndepths = [0.1, 0.9]\nscenarios = 10\norders = 2"
    )
    assert (
        "in final_state from 1.00 at 1 to 0.10 at 8"
        in summaries["two_updates"]["findings"]["updates"]
    )
    assert "in records from 1.00 at 384 to" in summaries["short_sighted"]["findings"]["length"]
    assert rows_of(summaries["trusting"], "how often") == [[1, 1, 0, 0], [8, 1, 0, 0]]
    assert rows_of(summaries["faithful"], "how often") == [[1, 0, 0, 1], [8, 0, 0, 1]]
    assert rows_of(summaries["faithful"], "by part")[0] == ["records", 1, pytest.approx(0.9), 0, 0]
    earlier, skipped, another = rows_of(summaries["two_updates"], "wrong final states")
    assert earlier[3] + skipped[3] == pytest.approx(1)
    assert another == [8, "another user", 0, 0, pytest.approx(1 / 3)]
    assert rows_of(summaries["cutting"], "records") == [[384, 1, 1], [3072, None, None]]
    assert rows_of(summaries["cutting"], "input") == [[384, 280, 0, 0], [3072, 280, 0, 280]]


@pytest.mark.full
def test_planted_faults_are_diagnosed_on_the_default_grid(project):
    """It has enough scenarios to tell what kind of state the wrong answers are."""
    two_updates = FINDINGS["two_updates"] | {"skipped_update"}
    check_diagnoses(project, "", FINDINGS | {"two_updates": two_updates})


@pytest.mark.full
def test_the_full_grid_gives_the_frontier_in_80_columns(project):
    add_needle(project, 'grid = "full"')
    project.write("evals/test_needle.py", GATE.replace("384", "1024"))
    summary = run(project, ["two_updates"])[1]["two_updates"]
    frontier = rows_of(summary, "frontier, the most tokens with accuracy of 0.9 or more, by up")
    assert frontier[1] == ["final_state", 20480, 20480, "none", "none", "none"]
    assert summary["findings"].keys() == {"state_tracking", "updates", "earlier_state"}


def test_the_shipped_eval_suits_a_model_that_refuses_and_skips_one_that_learns(project):
    add_needle(project, 'parts = ["final_state"]\nupdates = [4]\nscenarios = 10')
    result, summaries = run(project, ["refusing"], "--model=tfidf", "-rs", "--snapshot-update")
    assert result.outcomes == {"passed": 11, "xfailed": 10, "skipped": 21}
    assert "tfidf: it learns from examples" in result.text
    assert rows_of(summaries["refusing"], "final_state") == [[384, 1], [3072, None]]
    assert rows_of(summaries["refusing"], "input")[1] == [3072, 10, 10, 0]
    assert summaries["refusing"]["findings"] == {}


@pytest.mark.full
def test_the_shipped_gate_passes_a_repeat_and_places_a_loss(project):
    add_needle(project, 'parts = ["final_state"]\nscenarios = 16')

    def gate(reader, *more):
        model = f"--model=python:needle_readers:{reader},name=reader"
        return project.pytest("evals", "-m", "needle and gate", model, *more, CI="1")

    assert gate("faithful", "--snapshot-update").outcomes == {"passed": 1}
    assert gate("faithful").outcomes == {"passed": 1}
    for reader, told in {
        "two_updates": "accuracy fell at updates=8 in final_state",
        "refusing": "limit shrank: it now refuses input as too long at length=3072 in final_state",
        "crashing": "left 32 of 64 decisions unanswered",
    }.items():
        result = gate(reader)
        assert (result.status, told in result.text) == (1, True), result


@pytest.mark.full
def test_stress_conditions_and_exports_work_on_lazy_items(project, workers):
    add_needle(project, "scenarios = 2\norders = 1", 'stress = ["reorder", "retest"]')
    _, summaries = run(project, ["faithful"], *workers)
    accuracies = {each["condition"]: each["measures"]["accuracy"] for each in project.scorecards()}
    assert accuracies["base"]["value"] == 1
    assert "at least 7 scenarios" in summaries["faithful"]["notes"][0]
    model = "--model=python:needle_readers:faithful,name=faithful"
    assert project.decisiongate("export", model).status == 0
    result = project.pytest("evals", "--model=recorded:answers.jsonl")
    assert result.outcomes == {"passed": 240, "skipped": 3}, result
