"""Erasing a paper, review or comment from everything in a workspace."""
