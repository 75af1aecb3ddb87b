"""Real services' faults, by kind: of one item, passing, or of the account."""

import pytest

from pytest_decisiongate.backends.http import STREAK
from pytest_decisiongate.core.backend import Request
from pytest_decisiongate.core.errors import Outage
from pytest_decisiongate.core.question import Question

from support.chat import GOOD, TEAM, refusal, said
from support.server import Response, first_option
from support.services import FLAGGED, NO_CREDIT, PROVIDER_DOWN

TOO_LARGE = "Request too large for m on tokens per min (TPM): Limit 30000, Requested 37313."


@pytest.fixture(params=["jev", "chat"])
def model(request, server, waits):
    """Starts a model whose server answers unless `fault`, given a request's text, has a reply."""

    def start(fault, **settings):
        answer = first_option if request.param == "jev" else lambda _: said(GOOD)
        server.respond = lambda each: fault(str(each)) or answer(each)
        backend = request.getfixturevalue(request.param)(retries=2, **settings)
        return lambda state: backend.answer([Request(state, {"q": TEAM})])[0]

    return start


@pytest.mark.parametrize(
    ("response", "ask_again"),
    [
        (refusal("This model's maximum context length is 8192 tokens."), False),
        (refusal("prompt is too long: 210000 tokens > 200000 maximum"), False),
        (Response(400, {"detail": {"error_type": "max_tokens_exceeded"}}), False),
        (Response(413, ""), False),
        (FLAGGED, True),
        (refusal(TOO_LARGE, 429), True),
        (refusal(TOO_LARGE, 413), True),
        (refusal("Words that nobody has seen", 429), True),
        (refusal("Cannot read 'your credit balance is too low'"), True),
        (refusal("The provider took too long to respond"), True),
        (refusal("Unavailable for legal reasons", 451), True),
        (Response(403, "<html>Blocked"), True),
        (Response(413, "<html>nginx"), True),
        (Response(500, ""), True),
        (Response(200, "<html>"), True),
        (PROVIDER_DOWN, True),
    ],
    ids=lambda value: str(value)[9:60],
)
def test_one_items_fault_refuses_only_it(model, response, ask_again):
    ask = model(lambda text: "poison" in text and response, max_wait=0.01)
    refused, answered = ask("poison"), ask("fine")
    assert (list(refused.unanswered), refused.ask_again) == (["q"], ask_again)
    assert (list(answered.probabilities), answered.ask_again) == (["q"], False)
    assert "poison" not in refused.unanswered["q"]


def test_a_request_that_no_minute_has_room_for_is_not_waited_out(server, model):
    ask = model(lambda text: "poison" in text and refusal(TOO_LARGE, 429))
    ask("fine")
    assert "Requested 37313" in ask("poison").unanswered["q"]
    assert len(server.requests) == 2


@pytest.mark.parametrize(
    "response",
    [
        PROVIDER_DOWN,
        Response(body={"error": {"code": 429, "message": "Rate limited upstream"}}),
        Response(body={"error": "upstream reset"}),
        said("{", finish_reason="error", error={"code": 502, "message": "Provider disconnected"}),
        said("{", finish_reason="error"),
        said("", finish_reason="abort"),
        said("{", finish_reason="insufficient_system_resource"),
        Response(body=said("").body | PROVIDER_DOWN.body),
        Response(200, "\n  \n"),
        refusal("Conflict", 409),
        refusal("Capacity exceeded", 498),
        Response(402, {"error": {"message": "Retry when requests settle"}}, {"Retry-After": "0"}),
        Response(402, {"error": {"metadata": {"limit_source": "openrouter_in_flight_budget"}}}),
    ],
)
def test_a_passing_fault_is_retried(server, model, response):
    reply = model(lambda _: len(server.requests) == 1 and response)("fine")
    assert (list(reply.probabilities), len(server.requests)) == (["q"], 2)


def test_an_answer_that_mentions_an_error_is_an_answer(ask_chat):
    question = Question.choice("Which?", {"error": None, "fine": None})
    reply = said('{"error": 0.9, "fine": 0.1}', error=None)
    reply.body["error"] = None
    assert ask_chat(reply, question).predicted("q") == "error"


@pytest.mark.parametrize("answered_first", [False, True])
@pytest.mark.parametrize(
    ("response", "remedy"),
    [
        (NO_CREDIT, "Add credit"),
        (refusal("Konto gesperrt"), "and the account"),
        (refusal("Budget limit exceeded (weekly limit).", 403), "Add credit"),
        (Response(400, [{"error": {"message": "API key not valid."}}]), "to a valid key"),
        (Response(body={"error": {"code": 402, "message": "Insufficient"}}), "Add credit"),
        (Response(body={"message": "Please top up"}), "and the account"),
    ],
)
def test_an_accounts_fault_stops_at_the_first_refusal(
    server, model, response, remedy, answered_first
):
    ask = model(lambda _: len(server.requests) > answered_first and response)
    if answered_first:
        ask("fine")
    with pytest.raises(Outage, match=remedy):
        ask("next")


@pytest.mark.parametrize("response", [refusal("Denied"), Response(403, "<html>Blocked")])
def test_words_that_refused_one_item_stop_the_run_once_they_refuse_all(model, response):
    spent, refused = [], []
    ask = model(lambda text: (spent or "poison" in text) and response)
    ask("fine")
    ask("poison")
    ask("fine")
    spent.append(True)
    with pytest.raises(Outage, match="a request that it had answered"):
        refused.extend(ask(f"item {n}") for n in range(100))
    assert [reply.ask_again for reply in refused] == [True] * (STREAK - 1)


def test_a_streak_of_real_refusals_costs_few_requests(server, model):
    ask = model(lambda text: "poison" in text and refusal(f"Denied, id {len(server.requests)}"))
    ask("fine")
    assert all(ask(f"poison {n}").unanswered for n in range(2 * STREAK))
    assert len(server.requests) == 1 + 2 * STREAK + 2


def test_a_models_own_refusal_is_kept_and_a_filters_is_not(server, chat):
    replies = [said(None, message={"refusal": "No."}), said(None, finish_reason="content_filter")]
    server.respond = lambda _: replies.pop(0)
    own, filtered = chat().answer([Request("text", {"q": TEAM})] * 2)
    assert (own.ask_again, filtered.ask_again) == (False, True)
    assert "content filter" in filtered.unanswered["q"]


def at_most_26_options(request):
    if any(len(each.get("criteria", "")) > 26 for each in request["questions"].values()):
        return refusal("a choice takes at most 26 options")
    return first_option(request)


def test_questions_past_a_servers_limits_stop_the_run_and_name_the_setting(server, jev):
    server.respond = at_most_26_options
    questions = {"q": Question.choice("Which?", dict.fromkeys(map(str, range(27))))}
    with pytest.raises(Outage, match=r"at most 26 options.*up to 27 options.*set max_options"):
        jev().answer([Request(f"item {n}", questions) for n in range(100)])
    assert len(server.requests) < 2 * STREAK


def test_items_with_questions_of_their_own_are_refused_one_by_one(server, jev):
    server.respond, options = at_most_26_options, dict.fromkeys(map(str, range(27)))
    requests = [Request("a", {"q": Question.choice(f"{n}?", options)}) for n in range(2 * STREAK)]
    assert all(reply.unanswered for reply in jev().answer(requests))
