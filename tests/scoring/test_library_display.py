"""A scorecard as text, in a notebook, as a picture, as a frame and as a report."""

import pickle
import re
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from bs4 import BeautifulSoup

from pytest_decisiongate import DecisionGateError, Scorecard, score
from pytest_decisiongate.cli.main import main
from pytest_decisiongate.scoring.measures import MEASURES

from support.library import ROWS, TEAMS, classified, figures, teams

GOLD, P = teams()
Y = classified()[0]
NUMBERS = np.arange(ROWS)
HOSTILE = r"<script>$\nope{$</script>"
OF_A_RUN = "baseline|(?<!decision)gate|served_temperature|--dg-|oos_option|No verdict"


def full():
    gold = np.where(NUMBERS % 50 == 1, "other", GOLD)
    return score(
        gold,
        np.where(NUMBERS[:, None] == 0, np.nan, P),
        labels=TEAMS,
        ids=NUMBERS[::-1],
        texts=[f"text {n}" for n in NUMBERS],
        clusters=NUMBERS // 2,
        segments={"channel": np.where(NUMBERS % 2, "chat", "email"), "gold": NUMBERS % 3},
        weights=1 + NUMBERS % 4,
        out_of_scope="other",
    )


CARDS = {
    "everything": full,
    "a part": lambda: full().segment("channel", "chat").without([0]),
    "picks": lambda: score(Y, predicted=P.argmax(axis=1)),
    "picks with confidence": lambda: score(
        Y, predicted=P.argmax(axis=1), confidence=P.max(axis=1), out_of_scope=2
    ),
    "float16": lambda: score(Y, P.astype(np.float16)),
    "several labels": lambda: score(np.eye(3)[Y] + np.eye(3)[NUMBERS % 3] > 0, P),
    "one row": lambda: score([True], [0.8]),
}
QUICK = ("a part", "picks")


def show(card):
    """In every way but the report."""
    assert card.model in str(card)
    assert "Accuracy" in card._repr_html_()
    assert {len(card.to_frame(n)) for n in ("pandas", "polars")} == {len(card.table)}
    if card.table.has_confidence:
        assert len(card.plot(question=card.table.questions[0]).axes) == 2


def reported(card, folder):
    """The text of a report that `verify` passes."""
    assert card.report(str(folder)) == folder / "index.html"
    assert main(["verify", str(folder)]) == 0
    page = BeautifulSoup((folder / "index.html").read_bytes(), "html.parser")
    return page.get_text(" ") + (folder / "summary.md").read_text("utf-8")


@pytest.mark.parametrize(
    "kind", [n if n in QUICK else pytest.param(n, marks=pytest.mark.full) for n in CARDS]
)
def test_every_kind_of_scorecard_shows_and_speaks_of_no_run(kind, tmp_path):
    show(card := CARDS[kind]())
    words = str(card) + card._repr_html_() + reported(card, tmp_path / "report")
    assert f"{card.accuracy:.3f}" in str(card)
    assert re.findall(OF_A_RUN, words) == []


def test_parts_and_variants_say_what_they_are(tmp_path):
    show(card := full().segment("channel", "chat").scaled)
    for shown in (str(card), card._repr_html_(), card.plot().get_suptitle()):
        assert "predictions, scaled, channel=chat" in shown
    with pytest.raises(DecisionGateError, match=r"Call report\(\) without \.scaled"):
        card.report(tmp_path / "report")
    assert not list(tmp_path.iterdir())
    picks = CARDS["picks"]()
    assert "scaled is not available" in str(picks.scaled)
    assert "scaled is not available" in picks.scaled._repr_html_()
    with pytest.raises(DecisionGateError, match="pass `confidence`"):
        picks.plot()


def test_a_report_replaces_no_foreign_file(tmp_path):
    (tmp_path / "index.html").write_text("mine")
    with pytest.raises(DecisionGateError, match="Name another folder"):
        score(Y, P).report(tmp_path)
    assert [each.read_text() for each in tmp_path.iterdir()] == ["mine"]


def test_the_notebook_table_has_intervals_and_meanings_and_escapes_the_users_text():
    card = score(Y, P, name=HOSTILE, question=HOSTILE)
    page = BeautifulSoup(card._repr_html_(), "html.parser")
    ece = card.ece
    row = ["ECE", f"{ece:.3f}", f"{ece.low:.3f} to {ece.high:.3f}", MEASURES["ece"].meaning]
    assert row in [[cell.text for cell in each("td")] for each in page("tr")]
    assert str(card.threshold()) in page.text
    assert (page("script"), page.text.count(HOSTILE)) == ([], 2)


