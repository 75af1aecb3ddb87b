import codecs
import json

import pytest

from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.data import frozen

HEADER = "text,team,urgent,level\n"
ROWS = [
    '"Charged twice, café – 5 €",billing,true,1\n',
    '"Line one\nline ""two""",access,false,2\n',
    "Where is my refund?,billing,false,10\n",
    "Hello,other,false,1\n",
    "Invoice,billing,true,2\n",
]
CLEAN = HEADER + "".join(ROWS)


def items_by_state(contents):
    return {str(item.state): item for item in contents.conditions[0].items}


def test_what_is_read(build):
    items = items_by_state(build(CLEAN)[0])
    assert items['Line one\nline "two"'].gold == {"team": "access", "urgent": "false", "level": "2"}
    assert items["Hello"].gold["team"] is None
    questions = items["Hello"].questions
    assert questions["team"].keys == ("access", "billing")
    assert (questions["level"].keys, questions["level"].labels) == (
        ("0", "1", "2"),
        ("1", "2", "10"),
    )
    assert [frozen.read_item(line) for line in frozen.item_lines(items.values())] == list(
        items.values()
    )


def separated_by(separator):
    return CLEAN.replace(", ", "\0").replace(",", separator).replace("\0", ", ")


OBJECTS = [
    {"text": "Charged twice, café – 5 €", "team": "billing", "urgent": True, "level": 1},
    {"Text": 'Line one\nline "two"', "team": "access", "urgent": False, "level": 2.0},
    {"text": "Where is my refund?", "team": "billing", "urgent": "no", "level": "10", "x": []},
    {"text": "Hello", "team": "other", "urgent": 0, "level": 1},
    {"text": "Invoice", "team": "billing", "urgent": 1, "level": 2},
]
FORMS = {
    "bom.csv": codecs.BOM_UTF8 + CLEAN.encode(),
    "crlf.csv": CLEAN.replace("\n", "\r\n"),
    "cr.csv": CLEAN.replace("\n", "\r"),
    "no-final-newline.csv": CLEAN.rstrip(),
    "semicolons.csv": separated_by(";"),
    "separator-hint.csv": "sep=;\n" + separated_by(";"),
    "tabs.tsv": separated_by("\t"),
    "utf-16.txt": separated_by("\t").encode("utf-16"),
    "title.csv": "Tickets of the team, March\n\n" + CLEAN,
    "empty-rows.csv": HEADER + "\n,,,\n".join(ROWS) + " \n",
    "repeated-header.csv": HEADER + f"\ufeff{HEADER.upper()}".join(ROWS),
    "empty-columns.csv": HEADER.replace("\n", ",,\n") + "".join(row[:-1] + ",,\n" for row in ROWS),
    "index-column.csv": "," + HEADER + "".join(f"{n},{row}" for n, row in enumerate(ROWS)),
    "header-case.CSV": " Text , TEAM,Urgent,level\n" + "".join(ROWS),
    "label-case.csv": CLEAN.replace("?,billing", "?, Billing ").replace("other", "OTHER"),
    "floats.csv": CLEAN.replace(",1\n", ",1.0\n"),
    "yes-and-no.csv": CLEAN.replace("true", "Yes").replace("false", "0"),
    "sorted.csv": HEADER + "".join(reversed(ROWS)),
    "unlabelled-rows.csv": CLEAN + "Total: 5\n",
    "lines.jsonl": "\n\n".join(map(json.dumps, OBJECTS)),
    "array.json": json.dumps(OBJECTS, indent=2),
}


@pytest.mark.parametrize("name", FORMS)
def test_a_file_as_people_save_it_freezes_like_the_clean_one(build, name):
    assert build(FORMS[name], name)[1] == build(CLEAN)[1]


def test_labels_that_look_like_other_things_stay_text(build):
    labels = ["007", "1.10", "7", "NA", "no", "null"]
    contents, _ = build(
        "text,team\n" + "".join(f"{x}!,{x}\n" for x in labels), questions="[questions.team]"
    )
    assert sorted(item.gold["team"] for item in contents.conditions[0].items) == labels


def test_states_may_be_json_or_several_columns(build):
    rows = [{"text": {"z": [1], "a": None}, "n": 3, "team": team} for team in "ab"]
    one, two = (
        build(json.dumps(rows), "r.json", f"state = {state}", "[questions.team]")[0]
        .conditions[0]
        .items[0]
        for state in ('"text"', '["n", "text"]')
    )
    assert list(one.state.items()) == [("z", [1]), ("a", None)]
    assert list(two.state.items()) == [("n", 3), ("text", one.state)]


def test_ids_come_from_the_state_and_duplicates_share_a_cluster(build):
    before = items_by_state(build(CLEAN)[0])
    items = (
        build(CLEAN.replace("?,billing", "?,access") + "Invoice,access,true,2\n")[0]
        .conditions[0]
        .items
    )
    assert {item.id for item in items} == {item.id for item in before.values()} | {
        before["Invoice"].id + "-2"
    }
    assert len({item.cluster for item in items}) == 5


