"""Reviews as of a phase, each with its class and its state."""

from collections.abc import Sequence

import pandas as pd

from peerscope.core.dropped import Dropped
from peerscope.corpus.corpus import Corpus
from peerscope.corpus.derive.review_tables import phase_starts
from peerscope.corpus.phases import LATEST, Phase
from peerscope.corpus.review_fields import REVIEW_PARTS
from peerscope.features import review_mask, review_states
from peerscope.features.score_classes import score_classes
from peerscope.studies.dataset import drop_reviews
from peerscope.studies.venue_scales import NO_SCALE, OFF_THE_SCALE, venue_scales

_KEYS = ["venue", "paper_id", "review_id"]
_NEARLY_ALL = 0.8
"""Of a venue's late reviews: with so many known from before, it has both versions."""
_NOTE = ["number", "title", "text", "rating", "confidence", "created_at", "written_at"]


def review_table(
    corpus: Corpus, venues: Sequence[str], phase: str, source: str | None = None
) -> tuple[pd.DataFrame, Dropped]:
    """`rating` is the last one known by then, or the source's own; `outcome` is the paper's."""
    view = corpus.view(phase, venues, source)
    reviews = view.review_columns([*_NOTE, *REVIEW_PARTS, "phase", "phase_basis"])
    # As Python's strings, the parts are shared between the forms of a review and its folds.
    reviews = reviews.assign(**{p: reviews[p].fillna("").astype(object) for p in REVIEW_PARTS})
    reviews = reviews.merge(corpus.view(phase, venues).threads, how="left")
    outcomes = view.outcomes[["venue", "paper_id", "label", "final_title"]]
    reviews = reviews.merge(outcomes.rename(columns={"label": "outcome"}))
    reviews = reviews.sort_values(["venue", "paper_id", "number", "review_id"], ignore_index=True)
    facts = corpus.visible("venues", venues)
    is_frozen = reviews["venue"].isin(facts["venue"][facts["scores_frozen"]])
    put_back = reviews["rating_initial"].where(is_frozen)
    reviews["rating_latest"] = put_back.fillna(reviews["rating_latest"])
    reviews["is_outdated"] = reviews["rating_latest"].fillna(reviews["rating"]) != reviews["rating"]
    for score in () if source else ("rating", "confidence"):
        reviews[score] = reviews[f"{score}_latest"].fillna(reviews[score])
    scales = venue_scales(corpus, venues)
    reviews = reviews.assign(
        title=reviews["title"].fillna(""),
        text=reviews["text"].fillna(""),
        score_class=score_classes(reviews["rating"], reviews["venue"], scales),
        class_initial=score_classes(reviews["rating_initial"], reviews["venue"], scales),
    )
    # As timestamps alone tell it, so that it means the same where first versions were saved too.
    opened = phase_starts(reviews, facts, "discussion")
    is_late = (reviews["phase"] != Phase.REVIEW) | (reviews["written_at"] >= opened)
    reviews["edited"] = is_late & (reviews["written_at"] > reviews["created_at"])
    dropped = view.dropped("reviews")
    for reason, left in (
        ("no text", reviews["text"].str.strip() == ""),
        ("no rating", reviews["rating"].isna()),
        (NO_SCALE, ~reviews["venue"].isin(scales)),
        (OFF_THE_SCALE, reviews["score_class"].isna()),
    ):
        reviews, dropped = drop_reviews(reviews, left, reason, dropped)
    return reviews, dropped


def with_states(corpus: Corpus, reviews: pd.DataFrame, are_last: bool) -> pd.DataFrame:
    """Adds `state`, `inferred_state`, the difficulties, and `first_text` where both are recorded.

    A state is no input. It tells what became of a review, whichever version the study reads:
    `are_last` says that these are the last ones.
    """
    last, venues = reviews, list(reviews["venue"].unique())
    if not are_last:
        last = review_table(corpus, venues, LATEST)[0].merge(reviews[_KEYS])
        masks = review_mask.mask_reviews(corpus.workspace, last["text"])
        last["has_addition"] = pd.Series([added for _, added in masks], last.index, bool)
    early = corpus.view(Phase.REVIEW, venues).review_columns(["text"])
    first = last[_KEYS].merge(early, how="left").set_axis(last.index)["text"]
    last = last.assign(first_text=first)
    inferred = review_states.inferred_text_change(last)
    changed = review_states.recorded_text_change(last).where(first.notna(), inferred)
    # Only a score list has seen these since, or nothing dates their text.
    unseen = last["is_outdated"] | (last["written_at"].isna() & ~changed)
    known = first.notna()[last["phase"] != Phase.REVIEW].groupby(last["venue"]).mean()
    has_both = last["venue"].isin(known.index[known > _NEARLY_ALL]) & ~unseen & are_last
    found = last[_KEYS].assign(
        first_text=first.where(has_both),
        state=review_states.states(last, changed).mask(unseen, review_states.UNKNOWN),
        inferred_state=review_states.states(last, inferred),
    )
    reviews = reviews.merge(found, how="left").fillna({"state": review_states.UNKNOWN})
    reviews["difficulty"] = review_states.difficulty(reviews["state"])
    return reviews.assign(paper_difficulty=review_states.paper_difficulty(reviews))
