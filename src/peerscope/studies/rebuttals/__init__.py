"""The rebuttal study finds which ratings rise after a rebuttal, and what makes them rise."""
