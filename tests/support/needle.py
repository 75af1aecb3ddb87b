"""The needle test's items, and a project that runs it."""

import shutil
from functools import cache

from pytest_decisiongate.benchmarks import needle
from pytest_decisiongate.benchmarks.needle.settings import Settings
from pytest_decisiongate.data.definition import DEFAULT_SEED

from support import needle_readers
from support.project import CHECKOUT


@cache
def items_of(grid):
    return needle.build(DEFAULT_SEED, Settings(grid=grid)).base


def question_of(item):
    return item.questions[item.cell.part]


def add_needle(project, table="", extra=""):
    definition = f'benchmark = "needle"\n{extra}\n[settings]\n{table}'
    project.write("fixtures/needle/suite.toml", definition)
    project.write("evals/test_needle.py", (CHECKOUT / "evals/test_needle.py").read_text())
    shutil.copy(needle_readers.__file__, project.root)
    return project.decisiongate("freeze", "needle")
