"""What in a paper predicts its acceptance."""

NAME = "acceptance"
VERSION = 2
"""Raise it when the same data and config would give another result."""
