"""The review study in words."""

from collections.abc import Mapping

from peerscope.corpus.phases import LATEST, Phase
from peerscope.models.reviews.settings import LABELS
from peerscope.reports.wording.phrases import as_of, papers, share
from peerscope.studies.result import StudyResult


def headline(result: StudyResult) -> str:
    config, phase = result.config, result.data.phase
    when = "" if phase in (LATEST, Phase.REVIEW) else f" {as_of(phase)}"
    titles = ["with titles"] if config["titles"] else []
    return ", ".join([f"Scores and decisions from reviews{when}", *titles, _form(result)])


def _form(result: StudyResult) -> str:
    if result.data.phase == Phase.REVIEW and not result.config["masked"]:
        return "as first written"
    if _is_as_stored(result):
        return "as stored"
    return "as first written or masked" if result.counts.get("n_first_versions") else "masked"


def _is_as_stored(result: StudyResult) -> bool:
    return bool(result.tables["texts"]["text"].iloc[0] == "stored")


def method_name(method: str) -> str:
    return LABELS.get(method, method)


def side(counts: Mapping[str, int], name: str) -> str:
    return f"{counts[f'n_{name}_reviews']:,} reviews, and {papers(counts, name)}"


def findings(result: StudyResult) -> list[str]:
    told = []
    other, how = "stored", "from the reviews as stored, with any late additions"
    if _is_as_stored(result):
        other, how = "masked", "without stated scores and late additions"
    for task, claim, items in (
        ("score", "The text alone tells the class of the score for", "reviews"),
        ("decision", "Together, a paper's reviews tell its decision for", "papers"),
    ):
        found, beside = (result.metrics[f"{name}{task}_accuracy"] for name in ("", f"{other}_"))
        told.append(
            f"{claim} {share(found)} of {items}, and for {share(beside)} {how}. Always naming the "
            f"commonest class gets {found.baseline:.1%}."
        )
    return told
