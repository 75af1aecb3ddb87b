"""The real Pydantic AI, with a loopback server that answers as each provider's SDK describes."""

import re
import sys

import pytest

from pytest_decisiongate.backends import create_backend
from pytest_decisiongate.core.answer import Answer
from pytest_decisiongate.core.backend import Request
from pytest_decisiongate.core.errors import DecisionGateError, Outage, Unsupported
from pytest_decisiongate.core.question import Question

from support.project import KEY
from support.server import Response

pytestmark = pytest.mark.full

QUESTIONS = {
    "the team": Question.choice(
        "Which?", {"access": "password", "billing": "refund"}, neutral=True
    ),
    "urgent": Question.noul("Urgent?", "never", "refund today"),
    "mood": Question.score("How upset?", {"calm": "thanks", "tense": "refund", "angry": "shame"}),
}
REQUEST = Request("A refund, today", QUESTIONS)
MODELS = {
    "openai": "gpt-6-luna",
    "google": "gemini-decision-2",
    "cloudflare": "@cf/cloudflare/clef",
    "openrouter": "typesafe/jev-1.14",
}


def chances(state, texts):
    """Favours the texts that share words with the state."""
    words = set(re.findall(r"\w+", str(state).lower()))
    weights = [4 ** len(words & set(re.findall(r"\w+", str(text).lower()))) for text in texts]
    return [round(weight / sum(weights), 8) for weight in weights]


def answer_to(state, kind, instructions, options):
    if kind == "noul":
        return {"type": kind, "noul": chances(state, ["", (instructions, options)])[1]}
    texts = [f"{key} {text}" for key, text in options.items()]
    values = dict(zip(options, chances(state, texts), strict=True))
    pick = max(values, key=values.get)
    if kind == "score":
        pick = round(sum(int(level) * value for level, value in values.items()), 4)
    return {
        "type": kind,
        kind: pick,
        "confidence": 0.5,
        "probabilities": dict(reversed(values.items())),
    }


def openai(request):
    answers = []
    for each in request["questions"]:
        kind, listed = each["type"], each.get("choices") or each.get("levels") or []
        options = {o.get("value", o.get("label")): o.get("description") for o in listed}
        asked = kind.replace("predicate", "noul"), each["instructions"], options
        answer = answer_to(request["input"], *asked) | {"type": kind, "name": each["name"]}
        if kind == "predicate":
            answer["probability"] = answer.pop("noul")
        else:
            answer["probabilities"] = [
                {"probability": p}
                | ({"value": k} if kind == "choice" else {"value": int(k), "label": k})
                for k, p in answer["probabilities"].items()
            ]
        answers.append(answer)
    usage = {"input_tokens": 1000, "output_tokens": 0, "total_tokens": 1000}
    usage["input_tokens_details"] = {"cached_tokens": 0, "cache_write_tokens": 0}
    usage["output_tokens_details"] = {"reasoning_tokens": 0}
    return Response(body={"model": "gpt-6-luna-1", "answers": answers, "usage": usage})


def by_name(request):
    """The other three differ only in what is around the answers."""
    answers = {}
    for name, each in request["questions"].items():
        options = each.get("criteria", {})
        if isinstance(options, list):
            options = {str(n): text for n, text in enumerate(options)}
        state = request.get("state", request.get("input"))
        answers[name] = answer_to(state, each["type"], each["instructions"], options)
    usage = {"input_tokens": 1000, "total_input_tokens": 1000, "output_tokens": 0, "cost": 0.5}
    body = {"model": "m-1", "answers": answers, "usage": usage}
    return Response(body={"result": body} if request["model"] == "clef" else body)


def error(status, message, **members):
    return Response(status, {"error": {"message": message, **members}})


def declined(request):
    response = openai(request)
    response.body["answers"][0] = {"type": "refusal", "name": request["questions"][0]["name"]}
    return response


@pytest.fixture
def decisions(server, monkeypatch, waits):
    monkeypatch.setenv("MY_VALUE", KEY)
    backends = []

    def make(provider="openai", **settings):
        server.respond = openai if provider == "openai" else by_name
        defaults = {"model": MODELS[provider], "base_url": server.url, "api_key_env": "MY_VALUE"}
        backends.append(
            create_backend("decisions", defaults | {"provider": provider} | settings, None)
        )
        return backends[-1]

    yield make
    for backend in backends:
        backend.close()


@pytest.mark.parametrize(
    ("provider", "path", "version"),
    [
        ("openai", "/decisions", "gpt-6-luna-1"),
        ("google", "/v1beta/decisions", "gemini-decision-2"),
        ("cloudflare", "/ai/run/@cf/cloudflare/clef", "m-1"),
        ("openrouter", "/systemone", "m-1"),
    ],
)
def test_each_provider_answers_each_type(decisions, server, provider, path, version):
    backend = decisions(provider, headers="x-team=support")
    answer = Answer.read(backend.answer([REQUEST])[0], QUESTIONS)
    assert answer.probabilities == {
        "the team": pytest.approx({"access": 0.2, "billing": 0.8}),
        "urgent": pytest.approx({"false": 1 / 17, "true": 16 / 17}),
        "mood": pytest.approx({"calm": 1 / 6, "tense": 4 / 6, "angry": 1 / 6}),
    }
    assert (answer.version, answer.input_tokens, server.paths) == (version, 1000, [path])
    sent = [server.headers[0][name] for name in ("authorization", "x-goog-api-key", "x-team")]
    assert sent == [*((None, KEY) if provider == "google" else (f"Bearer {KEY}", None)), "support"]
    assert backend.identity["url"] == server.url + path


