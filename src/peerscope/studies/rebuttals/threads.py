"""Build the table of threads. A thread is a review, its first and final rating, and its replies."""

from collections.abc import Mapping, Sequence

import pandas as pd

from peerscope.core.dropped import Dropped
from peerscope.core.errors import InputError
from peerscope.core.stored_texts import TextStore
from peerscope.corpus.corpus import Corpus
from peerscope.corpus.derive.review_tables import phase_starts
from peerscope.corpus.families import why_frozen
from peerscope.corpus.notes import NoteKind, Role
from peerscope.corpus.phases import LATEST, Phase
from peerscope.corpus.view import View, why_only_unedited
from peerscope.features.domains import Domains
from peerscope.features.ratings import RatingScale, next_above
from peerscope.studies.dataset import drop_reviews
from peerscope.studies.rebuttals.first_scores import (
    FORM_SUBSCORES,
    KEYS,
    counted_scales,
    first_scores,
)
from peerscope.studies.review_texts import review_columns
from peerscope.studies.splitting import CLASSES
from peerscope.studies.venue_scales import OFF_THE_SCALE, require_scales, rescale_scores

PAPER = ["venue", "paper_id"]
EDITED_LATER = "only a version edited after that phase is known"
_NOTE_COLUMNS = ["number", "reviewer", "created_at", "text", "written_at", *FORM_SUBSCORES]
_SCRATCH = ["n_hidden", "n_author_replies", "visibility", "posted_late", "in_source", "revised"]
_FIRST_ROUND = pd.Timedelta(hours=24)
"""The rebuttal is what the authors post within this time of their first comment. Later ones are
reminders to a silent reviewer or thanks to a persuaded one, and both reveal the outcome."""


def frozen_venues(corpus: Corpus) -> list[str]:
    venues = corpus.venue_facts()
    return list(venues["venue"][venues["scores_frozen"]])


def thread_rows(
    corpus: Corpus,
    venues: Sequence[str],
    phase: str = LATEST,
    source: str | None = None,
    *,
    by_place: bool = True,
) -> tuple[pd.DataFrame, Dropped]:
    """Return all threads, answered or not, with stored texts. The final rating is as of `phase`.

    Ratings are mapped to the reference scale by percentile if `by_place`, or else at face value.
    `given_initial` and `given_final` keep them as the reviewer gave them. `source` filters only
    the reviews themselves, since first ratings mostly come from another import.
    """
    if frozen := sorted(set(venues) & set(frozen_venues(corpus))):
        raise InputError(why_frozen(frozen[0], corpus.workspace.settings))
    require_scales(corpus, venues)
    view, early = corpus.view(phase, venues), corpus.view(Phase.REVIEW, venues)
    if view.only_unedited:
        raise InputError(f"{why_only_unedited(view.only_unedited, phase)} Leave --phase out.")
    store = TextStore(corpus.workspace.cache)
    notes, versions = _review_notes(corpus, view, source, store)
    last = view.threads.rename(columns=lambda name: name.replace("_latest", "_final"))
    threads = notes.merge(last[[*KEYS, "rating_final", "confidence_final", "n_author_replies"]])
    first = first_scores(
        view,
        review_columns(corpus, early, ["text"], store),
        notes["review_id"][notes["posted_late"]],
    )
    papers = pd.concat(_paper_table(corpus, venue, phase) for venue in view.venues)
    threads = threads.merge(first, how="left").merge(papers)
    scales = counted_scales(corpus, venues)
    threads = _to_reference_scale(threads, scales, by_place)
    if by_place:
        threads = rescale_scores(corpus, threads)
    threads = threads.sort_values([*PAPER, "number", "review_id"], ignore_index=True)
    threads = with_other_ratings(threads)
    later = view.rating_history.query("phase != 'review'")
    seen_again = {*view.versions("comments", ["paper_id"])["paper_id"], *later["paper_id"]}
    rated_by_phase = {*view.review_columns([])["review_id"], *later["review_id"]}
    dropped = view.private("reviews")
    for reason, mask in (
        ("no discussion of its venue is recorded", threads["n_author_replies"].isna()),
        (
            "no first rating, or one known only because it was never edited",
            threads["given_initial"].isna(),
        ),
        (OFF_THE_SCALE, threads["rating_change"].isna() & threads["given_final"].notna()),
        (
            "not seen again after the reviews",
            ~threads["paper_id"].isin(seen_again) & (threads["outcome"] == "undecided"),
        ),
        (f"not in the source '{source}'", ~threads["in_source"]),
        (EDITED_LATER, ~threads["review_id"].isin(rated_by_phase)),
    ):
        threads, dropped = drop_reviews(threads, mask, reason, dropped)
    # A venue's comments take up to a gigabyte, so only one venue's are in memory at a time.
    discussions = pd.concat(
        _discussion_table(threads, versions, corpus.view(phase, venue), store)
        for venue in view.venues
    )
    threads = threads.merge(discussions, how="left").rename(columns={"text": "stored_text"})
    days = (threads["answered_at"] - threads["answered_at"].min()) / pd.Timedelta(days=1)
    for flag in ("edited", "rebuttal_edited_late", "reviewer_replied"):
        threads[flag] = threads[flag].fillna(False).astype(bool)
    moved_early = threads["revised"] & ~threads["edited"] & (threads["rating_change"] != 0)
    is_open = ~threads["review_id"].isin(corpus.with_private(False).withheld(venues)["item"])
    return threads.assign(
        edited=threads["edited"] | threads["revised"],
        rebuttal_edited_late=threads["rebuttal_edited_late"] | moved_early,
        stored_text=threads["stored_text"].fillna(""),
        answered=threads["rebuttal"].notna(),
        label=(threads["rating_change"] > 0).astype(int),
        confidence_change=threads["confidence_final"] - threads["confidence_initial"],
        days_to_answer=days - days.groupby(threads["venue"]).transform("quantile", 0.01),
        is_public=is_open & (threads["visibility"] == "public") & threads["n_hidden"].isna(),
    ).drop(columns=_SCRATCH), dropped


