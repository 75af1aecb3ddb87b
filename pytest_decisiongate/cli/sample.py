"""`decisiongate sample`: the lines of a log that are most worth a label, as a sheet."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from pytest_decisiongate.backends.logs.stream import LogStream
from pytest_decisiongate.cli.logs import add_log_flags, log_flags_given, log_settings, progress
from pytest_decisiongate.cli.shared import say
from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.core.files import shown
from pytest_decisiongate.core.policy import Policy
from pytest_decisiongate.core.question import Question
from pytest_decisiongate.core.shell import command_line
from pytest_decisiongate.core.text import counted, printable
from pytest_decisiongate.data.sheets.drawn import OUT_OF_SCOPE, DrawnRow
from pytest_decisiongate.data.sheets.labelling import write_labelling_sheet
from pytest_decisiongate.data.sheets.writing import require_new
from pytest_decisiongate.data.tables.rows import row_list
from pytest_decisiongate.studies.monitoring import drawing
from pytest_decisiongate.studies.monitoring.logs import log_of, questions_of

_MOST = 100_000


def add_sample(add_parser: Callable[..., ArgumentParser]) -> None:
    parser = add_parser("sample", help="draw the lines of a log that are most worth a label")
    add = parser.add_argument
    add("log", type=Path, metavar="LOG")
    add("-o", "--output", type=Path, required=True, metavar="SHEET", help="a new .csv or .xlsx")
    add("--budget", type=_budget, default=200, metavar="N", help="rows to label. Default: 200")
    purpose = parser.add_mutually_exclusive_group().add_argument
    purpose("--policy", type=Path, metavar="FILE", help="to audit it. Default: a uniform sample")
    purpose("--question", metavar="NAME", help="the column to label in that. Default: label")
    add_log_flags(parser)
    parser.set_defaults(run=_sample)


def _budget(text: str) -> int:
    if not text.isdecimal() or not 2 <= int(text) <= _MOST:
        raise ArgumentTypeError(f"expected a whole number from 2 to {_MOST:,}, not {text!r}")
    return int(text)


def _sample(options: Namespace) -> int:
    require_new(sheet := options.output)
    # Another sheet of the same log must be another sample, or it would add no evidence.
    rng = drawing.generator(options.log.name, sheet.name, options.budget)
    questions: Mapping[str, Question | None]
    if options.policy:
        policy = Policy.load(options.policy)
        log = log_of(policy, options.log, log_settings(options), progress())
        rows = drawing.for_a_policy(policy, log, options.budget, rng)
        questions = questions_of(policy)
        then = ["monitor", shown(options.policy), shown(options.log), f"--labels={shown(sheet)}"]
        then += log_flags_given(options)
    else:
        name = options.question or "label"
        log = LogStream(options.log, {}, log_settings(options), progress=progress())
        rows = [n._replace(questions=(name,)) for n in drawing.uniform(log, options.budget, rng)]
        questions = {name: None}
        then = ["init", shown(sheet), "--state=text", f"--label={name}"]
    write_sample(sheet, rows, questions, [log], then)
    return 0


def write_sample(
    sheet: Path,
    rows: Sequence[DrawnRow],
    questions: Mapping[str, Question | None],
    logs: Sequence[LogStream],
    then: Sequence[str],
) -> None:
    """`then` is the command to run once it is filled in."""
    if not rows:
        raise DecisionGateError(f"{shown(logs[0].path)} has no line to draw.")
    write_labelling_sheet(sheet, rows, questions)
    for log in logs:
        notes, tally = list(log.tally.notes), log.tally
        if tally.damaged:
            lines = counted(tally.damaged, "damaged line")
            notes.append(f"skipped {lines} of {shown(log.path)}: {row_list(tally.first_damaged)}")
        for note in notes:
            say(f"Note: {note}.")
    if all(each.text is None for each in rows):
        say("Note: the log has no text, so each row must be looked up by its id. Or pass --text.")
    say(
        f"Wrote {counted(len(rows), 'row')} of {logs[0].tally.lines:,} to {shown(sheet)}. Have each "
        f'labelled, with "{OUT_OF_SCOPE}" where no label fits, and keep the column `sample`. Then:'
    )
    print(printable(f"  {command_line(['decisiongate', *then])}"))
