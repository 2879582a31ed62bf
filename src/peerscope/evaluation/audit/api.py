"""The public `audit` function, which checks a user's data, feature or model for leakage."""

import copy
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from peerscope.core.errors import InputError
from peerscope.corpus.phases import Basis, Phase
from peerscope.corpus.titles import normalise_title
from peerscope.evaluation.audit.findings import Audit
from peerscope.evaluation.audit.model_checks import (
    FitPredict,
    check_overlap,
    check_pretraining,
    check_single_features,
    check_too_good,
)
from peerscope.evaluation.audit.provenance import check_origin
from peerscope.evaluation.audit.run import build_audit, check_inputs, check_model
from peerscope.evaluation.cross_validation import Split, Splits, fold_indices, group_same_work
from peerscope.evaluation.metrics import Floats
from peerscope.features.sketches import find_contained, near_duplicates, sketch
from peerscope.features.text_cues import find_cues

_CLASSES = {"accept": 1, "reject": 0, 1: 1, 0: 0, "1": 1, "0": 0}
_RESERVED = ("paper_id", "label", "group", "score", "bare", "cues", "phase", "phase_basis")
_MIN_IDENTIFYING_WORDS = 8
"""Two different papers may happen to share a shorter text."""


def audit(
    data: pd.DataFrame,
    *,
    features: Sequence[str] = (),
    text: str | None = None,
    model: Any = None,
    split: Split | None = None,
    pretraining: Iterable[str] = (),
    seed: int = 0,
) -> Audit:
    """Check a table of papers, and optionally a model, for leaks of the decision.

    Args:
        data: Rows with `paper_id` and `label` (1 or `accept`, 0 or `reject`). A view's columns
            `phase`, `phase_basis`, `venue`, `source`, `format`, `title` and `cues` are used too.
        features: The numeric input columns.
        text: The text input column. A column that peerscope didn't date is `unverified` at best.
        model: A scikit-learn classifier, a `Predictor`, or a function `(train, test) -> scores`.
        split: The train and test papers. Without it, the model is tested in five folds by paper.
        pretraining: The ids or the texts that the model was pre-trained on.
        seed: The seed of the folds, the shuffles and the bootstrap.

    Example:
        >>> audit(papers, features=["total_words"], model=LogisticRegression()).verdict
    """
    features = [features] if isinstance(features, str) else list(features)
    inputs = _validate(data, features, text)
    columns = [*features, *filter(None, [text])]
    findings = check_inputs(inputs, columns) + check_single_features(inputs, features)
    findings += check_origin(columns, has_model=model is not None)
    sketches = []
    if text:
        inputs[text] = inputs[text].fillna("")
        sketches = list(map(sketch, inputs[text]))
    inputs["group"] = group_same_work(
        _identity_keys(inputs, text if split else None), near_duplicates(sketches)
    )
    splits = _make_splits(inputs, split, seed)
    if split:
        findings.append(check_overlap(inputs, splits))
    if seen := [pretraining] if isinstance(pretraining, str) else list(map(str, pretraining)):
        copied = inputs["paper_id"].iloc[find_contained(seen, sketches)]
        findings.append(check_pretraining(inputs, splits, {*seen, *copied}))
    if model is not None:
        if any(inputs["label"].iloc[train].nunique() < 2 for train, _ in splits):
            raise InputError("There are too few papers of one class to train the model on.")
        fit_predict = _as_fit_predict(model, features, text)
        predictions = pd.concat(
            inputs.iloc[test].assign(
                fold=fold, score=fit_predict(inputs.iloc[train], inputs.iloc[test])
            )
            for fold, (train, test) in enumerate(splits)
        )
        findings.append(check_too_good(predictions))
        refits = [fit_predict] * len(splits)
        findings += check_model(inputs, splits, predictions, refits, text, seed)
    return build_audit(inputs, findings)