def _review_notes(
    corpus: Corpus, view: View, source: str | None, store: TextStore
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return every review, as of the phase and source if possible, and its versions' dates.

    Edits are read from all versions, so that no choice of phase or source hides one.
    """
    note_columns = [*_NOTE_COLUMNS, "source", "visibility"]
    latest = chosen = review_columns(corpus, corpus.view(LATEST, view.venues), note_columns, store)
    if source or view.phase != LATEST:
        chosen = review_columns(
            corpus, corpus.view(view.phase, view.venues, source), note_columns, store
        )
    columns = [*KEYS, "written_at", "source"]
    earlier = view.edit_history("reviews", [*columns, "visibility"])
    versions = pd.concat([earlier[columns], latest[columns]])
    notes = pd.concat([chosen, latest]).drop_duplicates(KEYS)[[*KEYS, *_NOTE_COLUMNS]]
    notes = notes.merge(latest[[*KEYS, "visibility"]])
    once_private = notes["review_id"].isin(earlier.query("visibility != 'public'")["review_id"])
    notes["visibility"] = notes["visibility"].mask(once_private, "private")
    discussion_start = phase_starts(notes, corpus.venue_facts(), "discussion")
    last_written = notes[KEYS].merge(latest[columns])["written_at"]
    sourced = versions["review_id"][versions["source"] == source] if source else notes["review_id"]
    return notes.assign(
        posted_late=notes["created_at"] >= discussion_start,
        revised=(last_written >= discussion_start) & (last_written != notes["created_at"]),
        in_source=notes["review_id"].isin(sourced),
    ), versions.drop(columns="source")


def _paper_table(corpus: Corpus, venue: str, phase: str) -> pd.DataFrame:
    """Return the papers' metadata. Use first titles and abstracts if a venue has over 90%."""
    view, early = corpus.view(phase, venue), corpus.view(Phase.REVIEW, venue)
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


def _to_reference_scale(
    threads: pd.DataFrame, scales: Mapping[str, RatingScale], by_place: bool
) -> pd.DataFrame:
    """Convert the first and final ratings, and add `step`, the gap to the next higher rating.

    A rating beyond the ends of its venue's scale becomes null.
    """
    first, final = threads["rating_initial"].astype(float), threads["rating_final"].astype(float)
    given = pd.DataFrame({"first": first, "final": final, "next": first})
    converted = pd.DataFrame(float("nan"), given.index, given.columns)
    for venue, scale in scales.items():
        rows = given[threads["venue"] == venue]
        rows = rows.assign(next=rows["first"].apply(next_above, args=(scale.values,)))
        rows = rows.where((rows >= scale.values[0]) & (rows <= scale.values[-1]))
        convert = scale.on_reference if by_place else scale.at_face_value
        converted.loc[rows.index] = convert(rows)
    return threads.assign(
        given_initial=first,
        given_final=final,
        rating_initial=converted["first"],
        rating_final=converted["final"],
        step=converted["next"] - converted["first"],
        rating_change=converted["final"] - converted["first"],
    )


def with_other_ratings(threads: pd.DataFrame) -> pd.DataFrame:
    """Add statistics of the paper's other ratings. A sole reviewer's rating stands in for them."""
    rated = threads.dropna(subset="rating_initial")[[*KEYS, "rating_initial", "rating_change"]]
    pairs = rated[KEYS].merge(rated, on=PAPER, suffixes=("", "_other"))
    others = pairs[pairs["review_id"] != pairs["review_id_other"]].groupby(KEYS)
    statistics = others.agg(
        others_mean=("rating_initial", "mean"),
        others_min=("rating_initial", "min"),
        others_max=("rating_initial", "max"),
        n_others=("rating_initial", "size"),
        others_change=("rating_change", "mean"),
    )
    threads = threads.join(statistics, on=KEYS)
    alone = dict.fromkeys(("others_mean", "others_min", "others_max"), threads["rating_initial"])
    return threads.fillna(alone | {"n_others": 0})


def rated_without_threads(corpus: Corpus, venues: Sequence[str], min_rises: int) -> pd.DataFrame:
    """Return the decided papers' reviews that have both ratings, where no thread is recorded."""
    threads = corpus.view(LATEST, venues).threads.dropna(subset="n_author_replies")
    unsuited = {*threads["venue"], *frozen_venues(corpus)}
    view = corpus.view(LATEST, [venue for venue in venues if venue not in unsuited])
    decided = view.outcomes[view.outcomes["label"].isin(CLASSES)][["venue", "paper_id"]]
    rated = view.review_ratings.query("paired_by == 'review_id'").merge(decided)
    if rated.empty:
        return rated
    rated = rated.rename(columns={"rating_first": "rating_initial"})
    scales = counted_scales(corpus, list(rated["venue"].unique()))
    rated = with_other_ratings(_to_reference_scale(rated, scales, True)).dropna(
        subset="rating_change"
    )
    rated = rated.assign(label=(rated["rating_change"] > 0).astype(int))
    return rated[rated.groupby("venue")["label"].transform("sum") >= min_rises]


def _discussion_table(
    reviews: pd.DataFrame, versions: pd.DataFrame, view: View, store: TextStore
) -> pd.DataFrame:
    """Return each answered review's rebuttal, which is the authors' first round, and its reply.

    The rebuttal also ends at the reviewer's first reply or edit. Only the first undated comment
    counts. `versions` holds the reviews' edit dates.
    """
    comments, earlier = view.comments, view.edit_history("comments")
    comments = comments[comments["kind"] == NoteKind.COMMENT]
    comments = comments.sort_values("created_at", kind="stable")
    notes = comments[comments["role"] == Role.AUTHOR].dropna(subset=["review_id", "text"])
    started = notes.groupby(KEYS)["created_at"].min().rename("answered_at").reset_index()
    threads = reviews[[*KEYS, "reviewer"]].merge(started).set_index(KEYS)

    replies = _match_replies(comments[comments["role"] == Role.REVIEWER], threads.reset_index())
    replies = replies[~(replies["created_at"] <= replies["answered_at"])]
    by_reviewer = replies.groupby(KEYS)
    edits = versions.merge(started).query("written_at > answered_at")
    edited_at = edits.groupby(KEYS)["written_at"].min().reindex(threads.index)
    replied_at = by_reviewer["created_at"].min().reindex(threads.index)
    threads["reacted_at"] = replied_at.where(~(edited_at < replied_at)).fillna(edited_at)

    first = earlier.dropna(subset="text").sort_values("version").drop_duplicates("comment_id")
    first = first.set_index("comment_id").reindex(notes["comment_id"]).set_axis(notes.index)
    versioned = ("text", "written_at", "visibility")
    notes = notes.assign(**{name: first[name].fillna(notes[name]) for name in versioned})
    notes = notes.join(threads[["answered_at", "reacted_at"]], on=KEYS, how="inner")
    is_late = notes["created_at"] > notes["answered_at"] + _FIRST_ROUND
    is_late |= notes["created_at"].isna() & notes.duplicated(KEYS)
    opening = notes[~is_late & ~(notes["created_at"] > notes["reacted_at"])]
    in_doubt = (opening["written_at"] > opening["reacted_at"]) | opening["created_at"].isna()
    by_authors = opening.assign(late=in_doubt).groupby(KEYS)
    n_replies = by_reviewer.size().reindex(threads.index, fill_value=0)
    hidden = pd.concat([opening, replies]).query("visibility != 'public'").groupby(KEYS).size()
    return pd.DataFrame(
        {
            "answered_at": threads["answered_at"],
            "edited": edited_at.notna(),
            "rebuttal": _join_texts(opening, store),
            "rebuttal_notes": by_authors.size(),
            "rebuttal_edited_late": by_authors["late"].any(),
            "reply": _join_texts(replies, store),
            "reviewer_replied": n_replies > 0,
            "n_interactions": notes.groupby(KEYS).size() + n_replies,
            "n_hidden": hidden,
        },
        threads.index,
    ).reset_index()


def _match_replies(replies: pd.DataFrame, threads: pd.DataFrame) -> pd.DataFrame:
    """Match each reply to a thread by its signature, or if unsigned by the review above it."""
    is_signed, threads = replies["reviewer"].notna(), threads[[*KEYS, "reviewer", "answered_at"]]
    signed = replies[is_signed].drop(columns="review_id").merge(threads)
    unsigned = replies[~is_signed].merge(threads.drop(columns="reviewer"))
    return pd.concat([signed, unsigned]).sort_values("created_at")


def _join_texts(notes: pd.DataFrame, store: TextStore) -> "pd.Series[str]":
    texts: dict[tuple[str, ...], list[str]] = {}
    for *key, text in notes[[*KEYS, "text"]].dropna().to_numpy():
        texts.setdefault(tuple(key), []).append(text)
    index = pd.MultiIndex.from_tuples(list(texts), names=KEYS)
    return store.column(map("\n\n".join, texts.values()), index)
