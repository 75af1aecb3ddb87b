"""`decisiongate refit`: from labelled sheets to a weighted suite and a stricter policy."""

import os
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from pytest_decisiongate.cli import templates
from pytest_decisiongate.cli.init import name_from, write_all
from pytest_decisiongate.cli.logs import log_flags_given, new_sheet
from pytest_decisiongate.cli.monitor import add_watching_arguments, watched
from pytest_decisiongate.cli.shared import say, say_command
from pytest_decisiongate.core.acting import OUT_OF_SCOPE
from pytest_decisiongate.core.distribution import Distribution
from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.core.files import shown, write_lines
from pytest_decisiongate.core.policy import FORMAT, Policy
from pytest_decisiongate.core.question import Question
from pytest_decisiongate.core.replacing import require_policy_of
from pytest_decisiongate.core.text import counted, to_json
from pytest_decisiongate.data.definition import TableDefinition
from pytest_decisiongate.data.frozen import BASE
from pytest_decisiongate.report.monitoring.text import notes_on
from pytest_decisiongate.run.project import Project, check_suite_name
from pytest_decisiongate.run.suite import Suite
from pytest_decisiongate.studies.monitoring.logs import questions_of
from pytest_decisiongate.studies.monitoring.monitor import Monitoring
from pytest_decisiongate.studies.monitoring.refit import (
    fits_of,
    labelled_lines,
    labels_lacking,
    refitted,
)

_ROWS = "rows.jsonl"


def add_refit(add_parser: Callable[..., ArgumentParser]) -> None:
    parser = add_parser("refit", help="make a suite of labelled samples, and fit a policy again")
    add_watching_arguments(parser)
    add = parser.add_argument
    add("-o", "--output", type=Path, metavar="FILE", help="default: policy-NAME.json")
    add("--name", help="the new suite's. Default: audit_ and the last log's name")
    parser.set_defaults(run=_refit)


def _refit(options: Namespace) -> int:
    name = options.name or name_from(Path(f"audit_{options.logs[-1].name}"))
    check_suite_name(name)
    project = Project.find([Path.cwd()])
    folder = (project.root if project else Path.cwd()) / "fixtures" / name
    if os.path.lexists(folder):
        raise DecisionGateError(f"{shown(folder)} exists already. Choose another --name.")
    found = watched(options)
    output = options.output or options.policy.with_name(f"policy-{name}.json")
    require_policy_of(output, name, BASE, found.policy.promise.model, newest_format=FORMAT)
    if not found.audits:
        raise DecisionGateError(
            f"there are no labels to fit on: {'; '.join(found.notes) or 'name them with --labels'}."
        )
    for note in (*notes_on(found), *_blank_rows(found)):
        say(f"Note: {note}.")
    card, fits = fits_of(found, name)
    try:
        policy = refitted(found, card, fits)
    except DecisionGateError as error:
        say(f"Nothing was written, as {error}")
        say("Until there is a new policy, have a person review every decision.")
        if (more := labels_lacking(fits)) and more > found.periods[-1].tally.lines:
            say("The last log has fewer lines than that, so sample the next periods too.")
        elif more:
            say("To draw that many more, and then run this command again with them:")
            sheet = new_sheet(options, f"{options.logs[-1].name.partition('.')[0]}-more")
            flags = (
                f"--policy={shown(options.policy)}",
                f"--budget={more}",
                *log_flags_given(options),
            )
            say_command(["sample", shown(options.logs[-1]), *flags, "-o", shown(sheet)])
        return 1
    _write_suite(folder, found, _as_worded(found.policy, project))
    policy.save(output)
    for line in str(policy).splitlines():
        say(line)
    say(
        f"Wrote {shown(output)}, and the suite {shown(folder)} with "
        f"{counted(len(labelled_lines(found.audits)), 'weighted row')}. Deploy that policy, and "
        "monitor it on the logs from then on."
    )
    return 0


def _blank_rows(found: Monitoring) -> Iterator[str]:
    lines = (line for audit in found.audits for line in audit.lines)
    blank = sum(not line.answers.keys() <= line.gold.keys() for line in lines)
    if blank := blank + sum(audit.lost for audit in found.audits):
        yield (
            f"left out the blank or deleted labels of {counted(blank, 'row')}. If those were "
            "the hard ones, the real risk is higher than a new policy says, so fill them in"
        )


def _as_worded(policy: Policy, project: Project | None) -> dict[str, Question]:
    """A policy keeps no wording, so that is taken from its suite where the project has it."""
    questions = questions_of(policy)
    with suppress(DecisionGateError, KeyError):
        if project:
            items = Suite(project.suite_folder(policy.promise.suite)).items(
                policy.promise.condition
            )
            asked = {name: each for item in items for name, each in item.questions.items()}
            return {name: asked[name] for name in questions}
    return questions


def _write_suite(folder: Path, found: Monitoring, questions: dict[str, Question]) -> None:
    outside = next((each.reject for each in questions.values() if each.reject), OUT_OF_SCOPE)
    definition = TableDefinition.model_validate(
        {
            **{"data": _ROWS, "state": "text", "id": "id", "weight": "weight"},
            **{"repeats": "traffic", "out_of_scope": outside},
            "questions": {name: _defined(name, each) for name, each in questions.items()},
        }
    )
    labels = {name: each.labels for name, each in questions.items()}
    rows = "\n".join(map(to_json, _rows(found, outside)))
    suite_file = templates.suite_file(folder.name, definition, labels)
    write_all({folder / _ROWS: rows, folder / "suite.toml": suite_file})
    suite = Suite(folder)
    write_lines(suite.manifest_path, [suite.build()[1].text().rstrip("\n")])


def _defined(name: str, question: Question) -> dict[str, Any]:
    options = dict(zip(question.labels, question.descriptions, strict=True))
    is_bare = question.type == "noul" and not any(options.values())
    return {
        "type": question.type,
        "label": f"{name} label",
        "instructions": question.instructions or (f"{name}?" if is_bare else None),
        "options": None if is_bare else options,
    } | ({"if_none": question.if_none, "blank": "skip"} if question.type == "multi" else {})


def _rows(found: Monitoring, outside: str) -> Iterator[dict[str, Any]]:
    """With the logged answers, so that the file is the suite's recording too."""
    for line in labelled_lines(found.audits):
        gold = {f"{n} label": outside if of is None else of for n, of in line.gold.items()}
        answers = {name: _logged(each) for name, each in line.answers.items()}
        text = line.id if line.text is None else line.text
        yield {"id": line.id, "text": text, "weight": line.weight, **gold, "answers": answers}


def _logged(answer: Distribution | None) -> dict[str, Any] | None:
    if answer and not answer.values:
        return {"label": answer.predicted, "confidence": answer.confidence}
    return answer.by_label if answer else None
