"""`decisiongate export`: stored answers as a file that `recorded:` reads."""

import json
import shlex
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from pathlib import Path

from pytest_decisiongate.backends.recorded import FORMAT
from pytest_decisiongate.cli.shared import add_model_arguments, say, stored_model
from pytest_decisiongate.core.answer import Answer
from pytest_decisiongate.core.backend import Reply
from pytest_decisiongate.core.errors import DecisionGateError, Unsupported
from pytest_decisiongate.core.files import check_format, read_bytes, shown, write_lines
from pytest_decisiongate.core.item import Item
from pytest_decisiongate.core.text import counted, to_json
from pytest_decisiongate.report.notes import age
from pytest_decisiongate.run.dispatcher import Dispatcher, NotStored
from pytest_decisiongate.run.model import Model
from pytest_decisiongate.run.session import Run
from pytest_decisiongate.suites.frozen import BASE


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
        held = _conditions_in(options.output)
        lines: list[str] = []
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
    write_lines(options.output, lines)
    for each in absent:
        print(f"Left out: {each.what}")
    spec = f"--model=recorded:{shown(options.output)},name={model.name}"
    print(f"Wrote {shown(options.output)}. To gate on it with no key:")
    print(f"  {shlex.join(['pytest', 'evals', spec])}")
    return 0


def _conditions_in(path: Path) -> set[tuple[str, str]]:
    """What an earlier export holds. Any other file is not ours to replace."""
    if not path.exists():
        return set()
    try:
        lines = [json.loads(line) for line in read_bytes(path).splitlines() if line.strip()]
        check_format(path, max(line["format"] for line in lines), FORMAT)
        return {(line["suite"], line["condition"]) for line in lines if line["request"]}
    except (ValueError, KeyError, TypeError):
        raise DecisionGateError(
            f"{shown(path)} exists and is not an export. Remove it, or name another file with -o."
        ) from None


def _lines(run: Run, suite: str, condition: str, model: Model) -> Iterator[str]:
    items = list(run.items(suite, condition).values())
    source = run.source(suite, condition, model, [item.id for item in items])
    if not isinstance(source, Dispatcher):
        raise DecisionGateError(
            "only a model that was asked can be exported, and not a recording or a cascade."
        )
    for item, answer in zip(items, source.wait_for(items), strict=True):
        subject = {"format": FORMAT, "suite": suite, "condition": condition, "id": item.id}
        yield to_json(subject | _said(item, answer, source.answers.reply(item)))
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
        # The rest of a reason is a traceback, with this machine's paths in it.
        "unanswered": {name: why.partition("\n")[0] for name, why in answer.unanswered.items()},
        "truncated": {q: parts for q in answers if (parts := answer.truncated.get(q))},
        "dropped": {q: parts for q in answers if (parts := answer.dropped.get(q))},
        "version": answer.version,
        "usage": {name: value for name, value in usage.items() if value is not None},
        "seconds": answer.seconds and round(answer.seconds, 6),
    }
    present = {name: value for name, value in optional.items() if value}
    return {"request": item.request.digest(), "answers": answers, **present}
