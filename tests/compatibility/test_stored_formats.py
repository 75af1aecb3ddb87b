"""Files as an earlier version stored them. A sample is added for a new format, and never edited."""

import json
import shutil
from pathlib import Path

import pytest

from pytest_decisiongate import Policy

SAMPLES = sorted(Path(__file__).parent.glob("format_*"))
MODEL = "--model=python:sample:decide,name=sample"


@pytest.fixture(params=SAMPLES, ids=lambda path: path.name)
def stored(request, project):
    shutil.copytree(request.param, project.root, dirs_exist_ok=True)
    (project.root / "evals/test_demo.txt").rename(project.root / "evals/test_demo.py")
    return project


def test_the_suite_manifest_store_baseline_and_policy(stored):
    result = stored.pytest(
        "evals", "-m", "gate", MODEL, "--dg-store=store", "--dg-answers=offline", CI="true"
    )
    assert result.outcomes == {"passed": 3}, result
    assert result.text.count("unchanged from the baseline") == 2
    probabilities = {"label00": 0.97, "label01": 0.01, "label02": 0.01, "label03": 0.01}
    assert Policy.load(stored.root / "policy.json").decide("team", probabilities).accepted


def test_a_policy_from_score():
    policy = Policy.load(Path(__file__).with_name("policy_format_2.json"))
    rulings = [policy.decide("fraud", given) for given in ([0.02, 0.98], 0.98, {7: 0.7, 3: 0.3})]
    assert [(n.label, n.accepted) for n in rulings] == [(3, True), (3, True), (7, False)]


def test_a_policy_with_promises_by_label_and_costs():
    policy = Policy.load(Path(__file__).with_name("policy_format_4.json"))
    labels = "billing", "access", "refund", "fraud"
    rows = [1, 0, 0, 0], [0, 0.93, 0.07, 0], [0.9, 0, 0, 0.1]
    rulings = [policy.decide("label", row, labels=labels) for row in rows]
    assert [(each.reason, each.shortlist[:1]) for each in rulings] == [
        (None, ()),
        ("low confidence", ("access",)),
        ("a review costs less", ("billing",)),
    ]


def test_the_export(stored):
    result = stored.pytest(
        "evals", "-m", "gate", "--model=recorded:answers.jsonl,name=sample", CI="true"
    )
    assert result.outcomes == {"passed": 3}, result


def test_the_report(stored):
    for command in (("verify", "report"), ("compare", "report", "report"), ("report", "report")):
        result = stored.decisiongate(*command)
        assert result.status == 0, result


def test_a_threshold_that_an_earlier_test_chose_is_verified_by_what_it_accepts(stored):
    assert "thresholds.sample_coverage" in stored.decisiongate("verify", "report").text
    path = stored.root / "report/scorecards.json"
    report = json.loads(path.read_bytes())
    report["scorecards"][0]["thresholds"][0]["empirical"]["threshold"] = 0.99
    path.write_text(json.dumps(report), encoding="utf-8")
    result = stored.decisiongate("verify", "report")
    assert result.status == 1, result
    assert "thresholds[0].empirical.sample_coverage is" in result.text


def test_a_suite_from_a_windows_1252_file_matches_once_its_encoding_is_named(project):
    """Commit 9871ce0, which wrote this manifest and baseline, guessed the encoding."""
    shutil.copytree(Path(__file__).with_name("windows_1252"), project.root, dirs_exist_ok=True)
    (project.root / "evals/test_tickets.txt").rename(project.root / "evals/test_tickets.py")
    refused = project.decisiongate("verify")
    assert (refused.status, "tickets.csv, row 2: it is not UTF-8" in refused.text) == (2, True)

    step = 'encoding = "windows-1252"'
    assert step in refused.text
    path = project.root / "fixtures/tickets/suite.toml"
    path.write_bytes(f"{step}\n".encode() + path.read_bytes())
    assert "matches its manifest" in project.decisiongate("verify").text
    result = project.pytest("evals", "-m", "gate", "--model=recorded:log.csv,name=sample", CI="1")
    assert result.outcomes == {"passed": 1}, result
    assert "unchanged from the baseline" in result.text
