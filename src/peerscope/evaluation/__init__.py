"""Cross-validation, metrics, confidence intervals and the leakage audit."""
