"""All the checks in turn, for a study or for a user's own data, feature or model."""

import copy
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from peerscope.core.errors import InputError
from peerscope.corpus.phases import Basis, Phase
from peerscope.evaluation.audit import scores
from peerscope.evaluation.audit.findings import Audit, Finding, Verdict
from peerscope.evaluation.audit.marks import MarkProbes
from peerscope.evaluation.audit.overlap import Sides, check_overlap, check_pretraining
from peerscope.evaluation.audit.provenance import check_phases, is_proven_early, origins
from peerscope.evaluation.audit.scores import FitPredict
from peerscope.evaluation.splits import Split, fold_indices, same_work
from peerscope.features.sketches import near_duplicates, sketch
from peerscope.features.text_cues import cues_in, without_cues

_CLASSES = {"accept": 1, "reject": 0, 1: 1, 0: 0}
_ABOUT_VERSIONS = ("version_cues", "cues_removed")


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

    The columns `phase`, `phase_basis`, `venue`, `source`, `format` and `cues` are used where they
    exist; a view's tables have them. `features` and `text` name the columns that are inputs.
    `model` is a scikit-learn classifier, a `Predictor`, or a function from training rows and test
    rows to scores. Without a `split` it is tried in five folds by paper. `pretraining` holds the
    ids or the texts that it was pre-trained on.
    """
    features = [features] if isinstance(features, str) else list(features)
    inputs = _checked(data, features, text)
    sketches = [sketch(own) for own in inputs[text].fillna("")] if text else []
    inputs["group"] = same_work(
        ([paper] for paper in inputs["paper_id"]), near_duplicates(sketches)
    )
    findings = check_inputs(inputs, [*features, *filter(None, [text])])
    if features:
        findings.append(scores.check_single_features(inputs, features, seed))
    sides = _sides(inputs, split, seed)
    if split:
        findings.append(check_overlap(inputs, sides))
    if earlier := list(pretraining):
        pairs = near_duplicates([*sketches, *map(sketch, earlier)]) if text else []
        copied = [inputs["paper_id"][a] for a, b, _ in pairs if a < len(inputs) <= b]
        findings.append(check_pretraining(inputs, sides, {*earlier, *copied}))
    if model is not None:
        if text:
            inputs[text] = inputs[text].fillna("")
        fit_predict = _as_function(model, features, text)
        tested = pd.concat(
            inputs.iloc[test].assign(score=fit_predict(inputs.iloc[train], inputs.iloc[test]))
            for train, test in sides
        )
        findings += check_model(inputs, sides, tested, [fit_predict] * len(sides), text, seed)
    return concluded(inputs, findings)


def check_inputs(inputs: pd.DataFrame, columns: Sequence[str]) -> list[Finding]:
    marks = MarkProbes(inputs)
    share = marks.smallest_found()
    reach = (
        f"On {len(inputs):,} inputs, a cue that marks under {share:.0%} of the accepted papers "
        f"(an AUC of {0.5 + share / 2:.2f}) could be missed, as could any change that leaves no "
        "mark."
        if share
        else f"On {len(inputs):,} inputs, even a cue in every accepted paper could be missed."
    )
    return [
        *check_phases(inputs),
        *marks.cues(list(inputs["cues"])),
        *marks.sources(),
        *marks.missing(columns),
        Finding("sensitivity", Verdict.CLEAN, reach, size=share),
    ]


def check_model(
    inputs: pd.DataFrame,
    sides: Sides,
    tested: pd.DataFrame,
    refits: Sequence[FitPredict],
    text: str | None,
    seed: int,
    *,
    learns: bool = True,
) -> list[Finding]:
    """`tested` are the test rows of all `sides` in order, with their `score`.

    `text` is the input column that may hold cues. A model that was trained elsewhere doesn't
    learn, so its labels can't be shuffled.
    """
    cleaned = inputs[text].map(without_cues) if text else None
    if text and cleaned is not None and (cleaned != inputs[text]).any():
        bare = inputs.assign(**{text: cleaned})
        each = [
            refit(bare.iloc[a], bare.iloc[b]) for refit, (a, b) in zip(refits, sides, strict=True)
        ]
        findings = [scores.check_fall_without_cues(tested.assign(bare=np.concatenate(each)), seed)]
    else:
        findings = [scores.check_fall_among_alike(tested, seed)]
    if learns:
        train, test = (inputs.iloc[rows] for rows in sides[0])
        findings.append(scores.check_shuffled_labels(train, test, refits[0], seed))
    return findings


def concluded(inputs: pd.DataFrame, findings: Iterable[Finding]) -> Audit:
    """The worst first. Where timestamps show that all inputs are early, a cue is only a trait."""
    findings = list(findings)
    for at, finding in enumerate(findings if is_proven_early(inputs) else ()):
        if finding.check in _ABOUT_VERSIONS and finding.verdict != Verdict.CLEAN:
            message = f"{finding.message} By the timestamps, that was so at submission."
            findings[at] = replace(finding, verdict=Verdict.CLEAN, message=message, remedy=None)
    findings.sort(key=lambda finding: -list(Verdict).index(finding.verdict))
    return Audit(tuple(findings), origins(inputs))


def _checked(data: pd.DataFrame, features: list[str], text: str | None) -> pd.DataFrame:
    needed = ["paper_id", "label", *features, *filter(None, [text])]
    if missing := [name for name in needed if name not in data]:
        raise InputError(f"The data to audit lacks the columns {', '.join(missing)}.")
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
    phases = given["phase"].fillna(Phase.UNKNOWN.value)
    if odd := set(phases) - set(Phase):
        raise InputError(f"'{odd.pop()}' is not a phase. Use one of: {', '.join(Phase)}.")
    word = pd.Series(np.where(phases == Phase.UNKNOWN, Basis.NONE.value, Basis.IMPORTER.value))
    cues = [frozenset(filter(None, own.split("; "))) for own in given["cues"].fillna("")]
    if text:
        cues = [own | cues_in(t) for own, t in zip(cues, inputs[text].fillna(""), strict=True)]
    return inputs.assign(
        paper_id=inputs["paper_id"].astype(str),
        label=labels.astype(int),
        venue=given["venue"].fillna(""),
        phase=phases,
        phase_basis=given["phase_basis"].fillna(word),
        cues=pd.Series(cues, dtype=object),
    )


def _sides(inputs: pd.DataFrame, split: Split | None, seed: int) -> Sides:
    if split is None:
        folds = fold_indices(list(inputs["label"]), list(inputs["group"]), 5, seed)
        return [(train, test) for train, test in folds if len(test)]
    train, test = (
        np.flatnonzero(inputs["paper_id"].isin(map(str, side)))
        for side in (split.train, split.test)
    )
    if inputs["label"].iloc[test].nunique() < 2:
        raise InputError("The split's test side needs rows of both classes in the data.")
    return [(train, test)]


def _as_function(model: Any, features: list[str], text: str | None) -> FitPredict:
    if not hasattr(model, "fit"):
        if not callable(model):
            raise InputError("A model is a classifier, a Predictor, or a function of two tables.")
        return lambda train, test: np.asarray(model(train, test), float)
    if hasattr(model, "refitted"):
        return lambda train, test: copy.deepcopy(model).fit(train).predict(test)
    if not (features or text):
        raise InputError("Name the classifier's inputs with features= or text=.")
    columns = [*features, *filter(None, [text])] if features else text

    def fit_predict(train: pd.DataFrame, test: pd.DataFrame) -> Any:
        fitted = copy.deepcopy(model).fit(train[columns], train["label"])
        if hasattr(fitted, "predict_proba"):
            return fitted.predict_proba(test[columns])[:, 1]
        return fitted.decision_function(test[columns])

    return fit_predict
