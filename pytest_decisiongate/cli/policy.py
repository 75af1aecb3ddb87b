"""`decisiongate policy`: from stored answers to the file that production loads."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from pytest_decisiongate.cli.shared import add_model_arguments, say, stored_model
from pytest_decisiongate.core.errors import DecisionGateError, suggest
from pytest_decisiongate.core.files import shown
from pytest_decisiongate.core.policy import FORMAT
from pytest_decisiongate.core.replacing import require_policy_of
from pytest_decisiongate.core.shell import command_line
from pytest_decisiongate.core.text import printable
from pytest_decisiongate.data.terms import Terms, read_terms
from pytest_decisiongate.report.findings import sentence
from pytest_decisiongate.report.notes import age
from pytest_decisiongate.report.policy_text import REAL_MIX, cost_text
from pytest_decisiongate.run.scorecards import scorecard_of
from pytest_decisiongate.scoring.policies import (
    EXAMPLE_MISS,
    Limits,
    fit_questions,
    policy_of,
    promises_needed,
    uncertified,
)
from pytest_decisiongate.scoring.scorecard import Scorecard

_RISK_WORDS = {"none": None, "auto": "auto"}
_BY_LABEL = {
    "--max-miss": ("SHARE", "the share of a label's rows that may be accepted as something else"),
    "--max-risk": ("SHARE", "the share of the accepted answers with a label that may be wrong"),
    "--missed-cost": ("COST", "what it costs to act on a row with this label as something else"),
    "--wrong-cost": ("COST", "what it costs to act on this label wrongly"),
}


def add_policy(add_parser: Callable[..., ArgumentParser]) -> None:
    parser = add_parser("policy", help="write a file with a guaranteed threshold, for production")
    add = parser.add_argument
    add("suite", metavar="SUITE")
    add_model_arguments(parser)
    add("-o", "--output", type=Path, default=Path("policy.json"), metavar="FILE")
    add(
        "--risk",
        type=_share_or_none,
        default="auto",
        help="the share of accepted decisions that may be wrong, or none. Default: 0.05, and none "
        "for a question with costs",
    )
    add("--guarantee", type=float, help="how certain that is. Default: 0.9")
    add("--out-of-scope-share", type=float, metavar="SHARE", help="default: the suite's own")
    add("--max-false-acceptance", type=float, metavar="SHARE", help="also bound false acceptance")
    for flag, (value, meaning) in _BY_LABEL.items():
        options: dict[str, Any] = {"metavar": f"LABEL={value}", "help": f"{meaning}. Repeatable"}
        add(flag, type=_label_and_number, action="append", default=[], **options)
    add("--review-cost", type=float, metavar="COST", help="what a person's review costs")
    add("--mistake-cost", type=float, metavar="COST", help="what acting on a wrong answer costs")
    add("--method", choices=("boundary", "bonferroni"), default="boundary")
    variant = parser.add_mutually_exclusive_group().add_argument
    variant(
        "--tuned",
        action="store_true",
        help="tune a cut-off for each label of a multi-label question",
    )
    variant(
        "--scaled", action="store_true", help="apply the threshold to recalibrated probabilities"
    )
    add("--condition", default="base", help="default: base")
    parser.set_defaults(run=_write_policy)


def _share_or_none(text: str) -> float | str | None:
    if text.lower() in _RISK_WORDS:
        return _RISK_WORDS[text.lower()]
    with suppress(ValueError):
        return float(text)
    raise ArgumentTypeError(f"write a share such as 0.05, or none, not {text!r}")


def _label_and_number(text: str) -> tuple[str, float]:
    label, _, number = text.rpartition("=")
    with suppress(ValueError):
        if label:
            return label, float(number)
    raise ArgumentTypeError(f"write LABEL=SHARE or LABEL=COST, as in fraud=0.02, not {text!r}")


def _once_each(flag: str, pairs: Sequence[tuple[str, float]]) -> dict[str, float]:
    found: dict[str, float] = {}
    for label, number in pairs:
        if found.setdefault(label, number) != number:
            raise DecisionGateError(
                f"{flag} gives {label!r} both {found[label]:g} and {number:g}. Keep one of them."
            )
    return found


def _terms(options: Namespace, card: Scorecard) -> dict[str, Terms]:
    misses, risks, missed, wrong = (
        _once_each(flag, getattr(options, flag[2:].replace("-", "_"))) for flag in _BY_LABEL
    )
    prices = {"review": options.review_cost, "mistake": options.mistake_cost}
    has_costs = bool(missed or wrong) or any(each is not None for each in prices.values())
    if has_costs and None in prices.values():
        raise DecisionGateError(
            "costs need both --review-cost and --mistake-cost. They replace any in suite.toml."
        )
    costs = prices | {"missed": missed, "wrong": wrong} if has_costs else None
    return read_terms(card.table.options, misses, risks, costs)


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
    card = card.scaled if options.scaled else card.tuned if options.tuned else card
    limits = Limits(
        run.settings.policy_risk if options.risk == "auto" else options.risk,
        run.settings.guarantee if options.guarantee is None else options.guarantee,
        options.method,
        options.out_of_scope_share,
        options.max_false_acceptance,
    )
    fits = fit_questions(card, limits, _terms(options, card))
    by = f" by {' and '.join(card.versions)}" if card.versions else ""
    when = f"up to {age(reused['oldest'])} ago" if reused else "in a recording"
    lines = [f"{card.model} on {card.suite}, answered{by} {when}"]
    for each in fits:
        costs = [cost_text(each.part.evidence.costs)] if each.costs and not each.obstacle else []
        lines.append(f"{each.question}: {'. '.join([str(each), *costs])}.")
    lines += [f"{REAL_MIX}."] * card.table.is_balanced
    temperatures = card.variants.deployed(options.out_of_scope_share)
    lines += [f"Note: {sentence(each)}." for each in temperatures.findings()]
    if unscaled := [
        each.question
        for each in (fits if options.scaled else ())
        if each.rule.temperature == 1 != temperatures.scaling(each.question).temperature
    ]:
        lines.append(f"Warning: there are too few rows to recalibrate {', '.join(unscaled)}.")
    for line in lines:
        say(line)
    if failed := uncertified(fits):
        why = "Nothing can be accepted" if failed == fits else "A promise cannot be certified"
        print(f"{why}, so {shown(options.output)} was not written.")
        return 1
    if needed := promises_needed(fits):
        say(
            f"{shown(options.output)} was not written, as its promise would hide the labels that "
            "it misses. Improve the model, or say what share of a label's rows may be accepted as "
            "something else (1 allows any), as in:"
        )
        print(printable("  " + command_line(f"--max-miss={n}={EXAMPLE_MISS}" for n in needed)))
        return 1
    policy_of(card, fits).save(options.output)
    print(f"Wrote {shown(options.output)}")
    return 0
