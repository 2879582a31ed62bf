"""Score classes from the whole of a review's words, with no torch.

Each member is a ridge regression on one view of the text. It predicts the class as a
number, which uses the classes' order, or whether the class is borderline, which that number can't
say. A logistic regression on their out-of-fold outputs gives the chances. Reviews that have
strengths and weaknesses apart get further members, and a logistic regression of their own.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.linear_model import Ridge

from peerscope.corpus.review_fields import REVIEW_PARTS
from peerscope.evaluation.cross_validation import Indices
from peerscope.evaluation.metrics import Floats
from peerscope.models.ngrams import Bags
from peerscope.models.reviews.dense import Dense
from peerscope.models.reviews.excerpts import EXCERPTS
from peerscope.models.reviews.scorer import Scorer
from peerscope.models.reviews.settings import EMBEDDING, ReviewSettings
from peerscope.models.specs import BEST, WORDS
from peerscope.models.training import Folds

_LEAST_TEXTS = 4
_LEAST_PAPERS_WITH_PARTS = 50
_LENGTHS = 2


@dataclass(frozen=True)
class Member:
    view: str
    """It is a column of the reviews, one of the `EXCERPTS`, `embedding`, or all four `parts`."""
    longest_run: int
    target: Literal["level", "borderline"]
    penalty: float
    weighting: Literal["rarity", "telling", "none"] = "rarity"
    """`telling` weighs each run by how much it tells of the target, as well as by its rarity."""


_MEMBERS = {
    WORDS: (
        Member("text", 2, "level", 1, "telling"),
        Member("text", 2, "borderline", 2),
        Member("ending", 2, "level", 1),
    ),
    BEST: (
        Member("text", 3, "level", 1, "telling"),
        Member("text", 3, "borderline", 2, "telling"),
        Member("text", 3, "level", 1),
        Member("text", 3, "borderline", 2),
        Member("ending", 3, "level", 1, "telling"),
        Member("ending", 3, "borderline", 2, "telling"),
    ),
}
_OF_TITLES = (Member("title", 2, "level", 2), Member("title", 2, "borderline", 4))
_OF_EMBEDDINGS = (Member("embedding", 0, "level", 3), Member("embedding", 0, "borderline", 5))
_OF_EXCERPTS = {
    WORDS: tuple(Member(view, 2, "level", 1, "telling") for view in ("verdict", "opinion")),
    BEST: tuple(
        Member(view, 3, "level", 1, "telling")
        for view in ("verdict", "opinion", "openings", "middle")
    ),
}
_OF_PARTS = {
    method: (
        Member("parts", longest_run, "level", 1),
        *(Member(part, longest_run, "level", 2.5, "none") for part in REVIEW_PARTS),
    )
    for method, longest_run in ((WORDS, 2), (BEST, 3))
}


class WordScorer(Scorer):
    def __init__(
        self, method: str, settings: ReviewSettings, classes: int, bags: Bags, embeds: bool
    ) -> None:
        super().__init__(method, settings, classes)
        members = _MEMBERS[method] + _OF_TITLES * settings.titles + _OF_EMBEDDINGS * embeds
        members += _OF_EXCERPTS[method]
        self._members = [member for member in members if member.target == "level" or classes > 2]
        self._bags = bags
        self._learnt: list[pd.DataFrame] = []
        """Of each member, by column: each inner fold's `weight` and `slope`; row -1 is the bias."""
        self._learnt_of_parts: list[pd.DataFrame] = []
        self._top_with_parts: Dense | None = None

    def fit(self, reviews: pd.DataFrame) -> Floats:
        folds = self.inner_folds(reviews)
        self._learnt, outputs = self._fit_members(self._members, reviews, folds)
        stacked = np.column_stack([*outputs, _lengths(reviews)])
        self._top, chances = self._fit_top(stacked, reviews, folds)
        rows = _having_parts(reviews)
        if reviews["group"].iloc[rows].nunique() >= _LEAST_PAPERS_WITH_PARTS:
            parted, members = reviews.iloc[rows], _OF_PARTS[self.method]
            folds = self.inner_folds(parted)
            self._learnt_of_parts, outputs = self._fit_members(members, parted, folds)
            stacked = np.column_stack([stacked[rows], *outputs, _part_lengths(parted)])
            self._top_with_parts, chances[rows] = self._fit_top(stacked, parted, folds)
        return chances

    def chances(self, reviews: pd.DataFrame) -> Floats:
        outputs = self._predict_members(self._members, self._learnt, reviews)
        stacked = np.column_stack([*outputs, _lengths(reviews)])
        chances, rows = self._top.chances(stacked), _having_parts(reviews)
        if self._top_with_parts and len(rows):
            parted = reviews.iloc[rows]
            outputs = self._predict_members(_OF_PARTS[self.method], self._learnt_of_parts, parted)
            stacked = np.column_stack([stacked[rows], *outputs, _part_lengths(parted)])
            chances[rows] = self._top_with_parts.chances(stacked)
        return chances

    def save(self, folder: Path) -> None:
        for at, learnt in enumerate([*self._learnt, *self._learnt_of_parts]):
            learnt.to_parquet(folder / f"member-{at}.parquet")
        (folder / "top.json").write_text(self._top.model_dump_json())
        if self._top_with_parts:
            (folder / "top-with-parts.json").write_text(self._top_with_parts.model_dump_json())

    def load(self, folder: Path) -> None:
        """A saved model has as many of the members, from the first on, as its top has inputs."""
        self._top = Dense.model_validate_json((folder / "top.json").read_bytes())
        self._members = self._members[: len(self._top.centre) - _LENGTHS]
        count = total = len(self._members)
        if (path := folder / "top-with-parts.json").exists():
            self._top_with_parts = Dense.model_validate_json(path.read_bytes())
            total += len(_OF_PARTS[self.method])
        learnt = [pd.read_parquet(folder / f"member-{at}.parquet") for at in range(total)]
        self._learnt, self._learnt_of_parts = learnt[:count], learnt[count:]

    def _fit_members(
        self, members: Sequence[Member], reviews: pd.DataFrame, folds: Folds
    ) -> tuple[list[pd.DataFrame], list[Floats]]:
        """Return what each member has learnt, and its out-of-fold outputs."""
        levels = reviews["score_class"].to_numpy(int)
        targets = {"level": levels, "borderline": (levels > 0) & (levels < self.classes - 1)}
        fitted, views = [], {}
        for member in members:
            if (view := (member.view, member.longest_run)) not in views:
                views = {view: _common(self._view(member, reviews))}
            fitted.append(_fit(member, *views[view], targets[member.target], folds))
        return [learnt for learnt, _ in fitted], [outputs for _, outputs in fitted]

    def _fit_top(
        self, stacked: Floats, reviews: pd.DataFrame, folds: Folds
    ) -> tuple[Dense, Floats]:
        """Return the regression over the members, and its out-of-fold chances."""
        levels = reviews["score_class"].to_numpy(int)
        chances = np.zeros((len(reviews), self.classes))
        for known, held in folds:
            top = Dense.fit(stacked[known], levels[known], self.classes)
            chances[held] = top.chances(stacked[held])
        return Dense.fit(stacked, levels, self.classes), chances

    def _predict_members(
        self, members: Sequence[Member], learnt: Sequence[pd.DataFrame], reviews: pd.DataFrame
    ) -> list[Floats]:
        """Each member answers with the mean of its inner folds' models."""
        outputs = []
        for member, table in zip(members, learnt, strict=True):
            inputs = self._view(member, reviews)[:, table.index[1:].to_numpy()]
            weights, slopes = (table.filter(like=name).to_numpy() for name in ("weight", "slope"))
            outputs.append(_outputs(inputs, weights[1:], slopes[1:], slopes[0]).mean(axis=1))
        return outputs

    def _view(self, member: Member, reviews: pd.DataFrame) -> Any:
        if member.view == "embedding":
            return np.array(list(reviews[EMBEDDING]), np.float32)
        if member.view == "parts":
            apart = (replace(member, view=part) for part in REVIEW_PARTS)
            return sparse.hstack([self._view(one, reviews) for one in apart], format="csr")
        if excerpt := EXCERPTS.get(member.view):
            return self._bags.of(list(reviews["text"]), member.longest_run, excerpt=excerpt)
        return self._bags.of(list(_column(reviews, member.view)), member.longest_run)


