"""The page, its figures' numbers and `decisiongate report`, with no browser."""

import json
import re

import numpy as np
import pytest
from bs4 import BeautifulSoup

from pytest_decisiongate.report.html import conditions, plots, wording
from pytest_decisiongate.report.html.page import page
from pytest_decisiongate.scoring.curves import reliability_bins, risk_curve

from support import reports
from support.project import Project
from support.reports import HOSTILE, SECRET, SHOWN, result_of, spec
from support.simulated import calibrated, hardest_refused, scorecard_of

NO_JINJA = """
import sys

def pytest_unconfigure():
    print("drawing:", sorted({"jinja2", "matplotlib"} & set(sys.modules)))
"""


@pytest.fixture(scope="module")
def scorecard():
    rng = np.random.default_rng(0)
    gold = rng.integers(5, size=400)
    probabilities = hardest_refused(calibrated(gold, 5, rng), 0.02)
    gold[np.argsort(probabilities.max(axis=1))[:30]] = -1
    return scorecard_of(probabilities, gold)


def parsed(html):
    return BeautifulSoup(html, "html.parser")


def gates(*outcomes):
    return [{"test": f"test_{n}", "outcome": each} for n, each in enumerate(outcomes)]


def test_the_bins_are_those_of_ece(scorecard):
    for arm in (scorecard, scorecard.scaled):
        bins = reliability_bins(arm.table)
        assert sum(each.decisions for each in bins) == arm.decisions - arm.unanswered
        gaps = [abs(each.confidence - each.accuracy) for each in bins]
        assert np.average(gaps, weights=[b.decisions for b in bins]) == pytest.approx(arm.ece)
        assert all(each.low <= each.accuracy <= each.high for each in bins)


def test_each_point_is_what_its_threshold_accepts(scorecard):
    guaranteed = scorecard.threshold()
    points = risk_curve(scorecard.table, guaranteed.value, 30)
    assert 25 <= len(points) <= 32
    assert points[0].accepted == len(scorecard.table.answered)
    for each in points:
        at = scorecard.at(each.threshold)
        expected = at.coverage, at.realised_risk, at.false_acceptance
        assert (each.coverage, each.risk, each.false_acceptance) == pytest.approx(expected)
    (marked,) = (each for each in points if each.threshold == guaranteed.value)
    assert (marked.accepted, marked.wrong) == (guaranteed.accepted, guaranteed.errors)
    assert all(float(f"{p.threshold:.12g}") == p.threshold for p in points if p is not marked)


@pytest.mark.parametrize(
    ("members", "tone"),
    [
        ({"gates": gates("passed", "passed")}, "passed"),
        ({}, "open"),
        ({"gates": gates("skipped")}, "open"),
        ({"gates": gates("passed", "skipped")}, "open"),
        ({"gates": gates("passed", "failed")}, "failed"),
        ({"gates": gates("passed"), "stopped": [{"model": "m", "reason": "down"}]}, "failed"),
        ({"gates": gates("passed"), "exit_status": 1}, "failed"),
        ({"gates": gates("passed"), "exit_status": 2}, "failed"),
    ],
)
def test_only_a_clean_run_is_green(members, tone):
    assert parsed(page(result_of(**members))).find(id="verdict")["class"] == ["verdict", tone]


def test_a_new_summary_is_shown_as_its_tables(scorecard):
    card = reports.card_of(scorecard) | {"model": HOSTILE}
    cell = {"value": 0.25, "low": 0.125, "high": 0.5}
    table = {"title": HOSTILE, "columns": [HOSTILE, "b"], "rows": [[HOSTILE, cell]]}
    summary = {"suite": card["suite"], "model": HOSTILE, "kind": "novel", "notes": [HOSTILE]}
    summary |= {"tables": [table | {"decimals": 3, "heatmap": False}], "findings": {"x": HOSTILE}}
    html = page(result_of(card, summaries=[summary]))
    soup = parsed(html)
    cells = soup.select("[data-kind=novel] :is(caption, th, td)")
    assert [each.text for each in cells] == [SHOWN, SHOWN, "b", SHOWN, "0.250 [0.125, 0.500]"]
    assert SHOWN in soup.find(id="findings").text
    assert "\x1b" not in html
    assert not soup.img
    assert len(soup.select("script:not([type])")) == 1


