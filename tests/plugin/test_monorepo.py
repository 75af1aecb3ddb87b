"""Several projects under one root, run together and apart."""

import json
import shutil
import time

import pytest

from support.project import Project
from support.server import first_option

JEV = "--model=jev,price=1000"  # The server bills 1,000 tokens, so each request costs $1.
INIT = ("init", "tickets.csv", "--state=text", "--label=team", "--id=id")
ALWAYS = """
def decide(state, questions):
    return {{"team": {{key: float(key == "{0}") for key in questions["team"]["criteria"]}}}}
"""
OWN_BACKEND = """
import pytest
from pytest_decisiongate import Reply

class Always:
    name = "{0}"

    def answer(self, requests):
        return [Reply({{"team": {{"{0}1": 1.0, "{0}2": 0.0}}}}) for _ in requests]

@pytest.fixture(scope="session")
def backend():
    return Always()
"""
FAILING_GATE = """
import pytest

@pytest.mark.suite("tickets")
def test_perfect(scorecard):
    assert scorecard.accuracy == 1
"""
ROOT_CONFTEST = """
import pytest

@pytest.fixture
def item():
    return "the root's"
"""


def service(root, name, rows=6, suite="tickets"):
    """Its labels are `<name>1`, for two rows in three, and `<name>2`."""
    folder = Project(root.root / "services" / name)
    lines = (f"{name}{n},{name} state {n},{name}{1 + (n % 3 == 2)}" for n in range(rows))
    folder.write("tickets.csv", "\n".join(["id,text,team", *lines]))
    assert folder.decisiongate(*INIT, f"--name={suite}").status == 0
    return folder


def summary(project, folder="report"):
    return (project.root / folder / "summary.md").read_text(encoding="utf-8")


@pytest.fixture
def services(project, server):
    project.use(server)
    both = service(project, "a"), service(project, "b", rows=9)
    for each in both:
        (each.root / "pyproject.toml").unlink()
    return both


def test_services_run_together_and_apart(project, services, server, workers):
    project.write("tests/test_tickets.py", "def test_unit(): pass")
    recorded = project.pytest(JEV, "--snapshot-update", "--dg-report=report", *workers)
    assert (recorded.status, recorded.outcomes["passed"], server.take_count()) == (0, 13, 15)
    assert [len(each.baselines()) for each in services] == [1, 1]
    assert "= decisiongate: services/a =" in recorded.text
    assert "= decisiongate: services/b =" in recorded.text
    assert "New spend in this run: $15.00" in recorded.text
    assert summary(project).startswith("## ⚠️ decisiongate: No verdict on 2 of 2 projects")
    parts = [f"report/projects/services-{name}" for name in "ab"]
    assert [project.scorecards(part)[0]["decisions"] for part in parts] == [6, 9]

    services[1].write("evals/test_more.py", FAILING_GATE)
    offline = (JEV, "--dg-answers=offline", "--dg-report=report", *workers)
    red = project.pytest("services/a", "services/b", "-m", "tickets and gate", *offline)
    assert (red.status, red.outcomes) == (1, {"failed": 1, "passed": 2}), red
    top = summary(project)
    assert top.startswith("## ❌ decisiongate: 1 of 2 projects failed")
    assert [summary(project, part)[3] for part in parts] == ["✅", "❌"]
    page = (project.root / "report/index.html").read_text(encoding="utf-8")
    assert 'id="verdict" class="verdict failed"' in page
    assert 'href="projects/services-b/index.html"' in page
    (project.root / "report/summary.md").unlink()
    assert project.decisiongate("report", "report").status == 0
    assert summary(project).partition("###")[0] == top.partition("###")[0]
    for folder in (parts[0], "report"):
        verified = project.decisiongate("verify", folder)
        assert verified.status == 0, verified
    project.write("report/index.html", page.replace("1 of 2", "0 of 2"))
    edited = project.decisiongate("verify", "report")
    assert (edited.status, "index.html, line" in edited.text) == (1, True), edited

    alone = project.pytest(*offline, "--dg-report=../../report", cwd="services/a")
    assert (alone.status, "= decisiongate =" in alone.text) == (0, True), alone
    assert project.scorecards()[0]["decisions"] == 6
    assert all("did not get as far" in summary(project, part) for part in parts)


def test_the_limits_are_for_the_whole_run(project, services, server, workers):
    forecast = project.pytest(JEV, "--dg-dry-run", *workers)
    assert "services/b: jev on tickets: 9 requests" in forecast.text, forecast
    assert "In all: 15 requests" in forecast.text
    mixed = project.pytest(JEV, "--dg-store=store", *workers)
    assert (mixed.status, "must not mix" in mixed.text, server.take_count()) == (4, True, 0)

    server.respond = lambda request: time.sleep(0.02) or first_option(request)
    capped = project.pytest(JEV, "--dg-max-cost=10", "--dg-concurrency=1", *workers)
    assert (capped.status, server.take_count(), server.most_in_flight) == (1, 10, 1), capped


def test_a_module_never_answers_for_another_project(project, services, workers):
    for each in services:
        each.write("app.py", ALWAYS.format(f"{each.root.name}1"))
    model = ("--model=python:app:decide", *workers)
    clash = project.pytest(*model)
    assert (clash.status, clash.outcomes.get("passed")) == (4, None)
    assert "in services/b: its evals need the module 'app', and would get services/a/app.py" in (
        clash.text
    )
    # Both folders are on sys.path, and the other comes first.
    assert project.pytest(*model, "-k", "a0 or a1").outcomes == {"passed": 2}


