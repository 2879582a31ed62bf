"""These small classifiers combine the outputs of other models, and are saved as JSON."""

from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier

from peerscope.core.config import Config
from peerscope.evaluation.metrics import Floats
from peerscope.models.reviews.settings import Padding

Aggregation = Padding | Literal["pooled"]
_MAX_REVIEWS, _HIDDEN_UNITS = 6, 16


class DenseClassifier(Config):
    """It standardises its inputs, and applies dense layers with ReLU between them and a softmax."""

    centre: list[float]
    scale: list[float]
    layers: list[tuple[list[list[float]], list[float]]]
    seen: list[int]
    """The train set had these classes. Any other class gets the probability 0."""
    classes: int

    @classmethod
    def fit(cls, inputs: Floats, labels: Any, classes: int, mlp_seed: int | None = None) -> Self:
        """Fit a logistic regression, or with `mlp_seed` a perceptron with one hidden layer."""
        centre, scale, seen = inputs.mean(0), inputs.std(0) + 1e-6, np.unique(labels)
        scaled, layers = (inputs - centre) / scale, [(np.zeros((len(centre), 1)), np.zeros(1))]
        if len(seen) > 1 and mlp_seed is None:
            linear = LogisticRegression(solver="newton-cholesky").fit(scaled, labels)
            layers = [(linear.coef_.T, linear.intercept_)]
        elif len(seen) > 1:
            mlp = MLPClassifier((_HIDDEN_UNITS,), solver="lbfgs", alpha=30, tol=1e-3, max_iter=2000)
            mlp.set_params(random_state=mlp_seed).fit(scaled, labels)
            layers = list(zip(mlp.coefs_, mlp.intercepts_, strict=True))
        return cls(
            centre=centre.tolist(),
            scale=scale.tolist(),
            layers=[(weights.tolist(), bias.tolist()) for weights, bias in layers],
            seen=seen.astype(int).tolist(),
            classes=classes,
        )

    def predict_proba(self, inputs: Floats) -> Floats:
        values = (inputs - np.array(self.centre)) / np.array(self.scale)
        for depth, (weights, bias) in enumerate(self.layers):
            values = (np.maximum(values, 0) if depth else values) @ np.array(weights) + bias
        if len(self.seen) == 2:
            values = np.column_stack([np.zeros(len(values)), values])
        probabilities = np.zeros((len(inputs), self.classes))
        probabilities[:, self.seen] = softmax(values, axis=1)
        return probabilities


class DecisionModel(Config):
    """It predicts a paper's decision from its reviews' class probabilities, never from ratings."""

    form: Aggregation
    """`pooled` fits a logistic regression on the reviews' mean probabilities and their lowest and
    highest expected class. Any other value fits an MLP on six reviews, padded in that way."""
    dense: DenseClassifier

    @classmethod
    def fit(
        cls, reviews: pd.DataFrame, probabilities: Floats, form: Aggregation, seed: int
    ) -> Self:
        """Fit on the reviews that have both probabilities and a `label`."""
        usable = ~np.isnan(probabilities[:, 0]) & reviews["label"].notna().to_numpy()
        papers, _ = reviews["paper_id"][usable].factorize()
        labels = reviews["label"][usable].groupby(papers).first().to_numpy(int)
        inputs = _aggregate(papers, probabilities[usable], form)
        dense = DenseClassifier.fit(inputs, labels, 2, None if form == "pooled" else seed)
        return cls(form=form, dense=dense)

    def predict_decisions(self, reviews: pd.DataFrame, probabilities: Floats) -> Floats:
        """Return, for each review, the probability that its paper is accepted."""
        papers, _ = reviews["paper_id"].factorize()
        inputs = _aggregate(papers, probabilities, self.form)
        return self.dense.predict_proba(inputs)[:, 1].take(papers)


def pad_reviews(rows: Floats, padding: Padding) -> Floats:
    """Pad one paper's rows to six. With more, the sixth is the mean of all after the fifth."""
    if len(rows) > _MAX_REVIEWS:
        rows = np.vstack([rows[: _MAX_REVIEWS - 1], rows[_MAX_REVIEWS - 1 :].mean(0)])
    filler = {"average": rows.mean(0), "half": 0.5, "zero": 0.0}[padding]
    return np.vstack([rows, np.zeros((_MAX_REVIEWS - len(rows), rows.shape[1])) + filler])


def _aggregate(papers: np.ndarray, probabilities: Floats, form: Aggregation) -> Floats:
    """Return one row of inputs for each paper. `papers` numbers each review's paper."""
    if form != "pooled":
        idx = pd.Series(papers).groupby(papers).indices
        return np.array([pad_reviews(probabilities[idx[i]], form).ravel() for i in range(len(idx))])
    expected_class = pd.Series(probabilities @ np.arange(probabilities.shape[1])).groupby(papers)
    means = pd.DataFrame(probabilities).groupby(papers).mean()
    return np.column_stack([means, expected_class.min(), expected_class.max()])
