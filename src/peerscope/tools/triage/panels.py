"""What a chair should look at once a venue's reviews are in."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from peerscope.core import progress
from peerscope.corpus.corpus import Corpus
from peerscope.corpus.notes import NoteKind, Role
from peerscope.corpus.phases import LATEST, Phase
from peerscope.corpus.venues import year_of
from peerscope.corpus.view import View
from peerscope.evaluation.cross_validation import fold_indices
from peerscope.features.score_classes import ACCEPT, REJECT, WEAK_ACCEPT
from peerscope.models.ngrams import Bags
from peerscope.models.reviews.model import ReviewModel
from peerscope.models.reviews.settings import ReviewSettings
from peerscope.models.specs import WORDS
from peerscope.studies.reviews.forms import MASKED, as_read, with_masks
from peerscope.studies.reviews.table import review_table
from peerscope.studies.splitting import venue_pool
from peerscope.studies.venue_scales import scale_notes, unscaled_venues, why_unscaled
from peerscope.tools.triage.ratings import chances_from_ratings, last_ratings

DISAGREES = 0.1
"""The text gives the rating's own side of acceptance less than this chance."""
_LEAST_PAPERS, _FOLDS = 30, 3
COLUMNS = ("ratings", "chance_from_ratings", "split_panel", "text_disagrees", "unanswered_rebuttal")


@dataclass(frozen=True, eq=False)
class Panels:
    papers: pd.DataFrame
    """`paper_id`, `title` and `COLUMNS`, for each paper under review that has a rating."""
    learnt_from: tuple[str, ...]
    """The earlier venues behind `chance_from_ratings`."""
    synthetic: bool
    notes: tuple[str, ...]
    texts_read: bool
    any_rebuttal: bool

    def to_look_at(self) -> pd.DataFrame:
        """Those with the most `flags` first, and among them the most open."""
        papers = self.papers
        marks = {
            "split_panel": "split",
            "text_disagrees": "text",
            "unanswered_rebuttal": "rebuttal",
        }
        found = papers[list(marks)].astype(bool).rename(columns=marks)
        order = papers.assign(
            flags=[", ".join(found.columns[row]) for row in found.to_numpy()],
            fewest=-found.sum(axis=1),
            settled=(papers["chance_from_ratings"] - 0.5).abs(),
        )
        return order[order["flags"] != ""].sort_values(["fewest", "settled"], kind="stable")

    def summary(self) -> dict[str, Any]:
        """A count is None where the record has nothing to count."""
        odd = int(self.papers["text_disagrees"].str.count(r"\S+").sum())
        unanswered = int(self.papers["unanswered_rebuttal"].sum())
        papers, chances = self.papers, self.papers["chance_from_ratings"]
        return {
            "papers": len(papers),
            "learnt_from": self.learnt_from,
            "likely": int((chances > 0.9).sum()),
            "open": int(chances.between(0.1, 0.9).sum()),
            "unlikely": int((chances < 0.1).sum()),
            "split_panels": int(papers["split_panel"].sum()),
            "texts_disagreeing": odd if self.texts_read else None,
            "unanswered_rebuttals": unanswered if self.any_rebuttal else None,
        }


def with_panels(ranked: pd.DataFrame | None, reviewed: Panels | None) -> pd.DataFrame:
    """Papers ranked by their content keep their order. The others follow, the likeliest first."""
    if reviewed is None:
        return pd.DataFrame() if ranked is None else ranked
    own = reviewed.papers.sort_values("chance_from_ratings", ascending=False, kind="stable")
    if ranked is None:
        return own
    both = ranked.merge(own.drop(columns="title"), how="left")
    return pd.concat([both, own[~own["paper_id"].isin(ranked["paper_id"])]], ignore_index=True)


def panels(corpus: Corpus, venue: str, phase: str = LATEST, seed: int = 0) -> Panels | None:
    """None before the reviews. The venue's own decisions are never read."""
    view, rated = corpus.view(phase, [venue]), last_ratings(corpus, [venue], phase)
    outcomes = view.outcomes.set_index("paper_id")
    staying = outcomes[~outcomes["withdrawn"].fillna(False) & (outcomes["label"] != "desk_reject")]
    by_paper = rated[rated["paper_id"].isin(staying.index)].groupby("paper_id")
    if not by_paper.ngroups:
        return None
    pool, synthetic = venue_pool(corpus, [venue], None)
    chances = chances_from_ratings(corpus, rated, [v for v in pool if year_of(v) < year_of(venue)])
    papers = pd.DataFrame(
        {
            "ratings": by_paper["rating"].agg(lambda own: ", ".join(f"{r:g}" for r in sorted(own))),
            "split_panel": by_paper["score_class"].agg(lambda own: {REJECT, ACCEPT} <= set(own)),
        }
    ).assign(title=staying["final_title"], chance_from_ratings=chances.by_paper)
    reviews, notes = review_table(corpus, [venue], phase)[0], list(chances.notes)
    notes += scale_notes(corpus, [venue])
    with_texts = reviews["paper_id"].nunique()
    if unscaled_venues(corpus, [venue]):
        notes.append(f"{why_unscaled(venue)} Until then no panel is split and no text is read.")
    elif with_texts < _LEAST_PAPERS:
        notes.append(
            f"To hold texts against their scores takes the written reviews of {_LEAST_PAPERS} "
            f"papers, and the record has those of {with_texts}."
        )
    odd = _disagreeing(corpus, reviews, seed).groupby("paper_id")["review_id"].agg(" ".join)
    papers["text_disagrees"] = odd.reindex(papers.index, fill_value="")
    papers["unanswered_rebuttal"] = papers.index.isin(_unanswered(view))
    papers = papers.reset_index()[["paper_id", "title", *COLUMNS]]
    read, answered = with_texts >= _LEAST_PAPERS, (view.comments["role"] == Role.AUTHOR).any()
    return Panels(papers, chances.learnt_from, synthetic, tuple(notes), read, bool(answered))


def _disagreeing(corpus: Corpus, reviews: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Each review is read by a model of the venue's other papers, masked, against its first rating.

    The masked text is what the reviewer wrote for that rating.
    """
    if reviews["paper_id"].nunique() < _LEAST_PAPERS:
        return reviews[:0]
    reviews = with_masks(corpus.workspace, reviews.reset_index(drop=True))
    first = reviews["class_initial"].fillna(reviews["score_class"])
    read = as_read(reviews, MASKED).assign(score_class=first, label=np.nan)
    bags, above = Bags(), np.zeros(len(read))
    with progress.bar("Reading the reviews", _FOLDS) as advance:
        for known, held in fold_indices([0] * len(read), list(read["paper_id"]), _FOLDS, seed):
            model = ReviewModel(WORDS, ReviewSettings(seed=seed), bags=bags)
            chances = model.fit(read.iloc[known], decides=False).score_chances(read.iloc[held])
            above[held] = chances[:, WEAK_ACCEPT:].sum(axis=1)
            advance(1)
    is_above = first >= WEAK_ACCEPT
    still = is_above == (reviews["score_class"] >= WEAK_ACCEPT)
    return reviews[
        still & (read["text"] != "") & (np.where(is_above, above, 1 - above) < DISAGREES)
    ]


def _unanswered(view: View) -> set[str]:
    """The authors wrote after the reviews, and no reviewer has since replied, edited or moved."""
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
    heard = (replies[replied], reviews[edited], threads[moved & threads["rating_latest"].notna()])
    return set(first.index).difference(*(own["paper_id"] for own in heard))
