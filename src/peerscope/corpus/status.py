"""Counts of what a workspace holds for each venue, as `peerscope status` shows them."""

from dataclasses import dataclass

import pandas as pd

from peerscope.corpus.corpus import Corpus
from peerscope.corpus.phases import Phase


@dataclass(frozen=True)
class VenueStatus:
    """A `VenueStatus` holds the numbers of a venue's papers, reviews, files and data warnings."""

    papers: int
    accepted: int
    reviews: int
    documents: int
    """The number of distinct PDFs and texts, counting each version of a paper."""
    decided: int
    comments: int
    first_versions: int
    """The number of papers with a file from the submission phase."""
    synthetic: bool
    notices: dict[str, int]


def venue_statuses(corpus: Corpus, *, only_visible: bool = False) -> dict[str, VenueStatus]:
    """Count each venue's items, private ones too by default, without parsing any paper."""
    corpus = corpus if only_visible else corpus.with_private()
    papers = corpus.visible("papers", columns=["venue", "accepted"])
    files = corpus.visible("files", columns=["venue", "paper_id", "sha256", "phase"])
    comments = corpus.visible("comments", columns=["venue", "kind"])
    notices = corpus.visible("notices")
    early = files[files["phase"] == Phase.SUBMISSION]
    counted: dict[str, pd.DataFrame] = {
        "papers": papers,
        "accepted": papers[papers["accepted"].fillna(False)],
        "reviews": corpus.visible("reviews", columns=["venue"]),
        "documents": files.drop_duplicates(["venue", "paper_id", "sha256"]),
        "decided": papers[papers["accepted"].notna()],
        "comments": comments[comments["kind"] == "comment"],
        "first_versions": early.drop_duplicates(["venue", "paper_id"]),
    }
    counts = {name: frame["venue"].value_counts() for name, frame in counted.items()}
    venues = corpus.visible("venues")
    return {
        venue: VenueStatus(
            **{name: int(per_venue.get(venue, 0)) for name, per_venue in counts.items()},
            synthetic=bool(synthetic),
            notices={
                str(kind): int(n)
                for kind, n in notices["kind"][notices["venue"] == venue].value_counts().items()
            },
        )
        for venue, synthetic in zip(venues["venue"], venues["synthetic"], strict=True)
    }
