import itertools
import json
import math
import time
from concurrent.futures import ThreadPoolExecutor
from email.utils import formatdate

import numpy as np
import pytest

from pytest_decisiongate.backends import create_backend
from pytest_decisiongate.backends.http_errors import retry_hint
from pytest_decisiongate.core.answer import Answer
from pytest_decisiongate.core.backend import Request
from pytest_decisiongate.core.errors import DecisionGateError, Outage, Unsupported
from pytest_decisiongate.core.question import Question

from support.project import KEY, NO_NETWORK
from support.server import HangUp, Response, first_option

QUESTIONS = {"q": Question.choice("Which?", {"b": "Bee", "a": None})}
TOO_LONG = {"detail": {"error_type": "max_tokens_exceeded"}}


def ask(backend, state="text"):
    return Answer.read(backend.answer([Request(state, QUESTIONS)])[0], QUESTIONS)


def in_turn(server, *responses):
    remaining = iter(responses)
    server.respond = lambda request: next(remaining, None) or first_option(request)


def test_the_request_has_three_members_in_the_users_order(server, jev):
    answer = ask(jev(), {"z": "é", "a": [1]})
    (request,), (headers,) = server.requests, server.headers
    assert list(request) == ["model", "state", "questions"]
    assert (request["model"], list(request["state"].items())) == (
        "jev-latest",
        [("z", "é"), ("a", [1])],
    )
    assert list(request["questions"]["q"]["criteria"].items()) == [("b", "Bee"), ("a", None)]
    assert server.paths == ["/v1/systemone"]
    assert headers["Authorization"] == f"Bearer {KEY}"
    assert headers["Content-Type"] == headers["Accept"] == "application/json"
    assert answer.probabilities == {"q": {"b": 1, "a": 0}}
    assert (answer.version, answer.input_tokens) == ("simulated-1", 1000)


def test_a_numpy_string_is_sent_as_text(server, jev):
    text = np.str_("two words")
    backend = jev()
    ask(backend, text)
    ask(backend, {text: [text]})
    assert [each["state"] for each in server.requests] == [
        "two words",
        {"two words": ["two words"]},
    ]


@pytest.mark.parametrize("number", [math.nan, math.inf])
def test_a_number_that_json_lacks_is_not_sent_as_something_else(server, jev, number):
    with pytest.raises(ValueError, match="not JSON compliant"):
        ask(jev(), {"amount": number})
    assert not server.requests


def test_another_server_is_not_sent_the_typesafe_key(server, jev):
    backend = create_backend("systemone", {"model": "m", "base_url": f"{server.url}/v1/"}, None)
    assert ask(backend).cost is None
    backend.close()
    assert ("Authorization" in server.headers[0], server.paths) == (False, ["/v1/systemone"])


def test_long_context_is_asked_for_by_header(server, jev):
    ask(jev(long_context="true"))
    assert server.headers[0]["TypeSafe-Danger-Zone-Long-Context"] == "true"


@pytest.mark.parametrize(
    ("answer", "predicted", "reason"),
    [
        ({"choice": "a", "probabilities": {"b": 0.5, "a": 0.49}}, "b", None),
        (
            {"choice": "a", "probabilities": {"b": 0.7, "a": 0.3}},
            None,
            "not the option with the top",
        ),
        ({"choice": "a", "probabilities": {"a": 0.5, "b": 0.5}}, "b", None),
        ({"type": "refusal"}, None, "refused: the model declined"),
        ({"type": "choice", "choice": "a"}, None, "expected a probability for each option"),
        ("a", None, "not an object"),
    ],
)
def test_answer_shapes(server, jev, answer, predicted, reason):
    in_turn(server, Response(body={"answers": {"q": answer}, "usage": {"cost": "0"}}))
    result = ask(jev())
    assert (result.predicted("q"), result.cost) == (predicted, 0)
    assert reason is None or reason in result.unanswered["q"]


