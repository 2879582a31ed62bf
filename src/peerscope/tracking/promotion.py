"""A version before the judge, with the ruling entered in the registry."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from peerscope.core import progress
from peerscope.core.errors import InputError
from peerscope.corpus.corpus import Corpus
from peerscope.corpus.venues import get_year
from peerscope.evaluation.audit.findings import Verdict
from peerscope.studies.promotion import Candidate, PromotionDecision, judge
from peerscope.tracking.registry import Registry, Version


@dataclass(frozen=True)
class Promotion:
    version: Version
    ruling: PromotionDecision


def put_forward(
    corpus: Corpus, study: str, number: int, *, force: bool = False, again: bool = True
) -> Promotion:
    """`force` waives the needed gain, never the audit. Unless `again`, a rollback stands."""
    registry = Registry(corpus.workspace, study)
    with corpus.workspace.lock(f"promotion-{study}", "judging a candidate"):
        version, champion = registry.version(number), registry.champion()
        if version.champion:
            return Promotion(version, PromotionDecision(True, "It is the champion already."))
        if version.tags.get("promotion") == "rolled back" and not again:
            return Promotion(version, PromotionDecision(False, "This very model was rolled back."))
        progress.say("Judging it on the hold-out")
        candidate = _entrant(registry, version)
        rival = _entrant(registry, champion) if champion else None
        try_number = tries_so_far(registry.versions(), [version, *filter(None, [champion])])
        ruling = judge(corpus, study, candidate, rival, try_number)
        if force and not ruling.promoted and candidate.audit != Verdict.LEAKS:
            ruling = replace(ruling, promoted=True, reason=f"Forced by hand. {ruling.reason}")
        registry.record(version, ruling)
        return Promotion(registry.version(number), ruling)


def tries_so_far(versions: Sequence[Version], compared: Sequence[Version]) -> int:
    """Count the versions since the last cycle of those `compared` came into the hold-out.

    It goes by their numbers, so deleting an earlier candidate gives no try back. One that leaked,
    or that learnt from the other kind of data, was never tested on these papers.
    """
    synthetic = compared[0].tags.get("synthetic")
    alike = [v for v in versions if v.tags.get("synthetic") == synthetic]
    cycle = max(_last_year(v) for v in compared if v in alike)
    first = min(v.version for v in alike if _last_year(v) >= cycle)
    untested = [v for v in versions if v not in alike or v.tags.get("audit") == Verdict.LEAKS]
    last = max(v.version for v in versions)
    return max(last - first + 1 - sum(v.version >= first for v in untested), 1)


def _last_year(version: Version) -> int:
    return max(map(get_year, version.tags.get("venues", "").split(",")))


def _entrant(registry: Registry, version: Version) -> Candidate:
    tags = version.tags
    if not {"audit", "venues", "phase"} <= set(tags):
        raise InputError(
            f"{version.uri} was not made by `peerscope models refit`, so it can't be judged. "
            "Delete it, or its alias, in MLflow."
        )
    folder, venues = registry.tracker.fetch_model(version.uri), tuple(tags["venues"].split(","))
    synthetic = tags.get("synthetic") == "true"
    return Candidate(version.version, folder, tags["audit"], venues, tags["phase"], synthetic)
