"""The review study: what in a review predicts its score, and its paper's decision."""
