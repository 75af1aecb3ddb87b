"""An outage stops the run even if the `backend` fixture is torn down after every test."""

import pytest

CONFTEST = """
import os, time
import pytest
from pytest_decisiongate import Outage

calls = []

class Failing:
    concurrency = {concurrency}

    def answer(self, requests):
        calls.append(1)
        with open("calls", "a") as file:
            file.write(".")
        if len(calls) > 200:
            os._exit(9)
        if {fails}:
            time.sleep(0.3 if self.concurrency else 0)  # Until the test that is running has ended.
            raise Outage("the credit is spent.")
        return [{{"team": dict.fromkeys(r.questions["team"].keys, 0.25)}} for r in requests]

@pytest.fixture
def backend():
    return Failing()
"""


def test_an_outage_in_a_later_block_stops_the_run(project, workers):
    project.add_suite(60)
    project.write("conftest.py", CONFTEST.format(concurrency=None, fails="len(calls) > 20"))
    result = project.pytest("evals", *workers)
    assert (result.status, "stopped: the credit is spent" in result.text) == (1, True), result
    assert (project.root / "calls").stat().st_size <= (42 if workers else 21)


@pytest.mark.full
def test_an_outage_that_arrives_during_teardown_is_not_swallowed(project):
    project.add_suite(8)
    project.write("conftest.py", CONFTEST.format(concurrency=1, fails="len(calls) == 2"))
    result = project.pytest("evals")
    assert (result.status, "stopped: the credit is spent" in result.text) == (1, True), result
    assert (project.root / "calls").stat().st_size == 2
