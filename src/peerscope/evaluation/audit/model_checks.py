"""Checks of a model: reliance on cues, shuffled labels, implausible AUCs and train-test overlap."""

from collections.abc import Callable, Collection, Sequence
from functools import partial

import numpy as np
import pandas as pd

from peerscope.core.text import count
from peerscope.evaluation.audit.findings import Finding, Verdict
from peerscope.evaluation.audit.provenance import FIRST_VERSIONS, RECORD_COLUMNS
from peerscope.evaluation.bootstrap import Bootstrap
from peerscope.evaluation.cross_validation import Predictions, Splits
from peerscope.evaluation.intervals import Estimate, wilson
from peerscope.evaluation.metrics import Floats, auc, plain_auc

FitPredict = Callable[[pd.DataFrame, pd.DataFrame], Floats]
"""A `FitPredict` fits a model on train rows, and returns its scores for test rows."""

MAX_AUC_DROP = 0.02
"""A model relies on cues if, without them, the whole interval of its AUC drop exceeds this."""
MAX_OVERLAP = 0.01
"""It is a leak if this fraction of test papers was seen in training. Fewer give `unverified`."""
TOO_GOOD, TOO_GOOD_ALONE = 0.9, 0.75
"""Higher AUCs are implausible for a model, and for one feature of unknown date. On ICLR, a
submission's word count has an AUC of 0.71 at most, and its mean rating about 0.9."""
_BINS, _MIN_BIN_SIZE = 10, 20
_SHUFFLES = 3
_Z_999 = 3.29


def check_drop_without_cues(tested: pd.DataFrame, seed: int) -> Finding:
    """Compare the AUC of `score` with that of `bare`, the score for the text without its cues."""
    drop = _bootstrap(tested, seed).difference(auc, "score", "bare")
    return _drop_finding(tested, drop, "once the cues are removed from the texts")


def check_drop_within_cue_groups(tested: pd.DataFrame, seed: int) -> Finding:
    """Compare the AUC with that among papers with equal `cues`, for cues that can't be removed."""
    strata = tested["cues"].factorize()[0]
    if (tested["label"].groupby(strata).nunique() < 2).all():
        message = "The cues alone separate the classes, so the AUC without them can't be measured."
        return Finding("cues_removed", Verdict.UNVERIFIED, message, remedy=FIRST_VERSIONS)
    if not strata.any():
        message = "No cue differs between the test papers, so none adds to the score."
        return Finding("cues_removed", Verdict.CLEAN, message, size=0, threshold=MAX_AUC_DROP)
    drop = _bootstrap(tested, seed).estimate(partial(_auc_lost_within, strata))
    return _drop_finding(tested, drop, "among papers that have the same cues")


def check_shuffled_labels(
    train: pd.DataFrame, test: pd.DataFrame, fit_predict: FitPredict, seed: int
) -> Finding:
    """Refit on labels permuted between `group`s. An AUC above chance means test rows were seen."""
    both = pd.concat([train, test])
    groups = both["group"].factorize()[0]
    labels = both["label"].groupby(groups).max().to_numpy()
    rng, variances = np.random.default_rng(seed), []
    aucs: list[float] = []
    for _ in range(10 * _SHUFFLES):
        shuffled = rng.permutation(labels)[groups]
        y_train, y_test = shuffled[: len(train)], shuffled[len(train) :]
        ones, zeros = (len(set(groups[len(train) :][y_test == label])) for label in (1, 0))
        if len(aucs) < _SHUFFLES and ones * zeros and 3 <= y_train.sum() <= len(y_train) - 3:
            scores = fit_predict(train.assign(label=y_train), test.assign(label=y_test))
            aucs.append(plain_auc(y_test.astype(float), np.asarray(scores, float)))
            variances.append((ones + zeros + 1) / (12 * ones * zeros))
    if not aucs:
        return Finding("shuffled_labels", Verdict.CLEAN, "Too few papers to shuffle their labels.")
    mean, margin = float(np.mean(aucs)), _Z_999 * float(np.sqrt(sum(variances))) / len(aucs)
    limit = min(0.5 + margin, 1)
    message = f"With shuffled labels the AUC is {mean:.3f}, where chance stays under {limit:.3f}."
    remedy = "The model sees test labels or test papers. Fit it on the training rows alone."
    estimate = Estimate(mean, max(mean - margin, 0), min(mean + margin, 1), len(test))
    return _threshold_finding("shuffled_labels", estimate, 0.5, message, remedy)


def check_too_good(tested: pd.DataFrame) -> Finding:
    """Report an AUC that is higher than anything known at submission could give.

    It uses a Wilson interval with n of the minority class, as a bootstrap's collapses near 1.
    """
    value = _bootstrap(tested, 0).value(auc)
    low, high = wilson(value, tested.groupby("label")["paper_id"].nunique().min())
    estimate = Estimate(value, low, high, len(tested))
    message = f"The model has AUC {estimate}."
    remedy = "Check when its inputs were made: they probably reflect the reviews or the decision."
    return _threshold_finding("too_good", estimate, TOO_GOOD, message, remedy)


def _bootstrap(frame: pd.DataFrame, seed: int) -> Bootstrap:
    rows = frame.assign(item_id=frame["paper_id"], fold=frame.get("fold", 0))
    return Bootstrap(Predictions(rows), seed)


def _auc_lost_within(strata: np.ndarray, labels: Floats, scores: Floats, weights: Floats) -> Floats:
    """Return the AUC over all pairs of papers, minus the AUC over pairs within a stratum."""
    wins, pairs = np.zeros(len(weights)), np.zeros(len(weights))
    for stratum in np.unique(strata):
        rows = strata == stratum
        n_pairs = (weights[:, rows] @ labels[rows]) * (weights[:, rows] @ (1 - labels[rows]))
        wins += np.nan_to_num(auc(labels[rows], scores[rows], weights[:, rows])) * n_pairs
        pairs += n_pairs
    return auc(labels, scores, weights) - wins / np.where(pairs > 0, pairs, np.nan)


