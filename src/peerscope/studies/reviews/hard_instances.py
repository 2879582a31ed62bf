"""Error analysis: where the review model fails, by difficulty, by class and by padding.

A review's difficulty says whether its text and rating changed after the rebuttal. Padding fills
the decision model's input for a paper with few reviews.
"""

from itertools import combinations
from typing import Any, get_args

import pandas as pd

from peerscope.core.errors import NotEnoughDataError
from peerscope.features.review_states import EASY, HARD, HARDEST
from peerscope.features.score_classes import NAMES
from peerscope.models.reviews.settings import Padding
from peerscope.studies.reviews.dataset import ReviewDataset
from peerscope.studies.reviews.fits import Fitter, ReviewFold, prediction_table
from peerscope.studies.reviews.metrics import DECISION, SCORE, TASKS, TaskPredictions
from peerscope.studies.reviews.table import select_form

ALL, MERGED = "all", "easy, borderline merged"
_TRAIN_SETS = {EASY: (EASY,), "easy + hard": (EASY, HARD)}
_TEST_SETS = {EASY: (EASY,), HARD: (HARD,), HARDEST: (HARDEST,), "hard + hardest": (HARD, HARDEST)}


class HardInstances:
    """`HardInstances` retrains on subsets of the reviews, and compares with the main `folds`."""

    def __init__(self, dataset: ReviewDataset, fitter: Fitter, folds: list[ReviewFold]) -> None:
        self._reviews, self._config = select_form(dataset.rows, dataset.form), dataset.config
        self._fitter, self._folds = fitter, folds
        self.skipped: list[str] = []
        """These experiments could not run, because a fold had too few papers."""

    def tables(self) -> dict[str, pd.DataFrame]:
        """Return the tables `scenarios` and `errors`, and `pairs` and `paddings` if they ran."""
        scenarios, errors = [], []
        for task in TASKS:
            runs = self._run_scenarios(task)
            for scenario, predictions in runs.items():
                reference = runs.get(EASY if scenario == MERGED else ALL)
                for test_set, difficulties in _TEST_SETS.items():
                    keys = {"task": task, "trained_on": scenario, "tested_on": test_set}
                    subset = predictions.subset(difficulties)
                    row = subset.summary(reference.subset(difficulties) if reference else None)
                    row["p_easy"] = subset.p_value(predictions.subset((EASY,)))
                    scenarios.append(keys | row)
                    errors.append(subset.confusion_table().assign(**keys))
            overall = runs[ALL].confusion_table()
            errors.append(overall.assign(task=task, trained_on=ALL, tested_on=ALL))
        tables = {"scenarios": pd.DataFrame(scenarios)}
        tables["errors"] = pd.concat(errors, ignore_index=True)
        optional = {"pairs": self._compare_class_pairs(), "paddings": self._compare_paddings()}
        return tables | {name: pd.DataFrame(rows) for name, rows in optional.items() if rows}

    def _run_scenarios(self, task: str) -> dict[str, TaskPredictions]:
        """Train on each subset, by the review's difficulty for scores and otherwise the paper's."""
        difficulty = self._reviews["difficulty" if task == SCORE else "paper_difficulty"]
        scenarios: dict[str, dict[str, Any]] = {
            name: {"train_mask": difficulty.isin(allowed)} for name, allowed in _TRAIN_SETS.items()
        }
        if task == DECISION:
            three_classes = self._reviews["score_class"].map({0: 0, 1: 1, 2: 1, 3: 2})
            merged = self._reviews.assign(score_class=three_classes)
            scenarios[MERGED] = {"reviews": merged, "train_mask": difficulty == EASY, "classes": 3}
        return {
            name: self._task_predictions(task, prediction_table(folds))
            for name, options in scenarios.items()
            if (folds := self._retrain(f"the {task} from {name}", task, **options))
        } | {ALL: self._task_predictions(task, prediction_table(self._folds))}

    def _compare_class_pairs(self) -> list[dict[str, Any]]:
        """Fit each pair of classes on easy reviews, so that no later change is mixed in."""
        easy, rows = self._reviews[self._reviews["difficulty"] == EASY], []
        for low, high in combinations(sorted(map(int, easy["score_class"].unique())), 2):
            pair = easy[easy["score_class"].isin([low, high])]
            binary = pair.assign(score_class=(pair["score_class"] == high).astype(int))
            name = f"{NAMES[low]} against {NAMES[high]}"
            if folds := self._retrain(name, SCORE, reviews=binary, classes=2):
                predictions = self._task_predictions(SCORE, prediction_table(folds))
                rows.append({"pair": name} | predictions.summary())
        return rows

    def _compare_paddings(self) -> list[dict[str, Any]]:
        """Fit the decision MLP with each padding, on the probabilities from the main folds."""
        if not (self._config.method and self._folds[0].model.has_decision_model):
            return []
        rows, reference = [], self._task_predictions(DECISION, prediction_table(self._folds))
        for padding in get_args(Padding):
            tables = []
            for fold in self._folds:
                model = fold.model.with_decision_model(fold.train, padding)
                probabilities = fold.predictions.filter(like="chance_").to_numpy(float)
                acceptance = model.predict(fold.test, probabilities)
                tables.append(fold.predictions.assign(acceptance=acceptance))
            predictions = self._task_predictions(DECISION, pd.concat(tables))
            rows.append({"padding": padding} | predictions.summary(reference))
        return rows

    def _retrain(self, name: str, task: str, **options: Any) -> list[ReviewFold]:
        """Call `Fitter.run`. Return no folds if retraining is off or there is too little data."""
        if not self._config.retrains:
            return []
        try:
            return self._fitter.run(f"Fitting {name}", fit_decisions=task == DECISION, **options)
        except NotEnoughDataError:
            self.skipped.append(name)
            return []

    def _task_predictions(self, task: str, table: pd.DataFrame) -> TaskPredictions:
        return TaskPredictions.from_table(task, table, self._config.seed)
