"""The members of `scorecards.json` that are there for the page, and made only for a report."""

import platform
from collections.abc import Sequence
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version

from pytest_decisiongate.analysis.decisions import Decision
from pytest_decisiongate.analysis.figures import reliability_bins, risk_curve
from pytest_decisiongate.analysis.listing import misses, most_confident
from pytest_decisiongate.analysis.regression import Verdict
from pytest_decisiongate.analysis.scorecard import Scorecard
from pytest_decisiongate.analysis.stress import SUMMARIES
from pytest_decisiongate.report.lines import Record
from pytest_decisiongate.run.model import Model
from pytest_decisiongate.stats.resampling import METHOD, REPLICATES, SEED
from pytest_decisiongate.suites.manifest import Manifest

_LISTED, _LISTED_UNDER_STRESS = 200, 25
_MOST_POINTS, _FEWEST_POINTS, _POINTS_A_SCORECARD = 100, 20, 600
_PACKAGES = (
    *("pytest-decisiongate", "pytest", "numpy", "scipy", "scikit-learn"),
    *("torch", "transformers", "sentence-transformers", "gliner2", "laya", "decider-ai"),
)


def page_record(scorecard: Scorecard, thresholds: Sequence[Record]) -> Record:
    """A kind of stress that has a summary is drawn from that, and needs no figures of its own."""
    summarised = scorecard._subject.kind in SUMMARIES
    most = _LISTED_UNDER_STRESS if summarised else _LISTED
    return {
        "figures": None if summarised else _figures(scorecard, thresholds),
        "misses": _listing(misses(scorecard._decisions), most),
    }


def turned_record(verdict: Verdict) -> Record:
    """The decisions behind a change's `lost` and `gained`."""
    turned = [pair for pair in verdict.pairing.pairs if pair.before.correct != pair.after.correct]
    return {
        "now_wrong": _listing([p.decision for p in turned if p.before.correct], _LISTED),
        "now_right": _listing([p.decision for p in turned if p.after.correct], _LISTED),
    }


def origin_record(manifest: Manifest, condition: str, model: Model) -> Record:
    return {
        "model": model.identity,
        "seed": manifest.seed,
        "items": manifest.conditions[condition].sha256,
        "training": manifest.training.sha256 if manifest.training.rows else None,
        "downloads": manifest.downloads,
    }


def software_record() -> Record:
    packages = {"python": platform.python_version()}
    for name in _PACKAGES:
        with suppress(PackageNotFoundError):
            packages[name] = version(name)
    resampling = {"seed": SEED, "replicates": REPLICATES, "method": METHOD}
    return {"packages": packages, "resampling": resampling}


def _figures(scorecard: Scorecard, thresholds: Sequence[Record]) -> Record:
    scaled = scorecard.scaled
    arms = {"shipped": scorecard} | ({} if scaled._unavailable else {"scaled": scaled})
    points = min(max(_POINTS_A_SCORECARD // max(len(thresholds), 1), _FEWEST_POINTS), _MOST_POINTS)

    def curve(threshold: Record) -> list[Record]:
        decisions = scorecard._question(threshold["question"])._decisions
        return [each._asdict() for each in risk_curve(decisions, threshold["threshold"], points)]

    return {
        "reliability": {
            name: [each._asdict() for each in reliability_bins(arm._decisions)]
            for name, arm in arms.items()
        },
        "risk_coverage": {each["question"]: curve(each) for each in thresholds},
    }


def _listing(decisions: Sequence[Decision], most: int) -> Record:
    listed = [each._asdict() for each in most_confident(decisions, most)]
    return {"count": len(decisions), "listed": listed}
