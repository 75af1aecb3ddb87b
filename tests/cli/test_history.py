"""`decisiongate history`."""

import shutil

from bs4 import BeautifulSoup

from support import reports
from support.project import CHECKOUT
from support.reports import HOSTILE, SHOWN
from support.simulated import scorecard_of


def page_of(project):
    return BeautifulSoup((project.root / "history/index.html").read_text("utf-8"), "html.parser")


def test_runs_are_drawn_in_time_with_versions_and_baselines_marked(project):
    about = {"suite": "suite", "condition": "base", "model": "model"}
    for folder, day, wrong, version in (("z", 1, 2, "v1"), ("a", 3, 9, HOSTILE), ("m", 2, 4, "v1")):
        gold = [1] * wrong + [0] * (100 - wrong)
        card = reports.card_of(scorecard_of([[0.9, 0.1]] * 100, gold, version=version))
        members = {"written": f"2026-01-0{day} 06:00 UTC", "new_baselines": [about] * (day == 2)}
        reports.written(project.root / "reports" / folder, reports.result_of(card, **members))
    for named in (["reports"], ["reports/a", "reports/m", "reports/z", "history"]):
        assert project.decisiongate("history", *named).status == 0
        accuracy = page_of(project).select_one("figure")
        tips = [each.text.split(" [")[0] for each in accuracy.select(".mark title")]
        assert tips == ["z: 0.980", "m: 0.960", "a: 0.910"]
        assert [each.find_next("text").text for each in accuracy.select(".guide")] == [
            "baseline",
            "version",
        ]
    page = page_of(project)
    assert f"changed from v1 to {SHOWN}" in page.text
    assert "Coverage at the threshold to deploy" in page.text
    assert (page.select("img"), page.select_one("tbody a")["href"]) == (
        [],
        "../reports/a/index.html",
    )


def test_a_report_of_format_1_and_folders_that_are_none(project):
    shutil.copytree(CHECKOUT / "tests/compatibility/format_1/report", project.root / "old")
    assert project.decisiongate("history", "old").status == 0
    assert page_of(project).select("figure")
    assert project.decisiongate("history", "history").status == 2
    project.write("site/index.html", "mine")
    assert project.decisiongate("history", "old", "-o", "site").status == 2
