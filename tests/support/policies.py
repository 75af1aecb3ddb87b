"""What a policy does to a whole population, for simulations."""

import pytest_decisiongate as dg
from pytest_decisiongate.scoring.applying import Applied


def fitted(card, **terms):
    """None if no policy can be made."""
    try:
        return card.policy(**terms)
    except dg.DecisionGateError:
        return None


def applied(policy, population):
    """The picks and what is accepted. tests/scoring/test_policy_terms.py holds this to `decide`."""
    part = policy.questions["label"]
    found = Applied(part, population.table)
    return found.table, found.accepted(part)
