"""The audit of a user's own data, feature or model."""

import copy
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from peerscope.core.errors import InputError
from peerscope.corpus.phases import Basis, Phase
from peerscope.corpus.titles import normalise_title
from peerscope.evaluation.audit.findings import Audit
from peerscope.evaluation.audit.outside import check_origin, check_single_features
from peerscope.evaluation.audit.overlap import Sides, check_overlap, check_pretraining
from peerscope.evaluation.audit.run import check_inputs, check_model, concluded
from peerscope.evaluation.audit.scores import FitPredict, check_too_good
from peerscope.evaluation.cross_validation import Split, fold_indices, group_same_work
from peerscope.evaluation.metrics import Floats
from peerscope.features.sketches import contained_in, near_duplicates, sketch
from peerscope.features.text_cues import cues_in

_CLASSES = {"accept": 1, "reject": 0, 1: 1, 0: 0, "1": 1, "0": 0}
_RESERVED = ("paper_id", "label", "group", "score", "bare", "cues", "phase", "phase_basis")
_TELLING_WORDS = 8
"""A shorter text may be the same in two papers by chance."""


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
    """Audit rows that have `paper_id` and `label` (1 or `accept`, 0 or `reject`).

    The columns `phase`, `phase_basis`, `venue`, `source`, `format`, `title` and `cues` are used
    where they exist, as in a view's tables.
    `features` and `text` name the columns that are inputs. One that is not the record's own text
    or feature is `unverified` at best.
    `model` is a scikit-learn classifier, a `Predictor`, or a function from training rows and test
    rows to scores. Without a `split` it is tried in five folds by paper. `pretraining` holds the
    ids or the texts that it was pre-trained on.
    """
    features = [features] if isinstance(features, str) else list(features)
    inputs = _checked(data, features, text)
    named = [*features, *filter(None, [text])]
    findings = check_inputs(inputs, named) + check_single_features(inputs, features)
    findings += check_origin(named, has_model=model is not None)
    sketches = []
    if text:
        inputs[text] = inputs[text].fillna("")
        sketches = list(map(sketch, inputs[text]))
    inputs["group"] = group_same_work(
        _keys(inputs, text if split else None), near_duplicates(sketches)
    )
    sides = _sides(inputs, split, seed)
    if split:
        findings.append(check_overlap(inputs, sides))
    if earlier := [pretraining] if isinstance(pretraining, str) else list(map(str, pretraining)):
        copied = inputs["paper_id"].iloc[contained_in(earlier, sketches)]
        findings.append(check_pretraining(inputs, sides, {*earlier, *copied}))
    if model is not None:
        if any(inputs["label"].iloc[train].nunique() < 2 for train, _ in sides):
            raise InputError("There are too few papers of one class to train the model on.")
        fit_predict = _as_function(model, features, text)
        tested = pd.concat(
            inputs.iloc[test].assign(
                fold=fold, score=fit_predict(inputs.iloc[train], inputs.iloc[test])
            )
            for fold, (train, test) in enumerate(sides)
        )
        findings.append(check_too_good(tested))
        findings += check_model(inputs, sides, tested, [fit_predict] * len(sides), text, seed)
    return concluded(inputs, findings)


