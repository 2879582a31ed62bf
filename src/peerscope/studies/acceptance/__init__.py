"""What in a paper predicts its acceptance."""

from typing import Final

NAME: Final = "acceptance"
VERSION = 5
"""Raise it when the same data and config would give another result."""
