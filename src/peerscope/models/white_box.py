"""White-box models fit logistic regression, SVM, random forest or boosting to numeric features."""

import copy
import zipfile
from collections.abc import Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.calibration import CalibratedClassifierCV
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from peerscope.evaluation.cross_validation import Splits
from peerscope.evaluation.metrics import Floats
from peerscope.models.predictor import Card, Predictor
from peerscope.models.specs import WHITE_BOX, model_specs
from peerscope.models.training import (
    build_card,
    folds_by_year,
    log_scale,
    mean_auc,
    one_thread,
    require_inputs,
)

_FILE = "model.skops"
# These methods contain these types beyond what skops trusts. Loading refuses any other type.
_TRUSTED = [
    "numpy.dtype",
    "sklearn.calibration._CalibratedClassifier",
    "sklearn.calibration._SigmoidCalibration",
    "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
    "sklearn.tree._tree.Tree",
]


class WhiteBox(Predictor):
    """A `WhiteBox` is a scikit-learn classifier whose hyperparameters cross-validation chooses.

    Features are put on a log scale, filled with the training median where null, and
    standardised. A feature that is null in all training rows is left out.
    """

    def __init__(self, method: str, features: Sequence[str], seed: int = 0) -> None:
        self._method = method
        self._features = tuple(features)
        self._seed = seed
        self._pipeline: Pipeline

    def fit(self, training: pd.DataFrame) -> Self:
        used = tuple(name for name in self._features if training[name].notna().any())
        inputs, labels = log_scale(training, used), training["label"].to_numpy(dtype=int)
        splits = folds_by_year(training, self._seed)
        with one_thread():
            scaled = [_scaler().fit(inputs[train_idx]).transform(inputs) for train_idx, _ in splits]
            candidates = model_specs("acceptance")[self._method].grid
            aucs = [self._validate(settings, scaled, labels, splits) for settings in candidates]
            validation_auc, settings = max(zip(aucs, candidates, strict=True), key=lambda t: t[0])
            self._pipeline = self._build(settings, calibrated=True).fit(inputs, labels)
        details = {"settings": settings, "seed": self._seed, "validation_auc": validation_auc}
        self.card = build_card(WHITE_BOX, self._method, used, training, **details)
        return self

    def fit_copy(self, training: pd.DataFrame) -> Self:
        clone = copy.copy(self)
        with one_thread():
            clone._pipeline = self._build(self.card.details["settings"], calibrated=True).fit(
                log_scale(training, self.card.inputs), training["label"].to_numpy(dtype=int)
            )
        return clone

    def predict(self, inputs: pd.DataFrame) -> Floats:
        require_inputs(self.card, inputs)
        with one_thread():
            matrix = log_scale(inputs, self.card.inputs)
            return np.asarray(self._pipeline.predict_proba(matrix)[:, 1])

    def gini_importance(self) -> dict[str, float]:
        """Return a forest's Gini importance by feature, or an empty dict for other models."""
        shares = getattr(self._pipeline[-1], "feature_importances_", ())
        return dict(zip(self.card.inputs, map(float, shares), strict=False))

    def _write_params(self, folder: Path) -> None:
        import skops.io

        skops.io.dump(self._pipeline, folder / _FILE, compression=zipfile.ZIP_DEFLATED)

    @classmethod
    def _read_params(cls, folder: Path, card: Card) -> Self:
        import skops.io

        model = cls(card.method, card.inputs, card.details.get("seed", 0))
        model._pipeline = skops.io.load(folder / _FILE, trusted=_TRUSTED)
        return model

    def _validate(
        self, settings: dict[str, Any], scaled: list[Floats], labels: Any, splits: Splits
    ) -> float:
        """Return the mean AUC. `scaled` has all rows per split, scaled by its train set."""
        scores = np.zeros(len(labels))
        for (train_idx, validation_idx), inputs in zip(splits, scaled, strict=True):
            model = self._build(settings, calibrated=False)[-1]
            model.fit(inputs[train_idx], labels[train_idx])
            score = getattr(model, "decision_function", lambda x, m=model: m.predict_proba(x)[:, 1])
            scores[validation_idx] = score(inputs[validation_idx])
        return mean_auc(labels, scores, splits)

    def _build(self, settings: dict[str, Any], *, calibrated: bool) -> Pipeline:
        spec = model_specs("acceptance")[self._method]
        estimator = resolve_name(str(spec.estimator))(**spec.params, **settings)
        if "random_state" in estimator.get_params():
            estimator.set_params(random_state=self._seed)
        if calibrated and not hasattr(estimator, "predict_proba"):
            estimator = CalibratedClassifierCV(estimator, cv=3, ensemble=False)
        return make_pipeline(*_scaler(), estimator)


def _scaler() -> Pipeline:
    imputer = SimpleImputer(strategy="median", keep_empty_features=True)
    return make_pipeline(imputer, StandardScaler())
