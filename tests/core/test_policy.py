import json
import subprocess
import sys

import numpy as np
import pytest

from pytest_decisiongate import DecisionGateError, Policy, PolicyMismatch

from support.simulated import calibrated, scorecard_of, tempered

GOLD = np.arange(1000) % 10
P = calibrated(GOLD, 10, np.random.default_rng(0))
LABELS = [f"label{n}" for n in range(10)]
WIRE = {"type": "choice", "criteria": dict.fromkeys(LABELS)}
SURE = dict.fromkeys(LABELS, 0) | {"label3": 1}


@pytest.fixture
def path(tmp_path):
    card = scorecard_of(P.round(2), GOLD, version="v1")
    card.policy().save(tmp_path / "policy.json")
    return tmp_path / "policy.json"


@pytest.mark.parametrize("arm", ["shipped", "scaled"])
@pytest.mark.parametrize("decimals", [2, 15])
def test_replaying_the_rows_accepts_exactly_those_that_were_certified(tmp_path, arm, decimals):
    rows = np.tile(tempered(P, 0.6).round(decimals), (2, 1))
    card = scorecard_of(rows, np.tile(GOLD, 2))
    chosen = card.scaled if arm == "scaled" else card
    threshold = chosen.threshold()
    chosen.policy().save(tmp_path / "policy.json")
    policy = Policy.load(tmp_path / "policy.json")

    certifying = card.variants.deployed().for_certifying("q")[1] if arm == "scaled" else card.table
    # Servers send their keys in any order.
    answers = [dict(zip(LABELS[::-1], rows[int(n[1:]), ::-1], strict=True)) for n in certifying.id]
    rulings = [policy.decide("q", each) for each in answers]
    assert [each.accepted for each in rulings] == list(threshold._accepted)
    assert [each.label for each in rulings] == certifying.pick.tolist()
    assert 0 < threshold.accepted < threshold.decisions
    assert sum(each.confidence == threshold.value for each in rulings) >= (
        2 if arm == "shipped" else 1
    )
    accuracy = certifying.correct.mean()
    assert np.mean([each.calibrated for each in rulings]) == pytest.approx(accuracy, abs=0.025)


def test_production_imports_only_the_standard_library(path):
    code = f"""
import sys
before = set(sys.modules)
from pytest_decisiongate import Policy
assert Policy.load({str(path)!r}).decide("q", {SURE!r}).accepted
# Python 3.15 generates this module of its own when it is built, and leaves it off its list.
standard = sys.stdlib_module_names | {{"_missing_stdlib_info"}}
print({{name.partition(".")[0] for name in set(sys.modules) - before}} - standard)
"""
    output = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert output.strip() == "{'pytest_decisiongate'}"


@pytest.mark.parametrize(
    "probabilities",
    [
        None,
        {},
        {"label3": 0.9},
        dict.fromkeys(LABELS, 1),
        dict.fromkeys(LABELS, 0),
        SURE | {"label0": float("nan")},
    ],
)
def test_an_invalid_answer_is_escalated(path, probabilities):
    ruling = Policy.load(path).decide("q", probabilities)
    assert (ruling.label, ruling.accepted) == (None, False)


def test_what_it_was_not_fitted_for_is_refused(path):
    policy = Policy.load(path, questions={"q": WIRE}, version="v1")
    reordered = WIRE | {"criteria": dict.fromkeys(LABELS[::-1])}
    refusals = {
        "not fitted for a question 'team'": lambda: policy.decide("team", SURE),
        "'new' is in only one": lambda: policy.decide("q", SURE | {"new": 0}),
        "fitted for v1, not for v2": lambda: policy.decide("q", SURE, version="v2"),
        "'label0' is in only one": lambda: policy.decide("q", {"label3": 1}),
        "not for v3": lambda: Policy.load(path, version="v3"),
        "other instructions": lambda: Policy.load(
            path, questions={"q": WIRE | {"instructions": "?"}}
        ),
        "another order": lambda: Policy.load(path, questions={"q": reordered}),
    }
    for message, use in refusals.items():
        with pytest.raises(PolicyMismatch, match=message):
            use()


@pytest.mark.parametrize(
    ("member", "value", "message"),
    [
        ("threshold", "0.9", "out of range"),
        ("threshold", -1, "out of range"),
        ("temperature", None, "damaged"),
    ],
)
def test_a_damaged_file_is_refused(path, member, value, message):
    document = json.loads(path.read_bytes())
    document["questions"]["q"][member] = value
    path.write_text(json.dumps(document))
    with pytest.raises(DecisionGateError, match=message):
        Policy.load(path)
