"""From users' files to entries of the record."""
