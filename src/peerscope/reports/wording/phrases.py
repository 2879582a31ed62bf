"""What the studies' sentences share."""

from collections.abc import Mapping

from peerscope.corpus.phases import LATEST, Phase
from peerscope.evaluation.intervals import Estimate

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
