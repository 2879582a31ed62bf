"""The three forms in which the study reads a review: early, masked, and as stored.

The table of reviews has the stored form in its plain columns, and the others under the prefixes
`masked_` and `early_`. The early form is the first version in a venue that has them all, and the
masked text elsewhere.
"""

import pandas as pd

from peerscope.core.dropped import Dropped
from peerscope.core.workspace import Workspace
from peerscope.corpus.corpus import Corpus
from peerscope.corpus.derive.review_tables import MAX_LOST_SHARE
from peerscope.corpus.phases import Phase
from peerscope.corpus.review_fields import REVIEW_PARTS
from peerscope.features import review_mask
from peerscope.studies.dataset import drop_reviews
from peerscope.studies.reviews.table import review_table

EARLY, MASKED, STORED = "early", "masked", "stored"
NO_FIRST_VERSION = "no first version, in a venue that has nearly all"
_TEXTS = ("text", "title", *REVIEW_PARTS)
_OF_A_VERSION = (*_TEXTS, "rating", "score_class", "phase", "phase_basis")


def with_masks(workspace: Workspace, reviews: pd.DataFrame) -> pd.DataFrame:
    """Add the masked text, title and parts, and `has_addition`."""
    found = review_mask.mask_reviews(workspace, reviews["text"])
    texts = [text for text, _ in found]
    parts = {
        f"masked_{part}": pd.Series(map(_left_of, reviews[part], texts), reviews.index, object)
        for part in REVIEW_PARTS
    }
    return reviews.assign(
        masked_text=pd.Series(texts, reviews.index, "str"),
        masked_title=reviews["title"].map(review_mask.mask_review),
        has_addition=pd.Series([added for _, added in found], reviews.index, bool),
        **parts,
    )


def first_versions(
    corpus: Corpus, reviews: pd.DataFrame, source: str | None, dropped: Dropped
) -> tuple[pd.DataFrame, pd.DataFrame, Dropped]:
    """Return the reviews to keep, and the first versions from the venues that have them all."""
    first = review_table(corpus, list(reviews["venue"].unique()), Phase.REVIEW, source)[0]
    has_first = reviews["review_id"].isin(first["review_id"])
    is_complete = has_first.groupby(reviews["venue"]).transform("mean") >= 1 - MAX_LOST_SHARE
    first = first[first["review_id"].isin(reviews["review_id"][is_complete])]
    kept, dropped = drop_reviews(reviews, is_complete & ~has_first, NO_FIRST_VERSION, dropped)
    return kept, first, dropped


def with_early_form(reviews: pd.DataFrame, first: pd.DataFrame) -> pd.DataFrame:
    """Add the `early_` columns, from `first` where it has the review."""
    masked = as_read(reviews, MASKED)
    first = first.set_index("review_id").reindex(reviews["review_id"]).set_axis(reviews.index)
    is_first = first["phase"].notna()
    early = {f"early_{name}": first[name].where(is_first, masked[name]) for name in _OF_A_VERSION}
    return reviews.assign(**early, reads_first=is_first)


def as_read(reviews: pd.DataFrame, form: str) -> pd.DataFrame:
    """Return the reviews in one form alone, in the plain columns that a model reads."""
    prefixed = [str(name) for name in reviews if str(name).startswith((f"{EARLY}_", f"{MASKED}_"))]
    chosen = (name for name in prefixed if name.startswith(f"{form}_"))
    plain = {name.removeprefix(f"{form}_"): reviews[name] for name in chosen}
    return reviews.drop(columns=prefixed).assign(**plain)


def _left_of(part: str, masked_text: str) -> str:
    """Return the sentences of a review's part that the mask has left in the whole text."""
    if part in masked_text:
        return part
    lines = (review_mask.sentences(line) for line in part.split("\n"))
    return "\n".join("".join(s for s in line if s.strip() in masked_text) for line in lines).strip()
