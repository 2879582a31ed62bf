"""Plugging a user's custom features or classifier into the acceptance study."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.impute import SimpleImputer

from peerscope.core.errors import InputError
from peerscope.evaluation.metrics import Floats
from peerscope.features import catalogue
from peerscope.features.table import FeatureStore
from peerscope.models.predictor import Predictor
from peerscope.models.specs import TEXTS
from peerscope.models.training import build_card
from peerscope.studies.acceptance.dataset import PaperDataset
from peerscope.studies.acceptance.folds import fit_functions

FeatureFunction = Callable[[str], float | None]
"""A function of this type computes a number from a paper's anonymised text."""


class CustomClassifier(Predictor):
    """This wraps any scikit-learn classifier, and fills nulls with the train set's median."""

    def __init__(self, classifier: Any, inputs: Sequence[str]) -> None:
        if not all(hasattr(classifier, name) for name in ("get_params", "fit", "predict_proba")):
            raise InputError("The model must be a scikit-learn classifier with predict_proba.")
        self._classifier, self._inputs = classifier, list(inputs)

    def fit(self, training: pd.DataFrame) -> Self:
        if self._inputs[0] not in TEXTS:
            imputer = SimpleImputer(strategy="median", keep_empty_features=True)
            self._imputer = imputer.set_output(transform="pandas")
            self._imputer.fit(training[self._inputs].astype(float))
        self.classifier = clone(self._classifier).fit(self._encode(training), training["label"])
        self.card = build_card("own", type(self._classifier).__name__, self._inputs, training)
        return self

    def predict(self, inputs: pd.DataFrame) -> Floats:
        return np.asarray(self.classifier.predict_proba(self._encode(inputs))[:, 1], float)

    def save(self, folder: str | Path) -> None:
        raise InputError("Save a custom model yourself: it is this predictor's `classifier`.")

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        raise InputError("peerscope loads only the models that it has saved.")

    def _encode(self, rows: pd.DataFrame) -> Any:
        if self._inputs[0] in TEXTS:
            return rows[self._inputs[0]]
        return self._imputer.transform(rows[self._inputs].astype(float))


def with_custom(
    dataset: PaperDataset, features: Mapping[str, FeatureFunction], classifier: Any
) -> PaperDataset:
    """Return the dataset with `features` added, and `classifier` in place of the study's models."""
    config, papers = dataset.config, dataset.rows
    is_supported = config.trains and not config.specs[0].uses_embeddings
    if not is_supported or (features and config.input in TEXTS):
        raise InputError(
            "Custom features go with the input 'features', and neither they nor a custom model "
            "with 'best' or a trained model."
        )
    if reserved := [name for name in features if name in papers or name in (*TEXTS, "score")]:
        raise InputError(f"The study already uses the name '{reserved[0]}'. Choose another.")
    if features:
        texts = FeatureStore(dataset.corpus).texts(papers["sha256"])["body"]
        values = {name: _to_numbers(name, texts.map(compute)) for name, compute in features.items()}
        papers = papers.assign(**values)
    note = "This result has your own features or model, which its command leaves out."
    dataset = replace(dataset, rows=papers, notes=(*dataset.notes, note))
    if classifier is None:
        columns = (*dataset.columns, *features)
        return replace(dataset, columns=columns, fits=fit_functions(config, list(features)))
    columns = (config.input,) if config.input in TEXTS else (*catalogue.NAMES, *features)
    fits = [lambda train: CustomClassifier(classifier, columns).fit(train)]
    return replace(dataset, columns=columns, fits=fits)


def _to_numbers(name: str, values: "pd.Series[Any]") -> "pd.Series[float]":
    try:
        numbers = values.astype(float)
    except (TypeError, ValueError):
        raise InputError(f"The feature '{name}' must give a number or None for a text.") from None
    if np.isinf(numbers).any() or numbers.isna().all():
        raise InputError(f"The feature '{name}' gave infinity, or no number for any paper.")
    return numbers
