"""Recipes train language and vision models to predict acceptance."""
