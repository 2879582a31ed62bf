"""The sequences of checks that the studies and the public `audit` function share."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from peerscope.evaluation.audit import model_checks
from peerscope.evaluation.audit.cues import CueProbes
from peerscope.evaluation.audit.findings import Audit, Finding, Verdict, worst_first
from peerscope.evaluation.audit.provenance import check_phases, count_phases, is_proven_early
from peerscope.evaluation.cross_validation import Splits
from peerscope.features.text_cues import without_cues

_VERSION_CHECKS = ("version_cues", "cues_removed")


def check_inputs(inputs: pd.DataFrame, columns: Sequence[str]) -> list[Finding]:
    """Run the checks that need no model: phases, cues, sources, and missing values in `columns`."""
    probes = CueProbes(inputs)
    share = probes.min_detectable_share()
    sensitivity = (
        f"On {len(inputs):,} inputs, a cue that marks under {share:.0%} of the accepted papers "
        f"(an AUC of {0.5 + share / 2:.2f}) could be missed, as could any change that leaves no "
        "mark."
        if share
        else f"On {len(inputs):,} inputs, even a cue in every accepted paper could be missed."
    )
    return [
        *check_phases(inputs),
        *probes.cues(list(inputs["cues"])),
        *probes.sources(),
        *probes.missing(columns),
        Finding("sensitivity", Verdict.CLEAN, sensitivity, size=share),
    ]


def check_model(
    inputs: pd.DataFrame,
    splits: Splits,
    tested: pd.DataFrame,
    refits: Sequence[model_checks.FitPredict],
    text: str | None,
    seed: int,
    *,
    can_refit: bool = True,
) -> list[Finding]:
    """Check whether the model relies on cues, and whether it scores well on shuffled labels.

    `tested` holds the test rows of all `splits` in order, with their `score`. `text` names the
    column that may hold cues. `refits` has a fit-and-predict function for each split. Labels are
    shuffled only if `can_refit`.
    """
    cleaned = inputs[text].map(without_cues) if text else None
    if text and cleaned is not None and (cleaned != inputs[text]).any():
        bare = inputs.assign(**{text: cleaned})
        pairs = zip(refits, splits, strict=True)
        scores = [refit(bare.iloc[train], bare.iloc[test]) for refit, (train, test) in pairs]
        tested = tested.assign(bare=np.concatenate(scores))
        findings = [model_checks.check_drop_without_cues(tested, seed)]
    else:
        findings = [model_checks.check_drop_within_cue_groups(tested, seed)]
    if can_refit:
        train, test = (inputs.iloc[rows] for rows in splits[0])
        findings.append(model_checks.check_shuffled_labels(train, test, refits[0], seed))
    return findings


def build_audit(inputs: pd.DataFrame, findings: Iterable[Finding]) -> Audit:
    """Return the audit, worst first. Cues are no leak if `is_proven_early(inputs)`."""
    findings, is_early = list(findings), is_proven_early(inputs)
    for i, finding in enumerate(findings):
        if is_early and finding.check in _VERSION_CHECKS and finding.verdict != Verdict.CLEAN:
            message = f"{finding.message} By the timestamps, that was so at submission."
            findings[i] = replace(finding, verdict=Verdict.CLEAN, message=message, remedy=None)
    return Audit(worst_first(findings), count_phases(inputs))
