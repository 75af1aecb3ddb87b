import csv
import json
import re
import shlex

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import brier_score_loss

from pytest_decisiongate import score

LABELS = ["access", "billing", "fraud"]


def predictions(rows=300, skill=2.5, seed=0):
    rng = np.random.default_rng(seed)
    gold = np.arange(rows) % 3
    weights = np.exp(rng.normal(size=(rows, 3)) + skill * np.eye(3)[gold])
    return np.array(LABELS)[gold], weights / weights.sum(axis=1, keepdims=True)


def write_wide(project, name="log.csv", *, texts=False, **settings):
    gold, chances = predictions(**settings)
    # Each text comes twice, with answers of its own.
    lines = [
        ",".join([*[f"note {n // 2}"] * texts, label, *map(str, row)])
        for n, (label, row) in enumerate(zip(gold, chances.tolist(), strict=True))
    ]
    project.write(name, "\n".join(["text," * texts + "y,p_access,p_billing,p_fraud", *lines]))
    return gold, chances


def commands(result):
    return [
        shlex.split(line)
        for line in re.findall(r"(?m)^  ((?:decisiongate|pytest) .+)", result.output)
    ]


def figure(result, name):
    return float(re.search(rf"(?m)^{name} +([\d.]+)", result.output)[1])


def test_it_finds_the_columns_says_so_and_writes_nothing(project):
    gold, chances = write_wide(project)
    before = set(project.root.rglob("*"))
    result = project.decisiongate("score", "log.csv")
    assert result.status == 0
    assert result.text.startswith(
        "Took labels from 'y', probabilities from the 3 columns 'p_access' to 'p_fraud'."
    )
    assert figure(result, "Brier") == round(brier_score_loss(gold, chances), 3)
    for sentence in str(score(gold, chances, labels=LABELS).threshold()).split(". "):
        assert sentence in result.text
    assert set(project.root.rglob("*")) == before
    assert max(map(len, result.output.splitlines())) <= 80


def test_the_order_of_the_rows_changes_no_figure(project):
    write_wide(project)
    header, *rows = (project.root / "log.csv").read_text().splitlines()
    first = project.decisiongate("score", "log.csv").output
    project.write("log.csv", "\n".join([header, *rows[::-1]]))
    table = slice(3, 14)
    again = project.decisiongate("score", "log.csv").output
    assert again.splitlines()[table] == first.splitlines()[table]


def test_its_last_commands_make_a_gate_from_reports(project):
    write_wide(project)
    record, later, compare = (n[1:] for n in commands(project.decisiongate("score", "log.csv")))
    assert project.decisiongate(*record).status == 0
    assert project.decisiongate("verify", "baseline").status == 0
    for name, skill, status in (("log.csv", 2.5, 0), ("next.csv", 1, 1)):
        write_wide(project, name, skill=skill)
        assert project.decisiongate(*(name if n == "LATER" else n for n in later)).status == 0
        assert project.decisiongate(*compare).status == status


def test_its_last_commands_make_a_gate_from_a_suite(project):
    write_wide(project, texts=True)
    scored = project.decisiongate("score", "log.csv")
    init, run = commands(scored)
    assert project.decisiongate(*init[1:]).status == 0
    recorded = project.pytest(*run[1:])
    assert recorded.status == 0, recorded
    assert figure(recorded, "Brier") == figure(scored, "Brier")
    write_wide(project, texts=True, skill=1)
    assert project.pytest(*run[1:-1]).outcomes["failed"] == 1


def test_picks_alone_are_gated(project):
    def write(wrong):
        rows = (f"{n},note {n},{'ab'[n % 2]},{'ab'[(n + (n < wrong)) % 2]}" for n in range(200))
        project.write("log.csv", "\n".join(["id,text,label,predicted", *rows]))

    write(10)
    init, run = commands(project.decisiongate("score", "log.csv"))
    assert project.decisiongate(*init[1:]).status == project.pytest(*run[1:]).status == 0
    write(60)
    result = project.pytest(*run[1:-1], "-rx")
    assert result.outcomes["failed"] == 1
    assert "label: b, expected a" in result.output


