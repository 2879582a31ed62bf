"""A stacked ensemble predicts a review's score class from its n-grams, without torch.

Each member is a ridge regression on one view of the text, such as its ending. It predicts either
the class (a binned rating) as an ordinal number, or whether the class is borderline, which that
number can't express. The head, a logistic regression on their out-of-fold outputs, gives the
probabilities. Reviews with parts (separate strengths and weaknesses) get extra members and a head.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from operator import attrgetter, methodcaller
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
from sklearn.linear_model import Ridge

from peerscope.core.stored_texts import count_in
from peerscope.corpus.review_fields import REVIEW_PARTS
from peerscope.evaluation.cross_validation import Indices, Splits
from peerscope.evaluation.metrics import Floats
from peerscope.models.ngrams import BlockMatrix, NgramCache
from peerscope.models.reviews.classifiers import DenseClassifier
from peerscope.models.reviews.passages import OPINION, SENTENCE_END, VERDICT, get_texts
from peerscope.models.reviews.scorer import ReviewScorer
from peerscope.models.reviews.settings import EMBEDDING, ENDING, ReviewSettings
from peerscope.models.sparse_ridge import fit_ridges, score_rows
from peerscope.models.specs import BEST, WORDS

_MIN_DOCUMENT_FREQUENCY, _MIN_PAPERS_WITH_PARTS, _LENGTH_FEATURES = 4, 50, 2
_TOLERANCE = 0.05
"""Stopping this early takes about five steps, and validates better than the exact solution."""
_count_questions, _count_lines = methodcaller("count", "?"), methodcaller("count", "\n")
_FIRST_WORDS, _AFTER_THE_SUMMARY = 4, slice(400, 1200)


def _sentence_openings(text: str) -> str:
    openings = (sentence.split()[:_FIRST_WORDS] for sentence in SENTENCE_END.split(text))
    return " ! ".join(map(" ".join, openings))


_EXCERPTS: dict[str, Callable[[str], str]] = {
    "ending": lambda text: text[-ENDING:],
    "verdict": lambda text: " ".join(filter(VERDICT.search, SENTENCE_END.split(text.lower()))),
    "opinion": lambda text: " ".join(filter(OPINION.search, SENTENCE_END.split(text.lower()))),
    "openings": _sentence_openings,
    "middle": lambda text: text[_AFTER_THE_SUMMARY],
}


@dataclass(frozen=True)
class RidgeMember:
    """It specifies one member of the ensemble, which reads n-grams of up to `max_n` words."""

    view: str
    """The view is a review column, one of `_EXCERPTS`, `embedding`, or `parts` for all four."""
    max_n: int
    target: Literal["ordinal", "borderline"]
    penalty: float
    weighting: Literal["idf", "supervised", "none"] = "idf"
    """`supervised` weighs an n-gram by its association with the target, as well as by its IDF."""


_MEMBERS = {
    WORDS: (
        RidgeMember("text", 2, "ordinal", 1, "supervised"),
        RidgeMember("text", 2, "borderline", 2),
        RidgeMember("ending", 2, "ordinal", 1),
    ),
    BEST: (
        RidgeMember("text", 3, "ordinal", 1, "supervised"),
        RidgeMember("text", 3, "borderline", 2, "supervised"),
        RidgeMember("text", 3, "ordinal", 1),
        RidgeMember("text", 3, "borderline", 2),
        RidgeMember("ending", 3, "ordinal", 1, "supervised"),
        RidgeMember("ending", 3, "borderline", 2, "supervised"),
    ),
}
_TITLE_MEMBERS = (RidgeMember("title", 2, "ordinal", 2), RidgeMember("title", 2, "borderline", 4))
_EMBEDDING_MEMBERS = (
    RidgeMember("embedding", 0, "ordinal", 3),
    RidgeMember("embedding", 0, "borderline", 5),
)
_EXCERPT_VIEWS = {WORDS: ("verdict", "opinion"), BEST: ("verdict", "opinion", "openings", "middle")}
_MAX_N = {WORDS: 2, BEST: 3}


class WordScorer(ReviewScorer):
    """It keeps each member's parameters in a table, with a row for each column of its inputs.

    The table has a `weight` and a `slope` from each inner fold. Row -1 holds the intercepts.
    """

    def __init__(
        self, method: str, settings: ReviewSettings, classes: int, ngrams: NgramCache, embeds: bool
    ) -> None:
        super().__init__(method, settings, classes)
        members, max_n, views = list(_MEMBERS[method]), _MAX_N[method], _EXCERPT_VIEWS[method]
        members += _TITLE_MEMBERS if settings.titles else ()
        members += _EMBEDDING_MEMBERS if embeds else ()
        members += [RidgeMember(view, max_n, "ordinal", 1, "supervised") for view in views]
        self._members = [member for member in members if member.target == "ordinal" or classes > 2]
        self._part_members = [RidgeMember("parts", max_n, "ordinal", 1)]
        self._part_members += [RidgeMember(p, max_n, "ordinal", 2.5, "none") for p in REVIEW_PARTS]
        self._ngrams = ngrams
        self._params: list[pd.DataFrame] = []
        self._part_params: list[pd.DataFrame] = []
        self._part_head: DenseClassifier | None = None

    def fit(self, reviews: pd.DataFrame) -> Floats:
        splits = self.inner_folds(reviews)
        self._params, outputs = self._fit_members(self._members, reviews, splits)
        stacked = np.column_stack([*outputs, _length_features(reviews)])
        self._head, probabilities = self._fit_head(stacked, reviews, splits)
        rows = _rows_with_parts(reviews)
        if reviews["group"].iloc[rows].nunique() >= _MIN_PAPERS_WITH_PARTS:
            subset = reviews.iloc[rows]
            splits = self.inner_folds(subset)
            self._part_params, outputs = self._fit_members(self._part_members, subset, splits)
            stacked = np.column_stack([stacked[rows], *outputs, _part_length_features(subset)])
            self._part_head, probabilities[rows] = self._fit_head(stacked, subset, splits)
        return probabilities

    def predict_proba(self, reviews: pd.DataFrame) -> Floats:
        outputs = self._predict_members(self._members, self._params, reviews)
        stacked = np.column_stack([*outputs, _length_features(reviews)])
        probabilities, rows = self._head.predict_proba(stacked), _rows_with_parts(reviews)
        if self._part_head and len(rows):
            subset = reviews.iloc[rows]
            outputs = self._predict_members(self._part_members, self._part_params, subset)
            stacked = np.column_stack([stacked[rows], *outputs, _part_length_features(subset)])
            probabilities[rows] = self._part_head.predict_proba(stacked)
        return probabilities

    def save(self, folder: Path) -> None:
        for i, params in enumerate([*self._params, *self._part_params]):
            params.to_parquet(folder / f"member-{i}.parquet")
        (folder / "top.json").write_text(self._head.model_dump_json())
        if self._part_head:
            (folder / "top-with-parts.json").write_text(self._part_head.model_dump_json())

    def load(self, folder: Path) -> None:
        """A saved model may have only the first few members. Its head's width says how many."""
        self._head = DenseClassifier.model_validate_json((folder / "top.json").read_bytes())
        self._members = self._members[: len(self._head.centre) - _LENGTH_FEATURES]
        count = total = len(self._members)
        if (path := folder / "top-with-parts.json").exists():
            self._part_head = DenseClassifier.model_validate_json(path.read_bytes())
            total += len(self._part_members)
        params = [pd.read_parquet(folder / f"member-{i}.parquet") for i in range(total)]
        self._params, self._part_params = params[:count], params[count:]

    def _fit_members(
        self, members: Sequence[RidgeMember], reviews: pd.DataFrame, splits: Splits
    ) -> tuple[list[pd.DataFrame], list[Floats]]:
        """Return each member's parameters, and its out-of-fold outputs."""
        labels = reviews["score_class"].to_numpy(int)
        targets = {"ordinal": labels, "borderline": (labels > 0) & (labels < self.classes - 1)}
        fitted = []
        for _, same_view in groupby(members, attrgetter("view", "max_n")):
            group = list(same_view)
            inputs, goals = self._view_matrix(group[0], reviews), [targets[m.target] for m in group]
            if isinstance(inputs, BlockMatrix):
                fitted += _fit_on_ngrams(group, inputs, goals, splits, self._ngrams.folder)
            else:
                fitted += [
                    _fit_on_vectors(m, inputs, g, splits) for m, g in zip(group, goals, strict=True)
                ]
        return [params for params, _ in fitted], [outputs for _, outputs in fitted]

    def _fit_head(
        self, stacked: Floats, reviews: pd.DataFrame, splits: Splits
    ) -> tuple[DenseClassifier, Floats]:
        """Return the regression on the members' outputs, and its out-of-fold probabilities."""
        labels = reviews["score_class"].to_numpy(int)
        probabilities = np.zeros((len(reviews), self.classes))
        for train_idx, validation_idx in splits:
            head = DenseClassifier.fit(stacked[train_idx], labels[train_idx], self.classes)
            probabilities[validation_idx] = head.predict_proba(stacked[validation_idx])
        return DenseClassifier.fit(stacked, labels, self.classes), probabilities

    def _predict_members(
        self, members: Sequence[RidgeMember], params: Sequence[pd.DataFrame], reviews: pd.DataFrame
    ) -> list[Floats]:
        """Return each member's output, which is the mean over its inner folds' models."""
        outputs = []
        for member, table in zip(members, params, strict=True):
            inputs = self._view_matrix(member, reviews)
            weights, slopes = (table.filter(like=name).to_numpy() for name in ("weight", "slope"))
            if isinstance(inputs, BlockMatrix):
                scores = score_rows(
                    inputs.select(table.index[1:].to_numpy()), weights[1:], slopes[1:]
                )
            else:
                scores = inputs @ slopes[1:]
            outputs.append((scores + slopes[0]).mean(axis=1))
        return outputs

    def _view_matrix(self, member: RidgeMember, reviews: pd.DataFrame) -> Any:
        if member.view == "embedding":
            return np.array(list(reviews[EMBEDDING]), np.float32)
        if member.view == "parts":
            parts = [self._view_matrix(replace(member, view=p), reviews) for p in REVIEW_PARTS]
            return BlockMatrix.hstack(parts)
        if excerpt := _EXCERPTS.get(member.view):
            return self._ngrams.matrix(reviews["text"], member.max_n, preprocess=excerpt)
        return self._ngrams.matrix(get_texts(reviews, member.view), member.max_n)


