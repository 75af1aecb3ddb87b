"""`decisiongate export` and `merge`: stored answers into a file, or into another store."""

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from contextlib import closing
from operator import itemgetter
from pathlib import Path
from typing import Any

from pytest_decisiongate.backends.recorded import FORMAT
from pytest_decisiongate.cli.shared import add_model_arguments, current_project, say, stored_model
from pytest_decisiongate.core.answer import Answer, kind_of
from pytest_decisiongate.core.backend import Reply
from pytest_decisiongate.core.errors import DecisionGateError, Unsupported
from pytest_decisiongate.core.files import check_format, shown, write_lines
from pytest_decisiongate.core.item import Item
from pytest_decisiongate.core.replacing import earlier_content, not_replaced
from pytest_decisiongate.core.shell import command_line
from pytest_decisiongate.core.text import counted, to_json
from pytest_decisiongate.data.frozen import BASE
from pytest_decisiongate.report.notes import age
from pytest_decisiongate.run.dispatcher import Dispatcher, NotStored
from pytest_decisiongate.run.model import Model
from pytest_decisiongate.run.session import Run
from pytest_decisiongate.run.store import FILE, AnswerStore

_Line = dict[str, Any]
_SUBJECT = ("suite", "condition", "id", "request")


def add_export(add_parser: Callable[..., ArgumentParser]) -> None:
    parser = add_parser("export", help="write stored answers to a file, to commit and gate on")
    parser.add_argument("suites", nargs="*", metavar="SUITE", help="default: every suite that ran")
    add_model_arguments(parser)
    parser.add_argument("-o", "--output", type=Path, default=Path("answers.jsonl"), metavar="FILE")
    parser.set_defaults(run=_export)


def _export(options: Namespace) -> int:
    if options.output.suffix.lower() != ".jsonl":
        raise DecisionGateError(
            "the name of the output must end in .jsonl, for recorded: to read it."
        )
    with stored_model(options.model, options.store) as (run, model):
        earlier = _earlier_export(options.output, model.name)
        held = {(line["suite"], line["condition"]) for line in earlier}
        lines: list[_Line] = []
        absent: list[NotStored] = []
        suites = options.suites or [
            name for name in run.project.suites if not run.suite(name).awaits_first_freeze
        ]
        for suite in suites:
            for condition in run.suite(suite).manifest.conditions:
                try:
                    lines += list(_lines(run, suite, condition, model))
                    held.discard((suite, condition))
                except (NotStored, Unsupported) as error:
                    if (options.suites and condition == BASE) or (suite, condition) in held:
                        raise
                    if isinstance(error, NotStored):
                        absent.append(error)
                    else:
                        say(f"Left out: {suite}/{condition}, as {error}")
        if not lines:
            raise absent[0] if absent else DecisionGateError(f"{model.name} has answered no suite.")
        # A condition with no lines skips, so dropping one would switch its gate off.
        if dropped := {suite for suite, _ in held} & set(run.project.suites) - set(suites):
            raise DecisionGateError(
                f"{shown(options.output)} also holds {', '.join(sorted(dropped))}. "
                "Export that too, or name another file with -o."
            )
    _require_same_subject(options.output, earlier, lines, model.name)
    write_lines(options.output, map(to_json, lines))
    for each in absent:
        print(f"Left out: {each.what}")
    spec = f"--model=recorded:{shown(options.output)},name={model.name}"
    print(f"Wrote {shown(options.output)}. To gate on it with no key:")
    print(f"  {command_line(['pytest', 'evals', spec])}")
    return 0


def _earlier_export(path: Path, model: str) -> list[_Line]:
    """Any other file is not ours to replace, and nor is another model's export."""
    try:
        lines = [json.loads(line) for line in earlier_content(path).splitlines() if line.strip()]
        check_format(path, max((line["format"] for line in lines), default=FORMAT), FORMAT)
        is_export = all(isinstance(line[name], str) for line in lines for name in _SUBJECT)
    except (ValueError, KeyError, TypeError, RecursionError):
        is_export = False
    if not is_export:
        raise not_replaced(path, "exists and is not an export, or is a damaged one")
    if others := {str(line.get("model_name", model)) for line in lines} - {model}:
        raise not_replaced(path, f"holds the answers of {min(others)}, and not of {model}")
    return lines


