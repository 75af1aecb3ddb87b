"""A `backend` fixture or an installed package supplies the model."""

import pytest

from support.project import EVAL

OWN_BACKEND = """
import pytest
from pytest_decisiongate import Reply

class Constant:
    def __init__(self, first):
        self.first, self.name = first, {name}

    def answer(self, requests):
        team = {{"label00": self.first, "label01": 1 - self.first}}
        return [Reply({{"team": team}}) for _ in requests]

@pytest.fixture(params=[0.6, 0.9])
def first(request):
    return request.param

@pytest.fixture
def backend(first):
    return Constant(first)
"""


def test_a_conftest_can_supply_the_backend(project, workers):
    project.add_suite(4, 2)
    project.write("conftest.py", OWN_BACKEND.format(name="f'at{first}'"))
    result = project.pytest("evals", "--snapshot-update", "--dg-report=report", *workers)
    assert result.status == 0, result
    assert sorted(project.baselines()) == ["demo-base-at0.6.json", "demo-base-at0.9.json"]
    assert {(line["model"], line["confidence"]) for line in project.decisions()} == {
        ("at0.6", 0.6),
        ("at0.9", 0.9),
    }


def test_two_backends_under_one_name_never_share_answers(project, workers):
    project.add_suite(4, 2)
    project.write("conftest.py", OWN_BACKEND.format(name="None"))
    result = project.pytest("evals", *workers)
    assert (result.status, "two models are named 'custom'" in result.text) == (1, True)


def test_a_package_can_add_a_backend(project):
    project.add_suite(4, 2)
    project.write("site/extra-1.dist-info/METADATA", "Name: extra\nVersion: 1")
    project.write(
        "site/extra-1.dist-info/entry_points.txt", "[decisiongate.backends]\nfixed = extra:Fixed"
    )
    project.write(
        "site/extra.py",
        """
        class Fixed:
            def __init__(self, first: float):
                self.first = first

            def answer(self, requests):
                team = {"label00": self.first, "label01": 1 - self.first}
                return [{"team": team}] * len(requests)
        """,
    )
    project.pytest("evals", "--model=fixed,first=0.75", "--dg-report=report", PYTHONPATH="site")
    assert {line["confidence"] for line in project.decisions()} == {0.75}


def test_with_no_training_rows_no_item_is_answered_by_a_fit_that_saw_its_cluster(project):
    project.add_suite(40, 20, extra='cluster = "team"')
    project.write(
        "conftest.py",
        """
        import pytest

        class Memory:
            def __init__(self, seen=()):
                self.seen = set(seen)

            def fit(self, examples):
                return Memory(example.gold["team"] for example in examples)

            def answer(self, requests):
                (request,) = requests
                cluster = f"label{int(request.state.split()[1]) % 20:02d}"
                assert self.seen and cluster not in self.seen
                return [{"team": dict.fromkeys(request.questions["team"].keys, 0.05)}]

        @pytest.fixture
        def backend():
            return Memory()
        """,
    )
    result = project.pytest("evals")
    assert (
        result.status,
        "custom: it was trained and scored by cross-validation" in result.text,
    ) == (0, True), result


def test_backends_made_from_different_fixtures_never_share_answers(project):
    project.add_suite(4, 2)
    project.write("conftest.py", OWN_BACKEND.format(name="None"))
    for name, first in (("demo", 0.9), ("second", 0.1)):
        own = f"\n@pytest.fixture\ndef first():\n    return {first}\n"
        project.write(f"evals/test_{name}.py", EVAL.format(suite="demo") + own)
    result = project.pytest("evals", "-m", "not gate")
    assert (result.status, "two models are named 'custom'" in result.text) == (1, True)
    assert "would not run" in project.pytest("evals", "--model=tfidf").text


WRAPPER = """
import pytest

class Contrary:
    def __init__(self, inner):
        self.inner = inner

    def __getattr__(self, name):
        return getattr(self.inner, name)

    def answer(self, requests):
        return [{"team": {"label00": 0, "label01": 1}} for _ in self.inner.answer(requests)]

@pytest.fixture
def backend(backend):
    return Contrary(backend)
"""


def test_a_wrapper_is_never_bypassed(project, server):
    project.add_suite(20, 2)
    project.use(server)
    project.write("conftest.py", WRAPPER)
    assert (
        "its wrapper needs a fit(examples) of its own" in project.pytest("evals", "-m", "gate").text
    )
    project.pytest("evals", "--model=jev", "--dg-report=report", "--dg-concurrency=2")
    assert {line["predicted"] for line in project.decisions()} == {"label01"}
    assert server.take_count() == 20


@pytest.mark.parametrize("scope", ["function", "session"])
@pytest.mark.full
def test_threads_never_use_a_backend_after_its_teardown_and_obey_the_limit(project, scope):
    project.add_suite(40, 2)
    project.write(
        "conftest.py",
        f"""
        import threading, time, pytest

        class Slow:
            concurrency, closed, slots = 8, False, threading.Semaphore(2)

            def answer(self, requests):
                assert self.slots.acquire(blocking=False)
                time.sleep(0.02)
                self.slots.release()
                assert not self.closed
                with open("calls", "a") as calls:
                    calls.write("x")
                return [{{"team": {{"label00": 1, "label01": 0}}}}]

        @pytest.fixture(scope="{scope}", params=[lambda: 0])
        def backend():
            yield (slow := Slow())
            slow.closed = True
            time.sleep(0.1)
        """,
    )
    result = project.pytest("evals", "-n", "2", "-k", "regression or i00", "--dg-concurrency=2")
    assert (result.status, (project.root / "calls").stat().st_size) == (0, 40), result
    assert project.pytest(*result.suggested_command).status == 0


@pytest.mark.full
def test_a_run_leaves_nothing_in_the_temporary_folder(project, tmp_path_factory, workers):
    project.add_suite(8)
    temporary = tmp_path_factory.mktemp("temporary")
    result = project.pytest("evals", *workers, cold=True, TMPDIR=str(temporary))
    assert (result.status, list(temporary.glob("decisiongate-*"))) == (0, [])


@pytest.mark.full
def test_a_backend_that_is_a_tests_parameter_is_not_passed_over(project):
    project.add_suite(8)
    project.write(
        "evals/test_demo.py",
        """
        import pytest

        @pytest.mark.suite("demo")
        @pytest.mark.parametrize("backend", ["mine"])
        def test_gate(scorecard, backend): ...
        """,
    )
    assert "Make it a fixture with params" in project.pytest("evals").text
