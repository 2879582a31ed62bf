"""Finding each venue's rating scale, and explaining to the user where one is unknown."""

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
_REFERENCE_MAXIMA = {"confidence": 5, "soundness": 4, "presentation": 4, "contribution": 4}
"""These are the highest scores on ICLR's forms up to 2026. The lowest was always 1."""
_MIN_SCORES_TO_INFER_RANGE = 300
_SCALE_HINT = (
    "State it in the workspace's peerscope.toml under [venues.{}], like "
    "scale = [1, 2, 3, 4] and accept_from = 3 for the lowest rating in favour."
)


def venue_scales(corpus: Corpus, venues: Sequence[str] | None) -> dict[str, RatingScale]:
    """Return each venue's rating scale, if it is stated or can be inferred from its ratings."""
    scales = {}
    for venue, facts in _venue_facts(corpus, venues).items():
        scale = RatingScale.from_facts(facts) or RatingScale.from_ratings(
            _distinct_ratings(corpus, venue), facts.accept_from
        )
        if scale:
            scales[venue] = scale
    return scales


def unscaled_venues(corpus: Corpus, venues: Sequence[str] | None) -> list[str]:
    """Return the venues that have ratings but no scale to read them on."""
    unscaled = set(corpus.venue_facts(venues)["venue"]) - set(venue_scales(corpus, venues))
    return sorted(venue for venue in unscaled if _distinct_ratings(corpus, venue))


def unknown_scale_message(venue: str) -> str:
    hint = _SCALE_HINT.format(venue)
    return f"The rating scale of {venue} is not stated, and its ratings don't show it. {hint}"


def require_scales(corpus: Corpus, venues: Sequence[str]) -> None:
    """Raise an `InputError` if one of the venues, which the user has named, has no scale."""
    if venues and (unscaled := unscaled_venues(corpus, venues)):
        raise InputError(unknown_scale_message(unscaled[0]))


def unscaled_reviews(corpus: Corpus, unscaled: Sequence[str]) -> Dropped:
    """Return the reviews of the `unscaled` venues as dropped, counted by their outcome."""
    if not unscaled:
        return Dropped()
    view = corpus.view(LATEST, unscaled)
    reviews = view.review_columns([]).merge(view.outcomes)
    return Dropped.from_items(NO_SCALE, reviews["review_id"], reviews["label"])


def scale_notes(corpus: Corpus, venues: Sequence[str]) -> tuple[str, ...]:
    """Return a note for each venue whose scale or acceptance threshold had to be assumed."""
    notes, facts_by_venue = [], _venue_facts(corpus, venues)
    for venue, scale in venue_scales(corpus, venues).items():
        if not facts_by_venue[venue].scale:
            notes.append(
                f"The scale of {venue} is taken from its own ratings: {scale}, in favour from "
                f"{scale.accept_from:g}. {_SCALE_HINT.format(venue)}"
            )
        elif scale.stated_line is None and not scale.is_ten_point:
            notes.append(
                f"The ratings of {venue} are taken to be in favour from {scale.accept_from:g}. "
                "If they are not, state its accept_from in peerscope.toml."
            )
    return tuple(notes)


def rescale_scores(corpus: Corpus, reviews: pd.DataFrame) -> pd.DataFrame:
    """Rescale each confidence to 1 to 5 and each sub-score to 1 to 4, so that years can be pooled.

    A column such as `confidence_initial` is rescaled like `confidence`. If a venue's review form
    gives no range for a score, it is inferred from 300 or more values; fewer stay as they are.
    """
    if reviews.empty:
        return reviews
    rescaled: dict[str, pd.Series[float]] = {}
    facts_by_venue = _venue_facts(corpus, list(reviews["venue"].unique()))
    for score, maximum in _REFERENCE_MAXIMA.items():
        columns = [name for name in reviews if str(name).partition("_")[0] == score]
        values = reviews[columns].astype(float)
        for venue, facts in facts_by_venue.items():
            rows = reviews["venue"] == venue
            observed = values[rows].max(axis=1).dropna()
            scale = facts.form.review_scores.get(score, ())
            if not scale and len(observed) >= _MIN_SCORES_TO_INFER_RANGE:
                scale = (min(1, observed.min()), observed.max())
            if scale and scale[0] < scale[-1]:
                factor = (maximum - 1) / (scale[-1] - scale[0])
                values[rows] = (1 + (values[rows] - scale[0]) * factor).round(2)
        rescaled |= {str(name): values[name] for name in columns}
    return reviews.assign(**rescaled)


def _venue_facts(corpus: Corpus, venues: Sequence[str] | None) -> dict[str, VenueYear]:
    """Return each venue's facts, with the `scale` and `accept_from` from the table `venues`."""
    facts_by_venue, settings = {}, corpus.workspace.settings
    for row in corpus.venue_facts(venues).to_dict("records"):
        recorded = {name: row[name] for name in ("scale", "accept_from") if pd.notna(row[name])}
        if "scale" in recorded:
            recorded["scale"] = parse_scale(recorded["scale"])
        facts_by_venue[row["venue"]] = describe_venue(row["venue"], settings, [recorded])
    return facts_by_venue


def _distinct_ratings(corpus: Corpus, venue: str) -> list[float]:
    """Return a venue's ratings, counting each value once per review."""
    columns = ["paper_id", "review_id", "position", "rating"]
    ratings = corpus.view(LATEST, venue).rating_history[columns]
    return list(ratings.dropna(subset="rating").drop_duplicates()["rating"])
