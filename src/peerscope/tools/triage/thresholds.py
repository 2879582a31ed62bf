"""Choose score thresholds beyond which the error is under a given rate, at a given confidence.

A *call* is a suggested accept or reject. A few candidate thresholds are fixed without the labels.
Each gets an exact bound on its error, with a Bonferroni correction over all candidates for both
calls. Of those that pass, the one that calls the most papers is taken.
"""

from dataclasses import dataclass

import numpy as np

from peerscope.evaluation.intervals import exact_upper_bound
from peerscope.evaluation.metrics import Floats

_SHARES = (0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.45, 0.6)
"""Each candidate covers this fraction of the calibration set, from the top or from the bottom."""


@dataclass(frozen=True)
class Threshold:
    side: str
    """The call that the threshold makes: `accept` or `reject`."""
    score: float | None
    """The threshold's value, or None if no candidate passes."""
    n: int
    """The number of papers called. Like `wrong` and `bound`, it is set even if `score` is None."""
    wrong: int
    bound: float

    def is_reached_by(self, scores: Floats) -> np.ndarray:
        if self.score is None:
            return np.zeros(len(scores), bool)
        return scores >= self.score if self.side == "accept" else scores <= self.score


def choose_thresholds(
    labels: Floats, scores: Floats, max_error: float, confidence: float, rate: float | None = None
) -> tuple[Threshold, Threshold]:
    """Return the thresholds to accept and to reject. For an error under a half, they never overlap.

    `rate` is the acceptance rate where the thresholds will be used, if it isn't the sample's.
    """
    alpha = (1 - confidence) / (2 * len(_SHARES))
    accept = _choose_threshold("accept", labels == 1, scores, max_error, alpha, rate)
    reject = _choose_threshold("reject", labels == 0, -scores, max_error, alpha, rate and 1 - rate)
    if reject.score is None:
        return accept, reject
    highest = -reject.score
    if accept.score is not None:
        highest = min(highest, np.nextafter(accept.score, 0))
    return accept, Threshold("reject", float(highest), reject.n, reject.wrong, reject.bound)


def _choose_threshold(
    side: str, is_right: np.ndarray, scores: Floats, limit: float, alpha: float, rate: float | None
) -> Threshold:
    """Return the widest candidate whose bound is at most `limit`, or else the nearest miss."""
    candidates = []
    for score in np.quantile(scores, [1 - share for share in _SHARES], method="higher"):
        beyond = scores >= score
        right, wrong = int((beyond & is_right).sum()), int((beyond & ~is_right).sum())
        if rate is None:
            bound = exact_upper_bound(wrong, right + wrong, alpha)
        else:  # Each class's share beyond the score is bounded alone, then weighted.
            mistaken = (1 - rate) * exact_upper_bound(wrong, int((~is_right).sum()), alpha / 2)
            missed = int(is_right.sum()) - right
            correct = rate * (1 - exact_upper_bound(missed, int(is_right.sum()), alpha / 2))
            bound = mistaken / (mistaken + correct)
        passing_score = float(score) if bound <= limit else None
        candidates.append(Threshold(side, passing_score, right + wrong, wrong, bound))
    passed = [threshold for threshold in candidates if threshold.score is not None]
    return passed[-1] if passed else min(candidates, key=lambda threshold: threshold.bound)
