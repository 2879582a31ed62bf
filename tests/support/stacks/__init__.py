"""Run the servers of `up`, or those of the compose file, for the tests of a whole cycle."""
