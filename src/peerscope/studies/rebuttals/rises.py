"""Which ratings rise: held-out chances from some inputs, and their AUC."""

from collections.abc import Sequence

import pandas as pd

from peerscope.core.errors import NotEnoughDataError
from peerscope.evaluation.audit.overlap import Sides
from peerscope.evaluation.bootstrap import Bootstrap
from peerscope.evaluation.cross_validation import Predictions, fold_indices
from peerscope.evaluation.intervals import Estimate
from peerscope.evaluation.metrics import auc
from peerscope.models.ngrams import Bags
from peerscope.models.rise.model import RiseModel
from peerscope.studies.rebuttals.config import RebuttalsConfig
from peerscope.studies.rebuttals.dataset import columns_of

_SHOWN = [
    "item_id",
    "paper_id",
    "venue",
    "fold",
    "label",
    "score",
    "rating_initial",
    "given_initial",
]


class Rises:
    def __init__(self, config: RebuttalsConfig) -> None:
        self._config, self._bags = config, Bags()

    def sides(self, threads: pd.DataFrame) -> Sides:
        config = self._config
        if config.has_test_side:
            return [config.split(threads)]
        labels, groups = threads["label"].tolist(), threads["group"].tolist()
        folds = fold_indices(labels, groups, config.folds, config.seed)
        return [(fit, held) for fit, held in folds if len(fit) and len(held)]

    def can_fit(self, threads: pd.DataFrame) -> bool:
        try:
            sides, labels = self.sides(threads), threads["label"]
        except NotEnoughDataError:
            return False
        return bool(sides) and all(
            len(held) and labels.iloc[fit].nunique() > 1 for fit, held in sides
        )

    def model(self, training: pd.DataFrame, inputs: Sequence[str]) -> RiseModel:
        """A saved one stays as it is."""
        if not self._config.trains:
            return RiseModel.load(self._config.model)
        return RiseModel(columns_of(inputs), self._bags).fit(training)

    def said(self, threads: pd.DataFrame, inputs: Sequence[str]) -> pd.DataFrame:
        """Of each tested thread, under its index."""
        parts = []
        for fold, (fit, held) in enumerate(self.sides(threads)):
            test = threads.iloc[held]
            scores = self.model(threads.iloc[fit], inputs).predict(test)
            parts.append(test.assign(item_id=test["review_id"], fold=fold, score=scores)[_SHOWN])
        return pd.concat(parts).sort_index()


def auc_of(said: pd.DataFrame, seed: int, over: pd.DataFrame | None = None) -> Estimate | None:
    """With `over`, the paired gain on it. None without both classes."""
    if said["label"].nunique() < 2:
        return None
    other = 0.0 if over is None else over["score"]
    bootstrap = Bootstrap(Predictions(said.assign(other=other)), seed)
    if over is None:
        return bootstrap.estimate(auc, baseline="other")
    return bootstrap.difference(auc, "score", "other")
