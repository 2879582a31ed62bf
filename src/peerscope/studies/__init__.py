"""The studies, each a function from a corpus and a config to a result."""
