"""Threads: each review with its ratings before and after, and the replies under it."""

from collections import Counter

import pyarrow as pa

from peerscope.corpus.notes import NoteKind, Role
from peerscope.corpus.phases import Phase
from peerscope.corpus.schemas import FROM_RECORD, Row


def thread_table(reviews: pa.Table, ratings: pa.Table, comments: pa.Table) -> pa.Table:
    """One row for each review that has a note or a rating in the tables given.

    The authors' replies are those under the review. The reviewer's are all that its own reviewer
    signed, since reviewers also write in each other's threads. The counts are null in a venue for
    which no comment at all is known.
    """
    keys = ["venue", "paper_id", "review_id"]
    threads: dict[tuple[str, ...], Row] = {
        tuple(row[key] for key in keys): row
        for row in reviews.select([*keys, "reviewer"]).to_pylist()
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
    replies = comments.select([*keys, "kind", "role", "reviewer"]).to_pylist()
    replies = [row for row in replies if row["kind"] == NoteKind.COMMENT]
    under = Counter((row["venue"], row["review_id"], row["role"]) for row in replies)
    signed = Counter((row["venue"], row["paper_id"], row["reviewer"]) for row in replies)
    discussed = {venue for venue, _, _ in under}
    for (venue, paper, review), thread in threads.items():
        if venue in discussed:
            reviewer = thread.get("reviewer")  # Unknown where only a rating of the review is.
            thread["n_author_replies"] = under[venue, review, Role.AUTHOR]
            thread["n_reviewer_replies"] = (
                signed[venue, paper, reviewer] if reviewer else under[venue, review, Role.REVIEWER]
            )
    return pa.Table.from_pylist([threads[key] for key in sorted(threads)], FROM_RECORD["threads"])