def test_a_stated_cost_then_the_price_then_the_librarys_list(decisions):
    assert decisions("openrouter", price=2).answer([REQUEST])[0].priced(2).cost == 0.5
    assert decisions(price=2).answer([REQUEST])[0].priced(2).cost == 0.002
    assert decisions().answer([REQUEST])[0].cost == pytest.approx(0.0001)
    assert decisions(model="unlisted").answer([REQUEST])[0].cost is None


@pytest.mark.parametrize(
    ("respond", "reason", "ask_again"),
    [
        (declined, "refused: the model declined", False),
        (lambda _: error(400, "Over the maximum context length"), "too long: HTTP 400", False),
        (lambda _: error(403, f"Flagged for {KEY}"), "refused: HTTP 403: Flagged for [red", True),
        (lambda _: error(500, "Oops"), "refused: HTTP 500", True),
        (lambda _: Response(body="{"), "unreadable", True),
        (lambda _: Response(body={"answers": []}), "unreadable", True),
    ],
)
def test_a_fault_of_one_item_refuses_that_item(decisions, server, respond, reason, ask_again):
    backend = decisions()
    server.respond = lambda request: (respond if request["input"] == "bad" else openai)(request)
    bad, good = backend.answer([Request("bad", QUESTIONS), REQUEST])
    assert bad.unanswered["the team"].startswith(reason)
    assert (bad.ask_again, good.unanswered) == (ask_again, {})
    assert bad.cost == (good.cost if respond is declined else None)


@pytest.mark.parametrize(
    "fault", [error(429, "Slow down"), error(503, "Busy"), error(200, "Provider down", code=502)]
)
def test_a_passing_fault_is_retried(decisions, server, fault):
    backend = decisions()
    server.respond = lambda request: fault if len(server.requests) == 1 else openai(request)
    assert (backend.answer([REQUEST])[0].unanswered, len(server.requests)) == ({}, 2)


@pytest.mark.parametrize(
    ("provider", "fault", "remedy"),
    [
        ("openai", error(401, f"Wrong key: {KEY}"), "Set MY_VALUE to a valid key"),
        ("openai", error(429, "No quota", code="insufficient_quota"), "Add credit"),
        ("google", error(400, f"API key not valid: {KEY}"), "Set MY_VALUE to a valid key"),
        ("openrouter", Response(body={"choices": []}), "even a tiny request"),
    ],
)
def test_a_fault_of_the_account_is_an_outage(decisions, server, provider, fault, remedy):
    backend = decisions(provider)
    server.respond = lambda _: fault
    with pytest.raises(Outage, match=remedy) as outage:
        backend.answer([REQUEST])
    assert KEY not in str(outage.value)


def test_what_cannot_be_asked_is_not_sent(decisions, server, monkeypatch):
    with pytest.raises(Unsupported, match="at most 10 options in a score, and 'q' has 11"):
        decisions("cloudflare").check("q", Question.score("?", dict.fromkeys("abcdefghijk")))
    with pytest.raises(Unsupported, match="needs instructions"):
        decisions("google").check("q", Question.noul(None))
    with pytest.raises(Unsupported, match="at most 64 questions"):
        decisions("cloudflare").answer(
            [Request("", {f"q{n}": Question.noul("?") for n in range(65)})]
        )
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.delenv("MY_VALUE")
    with pytest.raises(Outage, match="MY_VALUE is not set"):
        decisions(base_url="").answer([REQUEST])
    monkeypatch.setitem(sys.modules, "pytest_decisiongate.backends.dialect", None)
    with pytest.raises(DecisionGateError, match=r"pytest-decisiongate\[decisions\]"):
        decisions()
    assert server.requests == []


def test_a_run_the_adapter_checks_and_a_replay_with_no_key(project, server):
    project.add_suite(size=12)
    assert project.decisiongate("init", "--adapter").status == 0
    server.respond = openai
    model = f"--model=decisions:gpt-6-luna,base_url={server.url}/v1"
    options = "--snapshot-update", "--dg-report=report", "--log-cli-level=DEBUG"
    result = project.pytest(
        "evals", "-m", "demo or adapter", model, *options, OPENAI_API_KEY=KEY, CI="1"
    )
    assert result.status == 0, result
    assert (result.outcomes["skipped"], KEY in result.output) == (1, False), result  # No `native`.
    (card,) = project.scorecards()
    assert (card["decisions"], card["unanswered"], card["versions"]) == (12, 0, ["gpt-6-luna-1"])
    assert set(server.paths) == {"/v1/decisions"}
    server.take_count()
    replay = project.pytest("evals", "-m", "gate", model, "--dg-answers=offline")
    assert (replay.status, server.take_count()) == (0, 0), replay
