"""What in a paper predicts its acceptance."""

NAME = "acceptance"
VERSION = 1
"""Raise it when the same data and config would give another result."""