def _column(reviews: pd.DataFrame, name: str) -> "pd.Series[str]":
    """A review's parts are optional."""
    return reviews[name].fillna("") if name in reviews else pd.Series("", reviews.index)


def _having_parts(reviews: pd.DataFrame) -> Indices:
    strengths, weaknesses = (_column(reviews, part) != "" for part in ("strengths", "weaknesses"))
    return np.flatnonzero(strengths & weaknesses)


def _part_lengths(reviews: pd.DataFrame) -> Floats:
    """Return the logarithms of each part's characters and lines."""
    parts = [_column(reviews, part).str for part in REVIEW_PARTS]
    counts = [*(part.len() for part in parts), *(part.count("\n") for part in parts)]
    return np.asarray(np.log1p(np.column_stack(counts).astype(float)))


def _common(inputs: Any) -> tuple[Any, Indices]:
    """Only the columns that enough of these training texts have, and which those are."""
    if isinstance(inputs, np.ndarray):
        return inputs, np.arange(inputs.shape[1])
    texts = np.bincount(inputs.indices, minlength=inputs.shape[1])
    texts[0] = _LEAST_TEXTS  # So that there is one.
    columns = np.flatnonzero(texts >= _LEAST_TEXTS)
    return inputs[:, columns], columns


def _fit(
    member: Member, inputs: Any, columns: Indices, target: Any, folds: Folds
) -> tuple[pd.DataFrame, Floats]:
    target, held_out = target.astype(np.float32), np.zeros(len(target))
    learnt: dict[str, Any] = {}
    for at, (known, held) in enumerate(folds):
        scaled, weights = inputs[known], np.ones(len(columns), np.float32)
        if member.view != "embedding":
            weights = _weights(scaled, target[known], member.weighting)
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


def _weights(bag: Any, target: Floats, weighting: str) -> Any:
    if weighting == "none":
        return np.ones(bag.shape[1], np.float32)
    texts = np.bincount(bag.indices, minlength=bag.shape[1])
    weights = np.log((bag.shape[0] + 1) / (texts + 1)) + 1
    if weighting == "telling":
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
