"""The record of all data that can't be fetched again: a SQLite file, and files named by hash."""
