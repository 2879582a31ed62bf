"""What in a rebuttal moves a rating."""

from typing import Final

NAME: Final = "rebuttals"
VERSION = 4
"""Raise it when the same data and config would give another result."""
