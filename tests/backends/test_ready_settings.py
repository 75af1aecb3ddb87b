"""The blocks in docs/servers.md, run as written but for the host."""

import re
import tomllib
from contextlib import closing
from urllib.parse import urlsplit

import pytest

from pytest_decisiongate.core.backend import Request
from pytest_decisiongate.core.errors import Unsupported
from pytest_decisiongate.core.question import Question
from pytest_decisiongate.run.model import Model
from pytest_decisiongate.run.spec import parse_spec

from support.chat import GOOD, TEAM, first_tokens, refusal, said
from support.project import CHECKOUT, KEY

PAGE = (CHECKOUT / "docs" / "servers.md").read_text(encoding="utf-8")
BLOCKS = re.findall(r"```toml\n(.*?)```", PAGE, re.DOTALL)
NAMED = tomllib.loads("".join(BLOCKS))["tool"]["decisiongate"]["models"]


def built(spec):
    return closing(Model.from_spec(parse_spec(spec, NAMED), None).backend)


def ask(name, server):
    with built(f"{name},base_url={server.url}{urlsplit(NAMED[name]['base_url']).path}") as backend:
        return backend.answer([Request("I was charged twice.", {"q": TEAM})])[0]


def test_every_model_builds():
    assert len(NAMED) >= len(BLOCKS) > 10
    for name in NAMED:
        with built(name):
            pass


@pytest.mark.parametrize(
    ("name", "variable", "path"),
    [
        (
            "azure",
            "AZURE_OPENAI_API_KEY",
            "/openai/deployments/DEPLOYMENT/chat/completions?api-version=2024-10-21",
        ),
        ("azure-v1", "AZURE_OPENAI_API_KEY", "/openai/v1/chat/completions"),
        ("anthropic", "ANTHROPIC_API_KEY", "/v1/chat/completions"),
        ("gemini", "GEMINI_API_KEY", "/v1beta/openai/chat/completions"),
        ("bedrock", "AWS_BEARER_TOKEN_BEDROCK", "/openai/v1/chat/completions"),
    ],
)
def test_a_hosted_service_gets_its_route_and_login(server, monkeypatch, name, variable, path):
    monkeypatch.delenv("CHAT_API_KEY", raising=False)
    monkeypatch.setenv(variable, KEY)
    server.respond = lambda _: said(GOOD)
    assert ask(name, server).probabilities["q"]["billing"] == 0.7
    login = server.headers[0]["api-key"], server.headers[0]["authorization"]
    assert login == ((KEY, None) if name == "azure" else (None, f"Bearer {KEY}"))
    assert server.paths == [path]


def test_gpt_5_gives_likelihoods(server, monkeypatch):
    def respond(request):
        if "max_tokens" in request or request["max_completion_tokens"] < 2:
            return refusal("Please try again with higher max_tokens.")
        if request["top_logprobs"] > 5 or request.get("reasoning_effort") != "none":
            return refusal("Invalid value for 'top_logprobs': must be less than or equal to 5.")
        return first_tokens([("B", 0.7), ("C", 0.2), ("D", 0.1)])

    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    server.respond = respond
    assert ask("openai-likelihood", server).probabilities["q"]["billing"] == pytest.approx(0.7)


def test_vllms_limits_are_known_before_a_request():
    with built("vllm") as backend, pytest.raises(Unsupported, match="at most 26 options"):
        backend.check("q", Question.choice(None, dict.fromkeys(map(str, range(27)))))
