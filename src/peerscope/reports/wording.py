"""A result in words, for the terminal and the report alike."""

from peerscope.core.dropped import Dropped
from peerscope.corpus.phases import LATEST, Phase
from peerscope.evaluation.audit.findings import Finding
from peerscope.models.methods import LABELS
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
}
_THRESHOLDS = {
    "phase": "{:.0%} of a class",
    **dict.fromkeys(("version_cues", "source", "missing", "left_out"), "a gap of {:.0%}"),
    **dict.fromkeys(("overlap", "pretraining"), "{:.0%} of the test papers"),
    "cues_removed": "a fall of {:g}",
}
_INPUTS = {"features": "papers", "abstract": "abstracts", "body": "the text of papers"}
_BALANCES = {"balanced": "on balanced sets", "balanced_test": "tested on a balanced set"}
_VERSIONS = {Phase.SUBMISSION.value: "as submitted", LATEST: "in their last version"}


def headline(result: StudyResult) -> str:
    phase = result.data.phase
    config, when = result.config, _VERSIONS.get(phase, f"as of the {phase} phase")
    said = [
        f"Acceptance from {_INPUTS[config['input']]} {when}",
        config.get("domain") and f"in {config['domain']}",
        _BALANCES.get(config.get("balance", "")),
        config.get("by_domain") and "by domain",
    ]
    return ", ".join(filter(None, said))


def method_name(method: str) -> str:
    return LABELS.get(method, method)


def design(result: StudyResult) -> str:
    """The split, the sizes and the class balance."""
    n = result.counts

    def side(name: str) -> str:
        size = n[f"n_{name}"]
        return f"{size:,} papers ({n[f'n_{name}_accepted'] / size:.0%} accepted)"

    how = result.splits[0].how
    apart = n["n_train"] and len(result.splits) == 1
    sizes = f"{side('train')} to train, {side('test')} to test" if apart else side("test")
    return f"{how[0].upper()}{how[1:]}: {sizes}."


def against_word_count(result: StudyResult) -> str:
    gain, alone = result.metrics["auc_over_word_count"], result.metrics["word_count_auc"]
    verb = "beats" if gain.low > 0 else "is worse than" if gain.high < 0 else "can't be told from"
    return f"It {verb} word count alone, which has AUC {alone}."


def threshold(finding: Finding) -> str:
    if finding.threshold is None:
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
