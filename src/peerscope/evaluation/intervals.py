"""A value with its confidence interval, and binomial intervals that hold at 0, 1 and small n."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

Z_95, Z_99 = 1.96, 2.576


@dataclass(frozen=True)
class Estimate:
    """An `Estimate` is a value measured on `n` items, with its 95% interval `low` to `high`.

    Args:
        low, high: The bounds. For a metric, they come from a bootstrap over papers.
        baseline: What a trivial rule scores on the same items.

    Example:
        >>> print(Estimate(0.7, low=0.65, high=0.75, n=400))
        0.700 (0.650 to 0.750)
    """

    value: float
    low: float
    high: float
    n: int
    baseline: float | None = None

    def columns(self, name: str) -> dict[str, float]:
        """Return the value and its bounds under names such as `auc`, `auc_low` and `auc_high`."""
        return {name: self.value, f"{name}_low": self.low, f"{name}_high": self.high}

    def __str__(self) -> str:
        return f"{self.value:.3f} ({self.low:.3f} to {self.high:.3f})"


def flatten(metrics: Mapping[str, Estimate]) -> dict[str, float]:
    """Return each metric under names such as `auc`, `auc_low`, `auc_high` and `auc_baseline`."""
    flat: dict[str, float] = {}
    for name, estimate in metrics.items():
        flat |= estimate.columns(name)
        if estimate.baseline is not None:
            flat[f"{name}_baseline"] = estimate.baseline
    return flat


def wilson(share: float, n: float, z: float = Z_95) -> tuple[float, float]:
    """Return the Wilson score interval for the proportion `share`, observed among `n` items."""
    centre, scale = share + z * z / (2 * n), 1 + z * z / n
    spread = z * math.sqrt(share * (1 - share) / n + (z / n) ** 2 / 4)
    return max((centre - spread) / scale, 0), min((centre + spread) / scale, 1)


def difference_of_shares(
    first: float, n_first: float, second: float, n_second: float, z: float = Z_99
) -> tuple[float, float]:
    """Return Newcombe's interval for the difference of two proportions, `first - second`."""
    (low_1, high_1), (low_2, high_2) = wilson(first, n_first, z), wilson(second, n_second, z)
    gap = first - second
    low = gap - math.hypot(first - low_1, high_2 - second)
    return low, gap + math.hypot(high_1 - first, second - low_2)


def exact_upper_bound(events: int, n: int, risk: float) -> float:
    """Return the one-sided Clopper-Pearson upper bound of a proportion, at level 1 - `risk`."""
    from scipy.special import betaincinv

    return 1.0 if events >= n else float(betaincinv(events + 1, n - events, 1 - risk))
