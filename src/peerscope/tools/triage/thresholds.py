"""Scores beyond which a prediction is wrong less often than a stated rate, with stated confidence.

A few cuts are fixed without a look at the labels. Each gets an exact bound on its error, at a risk
that is shared out over all cuts of both sides, and the widest that passes is taken.
"""

from dataclasses import dataclass

import numpy as np

from peerscope.evaluation.intervals import exact_upper
from peerscope.evaluation.metrics import Floats

_SHARES = (0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.45, 0.6)
"""Of the held-out papers, from either end."""


@dataclass(frozen=True)
class Cut:
    side: str
    """`accept` or `reject`."""
    score: float | None
    """None where no cut passes."""
    n: int
    """With `wrong` and `bound`: on the held-out papers, at the best cut even if it failed."""
    wrong: int
    bound: float

    def decides(self, scores: Floats) -> np.ndarray:
        if self.score is None:
            return np.zeros(len(scores), bool)
        return scores >= self.score if self.side == "accept" else scores <= self.score


def set_cuts(
    labels: Floats, scores: Floats, max_error: float, confidence: float, rate: float | None = None
) -> tuple[Cut, Cut]:
    """The cuts for accepting and for rejecting. They never overlap, for an error under a half.

    `rate` is the share of acceptances where they will be used, if it isn't that of the sample.
    """
    risk = (1 - confidence) / (2 * len(_SHARES))
    accept = _side("accept", labels == 1, scores, max_error, risk, rate)
    reject = _side("reject", labels == 0, -scores, max_error, risk, rate and 1 - rate)
    if reject.score is None:
        return accept, reject
    highest = (
        -reject.score if accept.score is None else min(-reject.score, np.nextafter(accept.score, 0))
    )
    return accept, Cut("reject", float(highest), reject.n, reject.wrong, reject.bound)


def _side(
    side: str, is_right: np.ndarray, scores: Floats, most: float, risk: float, rate: float | None
) -> Cut:
    cuts = []
    for score in np.quantile(scores, [1 - share for share in _SHARES], method="higher"):
        beyond = scores >= score
        right, wrong = int((beyond & is_right).sum()), int((beyond & ~is_right).sum())
        if rate is None:
            bound = exact_upper(wrong, right + wrong, risk)
        else:  # Each class's share beyond the cut is bounded apart, and then weighed.
            mistaken = (1 - rate) * exact_upper(wrong, int((~is_right).sum()), risk / 2)
            missed = int(is_right.sum()) - right
            correct = rate * (1 - exact_upper(missed, int(is_right.sum()), risk / 2))
            bound = mistaken / (mistaken + correct)
        cuts.append(Cut(side, float(score) if bound <= most else None, right + wrong, wrong, bound))
    passed = [cut for cut in cuts if cut.score is not None]
    return passed[-1] if passed else min(cuts, key=lambda cut: cut.bound)
