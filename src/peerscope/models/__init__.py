"""The package holds the models. Those that the studies train implement `Predictor`."""

MOST_DEVIATIONS = 4
"""A standardised feature is clipped to this many standard deviations from its mean."""
