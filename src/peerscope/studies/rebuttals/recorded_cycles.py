"""Count the distributions of first and final ratings in each review cycle (a venue's year)."""

from collections.abc import Sequence
from typing import get_args

import pandas as pd

from peerscope.corpus.corpus import Corpus
from peerscope.corpus.phases import LATEST
from peerscope.models.advice_model import CycleRatings, RatingDistribution, RatingStage
from peerscope.studies.venue_scales import venue_scales


def rating_sets(corpus: Corpus, venues: Sequence[str]) -> pd.DataFrame:
    """Return a row for each paper and `stage`, with its sorted `ratings` as a tuple.

    A venue has final ratings only once it has decisions.
    """
    view = corpus.view(LATEST, venues)
    decided = view.outcomes["venue"][view.outcomes["label"] == "accept"]
    sets = []
    for stage in get_args(RatingStage):
        column = f"rating_{stage}"
        rated = view.review_ratings.dropna(subset=column).sort_values(column)
        if stage == "final":
            rated = rated[rated["venue"].isin(decided)]
        panels = rated.groupby(["venue", "paper_id"])[column].apply(tuple)
        sets.append(panels.rename("ratings").reset_index().assign(stage=stage))
    return pd.concat(sets, ignore_index=True)


def count_cycle_ratings(corpus: Corpus, sets: pd.DataFrame) -> dict[str, CycleRatings]:
    """Count the `rating_sets` of each venue that has a scale."""
    return {
        venue: CycleRatings(
            scale=scale.values,
            accept_from=scale.accept_from,
            distributions={
                stage: RatingDistribution.from_panels(papers["ratings"])
                for stage, papers in sets[sets["venue"] == venue].groupby("stage")
            },
        )
        for venue, scale in venue_scales(corpus, list(sets["venue"].unique())).items()
    }
