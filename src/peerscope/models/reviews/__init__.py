"""Review models predict a review's score class from its text, and then its paper's decision."""

KIND = "reviews"
