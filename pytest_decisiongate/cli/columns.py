"""The flags that say what a file's columns hold, which `init` and `score` share."""

from argparse import ArgumentParser, Namespace
from typing import Any, Protocol, get_args

from pytest_decisiongate.core.question import QuestionType
from pytest_decisiongate.data.guesses import LabelFlags

FORMATS = "CSV, TSV, xlsx, JSON, JSON Lines or Parquet. Text may be gzipped"
ANSWER_FLAGS = {
    "--predicted COL": "the model's pick",
    "--confidence COL": "the probability of that pick",
    "--probabilities COL": "all the probabilities, or what their columns' names start with",
    "--positive LABEL": "the label whose chance a single column has",
    "--answers COL": "an object with an answer for each question",
}


class _Flags(Protocol):
    """A parser, or a group of one."""

    def add_argument(self, *names: str, **options: Any) -> Any: ...


def add_flag(parser: _Flags, flag: str, meaning: str, *, repeatable: bool = False) -> None:
    """`flag` is followed by a name for its value, as in `--id COL`."""
    name, metavar = flag.split()
    if repeatable:
        meaning = f"{meaning}; repeatable"
        parser.add_argument(name, metavar=metavar, action="append", default=[], help=meaning)
    else:
        parser.add_argument(name, metavar=metavar, help=meaning)


def add_column_flags(parser: ArgumentParser) -> None:
    repeatable = {
        "--label COL": "the column of right answers. It names the question",
        "--state COL": "what the model sees",
        "--type TYPE": f"{', '.join(get_args(QuestionType))}, one for each --label",
        "--options A,B": "all the labels, in order. Of several questions: QUESTION=A,B",
        "--unlabelled VALUE": "what marks a row with no label, such as -1",
        "--segment COL": "a column to measure apart",
    }
    single = {
        "--id COL": "unique ids, if the rows have any",
        "--out-of-scope VALUE": "the label of rows that no option fits",
        "--separator TEXT": "between the labels in a multi-label cell. Default: ; | or ,",
        "--cluster COL": "groups the rows that depend on each other",
        "--weight COL": "how much real traffic each row stands for",
        "--sheet NAME": "the sheet of a workbook",
        "--encoding NAME": "if the file is not UTF-8, such as windows-1252",
        "--delimiter CHAR": "between the cells of a row. Default: detected",
    }
    for flag, meaning in (repeatable | single).items():
        add_flag(parser, flag, meaning, repeatable=flag in repeatable)


def label_flags(options: Namespace) -> LabelFlags:
    return LabelFlags(
        columns=options.label,
        types=options.type,
        instructions=getattr(options, "instructions", ()),
        options=options.options,
        separator=options.separator,
        unlabelled=options.unlabelled,
    )
