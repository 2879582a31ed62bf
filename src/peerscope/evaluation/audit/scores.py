"""Probes of a model's scores: what is left without the cues, and what shuffled labels give."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from peerscope.evaluation.audit.findings import Finding, Verdict
from peerscope.evaluation.audit.provenance import FIRST_VERSIONS
from peerscope.evaluation.bootstrap import Bootstrap
from peerscope.evaluation.cross_validation import Predictions
from peerscope.evaluation.intervals import wilson
from peerscope.evaluation.metrics import Floats, auc, plain_auc

FitPredict = Callable[[pd.DataFrame, pd.DataFrame], Floats]
"""Learns from the first rows, and scores the second."""

FALL = 0.02
TOO_GOOD = 0.9
_SHUFFLES = 3
_Z_999 = 3.29


def check_fall_without_cues(tested: pd.DataFrame, seed: int) -> Finding:
    """`tested` has `score`, and `bare`: the score once the cues have left the texts."""
    bootstrap = _bootstrap(tested, seed)
    fall = bootstrap.difference(auc, "score", "bare")
    return _fall(
        tested, fall.value, fall.low, fall.high, "once the cues are removed from the texts"
    )


def check_fall_among_alike(tested: pd.DataFrame, seed: int) -> Finding:
    """For inputs from which no cue can be cut: compare only papers that bear the same `cues`."""
    strata = tested["cues"].factorize()[0]
    if (tested["label"].groupby(strata).nunique() < 2).all():
        message = "The cues alone part the classes, so no score can be had without them."
        return Finding("cues_removed", Verdict.UNVERIFIED, message, remedy=FIRST_VERSIONS)
    if not strata.any():
        return nothing_to_remove()
    fall = _bootstrap(tested, seed).estimate(partial(_auc_lost_within, strata))
    return _fall(tested, fall.value, fall.low, fall.high, "among papers that bear the same cues")


def nothing_to_remove() -> Finding:
    message = "No cue differs between the test papers, so none adds to the score."
    return Finding("cues_removed", Verdict.CLEAN, message, size=0, threshold=FALL)


def check_shuffled_labels(
    train: pd.DataFrame, test: pd.DataFrame, fit_predict: FitPredict, seed: int
) -> Finding:
    """Labels are dealt anew to whole works, so one that is on both sides can be remembered."""
    both = pd.concat([train, test])
    works = both["group"].factorize()[0]
    labels = both["label"].groupby(works).max().to_numpy()
    rng, variances = np.random.default_rng(seed), []
    aucs: list[float] = []
    for _ in range(10 * _SHUFFLES):
        dealt = rng.permutation(labels)[works]
        known, hidden = dealt[: len(train)], dealt[len(train) :]
        ones, zeros = (len(set(works[len(train) :][hidden == label])) for label in (1, 0))
        if len(aucs) < _SHUFFLES and ones * zeros and 3 <= known.sum() <= len(known) - 3:
            scores = fit_predict(train.assign(label=known), test.assign(label=hidden))
            aucs.append(plain_auc(hidden.astype(float), np.asarray(scores, float)))
            variances.append((ones + zeros + 1) / (12 * ones * zeros))
    if not aucs:
        return Finding("shuffled_labels", Verdict.CLEAN, "Too few papers to shuffle their labels.")
    mean, margin = float(np.mean(aucs)), _Z_999 * float(np.sqrt(sum(variances))) / len(aucs)
    leaks = mean - margin > 0.5
    return Finding(
        "shuffled_labels",
        Verdict.LEAKS if leaks else Verdict.CLEAN,
        f"With shuffled labels the AUC is {mean:.3f}, where chance stays under "
        f"{min(0.5 + margin, 1):.3f}.",
        (),
        "The model sees test labels or test papers. Fit it on the training rows alone."
        if leaks
        else None,
        *(None, mean, max(mean - margin, 0), min(mean + margin, 1), 0.5),
    )


def check_too_good(tested: pd.DataFrame) -> Finding:
    """No model of what is known at submission comes near telling the decision.

    The interval is Wilson's on the rarer class. A bootstrap's would shrink to nothing around 1.
    """
    size = _bootstrap(tested, 0).value(auc)
    low, high = wilson(size, tested.groupby("label")["paper_id"].nunique().min())
    leaks = low > TOO_GOOD
    remedy = "Check when its inputs were made: they probably reflect the reviews or the decision."
    return Finding(
        "too_good",
        Verdict.LEAKS if leaks else Verdict.CLEAN,
        f"The model has AUC {size:.3f} ({low:.3f} to {high:.3f}).",
        (),
        remedy if leaks else None,
        *(None, size, low, high, TOO_GOOD),
    )


def _bootstrap(frame: pd.DataFrame, seed: int) -> Bootstrap:
    rows = frame.assign(item_id=frame["paper_id"], fold=frame.get("fold", 0))
    return Bootstrap(Predictions(rows), seed)


def _auc_lost_within(strata: np.ndarray, labels: Floats, scores: Floats, weights: Floats) -> Floats:
    wins, pairs = np.zeros(len(weights)), np.zeros(len(weights))
    for stratum in np.unique(strata):
        own = strata == stratum
        count = (weights[:, own] @ labels[own]) * (weights[:, own] @ (1 - labels[own]))
        wins += np.nan_to_num(auc(labels[own], scores[own], weights[:, own])) * count
        pairs += count
    return auc(labels, scores, weights) - wins / np.where(pairs > 0, pairs, np.nan)


def _fall(tested: pd.DataFrame, size: float, low: float, high: float, how: str) -> Finding:
    whole = _bootstrap(tested, 0).value(auc)
    leaks = low > FALL
    message = (
        f"The AUC goes from {whole:.3f} to {whole - size:.3f} {how} (95% interval of the fall: "
        f"{low:.3f} to {high:.3f})."
    )
    remedy = "Believe no more than the lower figure: other traces of the version remain."
    verdict = Verdict.LEAKS if leaks else Verdict.CLEAN
    return Finding(
        "cues_removed", verdict, message, (), remedy if leaks else None, None, size, low, high, FALL
    )
