"""`decisiongate sample`: the lines of a log that are most worth a label, as a sheet."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from numpy.random import Generator

from pytest_decisiongate.backends.logs.stream import LogStream
from pytest_decisiongate.cli.logs import add_log_flags, log_flags_given, log_settings, progress
from pytest_decisiongate.cli.shared import say, say_command
from pytest_decisiongate.core.acting import OUT_OF_SCOPE
from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.core.files import shown
from pytest_decisiongate.core.policy import Policy
from pytest_decisiongate.core.question import Question
from pytest_decisiongate.core.text import counted
from pytest_decisiongate.data.sheets.drawn import DrawnRow, column_of
from pytest_decisiongate.data.sheets.labelling import choices_of, write_labelling_sheet
from pytest_decisiongate.data.sheets.writing import require_new
from pytest_decisiongate.report.monitoring.shadow import pair_notes
from pytest_decisiongate.report.monitoring.text import log_notes
from pytest_decisiongate.studies.monitoring import drawing
from pytest_decisiongate.studies.monitoring.disagreements import LogPair
from pytest_decisiongate.studies.monitoring.logs import log_of, questions_of

_MOST, _MOST_LISTED = 100_000, 20


class _Drawn(NamedTuple):
    rows: Sequence[DrawnRow]
    questions: Mapping[str, Question | None]
    notes: Iterable[str]
    then: Sequence[str]
    """The command to run once the sheet is filled in."""


def add_sample(add_parser: Callable[..., ArgumentParser]) -> None:
    parser = add_parser("sample", help="draw the lines of a log that are most worth a label")
    add = parser.add_argument
    add("log", type=Path, metavar="LOG")
    add("-o", "--output", type=Path, required=True, metavar="SHEET", help="a new .csv or .xlsx")
    add("--budget", type=_budget, default=200, metavar="N", help="rows to label. Default: 200")
    purpose = parser.add_mutually_exclusive_group().add_argument
    purpose("--policy", type=Path, metavar="FILE", help="to audit it. Default: a uniform sample")
    purpose("--against", type=Path, metavar="LOG", help="draw from where this log disagrees")
    purpose(
        "--question", metavar="NAME", help="the column to label in a uniform sample. Default: label"
    )
    add_log_flags(parser)
    parser.set_defaults(run=_sample)


def _budget(text: str) -> int:
    if not text.isdecimal() or not 2 <= int(text) <= _MOST:
        raise ArgumentTypeError(f"expected a whole number from 2 to {_MOST:,}, not {text!r}")
    return int(text)


def _sample(options: Namespace) -> int:
    require_new(options.output)
    # Another sheet of the same log must be another sample, or it would add no evidence.
    rng = drawing.generator(options.log.name, options.output.name, options.budget)
    draw = _to_audit if options.policy else _to_compare if options.against else _uniform
    rows, questions, notes, then = draw(options, rng)
    if rows:
        write_labelling_sheet(options.output, rows, questions)
    for note in notes:
        say(f"Note: {note}.")
    if not rows:
        say("The two logs agree on every request, so there is nothing to label.")
        return 0
    if all(each.text is None for each in rows):
        say("Note: the log has no text, so each row must be looked up by its id. Or pass --text.")
    for name, labels in ((name, choices_of(each)) for name, each in questions.items()):
        if 0 < len(labels) <= _MOST_LISTED:
            say(f"The labels for {name}: {', '.join(labels)}.")
    say(
        f"Wrote {counted(len(rows), 'row')} to {shown(options.output)}. Have each labelled, with "
        f'"{OUT_OF_SCOPE}" where no label fits, and keep the column `sample`. Then run:'
    )
    say_command(then)
    return 0


def _to_audit(options: Namespace, rng: Generator) -> _Drawn:
    policy = Policy.load(options.policy)
    log = log_of(policy, options.log, log_settings(options), progress())
    if not (rows := drawing.for_a_policy(policy, log, options.budget, rng)):
        raise DecisionGateError(f"no line of {shown(log.path)} answers a question of the policy.")
    then = ["monitor", shown(options.policy), shown(options.log), *_flags(options)]
    return _Drawn(rows, questions_of(policy), log_notes(log.path, log.tally), then)


def _to_compare(options: Namespace, rng: Generator) -> _Drawn:
    pair = LogPair(options.log, options.against, log_settings(options), progress())
    rows = pair.drawn(options.budget, rng)
    then = ["compare", shown(options.log), shown(options.against), *_flags(options)]
    return _Drawn(rows, pair.questions, pair_notes(pair), then)


def _uniform(options: Namespace, rng: Generator) -> _Drawn:
    name = options.question or "label"
    log = LogStream(options.log, {}, log_settings(options), progress=progress())
    rows = [each._replace(questions=(name,)) for each in drawing.uniform(log, options.budget, rng)]
    then = ["init", shown(options.output), "--state=text", f"--label={column_of(name)}"]
    return _Drawn(rows, {name: None}, log_notes(log.path, log.tally), then)


def _flags(options: Namespace) -> list[str]:
    return [f"--labels={shown(options.output)}", *log_flags_given(options)]
