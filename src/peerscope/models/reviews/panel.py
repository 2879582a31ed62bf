"""A paper's decision from the chances of its reviews' score classes. It never sees a rating."""

from typing import Literal, Self

import numpy as np
import pandas as pd

from peerscope.core.config import Config
from peerscope.evaluation.metrics import Floats
from peerscope.models.reviews.dense import Dense
from peerscope.models.reviews.settings import Padding

SEATS = 6
Form = Padding | Literal["pooled"]


class Panel(Config):
    form: Form
    """`pooled` is a logistic regression on their mean and range; a padding, an MLP on all six."""
    dense: Dense

    @classmethod
    def fit(cls, reviews: pd.DataFrame, chances: Floats, form: Form, seed: int) -> Self:
        """From the rows that have both chances and a `label`."""
        usable = ~np.isnan(chances[:, 0]) & reviews["label"].notna().to_numpy()
        papers, _ = reviews["paper_id"][usable].factorize()
        labels = reviews["label"][usable].groupby(papers).first().to_numpy(int)
        inputs = _inputs(papers, chances[usable], form)
        return cls(
            form=form, dense=Dense.fit(inputs, labels, 2, None if form == "pooled" else seed)
        )

    def decide(self, reviews: pd.DataFrame, chances: Floats) -> Floats:
        """For each review, its paper's chance of acceptance."""
        papers, _ = reviews["paper_id"].factorize()
        return self.dense.chances(_inputs(papers, chances, self.form))[:, 1].take(papers)


def seated(chances: Floats, padding: Padding) -> Floats:
    """One paper's vectors as six. With more, the sixth is the mean of all after the fifth."""
    if len(chances) > SEATS:
        chances = np.vstack([chances[: SEATS - 1], chances[SEATS - 1 :].mean(0)])
    filler = {"average": chances.mean(0), "half": 0.5, "zero": 0.0}[padding]
    return np.vstack([chances, np.zeros((SEATS - len(chances), chances.shape[1])) + filler])


def _inputs(papers: np.ndarray, chances: Floats, form: Form) -> Floats:
    if form != "pooled":
        rows = pd.Series(papers).groupby(papers).indices
        return np.array([seated(chances[rows[at]], form).ravel() for at in range(len(rows))])
    levels = pd.Series(chances @ np.arange(chances.shape[1])).groupby(papers)
    means = pd.DataFrame(chances).groupby(papers).mean()
    return np.column_stack([means, levels.min(), levels.max()])
