import json
import subprocess

import numpy as np
import pytest

from pytest_decisiongate import score
from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.report.explanations import headline, notes_on
from pytest_decisiongate.scoring.baseline_file import baseline_text, merged, read_baseline
from pytest_decisiongate.scoring.gate import judge, updated
from pytest_decisiongate.scoring.settings import Settings

from support.simulated import calibrated, scorecard_of, softmax, tempered, turned_wrong

GOLD = np.arange(600) % 10
P = calibrated(GOLD, 10, np.random.default_rng(0))
IDS = np.array([f"i{n:05d}" for n in range(600)])


@pytest.fixture
def path(tmp_path):
    return tmp_path / "baseline.json"


def record(path, card, **settings):
    """As --snapshot-update does. Returns the verdict that it accepted."""
    baseline, verdict = card.as_baseline(), None
    if path.exists():
        baseline, verdict = updated(read_baseline(path), card, Settings(**settings))
    path.write_text(baseline_text(baseline))
    return verdict


def lines_of(path):
    return json.loads(path.read_text())["decisions"]


def anchored(path):
    return sum("anchor" in line[-1] for line in lines_of(path))


def as_format_1(path):
    document = json.loads(path.read_text())
    lines = [line[:7] for line in document["decisions"]]
    path.write_text(json.dumps(document | {"format": 1, "decisions": lines}))


def worn(steps):
    """Each step turns four more right answers wrong, which one gate cannot tell from chance."""
    rng, probabilities = np.random.default_rng(1), P
    for _ in range(steps):
        probabilities = turned_wrong(probabilities, GOLD, 4, rng)
    return scorecard_of(probabilities, GOLD)


CARDS = {
    "choice": scorecard_of([[0.9, 0.1], [np.nan] * 2, [0.3, 0.7], [0.3, 0.7]], [0, 1, -1, 0]),
    "picks alone": score(["label0", "b", "b"], predicted=["label0", "label0", None]),
    "rejections": score(
        ["label0", "no", "no", "b"],
        predicted=["no", "no", "b", "b"],
        confidence=[0.5, 0.6, 0.7, 0.8],
        out_of_scope="no",
    ),
}


@pytest.mark.parametrize("name", CARDS)
def test_a_baseline_survives_its_file_and_holds_no_text(path, name):
    written = CARDS[name].as_baseline()
    text = baseline_text(written)
    path.write_bytes(text.replace("\n", "\r\n").encode())
    read = read_baseline(path)
    assert (read.header, read.keys) == (written.header, written.keys)
    assert read.gold.tolist() == written.gold.tolist()
    assert read.state.tolist() == written.state.tolist()
    assert read.outcomes.pick.tolist() == written.outcomes.pick.tolist()
    np.testing.assert_array_equal(read.outcomes.figures, written.outcomes.figures)
    assert "label0" not in text
    assert "state i" not in text


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format": 2', '"format": 3', "has format 3.*Upgrade"),
        ('  "suite"', '<<<<<<< HEAD\n  "suite"', "merge-conflict markers"),
        ("1, 0.9,", "1, NaN,", "damaged: decision 1 is"),
        (" 0.9, 0.02,", " 0.9, null,", "damaged: decision 1 is"),
        ('{"state"', '{"anchor": [1], "state"', "damaged: decision 1 is"),
        ('"decisions"', '"rows"', "damaged: decisions is"),
    ],
)
def test_a_damaged_baseline_is_refused(path, old, new, message):
    path.write_text(baseline_text(scorecard_of([[0.9, 0.1]], [0]).as_baseline()).replace(old, new))
    with pytest.raises(DecisionGateError, match=message):
        read_baseline(path)


