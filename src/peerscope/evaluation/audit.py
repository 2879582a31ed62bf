"""Whether a result can be believed: a verdict, and the findings behind it."""

from dataclasses import dataclass
from enum import StrEnum

import pandas as pd

from peerscope.core.text import count
from peerscope.corpus.phases import Basis, Phase


class Verdict(StrEnum):
    CLEAN = "clean"
    UNVERIFIED = "unverified"
    LEAKS = "leaks"


@dataclass(frozen=True)
class Finding:
    check: str
    verdict: Verdict
    message: str
    examples: tuple[str, ...] = ()
    remedy: str | None = None


@dataclass(frozen=True)
class Audit:
    findings: tuple[Finding, ...]

    @property
    def verdict(self) -> Verdict:
        """The worst of the findings. With none, nothing was verified."""
        verdicts = [finding.verdict for finding in self.findings]
        return max(verdicts, key=list(Verdict).index, default=Verdict.UNVERIFIED)

    @property
    def severity(self) -> int:
        """Sorts from `clean` to `leaks`."""
        return list(Verdict).index(self.verdict)


_FIRST_VERSIONS = "Use the versions from before the reviews, imported with --phase submission."
_BY_PHASE = (
    (
        [Phase.DECISION],
        Verdict.LEAKS,
        "from after the decisions, when accepted papers show their camera-ready version",
        _FIRST_VERSIONS,
    ),
    (
        [Phase.REVIEW, Phase.DISCUSSION],
        Verdict.UNVERIFIED,
        "from after the reviews, which a revision may reflect",
        _FIRST_VERSIONS,
    ),
    (
        [Phase.UNKNOWN],
        Verdict.UNVERIFIED,
        "of unknown date",
        "If you know when the files were saved, import them again with --seen or --phase.",
    ),
)
_BASES = {Basis.TIMESTAMP: "by timestamps", Basis.IMPORTER: "on the importer's word"}


def audit_phases(inputs: pd.DataFrame) -> Audit:
    """Judge papers by their `phase` and `phase_basis` alone, counting them by `label`."""
    findings = []
    for phases, verdict, when, remedy in _BY_PHASE:
        late = inputs[inputs["phase"].isin(phases)]
        if len(late):
            classes = f"{(late['label'] == 1).sum():,} accepted, {(late['label'] == 0).sum():,} not"
            message = f"Inputs {when}: {len(late):,} of {len(inputs):,} ({classes})."
            examples = tuple(sorted(late["paper_id"])[:3])
            findings.append(Finding("phase", verdict, message, examples, remedy))
    if not findings:
        tally = inputs["phase_basis"].value_counts()
        known = " and ".join(f"{tally[b]:,} {how}" for b, how in _BASES.items() if b in tally)
        message = f"All {count(len(inputs), 'input')} are from before the reviews: {known}."
        findings.append(Finding("phase", Verdict.CLEAN, message))
    return Audit(tuple(findings))
