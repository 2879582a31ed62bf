"""Evaluate the shipped model of `advise` on the two latest cycles, and on held-out years."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

import data
from peerscope import advise
from peerscope.models.advice_model import shipped_acceptance_model
from peerscope.tools.advise.advice import Advice


def later_cycles(scratch: Path) -> None:
    data.require()

    def advice_on(ratings: tuple[int, ...], venue: str) -> Advice:
        reviews = (f"Reviewer {n}\nRating: {rating}\n" for n, rating in enumerate(ratings, 1))
        (file := scratch / "reviews.txt").write_text("\n".join(reviews), encoding="utf-8")
        return advise(file, scratch, venue=venue, model="shipped")

    groups = pd.read_csv(next(data.ROOT.glob("more/iclr2027/rises_by_other_ratings*")))
    panels = [
        (rating, *map(int, others.split(";")))
        for rating, others in zip(groups["own"], groups["others"], strict=True)
    ]
    expected = np.array([advice_on(p, "iclr2027").reviews[0].chance_to_rise for p in panels])
    seen, weights = groups["percent_up"] / 100, groups["reviews"]
    print(
        f"Rises in 2027, {weights.sum():,} reviews in {len(groups)} groups: expected "
        f"{np.average(expected, weights=weights):.1%}, seen {np.average(seen, weights=weights):.1%}"
        f"; correlation {np.corrcoef(expected, seen)[0, 1]:.2f}, mean error "
        f"{100 * np.average(abs(expected - seen), weights=weights):.1f} points by review"
    )
    scores = pd.read_csv(data.ROOT / "more/iclr2026/review_scores.csv.xz").query("version == 1")
    ratings = scores.groupby("forum")["rating"].agg(lambda panel: tuple(sorted(panel)))
    papers = pd.read_csv(data.ROOT / "more/iclr2026/decisions.csv.gz").join(ratings, on="forum")
    papers = papers.dropna(subset="rating")
    by_panel = {panel: advice_on(panel, "iclr2026").acceptance for panel in set(papers["rating"])}
    probabilities = np.array([by_panel[panel] for panel in papers["rating"]])
    accepted = papers["decision"] == "Accept"
    print(
        f"Acceptance in 2026, {len(papers):,} papers: AUC "
        f"{roc_auc_score(accepted, probabilities):.3f}; expected {probabilities.mean():.1%}, "
        f"seen {accepted.mean():.1%}"
    )
    for stage, errors in shipped_acceptance_model().errors.items():
        shown = ", ".join(f"{venue} {100 * error:.1f}" for venue, error in errors.items())
        print(f"Points of error with each year left out, {stage} ratings: {shown}")
