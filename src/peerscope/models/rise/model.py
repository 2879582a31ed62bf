"""A logistic regression on ratings and counts, which each text's words then correct.

A correction is one Newton step: a ridge regression on the working residuals so far.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.preprocessing import normalize

from peerscope.evaluation.metrics import Floats
from peerscope.features.ratings import RATINGS, hat_basis, rating_design
from peerscope.models.ngrams import COLUMNS, Bags
from peerscope.models.predictor import Card, Predictor
from peerscope.models.rise import KIND, METHOD, READS_PLACES, TEXTS
from peerscope.models.training import card_for, require_inputs

_C, _WORD_PENALTY, _LEAST_TEXTS = 0.01, 3.0, 5
_KNOTS = {"days_to_answer": (0, 4, 8, 10, 12, 20), "others_change": (-1, 0, 0.5, 1, 2)}
_FILE = "weights.npz"


class RiseModel(Predictor):
    def __init__(self, inputs: Sequence[str], bags: Bags | None = None) -> None:
        self._inputs, self._bags = tuple(inputs), bags or Bags()
        self._arrays: dict[str, Any] = {}

    def fit(self, training: pd.DataFrame) -> Self:
        numbers, labels = self._numbers(training, by_place=True), training["label"].to_numpy(int)
        centre, scale = numbers.mean(axis=0), numbers.std(axis=0)
        # A column may stay near 0 on one year's scale and reach 1 on another's. Stretching its
        # small range to unit variance would let it decide every prediction in that other year.
        scale = np.where(scale > 1e-9, scale / np.ptp(numbers, axis=0).clip(1e-9, 1), 1)
        slopes, intercept = np.zeros(len(scale)), logit((labels.sum() + 0.5) / (len(labels) + 1))
        if len(set(labels)) > 1:
            linear = LogisticRegression(C=_C, max_iter=500).fit((numbers - centre) / scale, labels)
            slopes, intercept = linear.coef_[0] / scale, linear.intercept_[0]
        self._arrays = {"slopes": slopes, "intercept": intercept - centre @ slopes}
        logits = numbers @ slopes + self._arrays["intercept"]
        for name in self._texts:
            texts = np.bincount(self._bag(training, name).indices, minlength=COLUMNS)
            if len(columns := np.flatnonzero(texts >= _LEAST_TEXTS)):
                rarity = np.log(len(labels) / texts[columns]) + 1
                self._arrays |= {f"{name}_columns": columns, f"{name}_rarity": rarity}
                words, chances = self._words(training, name), expit(logits)
                weights = np.maximum(chances * (1 - chances), 0.01)
                ridge = Ridge(_WORD_PENALTY, solver="sparse_cg", tol=1e-3)
                ridge.fit(words, (labels - chances) / weights, sample_weight=weights)
                self._arrays[f"{name}_slopes"] = ridge.coef_
                self._arrays["intercept"] += ridge.intercept_
                logits = logits + ridge.predict(words)
        papers = tuple(sorted(set(training["paper_id"])))
        card = card_for(KIND, METHOD, self._inputs, training.assign(phase="discussion"))
        details = card.details | {READS_PLACES: True}
        self.card = card.model_copy(update={"training_ids": papers, "details": details})
        return self

    def predict(self, inputs: pd.DataFrame) -> Floats:
        require_inputs(self.card, inputs)
        numbers = self._numbers(inputs, by_place=READS_PLACES in self.card.details)
        logits = numbers @ self._arrays["slopes"] + self._arrays["intercept"]
        for name in self._texts:
            if f"{name}_slopes" in self._arrays:
                logits += self._words(inputs, name) @ self._arrays[f"{name}_slopes"]
        return np.asarray(expit(logits) * (inputs["step"].to_numpy(float) > 0))

    def refitted(self, training: pd.DataFrame) -> Self:
        return type(self)(self._inputs, self._bags).fit(training)

    def save(self, folder: str | Path) -> None:
        Path(folder).mkdir(parents=True, exist_ok=True)
        np.savez_compressed(Path(folder) / _FILE, **self._arrays)
        self.card.write(Path(folder))

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        card = Card.read(Path(folder))
        model = cls(card.inputs)
        with np.load(Path(folder) / _FILE) as arrays:
            model.card, model._arrays = card, dict(arrays)
        return model

    @property
    def _texts(self) -> list[str]:
        return [name for name in self._inputs if name in TEXTS]

    def _numbers(self, threads: pd.DataFrame, by_place: bool) -> Floats:
        """A blank is told to the model, as it would be to most: the audit looks for such leaks."""
        columns = [rating_design(threads, by_place)]
        for name in (own for own in self._inputs if own not in RATINGS):
            columns.append(threads[[name]].isna().to_numpy(float))
            if name not in TEXTS:
                values = threads[name].astype(float).fillna(0).to_numpy()
                knots = _KNOTS.get(name)
                columns.append(hat_basis(values, knots) if knots else np.arcsinh(values)[:, None])
        return np.hstack(columns)

    def _bag(self, threads: pd.DataFrame, name: str) -> Any:
        return self._bags.of(list(threads[name].fillna("")), 1)

    def _words(self, threads: pd.DataFrame, name: str) -> Any:
        known = self._bag(threads, name)[:, self._arrays[f"{name}_columns"]]
        weights = self._arrays[f"{name}_rarity"].astype(np.float32)[known.indices]
        return normalize(sparse.csr_array((weights, known.indices, known.indptr), known.shape))
