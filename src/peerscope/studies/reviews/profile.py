"""The reviews themselves, in the aggregates that the report draws."""

import pandas as pd

_CROSSED = {
    "rating_by_venue": ("rating", "venue"),
    "class_by_venue": ("score_class", "venue"),
    "rating_change": ("rating_initial", "rating"),
    "class_change": ("class_initial", "score_class"),
    "confidence_by_venue": ("confidence", "venue"),
    "confidence_change": ("confidence_initial", "confidence"),
    "confidence_by_class": ("score_class", "confidence"),
    "state_by_venue": ("state", "venue"),
}
_QUANTILES = {"p05": 0.05, "p25": 0.25, "p50": 0.5, "p75": 0.75, "p95": 0.95}


def count_table(reviews: pd.DataFrame, pooled: pd.DataFrame, share_a_scale: bool) -> pd.DataFrame:
    """Count each `what` by `row` and `column`. Reviews that lack either aren't counted.

    `pooled` has the same reviews with their confidences on one range, for counts across venues.
    Ratings are counted across venues only if those share a scale.
    """
    papers = (
        reviews.groupby(["venue", "paper_id", "paper_difficulty"])
        .size()
        .rename("size")
        .reset_index()
    )
    crossed = {
        what: (reviews if "venue" in names else pooled)[list(names)]
        for what, names in _CROSSED.items()
        if share_a_scale or what != "rating_change"
    }
    crossed |= {
        "reviews_by_venue": papers[["size", "venue"]],
        "difficulty_by_venue": papers[["paper_difficulty", "venue"]],
    }
    rows = [
        (what, *(f"{own:g}" if not isinstance(own, str) else own for own in (row, column)), n)
        for what, pairs in crossed.items()
        for row, column, n in pairs.value_counts(sort=False)
        .sort_index()
        .reset_index()
        .to_numpy(object)
    ]
    return pd.DataFrame(rows, columns=["what", "row", "column", "n"])


def length_table(reviews: pd.DataFrame, changes: pd.DataFrame) -> pd.DataFrame:
    """Words of the first text, and of any additions: by diff, or else by the mask."""
    whole, kept = (reviews[name].str.count(r"\S+") for name in ("text", "masked_text"))
    added = changes["added"].reindex(reviews.index).fillna((whole - kept) * reviews["has_addition"])
    rows = [
        {"part": part, "by": by, "value": float(str(value)), "n": len(own)}
        | {name: own.quantile(share) for name, share in _QUANTILES.items()}
        for part, words in (("first", whole - added), ("added", added[added > 0]))
        for by in ("score_class", "confidence")
        for value, own in words.groupby(reviews[by])
    ]
    return pd.DataFrame(rows)
