import pytest

from pytest_decisiongate.backends import create_backend
from pytest_decisiongate.core.answer import Answer
from pytest_decisiongate.core.backend import Request

from support.chat import TEAM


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
