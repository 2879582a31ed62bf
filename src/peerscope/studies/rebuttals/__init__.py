"""The rebuttal study: what in a rebuttal moves a rating."""
