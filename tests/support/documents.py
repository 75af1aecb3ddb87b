"""Scorecards of every kind of question, and their `scorecards.json`, without a run."""

import numpy as np

from pytest_decisiongate.core.answer import Answer
from pytest_decisiongate.core.backend import Reply
from pytest_decisiongate.core.distribution import Pick
from pytest_decisiongate.core.item import Item
from pytest_decisiongate.core.question import Question
from pytest_decisiongate.report.records import scorecard_record
from pytest_decisiongate.report.result import RunResult, SummaryRecord
from pytest_decisiongate.scoring.decisions import Decisions
from pytest_decisiongate.scoring.scorecard import Scorecard
from pytest_decisiongate.scoring.settings import Settings
from pytest_decisiongate.scoring.subject import Subject
from pytest_decisiongate.scoring.variants import Variants

from support.simulated import calibrated

HOSTILE = (
    *("<script>alert(1)</script>", "a|b", "a\\|b", "`x`", "``` y", "$x$ and $y$", "@name", "#1"),
    *("[link](https://example.com)", "www.example.com", "=1+1", "[red]", "\x1b[31mred", "**b**"),
    *("- x", "1. x", "# x", "> x", "&amp;", "![a](b)", "~~s~~", ":tada:", "a\nb", "@a`|`@b", "\\"),
)
QUESTIONS = {
    "team": Question.choice(None, dict.fromkeys("abcd")),
    "level": Question.score(None, dict.fromkeys(("low", "middle", "high"))),
    "urgent": Question.noul(None),
    "tags": Question.multi(None, dict.fromkeys("xyz"), "top"),
}


def decisions_of(questions, size=120, seed=0, *, picks=False, raw=False, version="v1"):
    """Some are out of scope, unanswered or truncated, and the first two share a request."""
    rng = np.random.default_rng(seed)
    items, answers = [], []
    for n in range(size):
        gold, given = {}, {}
        for name, question in questions.items():
            right = rng.integers(len(question.labels), size=1)
            values = calibrated(right, len(question.labels), rng, lead=9)[0]
            label = question.labels[right[0]]
            gold[name] = (label,) if question.type == "multi" else label
            given[name] = dict(zip(question.keys, values.round(2).tolist(), strict=True))
            if picks:
                picked = question.labels[values.argmax()] if n % 13 else "other"
                given[name] = Pick(question.labels, (), picked, values.max(), rejects=not n % 13)
        first = next(iter(questions))
        gold[first] = gold[first] if n % 29 != 5 else None
        soft = {"level": {"low": 0.25, "high": 0.75}} if "level" in questions else {}
        segments = {"channel": ("chat", "email")[n % 2]}
        cluster = f"c{n - (n % 10 == 1)}"
        items.append(Item(f"i{n:03d}", "SECRET", questions, gold, cluster, False, segments, soft))
        reply = Reply(
            given,
            {first: "refused: SECRET"} if n == 7 else {},
            version,
            *(100 + n, 7, n / 1e4, n / 1e3),
            raw={q: dict.fromkeys(v, 1 / len(v)) for q, v in given.items()} if raw else {},
            truncated={first: ["state"]} if n == 9 else {},
        )
        answers.append(answers[0] if n == 1 else Answer.read(reply, questions))
    return Decisions.of(items, answers, raw=raw)


def scorecard_named(suite, decisions, model="m", **variants):
    return Scorecard(Subject(suite, "base", model), Variants(decisions, **variants))


def record_of(scorecard):
    return scorecard_record(scorecard, Settings(risk=0.1), {"cost_basis": "its bills"})


def changed(record, **members):
    return record.model_validate(record.as_json() | members)


def result_of(cards, **members):
    return RunResult(scorecards=cards, **members)


def summary_of(kind, model, text, suite="demo"):
    table = {
        "title": text,
        "columns": ["name", text],
        "rows": [[text, {"value": 0.5, "low": 0.25, "high": 0.75}]],
        **{"decimals": 3, "heatmap": False, "detail": False},
    }
    found = {"tables": [table], "findings": {"found": text}, "notes": [text]}
    return SummaryRecord(suite=suite, model=model, kind=kind, **found)