def _rows_with_parts(reviews: pd.DataFrame) -> Indices:
    strengths, weaknesses = (get_texts(reviews, name) for name in ("strengths", "weaknesses"))
    return np.flatnonzero((strengths != "") & (weaknesses != ""))


def _length_features(reviews: pd.DataFrame) -> Floats:
    """Return the logarithms of each review's numbers of characters and of question marks."""
    counts = [count_in(reviews["text"], counter) for counter in (len, _count_questions)]
    return np.asarray(np.log1p(np.column_stack(counts).astype(float)))


def _part_length_features(reviews: pd.DataFrame) -> Floats:
    """Return the logarithms of each part's numbers of characters and of lines."""
    parts = [get_texts(reviews, part) for part in REVIEW_PARTS]
    counts = [count_in(part, counter) for counter in (len, _count_lines) for part in parts]
    return np.asarray(np.log1p(np.column_stack(counts).astype(float)))


def _fit_on_ngrams(
    members: Sequence[RidgeMember],
    inputs: BlockMatrix,
    targets: Sequence[Any],
    splits: Splits,
    folder: Path | None,
) -> list[tuple[pd.DataFrame, Floats]]:
    """Fit every inner fold of the members that read one view, all in the same passes over it."""
    columns = inputs.common_columns(_MIN_DOCUMENT_FREQUENCY)
    inputs, in_train = inputs.select(columns).stored(folder), _train_masks(splits, inputs.shape[0])
    frequency, folds = inputs.transposed_dot(in_train), len(splits)
    goals = [target.astype(np.float32)[:, None] for target in targets]
    weights = [
        _ngram_weights(inputs, frequency, goal, in_train, member.weighting)
        for member, goal in zip(members, goals, strict=True)
    ]
    fits = fit_ridges(
        inputs,
        np.hstack(weights),
        np.hstack(goals).repeat(folds, axis=1),
        np.tile(in_train, len(members)),
        np.repeat([member.penalty for member in members], folds),
        _TOLERANCE,
    )
    slopes = np.hsplit(np.vstack([fits.intercepts, fits.slopes]), len(members))
    scores = np.hsplit(fits.scores, len(members))
    return [
        (
            _parameter_table(weights[at], slopes[at], columns),
            (scores[at] * (1 - in_train)).sum(axis=1),
        )
        for at in range(len(members))
    ]