@pytest.mark.parametrize("answers", [{}, {"unsafe": {"type": "noul"}}, {"unsafe": {"noul": None}}])
def test_a_missing_yes_or_no_is_not_a_no(server, jev, answers):
    questions = {"unsafe": Question.noul("Is it unsafe?")}
    in_turn(server, Response(body={"answers": answers}))
    answer = Answer.read(jev().answer([Request("text", questions)])[0], questions)
    assert (list(answer.unanswered), answer.probabilities) == (["unsafe"], {})


@pytest.mark.parametrize(
    ("status", "body", "reason"),
    [
        (400, TOO_LONG, "HTTP 400: max_tokens_exceeded"),
        (400, {"detail": "Too many options"}, "HTTP 400: Too many options"),
        (400, {"message": "too long for this model", "error_type": "x"}, "too long for this model"),
        (400, {"error": {"message": "Provider error", "metadata": {"raw": "why"}}}, "error: why"),
        (400, {"error": {"message": json.dumps(TOO_LONG)}}, "max_tokens_exceeded"),
        (400, {"errors": [{"code": 5006, "message": "Bad input"}]}, "HTTP 400: Bad input"),
        (400, {"error": "state too long"}, "HTTP 400: state too long"),
        (403, "<!DOCTYPE html><p>Blocked", "HTTP 403: a web page"),
        (413, "", "HTTP 413: no message"),
        (
            422,
            {"detail": [{"loc": ["body", "state"], "msg": "Bad", "input": "private"}]},
            "body.state: Bad",
        ),
        (200, "<html>", "unreadable: the reply is not JSON"),
        (200, {"message": "Timed out"}, "no answers in the reply: Timed out"),
        (200, "[" * 100_000, "unreadable"),
        (200, " " * (16 * 2**20 + 1), "over 16 MB"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_one_items_failure_is_unanswered_and_not_retried(server, jev, status, body, reason):
    in_turn(server, Response(status, body))
    backend = jev()
    unanswered = ask(backend).unanswered["q"]
    assert reason in unanswered
    assert "private" not in unanswered
    assert ask(backend).predicted("q") == "b"
    assert [each["state"] for each in server.requests].count("text") == 2


@pytest.mark.parametrize(
    ("status", "body", "message"),
    [
        (
            401,
            {"detail": {"error_type": "authentication_error", "message": "No."}},
            "Set TYPESAFE_API_KEY",
        ),
        (403, {"detail": {"error_type": "authentication_error"}}, "Set TYPESAFE_API_KEY"),
        (402, {"detail": {"error_type": "billing_error", "message": "Spent"}}, "Spent.*Add credit"),
        (429, {"error": {"code": "credit_balance_exhausted"}}, "Add credit"),
        (
            400,
            {"detail": {"error_type": "api_usage_error", "message": "Unknown model: x"}},
            "model's name",
        ),
        (404, {"error": "model 'nimble' not found"}, "model's name"),
        (404, "<html>", "Check the base URL"),
        (415, "", "Check the base URL"),
        (501, "", "Check the base URL"),
        (307, "", "Check the base URL"),
    ],
)
def test_an_outage_is_not_retried_and_quotes_the_request_id(server, jev, status, body, message):
    server.respond = lambda _: Response(status, body, {"x-typesafe-request-id": "req_7"})
    backend = jev()
    for _ in range(2):
        with pytest.raises(Outage, match=message) as raised:
            ask(backend)
        assert "req_7" in str(raised.value)
    assert [each["state"] for each in server.requests].count("text") == 1


def test_passing_faults_are_retried_with_doubling_waits(server, jev, waits):
    in_turn(server, *(Response(status, "") for status in (408, 500, 503, 529)))
    assert ask(jev()).predicted("q") == "b"
    assert [headers["X-TypeSafe-Retry-Count"] for headers in server.headers] == [None, *"1234"]
    assert all(
        0.75 * most <= wait <= most for wait, most in zip(waits, (0.5, 1, 2, 4), strict=True)
    )


def test_a_servers_hint_replaces_the_wait(server, jev, waits):
    in_turn(server, Response(503, "", {"retry-after": "7"}))
    ask(jev())
    assert waits == [7]


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"retry-after-ms": "250", "retry-after": "9"}, 0.25),
        ({"retry-after-ms": "soon", "retry-after": "1.5"}, 1.5),
        ({"retry-after": "-1"}, None),
        ({"retry-after": "nan"}, None),
        ({"retry-after": "later"}, None),
        ({}, None),
    ],
)
def test_retry_hints(headers, seconds):
    assert retry_hint(headers) == seconds


