"""Sheets leave as text, and come back as people save them."""

import shutil

import openpyxl
import pytest

import pytest_decisiongate as dg
from pytest_decisiongate.core.question import Question
from pytest_decisiongate.data.sheets.reading import read_sheets
from pytest_decisiongate.run.suite import Suite

from support.traffic import TEAMS, read_sheet, write_log, write_sheet

SHEET = "labels/week-01.csv"
AWKWARD = ["=1+1", "@bank help", "+44 20", "-", "'=quoted", "a;=b", 'two\n"lines"', "é\x07_x0041_"]


def risk(log, *labels):
    found = dg.monitor("policy.json", log, labels or "labels").question("team")
    return float(found.risk), found.risk.high, found.estimate.rows


def typed(rows, **spellings):
    return [row | {"team": spellings.get(row["team"], row["team"])} for row in rows]


SAVED = {
    "sorted": lambda path, rows: write_sheet(path, sorted(rows, key=lambda row: row["team"])),
    "by Excel in Europe": lambda path, rows: write_sheet(
        path, [row | {"text": "café"} for row in rows], "cp1252", delimiter=";"
    ),
    "typos": lambda path, rows: write_sheet(
        path, typed(rows, access=" Access ", billing="biling", fraud="fruad")
    ),
    "more columns": lambda path, rows: write_sheet(
        path, [{"Notes": "hm"} | {k.title(): v for k, v in row.items()} for row in rows]
    ),
    "ids spoilt": lambda path, rows: write_sheet(path, [n | {"id": "1,2E+15"} for n in rows]),
    "a row added": lambda path, rows: write_sheet(
        path, [*rows, {"id": "w1-0", "text": "", "team": "fraud", "sample": ""}]
    ),
    "split in two": lambda path, rows: (
        write_sheet(path, rows[:120]),
        write_sheet(path.with_name("rest.csv"), rows[80:]),
    ),
    "copied": lambda path, rows: shutil.copy(path, path.with_name("week-01 (1).csv")),
}


@pytest.mark.parametrize("how", SAVED)
def test_a_sheet_as_it_was_saved_gives_the_same_risk(project, audited, how):
    clean = risk(log := audited(1))
    SAVED[how](project.root / SHEET, read_sheet(project.root / SHEET))
    assert risk(log) == risk(log, "labels", SHEET) == clean


def shifted(rows):
    return [row | {"id": other["id"]} for row, other in zip(rows, rows[::-1], strict=True)]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: typed(rows, fraud="refund"), "'refund' is not a label"),
        (
            lambda rows: [n | {"sample": n["sample"][:-1] + "x"} for n in rows[:1]] + rows[1:],
            "was edited",
        ),
        (lambda rows: rows + typed(rows, fraud="access"), "has another label for the same request"),
        (shifted, "after sorting only some columns"),
    ],
)
def test_what_is_ambiguous_is_named(project, audited, change, message):
    log = audited(1)
    write_sheet(project.root / SHEET, change(read_sheet(project.root / SHEET)))
    with pytest.raises(dg.DecisionGateError, match=message):
        risk(log)


def test_a_workbook_offers_the_labels_and_comes_back(project, service):
    log, flags = service.week(1), ("--policy=policy.json", "-o", "week.xlsx")
    assert project.decisiongate("sample", str(log), *flags).status == 0
    book = openpyxl.load_workbook("week.xlsx")
    (offer,) = book.active.data_validations.dataValidation
    assert (offer.formula1, str(offer.sqref)) == ("choices!$C$1:$C$4", "C2:C201")
    assert [cell.value for cell in book["choices"]["C"]] == [*TEAMS, "out of scope"]
    assert [cell.value for cell in book.active[1]] == ["id", "text", "team", "sample"]
    for id_, _, label, _ in book.active.iter_rows(min_row=2):
        assert label.value is None
        label.value = service.gold[id_.value]
    book.save("week.xlsx")
    assert risk(log, "week.xlsx")[2] > 180

    kept = (project.root / "week.xlsx").read_bytes()
    again = project.decisiongate("sample", str(log), *flags)
    assert (again.status, (project.root / "week.xlsx").read_bytes()) == (2, kept)


@pytest.mark.parametrize("name", ["first.csv", "first.xlsx"])
def test_init_takes_a_uniform_sample_as_it_is_and_its_text_stays_text(project, name):
    texts = [*AWKWARD, *(f"request {n}" for n in range(32))]
    write_log(project.root / "log.jsonl", [{"id": n, "text": each} for n, each in enumerate(texts)])
    result = project.decisiongate("sample", "log.jsonl", "-o", name)
    gold = dict(enumerate(["out of scope", *(TEAMS * 13)]))
    if name.endswith("csv"):
        rows = read_sheet(project.root / name)
        assert not any(row["text"][0] in "=+-@" for row in rows)
        write_sheet(project.root / name, [row | {"label": gold[int(row["id"])]} for row in rows])
    else:
        book = openpyxl.load_workbook(project.root / name)
        for id_, text, label, _ in book.active.iter_rows(min_row=2):
            assert text.data_type == "s"
            label.value = gold[int(id_.value)]
        book.save(project.root / name)
    made = project.decisiongate(*result.output.splitlines()[-1].split()[1:])
    assert made.status == 0, made
    items = Suite(project.root / "fixtures/first").items("base")
    assert {each.state for each in items} == set(texts)
    assert [each.state for each in items if each.gold["label"] is None] == ["=1+1"]


@pytest.mark.parametrize(
    ("question", "cells", "gold"),
    [
        (Question.noul(None), ["Yes", "FALSE", "?", "OOS"], ["true", "false", ..., None]),
        (
            Question.choice(None, dict.fromkeys(["007", "top_up"])),
            ["7", "Top up"],
            ["007", "top_up"],
        ),
        (
            Question.multi(None, dict.fromkeys(TEAMS), "empty"),
            ["fraud; access", "None", "", "Out-of-scope"],
            [("access", "fraud"), (), ..., None],
        ),
    ],
)
def test_labels_as_people_type_them(tmp_path, question, cells, gold):
    write_sheet(path := tmp_path / "a.csv", [{"id": n, "q": each} for n, each in enumerate(cells)])
    (sheet,) = read_sheets([], {"q": question}, [path]).sheets
    assert [row.gold.get("q", ...) for row in sheet.rows] == gold


@pytest.mark.parametrize("typed", ["tier3", "card_unlinking", "bard"])
def test_what_may_be_another_label_is_no_typo(tmp_path, typed):
    question = Question.choice(None, dict.fromkeys(["tier1", "card_linking", "card", "bird"]))
    write_sheet(path := tmp_path / "a.csv", [{"id": 1, "q": typed}])
    with pytest.raises(dg.DecisionGateError, match="is not a label"):
        read_sheets([], {"q": question}, [path])


def test_a_sample_that_favoured_doubtful_requests_is_not_taken_for_the_traffic(project, audited):
    log = audited(1)
    for command in (["init", SHEET, "--state=text"], ["score", str(log), "--gold", SHEET]):
        result = project.decisiongate(*command, "--label=team")
        assert (result.status, "favours doubtful requests" in result.text) == (2, True), result
