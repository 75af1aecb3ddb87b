import time
from functools import cache

import pytest

from pytest_decisiongate.core.question import Question
from pytest_decisiongate.report.lines import Message, width
from pytest_decisiongate.report.migration import add_missing_members
from pytest_decisiongate.report.notices import Judged, Notice, collapsed
from pytest_decisiongate.report.records import summary_record
from pytest_decisiongate.report.result import RunResult
from pytest_decisiongate.report.summaries import finding_sentences
from pytest_decisiongate.report.terminal import result_lines
from pytest_decisiongate.scoring.gate import Change, Differences, Verdict
from pytest_decisiongate.scoring.settings import Settings
from pytest_decisiongate.studies.comparison.models import Comparison
from pytest_decisiongate.studies.comparison.summary import summary

from support.documents import (
    HOSTILE,
    QUESTIONS,
    changed,
    decisions_of,
    record_of,
    scorecard_named,
    summary_of,
)

LONG = ("\x1b[31m[red]", "模型" * 60, "x" * 200)
SAME = "unchanged from the baseline"


@cache
def card():
    questions = {name: Question.choice(None, dict.fromkeys(LONG)) for name in LONG[:2]}
    record = record_of(scorecard_named("demo", decisions_of(questions, 40, version=" ".join(LONG))))
    segments = {name: dict.fromkeys(LONG, record.segments["channel"]["chat"]) for name in LONG}
    reused = {"answers": 40, "cost": 0, "oldest": time.time() - 3 * 86400}
    return changed(record, segments=segments, exposed=True, reused=reused)


def under(condition, kind, model):
    return card().model_copy(update={"condition": condition, "kind": kind, "model": model})


def judged(card, status="passed", undetected=None):
    """With no `undetected`, a pass is of unchanged answers."""
    worse = [Change("accuracy", None, 0.9, 0.8, -0.2, -0.1, 0, True)] * (status == "regressed")
    differences = Differences(1, 0, 0, 0, 0, 0, 0, ([], []), [], False)
    verdict = Verdict(
        status, differences, Settings(), changes=worse, same_answers=undetected is None
    )
    return Notice(*card.key, Judged(verdict), bool(verdict), card.kind, undetected=undetected)


@pytest.mark.parametrize("models", [1, 2, 3, 4])
def test_any_text_fits_and_stays_text(models):
    names = [f"{'m' * 79}{n}" for n in range(models)]
    summaries = [summary_of(text[:9], m, text) for text in (*HOSTILE, *LONG) for m in names]
    lines = list(result_lines([under("base", "base", name) for name in names], summaries))
    lines += Message(f"m on demo: {' '.join(LONG)}\n{LONG[0]}", True, [f"pytest {LONG[0]}"]).lines()
    assert [line for line in lines if width(line) > 80 or not line.isprintable()] == []
    assert "\\x1b[31m[red]" in "".join(lines)


def test_ten_models_and_twenty_conditions_fit_a_page_and_keep_the_warnings():
    models, kinds = [f"model{n}" for n in range(10)], ("cardinality", "naming", "reorder", "retest")
    cards = [under("base", "base", model) for model in models]
    cards += [under(f"{kind}_{n}", kind, m) for kind in kinds for n in range(5) for m in models]
    summaries = [
        changed(summary_of(kind, model, "accuracy"), findings={"fall": f"it falls by 0.0{n % 2}"})
        for kind in kinds
        for n, model in enumerate(models)
    ]
    notices = list(map(judged, cards[10:]))
    lines = list(result_lines(cards, summaries))
    lines += [line for each in collapsed(notices, cards) for line in each.lines()]
    text = " ".join(" ".join(lines).split())
    assert len(lines) < 120
    assert (text.count("it falls by"), text.count(SAME), "lowest F1" in text) == (8, 1, False)
    for note in (
        "1 unanswered",
        "it saw only part of the input in 1 ",
        "40 stored answers reused, the oldest from",
    ):
        assert f"model8, model9: {note}" in text
    for note in (
        "20 unanswered",
        "it saw only part of the request in 20 ",
        "800 stored answers",
        "it is declared",
    ):
        assert f"model8, model9: {note}" in text.partition("over its stress conditions")[2]


def test_a_kind_is_named_only_if_the_verdict_holds_for_all_of_it():
    cards = [under(f"{kind}{n}", kind, "m") for kind in "ab" for n in range(3)]
    passed = "no regression; an accuracy loss of up to 0.0{}0 could have been missed"
    notices = [judged(c, undetected=n / 100) for n, c in enumerate(cards[:5])]
    notices += [judged(cards[5], "regressed"), judged(under("base", "base", "m"))]
    assert [(each.text, each.good) for each in collapsed(notices, cards)] == [
        ("m on demo (b2): accuracy regressed", False),
        (f"m on demo (b0, b1, all 3 of a): {passed.format(4)}", True),
        (f"m on demo: {SAME}", True),
    ]


def test_a_finding_is_said_once_only_if_its_figures_are_the_same():
    found = {
        "a recalibrate": "a: recalibrate: ECE goes from 0.177 to 0.031",
        "c recalibrate": "c: recalibrate: ECE goes from 0.177 to 0.031",
        "b recalibrate": "b: recalibrate: ECE goes from 0.492 to 0.021",
        "a constant": "a: it says 'label01' in 40 answers",
        "b constant": "b: it says 'label02' in 40 answers",
        "train": "a trained classifier wins",
    }
    result = RunResult(
        summaries=[{"suite": "s", "model": None, "kind": "findings", "findings": found}]
    )
    add_missing_members(result)
    assert list(finding_sentences(result.summaries[0])) == [
        "a, c: recalibrate: ECE goes from 0.177 to 0.031",
        *list(found.values())[2:],
    ]


def test_many_ties_with_the_best_model_are_one_note():
    names = ["m0", "m1", "m2", "m3"]
    rows = decisions_of({"team": QUESTIONS["team"]}, 30)
    compared = summary(Comparison(dict.fromkeys(names, rows)), Settings())
    text = " ".join(" ".join(result_lines([], [summary_record(compared, "demo", None)])).split())
    assert text.count("no significant difference") == 1
    assert "between m0 and any of m1, m2, m3, which does not make them equal" in text
