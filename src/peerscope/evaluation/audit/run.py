"""The checks in turn, for a study and for a user's own data alike."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from peerscope.evaluation.audit import scores
from peerscope.evaluation.audit.findings import Audit, Finding, Verdict, worst_first
from peerscope.evaluation.audit.marks import MarkProbes
from peerscope.evaluation.audit.overlap import Sides
from peerscope.evaluation.audit.provenance import check_phases, is_proven_early, origins
from peerscope.evaluation.audit.scores import FitPredict
from peerscope.features.text_cues import without_cues

_ABOUT_VERSIONS = ("version_cues", "cues_removed")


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
    return Audit(worst_first(findings), origins(inputs))
