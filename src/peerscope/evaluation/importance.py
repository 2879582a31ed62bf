"""Permutation importance: how much a fitted model depends on each group of features."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pandas as pd

from peerscope.core.chunks import chunks
from peerscope.evaluation.metrics import Floats, plain_auc

_SHUFFLES = 10
_MAX_ROWS = 1500
"""More papers add little to a ranking, and an SVM is slow to score them."""


def permutation_importance(
    predict: Callable[[pd.DataFrame], Floats],
    test: pd.DataFrame,
    names: Sequence[str],
    groups: Mapping[str, Sequence[str]],
    seed: int,
) -> dict[str, float]:
    """Return the AUC lost on `test` when each group's features are shuffled together.

    `names` are the model's inputs. Correlated features share their importance, unless they are in
    one group.
    """
    rng = np.random.default_rng(seed)
    test = test.iloc[np.sort(rng.permutation(len(test))[:_MAX_ROWS])]
    labels, inputs = test["label"].to_numpy(dtype=float), test[list(names)]
    full_auc = plain_auc(labels, predict(inputs))
    columns = {name: inputs[name].array for name in names}
    present = [group for group, members in groups.items() if columns.keys() & members]
    identity, losses = np.tile(np.arange(len(inputs)), _SHUFFLES), {}
    # Many shuffles go through the model in one call, which costs a forest little more than one.
    for batch in chunks(present, _MAX_ROWS // len(inputs)):
        orders = {
            group: np.concatenate([rng.permutation(len(inputs)) for _ in range(_SHUFFLES)])
            for group in batch
        }
        shuffled = {
            name: values[
                np.concatenate([orders[g] if name in groups[g] else identity for g in batch])
            ]
            for name, values in columns.items()
        }
        scores = predict(pd.DataFrame(shuffled)).reshape(len(batch), _SHUFFLES, -1)
        for group, rows in zip(batch, scores, strict=True):
            losses[group] = full_auc - float(np.mean([plain_auc(labels, row) for row in rows]))
    return losses
