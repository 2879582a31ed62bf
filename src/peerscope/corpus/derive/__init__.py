"""Deriving a venue's tables from its sightings: the raw data, as each source showed it."""
