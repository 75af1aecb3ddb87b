import json

import numpy as np
import pytest

from pytest_decisiongate.scoring.decision_lines import lines_of, variants_of

from support.repeats import scorecard_with_repeats


def test_repeats_are_evidence_and_still_share_a_fold(tmp_path):
    card = scorecard_with_repeats(tmp_path, np.random.default_rng(0), 0.27)
    restored = variants_of(json.loads(json.dumps(list(lines_of(card))))).shipped
    for table in (card.table, restored):
        assert len(set(table.clusters)) == 600
        folds = set(zip(card.table.state.tolist(), table.folds("any"), strict=True))
        assert len(folds) == len(dict(folds)) < 500
    assert card.threshold().coverage > 0.6


@pytest.mark.parametrize("declared", ['repeats = "copies"', 'cluster = "text"'])
def test_declared_copies_count_once(tmp_path, declared):
    card = scorecard_with_repeats(tmp_path, np.random.default_rng(0), 0.27, declared)
    assert len(set(card.table.clusters)) == len(set(card.table.state.tolist())) < 500
    assert not card.threshold()


def test_init_asks_what_the_rows_are_where_most_repeat(project):
    rows = [f"text {n % 20},{'ab'[n % 2]}" for n in range(60)]
    (project.root / "rows.csv").write_text("\n".join(["text,label", *rows]))
    init = "init", "rows.csv", "--state", "text", "--label", "label"
    asked = project.decisiongate(*init)
    assert asked.status == 2
    assert "--repeats traffic" in asked.text
    assert "--repeats copies" in asked.text
    assert not (project.root / "fixtures/rows").exists()

    assert project.decisiongate(*init, "--repeats", "copies").status == 0
    suite = project.root / "fixtures/rows/suite.toml"
    assert 'repeats = "copies"' in suite.read_text()
    assert "most rows repeat" not in project.decisiongate("freeze", "rows").text
    suite.write_text(suite.read_text().replace('repeats = "copies"', ""))
    assert "most rows repeat" in project.decisiongate("freeze", "rows").text
