"""The figures of one cell of a table, from what models said of some test reviews."""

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
_FIGURES = (
    "n",
    "baseline",
    "accuracy",
    "accuracy_low",
    "accuracy_high",
    "fold_mean",
    "fold_sd",
    "p",
    "auc",
)


def mean(labels: Floats, values: Floats, weights: Floats) -> Floats:
    return np.asarray(weights @ values / weights.sum(axis=1))


class Answers:
    """Items of one task, each with its true `label` and the `chances` of all classes."""

    def __init__(self, items: pd.DataFrame, chances: Floats, seed: int) -> None:
        self.chances, self._seed = chances, seed
        guess, labels = chances.argmax(axis=1), items["label"].to_numpy(int)
        # For two classes `score` is the chance of class 1; for more, the expected class.
        self.frame = items.assign(
            label=labels,
            guess=guess,
            right=guess == labels,
            score=chances @ np.arange(chances.shape[1]),
        )

    @classmethod
    def of(cls, task: str, said: pd.DataFrame, seed: int) -> Self:
        if task == SCORE:
            items = said.assign(item_id=said["review_id"], label=said["score_class"])
            return cls(items, said.filter(like="chance_").to_numpy(float), seed)
        papers = said.dropna(subset="label").drop_duplicates("paper_id")
        items = papers.assign(item_id=papers["paper_id"], difficulty=papers["paper_difficulty"])
        return cls(items, np.column_stack([1 - papers["acceptance"], papers["acceptance"]]), seed)

    def __len__(self) -> int:
        return len(self.frame)

    def among(self, difficulties: tuple[str, ...]) -> "Answers":
        own = self.frame["difficulty"].isin(difficulties).to_numpy()
        return Answers(self.frame[own], self.chances[own], self._seed)

    @cached_property
    def accuracy(self) -> Estimate:
        """Beside that of always answering the commonest class of these very items."""
        found = Bootstrap(Predictions(self.frame), self._seed).estimate(mean, "right")
        commonest = float(self.frame["label"].value_counts(normalize=True).max())
        return Estimate(found.value, found.low, found.high, found.n, commonest)

    @cached_property
    def auc(self) -> Estimate:
        found = Bootstrap(Predictions(self.frame), self._seed).estimate(self._mean_auc)
        return Estimate(found.value, found.low, found.high, found.n, 0.5)

    def gain_over(self, other: "Answers") -> Estimate:
        """In accuracy, on the same items."""
        both = self.frame.assign(other=other.frame["right"])
        return Bootstrap(Predictions(both), self._seed).difference(mean, "right", "other")

    def cell(self, against: "Answers | None" = None) -> dict[str, Any]:
        if not len(self):
            return dict.fromkeys(_FIGURES, np.nan) | {"n": 0}
        folds, found = self._by_fold(), self.accuracy
        labels = self.frame["label"].to_numpy(float)
        row = {"n": len(self), "baseline": found.baseline, **found.columns("accuracy")}
        row |= {"fold_mean": folds.mean(), "fold_sd": folds.std(), "p": self.p_against(against)}
        row["auc"] = float(self._mean_auc(labels, labels, np.ones((1, len(self))))[0])
        return row

    def p_against(self, other: "Answers | None") -> float:
        """Return the p-value of a paired t-test over the folds.

        It has Nadeau and Bengio's correction, since the folds' train sets overlap.
        """
        gaps = (self._by_fold() - other._by_fold()).dropna() if other else pd.Series([0.0])
        if gaps.round(9).nunique() < 2:
            return np.nan
        folds = len(gaps)
        error = gaps.std() * np.sqrt(1 / folds + 1 / (folds - 1))
        return float(2 * stats.t.sf(abs(gaps.mean()) / error, folds - 1))

    def errors(self) -> pd.DataFrame:
        """For each true and predicted class: `n`, and by how much the predicted one led."""
        frame, rows = self.frame, np.arange(len(self))
        lead = self.chances[rows, frame["guess"]] - self.chances[rows, frame["label"]]
        grouped = frame.assign(lead=lead).groupby(["label", "guess"])["lead"]
        every = pd.MultiIndex.from_product(
            [range(self.chances.shape[1])] * 2, names=["true", "predicted"]
        )
        table = pd.DataFrame(
            {"n": grouped.size(), "error": grouped.mean(), "error_sd": grouped.std()}
        )
        table = table.rename_axis(every.names).reindex(every).reset_index()
        table["n"] = table["n"].fillna(0).astype(int)
        table.loc[table["true"] == table["predicted"], ["error", "error_sd"]] = np.nan
        return table.assign(n_per_fold=table["n"] / max(frame["fold"].nunique(), 1))

    def _by_fold(self) -> "pd.Series[float]":
        return self.frame.groupby("fold")["right"].mean()

    def _mean_auc(self, labels: Floats, _: Floats, weights: Floats) -> Floats:
        """Average the AUC of each class against the rest, and that over the folds."""
        present = np.unique(labels).astype(int)
        by_fold = mean_over_folds(auc, self.frame["fold"].to_numpy(int))
        if len(present) < 2:
            return np.full(len(weights), np.nan)
        each = [
            by_fold((labels == k) * 1.0, self.chances[:, k], weights)
            for k in present[len(present) == 2 :]
        ]
        return np.asarray(np.mean(each, axis=0))
