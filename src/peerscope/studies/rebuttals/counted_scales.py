"""Venues' scales with the counts of first ratings that give each rating its place in its year."""

from collections.abc import Sequence
from dataclasses import replace

from peerscope.corpus.corpus import Corpus
from peerscope.corpus.derive.review_tables import phase_starts
from peerscope.features.ratings import RatingScale
from peerscope.studies.rebuttals.first_scores import first_ratings
from peerscope.studies.venue_scales import venue_scales

_ENOUGH_FIRST_RATINGS = 500
"""With so many, a rating's mid-rank is known to about two percentiles."""
_LEAST_SHARE_OF_A_YEAR = 0.1
"""A record with less of a year than this may be a selection, such as the accepted papers alone."""


def counted_scales(corpus: Corpus, venues: Sequence[str]) -> dict[str, RatingScale]:
    """Return the venues' scales, with the record's own counts where it has enough first ratings.

    Only first ratings that are known whatever happened later are counted, so that no final rating
    shapes what a model reads.
    """
    scales = venue_scales(corpus, venues)
    reviews = corpus.visible("reviews", venues, ["venue", "review_id", "created_at"])
    opens = phase_starts(reviews, corpus.visible("venues", venues), "discussion")
    posted_late = reviews["review_id"][reviews["created_at"] >= opens]
    first, _ = first_ratings(corpus.visible("ratings", venues), posted_late)
    for venue, scale in scales.items():
        ratings = first["rating_initial"][first["venue"] == venue]
        counts = {value: int((ratings == value).sum()) for value in scale.values}
        described = sum(scale.first_counts.values())
        if sum(counts.values()) >= max(_ENOUGH_FIRST_RATINGS, _LEAST_SHARE_OF_A_YEAR * described):
            scales[venue] = replace(scale, first_counts=counts)
    return scales
