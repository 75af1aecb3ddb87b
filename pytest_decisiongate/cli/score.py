"""`decisiongate score`: a scorecard from a file of labels and answers, with no project."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from pathlib import Path

from pytest_decisiongate.backends.logs.sample import Settings as LogSettings
from pytest_decisiongate.cli.columns import (
    ANSWER_FLAGS,
    FORMATS,
    add_column_flags,
    add_flag,
    label_flags,
)
from pytest_decisiongate.cli.init import name_from
from pytest_decisiongate.cli.score_gate import gate_commands
from pytest_decisiongate.cli.shared import say
from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.core.files import shown
from pytest_decisiongate.core.text import excerpt
from pytest_decisiongate.data.frozen import BASE
from pytest_decisiongate.report import display
from pytest_decisiongate.report.folder import check_replaceable
from pytest_decisiongate.report.lines import in_columns, wrapped
from pytest_decisiongate.run.scored_file.arrays import is_array, score_array
from pytest_decisiongate.run.scored_file.gold import Roles
from pytest_decisiongate.run.scored_file.table import score_table
from pytest_decisiongate.scoring.figures import Undefined
from pytest_decisiongate.scoring.scorecard import Scorecard
from pytest_decisiongate.scoring.settings import Settings, read_settings
from pytest_decisiongate.scoring.subject import Subject
from pytest_decisiongate.scoring.variants import Variants

_LEGEND = (
    "Risk: the share of the accepted answers that is wrong, and the most that it can be, at 95%. "
    "Accuracy: the share of the labelled rows that is accepted and right."
)
_LEGEND_OF_OUT_OF_SCOPE = " OOS recall: the share of the out-of-scope rows that is not accepted."


def add_score(add_parser: Callable[..., ArgumentParser]) -> None:
    parser = add_parser(
        "score",
        help="score a file of labels and answers. Needs no project",
        description="A column that is not named is looked for. COL may be a path, as in a.b.",
    )
    add = parser.add_argument
    add("file", type=Path, metavar="FILE", help=f"{FORMATS}. Or an array in a .npy file")
    add("--gold", type=Path, metavar="FILE", help="the right labels, if they are in another file")
    for flag, meaning in ANSWER_FLAGS.items():
        add_flag(parser, flag, meaning)
    add_column_flags(parser)
    add("--risk", type=float, help="the share of accepted answers that may be wrong. Default: 0.05")
    meaning = "show what these thresholds accept"
    add("--at", type=float, nargs="+", action="extend", metavar="THRESHOLD", help=meaning)
    add("--report", type=Path, metavar="DIR", help="write the report there")
    parser.set_defaults(run=_score)


def _score(options: Namespace) -> int:
    settings = _settings(options)
    if options.report:
        check_replaceable(options.report)
    roles = Roles(
        labels=label_flags(options),
        id=options.id,
        state=options.state,
        cluster=options.cluster,
        weight=options.weight,
        segments=options.segment,
        out_of_scope=options.out_of_scope,
    )
    files = options.file, options.gold or options.file
    read = score_array if any(map(is_array, files)) else score_table
    scored = read(*files, LogSettings.among(vars(options) | {"spelling": "--{}={}"}), roles)
    card = Scorecard(Subject("predictions", BASE, name_from(options.file)), Variants(scored.table))
    at_thresholds = list(_at(card, options.at)) if options.at else []

    say(f"Took {scored.took}.")
    print("", display.text(card, settings, scored.provenance), "", *at_thresholds, sep="\n")
    if options.report:
        say(f"Wrote {shown(display.report(card, options.report, settings, scored.provenance))}")
        print()
    print(*gate_commands(options, scored), sep="\n")
    return 0


def _settings(options: Namespace) -> Settings:
    settings = read_settings(Path.cwd())
    if options.risk is None:
        return settings
    if not 0 < options.risk < 1:
        raise DecisionGateError("--risk is a share between 0 and 1: 5% is 0.05.")
    return settings.model_copy(update={"risk": options.risk})


def _at(card: Scorecard, thresholds: list[float]) -> Iterator[str]:
    if not card.table.has_confidence:
        raise DecisionGateError("--at needs a confidence. Name its column with --confidence.")
    head = ["threshold", "accepted", "risk", "at most", "accuracy", "OOS recall"]
    for name in card.table.questions:
        part = card.question(name)
        rows = [head, *([f"{each:g}", *_figures(part, each)] for each in thresholds)]
        columns = len(head) if part.out_of_scope else len(head) - 1
        yield f"{excerpt(name, 40)} at each threshold"
        yield from in_columns([["", *row[:columns]] for row in rows], (2, *[11] * columns))
    yield from wrapped(_LEGEND + _LEGEND_OF_OUT_OF_SCOPE * bool(card.out_of_scope))
    yield ""


def _figures(card: Scorecard, threshold: float) -> Iterator[str]:
    at, table = card.at(threshold), card.table
    accepted = table.accepted(threshold)
    for figure in (at.coverage, at.realised_risk, at.risk_bound):
        yield "-" if isinstance(figure, Undefined) else f"{float(figure):.3f}"
    right, turned_away = (
        (accepted & table.correct, table.is_labelled),
        (~accepted, table.is_out_of_scope),
    )
    for events, among in (right, turned_away):
        yield f"{table[among].mean(events[among]):.3f}" if among.any() else "-"
