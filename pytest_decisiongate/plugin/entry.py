"""The entry point. Until a project with a suite is met, it adds options and nothing else."""

import argparse
import re
from collections.abc import Generator, Sequence

import pytest

from pytest_decisiongate.plugin import discovery
from pytest_decisiongate.plugin.earlier_report import EarlierReport
from pytest_decisiongate.plugin.eval_modules import FirstConftests
from pytest_decisiongate.run.project import Project

_FOREIGN_MODEL_OPTION = pytest.StashKey[bool]()


def pytest_addoption(parser: pytest.Parser, pluginmanager: pytest.PytestPluginManager) -> None:
    # No other hook comes before a mistake in the options can end the run.
    if isinstance(config := pluginmanager.get_plugin("pytestconfig"), pytest.Config):
        pluginmanager.register(EarlierReport(config), "decisiongate-earlier-report")
    meaning = "print every measure, as -v does, without a line for each test"
    parser.addini("decisiongate_verbose", meaning, type="bool", default=False)
    group = parser.getgroup("decisiongate", "evaluating decision models")
    group.addoption(
        "--dg-model",
        action="append",
        default=[],
        metavar="SPEC",
        help="BACKEND[:MODEL][,key=value...] or a configured name; repeatable. "
        "--model does the same unless the project has its own. Default: tfidf",
    )
    group.addoption("--dg-baseline", metavar="NAME", help="gate against another model's baseline")
    group.addoption(
        "--dg-answers",
        choices=("fresh", "reuse", "offline"),
        help="fresh asks again, reuse asks only what is not stored, offline never asks. "
        "Default: reuse for built-in local backends, fresh for all others",
    )
    group.addoption("--dg-report", metavar="DIR", help="write the reports there")
    group.addoption("--dg-store", metavar="DIR", help="the answer store. Default: .decisiongate")
    group.addoption(
        "--dg-limit", type=_positive, metavar="N", help="run only a fixed random sample of N items"
    )
    group.addoption(
        "--dg-concurrency",
        type=_positive,
        metavar="N",
        help="requests in flight for the whole run. Default: 32 for servers",
    )
    group.addoption(
        "--dg-dry-run", action="store_true", help="print requests, tokens and cost, and ask nothing"
    )
    group.addoption("--dg-max-cost", type=_dollars, metavar="USD", help="stop before spending more")


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_load_initial_conftests(
    early_config: pytest.Config, parser: pytest.Parser, args: list[str]
) -> Generator[None]:
    """Take `--model` only if it was given and is unclaimed: a repeated option aborts pytest."""
    options, plugins = early_config.known_args_namespace, early_config.pluginmanager
    projects = {Project.find([path]) for path in discovery.given_paths(early_config, options)}
    if len(projects - {None}) > 1:
        plugins.register(conftests := FirstConftests(early_config))
        yield
        plugins.unregister(conftests)
    else:
        yield
    if not _has_model_option(args):
        return
    _, unclaimed = parser.parse_known_and_unknown_args(args)
    if not _has_model_option(unclaimed):
        early_config.stash[_FOREIGN_MODEL_OPTION] = True
    elif discovery.project_above(early_config, options) or discovery.has_project_below(
        early_config, options
    ):
        parser.getgroup("decisiongate").addoption(
            "--model", action="append", dest="dg_plain_model", metavar="SPEC"
        )


@pytest.hookimpl(specname="pytest_configure", tryfirst=True)
def pytest_configure_before_xdist(config: pytest.Config) -> None:
    """A dry run runs no test, so it has nothing to distribute."""
    if config.getoption("dg_dry_run", False):
        config.option.dist, config.option.tx, config.option.numprocesses = "no", [], None


@pytest.hookimpl(trylast=True)
def pytest_configure(config: pytest.Config) -> None:
    is_foreign = config.stash.get(_FOREIGN_MODEL_OPTION, False)
    finder = discovery.Discovery(config, foreign_model_option=is_foreign)
    config.pluginmanager.register(finder, "decisiongate-discovery")


def _has_model_option(args: Sequence[str]) -> bool:
    return any(str(arg).partition("=")[0] == "--model" for arg in args)


def _dollars(text: str) -> float:
    if not re.fullmatch(r"\$?(\d+\.?\d*|\.\d+)([eE]-?\d)?", text):
        raise argparse.ArgumentTypeError(f"expected US dollars, such as 2.50, not {text!r}")
    return float(text.removeprefix("$"))


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number from 1, not {text!r}")
    return int(text)
