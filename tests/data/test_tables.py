"""The reader of tables: encodings, delimiters, gzip, nested fields, limits and broken rows."""

import gzip
import io
import json
import re
import tracemalloc
import zipfile

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest

from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.data.tables import column_names, read_table, rows, stream_rows
from pytest_decisiongate.data.tables.rows import Table

PAIRS = [("my card failed", "billing"), ("locked out", "access")]
OBJECTS = [{"text": text, "team": team} for text, team in PAIRS]
CSV = "text,team\nmy card failed,billing\nlocked out,access\n"
TEXTS = {
    "r.csv": CSV,
    "r.tsv": CSV.replace(",", "\t"),
    "r.jsonl": "".join(f"{json.dumps(each)}\n" for each in OBJECTS),
    "r.json": json.dumps(OBJECTS, indent=1),
}


@pytest.fixture
def table(tmp_path):
    def table(content, name="r.csv", columns=("text", "team"), **settings):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return Table(tmp_path / name, columns, **settings)

    return table


def cells(table):
    return [tuple(row.cells[column] for column in table.columns) for row in read_table(table)]


@pytest.mark.parametrize(
    ("text", "encoding"), [("привет", "windows-1251"), ("退款", "gbk"), ("5 €", "windows-1252")]
)
@pytest.mark.parametrize("name", ["r.csv", "r.jsonl"])
def test_another_encoding_must_be_named(table, name, text, encoding):
    content = TEXTS[name].replace("locked out", text).encode(encoding)
    row = 3 if name == "r.csv" else 2
    with pytest.raises(DecisionGateError, match=f'row {row}: it is not UTF-8.*"{encoding}"'):
        cells(table(content, name))
    assert cells(table(content, name, encoding=encoding))[1] == (text, "access")


def test_one_stray_byte_is_found_in_its_row_and_not_its_line_or_block(table):
    content = ("text,team\n" + '"café\nnoir",a\n' * 3000).encode() + b"caf\xe9,b\n" + b"x,a\n"
    with pytest.raises(DecisionGateError, match="row 3002: it is not UTF-8"):
        cells(table(content))


@pytest.mark.parametrize("named", [None, "utf-16", "windows-1252"])
@pytest.mark.parametrize("written", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le"])
def test_a_byte_order_mark_decides(table, written, named):
    content = "\ufefftext,team\nпривет,a\n".encode(written)
    assert cells(table(content, encoding=named)) == [("привет", "a")]


def test_utf_16_with_no_mark_is_recognised_in_the_error(table):
    with pytest.raises(DecisionGateError, match="looks like UTF-16"):
        cells(table(CSV.encode("utf-16-le")))
    assert cells(table(CSV.encode("utf-16-le"), encoding="utf-16-le")) == PAIRS


@pytest.mark.parametrize(
    "content",
    [
        "text;team;price, in EUR\nmy card failed;billing;1,5\nlocked out;access;2,5\n",
        "text,team,a|b\nmy card failed,billing,1|2\nlocked out,access,3|4\n",
        '"text"|"team"\n"my card failed"|"billing"\n"locked out"|"access"\n',
        "Each text and team, March, April\n" + CSV.replace(",", ";"),
        "Export; do not edit\n\n" + CSV,
        CSV.replace(",", ", "),
    ],
)
def test_the_delimiter_is_the_headers(table, content):
    assert cells(table(content)) == PAIRS


def test_a_rare_delimiter_must_be_named(table):
    with pytest.raises(DecisionGateError, match=r"no column 'text'.*name the `delimiter`"):
        cells(table(CSV.replace(",", "^")))
    assert cells(table(CSV.replace(",", "^"), delimiter="^")) == PAIRS
    assert cells(table(TEXTS["r.tsv"], delimiter="tab")) == PAIRS
    with pytest.raises(DecisionGateError, match="`delimiter` cannot be '::'"):
        cells(table(CSV, delimiter="::"))


def test_one_column_has_no_delimiter(table):
    assert cells(table("text\na;b\nc|d\n", columns=["text"])) == [("a;b",), ("c|d",)]


@pytest.mark.parametrize("name", TEXTS)
def test_gzip(table, name):
    packed = gzip.compress(TEXTS[name].encode())
    assert cells(table(packed, f"{name}.gz")) == PAIRS
    assert column_names(table(packed, f"{name}.GZ", columns=())) == ["text", "team"]
    with pytest.raises(DecisionGateError, match="is not a whole gzip file"):
        cells(table(packed[:-12], f"{name}.gz"))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("r.csv.gz", lambda: CSV + "a,b\n" * 1_000_100, "more than 1,000,000 rows"),
        ("r.jsonl.gz", lambda: '{"text": "a"}\n' * 1_000_001, "more than 1,000,000 rows"),
        # Never closed, so it is refused for its length only if that is done before it is parsed.
        ("r.json.gz", lambda: "[" + "{}," * 5_000_000, "more than 1,000,000 rows"),
        ("r.csv.gz", lambda: CSV + "x" * 2**23, "row 4: it is over 4 MB"),
        ("r.csv.gz", lambda: CSV + '"' + f"{'x' * 999}\n" * 9000, "row 4: it is over 4 MB"),
    ],
)
def test_the_limits_hold_after_unpacking(table, name, content, message):
    with pytest.raises(DecisionGateError, match=message):
        cells(table(gzip.compress(content().encode(), 1), name))


def test_too_large_a_file_is_refused_before_its_first_row(table, monkeypatch):
    with pytest.raises(DecisionGateError, match="more than 1,000,000 rows"):
        next(stream_rows(table(CSV + "a,b\n" * 1_000_100)))
    monkeypatch.setattr(rows, "MAX_UNPACKED_BYTES", 1000)
    for packed in (table(gzip.compress(CSV.encode() * 50), "r.csv.gz"), table(sheet(), "r.xlsx")):
        with pytest.raises(DecisionGateError, match="unpacks to more than"):
            next(stream_rows(packed))


