"""From the logits of the verbalizer's words, (examples, words), to a loss and a decision."""

import torch
from torch import Tensor


def decoupled_label_loss(logits: Tensor, classes: Tensor, labels: Tensor) -> Tensor:
    """Minus the log of the share that the true class's words have in a softmax over all words.

    `classes` gives each word's class. With one word a class, this is the usual cross-entropy.
    """
    true = logits.masked_fill(classes != labels[:, None], -torch.inf)
    return (logits.logsumexp(1) - true.logsumexp(1)).mean()


def class_chances(logits: Tensor, classes: Tensor) -> Tensor:
    """A softmax over each class's largest logit, so the class with the largest is the likeliest."""
    largest = [logits[:, classes == label].amax(1) for label in range(int(classes.max()) + 1)]
    return torch.stack(largest, 1).double().softmax(1)
