"""What was written under each review: the authors' first round, and the reviewer's reply."""

import pandas as pd

from peerscope.corpus.notes import NoteKind, Role
from peerscope.studies.rebuttals.first_scores import KEYS

ROUND = pd.Timedelta(hours=24)
"""The rebuttal is what the authors post within this time of their first note. Later notes are
reminders to a silent reviewer or thanks to a persuaded one, and both tell the outcome."""
_OF_A_VERSION = ("text", "written_at", "visibility")


def discussions(
    reviews: pd.DataFrame, versions: pd.DataFrame, comments: pd.DataFrame, earlier: pd.DataFrame
) -> pd.DataFrame:
    """A row for each answered review. `versions` are the reviews', and `earlier` the comments'.

    The rebuttal also ends where the reviewer first reacts, by a reply or by an edit. Of undated
    notes it has only the first.
    """
    comments = comments[comments["kind"] == NoteKind.COMMENT].sort_values(
        "created_at", kind="stable"
    )
    notes = comments[comments["role"] == Role.AUTHOR].dropna(subset=["review_id", "text"])
    started = notes.groupby(KEYS)["created_at"].min().rename("answered_at").reset_index()
    threads = reviews[[*KEYS, "reviewer"]].merge(started).set_index(KEYS)

    replies = _of_own_reviewer(comments[comments["role"] == Role.REVIEWER], threads.reset_index())
    replies = replies[~(replies["created_at"] <= replies["answered_at"])]
    by_reviewer = replies.groupby(KEYS)
    edits = versions.merge(started).query("written_at > answered_at")
    edited_at = edits.groupby(KEYS)["written_at"].min().reindex(threads.index)
    replied_at = by_reviewer["created_at"].min().reindex(threads.index)
    threads["reacted_at"] = replied_at.where(~(edited_at < replied_at)).fillna(edited_at)

    first = earlier.dropna(subset="text").sort_values("version").drop_duplicates("comment_id")
    first = first.set_index("comment_id").reindex(notes["comment_id"]).set_axis(notes.index)
    notes = notes.assign(**{n: first[n].fillna(notes[n]) for n in _OF_A_VERSION})
    notes = notes.join(threads[["answered_at", "reacted_at"]], on=KEYS, how="inner")
    is_late = notes["created_at"] > notes["answered_at"] + ROUND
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
            "rebuttal": _joined(opening),
            "rebuttal_notes": by_authors.size(),
            "rebuttal_edited_late": by_authors["late"].any(),
            "reply": _joined(replies),
            "reviewer_replied": n_replies > 0,
            "n_interactions": notes.groupby(KEYS).size() + n_replies,
            "n_hidden": hidden,
        },
        threads.index,
    ).reset_index()


def _of_own_reviewer(replies: pd.DataFrame, threads: pd.DataFrame) -> pd.DataFrame:
    """By their signature wherever they stand; without one, by the review above them."""
    is_signed, own = replies["reviewer"].notna(), threads[[*KEYS, "reviewer", "answered_at"]]
    signed = replies[is_signed].drop(columns="review_id").merge(own)
    unsigned = replies[~is_signed].merge(own.drop(columns="reviewer"))
    return pd.concat([signed, unsigned]).sort_values("created_at")


def _joined(notes: pd.DataFrame) -> "pd.Series[str]":
    texts: dict[tuple[str, ...], list[str]] = {}
    for *key, text in notes[[*KEYS, "text"]].dropna().to_numpy():
        texts.setdefault(tuple(key), []).append(text)
    index = pd.MultiIndex.from_tuples(list(texts), names=KEYS)
    return pd.Series(["\n\n".join(own) for own in texts.values()], index, "str")
