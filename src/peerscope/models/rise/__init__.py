"""The rise model predicts whether a reviewer raises a rating after the authors' rebuttal.

This module names its inputs. Each row is a thread: one review and the replies to it.
"""

from peerscope.features.ratings import RATINGS

KIND, METHOD = "rise", "logistic_with_words"
READS_PLACES = "reads_places"
"""A card has this key if its model reads a rating's percentile in its year, and not its value."""
_COUNTED = (
    *("words", "thanks", "disputes", "concessions", "revisions", "promises", "new_results"),
    *("pointers", "technical", "reasons", "signposts", "soothing", "points", "quotes", "table"),
    *("numbers", "formulas", "sentences"),
)
INPUTS = {
    "ratings": RATINGS,
    "rebuttal": ("rebuttal", "rebuttal_notes", "days_to_answer", *(f"n_{c}" for c in _COUNTED)),
    "first_text": ("first_text",),
    "initial_confidence": ("confidence_initial",),
    "stored_text": ("stored_text",),
    "stored_subscores": ("soundness", "presentation", "contribution"),
    "reviewer_replied": ("reviewer_replied",),
    "edited": ("edited",),
    "others_changes": ("others_change",),
}
"""Each name that `--input` accepts maps to columns of the table of threads."""
TEXTS = ("rebuttal", "first_text", "stored_text")