def _validate(data: pd.DataFrame, features: list[str], text: str | None) -> pd.DataFrame:
    """Check the user's table, and return it with the types and columns that the checks expect."""
    columns = [*features, *filter(None, [text])]
    if missing := [name for name in ["paper_id", "label", *columns] if name not in data]:
        raise InputError(f"The data to audit lacks the columns {', '.join(missing)}.")
    if reserved := [name for name in columns if name in _RESERVED]:
        raise InputError(f"The audit reserves the column name '{reserved[0]}'. Rename that input.")
    if non_numeric := [name for name in features if not pd.api.types.is_numeric_dtype(data[name])]:
        raise InputError(
            f"The features {', '.join(non_numeric)} are not numbers. Name a text with text=."
        )
    inputs = data.reset_index(drop=True)
    labels = inputs["label"].astype(object).map(lambda label: _CLASSES.get(label, -1))
    if set(labels) != {0, 1}:
        seen = ", ".join(map(str, inputs["label"].unique()[:6])) or "none"
        raise InputError(
            f"The labels must be 1 and 0, or accept and reject, with some of each; found: {seen}."
        )
    optional = inputs.reindex(columns=["venue", "phase", "phase_basis", "cues"]).astype(object)
    phases = optional["phase"].fillna(Phase.UNKNOWN.value)
    bases = optional["phase_basis"].fillna("none")
    for name, values, known in (("phase", phases, Phase), ("phase_basis", bases, Basis)):
        if invalid := set(values) - set(known):
            raise InputError(f"'{invalid.pop()}' is not a {name}. Use one of: {', '.join(known)}.")
    cells = optional["cues"].fillna("")
    listed = (cell.split("; ") if isinstance(cell, str) else cell for cell in cells)
    cues = [frozenset(filter(None, row)) for row in listed]
    if text:
        inputs[text] = inputs[text].astype("str")
        cues = [row | find_cues(t) for row, t in zip(cues, inputs[text].fillna(""), strict=True)]
    return inputs.assign(
        paper_id=inputs["paper_id"].astype(str),
        label=labels.astype(int),
        venue=optional["venue"].fillna(""),
        phase=phases,
        phase_basis=bases.mask((bases == Basis.NONE) & (phases != Phase.UNKNOWN), "importer"),
        cues=pd.Series(cues, dtype=object),
    )


def _identity_keys(inputs: pd.DataFrame, text: str | None) -> list[list[str]]:
    """Return each row's id, and its title and text if they are long enough to identify a paper."""
    keys = [[paper] for paper in inputs["paper_id"]]
    for name, min_words in (("title", _MIN_IDENTIFYING_WORDS // 2), (text, _MIN_IDENTIFYING_WORDS)):
        for row_keys, value in zip(keys, inputs.get(name, ()), strict=False):
            if isinstance(value, str) and len(value.split()) >= min_words:
                row_keys.append(f"{name} {normalise_title(value) if name == 'title' else value}")
    return keys


def _make_splits(inputs: pd.DataFrame, split: Split | None, seed: int) -> Splits:
    if split is None:
        folds = fold_indices(list(inputs["label"]), list(inputs["group"]), 5, seed)
        return [(train, test) for train, test in folds if len(test)]
    train, test = (
        np.flatnonzero(inputs["paper_id"].isin(map(str, ids))) for ids in (split.train, split.test)
    )
    if min(inputs["label"].iloc[idx].nunique() for idx in (train, test)) < 2:
        raise InputError("The train set and the test set each need rows of both classes.")
    return [(train, test)]


def _as_fit_predict(model: Any, features: list[str], text: str | None) -> FitPredict:
    if not hasattr(model, "fit") and not callable(model):
        raise InputError("A model is a classifier, a Predictor, or a function of two tables.")
    if hasattr(model, "fit") and not (hasattr(model, "fit_copy") or features or text):
        raise InputError("Name the classifier's inputs with features= or text=.")
    columns = [*features, *filter(None, [text])] if features else text

    def run_model(train: pd.DataFrame, test: pd.DataFrame) -> Any:
        if not hasattr(model, "fit"):
            return model(train, test)
        if hasattr(model, "fit_copy"):
            return copy.deepcopy(model).fit(train).predict(test)
        fitted = copy.deepcopy(model).fit(train[columns], train["label"])
        has_proba = hasattr(fitted, "predict_proba")
        return (fitted.predict_proba if has_proba else fitted.decision_function)(test[columns])

    def fit_predict(train: pd.DataFrame, test: pd.DataFrame) -> Floats:
        scores = np.asarray(run_model(train, test), float)
        scores = scores[:, -1] if scores.ndim == 2 else scores
        if scores.shape != (len(test),) or not np.isfinite(scores).all():
            raise InputError("The model must give one finite score for each test row.")
        return scores

    return fit_predict
