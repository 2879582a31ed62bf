"""Choosing among rows that are reviews, for the two studies that have such."""

import pandas as pd

from peerscope.core.dropped import Dropped
from peerscope.corpus.titles import normalise_title, title_key
from peerscope.evaluation.cross_validation import group_same_work
from peerscope.models.predictor import Card
from peerscope.studies.result import Provenance
from peerscope.studies.splitting import TwoSides, outside_the_sample


def without_reviews(
    reviews: pd.DataFrame, leave: "pd.Series[bool]", reason: str, dropped: Dropped
) -> tuple[pd.DataFrame, Dropped]:
    """Leave reviews out, and count them by their paper's `outcome`."""
    left = reviews[leave.loc[reviews.index]]
    return reviews.drop(left.index), dropped + Dropped.of(
        reason, left["review_id"], left["outcome"]
    )


def kept_apart(
    reviews: pd.DataFrame, sides: TwoSides, card: Card | None, seed: int, dropped: Dropped
) -> tuple[pd.DataFrame, Dropped]:
    """The sample, with no work on both sides or known to `card`. Adds `group` and `keys`."""
    papers = reviews.assign(label=reviews["outcome"]).drop_duplicates("paper_id")
    keys = [
        _keys(*own)
        for own in zip(papers["paper_id"], papers["final_title"].fillna(""), strict=True)
    ]
    by_paper = pd.DataFrame(
        {"group": group_same_work(keys), "keys": keys}, pd.Index(papers["paper_id"])
    )
    reviews = reviews.join(by_paper, on="paper_id")
    if card:
        met = (
            reviews["keys"].map({*card.training_ids, *card.training_keys}.intersection).astype(bool)
        )
        reviews, dropped = without_reviews(reviews, met, "the model was trained on it", dropped)
        reviews, dropped = without_reviews(
            reviews, ~sides.tested(reviews), "not in the hold-out", dropped
        )
    tested = sides.tested(reviews)
    shared = ~tested & reviews["group"].isin(reviews["group"][tested])
    reviews, dropped = without_reviews(
        reviews, shared, "same paper as one on the test side", dropped
    )
    papers = papers[papers["paper_id"].isin(reviews["paper_id"])]
    unsampled = papers["paper_id"][outside_the_sample(papers, sides, seed)]
    return without_reviews(
        reviews, reviews["paper_id"].isin(unsampled), "not in the sample", dropped
    )


def as_trained_on(card: Card, reviews: pd.DataFrame, data: Provenance) -> Card:
    """With what `kept_apart` needs to know a resubmission."""
    keys = tuple(sorted({key for own in reviews["keys"] for key in own[1:]}))
    return data.marked(card).model_copy(update={"training_keys": keys})


def _keys(paper: str, title: str) -> tuple[str, ...]:
    return (paper, *[title_key(title)] * bool(normalise_title(title)))
