"""Multi-label questions, soft gold, and the formats that are not text."""

import datetime
import io
import json
import sys

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest

from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.data import frozen

MULTI = '[questions.tags]\ntype = "multi"\nblank = "none"'
TAGS = "text,tags\none,a;b\ntwo,b\nthree,\nfour,other\n"
SOFT = '[questions.team]\nsoft = { a = "pa", b = "pb" }'
SHARES = "text,pa,pb\none,0.75,0.25\ntwo,0,1\n"


def golds(built):
    return {item.state: next(iter(item.gold.values())) for item in built[0].conditions[0].items}


def test_a_multi_has_any_subset_of_labels(build):
    built = build(TAGS, questions=MULTI)
    assert golds(built) == {"one": ("a", "b"), "two": ("b",), "three": (), "four": None}
    items = built[0].conditions[0].items
    assert [frozen.read_item(line) for line in frozen.item_lines(items)] == items
    assert "three" not in golds(build(TAGS, questions=MULTI.replace("none", "skip")))


@pytest.mark.parametrize(
    "cell",
    [
        "B | a",
        "['b' 'a']",
        '"{a,b}"',
        "\"('a', 'b')\"",
        '"a, b,"',
        '"[""b"", ""a""]"',
        "\"['a', 'b', 'a']\"",
    ],
)
def test_a_list_of_labels_as_people_type_it(build, cell):
    assert build(TAGS.replace("a;b", cell), questions=MULTI)[1] == build(TAGS, questions=MULTI)[1]


def test_a_separator_lets_labels_hold_commas(build):
    built = build('text,tags\none,"a, b/c"\ntwo,c\n', questions=f'{MULTI}\nseparator = "/"')
    assert golds(built)["one"] == ("a, b", "c")


def test_the_decode_rule_is_frozen_with_the_question(build):
    assert build(TAGS, questions=f'{MULTI}\nif_none = "top"')[1] != build(TAGS, questions=MULTI)[1]


def test_soft_gold_gives_the_label_unless_a_column_does(build):
    built = build(SHARES, questions=SOFT)
    assert golds(built) == {"one": "a", "two": "b"}
    assert {"team": {"a": 0.75, "b": 0.25}} in [item.soft for item in built[0].conditions[0].items]
    labelled = "text,pa,pb,team\none,0.75,0.25,b\n"
    assert golds(build(labelled, questions=f'{SOFT}\nlabel = "team"')) == {"one": "b"}


@pytest.mark.parametrize(
    ("content", "question"),
    [
        ("text;pa;pb\none;0,75;0,25\ntwo;;1,0\n", SOFT),
        ("text,pa,pb\none,75%,25 %\ntwo,0%,100%\n", SOFT),
        (
            'text,p\none,"{""a"": 0.75, ""b"": 0.25}"\ntwo,{\'b\': 1}\n',
            '[questions.team]\nsoft = "p"',
        ),
    ],
    ids=["decimal commas", "percentages", "objects"],
)
def test_probabilities_as_people_type_them(build, content, question):
    assert build(content, questions=question)[1] == build(SHARES, questions=SOFT)[1]


def test_a_nouls_soft_gold_is_the_chance_of_yes(build):
    question = '[questions.q]\ntype = "noul"\ninstructions = "?"\nsoft = "p"'
    (item,) = build('text,p\none,"0,7"\n', questions=question)[0].conditions[0].items
    assert (item.gold, item.soft) == ({"q": "true"}, {"q": {"false": 0.3, "true": 0.7}})


@pytest.mark.parametrize(
    ("content", "question", "message"),
    [
        (
            TAGS,
            '[questions.tags]\ntype = "multi"',
            "row 4, column 'tags': an empty cell could mean",
        ),
        (TAGS + "x,a;other\n", MULTI, "row 6, column 'tags': a row cannot be out of scope and"),
        (TAGS, '[questions.tags]\nblank = "none"', 'need type = "multi"'),
        (SHARES + "x,75,25\n", SOFT, "row 4, column 'pa': '75' is not a probability"),
        (SHARES + "x,0.5,0.2\n", SOFT, "row 4, column 'pa': the probabilities sum to 0.700"),
    ],
)
def test_what_is_ambiguous_or_wrong(build, content, question, message):
    with pytest.raises(DecisionGateError, match=message):
        build(content, questions=question)


