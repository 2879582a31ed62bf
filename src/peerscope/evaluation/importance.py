"""How much a fitted model leans on each feature."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from peerscope.evaluation.metrics import Floats, plain_auc

_SHUFFLES = 10


def permutation_importance(
    predict: Callable[[pd.DataFrame], Floats],
    held_out: pd.DataFrame,
    names: Sequence[str],
    seed: int,
) -> dict[str, float]:
    """The AUC lost on `held_out` when one feature is shuffled. Correlated features share it."""
    rng = np.random.default_rng(seed)
    labels = held_out["label"].to_numpy(dtype=float)
    inputs = held_out[list(names)]
    whole = plain_auc(labels, predict(inputs))
    # All shuffles of a feature go through the model in one call, which costs a forest little more.
    copies = pd.concat([inputs] * _SHUFFLES, ignore_index=True)
    losses = {}
    for name in names:
        shuffled = rng.permuted(copies[name].to_numpy().reshape(_SHUFFLES, -1), axis=1)
        scores = predict(copies.assign(**{name: shuffled.ravel()})).reshape(_SHUFFLES, -1)
        losses[name] = whole - float(np.mean([plain_auc(labels, row) for row in scores]))
    return losses
