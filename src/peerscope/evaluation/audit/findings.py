"""A verdict, and the findings behind it."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum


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
    cue: str | None = None
    size: float | None = None
    """With its interval `low` to `high`, in the unit that the message names."""
    low: float | None = None
    high: float | None = None
    threshold: float | None = None
    """A leak is called when the whole interval lies beyond it."""


def worst_first(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    return tuple(sorted(findings, key=lambda finding: -list(Verdict).index(finding.verdict)))


@dataclass(frozen=True)
class Origin:
    """How many inputs of each class are of one phase, known in one way."""

    phase: str
    basis: str
    accepted: int
    rejected: int


@dataclass(frozen=True)
class Audit:
    findings: tuple[Finding, ...]
    provenance: tuple[Origin, ...] = ()

    @property
    def verdict(self) -> Verdict:
        """The worst of the findings. With none, nothing was verified."""
        verdicts = [finding.verdict for finding in self.findings]
        return max(verdicts, key=list(Verdict).index, default=Verdict.UNVERIFIED)

    @property
    def severity(self) -> int:
        """Sorts from `clean` to `leaks`."""
        return list(Verdict).index(self.verdict)

    def as_json(self) -> dict[str, object]:
        return {"verdict": self.verdict, "findings": self.findings, "provenance": self.provenance}

    def __str__(self) -> str:
        lines = (f"[{f.verdict}] {f.message} {f.remedy or ''}".strip() for f in self.findings)
        return "\n".join([f"Audit: {self.verdict}", *lines])