def _checked(data: pd.DataFrame, features: list[str], text: str | None) -> pd.DataFrame:
    named = [*features, *filter(None, [text])]
    if missing := [name for name in ["paper_id", "label", *named] if name not in data]:
        raise InputError(f"The data to audit lacks the columns {', '.join(missing)}.")
    if taken := [name for name in named if name in _RESERVED]:
        raise InputError(f"The audit has its own use for the name '{taken[0]}'. Rename that input.")
    if other := [name for name in features if not pd.api.types.is_numeric_dtype(data[name])]:
        raise InputError(
            f"The features {', '.join(other)} are not numbers. Name a text with text=."
        )
    inputs = data.reset_index(drop=True)
    labels = inputs["label"].astype(object).map(lambda label: _CLASSES.get(label, -1))
    if set(labels) != {0, 1}:
        found = ", ".join(map(str, inputs["label"].unique()[:6])) or "none"
        raise InputError(
            f"The labels must be 1 and 0, or accept and reject, with some of each; found: {found}."
        )
    given = inputs.reindex(columns=["venue", "phase", "phase_basis", "cues"]).astype(object)
    phases, bases = given["phase"].fillna(Phase.UNKNOWN.value), given["phase_basis"].fillna("none")
    for name, values, known in (("phase", phases, Phase), ("phase_basis", bases, Basis)):
        if odd := set(values) - set(known):
            raise InputError(f"'{odd.pop()}' is not a {name}. Use one of: {', '.join(known)}.")
    listed = (own.split("; ") if isinstance(own, str) else own for own in given["cues"].fillna(""))
    cues = [frozenset(filter(None, own)) for own in listed]
    if text:
        inputs[text] = inputs[text].astype("str")
        cues = [own | cues_in(t) for own, t in zip(cues, inputs[text].fillna(""), strict=True)]
    return inputs.assign(
        paper_id=inputs["paper_id"].astype(str),
        label=labels.astype(int),
        venue=given["venue"].fillna(""),
        phase=phases,
        phase_basis=bases.mask((bases == Basis.NONE) & (phases != Phase.UNKNOWN), "importer"),
        cues=pd.Series(cues, dtype=object),
    )


def _keys(inputs: pd.DataFrame, text: str | None) -> list[list[str]]:
    """The id, and a title or a text that is long enough to name one paper."""
    keys = [[paper] for paper in inputs["paper_id"]]
    for name, least in (("title", _TELLING_WORDS // 2), (text, _TELLING_WORDS)):
        for own, value in zip(keys, inputs.get(name, ()), strict=False):
            if isinstance(value, str) and len(value.split()) >= least:
                own.append(f"{name} {normalise_title(value) if name == 'title' else value}")
    return keys


def _sides(inputs: pd.DataFrame, split: Split | None, seed: int) -> Sides:
    if split is None:
        folds = fold_indices(list(inputs["label"]), list(inputs["group"]), 5, seed)
        return [(train, test) for train, test in folds if len(test)]
    train, test = (
        np.flatnonzero(inputs["paper_id"].isin(map(str, side)))
        for side in (split.train, split.test)
    )
    if min(inputs["label"].iloc[side].nunique() for side in (train, test)) < 2:
        raise InputError("Each side of the split needs rows of both classes in the data.")
    return [(train, test)]


def _as_function(model: Any, features: list[str], text: str | None) -> FitPredict:
    if not hasattr(model, "fit") and not callable(model):
        raise InputError("A model is a classifier, a Predictor, or a function of two tables.")
    if hasattr(model, "fit") and not (hasattr(model, "refitted") or features or text):
        raise InputError("Name the classifier's inputs with features= or text=.")
    columns = [*features, *filter(None, [text])] if features else text

    def answer(train: pd.DataFrame, test: pd.DataFrame) -> Any:
        if not hasattr(model, "fit"):
            return model(train, test)
        if hasattr(model, "refitted"):
            return copy.deepcopy(model).fit(train).predict(test)
        fitted = copy.deepcopy(model).fit(train[columns], train["label"])
        can_guess = hasattr(fitted, "predict_proba")
        return (fitted.predict_proba if can_guess else fitted.decision_function)(test[columns])

    def fit_predict(train: pd.DataFrame, test: pd.DataFrame) -> Floats:
        scores = np.asarray(answer(train, test), float)
        scores = scores[:, -1] if scores.ndim == 2 else scores
        if scores.shape != (len(test),) or not np.isfinite(scores).all():
            raise InputError("The model must give one finite score for each test row.")
        return scores

    return fit_predict
