"""The parser for papers in plain text. `reader` calls the other modules in order."""