def test_too_many_curves_are_left_out_and_counted(scorecard, monkeypatch):
    monkeypatch.setattr(conditions, "_MOST_POINTS", 250)
    card = reports.card_of(scorecard)
    curves = card["figures"]["risk_coverage"]
    card["thresholds"] = [card["thresholds"][0] | {"question": name} for name in "abcde"]
    curves |= dict.fromkeys("abcde", curves.pop("q"))
    soup = parsed(page(result_of(card)))
    assert len(soup.select(".explorer figure")) == 2
    assert "The first 2 of 5 questions are drawn" in soup.text


def test_a_model_that_answered_nothing_has_a_page():
    card = reports.card_of(scorecard_of(np.full((5, 3), np.nan), np.zeros(5, dtype=int)))
    soup = parsed(page(result_of(card)))
    assert not soup.select(".plot")
    assert "5 of 5 misses" in soup.find(id="listed").text


def test_rounding_hides_neither_a_little_nor_a_little_less_than_all():
    shown = list(map(wording.percent, (0.0, 1e-5, 1 - 1e-5, 1.0)))
    assert shown == ["0.0%", "<0.1%", ">99.9%", "100.0%"]
    assert list(map(wording.number, (1e-5, -1e-9, 1234.5678))) == ["<0.001", "0.000", "1,235"]


@pytest.mark.parametrize("values", [[0], [1], [0.3, 0.3], [0, 0.07], [0.81, 1], [2e-7, 9e4]])
def test_an_axis_holds_its_values(values):
    axis = plots.Axis.around("", values)
    assert all(0 <= axis.share(each) <= 1 for each in values)
    assert 2 <= len(axis.ticks) <= 7


def test_from_a_run_and_again_from_its_folder_and_from_its_store(tmp_path):
    project = Project(tmp_path / "project")
    reports.add_hostile_suite(project)
    project.write("conftest.py", NO_JINJA)
    recorded = project.pytest("evals", "-m", "gate", spec("good"), "--snapshot-update")
    assert "drawing: []" in recorded.output, recorded
    ran = project.pytest("evals", "-m", "gate", spec("poor"), "--dg-baseline=good", "--dg-report=r")
    assert (ran.status, "drawing: ['jinja2']" in ran.output) == (1, True), ran

    folder = project.root / "r"
    html = (folder / "index.html").read_text("utf-8")
    soup = parsed(html)
    assert soup.h1.text.endswith("1 of 1 gate failed")
    assert "default-src 'none'" in soup.find("meta", {"http-equiv": True})["content"]
    assert not re.search(r"""(src|href)=["'](?!#|data:,)|https?:""", html)
    rows = json.loads(soup.find(id="decisions").script.string)
    rows, states = rows["rows"], rows["states"]
    assert [sum(row[0] == kind for row in rows) for kind in ("now wrong", "miss")] == [17, 21]
    assert rows[0][5:11] == ["i38", SHOWN, 0, SHOWN, "plain", "0.790"]
    assert states[0] == f"{SHOWN} {SECRET} 38"

    (folder / "index.html").unlink()
    assert project.decisiongate("report", "r").output == "Open r/index.html\n"
    assert (folder / "index.html").read_text("utf-8") == html

    project.write("pyproject.toml", "[tool.decisiongate]\nreport_text = false\n")
    assert project.decisiongate("report", "r").status == 0
    built = project.decisiongate("report", "-o", "built", spec("good"), spec("poor"))
    assert built.status == 0, built
    files = [*folder.iterdir(), *(project.root / "built").iterdir()]
    assert len(files) == 10
    assert not [each for each in files if SECRET in each.read_text("utf-8")]
    assert project.decisiongate("verify", "r").status == 0
    (from_the_run,), from_the_store = project.scorecards("r"), project.scorecards("built")[1]
    assert from_the_store | {"reused": None} == from_the_run
    assert "No verdict" in parsed((project.root / "built/index.html").read_bytes()).h1.text

    unasked = project.decisiongate("report", "-o", "none", "--model=python:reported_models:_answer")
    assert (unasked.status, "never asks a model" in unasked.text) == (2, True)
    project.write("r/scorecards.json", '{"format": 1, "scorecards": 3, "decisions_sha256": ""}')
    assert "r is damaged" in project.decisiongate("report", "r").text
