"""Headers and queries, and the secrets in them."""

import logging
import uuid

import httpx
import pytest

from pytest_decisiongate.backends import create_backend
from pytest_decisiongate.core.backend import Request
from pytest_decisiongate.core.errors import DecisionGateError, Outage
from pytest_decisiongate.core.secrets import redact
from pytest_decisiongate.run.model import Model
from pytest_decisiongate.run.spec import parse_spec

from support.chat import GOOD, TEAM, said
from support.server import Response

REQUEST = Request("text", {"q": TEAM})


@pytest.fixture
def secret(monkeypatch):
    """In a variable whose name does not give it away."""
    value = f"Zq81 {uuid.uuid4()}/+="
    monkeypatch.setenv("TENANT", value)
    return value


@pytest.mark.parametrize(
    "settings",
    [
        {
            "headers": {"X-Who": "team ${TENANT}", "x-n": 1},
            "query": {"v": "a b", "who": "${PLAIN}"},
        },
        parse_spec(
            "chat,headers=X-Who: team ${TENANT}|x-n=1,query=v=a b&who=${PLAIN}", {}
        ).settings,
    ],
    ids=["tables", "spec"],
)
def test_headers_and_query_are_sent(server, ask_chat, secret, monkeypatch, settings):
    monkeypatch.setenv("PLAIN", "a&b\n")
    ask_chat(said(GOOD), **settings)
    assert (server.headers[0]["x-who"], server.headers[0]["x-n"]) == (f"team {secret}", "1")
    assert server.paths == ["/v1/chat/completions?v=a%20b&who=a%26b"]


def test_a_header_replaces_jevs_bearer_key(server, jev, secret, monkeypatch):
    backend = jev(headers={"AUTHORIZATION": "Basic ${TENANT}"})
    backend.answer([REQUEST])
    monkeypatch.delenv("TYPESAFE_API_KEY")
    monkeypatch.setenv("TENANT", "rotated")
    backend.answer([REQUEST])
    sent = [each.get_all("authorization") for each in server.headers]
    assert sent == [[f"Basic {secret}"], ["Basic rotated"]]


@pytest.mark.parametrize("proxied", [False, True])
def test_a_secret_reaches_no_message_or_log(server, ask_chat, secret, caplog, monkeypatch, proxied):
    monkeypatch.setenv("http_proxy", server.url)
    monkeypatch.setenv("no_proxy", "other.test" if proxied else "127.0.0.1")
    caplog.set_level(logging.DEBUG)

    def echo(_):
        return Response(401, f"{server.paths[0]} {server.headers[0]['api-key']}", {"echo": secret})

    with pytest.raises(Outage, match=r"who=\[redacted\] \[redacted\]\. Set TENANT to a") as raised:
        ask_chat(echo, headers={"api-key": "${TENANT}"}, query={"who": "${TENANT}"})
    assert "Zq81" not in str(raised.value) + caplog.text + redact(secret)
    httpx.get(f"{server.url}/the-users-own", trust_env=False)
    assert "the-users-own" in caplog.text


def identity(spec):
    return Model.from_spec(parse_spec(spec, {}), None).identity


@pytest.mark.parametrize(
    ("backend", "stored"),
    [
        ("chat", "761687d6e9d7bf94a333f883c920cfd3"),
        ("systemone", "68139d78058e9c651aef2f932c82b38f"),
    ],
)
def test_the_identity_has_what_changes_answers_and_no_secret(backend, stored, secret, monkeypatch):
    plain = f"{backend}:m,base_url=HTTP://Example.test:80/a b/"
    assert identity(plain) == identity(f"{plain},headers=api-key:${{TENANT}}") == stored
    others = ["query=api-version=1", "query=api-version=2", "headers=a:${A}", "headers=a:${TENANT}"]
    identities = [identity(f"{plain},{each}") for each in others]
    assert len({stored, *identities}) == 5
    monkeypatch.setenv("TENANT", "rotated")
    assert identity(f"{plain},{others[-1]}") == identities[-1]


@pytest.mark.parametrize("setting", ["headers", "query"])
@pytest.mark.parametrize(("value", "message"), [(" ", "is not set"), ("Zq81\nx: y", "holds line")])
def test_a_bad_variable_is_named_at_use(server, jev, monkeypatch, setting, value, message):
    monkeypatch.setenv("TENANT", value)
    backend = jev(**{setting: "who=${TENANT}"})
    with pytest.raises(Outage, match=f"^TENANT {message}") as raised:
        backend.answer([REQUEST])
    assert ("Zq81" in str(raised.value), server.requests) == (False, [])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"headers": {"api-key": "Zq81"}}, "keys come from the environment only"),
        ({"headers": "Authorization: Bearer $Zq81"}, "single quotes"),
        ({"query": "key=Zq81"}, "keys come from the environment only"),
        ({"headers": {"a": "Zq81\r\nb: c"}}, "line break"),
        ({"headers": {"a": "${Zq81"}}, "names no variable"),
        ({"headers": "Zq81"}, "NAME=VALUE"),
        ({"headers": {"Zq81 a": "b"}}, "NAME=VALUE"),
        ({"headers": {"Content-Length": 1}}, "set for each request"),
        ({"headers": ["Zq81"]}, "valid dictionary"),
        ({"base_url": "http://127.0.0.999"}, "must be an address"),
        ({"base_url": "http://host:Zq81"}, "must be an address"),
    ],
)
def test_a_bad_setting_is_refused_without_its_value(settings, message):
    with pytest.raises(DecisionGateError, match=message) as raised:
        create_backend("chat", {"model": "m", "base_url": "http://127.0.0.1"} | settings, None)
    assert "Zq81" not in str(raised.value)
