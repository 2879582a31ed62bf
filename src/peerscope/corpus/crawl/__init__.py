"""The crawler, which takes snapshots of OpenReview through openreview-py."""