CELLS = [
    ["text", "team", "urgent", "level"],
    ["Café\nline two", "007", True, 1],
    [datetime.date(2026, 3, 1), "NA", False, 2.0],
    [404, "007", None, 10],
]
CLEAN = 'text,team,urgent,level\n"Café\nline two",007,true,1\n2026-03-01,NA,false,2\n404,007,,10\n'


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.active.append(["Notes on this file"])
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
        for cell in (cell for row in sheet.iter_rows() for cell in row if cell.value == "007"):
            cell.value, cell.number_format = 7, "000"
    book.save(content := io.BytesIO())
    return content.getvalue()


def parquet(columns):
    pyarrow.parquet.write_table(pyarrow.table(columns), content := io.BytesIO())
    return content.getvalue()


def test_a_workbook_freezes_like_the_clean_file(build):
    messy = [["Export"], [], CELLS[0], CELLS[1], [], [*CELLS[2], None, "a remark"], CELLS[3]]
    assert build(workbook(rows=messy), "r.xlsx")[1] == build(CLEAN)[1]


def test_two_sheets_with_the_columns_are_ambiguous(build):
    content = workbook(March=CELLS[:3], April=CELLS)
    with pytest.raises(DecisionGateError, match=r"several sheets: \['March', 'April'\]"):
        build(content, "r.xlsx")
    assert build(content, "r.xlsx", 'state = "text"\nsheet = "april"')[1] == build(CLEAN)[1]


def test_parquet_freezes_like_the_clean_file(build):
    columns = {
        "Text": ["Café\nline two", "2026-03-01", "404"],
        "team": pyarrow.array(["007", "NA", "007"]).dictionary_encode(),
        "urgent": [1.0, 0.0, float("nan")],
        "level": [1, 2, 10],
        "ignored": [b"\xff"] * 3,
    }
    assert build(parquet(columns), "r.parquet")[1] == build(CLEAN)[1]


def test_lists_in_parquet_and_in_a_wrapped_json_export(build):
    columns = {"text": ["one", "two", "three", "four"], "tags": [["b", "a"], ["b"], [], ["other"]]}
    wrapped = {"count": 4, "data": pyarrow.table(columns).to_pylist()}
    clean = build(TAGS, questions=MULTI)[1]
    assert build(parquet(columns), "r.parquet", questions=MULTI)[1] == clean
    assert build(json.dumps(wrapped), "r.json", questions=MULTI)[1] == clean


def test_without_pyarrow_the_install_command_is_named(build, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(DecisionGateError, match="pip install pyarrow"):
        build("", "r.parquet")


@pytest.mark.parametrize(
    ("name", "message"), [("r.xlsx", "as a workbook"), ("r.parquet", "as Parquet")]
)
def test_a_file_that_is_not_what_its_name_says(build, name, message):
    with pytest.raises(DecisionGateError, match=f"cannot be read {message}"):
        build(CLEAN, name)


@pytest.mark.parametrize("name", ["r.csv", "r.jsonl", "r.json", "r.parquet"])
def test_more_than_a_million_rows_are_refused(build, name):
    rows = 1_000_100
    content = {
        "r.csv": lambda: "text,team\n" + "a,b\n" * rows,
        "r.jsonl": lambda: "{}\n" * rows,
        "r.json": lambda: json.dumps([0] * rows),
        "r.parquet": lambda: parquet({"text": pyarrow.nulls(rows)}),
    }[name]()
    with pytest.raises(DecisionGateError, match="more than 1,000,000 rows, the limit"):
        build(content, name, questions="[questions.team]")
