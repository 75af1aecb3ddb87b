"""Between collection and the first request: finds every mistake that keeps a run from starting."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import pytest

from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.plugin.case import Case
from pytest_decisiongate.plugin.state import State, States

Evals = Mapping[State, Sequence[tuple[Case, pytest.Function]]]


def prepare(states: States, evals: Evals) -> None:
    """A mistake becomes the `problem` of the project that has it."""
    try:
        _check_together(states)
    except DecisionGateError as error:
        for state in states.evaluated:
            state.unwritten.problem = str(error)
        return
    _claim_modules(states, evals)
    for state in () if states.problem else evals:
        with _as_problem_of(state):
            state.evaluation.prepare(evals[state])


def _check_together(states: States) -> None:
    config, evaluated = states.config, states.evaluated
    if states.has_remote_workers and evaluated != [states.home]:
        raise DecisionGateError(
            "workers with a disk of their own take one project at a time. Name the folder of one "
            "project on the command line."
        )
    if len(evaluated) < 2:
        return
    names = [states.name(state) for state in evaluated]
    if config.option.dg_store:
        raise DecisionGateError(
            f"--dg-store names one store, and the answers of {names[0]} and {names[1]} must not "
            "mix. Leave it out, so that each has its own, or run one project at a time."
        )
    if config.option.dg_report and not config.option.dg_dry_run:
        from pytest_decisiongate.report.folder import check_replaceable
        from pytest_decisiongate.report.overview import part_folders

        folder = config.invocation_params.dir / config.option.dg_report
        for part in part_folders(folder, names).values():
            check_replaceable(part)


def _claim_modules(states: States, evals: Evals) -> None:
    top = states.config.rootpath.resolve()
    if len(states) == 1 and all(top.is_relative_to(each.project.root.resolve()) for each in evals):
        return  # All the code that the run can reach is this project's.
    from pytest_decisiongate.plugin.own_modules import OwnModules

    modules = OwnModules(states)
    for state in states:
        if state in evals:
            with _as_problem_of(state):
                modules.claim(state, evals[state])


@contextmanager
def _as_problem_of(state: State) -> Iterator[None]:
    try:
        yield
    except DecisionGateError as error:
        state.unwritten.problem = str(error)
