"""What is asked, how often, and what happens when the asking stops."""

import re
import signal
import threading
import time

import numpy as np
import pytest

from support.project import KEY, replying
from support.server import Response, first_option
from support.simulated import calibrated

JEV = ("evals", "--model=jev")
STAGES = """
import time

def cheap(state, questions):
    top = 0.7 if int(state.split()[1]) < 16 else 0.4
    return {"team": dict(zip(questions["team"]["criteria"], [top, 0.8 - top, 0.1, 0.1]))}

def paid(state, questions):
    with open("bought", "a") as log:
        log.write(f"{state}\\n")
    time.sleep(0.05)
    return cheap(state, questions)
"""


@pytest.fixture(autouse=True)
def _served_suite(project, server):
    gold = project.add_suite(60)
    project.use(server)
    server.respond = replying(calibrated(gold, 4, np.random.default_rng(0), lead=4))


def test_each_request_is_asked_once_and_every_way_of_running_gives_one_scorecard(project, server):
    def run(*arguments):
        result = project.pytest(*JEV, "--dg-report=report", *arguments)
        assert result.status == 0, result
        return server.take_count(), project.scorecards()[0]["measures"], project.decisions()

    requests, *first = run("--snapshot-update")
    assert requests == 60
    assert run("-n", "2") == (60, *first)
    assert run("-p", "randomly", "--randomly-seed=1") == (60, *first)
    assert run("-m", "demo and gate") == (60, *first)
    assert run("-k", "i007 or regression") == (60, *first)
    assert run("-m", "not gate") == (60, *first)
    assert run("--dg-answers=offline") == (0, *first)


def test_only_selected_items_are_asked_for_and_a_request_holds_no_gold_or_id(project, server):
    result = project.pytest(*JEV, "-k", "i007")
    criteria = dict.fromkeys(["label00", "label01", "label02", "label03"])
    questions = {"team": {"type": "choice", "criteria": criteria}}
    assert server.requests == [{"model": "jev-latest", "state": "state 7", "questions": questions}]
    assert "accuracy" not in result.output


def test_reuse_asks_for_the_rest_and_offline_refuses_to(project, server):
    project.pytest(*JEV, "-k", "i00")
    offline = project.pytest(*JEV, "--dg-answers=offline")
    assert (offline.status, server.take_count()) == (1, 10)
    assert "no current answer to 50 requests" in offline.text
    reuse = project.pytest(*JEV, "--dg-answers=reuse")
    assert server.take_count() == 50
    assert re.search(r"10 stored answers reused, the oldest from [\d: -]+ UTC", reuse.text)


def test_the_concurrency_limit_holds_for_the_whole_run(project, server):
    respond = server.respond
    server.respond = lambda request: time.sleep(0.02) or respond(request)
    project.pytest(*JEV, "--model=jev:other", "--dg-concurrency=3", "-n", "2")
    assert (server.take_count(), server.most_in_flight) == (120, 3)


@pytest.mark.full
def test_workers_ask_a_function_once_for_itself_and_for_its_cascade(project):
    project.write("own.py", STAGES)
    cascade = "--model=cascade,first=python:own:cheap,second=python:own:paid,threshold=0.6"
    project.pytest("evals", "-m", "gate", "--model=python:own:paid", cascade, "-n", "2")
    bought = (project.root / "bought").read_text().splitlines()
    assert (len(bought), len(set(bought))) == (60, 60)


def test_32_requests_are_in_flight_by_default(project, server):
    respond, all_there = server.respond, threading.Event()

    def wait_for_the_others(request):
        if server.in_flight == 32:
            all_there.set()
        all_there.wait(20)
        return respond(request)

    server.respond = wait_for_the_others
    project.pytest(*JEV)
    assert server.most_in_flight == 32