def test_columns_with_a_role(build):
    rows = """text,team,Part,thread,must,channel
one,a,TRAIN,,,
Two,b,train,,,
none,other,train,,,
two,b,test,t1,yes,Chat
three,a,Test,t1,,mail
four,,test,,,
"""
    keys = 'state="text"\nsplit="part"\ncluster="thread"\nrequired="must"\nsegments="channel"'
    contents, _ = build(rows, keys=keys, questions="[questions.team]")
    two, three = (items_by_state(contents)[state] for state in ("two", "three"))
    assert [example.state for example in contents.training] == ["one"]
    assert (two.cluster, two.required, two.segments) == ("t1", True, {"channel": "chat"})
    assert (three.cluster, three.required) == ("t1", False)
    assert contents.notes == [
        "skipped 1 row with no label: row 7",
        "no row to score has the out-of-scope label 'other'",
        "left out 1 training row with the text of an item",
    ]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("r.csv", "", "has no rows"),
        ("r.csv", HEADER, "has no rows"),
        ("r.csv", CLEAN + "x,#N/A,no,1\n", "row 7, column 'team': #N/A is a formula's error"),
        ("r.csv", CLEAN.replace("team", "teams"), "no column 'team'. Did you mean 'teams'"),
        ("r.csv", "Team," + CLEAN, "two columns named 'team'"),
        (
            "r.csv",
            CLEAN + "One, two,billing,true,1\n",
            "row 7: it has more cells than the header's 4",
        ),
        ("r.csv", CLEAN + '"Open,billing,true,1\n', "row 7: a quote is open"),
        (
            "r.csv",
            CLEAN + ",billing,true,1\n",
            "row 7, column 'text': the row has a label and no text",
        ),
        ("r.csv", CLEAN + "x,billing,maybe,1\n", "row 7, column 'urgent': 'maybe' is not known"),
        (
            "r.csv",
            CLEAN + "x,billing,no,high\n",
            "row 7, column 'level': the levels .* are not whole numbers, as 'high'",
        ),
        ("r.csv", CLEAN.replace("access", "billing"), "question 'team' has 1 option,"),
        ("r.csv", CLEAN + "".join(f"x,t{n},no,1\n" for n in range(999)), "1,001 options"),
        ("r.csv", CLEAN + "x" * 2**22 + ",billing,no,1\n", "row 7: it is over 4 MB"),
        ("r.jsonl", '{"text": 1}\n{"text"\n', "row 2: not valid JSON"),
        ("r.jsonl", '{"text": "\\ud800"}', "half a surrogate pair"),
        ("r.jsonl", '{"text": ' + "[" * 64 + "]" * 64 + "}", "nested more than 64 deep"),
        ("r.jsonl", '{"text": "a", "b": [{"\\udc00": 1}]}', "half a surrogate pair"),
        ("r.jsonl", '{"text": "a"}\r{"text": "b", "c": [-1e999]}', "row 2: .* infinite number"),
        ("r.jsonl", "[" * 100_000, "nested more than 64 deep"),
        ("r.json", "{}\n{}", "must end in .jsonl"),
        ("r.pdf", "", "save it as one of .csv"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_bad_file_gets_the_place_and_the_cause(build, name, content, message):
    with pytest.raises(DecisionGateError, match=message):
        build(content, name)


@pytest.mark.parametrize(
    ("keys", "question", "message"),
    [
        ('sate = "text"', "", "unknown key 'sate'. Did you mean 'state'"),
        ("", "", "state: this key is required"),
        ('state = "text', "", "not valid TOML"),
        ('state = "text"\nformat = 2', "", "has format 2"),
        ('state = ["text", "Team"]', "", "names the label column 'team', so models would see it"),
        (
            'state = "text"\nid = "urgent"',
            "",
            "row 4, column 'urgent': the id 'false' is also in row 3",
        ),
        ('state = "text"\nsplit = "level"', "", "row 2, column 'level': '1' is not known"),
        ('state = "text"\nencoding = "klingon"', "", "klingon"),
        ('state = "text"', 'instruction = "?"', "questions.team: unknown key 'instruction'"),
        ('state = "text"', 'type = "noul"', "a yes/no question needs `instructions`"),
        (
            'state = "text"',
            'options = ["biling", "access"]',
            "'billing' is not known. Did you mean 'biling'",
        ),
        ('state = "text"', 'options = ["access", "Access"]', "differ only in case"),
        (
            'state = "text"',
            'type = "score"\noptions = ["access", "other"]',
            "both `out_of_scope` and an option",
        ),
    ],
)
def test_a_bad_suite_file_gets_the_place_and_the_cause(build, keys, question, message):
    with pytest.raises(DecisionGateError, match=message):
        build(CLEAN, keys=keys, questions=f"[questions.team]\n{question}")


@pytest.mark.parametrize(
    ("text", "encoding", "named"),
    [
        ("隔扳懒饯", "utf-8", False),
        ("é", "utf-8-sig", True),
        ("é", "cp1252", True),
        ("привет", "cp1251", True),
        ("привет", "utf-16", True),
    ],
)
def test_text_in_each_encoding_is_read_as_it_was_written(build, text, encoding, named):
    content = (CLEAN.replace("café – 5 €", "") + f"{text},billing,no,1\n" * 12).encode(encoding)
    keys = 'state = "text"' + (f'\nencoding = "{encoding.removesuffix("-sig")}"' if named else "")
    assert text in items_by_state(build(content, keys=keys)[0])


def test_quotes_in_unquoted_tab_separated_rows_are_text(build):
    states = ['"Urgent: help', "fine", 'a screen of 27"', '"Hi" there']
    rows = "".join(f"{state}\t{team}\n" for state, team in zip(states, "abab", strict=True))
    contents, _ = build(f"text\tteam\n{rows}", "r.tsv", questions="[questions.team]")
    assert set(items_by_state(contents)) == set(states)


def test_short_rows_are_noted(build):
    notes = build(CLEAN + "x,billing\n")[0].notes
    assert notes[0].endswith("a line break that is not in quotes: row 7")


def test_a_number_that_json_lacks_is_missing_and_noted(build):
    rows = [{"text": {"total": float(n)}, "team": n} for n in ("nan", "inf", "1")]
    contents, _ = build(json.dumps(rows), "r.json", questions="[questions.team]")
    assert {item.state["total"] for item in contents.base} == {None, 1}
    assert contents.notes[:2] == ["read NaN as a missing value", "read Infinity as a missing value"]
