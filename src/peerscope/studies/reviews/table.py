"""Build the table of reviews, with their score classes, their states and three forms of text.

A state says whether a review's text and rating changed after the rebuttal. The `stored` form, in
the plain columns, is the text as read. The `masked_` columns omit later additions. The `early_`
columns hold the first version in a venue that has them all, and otherwise the masked text.
"""

from collections.abc import Sequence
from typing import cast

import pandas as pd

from peerscope.core.dropped import Dropped
from peerscope.core.stored_texts import TextStore, count_in, count_words
from peerscope.core.workspace import Workspace
from peerscope.corpus.corpus import Corpus
from peerscope.corpus.derive.review_tables import MAX_LOST_SHARE, phase_starts
from peerscope.corpus.phases import LATEST, Phase
from peerscope.corpus.review_fields import REVIEW_PARTS
from peerscope.features import review_mask, review_states
from peerscope.features.score_classes import score_classes
from peerscope.studies.dataset import drop_reviews
from peerscope.studies.review_texts import mask_stored, review_columns
from peerscope.studies.venue_scales import NO_SCALE, OFF_THE_SCALE, venue_scales

EARLY, MASKED, STORED = "early", "masked", "stored"
NO_FIRST_VERSION = "no first version, though nearly all of its venue's reviews have one"
_KEYS = ["venue", "paper_id", "review_id"]
_NOTE_COLUMNS = ["number", "title", "text", "rating", "confidence", "created_at", "written_at"]
_VERSION_COLUMNS = ("text", "title", *REVIEW_PARTS, "rating", "score_class", "phase", "phase_basis")
_MIN_PAIRED_SHARE = 0.8
"""A venue has both versions if more than this share of its late reviews have a first text."""


def review_table(
    corpus: Corpus, store: TextStore, venues: Sequence[str], phase: str, source: str | None = None
) -> tuple[pd.DataFrame, Dropped]:
    """Return the usable reviews as of `phase`, with their paper's `outcome`, and those dropped.

    `rating` is the last one known by then. With a `source`, it is the one which that import gives.
    """
    view = corpus.view(phase, venues, source)
    columns = [*_NOTE_COLUMNS, *REVIEW_PARTS, "phase", "phase_basis"]
    reviews = review_columns(corpus, view, columns, store).fillna(dict.fromkeys(REVIEW_PARTS, ""))
    reviews = reviews.merge(corpus.view(phase, venues).threads, how="left")
    outcomes = view.outcomes[["venue", "paper_id", "label", "final_title"]]
    reviews = reviews.merge(outcomes.rename(columns={"label": "outcome"}))
    reviews = reviews.sort_values(["venue", "paper_id", "number", "review_id"], ignore_index=True)
    facts = corpus.venue_facts(venues)
    is_frozen = reviews["venue"].isin(facts["venue"][facts["scores_frozen"]])
    # A venue that froze its scores undid later changes, so the first rating is the last.
    restored = reviews["rating_initial"].where(is_frozen)
    reviews["rating_latest"] = restored.fillna(reviews["rating_latest"])
    reviews["is_outdated"] = reviews["rating_latest"].fillna(reviews["rating"]) != reviews["rating"]
    if not source:
        for score in ("rating", "confidence"):
            reviews[score] = reviews[f"{score}_latest"].fillna(reviews[score])
    scales = venue_scales(corpus, venues)
    reviews = reviews.assign(
        title=reviews["title"].fillna(""),
        text=reviews["text"].fillna(""),
        score_class=score_classes(reviews["rating"], reviews["venue"], scales),
        class_initial=score_classes(reviews["rating_initial"], reviews["venue"], scales),
    )
    # `edited` rests on timestamps alone, so it means the same where first versions were saved.
    discussion_start = phase_starts(reviews, facts, "discussion")
    is_late = (reviews["phase"] != Phase.REVIEW) | (reviews["written_at"] >= discussion_start)
    reviews["edited"] = is_late & (reviews["written_at"] > reviews["created_at"])
    dropped = view.dropped("reviews")
    for reason, mask in (
        ("no text", count_in(reviews["text"], count_words) == 0),
        ("no rating", reviews["rating"].isna()),
        (NO_SCALE, ~reviews["venue"].isin(scales)),
        (OFF_THE_SCALE, reviews["score_class"].isna()),
    ):
        reviews, dropped = drop_reviews(reviews, mask, reason, dropped)
    return reviews, dropped


