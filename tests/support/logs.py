"""Both doors of the one reader of logged answers: `score` and `recorded:`."""

from contextlib import chdir

from pytest_decisiongate.backends.logs.sample import Settings
from pytest_decisiongate.cli.shared import stored_model
from pytest_decisiongate.data.guesses import LabelFlags
from pytest_decisiongate.run.scorecards import provenance_of, scorecard_of
from pytest_decisiongate.run.scored_file.gold import Roles
from pytest_decisiongate.run.scored_file.table import score_table
from pytest_decisiongate.scoring.scorecard import Scorecard
from pytest_decisiongate.scoring.subject import Subject
from pytest_decisiongate.scoring.variants import Variants

TWO = ["pay", "post"] * 6
THREE = ["pay", "post", "pin"] * 4


def by_score(project, log, flags, settings):
    labels = LabelFlags(
        columns=["label"],
        options=flags.get("options", "").split(),
        types=flags.get("type", "").split(),
    )
    roles = Roles(labels=labels, out_of_scope=flags.get("out-of-scope"))
    scored = score_table(project.root / log, project.root / "gold.csv", Settings(**settings), roles)
    return Scorecard(Subject("gold", "base", "log"), Variants(scored.table)), scored.provenance


def by_recorded(project, log, flags, settings):
    init = ["init", "gold.csv", "--id=id", "--state=text", "--label=label"]
    if not (project.root / "fixtures").exists():
        result = project.decisiongate(*init, *(f"--{k}={v}" for k, v in flags.items()))
        assert result.status == 0, result
    spec = ",".join([f"recorded:{log}", *(f"{k}={v}" for k, v in settings.items())])
    with chdir(project.root), stored_model(spec, None) as (run, model):
        card = scorecard_of(run, "gold", "base", model)
        return card, provenance_of(run, card, whole=False)


def sides(label, high=0.8):
    return (high, round(1 - high, 6)) if label == "pay" else (round(1 - high, 6), high)
