"""Hold a validation set out of the train set, and describe how the kept checkpoint did on it."""

from statistics import NormalDist
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from peerscope.core.config import Config
from peerscope.evaluation.cross_validation import fold_indices
from peerscope.evaluation.metrics import Floats
from peerscope.models.neural.settings import ModelSettings

MIN_VALIDATION_SIZE = 20
"""On fewer examples, the choice of a checkpoint would be left to chance."""
_SIGNIFICANCE = 0.05


class Validation(Config):
    """A `Validation` is the result of one checkpoint. Training keeps the best."""

    step: int
    spearman: float
    """This is the rank correlation of the scores with the labels or ratings that it learned."""
    scores: list[float]
    """These are the raw scores of the validation set, in its order."""
    checks: int
    """Training validates this many checkpoints."""

    @classmethod
    def measure(cls, step: int, scores: Floats, targets: Floats, checks: int) -> Self:
        """Return a checkpoint's result. Constant scores or targets have the correlation 0."""
        correlations = pd.DataFrame({"score": scores, "target": targets}).corr("spearman")
        spearman = float(np.nan_to_num(correlations.to_numpy()[0, 1]))
        return cls(step=step, spearman=spearman, scores=scores.tolist(), checks=checks)

    @property
    def beats_chance(self) -> bool:
        """Return whether random scores, tried as often, would rarely reach this correlation."""
        threshold = NormalDist().inv_cdf(1 - _SIGNIFICANCE / self.checks)
        return bool(self.spearman * (len(self.scores) - 1) ** 0.5 > threshold)


def is_validation(training: pd.DataFrame, settings: ModelSettings) -> NDArray[np.bool_]:
    """Flag the rows to validate on: none, or a stratified sample that keeps each `group` whole.

    A caller can choose the rows itself, in the column `is_validation`.
    """
    if "is_validation" in training:
        return training["is_validation"].to_numpy(bool)
    flags = np.zeros(len(training), bool)
    size = min(settings.validation.share * len(training), settings.validation.max_examples)
    if size >= MIN_VALIDATION_SIZE:
        labels, groups = list(training["label"]), list(training.get("group", training.index))
        _, rows = next(fold_indices(labels, groups, round(len(training) / size), settings.seed))
        flags[rows] = training["label"].iloc[rows].nunique() > 1
    return flags


def log_odds(probabilities: Floats) -> Floats:
    """Return the network's raw scores, from the (examples, 2) probabilities that they gave."""
    logs = np.log(probabilities.reshape(-1, 2).clip(np.finfo(float).tiny))
    return np.asarray(logs[:, 1] - logs[:, 0])
