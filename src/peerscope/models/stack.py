"""A stack predicts acceptance by blending linear models of features, a text and an embedding."""

import copy
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import orjson
import pandas as pd
from scipy.special import expit
from sklearn.linear_model import LogisticRegression, Ridge

from peerscope.core.errors import NotEnoughDataError
from peerscope.evaluation.metrics import Floats
from peerscope.models import encodings
from peerscope.models.encodings import Encoding, Params
from peerscope.models.ngrams import NgramCache
from peerscope.models.predictor import Card, Predictor
from peerscope.models.specs import TEXTS, WORDS, embedding_column
from peerscope.models.targets import (
    STANDARD_RATING,
    centre_by_venue,
    fit_calibration,
    rating_details,
    rating_target,
)
from peerscope.models.training import (
    build_card,
    folds_by_year,
    mean_auc,
    one_thread,
    out_of_fold_scores,
    require_inputs,
)

KIND = "stack"
_FILE = "model.json"
_TOP_TERMS = 12
_MIN_WEIGHT = 1e-3
"""No weight is below this, so a sole member that failed validation still ranks the papers."""


class Stack(Predictor):
    """A stack is an ensemble with one member for each kind of input that it is given.

    A member is a ridge regression on the papers' mean ratings, or for the method `words` a logistic
    regression on their decisions. Cross-validation chooses its penalty. The members' out-of-fold
    scores are used to fit non-negative weights, and to calibrate the weighted sum to a probability
    of acceptance. With `predicts_rating`, that sum is the prediction of `STANDARD_RATING`.
    """

    out_of_fold: Floats
    """`fit` sets these predictions of the train set, as log-odds or as ratings."""

    def __init__(
        self,
        method: str,
        inputs: Sequence[str],
        seed: int = 0,
        ngrams: NgramCache | None = None,
        *,
        predicts_rating: bool = False,
    ) -> None:
        self._method, self._inputs, self._seed = method, tuple(inputs), seed
        self._ngrams, self._predicts_rating = ngrams or NgramCache(), predicts_rating
        self._encodings: dict[str, Encoding] = {}
        self._members: dict[str, Params] = {}
        self._intercept = 0.0

    def fit(self, training: pd.DataFrame) -> Self:
        used = [name for name in self._inputs if training[name].notna().any()]
        self._encodings = self._build_encodings(used, single_words=self._method == WORDS)
        labels, splits = training["label"].to_numpy(int), folds_by_year(training, self._seed)
        target, self._members = self._target(training), {}
        scores = np.zeros((len(labels), len(self._encodings)))
        with one_thread():
            for i, (name, encoding) in enumerate(self._encodings.items()):
                matrix = encoding.transform(training, params := encoding.fit_params(training))
                if not matrix.shape[1]:
                    raise NotEnoughDataError("The training texts have no words in common.")
                validate = partial(out_of_fold_scores, matrix, target, splits, predict=_score)
                trials = {p: validate(partial(self._fit_linear, p)) for p in encoding.penalties}
                aucs = {p: mean_auc(labels, trial, splits) for p, trial in trials.items()}
                merits = self._negative_errors(trials, training) if self._predicts_rating else aucs
                penalty = max(merits, key=merits.__getitem__)
                scores[:, i] = trials[penalty]
                self._members[name] = params | self._fit_linear(penalty, matrix, target)
                self._members[name] |= {"penalty": penalty, "validation_auc": aucs[penalty]}
                if isinstance(encoding, encodings.NgramEncoding):
                    encoding.name_top_terms(training, self._members[name], _TOP_TERMS)
        centred = np.column_stack([centre_by_venue(member, training) for member in scores.T])
        ratings = target if self._predicts_rating else rating_target(training)
        blend = Ridge(1.0, positive=True).fit(centred, ratings)
        weights = np.maximum(blend.coef_, _MIN_WEIGHT)
        if self._predicts_rating:
            offset = training[STANDARD_RATING].mean() - np.mean(scores @ weights)
            self._intercept, slope = float(offset), 1.0
        else:
            self._intercept, slope = fit_calibration(scores @ weights, training)
        self.out_of_fold = self._intercept + slope * scores @ weights
        for member, weight in zip(self._members.values(), slope * weights, strict=True):
            member["weight"] = float(weight)
        details = {"seed": self._seed, "validation_auc": mean_auc(labels, scores @ weights, splits)}
        details |= rating_details(training, self._predicts_rating)
        self.card = build_card(KIND, self._method, used, training, **details)
        return self

    def fit_copy(self, training: pd.DataFrame) -> Self:
        clone, target = copy.copy(self), self._target(training)
        clone._members = {}
        with one_thread():
            for name, encoding in self._encodings.items():
                matrix = encoding.transform(training, params := encoding.fit_params(training))
                linear = self._fit_linear(self._members[name]["penalty"], matrix, target)
                clone._members[name] = self._members[name] | params | linear
        return clone

    def predict(self, inputs: pd.DataFrame) -> Floats:
        require_inputs(self.card, inputs)
        logits = np.full(len(inputs), self._intercept)
        for name, member in self._members.items() if len(inputs) else ():
            matrix = self._encodings[name].transform(inputs, member)
            logits += member["weight"] * _score(member, matrix)
        return logits if self._predicts_rating else np.asarray(expit(logits))

    def explanation(self) -> dict[str, pd.DataFrame]:
        members, terms = [], []
        for name, member in self._members.items():
            members.append((name, member["validation_auc"], member["weight"]))
            slopes: Any = member.get("named_slopes", member["slopes"])
            ranked = sorted(zip(slopes, member["names"], strict=False), reverse=True)
            top = dict.fromkeys([*ranked[:_TOP_TERMS], *ranked[-_TOP_TERMS:]])
            terms += [(name, term, slope) for slope, term in top]
        return {
            "members": pd.DataFrame(members, columns=["member", "validation_auc", "weight"]),
            "terms": pd.DataFrame(terms, columns=["member", "term", "slope"]),
        }

    def _write_params(self, folder: Path) -> None:
        content = {"intercept": self._intercept, "members": self._members}
        (folder / _FILE).write_bytes(orjson.dumps(content))

    @classmethod
    def _read_params(cls, folder: Path, card: Card) -> Self:
        seed = card.details.get("seed", 0)
        model = cls(card.method, card.inputs, seed, predicts_rating=card.predicts_rating)
        content = orjson.loads((folder / _FILE).read_bytes())
        model._intercept, members = content["intercept"], content["members"]
        model._encodings = model._build_encodings(card.inputs, single_words="words" in members)
        model._members = {name: members[name] for name in model._encodings}
        return model

    def _build_encodings(self, inputs: Sequence[str], single_words: bool) -> dict[str, Encoding]:
        texts = [name for name in inputs if name in TEXTS]
        vectors = [name for name in inputs if name in map(embedding_column, TEXTS)]
        numbers = [name for name in inputs if name not in texts + vectors]
        by_member: dict[str, Encoding] = {"numbers": encodings.NumberEncoding(numbers)}
        if single_words:
            by_member["words"] = encodings.WordEncoding(texts)
        else:
            by_member["phrases"] = encodings.NgramEncoding(texts, self._ngrams)
        by_member["embedding"] = encodings.EmbeddingEncoding(vectors)
        return {name: encoding for name, encoding in by_member.items() if encoding.columns}

    def _target(self, training: pd.DataFrame) -> Floats:
        if self._predicts_rating:
            return centre_by_venue(training[STANDARD_RATING].to_numpy(float), training)
        if self._method == WORDS:
            return training["label"].to_numpy(float)
        return rating_target(training)

    def _negative_errors(
        self, trials: dict[float, Floats], training: pd.DataFrame
    ) -> dict[float, float]:
        """Return minus the mean squared error within venues, of each penalty's predictions."""
        target = self._target(training)
        return {p: -float(np.var(centre_by_venue(t - target, training))) for p, t in trials.items()}

    def _fit_linear(self, penalty: float, matrix: Any, target: Floats) -> Params:
        if self._method == WORDS:
            model = LogisticRegression(C=1 / penalty, max_iter=1000).fit(matrix, target)
        else:
            model = Ridge(penalty, tol=1e-2).fit(matrix, target)
        slopes, intercept = np.ravel(model.coef_).astype(float), np.ravel(model.intercept_)[0]
        return {"slopes": slopes.round(7).tolist(), "intercept": float(intercept)}


def _score(member: Params, matrix: Any) -> Any:
    return matrix @ np.array(member["slopes"]) + member["intercept"]
