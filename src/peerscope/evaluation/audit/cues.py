"""Checks of whether the label can be predicted from cues that say nothing of a paper's quality.

The cues are traces of a late version, sources, formats and missing values. Classes are compared
within each venue, since both the cues and the acceptance rate change from year to year. If a venue
has only one class, all venues are pooled.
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
"""The largest harmless gap in a cue's frequency between classes. A gap g has AUC 0.5 + g / 2."""
ACCEPTED_AND_REJECTED = ("accepted", "rejected papers")


@dataclass(frozen=True)
class _Gap:
    """A `_Gap` holds one cue's frequency in each class, and a 99% interval of the difference."""

    name: str
    accepted: float
    rejected: float
    low: float
    high: float
    examples: tuple[str, ...]

    @property
    def min_size(self) -> float:
        return max(self.low, -self.high)


class CueProbes:
    """`CueProbes` compares how often accepted and rejected inputs have each kind of cue."""

    def __init__(
        self, inputs: pd.DataFrame, classes: tuple[str, str] = ACCEPTED_AND_REJECTED
    ) -> None:
        self._inputs, self._classes = inputs, classes
        labels = inputs["label"].to_numpy()
        venues = inputs["venue"].factorize(use_na_sentinel=False)[0]
        sizes = np.stack([np.bincount(venues, labels == label) for label in (0, 1)])
        # Mantel and Haenszel's weights would overlook a venue that has one class.
        weights = sizes.prod(axis=0) / sizes.sum(axis=0)
        self._in_one_class_venue = weights[venues] == 0
        by_venue = (weights / np.maximum(sizes, 1))[labels, venues]
        per_row = by_venue if weights.all() else np.ones(len(labels))
        self._weights = [per_row * (labels == y) / per_row[labels == y].sum() for y in (1, 0)]
        self._sizes = [float(1 / (weights**2).sum()) for weights in self._weights]

    def cues(self, cues: Sequence[frozenset[str]]) -> list[Finding]:
        names = sorted(frozenset().union(*cues))
        flags = {name: np.array([name in row for row in cues]) for name in names}
        remedy = f"{FIRST_VERSIONS} Removing the cue is not enough: the text around it changed too."
        return self._probe("version_cues", "version cue", flags, CUE_GAP, remedy)

    def sources(self) -> list[Finding]:
        origins = self._inputs.filter(["source", "format"]).astype(object).fillna("unknown")
        flags = {
            f"{column} {value}": (values == value).to_numpy(bool)
            for column, values in origins.astype(str).items()
            for value in sorted(set(values))
            if values.nunique() > 1
        }
        if self._in_one_class_venue.any():
            for label, name in enumerate(("rejected", "accepted")):
                flagged = self._in_one_class_venue & (self._inputs["label"].to_numpy() == label)
                flags[f"being of a venue with only {name} papers"] = flagged
        remedy = "Take both classes from one source; --source keeps to one."
        findings = self._probe("source", "source or format", flags, OTHER_GAP, remedy)
        if findings[0].verdict == Verdict.CLEAN and (remark := self._formats_by_venue(origins)):
            return [replace(findings[0], message=f"{findings[0].message} {remark}")]
        return findings

    def _formats_by_venue(self, origins: pd.DataFrame) -> str | None:
        """Return a remark if formats differ between venues, which the other probes can't see."""
        if "format" not in origins or self._in_one_class_venue.any():
            return None
        formats = origins["format"].astype(str)
        commonest = formats.groupby(self._inputs["venue"]).agg(lambda rows: rows.mode()[0])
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
        flags = {name: null for name, null in nulls.items() if 0 < null.sum() < len(null)}
        remedy = "Find out why one class lacks it, or leave that input out."
        return self._probe("missing", "missing value", flags, OTHER_GAP, remedy)

    def min_detectable_share(self) -> float | None:
        """Return the lowest frequency in accepted papers at which a cue is found with 80% power."""
        accepted, rejected = self._sizes
        for share in np.arange(0.01, 1.005, 0.01):
            seen = max(share - 0.84 * np.sqrt(share * max(1 - share, 0) / accepted), 0)
            if difference_of_shares(min(seen, 1), accepted, 0, rejected)[0] > CUE_GAP:
                return round(float(share), 2)
        return None

    def _probe(
        self, check: str, kind: str, flags: dict[str, np.ndarray], threshold: float, remedy: str
    ) -> list[Finding]:
        """Report up to three cues that predict the label, or else the one that comes closest."""
        gaps = [self._measure_gap(name, flagged) for name, flagged in flags.items()]
        if not gaps:
            message = f"No {kind} sets any input apart."
            return [Finding(check, Verdict.CLEAN, message, threshold=threshold)]
        gaps.sort(key=lambda gap: -gap.min_size)
        # Cues that occur together, as the columns that one format lacks do, make one finding.
        leaks: dict[tuple[float, float], list[_Gap]] = {}
        for gap in gaps:
            if gap.min_size > threshold:
                leaks.setdefault((gap.low, gap.high), []).append(gap)
        findings = []
        for gap, *alike in list(leaks.values())[:3] or [gaps[:1]]:
            size, name = gap.accepted - gap.rejected, gap.name.replace("_", " ")
            shares = (
                f"marks {gap.accepted:.1%} of {self._classes[0]} and {gap.rejected:.1%} of "
                f"{self._classes[1]} "
                f"(99% interval of the gap: {100 * gap.low:.1f} to {100 * gap.high:.1f} points)"
            )
            figures = (gap.name, size, gap.low, gap.high, threshold)
            if not leaks:
                message = f"No {kind} predicts the label. The nearest, '{name}', {shares}."
                return [Finding(check, Verdict.CLEAN, message, (), None, *figures)]
            auc = 0.5 + abs(size) / 2
            message = f"The label shows in '{name}', which {shares}. Alone it has AUC {auc:.2f}."
            if others := ", ".join(f"'{twin.name}'" for twin in alike[:3]).replace("_", " "):
                message += f" The same holds for {others}."
            findings.append(Finding(check, Verdict.LEAKS, message, gap.examples, remedy, *figures))
        return findings

    def _measure_gap(self, name: str, flagged: np.ndarray) -> _Gap:
        accepted, rejected = (min(float(weights @ flagged), 1) for weights in self._weights)
        low, high = difference_of_shares(accepted, self._sizes[0], rejected, self._sizes[1])
        typical = flagged & (self._inputs["label"].to_numpy() == (accepted > rejected))
        examples = tuple(sorted(set(self._inputs["paper_id"][typical]))[:3])
        return _Gap(name, accepted, rejected, low, high, examples)
