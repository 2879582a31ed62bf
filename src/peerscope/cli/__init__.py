"""Define the CLI. Each command parses its options, calls the library and prints the result."""