@pytest.mark.full
def test_nor_does_one_that_a_model_imports_or_that_a_project_lacks(project, services):
    a, b = services
    for each in services:
        name = each.root.name
        each.write("app.py", ALWAYS.format(f"{name}1"))
        each.write(f"{name}_model.py", "from app import decide")
        models = f'default_models = ["python:{name}_model:decide"]'
        each.write("pyproject.toml", f"[tool.decisiongate]\n{models}")
    assert "need the module 'app'" in project.pytest().text
    (b.root / "app.py").replace(b.root / "b_model.py")
    assert project.pytest("-k", "item").outcomes == {"passed": 10, "xfailed": 5}
    borrowed = project.pytest("--model=python:a_model:decide")
    assert (borrowed.status, "in services/b: its evals need" in borrowed.text) == (4, True)
    assert a.pytest("--model=python:app:decide", "-k", "item").outcomes == {
        "passed": 4,
        "xfailed": 2,
    }


@pytest.mark.full
@pytest.mark.parametrize("mode", ["prepend", "importlib"])
def test_each_project_has_its_own_conftest_and_test_files(project, services, mode):
    for each in services:
        each.write("evals/conftest.py", OWN_BACKEND.format(each.root.name))
    services[1].write("evals/test_tickets.py", FAILING_GATE)
    for paths in ((), ("services/a/evals", "services/b/evals")):
        result = project.pytest(*paths, f"--import-mode={mode}")
        assert result.outcomes == {"failed": 1, "passed": 4, "skipped": 1, "xfailed": 2}, result


def test_one_service_leaves_the_roots_tests_and_fixtures_alone(project, server):
    project.use(server)
    service(project, "a")
    project.write("conftest.py", ROOT_CONFTEST)
    project.write("tests/test_own.py", 'def test_own(item): assert item == "the root\'s"')
    result = project.pytest(JEV, "-k", "own or regression", "--snapshot-update")
    assert (result.outcomes, "= decisiongate =" in result.text) == ({"passed": 2}, True), result


@pytest.mark.full
def test_a_suites_name_reads_nothing_of_another_project(project, server):
    project.use(server)
    service(project, "a")
    b = service(project, "b", suite="orders")
    b.write("pyproject.toml", '[tool.decisiongate.models.ours]\nbackend = "jev"')
    result = project.pytest("-m", "orders", "--model=ours")
    assert (result.status, server.take_count()) == (0, 6), result
    everything = project.pytest("--model=ours")
    assert (everything.status, "ERROR: in services/a: " in everything.text) == (4, True)


@pytest.mark.full
def test_projects_with_their_own_pytest_settings_and_so_the_same_test_ids(
    project, services, workers
):
    (project.root / "pyproject.toml").unlink()
    for each in services:
        each.write("pytest.ini", "")
        each.write("evals/test_tickets.py", FAILING_GATE.replace("== 1", "> 0.6"))
    services[1].write("evals/test_tickets.py", FAILING_GATE)
    result = project.pytest("services/a", "services/b", JEV, "--dg-report=report", *workers)
    assert result.outcomes == {"failed": 1, "passed": 1}, result
    assert [summary(project, f"report/projects/services-{n}")[3] for n in "ab"] == ["✅", "❌"]


@pytest.mark.full
def test_an_eval_outside_every_project_does_not_borrow_a_siblings_suite(project, services):
    shutil.rmtree(services[1].root / "fixtures")
    result = project.pytest("services/a", "services/b", JEV)
    assert (result.status, "found no fixtures/tickets/suite.toml" in result.text) == (2, True)


@pytest.mark.full
def test_workers_with_their_own_disk_take_one_project(project, services, server):
    result = project.pytest(JEV, "-d", f"--tx=popen//chdir={project.root}")
    assert (result.status, "one project at a time" in result.text) == (4, True), result
    assert server.take_count() == 0


def test_init_makes_a_service_a_project_of_its_own_inside_another(project, server):
    project.add_suite(size=4)
    project.use(server)
    a = service(project, "a")
    assert (a.root / "fixtures/tickets/manifest.json").exists()
    data = Project(project.root / "data")
    (data.root / "pyproject.toml").unlink()
    shutil.copy(a.root / "tickets.csv", data.root)
    assert "Next: cd .. pytest evals" in data.decisiongate(*INIT).text
    assert (project.root / "fixtures/tickets/manifest.json").exists()

    result = project.pytest(JEV, "--dg-report=report", "-m", "not gate")
    assert (result.status, server.take_count()) == (0, 16), result
    listed = json.loads((project.root / "report/decisiongate-projects.json").read_bytes())
    assert [each["project"] for each in listed["reports"]] == ["(root)", "services/a"]


def test_a_gate_on_a_suite_that_is_not_frozen_fails_in_ci(project, services):
    shutil.rmtree(services[1].root / "fixtures/tickets")
    services[1].write("fixtures/tickets/suite.toml", 'benchmark = "fast_decisions"')
    result = project.pytest(JEV, "--snapshot-update", CI="1")
    assert (result.status, result.outcomes["error"]) == (1, 1), result
    assert "tickets is not frozen yet. In services/b, run: decisiongate freeze" in result.text
