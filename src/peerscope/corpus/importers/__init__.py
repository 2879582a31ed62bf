"""Import users' files into the record. `run.import_paths` is the entry point."""
