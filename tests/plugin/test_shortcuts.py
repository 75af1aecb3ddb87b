"""A user's fixtures work with ours, and what is left out for speed does not show."""

import re

import pytest

FIRST = """
def decide(state, questions):
    top = 0.4 + int(state.split()[-1]) / 200
    return {"team": dict(zip(questions["team"]["criteria"], (top, 0.9 - top, 0.06, 0.04)))}
"""
MINE = "--model=python:app:decide"
OWN_FIXTURES = """
import pytest

pytestmark = pytest.mark.suite("demo")

@pytest.fixture
def seen(item):
    return item

def test_plain(item, model, backend, request):
    assert request.getfixturevalue("item") is item
    assert request.getfixturevalue("model") is model
    assert backend.identity == {"function": "app:decide"}
    assert model.answer(item).predicted("team")

def test_through_a_fixture(item, model, seen):
    assert seen is item

class TestOverridden:
    @pytest.fixture
    def model(self, model):
        return ["wrapped", model]

    def test_it(self, item, model):
        assert model[0] == "wrapped"

@pytest.mark.parametrize("model", ["given"])
def test_parametrized(item, model):
    assert model == "given"
"""


@pytest.fixture
def project(project):
    project.add_suite(size=80, extra='segments = ["team"]')
    project.write("app.py", FIRST)
    return project


def test_a_users_fixtures_see_and_replace_item_and_model(project):
    project.write("evals/test_demo.py", OWN_FIXTURES)
    result = project.pytest("evals", MINE, "--dg-limit=2")
    assert (result.status, result.outcomes) == (0, {"passed": 8})


@pytest.mark.full
def test_the_terminal_shows_the_same_without_a_report_and_needs_no_scipy(project):
    project.write(
        "conftest.py", "import sys\ndef pytest_unconfigure(): print('scipy' in sys.modules)"
    )
    project.pytest("evals", MINE, "--snapshot-update")
    offline = "evals", MINE, "--dg-answers=offline"
    brief, whole = project.pytest(*offline, cold=True), project.pytest(*offline, "--dg-report=out")

    def summary(result):
        section = result.text.partition("= decisiongate =")[2]
        return re.split(r" Reports are in| ===", section)[0]

    assert "noise floor" in summary(brief)
    assert summary(brief) == summary(whole)
    assert brief.text.endswith("False")
