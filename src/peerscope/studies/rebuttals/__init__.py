"""What in a rebuttal moves a rating."""

from typing import Final

NAME: Final = "rebuttals"
VERSION = 3
"""Raise it when the same data and config would give another result."""
