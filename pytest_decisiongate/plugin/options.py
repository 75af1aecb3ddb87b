"""What the command line asks of a run, and the combinations that make no sense."""

from collections.abc import Sequence

from pytest_decisiongate.core.errors import DecisionGateError
from pytest_decisiongate.plugin.case import Case
from pytest_decisiongate.plugin.state import State
from pytest_decisiongate.run.session import RunOptions
from pytest_decisiongate.run.spec import checked_name


def run_options(state: State) -> RunOptions:
    option = state.config.option
    return RunOptions(
        id=state.run_id,
        started_at=state.started_at,
        store=state.store,
        models=[*(getattr(option, "dg_plain_model", None) or ()), *option.dg_model],
        answers=option.dg_answers,
        limit=option.dg_limit,
        concurrency=option.dg_concurrency,
        max_cost=option.dg_max_cost,
    )


def check_options(state: State, cases: Sequence[Case]) -> None:
    option = state.config.option
    overrides = [case.override for case in cases if case.override and not case.spec]
    if len(overrides) < len(cases):
        if state.foreign_model_option and not option.dg_model:
            raise DecisionGateError(
                "--model belongs to a conftest or another plugin in this project, so it does not "
                "choose the model of the evals. Use --dg-model for that."
            )
    elif run_options(state).models:
        raise DecisionGateError(
            f"the fixture {overrides[0].origin} supplies the backend of these evals, so the model "
            "on the command line would not run. Leave one of the two out."
        )

    if option.dg_baseline is not None:
        checked_name(option.dg_baseline)
    flags = "update_snapshots", "update_new_snapshots_only"
    updating = any(getattr(option, name, False) for name in flags)
    for flag, value in (("--dg-limit", option.dg_limit), ("--dg-baseline", option.dg_baseline)):
        if updating and value:
            raise DecisionGateError(
                f"a run with {flag} cannot write a baseline. Leave out {flag} or --snapshot-update."
            )
