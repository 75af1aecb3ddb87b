"""Meets projects as collection reaches them, and switches the plugin on at the first."""

import argparse
import glob
import os
from collections.abc import Generator, Iterator, Sequence
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import pytest

from pytest_decisiongate.plugin.eval_modules import make_room_for
from pytest_decisiongate.plugin.state import STATES, State, States, no_suite
from pytest_decisiongate.run.project import Project


class Discovery:
    def __init__(self, config: pytest.Config, *, foreign_model_option: bool) -> None:
        self._config = config
        self._states = States(config, self._meet, foreign_model_option=foreign_model_option)
        self._session: pytest.Session | None = None
        config.stash[STATES] = self._states
        if project := project_above(config, config.option):
            self._states.start_at(project)
        if self._states.home:
            from pytest_decisiongate.plugin.remote import role_of

            if remote_role := role_of(self._states.home):
                config.pluginmanager.register(remote_role, "decisiongate-remote")

    def pytest_collectstart(self, collector: pytest.Collector) -> None:
        """This comes before a folder's conftest or a test file is imported."""
        self._session = collector.session
        if isinstance(collector, pytest.Directory):
            self._states.in_folder(collector.path)
        elif isinstance(collector, pytest.Module):
            self._states.of_file(collector.path)
        else:
            return
        if self._states:
            make_room_for(collector.path, self._config)

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        """Explains what would otherwise be "fixture not found", in an eval that has no suite."""
        names, test = set(metafunc.fixturenames), metafunc.definition
        is_eval = {"item", "model"} <= names or "scorecard" in names
        if not is_eval or not (marker := test.get_closest_marker("suite")):
            return
        from pytest_decisiongate.plugin.own_backends import definitions

        provided = any(definitions(test, name) for name in names & {"item", "model", "scorecard"})
        if marker.args and not provided and not test.get_closest_marker("parametrize"):
            pytest.fail(no_suite(marker.args[0], test.path), pytrace=False)

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        from pytest_decisiongate.plugin.remote import has_remote_workers

        states = self._states
        states.has_remote_workers = has_remote_workers(self._config)
        board = None if states.has_remote_workers else str(states.board)
        node.workerinput["decisiongate"] = states.run_id, states.started_at, board

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids: Sequence[str]) -> None:
        """A controller collects nothing, and must know the projects to show their progress."""
        for file in {id_.partition("::")[0] for id_ in ids}:
            self._states.in_folder((self._config.rootpath / file).parent)

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        if sent := getattr(node, "workeroutput", {}).get("decisiongate"):
            from pytest_decisiongate.plugin.roles import take_results

            take_results(self._states, sent)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self) -> Generator[None, object, object]:
        finished = yield
        if not hasattr(self._config, "workerinput") and (problem := self._states.problem):
            raise pytest.UsageError(problem)
        return finished

    def _meet(self, state: State) -> None:
        from pytest_decisiongate.plugin.markers import register_markers

        register_markers(self._config, state.project.suites)
        if len(self._states) == 1:
            self._switch_on()

    def _switch_on(self) -> None:
        from pytest_decisiongate.plugin import collection, fixtures, own_backends, roles

        states, register = self._states, self._config.pluginmanager.register
        register(fixtures, "decisiongate-fixtures")
        if self._session:
            own_backends.let_theirs_win(self._session, dir(fixtures))
        register(collection.Collection(states), "decisiongate-collection")
        role = roles.Worker if hasattr(self._config, "workerinput") else roles.Controller
        register(role(states), "decisiongate-results")


def project_above(config: pytest.Config, options: argparse.Namespace) -> Project | None:
    here = config.invocation_params.dir
    return Project.find([*given_paths(config, options), here, config.rootpath])


def has_project_below(config: pytest.Config, options: argparse.Namespace) -> bool:
    """This walks the tree, so it is only for a run that would otherwise stop with an error."""
    passed_over = config.getini("norecursedirs")
    for start in (*given_paths(config, options), config.invocation_params.dir):
        for folder, subfolders, files in os.walk(start):
            if Project.at(Path(folder)):
                return True
            subfolders[:] = [
                name
                for name in subfolders
                if "pyvenv.cfg" not in files and not any(fnmatch(name, p) for p in passed_over)
            ]
    return False


def given_paths(config: pytest.Config, options: argparse.Namespace) -> Iterator[Path]:
    here = config.invocation_params.dir
    # With --help, pytest stops parsing before it has any paths.
    given = [str(arg).partition("::")[0] for arg in getattr(options, "file_or_dir", None) or ()]
    for pattern in () if given else config.getini("testpaths"):
        given += sorted(glob.glob(pattern, root_dir=here, recursive=True))  # noqa: PTH207
    return (Path(here, path).resolve() for path in given)
