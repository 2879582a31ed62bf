"""The result of an audit: a verdict, and the findings behind it."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum


class Verdict(StrEnum):
    CLEAN = "clean"
    UNVERIFIED = "unverified"
    LEAKS = "leaks"


@dataclass(frozen=True)
class Finding:
    """A `Finding` is the outcome of one check, with example ids and a remedy if it failed."""

    check: str
    verdict: Verdict
    message: str
    examples: tuple[str, ...] = ()
    remedy: str | None = None
    cue: str | None = None
    size: float | None = None
    """The size of the effect, in the message's unit. Its interval is `low` to `high`."""
    low: float | None = None
    high: float | None = None
    threshold: float | None = None
    """The check fails when the whole interval, or `size` if it has none, lies beyond this value."""


def worst_first(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    return tuple(sorted(findings, key=lambda finding: -list(Verdict).index(finding.verdict)))


@dataclass(frozen=True)
class PhaseCount:
    """A `PhaseCount` counts by class the inputs of one review phase and `basis` for that dating."""

    phase: str
    basis: str
    accepted: int
    rejected: int


@dataclass(frozen=True)
class Audit:
    """An `Audit` holds the outcome of the leakage checks.

    Args:
        findings: Each check's outcome, the worst first.
        provenance: How many inputs are from each phase.

    Example:
        >>> leaks = [f.message for f in audit(papers).findings if f.verdict == "leaks"]
    """

    findings: tuple[Finding, ...]
    provenance: tuple[PhaseCount, ...] = ()

    @property
    def verdict(self) -> Verdict:
        """Return the worst verdict of the findings, or `unverified` if there are none."""
        verdicts = [finding.verdict for finding in self.findings]
        return max(verdicts, key=list(Verdict).index, default=Verdict.UNVERIFIED)

    @property
    def leaks(self) -> list[str]:
        """Return the message of each check that found a leak."""
        return [finding.message for finding in self.findings if finding.verdict == Verdict.LEAKS]

    @property
    def severity(self) -> int:
        """Return a sort key that rises from `clean` to `leaks`."""
        return list(Verdict).index(self.verdict)

    def as_json(self) -> dict[str, object]:
        return {"verdict": self.verdict, "findings": self.findings, "provenance": self.provenance}

    def __str__(self) -> str:
        lines = (f"[{f.verdict}] {f.message} {f.remedy or ''}".strip() for f in self.findings)
        return "\n".join([f"Audit: {self.verdict}", *lines])