def test_jitter_leaves_the_file_alone_and_a_changed_answer_moves_one_line(path):
    record(path, scorecard_of(P, GOLD))
    text, lines = path.read_text(), lines_of(path)
    jitter = softmax(np.log(P) + np.random.default_rng(0).normal(0, 1e-4, P.shape))
    record(path, scorecard_of(jitter, GOLD))
    assert path.read_text() == text
    record(path, scorecard_of(turned_wrong(jitter, GOLD, 1, np.random.default_rng(0)), GOLD))
    assert sum(old != new for old, new in zip(lines, lines_of(path), strict=True)) == 1


def test_an_update_ends_a_failure_that_is_made_of_moves_too_small_to_store(path):
    before, after = (scorecard_of([[p, 1 - p]] * 600, [0] * 600) for p in (0.99, 0.9895))
    record(path, before)
    assert record(path, after, margins={"ece": 0}).status == "regressed"
    assert judge(read_baseline(path), after, Settings(margins={"ece": 0}))


def test_erosion_fails_against_the_anchor_and_accepting_it_moves_the_anchor(path):
    record(path, worn(0))
    assert record(path, worn(1))
    assert anchored(path) == 4
    assert judge(read_baseline(path), worn(1), Settings()).unchanged
    verdict = next(v for steps in range(2, 6) if not (v := record(path, worn(steps))))
    assert {each.test for each in verdict.changes if each.regressed} == {"anchor"}
    assert "regressed over several updates, each of which passed" in headline(verdict)
    assert anchored(path) == 0


def test_a_clear_gain_moves_the_anchor_so_that_it_cannot_be_lost_again(path):
    record(path, worn(8))
    assert record(path, worn(7))
    assert anchored(path) == 4
    assert record(path, worn(0))
    assert anchored(path) == 0


def test_a_gain_in_calibration_does_not_forgive_a_loss_of_accuracy(path):
    record(path, scorecard_of(tempered(P, 1 / 3), GOLD))
    assert record(path, scorecard_of(turned_wrong(P, GOLD, 5, np.random.default_rng(0)), GOLD))
    assert read_baseline(path).anchor.correct.sum() == (P.argmax(axis=1) == GOLD).sum()


def test_format_1_gates_on_all_that_it_holds_and_says_what_it_lacks(path):
    record(path, scorecard_of(P, GOLD))
    as_format_1(path)
    same = judge(read_baseline(path), scorecard_of(P, GOLD), Settings())
    (note,) = notes_on(same)
    assert same.unchanged
    assert "Record it again" in note
    blind = np.where((GOLD == 3)[:, None], np.roll(P, 1, axis=1), P)
    verdict = judge(read_baseline(path), scorecard_of(blind, GOLD), Settings())
    assert {"recall", "risk"} <= {each.measure for each in verdict.changes if each.regressed}


def test_an_update_of_format_1_adds_the_picks_and_keeps_the_anchor(path):
    record(path, worn(0))
    as_format_1(path)
    record(path, worn(1))
    assert anchored(path) == 4
    assert not list(notes_on(judge(read_baseline(path), worn(1), Settings())))


@pytest.mark.parametrize("style", [[], ["--diff3"]])
def test_a_conflict_is_joined_without_the_rows_that_a_branch_removed(tmp_path, style):
    def card(rows, probabilities=P):
        return scorecard_of(probabilities[rows], GOLD[rows], ids=IDS[rows].tolist())

    common = [*range(0, 40, 4)]
    ours, theirs = [*common, 1, 21, 41], [*common[:5], *common[6:], 2, 22, 42]
    files = [tmp_path / name for name in ("ours", "base", "theirs")]
    for file, rows in zip(files, (ours, common, theirs), strict=True):
        record(file, card(rows))
    assert subprocess.run(["git", "merge-file", *style, *files], check=False).returncode
    with pytest.raises(DecisionGateError, match=r"markers\. Run: decisiongate freeze"):
        read_baseline(files[0])
    wanted = card(sorted({*ours, *theirs} - {20})).as_baseline()
    both = merged(files[0], dict(zip(wanted.keys, wanted.gold.tolist(), strict=True)))
    assert (baseline_text(both.baseline), both.disputed) == (baseline_text(wanted), 0)
