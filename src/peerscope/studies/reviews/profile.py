"""Descriptive tables of the reviews: counts, lengths, and the accuracy of the mask and states.

The mask removes text added after the rebuttal. A state says if a review's text and rating changed.
"""

import numpy as np
import pandas as pd

from peerscope.core.stored_texts import count_in, count_words
from peerscope.corpus.corpus import Corpus
from peerscope.features.ratings import are_alike
from peerscope.features.review_mask import added_words, without_additions
from peerscope.features.review_states import UNKNOWN
from peerscope.studies.venue_scales import rescale_scores, venue_scales

_CROSSTABS = {
    "rating_by_venue": ["rating", "venue"],
    "class_by_venue": ["score_class", "venue"],
    "rating_change": ["rating_initial", "rating"],
    "class_change": ["class_initial", "score_class"],
    "confidence_by_venue": ["confidence", "venue"],
    "confidence_by_class": ["score_class", "confidence"],
    "state_by_venue": ["state", "venue"],
}
_QUANTILES = {"p05": 0.05, "p25": 0.25, "p50": 0.5, "p75": 0.75, "p95": 0.95}
_MIN_ADDED_WORDS = 5  # Fewer are a corrected typo.


def profile_tables(corpus: Corpus, reviews: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Return `counts` and `lengths`, and `mask` and `inference` if any review has both versions."""
    scales = venue_scales(corpus, list(reviews["venue"].unique()))
    # Counts across venues need the confidences on one range.
    rescaled = rescale_scores(corpus, reviews) if len(scales) > 1 else reviews
    # A frozen rating can't change, and a withdrawn paper's was often last seen before it could.
    facts = corpus.venue_facts()
    is_frozen = reviews["venue"].isin(facts["venue"][facts["scores_frozen"]])
    could_change = ~is_frozen & reviews["outcome"].isin(["accept", "reject"])
    firsts = {
        name: rescaled[name].where(could_change) for name in ("rating_initial", "class_initial")
    }
    rescaled, changes = rescaled.assign(**firsts), _count_word_changes(reviews)
    tables = {"counts": _count_table(reviews, rescaled, are_alike(scales.values()))}
    tables["lengths"] = _length_table(rescaled, changes)
    if len(changes):
        tables |= {"mask": _mask_table(changes), "inference": _inference_table(reviews)}
    return tables


def _count_table(reviews: pd.DataFrame, rescaled: pd.DataFrame, same_scale: bool) -> pd.DataFrame:
    """Count each crosstab `what` by `row` and `column`, without the reviews that lack either."""
    crosstabs = {
        what: (reviews if "venue" in columns else rescaled)[columns]
        for what, columns in _CROSSTABS.items()
        if same_scale or what != "rating_change"  # Ratings are pooled only on a shared scale.
    }
    papers = reviews.groupby(["venue", "paper_id", "paper_difficulty"], as_index=False).size()
    crosstabs["reviews_by_venue"] = papers[["size", "venue"]]
    crosstabs["difficulty_by_venue"] = papers[["paper_difficulty", "venue"]]
    rows = [
        (what, *(value if isinstance(value, str) else f"{value:g}" for value in values), n)
        for what, pairs in crosstabs.items()
        for *values, n in pairs.value_counts(sort=False).sort_index().reset_index().to_numpy(object)
    ]
    return pd.DataFrame(rows, columns=["what", "row", "column", "n"])


def _length_table(reviews: pd.DataFrame, changes: pd.DataFrame) -> pd.DataFrame:
    """Return quantiles of original and added word counts, from a diff or else from the mask."""
    total, kept = (count_in(reviews[name], count_words) for name in ("text", "masked_text"))
    added = changes["added"].reindex(reviews.index).fillna((total - kept) * reviews["has_addition"])
    return pd.DataFrame(
        {"part": part, "by": by, "value": float(str(value)), "n": len(group)}
        | {name: group.quantile(share) for name, share in _QUANTILES.items()}
        for part, words in (("first", total - added), ("added", added[added > 0]))
        for by in ("score_class", "confidence")
        for value, group in words.groupby(reviews[by])
    )


def _count_word_changes(reviews: pd.DataFrame) -> pd.DataFrame:
    """Count the words of each review with both versions: all, added, and removed by the mask.

    Only additions are masked here, since a score stated in the text may be from the first version.
    """
    paired, rows = reviews.dropna(subset="first_text"), []
    for first, text, is_masked in zip(
        paired["first_text"], paired["text"], paired["has_addition"], strict=True
    ):
        added = removed = np.zeros(n_words := len(text.split()), bool)
        if first != text:
            added = np.array(added_words(first, text), bool)
        if is_masked:
            removed = np.array(added_words(without_additions(text), text), bool)
        rows.append((n_words, added.sum(), removed.sum(), (added & removed).sum(), added[:3].all()))
    columns = ["words", "added", "removed", "added_removed", "comes_first"]
    return pd.DataFrame(rows, paired.index, columns).join(paired[["venue", "has_addition"]])


def _mask_table(changes: pd.DataFrame) -> pd.DataFrame:
    """Return, for each venue, how many true additions the mask finds and what else it removes."""
    rows = []
    for venue, reviews in changes.groupby("venue"):
        grew = reviews["added"] >= _MIN_ADDED_WORDS
        total = reviews[["words", "added", "removed", "added_removed"]].sum()
        wrongly_removed = total["removed"] - total["added_removed"]
        rows.append(
            {
                "venue": venue,
                "n": len(reviews),
                "with_addition": int(grew.sum()),
                "added_first": reviews["comes_first"][grew].mean(),
                "found": reviews["has_addition"][grew].mean(),
                "false_alarms": reviews["has_addition"][reviews["added"] == 0].mean(),
                "added_words_removed": total["added_removed"] / max(total["added"], 1),
                "first_words_lost": wrongly_removed / max(total["words"] - total["added"], 1),
            }
        )
    return pd.DataFrame(rows)


def _inference_table(reviews: pd.DataFrame) -> pd.DataFrame:
    """Count each recorded state against the state that is inferred without the first text."""
    paired = reviews[reviews["first_text"].notna() & (reviews["state"] != UNKNOWN)]
    return paired.groupby(["venue", "state", "inferred_state"]).size().rename("n").reset_index()
