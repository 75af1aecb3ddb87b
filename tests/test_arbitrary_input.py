"""Whatever goes into a reader, a value or our own error comes out."""

import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_decisiongate.backends.generative.outcome import Unreadable
from pytest_decisiongate.backends.generative.stated import read_stated
from pytest_decisiongate.backends.systemone import read_reply
from pytest_decisiongate.core.answer import Answer
from pytest_decisiongate.core.backend import Request
from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.core.question import Question
from pytest_decisiongate.data.tables import read_table
from pytest_decisiongate.data.tables.rows import Table
from pytest_decisiongate.run.spec import parse_spec

KEYS = st.sampled_from(["o1", "o2", "q", "answers", "type", "noul", "probabilities", "key", "p"])
LEAVES = st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=5) | KEYS
JSON = st.recursive(
    LEAVES, lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner), max_leaves=8
)
QUESTIONS = st.sampled_from(
    [
        Question.noul("?"),
        *(Question.choice(None, dict.fromkeys(map(str, range(n))), neutral=True) for n in (2, 25)),
    ]
)


def pieces(*words):
    return st.lists(st.sampled_from(words) | st.text(max_size=3), max_size=14).map("".join)


@given(JSON.map(json.dumps) | pieces("{", "}", '"o1":', '"o2":', "0.5", ",", "</think>"), QUESTIONS)
def test_the_stated_probability_parser(text, question):
    with suppress(Unreadable):
        assert list(read_stated(text, question).probabilities) == list(question.keys)


@given(JSON, JSON, QUESTIONS)
def test_the_reader_of_a_servers_reply(answer, usage, question):
    request = Request("state", {"q": question})
    text = json.dumps({"answers": {"q": answer}, "usage": usage, "model": usage})
    found = Answer.read(read_reply(text, request, 0), request.questions)
    assert ("q" in found.unanswered) != ("q" in found.distributions)


@given(
    pieces("tfidf", "jev", "kev", ":", ",", "=", "name", "hourly_rate", "trained_on", "nan", "1")
)
def test_the_model_spec_parser(text):
    with suppress(DecisionGateError):
        assert parse_spec(text, {"kev": {"backend": "systemone"}}).name


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("tables")


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "json", "xlsx"])
@given(
    st.binary(max_size=30)
    | pieces("text", '"', ",", ";", "\n", "\r", "\0", '{"text":', "}", "[", "]").map(str.encode)
)
def test_the_table_reader(folder, suffix, content):
    (path := folder / f"rows.{suffix}").write_bytes(content)
    with suppress(DecisionGateError):
        assert all("text" in row.cells for row in read_table(Table(path, ["text"])))
