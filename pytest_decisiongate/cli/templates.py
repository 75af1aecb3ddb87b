"""The files that `decisiongate init` writes."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pytest_decisiongate.benchmarks.benchmark import Benchmark
from pytest_decisiongate.data.definition import TableDefinition

_OPTIONS_LISTED = 200
_EVAL = '''"""Run with: pytest evals -m {name} --model=jev"""

import pytest

pytestmark = pytest.mark.suite("{name}")


def test_item(item, model):
    """One test for each item and model. A miss is an xfail, and --runxfail shows it."""
    item.check(model.answer(item))


def test_no_regression(scorecard, baseline):
    """--snapshot-update records the baseline in snapshots/."""
    baseline.check(scorecard)


# def test_worth_automating(scorecard):
#     assert scorecard.accuracy >= 0.85
#     assert scorecard.threshold(risk=0.05{question}).coverage >= 0.6
'''
_LONG_INPUT_EVAL = '''"""Run with: pytest evals -m {name} --model=jev"""

import pytest

pytestmark = pytest.mark.suite("{name}")


def test_item(item, model):
    """A miss is an xfail, and so is a refusal. The summary shows where each begins."""
    item.check(model.answer(item))


def test_no_regression(scorecard, baseline):
    """A failure names the part and the axis. A length that the model refuses is its limit."""
    baseline.check(scorecard)


# def test_finds_a_record(scorecard):
#     assert scorecard.segment("part", "records").segment("length", 384).accuracy >= 0.95
'''
ADAPTER_EVAL = '''"""Does an adapter behave? Run with: pytest evals -m adapter --model=SPEC"""


def test_conforms(conformance):
    conformance.check()
'''
LANDMARK = "pytest-decisiongate is active only in a project with a suite here, or with this file."
# Each key that init may leave unset, with an example and what it is for.
_OPTIONAL_KEYS = {
    "sheet": (None, ""),
    "encoding": (None, ""),
    "delimiter": (None, ""),
    "id": ("id", "a column of unique ids; without it, ids come from the state"),
    "out_of_scope": ("other", "the label of rows that no option fits"),
    "unlabelled": (["-1", "NULL"], "besides an empty cell, what marks a row with no label"),
    "split": ("split", "train, calibration or test; without it, every row is scored"),
    "cluster": ("thread", "rows that depend on each other"),
    "repeats": (None, ""),
    "weight": ("weight", "a column of how much traffic each row stands for; or set shares"),
    "segments": (["channel"], "columns to measure apart"),
    "required": ("required", "a yes/no column; a miss on such a row fails"),
    "stress": (["naming", "reorder", "retest"], "also cardinality, hierarchy, oos_option"),
}


def eval_file(name: str, questions: Sequence[str]) -> str:
    question = f", question={_quoted(questions[0])}" if len(questions) > 1 else ""
    return _EVAL.format(name=name, question=question)


def long_input_eval_file(name: str) -> str:
    return _LONG_INPUT_EVAL.format(name=name)


def benchmark_file(name: str, benchmark: Benchmark) -> str:
    settings = ""
    if benchmark.configuration:
        lines = ["[settings]", *benchmark.configuration.example.splitlines()]
        settings = "\n" + "".join(f"# {line}\n" for line in lines)
    return (
        f"# {benchmark.credit}\n"
        f"description = {_quoted(benchmark.description)}\n"
        f"benchmark = {_quoted(name)}\n"
        f"# stress = {_quoted(benchmark.stress or ['reorder', 'retest'])}\n"
        f"{settings}"
    )


def suite_file(name: str, definition: TableDefinition, options: Mapping[str, Sequence[str]]) -> str:
    return "".join(f"{line}\n" for line in _suite_lines(name, definition, options))


def _suite_lines(
    name: str, definition: TableDefinition, options: Mapping[str, Sequence[str]]
) -> Iterator[str]:
    yield f"# After a change to this file or to the data, run: decisiongate freeze {name}"
    yield f"data = {_quoted(definition.data)}"
    state = definition.state
    yield f"state = {_quoted(state[0] if len(state) == 1 else state)}  # what the model sees"
    for key, (example, meaning) in _OPTIONAL_KEYS.items():
        if value := getattr(definition, key):
            yield f"{key} = {_quoted(value)}" + (f"  # {meaning}" if meaning else "")
        elif example:
            yield f"# {key} = {_quoted(example)}  # {meaning}"

    for question_name, question in definition.questions.items():
        table = f"questions.{_key(question_name)}"
        yield f"\n[{table}]"
        yield f"type = {_quoted(question.type)}  # choice, score (levels), noul (yes/no) or multi"
        yield f"label = {_quoted(question.label)}"
        if question.instructions is not None:
            yield f"instructions = {_quoted(question.instructions)}"
        if question.type == "multi":
            if question.separator:
                yield f"separator = {_quoted(question.separator)}"
            if question.blank == "skip":
                yield 'blank = "skip"  # an empty cell is not labelled; "none" means no labels'
            else:
                yield 'blank = "none"  # an empty cell has no labels; "skip" leaves the row out'
            if question.if_none == "top":
                yield 'if_none = "top"  # when no label reaches 0.5, the likeliest; or "empty"'
            else:
                yield 'if_none = "empty"  # when no label reaches 0.5; "top" takes the likeliest'
        if question.options and any(question.options.values()):
            yield f"\n[{table}.options]"
            yield from (
                f"{_key(n)} = {_quoted(text or '')}" for n, text in question.options.items()
            )
        elif question.options:
            yield f"options = {_quoted(list(question.options))}"
        elif len(options[question_name]) <= _OPTIONS_LISTED:
            yield "\n# The options are the labels found. To describe them, fill these in:"
            yield f"# [{table}.options]"
            yield from (f'# {_key(label)} = ""' for label in options[question_name])


def _key(name: str) -> str:
    return name if name.isascii() and name.isidentifier() else _quoted(name)


def _quoted(value: Any) -> str:
    """JSON's strings and lists are TOML's and Python's too, once DEL is escaped."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
