"""Features of papers, reviews, rebuttals and ratings, and the caches that store them."""