def test_streaming_does_not_hold_the_file(table):
    big = table("text,team\n" + f"{'x' * 2000},a\n" * 10_000)
    tracemalloc.start()
    try:
        count = sum(1 for _ in stream_rows(big))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert (count, peak < big.path.stat().st_size / 4) == (10_000, True)


def test_a_dotted_path_reaches_into_any_format(table):
    nested = [{"text": text, "intent": {"ranked": [{"name": team}]}} for text, team in PAIRS]
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(nested), parquet := io.BytesIO())
    files = {
        "r.jsonl": "\n".join(map(json.dumps, nested)),
        "r.parquet": parquet.getvalue(),
        "pandas.csv": "text,intent\n" + "".join(f"{n['text']},{n['intent']}\n" for n in nested),
        "flattened.csv": CSV.replace("team", "intent.ranked.0.name"),
    }
    for name, content in files.items():
        assert cells(table(content, name, ["text", "Intent.ranked.0.name"])) == PAIRS, name
    with pytest.raises(DecisionGateError, match=r"Did you mean 'intent\.ranked'"):
        cells(table(files["r.jsonl"], "r.jsonl", ["text", "intent.rankd"]))


def test_a_shifted_row_whose_last_cell_is_empty(table):
    header, shifted, whole = "text,team,notes\n", "hi, it failed,billing,\n", "hello,access,\n"
    with pytest.raises(DecisionGateError, match="row 3: it has more cells than the header's 3"):
        cells(table(header + whole + shifted))
    cells(mostly := table(header + shifted + whole + shifted))
    assert [note[:26] + note[-11:] for note in mostly.notes] == [
        "more cells than the header: rows 2, 4"
    ]


def test_a_delimiter_at_the_end_of_every_row_is_no_shift(table):
    ended = table(CSV.replace("billing", "billing,").replace("access", "access,"))
    assert (cells(ended), ended.notes) == (PAIRS, [])


def test_rows_that_stray_quotes_swallow_are_named_and_a_letter_is_not(table):
    cells(stray := table(CSV + '"help,billing\nlogin,access\nit is 13",bugs\n'))
    assert "may have joined 3 lines into one cell, in row 4." in stray.notes[0]
    cells(letter := table(CSV + '"Hello,\nit failed, again\nThanks",billing\n'))
    assert letter.notes == []


def test_lines_with_other_keys_are_counted(table):
    mixed = table(TEXTS["r.jsonl"] + '\n{"body": "c", "queue": "y"}\n{}\n', "r.jsonl")
    assert cells(mixed) == PAIRS
    assert mixed.notes == ["skipped 1 row with none of the expected keys, such as 'text': row 4"]


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("name", TEXTS)
def test_a_merge_conflict(table, name, ending):
    first, second, *rest = TEXTS[name].splitlines()
    lines = [first, "<<<<<<< HEAD", second, "=======", second, ">>>>>>> theirs", *rest]
    with pytest.raises(DecisionGateError, match=r"(row|line) 2: .* git merge conflict"):
        cells(table(ending.join(lines), name))


def test_a_text_may_quote_a_merge_conflict(table):
    text = "<<<<<<< HEAD\na\n=======\nb\n>>>>>>> theirs"
    assert cells(table(f'text,team\n"{text}",bugs\n')) == [(text, "bugs")]


def sheet(last="access"):
    book = openpyxl.Workbook()
    for row in (("text", "team"), PAIRS[0], ("locked out", last)):
        book.active.append(row)
    book.active["B3"].number_format = "0%"
    book.save(content := io.BytesIO())
    return content.getvalue()


def test_a_formula_is_read_only_if_its_value_is_stored(table):
    unrun = sheet('=LOWER("ACCESS")')
    with pytest.raises(DecisionGateError, match="row 3, column 'team': the formula has no stored"):
        cells(table(unrun, "r.xlsx"))
    cells(optional := table(unrun, "r.xlsx", ["text"], optional=["team"]))
    assert optional.notes == ["read formulas with no stored value in 'team' as empty: row 3"]

    with (
        zipfile.ZipFile(io.BytesIO(unrun)) as old,
        zipfile.ZipFile(run := io.BytesIO(), "w") as new,
    ):
        for name in old.namelist():
            part = old.read(name).replace(b'<c r="B3"', b'<c t="str" r="B3"')
            new.writestr(name, re.sub(rb"</f><v ?(/>|></v>)", b"</f><v>access</v>", part))
    assert cells(table(run.getvalue(), "r.xlsx")) == PAIRS


def test_an_empty_cell_with_a_format_is_no_formula(table):
    assert cells(table(sheet(None), "r.xlsx"))[1] == ("locked out", "")


def test_a_percent_cell_is_named_unless_it_is_a_probability(build):
    notes = build(sheet(0.15), "r.xlsx", questions="[questions.team]")[0].notes
    assert notes[0].startswith("read percent cells in 'team' as fractions, 0.15 for 15%: row 3.")

    book = openpyxl.load_workbook(io.BytesIO(sheet(0.15)))
    book.active["B2"] = 1
    book.save(content := io.BytesIO())
    question = '[questions.q]\ntype = "noul"\ninstructions = "?"\nsoft = "team"'
    contents, _ = build(content.getvalue(), "r.xlsx", questions=question)
    assert {item.soft["q"]["true"] for item in contents.base} == {1, 0.15}
    assert not any("percent" in note for note in contents.notes)
