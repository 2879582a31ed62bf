"""Public ICLR data: the catalogue of its sources, and their download with git."""
