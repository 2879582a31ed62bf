"""Did the model meet its test papers before?"""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from peerscope.core.text import count
from peerscope.evaluation.audit.findings import Finding, Verdict
from peerscope.evaluation.cross_validation import Indices

Sides = Sequence[tuple[Indices, Indices]]
"""For each split, the rows that train and those that test."""

SHARED = 0.01
"""Of the test papers. Fewer leave a result unverified."""


def check_overlap(inputs: pd.DataFrame, sides: Sides) -> Finding:
    """`group` is the same for one paper, its resubmissions and its near duplicates."""
    groups, papers = inputs["group"].to_numpy(), inputs["paper_id"].to_numpy()
    met = {p for train, test in sides for p in papers[test][np.isin(groups[test], groups[train])]}
    return _finding(
        "overlap",
        met,
        {paper for _, test in sides for paper in papers[test]},
        "on the training side too, under the same id or as a resubmission",
        "Drop them from the training side.",
    )


def check_pretraining(inputs: pd.DataFrame, sides: Sides, seen: Collection[str]) -> Finding:
    """`seen` are the papers that were in the pre-training text."""
    tested = {paper for _, test in sides for paper in inputs["paper_id"].iloc[test]}
    remedy = "Pre-train on the training side alone."
    return _finding("pretraining", tested & set(seen), tested, "in the pre-training text", remedy)


def _finding(check: str, met: set[str], tested: set[str], where: str, remedy: str) -> Finding:
    share = len(met) / len(tested)
    if not met:
        return Finding(check, Verdict.CLEAN, f"No test paper is {where}.", size=0, threshold=SHARED)
    return Finding(
        check,
        Verdict.LEAKS if share >= SHARED else Verdict.UNVERIFIED,
        f"{len(met):,} of {count(len(tested), 'test paper')} are {where}.",
        tuple(sorted(met)[:3]),
        remedy,
        size=share,
        threshold=SHARED,
    )
