"""Predict score classes and decisions from reviews with a user's own features or classifier."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from peerscope.core.errors import NotEnoughDataError
from peerscope.evaluation.metrics import Floats
from peerscope.models.custom import KIND, FittedEstimator, UnsavedPredictor
from peerscope.models.reviews.model import ReviewModel

BUILT_IN = "built_in_"
"""The names of the columns that join the user's features start with this."""
Counter = Callable[[str], Mapping[str, int]]


def reads_texts(estimator: Any) -> bool:
    """Return whether an estimator has a step that turns texts into vectors of words."""
    return any(hasattr(step, "build_analyzer") for step in estimator.get_params().values())


class CustomReviewModel(UnsavedPredictor, ReviewModel):
    """One classifier predicts a review's score class, and a copy of it the paper's decision.

    The user's `estimator` reads texts, or else `features` and what `count` counts in each text.
    Without one, a logistic regression joins `features` to the log-probabilities of `built_in`. For
    the decision, a paper's texts are joined, and its numbers averaged.
    """

    def __init__(
        self, built_in: ReviewModel, estimator: Any, features: Sequence[str], count: Counter
    ) -> None:
        super().__init__(built_in.method, built_in.settings, built_in.classes)
        self._built_in = built_in if estimator is None else None
        self._features, self._count, self._estimator = list(features), count, estimator
        if estimator is None:
            steps = FunctionTransformer(np.arcsinh), StandardScaler()
            self._estimator = make_pipeline(*steps, LogisticRegression(max_iter=300))

    def fit(self, training: pd.DataFrame, *, fit_decisions: bool = True) -> Self:
        is_decided = training["label"].notna()
        if training["score_class"].nunique() < 2 or (
            fit_decisions and training["label"].nunique() < 2
        ):
            raise NotEnoughDataError("Fitting needs two score classes, and both decisions.")
        built_in = self._built_in
        chances = built_in.fit(training, fit_decisions=False).out_of_fold if built_in else None
        inputs, classes = self._inputs(training, chances), training["score_class"].astype(int)
        self.score_model = FittedEstimator(self._estimator, inputs, classes)
        if fit_decisions:
            papers = training["paper_id"][is_decided]
            labels = training["label"][is_decided].groupby(papers).first().astype(int)
            by_paper = _by_paper(inputs[is_decided], papers)
            self.decision_model = FittedEstimator(self._estimator, by_paper, labels)
        method = self.method if self._built_in else type(self._estimator).__name__
        self.card = self._build_card(KIND, method, training, self._features)
        return self

    def score_chances(self, inputs: pd.DataFrame) -> Floats:
        return self.score_model.predict_proba(self._test_inputs(inputs), self.classes)

    def predict(self, inputs: pd.DataFrame, probabilities: Floats | None = None) -> Floats:
        by_paper = _by_paper(self._test_inputs(inputs), inputs["paper_id"])
        acceptance = self.decision_model.predict_proba(by_paper, 2)[:, 1]
        return np.asarray(acceptance[by_paper.index.get_indexer(pd.Index(inputs["paper_id"]))])

    def count_truncated_tokens(self, inputs: pd.DataFrame) -> list[int]:
        return [0] * len(inputs)

    def _test_inputs(self, reviews: pd.DataFrame) -> Any:
        chances = self._built_in.score_chances(reviews) if self._built_in else None
        return self._inputs(reviews, chances)

    def _inputs(self, reviews: pd.DataFrame, chances: Floats | None) -> Any:
        texts = reviews["text"].astype("str")
        texts = reviews["title"] + "\n" + texts if self.settings.titles else texts
        if chances is not None:
            numbers = pd.DataFrame(np.log(chances.clip(1e-4)), reviews.index)
        elif reads_texts(self._estimator):
            return texts
        else:
            numbers = pd.DataFrame([dict(self._count(text)) for text in texts], reviews.index)
        return pd.concat([numbers.add_prefix(BUILT_IN), reviews[self._features]], axis=1)


def _by_paper(inputs: Any, papers: "pd.Series[str]") -> Any:
    return inputs.groupby(papers).agg("mean" if inputs.ndim == 2 else "\n\n".join)
