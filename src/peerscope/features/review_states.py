"""Classifies a review by whether its score (S) and its text (T) changed after the rebuttal."""

import numpy as np
import pandas as pd

UNKNOWN = "unknown"
EASY, HARD, HARDEST = "easy", "hard", "hardest"
_DIFFICULTY = {"S0T0": EASY, "S0T1": HARD, "S1T1": HARD, "S1T0": HARDEST, UNKNOWN: UNKNOWN}


def inferred_text_change(reviews: pd.DataFrame) -> "pd.Series[bool]":
    """Infer whether each text changed, from `edited`, the ratings and `has_addition`.

    An edit that kept the rating must have changed the text. One that changed the rating may have
    changed nothing else, so it counts only if the text has a post-rebuttal addition.
    """
    return reviews["edited"] & (~_score_changed(reviews) | reviews["has_addition"])


def recorded_text_change(reviews: pd.DataFrame) -> "pd.Series[bool]":
    """Return whether `text` differs from `first_text` (which must be known), ignoring spacing."""
    first, last = (reviews[name].fillna("") for name in ("first_text", "text"))
    differs = first != last
    pairs = zip(first[differs], last[differs], strict=True)
    differs[differs] = np.array([old.split() != new.split() for old, new in pairs], bool)
    return differs


def states(reviews: pd.DataFrame, text_changed: "pd.Series[bool]") -> "pd.Series[str]":
    """Return each review's state, such as `S1T0` for a changed score and an unchanged text."""
    score, text = (flag.astype(int).astype(str) for flag in (_score_changed(reviews), text_changed))
    return ("S" + score + "T" + text).where(reviews["rating_initial"].notna(), UNKNOWN)


def difficulty(review_states: "pd.Series[str]") -> "pd.Series[str]":
    return review_states.map(_DIFFICULTY)


def paper_difficulty(reviews: pd.DataFrame) -> "pd.Series[str]":
    """Give each review the highest difficulty among its paper's. `UNKNOWN` outranks `EASY`."""
    order = [EASY, UNKNOWN, HARD, HARDEST]
    ranks = reviews["difficulty"].map(order.index).groupby(reviews["paper_id"]).transform("max")
    return ranks.map(order.__getitem__)


def _score_changed(reviews: pd.DataFrame) -> "pd.Series[bool]":
    return reviews["rating_initial"].notna() & (reviews["rating_initial"] != reviews["rating"])
