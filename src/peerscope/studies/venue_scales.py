"""The scales of the venues in a workspace, and what a study does about a venue without one."""

from collections.abc import Sequence

import pandas as pd

from peerscope.core.dropped import Dropped
from peerscope.core.errors import InputError
from peerscope.core.venue_facts import VenueYear
from peerscope.corpus.corpus import Corpus
from peerscope.corpus.families import describe_venue
from peerscope.corpus.phases import LATEST
from peerscope.features.ratings import RatingScale, parse_scale

NO_SCALE = "its venue's rating scale is not stated"
OFF_THE_SCALE = "a rating beyond its venue's scale"
_REFERENCE_TOPS = {"confidence": 5, "soundness": 4, "presentation": 4, "contribution": 4}
"""Where these scores ended on ICLR's forms up to 2026. All of them started at 1."""
_SCORES_THAT_SHOW_A_TOP = 300


def venue_scales(corpus: Corpus, venues: Sequence[str] | None) -> dict[str, RatingScale]:
    """Return the scale of each venue that states one, or whose ratings show it beyond doubt."""
    scales = {}
    for venue, facts in _descriptions(corpus, venues).items():
        scale = RatingScale.from_facts(facts) or RatingScale.from_ratings(
            _distinct_ratings(corpus, venue), facts.accept_from
        )
        if scale:
            scales[venue] = scale
    return scales


def unscaled_venues(corpus: Corpus, venues: Sequence[str] | None) -> list[str]:
    """Return the venues that have ratings but no scale to read them on."""
    others = set(corpus.visible("venues", venues)["venue"]) - set(venue_scales(corpus, venues))
    return sorted(venue for venue in others if _distinct_ratings(corpus, venue))


def why_unscaled(venue: str) -> str:
    return (
        f"The rating scale of {venue} is not stated, and its ratings don't show it. "
        f"{how_to_state_a_scale(venue)}"
    )


def how_to_state_a_scale(venue: str) -> str:
    return (
        f"State it in the workspace's peerscope.toml under [venues.{venue}], like "
        "scale = [1, 2, 3, 4] and accept_from = 3 for the lowest rating in favour."
    )


def require_scales(corpus: Corpus, named: Sequence[str]) -> None:
    """Refuse a venue that was asked for by name and has no scale."""
    if named and (unscaled := unscaled_venues(corpus, named)):
        raise InputError(why_unscaled(unscaled[0]))


def unscaled_reviews(corpus: Corpus, unscaled: Sequence[str]) -> Dropped:
    """Count the reviews of venues that a study leaves out for want of a scale."""
    if not unscaled:
        return Dropped()
    reviews = corpus.visible("reviews", unscaled, ["venue", "paper_id", "review_id"])
    reviews = reviews.merge(corpus.view(LATEST, unscaled).outcomes)
    return Dropped.from_items(NO_SCALE, reviews["review_id"], reviews["label"])


def scale_notes(corpus: Corpus, venues: Sequence[str]) -> tuple[str, ...]:
    """Say what had to be assumed about the scale of each of these venues."""
    notes, descriptions = [], _descriptions(corpus, venues)
    for venue, scale in venue_scales(corpus, venues).items():
        if not descriptions[venue].scale:
            notes.append(
                f"The scale of {venue} is taken from its own ratings: {scale}, in favour from "
                f"{scale.accept_from:g}. {how_to_state_a_scale(venue)}"
            )
        elif scale.stated_line is None and not scale.is_ten_point:
            notes.append(
                f"The ratings of {venue} are taken to be in favour from {scale.accept_from:g}. "
                "If they are not, state its accept_from in peerscope.toml."
            )
    return tuple(notes)


def on_reference_ranges(corpus: Corpus, reviews: pd.DataFrame) -> pd.DataFrame:
    """Stretch each confidence to 1 to 5 and each sub-score to 1 to 4, so that years can be pooled.

    A column such as `confidence_initial` counts as its score. Where a venue's form doesn't
    describe a score, hundreds of its values show its range, and fewer are left as they are.
    """
    if reviews.empty:
        return reviews
    stretched: dict[str, pd.Series[float]] = {}
    descriptions = _descriptions(corpus, list(reviews["venue"].unique()))
    for score, top in _REFERENCE_TOPS.items():
        columns = [name for name in reviews if str(name).partition("_")[0] == score]
        values = reviews[columns].astype(float)
        for venue, facts in descriptions.items():
            rows = reviews["venue"] == venue
            given = values[rows].max(axis=1).dropna()
            scale = facts.form.review_scores.get(score, ())
            if not scale and len(given) >= _SCORES_THAT_SHOW_A_TOP:
                scale = (min(1, given.min()), given.max())
            if scale and scale[0] < scale[-1]:
                stretch = (top - 1) / (scale[-1] - scale[0])
                values[rows] = (1 + (values[rows] - scale[0]) * stretch).round(2)
        stretched |= {str(name): values[name] for name in columns}
    return reviews.assign(**stretched)


def _descriptions(corpus: Corpus, venues: Sequence[str] | None) -> dict[str, VenueYear]:
    """Describe each venue, with the scale and the line that the table `venues` has for it."""
    descriptions = {}
    for row in corpus.visible("venues", venues).to_dict("records"):
        recorded: dict[str, object] = {}
        if pd.notna(row["scale"]):
            recorded["scale"] = parse_scale(row["scale"])
        if pd.notna(row["accept_from"]):
            recorded["accept_from"] = row["accept_from"]
        descriptions[row["venue"]] = describe_venue(
            row["venue"], corpus.workspace.settings, [recorded]
        )
    return descriptions


def _distinct_ratings(corpus: Corpus, venue: str) -> list[float]:
    """Return a venue's ratings, without those that repeat what was seen of a review before."""
    ratings = corpus.visible("ratings", [venue], ["paper_id", "review_id", "position", "rating"])
    return list(ratings.dropna(subset="rating").drop_duplicates()["rating"])
