"""The guides' commands and examples, run as a reader would."""

import csv
import shutil
from contextlib import chdir

import joblib
import openpyxl
import pytest

from support.guides import code_blocks, run
from support.project import CHECKOUT, Project
from support.traffic import TEAMS, Service, read_sheet, requests, write_log, write_sheet


@pytest.fixture(scope="module")
def tutorial(tmp_path_factory):
    """A folder in which its first three steps were taken."""
    project = Project(tmp_path_factory.mktemp("tutorial") / "project")
    shutil.copy(CHECKOUT / "fixtures/tickets/tickets.csv", project.root)
    with chdir(project.root):
        exec(code_blocks("tutorial.md", "python")[0], {})
        init, measure, *_ = code_blocks("tutorial.md", "sh")
        run(project, init)
        assert "act at a confidence of" in run(project, measure).text
    return project.root


@pytest.fixture
def reader(tutorial, project, monkeypatch):
    shutil.copytree(tutorial, project.root, dirs_exist_ok=True)
    monkeypatch.chdir(project.root)
    return project


def tickets(split="test"):
    with (CHECKOUT / "fixtures/tickets/tickets.csv").open(encoding="utf-8", newline="") as file:
        return [row for row in csv.DictReader(file) if row["split"] == split]


def add_test(project, code):
    with (project.root / "evals/test_tickets.py").open("a") as file:
        file.write(f"\n\n{code}")


@pytest.mark.full
def test_the_tutorial(reader, capsys):
    *_, worse, policy, suspects = code_blocks("tutorial.md", "sh")
    assert "accuracy" in run(reader, worse).text
    run(reader, policy)
    exec(code_blocks("tutorial.md", "python")[1], {"joblib": joblib})
    assert capsys.readouterr().out.splitlines() == ["billing", "ask a person: low confidence"]
    run(reader, suspects)
    assert read_sheet(reader.root / "review.csv")


@pytest.mark.full
def test_score_a_model_in_a_notebook(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec("".join(code_blocks("guides/notebook.md", "python")), {})
    assert "act at a confidence of" in capsys.readouterr().out
    assert (tmp_path / "reports/index.html").exists()


@pytest.mark.full
def test_gate_it_in_ci(reader):
    record, gate, freeze = code_blocks("guides/ci.md", "sh")
    add_test(reader, *code_blocks("guides/ci.md", "python"))
    run(reader, record), run(reader, freeze)
    reader.env["CI"] = "true"
    assert run(reader, gate).outcomes == {"passed": 2}


@pytest.mark.full
def test_choose_and_ship_a_policy(reader, capsys):
    assert "'privacy'" in run(reader, *code_blocks("guides/policy.md", "sh")).text
    production, check = code_blocks("guides/policy.md", "python")
    exec(production, {})
    assert capsys.readouterr().out.startswith("ask a person, because:")
    add_test(reader, check)
    assert run(reader, code_blocks("guides/ci.md", "sh")[1]).outcomes == {"passed": 2}


@pytest.mark.full
def test_compare_or_upgrade_models(reader):
    choose, upgrade, shadow = code_blocks("guides/compare.md", "sh")
    assert "tickets, comparison" in run(reader, choose).text
    assert "against router's baseline" in run(reader, upgrade).text
    rows = {row["id"]: row for row in tickets()}
    for log, model in (("old", "router"), ("new", "hasty")):
        picks = joblib.load(f"{model}.joblib").predict([row["text"] for row in rows.values()])
        lines = ({"id": id_, "predicted": pick} for id_, pick in zip(rows, picks, strict=True))
        write_log(reader.root / f"{log}.jsonl", lines)
    sample, compare = shadow.splitlines()
    run(reader, sample)
    sheet = reader.root / "disagreements.csv"
    write_sheet(sheet, [n | {"label": rows[n["id"]]["team"]} for n in read_sheet(sheet)])
    assert "accuracy regressed" in run(reader, compare, 1).text


@pytest.mark.full
def test_write_an_adapter(project):
    project.write("overlap.py", *code_blocks("guides/adapter.md", "python"))
    assert run(project, *code_blocks("guides/adapter.md", "sh")).outcomes["passed"] > 15


@pytest.mark.full
def test_the_readme_leads_from_a_joblib_file_and_a_spreadsheet_to_an_audit(
    tutorial, project, monkeypatch
):
    monkeypatch.chdir(project.root)
    (project.root / "pyproject.toml").unlink()
    shutil.copy(tutorial / "router.joblib", project.root)
    rows, book = [row for row in tickets() if row["team"] != "other"], openpyxl.Workbook()
    for cells in (("Text", "Team"), *((row["text"], row["team"]) for row in rows)):
        book.active.append(cells)
    book.save("tickets.xlsx")
    _, to_a_gate, audit, _ = code_blocks("../README.md", "sh")
    assert "unchanged from the baseline" in run(project, to_a_gate).text

    _, production, own_gates = code_blocks("../README.md", "python")
    exec(production, service := {})
    with (project.root / "week-01.jsonl").open("w") as log:
        routed = [service["route"](row["id"], row["text"], log) for row in rows]
    assert {"billing", "ask a person"} <= set(routed)
    sample, monitor = audit.splitlines()
    run(project, sample)
    gold, sheet = {row["id"]: row["team"] for row in rows}, project.root / "labels.csv"
    write_sheet(sheet, [row | {"team": gold[row["id"]]} for row in read_sheet(sheet)])
    assert "of accepted decisions are wrong" in run(project, monitor).text

    project.write("evals/test_tickets.py", own_gates)
    result = project.pytest("evals", "-m", "gate", "--model=sklearn:router.joblib")
    assert result.outcomes == {"passed": 2}, result


def test_watch_a_policy_in_production(project, monkeypatch):
    monkeypatch.chdir(project.root)
    service = Service(project.root)
    exec(code_blocks("guides/watch.md", "python")[0], example := {})
    drift, sample, verdict, refit = code_blocks("guides/watch.md", "sh")

    def week(number, unknown):
        with (project.root / f"logs/week-{number:02}.jsonl").open("w") as log:
            for n, (gold, row) in enumerate(
                zip(*requests(number, 4000, unknown=unknown), strict=True)
            ):
                service.gold[id_ := f"{number}-{n}"] = gold
                example["route"](id_, f"text {n}", dict(zip(TEAMS, row, strict=True)), log)
        run(project, drift, 1 if unknown else 0)
        run(project, sample.replace("week-01", f"week-{number:02}"))
        service.label(f"labels/week-{number:02}.csv")

    week(1, 0), week(2, 0)
    assert "No drift" in run(project, verdict).text
    week(3, 0.3), week(4, 0.3)
    assert "since about week-03.jsonl" in run(project, verdict, 1).text
    assert "The promise is broken" in (project.root / "reports/monitor.html").read_text("utf-8")
    if (result := run(project, refit, 0, 1)).status:
        run(project, draw := result.output.splitlines()[-1])
        service.label(draw.split()[-1])
        run(project, refit)
    stricter = example["Policy"].load("stricter.json").questions["team"]
    assert stricter.threshold > service.policy.questions["team"].threshold
