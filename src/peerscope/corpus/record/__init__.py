"""What can't be fetched again: one SQLite file and a folder of files named by hash."""
