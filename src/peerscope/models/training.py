"""What every model does with its training rows."""

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import ThreadpoolController

from peerscope.core.errors import InputError, NotEnoughDataError
from peerscope.corpus.phases import PHASE_RANK, Phase
from peerscope.evaluation.cross_validation import Indices, fold_indices
from peerscope.evaluation.metrics import Floats, plain_auc
from peerscope.models.predictor import Card

Folds = list[tuple[Indices, Indices]]

_FOLDS = 5
_LEAST_YEARS = 3
_LEAST_IN_A_YEAR = 20
"""A venue needs so many papers of each class to be a fold of its own."""


def one_thread() -> AbstractContextManager[object]:
    """For scikit-learn: on data this small, threads only get in each other's way."""
    limit: AbstractContextManager[object] = _thread_pools().limit(limits=1)
    return limit


@cache
def _thread_pools() -> ThreadpoolController:
    """Searching the loaded libraries for them takes longer than most predictions do."""
    return ThreadpoolController()


def validation_folds(training: pd.DataFrame, seed: int) -> Folds:
    """Only folds with both classes on both sides."""
    labels = training["label"].to_numpy(dtype=int)
    groups = training.get("group", training["paper_id"])
    rarer = min(pd.Series(groups)[labels == label].nunique() for label in (0, 1))
    if rarer < 3:
        raise NotEnoughDataError("Fitting needs three distinct papers of each class.")
    folds = fold_indices(labels.tolist(), list(groups), min(_FOLDS, rarer), seed)
    return [(fit, held) for fit, held in folds if len({*labels[fit]}) == len({*labels[held]}) == 2]


def folds_by_year(training: pd.DataFrame, seed: int) -> Folds:
    """Leave out one venue at a time, as a model meets a new year. Small sets get folds by paper."""
    labels, venues = training["label"].to_numpy(int), training.get("venue")
    if venues is None or venues.nunique() < _LEAST_YEARS:
        return validation_folds(training, seed)
    sizes = pd.crosstab(venues.to_numpy(), labels).reindex(columns=[0, 1], fill_value=0)
    if sizes.to_numpy().min() < _LEAST_IN_A_YEAR or sizes.sum(axis=1).max() > len(labels) / 2:
        return validation_folds(training, seed)
    groups = training.get("group", training["paper_id"])
    return [
        (np.flatnonzero(~groups.isin(groups[venues == venue])), np.flatnonzero(venues == venue))
        for venue in sizes.index
    ]


def mean_auc(labels: Any, scores: Floats, folds: Folds) -> float:
    """Of out-of-fold scores, fold by fold: each fold's model has a scale of its own."""
    aucs = [plain_auc(labels[held], scores[held]) for _, held in folds]
    return float(np.mean(aucs)) if aucs else 0.5


def latest_phase(phases: Iterable[str]) -> str:
    found = set(phases)
    return Phase.DECISION if Phase.DECISION in found else max(found, key=PHASE_RANK.__getitem__)


def card_for(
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
    """Counts have long tails. The inverse hyperbolic sine is a logarithm that allows 0 and less."""
    return np.asarray(np.arcsinh(frame[list(names)].astype(float).to_numpy()))
