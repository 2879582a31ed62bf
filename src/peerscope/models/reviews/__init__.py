"""From a review's text to its score class, and from a paper's reviews to its decision."""

KIND = "reviews"
