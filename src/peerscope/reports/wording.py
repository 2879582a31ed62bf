"""Format results as text, in wording shared by the terminal, the report and its sections."""

from collections.abc import Hashable
from dataclasses import asdict
from typing import Any, NamedTuple

import pandas as pd

from peerscope.core.dropped import Dropped
from peerscope.corpus.phases import LATEST, Basis, Phase
from peerscope.evaluation.audit.findings import Audit, Finding, Verdict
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
_CHECKS = {
    "phase": "When the inputs were written",
    "version_cues": "Signs of a final version",
    "update_cues": "Signs of an updated review",
    "source": "Source and file format",
    "missing": "Missing values",
    "left_out": "What was left out",
    "cues_removed": "The AUC without such signs",
    "overlap": "Test papers in the train set",
    "pretraining": "Test papers in pre-training",
    "shuffled_labels": "Training on shuffled labels",
    "outside_column": "Columns of your own",
    "single_feature": "One feature that predicts too well",
    "too_good": "A model that predicts too well",
    "model_phase": "The saved model's train set",
    "base_model": "The pre-trained model's date",
    "sensitivity": "What the audit could miss",
    "late_rebuttals": "Rebuttals written after the change",
    "selection": "How the reviews were selected",
}
_WRITTEN = {
    "submission": "before the reviews",
    "review": "before the rebuttals",
    "discussion": "during the discussion",
    "decision": "after the decisions",
    "unknown": "at an unknown time",
}
_KNOWN_FROM: dict[str, str] = {
    Basis.TIMESTAMP: "timestamps",
    Basis.IMPORTER: "the date or stage given when the data was imported",
    Basis.CUE: "signs in the file",
}


class DroppedRow(NamedTuple):
    reason: str
    n: int
    classes: str


def describe_phase(phase: str) -> str:
    return _PHASE_PHRASES.get(phase, f"as of the {phase} phase")


def format_percent(estimate: Estimate) -> str:
    return f"{estimate.value:.1%} ({estimate.low:.1%} to {estimate.high:.1%})"


def yes_partly_or_no(auc: Estimate) -> str:
    """Return how far an AUC shows that something can be predicted, as the start of an answer."""
    if not auc.low > 0.5:
        return "Not by this model"
    return "Barely" if auc.value < 0.6 else "Partly" if auc.value < 0.9 else "Largely"


def compare_with_chance(auc: Estimate) -> str:
    return ", where a coin gets 50%" if auc.low > 0.5 else ", which is no clear gain over a coin"


def describe_doubt(result: StudyResult) -> str:
    """Return a verdict other than `clean` in words, with the first finding that led to it."""
    audit = result.audit
    if not audit.findings:
        return "The study has no audit."
    cause = next(finding for finding in audit.findings if finding.verdict == audit.verdict)
    opening = {
        Verdict.LEAKS: "The inputs give the outcome away, so this is no prediction.",
        Verdict.UNVERIFIED: "It can't rule out a leak.",
    }
    return " ".join(filter(None, [opening[audit.verdict], cause.message, cause.remedy]))


def source_credits(sources: pd.DataFrame) -> list[dict[Hashable, Any]]:
    """Return a row for each source, with its origin, its licence and its venues."""
    venues = sources.fillna("").groupby(["source", "origin", "licence"])["venue"].agg(", ".join)
    return venues.reset_index().to_dict("records")


def audit_rows(audit: Audit) -> list[dict[str, str]]:
    """Return a row for each check. Only the first that has a remedy states it."""
    rows, stated = [], set[str | None]()
    for finding in audit.findings:
        remedy = None if finding.remedy in stated else finding.remedy
        stated.add(finding.remedy)
        examples = finding.examples and f"For example: {', '.join(finding.examples)}."
        rows.append(
            {
                "check": _CHECKS.get(finding.check, finding.check.replace("_", " ").capitalize()),
                "verdict": finding.verdict,
                "message": f"{finding.message} {remedy or ''}".strip(),
                "message_detail": f"{_describe_threshold(finding)} {examples or ''}".strip(),
            }
        )
    return rows


def provenance_rows(audit: Audit) -> list[dict[str, object]]:
    return [
        asdict(row)
        | {"phase": _WRITTEN.get(row.phase, row.phase), "basis": _KNOWN_FROM.get(row.basis)}
        for row in audit.provenance
    ]


def _describe_threshold(finding: Finding) -> str:
    if finding.threshold is None or finding.check == "shuffled_labels":  # The message states it.
        return ""
    template = _THRESHOLD_FORMATS.get(finding.check, "an AUC of {:g}")
    return f"Threshold: {template.format(finding.threshold)}."


def summarise_dropped(dropped: Dropped) -> list[DroppedRow]:
    """Return a row for each reason to drop items, with its counts by class as text."""
    rows = []
    for reason, counts in dropped.counts().items():
        classes = (f"{n:,} {label.replace('_', ' ')}" for label, n in counts.most_common())
        rows.append(DroppedRow(reason, counts.total(), ", ".join(classes)))
    return rows
