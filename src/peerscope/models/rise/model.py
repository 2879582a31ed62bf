"""The rise model predicts whether a reviewer raises a rating after the authors' rebuttal.

It is a logistic regression on ratings and counts. Each text then corrects it by one Newton step: a
ridge regression of the working residuals on the text's TF-IDF.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

from peerscope.evaluation.metrics import Floats
from peerscope.features.ratings import RATINGS, hat_basis, rating_design
from peerscope.models.ngrams import NgramCache
from peerscope.models.predictor import Card, Predictor
from peerscope.models.rise import INPUTS, KIND, METHOD, READS_PLACES, TEXTS
from peerscope.models.sparse_ridge import fit_ridges, score_rows
from peerscope.models.training import build_card, require_inputs

_C, _WORD_PENALTY, _MIN_DOCUMENT_FREQUENCY, _TOLERANCE = 0.01, 3.0, 5, 1e-4
_KNOTS = {"days_to_answer": (0, 4, 8, 10, 12, 20), "others_change": (-1, 0, 0.5, 1, 2)}
_FILE = "weights.npz"
_BUILT_IN = {name for columns in INPUTS.values() for name in columns}


class RiseModel(Predictor):
    """It predicts the probability of a rating increase per review, which is 0 for a top rating."""

    def __init__(self, inputs: Sequence[str], ngrams: NgramCache | None = None) -> None:
        self._inputs, self._ngrams = tuple(inputs), ngrams or NgramCache()
        self._texts = [name for name in self._inputs if name in TEXTS]
        self._params: dict[str, Any] = {}

    def fit(self, training: pd.DataFrame) -> Self:
        design, labels = self._design(training, by_place=True), training["label"].to_numpy(int)
        centre, scale = design.mean(axis=0), design.std(axis=0)
        # A column may stay near 0 on one year's scale and reach 1 on another's. Stretching its
        # small range to unit variance would let it decide every prediction in that other year.
        ranges = np.ptp(design, axis=0).clip(1e-9, 1)
        # A user's features may be in any unit. They come last, with two columns each.
        ranges[len(ranges) - 2 * len(set(self._inputs) - _BUILT_IN) :] = 1
        scale = np.where(scale > 1e-9, scale / ranges, 1)
        slopes, intercept = np.zeros(len(scale)), logit((labels.sum() + 0.5) / (len(labels) + 1))
        if len(set(labels)) > 1:
            linear = LogisticRegression(C=_C, max_iter=500).fit((design - centre) / scale, labels)
            slopes, intercept = linear.coef_[0] / scale, linear.intercept_[0]
        self._params = {"slopes": slopes, "intercept": intercept - centre @ slopes}
        logits = design @ slopes + self._params["intercept"]
        for name in self._texts:
            words = self._ngrams.matrix(training[name], 1)
            columns = words.common_columns(_MIN_DOCUMENT_FREQUENCY)
            words = words.select(columns).stored(self._ngrams.folder)
            frequency = words.transposed_dot(np.ones((len(training), 1), np.float32))
            idf = np.log(len(training) / frequency.clip(min=1)) + 1
            probabilities = expit(logits)[:, None]
            weights = np.maximum(probabilities * (1 - probabilities), 0.01)
            residuals = (labels[:, None] - probabilities) / weights
            ridge = fit_ridges(
                words, idf, residuals, weights, np.array([_WORD_PENALTY]), _TOLERANCE
            )
            self._params |= {f"{name}_columns": columns, f"{name}_rarity": idf[:, 0]}
            self._params[f"{name}_slopes"] = ridge.slopes[:, 0]
            self._params["intercept"] += ridge.intercepts[0]
            logits = logits + ridge.scores[:, 0]
        papers = tuple(sorted(set(training["paper_id"])))
        card = build_card(KIND, METHOD, self._inputs, training.assign(phase="discussion"))
        details = card.details | {READS_PLACES: True}
        self.card = card.model_copy(update={"training_ids": papers, "details": details})
        return self

    def predict(self, inputs: pd.DataFrame) -> Floats:
        require_inputs(self.card, inputs)
        design = self._design(inputs, by_place=READS_PLACES in self.card.details)
        logits = design @ self._params["slopes"] + self._params["intercept"]
        for name in self._texts:
            if f"{name}_slopes" in self._params:
                words = self._ngrams.matrix(inputs[name], 1).select(self._params[f"{name}_columns"])
                idf, slopes = (
                    self._params[f"{name}_{key}"][:, None] for key in ("rarity", "slopes")
                )
                logits += score_rows(words, idf, slopes)[:, 0]
        return np.asarray(expit(logits) * (inputs["step"].to_numpy(float) > 0))

    def fit_copy(self, training: pd.DataFrame) -> Self:
        return type(self)(self._inputs, self._ngrams).fit(training)

    def _write_params(self, folder: Path) -> None:
        np.savez_compressed(folder / _FILE, **self._params)

    @classmethod
    def _read_params(cls, folder: Path, card: Card) -> Self:
        model = cls(card.inputs)
        with np.load(folder / _FILE) as arrays:
            model._params = dict(arrays)
        return model

    def _design(self, threads: pd.DataFrame, by_place: bool) -> Floats:
        """Return the design matrix. Like most models it flags nulls, so the audit sees such leaks.

        With `by_place`, a rating is read by its percentile in its year, and not by its value.
        """
        columns = [rating_design(threads, by_place)]
        for name in (name for name in self._inputs if name not in RATINGS):
            columns.append(threads[[name]].isna().to_numpy(float))
            if name not in TEXTS:
                values = threads[name].astype(float).fillna(0).to_numpy()
                knots = _KNOTS.get(name)
                columns.append(hat_basis(values, knots) if knots else np.arcsinh(values)[:, None])
        return np.hstack(columns)
