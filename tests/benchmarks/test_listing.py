"""`decisiongate suites`, and what a user is told of a restricted licence."""

import pytest

from pytest_decisiongate.benchmarks import BENCHMARKS, find_benchmark

from support.project import CHECKOUT

NOTICE = "Restricted licence: ziems_css/emotion/test.json"


def test_outside_a_project_every_benchmark_is_listed_with_no_download(project, monkeypatch):
    monkeypatch.delenv("DECISIONGATE_DATA", raising=False)
    result = project.decisiongate("suites")
    assert (result.status, "this project" in result.text) == (0, False)
    assert max(map(len, result.output.splitlines())) <= 80
    for name in BENCHMARKS:
        each = find_benchmark(name)
        facts = f"labels {each.labels} licence {each.licence} cite {each.citation}"
        assert f"{name} size {each.description} {facts}" in result.text
    assert not (project.root.parent / "cache").exists()


def test_a_projects_suites_follow_and_a_mistake_hides_none(project):
    project.add_suite(extra='description = "Our tickets"')
    project.write("fixtures/broken/suite.toml", "data = ")
    project.write("fixtures/later/suite.toml", 'benchmark = "fast_decisions"')
    result = project.decisiongate("suites")
    assert max(map(len, result.output.splitlines())) <= 80
    assert "broken error fixtures/broken/suite.toml" in result.text
    assert "demo source ../../demo.csv about Our tickets size 40 items" in result.text
    assert "not frozen yet. Run: decisiongate freeze later" in result.text


@pytest.mark.parametrize("name", BENCHMARKS)
def test_each_benchmark_ships_an_eval_and_if_pinned_a_manifest_and_a_baseline(name):
    assert (CHECKOUT / f"evals/test_{name}.py").exists()
    if find_benchmark(name).pinned:
        assert (CHECKOUT / f"fixtures/{name}/manifest.json").exists()
    if find_benchmark(name).pinned and not find_benchmark(name).lazy:
        assert (CHECKOUT / f"snapshots/test_{name}/{name}-base-tfidf.json").exists()


@pytest.mark.full
def test_a_restricted_licence_reaches_the_terminal_once_whatever_warnings_do(
    project, mirror, workers
):
    project.copy_shipped_evals()
    arguments = ("evals/test_emotion.py", "-k", "163515", "--setup-only", "--disable-warnings")
    result = project.pytest(*arguments, *workers, cold=True, DECISIONGATE_DATA=str(mirror))
    assert (result.status, result.text.count(NOTICE)) == (0, 1), result
    assert "educational and research use only" in result.text
    assert NOTICE not in project.decisiongate("freeze", "emotion").text


@pytest.mark.full
def test_init_shows_a_restricted_licence(project, mirror):
    assert NOTICE in project.decisiongate("init", "--benchmark=emotion").text
    assert NOTICE not in project.decisiongate("init", "--benchmark=social").text
