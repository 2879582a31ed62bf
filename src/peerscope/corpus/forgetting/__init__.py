"""Erasing a note or a paper from everything in a workspace."""
