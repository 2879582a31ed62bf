"""The review study's metrics: accuracy, AUC, paired tests and confusion, for either task."""

from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import stats

from peerscope.evaluation.bootstrap import Bootstrap
from peerscope.evaluation.cross_validation import Predictions
from peerscope.evaluation.intervals import Estimate
from peerscope.evaluation.metrics import Floats, auc, mean_over_folds

SCORE, DECISION = "score", "decision"
TASKS = (SCORE, DECISION)
_COLUMNS = ["n", "baseline", "accuracy", "accuracy_low", "accuracy_high"]
_COLUMNS += ["fold_mean", "fold_sd", "p", "auc"]


def _weighted_mean(labels: Floats, values: Floats, weights: Floats) -> Floats:
    return np.asarray(weights @ values / weights.sum(axis=1))


class TaskPredictions:
    """`TaskPredictions` holds the test items of one task, with labels and class probabilities."""

    def __init__(self, items: pd.DataFrame, probabilities: Floats, seed: int) -> None:
        self.probabilities, self._seed = probabilities, seed
        predicted, labels = probabilities.argmax(axis=1), items["label"].to_numpy(int)
        # `score` is the expected class, which for two classes is the probability of class 1.
        score = probabilities @ np.arange(probabilities.shape[1])
        self.frame = items.assign(
            label=labels, guess=predicted, right=predicted == labels, score=score
        )

    @classmethod
    def from_table(cls, task: str, table: pd.DataFrame, seed: int) -> Self:
        """Take a `prediction_table`'s reviews for `SCORE`, or its decided papers for `DECISION`."""
        if task == SCORE:
            items = table.assign(item_id=table["review_id"], label=table["score_class"])
            return cls(items, table.filter(like="chance_").to_numpy(float), seed)
        papers = table.dropna(subset="label").drop_duplicates("paper_id")
        items = papers.assign(item_id=papers["paper_id"], difficulty=papers["paper_difficulty"])
        return cls(items, np.column_stack([1 - papers["acceptance"], papers["acceptance"]]), seed)

    def __len__(self) -> int:
        return len(self.frame)

    def subset(self, difficulties: tuple[str, ...]) -> "TaskPredictions":
        """Return the items that have one of these difficulties."""
        mask = self.frame["difficulty"].isin(difficulties).to_numpy()
        return TaskPredictions(self.frame[mask], self.probabilities[mask], self._seed)

    @cached_property
    def accuracy(self) -> Estimate:
        """Return the accuracy. Its baseline is the majority class's proportion of these items."""
        estimate = Bootstrap(Predictions(self.frame), self._seed).estimate(_weighted_mean, "right")
        majority_share = float(self.frame["label"].value_counts(normalize=True).max())
        return replace(estimate, baseline=majority_share)

    @cached_property
    def auc(self) -> Estimate:
        estimate = Bootstrap(Predictions(self.frame), self._seed).estimate(self._mean_auc)
        return replace(estimate, baseline=0.5)

    def accuracy_gain(self, reference: "TaskPredictions") -> Estimate:
        """Return this accuracy minus that of `reference`, which must have the same items."""
        paired = Predictions(self.frame.assign(reference=reference.frame["right"]))
        return Bootstrap(paired, self._seed).difference(_weighted_mean, "right", "reference")

    def summary(self, reference: "TaskPredictions | None" = None) -> dict[str, Any]:
        """Return the metrics as a row of a result table. Its `p` compares with `reference`."""
        if not len(self):
            return dict.fromkeys(_COLUMNS, np.nan) | {"n": 0}
        by_fold, labels = self._fold_accuracies(), self.frame["label"].to_numpy(float)
        row = {"n": len(self), "baseline": self.accuracy.baseline}
        row |= self.accuracy.columns("accuracy")
        row |= {"fold_mean": by_fold.mean(), "fold_sd": by_fold.std(), "p": self.p_value(reference)}
        return row | {"auc": float(self._mean_auc(labels, labels, np.ones((1, len(self))))[0])}

    def p_value(self, reference: "TaskPredictions | None") -> float:
        """Return the p-value of a paired t-test of the folds' accuracies against `reference`.

        It has Nadeau and Bengio's correction, since the folds' train sets overlap.
        """
        if not reference:
            return np.nan
        gaps = (self._fold_accuracies() - reference._fold_accuracies()).dropna()
        if gaps.round(9).nunique() < 2:
            return np.nan
        n_folds = len(gaps)
        standard_error = gaps.std() * np.sqrt(1 / n_folds + 1 / (n_folds - 1))
        return float(2 * stats.t.sf(abs(gaps.mean()) / standard_error, n_folds - 1))

    def confusion_table(self) -> pd.DataFrame:
        """Count each true and predicted class. `error` is the mean gap in their probabilities."""
        frame, probabilities, rows = self.frame, self.probabilities, np.arange(len(self))
        margin = probabilities[rows, frame["guess"]] - probabilities[rows, frame["label"]]
        margins = frame.assign(margin=margin).groupby(["label", "guess"])["margin"]
        classes = range(probabilities.shape[1])
        pairs = pd.MultiIndex.from_product([classes, classes], names=["true", "predicted"])
        table = pd.DataFrame(margins.agg(n="size", error="mean", error_sd="std"))
        table = table.rename_axis(pairs.names).reindex(pairs).reset_index()
        table["n"] = table["n"].fillna(0).astype(int)
        table.loc[table["true"] == table["predicted"], ["error", "error_sd"]] = np.nan
        return table.assign(n_per_fold=table["n"] / max(frame["fold"].nunique(), 1))

    def _fold_accuracies(self) -> "pd.Series[float]":
        return self.frame.groupby("fold")["right"].mean()

    def _mean_auc(self, labels: Floats, _: Floats, weights: Floats) -> Floats:
        """Return the one-vs-rest AUC, averaged over the folds and the classes."""
        classes = np.unique(labels).astype(int)
        if len(classes) < 2:
            return np.full(len(weights), np.nan)
        fold_auc = mean_over_folds(auc, self.frame["fold"].to_numpy(int))
        positives = classes[1:] if len(classes) == 2 else classes
        aucs = [fold_auc((labels == k) * 1.0, self.probabilities[:, k], weights) for k in positives]
        return np.asarray(np.mean(aucs, axis=0))
