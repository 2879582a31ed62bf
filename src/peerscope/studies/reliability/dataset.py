"""Prepare the reliability study's dataset: every rating, with its paper's area and outcome."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import pandas as pd

from peerscope.core.digests import fingerprint
from peerscope.core.dropped import Dropped
from peerscope.core.errors import NotEnoughDataError
from peerscope.corpus.corpus import Corpus
from peerscope.corpus.phases import LATEST, Phase
from peerscope.corpus.view import View
from peerscope.features.domains import OTHER, Domains
from peerscope.features.ratings import RatingScale
from peerscope.features.resubmissions import paper_texts
from peerscope.studies.dataset import Dataset, drop_papers
from peerscope.studies.reliability.config import RATINGS, Ratings, ReliabilityConfig
from peerscope.studies.reliability.panels import Panels
from peerscope.studies.reliability.review_habits import review_facts
from peerscope.studies.result import Provenance, table_digest
from peerscope.studies.splitting import venue_pool
from peerscope.studies.venue_scales import (
    NO_SCALE,
    OFF_THE_SCALE,
    require_scales,
    scale_notes,
    unknown_scale_message,
    unscaled_venues,
    venue_scales,
)

PAPER = ["venue", "paper_id"]
_ACCEPTED = {"accept": 1.0, "reject": 0.0, "withdrawn": 0.0, "workshop": 0.0}
"""Most papers are withdrawn for their ratings, so they count as not accepted. A desk rejection is
no panel's decision, so it has no outcome here."""
MAX_UNDECIDED = 0.1
"""A venue's outcomes are used if at most this proportion of its rated papers lack one."""
_PRIVATE = "a private review, of a paper that may still count"
_MIN_KNOWN_AREAS = 0.9
"""A venue's own areas are used if this proportion of its papers have one."""
_MIN_PAPERS = 2


@dataclass(frozen=True, eq=False)
class RatingDataset(Dataset[ReliabilityConfig]):
    """Each row is a review, with `rating_first`, `rating_final` and its paper's outcome."""

    papers: pd.DataFrame
    """These are all papers of the venues. `is_studied` marks those that the metrics are of."""
    scales: Mapping[str, RatingScale]
    frozen: tuple[str, ...]
    """These venues put the first ratings back, or allowed no changes."""
    reviews: pd.DataFrame
    """These are the `review_facts`: each review's length and time."""
    texts: pd.DataFrame
    """These are the `paper_texts`, in which resubmissions are found."""

    @cached_property
    def panels(self) -> dict[tuple[str, Ratings], Panels]:
        """Return the first and the final ratings of each venue that has enough of them."""
        panels = {
            (str(venue), ratings): Panels.from_reviews(
                rows, f"rating_{ratings}", self.scales[str(venue)]
            )
            for venue, rows in self.rows.groupby("venue")
            for ratings in RATINGS
        }
        return {key: found for key, found in panels.items() if len(found) >= _MIN_PAPERS}

    @cached_property
    def studied(self) -> pd.DataFrame:
        """Return the papers that the metrics are of."""
        return self.papers[self.papers["is_studied"]]

    @cached_property
    def changed(self) -> list[str]:
        """Return the venues in which some rating is known to have changed."""
        return sorted(_venues_with_changes(self.rows) - set(self.frozen))


def _venues_with_changes(rows: pd.DataFrame) -> set[str]:
    return set(rows["venue"][(rows["rating_final"] - rows["rating_first"]).abs() > 0])


def prepare(
    corpus: Corpus, config: ReliabilityConfig, venues: Sequence[str] | None = None
) -> RatingDataset:
    """Read the ratings, reviews and titles of the config's venues, or else of all `venues`."""
    corpus = corpus.with_private(config.include_private)
    pool = venue_pool(corpus, config.named_venues, venues)
    require_scales(corpus, config.named_venues)
    config = config.model_copy(update={"venues": tuple(sorted(config.venues or pool))})
    view, scales = corpus.view(LATEST, config.venues), venue_scales(corpus, config.venues)
    papers = _papers(corpus, view)
    rows = view.review_ratings.merge(papers).merge(_answered(view), "left")
    private = Dropped(tuple(replace(d, reason=_PRIVATE) for d in view.private("reviews").drops))
    usable, dropped = _drop_unreadable(papers, rows, scales, view.private("papers") + private)
    facts = corpus.venue_facts(config.venues)
    frozen = tuple(facts["venue"][facts["scores_frozen"]])
    rows, notes = _without_early_finals(rows.merge(usable[PAPER]), frozen), []
    if config.ratings == "final" and len(rows) and rows["rating_final"].isna().all():
        config = config.model_copy(update={"phase": "review"})
        notes.append("No rating has changed since the reviews, so the study reads first ratings.")
    studied, dropped = _drop_unrated(usable, rows, config.ratings, dropped)
    if studied.empty:
        raise NotEnoughDataError(_why_no_papers(corpus, config, dropped))
    papers["is_studied"] = _is_in(papers, studied)
    reviews, texts = review_facts(corpus, config.venues), paper_texts(corpus, config.venues)
    described = {venue: scale.values for venue, scale in scales.items()}
    digest = fingerprint([table_digest(rows, papers, reviews, texts), dropped, described, frozen])
    provenance = Provenance.from_view(digest, corpus, corpus.view(config.phase, config.venues))
    all_notes = (*provenance.notes, *notes, *scale_notes(corpus, list(studied["venue"].unique())))
    return RatingDataset(
        config, corpus, rows, dropped, provenance, all_notes, papers, scales, frozen, reviews, texts
    )


