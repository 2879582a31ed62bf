"""When the inputs are from, and whether being left out went with the label."""

import pandas as pd

from peerscope.core.dropped import Dropped
from peerscope.core.text import count
from peerscope.corpus.phases import LATENESS, Basis, Phase
from peerscope.evaluation.audit.findings import Finding, Origin, Verdict
from peerscope.evaluation.intervals import difference_of_shares

LATE_SHARE = 0.05
"""Of either class. Fewer late inputs can't move an AUC by much more than this."""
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
_BASES = {Basis.TIMESTAMP: "by timestamps", Basis.IMPORTER: "on the importer's word"}


def origins(inputs: pd.DataFrame) -> tuple[Origin, ...]:
    found = [
        Origin(str(phase), str(basis), int(labels.sum()), int((labels == 0).sum()))
        for (phase, basis), labels in inputs.groupby(["phase", "phase_basis"])["label"]
    ]
    return tuple(sorted(found, key=lambda origin: LATENESS[origin.phase]))


def is_proven_early(inputs: pd.DataFrame) -> bool:
    return bool(
        ((inputs["phase"] == Phase.SUBMISSION) & (inputs["phase_basis"] == Basis.TIMESTAMP)).all()
    )


def check_phases(inputs: pd.DataFrame) -> list[Finding]:
    """Judge inputs by their `phase` and `phase_basis` alone, counting them by `label`."""
    findings = []
    for phases, when, remedy in _BY_PHASE:
        is_late = inputs["phase"].isin(phases)
        if not is_late.any():
            continue
        late, share = inputs[is_late], float(is_late.groupby(inputs["label"]).mean().max())
        classes = f"{(late['label'] == 1).sum():,} accepted, {(late['label'] == 0).sum():,} not"
        after = phases == [Phase.DECISION]
        findings.append(
            Finding(
                "phase",
                Verdict.LEAKS if after and share >= LATE_SHARE else Verdict.UNVERIFIED,
                f"Inputs {when}: {len(late):,} of {len(inputs):,} ({classes}).",
                tuple(sorted(set(late["paper_id"]))[:3]),
                remedy,
                size=share,
                threshold=LATE_SHARE if after else None,
            )
        )
    if not findings:
        tally = inputs["phase_basis"].value_counts()
        known = " and ".join(f"{tally[b]:,} {how}" for b, how in _BASES.items() if b in tally)
        message = f"All {count(len(inputs), 'input')} are from before the reviews: {known}."
        findings.append(Finding("phase", Verdict.CLEAN, message))
    return findings


def check_left_out(inputs: pd.DataFrame, dropped: Dropped, reasons: list[str]) -> list[Finding]:
    """Papers that have an input, but not a usable one. No model sees them, so it is no leak."""
    drops = [drop for drop in dropped.drops if drop.reason in reasons]
    left = [sum(len(d.ids) for d in drops if d.label == label) for label in ("accept", "reject")]
    if not any(left):
        return []
    sizes = [out + int((inputs["label"] == y).sum()) for out, y in zip(left, (1, 0), strict=True)]
    shares = [out / size for out, size in zip(left, sizes, strict=True)]
    low, high = difference_of_shares(shares[0], sizes[0], shares[1], sizes[1])
    is_skewed = max(low, -high) > LEFT_OUT_GAP
    message = (
        f"Left out for the date or the state of their input: {shares[0]:.0%} of the accepted and "
        f"{shares[1]:.0%} of the rejected papers that have one."
    )
    remedy = "The papers that remain are a selection. Add first versions of the others."
    return [
        Finding(
            "left_out",
            Verdict.UNVERIFIED if is_skewed else Verdict.CLEAN,
            message,
            tuple(paper for drop in drops for paper in drop.ids)[:3] * is_skewed,
            remedy if is_skewed else None,
            None,
            *(shares[0] - shares[1], low, high, LEFT_OUT_GAP),
        )
    ]
