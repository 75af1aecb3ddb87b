"""`python:` with async functions, with replies, and with classes that are backends."""

import pytest

APP = """
import asyncio
from pathlib import Path
from pytest_decisiongate import Reply

loops, in_flight, four_at_once = set(), [], asyncio.Event()

def right(state, keys, top=0.7):
    gold = list(keys)[int(state.split()[-1]) % 4]
    return {"team": {key: top if key == gold else (1 - top) / 3 for key in keys}}

async def decide(state, questions):
    loops.add(asyncio.get_running_loop())
    in_flight.append(state)
    if len(in_flight) == 4:
        four_at_once.set()
    await asyncio.wait_for(four_at_once.wait(), 30)
    assert len(loops) == 1
    return Reply(right(state, questions["team"]["criteria"]), version="v7", input_tokens=1000)

async def wait_for_a_lock():
    try:
        await asyncio.sleep(600)
    finally:
        Path("cancelled").touch()

async def flaky(state, questions):
    with open("asked", "a") as file:
        print(state, file=file)
    if state == "state 1" and not Path("mended").exists():
        raise KeyError("no such customer")
    if state == "state 2" and not Path("mended").exists():
        await wait_for_a_lock()
    return right(state, questions["team"]["criteria"])

def plain(state, questions):
    return right(state, questions["team"]["criteria"])

class Router:
    batch_size = 5

    def __init__(self, top: float = 0.7):
        self.top, self.sizes = top, []

    async def answer(self, requests):
        self.sizes.append(len(requests))
        return [right(each.state, each.questions["team"].keys, self.top) for each in requests]

    async def close(self):
        Path("closed").write_text(str(self.sizes))

router = Router()
"""


@pytest.fixture
def project(project):
    project.add_suite(8)
    project.write("app.py", APP)
    return project


def test_an_async_function_runs_on_one_loop_and_its_reply_is_priced(project):
    result = project.pytest(
        "evals",
        "-k",
        "item",
        "--model=python:app:decide,concurrency=4,price=2",
        "--dg-report=report",
    )
    assert (result.status, result.outcomes) == (0, {"passed": 8}), result
    assert "New spend in this run: $0.016" in result.text
    assert {each["version"] for each in project.decisions()} == {"v7"}


def test_a_coroutine_that_raises_or_hangs_is_shown_and_asked_again_by_reuse(project):
    run = "evals", "-k", "item", "--model=python:app:flaky,timeout=1", "--runxfail"
    raises, hangs = project.pytest(*run).text.split("_ test_item[")[1:]
    assert 'raise KeyError("no such customer")' in raises
    assert ("timed out after 1 s" in hangs, "in wait_for_a_lock" in hangs) == (True, True)
    assert (project.root / "cancelled").exists()

    project.write("mended", "")
    project.write("asked", "")
    assert project.pytest(*run, "--dg-answers=offline").outcomes["failed"] == 2
    assert project.pytest(*run, "--dg-answers=reuse").outcomes == {"passed": 8}
    assert (project.root / "asked").read_text() == "state 1\nstate 2\n"


def test_a_class_gets_its_settings_and_they_are_in_the_stores_key(project):
    run = "evals", "-k", "item", "--dg-report=report"
    assert project.pytest(*run, "--model=python:app:Router,top=0.4").outcomes == {"passed": 8}
    assert {each["confidence"] for each in project.decisions()} == {0.4}
    assert (project.root / "closed").read_text() == "[5, 3]"
    other = project.pytest(*run, "--model=python:app:Router,top=0.5", "--dg-answers=offline")
    assert "no current answer to 8 requests" in other.text


@pytest.mark.parametrize(
    ("model", "status", "message"),
    [
        ("Router,tpo=1", 4, "has no setting 'tpo'. Did you mean 'top'?"),
        ("Absent", 4, "cannot load app:Absent"),
        ("router", 1, "To use a backend, name its class"),
        ("plain,price=2", 1, "it has a price, but its replies do not say how many tokens"),
    ],
)
def test_mistakes_are_named(project, model, status, message):
    result = project.pytest("evals", f"--model=python:app:{model}", "--dg-max-cost=1")
    assert (result.status, message in result.text) == (status, True), result
