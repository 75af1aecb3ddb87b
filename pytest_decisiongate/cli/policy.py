"""`decisiongate policy`: from stored answers to the file that production loads."""

import json
import re
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from pytest_decisiongate.analysis.policy import fit_policy
from pytest_decisiongate.analysis.scorecard import Scorecard
from pytest_decisiongate.analysis.scoring import score
from pytest_decisiongate.cli.replacing import earlier_content, not_replaced
from pytest_decisiongate.cli.shared import add_model_arguments, say, stored_model
from pytest_decisiongate.core.errors import DecisionGateError, suggest
from pytest_decisiongate.core.files import check_format, shown
from pytest_decisiongate.core.policy import FORMAT
from pytest_decisiongate.report.explanations import too_many_unanswered
from pytest_decisiongate.report.lines import title
from pytest_decisiongate.report.notes import age

_MEMBER_ON_A_LINE = re.compile(rb'^  "(\w+)": ("[^"\n]*"|[\d.]+),', re.MULTILINE)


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
    add("--method", choices=("boundary", "bonferroni"), default="boundary")
    add("--scaled", action="store_true", help="threshold the probabilities after the temperature")
    add("--condition", default="base", help="default: base")
    parser.set_defaults(run=_write_policy)


def _write_policy(options: Namespace) -> int:
    with stored_model(options.model, options.store) as (run, model):
        if options.condition not in (conditions := run.suite(options.suite).manifest.conditions):
            known = suggest(options.condition, conditions)
            raise DecisionGateError(f"the suite has no condition {options.condition!r}. {known}")
        _require_same_subject(options.output, options.suite, options.condition, model.name)

        def require_evidence(scorecard: Scorecard) -> None:
            if reason := too_many_unanswered(scorecard, run.settings):
                raise DecisionGateError(reason)

        scorecard = score(run, options.suite, options.condition, model, require_evidence)
    arm = scorecard.scaled if options.scaled else scorecard
    thresholds = [
        arm.threshold(
            run.settings.risk if options.risk is None else options.risk,
            run.settings.guarantee if options.guarantee is None else options.guarantee,
            question=question,
            method=options.method,
            out_of_scope_share=options.out_of_scope_share,
            max_false_acceptance=options.max_false_acceptance,
        )
        for question in scorecard._decisions.questions
    ]
    reused = run.sources[options.suite, options.condition, model.name].provenance().get("reused")
    by = f" by {' and '.join(scorecard.versions)}" if scorecard.versions else ""
    when = f"up to {age(reused['oldest'])} ago" if reused else "in a recording"
    lines = [f"{scorecard.model} on {scorecard.suite}, answered{by} {when}"]
    lines += [f"{each.question}: {each}." for each in thresholds]
    lines += [f"Warning: {warning}." for warning in scorecard._arms.warnings()]
    unscaled = [each.question for each in thresholds if each.temperature == 1]
    if options.scaled and unscaled:
        lines.append(f"Warning: too few rows can be set aside to scale {', '.join(unscaled)}.")
    for line in lines:
        say(line)
    if all(each.value is None for each in thresholds):
        print(f"Nothing can be accepted, so {shown(options.output)} was not written.")
        return 1
    fit_policy(arm, thresholds)._write(options.output)
    print(f"Wrote {shown(options.output)}")
    return 0


def _require_same_subject(path: Path, suite: str, condition: str, model: str) -> None:
    """The model's version is no part of it, since an upgrade is the usual reason to fit again."""
    if not (content := earlier_content(path)):
        return
    found = _top_level(content)
    for number in found.get("format", ()):
        if isinstance(number, int):
            check_format(path, number, FORMAT)
    # A baseline has a format, a suite, a condition and a model too.
    if not found.keys() >= {"format", "suite", "condition", "model", "guarantee"}:
        raise not_replaced(path, "exists and is not a policy, or is damaged past recognition")
    ours = {"suite": suite, "condition": condition, "model": model}
    theirs = {
        name: next((str(each) for each in found[name] if each != own), own)
        for name, own in ours.items()
    }
    if theirs != ours:
        held = f"{theirs['model']} on {title(theirs['suite'], theirs['condition'])}"
        raise not_replaced(
            path, f"holds the policy of {held}, and not of {model} on {title(suite, condition)}"
        )


def _top_level(content: bytes) -> dict[str, list[Any]]:
    """Each member's values. A policy that is cut short, or has a merge conflict, still has them."""
    with suppress(ValueError, RecursionError, AttributeError):
        return {name: [value] for name, value in json.loads(content).items()}
    found: dict[str, list[Any]] = {}
    for name, value in _MEMBER_ON_A_LINE.findall(content):
        with suppress(ValueError):
            parsed = json.loads(value)
            found.setdefault(name.decode(), []).append(parsed)
    return found
