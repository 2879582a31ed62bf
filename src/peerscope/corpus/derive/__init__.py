"""From a venue's sightings to its tables."""