def test_a_report_of_logged_picks_verifies(project):
    rows = ["a,a,0.4,0.6", "b,b,0.5,0.5", "a,b,0.2,0.8", "b,b,0.1,0.9"] * 5
    project.write("log.csv", "\n".join(["label,predicted,p_a,p_b", *rows]))
    assert figure(project.decisiongate("score", "log.csv", "--report=report"), "accuracy") == 0.75
    assert project.decisiongate("verify", "report").status == 0
    assert "logged pick in 5 answers" in project.scorecards()[0]["reading"][0]


def test_several_questions_with_nested_gold_in_another_file(project):
    cases = [{"id": n, "expect": {"urgent": n % 2 == 0, "size": "SL"[n % 2]}} for n in range(8)]
    size = {"type": "score", "probabilities": {"0": 0.9, "1": 0.1}}
    answers = {"urgent": {"type": "noul", "noul": 0.8}, "size": size}
    lines = [{"case_id": n, "answers": answers} for n in (0, 2, 4, 1, 3, 99)]
    lines.append({"case_id": 6, "answers": None, "error": "HTTP 500"})
    for name, rows in (("cases.jsonl", cases), ("log.jsonl", lines)):
        project.write(name, "\n".join(map(json.dumps, rows)))
    command = ["score", "log.jsonl", "--gold=cases.jsonl"]
    assert "lowest first, as --options size=A,B" in project.decisiongate(*command).text
    result = project.decisiongate(*command, "--options=size=S,L", "--report=report")
    assert figure(result, "accuracy") == 6 / 16
    for note in ("ignored 1 recorded line", "2 unanswered: refused: HTTP 500", "4 unanswered: not"):
        assert note in result.text
    assert project.decisiongate("verify", "report").status == 0


def test_two_files_without_ids_go_in_order_only_if_they_are_as_long(project):
    project.write("gold.csv", "team\na\nb\na\nb")
    project.write("log.csv", "pred\na\nb\nb\nb")
    result = project.decisiongate("score", "log.csv", "--gold=gold.csv")
    assert (figure(result, "accuracy"), "rows in order" in result.text) == (0.75, True)
    project.write("log.csv", "pred\na\nb\nb")
    assert (
        "has 3 rows and gold.csv has 4"
        in project.decisiongate("score", "log.csv", "--gold=gold.csv").text
    )


@pytest.mark.parametrize("column", ["ticket_id", "idx", "filename"])
def test_two_files_are_paired_by_the_ids_that_they_share(project, column):
    project.write("gold.csv", f"user_id,{column},label\n7,1,a\n7,2,b")
    project.write("log.csv", f"user_id,{column},pred\n7,2,b\n7,1,a")
    assert figure(project.decisiongate("score", "log.csv", "--gold=gold.csv"), "accuracy") == 1


@pytest.mark.parametrize(
    ("flags", "message"), [([], "has this text in another row"), (["--id=n"], "no column 'n'")]
)
def test_two_files_in_different_orders_are_not_paired_in_order(project, flags, message):
    project.write("gold.csv", "n,text,label\n1,one,a\n2,two,b")
    project.write("log.csv", "text,pred\ntwo,b\none,a")
    command = ["score", "log.csv", "--gold=gold.csv"]
    assert message in project.decisiongate(*command, *flags).text
    assert figure(project.decisiongate(*command, "--id=text"), "accuracy") == 1


@pytest.mark.parametrize("name", ["log.csv", "log.xlsx"])
def test_a_data_frame_saved_with_its_index(project, name):
    frame = pd.DataFrame({"y": [True, False], False: [0.2, 0.4], True: [0.8, 0.6]})
    (frame.to_csv if name == "log.csv" else frame.to_excel)(project.root / name)
    assert figure(project.decisiongate("score", name), "accuracy") == 0.5


