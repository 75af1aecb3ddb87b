"""The installed plugin beside tests and options that are not ours."""

import re

import pytest

from support.project import QUIET_PLUGINS

OWN_MODEL_OPTION = """
import pytest

def pytest_addoption(parser):
    parser.addoption("--model", default="small")

@pytest.fixture
def model(request):
    return request.config.getoption("--model")
"""
UNIT_TESTS = """
import sys
import pytest

@pytest.mark.suite("smoke")
@pytest.mark.parametrize("item", [1])
def test_own(item, model):
    assert model == "large"
    assert not {"numpy", "pydantic", "rich", "httpx"} & set(sys.modules)
"""


def with_unit_tests(project):
    project.write("pyproject.toml", '[tool.pytest.ini_options]\nmarkers = ["suite"]')
    project.write("tests/conftest.py", OWN_MODEL_OPTION)
    project.write("tests/test_own.py", UNIT_TESTS)


def test_in_an_unrelated_project_nothing_changes(project, workers):
    with_unit_tests(project)
    project.write("tests/test_missing.py", "def test_missing(scorecard): pass")

    def run(*arguments):
        result = project.pytest(
            "--model",
            "large",
            "-q",
            "-p",
            "no:cacheprovider",
            *workers,
            *arguments,
            PYTHONDONTWRITEBYTECODE="1",
            PYTEST_ADDOPTS=QUIET_PLUGINS,
            cold=True,
        )
        lines = re.sub(r"in [\d.]+s|gw\d|^[.E]+ ", "", result.output, flags=re.MULTILINE)
        return result.outcomes, lines, sorted(project.root.rglob("*"))

    without = run("-p", "no:decisiongate")
    assert without[0] == {"passed": 1, "error": 1}
    assert run() == without


def test_unit_tests_beside_suites_import_nothing_heavy_and_write_nothing(project):
    project.add_suite()
    with_unit_tests(project)
    result = project.pytest("tests", "--model=large", "-q", cold=True)
    assert (result.status, "decisiongate" in result.output) == (0, False)
    assert not (project.root / ".decisiongate").exists()


def test_when_the_project_owns_model_evals_need_dg_model(project, server, workers):
    project.add_suite(4)
    project.use(server)
    project.write("conftest.py", "def pytest_addoption(parser):\n    parser.addoption('--model')")
    result = project.pytest("evals", "--model=jev", *workers)
    assert (result.status, result.text.count("Use --dg-model")) == (4, 1)
    result = project.pytest("evals", "--model=large", "--dg-model=jev", *workers)
    assert (result.status, server.take_count()) == (0, 4)
    assert "--dg-model=jev" in result.suggested_command


def test_another_owner_of_snapshot_update_clashes_with_syrupy_until_one_is_switched_off(project):
    project.write(
        "conftest.py", "def pytest_addoption(parser):\n    parser.addoption('--snapshot-update')"
    )
    project.write("test_own.py", "def test_own(): pass")
    clash = project.pytest()
    assert (clash.status != 0, "--snapshot-update" in clash.output) == (True, True)
    assert project.pytest("-p", "no:syrupy").status == 0


def test_an_eval_with_no_suite_says_what_is_missing(project):
    project.add_suite()
    project.write("evals/test_plain.py", "def test_gate(scorecard): pass")
    assert "pytestmark = pytest.mark.suite" in project.pytest("evals/test_plain.py").text
    (project.root / "fixtures/demo/suite.toml").unlink()
    # With no suite the plugin is inert and registers no marker, which pytest warns of.
    lenient = "-W default::pytest.PytestUnknownMarkWarning"
    assert (
        "found no fixtures/demo/suite.toml"
        in project.pytest("evals/test_demo.py", PYTEST_ADDOPTS=lenient).text
    )


@pytest.mark.parametrize("has_suite", [False, True])
def test_help_lists_the_options(project, has_suite):
    if has_suite:
        project.add_suite()
    result = project.pytest("--help")
    assert (result.status, "--dg-model" in result.output) == (0, True)
