"""What the terminal, the page and `summary.md` say of a gate that did not pass."""

import shlex

import pytest
from bs4 import BeautifulSoup

from pytest_decisiongate.report.notices import Failed, Notice

from support import reports
from support.project import QUIET_PLUGINS
from support.reports import SECRET, spec

GATES = f"""
import pytest

pytestmark = pytest.mark.suite("demo")

def test_mine(scorecard):
    assert scorecard.accuracy >= 0.95 and "my {SECRET} text", scorecard.suspects()

def test_crashes(scorecard):
    raise KeyError("{SECRET}")

def test_skips(scorecard):
    pytest.skip("the labels are being redone")
"""
REFUSING = """
from reported_models import good

def refusing(state, questions):
    if int(state.split()[-1]) < 6:
        raise ValueError(state)
    return good(state, questions)
"""


@pytest.fixture
def demo(project):
    reports.add_hostile_suite(project)
    project.env["PYTEST_ADDOPTS"] = QUIET_PLUGINS
    return project


def told(project):
    """The page's opening box, and the summary without Markdown's escapes."""
    page = BeautifulSoup((project.root / "r/index.html").read_text("utf-8"), "html.parser")
    summary = (project.root / "r/summary.md").read_text("utf-8").replace("\\", "")
    assert SECRET not in summary
    return " ".join(page.select_one("#verdict").text.split()), summary


def test_a_regression_has_its_figures_its_flips_and_the_command_that_accepts_it(demo):
    demo.pytest("evals", "-m", "gate", spec("good", "m"), "--snapshot-update")
    result = demo.pytest("evals", "-m", "gate", spec("poor", "m"), "--dg-report=r")
    for text in told(demo):
        assert "ccuracy went from 0.900 to 0.475" in text
        assert "17 decisions flipped from right to wrong, and 0 from wrong to right" in text
        assert shlex.join(result.suggested_command) in text
    (change,) = reports.read(demo.root / "r")["changes"]
    flipped = change["now_wrong"]["listed"][0]
    assert flipped["before"]["predicted"] == flipped["gold"] != flipped["predicted"]
    assert demo.pytest(*result.suggested_command).status == 0


def test_any_other_gate_has_the_reason_that_applies(demo, workers):
    demo.write("evals/test_demo.py", GATES)
    result = demo.pytest("evals", spec("good"), "--dg-report=r", *workers)
    assert "good on demo: assert scorecard.accuracy >= 0.95" in result.text
    for text in told(demo):
        assert "assert scorecard.accuracy >= 0.95 and '...' failed, with 0.9000 (" in text
        assert "it raised KeyError in line 10 of test_demo.py" in text
        assert "the labels are being redone" in text


def test_too_many_unanswered_has_its_numbers(demo):
    demo.write("refusing.py", REFUSING)
    demo.pytest("evals", "-m", "gate", "--model=python:refusing:refusing,name=m", "--dg-report=r")
    for text in told(demo):
        assert "m left 6 of 40 decisions unanswered (15.0%); max_unanswered is 5.0%" in text


def test_one_suite_and_model_fit_a_screen_and_end_in_a_command(demo):
    demo.copy_shipped_evals()
    short, long = (
        demo.pytest("evals/test_tickets.py", "-m", "tickets and gate", *flags).output
        for flags in ((), ("-v",))
    )
    lines = short.partition("= decisiongate =")[2].splitlines()
    assert (lines[1], len(lines) <= 24) == ("All 2 gates passed.", True)
    assert "act at a confidence of" in lines[5]
    assert ("Brier" in short, "Brier" in long, "not available" in long) == (False, True, False)
    command = next(each for each in lines if each.startswith("  decisiongate"))
    assert demo.decisiongate(*command.split()[1:]).status == 0


def test_a_failure_with_no_source_or_no_message_is_still_told(demo):
    odd = """
class Mute(Exception):
    def __str__(self):
        raise TypeError

def test_mute(scorecard):
    raise Mute

def test_generated(scorecard):
    exec("assert False")

def test_by_hand(scorecard):
    pytest.fail("no")
"""
    demo.write("evals/test_demo.py", GATES + odd)
    assert demo.pytest("evals", spec("good"), "--dg-report=r").status == 1
    for text in told(demo):
        assert "it raised Mute in line 20 of test_demo.py" in text
        assert "the assert in line 1 of <string> failed" in text
        assert "pytest.fail was called in line 26 of test_demo.py" in text


@pytest.mark.parametrize("ci", ["", "1"])
def test_with_no_text_the_reason_of_a_skip_is_in_no_file(demo, ci):
    demo.write("pyproject.toml", "[tool.decisiongate]\nreport_text = false\n")
    demo.write("evals/test_demo.py", GATES.replace("the labels are being redone", SECRET))
    demo.pytest("evals", spec("good"), "--dg-report=r", CI=ci)
    for path in (demo.root / "r").iterdir():
        assert SECRET not in path.read_text("utf-8"), path.name
    assert ("which fails in CI" in told(demo)[1]) == bool(ci)
    assert demo.decisiongate("verify", "r").status == 0


def test_the_terminal_calls_no_failed_run_a_pass(demo):
    gate = "def test_gate(scorecard): pass\ndef test_other(item): assert False"
    demo.write("evals/test_demo.py", GATES.partition("def ")[0] + gate)
    result = demo.pytest("evals", spec("good"), "--dg-limit=30", "--tb=no")
    assert "The gate passed on a sample, but the run failed outside the gates" in result.text


@pytest.mark.full
def test_the_short_summary_gives_the_threshold_of_each_of_a_few_questions(project):
    rows = (f"text {n} w{n % 2} v{n % 3},{'ab'[n % 2]},{'xyz'[n % 3]}" for n in range(60))
    project.write("two.csv", "\n".join(["text,team,kind", *rows]))
    project.decisiongate("init", "two.csv", "--state=text", "--label=team", "--label=kind")
    result = project.pytest("evals", "-m", "gate", PYTEST_ADDOPTS=QUIET_PLUGINS)
    assert "tfidf: for team, " in result.text
    assert "tfidf: for kind, " in result.text


def test_a_reason_that_names_its_model_and_suite_does_not_get_them_twice():
    assert str(Notice("demo", "base", "m", Failed("m on demo: refit"))) == "m on demo: refit"
