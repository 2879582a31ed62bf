"""Choose the venues and the papers of the review and rebuttal studies."""

from collections.abc import Sequence
from typing import TypeVar

import pandas as pd

from peerscope.core.dropped import Dropped
from peerscope.corpus.corpus import Corpus
from peerscope.corpus.titles import normalise_title, title_key
from peerscope.evaluation.cross_validation import group_same_work
from peerscope.models.predictor import Card
from peerscope.studies.config import PredictionConfig
from peerscope.studies.dataset import Remaining, drop_overlap, drop_reviews, training_keys
from peerscope.studies.result import Provenance
from peerscope.studies.splitting import choose_venues, is_outside_sample
from peerscope.studies.venue_scales import (
    scale_notes,
    unknown_scale_message,
    unscaled_reviews,
    unscaled_venues,
)

C = TypeVar("C", bound=PredictionConfig)

_NOT_SAMPLED = "not in the sample"


def usable_class_counts(corpus: Corpus, counts: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Keep the venues with both classes and a rating scale. Also return those that lack a scale."""
    counts = counts[(counts > 0).all(axis=1)]
    unscaled = unscaled_venues(corpus, list(counts.index))
    return counts.drop(unscaled), unscaled


def choose_scaled_venues(corpus: Corpus, config: C, counts: pd.DataFrame) -> tuple[C, list[str]]:
    """Fill in the config's venues. Also return the venues left out for lack of a rating scale."""
    counts, unscaled = (counts, []) if config.train else usable_class_counts(corpus, counts)
    train, test = choose_venues(config, counts, trains=config.trains)
    return config.model_copy(update={"train": train, "test": test}), unscaled


def scale_caveats(
    corpus: Corpus, venues: Sequence[str], unscaled: Sequence[str]
) -> tuple[Dropped, tuple[str, ...]]:
    """Return the reviews of the `unscaled` venues as dropped, and notes on all venues' scales."""
    notes = (*map(unknown_scale_message, unscaled), *scale_notes(corpus, venues))
    return unscaled_reviews(corpus, unscaled), notes


def sample_reviews(reviews: pd.DataFrame, config: PredictionConfig, dropped: Dropped) -> Remaining:
    """Drop the reviews of papers that would leak into the test set, and take any `sample`.

    It adds `keys`, a paper's id and title, and `group`, which a paper shares with resubmissions.
    """
    papers = reviews.assign(label=reviews["outcome"]).drop_duplicates("paper_id")
    keys = [
        (paper_id, title_key(title)) if normalise_title(title) else (paper_id,)
        for paper_id, title in zip(
            papers["paper_id"], papers["final_title"].fillna(""), strict=True
        )
    ]
    by_paper = {"group": group_same_work(keys), "keys": keys}
    reviews = reviews.join(pd.DataFrame(by_paper, pd.Index(papers["paper_id"])), on="paper_id")
    was_trained_on = None
    if card := config.card:
        known_keys = {*card.training_ids, *card.training_keys}
        was_trained_on = reviews["keys"].map(known_keys.intersection).astype(bool)
    reviews, dropped = drop_overlap(reviews, config, was_trained_on, dropped, drop_reviews)
    papers = papers[papers["paper_id"].isin(reviews["paper_id"])]
    unsampled = papers["paper_id"][is_outside_sample(papers, config, config.seed)]
    return drop_reviews(reviews, reviews["paper_id"].isin(unsampled), _NOT_SAMPLED, dropped)


def with_training_keys(card: Card, reviews: pd.DataFrame, provenance: Provenance) -> Card:
    """Return the card with the title hashes of its training papers, to recognise resubmissions."""
    return provenance.flag_card(card).model_copy(update={"training_keys": training_keys(reviews)})
