"""Checks of a user's own features: their date, and whether they give the label away."""

from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from peerscope.evaluation.audit.cues import ACCEPTED_AND_REJECTED, CueProbes
from peerscope.evaluation.audit.findings import Finding, Verdict
from peerscope.evaluation.audit.model_checks import (
    TOO_GOOD,
    check_single_features,
    check_too_good,
)
from peerscope.evaluation.cross_validation import fold_indices
from peerscope.evaluation.intervals import Estimate, wilson
from peerscope.evaluation.metrics import plain_auc

_MIN_PAPERS_PER_CLASS = 20


def check_table_origin(names: list[str]) -> Finding:
    """Report that nothing dates the columns of a user's table."""
    shown = ", ".join(names[:5]) + (f" and {len(names) - 5:,} more" if len(names) > 5 else "")
    message = f"The record can't tell when the values of your table ({shown}) were known."
    remedy = "If you can, give a function instead: it reads only a text that the study has dated."
    return Finding("outside_column", Verdict.UNVERIFIED, message, tuple(names[:3]), remedy)


def check_custom_columns(
    rows: pd.DataFrame,
    values: pd.DataFrame,
    *,
    is_table: bool,
    may_predict_well: bool = False,
    classes: tuple[str, str] = ACCEPTED_AND_REJECTED,
) -> list[Finding]:
    """Check whether a column of `values` gives away the `label` of `rows`.

    A table's columns are also probed together, and by their gaps.
    `classes` names the labels 1 and 0. With `may_predict_well`, a table's column has the higher
    limit of a function's. Rows without a label are left out.
    """
    rows = rows[["venue", "paper_id", "label"]].dropna().astype({"label": int}).join(values)
    if rows["label"].nunique() < 2:
        return []
    names = list(values.columns)
    findings = check_single_features(rows, names, from_the_paper=may_predict_well or not is_table)
    if is_table:
        findings += [*_check_together(rows, names), *CueProbes(rows, classes).missing(names)]
    return findings


def check_given_first_rating(threads: pd.DataFrame, values: pd.DataFrame) -> list[Finding]:
    """Report each column that tells which of equal first ratings rose, as a final rating does."""
    labels, findings = threads["label"].to_numpy(float), []
    strata = threads.groupby(["venue", "rating_initial"]).indices.values()
    pairs = [(rows, n) for rows in strata if (n := labels[rows].sum() * (1 - labels[rows]).sum())]
    if not pairs:
        return []
    n_rarer = int(threads.groupby("label")["paper_id"].nunique().min())
    remedy = "Check when it was made: it probably reflects the final rating."
    for name in map(str, values):
        column = values[name].fillna(values[name].median())[threads.index].to_numpy(float)
        aucs = [plain_auc(labels[rows], column[rows]) for rows, _ in pairs]
        value = 0.5 + abs(float(np.average(aucs, weights=[n for _, n in pairs])) - 0.5)
        auc = Estimate(value, *wilson(value, n_rarer), len(threads))
        if auc.low > TOO_GOOD:
            message = f"Among equal first ratings, the feature {name} has AUC {auc}."
            figures = (name, auc.value, auc.low, auc.high, TOO_GOOD)
            findings.append(Finding("single_feature", Verdict.LEAKS, message, (), remedy, *figures))
    return findings


def _check_together(rows: pd.DataFrame, names: list[str]) -> list[Finding]:
    """Check a logistic regression on these columns alone, since a leak may be spread over many."""
    if len(names) < 2 or rows.groupby("label")["paper_id"].nunique().min() < _MIN_PAPERS_PER_CLASS:
        return []
    matrix = StandardScaler().fit_transform(rows[names].fillna(rows[names].median()).fillna(0))
    labels, scores = rows["label"].to_numpy(), np.zeros(len(rows))
    for train, test in fold_indices(list(labels), list(rows["paper_id"]), 3, 0):
        model = LogisticRegression(max_iter=1000).fit(matrix[train], labels[train])
        scores[test] = model.decision_function(matrix[test])
    finding = check_too_good(rows[["venue", "paper_id", "label"]].assign(score=scores))
    message = finding.message.replace("The model", "A regression on your table alone")
    return [replace(finding, message=message)]
