"""How well the mask and the inferred states do, where both versions of reviews are recorded."""

import numpy as np
import pandas as pd

from peerscope.features.review_mask import added_words, without_additions
from peerscope.features.review_states import UNKNOWN

_LEAST_ADDED = 5
"""Words. Fewer are a mended typo."""


def word_changes(reviews: pd.DataFrame) -> pd.DataFrame:
    """For each review with both versions: its words, those added, and those that the mask takes.

    This is the mask for additions alone: a stated score may be of the first version.
    """
    both, rows = reviews.dropna(subset="first_text"), []
    for first, text, is_masked in zip(
        both["first_text"], both["text"], both["has_addition"], strict=True
    ):
        none = np.zeros(len(text.split()), bool)
        added = np.array(added_words(first, text), bool) if first != text else none
        taken = np.array(added_words(without_additions(text), text), bool) if is_masked else none
        rows.append((len(none), added.sum(), taken.sum(), (added & taken).sum(), added[:3].all()))
    columns = ["words", "added", "taken", "added_taken", "comes_first"]
    return pd.DataFrame(rows, both.index, columns).join(both[["venue", "has_addition"]])


def mask_table(changes: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for venue, own in changes.groupby("venue"):
        grew, total = (
            own["added"] >= _LEAST_ADDED,
            own[["words", "added", "taken", "added_taken"]].sum(),
        )
        rows.append(
            {
                "venue": venue,
                "n": len(own),
                "with_addition": int(grew.sum()),
                "added_first": own["comes_first"][grew].mean(),
                "found": own["has_addition"][grew].mean(),
                "false_alarms": own["has_addition"][own["added"] == 0].mean(),
                "added_words_removed": total["added_taken"] / max(total["added"], 1),
                "first_words_lost": (total["taken"] - total["added_taken"])
                / max(total["words"] - total["added"], 1),
            }
        )
    return pd.DataFrame(rows)


def inference_table(reviews: pd.DataFrame) -> pd.DataFrame:
    """Each recorded state against the one that would have been inferred without the first text."""
    both = reviews[reviews["first_text"].notna() & (reviews["state"] != UNKNOWN)]
    return both.groupby(["venue", "state", "inferred_state"]).size().rename("n").reset_index()
