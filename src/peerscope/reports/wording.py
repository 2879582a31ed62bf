"""Phrases about results that the terminal, the report and all its sections share."""

from collections.abc import Hashable, Mapping
from typing import Any

import pandas as pd

from peerscope.core.dropped import Dropped
from peerscope.corpus.phases import LATEST, Phase
from peerscope.evaluation.audit.findings import Finding, Verdict
from peerscope.evaluation.intervals import Estimate
from peerscope.studies.result import StudyResult

ARM_NAMES = {
    "zero_shot": "zero-shot",
    "fine_tuned": "fine-tuned",
    "pretrained_zero_shot": "pre-trained, zero-shot",
    "pretrained": "pre-trained, fine-tuned",
    "head": "classification head",
    "text_only_zero_shot": "text alone, zero-shot",
    "text_only": "text alone, fine-tuned",
    "pages_only": "pages alone, fine-tuned",
}
BALANCE_NAMES = {
    "balanced": "Balanced classes",
    "natural": "Classes as they are",
    "balanced_test": "Trained as they are, tested balanced",
}
_THRESHOLDS = {
    "phase": "{:.0%} of a class",
    **dict.fromkeys(
        ("version_cues", "update_cues", "source", "missing", "left_out"), "a gap of {:.0%}"
    ),
    **dict.fromkeys(("overlap", "pretraining"), "{:.0%} of the test papers"),
    "cues_removed": "a fall of {:g}",
}
_VERSIONS = {Phase.SUBMISSION.value: "as submitted", LATEST: "in their last version"}


def as_of(phase: str) -> str:
    return _VERSIONS.get(phase, f"as of the {phase} phase")


def papers(counts: Mapping[str, int], side: str) -> str:
    size = counts[f"n_{side}"]
    return f"{size:,} papers ({counts[f'n_{side}_accepted'] / size:.0%} accepted)"


def share(estimate: Estimate) -> str:
    return f"{estimate.value:.1%} ({estimate.low:.1%} to {estimate.high:.1%})"


def beside_chance(auc: Estimate) -> str:
    return ", where a coin gets 50%" if auc.low > 0.5 else ", which is no clear gain over a coin"


def verdict(result: StudyResult) -> str:
    audit = result.audit
    if audit.verdict == Verdict.CLEAN:
        return "The audit found nothing in the inputs that came after the outcome."
    cause = next(own for own in audit.findings if own.verdict == audit.verdict)
    opening = {
        Verdict.LEAKS: "The inputs give the outcome away, so this is no prediction.",
        Verdict.UNVERIFIED: "The audit can't rule out a leak.",
    }
    return " ".join(filter(None, [opening[audit.verdict], cause.message, cause.remedy]))


def credits(sources: pd.DataFrame) -> list[dict[Hashable, Any]]:
    """Each source once, with its venues."""
    venues = sources.fillna("").groupby(["source", "origin", "licence"])["venue"].agg(", ".join)
    return venues.reset_index().to_dict("records")


def threshold(finding: Finding) -> str:
    if finding.threshold is None or finding.check == "shuffled_labels":  # Its message has it.
        return ""
    return (
        "Threshold: "
        + _THRESHOLDS.get(finding.check, "an AUC of {:g}").format(finding.threshold)
        + "."
    )


def drops(dropped: Dropped) -> list[tuple[str, int, str]]:
    """For each reason: the papers left out, and their classes."""
    return [
        (reason, by.total(), ", ".join(f"{n:,} {k.replace('_', ' ')}" for k, n in by.most_common()))
        for reason, by in dropped.counts().items()
    ]
