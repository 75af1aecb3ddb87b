"""The needle test's items, and a project that runs it."""

import shutil
from dataclasses import replace
from functools import cache

from pytest_decisiongate.benchmarks import needle
from pytest_decisiongate.benchmarks.needle.settings import Settings
from pytest_decisiongate.core.answer import Answer
from pytest_decisiongate.core.backend import Reply
from pytest_decisiongate.data.definition import DEFAULT_SEED
from pytest_decisiongate.scoring.decisions import Decisions
from pytest_decisiongate.scoring.scorecard import Scorecard
from pytest_decisiongate.scoring.subject import Subject
from pytest_decisiongate.scoring.variants import Variants

from support import needle_readers
from support.project import CHECKOUT

MORE_PARTS = ["lookalikes", "conflicts", "overwritten", "running_count"]


@cache
def items_of(grid):
    settings = Settings(parts=MORE_PARTS) if grid == "more" else Settings(grid=grid)
    return needle.build(DEFAULT_SEED, settings).base


@cache
def answers_of(reader):
    """What a planted reader says on the default grid."""
    said = (
        getattr(needle_readers, reader)(i.state, i.request.wire_questions())
        for i in items_of("default")
    )
    replies = (each if isinstance(each, Reply) else Reply(each) for each in said)
    return [Answer.read(r, i.questions) for r, i in zip(replies, items_of("default"), strict=True)]


def picking(item, label, confidence=0.9):
    question = question_of(item)
    rest = (1 - confidence) / (len(question.keys) - 1)
    named = zip(question.keys, question.labels, strict=True)
    said = {key: confidence if each == label else rest for key, each in named}
    return Answer.read(Reply({item.cell.part: said}), item.questions)


def unanswered(item, reason):
    return Answer.read(Reply.refusal(replace(item, render=str).request, reason), item.questions)


def card_of(answers, items=None):
    table = Decisions.of(items or items_of("default"), answers)
    return Scorecard(Subject("needle", "base", "reader"), Variants(table))


def question_of(item):
    return item.questions[item.cell.part]


def add_needle(project, table="", extra=""):
    definition = f'benchmark = "needle"\n{extra}\n[settings]\n{table}'
    project.write("fixtures/needle/suite.toml", definition)
    project.write("evals/test_needle.py", (CHECKOUT / "evals/test_needle.py").read_text())
    shutil.copy(needle_readers.__file__, project.root)
    return project.decisiongate("freeze", "needle")
