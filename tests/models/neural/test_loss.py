from math import exp, log

import pytest
import torch

from peerscope.models.neural.losses import compute_loss, decoupled_label_loss
from peerscope.models.neural.network import class_probabilities

CLASSES = torch.tensor([0, 0, 1, 1])  # no, reject, yes, accept


def test_the_loss_equals_the_equations_worked_by_hand():
    logits = torch.tensor([[1.0, -1.0, 2.0, 0.5], [0.0, 3.0, 1.0, 1.0]], requires_grad=True)
    totals = [exp(1) + exp(-1) + exp(2) + exp(0.5), exp(0) + exp(3) + 2 * exp(1)]
    accepted, rejected = (exp(2) + exp(0.5)) / totals[0], (exp(0) + exp(3)) / totals[1]
    loss = decoupled_label_loss(logits, CLASSES, torch.tensor([1, 0]))
    assert loss.item() == pytest.approx(-(log(accepted) + log(rejected)) / 2)
    loss.backward()
    assert logits.grad[0, 0].item() == pytest.approx(exp(1) / totals[0] / 2)
    class_share = exp(2) / (exp(2) + exp(0.5))
    assert logits.grad[0, 2].item() == pytest.approx((exp(2) / totals[0] - class_share) / 2)


def test_the_loss_is_finite_when_the_model_is_sure_and_wrong():
    loss = decoupled_label_loss(torch.tensor([[900.0, 0, 0, -900]]), CLASSES, torch.tensor([1]))
    assert loss.item() == pytest.approx(900)


def test_the_largest_logit_decides_and_not_the_sum():
    [[_, probability]] = class_probabilities(
        torch.tensor([[1.0, 1.0, 1.25, -9.0]]), CLASSES
    ).tolist()
    assert 2 * exp(1) > exp(1.25) + exp(-9)
    assert probability == pytest.approx(exp(1.25) / (exp(1.25) + exp(1)))


def test_the_losses_on_ratings_equal_the_equations_worked_by_hand():
    scores, ratings = [0.5, -1.0, 2.0, 7.0], torch.tensor([1.0, -0.5, 1.0, -3.0])
    logits = torch.tensor([[3.0, 0.0, -9.0, 3.0 + score] for score in scores])
    pools = torch.tensor([0, 0, 0, 1])  # The last paper is of another year, so it is in no pair.
    regression = compute_loss("regression", logits, CLASSES, ratings, pools)
    assert regression.item() == pytest.approx((0.5**2 + 0.5**2 + 1 + 10**2) / 4)
    ranking = compute_loss("ranking", logits, CLASSES, ratings, pools)
    assert ranking.item() == pytest.approx(1.5 * (log(1 + exp(-1.5)) + log(1 + exp(-3))) / 3)
    assert compute_loss("ranking", logits, CLASSES, ratings, torch.arange(4)).item() == 0
