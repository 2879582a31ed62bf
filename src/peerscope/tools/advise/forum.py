"""One paper's reviews as the workspace last saw them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from peerscope.core.errors import InputError
from peerscope.core.marks import PRIVATE_NOTE
from peerscope.core.text import count
from peerscope.core.workspace import Workspace
from peerscope.corpus.corpus import Corpus
from peerscope.corpus.families import why_frozen
from peerscope.corpus.phases import LATEST
from peerscope.corpus.review_fields import REVIEW_PARTS
from peerscope.features.ratings import RatingScale
from peerscope.features.review_mask import without_additions
from peerscope.studies.rebuttals.counted_scales import counted_scales
from peerscope.studies.rebuttals.recorded_cycles import cycles_of, rating_sets
from peerscope.studies.venue_scales import scale_notes, why_unscaled
from peerscope.tools.advise.pasted import Review
from peerscope.tools.advise.standing import Cycles

_BLANKS = dict.fromkeys(("reviewer", "text", *REVIEW_PARTS), "")


@dataclass(frozen=True)
class Forum:
    title: str
    reviews: list[Review]
    scale: RatingScale
    is_final: bool
    """The paper is decided, or one of its ratings has moved."""
    cycles: Cycles
    """It holds the record's counts of the venue's ratings."""


def read_forum(
    workspace: Workspace,
    forum: str,
    stated: RatingScale | None,
    notes: list[str],
    include_private: bool,
) -> Forum:
    """Read a paper's reviews from the record, and add to `notes`.

    The scale is the venue's own, unless the user has `stated` another.
    """
    address = re.search(r"[?&]id=([\w-]+)", forum)
    paper = address[1] if address else forum.strip()
    corpus = Corpus(workspace).with_private(include_private)
    hidden = corpus.narrowed([paper]).withheld().query("table != 'comments'")
    if (hidden["table"] == "papers").any():
        raise InputError(f"The forum {paper} is private. --include-private reads it.")
    remark = f"It has {count(len(hidden), 'private review')}, which --include-private reads."
    notes += [remark] * bool(len(hidden)) + [PRIVATE_NOTE] * corpus.shows_private
    papers = corpus.visible("papers", None, ["venue", "paper_id", "title", "decision"])
    if (found := papers[papers["paper_id"] == paper]).empty:
        raise InputError(
            f"'{forum}' is neither a file nor a forum in the workspace {workspace.root}. Crawl its "
            "venue, or paste the reviews into a file."
        )
    about = found.fillna("").iloc[-1]
    venue = about["venue"]
    view = corpus.narrowed([paper]).view(LATEST, [venue])
    reviews = view.reviews.sort_values("number")
    reviews = reviews.merge(view.review_ratings).dropna(subset="rating_final")
    if reviews.empty:
        advice = remark if len(hidden) else "Crawl its venue."
        raise InputError(f"The workspace has no public review of {paper} with a rating. {advice}")
    facts = corpus.visible("venues", [venue]).iloc[0]
    if facts["synthetic"]:
        notes.append("This paper is SYNTHETIC.")
    if facts["scores_frozen"] and (why := why_frozen(venue, workspace.settings)) not in notes:
        notes.append(why)
    has_moved = (reviews["rating_first"] - reviews["rating_final"]).fillna(0).any()
    listed = [
        Review(row["reviewer"] or str(at), row["rating_final"], _under_headings(row))
        for at, row in enumerate(reviews.fillna(_BLANKS).to_dict("records"), 1)
    ]
    scale = counted_scales(corpus, [venue]).get(venue)
    if scale and not stated:
        scale = replace(scale, venue=venue)
        notes += scale_notes(corpus, [venue])
    if not (scale := stated or scale):
        raise InputError(f"{why_unscaled(venue)} Or give --scale, like 1-4, or --venue.")
    cycles = list(cycles_of(corpus, rating_sets(corpus, [venue])).items())
    is_final = bool(about["decision"] or has_moved)
    return Forum(about["title"] or paper, listed, scale, is_final, cycles)


def _under_headings(review: Mapping[Any, Any]) -> str:
    """Return a review's first text, with a heading over each of its parts."""
    text, start = review["text"], 0
    for part in REVIEW_PARTS:
        if review[part] and (at := text.find(review[part], start)) >= 0:
            start = at + len(review[part])
            headed = f"{text[:at]}\n{part.capitalize()}:\n{review[part]}\nReview:\n"
            text, start = headed + text[start:], len(headed)
    return without_additions(text)
