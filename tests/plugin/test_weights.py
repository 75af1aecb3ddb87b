"""Weights and a multi's confidence, from a suite file to the reports."""

import json

import pytest

from support.project import EVAL

MODELS = """
from pathlib import Path

def answer(state, questions, fails):
    with Path("asked").open("a") as file:
        file.write(".")
    n = int(state.split()[-1])
    is_wrong = n % 4 in fails and n % 8 < 4
    pick, sure = f"label{(n + is_wrong) % 4:02d}", 0.4 if is_wrong else 0.97
    keys = questions["team"]["criteria"]
    return {"team": {key: sure if key == pick else (1 - sure) / 3 for key in keys}}

def common(state, questions):
    return answer(state, questions, [0])

def rare(state, questions):
    return answer(state, questions, [1, 2])

def tags(state, questions):
    return {"tags": {"a": 0.3, "b": 0.01}}
"""
COMMON, RARE = (f"--model=python:app:{name},name={name}" for name in ("common", "rare"))


@pytest.fixture(autouse=True)
def _models(project):
    project.write("app.py", MODELS)


@pytest.mark.full
def test_shares_reach_every_figure_and_cost_no_answer(project, workers):
    project.add_suite(size=160, extra='stress = ["reorder"]')
    run = "evals", "-m", "demo or reorder", "-k", "regression", COMMON, RARE, *workers
    plain = project.pytest(*run, "--snapshot-update", "--dg-report=plain")
    assert plain.status == 0
    assert "of traffic with every label equally common" in plain.text
    assert "of the traffic" not in plain.text
    for text in (
        plain.text,
        *(project.root.joinpath("plain", n).read_text() for n in ("index.html", "summary.md")),
    ):
        assert text.count("For the real mix of labels") == 1
    asked, path = (project.root / "asked").read_text(), project.root / "fixtures/demo/suite.toml"

    path.write_text(f"shares = {{ label00 = 0.7 }}\n{path.read_text()}")
    result = project.pytest(*run, "--dg-answers=offline", "--dg-report=report")
    assert result.status == 0
    assert (project.root / "asked").read_text() == asked
    assert result.text.count("160 decisions, weighted and worth 77") == 1
    assert "equally common" not in result.text
    assert "rare is more accurate than common, by 0.250" in result.text
    assert "and worth 77" in (project.root / "report/index.html").read_text()
    accuracy = {
        (c["condition"], c["model"]): c["measures"]["accuracy"]["value"]
        for c in project.scorecards()
    }
    assert accuracy == pytest.approx(
        {(c, m): a for c in ("base", "reorder") for m, a in (("common", 0.65), ("rare", 0.9))}
    )
    report = json.loads((project.root / "report/scorecards.json").read_bytes())
    flips = [each for each in report["summaries"] if each["kind"] == "reorder"]
    assert [e["tables"][0]["rows"][0][3]["value"] for e in flips] == pytest.approx([0.65, 0.9])
    assert "the weights changed" in report["changes"][0]["notes"][0]
    assert project.decisiongate("verify", "report").status == 0
    assert project.decisiongate("compare", "plain", "report").status == 0


def test_a_sample_of_balanced_rows_is_known_to_be_one(project):
    project.add_suite(size=400)
    result = project.pytest(
        "evals", "-k", "regression", RARE, "--dg-limit=150", "--dg-report=report"
    )
    assert "of traffic with every label equally common" in result.text
    assert project.decisiongate("verify", "report").status == 0


@pytest.mark.parametrize(("last", "confidence"), [("a;b", 0.297 / 0.307), ("none", 0.693)])
def test_init_falls_back_on_the_top_label_if_gold_is_never_empty(project, last, confidence):
    project.write("rows.csv", f"text,tags\none,a\ntwo,b\nthree,{last}")
    flags = "--state=text", "--label=tags", "--type=multi", "--out-of-scope=none"
    project.decisiongate("init", "rows.csv", *flags)
    project.write("evals/test_rows.py", EVAL.format(suite="rows"))
    project.pytest("evals", "--model=python:app:tags", "--dg-report=report")
    assert [n["confidence"] for n in project.decisions()] == pytest.approx([confidence] * 3)
    assert project.decisiongate("verify", "report").status == 0
