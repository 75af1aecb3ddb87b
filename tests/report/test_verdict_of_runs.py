"""Runs that must not leave a green report, and a comparison that was edited."""

import json

import pytest

from support.project import Project

pytestmark = pytest.mark.full

LEAVES = """
def test_leaves():
    pytest.exit("enough", returncode=0)

def test_never_reached(scorecard):
    assert scorecard.accuracy > 1
"""


def test_only_a_run_that_was_judged_whole_is_green(tmp_path):
    project = Project(tmp_path / "gate")
    project.add_suite()

    def verdict(*arguments):
        project.pytest("evals", "--dg-report=report", *arguments)
        return (project.root / "report/summary.md").read_text("utf-8")

    assert "1 baseline recorded, and not judged" in verdict("--snapshot-update")
    assert "✅" in verdict()
    assert "did not get as far as a report" in verdict("--model=nosuch")
    assert not (project.root / "report/index.html").exists()
    assert "No verdict" in verdict("-k", "test_item")

    eval_file = project.root / "evals/test_demo.py"
    eval_file.write_text(eval_file.read_text() + LEAVES)
    assert "1 of 2 gates could not judge" in verdict()


def test_verify_recomputes_the_comparison_and_the_option_counts(project):
    project.add_suite(extra='stress = ["cardinality"]\noption_counts = [2]')
    models = ("--model=tfidf", "--model=tfidf,c=0.01,name=weak")
    project.pytest("evals", "-m", "gate", *models, "--dg-report=report")
    honest = project.decisiongate("verify", "report")
    assert (honest.status, "the tables of: cardinality, comparison" in honest.text) == (0, True), (
        honest
    )

    path = project.root / "report/scorecards.json"
    document = json.loads(path.read_bytes())
    for summary in document["summaries"]:
        for table in summary["tables"][:1]:
            table["rows"][0][1]["value"] = 0.999
    path.write_text(json.dumps(document))
    edited = project.decisiongate("verify", "report")
    assert edited.status == 1
    assert ("the comparison of demo" in edited.text, "of weak on demo: tables" in edited.text) == (
        True,
        True,
    )
