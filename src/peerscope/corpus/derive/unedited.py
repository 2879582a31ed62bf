"""Finding venues whose early reviews survive only because nobody edited them.

OpenReview overwrites an edited review. In a copy made afterwards, the reviews that still date from
before the rebuttals are those whose reviewers did not change their minds: a selection on the
outcome.
"""

import pandas as pd

from peerscope.corpus.phases import Phase, phases_up_to

VERSION_COLUMNS = ["venue", "paper_id", "review_id", "created_at", "phase"]
MOST_LOST = 0.05
"""A venue has all its early reviews if no larger share of them was overwritten."""
_NEXT_PHASE = {Phase.REVIEW.value: "discussion", Phase.DISCUSSION.value: "decision"}


def venues_with_only_unedited(
    versions: pd.DataFrame, venues: pd.DataFrame, phase: str
) -> list[str]:
    """Name the venues that have lost more than `MOST_LOST` of their reviews as of `phase`.

    `versions` has the `VERSION_COLUMNS` of every version of every review. A review that was posted
    after the phase is not lost. Nor is one of a paper without any early review, since a source may
    hold a sample of the papers.
    """
    dated = versions[versions["phase"] != Phase.UNKNOWN]
    early = dated[dated["phase"].isin(phases_up_to(phase))]
    reviews = dated[dated["paper_id"].isin(early["paper_id"])].drop_duplicates("review_id")
    posted_later = reviews["created_at"] >= phase_starts(reviews, venues, _NEXT_PHASE[phase])
    is_lost = ~reviews["review_id"].isin(early["review_id"]) & ~posted_later
    shares = is_lost.groupby(reviews["venue"]).mean()
    return list(shares.index[shares > MOST_LOST])


def phase_starts(rows: pd.DataFrame, venues: pd.DataFrame, phase: str) -> "pd.Series[pd.Timestamp]":
    """Return when `phase` started in each row's venue, or NaT where that is not known."""
    return venues.set_index("venue")[phase].reindex(rows["venue"]).set_axis(rows.index)
