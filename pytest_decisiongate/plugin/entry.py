"""The entry point. In a project with no suite it adds options and nothing else."""

import argparse
import re
from collections.abc import Generator, Sequence
from pathlib import Path

import pytest

from pytest_decisiongate.run.project import Project

_FOREIGN_MODEL_OPTION = pytest.StashKey[bool]()


def pytest_addoption(parser: pytest.Parser) -> None:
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
        help="ask again; take stored answers and ask for the rest; never ask. "
        "Default: reuse for built-in local backends, fresh for all others",
    )
    group.addoption("--dg-report", metavar="DIR", help="write the reports there")
    group.addoption("--dg-store", metavar="DIR", help="the answer store. Default: .decisiongate")
    group.addoption(
        "--dg-limit", type=_positive, metavar="N", help="a seeded sample of each condition"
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
    yield
    if _has_model_option(args) and _find_project(early_config, early_config.known_args_namespace):
        _, unclaimed = parser.parse_known_and_unknown_args(args)
        if _has_model_option(unclaimed):
            parser.getgroup("decisiongate").addoption(
                "--model", action="append", dest="dg_plain_model", metavar="SPEC"
            )
        else:
            early_config.stash[_FOREIGN_MODEL_OPTION] = True


@pytest.hookimpl(specname="pytest_configure", tryfirst=True)
def pytest_configure_before_xdist(config: pytest.Config) -> None:
    """A dry run runs no test, so it has nothing to distribute."""
    if config.getoption("dg_dry_run", False):
        config.option.dist, config.option.tx, config.option.numprocesses = "no", [], None


@pytest.hookimpl(trylast=True)
def pytest_configure(config: pytest.Config) -> None:
    if project := _find_project(config, config.option):
        from pytest_decisiongate.plugin import collection, fixtures, item_tests, remote, roles
        from pytest_decisiongate.plugin.state import STATE, State

        state = State(config, project, config.stash.get(_FOREIGN_MODEL_OPTION, False))
        config.stash[STATE] = state
        config.pluginmanager.register(fixtures, "decisiongate-fixtures")
        config.pluginmanager.register(collection.Collection(state), "decisiongate-collection")
        config.pluginmanager.register(item_tests.ItemTests(state), "decisiongate-item-tests")
        role = roles.Worker if hasattr(config, "workerinput") else roles.Controller
        config.pluginmanager.register(role(state), "decisiongate-results")
        if remote_role := remote.role_of(state):
            config.pluginmanager.register(remote_role, "decisiongate-remote")
    else:
        config.pluginmanager.register(_NoSuites(), "decisiongate-no-suites")


class _NoSuites:
    """Explains what would otherwise be "fixture not found", in an eval that has no suite."""

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        names = set(metafunc.fixturenames)
        is_eval = {"item", "model"} <= names or "scorecard" in names
        if not is_eval or not (marker := metafunc.definition.get_closest_marker("suite")):
            return
        provided = metafunc._arg2fixturedefs.keys() & {"item", "model", "scorecard"}
        if (
            marker.args
            and not provided
            and not metafunc.definition.get_closest_marker("parametrize")
        ):
            pytest.fail(
                f"decisiongate found no fixtures/{marker.args[0]}/suite.toml in the folders at or "
                f"above {metafunc.definition.path.parent}.",
                pytrace=False,
            )


def _has_model_option(args: Sequence[str]) -> bool:
    return any(str(arg).partition("=")[0] == "--model" for arg in args)


def _find_project(config: pytest.Config, options: argparse.Namespace) -> Project | None:
    here = config.invocation_params.dir
    # With --help, pytest stops parsing before it has any paths.
    given = [str(arg).partition("::")[0] for arg in getattr(options, "file_or_dir", None) or ()]
    paths = [Path(here, path).resolve() for path in given or config.getini("testpaths")]
    return Project.find([*paths, here, config.rootpath])


def _dollars(text: str) -> float:
    if not re.fullmatch(r"\$?(\d+\.?\d*|\.\d+)([eE]-?\d)?", text):
        raise argparse.ArgumentTypeError(f"expected US dollars, such as 2.50, not {text!r}")
    return float(text.removeprefix("$"))


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number from 1, not {text!r}")
    return int(text)
