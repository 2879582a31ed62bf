"""Small classifiers of scikit-learn as plain numbers, which JSON can hold."""

from typing import Any, Self

import numpy as np
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier

from peerscope.core.config import Config
from peerscope.evaluation.metrics import Floats

_HIDDEN_UNITS = 16


class Dense(Config):
    """Standardised inputs, layers with ReLU between them, and a softmax."""

    centre: list[float]
    scale: list[float]
    layers: list[tuple[list[list[float]], list[float]]]
    seen: list[int]
    """The classes that training had. Any other gets no chance."""
    classes: int

    @classmethod
    def fit(cls, inputs: Floats, labels: Any, classes: int, hidden_seed: int | None = None) -> Self:
        """A logistic regression; with `hidden_seed`, a perceptron with one hidden layer."""
        centre, scale, seen = inputs.mean(0), inputs.std(0) + 1e-6, np.unique(labels)
        standard, layers = (inputs - centre) / scale, [(np.zeros((len(centre), 1)), np.zeros(1))]
        if len(seen) > 1 and hidden_seed is None:
            linear = LogisticRegression(max_iter=300).fit(standard, labels)
            layers = [(linear.coef_.T, linear.intercept_)]
        elif len(seen) > 1:
            deep = MLPClassifier(
                (_HIDDEN_UNITS,),
                solver="lbfgs",
                alpha=30,
                tol=1e-3,
                max_iter=2000,
                random_state=hidden_seed,
            ).fit(standard, labels)
            layers = list(zip(deep.coefs_, deep.intercepts_, strict=True))
        return cls(
            centre=centre.tolist(),
            scale=scale.tolist(),
            layers=[(weights.tolist(), bias.tolist()) for weights, bias in layers],
            seen=seen.astype(int).tolist(),
            classes=classes,
        )

    def chances(self, inputs: Floats) -> Floats:
        values = (inputs - np.array(self.centre)) / np.array(self.scale)
        for at, (weights, bias) in enumerate(self.layers):
            values = (np.maximum(values, 0) if at else values) @ np.array(weights) + bias
        if len(self.seen) == 2:
            values = np.column_stack([np.zeros(len(values)), values])
        chances = np.zeros((len(inputs), self.classes))
        chances[:, self.seen] = softmax(values, axis=1)
        return chances
