"""A version before the judge, with the ruling entered in the registry."""

from dataclasses import dataclass, replace

from peerscope.core import progress
from peerscope.core.errors import InputError
from peerscope.corpus.corpus import Corpus
from peerscope.evaluation.audit.findings import Verdict
from peerscope.studies.promotion.judging import Entrant, Ruling, judge
from peerscope.tracking.registry import Registry, Version


@dataclass(frozen=True)
class Promotion:
    version: Version
    ruling: Ruling


def put_forward(
    corpus: Corpus, study: str, number: int, *, force: bool = False, again: bool = True
) -> Promotion:
    """`force` overrules the interval, never the audit. Unless `again`, a rollback stands."""
    registry = Registry(corpus.workspace, study)
    with corpus.workspace.lock(f"promotion-{study}", "judging a candidate"):
        version, champion = registry.version(number), registry.champion()
        if version.champion:
            return Promotion(version, Ruling(True, "It is the champion already."))
        if version.tags.get("promotion") == "rolled back" and not again:
            return Promotion(version, Ruling(False, "This very model was rolled back."))
        progress.say("Judging it on the hold-out")
        candidate = _entrant(registry, version)
        ruling = judge(corpus, study, candidate, _entrant(registry, champion) if champion else None)
        if force and not ruling.promoted and candidate.audit != Verdict.LEAKS:
            ruling = replace(ruling, promoted=True, reason=f"Forced by hand. {ruling.reason}")
        registry.record(version, ruling)
        return Promotion(registry.version(number), ruling)


def _entrant(registry: Registry, version: Version) -> Entrant:
    tags = version.tags
    if not {"audit", "venues", "phase"} <= set(tags):
        raise InputError(
            f"{version.uri} was not made by `peerscope models refit`, so it can't be judged. "
            "Delete it, or its alias, in MLflow."
        )
    folder, venues = registry.tracker.fetch_model(version.uri), tuple(tags["venues"].split(","))
    synthetic = tags.get("synthetic") == "true"
    return Entrant(version.version, folder, tags["audit"], venues, tags["phase"], synthetic)
