"""Fit and cross-validate the model that predicts whether a rating rises, and measure its AUC."""

from collections.abc import Sequence
from functools import partial

import pandas as pd

from peerscope.core.errors import NotEnoughDataError
from peerscope.evaluation.bootstrap import Bootstrap
from peerscope.evaluation.cross_validation import Predictions, Splits, cross_validate
from peerscope.evaluation.intervals import Estimate
from peerscope.evaluation.metrics import auc
from peerscope.models.ngrams import NgramCache
from peerscope.models.rise.model import RiseModel
from peerscope.studies.rebuttals.dataset import ThreadDataset, input_columns

_COLUMNS = ["item_id", "paper_id", "venue", "fold", "label", "score"]
_COLUMNS += ["rating_initial", "given_initial"]


class RiseFitter:
    """A `RiseFitter` fits the model of rating increases on any subset of threads and inputs."""

    def __init__(self, dataset: ThreadDataset) -> None:
        self._config, self._ngrams = dataset.config, NgramCache(dataset.corpus.workspace.cache)

    def splits(self, threads: pd.DataFrame) -> Splits:
        """Return the config's splits of these threads, without any empty fold."""
        splits = self._config.splits(threads)
        return [split for split in splits if self._config.has_test_set or all(map(len, split))]

    def can_fit(self, threads: pd.DataFrame) -> bool:
        """Return whether every split has test threads, and both classes in its train set."""
        try:
            splits, labels = self.splits(threads), threads["label"]
        except NotEnoughDataError:
            return False
        return bool(splits) and all(
            len(test_idx) and labels.iloc[train_idx].nunique() > 1 for train_idx, test_idx in splits
        )

    def fit(self, train: pd.DataFrame, inputs: Sequence[str]) -> RiseModel:
        """Fit a model on these groups of inputs, or load the config's trained model."""
        if not self._config.trains:
            return RiseModel.load(self._config.model)
        return RiseModel(input_columns(inputs), self._ngrams).fit(train)

    def predict_out_of_fold(self, threads: pd.DataFrame, inputs: Sequence[str]) -> pd.DataFrame:
        """Return the out-of-fold prediction for each test thread, indexed like `threads`."""
        fit = partial(self.fit, inputs=inputs)
        splits, needed = self.splits(threads), {*_COLUMNS, "review_id", *input_columns(inputs)}
        rows = threads[[name for name in threads if name in needed]]  # Each fold copies them.
        folds = cross_validate(rows, splits, fit, RiseModel.predict)
        predictions = pd.concat(f.test.assign(fold=f.number, score=f.predictions) for f in folds)
        return predictions.assign(item_id=predictions["review_id"])[_COLUMNS].sort_index()


def estimate_auc(
    predictions: pd.DataFrame, seed: int, baseline: pd.DataFrame | None = None
) -> Estimate | None:
    """Return the AUC, or its paired gain over `baseline`. Return None if a class is missing."""
    if predictions["label"].nunique() < 2:
        return None
    baseline_scores = 0.0 if baseline is None else baseline["score"]
    bootstrap = Bootstrap(Predictions(predictions.assign(baseline=baseline_scores)), seed)
    if baseline is None:
        return bootstrap.estimate(auc, baseline="baseline")
    return bootstrap.difference(auc, "score", "baseline")


def replication_table(rated: pd.DataFrame, model: RiseModel, seed: int) -> pd.DataFrame:
    """Test the ratings-only model on each venue that has no recorded discussion.

    `with_others` is the correlation of a rating's change with that of the paper's other ratings.
    """
    rows = []
    for venue, reviews in rated.groupby("venue"):
        change = reviews["rating_change"]
        scored = reviews.assign(item_id=reviews["review_id"], fold=0, score=model.predict(reviews))
        rows.append(
            {"venue": venue, "n": len(reviews), "rose": reviews["label"].mean()}
            | {"fell": (change < 0).mean(), "with_others": change.corr(reviews["others_change"])}
            | Bootstrap(Predictions(scored), seed).estimate(auc).columns("auc")
        )
    return pd.DataFrame(rows)
