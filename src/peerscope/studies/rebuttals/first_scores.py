"""Read each review's scores from before the rebuttal, without selecting on the outcome.

An unedited review shows its first rating, and an edited one doesn't. Where edited reviews' first
versions were not saved, a first rating therefore counts only if an imported score list gives it.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from peerscope.corpus.corpus import Corpus
from peerscope.corpus.derive.review_tables import phase_starts
from peerscope.corpus.phases import LATEST, Phase
from peerscope.corpus.view import View
from peerscope.features.ratings import RatingScale
from peerscope.studies.venue_scales import venue_scales

KEYS = ["venue", "paper_id", "review_id"]
FORM_SUBSCORES = ("soundness", "presentation", "contribution")
_MIN_SAVED_SHARE = 0.95
_MIN_FIRST_RATINGS = 500
"""With this many first ratings, a rating's mid-rank is known to about two percentiles."""
_MIN_SHARE_OF_YEAR = 0.1
"""A smaller proportion of a year's ratings may be biased, such as the accepted papers' alone."""


def first_scores(view: View, early: pd.DataFrame, posted_late: "pd.Series[str]") -> pd.DataFrame:
    """Return `rating_initial`, `confidence_initial` and `first_text` for each rated review.

    `early` has the `text` of the reviews as of the review phase.
    `first_text` is null throughout a venue that lost its edited reviews' first versions. The ids in
    `posted_late` are of reviews posted during the discussion, which had no such version to lose.
    """
    ratings = view.rating_history.dropna(subset="rating").sort_values("step")
    first, lossy_venues = _first_ratings(ratings, posted_late)
    first = first.merge(view.threads[[*KEYS, "confidence_initial"]], how="left")
    texts = early.rename(columns={"text": "first_text"})
    first = first.merge(texts[~texts["venue"].isin(lossy_venues)], how="left")
    unnamed = ratings[ratings["review_id"].isna() & (ratings["phase"] == Phase.REVIEW)]
    listed = _match_listed_confidences(first, unnamed.dropna(subset="confidence"))
    return first.assign(confidence_initial=first["confidence_initial"].fillna(listed))


def counted_scales(corpus: Corpus, venues: Sequence[str]) -> dict[str, RatingScale]:
    """Return the venues' scales, with the workspace's counts of first ratings if there are enough.

    The counts give each rating its percentile. They omit final ratings, which would leak.
    """
    scales, view = venue_scales(corpus, venues), corpus.view(LATEST, venues)
    reviews = view.review_columns(["created_at"])
    discussion_start = phase_starts(reviews, corpus.venue_facts(venues), "discussion")
    posted_late = reviews["review_id"][reviews["created_at"] >= discussion_start]
    first, _ = _first_ratings(view.rating_history, posted_late)
    for venue, scale in scales.items():
        ratings = first["rating_initial"][first["venue"] == venue]
        counts = {value: int((ratings == value).sum()) for value in scale.values}
        year_total = sum(scale.first_counts.values())
        if sum(counts.values()) >= max(_MIN_FIRST_RATINGS, _MIN_SHARE_OF_YEAR * year_total):
            scales[venue] = replace(scale, first_counts=counts)
    return scales


def _first_ratings(
    ratings: pd.DataFrame, posted_late: "pd.Series[str]"
) -> tuple[pd.DataFrame, list[str]]:
    """Return each review's `rating_initial`, and the venues whose edited reviews lost theirs."""
    named = ratings.dropna(subset=["review_id", "rating"]).sort_values("step")
    is_note, is_early = named["kind"] == "note", named["phase"] == Phase.REVIEW
    is_edit = is_note & ~is_early & ~named["review_id"].isin(posted_late)
    edited = named[is_edit].drop_duplicates(KEYS)
    is_saved = edited["review_id"].isin(named["review_id"][is_note & is_early])
    saved_shares = is_saved.groupby(edited["venue"]).mean()
    lossy_venues = saved_shares.index[saved_shares < _MIN_SAVED_SHARE]
    first = named[is_early & ~(is_note & named["venue"].isin(lossy_venues))]
    first = first.drop_duplicates(KEYS, keep="last")[[*KEYS, "rating", "phase", "phase_basis"]]
    return first.rename(columns={"rating": "rating_initial"}), list(lossy_venues)


def _match_listed_confidences(first: pd.DataFrame, lists: pd.DataFrame) -> "pd.Series[float]":
    """Take confidences from anonymous score lists, where only one matches a review's rating."""
    lists = lists.drop_duplicates(["venue", "paper_id", "position"], keep="last")
    unmatched: dict[tuple[object, ...], Counter[float]] = {}
    for *key, confidence in lists[["venue", "paper_id", "rating", "confidence"]].to_numpy():
        unmatched.setdefault(tuple(key), Counter())[confidence] += 1
    rows = first[["venue", "paper_id", "rating_initial", "confidence_initial"]].to_numpy()
    for *key, confidence in rows:
        unmatched.get(tuple(key), Counter())[confidence] -= 1
    # The unary plus keeps only the positive counts.
    candidates = (+unmatched.get(tuple(key), Counter()) for *key, _ in rows)
    return pd.Series([min(c) if len(c) == 1 else None for c in candidates], first.index, float)
