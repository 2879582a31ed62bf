"""Put each figure of `published.toml` beside ours on the same definition."""

import math
import tomllib
from collections.abc import Mapping
from importlib.resources import files
from typing import Any

import pandas as pd

from peerscope.studies.reliability.agreement import pair_correlation, rating_pairs
from peerscope.studies.reliability.dataset import RatingDataset
from peerscope.studies.reliability.panels import count_ratings
from peerscope.studies.reliability.resampling import resample, to_columns

AGREES, DIFFERS, OTHER_DATA, NOT_MEASURED = "agrees", "differs", "other data", "not measured"
_MIN_COVERAGE = 0.75
"""A figure is compared if the study has this proportion of its venue's papers."""
_POOLED_NAME = "iclr2017 to iclr2024"
_POOLED_VENUES = [f"iclr{year}" for year in range(2017, 2025)]


def published_table(dataset: RatingDataset, tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Return a row for each published figure. Without any ICLR venue, only NeurIPS's are shown.

    A figure agrees if it is within our interval, once its rounding is allowed for.
    """
    listed = tomllib.loads(files(__package__).joinpath("published.toml").read_text("utf-8"))
    tables = {**tables, "pooled": _pooled_years(dataset)}
    known = dataset.papers["venue"].value_counts().to_dict()
    known[_POOLED_NAME] = sum(known.get(venue, 0) for venue in _POOLED_VENUES)
    coverage = {venue: known.get(venue, 0) / n for venue, n in listed["papers"].items()}
    has_iclr = any(venue.startswith("iclr") for venue in dataset.config.venues)
    return pd.DataFrame(
        {"figure": figure["name"], "venue": venue}
        | _compare(figure, venue, tables, coverage.get(venue, 1))
        | {"source": listed["sources"][figure["source"]]}
        for figure in listed["figures"]
        for venue in figure["published"]
        if has_iclr or not venue.startswith("iclr")
    )


def _compare(
    figure: Mapping[str, Any], venue: str, tables: Mapping[str, pd.DataFrame], coverage: float
) -> dict[str, Any]:
    digits, column = figure["published"][venue], figure["column"]
    published, rounding = float(digits), 0.5 * 0.1 ** len(digits.partition(".")[2])
    where = {"venue": venue} | figure.get("where", {})
    rows = tables.get(figure["table"], pd.DataFrame()).to_dict("records")
    row = next((row for row in rows if where.items() <= row.items()), {})
    ours = float(row.get(column, math.nan))
    low, high = (float(row.get(f"{column}_{end}", math.nan)) for end in ("low", "high"))
    if math.isnan(ours):
        verdict, reason = NOT_MEASURED, "The study's data lack what it takes."
    elif where["venue"] != venue:
        verdict, reason = OTHER_DATA, figure["gap"]
    elif coverage < _MIN_COVERAGE:
        verdict, reason = OTHER_DATA, f"The study has only {coverage:.0%} of these papers."
    elif low - rounding <= published <= high + rounding or abs(ours - published) <= rounding:
        verdict, reason = AGREES, ""
    else:
        verdict, reason = DIFFERS, figure["gap"]
    values = {"published": published, "ours": ours, "ours_low": low, "ours_high": high}
    return values | {"verdict": verdict, "reason": reason}


def _pooled_years(dataset: RatingDataset) -> pd.DataFrame:
    """Return the correlation of raw final ratings over several years, as one source defines it."""
    rows = dataset.rows[dataset.rows["venue"].isin(_POOLED_VENUES)]
    counts = count_ratings(rows, "rating_final")
    if len(counts) < 2:
        return pd.DataFrame()
    pairs = rating_pairs(*resample(counts, dataset.config.seed))
    correlation = pair_correlation(pairs, counts.columns.to_numpy(float))
    return pd.DataFrame([{"venue": _POOLED_NAME} | to_columns(reviewer_correlation=correlation)])
