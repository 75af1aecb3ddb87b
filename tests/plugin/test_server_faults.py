"""A server's faults cost only the items that it never answers, and nothing is bought twice."""

import itertools
import time
from collections import Counter

import pytest

from support.faults import assert_told_once
from support.limits import FixedWindow, Limited, TokenBucket
from support.server import HangUp, Reset, Response, first_option

pytestmark = pytest.mark.full

OK = b"HTTP/1.1 200 OK\r\n"
SIZE = 40


@pytest.fixture
def paid(project, server):
    project.add_suite(SIZE)
    project.use(server)
    return project


def number_of(request):
    return int(request["state"].split()[-1]) if request["state"].startswith("state") else -1


def unanswered(project):
    return {each["id"]: each["unanswered"] for each in project.decisions() if each["unanswered"]}


def test_a_hostile_server_costs_only_the_items_that_it_never_answers(project, server):
    project.add_suite(120)
    project.use(server)
    seen, bought = set(), []

    def respond(request):
        number = number_of(request)
        first_time = number not in seen
        seen.add(number)
        if number == 7:
            return Response(403, "<html>Blocked</html>")
        if number == 8:
            return Response(500, {"detail": "internal"}, {"retry-after": "0"})
        if number == 9:
            return Response(200, " " * 17 * 2**20)
        if first_time and number % 10 in (1, 3):
            raise HangUp if number % 10 == 1 else Reset
        if first_time and number % 10 == 5:
            return iter([OK + b'Content-Length: 500\r\n\r\n{"answers": {'])
        if first_time and number % 2 == 0:
            return Response(429 if number % 4 else 529, {"detail": "busy"}, {"retry-after": "0"})
        bought.append(number)
        reply = first_option(request)
        reply.body["model"] = "jev-1" if number < 60 else "jev-2"
        return reply

    server.respond = respond
    result = project.pytest("evals", "--model=jev", "--dg-report=report")
    assert result.status == 0, result
    assert list(unanswered(project)) == ["i007", "i008", "i009"]
    for reason in ("HTTP 403: a web page", "HTTP 500: internal", "the reply is over 16 MB"):
        assert result.text.count(reason) == 1, result
    assert "answered by jev-1 and jev-2" in result.text
    # Two requests tell item 8's fault from an outage.
    assert len(bought) <= len(set(bought)) + 2


def dripping(start, drop):
    """It ends after a minute, so that a client which waits for ever fails the test instead."""
    yield start
    for _ in range(600):
        time.sleep(0.1)
        yield drop


@pytest.mark.parametrize(
    ("start", "drop"),
    [
        pytest.param(OK + b"Transfer-Encoding: chunked\r\n\r\n", b"1\r\n \r\n", id="body"),
        pytest.param(OK + b"X-Padding: ", b"a", id="headers"),
    ],
)
def test_a_reply_that_never_ends_is_given_up(paid, server, start, drop):
    outlasted = []

    def never_ending():
        yield from dripping(start, drop)
        outlasted.append(True)

    server.respond = lambda each: never_ending() if number_of(each) == 7 else first_option(each)
    # One at a time, so that a busy machine makes no other request time out.
    model = "--model=jev,timeout=1.5,retries=0,concurrency=1"
    result = paid.pytest("evals", model, "--dg-report=report")
    assert (result.status, list(unanswered(paid)), outlasted) == (0, ["i007"], []), result
    assert result.text.count("1 unanswered: refused:") == 1, result


def test_a_flood_that_never_ends_is_cut_off(paid, server):
    sent = itertools.count()

    def flood():
        yield OK + b"Connection: close\r\n\r\n"
        while next(sent) < 200:
            yield b" " * 2**20

    server.respond = lambda each: flood() if number_of(each) == 7 else first_option(each)
    result = paid.pytest("evals", "--model=jev", "--dg-report=report")
    assert (result.status, list(unanswered(paid))) == (0, ["i007"]), result
    assert (result.text.count("over 16 MB"), next(sent) < 100) == (1, True)


def overloaded(_):
    return Response(529, {"detail": {"error_type": "system_overloaded"}}, {"retry-after": "0"})


def resetting(_):
    raise Reset


@pytest.mark.parametrize(
    ("fault", "message"),
    [(overloaded, "HTTP 529: system_overloaded"), (resetting, "Check the address")],
)
def test_a_fault_that_stays_is_an_outage_and_the_run_continues_later(paid, server, fault, message):
    bought, enough = [], 15

    def respond(request):
        if len(bought) == enough:
            return fault(request)
        bought.append(request["state"])
        return first_option(request)

    server.respond = respond
    update = ("evals", "--model=jev,retries=1,concurrency=1", "--snapshot-update")
    result = paid.pytest(*update)
    assert_told_once(result, message)
    assert ("--dg-answers=reuse" in result.text, paid.baselines()) == (True, {})

    enough = None
    assert paid.pytest(*update, "--dg-answers=reuse").status == 0
    assert Counter(Counter(bought).values()) == {1: SIZE}


@pytest.mark.parametrize(
    ("limit", "hints"), [(TokenBucket(5), False), (FixedWindow(), True)], ids=str
)
def test_a_rate_limit_loses_no_item_and_buys_none_twice(paid, server, limit, hints):
    server.respond = limited = Limited(limit, hints)
    # The first reply is a rate limit, however slowly the run asks.
    while not limit.wait(0):
        pass
    result = paid.pytest("evals", "--model=jev", "--dg-report=report")
    assert (result.status, unanswered(paid), limited.turned_away > 0) == (0, {}, True), result
    assert Counter(Counter(limited.answered).values()) == {1: SIZE}
