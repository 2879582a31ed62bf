"""Our own entries for each task: a simple rule, and the kind of model that its study uses.

Each is fitted on the train split alone, and never sees a test label.
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import pandas as pd

from peerscope.benchmark.dataset import TaskData
from peerscope.core import progress
from peerscope.core.cache import StageCache
from peerscope.core.digests import fingerprint
from peerscope.evaluation.metrics import Floats
from peerscope.features.rebuttal_counts import count_rebuttal
from peerscope.models.reviews.model import ReviewModel
from peerscope.models.reviews.settings import ReviewSettings
from peerscope.models.rise import INPUTS
from peerscope.models.rise.model import RiseModel
from peerscope.models.specs import MODELS, RIDGE, WORDS
from peerscope.models.stack import Stack

VERSION = 1
"""Increment it when the same rows and the same models would give other scores."""
Baseline = Callable[[pd.DataFrame, pd.DataFrame], Floats]
"""A `Baseline` fits on the train split, and returns its scores for the test split."""


def baseline_scores(data: TaskData) -> dict[str, Floats]:
    """Return each baseline's scores for the test split, from the cache where possible."""
    cache = StageCache(data.corpus.workspace, "baselines", VERSION)
    train = data.train.assign(phase=data.task.phase)
    test = data.test.drop(columns=["label", "score_class", "score_classes"], errors="ignore")
    key = fingerprint([data.content, [spec.version for spec in MODELS]])

    def fit(name: str, baseline: Baseline) -> object:
        progress.say(f"Fitting the baseline '{name}', which is then cached")
        return baseline(train, test).tolist()

    return {
        name: np.array(cache.get_or_compute(f"{key}-{name}", partial(fit, name, baseline)))
        for name, baseline in _BASELINES[data.task.name].items()
    }


def _length(column: str, train: pd.DataFrame, test: pd.DataFrame) -> Floats:
    """Rank by the number of words, in the direction that the train split favours."""

    def count_words(value: str | list[dict[str, str]]) -> float:
        texts = [value] if isinstance(value, str) else [review["text"] for review in value]
        return sum(len(text.split()) for text in texts) / len(texts)

    centred = train["label"] - train.groupby("venue")["label"].transform("mean")
    direction = 1 if train[column].map(count_words) @ centred >= 0 else -1
    return np.array([direction * count_words(value) for value in test[column]])


def _ridge(column: str, train: pd.DataFrame, test: pd.DataFrame) -> Floats:
    names = {"text": "body"}  # The acceptance study has this name for a paper's text.
    model = Stack(RIDGE, [names.get(column, column)]).fit(train.rename(columns=names))
    return model.predict(test.rename(columns=names))


def _expected_class(train: pd.DataFrame, test: pd.DataFrame) -> Floats:
    model = ReviewModel(WORDS, ReviewSettings())
    chances = model.fit(train.assign(label=np.nan), fit_decisions=False).score_chances(test)
    return chances @ np.arange(chances.shape[1], dtype=float)


def _decision(train: pd.DataFrame, test: pd.DataFrame) -> Floats:
    """This model also learns from the train reviews' ratings, as `review-rating` exports them."""

    def one_row_per_review(papers: pd.DataFrame) -> pd.DataFrame:
        rows = papers.explode("reviews", ignore_index=True)
        return rows.join(pd.DataFrame(list(rows["reviews"])))

    classes = np.concatenate(list(train["score_classes"]))
    model = ReviewModel(WORDS, ReviewSettings())
    model.fit(one_row_per_review(train).assign(score_class=classes))
    reviews = one_row_per_review(test)
    chances = pd.Series(model.predict(reviews)).groupby(reviews["id"]).first()
    return np.asarray(chances.loc[test["id"]], float)


def _rise(groups: Sequence[str], train: pd.DataFrame, test: pd.DataFrame) -> Floats:
    if "rebuttal" in groups:
        train, test = (
            rows.join(pd.DataFrame(map(count_rebuttal, rows["rebuttal"])).add_prefix("n_"))
            for rows in (train, test)
        )
    return RiseModel([name for group in groups for name in INPUTS[group]]).fit(train).predict(test)


_BASELINES: dict[str, dict[str, Baseline]] = {
    "acceptance-text": {"length": partial(_length, "text"), "ridge": partial(_ridge, "text")},
    "acceptance-abstract": {
        "length": partial(_length, "abstract"),
        "ridge": partial(_ridge, "abstract"),
    },
    "review-rating": {"length": partial(_length, "text"), "words": _expected_class},
    "review-decision": {"length": partial(_length, "reviews"), "words": _decision},
    "rating-rise": {
        "ratings": partial(_rise, ["ratings"]),
        "rebuttal": partial(_rise, ["ratings", "rebuttal"]),
    },
}