def _fit_on_vectors(
    member: RidgeMember, inputs: Any, target: Any, splits: Splits
) -> tuple[pd.DataFrame, Floats]:
    slopes, out_of_fold = [], np.zeros(len(target))
    for train_idx, validation_idx in splits:
        ridge = Ridge(member.penalty).fit(inputs[train_idx], target[train_idx].astype(np.float32))
        slopes.append(np.r_[ridge.intercept_, ridge.coef_].astype(np.float32))
        out_of_fold[validation_idx] = ridge.predict(inputs[validation_idx])
    weights = np.ones((inputs.shape[1], len(splits)), np.float32)
    return _parameter_table(weights, np.array(slopes).T, np.arange(len(weights))), out_of_fold


def _parameter_table(weights: Any, slopes: Any, columns: Indices) -> pd.DataFrame:
    """Return the folds' weights and slopes by column. Row 0 of `slopes` is the intercept."""
    named = {"weight": np.pad(weights, ((1, 0), (0, 0))), "slope": slopes}
    table = {f"{name}_{i}": named[name][:, i] for i in range(slopes.shape[1]) for name in named}
    return pd.DataFrame(table, np.r_[-1, columns])


def _train_masks(splits: Splits, n_rows: int) -> Any:
    masks = np.zeros((n_rows, len(splits)), np.float32)
    for fold, (train_idx, _) in enumerate(splits):
        masks[train_idx, fold] = 1
    return masks


def _ngram_weights(
    inputs: BlockMatrix, frequency: Any, target: Any, in_train: Any, weighting: str
) -> Any:
    """Return each n-gram's weight in each fold, from that fold's train rows alone."""
    if weighting == "none":
        return np.ones_like(frequency)
    sizes = in_train.sum(axis=0)
    weights = np.log((sizes + 1) / (frequency + 1)) + 1
    if weighting == "supervised":
        centred = in_train * (target - (in_train * target).sum(axis=0) / sizes)
        z_scores = centred / (np.sqrt((centred**2).sum(axis=0) / sizes) + 1e-9)
        # A rare n-gram's mean shrinks to 0.
        shift = np.abs(inputs.transposed_dot(z_scores)) / (frequency + 20)
        weights = np.sqrt(weights * (shift + 0.02))
    return weights
