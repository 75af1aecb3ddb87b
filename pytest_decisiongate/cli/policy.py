"""`decisiongate policy`: from stored answers to the file that production loads."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from pytest_decisiongate.cli.shared import add_model_arguments, say, stored_model
from pytest_decisiongate.core.errors import DecisionGateError, suggest
from pytest_decisiongate.core.files import shown
from pytest_decisiongate.core.policy import FORMAT
from pytest_decisiongate.core.replacing import require_policy_of
from pytest_decisiongate.core.shell import command_line
from pytest_decisiongate.core.text import printable
from pytest_decisiongate.report.findings import sentence
from pytest_decisiongate.report.notes import age
from pytest_decisiongate.run.scorecards import scorecard_of
from pytest_decisiongate.scoring.policies import EXAMPLE_MISS, fit_policy, promises_needed


def add_policy(add_parser: Callable[..., ArgumentParser]) -> None:
    parser = add_parser("policy", help="certify thresholds on stored answers, for production")
    add = parser.add_argument
    add("suite", metavar="SUITE")
    add_model_arguments(parser)
    add("-o", "--output", type=Path, default=Path("policy.json"), metavar="FILE")
    add(
        "--risk",
        type=float,
        help="the share of accepted decisions that may be wrong. Default: 0.05",
    )
    add("--guarantee", type=float, help="how certain that is. Default: 0.9")
    add("--out-of-scope-share", type=float, metavar="SHARE", help="default: the suite's own")
    add("--max-false-acceptance", type=float, metavar="SHARE", help="also bound false acceptance")
    add(
        "--max-miss",
        type=_label_and_share,
        action="append",
        default=[],
        metavar="LABEL=SHARE",
        help="the share of a label's rows that may be accepted as something else. Repeatable",
    )
    add("--method", choices=("boundary", "bonferroni"), default="boundary")
    add("--scaled", action="store_true", help="threshold the probabilities after the temperature")
    add("--condition", default="base", help="default: base")
    parser.set_defaults(run=_write_policy)


def _label_and_share(text: str) -> tuple[str, float]:
    label, _, share = text.rpartition("=")
    with suppress(ValueError):
        if label:
            return label, float(share)
    raise ArgumentTypeError(f"write LABEL=SHARE, as in fraud=0.02, not {text!r}")


def _write_policy(options: Namespace) -> int:
    with stored_model(options.model, options.store) as (run, model):
        if options.condition not in (conditions := run.suite(options.suite).manifest.conditions):
            known = suggest(options.condition, conditions)
            raise DecisionGateError(f"the suite has no condition {options.condition!r}. {known}")
        subject = options.suite, options.condition, model.name
        require_policy_of(options.output, *subject, newest_format=FORMAT)
        card = scorecard_of(run, options.suite, options.condition, model)
        reused = run.sources[subject].provenance().get("reused")
    card = card.with_subject(max_unanswered=run.settings.max_unanswered)
    variant = card.scaled if options.scaled else card
    thresholds = [
        variant.threshold(
            run.settings.risk if options.risk is None else options.risk,
            run.settings.guarantee if options.guarantee is None else options.guarantee,
            question=question,
            method=options.method,
            out_of_scope_share=options.out_of_scope_share,
            max_false_acceptance=options.max_false_acceptance,
            max_miss=dict(options.max_miss),
        )
        for question in card.table.questions
    ]
    by = f" by {' and '.join(card.versions)}" if card.versions else ""
    when = f"up to {age(reused['oldest'])} ago" if reused else "in a recording"
    lines = [f"{card.model} on {card.suite}, answered{by} {when}"]
    lines += [f"{each.question}: {each}." for each in thresholds]
    temperatures = card.variants.deployed(options.out_of_scope_share)
    lines += [f"Note: {sentence(each)}." for each in temperatures.findings()]
    if unscaled := [
        each.question
        for each in (thresholds if options.scaled else ())
        if each.temperature == 1 != temperatures.scaling(each.question).temperature
    ]:
        lines.append(f"Warning: too few rows can be set aside to scale {', '.join(unscaled)}.")
    for line in lines:
        say(line)
    if not any(thresholds):
        print(f"Nothing can be accepted, so {shown(options.output)} was not written.")
        return 1
    if needed := promises_needed(variant, thresholds):
        say(
            f"{shown(options.output)} was not written, as its promise would hide the labels that "
            "it misses. Improve the model, or say what share of a label's rows may be accepted as "
            "something else (1 allows any), as in:"
        )
        print(printable("  " + command_line(f"--max-miss={n}={EXAMPLE_MISS}" for n in needed)))
        return 1
    fit_policy(variant, thresholds).save(options.output)
    print(f"Wrote {shown(options.output)}")
    return 0
