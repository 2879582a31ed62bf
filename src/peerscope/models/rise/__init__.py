"""Which ratings rise after a rebuttal."""

from peerscope.features.ratings import RATINGS

KIND, METHOD = "rise", "logistic_with_words"
READS_PLACES = "reads_places"
"""A card without this key in its details is of a model that learnt from the ratings' numbers."""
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
"""Columns of a thread, by the name that `--input` gives them."""
TEXTS = ("rebuttal", "first_text", "stored_text")
