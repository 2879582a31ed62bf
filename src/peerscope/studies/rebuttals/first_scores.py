"""What each review said before the rebuttal, as far as that is known whatever happened later.

An unedited note shows its first rating, and an edited one doesn't. Where edited reviews' first
versions were not saved, a first rating therefore counts only if a score list gives it.
"""

from collections import Counter

import pandas as pd

from peerscope.corpus.phases import Phase
from peerscope.corpus.view import View

KEYS = ["venue", "paper_id", "review_id"]
SUBSCORES_OF_FORM = ("soundness", "presentation", "contribution")
_NEARLY_ALL = 0.95


def first_scores(view: View, early: View, posted_late: "pd.Series[str]") -> pd.DataFrame:
    """For each review with a first rating: that, `confidence_initial`, and `first_text`.

    The text is null throughout a venue whose edited reviews lack theirs. Those `posted_late`, in
    the discussion, had none to lose.
    """
    ratings = view.rating_history.dropna(subset="rating").sort_values("step")
    first, lossy = first_ratings(ratings, posted_late)
    first = first.merge(view.threads[[*KEYS, "confidence_initial"]], how="left")
    texts = early.review_columns(["text"])
    texts = texts[~texts["venue"].isin(lossy)]
    first = first.merge(texts.rename(columns={"text": "first_text"}), how="left")
    unnamed = ratings[ratings["review_id"].isna() & (ratings["phase"] == Phase.REVIEW)]
    found = _listed_confidences(first, unnamed.dropna(subset="confidence"))
    return first.assign(confidence_initial=first["confidence_initial"].fillna(found))


def first_ratings(
    ratings: pd.DataFrame, posted_late: "pd.Series[str]"
) -> tuple[pd.DataFrame, list[str]]:
    """Return each review's `rating_initial`, and the venues whose edited reviews lost theirs."""
    named = ratings.dropna(subset=["review_id", "rating"]).sort_values("step")
    is_note, is_early = named["kind"] == "note", named["phase"] == Phase.REVIEW
    edited = named[is_note & ~is_early & ~named["review_id"].isin(posted_late)].drop_duplicates(
        KEYS
    )
    kept = edited["review_id"].isin(named["review_id"][is_note & is_early])
    shares = kept.groupby(edited["venue"]).mean()
    lossy = shares.index[shares < _NEARLY_ALL]
    first = named[is_early & ~(is_note & named["venue"].isin(lossy))]
    first = first.drop_duplicates(KEYS, keep="last")[[*KEYS, "rating", "phase", "phase_basis"]]
    return first.rename(columns={"rating": "rating_initial"}), list(lossy)


def _listed_confidences(first: pd.DataFrame, lists: pd.DataFrame) -> "pd.Series[float]":
    """From lists that name no reviewer, where only one entry is left for a review's rating."""
    lists = lists.drop_duplicates(["venue", "paper_id", "position"], keep="last")
    left: dict[tuple[object, ...], Counter[float]] = {}
    for *key, confidence in lists[["venue", "paper_id", "rating", "confidence"]].to_numpy():
        left.setdefault(tuple(key), Counter())[confidence] += 1
    rows = first[["venue", "paper_id", "rating_initial", "confidence_initial"]].to_numpy()
    for *key, confidence in rows:
        left.get(tuple(key), Counter())[confidence] -= 1
    fitting = (+left.get(tuple(key), Counter()) for *key, _ in rows)
    return pd.Series([min(own) if len(own) == 1 else None for own in fitting], first.index, float)
