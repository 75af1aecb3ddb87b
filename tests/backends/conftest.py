import pytest

from pytest_decisiongate.backends import create_backend, http
from pytest_decisiongate.core.answer import Answer
from pytest_decisiongate.core.backend import Request

from support.chat import TEAM
from support.project import KEY


@pytest.fixture
def waits(monkeypatch):
    """The waits between retries, recorded instead of slept."""
    waits = []
    monkeypatch.setattr(http.Endpoint, "_sleep", lambda _, seconds: waits.append(seconds))
    return waits


@pytest.fixture
def jev(server, monkeypatch, waits):
    monkeypatch.setenv("TYPESAFE_BASE_URL", f"{server.url}//")
    monkeypatch.setenv("TYPESAFE_API_KEY", f" {KEY}\n")
    monkeypatch.delenv("TYPESAFE_DEFAULT_MODEL", raising=False)
    backends = []

    def make(**settings):
        backends.append(create_backend("jev", settings, None))
        return backends[-1]

    yield make
    for backend in backends:
        backend.close()


@pytest.fixture
def chat(server, monkeypatch):
    monkeypatch.delenv("CHAT_API_KEY", raising=False)
    backends = []

    def make(**settings):
        defaults = {"model": "m", "base_url": f"{server.url}/v1/", "retries": 0}
        backends.append(create_backend("chat", defaults | settings, None))
        return backends[-1]

    yield make
    for backend in backends:
        backend.close()


@pytest.fixture
def ask_chat(server, chat):
    def ask(response, question=TEAM, state="I was charged twice.", **settings):
        server.respond = response if callable(response) else lambda _: response
        questions = question if isinstance(question, dict) else {"q": question}
        return Answer.read(chat(**settings).answer([Request(state, questions)])[0], questions)

    return ask
