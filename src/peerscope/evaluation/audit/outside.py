"""Checks of the columns that a user adds to a table, whose dates the record doesn't know."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from peerscope.evaluation.audit.findings import Finding, Verdict
from peerscope.evaluation.audit.scores import TOO_GOOD
from peerscope.evaluation.intervals import wilson
from peerscope.evaluation.metrics import plain_auc
from peerscope.features import catalogue, traits

TOO_GOOD_ALONE = 0.75
"""On ICLR, a submission's word count has an AUC of 0.71 at most, and its mean rating about 0.9."""
_OF_THE_RECORD = {"title", "abstract", "keywords", "body", "text", *catalogue.NAMES, *traits.NAMES}
_BINS, _LEAST_IN_A_BIN = 10, 20


def check_origin(inputs: Sequence[str], has_model: bool) -> list[Finding]:
    """A row's phase dates the paper's own text and features, and no other column."""
    outside = [name for name in inputs if name not in _OF_THE_RECORD]
    if not outside and (inputs or not has_model):
        return []
    what = ", ".join(outside) or "the model's inputs, which are not named"
    message = f"The papers' phase doesn't vouch for {what}: the record can't date such a column."
    remedy = (
        "To compute a feature from the paper as submitted, give its function to "
        "study_acceptance(features=...)."
    )
    return [Finding("outside_column", Verdict.UNVERIFIED, message, tuple(outside), remedy)]


def check_single_features(
    rows: pd.DataFrame, names: Sequence[str], *, from_the_paper: bool = False
) -> list[Finding]:
    """Name each feature that tells the decision too well, or else the strongest.

    A feature that is known to come `from_the_paper` may do as well as a whole model.
    The interval is Wilson's on the rarer class, which is wide enough for the best of many columns.
    """
    papers = rows.groupby("label")["paper_id"].nunique().min()
    findings: list[Finding] = []
    aucs = {name: _auc_alone(rows, name) for name in names}
    for name in sorted(aucs, key=aucs.__getitem__, reverse=True):
        size, (low, high) = aucs[name], wilson(aucs[name], papers)
        is_dated = from_the_paper or name in _OF_THE_RECORD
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

    Bins find an outcome whose code has no order. They are scored on the other half of the papers.
    """
    labels, values = rows["label"].to_numpy(float), rows[name].astype(float)
    within = values.groupby(rows["venue"]).rank(pct=True).fillna(0).to_numpy(float)
    ranks = values.rank(pct=True).fillna(0).to_numpy(float)
    aucs = [plain_auc(labels, np.asarray(scores, float)) for scores in (ranks, within)]
    aucs += [1 - found for found in aucs]
    if len(rows) >= 2 * _BINS * _LEAST_IN_A_BIN:
        few = values.nunique() <= 2 * _BINS
        bins = values.factorize()[0] if few else np.ceil(ranks * _BINS)
        papers, scores = rows["paper_id"].factorize()[0], np.zeros(len(rows))
        half = np.random.default_rng(0).random(len(rows))[papers] < 0.5
        for known in (half, ~half):
            shares = pd.Series(labels[known]).groupby(bins[known]).mean()
            scores[~known] = shares.reindex(bins[~known]).fillna(labels.mean())
        aucs.append(plain_auc(labels, scores))
    return max(aucs)