def with_states(
    corpus: Corpus, store: TextStore, reviews: pd.DataFrame, are_last: bool
) -> pd.DataFrame:
    """Add `state`, `inferred_state`, the difficulties, and `first_text` if both versions exist.

    A state says what became of a review, whichever version the study reads, and is no model input.
    `are_last` says that `reviews` are the last versions.
    """
    last, venues = reviews, list(reviews["venue"].unique())
    if not are_last:
        last = review_table(corpus, store, venues, LATEST)[0].merge(reviews[_KEYS])
        last = with_masks(corpus.workspace, last)
    early = review_columns(corpus, corpus.view(Phase.REVIEW, venues), ["text"], store)
    first = last[_KEYS].merge(early, how="left").set_axis(last.index)["text"]
    last = last.assign(first_text=first)
    inferred = review_states.inferred_text_change(last)
    changed = review_states.recorded_text_change(last).where(first.notna(), inferred)
    # The state is unknown if only a score list has the last rating, or if the text has no date.
    unknown = last["is_outdated"] | (last["written_at"].isna() & ~changed)
    shares = first.notna()[last["phase"] != Phase.REVIEW].groupby(last["venue"]).mean()
    has_both = last["venue"].isin(shares.index[shares > _MIN_PAIRED_SHARE]) & ~unknown & are_last
    states = last[_KEYS].assign(
        first_text=first.where(has_both),
        state=review_states.states(last, changed).mask(unknown, review_states.UNKNOWN),
        inferred_state=review_states.states(last, inferred),
    )
    reviews = reviews.merge(states, how="left").fillna({"state": review_states.UNKNOWN})
    reviews["difficulty"] = review_states.difficulty(reviews["state"])
    return reviews.assign(paper_difficulty=review_states.paper_difficulty(reviews))


def with_masks(workspace: Workspace, reviews: pd.DataFrame) -> pd.DataFrame:
    """Add the text, title and parts with post-rebuttal additions masked, and `has_addition`."""
    texts, has_addition = mask_stored(workspace, reviews["text"])
    store, index = cast(TextStore, texts.dtype), reviews.index
    parts = {
        f"masked_{p}": store.column(map(_mask_part, reviews[p], texts), index) for p in REVIEW_PARTS
    }
    titles = {title: review_mask.mask_review(title) for title in reviews["title"].unique()}
    return reviews.assign(
        masked_text=texts,
        masked_title=reviews["title"].map(titles).astype("str"),
        has_addition=has_addition,
        **parts,
    )


def find_first_versions(
    corpus: Corpus, store: TextStore, reviews: pd.DataFrame, source: str | None, dropped: Dropped
) -> tuple[pd.DataFrame, pd.DataFrame, Dropped]:
    """Return the reviews to keep, first versions from venues that have them all, and the drops."""
    first = review_table(corpus, store, list(reviews["venue"].unique()), Phase.REVIEW, source)[0]
    has_first = reviews["review_id"].isin(first["review_id"])
    is_complete = has_first.groupby(reviews["venue"]).transform("mean") >= 1 - MAX_LOST_SHARE
    first = first[first["review_id"].isin(reviews["review_id"][is_complete])]
    kept, dropped = drop_reviews(reviews, is_complete & ~has_first, NO_FIRST_VERSION, dropped)
    return kept, first, dropped


def with_early_form(reviews: pd.DataFrame, first: pd.DataFrame) -> pd.DataFrame:
    """Add the `early_` columns: the version in `first` if there is one, or else the masked one."""
    masked = select_form(reviews, MASKED)
    first = first.set_index("review_id").reindex(reviews["review_id"]).set_axis(reviews.index)
    is_first = first["phase"].notna()
    early = {f"early_{col}": first[col].where(is_first, masked[col]) for col in _VERSION_COLUMNS}
    return reviews.assign(**early, reads_first=is_first)


def select_form(reviews: pd.DataFrame, form: str) -> pd.DataFrame:
    """Return the reviews in one form alone, in the plain columns that a model reads."""
    prefixed = [str(name) for name in reviews if str(name).startswith((f"{EARLY}_", f"{MASKED}_"))]
    chosen = (name for name in prefixed if name.startswith(f"{form}_"))
    plain = {name.removeprefix(f"{form}_"): reviews[name] for name in chosen}
    return reviews.drop(columns=prefixed).assign(**plain)


def _mask_part(part: str, masked_text: str) -> str:
    """Return the sentences of a review's part that the mask has left in the whole text."""
    if part in masked_text:
        return part
    lines = (review_mask.sentences(line) for line in part.split("\n"))
    return "\n".join("".join(s for s in line if s.strip() in masked_text) for line in lines).strip()