def test_thresholds_segments_and_clusters(project):
    rows = ["a,a,0.9,web,1", "b,a,0.6,web,1", "b,b,0.4,app,2", "x,a,0.7,app,3", "x,x,0,app,4"]
    project.write("log.csv", "\n".join(["label,pred,conf,channel,user", *rows]))
    flags = ["--out-of-scope=x", "--segment=channel", "--cluster=user", "--report=report"]
    result = project.decisiongate("score", "log.csv", *flags, "--at", "0.5")
    assert re.search(r"0\.5 +0\.600 +0\.667 +[\d.]+ +0\.333 +0\.500", result.output)
    assert set(project.scorecards()[0]["segments"]["channel"]) == {"web", "app"}
    assert [line["cluster"] for line in project.decisions()].count("1") == 2


@pytest.mark.parametrize("gold_file", ["gold.npy", "gold.csv"])
def test_arrays(project, gold_file):
    gold, chances = predictions()
    np.save(project.root / "log.npy", chances.astype(np.float32))
    np.save(project.root / "gold.npy", np.arange(300) % 3)
    project.write("gold.csv", "\n".join(["label", *gold]))
    options = f"--options={','.join(LABELS)}"
    result = project.decisiongate("score", "log.npy", "--gold", gold_file, options)
    assert figure(result, "Brier") == round(brier_score_loss(gold, chances), 3)
    assert "fraud" in result.text


def test_an_arrays_class_numbers_may_be_floats_and_its_errors_name_flags(project):
    np.save(project.root / "log.npy", np.array([0.0, 2.0, 2.0]))
    project.write("gold.csv", "label\na\nb\nc")
    command = ["score", "log.npy", "--gold=gold.csv"]
    assert figure(project.decisiongate(*command, "--options=label=a,b,c"), "accuracy") == 0.667
    np.save(project.root / "log.npy", np.eye(3))
    told = project.decisiongate(*command).text
    assert ("as --options" in told, "--out-of-scope=" in told, "model." in told) == (
        True,
        True,
        False,
    )


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (np.array([{}, {}]), "not a whole .npy file of numbers"),
        (np.array([[3.0, -1.0], [0.5, 2.0]]), "log.npy runs from -1 to 3"),
        (np.full((3, 2), 0.5), "has 2 rows, for 3 answers"),
    ],
)
def test_mistaken_arrays(project, values, message):
    np.save(project.root / "log.npy", values)
    np.save(project.root / "gold.npy", np.arange(2))
    result = project.decisiongate("score", "log.npy", "--gold=gold.npy")
    assert (result.status, message in result.text) == (2, True), result


@pytest.mark.parametrize(
    ("content", "flags", "message"),
    [
        ("team,pred\na,a\nb,b", [], "Name their column with --label"),
        ("label,true_label,score\na,a,1\nb,b,1", [], "--label=label or --label=true_label"),
        ("label,guess\na,a\nb,b", [], "picks with --predicted=COLUMN"),
        (
            "label,pred\na,a\nb,b",
            ["--predicted=label", "--label=label"],
            "both the right labels and the answers",
        ),
        ("label,pred\na,0\nb,1", [], "has '0', '1' where the gold labels have 'a', 'b'"),
        ("label,pred\na,a\na,b", [], "list them as --options"),
        ("label,pred\n0,0\n1,1\n2,1\n-1,1", [], "--unlabelled=-1"),
        ("label,p_a,p_b\na,0.2,0.3\nb,0.3,0.3", [], "the probabilities sum to 0.500"),
        ("n,label,pred\n1,a,a\n1,b,b", ["--id=n"], "row 3, column 'n': the id '1' is also in row"),
        ("label,pred\na,a\nb,b", ["--at=0.5"], "--at needs a confidence"),
        ("label,pred\na,a\nb,b", ["--risk=5"], "5% is 0.05"),
    ],
)
def test_mistakes(project, content, flags, message):
    project.write("log.csv", content)
    result = project.decisiongate("score", "log.csv", *flags)
    assert (result.status, message in result.text) == (2, True), result
    assert "suite.toml" not in result.text


