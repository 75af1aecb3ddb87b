"""The client against a server that we did not write, clean and with each of its faults."""

import threading
from contextlib import closing

import pytest
from jevcompat.mock import FAULTS, MockConfig, make_server, respond

from pytest_decisiongate.backends import create_backend
from pytest_decisiongate.core.answer import Answer
from pytest_decisiongate.core.backend import Request
from pytest_decisiongate.core.errors import Outage
from pytest_decisiongate.core.question import Question

QUESTIONS = {
    "team": Question.choice("Which team?", {"Billing": "Payments", "café": None, "tech": "Bugs"}),
    "mood": Question.score("How upset?", {"calm": None, "cross": None, "angry": None}),
    "money": Question.noul("Is it about money?"),
}
REQUEST = Request({"ticket": "I was charged twice."}, QUESTIONS)
EVERY_QUESTION = set(QUESTIONS)
OUTAGES = {"wrong-route", "auth-x-api-key", "reject-jev-latest", "xssi-200"}
UNANSWERED = {
    "no-null-description": EVERY_QUESTION,
    "first-question-only": {"mood", "money"},
    "nfd-keys": {"team"},
    "choice-key-case": {"team"},
    "choice-sum": {"team"},
    "choice-second": {"team"},
    "score-keys-1-based": {"mood"},
    "score-sum": {"mood"},
    "boolean-type": {"money"},
    "noul-range": {"money"},
}


@pytest.fixture
def ask(monkeypatch):
    def ask(config, key="test-key-1"):
        with make_server(config, host="127.0.0.1", port=0) as server:
            threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
            monkeypatch.setenv("TYPESAFE_API_KEY", key)
            settings = {"base_url": f"http://127.0.0.1:{server.server_port}"}
            try:
                with closing(create_backend("jev", settings, None)) as backend:
                    return [Answer.read(each, QUESTIONS) for each in backend.answer([REQUEST] * 2)][
                        -1
                    ]
            finally:
                server.shutdown()

    return ask


def what_the_model_believes(faults):
    """Faults in the fake model itself are not the client's to find."""
    config = MockConfig(faults=frozenset(fault for fault in faults if fault.endswith("-leaks")))
    sent = respond(config, {"state": REQUEST.state, "questions": REQUEST.wire_questions()})[
        "answers"
    ]
    return {
        "team": list(sent["team"]["probabilities"].values()),
        "mood": list(sent["mood"]["probabilities"].values()),
        "money": [1 - sent["money"]["noul"], sent["money"]["noul"]],
    }


@pytest.mark.parametrize("fault", [None, *sorted(set(FAULTS) - OUTAGES)])
def test_each_question_is_unanswered_or_has_the_models_own_probabilities(ask, fault):
    faults = frozenset([fault] if fault else [])
    answer = ask(MockConfig(key="test-key-1", faults=faults))
    assert set(answer.unanswered) == UNANSWERED.get(fault, set())
    for name, probabilities in answer.probabilities.items():
        assert list(probabilities.values()) == pytest.approx(what_the_model_believes(faults)[name])


@pytest.mark.parametrize("fault", sorted(OUTAGES))
def test_a_fault_that_no_request_survives_is_an_outage(ask, fault):
    with pytest.raises(Outage, match=r"HTTP 40|not JSON"):
        ask(MockConfig(key="test-key-1", faults=frozenset([fault])))


@pytest.mark.parametrize("faults", [[], ["text-errors"], ["auth-invalid-403-text"]])
def test_a_wrong_key_is_an_outage(ask, faults):
    with pytest.raises(Outage, match="Set TYPESAFE_API_KEY to a valid key"):
        ask(MockConfig(key="another", faults=frozenset(faults)))


def test_rate_limits_are_waited_out(ask):
    config = MockConfig(busy_every=2)
    assert not ask(config).unanswered
    assert config.requests == 3
