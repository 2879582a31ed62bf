"""Keeping the two studies of reviews within memory, however large the record is."""

from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from peerscope.core.dropped import Dropped
from peerscope.corpus.corpus import Corpus
from peerscope.corpus.phases import LATEST, phases_up_to
from peerscope.models.predictor import Card
from peerscope.studies.splitting import TwoSides, outside_the_sample

MOST_PAPERS = 10_000
"""On a side, unless `sample` says otherwise."""


class Bounded(NamedTuple):
    corpus: Corpus
    """It shows only the sampled papers."""
    sample: int | None
    """For the config, so that its command repeats the sample."""
    dropped: Dropped
    notes: tuple[str, ...]


def bounded(
    corpus: Corpus, sides: TwoSides, usable: pd.DataFrame, card: Card | None, seed: int
) -> Bounded:
    """Draws the sample of a large record before any text is read.

    `usable` has the `venue`, `paper_id` and `review_id` of the reviews that the study could take.
    Papers without one, or which `card` has learnt, don't use the sample up.
    """
    venues, ids = [*sides.train, *sides.test], ["venue", "paper_id", "review_id"]
    outcomes = corpus.view(LATEST, venues).outcomes[["venue", "paper_id", "label"]]
    papers = outcomes.merge(usable[ids[:2]].drop_duplicates())
    if card:
        papers = papers[~papers["paper_id"].isin(card.training_ids) & sides.tested(papers)]
    if sides.sample == 0 or not (sides.tested(papers).value_counts() > MOST_PAPERS).any():
        return Bounded(corpus, sides.sample, Dropped(), ())
    size = sides.sample or MOST_PAPERS
    chosen = papers[~outside_the_sample(papers, sides.model_copy(update={"sample": size}), seed)]
    reviews = corpus.visible("reviews", venues, ids).merge(outcomes)
    left = reviews[~reviews["paper_id"].isin(chosen["paper_id"])]
    note = (
        f"Of {len(papers):,} papers that it could use, the study takes at most {size:,} a side at "
        "random. --sample chooses another number, and 0 takes all."
    )
    return Bounded(
        corpus.narrowed(chosen["paper_id"]),
        size,
        Dropped.of("not in the sample", left["review_id"], left["label"]),
        (note,) * (len(chosen) < len(papers)),
    )


def reviews_in(
    corpus: Corpus, venues: Sequence[str], phase: str, source: str | None
) -> pd.DataFrame:
    """The ids of the reviews that have a version by then, from that source."""
    columns = ["venue", "paper_id", "review_id", "phase", "source"]
    versions = pd.concat(corpus.visible(n, venues, columns) for n in ("earlier_reviews", "reviews"))
    is_known = versions["phase"].isin(phases_up_to(phase))
    return versions[is_known & (versions["source"] == source) if source else is_known]