def test_an_outage_stops_one_model_with_one_message_and_keeps_its_answers(project, server, workers):
    project.pytest(*JEV, "--snapshot-update")
    server.take_count()
    respond = server.respond
    spent = Response(402, {"detail": {"error_type": "billing_error", "message": "No credit left"}})
    server.respond = lambda request: respond(request) if len(server.requests) <= 20 else spent
    arguments = (*JEV, "--dg-concurrency=1", "--dg-report=report", *workers)
    project.write(
        "flat.py", "def f(s, q): return {'team': dict.fromkeys(q['team']['criteria'], 0.25)}"
    )

    result = project.pytest(*arguments, "--dg-model=python:flat:f,name=flat")
    assert (result.status, server.take_count()) == (1, 21), result
    assert result.text.count("No credit left") == 1
    assert "run again with --dg-answers=reuse" in result.text
    assert [card["model"] for card in project.scorecards()] == ["flat"]

    server.respond = respond
    assert project.pytest(*arguments, "--dg-answers=reuse").status == 0
    assert server.take_count() == 40


def test_an_outage_is_not_green_even_with_no_gate(project, server):
    result = project.pytest(*JEV, "-m", "not gate", TYPESAFE_API_KEY="")
    assert (result.status, server.requests) == (1, [])
    assert "jev stopped: TYPESAFE_API_KEY is not set" in result.text


def test_progress_shows_running_accuracy_and_ctrl_c_keeps_what_was_answered(
    project, server, workers
):
    respond, released = server.respond, threading.Event()
    server.respond = lambda request: (
        (time.sleep(0.1) if len(server.requests) <= 10 else released.wait(60)) or respond(request)
    )
    with project.start_pytest(*JEV, "--dg-concurrency=1", *workers) as process:
        progress = next(line for line in process.stdout if "so far" in line)
        process.send_signal(signal.SIGINT)
        output = process.stdout.read()
    released.set()
    assert re.fullmatch(r"jev on demo: \d+ of 60 requests, accuracy [01]\.\d{3} so far\n", progress)
    assert process.returncode == 2
    assert "run again with --dg-answers=reuse" in output

    answered = min(server.take_count(), 10)
    server.respond = respond
    project.pytest(*JEV, "--dg-answers=reuse")
    assert 60 - answered <= server.take_count() <= 61 - answered


@pytest.mark.parametrize("status", [200, 400, 401])
def test_the_key_appears_nowhere_even_when_the_server_repeats_it(project, server, status):
    echo = f"bad key {KEY}"
    answers = {"team": {"probabilities": {echo: 1}}}
    body = {"model": echo, "answers": answers} if status == 200 else {"detail": echo}
    server.respond = lambda _: Response(status, body, {"x-typesafe-request-id": KEY})
    result = project.pytest(
        *JEV, "--dg-limit=3", "--showlocals", "--full-trace", "--runxfail", "-vv", "-rA",
        "--log-level=DEBUG", "--dg-report=report", "--junitxml=junit.xml",
    )  # fmt: skip
    assert (result.status, server.headers[0]["Authorization"]) == (1, f"Bearer {KEY}")
    assert "bad key [redacted]" in result.text
    assert KEY not in result.output
    assert not [
        p for p in project.root.rglob("*") if p.is_file() and KEY.encode() in p.read_bytes()
    ]


def test_a_model_that_cannot_take_the_suite_skips_before_any_request(project, server):
    project.add_suite(256, 256)
    result = project.pytest(*JEV, "-rs", "--dg-limit=3")
    assert (result.status, result.outcomes, server.requests) == (1, {"skipped": 4}, [])
    assert "jev: it takes at most 255 options in a choice, and 'team' has 256" in result.text


def test_resuming_fills_no_suite_that_the_run_never_reached_with_older_answers(project, server):
    project.add_suite(10, options=3, name="later")
    server.respond = first_option
    project.pytest(*JEV, "--snapshot-update")
    server.take_count()
    respond = server.respond
    server.respond = lambda each: respond(each) if len(server.requests) <= 5 else Response(402, "")
    assert project.pytest(*JEV, "--dg-concurrency=1").status == 1
    server.take_count()
    server.respond = respond
    project.pytest(*JEV, "--dg-answers=reuse")
    assert server.take_count() == 55 + 10
