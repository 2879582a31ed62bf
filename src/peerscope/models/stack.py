"""Linear models on numbers, on a text and on an embedding, and a weighted sum of their scores."""

import copy
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import orjson
import pandas as pd
from scipy.special import expit
from sklearn.linear_model import LogisticRegression, Ridge

from peerscope.core.errors import InputError, NotEnoughDataError
from peerscope.evaluation.metrics import Floats
from peerscope.models.encodings import Embedding, Encoding, Ngrams, Numbers, Words
from peerscope.models.ngrams import Bags
from peerscope.models.predictor import Card, Predictor
from peerscope.models.specs import TEXTS, WORDS, embedding_column
from peerscope.models.targets import calibration, centred_by_venue, rating_target
from peerscope.models.training import (
    Folds,
    card_for,
    folds_by_year,
    mean_auc,
    one_thread,
    require_inputs,
)

KIND = "stack"
_FILE = "model.json"
_TERMS_SHOWN = 12
_LEAST_WEIGHT = 1e-3
"""Even a member that failed validation still ranks the papers, when it is the only one."""


class Stack(Predictor):
    """It has a member for each kind of input that it is given.

    A member is a ridge regression on the papers' mean ratings, or for the method `words` a logistic
    regression on their decisions. Cross-validation chooses its penalty. The members' out-of-fold
    scores give their weights, none negative, and calibrate the sum to a probability of acceptance.
    """

    def __init__(
        self, method: str, inputs: Sequence[str], seed: int = 0, bags: Bags | None = None
    ) -> None:
        self._method, self._inputs, self._seed = method, tuple(inputs), seed
        self._bags = bags or Bags()
        self._encodings: dict[str, Encoding] = {}
        self._members: dict[str, dict[str, Any]] = {}
        self._intercept = 0.0

    def fit(self, training: pd.DataFrame) -> Self:
        used = [name for name in self._inputs if training[name].notna().any()]
        self._encodings = self._encodings_of(used, single_words=self._method == WORDS)
        labels, folds = training["label"].to_numpy(int), folds_by_year(training, self._seed)
        target, self._members = self._target(training), {}
        scores = np.zeros((len(labels), len(self._encodings)))
        with one_thread():
            for at, (name, encoding) in enumerate(self._encodings.items()):
                matrix = encoding.matrix(training, learnt := encoding.learn(training))
                if not matrix.shape[1]:
                    raise NotEnoughDataError("The training texts have no words in common.")
                tried = {p: self._out_of_fold(matrix, target, p, folds) for p in encoding.penalties}
                aucs = {p: mean_auc(labels, held_out, folds) for p, held_out in tried.items()}
                penalty = max(aucs, key=aucs.__getitem__)
                scores[:, at] = tried[penalty]
                self._members[name] = learnt | self._regression(matrix, target, penalty)
                self._members[name] |= {"penalty": penalty, "validation_auc": aucs[penalty]}
                encoding.name_terms(training, self._members[name], _TERMS_SHOWN)
        centred = np.column_stack([centred_by_venue(member, training) for member in scores.T])
        blend = Ridge(1.0, positive=True).fit(centred, rating_target(training))
        weights = np.maximum(blend.coef_, _LEAST_WEIGHT)
        self._intercept, slope = calibration(scores @ weights, training)
        for member, weight in zip(self._members.values(), slope * weights, strict=True):
            member["weight"] = float(weight)
        details = {"seed": self._seed, "validation_auc": mean_auc(labels, scores @ weights, folds)}
        self.card = card_for(KIND, self._method, used, training, **details)
        return self

    def refitted(self, training: pd.DataFrame) -> Self:
        other, target = copy.copy(self), self._target(training)
        other._members = {}
        with one_thread():
            for name, encoding in self._encodings.items():
                matrix = encoding.matrix(training, learnt := encoding.learn(training))
                before = self._members[name]
                fitted = self._regression(matrix, target, before["penalty"])
                other._members[name] = before | learnt | fitted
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
            slopes = member.get("named_slopes", member["slopes"])
            ranked = sorted(zip(slopes, member["names"], strict=False), reverse=True)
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
            model._intercept, members = content["intercept"], content["members"]
            model._encodings = model._encodings_of(card.inputs, single_words="words" in members)
            model._members = {name: members[name] for name in model._encodings}
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise InputError(f"The model in {folder} can't be loaded: {error!r}") from None
        model.card = card
        return model

    def _encodings_of(self, inputs: Sequence[str], single_words: bool) -> dict[str, Encoding]:
        texts = [name for name in inputs if name in TEXTS]
        vectors = [name for name in inputs if name in map(embedding_column, TEXTS)]
        found: dict[str, Encoding] = {
            "numbers": Numbers([name for name in inputs if name not in texts + vectors])
        }
        if single_words:
            found["words"] = Words(texts)
        else:
            found["phrases"] = Ngrams(texts, self._bags)
        found["embedding"] = Embedding(vectors)
        return {name: encoding for name, encoding in found.items() if encoding.columns}

    def _target(self, training: pd.DataFrame) -> Floats:
        if self._method == WORDS:
            return training["label"].to_numpy(float)
        return rating_target(training)

    def _regression(self, matrix: Any, target: Floats, penalty: float) -> dict[str, Any]:
        if self._method == WORDS:
            model = LogisticRegression(C=1 / penalty, max_iter=1000).fit(matrix, target)
        else:
            model = Ridge(penalty, tol=1e-2).fit(matrix, target)
        slopes, intercept = np.ravel(model.coef_).astype(float), np.ravel(model.intercept_)[0]
        return {"slopes": slopes.round(7).tolist(), "intercept": float(intercept)}

    def _out_of_fold(self, matrix: Any, target: Floats, penalty: float, folds: Folds) -> Floats:
        scores = np.zeros(len(target))
        for fit, held in folds:
            fitted = self._regression(matrix[fit], target[fit], penalty)
            scores[held] = matrix[held] @ np.array(fitted["slopes"]) + fitted["intercept"]
        return scores
