"""Analyse each paper's panel (its set of reviews) for a chair.

A paper gets a probability of acceptance from its ratings, and three flags: split ratings, a review
whose text contradicts its rating, and a rebuttal that no reviewer answered.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from peerscope.corpus.corpus import Corpus
from peerscope.corpus.notes import NoteKind, Role
from peerscope.corpus.phases import LATEST, Phase
from peerscope.corpus.venues import get_year
from peerscope.corpus.view import View
from peerscope.evaluation.cross_validation import cross_validate, fold_indices
from peerscope.features.score_classes import ACCEPT, REJECT, WEAK_ACCEPT, score_classes
from peerscope.models.advice_model import RatingDistribution, shipped_acceptance_model
from peerscope.models.encodings import NgramCache
from peerscope.models.reviews.classifiers import DenseClassifier
from peerscope.models.reviews.model import ReviewModel
from peerscope.models.reviews.settings import ReviewSettings
from peerscope.models.specs import WORDS
from peerscope.studies.result import is_synthetic
from peerscope.studies.reviews.table import MASKED, review_table, select_form, with_masks
from peerscope.studies.splitting import CLASSES, MIN_PER_CLASS, class_counts, venue_pool
from peerscope.studies.venue_scales import (
    scale_notes,
    unknown_scale_message,
    unscaled_venues,
    venue_scales,
)

_DISAGREEMENT = 0.1
"""A review is flagged if its text gives its rating's side (for or against) a lower probability."""
_MIN_PAPERS, _FOLDS, _NEARLY_ALL = 30, 3, 0.9
_FLAGS = {"split_panel": "split", "text_disagrees": "text", "unanswered_rebuttal": "rebuttal"}


@dataclass(frozen=True, eq=False)
class Panels:
    papers: pd.DataFrame
    """The ratings, `chance_from_ratings` and flags of each rated paper under review."""
    training_venues: tuple[str, ...]
    """The model behind `chance_from_ratings` was fitted on these venues."""
    synthetic: bool
    notes: tuple[str, ...]
    has_texts: bool
    has_rebuttals: bool

    def flagged_papers(self) -> pd.DataFrame:
        """Return the flagged papers: those with the most `flags` first, then the most uncertain."""
        flags = self.papers[list(_FLAGS)].astype(bool).rename(columns=_FLAGS)
        table = self.papers.assign(
            flags=[", ".join(flags.columns[row]) for row in flags.to_numpy()],
            fewest=-flags.sum(axis=1),
            settled=(self.papers["chance_from_ratings"] - 0.5).abs(),
        )
        return table[table["flags"] != ""].sort_values(["fewest", "settled"], kind="stable")

    def summary(self) -> dict[str, Any]:
        """Return counts over the venue. A count is None if the data that it needs is missing."""
        papers, probabilities = self.papers, self.papers["chance_from_ratings"]
        disagreeing = int(papers["text_disagrees"].str.count(r"\S+").sum())
        unanswered = int(papers["unanswered_rebuttal"].sum())
        return {
            "papers": len(papers),
            "learnt_from": self.training_venues,
            "likely": int((probabilities > 0.9).sum()),
            "open": int(probabilities.between(0.1, 0.9).sum()),
            "unlikely": int((probabilities < 0.1).sum()),
            "split_panels": int(papers["split_panel"].sum()),
            "texts_disagreeing": disagreeing if self.has_texts else None,
            "unanswered_rebuttals": unanswered if self.has_rebuttals else None,
        }


