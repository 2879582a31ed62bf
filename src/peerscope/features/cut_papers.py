"""Comparing whole papers with texts that were cut after their references."""

import pandas as pd

from peerscope.features.catalogue import APPENDIX_NAMES

_MOST_STRAY_CUTS = 0.05
"""Up to this share of a venue, cut texts are no reason to ignore every other paper's appendix."""
_APPENDIX_PARTS = {
    "total_words": "appendix_word_count",
    "header_count": "appendix_header_count",
    "image_count": "appendix_image_count",
    "table_count": "appendix_table_count",
    "equation_count": "appendix_equation_count",
}


def mixes_cut_and_whole(documents: pd.DataFrame) -> bool:
    """Says whether the totals of these documents would partly count appendices, and partly not."""
    is_cut = documents["cut_after_references"].astype(bool)
    cut_shares = is_cut.groupby(documents["venue"].to_numpy()).mean()
    return bool((cut_shares > _MOST_STRAY_CUTS).any() and not is_cut.all())


def as_if_cut(features: pd.DataFrame) -> pd.DataFrame:
    """Takes the appendix out of each paper's totals and densities.

    The appendix's own features become null, as they are for a cut text, and so do those of pages,
    which include it.
    """
    cut = features.copy()
    for total, appended in _APPENDIX_PARTS.items():
        cut[total] -= cut[appended].fillna(0)
    words = cut["total_words"].where(cut["total_words"] > 0)
    for name in ("image", "table", "equation"):
        cut[f"{name}_density"] = 1000 * cut[f"{name}_count"] / words
    cut[[*APPENDIX_NAMES, "total_pages", "words_per_page"]] = float("nan")
    return cut
