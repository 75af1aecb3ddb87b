"""`score` on torch tensors."""

import pytest
import torch

from pytest_decisiongate import score

from support.library import classified, figures

pytestmark = pytest.mark.full
Y, P = map(torch.tensor, classified())


def test_tensors_give_the_figures_of_arrays_and_keep_their_graph():
    values = P.clone().requires_grad_()
    for gold, given in ((Y, values), (list(Y), list(values)), (torch.eye(3)[Y], values)):
        card = score(gold, given, labels=torch.arange(3), weights=torch.ones(len(Y)))
        assert figures(card) == figures(score(*classified()))
        assert type(card.confusions()[0].gold) is int
    assert values.requires_grad
    assert torch.equal(values, P)
    top, picks = values.max(dim=1)
    assert score(Y, predicted=picks, confidence=top).ece == card.ece


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.float32])
def test_a_softmax_in_low_precision_and_its_policy(dtype):
    values = P.log().to(dtype).requires_grad_().softmax(dim=1)
    card = score(Y, values)
    assert card.brier == pytest.approx(score(Y, P).brier, abs=2e-3)
    policy = card.policy()
    assert sum(bool(policy.decide("label", row)) for row in values) == card.threshold().accepted


def test_logits_and_batches_are_refused():
    with pytest.raises(ValueError, match="apply a softmax"):
        score(Y, P.log() + 2)
    with pytest.raises(ValueError, match="Join batches"):
        score(Y, list(P.split(100)))
