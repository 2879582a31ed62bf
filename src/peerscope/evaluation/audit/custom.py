"""Checks of a user's own features: their date, and whether they give the label away."""

import pandas as pd

from peerscope.evaluation.audit.cues import ACCEPTED_AND_REJECTED, CueProbes
from peerscope.evaluation.audit.findings import Finding, Verdict
from peerscope.evaluation.audit.model_checks import check_single_features


def check_table_origin(names: list[str]) -> Finding:
    """Report that nothing dates the columns of a user's table."""
    shown = ", ".join(names[:5]) + (f" and {len(names) - 5:,} more" if len(names) > 5 else "")
    message = f"Your table gave {shown}, and the record can't date such a column."
    remedy = "A function in its place reads only the text that the study has dated."
    return Finding("outside_column", Verdict.UNVERIFIED, message, tuple(names[:3]), remedy)


def check_custom_columns(
    rows: pd.DataFrame,
    values: pd.DataFrame,
    *,
    is_table: bool,
    may_predict_well: bool = False,
    classes: tuple[str, str] = ACCEPTED_AND_REJECTED,
) -> list[Finding]:
    """Check whether a column of `values`, or a table's gaps, gives away the `label` of `rows`.

    `classes` names the labels 1 and 0. With `may_predict_well`, a table's column has the higher
    limit of a function's. Rows without a label are left out.
    """
    rows = rows[["venue", "paper_id", "label"]].dropna().astype({"label": int}).join(values)
    if rows["label"].nunique() < 2:
        return []
    names = list(values.columns)
    findings = check_single_features(rows, names, from_the_paper=may_predict_well or not is_table)
    return findings + (CueProbes(rows, classes).missing(names) if is_table else [])
