"""A paper's chance of acceptance from its ratings alone."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtri

from peerscope.corpus.corpus import Corpus
from peerscope.corpus.phases import LATEST, Phase
from peerscope.features.score_classes import score_classes
from peerscope.models.acceptance_chances import Distribution
from peerscope.models.advice_model import shipped_chances
from peerscope.models.reviews.dense import Dense
from peerscope.studies.splitting import CLASSES, MIN_PER_CLASS, class_counts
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
    """`rated` is one venue's. While they are first ratings, it learns from first ratings too."""
    known = last_ratings(corpus, earlier, LATEST)
    past = _decided(corpus, known, earlier)
    if len(past) and (rated["phase"] == Phase.REVIEW).mean() > _NEARLY_ALL:
        first = last_ratings(corpus, earlier, Phase.REVIEW)
        share = first["venue"].value_counts() / known["venue"].value_counts()
        from_first = _decided(corpus, first[first["venue"].map(share) > _NEARLY_ALL], earlier)
        if from_first.empty:
            return _by_the_shipped_curve(corpus, rated)
        past = from_first
    own = _places(rated)
    if past.empty:
        note = "No earlier venue has both ratings and decisions to give a chance from."
        return Chances(pd.Series(np.nan, own["paper_id"]), (), (note,))
    model = Dense.fit(past[["place"]].to_numpy(float), (past["label"] == "accept").to_numpy(int), 2)
    chances = pd.Series(model.chances(own[["place"]].to_numpy(float))[:, 1], own["paper_id"])
    return Chances(chances, tuple(past["venue"].unique()), ())


def _by_the_shipped_curve(corpus: Corpus, rated: pd.DataFrame) -> Chances:
    """A curve of final ratings would be too sure of first ones."""
    panels, venue = rated.groupby("paper_id")["rating"].apply(tuple), rated["venue"].iloc[0]
    note = "No earlier venue in the workspace has its first ratings"
    if not (scale := venue_scales(corpus, [venue]).get(venue)):
        return Chances(pd.Series(np.nan, panels.index), (), (f"{note} to give a chance from.",))
    curve, counted = shipped_chances().curves["first"], Distribution.of(panels)
    chances = {p: curve.chance(counted.design(p, scale.accept_from)) for p in set(panels)}
    note += ", so the chances are those of `advise`, which counts a withdrawal as no acceptance."
    return Chances(panels.map(chances.__getitem__), curve.venues, (note,))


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
