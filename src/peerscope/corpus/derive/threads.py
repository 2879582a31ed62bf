"""Threads: each review with its ratings before and after, and the replies under it."""

from collections import Counter

import pyarrow as pa

from peerscope.corpus.notes import NoteKind, Role
from peerscope.corpus.phases import Phase
from peerscope.corpus.schemas import FROM_RECORD, Row

COMMENT_COLUMNS = ["venue", "review_id", "kind", "role"]


def thread_table(reviews: pa.Table, ratings: pa.Table, comments: pa.Table) -> pa.Table:
    """One row for each review that has a note or a rating in the tables given.

    Counts of replies are null in a venue for which no comment at all is known.
    """
    keys = ["venue", "paper_id", "review_id"]
    threads: dict[tuple[str, ...], Row] = {
        tuple(row.values()): row for row in reviews.select(keys).to_pylist()
    }
    ordered = ratings.sort_by("step").select([*keys, "rating", "confidence", "phase"])
    for row in ordered.to_pylist():
        if row["review_id"] is None:
            continue
        ids = {key: row[key] for key in keys}
        thread = threads.setdefault(tuple(ids.values()), ids)
        for score in ("rating", "confidence"):
            if row[score] is not None:
                thread[f"{score}_latest"] = row[score]
                if row["phase"] == Phase.REVIEW:
                    thread[f"{score}_initial"] = row[score]
    replies = Counter(
        (row["venue"], row["review_id"], row["role"])
        for row in comments.select(COMMENT_COLUMNS).to_pylist()
        if row["kind"] == NoteKind.COMMENT
    )
    discussed = {venue for venue, _, _ in replies}
    for (venue, _, review), thread in threads.items():
        if venue in discussed:
            thread["n_author_replies"] = replies[venue, review, Role.AUTHOR]
            thread["n_reviewer_replies"] = replies[venue, review, Role.REVIEWER]
    return pa.Table.from_pylist([threads[key] for key in sorted(threads)], FROM_RECORD["threads"])