def test_doubtful_labels_and_rows_are_named(project):
    rows = ["1,a,a", "1,b,b", "2,NULL,a", "3,,a", "4,a,c"]
    project.write("log.csv", "\n".join(["id,label,pred", *rows]))
    text = project.decisiongate("score", "log.csv").text
    assert "(row 4) may mean that there is no label. If so, pass --unlabelled=NULL" in text
    assert "skipped 1 row with no label: row 5" in text
    assert "in row 3 the id '1' is also in row 2" in text
    assert "the options count as wrong: c (1)" in text


def test_a_line_with_a_null_label_is_counted(project):
    lines = ({"label": label, "pred": "a"} for label in ("a", None, "b"))
    project.write("log.jsonl", "\n".join(map(json.dumps, lines)))
    assert "skipped 1 row with no label: row 2" in project.decisiongate("score", "log.jsonl").text


@pytest.mark.full
class TestPublicFiles:
    @pytest.fixture
    def run(self, project, outside_data):
        self.folder = outside_data("DECISIONGATE_RECORDED")

        def run(file, *flags, gold=None):
            flags += (f"--gold={self.folder / gold}",) if gold else ()
            result = project.decisiongate("score", str(self.folder / file), *flags)
            assert result.status == 0, result
            return result

        return run

    @pytest.mark.parametrize(
        ("file", "name", "value"),
        [
            ("reliability-diagrams/probs_resnet110_c10_logits.csv", "ECE", 0.048),
            ("reliability-diagrams/probs_densenet40_c100_logits.csv", "ECE", 0.212),
            ("reliability-diagrams/snacks.csv", "ECE", 0.016),
            ("llmdrift/gpt-4-0314.csv", "accuracy", 0.840),
            ("llmdrift/gpt-4-0613.csv", "accuracy", 0.511),
        ],
    )
    def test_tables(self, run, file, name, value):
        assert figure(run(file), name) == value

    @pytest.mark.parametrize(("name", "accuracy"), [("20news", 0.92339), ("imdb", 0.89576)])
    def test_arrays(self, run, project, name, accuracy):
        stem = f"label-errors/{name}_test_set"
        run(f"{stem}_pyx.npy", "--report=report", gold=f"{stem}_original_labels.npy")
        (card,) = project.scorecards()
        assert (round(card["measures"]["accuracy"]["value"], 5), card["unanswered"]) == (
            accuracy,
            0,
        )

    @pytest.mark.parametrize("model", ["bert", "dialogflow", "rasa"])
    def test_out_of_scope_traffic(self, run, model):
        with (self.folder / f"hint3/results/{model}_curekart.csv").open() as file:
            published = list(csv.DictReader(file))
        at = ["--at", *(row["Threshold"] for row in published)]
        result = run(f"hint3/preds/{model}_curekart.csv", "--out-of-scope=NO_NODES_DETECTED", *at)
        ours = [line.split()[-2:] for line in re.findall(r"(?m)^  0\.\d .*", result.output)]
        names = ("Inscope Accuracy", "OOS Recall")
        assert ours == [[f"{float(row[name]):.3f}" for name in names] for row in published]

    @pytest.mark.parametrize(
        ("demo", "levels", "accuracy"),
        [
            ("triage", "urgency=low,normal,high,unknown", 28 / 30),
            ("relevance", "support=off_topic,background,answers,unknown", 15 / 16),
        ],
    )
    def test_nested_gold(self, run, project, demo, levels, accuracy):
        folder = f"jevassert-demos/demo-{demo}"
        result = run(
            f"{folder}/predictions.jsonl", "--options", levels, gold=f"{folder}/cases.jsonl"
        )
        init, gate = commands(result)
        assert project.decisiongate(*init[1:]).status == 0
        assert figure(result, "accuracy") == round(accuracy, 3)
        assert figure(project.pytest(*gate[1:]), "accuracy") == round(accuracy, 3)
