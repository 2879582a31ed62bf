"""Ratings of any year's scale as four classes: clear and borderline, on each side."""

import numpy as np
import pandas as pd

NAMES = ("1-4", "5", "6", "7-10")
REJECT, WEAK_REJECT, WEAK_ACCEPT, ACCEPT = range(len(NAMES))


def scales_of(rows: pd.DataFrame, venues: pd.DataFrame) -> "pd.Series[str]":
    """Each row's scale as the table `venues` states it, or else as its venue's ratings show it."""
    used = rows.dropna(subset="rating").groupby("venue")["rating"].unique()
    shown = rows["venue"].map(used.map(lambda own: " ".join(f"{r:.0f}" for r in own)))
    stated = rows["venue"].map(venues.set_index("venue")["scale"]).fillna("")
    return stated.where(stated != "", shown)


def score_classes(ratings: "pd.Series[float]", scales: "pd.Series[str]") -> "pd.Series[float]":
    """`scales` lists the ratings of each one's scale. Null where it has no classes.

    Classes go by value, but on a scale of even numbers it is 4 that lies just below acceptance.
    """
    values = ratings.to_numpy(float, na_value=np.nan)
    scale = scales.fillna("").str.findall(r"\d+").map(lambda found: {*map(int, found)})
    is_even = scale.map(lambda own: 4 in own and 5 not in own).to_numpy(bool)
    fits = scale.map(lambda own: 8 <= max(own, default=0) <= 10).to_numpy(bool)
    classes = np.digitize(np.where(is_even & (values == 4), 5, values), [5, 6, 7])
    return pd.Series(classes, ratings.index, float).where(fits & (values >= 0) & (values <= 10))
