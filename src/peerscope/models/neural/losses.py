"""Define the losses of fine-tuning: on the label, on the rating, and on the order of ratings."""

import torch
from torch import Tensor
from torch.nn import functional

from peerscope.models.neural.settings import Loss


def compute_loss(
    loss: Loss, logits: Tensor, classes: Tensor, targets: Tensor, pools: Tensor
) -> Tensor:
    """Return a batch's loss. `logits` is (examples, words), and `classes` has each word's class."""
    if loss == "label":
        return decoupled_label_loss(logits, classes, targets.long())
    scores, ratings = compute_scores(logits, classes), targets.float()
    if loss == "regression":
        return functional.mse_loss(scores, ratings)
    return ranking_loss(scores, ratings, pools)


def decoupled_label_loss(logits: Tensor, classes: Tensor, labels: Tensor) -> Tensor:
    """Return the negative log of the total softmax probability of the true class's answer words.

    With one word per class, this is the usual cross-entropy.
    """
    true_logits = logits.masked_fill(classes != labels[:, None], -torch.inf)
    return (logits.logsumexp(1) - true_logits.logsumexp(1)).mean()


def ranking_loss(scores: Tensor, ratings: Tensor, pools: Tensor) -> Tensor:
    """Return the mean logistic loss on the order of each two examples of the same pool.

    A pair weighs as much as its ratings differ, since the order of close ratings is mostly chance.
    """
    is_pair = pools[:, None] == pools
    weights = (ratings[:, None] - ratings).clamp(min=0) * is_pair
    n_pairs = (is_pair.sum() - len(pools)) / 2
    return (weights * functional.softplus(scores - scores[:, None])).sum() / n_pairs.clamp(min=1)


def compute_scores(logits: Tensor, classes: Tensor) -> Tensor:
    """Return each example's log-odds of class 1, or its expected class if there are more."""
    largest = class_logits(logits, classes)
    if largest.shape[1] == 2:
        return largest[:, 1] - largest[:, 0]
    return largest.softmax(1) @ torch.arange(largest.shape[1]).to(largest)


def class_logits(logits: Tensor, classes: Tensor) -> Tensor:
    """Return the largest logit among each class's answer words."""
    labels = range(int(classes.max()) + 1)
    return torch.stack([logits[:, classes == label].amax(1) for label in labels], 1)
