"""One paper's reviews as the workspace last saw them."""

import re
from collections.abc import Mapping
from typing import Any

from peerscope.core.errors import InputError
from peerscope.core.workspace import Workspace
from peerscope.corpus.corpus import Corpus
from peerscope.corpus.families import why_frozen
from peerscope.corpus.phases import LATEST
from peerscope.corpus.review_fields import REVIEW_PARTS
from peerscope.features.rating_scale import RatingScale
from peerscope.features.review_mask import without_additions
from peerscope.studies.rebuttals.counted_scales import counted_scales
from peerscope.studies.rebuttals.pasted import Review
from peerscope.studies.venue_scales import scale_notes, why_unscaled

_BLANKS = dict.fromkeys(("reviewer", "text", *REVIEW_PARTS), "")


def forum_reviews(
    workspace: Workspace, forum: str, stated: RatingScale | None, notes: list[str]
) -> tuple[str, list[Review], RatingScale]:
    """Return the paper's title, its reviews and their scale, and add to `notes`.

    The scale is the venue's own, unless the user has `stated` another.
    """
    address = re.search(r"[?&]id=([\w-]+)", forum)
    paper, corpus = address[1] if address else forum.strip(), Corpus(workspace)
    papers = corpus.table("papers", None, ["venue", "paper_id", "title", "decision"])
    if (found := papers[papers["paper_id"] == paper]).empty:
        raise InputError(
            f"'{forum}' is neither a file nor a forum in the workspace {workspace.root}. Crawl its "
            "venue, or paste the reviews into a file."
        )
    about = found.fillna("").iloc[-1]
    venue = about["venue"]
    view = corpus.narrowed([paper]).view(LATEST, [venue])
    reviews = view.reviews.sort_values("number")
    reviews = reviews.merge(corpus.table("threads", view.venues)).dropna(subset="rating_latest")
    if reviews.empty:
        raise InputError(f"The workspace has no review of {paper} with a rating. Crawl its venue.")
    facts = corpus.table("venues", [venue]).iloc[0]
    if facts["synthetic"]:
        notes.append("This paper is SYNTHETIC.")
    if facts["scores_frozen"] and (why := why_frozen(venue, workspace.settings)) not in notes:
        notes.append(why)
    if about["decision"] or reviews["n_author_replies"].fillna(0).any():
        notes.append(
            "This paper has been answered or decided already. Its last ratings are taken as if "
            "they were first ones, which overstates their chances to rise."
        )
    listed = [
        Review(row["reviewer"] or str(at), row["rating_latest"], _under_headings(row))
        for at, row in enumerate(reviews.fillna(_BLANKS).to_dict("records"), 1)
    ]
    scale = counted_scales(corpus, [venue]).get(venue)
    if scale and not stated:
        notes += scale_notes(corpus, [venue])
    if not (scale := stated or scale):
        raise InputError(f"{why_unscaled(venue)} Or give --scale, like 1-4, or --venue.")
    return about["title"] or paper, listed, scale


def _under_headings(review: Mapping[Any, Any]) -> str:
    """Return a review's first text, with a heading over each of its parts."""
    text, start = review["text"], 0
    for part in REVIEW_PARTS:
        if review[part] and (at := text.find(review[part], start)) >= 0:
            start = at + len(review[part])
            headed = f"{text[:at]}\n{part.capitalize()}:\n{review[part]}\nReview:\n"
            text, start = headed + text[start:], len(headed)
    return without_additions(text)
