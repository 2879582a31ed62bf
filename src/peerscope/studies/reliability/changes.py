"""How ratings move during the discussion, and what that does to the reviewers' agreement."""

from typing import Any

import numpy as np
import pandas as pd

from peerscope.evaluation.metrics import Floats
from peerscope.studies.reliability.agreement import icc
from peerscope.studies.reliability.decisions import accepted_share
from peerscope.studies.reliability.panels import count_ratings
from peerscope.studies.reliability.resampling import FEWER_RESAMPLES, resample, resampled_means

_BOTH = ["rating_first", "rating_final"]
_DIRECTIONS = {1: "rose", 0: "stayed", -1: "fell"}


def paired(reviews: pd.DataFrame) -> pd.DataFrame:
    """Return the reviews that have both ratings."""
    return reviews.dropna(subset=_BOTH)


def rating_changes(reviews: pd.DataFrame, seed: int) -> dict[str, Floats]:
    """Return the samples of how often one venue's `paired` ratings move, and where to.

    `towards_others` is the proportion of changes that go towards the mean of the other reviewers'
    first ratings. It leaves out ratings paired by order, since that pairing minimises movement.
    """
    first, by_paper = reviews["rating_first"], reviews.groupby("paper_id")["rating_first"]
    direction = np.sign(reviews["rating_final"] - first)
    pull = np.sign((by_paper.transform("mean") - first).round(9))
    is_telling = (direction * pull != 0) & (reviews["paired_by"] == "review_id")
    values = pd.DataFrame({name: direction == sign for sign, name in _DIRECTIONS.items()}).assign(
        rose_if_answered=(direction > 0).where(reviews["answered"] == 1),
        rose_if_unanswered=(direction > 0).where(reviews["answered"] == 0),
        rose_if_below_others=(direction > 0).where(pull > 0),
        rose_if_above_others=(direction > 0).where(pull < 0),
        towards_others=(direction == pull).where(is_telling),
    )
    shares = resampled_means(values, reviews["paper_id"], seed)
    return shares | _icc_rise(reviews, seed)


def _icc_rise(reviews: pd.DataFrame, seed: int) -> dict[str, Floats]:
    """Return the samples of the ICC of the same reviews before and after, and of the difference."""
    tables = [count_ratings(reviews, name) for name in _BOTH]
    if tables[0].empty:
        return {}
    rows, weights = resample(np.hstack(tables), seed, FEWER_RESAMPLES)
    first, final = (
        icc(counts, weights, table.columns.to_numpy(float))
        for counts, table in zip(np.hsplit(rows, [tables[0].shape[1]]), tables, strict=True)
    )
    return {"icc_first": first, "icc_final": final, "icc_rise": final - first}


def outcome_by_change(reviews: pd.DataFrame) -> list[dict[str, Any]]:
    """Return how many papers were accepted, by whether the mean of their `paired` ratings rose."""
    papers = reviews.groupby("paper_id")[[*_BOTH, "accepted"]].mean().dropna()
    direction = np.sign((papers["rating_final"] - papers["rating_first"]).round(9))
    return [
        {"change": name, "papers": len(group), "mean_first_rating": group["rating_first"].mean()}
        | accepted_share(group["accepted"])
        for sign, name in _DIRECTIONS.items()
        if len(group := papers[direction == sign])
    ]
