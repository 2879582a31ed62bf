"""A measured value with its uncertainty."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float
    """With `low`, a 95% interval from resampling papers."""
    n: int
    baseline: float | None = None
    """What a trivial rule scores on the same items."""

    def columns(self, name: str) -> dict[str, float]:
        """Such as `auc`, `auc_low` and `auc_high`."""
        return {name: self.value, f"{name}_low": self.low, f"{name}_high": self.high}

    def __str__(self) -> str:
        return f"{self.value:.3f} ({self.low:.3f} to {self.high:.3f})"
