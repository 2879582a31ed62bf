"""The benchmark: frozen tasks whose inputs precede their outcome, and the scoring of any model."""
