"""Standing servers for the tests of a whole cycle: those of `up`, and those of the compose file."""
