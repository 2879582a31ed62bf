"""A paper's chance of acceptance from its ratings alone."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtri

from peerscope.corpus.corpus import Corpus
from peerscope.corpus.phases import LATEST, Phase
from peerscope.features.score_classes import score_classes
from peerscope.models.reviews.dense import Dense
from peerscope.studies.sides import CLASSES, MIN_PER_CLASS, class_counts
from peerscope.studies.venue_scales import venue_scales

_NEARLY_ALL = 0.9


@dataclass(frozen=True, eq=False)
class Chances:
    by_paper: "pd.Series[float]"
    learnt_from: tuple[str, ...]
    notes: tuple[str, ...]


def last_ratings(corpus: Corpus, venues: list[str], phase: str) -> pd.DataFrame:
    """Return each review's last rating by then, with its `score_class`."""
    last = corpus.view(phase, venues).ratings
    scales = venue_scales(corpus, venues)
    return last.assign(score_class=score_classes(last["rating"], last["venue"], scales))


def chances_from_ratings(corpus: Corpus, rated: pd.DataFrame, earlier: list[str]) -> Chances:
    """`rated` is one venue's. While they are first ratings, it learns from such if it can."""
    known, notes = last_ratings(corpus, earlier, LATEST), []
    past = _decided(corpus, known, earlier)
    if len(past) and (rated["phase"] == Phase.REVIEW).mean() > _NEARLY_ALL:
        first = last_ratings(corpus, earlier, Phase.REVIEW)
        share = first["venue"].value_counts() / known["venue"].value_counts()
        from_first = _decided(corpus, first[first["venue"].map(share) > _NEARLY_ALL], earlier)
        if len(from_first):
            past = from_first
        else:
            notes.append(
                "No earlier venue has its first ratings, so the chances are learnt from final "
                "ones, and are too sure."
            )
    own = _places(rated)
    if past.empty:
        note = "No earlier venue has both ratings and decisions to give a chance from."
        return Chances(pd.Series(np.nan, own["paper_id"]), (), (note,))
    model = Dense.fit(past[["place"]].to_numpy(float), (past["label"] == "accept").to_numpy(int), 2)
    chances = pd.Series(model.chances(own[["place"]].to_numpy(float))[:, 1], own["paper_id"])
    return Chances(chances, tuple(past["venue"].unique()), tuple(notes))


def _places(ratings: pd.DataFrame) -> pd.DataFrame:
    """By mean rating among all rated papers of the venue, which no change of scale disturbs."""
    papers = ratings.groupby(["venue", "paper_id"])["rating"].mean().reset_index()
    within = papers.groupby("venue")["rating"]
    shares = (within.rank() - 0.5) / within.transform("size")
    return papers.assign(place=ndtri(shares.to_numpy(float)))


def _decided(corpus: Corpus, ratings: pd.DataFrame, venues: list[str]) -> pd.DataFrame:
    """The papers with a decision, of venues that have enough of both."""
    papers = _places(ratings).merge(corpus.view(LATEST, venues).outcomes)
    counts = class_counts(papers, venues)
    enough = counts.index[counts.min(axis=1) >= MIN_PER_CLASS]
    return papers[papers["label"].isin(CLASSES) & papers["venue"].isin(enough)]
