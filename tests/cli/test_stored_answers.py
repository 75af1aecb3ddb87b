"""What `compare` and `export` may leave out, and what they must not."""

import shutil

import pytest

pytestmark = pytest.mark.full

MODELS = ("tfidf", "tfidf,name=other")


@pytest.fixture
def answered(project):
    project.add_suite(extra='stress = ["reorder"]')
    project.add_suite(name="second")
    models = [f"--model={each}" for each in MODELS]
    assert project.pytest("evals", *models, "--dg-report=report").status == 0
    return project


def test_compare_refuses_a_report_that_has_lost_lines(answered):
    shutil.copytree(answered.root / "report", answered.root / "cut")
    path = answered.root / "cut/decisions.jsonl"
    lines = path.read_bytes().splitlines(keepends=True)
    path.write_bytes(b"".join(line for line in lines if b'"second"' not in line))
    result = answered.decisiongate("compare", "cut", "report")
    assert (result.status, "decisions.jsonl was edited" in result.text) == (2, True), result


def test_compare_refuses_a_report_that_lacks_the_condition(answered):
    answered.pytest("evals", "-m", "demo", "--dg-report=plain")
    for reports in (("plain", "report"), ("report", "plain")):
        result = answered.decisiongate("compare", *reports, "--condition=reorder")
        assert (result.status, "plain has no condition" in result.text) == (2, True), result


def test_compare_does_not_pass_over_a_suite_whose_rows_were_edited(answered):
    assert answered.decisiongate("compare", *MODELS).status == 0
    rows = (answered.root / "second.csv").read_text()
    answered.write("second.csv", rows.replace("state 3,", "edited,"))
    result = answered.decisiongate("compare", *MODELS)
    assert (result.status, "'second' no longer matches" in result.text) == (2, True), result


def test_export_passes_over_the_suites_that_the_model_cannot_have_run(answered):
    answered.write("fixtures/fast_decisions/suite.toml", 'benchmark = "fast_decisions"')
    answered.write("fixtures/needle/suite.toml", 'benchmark = "needle"\n[settings]\nscenarios = 1')
    answered.decisiongate("freeze", "needle")
    result = answered.decisiongate("export")
    assert (result.status, "Left out: needle/base" in result.text) == (0, True), result
    assert answered.decisiongate("export", "needle", "-o", "named.jsonl").status == 2


def test_export_says_so_in_a_project_with_no_suite(project):
    project.decisiongate("init", "--adapter")
    result = project.decisiongate("export")
    assert (result.status, "has answered no suite" in result.text) == (2, True), result
