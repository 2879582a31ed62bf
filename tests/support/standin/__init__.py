"""A stand-in for OpenReview on loopback, for the tests and the benchmarks."""
