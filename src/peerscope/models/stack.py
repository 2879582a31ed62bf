"""Logistic regressions on numbers, on words and on an embedding, and one more over their scores."""

import copy
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import orjson
import pandas as pd
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from peerscope.core.errors import InputError, NotEnoughDataError
from peerscope.evaluation.metrics import Floats
from peerscope.models.encodings import Embedding, Encoding, Numbers, Words
from peerscope.models.methods import TEXTS, embedding_of
from peerscope.models.predictor import Card, Predictor
from peerscope.models.training import (
    Folds,
    card_for,
    mean_auc,
    one_thread,
    require_inputs,
    validation_folds,
)

KIND = "stack"
_FILE = "model.json"
_TERMS_SHOWN = 12
_LEAST_WEIGHT = 1e-3
"""Even a member that failed validation still ranks the papers, when it is the only one."""


class Stack(Predictor):
    """A member for each kind of input that it is given; with one text alone, a word model.

    Each member's penalty is chosen by cross-validation. Their weights, none negative, are learnt
    from their out-of-fold scores, which also calibrates the result.
    """

    def __init__(self, method: str, inputs: Sequence[str], seed: int = 0) -> None:
        self._method, self._inputs, self._seed = method, tuple(inputs), seed
        self._encodings = _encodings(inputs)
        self._members: dict[str, dict[str, Any]] = {}
        self._intercept = 0.0

    def fit(self, training: pd.DataFrame) -> Self:
        used = [name for name in self._inputs if training[name].notna().any()]
        self._encodings = _encodings(used)
        labels, folds = training["label"].to_numpy(int), validation_folds(training, self._seed)
        scores = np.zeros((len(labels), len(self._encodings)))
        self._members = {}
        with one_thread():
            for at, (name, encoding) in enumerate(self._encodings.items()):
                matrix = encoding.matrix(training, learnt := encoding.learn(training))
                if not matrix.shape[1]:
                    raise NotEnoughDataError("The training texts have no words in common.")
                tried = {c: _out_of_fold(matrix, labels, c, folds) for c in encoding.penalties}
                aucs = {c: mean_auc(labels, own, folds) for c, own in tried.items()}
                c = max(aucs, key=aucs.__getitem__)
                scores[:, at] = tried[c]
                own = {"c": c, "validation_auc": aucs[c], **_regression(matrix, labels, c)}
                self._members[name] = learnt | own
        self._intercept, *weights = _weights(scores, labels)
        for member, weight in zip(self._members.values(), weights, strict=True):
            member["weight"] = weight
        details = {"seed": self._seed, "validation_auc": mean_auc(labels, scores @ weights, folds)}
        self.card = card_for(KIND, self._method, used, training, **details)
        return self

    def refitted(self, training: pd.DataFrame) -> Self:
        other, labels = copy.copy(self), training["label"].to_numpy(int)
        other._members = {}
        with one_thread():
            for name, encoding in self._encodings.items():
                matrix = encoding.matrix(training, learnt := encoding.learn(training))
                before = self._members[name]
                other._members[name] = before | learnt | _regression(matrix, labels, before["c"])
        return other

    def predict(self, inputs: pd.DataFrame) -> Floats:
        require_inputs(self.card, inputs)
        total = np.full(len(inputs), self._intercept)
        for name, member in self._members.items() if len(inputs) else ():
            matrix = self._encodings[name].matrix(inputs, member)
            total += member["weight"] * (matrix @ np.array(member["slopes"]) + member["intercept"])
        return np.asarray(expit(total))

    def explanation(self) -> dict[str, pd.DataFrame]:
        members = [(name, m["validation_auc"], m["weight"]) for name, m in self._members.items()]
        terms = []
        for name, member in self._members.items():
            ranked = sorted(zip(member["slopes"], member["names"], strict=False), reverse=True)
            ends = dict.fromkeys([*ranked[:_TERMS_SHOWN], *ranked[-_TERMS_SHOWN:]])
            terms += [(name, term, slope) for slope, term in ends]
        return {
            "members": pd.DataFrame(members, columns=["member", "validation_auc", "weight"]),
            "terms": pd.DataFrame(terms, columns=["member", "term", "slope"]),
        }

    def save(self, folder: str | Path) -> None:
        Path(folder).mkdir(parents=True, exist_ok=True)
        content = {"intercept": self._intercept, "members": self._members}
        (Path(folder) / _FILE).write_bytes(orjson.dumps(content))
        self.card.write(Path(folder))

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        card = Card.read(Path(folder))
        model = cls(card.method, card.inputs, card.details.get("seed", 0))
        try:
            content = orjson.loads((Path(folder) / _FILE).read_bytes())
            model._intercept = content["intercept"]
            model._members = {name: content["members"][name] for name in model._encodings}
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise InputError(f"The model in {folder} can't be loaded: {error!r}") from None
        model.card = card
        return model


def _encodings(inputs: Sequence[str]) -> dict[str, Encoding]:
    texts = [name for name in inputs if name in TEXTS]
    vectors = [name for name in inputs if name in map(embedding_of, TEXTS)]
    numbers = [name for name in inputs if name not in texts + vectors]
    found = {"numbers": Numbers(numbers), "words": Words(texts), "embedding": Embedding(vectors)}
    return {name: encoding for name, encoding in found.items() if encoding.columns}


def _regression(matrix: Any, labels: Any, c: float) -> dict[str, Any]:
    model = LogisticRegression(C=c, max_iter=1000).fit(matrix, labels)
    return {"slopes": model.coef_[0].tolist(), "intercept": float(model.intercept_[0])}


def _out_of_fold(matrix: Any, labels: Any, c: float, folds: Folds) -> Floats:
    scores = np.zeros(len(labels))
    for fit, held in folds:
        fitted = _regression(matrix[fit], labels[fit], c)
        scores[held] = matrix[held] @ np.array(fitted["slopes"]) + fitted["intercept"]
    return scores


def _weights(scores: Floats, labels: Any) -> list[float]:
    """The intercept, and a weight for each column. A slight penalty keeps them finite."""
    design = np.column_stack([np.ones(len(labels)), scores])

    def loss(weights: Floats) -> tuple[float, Floats]:
        logits, penalised = design @ weights, np.concatenate([[0], weights[1:]])
        value = (np.logaddexp(0, logits) - labels * logits).sum() + 0.05 * penalised @ penalised
        return float(value), design.T @ (expit(logits) - labels) + 0.1 * penalised

    bounds = [(None, None), *[(_LEAST_WEIGHT, None)] * scores.shape[1]]
    start = np.full(design.shape[1], 1 / design.shape[1])
    return [float(weight) for weight in minimize(loss, start, jac=True, bounds=bounds).x]
