import csv
import shutil

import numpy as np
import pytest

from support.project import EVAL, replying
from support.simulated import calibrated


def test_an_export_gates_with_no_key_until_a_question_is_edited(project, server, workers):
    gold = project.add_suite(100, 10)
    answers = calibrated(gold, 10, np.random.default_rng(0), lead=5).round(2)
    answers[7] = np.nan
    project.use(server)
    server.respond = replying(answers)
    spec = f"--model=jev,base_url={server.url}"
    assert "never asks a model" in project.decisiongate("export", "demo", spec).text
    project.pytest("evals", spec, "--snapshot-update", "--dg-report=live")
    exported = project.decisiongate("export", spec)
    assert exported.status == 0, exported
    shutil.rmtree(project.root / ".decisiongate")
    server.take_count()

    gate = (*exported.suggested_command, "--dg-report=report", *workers)
    result = project.pytest(*gate, CI="1", TYPESAFE_API_KEY="")
    assert (result.status, server.requests, "unverified" in result.text) == (0, [], False)
    assert "jev on demo: unchanged from the baseline" in result.text
    asked = project.decisions("live")
    asked[7]["unanswered"] = "too long"  # An export has only the kind of a failure.
    assert project.decisions() == asked
    (replayed,), (live,) = project.scorecards(), project.scorecards("live")
    for member in ("measures", "scaled", "thresholds", "adjusted_sums", "versions"):
        assert replayed[member] == live[member]
    assert replayed["usage"] == pytest.approx(live["usage"], abs=1e-5)

    path = project.root / "fixtures/demo/suite.toml"
    path.write_text(path.read_text() + 'instructions = "Reversed?"\n')
    project.decisiongate("freeze")
    edited = project.pytest(*gate)
    assert (edited.status, project.scorecards()) == (1, [])
    assert edited.text.count("answers another request than the suite now makes (100 lines") == 1


def test_a_log_of_picks_has_the_measures_that_need_no_more(project):
    gold = project.add_suite(200, 2)
    rows = [f"i{n:03d},label0{g ^ (n < 20)},{0.6 if n < 50 else 0.95}" for n, g in enumerate(gold)]
    rows[0] = "i000,label00.,0.6"
    project.write("log.csv", "\n".join(["id,predicted,confidence", *rows]))
    model = "--model=recorded:log.csv,name=log"
    result = project.pytest("evals", model, "--snapshot-update", "--dg-report=report", cwd=".")
    assert "what was asked for 200 recorded answers" in result.text
    assert "not among the options count as wrong: label00. (1)" in result.text
    (card,) = project.scorecards()
    measures = card["measures"]
    assert (measures["brier"], measures["log_loss"], card["scaled"]["measures"]["ece"]) == (
        None,
    ) * 3
    assert (measures["accuracy"]["value"], measures["ece"]["value"]) == pytest.approx((0.9, 0.0375))
    assert card["thresholds"][0]["threshold"] == 0.95
    assert project.pytest(model, cwd="evals").status == 0
    assert project.decisiongate("policy", "demo", model).status == 0
    assert (
        "scaled is not available" in project.decisiongate("policy", "demo", model, "--scaled").text
    )


@pytest.mark.full
def test_real_recordings_give_their_published_figures(project, outside_data):
    """The complaints' texts are not published with the answers, so their ids stand in as states."""
    folder = outside_data("DECISIONGATE_RECORDED") / "cfpb-product"
    runs = {name: folder / f"{name}-product100" for name in ("jev", "diffusiongemma", "laya")}
    rows = list(csv.reader((runs["jev"] / "predictions.csv").read_text("utf-8").splitlines()))[1:]
    project.write(
        "rows.csv", "\n".join(["n,id,product", *(f"{n},{r[0]},{r[1]}" for n, r in enumerate(rows))])
    )
    options = sorted({row[1] for row in rows} | {"other"})
    for suite, id_ in (("picks", "id"), ("objects", "n")):
        definition = f'data = "../../rows.csv"\nstate = "id"\nid = "{id_}"\n'
        project.write(
            f"fixtures/{suite}/suite.toml", f"{definition}questions.product.options = {options}"
        )
        project.write(f"evals/test_{suite}.py", EVAL.format(suite=suite))
    project.decisiongate("freeze")
    forms = {
        "picks": "predictions.csv,id=complaint_id,predicted=coded_product,"
        "confidence=coded_product__confidence",
        "objects": "answers.json,id=row_index",
    }
    for suite, form in forms.items():
        models = [f"--model=recorded:{path}/{form},name={name}" for name, path in runs.items()]
        project.pytest("evals", "-m", suite, *models, "--dg-report=report")
        cards = project.scorecards()
        found = {c["model"]: (c["measures"]["accuracy"]["value"], c["unanswered"]) for c in cards}
        assert found == {"jev": (0.75, 0), "diffusiongemma": (0.78, 0), "laya": (0.5, 27)}


def test_an_export_replaces_no_other_file_and_drops_no_suite(project, server):
    project.add_suite(4)
    project.add_suite(6, name="second")
    project.use(server)
    spec = f"--model=jev,base_url={server.url}"
    project.pytest("evals", spec)
    project.write("rows.jsonl", '{"text": "mine"}')
    assert "is not an export" in project.decisiongate("export", spec, "-o", "rows.jsonl").text
    assert project.decisiongate("export", spec).status == 0
    before = (project.root / "answers.jsonl").read_bytes()
    assert "also holds second" in project.decisiongate("export", "demo", spec).text
    project.add_suite(7, name="second")
    assert "no current answer to 1 request" in project.decisiongate("export", spec).text
    assert (project.root / "answers.jsonl").read_bytes() == before
