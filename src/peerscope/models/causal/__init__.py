"""This package tests independence, estimates effects and learns causal representations."""
