"""How much a fitted model leans on each feature, or group of features."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pandas as pd

from peerscope.evaluation.metrics import Floats, plain_auc

_SHUFFLES = 10
_MOST_ROWS = 1500
"""More papers add little to a ranking, and an SVM is slow to score them."""


def permutation_importance(
    predict: Callable[[pd.DataFrame], Floats],
    held_out: pd.DataFrame,
    names: Sequence[str],
    groups: Mapping[str, Sequence[str]],
    seed: int,
) -> dict[str, float]:
    """The AUC lost on `held_out` when a group's features, of those in `names`, are shuffled as one.

    Correlated features share their importance, unless they are in one group.
    """
    rng = np.random.default_rng(seed)
    held_out = held_out.iloc[np.sort(rng.permutation(len(held_out))[:_MOST_ROWS])]
    labels, inputs = held_out["label"].to_numpy(dtype=float), held_out[list(names)]
    whole = plain_auc(labels, predict(inputs))
    # All shuffles go through the model in one call, which costs a forest little more than one.
    copies = pd.concat([inputs] * _SHUFFLES, ignore_index=True)
    losses = {}
    for group, members in groups.items():
        if used := [name for name in members if name in names]:
            order = np.concatenate([rng.permutation(len(inputs)) for _ in range(_SHUFFLES)])
            shuffled = copies.assign(**{name: inputs[name].to_numpy()[order] for name in used})
            scores = predict(shuffled).reshape(_SHUFFLES, -1)
            losses[group] = whole - float(np.mean([plain_auc(labels, row) for row in scores]))
    return losses
