"""How much a fitted model leans on each feature, or group of features."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pandas as pd

from peerscope.core.chunks import chunks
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
    columns = {name: inputs[name].array for name in names}
    present = [group for group, members in groups.items() if columns.keys() & members]
    unmoved, losses = np.tile(np.arange(len(inputs)), _SHUFFLES), {}
    # Many shuffles go through the model in one call, which costs a forest little more than one.
    for some in chunks(present, _MOST_ROWS // len(inputs)):
        orders = {
            group: np.concatenate([rng.permutation(len(inputs)) for _ in range(_SHUFFLES)])
            for group in some
        }
        shuffled = {
            name: own[np.concatenate([orders[g] if name in groups[g] else unmoved for g in some])]
            for name, own in columns.items()
        }
        scores = predict(pd.DataFrame(shuffled)).reshape(len(some), _SHUFFLES, -1)
        for group, rows in zip(some, scores, strict=True):
            losses[group] = whole - float(np.mean([plain_auc(labels, row) for row in rows]))
    return losses