def analyse_panels(corpus: Corpus, venue: str, phase: str = LATEST, seed: int = 0) -> Panels | None:
    """Return the venue's `Panels`, or None before the reviews. Its decisions are never read."""
    view, ratings = corpus.view(phase, [venue]), _last_ratings(corpus, [venue], phase)
    outcomes = view.outcomes.set_index("paper_id")
    active = outcomes[~outcomes["withdrawn"].fillna(False) & (outcomes["label"] != "desk_reject")]
    by_paper = ratings[ratings["paper_id"].isin(active.index)].groupby("paper_id")
    if not by_paper.ngroups:
        return None
    pool, synthetic = venue_pool(corpus, [venue], None), is_synthetic(corpus, [venue])
    earlier, notes = [name for name in pool if get_year(name) < get_year(venue)], list[str]()
    probabilities, training_venues = _predict_from_ratings(corpus, ratings, earlier, notes)
    papers = by_paper.agg(
        ratings=("rating", lambda panel: ", ".join(f"{rating:g}" for rating in sorted(panel))),
        split_panel=("score_class", lambda panel: {REJECT, ACCEPT} <= set(panel)),
    ).assign(title=active["final_title"], chance_from_ratings=probabilities)
    reviews = review_table(corpus, [venue], phase)[0]
    notes += scale_notes(corpus, [venue])
    n_with_texts = reviews["paper_id"].nunique()
    has_texts = n_with_texts >= _MIN_PAPERS
    if unscaled_venues(corpus, [venue]):
        notes.append(
            f"{unknown_scale_message(venue)} Until then no panel is split and no text is read."
        )
    elif not has_texts:
        notes.append(
            f"To hold texts against their scores takes the written reviews of {_MIN_PAPERS} "
            f"papers, and the record has those of {n_with_texts}."
        )
    disagreeing = _find_disagreeing_reviews(corpus, reviews, seed) if has_texts else reviews[:0]
    review_ids = disagreeing.groupby("paper_id")["review_id"].agg(" ".join)
    papers["text_disagrees"] = review_ids.reindex(papers.index, fill_value="")
    papers["unanswered_rebuttal"] = papers.index.isin(_find_unanswered_rebuttals(view))
    papers = papers.reset_index()[["paper_id", "title", "ratings", "chance_from_ratings", *_FLAGS]]
    has_rebuttals = bool((view.comments["role"] == Role.AUTHOR).any())
    return Panels(papers, training_venues, synthetic, tuple(notes), has_texts, has_rebuttals)


def _last_ratings(corpus: Corpus, venues: list[str], phase: str) -> pd.DataFrame:
    """Return each review's last rating up to `phase`, with its `score_class`."""
    last, scales = corpus.view(phase, venues).ratings, venue_scales(corpus, venues)
    return last.assign(score_class=score_classes(last["rating"], last["venue"], scales))


def _predict_from_ratings(
    corpus: Corpus, ratings: pd.DataFrame, earlier: list[str], notes: list[str]
) -> tuple["pd.Series[float]", tuple[str, ...]]:
    """Return each paper's probability of acceptance, and the venues that the model was fitted on.

    If the venue's `ratings` are pre-rebuttal, the model is fitted on pre-rebuttal ratings too.
    """
    final = _last_ratings(corpus, earlier, LATEST)
    train = _training_papers(corpus, final, earlier)
    if len(train) and (ratings["phase"] == Phase.REVIEW).mean() > _NEARLY_ALL:
        first = _last_ratings(corpus, earlier, Phase.REVIEW)
        share = first["venue"].value_counts() / final["venue"].value_counts()
        train = _training_papers(corpus, first[first["venue"].map(share) > _NEARLY_ALL], earlier)
        if train.empty:
            return _predict_with_shipped_curve(corpus, ratings, notes)
    papers = _rank_by_mean_rating(ratings)
    if train.empty:
        notes.append("No earlier venue has both ratings and decisions to give a chance from.")
        return pd.Series(np.nan, papers["paper_id"]), ()
    labels = (train["label"] == "accept").to_numpy(int)
    model = DenseClassifier.fit(train[["normal_rank"]].to_numpy(float), labels, 2)
    probabilities = model.predict_proba(papers[["normal_rank"]].to_numpy(float))[:, 1]
    return pd.Series(probabilities, papers["paper_id"]), tuple(train["venue"].unique())


