"""What is sent to a chat server, what it costs, and what its refusals mean."""

import pytest

from pytest_decisiongate.backends import create_backend
from pytest_decisiongate.core.errors import DecisionGateError, Outage
from pytest_decisiongate.core.question import Question

from support.chat import GOOD, MANY, TEAM, prompt_of, refusal, said
from support.project import KEY
from support.server import Response


def test_a_stated_request_enumerates_the_keys_in_schema_and_prompt(server, ask_chat):
    answer = ask_chat(said(GOOD), state={"z": "é", "a": 1})
    (request,) = server.requests
    assert server.paths == ["/v1/chat/completions"]
    assert "Authorization" not in server.headers[0]
    assert (request["model"], request["temperature"], request["max_tokens"]) == ("m", 0, 4096)
    schema = request["response_format"]["json_schema"]["schema"]
    assert list(schema["properties"]) == schema["required"] == list(TEAM.keys)
    assert schema["additionalProperties"] is False
    for part in ('{"z": "é", "a": 1}', "Which team?", "- billing: Charges\n- access\n", '"other":'):
        assert part in prompt_of(request)
    assert answer.probabilities == {"q": {"billing": 0.7, "access": 0.2, "other": 0.1}}
    assert (answer.version, answer.cost, answer.dropped, answer.truncated) == ("m-1", None, {}, {})


def test_settings_change_what_is_sent_and_the_identity(server, ask_chat, chat):
    settings = {
        "temperature": "none",
        "json_schema": "false",
        "max_tokens_field": "max_completion_tokens",
        "max_tokens": "9000",
        "extra_body": {"reasoning_effort": "low"},
    }
    ask_chat(said(GOOD), **settings)
    del server.requests[0]["messages"]
    assert server.requests == [
        {"model": "m", "max_completion_tokens": 9000, "reasoning_effort": "low"}
    ]
    for name, value in (settings | {"unreadable": "uniform", "readout": "likelihood"}).items():
        assert chat(**{name: value}).identity != chat().identity
    assert chat(concurrency=2).identity == chat().identity


def test_each_question_has_its_own_prompt_and_fails_alone(ask_chat):
    questions = {"q": TEAM, "urgent": Question.noul("Urgent?"), "rude": Question.noul("Rude?")}

    def respond(request):
        if "Rude?" in prompt_of(request):
            return said(None, message={"refusal": "No."})
        return said(GOOD if "team?" in prompt_of(request) else "Yes!")

    answer = ask_chat(respond, questions, input_price=2, output_price=10)
    assert answer.predicted("q") == "billing"
    assert [reason.split(":")[0] for reason in answer.unanswered.values()] == [
        "unreadable",
        "refused",
    ]
    assert (answer.input_tokens, answer.output_tokens) == (300, 30)
    assert answer.cost == pytest.approx(900e-6)

    lenient = ask_chat(respond, questions, unreadable="uniform")
    assert lenient.probabilities["urgent"] == {"false": 0.5, "true": 0.5}
    assert lenient.dropped == {"urgent": ["an unreadable reply, scored as uniform"]}
    assert list(lenient.unanswered) == ["rude"]


@pytest.mark.parametrize(
    ("usage", "cost"),
    [
        ({"prompt_tokens": 100, "completion_tokens": 10, "cost": "0.5"}, 0.5),
        ({"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 200}, 1200e-6),
        ({"prompt_tokens": 100}, None),
        ("none", None),
    ],
)
def test_a_cost_is_whole_or_absent(ask_chat, usage, cost):
    assert ask_chat(said(GOOD, usage), input_price=2, output_price=10).cost == cost


def test_vercels_cost_is_read(ask_chat):
    billed = {"provider_metadata": {"gateway": {"cost": "0.25"}}}
    assert ask_chat(said(GOOD, message=billed)).cost == 0.25


@pytest.mark.parametrize(
    ("response", "remedy"),
    [
        (refusal("'max_tokens' is not supported with this model."), "set max_tokens_field"),
        (refusal("This model's maximum context length is 2048 tokens."), "Lower max_tokens"),
        (refusal("'temperature' does not support 0 with this model."), "Set temperature=none"),
        (refusal("'response_format' of type 'json_schema' is invalid"), "Set json_schema=false"),
        (refusal("failed to parse grammar", 500), "Set json_schema=false"),
        (refusal("Invalid value for 'top_logprobs': must be 5 or less"), "Lower top_logprobs"),
        (refusal("You are not allowed to request logprobs", 403), "Set readout=stated"),
        (refusal("'logprobs' is not supported with this model."), 'reasoning_effort = "none"'),
        (refusal("Please try again with higher max_tokens."), r"max_tokens\. Raise max_tokens"),
        (refusal("credit_balance_exhausted", 429), "Add credit"),
        (refusal("Bad request"), "even a tiny request, and refused: HTTP 400: Bad request"),
        (Response(200, "<html>"), "a web page.*Check base_url"),
    ],
)
def test_a_refused_setting_is_an_outage_that_names_it(ask_chat, response, remedy):
    with pytest.raises(Outage, match=remedy):
        ask_chat(response)


def test_a_refused_schema_for_top_lists_is_an_outage_though_others_work(ask_chat):
    def respond(request):
        return refusal("schema: minItems") if "minItems" in str(request) else said(GOOD)

    with pytest.raises(Outage, match="json_schema=false"):
        ask_chat(respond, {"q": TEAM, "many": MANY})


@pytest.mark.parametrize(
    ("response", "reason"),
    [
        (refusal("'max_tokens' is too large for this prompt"), "HTTP 400: 'max_tokens' is too"),
        (Response(body={"choices": []}), "no choices in the reply"),
    ],
)
def test_one_items_refusal_is_never_uniform_and_costs_one_probe(server, ask_chat, response, reason):
    answer = ask_chat(
        lambda request: response if "charged" in prompt_of(request) else said(GOOD),
        {"q": TEAM, "again": TEAM},
        unreadable="uniform",
    )
    assert answer.unanswered["q"].startswith(f"refused: {reason}")
    assert len(server.requests) == 3


def test_the_key_is_sent_and_never_shown(server, ask_chat, monkeypatch):
    monkeypatch.setenv("CHAT_API_KEY", KEY)
    with pytest.raises(Outage, match="Set CHAT_API_KEY") as raised:
        ask_chat(refusal(f"Incorrect key {KEY}", 401))
    assert server.headers[0]["Authorization"] == f"Bearer {KEY}"
    assert KEY not in str(raised.value)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"input_price": 1}, "both input_price and output_price"),
        ({"extra_body": {"temperature": 1}}, "cannot hold 'temperature'"),
        ({"readout": "logits"}, "'stated' or 'likelihood'"),
    ],
)
def test_bad_settings(chat, settings, message):
    with pytest.raises(DecisionGateError, match=message):
        chat(**settings)


def test_there_is_no_default_address():
    with pytest.raises(DecisionGateError, match="needs `base_url`"):
        create_backend("chat", {"model": "m"}, None)


def test_the_scorecard_gives_the_rate_of_unreadable_replies_under_either_rule(server, project):
    project.add_suite(size=12, options=2)
    server.respond = lambda request: said(
        f"Sorry: {prompt_of(request)[:15]}"
        if "state 1" in prompt_of(request)
        else '{"label00": 0.8, "label01": 0.2}'
    )
    spec = f"--model=chat:m,base_url={server.url}"
    result = project.pytest("evals", spec, f"{spec},unreadable=uniform,name=lenient")
    assert "3 unanswered: unreadable: the reply is not one JSON object" in result.text
    assert "3 decisions had an unreadable reply, scored" in result.text
