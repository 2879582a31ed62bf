"""Snapshots of OpenReview, on openreview-py."""
