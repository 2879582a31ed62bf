"""Fit a user's scikit-learn estimator on a study's rows, and describe it for the result."""

import marshal
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.impute import SimpleImputer

from peerscope.core.digests import fingerprint
from peerscope.core.errors import InputError
from peerscope.evaluation.metrics import Floats
from peerscope.models.predictor import Predictor
from peerscope.models.specs import TEXTS
from peerscope.models.targets import STANDARD_RATING, rating_details
from peerscope.models.training import build_card

KIND = "own"


def checked_estimator(model: Any, seed: int, *, regressor: bool = False) -> Any:
    """Return an unfitted copy of a user's model, with `seed` for any `random_state` left unset."""
    needed = ("get_params", "fit", "predict" if regressor else "predict_proba")
    if isinstance(model, type):
        raise InputError(f"The model must be an instance. Write {model.__name__}().")
    is_usable = all(hasattr(model, name) for name in needed)
    if regressor and (not is_usable or _is_classifier(model)):
        raise InputError("To predict the mean rating, the model must be a scikit-learn regressor.")
    if not is_usable:
        raise InputError("The model must be a scikit-learn classifier with predict_proba.")
    unset = [k for k, v in model.get_params().items() if k.endswith("random_state") and v is None]
    return clone(model).set_params(**dict.fromkeys(unset, seed)) if unset else clone(model)


def describe_estimator(model: Any) -> str:
    """Return the model's class, with a digest of its parameters and of any function among them."""
    with np.printoptions(threshold=sys.maxsize, floatmode="unique"):
        params = {name: _describe(value) for name, value in model.get_params().items()}
    return f"{type(model).__name__} #{fingerprint(params)}"


class FittedEstimator:
    """This fits a copy of an estimator on texts, or on numbers with the median for each null."""

    def __init__(self, estimator: Any, inputs: "pd.DataFrame | pd.Series[str]", y: Any) -> None:
        if isinstance(inputs, pd.DataFrame):
            imputer = SimpleImputer(strategy="median", keep_empty_features=True)
            self._imputer = imputer.set_output(transform="pandas").fit(inputs.astype(float))
        self.estimator = clone(estimator)
        self._call("fit", inputs, y)

    def predict(self, inputs: "pd.DataFrame | pd.Series[str]") -> Floats:
        return np.asarray(self._call("predict", inputs), float).ravel()

    def predict_proba(self, inputs: "pd.DataFrame | pd.Series[str]", classes: int) -> Floats:
        """Return a column for each class. One that the train set lacked has the probability 0."""
        probabilities = np.zeros((len(inputs), classes))
        seen = np.asarray(getattr(self.estimator, "classes_", range(classes)), int)
        probabilities[:, seen] = self._call("predict_proba", inputs)
        return probabilities

    def _call(self, method: str, inputs: "pd.DataFrame | pd.Series[str]", *target: Any) -> Any:
        what = "texts"
        if isinstance(inputs, pd.DataFrame):
            what, inputs = "a table of numbers", self._imputer.transform(inputs.astype(float))
        try:
            output = getattr(self.estimator, method)(inputs, *target)
        except Exception as error:
            message = f"Your model was given {what}, and its {method} raised {error!r}."
            raise InputError(message) from error
        if not target and not np.isfinite(output).all():
            raise InputError(f"Your model's {method} gave a value that is not a finite number.")
        return output


class UnsavedPredictor(Predictor):
    """A predictor that holds a user's code can't be saved, since peerscope pickles nothing."""

    def save(self, folder: str | Path) -> None:
        raise InputError("peerscope can't save a model of your own. Save it yourself.")

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        raise InputError("peerscope loads only the models that it has saved.")


class CustomPaperModel(UnsavedPredictor):
    """This wraps a user's classifier of decisions, or a regressor of the standardised rating."""

    def __init__(self, estimator: Any, inputs: Sequence[str], predicts_rating: bool) -> None:
        self._estimator, self._inputs, self._rates = estimator, list(inputs), predicts_rating

    @property
    def classifier(self) -> Any:
        """Return the user's fitted estimator."""
        return self._fitted.estimator

    def fit(self, training: pd.DataFrame) -> Self:
        target = training[STANDARD_RATING if self._rates else "label"]
        self._fitted = FittedEstimator(self._estimator, self._select(training), target)
        name, details = type(self._estimator).__name__, rating_details(training, self._rates)
        self.card = build_card(KIND, name, self._inputs, training, **details)
        return self

    def predict(self, inputs: pd.DataFrame) -> Floats:
        if self._rates:
            return self._fitted.predict(self._select(inputs))
        return self._fitted.predict_proba(self._select(inputs), 2)[:, 1]

    def _select(self, rows: pd.DataFrame) -> "pd.DataFrame | pd.Series[str]":
        return rows[self._inputs[0]] if self._inputs[0] in TEXTS else rows[self._inputs]


def _is_classifier(model: Any) -> bool:
    return hasattr(model, "predict_proba") or hasattr(model, "decision_function")


def _describe(value: object) -> str:
    if code := getattr(value, "__code__", None):
        captured = [cell.cell_contents for cell in getattr(value, "__closure__", None) or ()]
        return marshal.dumps(code, 2).hex() + _describe(captured)
    return re.sub(r" at 0x\w+", "", repr(value))
