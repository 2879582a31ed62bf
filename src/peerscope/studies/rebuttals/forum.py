"""One paper's reviews as the workspace last saw them."""

import re

from peerscope.core.errors import InputError
from peerscope.core.workspace import Workspace
from peerscope.corpus.corpus import Corpus
from peerscope.corpus.families import why_frozen
from peerscope.corpus.phases import LATEST
from peerscope.features.rating_scale import scale_in
from peerscope.features.review_mask import without_additions
from peerscope.studies.rebuttals.pasted import Review


def forum_reviews(
    workspace: Workspace, forum: str
) -> tuple[str, list[Review], tuple[float, ...], list[str]]:
    """The title, the reviews, the venue's scale, and what a reader must know."""
    address = re.search(r"[?&]id=([\w-]+)", forum)
    paper, corpus = address[1] if address else forum.strip(), Corpus(workspace)
    papers = corpus.table("papers", None, ["venue", "paper_id", "title", "decision"])
    if (found := papers[papers["paper_id"] == paper]).empty:
        raise InputError(
            f"'{forum}' is neither a file nor a forum in the workspace {workspace.root}. Crawl its "
            "venue, or paste the reviews into a file."
        )
    about = found.fillna("").iloc[-1]
    view = corpus.view(LATEST, [about["venue"]])
    reviews = view.reviews[view.reviews["paper_id"] == paper].sort_values("number")
    reviews = reviews.merge(corpus.table("threads", view.venues)).dropna(subset="rating_latest")
    if reviews.empty:
        raise InputError(f"The workspace has no review of {paper} with a rating. Crawl its venue.")
    facts = corpus.table("venues", view.venues).fillna({"scale": ""}).iloc[0]
    notes = ["This paper is SYNTHETIC."] * bool(facts["synthetic"])
    notes += [why_frozen(about["venue"])] * bool(facts["scores_frozen"])
    if about["decision"] or reviews["n_author_replies"].fillna(0).any():
        notes.append(
            "This paper has been answered or decided already. Its last ratings are taken as if "
            "they were first ones, which overstates their chances to rise."
        )
    rows = reviews.fillna({"reviewer": "", "text": ""}).to_dict("records")
    listed = [
        Review(row["reviewer"] or str(at), row["rating_latest"], without_additions(row["text"]))
        for at, row in enumerate(rows, 1)
    ]
    used = view.ratings["rating"].dropna().astype(str).unique()
    scale = scale_in(facts["scale"] or " ".join(used))
    return about["title"] or paper, listed, scale if facts["scale"] or len(scale) > 3 else (), notes
