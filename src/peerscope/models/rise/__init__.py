"""The rise model predicts whether a rating rises after a rebuttal. This module names its inputs."""

from peerscope.features.ratings import RATINGS

KIND, METHOD = "rise", "logistic_with_words"
READS_PLACES = "reads_places"
"""This key in a card says that the model reads ratings by their place on the scale, not value."""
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
"""It maps each name that `--input` accepts to columns of a thread."""
TEXTS = ("rebuttal", "first_text", "stored_text")