def _require_same_subject(path: Path, earlier: list[_Line], lines: list[_Line], model: str) -> None:
    suites = {line["suite"] for line in earlier}
    if suites and suites.isdisjoint(line["suite"] for line in lines):
        raise not_replaced(path, f"holds answers on other suites ({', '.join(sorted(suites))})")
    # Lines that do not name their model can be known only by their answers.
    if unnamed := [line for line in earlier if "model_name" not in line]:
        subject = itemgetter(*_SUBJECT)
        now = {subject(line): line["answers"] for line in lines}
        pairs = [(line.get("answers"), now.get(subject(line))) for line in unnamed]
        agree = [old == new for old, new in pairs if old and new]
        if not (agree and all(agree)):
            raise not_replaced(
                path, f"does not name its model, and has other answers than {model} now has"
            )


def _lines(run: Run, suite: str, condition: str, model: Model) -> Iterator[_Line]:
    items = list(run.items(suite, condition).values())
    source = run.source(suite, condition, model, [item.id for item in items])
    if not isinstance(source, Dispatcher):
        raise DecisionGateError(
            "only a model that was asked can be exported, and not a recording or a cascade."
        )
    for item, answer in zip(items, source.wait_for(items), strict=True):
        subject = {"format": FORMAT, "suite": suite, "condition": condition, "id": item.id}
        # In a recording, `model` is the version that answered.
        yield subject | {"model_name": model.name} | _said(item, answer, source.answers.reply(item))
    oldest = age(min(source.answers.reused.values()))
    print(f"{suite}/{condition}: {counted(len(items), 'answer')}, up to {oldest} old")


def _said(item: Item, answer: Answer, reply: Reply) -> dict[str, object]:
    """The values as they were returned, so that their rounding is seen again when they are read."""
    answers = {
        name: {
            label: reply.probabilities[name][key]
            for key, label in zip(question.keys, question.labels, strict=True)
        }
        for name, question in item.questions.items()
        if name in answer.distributions
    }
    usage = {name: getattr(answer, name) for name in ("input_tokens", "output_tokens", "cost")}
    optional = {
        # The rest of a reason may quote the state.
        "unanswered": {name: kind_of(why) for name, why in answer.unanswered.items()},
        "truncated": {q: parts for q in answers if (parts := answer.truncated.get(q))},
        "dropped": {q: parts for q in answers if (parts := answer.dropped.get(q))},
        "version": answer.version,
        "usage": {name: value for name, value in usage.items() if value is not None},
        "seconds": answer.seconds and round(answer.seconds, 6),
    }
    present = {name: value for name, value in optional.items() if value}
    return {"request": item.request.digest(), "answers": answers, **present}


def add_merge(add_parser: Callable[..., ArgumentParser]) -> None:
    parser = add_parser("merge", help="add the answers of other stores to this project's")
    parser.add_argument("stores", nargs="+", type=Path, metavar="DIR")
    parser.add_argument("--store", type=Path, metavar="DIR", help="into. Default: .decisiongate")
    parser.set_defaults(run=_merge)


def _merge(options: Namespace) -> int:
    if absent := [each for each in options.stores if not (each / FILE).is_file()]:
        raise DecisionGateError(
            f"{shown(absent[0])} has no {FILE}. Name a folder that was a run's --dg-store."
        )
    target = options.store or current_project().default_store
    with closing(AnswerStore(target)) as ours:
        for folder in options.stores:
            with closing(AnswerStore(folder)) as theirs:
                added = sum(map(ours.take, theirs.pages()))
            print(f"{shown(folder)}: {counted(added, 'new answer')}")
    print(f"Merged into {shown(target)}. To gate on them: pytest evals --dg-answers=offline")
    return 0
