"""Format results as text, in wording shared by the terminal, the report and its sections."""

from collections.abc import Hashable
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
    "label_loss": "fine-tuned on decisions",
    "regression_loss": "fine-tuned on ratings",
    "ranking_loss": "fine-tuned to rank pairs",
    "text_only_zero_shot": "text alone, zero-shot",
    "text_only": "text alone, fine-tuned",
    "pages_only": "pages alone, fine-tuned",
}
BALANCE_NAMES = {
    "balanced": "Balanced classes",
    "natural": "Classes as they are",
    "balanced_test": "Trained as they are, tested balanced",
}
_GAP_CHECKS = ("version_cues", "update_cues", "source", "missing", "left_out")
_THRESHOLD_FORMATS = {
    "phase": "{:.0%} of a class",
    **dict.fromkeys(_GAP_CHECKS, "a gap of {:.0%}"),
    **dict.fromkeys(("overlap", "pretraining"), "{:.0%} of the test papers"),
    "cues_removed": "a fall of {:g}",
}
_PHASE_PHRASES = {Phase.SUBMISSION.value: "as submitted", LATEST: "in their last version"}


def describe_phase(phase: str) -> str:
    return _PHASE_PHRASES.get(phase, f"as of the {phase} phase")


def format_percent(estimate: Estimate) -> str:
    return f"{estimate.value:.1%} ({estimate.low:.1%} to {estimate.high:.1%})"


def compare_with_chance(auc: Estimate) -> str:
    return ", where a coin gets 50%" if auc.low > 0.5 else ", which is no clear gain over a coin"


def describe_verdict(result: StudyResult) -> str:
    """Return the audit's verdict in words, with the first finding that led to it."""
    audit = result.audit
    if audit.verdict == Verdict.CLEAN:
        return "The audit found nothing in the inputs that came after the outcome."
    if not audit.findings:
        return "The study has no audit."
    cause = next(finding for finding in audit.findings if finding.verdict == audit.verdict)
    opening = {
        Verdict.LEAKS: "The inputs give the outcome away, so this is no prediction.",
        Verdict.UNVERIFIED: "The audit can't rule out a leak.",
    }
    return " ".join(filter(None, [opening[audit.verdict], cause.message, cause.remedy]))


def source_credits(sources: pd.DataFrame) -> list[dict[Hashable, Any]]:
    """Return a row for each source, with its origin, its licence and its venues."""
    venues = sources.fillna("").groupby(["source", "origin", "licence"])["venue"].agg(", ".join)
    return venues.reset_index().to_dict("records")


def describe_threshold(finding: Finding) -> str:
    if finding.threshold is None or finding.check == "shuffled_labels":  # The message states it.
        return ""
    template = _THRESHOLD_FORMATS.get(finding.check, "an AUC of {:g}")
    return f"Threshold: {template.format(finding.threshold)}."


def summarise_dropped(dropped: Dropped) -> list[tuple[str, int, str]]:
    """Return a (reason, count, per-class counts as text) row for each reason to drop items."""
    rows = []
    for reason, counts in dropped.counts().items():
        classes = (f"{n:,} {label.replace('_', ' ')}" for label, n in counts.most_common())
        rows.append((reason, counts.total(), ", ".join(classes)))
    return rows
