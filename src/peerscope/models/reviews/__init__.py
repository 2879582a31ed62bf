"""Review models predict a review's score class (binned rating), then its paper's decision."""

KIND = "reviews"
