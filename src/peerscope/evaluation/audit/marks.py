"""Can the label be told from marks that say nothing of a paper's worth?

A mark is a version cue, a source, a format, or a missing value. Classes are compared within each
venue, since both the marks and the rate of acceptance change from year to year. If a venue has
only one class, all are pooled.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from peerscope.evaluation.audit.findings import Finding, Verdict
from peerscope.evaluation.audit.provenance import FIRST_VERSIONS
from peerscope.evaluation.intervals import difference_of_shares

CUE_GAP = 0.02
OTHER_GAP = 0.05
"""Between the classes' shares that bear a mark. A gap of g gives an AUC of 0.5 + g / 2."""


@dataclass(frozen=True)
class _Gap:
    name: str
    accepted: float
    rejected: float
    low: float
    high: float
    examples: tuple[str, ...]

    @property
    def certain(self) -> float:
        return max(self.low, -self.high)


class MarkProbes:
    def __init__(self, inputs: pd.DataFrame) -> None:
        self._inputs = inputs
        labels = inputs["label"].to_numpy()
        venues = inputs["venue"].factorize(use_na_sentinel=False)[0]
        sizes = np.stack([np.bincount(venues, labels == label) for label in (0, 1)])
        # Mantel and Haenszel's weights would overlook a venue that has one class.
        weights = sizes.prod(axis=0) / sizes.sum(axis=0)
        self._is_lopsided = weights[venues] == 0
        own = (
            (weights / np.maximum(sizes, 1))[labels, venues] if weights.all() else labels * 0 + 1.0
        )
        self._weights = [own * (labels == y) / own[labels == y].sum() for y in (1, 0)]
        self._sizes = [float(1 / (weights**2).sum()) for weights in self._weights]

    def cues(self, cues: Sequence[frozenset[str]]) -> list[Finding]:
        names = sorted(frozenset().union(*cues))
        marks = {name: np.array([name in own for own in cues]) for name in names}
        remedy = f"{FIRST_VERSIONS} Removing the cue is not enough: the text around it changed too."
        return self._probe("version_cues", "version cue", marks, CUE_GAP, remedy)

    def sources(self) -> list[Finding]:
        given = self._inputs.filter(["source", "format"]).astype(object).fillna("unknown")
        marks = {
            f"{column} {value}": (values == value).to_numpy(bool)
            for column, values in given.astype(str).items()
            for value in sorted(set(values))
            if values.nunique() > 1
        }
        for label, name in enumerate(("rejected", "accepted")) if self._is_lopsided.any() else ():
            own = self._is_lopsided & (self._inputs["label"].to_numpy() == label)
            marks[f"being of a venue with only {name} papers"] = own
        remedy = "Take both classes from one source; --source keeps to one."
        findings = self._probe("source", "source or format", marks, OTHER_GAP, remedy)
        if findings[0].verdict == Verdict.CLEAN and (remark := self._formats_by_venue(given)):
            return [replace(findings[0], message=f"{findings[0].message} {remark}")]
        return findings

    def _formats_by_venue(self, given: pd.DataFrame) -> str | None:
        """Tells what a comparison within venues can't: formats that change with the venue."""
        if "format" not in given or self._is_lopsided.any():
            return None
        formats = given["format"].astype(str)
        commonest = formats.groupby(self._inputs["venue"]).agg(lambda own: own.mode()[0])
        if commonest.nunique() < 2:
            return None
        rates = self._inputs["label"].groupby(formats).mean()
        shares = ", ".join(f"{rate:.0%} in {name}" for name, rate in rates.items())
        return (
            "That holds within each venue. The formats differ between venues, and so may the "
            f"share of accepted papers ({shares}), so read the AUC of each venue too."
        )

    def missing(self, columns: Sequence[str]) -> list[Finding]:
        nulls = {f"missing {name}": self._inputs[name].isna().to_numpy() for name in columns}
        marks = {name: null for name, null in nulls.items() if 0 < null.sum() < len(null)}
        remedy = "Find out why one class lacks it, or leave that input out."
        return self._probe("missing", "missing value", marks, OTHER_GAP, remedy)

    def smallest_found(self) -> float | None:
        """The share of the accepted that a cue of theirs must mark, to be found 4 times in 5."""
        accepted, rejected = self._sizes
        for share in np.arange(0.01, 1.005, 0.01):
            seen = max(share - 0.84 * np.sqrt(share * max(1 - share, 0) / accepted), 0)
            if difference_of_shares(min(seen, 1), accepted, 0, rejected)[0] > CUE_GAP:
                return round(float(share), 2)
        return None

    def _probe(
        self, check: str, kind: str, marks: dict[str, np.ndarray], threshold: float, remedy: str
    ) -> list[Finding]:
        """Each mark that tells the label; else the one that comes closest."""
        gaps = sorted((self._gap(*mark) for mark in marks.items()), key=lambda gap: -gap.certain)
        if not gaps:
            message = f"No {kind} sets any input apart."
            return [Finding(check, Verdict.CLEAN, message, threshold=threshold)]
        # Marks that go together, as the columns that one format lacks do, make one finding.
        telling: dict[tuple[float, float], list[_Gap]] = {}
        for gap in gaps:
            if gap.certain > threshold:
                telling.setdefault((gap.low, gap.high), []).append(gap)
        findings = []
        for gap, *alike in list(telling.values())[:3] or [gaps[:1]]:
            size = gap.accepted - gap.rejected
            shares = (
                f"marks {gap.accepted:.1%} of accepted and {gap.rejected:.1%} of rejected papers "
                f"(99% interval of the gap: {100 * gap.low:.1f} to {100 * gap.high:.1f} points)"
            )
            name = gap.name.replace("_", " ")
            others = ", ".join(f"'{other.name}'" for other in alike[:3]).replace("_", " ")
            message = (
                f"The label shows in '{name}', which {shares}. Alone it has AUC "
                f"{0.5 + abs(size) / 2:.2f}." + f" The same holds for {others}." * bool(others)
                if telling
                else f"No {kind} tells the label. The nearest, '{name}', {shares}."
            )
            findings.append(
                Finding(
                    check,
                    Verdict.LEAKS if telling else Verdict.CLEAN,
                    message,
                    gap.examples if telling else (),
                    remedy if telling else None,
                    *(gap.name, size, gap.low, gap.high, threshold),
                )
            )
        return findings

    def _gap(self, name: str, marked: np.ndarray) -> _Gap:
        accepted, rejected = (min(float(weights @ marked), 1) for weights in self._weights)
        low, high = difference_of_shares(accepted, self._sizes[0], rejected, self._sizes[1])
        typical = marked & (self._inputs["label"].to_numpy() == (accepted > rejected))
        examples = tuple(sorted(set(self._inputs["paper_id"][typical]))[:3])
        return _Gap(name, accepted, rejected, low, high, examples)