def test_a_retry_hint_may_be_a_date(monkeypatch):
    monkeypatch.setattr(time, "time", lambda: 1_000_000)
    assert retry_hint({"retry-after": formatdate(1_000_030, usegmt=True)}) == 30


def test_a_hint_past_our_patience_stops_at_once(server, jev):
    in_turn(server, Response(429, "", {"retry-after": "3600"}))
    with pytest.raises(Outage, match="asks us to wait 3600 seconds"):
        ask(jev())


def test_a_rate_limit_that_never_lifts_is_an_outage(server, jev):
    server.respond = lambda _: Response(429, "", {"retry-after": "0"})
    with pytest.raises(Outage, match="HTTP 429"):
        ask(jev(max_wait=0.2))


def test_concurrency_backs_off_to_what_the_server_takes(server, jev):
    limited = itertools.count()

    def respond(request):
        if server.in_flight > 3:
            next(limited)
            return Response(429, "", {"retry-after-ms": "1"})
        time.sleep(0.01)
        return first_option(request)

    server.respond, backend = respond, jev()
    with ThreadPoolExecutor(backend.concurrency) as pool:
        answers = list(pool.map(lambda _: ask(backend), range(200)))
    assert backend.concurrency == 32
    assert not any(answer.unanswered for answer in answers)
    assert 0 < next(limited) < 150


@pytest.mark.parametrize("fault", ["500", "hang up", "silence"])
def test_a_fault_that_is_permanent_for_one_item_is_no_outage(server, jev, fault):
    def respond(request):
        if request["state"] != "poison":
            return first_option(request)
        if fault == "hang up":
            raise HangUp
        time.sleep(1.5 if fault == "silence" else 0)
        return Response(500, "")

    server.respond, backend = respond, jev(retries=0, timeout=1)
    assert ask(backend, "poison").unanswered["q"].startswith("refused: ")


def test_a_server_that_goes_down_and_stays_down_is_an_outage(server, jev):
    backend = jev()
    ask(backend)
    server.respond = lambda _: Response(503, "")
    with pytest.raises(Outage, match="keeps failing: HTTP 503"):
        ask(backend, "other")


def test_an_address_where_nothing_listens_is_an_outage(jev):
    with pytest.raises(Outage, match=r"refused.*Check the address"):
        ask(jev(base_url=NO_NETWORK))


@pytest.mark.parametrize("key", ["", "  ", "two words", "line\nbreak", "clé"])
def test_a_missing_or_mangled_key_is_never_sent_or_shown(server, jev, monkeypatch, key):
    monkeypatch.setenv("TYPESAFE_API_KEY", key)
    with pytest.raises(Outage, match=r"^TYPESAFE_API_KEY (is not set|holds spaces)") as raised:
        ask(jev())
    assert not server.requests
    assert not key.strip() or key not in str(raised.value)


@pytest.mark.parametrize(
    "settings",
    [
        {"base_url": "http://user:hunter2@127.0.0.1"},
        {"base_url": "http://127.0.0.1?key=hunter2"},
        {"base_url": "hunter2"},
        {"api_key_env": "hunter2"},
    ],
)
def test_a_secret_in_a_setting_is_refused_and_not_shown(jev, settings):
    with pytest.raises(DecisionGateError) as raised:
        jev(**settings)
    assert "hunter2" not in str(raised.value)


