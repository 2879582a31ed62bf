"""A simulated conference, with the truth behind it."""
