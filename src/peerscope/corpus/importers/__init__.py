"""Import users' files into the record, the append-only raw data store. See `run.import_paths`."""
