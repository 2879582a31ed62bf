"""What in a review predicts its score, and its paper's decision."""

from typing import Final

NAME: Final = "reviews"
VERSION = 3
"""Raise it when the same data and config would give another result."""
