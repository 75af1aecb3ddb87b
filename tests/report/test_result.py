"""`scorecards.json`: its format number, its earlier forms, and a measure that is new to it."""

import json
import pickle

import pytest
from bs4 import BeautifulSoup

from pytest_decisiongate import compare, score
from pytest_decisiongate.report.files import read_result
from pytest_decisiongate.report.html.page import page
from pytest_decisiongate.report.result import RunResult
from pytest_decisiongate.scoring.measures import GATED, MEASURES, Definition, Gated, Measures
from pytest_decisiongate.scoring.pairs import Pairs
from pytest_decisiongate.stats.measures import rate

from support import reports
from support.documents import summary_of

GOLD = [0, 1] * 50
GOOD, POOR = [0.1, 0.9] * 50, [0.1, 0.9] * 40 + [0.9, 0.1] * 10


@pytest.fixture
def error_rate(monkeypatch):
    @Definition("Error rate", "errors", gate=Gated(Pairs.wrong, 0.005))
    def error_rate(self):
        """The share answered wrongly."""
        return rate(~self.table.correct, self.table.clusters)

    monkeypatch.setattr(Measures, "error_rate", error_rate, raising=False)
    yield
    del MEASURES["error_rate"], GATED["error_rate"]


@pytest.mark.usefixtures("error_rate")
def test_a_measure_is_registered_once_and_appears_everywhere(tmp_path):
    card = score(GOLD, POOR)
    assert card.error_rate == 0.2
    assert "errors 0.200 [" in " ".join(str(card).split())
    shown = BeautifulSoup(card.report(tmp_path).read_bytes(), "html.parser")
    assert "Error rateThe share answered wrongly. 0.200 [" in " ".join(shown.text.split())
    assert reports.read(tmp_path)["scorecards"][0]["measures"]["error_rate"]["value"] == 0.2
    assert "error rate regressed" in str(compare(score(GOLD, GOOD), card))


@pytest.mark.parametrize(
    "given",
    [
        {"predicted": GOLD, "confidence": [0.9] * 100},
        {"probabilities": POOR, "weights": [1, 2] * 50},
        {"predicted": GOLD},
    ],
)
def test_weights_and_picks_are_verified_in_a_format_that_earlier_releases_refuse(project, given):
    score(GOLD, **given).report(project.root / "report")
    assert reports.read(project.root / "report")["format"] == 3
    for command in ("verify", "report"):
        result = project.decisiongate(command, "report")
        assert result.status == 0, result


def test_it_reads_back_as_written_with_the_members_of_a_later_release(tmp_path):
    score(GOLD, POOR).report(tmp_path)
    document = reports.read(tmp_path) | {"later": 1}
    document["scorecards"][0]["later"] = [2]
    (tmp_path / "scorecards.json").write_text(json.dumps(document))
    assert json.loads(json.dumps(read_result(tmp_path).as_json())) == document


def test_what_workers_send_is_merged_in_one_order_and_not_all_written():
    result = RunResult()
    for number, model in enumerate("bab"):
        sent = RunResult(summaries=[summary_of("naming", model, "x")])
        sent.unwritten.spent[number] = 1.5
        result.merge(pickle.loads(pickle.dumps(sent)))
    result.put_in_order()
    assert [each.model for each in result.summaries] == ["a", "b"]
    assert sum(result.unwritten.spent.values()) == 4.5
    assert "spent" not in json.dumps(result.as_json())


@pytest.mark.parametrize("status", ["too little in common", "undefined"])
def test_an_earlier_report_gets_the_members_that_it_lacks(tmp_path, status):
    score(GOLD, POOR).report(tmp_path)
    document = reports.read(tmp_path)
    about = {name: document["scorecards"][0][name] for name in ("suite", "condition", "model")}
    suite, model = about["suite"], about["model"]
    told = {"part": [], "status": status, "headline": "no verdict", "notes": [], "measures": []}
    cell = {"value": 0.5, "low": 0.4, "high": 0.6}
    table = {"title": "accuracy by option count", "columns": ["options", "accuracy"]}
    found = {"tables": [table | {"rows": [[2, cell]]}], "findings": {"option_count": "it falls"}}
    advice = {f"{model} fewer_options": f"{model}: shorten the list: it falls"}
    document["changes"] = [about | told]
    document["summaries"] = [
        {"suite": suite, "model": model, "kind": "cardinality", **found},
        {"suite": suite, "model": None, "kind": "findings", "findings": advice},
    ]
    (tmp_path / "scorecards.json").write_text(json.dumps(document))
    shown = BeautifulSoup(page(read_result(tmp_path)), "html.parser")
    assert "failed" in shown.find(id="verdict")["class"]
    (finding,) = shown.select("#findings li")
    assert "Shorten the list: it falls." in finding.text
    assert shown.select_one("[data-kind=cardinality] figcaption").text == "Accuracy by option count"
