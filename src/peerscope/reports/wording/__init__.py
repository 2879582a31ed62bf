"""A result in words, for the terminal and the report alike."""

from collections.abc import Hashable, Mapping
from typing import Any, Protocol

import pandas as pd

from peerscope.core.dropped import Dropped
from peerscope.evaluation.audit.findings import Finding, Verdict
from peerscope.reports.wording import acceptance, rebuttals, reviews
from peerscope.studies.result import StudyResult

METRIC_NAMES = {
    "auc": "AUC",
    "accuracy": "Accuracy",
    "macro_precision": "Macro precision",
    "macro_recall": "Macro recall",
    "macro_f1": "Macro F1",
    "f1": "F1 of acceptance",
    "word_count_auc": "AUC of word count alone",
    "auc_over_word_count": "AUC over word count, paired",
    "score_accuracy": "Score accuracy",
    "score_auc": "Score AUC",
    "decision_accuracy": "Decision accuracy",
    "decision_auc": "Decision AUC",
    "rating_spearman": "Spearman with the ratings",
    "stored_score_accuracy": "Score accuracy, as stored",
    "stored_decision_accuracy": "Decision accuracy, as stored",
    "masked_score_accuracy": "Score accuracy, masked",
    "masked_decision_accuracy": "Decision accuracy, masked",
    "ratings_decision_accuracy": "Decision from true scores",
    "rise_auc": "Rise AUC",
    "ratings_rise_auc": "From the first ratings alone",
    "rise_auc_over_ratings": "Over the ratings, paired",
    "rise_auc_below_8": "Rise AUC, without the top ratings",
    "ratings_rise_auc_below_8": "From those ratings alone",
}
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
_BY_STUDY: dict[str, "_Words"] = {
    "acceptance": acceptance,
    "reviews": reviews,
    "rebuttals": rebuttals,
}


class _Words(Protocol):
    """What each study's module here says."""

    def headline(self, result: StudyResult) -> str: ...
    def method_name(self, method: str) -> str: ...
    def side(self, counts: Mapping[str, int], name: str) -> str: ...
    def findings(self, result: StudyResult) -> list[str]: ...


def headline(result: StudyResult) -> str:
    return _BY_STUDY[result.study].headline(result)


def main_metric(result: StudyResult) -> str:
    name = next(name for name in METRIC_NAMES if name in result.metrics)
    return f"{METRIC_NAMES[name]}: {result.metrics[name]}"


def findings(result: StudyResult) -> list[str]:
    """In sentences for someone who knows no metric."""
    return _BY_STUDY[result.study].findings(result)


def method_name(method: str, study: str = "acceptance") -> str:
    return _BY_STUDY[study].method_name(method)


def design(result: StudyResult) -> str:
    """The split, the sizes and the class balance."""
    n, side = result.counts, _BY_STUDY[result.study].side
    how = result.splits[0].how
    apart = n["n_train"] and len(result.splits) == 1
    sizes = f"{side(n, 'train')} to train, {side(n, 'test')} to test" if apart else side(n, "test")
    return f"{how[0].upper()}{how[1:]}: {sizes}."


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
