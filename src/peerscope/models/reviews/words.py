"""Score classes from the whole of a review's words, with no torch.

Each member is a ridge regression on one view of the text. It predicts the class as a number, which
uses the classes' order, or whether the class is borderline, which that number can't say. A logistic
regression on their out-of-fold outputs gives the chances.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
from sklearn.linear_model import Ridge

from peerscope.evaluation.metrics import Floats
from peerscope.evaluation.splits import Indices
from peerscope.models.reviews.bags import COLUMNS, Bags
from peerscope.models.reviews.dense import Dense
from peerscope.models.reviews.scorer import Scorer
from peerscope.models.reviews.settings import BEST, EMBEDDING, ENDING, WORDS, ReviewSettings

_LEAST_TEXTS = 4


@dataclass(frozen=True)
class Member:
    view: Literal["text", "ending", "title", "embedding"]
    longest_run: int
    target: Literal["level", "borderline"]
    penalty: float
    telling: bool = False
    """Weigh each run by how much it tells of the target, and not only by its rarity."""


_MEMBERS = {
    WORDS: (
        Member("text", 2, "level", 1, telling=True),
        Member("text", 2, "borderline", 2),
        Member("ending", 2, "level", 1),
    ),
    BEST: (
        Member("text", 3, "level", 1, telling=True),
        Member("text", 3, "borderline", 2, telling=True),
        Member("text", 3, "level", 1),
        Member("text", 3, "borderline", 2),
        Member("ending", 3, "level", 1, telling=True),
        Member("ending", 3, "borderline", 2, telling=True),
    ),
}
_OF_TITLES = (Member("title", 2, "level", 2), Member("title", 2, "borderline", 4))
_OF_EMBEDDINGS = (Member("embedding", 0, "level", 3), Member("embedding", 0, "borderline", 5))


class WordScorer(Scorer):
    def __init__(
        self, method: str, settings: ReviewSettings, classes: int, bags: Bags, embeds: bool
    ) -> None:
        super().__init__(method, settings, classes)
        members = _MEMBERS[method] + _OF_TITLES * settings.titles + _OF_EMBEDDINGS * embeds
        self._members = [member for member in members if member.target == "level" or classes > 2]
        self._bags = bags
        self._learnt: list[pd.DataFrame] = []
        """Of each member, by column: each inner fold's `weight` and `slope`; row -1 is the bias."""

    def fit(self, reviews: pd.DataFrame) -> Floats:
        levels, folds = reviews["score_class"].to_numpy(int), self.inner_folds(reviews)
        targets = {"level": levels, "borderline": (levels > 0) & (levels < self.classes - 1)}
        self._learnt, outputs, views = [], [], {}
        for member in self._members:
            if (view := (member.view, member.longest_run)) not in views:
                views = {view: _common(self._view(member, reviews))}
            learnt, held_out = _fit(member, *views[view], targets[member.target], folds)
            self._learnt.append(learnt)
            outputs.append(held_out)
        stacked = np.column_stack([*outputs, _lengths(reviews)])
        self._top = Dense.fit(stacked, levels, self.classes)
        chances = np.zeros((len(reviews), self.classes))
        for known, held in folds:
            top = Dense.fit(stacked[known], levels[known], self.classes)
            chances[held] = top.chances(stacked[held])
        return chances

    def chances(self, reviews: pd.DataFrame) -> Floats:
        """Each member answers with the mean of its inner folds' models."""
        outputs = []
        for member, learnt in zip(self._members, self._learnt, strict=True):
            inputs = self._view(member, reviews)[:, learnt.index[1:].to_numpy()]
            weights, slopes = (learnt.filter(like=name).to_numpy() for name in ("weight", "slope"))
            outputs.append(_outputs(inputs, weights[1:], slopes[1:], slopes[0]).mean(axis=1))
        return self._top.chances(np.column_stack([*outputs, _lengths(reviews)]))

    def save(self, folder: Path) -> None:
        for at, learnt in enumerate(self._learnt):
            learnt.to_parquet(folder / f"member-{at}.parquet")
        (folder / "top.json").write_text(self._top.model_dump_json())

    def load(self, folder: Path) -> None:
        files = (folder / f"member-{at}.parquet" for at in range(len(self._members)))
        self._learnt = list(map(pd.read_parquet, files))
        self._top = Dense.model_validate_json((folder / "top.json").read_bytes())

    def _view(self, member: Member, reviews: pd.DataFrame) -> Any:
        if member.view == "embedding":
            return np.array(list(reviews[EMBEDDING]), np.float32)
        texts = reviews["text"].str[-ENDING:] if member.view == "ending" else reviews[member.view]
        return self._bags.of(list(texts), member.longest_run)


def _common(inputs: Any) -> tuple[Any, Indices]:
    """Only the columns that enough of these training texts have, and which those are."""
    if isinstance(inputs, np.ndarray):
        return inputs, np.arange(inputs.shape[1])
    texts = np.bincount(inputs.indices, minlength=COLUMNS)
    texts[0] = _LEAST_TEXTS  # So that there is one.
    columns = np.flatnonzero(texts >= _LEAST_TEXTS)
    return inputs[:, columns], columns


def _fit(
    member: Member, inputs: Any, columns: Indices, target: Any, folds: list[tuple[Indices, Indices]]
) -> tuple[pd.DataFrame, Floats]:
    target, held_out = target.astype(np.float32), np.zeros(len(target))
    learnt: dict[str, Any] = {}
    for at, (known, held) in enumerate(folds):
        scaled, weights = inputs[known], np.ones(len(columns), np.float32)
        if member.view != "embedding":
            weights = _weights(scaled, target[known], member.telling)
            norms = np.sqrt(scaled @ weights**2) + 1e-9
            scaled.data = weights[scaled.indices] / np.repeat(norms, np.diff(scaled.indptr))
        ridge = Ridge(member.penalty, solver="sparse_cg", tol=0.02, copy_X=False)
        if np.ptp(target[known]):
            ridge.fit(scaled, target[known])
        else:
            ridge.coef_, ridge.intercept_ = 0 * weights, target[known][0]
        slopes, bias = ridge.coef_.astype(np.float32), np.float32(ridge.intercept_)
        held_out[held] = _outputs(inputs[held], weights, slopes, bias)
        learnt |= {f"weight_{at}": np.r_[bias * 0, weights], f"slope_{at}": np.r_[bias, slopes]}
    return pd.DataFrame(learnt, np.r_[-1, columns]), held_out


def _weights(bag: Any, target: Floats, telling: bool) -> Any:
    texts = np.bincount(bag.indices, minlength=bag.shape[1])
    weights = np.log((bag.shape[0] + 1) / (texts + 1)) + 1
    if telling:
        standard = (target - target.mean()) / (target.std() + 1e-9)
        shift = np.abs(bag.T @ standard) / (texts + 20)  # A rare run's mean is shrunk to none.
        weights = np.sqrt(weights * (shift + 0.02))
    return weights.astype(np.float32)


def _outputs(inputs: Any, weights: Any, slopes: Any, bias: Any) -> Any:
    norms = 1 if isinstance(inputs, np.ndarray) else np.sqrt(inputs @ weights**2) + 1e-9
    return inputs @ (weights * slopes) / norms + bias


def _lengths(reviews: pd.DataFrame) -> Floats:
    text = reviews["text"].str
    return np.asarray(np.log1p(np.column_stack([text.len(), text.count(r"\?")]).astype(float)))