def test_jevs_limits_are_known_before_a_request(jev):
    jev().check("q", Question.choice(None, dict.fromkeys(map(str, range(255)))))
    with pytest.raises(Unsupported, match="at most 10 options in a score, and 'q' has 11"):
        jev().check("q", Question.score(None, dict.fromkeys(map(str, range(11)))))


@pytest.mark.parametrize(
    ("members", "truncated"),
    [
        ({"truncated": False, "usage": {"truncated": False, "truncated_questions": []}}, {}),
        ({"truncated": True}, {"q": ["state"], "r": ["state"]}),
        ({"usage": {"truncated": True}}, {"q": ["state"], "r": ["state"]}),
        ({"usage": {"truncated": True, "truncated_questions": ["r"]}}, {"r": ["state"]}),
        (
            {"usage": {"truncated_questions": ["q"], "options": {"q": {"distinct": 1}}}},
            {"q": ["state", "options"]},
        ),
        ({"usage": {"truncated": {}, "truncated_questions": "q", "options": 2}}, {}),
    ],
)
def test_the_cuts_that_a_server_reports_are_recorded(server, jev, members, truncated):
    server.respond = lambda request: Response(body=first_option(request).body | members)
    (reply,) = jev().answer([Request("text", dict.fromkeys("qr", QUESTIONS["q"]))])
    assert reply.truncated == truncated


@pytest.mark.parametrize(("model", "version"), [("laya-rl-agent", "english"), ("v2", "v2")])
def test_routing_names_the_version_only_where_the_model_does_not(server, jev, model, version):
    members = {"model": model, "routing": {"model": "english"}}
    server.respond = lambda request: Response(body=first_option(request).body | members)
    assert ask(jev()).version == version


def test_cloudflare_nests_the_request_and_the_reply_of_another_makers_model(server, jev):
    server.respond = lambda request: Response(
        body={"result": {"state": "Completed", "result": first_option(request["input"]).body}}
    )
    answer = ask(jev(model="typesafe/jev", dialect="cloudflare"))
    assert (answer.predicted("q"), answer.input_tokens, server.paths) == ("b", 1000, ["/ai/run"])
    assert list(server.requests[0]) == ["model", "input"]


def test_cloudflares_own_models_have_a_route_each(server, jev):
    server.respond = lambda request: Response(body={"result": first_option(request).body})
    assert ask(jev(model="@cf/cloudflare/clef", dialect="cloudflare")).predicted("q") == "b"
    assert (server.paths, server.requests[0]["model"]) == (["/ai/run/@cf/cloudflare/clef"], "clef")


def test_the_sdks_variable_pins_the_model(server, jev, monkeypatch):
    for pinned in ("jev-1.13.0", " "):
        monkeypatch.setenv("TYPESAFE_DEFAULT_MODEL", pinned)
        ask(jev())
        ask(jev(model="jev-preview"))
    asked = [request["model"] for request in server.requests]
    assert asked == ["jev-1.13.0", "jev-preview", "jev-latest", "jev-preview"]


def test_vercels_cost_is_read(server, jev):
    billed = {"provider_metadata": {"gateway": {"cost": "0.00002"}}}
    server.respond = lambda request: Response(body=first_option(request).body | billed)
    assert ask(jev()).cost == 0.00002


@pytest.mark.parametrize(
    ("card", "version"),
    [
        (
            {"run": "runs/a", "release_date": "2026-10-01", "temperature": 1.5},
            "runs/a, release_date 2026-10-01, temperature 1.5",
        ),
        ({"release_date": "2026-10-01"}, "kev-latest"),
        ({"run": 7}, "kev-latest"),
        (None, "kev-latest"),
    ],
)
def test_an_echoed_alias_gives_way_to_the_listed_checkpoint(server, jev, card, version):
    if card:
        server.pages["/v1/models"] = Response(body={"models": [{"name": "kev-latest"} | card]})
    server.respond = lambda each: Response(body=first_option(each).body | {"model": each["model"]})
    backend = jev(model="kev-latest")
    assert ask(backend).version == version
    server.pages.clear()
    assert ask(backend).version == version
