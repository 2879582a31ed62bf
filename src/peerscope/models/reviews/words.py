"""A stacked ensemble predicts a review's score class from its n-grams, without torch.

Each member is a ridge regression on one view of the text, such as its ending. It predicts either
the class (a binned rating) as an ordinal number, or whether the class is borderline, which that
number can't express. The head, a logistic regression on their out-of-fold outputs, gives the
probabilities. Reviews with parts (separate strengths and weaknesses) get extra members and a head.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.linear_model import Ridge

from peerscope.corpus.review_fields import REVIEW_PARTS
from peerscope.evaluation.cross_validation import Indices, Splits
from peerscope.evaluation.metrics import Floats
from peerscope.models.encodings import NgramCache, document_frequency
from peerscope.models.reviews.classifiers import DenseClassifier
from peerscope.models.reviews.passages import OPINION, SENTENCE_END, VERDICT, get_texts
from peerscope.models.reviews.scorer import ReviewScorer
from peerscope.models.reviews.settings import EMBEDDING, ENDING, ReviewSettings
from peerscope.models.specs import BEST, WORDS

_MIN_DOCUMENT_FREQUENCY, _MIN_PAPERS_WITH_PARTS, _LENGTH_FEATURES = 4, 50, 2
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
        fitted, last_view = [], {}
        for member in members:
            if (key := (member.view, member.max_n)) not in last_view:
                last_view = {key: _drop_rare_columns(self._view_matrix(member, reviews))}
            fitted.append(_fit_member(member, *last_view[key], targets[member.target], splits))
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
            inputs = self._view_matrix(member, reviews)[:, table.index[1:].to_numpy()]
            weights, slopes = (table.filter(like=name).to_numpy() for name in ("weight", "slope"))
            outputs.append(_score(inputs, weights[1:], slopes[1:], slopes[0]).mean(axis=1))
        return outputs

    def _view_matrix(self, member: RidgeMember, reviews: pd.DataFrame) -> Any:
        if member.view == "embedding":
            return np.array(list(reviews[EMBEDDING]), np.float32)
        if member.view == "parts":
            parts = [self._view_matrix(replace(member, view=p), reviews) for p in REVIEW_PARTS]
            return sparse.hstack(parts, format="csr")
        if excerpt := _EXCERPTS.get(member.view):
            return self._ngrams.transform(list(reviews["text"]), member.max_n, preprocess=excerpt)
        return self._ngrams.transform(list(get_texts(reviews, member.view)), member.max_n)


def _rows_with_parts(reviews: pd.DataFrame) -> Indices:
    strengths, weaknesses = (get_texts(reviews, name) for name in ("strengths", "weaknesses"))
    return np.flatnonzero((strengths != "") & (weaknesses != ""))


def _length_features(reviews: pd.DataFrame) -> Floats:
    """Return the logarithms of each review's numbers of characters and of question marks."""
    text = reviews["text"].str
    return np.asarray(np.log1p(np.column_stack([text.len(), text.count(r"\?")]).astype(float)))


def _part_length_features(reviews: pd.DataFrame) -> Floats:
    """Return the logarithms of each part's numbers of characters and of lines."""
    parts = [get_texts(reviews, part).str for part in REVIEW_PARTS]
    counts = [*(part.len() for part in parts), *(part.count("\n") for part in parts)]
    return np.asarray(np.log1p(np.column_stack(counts).astype(float)))


def _drop_rare_columns(inputs: Any) -> tuple[Any, Indices]:
    """Return the columns that enough of the training texts have, and their positions."""
    if isinstance(inputs, np.ndarray):
        return inputs, np.arange(inputs.shape[1])
    frequency = document_frequency(inputs)
    frequency[0] = _MIN_DOCUMENT_FREQUENCY  # At least one column must remain.
    columns = np.flatnonzero(frequency >= _MIN_DOCUMENT_FREQUENCY)
    return inputs[:, columns], columns


def _fit_member(
    member: RidgeMember, inputs: Any, columns: Indices, target: Any, splits: Splits
) -> tuple[pd.DataFrame, Floats]:
    target, out_of_fold = target.astype(np.float32), np.zeros(len(target))
    params: dict[str, Any] = {}
    for i, (train_idx, validation_idx) in enumerate(splits):
        scaled, weights = inputs[train_idx], np.ones(len(columns), np.float32)
        if member.view != "embedding":
            if member.weighting != "none":
                weights = _ngram_weights(scaled, target[train_idx], member.weighting)
            norms = np.sqrt(scaled @ weights**2) + 1e-9
            scaled.data = weights[scaled.indices] / np.repeat(norms, np.diff(scaled.indptr))
        ridge = Ridge(member.penalty, solver="sparse_cg", tol=0.02, copy_X=False)
        if np.ptp(target[train_idx]):
            ridge.fit(scaled, target[train_idx])
        else:
            ridge.coef_, ridge.intercept_ = 0 * weights, target[train_idx][0]
        slopes, bias = ridge.coef_.astype(np.float32), np.float32(ridge.intercept_)
        out_of_fold[validation_idx] = _score(inputs[validation_idx], weights, slopes, bias)
        params |= {f"weight_{i}": np.r_[bias * 0, weights], f"slope_{i}": np.r_[bias, slopes]}
    return pd.DataFrame(params, np.r_[-1, columns]), out_of_fold


def _ngram_weights(matrix: Any, target: Floats, weighting: str) -> Any:
    frequency = document_frequency(matrix)
    weights = np.log((matrix.shape[0] + 1) / (frequency + 1)) + 1
    if weighting == "supervised":
        z_scores = (target - target.mean()) / (target.std() + 1e-9)
        shift = np.abs(matrix.T @ z_scores) / (frequency + 20)  # A rare n-gram's mean shrinks to 0.
        weights = np.sqrt(weights * (shift + 0.02))
    return weights.astype(np.float32)


def _score(inputs: Any, weights: Any, slopes: Any, bias: Any) -> Any:
    """Apply a linear model to the weighted inputs. Sparse rows are first scaled to unit length."""
    norms = 1 if isinstance(inputs, np.ndarray) else np.sqrt(inputs @ weights**2) + 1e-9
    return inputs @ (weights * slopes) / norms + bias
