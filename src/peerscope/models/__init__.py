"""Models behind the `Predictor` interface."""
