"""Checks when the inputs were written, and whether papers were dropped unevenly by class.

An input's *phase* is the stage of peer review that it dates from, such as submission or decision.
The *record* is the workspace's append-only store of raw data, which holds the dates.
"""

from collections.abc import Sequence

import pandas as pd

from peerscope.core.dropped import Dropped
from peerscope.core.text import count
from peerscope.corpus.phases import PHASE_RANK, Basis, Phase
from peerscope.evaluation.audit.findings import Finding, PhaseCount, Verdict
from peerscope.evaluation.intervals import difference_of_shares
from peerscope.features import catalogue, extra_features

_RECORD_TEXTS = ("title", "abstract", "keywords", "body", "text")
RECORD_COLUMNS = {*_RECORD_TEXTS, *catalogue.NAMES, *extra_features.NAMES}
"""A row's `phase` applies only to these columns, and not to any that a user adds."""
LATE_SHARE = 0.05
"""This fraction of post-decision inputs in a class is a leak. It roughly bounds the AUC's bias."""
LEFT_OUT_GAP = 0.1

FIRST_VERSIONS = "Use the versions from before the reviews, imported with --phase submission."
_BY_PHASE = (
    (
        [Phase.DECISION],
        "from after the decisions, when accepted papers show their camera-ready version",
        FIRST_VERSIONS,
    ),
    (
        [Phase.REVIEW, Phase.DISCUSSION],
        "from after the reviews, which a revision may reflect",
        FIRST_VERSIONS,
    ),
    (
        [Phase.UNKNOWN],
        "of unknown date",
        "If you know when the files were saved, import them again with --seen or --phase.",
    ),
)
_BASES = {Basis.TIMESTAMP: "by timestamps", Basis.IMPORTER: "as stated at import"}


def count_phases(inputs: pd.DataFrame) -> tuple[PhaseCount, ...]:
    counts = [
        PhaseCount(str(phase), str(basis), int(labels.sum()), int((labels == 0).sum()))
        for (phase, basis), labels in inputs.groupby(["phase", "phase_basis"])["label"]
    ]
    return tuple(sorted(counts, key=lambda row: PHASE_RANK[row.phase]))


def is_proven_early(inputs: pd.DataFrame) -> bool:
    """Return whether timestamps show that every input is the version as submitted."""
    is_early = (inputs["phase"] == Phase.SUBMISSION) & (inputs["phase_basis"] == Basis.TIMESTAMP)
    return bool(is_early.all())


def check_origin(inputs: Sequence[str], has_model: bool) -> list[Finding]:
    """Report the input columns that are not from the record, since their date is unknown."""
    outside = [name for name in inputs if name not in RECORD_COLUMNS]
    if not outside and (inputs or not has_model):
        return []
    what = ", ".join(outside) or "the model's inputs, which are not named"
    message = f"The papers' phase doesn't vouch for {what}: the record can't date such a column."
    remedy = (
        "To compute a feature from the paper as submitted, give its function to "
        "study_acceptance(features=...)."
    )
    return [Finding("outside_column", Verdict.UNVERIFIED, message, tuple(outside), remedy)]


def check_phases(inputs: pd.DataFrame) -> list[Finding]:
    """Report the inputs whose `phase` is after the submission or unknown, counted by `label`."""
    findings = []
    for phases, when, remedy in _BY_PHASE:
        is_late = inputs["phase"].isin(phases)
        if not is_late.any():
            continue
        late, share = inputs[is_late], float(is_late.groupby(inputs["label"]).mean().max())
        classes = f"{(late['label'] == 1).sum():,} accepted, {(late['label'] == 0).sum():,} not"
        limit = LATE_SHARE if phases == [Phase.DECISION] else None
        verdict = Verdict.LEAKS if limit and share >= limit else Verdict.UNVERIFIED
        message = f"Inputs {when}: {len(late):,} of {len(inputs):,} ({classes})."
        ids = tuple(sorted(set(late["paper_id"]))[:3])
        finding = Finding("phase", verdict, message, ids, remedy, size=share, threshold=limit)
        findings.append(finding)
    if not findings:
        tally = inputs["phase_basis"].value_counts()
        known = " and ".join(f"{tally[b]:,} {how}" for b, how in _BASES.items() if b in tally)
        message = f"All {count(len(inputs), 'input')} are from before the reviews: {known}."
        findings.append(Finding("phase", Verdict.CLEAN, message))
    return findings


def check_left_out(inputs: pd.DataFrame, dropped: Dropped, reasons: list[str]) -> list[Finding]:
    """Report if one class lost more papers to `reasons`. That is selection bias, not a leak."""
    drops = [drop for drop in dropped.drops if drop.reason in reasons]
    lost = [sum(len(d.ids) for d in drops if d.label == label) for label in ("accept", "reject")]
    if not any(lost):
        return []
    sizes = [n + int((inputs["label"] == y).sum()) for n, y in zip(lost, (1, 0), strict=True)]
    accepted, rejected = (n / size for n, size in zip(lost, sizes, strict=True))
    low, high = difference_of_shares(accepted, sizes[0], rejected, sizes[1])
    message = (
        f"Left out for the date or the state of their input: {accepted:.0%} of the accepted and "
        f"{rejected:.0%} of the rejected papers that have one."
    )
    figures = (None, accepted - rejected, low, high, LEFT_OUT_GAP)
    if max(low, -high) > LEFT_OUT_GAP:
        examples = tuple(paper for drop in drops for paper in drop.ids)[:3]
        remedy = "The papers that remain are a selection. Add first versions of the others."
        return [Finding("left_out", Verdict.UNVERIFIED, message, examples, remedy, *figures)]
    return [Finding("left_out", Verdict.CLEAN, message, (), None, *figures)]
