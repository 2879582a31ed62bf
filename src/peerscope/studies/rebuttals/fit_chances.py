"""Fitting the chances of acceptance on every paper that has ratings, withdrawn or not."""

from collections.abc import Collection, Sequence
from typing import get_args

import numpy as np
import pandas as pd
from scipy.special import expit

from peerscope.corpus.corpus import Corpus
from peerscope.corpus.phases import LATEST
from peerscope.evaluation.bootstrap import Bootstrap
from peerscope.evaluation.cross_validation import Predictions, fold_indices
from peerscope.evaluation.metrics import auc
from peerscope.models.advice_model import (
    FINAL_AMONG_FIRST,
    AcceptanceCurve,
    AcceptanceModel,
    CycleRatings,
    RatingDistribution,
    RatingStage,
)
from peerscope.models.targets import fit_monotone_logistic
from peerscope.studies.rebuttals.recorded_cycles import cycles_of, rating_sets
from peerscope.studies.rebuttals.threads import frozen_venues
from peerscope.studies.splitting import MIN_PER_CLASS

_PAPERS_FOR_AN_OWN_CURVE = 400
_LEAST_DECIDED = 0.7
"""Up to a quarter of papers are withdrawn. If more lack an outcome, some may have been accepted."""
_FOLDS = 5
_INPUTS = ["mean_rank", "rating_rank", "in_favour"]


def fit_chances(
    corpus: Corpus, venues: Sequence[str], train: Collection[str]
) -> AcceptanceModel | None:
    """Count the ratings of all `venues`, and learn from the decisions of those in `train`.

    It returns None unless some of them have first ratings, final ratings and decisions.
    """
    sets = rating_sets(corpus, venues)
    cycles, frozen = cycles_of(corpus, sets), frozen_venues(corpus)
    sets = sets.merge(_labels(corpus, [venue for venue in cycles if venue in train]))
    stages: tuple[RatingStage, ...] = get_args(RatingStage)
    papers = {stage: _designs(sets, cycles, stage, stage) for stage in stages}
    for stage in stages:
        for venue, of_venue in papers[stage].groupby("venue"):
            if len(of_venue) >= _PAPERS_FOR_AN_OWN_CURVE:
                cycles[str(venue)].curves[stage] = _curve(of_venue)
    # Frozen ratings never saw a rebuttal, so they are final ones only in name.
    pooled = {
        "first": papers["first"],
        "final": papers["final"][~papers["final"]["venue"].isin(frozen)],
        FINAL_AMONG_FIRST: _designs(sets[~sets["venue"].isin(frozen)], cycles, "final", "first"),
    }
    if any(rows.empty for rows in pooled.values()):
        return None
    tested = {name: _held_out(rows) for name, rows in pooled.items()}
    found = Bootstrap(Predictions(tested["first"]), 0).estimate(auc)
    return AcceptanceModel(
        cycles=cycles,
        curves={name: _curve(rows) for name, rows in pooled.items()},
        n=len(tested["first"]),
        auc=(round(found.value, 3), round(found.low, 3), round(found.high, 3)),
        errors={name: _errors(rows) for name, rows in tested.items()},
    )


def _labels(corpus: Corpus, venues: Sequence[str]) -> pd.DataFrame:
    """Label the papers of the venues that are decided: 1 is accepted, and 0 anything else."""
    outcomes = corpus.view(LATEST, venues).outcomes
    papers = outcomes[["venue", "paper_id"]].assign(
        label=(outcomes["label"] == "accept").astype(int), is_known=outcomes["label"] != "undecided"
    )
    by_venue = papers.groupby("venue")
    accepted = by_venue["label"].transform("sum")
    has_both = np.minimum(accepted, by_venue["label"].transform("size") - accepted) >= MIN_PER_CLASS
    return papers[has_both & (by_venue["is_known"].transform("mean") >= _LEAST_DECIDED)]


def _designs(
    sets: pd.DataFrame, cycles: dict[str, CycleRatings], stage: RatingStage, among: RatingStage
) -> pd.DataFrame:
    """Rank each paper's ratings of one `stage` in its cycle's distribution of the stage `among`."""
    counted: dict[str, RatingDistribution] = {
        venue: cycle.distributions[among]
        for venue, cycle in cycles.items()
        if among in cycle.distributions
    }
    papers = sets[(sets["stage"] == stage) & sets["venue"].isin(counted)].reset_index(drop=True)
    panels = list(zip(papers["venue"], papers["ratings"], strict=True))
    designs = {
        (venue, ratings): counted[venue].design(ratings, cycles[venue].accept_from)
        for venue, ratings in set(panels)
    }
    return papers.join(pd.DataFrame([designs[panel] for panel in panels], columns=_INPUTS))


def _curve(papers: pd.DataFrame) -> AcceptanceCurve:
    """Every venue weighs alike. No slope is negative, so a higher rating never lowers a chance."""
    inputs, labels = papers[_INPUTS].to_numpy(float), papers["label"].to_numpy(float)
    weights = 1 / papers.groupby("venue")["label"].transform("size").to_numpy(float)
    intercept, *slopes = fit_monotone_logistic(inputs, labels, weights / weights.mean()).round(4)
    return AcceptanceCurve(intercept=intercept, slopes=slopes, venues=sorted(set(papers["venue"])))


def _held_out(papers: pd.DataFrame) -> pd.DataFrame:
    """Score each venue by a curve from the others, or a single venue in five folds."""
    folds = papers["venue"].factorize()[0]
    if not folds.any():
        sides = fold_indices(list(papers["label"]), list(papers["paper_id"]), _FOLDS, 0)
        for fold, (_, held) in enumerate(sides):
            folds[held] = fold
    scores = np.zeros(len(papers))
    for fold in set(folds):
        curve, held_out = _curve(papers[folds != fold]), papers[_INPUTS][folds == fold]
        scores[folds == fold] = expit(curve.intercept + held_out.to_numpy() @ curve.slopes)
    return papers.assign(item_id=papers["paper_id"], fold=folds, score=scores)


def _errors(tested: pd.DataFrame) -> dict[str, float]:
    """Return the mean gap between predicted and observed shares, by venue and over `all`."""
    sets = tested.groupby(["venue", "ratings"])
    gaps = (sets["score"].transform("mean") - sets["label"].transform("mean")).abs()
    by_venue = gaps.groupby(tested["venue"]).mean().round(4)
    return {**dict(zip(by_venue.index, by_venue, strict=True)), "all": round(gaps.mean(), 4)}