def _predict_with_shipped_curve(
    corpus: Corpus, ratings: pd.DataFrame, notes: list[str]
) -> tuple["pd.Series[float]", tuple[str, ...]]:
    """Use `advise`'s model of first ratings, since one of final ratings would be overconfident."""
    panels, venue = ratings.groupby("paper_id")["rating"].apply(tuple), ratings["venue"].iloc[0]
    note = "No earlier venue in the workspace has its first ratings"
    if not (scale := venue_scales(corpus, [venue]).get(venue)):
        notes.append(f"{note} to give a chance from.")
        return pd.Series(np.nan, panels.index), ()
    curve, distribution = (
        shipped_acceptance_model().curves["first"],
        RatingDistribution.from_panels(panels),
    )
    by_panel = {
        p: curve.predict_proba(distribution.design(p, scale.accept_from)) for p in set(panels)
    }
    note += ", so the chances are those of `advise`, which counts a withdrawal as no acceptance."
    notes.append(note)
    return panels.map(by_panel.__getitem__), curve.venues


def _rank_by_mean_rating(ratings: pd.DataFrame) -> pd.DataFrame:
    """Return each paper's rank in its venue as a normal quantile, which is free of the scale."""
    papers = ratings.groupby(["venue", "paper_id"])["rating"].mean().reset_index()
    by_venue = papers.groupby("venue")["rating"]
    shares = (by_venue.rank() - 0.5) / by_venue.transform("size")
    return papers.assign(normal_rank=ndtri(shares.to_numpy(float)))


def _training_papers(corpus: Corpus, ratings: pd.DataFrame, venues: list[str]) -> pd.DataFrame:
    """Return the ranked, decided papers of those `venues` that have enough of both classes."""
    papers = _rank_by_mean_rating(ratings).merge(corpus.view(LATEST, venues).outcomes)
    counts = class_counts(papers, venues)
    usable = counts.index[counts.min(axis=1) >= MIN_PER_CLASS]
    return papers[papers["label"].isin(CLASSES) & papers["venue"].isin(usable)]


def _find_disagreeing_reviews(corpus: Corpus, reviews: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Return the reviews whose masked text contradicts the first rating, which it was written for.

    Each text is scored out of fold. A review whose rating has since changed sides is left out.
    """
    reviews, ngrams = with_masks(corpus.workspace, reviews.reset_index(drop=True)), NgramCache()
    first_class = reviews["class_initial"].fillna(reviews["score_class"])
    rows = select_form(reviews, MASKED).assign(score_class=first_class, label=np.nan)
    splits = list(fold_indices([0] * len(rows), list(rows["paper_id"]), _FOLDS, seed))
    settings, p_in_favour = ReviewSettings(seed=seed), np.zeros(len(rows))
    for fold in cross_validate(
        rows,
        splits,
        lambda train: ReviewModel(WORDS, settings, ngrams=ngrams).fit(train, fit_decisions=False),
        ReviewModel.score_chances,
        label="Reading the reviews",
    ):
        p_in_favour[splits[fold.number][1]] = fold.predictions[:, WEAK_ACCEPT:].sum(axis=1)
    is_in_favour = first_class >= WEAK_ACCEPT
    is_unchanged = is_in_favour == (reviews["score_class"] >= WEAK_ACCEPT)
    p_verdict = np.where(is_in_favour, p_in_favour, 1 - p_in_favour)
    return reviews[is_unchanged & (rows["text"] != "") & (p_verdict < _DISAGREEMENT)]


def _find_unanswered_rebuttals(view: View) -> set[str]:
    """Return the papers where no reviewer has replied, edited or re-rated since the rebuttal."""
    comments, threads = view.comments[view.comments["kind"] == NoteKind.COMMENT], view.threads
    authors = comments[(comments["role"] == Role.AUTHOR) & (comments["phase"] != Phase.SUBMISSION)]
    first = authors.groupby("paper_id")["created_at"].min()
    if first.empty:
        return set()
    replies = comments[comments["role"] == Role.REVIEWER]
    reviews = view.review_columns(["written_at"])
    replied = ~(replies["created_at"] < first.reindex(replies["paper_id"]).array)  # Or is undated.
    edited = reviews["written_at"] >= first.reindex(reviews["paper_id"]).array
    moved = threads["rating_initial"].fillna(threads["rating_latest"]) != threads["rating_latest"]
    responses = (
        replies[replied],
        reviews[edited],
        threads[moved & threads["rating_latest"].notna()],
    )
    return set(first.index).difference(*(rows["paper_id"] for rows in responses))
