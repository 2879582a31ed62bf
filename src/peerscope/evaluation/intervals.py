"""Intervals for shares, which stay honest at 0, at 1 and on few items."""

import math
from dataclasses import dataclass

Z_95, Z_99 = 1.96, 2.576


def wilson(share: float, n: float, z: float = Z_95) -> tuple[float, float]:
    centre, spread = (
        share + z * z / (2 * n),
        z * math.sqrt(share * (1 - share) / n + (z / n) ** 2 / 4),
    )
    return max((centre - spread) / (1 + z * z / n), 0), min((centre + spread) / (1 + z * z / n), 1)


def difference_of_shares(
    one: float, n_one: float, other: float, n_other: float, z: float = Z_99
) -> tuple[float, float]:
    """Newcombe's interval for `one - other`."""
    (low_one, high_one), (low_other, high_other) = wilson(one, n_one, z), wilson(other, n_other, z)
    return (
        one - other - math.hypot(one - low_one, high_other - other),
        one - other + math.hypot(high_one - one, other - low_other),
    )


def exact_upper(events: int, n: int, risk: float) -> float:
    """Clopper and Pearson's bound: the true share is higher with a chance of `risk` at most."""
    from scipy.special import betaincinv

    return 1.0 if events >= n else float(betaincinv(events + 1, n - events, 1 - risk))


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
