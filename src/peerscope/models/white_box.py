"""Logistic regression, SVM, random forest and gradient boosting on numeric features."""

import copy
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from peerscope.core.errors import InputError
from peerscope.evaluation.metrics import Floats
from peerscope.models.predictor import Card, Predictor
from peerscope.models.specs import CANDIDATES
from peerscope.models.training import (
    Folds,
    card_for,
    folds_by_year,
    log_scale,
    mean_auc,
    one_thread,
    require_inputs,
)

KIND = "white_box"
_FILE = "model.skops"
# The types beyond skops' own list that these methods contain. Any other is refused on loading.
_TRUSTED = [
    "numpy.dtype",
    "sklearn.calibration._CalibratedClassifier",
    "sklearn.calibration._SigmoidCalibration",
    "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
    "sklearn.tree._tree.Tree",
]


class WhiteBox(Predictor):
    """One method, with its settings chosen by cross-validation on the training rows.

    Features are put on a log scale, filled with the training median where null, and
    standardised. One that is null in all training rows is left out.
    """

    def __init__(self, method: str, features: Sequence[str], seed: int = 0) -> None:
        self._method = method
        self._features = tuple(features)
        self._seed = seed
        self._pipeline: Pipeline

    def fit(self, training: pd.DataFrame) -> Self:
        used = tuple(name for name in self._features if training[name].notna().any())
        inputs, labels = log_scale(training, used), training["label"].to_numpy(dtype=int)
        folds = folds_by_year(training, self._seed)
        with one_thread():
            scaled = [_scaling().fit(inputs[fit]).transform(inputs) for fit, _ in folds]
            scored = [
                (self._validate(s, scaled, labels, folds), s) for s in CANDIDATES[self._method]
            ]
            validation_auc, settings = max(scored, key=lambda pair: pair[0])
            self._pipeline = self._build(settings, calibrated=True).fit(inputs, labels)
        details = {"settings": settings, "seed": self._seed, "validation_auc": validation_auc}
        self.card = card_for(KIND, self._method, used, training, **details)
        return self

    def refitted(self, training: pd.DataFrame) -> Self:
        other = copy.copy(self)
        with one_thread():
            other._pipeline = self._build(self.card.details["settings"], calibrated=True).fit(
                log_scale(training, self.card.inputs), training["label"].to_numpy(dtype=int)
            )
        return other

    def predict(self, inputs: pd.DataFrame) -> Floats:
        require_inputs(self.card, inputs)
        with one_thread():
            matrix = log_scale(inputs, self.card.inputs)
            return np.asarray(self._pipeline.predict_proba(matrix)[:, 1])

    def gini_importance(self) -> dict[str, float]:
        """A forest's share of impurity removed by each feature; empty for other methods."""
        shares = getattr(self._pipeline[-1], "feature_importances_", ())
        return dict(zip(self.card.inputs, map(float, shares), strict=False))

    def save(self, folder: str | Path) -> None:
        import skops.io

        Path(folder).mkdir(parents=True, exist_ok=True)
        skops.io.dump(self._pipeline, Path(folder) / _FILE, compression=zipfile.ZIP_DEFLATED)
        self.card.write(Path(folder))

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        import skops.io

        card = Card.read(Path(folder))
        model = cls(card.method, card.inputs, card.details.get("seed", 0))
        try:
            model._pipeline = skops.io.load(Path(folder) / _FILE, trusted=_TRUSTED)
        except (OSError, TypeError, KeyError, zipfile.BadZipFile) as error:
            raise InputError(f"The model in {folder} can't be loaded: {error}") from None
        model.card = card
        return model

    def _validate(
        self, settings: dict[str, Any], scaled: list[Floats], labels: Any, folds: Folds
    ) -> float:
        """`scaled` has the inputs as each fold's training rows would have them scaled."""
        scores = np.zeros(len(labels))
        for (fit, held), inputs in zip(folds, scaled, strict=True):
            model = self._build(settings, calibrated=False)[-1].fit(inputs[fit], labels[fit])
            rank = getattr(model, "decision_function", lambda x, m=model: m.predict_proba(x)[:, 1])
            scores[held] = rank(inputs[held])
        return mean_auc(labels, scores, folds)

    def _build(self, settings: dict[str, Any], *, calibrated: bool) -> Pipeline:
        estimator = {
            "logistic_regression": lambda: LogisticRegression(max_iter=1000),
            "svm": SVC,
            "random_forest": RandomForestClassifier,
            "gradient_boosting": lambda: HistGradientBoostingClassifier(early_stopping=False),
        }[self._method]()
        estimator.set_params(**settings, random_state=self._seed)
        if calibrated and self._method == "svm":
            estimator = CalibratedClassifierCV(estimator, cv=3, ensemble=False)
        return make_pipeline(*_scaling(), estimator)


def _scaling() -> Pipeline:
    imputer = SimpleImputer(strategy="median", keep_empty_features=True)
    return make_pipeline(imputer, StandardScaler())
