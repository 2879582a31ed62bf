"""Threads: each review with its ratings before and after, and the replies under it."""

import pyarrow as pa
import pyarrow.compute as pc

from peerscope.corpus.notes import NoteKind, Role
from peerscope.corpus.phases import Phase
from peerscope.corpus.schemas import FROM_RECORD

_KEYS = ["venue", "paper_id", "review_id"]


def thread_table(reviews: pa.Table, ratings: pa.Table, comments: pa.Table) -> pa.Table:
    """One row for each review that has a note or a rating in the tables given.

    The authors' replies are those under the review. The reviewer's are all that its own reviewer
    signed, since reviewers also write in each other's threads. The counts are null in a venue for
    which no comment at all is known.
    """
    threads = _rated(reviews, ratings)
    replies = comments.select([*_KEYS, "kind", "role", "reviewer"])
    replies = replies.filter(pc.equal(replies["kind"], NoteKind.COMMENT))
    by_authors, by_reviewers = (
        _counts(threads, replies.filter(pc.equal(replies["role"], role)), "review_id")
        for role in (Role.AUTHOR, Role.REVIEWER)
    )
    # The reviewer is unknown where only a rating of the review is.
    is_known = pc.not_equal(threads["reviewer"], "").fill_null(False)
    signed = pc.if_else(is_known, _counts(threads, replies, "paper_id", "reviewer"), by_reviewers)
    is_discussed = pc.is_in(threads["venue"], pc.unique(replies["venue"]))
    for name, counts in (("n_author_replies", by_authors), ("n_reviewer_replies", signed)):
        threads = threads.append_column(name, pc.if_else(is_discussed, counts, None))
    return threads.select(FROM_RECORD["threads"].names)


def _rated(reviews: pa.Table, ratings: pa.Table) -> pa.Table:
    """Each review's reviewer, its last scores, and the last from the review phase."""
    ordered = ratings.filter(pc.is_valid(ratings["review_id"])).sort_by("step")
    is_initial, scores = pc.equal(ordered["phase"], Phase.REVIEW), ordered.select(_KEYS)
    for score in ("rating", "confidence"):
        initial = pc.if_else(is_initial, ordered[score], None)
        scores = scores.append_column(f"{score}_initial", initial)
        scores = scores.append_column(f"{score}_latest", ordered[score])
    both = pa.concat_tables(
        [reviews.select([*_KEYS, "reviewer"]), scores], promote_options="default"
    )
    names = both.column_names[len(_KEYS) :]
    # Without threads the rows keep their order, and `last` passes over nulls.
    last = both.group_by(_KEYS, use_threads=False).aggregate([(name, "last") for name in names])
    last = last.rename_columns({f"{name}_last": name for name in names})
    return last.sort_by([(key, "ascending") for key in _KEYS])


def _counts(threads: pa.Table, replies: pa.Table, *columns: str) -> pa.ChunkedArray:
    """For each thread, the replies of its venue that agree with it in these columns."""
    keys = ["venue", *columns]
    counted = replies.group_by(keys).aggregate([([], "count_all")])
    numbered = threads.select(keys).append_column("row", pa.arange(0, len(threads)))
    return numbered.join(counted, keys).sort_by("row")["count_all"].fill_null(0)
