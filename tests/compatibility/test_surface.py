"""The names that the user docs show, which are what users' programs may rely on.

A program that follows a release's docs keeps working. A break needs a gain for users, and an
upgrade step in CHANGELOG.md; only then is a name taken out of these lists. A new name needs only
to be in the docs, and is added here when it is released.
"""

import re
from dataclasses import fields
from functools import cache

import pytest

import pytest_decisiongate
from pytest_decisiongate.cli.main import main

from support.project import CHECKOUT
from support.simulated import scorecard_of

NAMES = """Backend DecisionGateError Outage Policy PolicyMismatch Reply Request Scorecard
    Unsupported Verdict compare score monitor"""
FIXTURES = "backend baseline comparison conformance item latency model policy scorecard"
BACKENDS = """tfidf jev systemone recorded python cascade chat gliner laya decider llm nli embed
    embed-lr finetune hf sklearn decisions"""
REPLY = """probabilities unanswered version input_tokens output_tokens cost seconds raw truncated
    dropped ask_again"""
SUITES = """clinc banking77 typed_decisions goemotions derailment power emotion politeness social
    fast_decisions needle rules"""
SETTINGS = """default_models models max_unanswered max_undetected min_shared false_alarm_rate risk
    guarantee comparison_margin hourly_rate margins report_text"""
OPTIONS = """--dg-answers --dg-baseline --dg-concurrency --dg-dry-run --dg-limit --dg-max-cost
    --dg-model --dg-report --dg-store"""
SCORECARD = """accuracy at aurc brier composed condition confidence_auroc confusions cost
    cost_per_thousand decisions dropped ece ece_floor exposed false_acceptance
    false_rejection flips hierarchical_accuracy input_tokens label latency_p50
    latency_p95 log_loss macro_f1 majority_accuracy model out_of_scope
    out_of_scope_auroc output_tokens question raw reliability resolution risk_coverage
    rps scaled segment soft_accuracy soft_brier soft_kl soft_rps suite suspects
    temperature threshold truncated unanswered unanswered_share uncertainty versions
    without plot policy report to_frame"""
# Other modules of the package use these, so they have no underscore.
INTERNAL = """as_baseline as_given compact first_stage require_variant subject table unavailable
    variants with_subject"""
COMMANDS = {
    "init": """--benchmark --adapter --state --label --instructions --type --name --id
        --out-of-scope --split --cluster --repeats --segment --sheet --encoding""",
    "suites": "",
    "models": "",
    "freeze": "-o",
    "verify": "",
    "policy": """--model --store -o --risk --guarantee --out-of-scope-share
        --max-false-acceptance --max-miss --method --scaled --condition""",
    "export": "--model --store -o",
    "merge": "--store",
    "prune": "--store --older-than --yes",
    "compare": "--suite --condition --margin --store --labels --random-labels",
    "monitor": "--labels --random-labels --json --report --id --text",
    "sample": "-o --budget --policy --against --question --id --text",
    "refit": "--labels --random-labels -o --name",
    "report": "-o --model --suite --store",
    "suspects": "--model --store -o --reviewed",
    "history": "-o",
    "overlap": "--state --sheet --encoding -o --model --store",
}


@cache
def documented():
    """Each word that the user docs set as code."""
    pages = {CHECKOUT / "README.md", *CHECKOUT.glob("docs/**/*.md")}
    text = "".join(page.read_text("utf-8") for page in pages if page.name != "architecture.md")
    code = re.findall(r"```.*?```|`[^`]+`", text, re.DOTALL)
    return set(re.findall(r"[\w-]+", " ".join(code)))


def check(offered, released):
    """An option may have several spellings, as in "-o --output". The docs need show only one."""
    spellings = [set(each.split()) for each in offered]
    found = {
        "released, and gone": set(released.split()).difference(*spellings),
        "released, and no longer in the docs": set(released.split()) - documented(),
        "not in the docs": [each for each in spellings if each.isdisjoint(documented())],
    }
    assert {fault: names for fault, names in found.items() if names} == {}


def starting_lines(pattern, text):
    return re.findall(f"^{pattern}", text, re.MULTILINE)


def help_of(capsys, *command):
    with pytest.raises(SystemExit):
        main([*command, "--help"])
    return capsys.readouterr().out


def test_the_names_of_the_package():
    check(pytest_decisiongate.__all__, NAMES)


def test_the_fields_of_a_reply_and_their_order():
    names = [each.name for each in fields(pytest_decisiongate.Reply)]
    check(names, REPLY)
    assert names[: len(REPLY.split())] == REPLY.split()


def test_the_members_of_a_scorecard():
    members = set(dir(scorecard_of([[0.9, 0.1]], [0]))) - set(INTERNAL.split())
    check([name for name in members if not name.startswith("_")], SCORECARD)


def test_the_backends_and_the_benchmarks(project):
    check(
        starting_lines(r"(\S+) \((?:not )?installed", project.decisiongate("models").output),
        BACKENDS,
    )
    check(starting_lines(r"(\w+)\n  size", project.decisiongate("suites").output), SUITES)


def test_the_fixtures(project):
    project.add_suite()
    listed = project.pytest("evals", "--fixtures").output
    check(starting_lines(r"([a-z]\w*)(?: \[\w+ scope\])? -- .*[/\\]plugin[/\\]", listed), FIXTURES)


def test_the_settings(project):
    def reaction_to(name):
        project.write("pyproject.toml", f"[tool.decisiongate]\n{name} = 1\n")
        return project.decisiongate("models").text

    project.add_suite()
    listed = re.findall(r"'(\w+)'", reaction_to("zzzz").partition("Choose from:")[2])
    assert listed
    # The message cuts a long list short.
    known = [name for name in SETTINGS.split() if "unknown key" not in reaction_to(name)]
    check([*listed, *known], SETTINGS)


def test_the_options_of_pytest(project):
    check(re.findall(r"--dg-[a-z-]*[a-z]", project.pytest("--help").output), OPTIONS)


def test_the_commands_and_their_options(capsys):
    commands = starting_lines(r"    (\w+)", help_of(capsys))
    check(commands, " ".join(COMMANDS))
    for command in commands:
        options = starting_lines(r"  (?:(-\w)(?: \S+)?, )?(--[a-z-]+)", help_of(capsys, command))
        offered = [" ".join(each) for each in options if "--help" not in each]
        check(offered, COMMANDS.get(command, ""))
