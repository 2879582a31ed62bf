"""The models share these steps of fitting: validation splits, out-of-fold scores and the card."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from functools import cache
from typing import Any, cast

import numpy as np
import pandas as pd
from threadpoolctl import ThreadpoolController

from peerscope.core.errors import InputError, NotEnoughDataError
from peerscope.corpus.phases import PHASE_RANK, Phase
from peerscope.evaluation.cross_validation import M, Splits, fold_indices
from peerscope.evaluation.metrics import Floats, plain_auc
from peerscope.models.predictor import Card

_FOLDS, _MIN_YEARS = 5, 3
_MIN_PER_CLASS = 20
"""A venue needs this many papers of each class to form a fold."""
_thread_pools = cache(ThreadpoolController)
"""This is cached, since finding the libraries' thread pools takes longer than most predictions."""


def one_thread() -> AbstractContextManager[object]:
    """Limit scikit-learn to one thread. On data this small, more threads only slow it down."""
    return cast(AbstractContextManager[object], _thread_pools().limit(limits=1))


def validation_folds(training: pd.DataFrame, seed: int) -> Splits:
    """Return stratified, grouped splits, without those whose train or test set lacks a class."""
    labels = training["label"].to_numpy(dtype=int)
    groups = training.get("group", training["paper_id"])
    minority = min(pd.Series(groups)[labels == label].nunique() for label in (0, 1))
    if minority < 3:
        raise NotEnoughDataError("Fitting needs three distinct papers of each class.")
    splits = fold_indices(labels.tolist(), list(groups), min(_FOLDS, minority), seed)
    return [split for split in splits if all(len(set(labels[rows])) == 2 for rows in split)]


def folds_by_year(training: pd.DataFrame, seed: int) -> Splits:
    """Return leave-one-venue-out splits, which mimic a new year. Small sets are split by paper."""
    labels, venues = training["label"].to_numpy(int), training.get("venue")
    if venues is None or venues.nunique() < _MIN_YEARS:
        return validation_folds(training, seed)
    sizes = pd.crosstab(venues.to_numpy(), labels).reindex(columns=[0, 1], fill_value=0)
    if sizes.to_numpy().min() < _MIN_PER_CLASS or sizes.sum(axis=1).max() > len(labels) / 2:
        return validation_folds(training, seed)
    groups = training.get("group", training["paper_id"])
    return [
        (np.flatnonzero(~groups.isin(groups[venues == venue])), np.flatnonzero(venues == venue))
        for venue in sizes.index
    ]


def out_of_fold_scores(
    matrix: Any,
    target: Any,
    splits: Splits,
    fit: Callable[..., M],
    predict: Callable[[M, Any], Any],
) -> Floats:
    """Return out-of-fold scores. A row that is in no split's test set scores 0."""
    scores = np.zeros(len(target))
    for train_idx, test_idx in splits:
        scores[test_idx] = predict(fit(matrix[train_idx], target[train_idx]), matrix[test_idx])
    return scores


def mean_auc(labels: Any, scores: Floats, splits: Splits) -> float:
    """Return the mean of the folds' AUCs. Their scores differ in scale, so can't be pooled."""
    aucs = [plain_auc(labels[test_idx], scores[test_idx]) for _, test_idx in splits]
    return float(np.mean(aucs)) if aucs else 0.5


def latest_phase(phases: Iterable[str]) -> str:
    phases = set(phases)
    return Phase.DECISION if Phase.DECISION in phases else max(phases, key=PHASE_RANK.__getitem__)


def build_card(
    kind: str, method: str, inputs: Sequence[str], training: pd.DataFrame, **details: Any
) -> Card:
    return Card(
        kind=kind,
        method=method,
        inputs=tuple(inputs),
        phase=latest_phase(training.get("phase", [Phase.UNKNOWN])),
        training_ids=tuple(sorted(training["paper_id"])),
        base_rate=float(training["label"].mean()),
        details=details,
    )


def require_inputs(card: Card, inputs: pd.DataFrame) -> None:
    if missing := [name for name in card.inputs if name not in inputs]:
        raise InputError(f"The model needs the features {', '.join(missing)}.")


def log_scale(frame: pd.DataFrame, names: Sequence[str]) -> Floats:
    """Return the columns' arcsinh, which is like a log but allows zero and negative values."""
    return np.asarray(np.arcsinh(frame[list(names)].astype(float).to_numpy()))
