import json

import pytest

from pytest_decisiongate.backends.logs.matching import Target
from pytest_decisiongate.backends.recorded import Recorded
from pytest_decisiongate.core.errors import DecisionGateError, Unsupported
from pytest_decisiongate.core.item import Item
from pytest_decisiongate.core.question import Question
from pytest_decisiongate.data.definition import TableDefinition

TEAM = {"team": Question.choice(None, dict.fromkeys(["billing", "type"]))}
SEVERAL = TEAM | {
    "mood": Question.score(None, dict.fromkeys(["1", "2"])),
    "urgent": Question.noul("?"),
    "tags": Question.multi(None, dict.fromkeys("ab"), "empty"),
}
DEFINITION = TableDefinition(
    data="",
    state="s",
    out_of_scope="other",
    questions={"tags": {"type": "multi", "separator": "/"}},
)


@pytest.fixture
def read(tmp_path):
    def read(content, name="log.jsonl", questions=TEAM, condition="base", **settings):
        text = content if isinstance(content, str) else "\n".join(map(json.dumps, content))
        (tmp_path / name).write_text(text, encoding="utf-8")
        items = [Item(str(n), f"s{n}", questions, {}, "") for n in (1, 2, 3)]
        return Recorded(model=str(tmp_path / name), **settings).recording(
            Target("demo", condition, items, DEFINITION, ["demo", "other"], ["base", "retest"])
        )

    return read


def picks(recording, question="team"):
    return [each.predicted(question) for each in recording.answers.values()]


def test_our_lines_use_the_datas_own_names_and_a_missing_id_is_unanswered(read):
    answers = {
        "Team": {"Billing": 0.3, "type": 0.7},
        "mood": {"1": 0.9, "2": 0.1},
        "urgent": {"yes": 0.8, "no": 0.2},
        "tags": {"a": 0.6, "b": 0.5},
    }
    lines = [
        {"id": 1, "answers": answers},
        {"id": 2, "answers": {"urgent": 0.1}},
        {"id": 9, "answers": {}},
    ]
    recording = read(lines, questions=SEVERAL)
    assert [recording.answers["1"].predicted(name) for name in SEVERAL] == [
        "type",
        "1",
        "true",
        ("a", "b"),
    ]
    assert picks(recording, "urgent") == ["true", "false", None]
    assert recording.answers["3"].unanswered["team"] == "not in the recording"
    assert (recording.unverified, recording.unmatched) == (2, 1)


def test_system_one_answers_as_logged(read):
    answers = {
        "team": {
            "type": "choice",
            "choice": "type",
            "probabilities": {"type": 0.6, "billing": 0.39},
        },
        "mood": {"type": "score", "score": 0.8, "probabilities": {"0": 0.2, "1": 0.8}},
        "urgent": {"type": "noul", "noul": 0.9},
        "tags": {"type": "refusal"},
    }
    lines = [
        {
            "case": "1",
            "model": "v1",
            "latency_ms": 250,
            "usage": {"input_tokens": 10},
            "answers": answers,
        },
        {"case": "2", "answers": None, "error": "HTTP 422"},
    ]
    first, second, _ = read(lines, questions=SEVERAL, id="case", price=1e6).answers.values()
    assert [first.predicted(name) for name in SEVERAL] == ["type", "2", "true", None]
    assert (first.version, first.seconds, first.cost) == ("v1", 0.25, 10)
    assert second.unanswered["team"] == "refused: HTTP 422"


@pytest.mark.parametrize(("tokens", "billed"), [((10, 10), 10), ((10, 12), 22), ((10, None), 10)])
def test_lines_of_one_item_add_their_usage_unless_they_repeat_it(read, tokens, billed):
    answers = {"team": {"type": "noul", "noul": 1}}
    lines = [{"id": "1", "usage": {"input_tokens": each}, "answers": answers} for each in tokens]
    assert read(lines, questions=SEVERAL).answers["1"].input_tokens == billed


@pytest.mark.parametrize(
    "content",
    [
        "id,predicted,confidence\n1,billing,0.85\n2,sales,0.5\n3,,\n",
        "March\n\n ID ;Predicted;Confidence;\n1.0; Billing;0,85;\n2;sales;50%;\n2;sales;0,5;\n",
    ],
)
def test_a_table_of_picks_where_an_unknown_label_is_a_wrong_answer(read, content):
    recording = read(content, "log.csv")
    assert picks(recording) == ["billing", "sales", None]
    assert [recording.answers[n].distributions["team"].confidence for n in "12"] == [0.85, 0.5]


def test_a_pick_of_the_out_of_scope_label_is_never_accepted(read):
    assert (
        read("id,predicted,confidence\n1,Other,1", "log.csv")
        .answers["1"]
        .distributions["team"]
        .rejects
    )


def test_picks_for_several_questions(read):
    rows = "id,question,predicted,confidence\n1,urgent,Yes,0.9\n1,tags,b/a,0.5\n1,mood,2.0,1\n"
    answer = read(rows, "log.csv", SEVERAL).answers["1"]
    assert [answer.predicted(name) for name in SEVERAL] == [None, "2", "true", ("a", "b")]


def test_a_condition_with_no_lines_skips(read):
    line = {"id": 1, "answers": {"team": {"billing": 1, "type": 0}}}
    with pytest.raises(Unsupported, match="`condition` demo/retest"):
        read([line, line | {"suite": "other", "condition": "retest"}], condition="retest")


def test_the_request_digest_is_the_same_in_every_release():
    assert Item("", "s1", SEVERAL, {}, "").request.digest() == "09e524340e9402df4db4ef0f6697c11d"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            "id,predicted,confidence\n1,billing,85",
            "row 2, column 'confidence': '85' is not a probability",
        ),
        (
            "id,predicted,confidence\n1,billing,1\n1,type,1",
            "row 3: an earlier row has another",
        ),
        ("id,guess\n1,billing", "the column of picks with predicted=COLUMN"),
        ("ticket,predicted\n1,billing", "no column 'id'"),
        (
            "id,predicted,confidence\nt1,billing,1",
            "such as 't1', is an id of suite 'demo', such as '1'",
        ),
        ([{"id": 1, "answers": {"teams": {}}}], "no question 'teams'. Did you mean 'team'"),
        ([{"id": 9, "answers": {}, "request": "0" * 32}], "answers another request"),
        ([{"id": 1, "answers": [1]}], "expected an object"),
        ([{"id": 1, "answers": {}, "format": 2}], "has format 2"),
        ([{"id": 1, "answers": {}, "request": "0" * 32}], "answers another request"),
    ],
)
def test_mistakes(read, content, message):
    with pytest.raises(DecisionGateError, match=message):
        read(content, "log.csv" if isinstance(content, str) else "log.jsonl")


@pytest.mark.parametrize("column", ["question", "answer", "request"])
def test_a_logs_own_columns_may_have_our_names(read, column):
    rows = f"id,{column},predicted,confidence\n1,Hello?,billing,0.9\n2,Hi,,\n"
    assert picks(read(rows, "log.csv")) == ["billing", None, None]


def test_an_empty_pick_of_a_multi_is_the_empty_set(read):
    recording = read("id,predicted,confidence\n1,,0.7\n2,a,1", "log.csv", {"tags": SEVERAL["tags"]})
    assert picks(recording, "tags") == [(), ("a",), None]


def test_the_chance_of_yes_is_not_taken_for_the_confidence_of_a_no(read):
    with pytest.raises(DecisionGateError, match=r"cannot have 0\.03"):
        read("id,predicted,confidence\n1,no,0.03", "log.csv", {"urgent": SEVERAL["urgent"]})
