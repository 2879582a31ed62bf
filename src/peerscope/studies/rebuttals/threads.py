"""Threads: each review with its ratings before and after, its discussion and its paper."""

from collections.abc import Mapping, Sequence

import pandas as pd

from peerscope.core.dropped import Dropped
from peerscope.core.errors import InputError
from peerscope.corpus.corpus import Corpus
from peerscope.corpus.derive.review_tables import phase_starts
from peerscope.corpus.families import why_frozen
from peerscope.corpus.phases import LATEST, Phase
from peerscope.corpus.view import View, why_only_unedited
from peerscope.features.domains import Domains
from peerscope.features.ratings import RatingScale, next_above
from peerscope.studies.dataset import drop_reviews
from peerscope.studies.rebuttals.counted_scales import counted_scales
from peerscope.studies.rebuttals.discussion import discussions
from peerscope.studies.rebuttals.first_scores import KEYS, SUBSCORES_OF_FORM, first_scores
from peerscope.studies.venue_scales import (
    OFF_THE_SCALE,
    on_reference_ranges,
    require_scales,
)

PAPER = ["venue", "paper_id"]
EDITED_LATER = "known only as edited after that phase"
_NOTE = ["number", "reviewer", "created_at", "text", "written_at", *SUBSCORES_OF_FORM]
_OF_NO_USE = ["n_hidden", "n_author_replies", "visibility", "posted_late", "in_source", "revised"]


def frozen_venues(corpus: Corpus) -> list[str]:
    venues = corpus.visible("venues")
    return list(venues["venue"][venues["scores_frozen"]])


def thread_rows(
    corpus: Corpus,
    venues: Sequence[str],
    phase: str = LATEST,
    source: str | None = None,
    *,
    by_place: bool = True,
) -> tuple[pd.DataFrame, Dropped]:
    """Return all threads, answered or not. The final rating is the last one by `phase`.

    Ratings are on the reference scale, or without `by_place` at face value. `given_initial` and
    `given_final` keep them as the reviewer gave them.

    `source` chooses among the reviews' notes alone: first ratings mostly come from another.
    """
    if frozen := sorted(set(venues) & set(frozen_venues(corpus))):
        raise InputError(why_frozen(frozen[0], corpus.workspace.settings))
    require_scales(corpus, venues)
    view, early = corpus.view(phase, venues), corpus.view(Phase.REVIEW, venues)
    if view.only_unedited:
        raise InputError(f"{why_only_unedited(view.only_unedited, phase)} Leave --phase out.")
    notes, versions = _notes(corpus, view, source)
    last = view.threads.rename(columns=lambda name: name.replace("_latest", "_final"))
    threads = notes.merge(last[[*KEYS, "rating_final", "confidence_final", "n_author_replies"]])
    first = first_scores(view, early, notes["review_id"][notes["posted_late"]])
    threads = threads.merge(first, how="left").merge(_papers(corpus, view, early))
    scales = counted_scales(corpus, venues)
    threads = on_reference_scale(threads, scales, by_place)
    if by_place:
        threads = on_reference_ranges(corpus, threads)
    threads = threads.sort_values([*PAPER, "number", "review_id"], ignore_index=True)
    threads = with_others(threads)
    later = view.rating_history.query("phase != 'review'")
    seen_again = {*view.comments["paper_id"], *later["paper_id"]}
    is_rated = threads["review_id"].isin(
        {*view.review_columns([])["review_id"], *later["review_id"]}
    )
    dropped = view.private("reviews")
    for reason, left in (
        ("no discussion of its venue is recorded", threads["n_author_replies"].isna()),
        ("no first rating, or one only for being unedited", threads["given_initial"].isna()),
        (OFF_THE_SCALE, threads["rating_change"].isna() & threads["given_final"].notna()),
        (
            "not seen again after the reviews",
            ~threads["paper_id"].isin(seen_again) & (threads["outcome"] == "undecided"),
        ),
        (f"not in the source '{source}'", ~threads["in_source"]),
        (EDITED_LATER, ~is_rated),
    ):
        threads, dropped = drop_reviews(threads, left, reason, dropped)
    said = discussions(threads, versions, view.comments, corpus.visible("earlier_comments", venues))
    threads = threads.merge(said, how="left").rename(columns={"text": "stored_text"})
    days = (threads["answered_at"] - threads["answered_at"].min()) / pd.Timedelta(days=1)
    for flag in ("edited", "rebuttal_edited_late", "reviewer_replied"):
        threads[flag] = threads[flag].fillna(False).astype(bool)
    moved_first = threads["revised"] & ~threads["edited"] & (threads["rating_change"] != 0)
    is_open = ~threads["review_id"].isin(corpus.with_private(False).withheld(venues)["item"])
    return threads.assign(
        edited=threads["edited"] | threads["revised"],
        rebuttal_edited_late=threads["rebuttal_edited_late"] | moved_first,
        stored_text=threads["stored_text"].fillna(""),
        answered=threads["rebuttal"].notna(),
        label=(threads["rating_change"] > 0).astype(int),
        confidence_change=threads["confidence_final"] - threads["confidence_initial"],
        days_to_answer=days - days.groupby(threads["venue"]).transform("quantile", 0.01),
        is_public=is_open & (threads["visibility"] == "public") & threads["n_hidden"].isna(),
    ).drop(columns=_OF_NO_USE), dropped


