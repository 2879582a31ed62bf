"""Choose venues and sample papers for the review and rebuttal studies, to bound memory use."""

from collections.abc import Sequence
from typing import TypeVar

import pandas as pd

from peerscope.core.dropped import Dropped
from peerscope.corpus.corpus import Corpus
from peerscope.corpus.phases import LATEST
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

MAX_PAPERS = 10_000
"""The train and test sets each take at most this many papers, unless `sample` is set."""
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


def narrow_to_sample(
    corpus: Corpus, config: C, usable: pd.DataFrame, unscaled: Sequence[str]
) -> tuple[Corpus, C, Dropped, tuple[str, ...]]:
    """Sample the papers of a large corpus before any text is read.

    `usable` has the ids of the reviews that the study could take. Papers without one, or on which
    the config's model was trained, don't count towards the sample size.

    Returns:
        A corpus of the sampled papers, a config that reproduces the sample, the dropped reviews
        including those of the `unscaled` venues, and notes for the reader.
    """
    view = corpus.view(LATEST, venues := config.named_venues)
    dropped, notes = unscaled_reviews(corpus, unscaled), list(map(unknown_scale_message, unscaled))
    outcomes = view.outcomes[["venue", "paper_id", "label"]]
    papers = outcomes.merge(usable[["venue", "paper_id"]].drop_duplicates())
    if card := config.card:
        papers = papers[~papers["paper_id"].isin(card.training_ids) & config.is_test(papers)]
    if config.sample != 0 and (config.is_test(papers).value_counts() > MAX_PAPERS).any():
        config = config.model_copy(update={"sample": config.sample or MAX_PAPERS})
        sampled = papers["paper_id"][~is_outside_sample(papers, config, config.seed)]
        reviews = view.review_columns([]).merge(outcomes)
        unsampled = reviews[~reviews["paper_id"].isin(sampled)]
        dropped += Dropped.from_items(_NOT_SAMPLED, unsampled["review_id"], unsampled["label"])
        corpus = corpus.select_papers(sampled)
        if len(sampled) < len(papers):
            notes.insert(
                0,
                f"Of {len(papers):,} papers that it could use, the study takes at most "
                f"{config.sample:,} at random for the train set, and as many for the test set. "
                "--sample chooses another number, and 0 takes all.",
            )
    return corpus, config, dropped, (*notes, *scale_notes(corpus, venues))


def sample_reviews(reviews: pd.DataFrame, config: PredictionConfig, dropped: Dropped) -> Remaining:
    """Drop the reviews of papers that would leak into the test set, and sample the rest by paper.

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
