import re
from functools import cache

import pytest
from bs4 import BeautifulSoup
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from pytest_decisiongate.core.question import Question
from pytest_decisiongate.core.text import printable
from pytest_decisiongate.report.markdown import LIMIT, escaped, summary_markdown, table

from support.documents import (
    HOSTILE,
    changed,
    decisions_of,
    record_of,
    result_of,
    scorecard_named,
    summary_of,
)

RENDERER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
OURS = {"h2", "h3", "p", "ul", "li", "strong", "code", "table", "thead", "tbody", "tr", "th", "td"}


@cache
def card():
    questions = {"<b>|@team": Question.choice(None, dict.fromkeys(HOSTILE[:4]))}
    return record_of(scorecard_named("demo", decisions_of(questions, 60)))


def rendered(markdown):
    return BeautifulSoup(RENDERER.render(markdown), "html.parser")


def gates(*outcomes):
    return [{"test": f"test_{n}", "outcome": each} for n, each in enumerate(outcomes)]


def change(status, **members):
    measure = {"measure": "accuracy", "question": None, "before": 0.9, "after": 0.8}
    measure |= {"low": -0.15, "high": -0.05, "p_value": 0.001}
    return {
        **{"suite": "demo", "condition": "base", "model": "m", "part": [], "notes": []},
        **{"status": status, "headline": f"accuracy {status}"},
        "measures": [measure | {"regressed": status == "regressed"}],
    } | members


def assert_inert(page):
    """GitHub acts on these wherever they are not code."""
    assert {tag.name for tag in page.find_all()} <= OURS
    plain = " ".join(text for text in page.find_all(string=True) if text.parent.name != "code")
    assert not re.search(r"[@#$\x1b]|://|www\.|:tada:", plain)


@pytest.mark.parametrize(
    ("members", "mark"),
    [
        ({"gates": gates("passed", "passed")}, "✅"),
        ({"gates": gates("passed", "failed")}, "❌"),
        ({"gates": gates("passed", "skipped")}, "⚠️"),
        ({}, "⚠️"),
        ({"gates": gates("passed"), "stopped": [{"model": "m", "reason": "SECRET"}]}, "❌"),
        ({"gates": gates("skipped"), "changes": [change("inconclusive")]}, "❌"),
        ({"gates": gates("passed"), "exit_status": 2}, "❌"),
    ],
)
def test_the_verdict_comes_first_and_is_green_only_if_all_was_judged(members, mark):
    text = summary_markdown(result_of([card()], **members))
    assert text.startswith(f"## {mark} decisiongate: ")
    assert ("✅" in text, "SECRET" in text) == (mark == "✅", False)


def test_a_change_stands_beside_the_figure_that_it_is_of():
    changes = [change("regressed"), change("passed", part=["channel=chat"])]
    row = rendered(summary_markdown(result_of([card()], changes=changes))).find_all("tr")[1]
    value, low, high = card().measures["accuracy"].as_json().values()
    assert [cell.text for cell in row.find_all("td")][:3] == [
        "m",
        "58",
        f"{value:.3f} [{low:.3f}, {high:.3f}] (-0.100, regressed)",
    ]


def test_hostile_text_stays_text_everywhere():
    document = result_of(
        [changed(card(), versions=HOSTILE)],
        summaries=[summary_of(k, "m", text) for k in ("naming", "comparison") for text in HOSTILE],
        changes=[change("regressed", notes=list(HOSTILE))],
        gates=[{"test": text, "outcome": "failed"} for text in HOSTILE],
    )
    page = rendered(summary_markdown(document))
    assert_inert(page)
    shown = {printable(" ".join(text.split())) for text in HOSTILE}
    assert shown | {"<b>|@team"} <= {cell.text for cell in page.find_all("td")}
    assert shown <= {item.text for item in page.find_all("li")}


@given(st.lists(st.sampled_from([*HOSTILE, *" \\`|*_-=.1a"]), min_size=1, max_size=5).map("".join))
def test_any_mixture_reads_back_as_it_was(text):
    shown = printable(" ".join(text.split()))
    page = rendered("\n".join([f"- {escaped(text)}", "", *table(["a", "b"], [[text, "x"]])]))
    assert_inert(page)
    assert [each.text for each in page.find_all(["li", "td"])] == [shown, shown, "x"]


@pytest.mark.parametrize("suites", [4, 400])
def test_it_fits_a_comment_and_says_what_it_left_out(suites):
    cards = [
        card().model_copy(update={"suite": f"s{n % suites}", "model": f"模型{n}" * 8})
        for n in sorted(range(1200), key=lambda n: n % suites)
    ]
    failed = gates(*["failed"] * 3000)
    text = summary_markdown(result_of(cards, gates=failed))
    assert LIMIT / 2 < len(text.encode()) < LIMIT
    assert text.startswith("## ❌ decisiongate: 3,000 of 3,000 gates failed")
    left_out = re.search(r'Left out .* ([\d,]+) lines of "What failed".*"Measures"', text)[1]
    assert text.count("- test") + int(left_out.replace(",", "")) == 3000
