"""Deriving a venue's tables from its sightings in the record."""