def _without_early_finals(rows: pd.DataFrame, frozen: Sequence[str]) -> pd.DataFrame:
    """Blank the final ratings of venues where all are still the first, though they could change."""
    with_first = set(rows.dropna(subset="rating_first")["venue"])
    is_early = rows["venue"].isin(with_first - _venues_with_changes(rows) - set(frozen))
    return rows.assign(rating_final=rows["rating_final"].mask(is_early))


def _papers(corpus: Corpus, view: View) -> pd.DataFrame:
    """Return each paper's outcome, and its area: the venue's own, or else its title's domain."""
    versions = view.versions("papers", [*PAPER, "version", "title", "area"])
    earliest = versions.sort_values("version").groupby(PAPER, as_index=False).first()
    papers = view.outcomes[[*PAPER, "label"]].merge(earliest, "left")
    has_areas = papers["area"].notna().groupby(papers["venue"]).transform("mean")
    titles = papers["title"][has_areas < _MIN_KNOWN_AREAS].fillna("")
    domains = titles.map(Domains.for_workspace(corpus.workspace).assign)
    area = papers["area"].mask(has_areas < _MIN_KNOWN_AREAS, domains).fillna(OTHER)
    history = view.rating_history
    is_rated = _is_in(papers, history)
    is_undated = is_rated & ~_is_in(papers, history[history["phase"] != Phase.UNKNOWN])
    accepted = papers["label"].map(_ACCEPTED).astype(float).where(_is_decided(papers, is_rated))
    return papers[[*PAPER, "label"]].assign(accepted=accepted, area=area, is_undated=is_undated)


def _is_decided(papers: pd.DataFrame, is_rated: "pd.Series[bool]") -> "pd.Series[bool]":
    """Mark the papers of venues with nearly all outcomes known. A part would be a selection."""
    counts = is_rated | ~is_rated.groupby(papers["venue"]).transform("any")
    is_open = (papers["label"] == "undecided").astype(float).where(counts)
    return is_open.groupby(papers["venue"]).transform("mean") <= MAX_UNDECIDED


def _answered(view: View) -> pd.DataFrame:
    """Return for each review if the authors replied to it, in the venues that record replies."""
    threads = view.threads.dropna(subset=["review_id", "n_author_replies"])
    return threads[[*PAPER, "review_id"]].assign(
        answered=(threads["n_author_replies"] > 0).astype(float)
    )


def _is_in(papers: pd.DataFrame, others: pd.DataFrame) -> "pd.Series[bool]":
    keys, other_keys = (pd.MultiIndex.from_frame(frame[PAPER]) for frame in (papers, others))
    return pd.Series(keys.isin(other_keys), papers.index)


def _drop_unreadable(
    papers: pd.DataFrame, rows: pd.DataFrame, scales: Mapping[str, RatingScale], dropped: Dropped
) -> tuple[pd.DataFrame, Dropped]:
    """Drop the papers with a rating that can't be placed on their venue's scale."""
    unscaled = rows[~rows["venue"].isin(list(scales))]
    papers, dropped = drop_papers(papers, _is_in(papers, unscaled), NO_SCALE, dropped)
    lowest, highest = (
        rows["venue"].map({venue: scale.values[end] for venue, scale in scales.items()})
        for end in (0, -1)
    )
    ratings = rows[["rating_first", "rating_final"]]
    beyond = rows[(ratings.min(axis=1) < lowest) | (ratings.max(axis=1) > highest)]
    return drop_papers(papers, _is_in(papers, beyond), OFF_THE_SCALE, dropped)


def _drop_unrated(
    papers: pd.DataFrame, rows: pd.DataFrame, ratings: Ratings, dropped: Dropped
) -> tuple[pd.DataFrame, Dropped]:
    """Drop the papers that have no two reviewers to compare."""
    rated = rows.dropna(subset=f"rating_{ratings}")
    has_panel = _is_in(papers, rated[rated.duplicated(PAPER)])
    in_rated_venue = has_panel.groupby(papers["venue"]).transform("sum") >= _MIN_PAPERS
    reason = f"in a venue whose papers lack two {ratings} ratings"
    papers, dropped = drop_papers(papers, ~in_rated_venue, reason, dropped)
    lacks_panel = ~has_panel[in_rated_venue].reset_index(drop=True)
    return drop_papers(papers, lacks_panel, f"with fewer than two {ratings} ratings", dropped)


def _why_no_papers(corpus: Corpus, config: ReliabilityConfig, dropped: Dropped) -> str:
    if unscaled := unscaled_venues(corpus, config.venues):
        return unknown_scale_message(unscaled[0])
    remedy = "Crawl a reviewed venue, or import its reviews or a score list."
    if config.ratings == "first":
        remedy = (
            "First ratings come from a crawl or a score list made before the rebuttals. Without "
            "--phase, the study reads the final ones."
        )
    left_out = f" Papers left out: {dropped}." if dropped.total else ""
    return (
        f"The reliability study needs papers with two or more {config.ratings} ratings, and "
        f"{', '.join(config.venues) or 'the workspace'} has too few.{left_out} {remedy}"
    )
