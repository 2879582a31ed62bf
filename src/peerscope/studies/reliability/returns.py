"""What becomes of a paper that was not accepted, and returns to a later venue."""

from collections.abc import Iterator

import pandas as pd

from peerscope.studies.reliability.dataset import PAPER, RatingDataset
from peerscope.studies.reliability.decisions import accepted_share

_THIRDS = ("bottom", "middle", "top")


def with_ratings(dataset: RatingDataset, links: pd.DataFrame) -> pd.DataFrame:
    """Add the percentile of both submissions' last mean ratings, each within its own venue.

    The titles are left out, so that a stored result has nothing to erase but ids.
    """
    ratings = dataset.rows.groupby(PAPER)[["rating_first", "rating_final"]].mean()
    means = ratings["rating_final"].fillna(ratings["rating_first"]).dropna()
    by_venue = means.groupby("venue")
    percentiles = (by_venue.rank() - 0.5) / by_venue.transform("size")
    later = percentiles.rename("percentile").reset_index()
    links = links.drop(columns=["title", "earlier_title"])
    return links.merge(later, "left").merge(later.add_prefix("earlier_"), "left")


def return_table(dataset: RatingDataset, links: pd.DataFrame) -> pd.DataFrame:
    """Return how groups of returning papers fared, beside all papers of the venues they came to."""
    rates = dataset.papers.groupby("venue")["accepted"].mean()
    decided = links.merge(dataset.papers[[*PAPER, "accepted"]].dropna())
    decided["rate"] = decided["venue"].map(rates)
    rows = []
    for name, group in _groups(decided):
        rated = group[["earlier_percentile", "percentile"]].dropna()
        rows.append(
            {"group": name, "papers": len(group), **accepted_share(group["accepted"])}
            | {"accepted_of_all": group["rate"].mean(), "rated_twice": len(rated)}
            | rated.mean().to_dict()
            | {"correlation": rated.corr(min_periods=10).iloc[0, 1]}
        )
    return pd.DataFrame([row for row in rows if row["papers"]])


def _groups(links: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    yield "all", links
    yield "rejected before", links[links["earlier_outcome"] == "reject"]
    yield "withdrawn before", links[links["earlier_outcome"] == "withdrawn"]
    for i, third in enumerate(_THIRDS):
        in_third = (links["earlier_percentile"] * len(_THIRDS)) // 1 == i
        yield f"rated in the {third} third before", links[in_third]
    for venue, group in links.groupby("earlier_venue"):
        yield f"from {venue}", group