def _drop_finding(tested: pd.DataFrame, drop: Estimate, how: str) -> Finding:
    full_auc = _bootstrap(tested, 0).value(auc)
    message = (
        f"The AUC goes from {full_auc:.3f} to {full_auc - drop.value:.3f} {how} (95% interval of "
        f"the fall: {drop.low:.3f} to {drop.high:.3f})."
    )
    remedy = "Believe no more than the lower figure: other traces of the version remain."
    return _threshold_finding("cues_removed", drop, MAX_AUC_DROP, message, remedy)


def _threshold_finding(
    check: str, size: Estimate, threshold: float, message: str, remedy: str
) -> Finding:
    """Return a leak if the whole interval of `size` is above `threshold`, else a clean finding."""
    verdict, advice = (Verdict.LEAKS, remedy) if size.low > threshold else (Verdict.CLEAN, None)
    figures = (size.value, size.low, size.high, threshold)
    return Finding(check, verdict, message, (), advice, None, *figures)


def check_single_features(
    rows: pd.DataFrame, names: Sequence[str], *, from_the_paper: bool = False
) -> list[Finding]:
    """Report each feature that alone predicts the decision too well, or else the strongest.

    With `from_the_paper`, the features are known to be computed from the paper, so they get a whole
    model's AUC limit. A Wilson interval on the minority class allows for testing many columns.
    """
    n_rarer = int(rows.groupby("label")["paper_id"].nunique().min())
    findings: list[Finding] = []
    aucs = {name: _auc_alone(rows, name) for name in names}
    for name in sorted(aucs, key=aucs.__getitem__, reverse=True):
        size, (low, high) = aucs[name], wilson(aucs[name], n_rarer)
        is_dated = from_the_paper or name in RECORD_COLUMNS
        threshold = TOO_GOOD if is_dated else TOO_GOOD_ALONE
        is_suspect = (low if is_dated else size) > threshold
        if findings and not is_suspect:
            continue
        message = f"The feature {name} alone has AUC {size:.3f} ({low:.3f} to {high:.3f})."
        verdict, remedy = Verdict.CLEAN, None
        if is_suspect:
            verdict = Verdict.LEAKS if low > threshold else Verdict.UNVERIFIED
            remedy = "Check when it was made: it probably reflects the reviews or the decision."
        figures = (name, size, low, high, threshold)
        findings.append(Finding("single_feature", verdict, message, (), remedy, *figures))
    return findings


def _auc_alone(rows: pd.DataFrame, name: str) -> float:
    """Return the best AUC of the feature's ranks, its ranks within a venue, and its bins.

    Bins catch an outcome that is coded as unordered categories. They are scored in two folds.
    """
    labels, values = rows["label"].to_numpy(float), rows[name].astype(float)
    within = values.groupby(rows["venue"]).rank(pct=True).fillna(0).to_numpy(float)
    ranks = values.rank(pct=True).fillna(0).to_numpy(float)
    aucs = [plain_auc(labels, np.asarray(scores, float)) for scores in (ranks, within)]
    aucs += [1 - value for value in aucs]
    if len(rows) >= 2 * _BINS * _MIN_BIN_SIZE:
        is_discrete = values.nunique() <= 2 * _BINS
        bins = values.factorize()[0] if is_discrete else np.ceil(ranks * _BINS)
        papers, scores = rows["paper_id"].factorize()[0], np.zeros(len(rows))
        half = np.random.default_rng(0).random(len(rows))[papers] < 0.5
        for is_train in (half, ~half):
            shares = pd.Series(labels[is_train]).groupby(bins[is_train]).mean()
            scores[~is_train] = shares.reindex(bins[~is_train]).fillna(labels.mean())
        aucs.append(plain_auc(labels, scores))
    return max(aucs)


def check_overlap(inputs: pd.DataFrame, splits: Splits) -> Finding:
    """Report test papers whose `group` (resubmissions, near duplicates) is in the train set."""
    groups, papers = inputs["group"].to_numpy(), inputs["paper_id"].to_numpy()
    seen = {p for train, test in splits for p in papers[test][np.isin(groups[test], groups[train])]}
    tested = {paper for _, test in splits for paper in papers[test]}
    where = "in the train set too, under the same id or as a resubmission"
    return _overlap_finding("overlap", seen, tested, where, "Drop them from the train set.")


def check_pretraining(inputs: pd.DataFrame, splits: Splits, seen: Collection[str]) -> Finding:
    """Report test papers that are among the ids `seen` in pre-training."""
    tested = {paper for _, test in splits for paper in inputs["paper_id"].iloc[test]}
    where, remedy = "in the pre-training text", "Pre-train on the train set alone."
    return _overlap_finding("pretraining", tested & set(seen), tested, where, remedy)


def _overlap_finding(check: str, seen: set[str], ids: set[str], where: str, remedy: str) -> Finding:
    share = len(seen) / len(ids)
    if not seen:
        message = f"No test paper is {where}."
        return Finding(check, Verdict.CLEAN, message, size=0, threshold=MAX_OVERLAP)
    verdict = Verdict.LEAKS if share >= MAX_OVERLAP else Verdict.UNVERIFIED
    message = f"{len(seen):,} of {count(len(ids), 'test paper')} are {where}."
    examples = tuple(sorted(seen)[:3])
    return Finding(check, verdict, message, examples, remedy, size=share, threshold=MAX_OVERLAP)
