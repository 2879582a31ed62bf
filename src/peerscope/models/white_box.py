"""Logistic regression, SVM, random forest and gradient boosting on numeric features."""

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
from threadpoolctl import threadpool_limits

from peerscope.core.errors import InputError, NotEnoughDataError
from peerscope.corpus.phases import LATENESS, Phase
from peerscope.evaluation.metrics import Floats, plain_auc
from peerscope.evaluation.splits import fold_indices
from peerscope.models.methods import CANDIDATES
from peerscope.models.predictor import Card, Predictor

KIND = "white_box"
_FILE = "model.skops"
_VALIDATION_FOLDS = 5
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
        inputs, labels = _matrix(training, used), training["label"].to_numpy(dtype=int)
        groups = training.get("group", training["paper_id"])
        rarer = min(pd.Series(groups)[labels == label].nunique() for label in (0, 1))
        if rarer < 3:
            raise NotEnoughDataError("Fitting needs three distinct papers of each class.")
        folds = list(
            fold_indices(labels.tolist(), list(groups), min(_VALIDATION_FOLDS, rarer), self._seed)
        )
        # On data this small, threads only get in each other's way.
        with threadpool_limits(1):
            scored = [
                (self._validate(s, inputs, labels, folds), s) for s in CANDIDATES[self._method]
            ]
            validation_auc, settings = max(scored, key=lambda pair: pair[0])
            self._pipeline = self._build(settings, calibrated=True).fit(inputs, labels)
        phases = set(training.get("phase", [Phase.UNKNOWN]))
        self.card = Card(
            kind=KIND,
            method=self._method,
            inputs=used,
            phase=Phase.DECISION
            if Phase.DECISION in phases
            else max(phases, key=LATENESS.__getitem__),
            training_ids=tuple(sorted(training["paper_id"])),
            base_rate=float(labels.mean()),
            details={"settings": settings, "seed": self._seed, "validation_auc": validation_auc},
        )
        return self

    def predict(self, inputs: pd.DataFrame) -> Floats:
        if missing := [name for name in self.card.inputs if name not in inputs]:
            raise InputError(f"The model needs the features {', '.join(missing)}.")
        with threadpool_limits(1):
            return np.asarray(self._pipeline.predict_proba(_matrix(inputs, self.card.inputs))[:, 1])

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
        self, settings: dict[str, Any], inputs: Floats, labels: Any, folds: list[tuple[Any, Any]]
    ) -> float:
        aucs = []
        for fit, held in folds:
            if len(set(labels[fit])) == len(set(labels[held])) == 2:
                model = self._build(settings, calibrated=False).fit(inputs[fit], labels[fit])
                rank = getattr(
                    model, "decision_function", lambda x, m=model: m.predict_proba(x)[:, 1]
                )
                aucs.append(plain_auc(labels[held], rank(inputs[held])))
        return float(np.mean(aucs)) if aucs else 0.5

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
        imputer = SimpleImputer(strategy="median", keep_empty_features=True)
        return make_pipeline(imputer, StandardScaler(), estimator)


def _matrix(frame: pd.DataFrame, names: Sequence[str]) -> Floats:
    """Counts have long tails. The inverse hyperbolic sine is a logarithm that allows 0 and less."""
    return np.asarray(np.arcsinh(frame[list(names)].astype(float).to_numpy()))
