"""Tests of independence, estimates of effects, and causal representations."""
