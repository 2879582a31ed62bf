"""The acceptance study: what in a paper predicts its acceptance."""
