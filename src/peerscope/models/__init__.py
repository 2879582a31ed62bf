"""Models behind the `Predictor` interface."""

MOST_DEVIATIONS = 4
"""A standardised feature is clipped to this many standard deviations from its mean."""