def test_the_plot_marks_the_threshold_and_leaves_pyplot_alone():
    from matplotlib._pylab_helpers import Gcf

    card = score(Y, P, name=HOSTILE)
    figure, threshold = card.plot(), card.threshold()
    mark = figure.axes[1].lines[-1].get_xydata().tolist()
    assert mark == [[threshold.accepted / ROWS, threshold.errors / threshold.accepted]]
    assert figure._repr_png_().startswith(b"\x89PNG")
    assert Gcf.get_num_fig_managers() == 0


def test_a_missing_library_gives_its_install_command(monkeypatch):
    card = score(Y, P)
    monkeypatch.setitem(sys.modules, "pandas", None)
    assert isinstance(card.to_frame(), pl.DataFrame)
    for name, call in (("matplotlib", card.plot), ("polars", lambda: card.to_frame("polars"))):
        monkeypatch.setitem(sys.modules, name, None)
        with pytest.raises(DecisionGateError, match=f'pip install "?{name}'):
            call()
    with pytest.raises(ValueError, match="Did you mean 'pandas'"):
        card.to_frame("panda")


def test_the_frame_has_the_rows_in_the_order_given():
    card = full()
    frame = card.to_frame()
    columns = "id question gold predicted confidence correct brier text channel segment_gold weight"
    assert list(frame) == [*columns.split(), *(f"p_{team}" for team in TEAMS)]
    assert frame["id"].tolist() == NUMBERS[::-1].tolist()
    assert frame["text"].tolist() == [f"text {n}" for n in NUMBERS]
    assert np.allclose(frame.filter(like="p_")[1:], P[1:])
    assert frame.loc[0, ["predicted", "confidence", "brier", "p_cards"]].isna().all()
    assert frame["correct"].equals(frame["gold"] == frame["predicted"])
    part = card.segment("channel", "chat").to_frame()
    pd.testing.assert_frame_equal(part, frame[1::2].reset_index(drop=True))
    assert isinstance(score(pl.Series(Y), P).to_frame(), pl.DataFrame)


KEEPS_ITS_SCORECARD = """
import pickle, pathlib, pytest, pytest_decisiongate

@pytest.mark.suite("{suite}", condition="{condition}")
def test_keep(scorecard):
    assert type(scorecard) is pytest_decisiongate.Scorecard
    pathlib.Path("card.pickle").write_bytes(pickle.dumps((scorecard, float(scorecard.accuracy))))
"""
EVEN = """
def decide(state, questions):
    options = {name: each["criteria"] for name, each in questions.items()}
    return {name: dict.fromkeys(keys, 1 / len(keys)) for name, keys in options.items()}
"""


def from_the_fixture(project, suite, condition="base", *arguments):
    project.write("evals/test_keep.py", KEEPS_ITS_SCORECARD.format(**locals()))
    result = project.pytest("evals/test_keep.py", *arguments)
    assert result.outcomes == {"passed": 1}, result
    card, accuracy = pickle.loads((project.root / "card.pickle").read_bytes())
    assert (type(card), card.accuracy) == (Scorecard, accuracy)
    return card


@pytest.mark.full
def test_the_fixtures_scorecard_with_several_questions_and_rules(project, tmp_path):
    project.copy_shipped_evals()
    card = from_the_fixture(project, "rules")
    composed, part = card.composed, card.question(card.table.questions[0])
    assert figures(pickle.loads(pickle.dumps(composed))) == figures(composed)
    for each in (card, composed, part, card.scaled):
        show(each)
    assert "compos" in reported(card, tmp_path / "report")
    ids = sorted(set(card.table.id))
    assert "items left out" in reported(card.without(ids[50:]), tmp_path / "part")
    with pytest.raises(DecisionGateError, match=r"without \.question"):
        part.report(tmp_path / "question")
    with pytest.raises(DecisionGateError, match="pass question="):
        card.plot()
    with pytest.raises(DecisionGateError, match=r"without \.composed"):
        composed.report(tmp_path / "composed")


@pytest.mark.full
def test_the_fixtures_scorecard_under_stress(project, tmp_path):
    project.add_suite(extra='stress = ["retest"]')
    show(card := from_the_fixture(project, "demo", "retest"))
    with pytest.raises(DecisionGateError, match="Run pytest with --dg-report"):
        card.report(tmp_path / "report")


@pytest.mark.full
def test_the_fixtures_scorecard_of_the_needle_test(project, tmp_path):
    project.copy_shipped_evals()
    project.write("even.py", EVEN)
    show(card := from_the_fixture(project, "needle", "base", "--model=python:even:decide"))
    assert "length" in reported(card, tmp_path / "report")
    with pytest.raises(DecisionGateError, match="Run pytest with --dg-report"):
        card.segment("part", "records").report(tmp_path / "part")
