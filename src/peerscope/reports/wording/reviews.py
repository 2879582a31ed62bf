"""The review study in words."""

from collections.abc import Mapping

from peerscope.corpus.phases import LATEST
from peerscope.models.reviews.settings import LABELS
from peerscope.reports.wording.phrases import as_of, papers, share
from peerscope.studies.result import StudyResult


def headline(result: StudyResult) -> str:
    config, phase = result.config, result.data.phase
    read = "Scores and decisions from reviews" + f" {as_of(phase)}" * (phase != LATEST)
    form = "masked" if config["masked"] else "as stored"
    return ", ".join([read, *["with titles"] * config["titles"], form])


def method_name(method: str) -> str:
    return LABELS.get(method, method)


def side(counts: Mapping[str, int], name: str) -> str:
    return f"{counts[f'n_{name}_reviews']:,} reviews, and {papers(counts, name)}"


def findings(result: StudyResult) -> list[str]:
    told = []
    for task, claim, items in (
        ("score", "The text alone tells the class of the score for", "reviews"),
        ("decision", "Together, a paper's reviews tell its decision for", "papers"),
    ):
        stored, masked = (result.metrics[f"{own}_{task}_accuracy"] for own in ("stored", "masked"))
        told.append(
            f"{claim} {share(stored)} of {items}, and for {share(masked)} without stated scores "
            f"and late additions. Always naming the commonest class gets {stored.baseline:.1%}."
        )
    return told
