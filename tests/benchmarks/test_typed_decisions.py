import gzip
import io
import json
import sys
from collections import Counter
from dataclasses import replace

import numpy as np
import pyarrow
import pyarrow.parquet
import pytest
from scipy import stats

from pytest_decisiongate.benchmarks import typed_decisions
from pytest_decisiongate.benchmarks.download import Download
from pytest_decisiongate.core.answer import Answer
from pytest_decisiongate.core.backend import Reply
from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.core.item import Item
from pytest_decisiongate.core.question import Question
from pytest_decisiongate.data.manifest import Manifest
from pytest_decisiongate.scoring.decisions import Decisions
from pytest_decisiongate.scoring.figures import Undefined
from pytest_decisiongate.scoring.scorecard import Scorecard
from pytest_decisiongate.scoring.subject import Subject
from pytest_decisiongate.scoring.variants import Variants


@pytest.fixture
def rows(mirror):
    content = gzip.decompress((mirror / typed_decisions.CONVERSION).read_bytes())
    return [json.loads(line) for line in content.splitlines()]


@pytest.mark.full
def test_questions_segments_and_gold(rows):
    items = typed_decisions.build(0).conditions[0].items
    questions = [(name, q) for item in items for name, q in item.questions.items()]
    assert Counter(q.type for _, q in questions) == {"choice": 600, "noul": 600, "score": 800}
    assert len(set(questions)) == len(dict(questions)) == 20
    assert list(Counter(item.segments["workflow"] for item in items).values()) == [100] * 4
    for item, row in zip(items, rows, strict=True):
        assert (item.id, item.state) == (row["id"], row["state"])
        for question_id, gold in row["gold"].items():
            name = f"{row['workflow']}.{question_id}"
            assert item.gold[name] == gold["label"]
            assert item.soft[name] == pytest.approx(gold["probabilities"], abs=1e-5)
            assert sum(item.soft[name].values()) == pytest.approx(1, abs=1e-10)
    assert any(i.gold[q] != max(soft, key=soft.get) for i in items for q, soft in i.soft.items())


@pytest.mark.full
def test_a_parquet_file_with_other_key_orders_freezes_to_the_same_manifest(rows, monkeypatch):
    """The upstream file is not at hand, so this one is rebuilt from the conversion."""

    def cell(value):
        backwards = json.loads(json.dumps(value), object_pairs_hook=lambda p: dict(reversed(p)))
        return value if isinstance(value, str) else json.dumps(backwards)

    for question in rows[0]["questions"].values():
        if question["type"] == "score":
            question["criteria"] = dict(enumerate(question["criteria"]))
    table = [{"split": "test"} | {k: cell(v) for k, v in reversed(row.items())} for row in rows]
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(table), parquet := io.BytesIO())

    from_conversion = Manifest.of(typed_decisions.build(0), 0)
    monkeypatch.delenv("DECISIONGATE_DATA")
    monkeypatch.setattr(Download, "read", lambda _: parquet.getvalue())
    assert Manifest.of(typed_decisions.build(0), 0) == from_conversion


def test_without_pyarrow_the_install_command_comes_before_any_download(monkeypatch):
    monkeypatch.delenv("DECISIONGATE_DATA", raising=False)
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    with pytest.raises(DecisionGateError, match="python -m pip install pyarrow"):
        typed_decisions.build(0)


@pytest.mark.parametrize(
    "content", [b"not gzip", gzip.compress(b"{}", mtime=0), gzip.compress(b"{}", mtime=0)[:-4]]
)
def test_a_damaged_conversion_is_refused(content, tmp_path, monkeypatch):
    monkeypatch.setenv("DECISIONGATE_DATA", str(tmp_path))
    (tmp_path / "typed_decisions").mkdir()
    (tmp_path / typed_decisions.CONVERSION).write_bytes(content)
    with pytest.raises(DecisionGateError, match="does not unzip to the SHA-256"):
        typed_decisions.build(0)


def test_rps_is_half_the_squared_energy_distance_for_each_step_between_levels():
    rng, levels = np.random.default_rng(0), ["low", "medium", "high", "critical"]
    answered, soft = rng.dirichlet(np.ones(4), (2, 30))
    gold = soft.argmax(axis=1)
    score = Question.score(None, dict.fromkeys(levels))
    questions = {"score": score, "choice": replace(score, type="choice")}
    items, answers = [], []
    for n, row in enumerate(answered.tolist()):
        labels = dict.fromkeys(questions, levels[gold[n]])
        shares = {key: dict(zip(levels, soft[n], strict=True)) for key in questions}
        items.append(Item(str(n), str(n), questions, labels, str(n), soft=shares))
        returned = {
            "score": dict(zip("0123", row, strict=True)),
            "choice": dict.fromkeys("0123", 0.25),
        }
        answers.append(Answer.read(Reply(returned), questions))
    card = Scorecard(Subject("suite", "base", "model"), Variants(Decisions.of(items, answers)))

    def reference(targets):
        pairs = zip(answered, targets, strict=True)
        squares = [stats.energy_distance(range(4), range(4), *pair) ** 2 for pair in pairs]
        return np.mean(squares) / 2 / 3

    assert card.rps == pytest.approx(reference(np.eye(4)[gold]))
    assert card.soft_rps == pytest.approx(reference(soft))
    assert isinstance(card.question("choice").rps, Undefined)