def _notes(corpus: Corpus, view: View, source: str | None) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Every review, as of the phase and source where it can be; and when each was written.

    Edits are read from all versions, so that no choice of those hides one.
    """
    wanted = [*_NOTE, "source", "visibility"]
    latest = chosen = corpus.view(LATEST, view.venues).review_columns(wanted)
    if source or view.phase != LATEST:
        chosen = corpus.view(view.phase, view.venues, source).review_columns(wanted)
    columns = [*KEYS, "written_at", "source"]
    versions = pd.concat([corpus.visible("earlier_reviews", view.venues, columns), latest[columns]])
    notes = pd.concat([chosen, latest]).drop_duplicates(KEYS)[[*KEYS, *_NOTE]]
    notes = notes.merge(latest[[*KEYS, "visibility"]])
    earlier = corpus.visible("earlier_reviews", view.venues, ["review_id", "visibility"])
    once_private = notes["review_id"].isin(earlier.query("visibility != 'public'")["review_id"])
    notes["visibility"] = notes["visibility"].mask(once_private, "private")
    opens = phase_starts(notes, corpus.visible("venues"), "discussion")
    last_written = notes[KEYS].merge(latest[columns])["written_at"]
    sourced = versions["review_id"][versions["source"] == source] if source else notes["review_id"]
    return notes.assign(
        posted_late=notes["created_at"] >= opens,
        revised=(last_written >= opens) & (last_written != notes["created_at"]),
        in_source=notes["review_id"].isin(sourced),
    ), versions.drop(columns="source")


def _papers(corpus: Corpus, view: View, early: View) -> pd.DataFrame:
    """Title and abstract are the first ones only where nearly all of a venue's are known."""
    papers = view.outcomes.merge(view.papers, how="left").set_index(PAPER)
    first = early.papers.set_index(PAPER).reindex(papers.index)
    for name in ("title", "abstract"):
        is_known = first[name].notna().groupby("venue").transform("mean") > 0.9
        papers[name] = first[name].where(is_known, papers[name])
    domains = papers["title"].map(Domains.for_workspace(corpus.workspace).assign, "ignore")
    has_areas = papers["area"].notna().groupby("venue").transform("mean") > 0.9
    return pd.DataFrame(
        {
            "outcome": papers["label"],
            "status": papers["tier"].fillna(papers["label"]).replace("undecided", None),
            "final_title": papers["final_title"].fillna(""),
            "area": papers["area"].where(has_areas, domains).fillna("unknown"),
            "title_length": papers["title"].str.count(r"\S+").astype(float),
            "abstract_length": papers["abstract"].str.count(r"\S+").astype(float),
            "n_authors": papers["n_authors"].astype(float),
        }
    ).reset_index()


def on_reference_scale(
    threads: pd.DataFrame, scales: Mapping[str, RatingScale], by_place: bool
) -> pd.DataFrame:
    """Convert both ratings, and add `step`: how far it is to the next rating above the first.

    A rating beyond the ends of its venue's scale becomes null.
    """
    first, final = threads["rating_initial"].astype(float), threads["rating_final"].astype(float)
    given = pd.DataFrame({"first": first, "final": final, "next": first})
    converted = pd.DataFrame(float("nan"), given.index, given.columns)
    for venue, scale in scales.items():
        own = given[threads["venue"] == venue]
        own = own.assign(next=own["first"].apply(next_above, args=(scale.values,)))
        own = own.where((own >= scale.values[0]) & (own <= scale.values[-1]))
        converted.loc[own.index] = scale.on_reference(own) if by_place else scale.at_face_value(own)
    return threads.assign(
        given_initial=first,
        given_final=final,
        rating_initial=converted["first"],
        rating_final=converted["final"],
        step=converted["next"] - converted["first"],
        rating_change=converted["final"] - converted["first"],
    )


def in_readers_numbers(threads: pd.DataFrame) -> pd.DataFrame:
    """Put the ratings back on their own scale for a table, if all threads are of one venue."""
    if threads["venue"].nunique() > 1:
        return threads
    first, final = threads["given_initial"], threads["given_final"]
    return threads.assign(rating_initial=first, rating_final=final, rating_change=final - first)


def with_others(threads: pd.DataFrame) -> pd.DataFrame:
    """The paper's other reviewers. One who is alone counts as their own company."""
    rated = threads.dropna(subset="rating_initial")[[*KEYS, "rating_initial", "rating_change"]]
    pairs = rated[KEYS].merge(rated, on=PAPER, suffixes=("", "_other"))
    others = pairs[pairs["review_id"] != pairs["review_id_other"]].groupby(KEYS)
    found = others.agg(
        others_mean=("rating_initial", "mean"),
        others_min=("rating_initial", "min"),
        others_max=("rating_initial", "max"),
        n_others=("rating_initial", "size"),
        others_change=("rating_change", "mean"),
    )
    threads = threads.join(found, on=KEYS)
    alone = dict.fromkeys(("others_mean", "others_min", "others_max"), threads["rating_initial"])
    return threads.fillna(alone | {"n_others": 0})
